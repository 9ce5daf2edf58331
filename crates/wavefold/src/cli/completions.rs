//! `wavefold completions`.

use clap::CommandFactory;

use super::{Status, files};

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(wavefold completions bash)")]
pub struct Arguments {
    shell: clap_complete::Shell,
}

pub fn run(arguments: Arguments) -> anyhow::Result<Status> {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut super::Arguments::command(), "wavefold", &mut script);
    files::print(script)?;
    Ok(Status::Success)
}
