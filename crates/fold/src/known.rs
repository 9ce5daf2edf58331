//! Which bits of a result are zero, and which bits of the sources it depends on.

use std::cell::Cell;

use wavefold_isa::{Encoding, Inst, Kind, Modifiers, Op, Operand, Select, Traits, Type, Unit, View};
use wavefold_semantics::{Mode, Number, Numbers, evaluate};

use crate::cost;
use crate::graph::{Graph, State, for_each_register, has_plain_result, is_plain, number, split_constant};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Left,
    Right,
    RightSigned,
}

/// A 32-bit shift by a constant: its direction, the slot of the shifted value, and the amount.
#[inline]
pub fn constant_shift(inst: &Inst) -> Option<(Direction, usize, u32)> {
    let (direction, slot) = match inst.op {
        Op::v_lshlrev_b32 => (Direction::Left, 1),
        Op::v_lshrrev_b32 => (Direction::Right, 1),
        Op::v_ashrrev_i32 => (Direction::RightSigned, 1),
        Op::s_lshl_b32 => (Direction::Left, 0),
        Op::s_lshr_b32 => (Direction::Right, 0),
        Op::s_ashr_i32 => (Direction::RightSigned, 0),
        _ => return None,
    };
    Some((direction, slot, number(inst.srcs[1 - slot])? & 31))
}

/// A constant field of `srcs[0]`: its first bit, its width, and whether it is sign-extended.
#[inline]
pub fn constant_field(inst: &Inst) -> Option<(u32, u32, bool)> {
    let (first, width) = match inst.op {
        Op::v_bfe_u32 | Op::v_bfe_i32 => (number(inst.srcs[1])? & 31, number(inst.srcs[2])? & 31),
        Op::s_bfe_u32 | Op::s_bfe_i32 => number(inst.srcs[1]).map(|field| (field & 31, field >> 16 & 127))?,
        Op::s_sext_i32_i8 => (0, 8),
        Op::s_sext_i32_i16 => (0, 16),
        _ => return None,
    };
    let is_signed = !matches!(inst.op, Op::v_bfe_u32 | Op::s_bfe_u32);
    ((1..32).contains(&width) && first + width <= 32).then_some((first, width, is_signed))
}

/// The first byte and the number of bytes of a selection.
#[inline]
pub const fn extent(select: Select) -> (usize, usize) {
    match select {
        Select::Dword => (0, 4),
        Select::Byte0 => (0, 1),
        Select::Byte1 => (1, 1),
        Select::Byte2 => (2, 1),
        Select::Byte3 => (3, 1),
        Select::Word0 => (0, 2),
        Select::Word1 => (2, 2),
    }
}

#[inline]
pub fn selection(first: usize, bytes: usize) -> Option<Select> {
    use Select::{Byte0, Byte1, Byte2, Byte3, Dword, Word0, Word1};
    [Byte0, Byte1, Byte2, Byte3, Word0, Word1, Dword].into_iter().find(|&select| extent(select) == (first, bytes))
}

/// The lowest `width` bits, for a width of at most 32.
#[inline]
pub const fn low_bits(width: u32) -> u32 {
    ((1u64 << width) - 1) as u32
}

/// What kind of instruction gives a value, as far as its users care.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Other,
    /// It extracts a byte.
    Byte,
    LowWord,
    HighWord,
    /// It moves or clears bytes in some other way.
    Shuffle,
    /// It extracts fewer than eight bits from within one byte.
    Field,
    /// It converts a half to a single.
    Widening,
    /// A DPP move.
    LaneMove,
}

impl Shape {
    #[inline]
    pub fn is_extraction(self) -> bool {
        matches!(self, Self::Byte | Self::LowWord | Self::HighWord)
    }

    #[inline]
    pub fn moves_bytes(self) -> bool {
        self.is_extraction() || self == Self::Shuffle
    }

    fn of_field(first: u32, width: u32) -> Self {
        match (first, width) {
            (0, 16) => Self::LowWord,
            (16, 16) => Self::HighWord,
            // A shift by one byte is nearly always the first step of taking that byte.
            (0 | 8 | 16 | 24, 8) | (8, 24) => Self::Byte,
            _ if (first | width).is_multiple_of(8) => Self::Shuffle,
            _ => Self::Other,
        }
    }
}

/// The result of a 32-bit integer instruction whose sources are all constants.
#[inline]
pub fn constant_result(graph: &Graph, inst: &Inst) -> Option<u32> {
    let is_known = |source: &Operand| source.is_none() || source.kind == Kind::Const;
    if !inst.srcs.iter().all(is_known)
        || inst.op.info().defs != [Type::B32, Type::None]
        || inst.op.info().srcs[0].is_float()
    {
        return None;
    }
    let reads_more = Cell::new(false);
    let read = |_, width| {
        reads_more.set(true);
        Number::new(width, 0)
    };
    let result = evaluate(&Numbers, &graph.target, Mode::default(), inst, &read)?.defs[0]?;
    (!reads_more.get()).then_some(result.bits as u32)
}

/// Notes what an instruction tells about its result.
#[inline]
pub fn annotate(graph: &mut Graph, index: u32) {
    let inst = graph.inst(index);
    let (def, is_simple) = (inst.defs[0], graph.state(index).contains(State::SIMPLE));
    let may_change_sign = match inst.op {
        Op::v_xor_b32 | Op::v_and_b32 | Op::v_or_b32 | Op::s_xor_b32 | Op::s_and_b32 | Op::s_or_b32 => {
            split_constant(inst).is_some()
        }
        op => op == Op::p_tuple && def.dwords == 2,
    };
    let (zero, shape) = match inst.op {
        Op::v_cvt_f32_f16 => (0, Shape::Widening),
        Op::v_mov_b32 if inst.encoding != Encoding::Native && is_plain(inst) && inst.srcs[0].is_virtual() => {
            (0, Shape::LaneMove)
        }
        _ if inst.op.info().srcs[0].is_float() => return,
        _ if is_simple && is_plain(inst) => result_facts(graph, inst),
        _ => (0, Shape::Other),
    };
    if !def.is_virtual() || zero == 0 && shape == Shape::Other && !may_change_sign {
        return;
    }
    graph.function.known_zero[def.value as usize] |= zero;
    let value = &mut graph.values[def.value as usize];
    let price = if def.is_vector() { cost::VECTOR } else { cost::SCALAR };
    let is_shared_out = shape.is_extraction() || shape == Shape::LaneMove;
    value.share = if is_shared_out { (price as u32).div_ceil(value.uses.max(1)) as u8 } else { 0 };
    (value.shape, value.may_change_sign) = (shape, may_change_sign);
}

/// The zero bits and the shape of a plain instruction's result.
#[inline]
fn result_facts(graph: &Graph, inst: &Inst) -> (u32, Shape) {
    let zero = |slot: usize| graph.known_zero(inst.srcs[slot]);
    if let Some((direction, slot, amount)) = constant_shift(inst) {
        let shape = Shape::of_field(amount, 32 - amount);
        return match direction {
            Direction::Left => (!(!zero(slot) << amount), if shape == Shape::Other { shape } else { Shape::Shuffle }),
            Direction::Right => (!(!zero(slot) >> amount), shape),
            Direction::RightSigned => ((zero(slot) as i32 >> amount) as u32, shape),
        };
    }
    if let Some((first, width, is_signed)) = constant_field(inst) {
        return (if is_signed { 0 } else { !low_bits(width) }, Shape::of_field(first, width));
    }
    match inst.op {
        Op::v_and_b32 | Op::s_and_b32 => {
            let shape = match split_constant(inst) {
                Some((_, 0xff)) => Shape::Byte,
                Some((_, 0xffff)) => Shape::LowWord,
                Some((_, mask)) if mask.to_le_bytes().contains(&0xff) => Shape::Shuffle,
                _ => Shape::Other,
            };
            (zero(0) | zero(1), shape)
        }
        Op::v_or_b32 | Op::s_or_b32 | Op::v_xor_b32 | Op::s_xor_b32 | Op::v_cndmask_b32 => {
            (zero(0) & zero(1), Shape::Other)
        }
        Op::v_sad_u32 if number(inst.srcs[2]) == Some(0) => {
            (!low_bits(32 - (zero(0) & zero(1)).leading_ones()), Shape::Other)
        }
        Op::v_alignbit_b32 if number(inst.srcs[2]) == Some(16) => (0, Shape::Shuffle),
        Op::v_pk_lshlrev_b16 | Op::v_pk_lshrrev_b16 | Op::v_pk_ashrrev_i16 => (0, Shape::Shuffle),
        Op::v_perm_b32 => {
            let both = u64::from(zero(0)) << 32 | u64::from(zero(1));
            let zeros = number(inst.srcs[2]).unwrap_or(u32::MAX).to_le_bytes().map(|selector| match selector {
                0..8 => (both >> (8 * selector)) as u8,
                12 => 0xff,
                _ => 0,
            });
            (u32::from_le_bytes(zeros), Shape::Shuffle)
        }
        _ => (0, Shape::Other),
    }
}

/// Passes on to the sources of the root which of their bits matter.
#[inline]
pub fn demand_sources(graph: &mut Graph) {
    let Graph { function, values, root, demanded, .. } = graph;
    let inst = &function.insts[*root as usize];
    let wants_all = inst.op.info().srcs[0] == Type::F32;
    for (slot, source) in inst.srcs.iter().enumerate() {
        if source.is_virtual() && source.dwords == 1 && !wants_all {
            let value = &mut values[source.value as usize];
            if value.demanded != u32::MAX {
                value.demanded |= demanded_of_register(inst, slot, *demanded);
            }
        } else {
            for_each_register(&[*source], |register| values[register].demanded = u32::MAX);
        }
    }
}

/// The bits of the register in a one-dword source slot on which the `demanded` bits of the result depend.
#[inline]
pub fn demanded_of_register(inst: &Inst, slot: usize, demanded: u32) -> u32 {
    let (view, bits) = (inst.srcs[slot].view, demanded_of_source(inst, slot, demanded));
    if view == View::PLAIN {
        return bits;
    }
    let (first, bytes) = extent(view.select);
    let field = low_bits(8 * bytes as u32);
    match view.select {
        Select::Dword if view.modifiers.intersects(Modifiers::LOW_FROM_HIGH | Modifiers::HIGH_FROM_LOW) => u32::MAX,
        Select::Dword => bits,
        _ if view.modifiers.contains(Modifiers::SEXT) => field << (8 * first),
        _ => (bits & field) << (8 * first),
    }
}

/// As `demanded_of_register`, but of what the source's selection gives.
#[inline]
pub fn demanded_of_source(inst: &Inst, slot: usize, demanded: u32) -> u32 {
    let info = inst.op.info();
    if info.unit.is_memory() {
        let is_narrow_data = slot == 1 && info.has(Traits::STORES) && !info.has(Traits::ATOMIC | Traits::HIGH_HALF);
        return if is_narrow_data && matches!(info.data.bytes(), 1 | 2) {
            low_bits(8 * info.data.bytes())
        } else {
            u32::MAX
        };
    }
    if slot == Inst::TIED || info.unit == Unit::Matrix {
        return u32::MAX;
    }
    if info.srcs[slot].is_16_bit() {
        return 0xffff;
    }
    let is_lanewise = inst.encoding == Encoding::Native && inst.defs[1].is_none() && has_plain_result(inst);
    let demanded = match inst.defs[0].view.select {
        _ if !is_lanewise => u32::MAX,
        Select::Dword => demanded,
        select => low_bits(8 * extent(select).1 as u32),
    };
    let with_carries = |bits: u32| low_bits(32 - bits.leading_zeros());
    if let Some((direction, _, amount)) = constant_shift(inst) {
        return match direction {
            Direction::Left => demanded >> amount,
            Direction::Right => demanded << amount,
            Direction::RightSigned => demanded << amount | 1 << 31,
        };
    }
    if let Some((first, width, _)) = constant_field(inst) {
        return low_bits(width) << first;
    }
    match (inst.op, slot) {
        (Op::v_and_b32 | Op::s_and_b32, _) => demanded & number(inst.srcs[1 - slot]).unwrap_or(u32::MAX),
        (Op::v_cndmask_b32, 0 | 1) | (Op::p_copy, _) if inst.defs[0].is_virtual() => demanded,
        (Op::v_or_b32 | Op::v_xor_b32 | Op::v_not_b32 | Op::v_bfi_b32 | Op::v_bitop3_b32, _) => demanded,
        (Op::v_and_or_b32 | Op::v_or3_b32 | Op::v_xor3_b32 | Op::s_or_b32 | Op::s_xor_b32, _) => demanded,
        (Op::v_lshlrev_b32 | Op::v_lshrrev_b32 | Op::v_ashrrev_i32, 0) | (Op::v_alignbit_b32, 2) => 31,
        (Op::s_lshl_b32 | Op::s_lshr_b32 | Op::s_ashr_i32 | Op::v_lshl_add_u32 | Op::v_lshl_or_b32, 1) => 31,
        (Op::v_lshlrev_b64 | Op::v_lshrrev_b64 | Op::v_ashrrev_i64, 0) => 63,
        (Op::s_lshl_b64 | Op::s_lshr_b64 | Op::s_ashr_i64, 1) => 63,
        (Op::v_mul_u32_u24 | Op::v_mul_i32_i24 | Op::v_mad_u32_u24 | Op::v_mad_i32_i24, 0 | 1) => {
            with_carries(demanded) & 0xff_ffff
        }
        (Op::v_add_u32 | Op::v_sub_u32 | Op::v_subrev_u32 | Op::v_add3_u32 | Op::v_mul_lo_u32, _)
        | (Op::v_lshlrev_b32 | Op::v_lshl_add_u32 | Op::v_lshl_or_b32 | Op::v_xad_u32, _)
        | (Op::v_mad_u32_u24 | Op::v_mad_i32_i24, _) => with_carries(demanded),
        (Op::v_cvt_f32_ubyte0 | Op::v_cvt_f32_fp8 | Op::v_cvt_f32_bf8, _) => 0xff,
        (Op::v_perm_b32, 0 | 1) => permuted_bits(inst.srcs[2], slot, demanded).unwrap_or(u32::MAX),
        _ if info.srcs[slot] == Type::PackedB16 && info.defs[0] == Type::PackedB16 && is_modular(inst.op) => {
            with_carries(demanded & 0xffff) | with_carries(demanded >> 16) << 16
        }
        _ => u32::MAX,
    }
}

fn is_modular(op: Op) -> bool {
    matches!(op, Op::v_pk_add_u16 | Op::v_pk_sub_u16 | Op::v_pk_mul_lo_u16 | Op::v_pk_mad_u16)
}

fn permuted_bits(selectors: Operand, slot: usize, demanded: u32) -> Option<u32> {
    let bytes = number(selectors)?.to_le_bytes().into_iter().zip(demanded.to_le_bytes());
    let both = bytes.fold(0, |both, (selector, wanted)| match selector {
        0..8 => both | u64::from(wanted) << (8 * selector),
        8..12 => both | 1 << (16 * (selector - 8) + 15),
        _ => both,
    });
    Some((both >> (32 * (1 - slot))) as u32)
}
