//! Instructions that only make RDNA faster: `s_clause`, `s_delay_alu`, and the early release of vector registers.

use wavefold_hazard::Span;
use wavefold_isa::{Encoding, Feature, Inst, Op, Target, Traits, Unit, encode_valid};

use crate::guard::Guard;
use crate::listing::Listing;

/// Fewer loads than this gain less from a clause than its instruction costs.
const SHORTEST_CLAUSE: usize = 4;
const LONGEST_CLAUSE: usize = 32;

/// How many of these instructions, from the first on, are vector loads of one kind with nothing between them.
pub fn clause_length(insts: &[Inst], guards: &[Guard]) -> usize {
    let unit = insts[0].op.unit();
    let is_alike = |inst: &Inst| inst.op.unit() == unit && inst.op.has(Traits::LOADS) && !inst.op.has(Traits::STORES);
    if !unit.is_vector_memory() || !is_alike(&insts[0]) {
        return 1;
    }
    let rest = insts.iter().zip(guards).take(LONGEST_CLAUSE).skip(1);
    1 + rest.take_while(|&(inst, &guard)| is_alike(inst) && guard == Guard::NONE).count()
}

/// Keeps other waves from coming between so many loads, which then share cache lines.
pub fn clause(length: usize) -> Option<Inst> {
    (length >= SHORTEST_CLAUSE).then(|| Inst::new(Op::s_clause, &[], &[]).with_imm(length as i32 - 1))
}

/// Whether vector registers limit this kernel's occupancy. Scratch is freed with them, so it must have none.
pub fn gains_from_freeing_registers(listing: &Listing, target: &Target) -> bool {
    let may_use_scratch =
        |inst: &Inst| matches!(inst.op.unit(), Unit::Scratch | Unit::Flat) || inst.op == Op::s_swappc_b64;
    let results = listing.insts.iter().map(|inst| inst.defs[0]).filter(|result| result.is_vector());
    let registers = || results.map(|result| result.registers().end).max();
    target.has(Feature::EarlyRegisterRelease)
        && listing.is_kernel
        && registers().is_some_and(|registers| target.occupancy(registers, 0) < target.max_waves())
        && !listing.insts.iter().any(may_use_scratch)
}

/// A result on its way through an ALU.
#[derive(Clone, Copy, Debug, Default)]
struct InFlight {
    registers: [Span; 2],
    ready: u32,
}

/// The latest results of one ALU, newest first.
#[derive(Debug, Default)]
struct Pipeline([InFlight; 4]);

impl Pipeline {
    fn push(&mut self, result: InFlight) {
        self.0 = [result, self.0[0], self.0[1], self.0[2]];
    }

    /// How many instructions back the newest result is among `sources` that is not ready, and when it is.
    #[inline]
    fn dependency(&self, sources: &[Span], depth: usize, now: u32) -> Option<(u32, u32)> {
        let is_read = |result: &InFlight| {
            result.registers.iter().any(|written| !written.is_empty() && written.overlaps_any(sources))
        };
        let back =
            self.0[..depth].iter().position(|result| result.ready > now + Delays::TOLERATED && is_read(result))?;
        Some((back as u32 + 1, self.0[back].ready))
    }
}

/// Tells the hardware which instructions depend on recent results, so that it runs another wave instead of stalling
/// the ALU. Time is in cycles.
#[derive(Debug, Default)]
pub struct Delays {
    now: u32,
    vector: Pipeline,
    transcendental: Pipeline,
    /// The word of the last `s_delay_alu`, if its second half is free, and the instructions since.
    open: Option<(usize, u32)>,
}

impl Delays {
    const VECTOR_LATENCY: u32 = 5;
    const TRANSCENDENTAL_LATENCY: u32 = 10;
    /// A stall this short costs no more than the instruction that would avoid it.
    const TOLERATED: u32 = 1;
    /// The first code for a dependency on a transcendental instruction, less one.
    const TRANSCENDENTAL_CODES: u32 = 4;
    /// How far on the instruction of the second half can be.
    const LONGEST_SKIP: u32 = 5;

    pub fn start_run(&mut self) {
        self.open = None;
    }

    /// Moves past an instruction that needs no delay.
    #[inline]
    pub fn pass(&mut self, inst: &Inst) {
        // After a wait or a jump, no result is still on its way.
        let is_slow = inst.op.unit() == Unit::Control || matches!(inst.op, Op::s_branch | Op::s_swappc_b64);
        self.now += if is_slow && inst.op != Op::s_wait_alu { Self::TRANSCENDENTAL_LATENCY } else { 1 };
        self.open = self.open.map(|(word, skip)| (word, skip + 1)).filter(|open| open.1 <= Self::LONGEST_SKIP);
        if inst.op.unit() == Unit::Branch {
            self.open = None;
        }
    }

    /// Encodes the delay that one instruction or one pair needs, if any, and moves past it.
    pub fn before(&mut self, insts: &[Inst], target: &Target, words: &mut Vec<u32>) {
        let (first, unit) = (&insts[0], insts[0].op.unit());
        if unit.is_vector_alu() {
            let sources = [first, &insts[insts.len() - 1]].map(|half| [0, 1, 2].map(|slot| Span::of(half.srcs[slot])));
            let sources = sources[..insts.len()].as_flattened();
            let vector = self.vector.dependency(sources, 4, self.now);
            let transcendental = self.transcendental.dependency(sources, 3, self.now);
            let transcendental = transcendental.map(|(back, ready)| (back + Self::TRANSCENDENTAL_CODES, ready));
            if let Some((code, ready)) = vector.into_iter().chain(transcendental).max_by_key(|found| found.1) {
                self.now = ready;
                self.add(code, target, words);
            }
            let is_pair = first.encoding == Encoding::DualX;
            let registers = [first.defs[0], if is_pair { insts[1].defs[0] } else { first.defs[1] }].map(Span::of);
            match unit {
                Unit::Vector => self.vector.push(InFlight { registers, ready: self.now + Self::VECTOR_LATENCY }),
                _ if unit == Unit::Matrix => self.vector.push(InFlight::default()),
                _ => self.transcendental.push(InFlight { registers, ready: self.now + Self::TRANSCENDENTAL_LATENCY }),
            }
        }
        self.pass(first);
    }

    fn add(&mut self, code: u32, target: &Target, words: &mut Vec<u32>) {
        if let Some((word, skip)) = self.open.take() {
            words[word] |= skip << 4 | code << 7;
            return;
        }
        self.open = Some((words.len(), 0));
        encode_valid(target, &Inst::new(Op::s_delay_alu, &[], &[]).with_imm(code as i32), words);
    }
}
