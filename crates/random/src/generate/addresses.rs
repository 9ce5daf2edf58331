//! Makes addresses that stay inside their arrays with no guard in the way.
//!
//! An index is made of counters, ids, masked values and values that only the generator knows, and its range is tracked.
//! Parts of it may be huge or wrap; a constant somewhere brings the address back into the array.

use super::input::{ADDRESSABLE_BYTES, interesting};
use super::{ANCHORS, Generator};
use crate::expr::{Expr, Op, Space};
use crate::program::TABLE_BYTES;
use crate::types::{Bits, Route, Type, signed};

/// An integer that equals one of `low..=high`, but for a multiple of two to its width.
#[derive(Clone)]
pub(super) struct Index {
    pub expr: Expr,
    pub low: i128,
    pub high: i128,
    pub is_uniform: bool,
}

impl Index {
    /// The range is moved so that it starts at a signed number of the type.
    fn new(expr: Expr, low: i128, span: i128, is_uniform: bool) -> Self {
        let low = signed(low as Bits, expr.ty.bits);
        Self { expr, low, high: low + span, is_uniform }
    }

    fn span(&self) -> i128 {
        self.high - self.low
    }

    fn plus(self, constant: i128) -> Self {
        let (low, span) = (self.low + constant, self.span());
        if constant == 0 { self } else { Self::new(self.expr.with("add", constant), low, span, self.is_uniform) }
    }

    fn times(self, factor: i128, by_shift: bool) -> Self {
        let (low, span) = ((self.low * factor).min(self.high * factor), self.span() * factor.abs());
        let expr = match factor {
            1 => self.expr,
            2.. if by_shift && factor.count_ones() == 1 => self.expr.with("shl", factor.ilog2()),
            _ => self.expr.with("mul", factor),
        };
        Self::new(expr, low, span, self.is_uniform)
    }

    fn combined(self, name: &'static str, other: Self) -> Self {
        let low = if name == "sub" { self.low - other.high } else { self.low + other.low };
        let (span, is_uniform) = (self.span() + other.span(), self.is_uniform && other.is_uniform);
        Self::new(self.expr.binary(name, other.expr), low, span, is_uniform)
    }

    /// The same, or one plus a constant, whose range holds as it is for signed or unsigned numbers, even with `more`
    /// added.
    fn unwrapped(self, is_signed: bool, more: i128) -> Self {
        let modulus = 1 << self.expr.ty.bits;
        let least = if is_signed { -modulus / 2 } else { 0 };
        let (low, span) = ((self.low - least).rem_euclid(modulus) + least, self.span());
        match low + span + more - (least + modulus - 1) {
            ..=0 => Self { low, high: low + span, ..self },
            excess => self.plus(-excess).unwrapped(is_signed, more),
        }
    }

    fn resized(self, bits: u32, is_signed: bool) -> Self {
        let exact = if bits > self.expr.ty.bits { self.unwrapped(is_signed, 0) } else { self };
        let (low, span) = (exact.low, exact.span());
        Self::new(exact.expr.resize(bits, is_signed), low, span, exact.is_uniform)
    }
}

/// What is asked of an address.
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub space: Space,
    pub route: Route,
    /// So many bytes from it on are inside the array.
    pub room: usize,
    pub align: usize,
    pub is_uniform: bool,
    /// Whether it is the same whenever it is computed.
    pub is_fixed: bool,
}

/// `base + extension(index) * scale + constant`, for neighbouring accesses to share.
pub(super) struct Address {
    base: Expr,
    index: Expr,
    /// Whether the index is extended with its sign, if an instruction does that.
    extension: Option<bool>,
    scale: usize,
    constant: i128,
    route: Route,
}

impl Address {
    /// The pointer that is `bytes` further on. They are added to the index, if that can be and `in_index` is set.
    pub fn pointer(&self, bytes: usize, in_index: bool) -> Expr {
        let steps = if in_index { bytes / self.scale } else { 0 };
        let mut index = if steps == 0 { self.index.clone() } else { self.index.clone().with("add", steps as i128) };
        if let Some(is_signed) = self.extension {
            index = index.resize(64, is_signed);
        }
        let rest = self.constant + (bytes - steps * self.scale) as i128;
        by_route(self.base.clone().offset(index, self.scale).advanced(rest), self.route)
    }
}

fn by_route(pointer: Expr, route: Route) -> Expr {
    match pointer.op {
        _ if pointer.ty.route() == Some(route) => pointer,
        Op::Base(_) if route.is_buffer() => Expr { ty: Type::pointer(route), ..pointer },
        _ => pointer.cast("addrspacecast", Type::pointer(route)),
    }
}

impl Generator<'_> {
    /// How much of an array statements use.
    pub(super) fn usable_bytes(&self, space: Space) -> usize {
        match space {
            Space::Input => ADDRESSABLE_BYTES,
            Space::Table => TABLE_BYTES,
            _ => self.program.array_bytes,
        }
    }

    pub(super) fn address(&mut self, request: Request) -> Address {
        let Request { space, route, room, align, is_uniform, is_fixed } = request;
        let mut base = Expr::base(space);
        if route.is_buffer() || self.rng.bool() {
            base = by_route(base, route);
        }
        // The pointer so far is `low` to `low + slack - left` bytes into the array.
        let slack = (self.usable_bytes(space) - room) / align * align;
        let (mut low, mut left) = (0, slack as i128);
        if self.one_in(3) {
            let (index, scale) = self.scaled_index(base.ty, align, if is_fixed { 0 } else { left / 2 }, is_uniform);
            let index = index.unwrapped(true, 0);
            (low, left) = (index.low * scale as i128, left - index.span() * scale as i128);
            base = base.offset(index.expr, scale);
        }
        let (mut index, scale) = self.scaled_index(base.ty, align, if is_fixed { 0 } else { left }, is_uniform);
        let (scale_wide, align) = (scale as i128, align as i128);
        let start = self.rng.i128(0..=(left - index.span() * scale_wide) / align) * align;
        if self.rng.bool() {
            let correction = (start - low).div_euclid(scale_wide) - index.low;
            index = index.plus(correction);
        }
        let extension = (index.expr.ty.bits < base.ty.bits && self.rng.bool()).then(|| self.rng.bool());
        let index = index.unwrapped(extension.unwrap_or(true), (room / scale) as i128);
        let constant = start - low - index.low * scale_wide;
        if self.one_in(4) {
            return Address { base: base.advanced(constant), index: index.expr, extension, scale, constant: 0, route };
        }
        Address { base, index: index.expr, extension, scale, constant, route }
    }

    /// An index and its scale, whose product moves in multiples of `align`, and by at most `bytes`.
    fn scaled_index(&mut self, pointer: Type, align: usize, bytes: i128, is_uniform: bool) -> (Index, usize) {
        let ty = if pointer.bits == 64 && self.one_in(3) { Type::I64 } else { Type::I32 };
        let stride = align * self.pick(&[1, 1, 1, 1, 2, 3, 4]);
        let index = self.index(ty, bytes / stride as i128, 3, is_uniform);
        if !self.one_in(4) {
            return (index, stride);
        }
        // Bytes, in which the parts of an aligned address need not be aligned.
        let (bytes, known) = (index.times(stride as i128, self.rng.bool()), self.known(ty));
        (if self.rng.bool() { bytes.combined("add", known) } else { bytes }, 1)
    }

    /// One whose range is no longer than `span`.
    fn index(&mut self, ty: Type, span: i128, depth: u32, is_uniform: bool) -> Index {
        let Some(depth) = depth.checked_sub(1) else { return self.term(ty, span, is_uniform) };
        match self.rng.u8(..10) {
            0..3 => {
                let share = if self.rng.bool() { span } else { span / 2 };
                let first = self.index(ty, share, depth, is_uniform);
                let second = self.index(ty, span - first.span(), depth, is_uniform);
                first.combined(self.pick(&["add", "add", "add", "sub"]), second)
            }
            3 => {
                let factor: i128 = self.pick(&[2, 2, 3, 4, 4, 8, 16, 20, -1, -4]);
                self.index(ty, span / factor.abs(), depth, is_uniform).times(factor, self.rng.bool())
            }
            4 => {
                let constant = if self.one_in(4) { interesting(self.rng, ty) as i128 } else { self.rng.i128(-8..70) };
                self.index(ty, span, depth, is_uniform).plus(constant)
            }
            5 if span >= 3 => {
                let high = self.index(ty, (span - 3) / 4, depth, is_uniform).times(4, true);
                let low = self.leaf(ty, is_uniform).with("and", 3);
                high.combined("or", Index::new(low, 0, 3, is_uniform))
            }
            6 => {
                let other = self.pick(&[Type::I16, Type::I32, Type::I32, Type::I32, Type::I64]);
                self.index(other, span, depth, is_uniform).resized(ty.bits, self.rng.bool())
            }
            _ => self.term(ty, span, is_uniform),
        }
    }

    fn term(&mut self, ty: Type, span: i128, is_uniform: bool) -> Index {
        let item = Index::new(Expr::item_id(), 0, self.program.items as i128 - 1, false);
        let is_signed = self.rng.bool();
        let fits = |index: &&Index| index.span() <= span && (index.is_uniform || !is_uniform);
        let natural: Vec<_> = self.counters.iter().chain([&item]).filter(fits).collect();
        if let Some(index) = self.rng.choice(natural).filter(|_| self.rng.u8(..3) > 0) {
            return index.clone().resized(ty.bits, is_signed);
        }
        if span == 0 || self.one_in(3) {
            return self.known(ty);
        }
        let value =
            if !is_uniform && self.rng.bool() { item.expr.resize(ty.bits, false) } else { self.leaf(ty, is_uniform) };
        let (most, width) = (self.rng.i128(1..=span), (span + 1).ilog2());
        let (expr, low, span) = match self.rng.u8(..8) {
            0 => (value.with("urem", most + 1), 0, most),
            1 => (Expr::intrinsic("umin", [value, Expr::splat(ty, most)]), 0, most),
            2 => (value.with("ashr", ty.bits - width), -1 << (width - 1), (1 << width) - 1),
            3 => (value.with("lshr", ty.bits - width), 0, (1 << width) - 1),
            _ => (value.with("and", (1 << width) - 1), 0, (1 << width) - 1),
        };
        Index::new(expr, low, span, is_uniform)
    }

    /// A constant, or an argument or a part of the input, whose value the compiler cannot know.
    fn known(&mut self, ty: Type) -> Index {
        let (anchor, start) = (self.rng.usize(..ANCHORS.len()), 8 * self.rng.usize(..ADDRESSABLE_BYTES / 8));
        let (expr, value) = match self.rng.u8(..4) {
            0 | 1 if self.is_kernel() => (self.read(anchor), self.program.arguments[anchor]),
            0..3 => {
                let ty = self.pick(&[Type::I8, Type::I32, Type::I32, ANCHORS[anchor]]);
                let bytes = self.program.input[start..][..ty.bytes()].iter().rev();
                let value = bytes.fold(0, |value, &byte| value << 8 | Bits::from(byte));
                (Expr::base(Space::Input).advanced(start as i128).load(ty, 8), value)
            }
            _ => (Expr::splat(ty, anchor as i128), anchor as Bits),
        };
        Index::new(expr, value as i128, 0, true).resized(ty.bits, self.rng.bool())
    }
}
