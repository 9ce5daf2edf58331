//! One instruction, from its inputs to its outputs.

use wavefold_isa::{Feature, Flags, Inst, Modifiers, Op, Target, Traits, Type, Unit};

use crate::bits::Bits;
use crate::{Domain, Mode};

/// Something that an instruction reads. It is asked for only if it is needed, and then with its width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// The whole registers of `srcs[slot]`, 32 or 64 bits, or this lane's bit of a mask. Never a constant.
    Source(usize),
    /// The result's register before the instruction, if some of its bytes stay: `Inst::TIED` in machine IR.
    Old,
    Scc,
    /// All of EXEC, for a scalar instruction.
    Exec,
    /// The lane's number.
    Lane,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outputs<V> {
    /// Whole registers, or this lane's bit of a mask. `v_cmpx` has its bit in `defs[0]` on every target.
    pub defs: [Option<V>; 2],
    pub scc: Option<V>,
    /// All of EXEC, from a scalar instruction.
    pub exec: Option<V>,
}

/// What an ALU instruction gives in an active lane. A DPP pattern is the caller's to apply, in `read`.
///
/// `None` for instructions of other units, for those that move values between lanes or address registers indirectly,
/// for those with operands of more than 64 bits, and for those that serve only graphics.
pub fn evaluate<D: Domain>(
    domain: &D,
    target: &Target,
    mode: Mode,
    inst: &Inst,
    read: &dyn Fn(Input, u32) -> D::Value,
) -> Option<Outputs<D::Value>> {
    let info = inst.op.info();
    let is_alu = matches!(info.unit, Unit::Scalar | Unit::Vector | Unit::Transcendental);
    if !is_alu || info.has(Traits::CROSS_LANE | Traits::SIDE_EFFECTS) || info.srcs.iter().any(|ty| ty.bytes() > 8) {
        return None;
    }
    let lane = Lane { domain, target, mode, inst, read, clamps: inst.flags.contains(Flags::CLAMP) };
    let unused = lane.constant(32, 0);
    let args = [0, 1, 2, 3].map(|slot| if info.srcs[slot] == Type::None { unused } else { lane.source(slot) });
    if info.unit == Unit::Scalar { lane.scalar_outputs(args) } else { lane.vector_outputs(args) }
}

/// The opcode that a packed one applies to each of its two elements.
pub fn element_op(op: Op) -> Option<Op> {
    use Op::*;
    Some(match op {
        v_pk_add_u16 => v_add_u16,
        v_pk_add_i16 => v_add_i16,
        v_pk_sub_u16 => v_sub_u16,
        v_pk_sub_i16 => v_sub_i16,
        v_pk_mul_lo_u16 => v_mul_lo_u16,
        v_pk_mad_u16 => v_mad_u16,
        v_pk_mad_i16 => v_mad_i16,
        v_pk_lshlrev_b16 => v_lshlrev_b16,
        v_pk_lshrrev_b16 => v_lshrrev_b16,
        v_pk_ashrrev_i16 => v_ashrrev_i16,
        v_pk_min_u16 => v_min_u16,
        v_pk_min_i16 => v_min_i16,
        v_pk_max_u16 => v_max_u16,
        v_pk_max_i16 => v_max_i16,
        v_pk_add_f16 => v_add_f16,
        v_pk_mul_f16 => v_mul_f16,
        v_pk_fma_f16 | v_pk_fmac_f16 => v_fma_f16,
        v_pk_min_f16 => v_min_f16,
        v_pk_max_f16 => v_max_f16,
        v_pk_min_num_f16 => v_min_num_f16,
        v_pk_max_num_f16 => v_max_num_f16,
        v_pk_minimum_f16 => v_minimum_f16,
        v_pk_maximum_f16 => v_maximum_f16,
        v_pk_minimum3_f16 => v_minimum3_f16,
        v_pk_maximum3_f16 => v_maximum3_f16,
        v_pk_add_f32 => v_add_f32,
        v_pk_mul_f32 => v_mul_f32,
        v_pk_fma_f32 => v_fma_f32,
        _ => return None,
    })
}

/// One lane running one instruction. The meanings are its methods; they take sources as wide as their types.
pub(crate) struct Lane<'d, D: Domain> {
    pub domain: &'d D,
    pub target: &'d Target,
    pub mode: Mode,
    pub inst: &'d Inst,
    pub clamps: bool,
    read: &'d dyn Fn(Input, u32) -> D::Value,
}

impl<'d, D: Domain> Lane<'d, D> {
    pub fn constant(&self, width: u32, bits: u64) -> Bits<'d, D> {
        Bits::constant(self.domain, width, bits)
    }

    pub fn read(&self, input: Input, width: u32) -> Bits<'d, D> {
        Bits { domain: self.domain, value: (self.read)(input, width) }
    }

    pub fn is_negated(&self, slot: usize) -> bool {
        self.inst.srcs[slot].view.modifiers.contains(Modifiers::NEG)
    }

    pub fn has_mode_bits(&self) -> bool {
        self.target.has(Feature::IeeeMode)
    }

    fn scalar_outputs(&self, args: [Bits<'d, D>; 4]) -> Option<Outputs<D::Value>> {
        let (op, info) = (self.inst.op, self.inst.op.info());
        let (result, scc, exec) = if info.has(Traits::WRITES_EXEC) {
            let [result, exec] = self.scalar_with_exec(op, args[0])?;
            (Some(result), Some(!exec.equals(0)), Some(exec))
        } else if info.defs[0] == Type::None {
            (None, Some(self.compare(op, args[0], args[1])?), None)
        } else if info.has(Traits::WRITES_SCC) {
            let [result, scc] = self.scalar_with_scc(op, args)?;
            (Some(result), Some(scc), None)
        } else {
            let result = self.scalar(op, args).or_else(|| self.float(op, args))?;
            (Some(result.zext(result.width().max(32))), None, None)
        };
        let value = |bits: Option<Bits<D>>| bits.map(|bits| bits.value);
        Some(Outputs { defs: [value(result), None], scc: value(scc), exec: value(exec) })
    }

    fn vector_outputs(&self, args: [Bits<'d, D>; 4]) -> Option<Outputs<D::Value>> {
        let (op, info) = (self.inst.op, self.inst.op.info());
        let defs = match info.defs {
            [Type::Mask, _] => [Some(self.compare(op, args[0], args[1])?), None],
            [_, Type::Mask] => {
                let [result, flag] = self.integer_with_carry(op, args).or_else(|| self.division_scale(op, args))?;
                [Some(self.result(result)), Some(flag)]
            }
            _ => [Some(self.result(self.vector_value(op, args)?)), None],
        };
        Some(Outputs { defs: defs.map(|def| def.map(|bits| bits.value)), scc: None, exec: None })
    }

    fn vector_value(&self, op: Op, args: [Bits<'d, D>; 4]) -> Option<Bits<'d, D>> {
        if op == Op::v_pk_mov_b32 {
            return Some(args[1].low(32).above(args[0].low(32)));
        }
        if let Some(op) = element_op(op) {
            let half = |index| self.vector_value(op, args.map(|arg| arg.element(index, arg.width() / 2)));
            return Some(half(1)?.above(half(0)?));
        }
        let value = self.integer(op, args).or_else(|| self.float(op, args))?;
        let is_float = matches!(op.info().defs[0], Type::F16 | Type::F32 | Type::F64);
        Some(if is_float { self.with_output_modifiers(value) } else { value })
    }
}
