//! How the names of an object's symbols are written.

use std::fmt::Write;

use rustc_hash::FxHashSet;
use wavefold_isa::SPECIAL_REGISTERS;
use wavefold_object::{Binding, Object};

use crate::cursor::is_name_byte;

/// What the labels that the disassembler makes up start with, and no symbol does.
pub fn label_prefix(object: &Object) -> String {
    const USUAL: &str = ".LBB";
    let taken = object.symbols.iter().filter_map(|symbol| symbol.name.strip_prefix(USUAL));
    let underscores = taken.map(|rest| 1 + rest.bytes().take_while(|&byte| byte == b'_').count()).max();
    USUAL.to_owned() + &"_".repeat(underscores.unwrap_or(0))
}

/// A different name for each symbol. Local ones give way where names clash.
pub fn of(object: &Object) -> Vec<String> {
    let exported = object.symbols.iter().filter(|symbol| symbol.binding != Binding::Local);
    let mut taken = FxHashSet::from_iter(exported.map(|symbol| symbol.name.clone()));
    let unique = |(number, symbol): (usize, &wavefold_object::Symbol)| {
        let mut name = if symbol.name.is_empty() { format!(".Lplace{number}") } else { symbol.name.clone() };
        while symbol.binding == Binding::Local && !taken.insert(name.clone()) {
            name = format!("{name}.{number}");
        }
        written(&name)
    };
    object.symbols.iter().enumerate().map(unique).collect()
}

/// A name, in quotes if it could be read as anything else.
pub fn written(name: &str) -> String {
    let stem =
        name.split('.').next().unwrap_or_default().trim_end_matches(|character: char| character.is_ascii_digit());
    let is_register = ["v", "s", "a", "acc", "ttmp", "off"].contains(&stem)
        || SPECIAL_REGISTERS
            .iter()
            .any(|special| special.name.trim_start_matches("src_") == name.trim_start_matches("src_"));
    let starts_as_number = name.trim_start_matches('.').bytes().next().is_none_or(|first| first.is_ascii_digit());
    if name.bytes().all(is_name_byte) && !is_register && !starts_as_number {
        return name.into();
    }
    let mut quoted = String::from('"');
    for character in name.chars() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            _ if character.is_control() => {
                character.to_string().bytes().for_each(|byte| _ = write!(quoted, "\\{byte:03o}"))
            }
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}
