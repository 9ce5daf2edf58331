//! `wavefold llc`, for builds that call LLVM's llc.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::compile::{CodeArguments, Worker};
use super::{Status, files};
use crate::Emit;

const EXAMPLES: &str = "\
Options take one dash or two, as in llc. The program also acts as llc under any name that ends in `llc`.

Example:
  wavefold llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 -O3 -filetype=obj kernel.ll -o kernel.o
  ld.lld -shared kernel.o -o kernel.hsaco";

/// Compile with llc's command line
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, version, args_override_self = true)]
pub struct Arguments {
    /// The file to compile; `-` is standard input
    #[arg(default_value = "-")]
    input: PathBuf,
    /// Where the result goes; `-` is standard output [default: beside the input]
    #[arg(short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// What to write
    #[arg(long, value_enum, default_value = "asm")]
    filetype: FileType,
    /// The target triple, which must be for AMD GPUs under HSA
    #[arg(long, value_name = "TRIPLE")]
    mtriple: Option<String>,
    #[command(flatten)]
    code: CodeArguments,
    /// Accepted; the code is always optimised
    #[arg(short = 'O', value_name = "LEVEL", value_parser = ["0", "1", "2", "3"])]
    level: Option<String>,
    /// Accepted; the code is always position-independent
    #[arg(long, value_name = "MODEL", value_parser = ["pic", "static", "dynamic-no-pic"])]
    relocation_model: Option<String>,
    /// Accepted
    #[arg(long, value_name = "ARCH", value_parser = ["amdgcn"])]
    march: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FileType {
    /// Assembly text
    Asm,
    /// An object for a linker
    Obj,
}

/// Gives llc's long options the second dash that our parser wants. The value after `-mattr` may start with one too.
pub fn with_two_dashes(words: &mut [OsString]) {
    let is_long = |name: &str| name.len() > 1 && !name.starts_with(['-', 'O']) && !name.starts_with("o=");
    let mut is_value = false;
    for word in words {
        if let Some(name) = word.to_str().and_then(|word| word.strip_prefix('-'))
            && is_long(name)
            && !is_value
        {
            *word = format!("--{name}").into();
        }
        is_value = word == "--mattr";
    }
}

pub fn run(arguments: Arguments) -> Result<Status> {
    if let Some(triple) = &arguments.mtriple {
        let parts: Vec<_> = triple.split('-').collect();
        let is_ours = matches!(parts[..], [arch, _, "amdhsa", ..] if arch == "amdgcn" || arch.starts_with("amdgpu"));
        ensure!(is_ours, "cannot compile for the triple `{triple}`, only for amdgcn-amd-amdhsa");
    }
    let (emit, extension) = match arguments.filetype {
        FileType::Asm => (Emit::Assembly, "s"),
        FileType::Obj => (Emit::Relocatable, "o"),
    };
    let input = &arguments.input;
    let beside = || if files::is_standard_stream(input) { input.clone() } else { input.with_extension(extension) };
    let output = arguments.output.unwrap_or_else(beside);
    files::ensure_distinct(input, &output)?;
    Worker::default().compile(
        input,
        &output,
        &crate::Options { emit, threads: None, line_tables: true, ..arguments.code.options()? },
    )?;
    Ok(Status::Success)
}
