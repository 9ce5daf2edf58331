//! The command line. Each subcommand has a file with its `Arguments` and a `run` function.

mod asm;
mod check;
mod compile;
mod completions;
mod disasm;
pub mod files;
mod llc;
mod prove;
pub mod report;
mod run;
mod stats;

use std::ffi::OsString;
use std::path::Path;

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
    Compile(compile::Arguments),
    Run(run::Arguments),
    Asm(asm::Arguments),
    Disasm(disasm::Arguments),
    Stats(stats::Arguments),
    Llc(llc::Arguments),
    Check(check::Arguments),
    Prove(prove::Arguments),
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
            Self::Compile(arguments) => compile::run(arguments),
            Self::Asm(arguments) => asm::run(arguments),
            Self::Disasm(arguments) => disasm::run(arguments),
            Self::Stats(arguments) => stats::run(arguments),
            Self::Llc(arguments) => llc::run(arguments),
            Self::Run(arguments) => run::run(arguments),
            Self::Check(arguments) => check::run(arguments),
            Self::Prove(arguments) => prove::run(arguments),
            Self::Completions(arguments) => completions::run(arguments),
        }
    }
}

/// Runs the command line, whose first word is the program's name, and gives the exit code.
pub fn main(words: impl IntoIterator<Item = OsString>) -> u8 {
    let mut words: Vec<_> = words.into_iter().collect();
    let program = words.first().and_then(|path| Path::new(path).file_stem());
    if program.is_some_and(|name| name.as_encoded_bytes().ends_with(b"llc")) {
        words.insert(1, "llc".into());
    }
    if words.get(1).is_some_and(|word| word == "llc") {
        llc::with_two_dashes(&mut words[2..]);
    }
    match Arguments::try_parse_from(words).map(|arguments| arguments.command.run()) {
        Ok(Ok(status)) => status as u8,
        Ok(Err(error)) => {
            report::error(&error);
            Status::Failure as u8
        }
        Err(usage) => usage.print().map_or(Status::Failure as u8, |()| usage.exit_code() as u8),
    }
}
