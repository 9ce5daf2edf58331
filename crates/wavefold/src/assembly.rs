//! Assembly text to code objects, and back.

use wavefold_isa::Target;
use wavefold_object::Object;

use crate::{Error, Location};

/// Assembles text in LLVM's syntax to a linked code object. With an empty `chip`, the text's `.amdgcn_target` counts.
///
/// It gives the first error, and reads no files: `.include` is an error.
pub fn assemble(text: &str, chip: &str, features: &str) -> Result<Vec<u8>, Error> {
    let target = target(Some(chip).filter(|chip| !chip.is_empty()), features, text)?;
    let assembled = wavefold_asm::assemble(text, &wavefold_asm::Options::new(target));
    let mut bytes = Vec::new();
    assembled.object.map_err(|mut errors| errors.swap_remove(0))?.link(&mut bytes).map_err(Error::new)?;
    Ok(bytes)
}

/// The assembly text of a code object, linked or relocatable.
pub fn disassemble(code_object: &[u8]) -> Result<String, Error> {
    let (mut object, layout) = Object::read(code_object).map_err(Error::new)?;
    if let Some(layout) = &layout {
        wavefold_asm::recover_references(&mut object, layout);
    }
    wavefold_asm::disassemble(&object).map_err(Error::new)
}

/// The named chip, or else the one that `text` declares.
pub(crate) fn target(chip: Option<&str>, features: &str, text: &str) -> Result<Target, Error> {
    let help = Some("name a chip such as gfx942, or put an `.amdgcn_target` in the text".into());
    let target = match chip {
        Some(chip) => chip.parse().map_err(Error::new)?,
        None => wavefold_asm::declared_target(text).ok_or(Error { help, ..Error::new("there is no target") })?,
    };
    target.with_features(features).map_err(Error::new)
}

impl From<wavefold_asm::Error> for Error {
    fn from(error: wavefold_asm::Error) -> Self {
        let (before, after) = error.text.split_at(error.offset);
        let location = Location { line: error.line, before: before.into(), after: after.into() };
        Self { message: error.message, location: Some(Box::new(location)), note: error.note, help: error.help }
    }
}
