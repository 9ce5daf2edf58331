//! Proves one fold as it was made, for one lane and all values of the registers around it.
//!
//! Registers are free variables, but for their known zero bits. Only as many of the instructions that compute them are
//! taken in as the proof needs.

use std::cell::RefCell;
use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet};
use wavefold_fold::Fold;
use wavefold_isa::{Encoding, Field, Flags, Inst, Kind, Op, Operand, Traits, Type, control};
use wavefold_semantics::{Binary, Domain, Mode, dpp_source, dpp16_lane, swizzle_lane};

use crate::Verdict;
use crate::question::{Likeness, NO_MEANING, Question};
use crate::solver::Symbolic;

/// How far beyond the instructions that the fold replaces each attempt looks.
const REACHES: [usize; 5] = [0, 1, 2, 4, usize::MAX];

pub fn prove(fold: &Fold, time_limit: Duration) -> Verdict {
    let mode = Mode::new(fold.mode.keeps_f32_denormals, fold.mode.keeps_f16_f64_denormals);
    let core = replaced(fold);
    let attempt = |context: &[Inst], may_fuse: bool| {
        // Contraction leaves out all that happens to the product, the flushing of a denormal too.
        let question = Question::new(&fold.target, if may_fuse { Mode::default() } else { mode });
        Machine { question, fold, registers: RefCell::default() }
            .prove(context, &core, may_fuse, time_limit)
            .unwrap_or(NO_MEANING)
    };
    let contracts = core.iter().chain([&fold.before]).filter(|inst| inst.flags.contains(Flags::CONTRACT));
    if contracts.count() > 1 && attempt(&core, true) == Verdict::Proved {
        return Verdict::Proved;
    }
    let (mut verdict, mut size) = (NO_MEANING, None);
    for context in REACHES.into_iter().map(|reach| widened(fold, &core, reach)) {
        if size.replace(context.len()) != Some(context.len()) {
            verdict = attempt(&context, false);
        }
        if !matches!(verdict, Verdict::Refuted(_)) {
            break;
        }
    }
    verdict
}

fn virtual_registers(operands: &[Operand]) -> impl Iterator<Item = u32> {
    operands.iter().filter(|operand| operand.is_virtual()).flat_map(|operand| operand.registers())
}

fn feeds(inst: &Inst, users: &[Inst]) -> bool {
    virtual_registers(&inst.defs)
        .any(|def| users.iter().any(|user| virtual_registers(&user.srcs).any(|read| read == def)))
}

/// The instructions on the paths from the replaced one to the registers that its replacement reads.
fn replaced(fold: &Fold) -> Vec<Inst> {
    let mut reached: FxHashSet<u32> = fold.after.iter().flat_map(|inst| virtual_registers(&inst.srcs)).collect();
    let mut core = Vec::new();
    let is_between = |inst: &&Inst, reached: &FxHashSet<u32>| {
        !virtual_registers(&inst.defs).any(|def| reached.contains(&def))
            && virtual_registers(&inst.srcs).any(|read| reached.contains(&read))
    };
    while let Some(inst) = fold.context.iter().find(|inst| is_between(inst, &reached)) {
        reached.extend(virtual_registers(&inst.defs));
        core.push(*inst);
    }
    let mut cone = vec![fold.before];
    while let Some(place) = core.iter().position(|inst| feeds(inst, &cone) && !feeds(inst, &fold.after)) {
        cone.push(core.swap_remove(place));
    }
    cone.split_off(1)
}

fn widened(fold: &Fold, core: &[Inst], reach: usize) -> Vec<Inst> {
    let mut cone = [&[fold.before], core].concat();
    for _ in 0..reach.min(fold.context.len()) {
        let is_next = |inst: &&Inst| !cone.contains(inst) && (feeds(inst, &cone) || feeds(inst, &fold.after));
        let next: Vec<Inst> = fold.context.iter().filter(is_next).copied().collect();
        if next.is_empty() {
            break;
        }
        cone.extend(next);
    }
    cone.split_off(1)
}

struct Machine<'a> {
    question: Question<'a>,
    fold: &'a Fold,
    /// A lane mask has this lane's bit as its lowest.
    registers: RefCell<FxHashMap<u32, Symbolic>>,
}

impl Machine<'_> {
    fn prove(&self, context: &[Inst], core: &[Inst], may_fuse: bool, time_limit: Duration) -> Option<Verdict> {
        let (fold, solver) = (self.fold, &self.question.solver);
        let run_old = |inst: &Inst| {
            solver.may_fuse(may_fuse && inst.flags.contains(Flags::CONTRACT));
            self.results(inst)
        };
        let mut waiting = context.to_vec();
        while let Some(ready) =
            (0..waiting.len()).find(|&place| !waiting.iter().any(|other| feeds(other, &waiting[place..=place])))
        {
            let inst = waiting.swap_remove(ready);
            run_old(&inst).inspect(|results| self.write(&inst, *results));
        }
        let before = run_old(&fold.before)?;
        solver.may_fuse(false);
        let (last, earlier) = fold.after.split_last()?;
        for inst in earlier {
            self.write(inst, self.results(inst)?);
        }
        let after = self.results(last)?;

        let old = || core.iter().chain([&fold.before]);
        let is_mask = |inst: &Inst| inst.op.info().defs[0] == Type::Mask;
        let result = fold.before.defs[0];
        let bits = match result.dwords {
            _ if result.is_scalar() && old().chain(&fold.after).any(is_mask) => 1,
            1 => fold.demanded.into(),
            _ => u64::MAX,
        };
        let ty = [last, &fold.before].map(|inst| inst.op.info().defs[0]).into_iter().find(|ty| ty.is_float());
        let ignores_sign_of_zero = old().any(|inst| inst.flags.contains(Flags::NO_SIGNED_ZEROS));
        let mut pairs =
            vec![(before[0]?, after[0]?, Likeness { bits, ty: ty.unwrap_or(Type::B32), ignores_sign_of_zero })];
        pairs.extend(before[1].zip(after[1]).map(|(before, after)| (before, after, Likeness::EXACT)));
        Some(self.question.decide(&pairs, time_limit))
    }

    fn known_zero(&self, register: u32) -> u64 {
        self.fold.known_zero.iter().find(|(known, _)| *known == register).map_or(0, |&(_, zero)| zero.into())
    }

    fn read(&self, operand: Operand) -> Option<Symbolic> {
        let (question, solver) = (&self.question, &self.question.solver);
        let dword = |register: u32| match operand.kind {
            Kind::Sgpr => question.input(&format!("s{register}"), |solver| solver.variable(32)),
            _ => *self.registers.borrow_mut().entry(register).or_insert_with(|| {
                let name = format!("%{}{register}", if operand.is_scalar() { 's' } else { 'v' });
                question.input(&name, |solver| question.masked(solver.variable(32), !self.known_zero(register)))
            }),
        };
        match operand.constant_bits(if operand.dwords == 2 { Type::B64 } else { Type::B32 }) {
            Some(bits) => Some(solver.constant(32 * u32::from(operand.dwords), bits)),
            None if operand.dwords > 2 || !operand.is_virtual() && operand.kind != Kind::Sgpr => None,
            None => operand.registers().map(dword).reduce(|low, high| solver.concat(high, low)),
        }
    }

    fn write(&self, inst: &Inst, results: [Option<Symbolic>; 2]) {
        let question = &self.question;
        for (def, value) in inst.defs.into_iter().zip(results).filter(|(def, _)| def.is_virtual()) {
            let Some(value) = value else { continue };
            for (register, first) in def.registers().zip([0, 32]) {
                let dword = question.solver.extract(question.resized(value, 64), first, 32);
                question.solver.assume(question.is_zero(question.masked(dword, self.known_zero(register))));
                self.registers.borrow_mut().insert(register, dword);
            }
        }
    }

    /// The results of an instruction. That of a store is its data.
    fn results(&self, inst: &Inst) -> Option<[Option<Symbolic>; 2]> {
        let (question, solver, info) = (&self.question, &self.question.solver, inst.op.info());
        let offset = usize::from(inst.imm as u16);
        let value = match inst.op {
            Op::p_copy => self.read(inst.srcs[0])?,
            Op::p_tuple if inst.defs[0].dwords == 2 => {
                solver.concat(self.read(inst.srcs[1])?, self.read(inst.srcs[0])?)
            }
            Op::ds_swizzle_b32 => {
                self.fetched(inst.srcs[0], self.routed(|lane| Some(swizzle_lane(offset, lane))), false).0
            }
            Op::ds_bpermute_b32 => {
                let address = solver.binary(Binary::Add, self.read(inst.srcs[0])?, solver.constant(32, offset as u64));
                let lane = solver.extract(address, 2, solver.width(question.lane()));
                self.fetched(inst.srcs[1], question.resized(lane, 7), false).0
            }
            _ if info.has(Traits::STORES) && !info.has(Traits::LOADS) && info.data.bytes() <= 2 => solver.extract(
                self.read(inst.srcs[1])?,
                16 * u32::from(info.has(Traits::HIGH_HALF)),
                8 * info.data.bytes(),
            ),
            _ if matches!(
                inst.encoding,
                Encoding::Dpp16 | Encoding::LongDpp16 | Encoding::Dpp8 | Encoding::LongDpp8
            ) =>
            {
                return self.dpp_results(inst);
            }
            // Its writer need not be in the context.
            _ if info.has(Traits::READS_SCC) && *inst != self.fold.before && !self.fold.after.contains(inst) => {
                return None;
            }
            _ => return Some(question.run(inst, &|slot| self.read(inst.srcs[slot]))?.defs),
        };
        Some([Some(value), None])
    }

    /// A function of this lane's number, with 64 for none.
    fn routed(&self, route: impl Fn(usize) -> Option<usize>) -> Symbolic {
        let (solver, lane) = (&self.question.solver, self.question.lane());
        (0..self.question.target.wave_size() as usize).fold(solver.constant(7, 64), |other, number| {
            let is_this = solver.binary(Binary::Equal, lane, solver.constant(solver.width(lane), number as u64));
            solver.select(is_this, solver.constant(7, route(number).unwrap_or(64) as u64), other)
        })
    }

    /// What a register holds in another lane, or zero if that lane cannot be read, and whether it can.
    fn fetched(&self, register: Operand, lane: Symbolic, reads_inactive: bool) -> (Symbolic, Symbolic) {
        let (question, solver) = (&self.question, &self.question.solver);
        let lanes = if reads_inactive {
            solver.constant(64, u64::MAX)
        } else {
            question.input("exec", |solver| solver.variable(64))
        };
        let is_readable = question.resized(solver.binary(Binary::Lshr, lanes, question.resized(lane, 64)), 1);
        let value = question.masked(solver.look_up(register.value, lane, 32), !self.known_zero(register.value));
        (solver.select(is_readable, value, solver.constant(32, 0)), is_readable)
    }

    fn dpp_results(&self, inst: &Inst) -> Option<[Option<Symbolic>; 2]> {
        let (question, solver) = (&self.question, &self.question.solver);
        let field = |field: Field| field.get(inst.control) as usize;
        let is_dpp8 = matches!(inst.encoding, Encoding::Dpp8 | Encoding::LongDpp8);
        let source = self.routed(|lane| match is_dpp8 {
            true => Some(lane & !7 | field(control::DPP8_LANES) >> (lane % 8 * 3) & 7),
            false => dpp16_lane(field(control::DPP_PATTERN), lane),
        });
        let is_enabled =
            |lane: usize| field(control::ROW_MASK) >> (lane / 16) & field(control::BANK_MASK) >> (lane / 4 % 4) & 1;
        let is_enabled = question.resized(self.routed(|lane| Some(if is_dpp8 { 1 } else { is_enabled(lane) })), 1);
        let moved = dpp_source(question.target, inst.op);
        let reads_inactive = field(if is_dpp8 { control::DPP8_FETCH_INACTIVE } else { control::FETCH_INACTIVE }) != 0;
        let (fetched, has_source) = self.fetched(inst.srcs[moved], source, reads_inactive);
        let is_filled = is_dpp8 || field(control::ZERO_FILL) != 0;
        let is_written = if is_filled { is_enabled } else { solver.binary(Binary::And, is_enabled, has_source) };

        let [value, carry] =
            question.run(inst, &|slot| if slot == moved { Some(fetched) } else { self.read(inst.srcs[slot]) })?.defs;
        let width = solver.width(value?);
        let old = self.read(inst.srcs[Inst::TIED]).map(|old| question.resized(old, width));
        // Where the old program left a lane undefined, the new one may give it anything.
        if old.is_none() && !self.fold.after.contains(inst) {
            solver.assume(is_written);
        }
        Some([Some(solver.select(is_written, value?, old.unwrap_or_else(|| solver.variable(width)))), carry])
    }
}
