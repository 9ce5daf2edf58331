//! `wavefold check`.

use std::path::{Path, PathBuf};

use anyhow::Context;
use wavefold_check::{Finding, Rules};
use wavefold_object::CodeObject;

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
    /// Also ask for the no-ops that LLVM inserts and AMD's manuals do not call for
    #[arg(long)]
    cautious: bool,
}

pub fn run(arguments: Arguments) -> anyhow::Result<Status> {
    let mut status = Status::Success;
    for path in &arguments.inputs {
        match findings(path, if arguments.cautious { Rules::Cautious } else { Rules::Manuals }) {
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

fn findings(path: &Path, rules: Rules) -> anyhow::Result<Vec<Finding>> {
    let object = CodeObject::parse(&files::read(path)?).with_context(|| files::name(path))?;
    wavefold_check::check_by(&object, rules).with_context(|| files::name(path))
}
