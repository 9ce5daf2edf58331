//! Lays out a kernel's argument segment.

use wavefold_ir::{Diagnostic, Function, Kind, Module, Param, ParamAttributes, Result};

use crate::{FunctionAbi, Input};

/// The size and alignment of the hidden arguments, which follow the others.
const HIDDEN_BYTES: u32 = 256;
const HIDDEN_ALIGN: u32 = 8;
/// Every offset must fit the immediate of a scalar load.
const MAX_ARGUMENT_BYTES: u64 = 1 << 19;

/// The memory that a `byref` parameter stands for, which lies in the segment itself.
pub(crate) fn referenced(param: &Param) -> Option<(u32, u32)> {
    param.pointee.filter(|_| param.attributes.contains(ParamAttributes::BY_REFERENCE))
}

fn size_and_align(module: &Module, param: &Param) -> (u32, u32) {
    if let Some((size, natural)) = referenced(param) {
        return (size, param.align.unwrap_or(natural));
    }
    let ty = param.ty;
    let bytes = ty.stored_bytes();
    let align = match ty.kind {
        Kind::Aggregate => {
            return (module.aggregates[ty.detail as usize].size, module.aggregates[ty.detail as usize].align);
        }
        Kind::Int if !ty.is_vector() => bytes.next_power_of_two().min(8),
        _ => bytes.next_power_of_two(),
    };
    (bytes.next_multiple_of(align), align)
}

impl FunctionAbi {
    pub(crate) fn lay_out_arguments(&mut self, module: &Module, kernel: &Function) -> Result<()> {
        let mut end = 0u64;
        self.argument_align = 4;
        self.argument_offsets.reserve(kernel.params.len());
        self.argument_sizes.reserve(kernel.params.len());
        for param in &kernel.params {
            let (size, align) = size_and_align(module, param);
            let offset = end.next_multiple_of(align.max(1).into());
            end = offset + u64::from(size);
            self.argument_offsets.push(offset as u32);
            self.argument_sizes.push(size);
            self.argument_align = self.argument_align.max(align);
        }
        if end > MAX_ARGUMENT_BYTES {
            let name = kernel.name.escape_debug();
            let message = format!("the arguments of `{name}` take {end} bytes, and the limit is {MAX_ARGUMENT_BYTES}");
            return Err(Diagnostic::error(kernel.position, message));
        }
        self.implicit_offset = (end as u32).next_multiple_of(HIDDEN_ALIGN);
        Ok(())
    }

    /// The dwords from the start of the segment to the end of its first `count` arguments.
    pub(crate) fn argument_dwords(&self, count: usize) -> u32 {
        count.checked_sub(1).map_or(0, |last| (self.argument_offsets[last] + self.argument_sizes[last]).div_ceil(4))
    }

    /// The size and alignment of the whole segment.
    pub(crate) fn argument_segment(&self) -> (u32, u32) {
        if self.needs(Input::ImplicitArgPtr) {
            (self.implicit_offset + HIDDEN_BYTES, self.argument_align.max(HIDDEN_ALIGN))
        } else {
            (self.argument_dwords(self.argument_offsets.len()) * 4, self.argument_align)
        }
    }
}
