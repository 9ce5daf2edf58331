//! Makes integer arithmetic, rich in the shapes that the optimiser looks for.

use super::themes::{INTEGERS, Theme};
use super::{Generator, Wanted};
use crate::expr::{Expr, Op};
use crate::types::Type;

impl Generator<'_> {
    pub(super) fn integer(&mut self, theme: Theme, wanted: Wanted) -> Expr {
        let (ty, variant) = (wanted.ty, self.rng.u8(..6));
        match (theme, variant) {
            _ if ty.count == 1 && self.one_in(25) => self.odd_width(wanted),
            (Theme::Bytes, 0) if ty == Type::I32 => self.sum_of_parts(wanted),
            (Theme::Bytes, _) => self.bytes(wanted),
            (Theme::Logic, 0) => self.operand(wanted).with("xor", -1),
            (Theme::Logic, 1..3) => {
                let leaves = [0; 3].map(|_| self.leaf(ty, wanted.is_uniform));
                self.logic(&leaves, 3)
            }
            (Theme::Logic, _) => self.apply(Op::Binary, &["and", "or", "xor"], 2, wanted),
            (Theme::Shifts, 0) => self.rotation(wanted),
            (Theme::Shifts, 1) => self.apply(Op::Intrinsic, &["fshl", "fshr"], 3, wanted),
            (Theme::Shifts, 2 | 3) => {
                self.operand(wanted).with(self.pick(&["shl", "lshr", "ashr"]), self.rng.u32(..ty.bits))
            }
            (Theme::Shifts, _) => self.apply(Op::Binary, &["shl", "lshr", "ashr"], 2, wanted),
            (Theme::Extremes, 0 | 1) => {
                self.apply(Op::Intrinsic, &["uadd.sat", "usub.sat", "sadd.sat", "ssub.sat"], 2, wanted)
            }
            (Theme::Extremes, 2) if self.one_in(4) => self.apply(Op::Intrinsic, &["scmp", "ucmp"], 2, wanted),
            (Theme::Extremes, 2) => self.apply(Op::Intrinsic, &["abs"], 1, wanted),
            (Theme::Extremes, _) => self.apply(Op::Intrinsic, &["umin", "umax", "smin", "smax"], 2, wanted),
            (Theme::Bits, 0 | 1) if ty.bits > 8 => self.apply(Op::Intrinsic, &["bswap"], 1, wanted),
            (Theme::Bits, 2) if ty == Type::I32 => {
                self.apply(Op::Intrinsic, &["amdgcn.ubfe", "amdgcn.sbfe", "amdgcn.perm"], 3, wanted)
            }
            (Theme::Bits, _) => self.apply(Op::Intrinsic, &["ctpop", "ctlz", "cttz", "bitreverse"], 1, wanted),
            // Each division of such numbers is hundreds of instructions.
            (Theme::Division, 1..) if ty.width() > 64 => self.apply(Op::Binary, &["mul"], 2, wanted),
            (Theme::Division, _) => self.apply(Op::Binary, &["udiv", "urem", "sdiv", "srem"], 2, wanted),
            (Theme::Floats, _) => self.integer_of_float(wanted),
            (_, 0) => {
                let from = if self.one_in(4) { ty.as_bool() } else { self.other_integer(ty.count) };
                self.operand(wanted.of(from)).resize(ty.bits, self.rng.bool())
            }
            _ => self.apply(Op::Binary, &["add", "add", "sub", "mul"], 2, wanted),
        }
    }

    fn other_integer(&mut self, count: u32) -> Type {
        let is_wide = count == 1 && self.style.has(Theme::WideIntegers) && self.one_in(3);
        if is_wide { Type::int(128) } else { self.sibling(&INTEGERS, count) }
    }

    /// Two operations in a width that no register has.
    fn odd_width(&mut self, wanted: Wanted) -> Expr {
        let bits = self.pick(&[3, 7, 12, 24, 31, 33, 48, 65, 100]);
        let [a, b, c] = [0; 3].map(|_| self.leaf(wanted.ty, wanted.is_uniform).resize(bits, self.rng.bool()));
        let inner = a.binary(self.pick(&["add", "sub", "mul", "shl", "xor"]), b);
        let outer = match self
            .pick(&["lshr", "ashr", "udiv", "srem", "smin", "umax", "sadd.sat", "usub.sat", "ctlz", "fshl", "abs"])
        {
            name @ ("lshr" | "ashr" | "udiv" | "srem") => inner.binary(name, c),
            name @ ("ctlz" | "abs") => Expr::intrinsic(name, [inner]),
            "fshl" => Expr::intrinsic("fshl", [inner, c.clone(), c]),
            name => Expr::intrinsic(name, [inner, c]),
        };
        outer.resize(wanted.ty.bits, self.rng.bool())
    }

    /// A dot product, a sum of distances or a packed result of the bytes or halves of two values, or nearly one.
    fn sum_of_parts(&mut self, wanted: Wanted) -> Expr {
        let sources = [0; 2].map(|_| self.leaf(Type::I32, wanted.is_uniform));
        let (size, signed, kind) = (self.pick(&[8, 8, 16]), self.one_in(3), self.rng.u8(..6));
        let mut sum = if kind < 2 { self.operand(wanted) } else { Expr::splat(Type::I32, 0) };
        for first in (0..32).step_by(size as usize) {
            let [a, b] = sources.clone().map(|source| {
                let first = if self.one_in(20) { self.pick(&[0, 16]) } else { first };
                source.with("lshr", first).resize(size, false).resize(32, signed != self.one_in(20))
            });
            let part = match kind {
                0 => a.binary("mul", b),
                1 | 2 => Expr::intrinsic("abs", [a.binary("sub", b)]),
                3 => a.binary("add", b).with("add", u8::from(!self.one_in(8))).with("lshr", 1),
                4 => Expr::intrinsic("smin", [a.binary("add", b), Expr::splat(Type::I32, (1 << size) - 1)]),
                _ => a.binary(self.pick(&["add", "add", "add", "sub"]), b),
            };
            sum = if kind < 2 {
                sum.binary("add", part)
            } else {
                sum.binary("or", part.with("and", (1 << size) - 1).with("shl", first))
            };
        }
        sum
    }

    /// A graph that uses its few leaves more than once.
    fn logic(&mut self, leaves: &[Expr], depth: u32) -> Expr {
        let node = match depth == 0 || self.one_in(5) {
            true => leaves[self.rng.usize(..leaves.len())].clone(),
            false => {
                self.logic(leaves, depth - 1).binary(self.pick(&["and", "or", "xor"]), self.logic(leaves, depth - 1))
            }
        };
        if self.one_in(4) { node.with("xor", -1) } else { node }
    }

    fn rotation(&mut self, wanted: Wanted) -> Expr {
        let (ty, value) = (wanted.ty, self.leaf(wanted.ty, wanted.is_uniform));
        let (left, right) = if self.rng.bool() {
            let amount = self.leaf(ty, wanted.is_uniform);
            (amount.clone(), Expr::splat(ty, self.pick(&[0, ty.bits])).binary("sub", amount))
        } else {
            // Now and then the amounts miss by one.
            let amount = self.rng.u32(1..ty.bits);
            (Expr::splat(ty, amount), Expr::splat(ty, ty.bits - amount + u32::from(self.one_in(8))))
        };
        match self.pick(&["fshl", "fshr", "or", "or", "add", "xor"]) {
            name @ ("fshl" | "fshr") => Expr::intrinsic(name, [value.clone(), value, left]),
            name => value.clone().binary("shl", left).binary(name, value.binary("lshr", right)),
        }
    }

    /// A byte, a half or 24 bits of some value, moved down and extended.
    fn field(&mut self, wanted: Wanted) -> Expr {
        let bits = wanted.ty.bits;
        let size = self.pick(&[8, 8, 16, 24]).min(bits);
        let (first, signed) = (8 * self.rng.u32(..=(bits - size) / 8), self.one_in(3));
        let shift = if signed { "ashr" } else { "lshr" };
        let value = self.operand(wanted);
        match self.rng.u8(..3) {
            0 => value.with("shl", bits - size - first).with(shift, bits - size),
            1 if size != 24 => value.with("lshr", first).resize(size, false).resize(bits, signed),
            _ => value.with(shift, first).with("and", (1 << size) - 1),
        }
    }

    fn bytes(&mut self, wanted: Wanted) -> Expr {
        let ty = wanted.ty;
        let offset = 8 * self.rng.u32(..ty.bits / 8);
        let mask: i128 = self.pick(&[0xff, 0xffff]) << offset;
        let shallow = Wanted { depth: wanted.depth.saturating_sub(1), ..wanted };
        match self.rng.u8(..8) {
            0 | 1 => self.field(wanted),
            2 | 3 => {
                self.field(shallow).binary(self.pick(&["add", "sub", "mul", "and", "or", "xor"]), self.field(shallow))
            }
            4 => self.field(wanted).with("shl", offset).binary("or", self.field(shallow)),
            5 => self
                .operand(wanted)
                .with("shl", offset)
                .with("and", mask)
                .binary("or", self.operand(shallow).with("and", !mask)),
            6 => {
                let signed = self.rng.bool();
                let (highest, lowest) = if signed { (127, -128) } else { (255, 0) };
                let raised = Expr::intrinsic("smax", [self.operand(wanted), Expr::splat(ty, lowest)]);
                Expr::intrinsic("smin", [raised, Expr::splat(ty, highest)])
            }
            // Arithmetic in a wider type, of which the high part is kept.
            _ if ty.width() <= 128 && (ty.bits <= 32 || ty == Type::I64) => {
                let signed = self.rng.bool();
                let [a, b] = [0; 2].map(|_| self.operand(shallow).resize(2 * ty.bits, signed));
                let wide = if self.rng.bool() {
                    a.binary("mul", b).with("lshr", ty.bits)
                } else {
                    a.binary("add", b).with("add", 1).with("lshr", 1)
                };
                wide.resize(ty.bits, false)
            }
            _ => self.operand(wanted).with("and", mask),
        }
    }
}
