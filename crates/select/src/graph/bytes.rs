//! Moves bytes between dwords, looking through earlier moves, so that packing what was unpacked costs nothing.

use smallvec::SmallVec;
use wavefold_isa as isa;

use super::{Binary, Builder, Flags, Op, Ref};

const SELECT_ZERO: u8 = 0x0c;
/// The selector that joins the low halves of two dwords.
pub const LOW_HALVES: u32 = 0x0504_0100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Byte {
    Of(Ref, u8),
    Constant(u8),
    Any,
}

/// Which of a shuffle's two sources `value` is, or can become.
fn claim(sources: &mut [Ref; 2], value: Ref) -> Option<u8> {
    let source = sources.iter().position(|&source| source == value || source == Ref::NONE)?;
    sources[source] = value;
    Some(source as u8)
}

impl Builder<'_> {
    /// Where byte `index` of `value` comes from.
    pub fn byte(&self, mut value: Ref, mut index: u8) -> Byte {
        for _ in 0..6 {
            let node = &self[value];
            let [a, b, _] = node.args;
            let byte_of = |word: u32| word.to_le_bytes()[usize::from(index)];
            let whole_bytes = || self.constant_of(b).filter(|count| count % 8 == 0).map(|count| count as u8 / 8);
            if byte_of(self.known(value).zero) == 0xff {
                return Byte::Constant(0);
            }
            (value, index) = match node.op {
                Op::Const => return Byte::Constant(byte_of(node.imm)),
                Op::Undef => return Byte::Any,
                Op::Permute => ([b, a][usize::from(byte_of(node.imm) / 4)], byte_of(node.imm) % 4),
                Op::Binary(Binary::And) if self.constant_of(b).map(byte_of) == Some(0xff) => (a, index),
                Op::Funnel => match self.constant_of(node.args[2]).filter(|count| count % 8 == 0) {
                    Some(count) => {
                        ([b, a][(usize::from(index) + count as usize / 8) / 4], (index + count as u8 / 8) % 4)
                    }
                    None => break,
                },
                Op::Binary(Binary::Or) if byte_of(self.known(b).zero) == 0xff => (a, index),
                Op::Binary(Binary::Or) if byte_of(self.known(a).zero) == 0xff => (b, index),
                Op::SignExtend if u32::from(index) < node.imm / 8 => (a, index),
                Op::Binary(Binary::LShr | Binary::AShr) => match whole_bytes() {
                    Some(count) if index + count < 4 => (a, index + count),
                    _ => break,
                },
                Op::Binary(Binary::Shl) => match whole_bytes() {
                    Some(count) => (a, index - count),
                    None => break,
                },
                _ => break,
            };
        }
        Byte::Of(value, index)
    }

    /// The `count` bytes from number `first` on, at the bottom of a dword whose other bytes are unspecified.
    pub fn extract_bytes(&mut self, value: Ref, first: u8, count: u8) -> Ref {
        if first == 0 && self[value].op != Op::Permute {
            return value;
        }
        let bytes = [0, 1, 2, 3].map(|index| if index < count { self.byte(value, first + index) } else { Byte::Any });
        match bytes[..usize::from(count)] {
            [Byte::Of(low, _), Byte::Of(high, _)] if low != high => {
                self.binary_with(Binary::LShr, value, 8 * u32::from(first))
            }
            _ => self.gather(bytes),
        }
    }

    /// Packs the low `size` bytes, a power of two, of each value; the bytes after the last are unspecified.
    pub fn pack(&mut self, values: &[Ref], size: u8) -> Ref {
        let byte = |index: u8| {
            let (place, within) = (index >> size.trailing_zeros(), index & (size - 1));
            values.get(usize::from(place)).map_or(Byte::Any, |&value| self.byte(value, within))
        };
        self.gather([0, 1, 2, 3].map(byte))
    }

    /// The dword that has these bytes, lowest first.
    pub fn gather(&mut self, bytes: [Byte; 4]) -> Ref {
        if bytes.iter().all(|byte| matches!(byte, Byte::Any)) {
            return self.undefined();
        }
        let constants = u32::from_le_bytes(bytes.map(|byte| if let Byte::Constant(bits) = byte { bits } else { 0 }));
        let constant = self.constant(constants);
        let mut sources = [Ref::NONE; 2];
        let mut selectors = [SELECT_ZERO; 4];
        for (place, byte) in bytes.into_iter().enumerate() {
            let (value, index) = match byte {
                Byte::Of(value, index) => (value, index),
                Byte::Constant(1..) => (constant, place as u8),
                Byte::Constant(0) | Byte::Any => continue,
            };
            let Some(source) = claim(&mut sources, value) else {
                let [low, high] =
                    [0, 2].map(|first| self.gather([bytes[first], bytes[first + 1], Byte::Any, Byte::Any]));
                return self.intern(Op::Permute, 1, Flags::empty(), &[high, low], LOW_HALVES);
            };
            selectors[place] = 4 * source + index;
        }
        let (low, high) = match sources {
            [only, Ref::NONE] if only == constant || only == Ref::NONE => return constant,
            [only, Ref::NONE] => match self.as_shift_or_mask(only, bytes) {
                Some(moved) => return moved,
                None => (only, only),
            },
            [low, high] => (low, high),
        };
        self.intern(Op::Permute, 1, Flags::empty(), &[high, low], u32::from_le_bytes(selectors))
    }

    /// Bytes of one source and zeros, if a single shift or mask gives them.
    fn as_shift_or_mask(&mut self, source: Ref, bytes: [Byte; 4]) -> Option<Ref> {
        let mut moves = bytes.into_iter().zip(0..).filter_map(|(byte, place)| match byte {
            Byte::Of(_, index) => Some(8 * (i32::from(index) - place)),
            _ => None,
        });
        let down = moves.next()?;
        if !moves.all(|other| other == down) {
            return None;
        }
        let mask_of =
            |wanted: fn(Byte) -> bool| u32::from_le_bytes(bytes.map(|byte| if wanted(byte) { 0xff } else { 0 }));
        let (op, count) = (if down < 0 { Binary::Shl } else { Binary::LShr }, down.unsigned_abs());
        let may_be_set = if down < 0 { !self.known(source).zero << count } else { !self.known(source).zero >> count };
        if may_be_set & mask_of(|byte| byte == Byte::Constant(0)) == 0 {
            return Some(self.binary_with(op, source, count));
        }
        (down == 0).then(|| self.binary_with(Binary::And, source, mask_of(|byte| matches!(byte, Byte::Of(..)))))
    }

    /// A choice among several shuffles of the same two dwords is one shuffle, with a chosen selector. All choices on
    /// the same conditions share that selector.
    pub(super) fn select_shuffle(&mut self, conditions: &[Ref], choices: &[Ref]) -> Option<Ref> {
        let is_shuffle = |choice: &&Ref| matches!(self[**choice].op, Op::Funnel | Op::Permute | Op::Binary(_));
        if choices.len() < 3 || self[choices[0]].dwords != 1 || choices.iter().filter(is_shuffle).count() < 2 {
            return None;
        }
        let mut sources = [Ref::NONE; 2];
        let mut selector = |choice: Ref| {
            (0..4).rev().try_fold(0, |selectors: u32, place| {
                let byte = match self.byte(choice, place) {
                    Byte::Of(value, index) => 4 * claim(&mut sources, value)? + index,
                    Byte::Constant(0) | Byte::Any => SELECT_ZERO,
                    Byte::Constant(_) => return None,
                };
                Some(selectors << 8 | u32::from(byte))
            })
        };
        let selectors: SmallVec<[u32; 8]> = choices.iter().map(|&choice| selector(choice)).collect::<Option<_>>()?;
        let [low, high] = sources.map(|source| if source == Ref::NONE { sources[0] } else { source });
        let saved = choices.iter().filter(is_shuffle).filter(|choice| !sources.contains(choice)).count();
        if saved < 2 || low == Ref::NONE || !(self.known(low).is_divergent || self.known(high).is_divergent) {
            return None;
        }
        let selectors: SmallVec<[Ref; 8]> = selectors.into_iter().map(|bits| self.constant(bits)).collect();
        let selector = self.select_among(conditions, &selectors);
        Some(self.pure(isa::Op::v_perm_b32, &[high, low, selector]))
    }

    pub fn swap_bytes(&mut self, value: Ref) -> Ref {
        self.gather([3, 2, 1, 0].map(|index| self.byte(value, index)))
    }
}
