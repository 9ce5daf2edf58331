//! `wavefold disasm`: a code object, or bytes in hexadecimal, to assembly text.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::report::{self, SourceError};
use super::{Status, files};
use crate::{Error, Location, assembly};

const EXAMPLES: &str = "\
Examples:
  wavefold disasm kernel.hsaco -o kernel.s
  echo 0xf2,0x02,0x00,0x02 | wavefold disasm - --hex --mcpu gfx942";

/// Print a code object as assembly text that assembles back to the same code
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The code object, linked or relocatable; `-` is standard input
    input: PathBuf,
    /// Where the text goes
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// Read lines of bytes such as 0xf9,0x04,0x0a,0x00, and print the instructions of each
    #[arg(long, requires = "mcpu")]
    hex: bool,
    /// With --hex, the chip
    #[arg(long, value_name = "CHIP", requires = "hex")]
    mcpu: Option<String>,
    /// With --hex, target features such as +wavefrontsize64
    #[arg(long, value_name = "FEATURES", allow_hyphen_values = true, requires = "hex")]
    mattr: Vec<String>,
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let Arguments { input, output, .. } = &arguments;
    files::ensure_distinct(input, output)?;
    if !arguments.hex {
        files::write(output, crate::disassemble(&files::read(input)?).with_context(|| files::name(input))?)?;
        return Ok(Status::Success);
    }
    let target = assembly::target(arguments.mcpu.as_deref(), &arguments.mattr.join(","), "")?;
    let (mut text, mut status) = (String::new(), Status::Success);
    for (line, number) in files::read_text(input)?.lines().zip(1..) {
        match bytes_of(line) {
            Ok(bytes) => wavefold_asm::disassemble_bytes(&target, &bytes, &mut text),
            Err(offset) => {
                let location = Location { line: number, before: line[..offset].into(), after: line[offset..].into() };
                let error = Error { location: Some(Box::new(location)), ..Error::new("expected a byte such as 0x7e") };
                report::error(&SourceError::in_file(input, error).into());
                status = Status::Failure;
            }
        }
    }
    if status == Status::Success {
        files::write(output, text)?;
    }
    Ok(status)
}

/// The bytes of a line, or the offset of a word that is not one.
fn bytes_of(line: &str) -> Result<Vec<u8>, usize> {
    let code = line.split(['#', ';']).next().unwrap_or_default();
    let words = code.split([',', ' ', '\t', '[', ']']).filter(|word| !word.is_empty());
    let byte = |word: &str| {
        let digits = word.strip_prefix("0x").or(word.strip_prefix("0X")).unwrap_or(word);
        u8::from_str_radix(digits, 16).map_err(|_| word.as_ptr().addr() - line.as_ptr().addr())
    };
    words.map(byte).collect()
}
