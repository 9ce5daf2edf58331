//! Replacing the instruction being visited: a fold drafts new instructions, and they are kept if they cost less than
//! all that they make dead.

use std::ops::Range;

use wavefold_isa::{Class, Inst, Kind, Op, Operand, Traits, Type, Unit};

use crate::graph::{Graph, State, Value, classify, for_each_read, is_unused};
use crate::log::Refusal;
use crate::{cost, encoding, known};

/// The size of the graph at some point while drafting.
#[derive(Clone, Copy)]
pub struct Checkpoint {
    insts: usize,
    registers: usize,
}

/// A replacement's result, or why there is none.
pub type Drafted = Result<Operand, Refusal>;

impl Graph {
    #[inline]
    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint { insts: self.states.len(), registers: self.values.len() }
    }

    #[inline]
    pub fn roll_back(&mut self, checkpoint: Checkpoint) {
        self.function.insts.truncate(checkpoint.insts);
        self.states.truncate(checkpoint.insts);
        self.function.known_zero.truncate(checkpoint.registers);
        self.values.truncate(checkpoint.registers);
    }

    #[inline]
    pub fn build(&mut self, op: Op, sources: &[Operand]) -> Drafted {
        self.draft(Inst::new(op, &[], sources))
    }

    /// Adds an instruction to the draft, with new registers for its results, unless the draft has one like it.
    pub fn draft(&mut self, mut inst: Inst) -> Drafted {
        if let Some(bits) = known::constant_result(self, &inst) {
            return Ok(Operand::constant(bits));
        }
        encoding::check(self, &inst)?;
        if inst.op.has(Traits::WRITES_SCC) && self.state(self.root).contains(State::SCC_LIVE) {
            return Err(Refusal::SccLive);
        }
        let is_same = |other: &&Inst| {
            (other.op == inst.op) & (other.srcs[0] == inst.srcs[0]) & (other.srcs[1] == inst.srcs[1])
                && other.defs[0].view == inst.defs[0].view
                && Inst { defs: inst.defs, ..**other } == inst
        };
        if let Some(same) = self.function.insts[self.draft_start as usize..].iter().find(is_same) {
            return Ok(bare(same.defs[0]));
        }
        let (index, info) = (self.states.len() as u32, inst.op.info());
        for (def, ty) in inst.defs.iter_mut().zip(info.defs).filter(|(_, ty)| *ty != Type::None) {
            let is_scalar = info.unit == Unit::Scalar || info.def_class == Class::Scalar;
            let (kind, dwords) = match ty {
                Type::Mask => (Kind::VirtualScalar, self.target.mask_dwords()),
                _ if is_scalar => (Kind::VirtualScalar, ty.dwords()),
                _ => (Kind::VirtualVector, ty.dwords().max(1)),
            };
            *def = Operand { view: def.view, ..self.function.new_register(kind, dwords) };
            (0..dwords).for_each(|_| self.values.push(Value { definition: index, ..Value::UNUSED }));
        }
        self.function.insts.push(inst);
        self.states.push(classify(&inst));
        known::annotate(self, index);
        Ok(bare(inst.defs[0]))
    }

    /// Gives an addition a second result, its carry.
    pub fn with_carry(&mut self, add: u32) -> Operand {
        let carry = self.function.new_register(Kind::VirtualScalar, self.target.mask_dwords());
        self.values.resize(self.function.known_zero.len(), Value { definition: add, ..Value::UNUSED });
        let inst = &mut self.function.insts[add as usize];
        (inst.op, inst.defs[1]) = (Op::v_add_co_u32, carry);
        self.states[add as usize].remove(State::SIMPLE);
        carry
    }

    /// Keeps the instructions drafted since `checkpoint` from being rearranged.
    pub fn settle_since(&mut self, checkpoint: Checkpoint) {
        self.states[checkpoint.insts..].iter_mut().for_each(|state| *state |= State::SETTLED);
    }

    /// Replaces the root by what `fold` drafts, if that is cheaper.
    #[inline]
    pub fn attempt(&mut self, name: &'static str, fold: impl FnOnce(&mut Self) -> Drafted) -> bool {
        self.attempt_gaining(1, name, fold)
    }

    /// Replaces the root by what `fold` drafts, if that saves at least `least`.
    #[inline]
    pub fn attempt_gaining(&mut self, least: i32, name: &'static str, fold: impl FnOnce(&mut Self) -> Drafted) -> bool {
        let checkpoint = self.checkpoint();
        let refusal = match fold(self) {
            Ok(result) => {
                let gain = self.switch_to(result);
                if gain >= least {
                    self.commit(name, result);
                    return true;
                }
                self.switch_back(result);
                Refusal::NoGain
            }
            Err(refusal) => refusal,
        };
        self.roll_back(checkpoint);
        self.refuse(name, refusal);
        false
    }

    /// What replacing the root by what `fold` drafts would save.
    pub fn appraise(&mut self, fold: impl FnOnce(&mut Self) -> Drafted) -> Option<i32> {
        let checkpoint = self.checkpoint();
        let gain = fold(self).ok().map(|result| {
            let gain = self.switch_to(result);
            self.switch_back(result);
            gain
        });
        self.roll_back(checkpoint);
        gain
    }

    /// Replaces the root by one instruction with the same results, whatever that costs.
    pub fn rewrite(&mut self, name: &'static str, inst: Inst) {
        self.record(name, &[], &inst);
        let spare = self.states.len() as u32;
        self.function.insts.push(inst);
        self.acquire(spare);
        self.function.insts.pop();
        self.release(self.root);
        self.install(inst, State::empty());
    }

    /// Makes the draft part of the graph, for the caller to place and to use. Gives its instructions.
    pub fn keep_draft(&mut self) -> Range<u32> {
        let drafted = self.draft_start..self.states.len() as u32;
        drafted.clone().for_each(|index| self.acquire(index));
        self.draft_start = drafted.end;
        drafted
    }

    /// Counts uses as if the draft had replaced the root, and gives what that saves.
    fn switch_to(&mut self, result: Operand) -> i32 {
        self.add_use(result, 1);
        let mut gain = -cost::of_becoming(self, result);
        for index in (self.draft_start..self.states.len() as u32).rev() {
            if is_unused(&self.values, self.inst(index)) {
                self.states[index as usize] = State::DEAD;
            } else {
                self.acquire(index);
                gain -= cost::of(self, index, result);
            }
        }
        self.release(self.root);
        let replaced = self.root_inst().defs[0];
        gain + self.dying.iter().map(|&index| cost::of(self, index, replaced)).sum::<i32>()
    }

    fn switch_back(&mut self, result: Operand) {
        for position in 0..self.dying.len() {
            self.acquire(self.dying[position]);
        }
        for index in self.draft_start..self.states.len() as u32 {
            if !self.state(index).contains(State::DEAD) {
                for_each_read(&self.function, index, |register| self.values[register].uses -= 1);
            }
        }
        self.add_use(result, -1);
    }

    fn add_use(&mut self, operand: Operand, count: i32) {
        if operand.is_virtual() {
            for register in operand.registers() {
                let uses = &mut self.values[register as usize].uses;
                *uses = uses.wrapping_add_signed(count);
            }
        }
    }

    /// The index of the drafted instruction that gives `result`.
    pub fn drafted(&self, result: Operand) -> Option<u32> {
        self.defining_index(result).filter(|&index| index >= self.draft_start)
    }

    fn commit(&mut self, name: &'static str, result: Operand) {
        let replaced = self.root_inst().defs[0];
        let (inst, state) = match self.drafted(result).filter(|_| result.kind == replaced.kind) {
            Some(index) => {
                let (mut inst, state) = (*self.inst(index), self.state(index));
                inst.defs[0].value = replaced.value;
                self.states[index as usize] = State::DEAD;
                if inst.defs[1].is_virtual() {
                    inst.defs[1].registers().for_each(|register| self.values[register as usize].definition = self.root);
                }
                (inst, state & State::SETTLED)
            }
            None => {
                let is_alias = result.kind == replaced.kind;
                let copy = Inst::new(Op::p_copy, &[bare(replaced)], &[Operand { dwords: replaced.dwords, ..result }]);
                (copy, if is_alias { State::ALIAS } else { State::empty() })
            }
        };
        let (first, end) = (self.pending.len(), self.states.len() as u32);
        self.pending
            .extend((self.draft_start..end).filter(|&index| !self.states[index as usize].contains(State::DEAD)));
        self.draft_start = end;
        if self.log.is_some() {
            let earlier: Vec<Inst> = self.pending[first..].iter().map(|&index| *self.inst(index)).collect();
            self.record(name, &earlier, &inst);
        }
        self.install(inst, state);
    }

    /// Puts `inst` in the root's place, once the root has been released.
    fn install(&mut self, inst: Inst, state: State) {
        let kept = self.state(self.root) & (State::SCC_LIVE | State::SETTLED);
        self.bury_dying();
        self.states[self.root as usize] = classify(&inst) | kept | state;
        self.function.insts[self.root as usize] = inst;
    }
}

/// An operand without its view.
#[inline]
pub fn bare(operand: Operand) -> Operand {
    Operand::new(operand.kind, operand.value, operand.dwords)
}
