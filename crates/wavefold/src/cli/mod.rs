//! The command line. Each subcommand has a file with its `Arguments` and a `run` function.

mod completions;
pub mod files;
pub mod report;
mod run;

use std::ffi::OsString;

use clap::{Parser, Subcommand};

const EXAMPLES: &str = "\
Examples:
  wavefold compile kernel.ll --mcpu gfx942 -o kernel.hsaco
  wavefold compile kernel.ll --mcpu gfx1100 --emit asm
  wavefold run kernel.hsaco launch.json

Exit codes:
  0  success
  1  an input was refused, a file could not be read or written, or a check failed
  2  the command line is wrong";

/// A compiler back end for AMD GPUs: LLVM IR in, code objects out.
#[derive(Parser)]
#[command(name = "wavefold", bin_name = "wavefold", version, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Arguments),
    Completions(completions::Arguments),
}

/// How a subcommand ended. With `Failure`, it has already said why.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Success,
    Failure,
}

impl Command {
    fn run(self) -> anyhow::Result<Status> {
        match self {
            Self::Run(arguments) => run::run(arguments),
            Self::Completions(arguments) => completions::run(arguments),
        }
    }
}

/// Runs the command line, whose first word is the program's name, and gives the exit code.
pub fn main(words: impl IntoIterator<Item = OsString>) -> u8 {
    match Arguments::try_parse_from(words).map(|arguments| arguments.command.run()) {
        Ok(Ok(status)) => status as u8,
        Ok(Err(error)) => {
            report::error(&error);
            Status::Failure as u8
        }
        Err(usage) => usage.print().map_or(Status::Failure as u8, |()| usage.exit_code() as u8),
    }
}
