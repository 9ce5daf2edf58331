//! Intrinsics that read other lanes.

use wavefold_ir::{IntPredicate, Result, Type, Value};
use wavefold_isa::Op::*;
use wavefold_isa::{self as isa, Encoding, Feature, Generation, Inst, Operand, control, dpp16_control};

use super::Legaliser;
use super::amdgcn::{Outcome, template};
use super::values::Refs;
use crate::graph::{self, Binary, Flags, Ref, Slot};

#[derive(Clone, Copy, Debug)]
pub enum CrossLane {
    Ballot,
    /// A ballot of a comparison, whose predicate has LLVM's number.
    Compare,
    InverseBallot,
    ReadFirst,
    Read,
    Write,
    Dpp,
    Dpp8,
    Swizzle,
    Permute(isa::Op),
    /// Each lane reads the lane that it names.
    Shuffle,
    WithinRows(isa::Op),
    SwapHalves,
    SwapRows(isa::Op),
    Transposed(isa::Op),
}

const TIED: Slot = Slot::Vector(Inst::TIED as u8);

impl Legaliser<'_> {
    pub(super) fn cross_lane(&mut self, value: Value, kind: CrossLane, args: &[u32]) -> Result<()> {
        match kind {
            CrossLane::Ballot if self.type_of(Value(args[0])) == Type::I1 => {
                return self.ballot(value, self.get(Value(args[0])));
            }
            CrossLane::Ballot | CrossLane::Compare | CrossLane::InverseBallot
                if self.type_of(Value(args[0])).is_vector() =>
            {
                return Err(self.malformed_call());
            }
            CrossLane::Compare => {
                let (ty, [a, b]) = (self.type_of(Value(args[0])), [args[0], args[1]].map(|arg| self.get(Value(arg))));
                let holds = match self.immediate(args[2])? {
                    outcomes @ 1..=14 if ty.is_float() && ty != Type::BFLOAT => {
                        self.float_test(outcomes as u8, ty, a, b)
                    }
                    predicate @ 32..=41 if !ty.is_float() => {
                        self.compare(IntPredicate::from_byte(predicate as u8 - 32), ty.bits(), a, b)
                    }
                    _ => return Err(self.malformed_call()),
                };
                return self.ballot(value, holds);
            }
            CrossLane::InverseBallot => {
                let (mask, lanes) = (Value(args[0]), self.job.target.wave_size());
                let mask = self.resize(self.get(mask), self.type_of(mask).bits(), lanes, false);
                let bit = self.graph.pinned(graph::Op::LaneBit, graph::BOOL, &[mask], 0, true);
                return self.define_checked(value, bit);
            }
            CrossLane::SwapRows(op) => return self.swap_rows(value, op, args),
            CrossLane::Transposed(op) => {
                let pointer = self.whole(Value(args[0]));
                let (address, offset) = match op.unit() {
                    isa::Unit::Lds => self.short_address(graph::Space::Local, pointer, 0),
                    _ => (pointer, 0),
                };
                let inst = template(op).with_imm(offset);
                let dwords = self.job.target.dwords(&inst, isa::Slot::Def0);
                let loaded = self.special(inst, &[(Slot::Vector(0), address)], Outcome::Vector(dwords))?;
                return self.define_checked(value, loaded);
            }
            _ => {}
        }
        let operands: Vec<Refs> = args.iter().map(|&arg| self.dwords(Value(arg))).collect();
        let dword = |index: usize| {
            let operands: Refs = operands.iter().map(|dwords| dwords[index.min(dwords.len() - 1)]).collect();
            self.move_dword(kind, args, &operands)
        };
        let dwords = (0..operands[0].len()).map(dword).collect::<Result<Refs>>()?;
        self.define_dwords(value, &dwords);
        Ok(())
    }

    fn move_dword(&mut self, kind: CrossLane, args: &[u32], operands: &[Ref]) -> Result<Ref> {
        let (vector, scalar, first) = (Outcome::Vector(1), Outcome::Scalar(1), (Slot::Vector(0), operands[0]));
        let moved = match kind {
            CrossLane::ReadFirst | CrossLane::Read if self.graph.constant_of(operands[0]).is_some() => {
                return Ok(operands[0]);
            }
            CrossLane::ReadFirst if let Some((_, known)) = self.first_lane.filter(|read| read.0 == operands[0]) => {
                return Ok(known);
            }
            CrossLane::ReadFirst => self.special(template(v_readfirstlane_b32), &[first], scalar)?,
            CrossLane::Read => {
                self.special(template(v_readlane_b32), &[first, (Slot::Scalar(1), operands[1])], scalar)?
            }
            CrossLane::Write => {
                // Before gfx10 the two scalars would exceed the constant bus, which M0 is exempt from.
                let mut inst = template(v_writelane_b32);
                inst.srcs[1] = Operand::sgpr(Operand::M0, 1);
                let slots =
                    [(Slot::ScalarRegister(0), operands[0]), (Slot::M0, operands[1]), (Slot::Vector(2), operands[2])];
                return self.special(inst, &slots, vector);
            }
            CrossLane::Dpp => return self.dpp(args, operands),
            CrossLane::Dpp8 => {
                self.require(v_permlane16_b32)?;
                let inst = Inst {
                    encoding: Encoding::Dpp8,
                    control: self.immediate(args[1])? & 0xff_ffff,
                    ..template(v_mov_b32)
                };
                return self.special(inst, &[first], vector);
            }
            CrossLane::Swizzle => {
                return self.special(
                    template(ds_swizzle_b32).with_imm(self.immediate(args[1])? as i32 & 0xffff),
                    &[first],
                    vector,
                );
            }
            CrossLane::Permute(op) => {
                return self.special(template(op), &[first, (Slot::Vector(1), operands[1])], vector);
            }
            CrossLane::Shuffle => {
                let target = self.job.target;
                // There the instruction stays within each half of the wave.
                if target.wave_size() == 64 && matches!(target.generation(), Generation::Gfx10 | Generation::Gfx11) {
                    return Err(self.unsupported(format_args!("on {target} with 64 lanes, `{}`", self.callee_name())));
                }
                let address = (Slot::Vector(0), self.graph.binary_with(Binary::Shl, operands[1], 2));
                return self.special(template(ds_bpermute_b32), &[address, (Slot::Vector(1), operands[0])], vector);
            }
            CrossLane::WithinRows(op) => {
                let [inactive, zero_fill] = [2, 1].map(|back| self.immediate(args[args.len() - back]));
                let control = control::ZERO_FILL.with(control::FETCH_INACTIVE.with(0, inactive?), zero_fill?);
                let mut slots = vec![(Slot::Vector(0), operands[1]), (TIED, operands[0])];
                match operands[2..operands.len() - 2] {
                    [low, high] => slots.extend([(Slot::ScalarRegister(1), low), (Slot::ScalarRegister(2), high)]),
                    _ => slots.push((Slot::Vector(1), operands[2])),
                }
                return self.special(Inst { control, ..template(op) }, &slots, vector);
            }
            _ => return self.special(template(v_permlane64_b32), &[first], vector),
        };
        if matches!(kind, CrossLane::ReadFirst) {
            let known = self.graph.known(operands[0]);
            self.graph.assume(moved, known.zero, known.most);
            self.first_lane = Some((operands[0], moved));
        }
        Ok(moved)
    }

    /// `update.dpp` has the old value first; `mov.dpp` has none.
    fn dpp(&mut self, args: &[u32], operands: &[Ref]) -> Result<Ref> {
        let source = args.len() - 5;
        let [pattern, rows, banks, zero_fill] = [1, 2, 3, 4].map(|at| self.immediate(args[source + at]));
        let (pattern, rows, banks, zero_fill) = (pattern?, rows? & 15, banks? & 15, zero_fill? != 0);
        let has = |feature| self.job.target.has(feature);
        let exists = match pattern {
            0..=0xff | 0x101..=0x10f | 0x111..=0x11f | 0x121..=0x12f | 0x140 | 0x141 => true,
            0x130 | 0x134 | 0x138 | 0x13c | 0x142 | 0x143 => has(Feature::DppBroadcasts),
            0x150..=0x15f => has(Feature::Dpp8) || has(Feature::DppRowNewBroadcast),
            0x160..=0x16f => has(Feature::Dpp8),
            _ => false,
        };
        if !exists {
            return Err(self.unsupported(format_args!("on {}, the DPP pattern {pattern:#x}", self.job.target.name())));
        }
        let control = dpp16_control(pattern, rows, banks, zero_fill);
        let inst = Inst { encoding: Encoding::Dpp16, control, ..template(v_mov_b32) };
        self.special(inst, &[(Slot::Vector(0), operands[source]), (TIED, operands[0])], Outcome::Vector(1))
    }

    fn ballot(&mut self, value: Value, condition: Ref) -> Result<()> {
        let target = self.job.target;
        let mut inst = template(if target.wave_size() == 32 { s_and_b32 } else { s_and_b64 });
        inst.srcs[1] = target.exec();
        let mask = self.special(inst, &[(Slot::Any(0), condition)], Outcome::Scalar(target.mask_dwords()))?;
        let sized = self.resize(mask, target.wave_size(), self.type_of(value).bits(), false);
        self.define_checked(value, sized)
    }

    fn swap_rows(&mut self, value: Value, op: isa::Op, args: &[u32]) -> Result<()> {
        if !self.leaves(self.type_of(value)).map(|(leaf, _)| leaf).eq([Type::I32; 2]) {
            return Err(self.malformed_call());
        }
        let control = control::ZERO_FILL
            .with(control::FETCH_INACTIVE.with(0, self.immediate(args[2])?), self.immediate(args[3])?);
        let inst = Inst { control, ..template(op) };
        let [first, second] = [args[0], args[1]].map(|arg| self.whole(Value(arg)));
        let swapped = self.special(inst, &[(Slot::Vector(1), first), (Slot::Vector(0), second)], Outcome::Vector(1))?;
        let other = self.graph.intern(graph::Op::SecondResult, 1, Flags::empty(), &[swapped], 0);
        self.define(value, &[swapped, other]);
        Ok(())
    }
}
