//! Reads the function attributes and metadata that bear on a launch.

use wavefold_ir::{Diagnostic, Function, Result};
use wavefold_mir::FloatMode;

use crate::metadata_list;

/// The most work-items in a work-group, on every target.
const MAX_WORKGROUP_SIZE: u32 = 1024;

fn parse<'a, const N: usize>(
    function: &Function,
    name: &str,
    words: impl Iterator<Item = &'a str>,
) -> Result<[u32; N]> {
    let mut numbers = [0; N];
    for (index, word) in words.enumerate() {
        let (Some(slot), Ok(number)) = (numbers.get_mut(index), word.trim().parse()) else {
            let message = format!("`{name}` of `{}` must be up to {N} numbers", function.name.escape_debug());
            return Err(Diagnostic::error(function.position, message));
        };
        *slot = number;
    }
    Ok(numbers)
}

/// An attribute such as `"1,256"`. Numbers that are left out are 0.
pub(crate) fn numbers<const N: usize>(function: &Function, name: &str) -> Result<Option<[u32; N]>> {
    function.attribute(name).map(|value| parse(function, name, value.split(','))).transpose()
}

/// Metadata with a number for each dimension.
pub(crate) fn dimensions(function: &Function, name: &str) -> Result<Option<[u32; 3]>> {
    let list = metadata_list(function, name);
    (list.len() == 3).then(|| parse(function, name, list.iter().map(String::as_str))).transpose()
}

/// The size that the metadata states. LLVM passes over a range that no launch can meet.
pub(crate) fn flat_workgroup_size(function: &Function) -> Result<u32> {
    Ok(match numbers(function, "amdgpu-flat-work-group-size")? {
        Some([least, most]) if 1 <= least && least <= most && most <= MAX_WORKGROUP_SIZE => most,
        _ => MAX_WORKGROUP_SIZE,
    })
}

/// The most work-items in a work-group, and the largest id in each dimension.
pub(crate) fn workgroup_bounds(function: &Function) -> Result<(u32, [u32; 3])> {
    let flat = flat_workgroup_size(function)?;
    let Some(required) = dimensions(function, "reqd_work_group_size")? else { return Ok((flat, [flat - 1; 3])) };
    let size = required.into_iter().fold(1, u32::saturating_mul);
    if !(1..=MAX_WORKGROUP_SIZE).contains(&size) {
        let ([x, y, z], name) = (required, function.name.escape_debug());
        let message = format!("`{name}` asks for work-groups of {x} x {y} x {z}");
        let note = format!("a work-group has from 1 to {MAX_WORKGROUP_SIZE} work-items");
        return Err(Diagnostic::error(function.position, message).note(note));
    }
    Ok((size, required.map(|extent| extent - 1)))
}

fn denormal_attributes(function: &Function) -> [Option<&str>; 2] {
    let general = function.attribute("denormal-fp-math");
    [function.attribute("denormal-fp-math-f32").or(general), general]
}

pub(crate) fn float_mode(function: &Function) -> FloatMode {
    let flushes = |mode: &str| mode.split(',').all(|half| half.trim() == "preserve-sign");
    let [single, others] = denormal_attributes(function).map(|mode| !mode.is_some_and(flushes));
    FloatMode { keeps_f32_denormals: single, keeps_f16_f64_denormals: others }
}

/// Whether it takes the denormal mode of its caller.
pub(crate) fn has_dynamic_float_mode(function: &Function) -> bool {
    denormal_attributes(function)[0].is_some_and(|mode| mode.starts_with("dynamic"))
}
