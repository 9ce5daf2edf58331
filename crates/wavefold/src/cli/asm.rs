//! `wavefold asm`: assembly text to a code object.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::report::{self, SourceError};
use super::{Status, files};
use crate::assembly;

const EXAMPLES: &str = "\
Examples:
  wavefold asm kernel.s --mcpu gfx942 -o kernel.hsaco
  echo 'v_add_f32 v0, 1.0, v1' | wavefold asm - --mcpu gfx1100 --show-encoding";

/// Assemble text in LLVM's syntax to a code object
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The file to assemble; `-` is standard input
    input: PathBuf,
    /// Where the result goes; `-` is standard output [default: beside the input; nowhere with --show-encoding]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The chip, such as gfx942 [default: the text's .amdgcn_target]
    #[arg(long, value_name = "CHIP")]
    mcpu: Option<String>,
    /// Target features, such as +wavefrontsize64,-real-true16
    #[arg(long, value_name = "FEATURES", allow_hyphen_values = true)]
    mattr: Vec<String>,
    /// What to write
    #[arg(long, value_enum, default_value = "hsaco")]
    emit: Format,
    /// Look in this folder for files to include, after the folder of the file that asks
    #[arg(short = 'I', long, value_name = "FOLDER")]
    include_dir: Vec<PathBuf>,
    /// Print each instruction with its bytes, even if other lines have errors
    #[arg(long)]
    show_encoding: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// A linked code object
    Hsaco,
    /// An object for a linker
    Obj,
}

impl Arguments {
    fn output(&self) -> Result<Option<PathBuf>> {
        let beside = match files::is_standard_stream(&self.input) {
            true => self.input.clone(),
            false => self.input.with_extension(if self.emit == Format::Obj { "o" } else { "hsaco" }),
        };
        let Some(output) = self.output.clone().or((!self.show_encoding).then_some(beside)) else { return Ok(None) };
        if files::is_standard_stream(&output) {
            ensure!(!self.show_encoding, "the encodings go to standard output: name a file with `-o`");
            ensure!(!std::io::stdout().is_terminal(), "a code object is not for the terminal: name a file with `-o`");
        } else {
            files::ensure_distinct(&self.input, &output)?;
        }
        Ok(Some(output))
    }

    fn include(&self, name: &str, includer: &str) -> Result<(String, String), String> {
        let mut folders = Path::new(includer).parent().into_iter().chain(self.include_dir.iter().map(PathBuf::as_path));
        let found = folders.find_map(|folder| Some(folder.join(name)).filter(|path| path.is_file()));
        let path = found.or(Some(Path::new(".").join(name)).filter(|path| path.is_file()));
        let path = path.ok_or_else(|| format!("cannot find the file `{}`", name.escape_debug()))?;
        Ok((path.display().to_string(), files::read_text(&path).map_err(|error| format!("{error:#}"))?))
    }
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let (output, text) = (arguments.output()?, files::read_text(&arguments.input)?);
    let options = wavefold_asm::Options {
        target: assembly::target(arguments.mcpu.as_deref(), &arguments.mattr.join(","), &text)?,
        path: &files::name(&arguments.input),
        include: Some(&|name, includer| arguments.include(name, includer)),
        lists_encodings: arguments.show_encoding,
    };
    let assembled = wavefold_asm::assemble(text, &options);
    files::print(assembled.listing)?;
    let object = match assembled.object {
        Ok(object) => object,
        Err(errors) => {
            for error in errors {
                report::error(&SourceError::in_file(&PathBuf::from(&error.path), error.into()).into());
            }
            return Ok(Status::Failure);
        }
    };
    if let Some(output) = output {
        let mut bytes = Vec::new();
        if arguments.emit == Format::Obj { object.write_relocatable(&mut bytes) } else { object.link(&mut bytes) }?;
        files::write(&output, bytes)?;
    }
    Ok(Status::Success)
}
