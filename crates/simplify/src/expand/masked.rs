//! Masked loads and stores, gathers and scatters: a branch around the access of each element.

use wavefold_ir::{Inst, Kind, Op, Type, Value};

use super::Call;
use crate::edit::{self, Edit, jump};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Load,
    Store,
    /// In memory, the elements that these two touch follow each other.
    Expand,
    Compress,
}

impl Call<'_, '_> {
    pub(super) fn masked(&mut self, form: Form) -> Option<Value> {
        let is_load = matches!(form, Form::Load | Form::Expand);
        // Before LLVM 22 the alignment was an argument.
        let (mut vector, mut pointer, align, mask) = match (is_load, &self.arguments[..]) {
            (true, &[pointer, mask, vector]) | (false, &[vector, pointer, mask]) => (vector, pointer, 1, mask),
            (true, &[pointer, align, mask, vector]) | (false, &[vector, pointer, align, mask]) => {
                (vector, pointer, self.writer.function.constant(align)? as u32, mask)
            }
            _ => return None,
        };
        let (ty, pointers) = (self.type_of(vector), self.type_of(pointer));
        let (element, bytes) = (ty.element(), ty.element().stored_bytes());
        let fits = self.inst.ty == if is_load { ty } else { Type::VOID }
            && self.type_of(mask) == Type::I1.with_lanes(ty.lanes())
            && pointers.kind == Kind::Pointer
            && (!pointers.is_vector() || pointers.lanes() == ty.lanes() && matches!(form, Form::Load | Form::Store));
        if !fits || bytes == 0 || element.bits() != 8 * bytes {
            return None;
        }
        let (writer, align) = (&mut *self.writer, 1 << (align | bytes).trailing_zeros());
        for lane in 0..ty.lanes() {
            let index = writer.number(lane);
            let extract = |ty: Type, vector: Value| Inst::new(Op::ExtractElement, ty.element(), [vector.0, index.0, 0]);
            let is_set = writer.emit(extract(Type::I1, mask));
            let address = match form {
                Form::Expand | Form::Compress => {
                    let step = writer.cast(Op::ZExt, is_set, Type::I32);
                    let next = writer.emit(Inst::new(Op::PtrIndex, pointers, [pointer.0, step.0, bytes]));
                    std::mem::replace(&mut pointer, next)
                }
                _ if pointers.is_vector() => writer.emit(extract(pointers, pointer)),
                _ => writer.emit(Inst::ptr_offset(pointers, pointer, (lane * bytes).into())),
            };
            let old = writer.emit(extract(ty, vector));
            let (before, access, after) =
                (writer.continue_in_new_block(), writer.function.add_block(), writer.function.add_block());
            writer.emit(edit::branch(is_set, access, after));
            writer.open(access);
            let new = writer.emit(if is_load {
                edit::load(element, address, align)
            } else {
                edit::store(address, old, align)
            });
            writer.emit(jump(after));
            writer.open(after);
            if is_load {
                let sources = writer.function.add_list(0, [before, old.0, access, new.0]);
                let chosen = writer.emit(Inst::new(Op::Phi, element, sources));
                vector = writer.emit(Inst::new(Op::InsertElement, ty, [vector.0, chosen.0, index.0]));
            }
        }
        Some(vector)
    }
}
