//! Parallel copies: moves that all read before any of them writes, turned into instructions.
//!
//! Spills and reloads are moves like any other. No move changes SCC, and only one between scalar registers that
//! must be swapped changes M0, which happens only where blocks end and at calls.

use wavefold_isa::{Inst, Kind, Modifiers, Op, Operand, Target, Type, View};

use crate::assign::{File, Location};
use crate::frame::Frame;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    At(Location),
    Constant(u32),
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Move(Location, Source),
    Swap(Location, Location),
}

/// What the copy being resolved does with one location.
#[derive(Clone, Copy, Default)]
struct Traffic {
    readers: u32,
    /// One past the index of the move that has yet to write it.
    writer: u32,
}

#[derive(Default)]
pub struct ParallelCopy {
    moves: Vec<(Location, Source)>,
    traffic: [Vec<Traffic>; File::COUNT],
    steps: Vec<Step>,
}

impl ParallelCopy {
    #[inline]
    pub fn push(&mut self, to: Location, from: Source) {
        if from != Source::At(to) {
            self.moves.push((to, from));
        }
    }

    fn traffic(&mut self, location: Location) -> &mut Traffic {
        let table = &mut self.traffic[location.file as usize];
        if table.len() <= location.index as usize {
            table.resize(location.index as usize + 1, Traffic::default());
        }
        &mut table[location.index as usize]
    }

    /// Emits the moves that were pushed, and forgets them.
    #[inline]
    pub fn emit(&mut self, frame: &mut Frame) {
        if !self.moves.is_empty() {
            self.order(frame);
            let mut steps = &self.steps[..];
            while !steps.is_empty() {
                steps = &steps[emit_steps(steps, frame)..];
            }
            self.steps.clear();
            self.moves.clear();
        }
    }

    fn order(&mut self, frame: &Frame) {
        // Neighbours can then share an instruction.
        self.moves.sort_unstable_by_key(|(to, _)| (to.file as u8, to.index));
        // Phis with one value may have been given one register.
        self.moves.dedup_by_key(|(to, _)| *to);
        for index in 0..self.moves.len() {
            let (to, from) = self.moves[index];
            self.traffic(to).writer = index as u32 + 1;
            if let Source::At(from) = from {
                self.traffic(from).readers += 1;
            }
        }
        for index in 0..self.moves.len() {
            self.follow_chain(self.moves[index].0);
        }
        for index in 0..self.moves.len() {
            if self.traffic(self.moves[index].0).writer != 0 {
                self.break_cycle(self.moves[index].0, frame);
            }
        }
    }

    /// Writes `to` if nothing still reads it, then the location that this frees, and so on.
    fn follow_chain(&mut self, mut to: Location) {
        while let Traffic { readers: 0, writer: writer @ 1.. } = *self.traffic(to) {
            self.traffic(to).writer = 0;
            let from = self.moves[writer as usize - 1].1;
            self.steps.push(Step::Move(to, from));
            let Source::At(from) = from else { break };
            self.traffic(from).readers -= 1;
            to = from;
        }
    }

    fn break_cycle(&mut self, start: Location, frame: &Frame) {
        let first = self.steps.len();
        let (mut to, mut files) = (start, [false; File::COUNT]);
        while let Traffic { writer: writer @ 1.., .. } = std::mem::take(self.traffic(to)) {
            let Source::At(from) = self.moves[writer as usize - 1].1 else { unreachable!("a constant ends a chain") };
            files[to.file as usize] = true;
            self.steps.push(Step::Move(to, Source::At(from)));
            to = from;
        }
        let Some(Step::Move(last, _)) = self.steps.pop() else { unreachable!("a cycle has moves") };
        let spare = match files {
            [_, _, _, _, true] => frame.spare_memory(),
            [_, _, _, true, _] => frame.spare_lane(),
            [_, _, true, _, _] => frame.vector_temporary,
            [true, ..] => Location { file: File::Sgpr, index: Operand::M0 },
            _ => {
                for step in &mut self.steps[first..] {
                    if let Step::Move(to, Source::At(from)) = *step {
                        *step = Step::Swap(to, from);
                    }
                }
                return;
            }
        };
        self.steps.insert(first, Step::Move(spare, Source::At(start)));
        self.steps.push(Step::Move(last, Source::At(spare)));
    }
}

/// Emits the first step, with those after it that fit in the same instruction, and returns their number.
fn emit_steps(steps: &[Step], frame: &mut Frame) -> usize {
    let (to, from) = match steps[0] {
        Step::Move(to, from) => (to, from),
        Step::Swap(a, b) => {
            swap(a.operand(1), b.operand(1), frame);
            return 1;
        }
    };
    if let Source::At(from) = from
        && (to.file == File::Memory) != (from.file == File::Memory)
        && let (register @ Location { file: File::Vgpr | File::Agpr, .. }, slot) =
            if to.file == File::Memory { (from, to) } else { (to, from) }
    {
        let continues = |&(step, offset): &(&Step, u32)| matches!(*step, Step::Move(next, source) if next == to.plus(offset) && source == Source::At(from.plus(offset)));
        let is_aligned = register.index % frame.target.tuple_alignment(Kind::Vgpr, 2) == 0;
        let dwords = steps.iter().zip(0..if is_aligned { 4 } else { 1 }).take_while(continues).count();
        frame.access_slot(to.file == File::Memory, register.operand(dwords as u8), slot.index);
        return dwords;
    }
    if let (File::Memory, Source::Constant(_)) = (to.file, from) {
        let slots = steps.iter().map_while(|step| match *step {
            Step::Move(slot, source) if slot.file == File::Memory && source == from => Some(slot),
            _ => None,
        });
        let temporary = frame.vector_temporary;
        single_move(temporary, from, frame);
        slots.clone().for_each(|slot| single_move(slot, Source::At(temporary), frame));
        return slots.count();
    }
    if let Some(&Step::Move(next, next_from)) = steps.get(1)
        && next_from != Source::At(to)
        && (Location { index: to.index ^ 1, ..to }) == next
        && let Some(inst) = match to.index < next.index {
            true => pair_move(to, [from, next_from], &frame.target),
            false => pair_move(next, [next_from, from], &frame.target),
        }
    {
        frame.emit(inst);
        return 2;
    }
    single_move(to, from, frame);
    1
}

fn swap(a: Operand, b: Operand, frame: &mut Frame) {
    if frame.target.supports(Op::v_swap_b32) {
        return frame.emit(Inst::new(Op::v_swap_b32, &[a, b], &[b, a]));
    }
    for def in [a, b, a] {
        frame.emit(Inst::new(Op::v_xor_b32, &[def], &[a, b]));
    }
}

/// One instruction that writes the aligned pair at `to`, if there is one.
fn pair_move(to: Location, from: [Source; 2], target: &Target) -> Option<Inst> {
    let def = matches!(to.file, File::Sgpr | File::Vgpr).then(|| to.operand(2))?;
    let whole = match from {
        [Source::At(low), Source::At(high)] if low.index % 2 == 0 && high == low.plus(1) => {
            (matches!(low.file, File::Sgpr | File::Vgpr) && low.index != Operand::M0).then(|| low.operand(2))
        }
        [Source::Constant(low), Source::Constant(high)] => {
            let forms = [Operand::new(Kind::Const, low, 2), Operand::new(Kind::ConstHigh, high, 2)];
            let is_encodable = |form: &Operand| {
                form.is_inline(Type::B64) || to.file == File::Sgpr && form.literal(Type::B64).is_some()
            };
            let bits = Some(u64::from(high) << 32 | u64::from(low));
            forms.into_iter().find(|form| form.constant_bits(Type::B64) == bits && is_encodable(form))
        }
        _ => None,
    };
    let op = if to.file == File::Sgpr { Op::s_mov_b64 } else { Op::v_mov_b64 };
    if let Some(whole) = whole.filter(|_| target.supports(op) && to.index != Operand::M0) {
        return Some(Inst::new(op, &[def], &[whole]));
    }
    if to.file != File::Vgpr || !target.supports(Op::v_pk_mov_b32) {
        return None;
    }
    let halves = match (whole, from) {
        (Some(whole), _) if !whole.is_constant() => {
            [whole, Operand { view: View { modifiers: Modifiers::LOW_FROM_HIGH, ..View::PLAIN }, ..whole }]
        }
        (_, [Source::Constant(0), Source::Constant(0)]) => [Operand::new(Kind::Const, 0, 2); 2],
        _ => return None,
    };
    Some(Inst::new(Op::v_pk_mov_b32, &[def], &halves))
}

fn single_move(to: Location, from: Source, frame: &mut Frame) {
    let file = match from {
        Source::At(from) => Some(from.file),
        Source::Constant(_) => None,
    };
    let source = || match from {
        Source::At(from) => from.operand(1),
        Source::Constant(bits) => Operand::constant(bits),
    };
    let is_literal = file.is_none() && !source().is_inline(Type::B32);
    let op = match (to.file, file, from) {
        (File::Sgpr, Some(File::Lane), Source::At(from)) if to.index < Operand::M0 => {
            return frame.access_lane(false, to.operand(1), from.index);
        }
        (File::Lane, None | Some(File::Sgpr), _) if !is_literal => return frame.access_lane(true, source(), to.index),
        (File::Vgpr | File::Agpr, Some(File::Memory), Source::At(from)) => {
            return frame.access_slot(false, to.operand(1), from.index);
        }
        (File::Memory, Some(File::Vgpr | File::Agpr), _) => return frame.access_slot(true, source(), to.index),
        (File::Sgpr, None | Some(File::Sgpr), _) => Op::s_mov_b32,
        (File::Sgpr, Some(File::Vgpr), _) => Op::v_readfirstlane_b32,
        (File::Vgpr, None | Some(File::Sgpr | File::Vgpr), _) => Op::v_mov_b32,
        (File::Vgpr, Some(File::Agpr), _) => Op::v_accvgpr_read_b32,
        (File::Agpr, Some(File::Agpr), _) => Op::v_accvgpr_mov_b32,
        (File::Agpr, None | Some(File::Sgpr | File::Vgpr), _) if !is_literal => Op::v_accvgpr_write_b32,
        _ => {
            let is_scalar = to.file == File::Lane || file == Some(File::Lane);
            let temporary = if is_scalar { frame.take_scalar_temporary() } else { frame.vector_temporary };
            single_move(temporary, from, frame);
            return single_move(to, Source::At(temporary), frame);
        }
    };
    frame.emit(Inst::new(op, &[to.operand(1)], &[source()]));
}
