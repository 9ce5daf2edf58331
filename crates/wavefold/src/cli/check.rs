//! `wavefold check`.

use std::path::{Path, PathBuf};

use anyhow::Context;

use super::{Status, files, report};

/// Look for missing waits, hazards, unsafe xnack replays and registers beyond the descriptor
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  wavefold check kernel.hsaco\n\nIt prints nothing if it finds nothing. Warnings do not change the exit code."
)]
pub struct Arguments {
    /// Code objects from any compiler, or `-` for standard input
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,
}

pub fn run(arguments: Arguments) -> anyhow::Result<Status> {
    let mut status = Status::Success;
    for path in &arguments.inputs {
        match findings(path) {
            Ok(findings) => {
                let name = files::name(path);
                files::print(findings.iter().map(|finding| format!("{name}: {finding}\n")).collect::<String>())?;
                if findings.iter().all(|finding| finding.fault.is_warning()) {
                    continue;
                }
            }
            Err(error) => report::error(&error),
        }
        status = Status::Failure;
    }
    Ok(status)
}

fn findings(path: &Path) -> anyhow::Result<Vec<wavefold_check::Finding>> {
    crate::check(&files::read(path)?).with_context(|| files::name(path))
}
