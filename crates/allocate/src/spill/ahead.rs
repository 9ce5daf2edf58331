//! Reloads vectors some way before their use, since they may have to come from memory.

use std::collections::VecDeque;

use wavefold_isa::{Inst, Op, Operand};

use super::Sweep;
use crate::table::NONE;

/// How far ahead the sweep looks, and how many dwords may wait for their use.
const MOST_INSTS: u32 = 96;
const MOST_DWORDS: u32 = 16;

#[derive(Clone, Copy)]
struct Early {
    /// The instruction that wants them.
    index: u32,
    dwords: u32,
    /// It is a tuple, and has been made.
    is_done: bool,
}

#[derive(Default)]
pub struct Ahead {
    /// The first instruction that has not been looked at.
    cursor: u32,
    waiting: VecDeque<Early>,
    dwords: u32,
}

impl Ahead {
    pub fn restart(&mut self) {
        self.cursor = 0;
    }
}

impl Sweep<'_> {
    /// `inst` is number `index`, in a block that ends at `end`.
    #[inline]
    pub(super) fn inst_and_ahead(&mut self, inst: &Inst, index: u32, end: u32) {
        let ahead = &mut self.spiller.ahead;
        let arrived = ahead.waiting.pop_front_if(|early| early.index == index);
        ahead.dwords -= arrived.map_or(0, |early| early.dwords);
        ahead.cursor = ahead.cursor.max(index + 1);

        if !arrived.is_some_and(|early| early.is_done) {
            self.inst(inst);
        }

        let most = MOST_DWORDS.min(self.goal.limit / 8);
        while self.spiller.ahead.cursor < end.min(index + MOST_INSTS) && self.spiller.ahead.dwords < most {
            let index = self.spiller.ahead.cursor;
            let (dwords, is_done) = self.reload_for(index as usize);
            let ahead = &mut self.spiller.ahead;
            (ahead.cursor, ahead.dwords) = (index + 1, ahead.dwords + dwords);
            ahead.waiting.extend((dwords > 0).then_some(Early { index, dwords, is_done }));
        }
    }

    #[inline]
    fn is_in_slot(&self, source: Operand) -> bool {
        let states = || &self.spiller.states[source.value as usize..][..source.dwords.into()];
        self.is_ours(source) && states().iter().all(|state| state.current == NONE && state.home.is_virtual())
    }

    /// Gives the dwords that it fetched, and whether that was all that the instruction does.
    #[inline]
    fn reload_for(&mut self, index: usize) -> (u32, bool) {
        let (function, inst) = (self.function, &self.function.insts[index]);
        let mut dwords = 0;
        match inst.op {
            Op::p_copy => {}
            Op::p_tuple => {
                if self.is_ours(inst.defs[0]) && function.list(inst).iter().all(|&it| self.is_in_slot(it)) {
                    self.inst(inst);
                    return (inst.defs[0].dwords.into(), true);
                }
            }
            _ => {
                for source in inst.srcs {
                    if self.is_in_slot(source) {
                        dwords += u32::from(self.in_registers(source).dwords);
                    }
                }
            }
        }
        (dwords, false)
    }
}
