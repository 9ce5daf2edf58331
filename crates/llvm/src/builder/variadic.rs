//! Variable arguments, laid out as clang's code for `va_arg` expects: in the caller's frame, each at a multiple of four
//! bytes. The callee gets their address as one more parameter.

use wavefold_ir::{Access, Function, Inst, Op, Param, Result, Type, Value, space};

use super::{Argument, Builder};

const SLOT: u32 = 4;
/// The type of a `va_list`.
const LIST: Type = Type::pointer(space::FLAT);

impl Builder {
    pub fn add_variadic_parameter(header: &mut Function) {
        header.params.push(Param::new(LIST));
    }

    /// Replaces the arguments after the first `fixed` by the address of their copies.
    pub fn pack_variable_arguments(&mut self, arguments: &mut Vec<Argument>, fixed: usize) -> Result<()> {
        let variable = arguments.split_off(fixed.min(arguments.len()));
        let slot_bytes = |this: &Self, argument: &Argument| {
            u64::from(this.size_of(argument.by_value.unwrap_or(this.type_of(argument.value))))
                .next_multiple_of(SLOT.into())
        };
        let bytes = variable.iter().map(|argument| slot_bytes(self, argument)).sum();
        let (area, mut offset) = (self.fixed_alloca(bytes, SLOT)?, 0);
        for argument in &variable {
            let slot = self.emit(Inst::ptr_offset(self.type_of(area), area, offset as i64))?;
            match argument.by_value {
                Some(pointee) => self.copy_bytes(slot, argument.value, pointee, 1)?,
                None => self.store_word(slot, argument.value)?,
            };
            offset += slot_bytes(self, argument);
        }
        let value = self.emit(Inst::new(Op::AddrSpaceCast, LIST, [area.0, 0, 0]))?;
        arguments.push(Argument { value, align: None, by_value: None });
        Ok(())
    }

    /// `llvm.va_start`, or `llvm.va_copy` if there is a second list.
    pub(super) fn start_list(&mut self, arguments: &[Argument]) -> Result<Value> {
        let next = match arguments {
            [_] if self.is_variadic => Value(self.function.params.len() as u32 - 1),
            [_, source] => self.emit(Inst::new(Op::Load, LIST, [source.value.0, 0, Access::plain(SLOT).0]))?,
            _ => return Err(self.error("`llvm.va_start` takes one list, in a function with variable arguments")),
        };
        self.store_word(arguments[0].value, next)
    }

    fn store_word(&mut self, pointer: Value, value: Value) -> Result<Value> {
        self.emit(Inst::new(Op::Store, Type::VOID, [pointer.0, value.0, Access::plain(SLOT).0]))
    }
}
