//! Where in the input an instruction comes from, kept only for line tables.
//!
//! An instruction has no room for that but the number of an operand that is absent, which nothing else reads. Folding
//! builds instructions anew and keeps their results, so until it is done an origin goes with the result's register.

use wavefold_isa::{Inst, Slot};

use crate::Function;

fn vacant_slot(inst: &Inst) -> Option<Slot> {
    [Slot::Def1, Slot::Src3].into_iter().find(|&slot| inst[slot].is_none())
}

fn mark(inst: &mut Inst, origin: u32) {
    if let Some(slot) = vacant_slot(inst) {
        inst[slot].value = origin.wrapping_add(1);
    }
}

/// What `Function::set_origin` gave, after `Function::mark_origins`.
pub fn origin_of(inst: &Inst) -> Option<u32> {
    inst[vacant_slot(inst)?].value.checked_sub(1)
}

impl Function {
    /// For the instructions from number `first` on.
    pub fn set_origin(&mut self, first: usize, origin: u32) {
        self.origins.resize(self.known_zero.len() + 1, None);
        for inst in &mut self.insts[first..] {
            match inst.defs[0] {
                result if result.is_virtual() => self.origins[result.value as usize] = Some(origin),
                _ => mark(inst, origin),
            }
        }
    }

    /// Moves the origins from the registers into the instructions. One that has a new register gets that of the next.
    pub fn mark_origins(&mut self) {
        if self.origins.is_empty() {
            return;
        }
        let mut next = None;
        for inst in self.insts.iter_mut().rev() {
            let result = Some(inst.defs[0]).filter(|result| result.is_virtual());
            let own = result.and_then(|result| *self.origins.get(result.value as usize)?);
            next = own.or(origin_of(inst)).or(next.filter(|_| result.is_some()));
            next.into_iter().for_each(|origin| mark(inst, origin));
        }
    }
}
