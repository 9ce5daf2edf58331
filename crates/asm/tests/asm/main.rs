//! The assembler and the disassembler, through their public functions.

mod directives;
mod errors;
mod instructions;
mod objects;
mod properties;

use wavefold_asm::{Error, Options, assemble};
use wavefold_isa::Target;
use wavefold_object::{Object, Section};

/// A chip, and features after a blank.
fn target(name: &str) -> Target {
    let (chip, features) = name.split_once(' ').unwrap_or((name, ""));
    chip.parse::<Target>().unwrap().with_features(features).unwrap()
}

fn try_object(chip: &str, text: &str) -> Result<Object, Vec<Error>> {
    assemble(text, &Options::new(target(chip))).object
}

#[track_caller]
fn object(chip: &str, text: &str) -> Object {
    try_object(chip, text).unwrap_or_else(|errors| panic!("{}\n{}", errors[0], errors[0].text))
}

#[track_caller]
fn code(chip: &str, text: &str) -> Vec<u8> {
    object(chip, text)[Section::Text].bytes.clone()
}

fn hex(bytes: &str) -> Vec<u8> {
    bytes.split(' ').map(|byte| u8::from_str_radix(byte, 16).unwrap()).collect()
}
