//! Where each byte of a value comes from.

use std::array;

use wavefold_isa::{Inst, Kind, Modifiers, Op, Operand, Select, View};

use crate::graph::{Graph, has_plain_result, number};
use crate::known::{self, Direction};
use crate::rules::Range;

/// A one-dword virtual register, kept as the [`Byte`] that is its lowest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register(u32);

/// The bytes of registers are numbered from here, sixteen to a register number.
const FIRST_REGISTER: u32 = 512;
/// The low bits of such a number say which byte it is, whether it stands for its sign, and whether it is scalar.
const INDEX: u32 = 3;
const SIGN: u32 = 4;
const SCALAR: u32 = 8;

impl Register {
    #[inline]
    pub fn new(operand: Operand) -> Self {
        Self(FIRST_REGISTER + 16 * operand.value + SCALAR * u32::from(operand.is_scalar()))
    }

    #[inline]
    pub fn operand(self) -> Operand {
        let kind = if self.0 & SCALAR != 0 { Kind::VirtualScalar } else { Kind::VirtualVector };
        Operand::new(kind, (self.0 - FIRST_REGISTER) / 16, 1)
    }
}

/// A constant, a byte of a register, eight copies of the top bit of one, or neither. It is one word, so that four are
/// moved and compared at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Byte(u32);

pub const ZERO: Byte = Byte::constant(0);
pub const ONES: Byte = Byte::constant(0xff);

impl Byte {
    /// Nobody reads it.
    pub const ANY: Self = Self(256);
    /// It is no copy of anything.
    pub const MIXED: Self = Self(257);

    #[inline]
    const fn constant(bits: u8) -> Self {
        Self(bits as u32)
    }

    #[inline]
    pub fn of(register: Register, index: u8) -> Self {
        Self(register.0 | u32::from(index))
    }

    #[inline]
    pub fn register(self) -> Option<Register> {
        (self.0 >= FIRST_REGISTER).then_some(Register(self.0 & !(SIGN | INDEX)))
    }

    /// The byte of a register that it is a copy of.
    #[inline]
    pub fn origin(self) -> Option<(Register, u8)> {
        self.register().filter(|_| self.0 & SIGN == 0).map(|register| (register, (self.0 & INDEX) as u8))
    }

    /// The byte of a register whose top bit fills it.
    #[inline]
    pub fn sign_origin(self) -> Option<(Register, u8)> {
        Self(self.0 ^ SIGN).origin()
    }

    #[inline]
    pub fn sign(self) -> Self {
        match self.0 {
            0..256 => Self::constant((self.0 as i8 >> 7) as u8),
            256..FIRST_REGISTER => self,
            _ => Self(self.0 | SIGN),
        }
    }
}

/// The lowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bytes(pub [Byte; 4]);

/// How many instructions a byte is followed through.
const DEPTH: usize = 24;

impl Bytes {
    pub const ANY: Self = Self([Byte::ANY; 4]);

    /// What an operand reads, through its view.
    #[inline]
    pub fn read(graph: &Graph, operand: Operand) -> Self {
        let whole = match operand.kind {
            Kind::Const => operand.value.to_le_bytes().map(Byte::constant),
            _ if operand.is_virtual() && operand.dwords == 1 => {
                let (register, zero) = (Register::new(operand), graph.known_zero(operand).to_le_bytes());
                array::from_fn(|index| if zero[index] == 0xff { ZERO } else { Byte::of(register, index as u8) })
            }
            _ => [Byte::MIXED; 4],
        };
        Self(whole).through(operand.view)
    }

    /// Selections compose here, and nowhere else.
    #[inline]
    pub fn through(self, view: View) -> Self {
        if view == View::PLAIN { self } else { self.rearranged(view) }
    }

    fn rearranged(self, view: View) -> Self {
        let has = |modifier| view.modifiers.contains(modifier);
        if view.modifiers.intersects(Modifiers::NEG | Modifiers::ABS | Modifiers::NEG_HIGH) {
            return Self([Byte::MIXED; 4]);
        }
        let low = 2 * usize::from(has(Modifiers::LOW_FROM_HIGH));
        let high = 2 * usize::from(!has(Modifiers::HIGH_FROM_LOW));
        let (first, count) = known::extent(view.select);
        Self([low, low + 1, high, high + 1].map(|index| self.0[index])).field(first, count, has(Modifiers::SEXT))
    }

    /// `count` bytes from `first` on, extended.
    #[inline]
    pub fn field(self, first: usize, count: usize, is_signed: bool) -> Self {
        let fill = if is_signed { self.0[first + count - 1].sign() } else { ZERO };
        Self(array::from_fn(|index| if index < count { self.0[first + index] } else { fill }))
    }

    fn shifted(self, direction: Direction, count: usize) -> Self {
        match direction {
            Direction::Left => {
                Self(array::from_fn(|index| index.checked_sub(count).map_or(ZERO, |index| self.0[index])))
            }
            _ => self.field(count, 4 - count, direction == Direction::RightSigned),
        }
    }

    /// Under an operation that commutes, and whose result `byte` gives if it can tell from the second byte.
    #[inline]
    fn combined(self, other: Self, byte: impl Fn(Byte, Byte) -> Option<Byte>) -> Self {
        Self(array::from_fn(|index| {
            byte(self.0[index], other.0[index]).or(byte(other.0[index], self.0[index])).unwrap_or(Byte::MIXED)
        }))
    }

    /// Without the bytes that have no bit in `demanded`.
    #[inline]
    pub fn only(self, demanded: u32) -> Self {
        Self(array::from_fn(|index| if demanded >> (8 * index) & 0xff == 0 { Byte::ANY } else { self.0[index] }))
    }

    /// Whether these bytes will do where `wanted` are asked for.
    #[inline]
    pub fn provides(self, wanted: Self) -> bool {
        let will_do = |index: usize| {
            let (has, wants) = (self.0[index], wanted.0[index]);
            (wants == Byte::ANY) | (has == wants) & (has != Byte::MIXED)
        };
        (0..4).fold(true, |all, index| all & will_do(index))
    }

    /// The different registers, in order of appearance.
    #[inline]
    pub fn registers(self) -> impl ExactSizeIterator<Item = Register> {
        let [a, b, c, d] = self.0.map(|byte| byte.0 & !(SIGN | INDEX));
        let are_new = [true, b != a, (c != a) & (c != b), (d != a) & (d != b) & (d != c)];
        let (mut found, mut count) = ([0; 4], 0);
        for (register, is_new) in [a, b, c, d].into_iter().zip(are_new) {
            found[count] = register;
            count += usize::from(is_new & (register >= FIRST_REGISTER));
        }
        (0..count).map(move |place| Register(found[place]))
    }

    /// Whether the `demanded` bytes of an operand are those of a narrow integer, extended.
    pub fn is_within(graph: &Graph, operand: Operand, range: Range, demanded: u32) -> bool {
        let bytes = Self::read(graph, operand).only(demanded);
        let is_extended = |bytes: Self| {
            let top = bytes.0[range.bytes - 1];
            let is_positive =
                top.origin().is_some_and(|(from, index)| graph.known_zero(from.operand()) >> (8 * index + 7) & 1 == 1);
            bytes.field(0, range.bytes, range.is_signed && !is_positive).provides(bytes)
        };
        is_extended(bytes) || is_extended(bytes.traced(graph))
    }

    /// A byte that nobody reads is taken for zero.
    #[inline]
    pub fn as_constant(self) -> Option<u32> {
        let is_constant = self.0.iter().all(|byte| byte.0 <= Byte::ANY.0);
        is_constant.then(|| u32::from_le_bytes(self.0.map(|byte| byte.0 as u8)))
    }

    /// In terms of the sources of `inst`, which defines `register`. `None` if it does more than move these bytes.
    pub fn substituted(self, graph: &Graph, register: Register, inst: &Inst) -> Option<Self> {
        let inner = moved_by(graph, inst)?;
        let bytes = self.0.map(|byte| match byte.0.wrapping_sub(register.0) {
            index @ 0..SIGN => inner.0[index as usize],
            index @ SIGN..SCALAR => inner.0[(index - SIGN) as usize].sign(),
            _ => byte,
        });
        (!bytes.contains(&Byte::MIXED)).then_some(Self(bytes))
    }

    /// Followed back through the instructions of this block. One that others need too is passed only if that brings in
    /// no more registers.
    pub fn traced(mut self, graph: &Graph) -> Self {
        for _ in 0..DEPTH {
            let step = |register: Register| {
                let next = self.substituted(graph, register, graph.definition(register.operand())?)?;
                let is_fair =
                    graph.is_used_once(register.operand()) || next.registers().len() <= self.registers().len();
                is_fair.then_some(next)
            };
            let Some(next) = self.registers().find_map(step) else { break };
            self = next;
        }
        self
    }
}

/// Whether an opcode may do nothing but move, clear and sign-extend bytes.
#[inline]
pub fn may_move_bytes(op: Op) -> bool {
    use Op::*;
    matches!(op, v_and_b32 | v_or_b32 | v_xor_b32 | v_add_u32 | v_lshlrev_b32 | v_lshrrev_b32 | v_ashrrev_i32)
        || matches!(op, v_bfe_u32 | v_bfe_i32 | v_perm_b32 | v_alignbit_b32 | v_lshl_or_b32 | v_mov_b32)
        || matches!(op, v_pk_lshlrev_b16 | v_pk_lshrrev_b16 | v_pk_ashrrev_i16)
        || matches!(op, s_and_b32 | s_or_b32 | s_lshl_b32 | s_lshr_b32 | s_ashr_i32 | s_bfe_u32 | s_bfe_i32)
        || matches!(op, s_sext_i32_i8 | s_sext_i32_i16)
}

/// The bytes of an instruction's result, in terms of its sources.
pub fn moved_by(graph: &Graph, inst: &Inst) -> Option<Bytes> {
    if !may_move_bytes(inst.op) || !has_plain_result(inst) {
        return None;
    }
    let source = |slot: usize| Bytes::read(graph, inst.srcs[slot]);
    let in_bytes = |bits: u32| bits.is_multiple_of(8).then_some(bits as usize / 8);
    let amount = |slot: usize| in_bytes(number(inst.srcs[slot])? & 31);
    let join = |a: Bytes, b: Bytes| a.combined(b, |byte, other| (other == ZERO).then_some(byte));
    if let Some((direction, slot, bits)) = known::constant_shift(inst) {
        return in_bytes(bits).map(|count| source(slot).shifted(direction, count));
    }
    if let Some((first, width, is_signed)) = known::constant_field(inst) {
        return in_bytes(first).zip(in_bytes(width)).map(|(first, count)| source(0).field(first, count, is_signed));
    }
    let zero = |slot: usize| if inst.srcs[slot].view == View::PLAIN { graph.known_zero(inst.srcs[slot]) } else { 0 };
    Some(match inst.op {
        Op::v_mov_b32 => source(0),
        Op::v_and_b32 | Op::s_and_b32 if inst.srcs[0].is_constant() || inst.srcs[1].is_constant() => source(0)
            .combined(source(1), |byte, mask| match mask {
                ZERO => Some(ZERO),
                ONES => Some(byte),
                _ => None,
            }),
        Op::v_or_b32 | Op::s_or_b32 | Op::v_xor_b32 if zero(0) | zero(1) != 0 => join(source(0), source(1)),
        Op::v_add_u32 if zero(0) | zero(1) == u32::MAX => join(source(0), source(1)),
        Op::v_lshl_or_b32 => join(source(0).shifted(Direction::Left, amount(1)?), source(2)),
        Op::v_alignbit_b32 => {
            let count = amount(2)?;
            let both = [source(1).0, source(0).0];
            Bytes(array::from_fn(|index| both.as_flattened()[count + index]))
        }
        Op::v_perm_b32 => {
            let (selectors, both) = (number(inst.srcs[2])?, [source(1).0, source(0).0]);
            Bytes(selectors.to_le_bytes().map(|selector| match usize::from(selector) {
                index @ 0..8 => both.as_flattened()[index],
                index @ 8..12 => both.as_flattened()[2 * (index - 8) + 1].sign(),
                12 => ZERO,
                _ => ONES,
            }))
        }
        Op::v_pk_lshlrev_b16 | Op::v_pk_lshrrev_b16 | Op::v_pk_ashrrev_i16
            if source(0).as_constant() == Some(0x8_0008) =>
        {
            let [a, b, c, d] = source(1).0;
            Bytes(match inst.op {
                Op::v_pk_lshlrev_b16 => [ZERO, a, ZERO, c],
                Op::v_pk_lshrrev_b16 => [b, ZERO, d, ZERO],
                _ => [b, b.sign(), d, d.sign()],
            })
        }
        _ => return None,
    })
}

/// The operand, with the first of `views` that does, that reads the wanted bytes from one register.
pub fn as_view(graph: &Graph, wanted: Bytes, views: &[View]) -> Option<Operand> {
    let mut registers = wanted.registers();
    let register = registers.next().filter(|_| registers.len() == 0)?.operand();
    let whole = Bytes::read(graph, register);
    let is_near = |view: &&View| match wanted.0[0].origin() {
        Some((_, first)) if view.select != Select::Dword => known::extent(view.select).0 == usize::from(first),
        _ => true,
    };
    views
        .iter()
        .filter(is_near)
        .find(|&&view| whole.through(view).provides(wanted))
        .map(|&view| Operand { view, ..register })
}

pub const fn selecting(select: Select) -> View {
    View { select, modifiers: Modifiers::empty() }
}

pub const fn extending(select: Select) -> View {
    View { select, modifiers: Modifiers::SEXT }
}
