//! Makes expressions, rich in the shapes that the optimiser looks for.

use fastrand::Rng;

use crate::generate::{Company, Generator, interesting};
use crate::program::{Expr, Op, Space, Type};

/// A family of operations. A program takes a few, so that they meet each other often.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Theme {
    Arithmetic,
    Bytes,
    Logic,
    Shifts,
    Extremes,
    Bits,
    Division,
    Floats,
    Vectors,
    Memory,
    Lanes,
    Calls,
}

const INTEGERS: [Type; 6] = [Type::int(8), Type::int(16), Type::I32, Type::I32, Type::I32, Type::I64];
const FLOATS: [Type; 5] = [Type::float(16), Type::float(16), Type::float(32), Type::float(32), Type::float(64)];
const VECTORS: [Type; 7] = [
    Type::int(8).times(2),
    Type::int(8).times(4),
    Type::int(16).times(2),
    Type::int(16).times(4),
    Type::I32.times(2),
    Type::float(16).times(2),
    Type::float(32).times(2),
];
const INTEGER_PREDICATES: [&str; 10] = ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"];
const FLOAT_PREDICATES: [&str; 14] =
    ["oeq", "one", "olt", "ole", "ogt", "oge", "ord", "ueq", "une", "ult", "ule", "ugt", "uge", "uno"];

impl Theme {
    pub fn choose(rng: &mut Rng) -> Vec<Self> {
        use Theme::*;
        let all = [
            Arithmetic, Arithmetic, Bytes, Bytes, Bytes, Logic, Logic, Shifts, Shifts, Extremes, Bits, Division,
            Floats, Floats, Vectors, Vectors, Memory, Memory, Lanes, Lanes, Calls,
        ];
        (0..rng.u8(2..7)).map(|_| all[rng.usize(..all.len())]).chain([Arithmetic]).collect()
    }

    /// The types of a program's variables.
    pub fn types(themes: &[Self], rng: &mut Rng) -> Vec<Type> {
        let mut types = vec![Type::I32];
        for theme in themes {
            let choices: &[Type] = match theme {
                Self::Floats => &FLOATS,
                Self::Vectors => &VECTORS,
                Self::Logic => &[Type::BOOL, Type::I32, Type::I64],
                _ => &INTEGERS,
            };
            let count = if matches!(theme, Self::Floats | Self::Vectors) { 3 } else { 1 };
            types.extend((0..count).map(|_| choices[rng.usize(..choices.len())]));
        }
        types
    }
}

/// What is asked of an expression.
#[derive(Clone, Copy)]
struct Wanted {
    ty: Type,
    /// Left for its operands.
    depth: u32,
    is_uniform: bool,
}

impl Wanted {
    fn of(self, ty: Type) -> Self {
        Self { ty, ..self }
    }
}

impl Generator<'_> {
    pub fn expression(&mut self, ty: Type, depth: u32, is_uniform: bool) -> Expr {
        let is_uniform = is_uniform || self.one_in(12);
        if depth == 0 || self.one_in(8) {
            return self.leaf(ty, is_uniform);
        }
        let wanted = Wanted { ty, depth: depth - 1, is_uniform };
        let special = match self.pick(self.themes) {
            _ if self.one_in(12) => Some(self.select(wanted)),
            Theme::Calls => self.call(wanted),
            _ if ty.bits == 1 => None,
            Theme::Vectors => self.vector(wanted),
            Theme::Memory => Some(self.load(wanted)),
            _ if ty.is_float => None,
            Theme::Lanes => self.across_lanes(wanted),
            theme => Some(self.integer(theme, wanted)),
        };
        special.unwrap_or_else(|| match ty {
            Type { bits: 1, .. } => self.truth(wanted),
            Type { is_float: true, .. } => self.float(wanted),
            _ => self.integer(Theme::Arithmetic, wanted),
        })
    }

    fn operand(&mut self, wanted: Wanted) -> Expr {
        self.expression(wanted.ty, wanted.depth, wanted.is_uniform)
    }

    fn constant(&mut self, ty: Type) -> Expr {
        let (first, is_splat) = (interesting(self.rng, ty.element()), self.rng.bool());
        Expr::new(
            ty,
            Op::Constant(ty.build(|_| if is_splat { first } else { interesting(self.rng, ty.element()) })),
            [],
        )
    }

    fn operand_or_constant(&mut self, wanted: Wanted) -> Expr {
        if self.one_in(3) { self.constant(wanted.ty) } else { self.operand(wanted) }
    }

    /// An instruction or intrinsic on `count` operands of the result's type.
    fn apply(&mut self, op: fn(&'static str) -> Op, names: &[&'static str], count: usize, wanted: Wanted) -> Expr {
        let mut args = vec![self.operand(wanted)];
        args.extend((1..count).map(|_| self.operand_or_constant(wanted)));
        if self.one_in(4) {
            args.reverse();
        }
        Expr::new(wanted.ty, op(self.pick(names)), args)
    }

    fn leaf(&mut self, ty: Type, is_uniform: bool) -> Expr {
        // Divergent variables are preferred, but uniform ones may stand anywhere.
        let takes_uniform = is_uniform || self.one_in(3);
        let fits =
            |&variable: &usize| self.function.variables[variable] == ty && self.is_uniform[variable] == takes_uniform;
        let variables: Vec<_> = (0..self.is_uniform.len()).filter(fits).collect();
        match self.rng.u8(..12) {
            0 => self.constant(ty),
            1 if ty == Type::I32 && !is_uniform => Expr::new(ty, Op::ItemId, []),
            3.. if !variables.is_empty() => Expr::new(ty, Op::Variable(self.pick(&variables)), []),
            _ => self.input(ty, is_uniform),
        }
    }

    pub fn input(&mut self, ty: Type, is_uniform: bool) -> Expr {
        if ty.bits == 1 {
            return self.truth(Wanted { ty, depth: 0, is_uniform });
        }
        let offset = self.rng.u64(..256);
        let index = if is_uniform {
            Expr::splat(Type::I32, offset)
        } else {
            Expr::new(Type::I32, Op::ItemId, []).with("add", offset)
        };
        Expr::new(ty, Op::Load { space: Space::Input, is_flat: false }, [index])
    }

    pub fn index(&mut self, is_uniform: bool) -> Expr {
        if self.rng.bool() {
            Expr::splat(Type::I32, self.rng.u64(..8))
        } else {
            self.expression(Type::I32, 1, is_uniform)
        }
    }

    pub fn own_space(&mut self) -> Space {
        if self.is_kernel() { self.pick(&[Space::Private, Space::Lds, Space::Output]) } else { Space::Private }
    }

    fn load(&mut self, Wanted { ty, is_uniform, .. }: Wanted) -> Expr {
        // The other arrays may hold a signalling NaN.
        let space = if is_uniform || ty.is_float || self.one_in(4) { Space::Input } else { self.own_space() };
        Expr::new(ty, Op::Load { space, is_flat: self.one_in(6) }, [self.index(is_uniform)])
    }

    fn call(&mut self, wanted: Wanted) -> Option<Expr> {
        let fitting = (0..self.callees.len()).filter(|&callee| self.callees[callee].result == Some(wanted.ty));
        let callee = self.rng.choice(fitting.collect::<Vec<_>>()).filter(|_| !wanted.is_uniform)?;
        let function = &self.callees[callee];
        let args: Vec<_> = function.variables[..function.parameters].iter().map(|&ty| self.leaf(ty, false)).collect();
        Some(Expr::new(wanted.ty, Op::Call(callee), args))
    }

    fn select(&mut self, wanted: Wanted) -> Expr {
        let ty = wanted.ty;
        let (a, b) = (self.operand(wanted), self.operand_or_constant(wanted));
        let condition = match self.rng.u8(..4) {
            // A minimum or a maximum, or nearly one.
            0 if ty.bits > 1 && wanted.depth < 2 => self.comparison(a.clone(), b.clone()),
            1 => self.operand(wanted.of(Type::BOOL)),
            _ => self.operand(wanted.of(ty.as_bool())),
        };
        Expr::new(ty, Op::Select, [condition, a, b])
    }

    fn comparison(&mut self, left: Expr, right: Expr) -> Expr {
        let predicate = if left.ty.is_float { self.pick(&FLOAT_PREDICATES) } else { self.pick(&INTEGER_PREDICATES) };
        left.compare(predicate, right)
    }

    /// A type that a value with so many elements can be converted from or compared in.
    fn sibling(&mut self, choices: &[Type], count: u32) -> Type {
        let element = self.pick(choices);
        Type { bits: element.bits.clamp(8, 64 / count), count, ..element }
    }

    fn truth(&mut self, wanted: Wanted) -> Expr {
        if wanted.depth > 0 && self.one_in(3) {
            return self.apply(Op::Binary, &["and", "or", "xor"], 2, wanted);
        }
        let ty = self.sibling(self.types, wanted.ty.count);
        let left = self.operand(wanted.of(ty));
        if !ty.is_float && self.one_in(4) {
            let bit = 1 << self.rng.u32(..ty.bits);
            return left.with("and", bit).compare(self.pick(&["eq", "ne"]), Expr::splat(ty, 0));
        }
        let right = self.operand_or_constant(wanted.of(ty));
        self.comparison(left, right)
    }

    fn integer(&mut self, theme: Theme, wanted: Wanted) -> Expr {
        let (ty, variant) = (wanted.ty, self.rng.u8(..6));
        match (theme, variant) {
            _ if ty.count == 1 && self.one_in(25) => self.odd_width(wanted),
            (Theme::Bytes, 0) if ty == Type::I32 => self.sum_of_parts(wanted),
            (Theme::Bytes, _) => self.bytes(wanted),
            (Theme::Logic, 0) => self.operand(wanted).with("xor", u64::MAX),
            (Theme::Logic, 1..3) => {
                let leaves = [0; 3].map(|_| self.leaf(ty, wanted.is_uniform));
                self.logic(&leaves, 3)
            }
            (Theme::Logic, _) => self.apply(Op::Binary, &["and", "or", "xor"], 2, wanted),
            (Theme::Shifts, 0) => self.rotation(wanted),
            (Theme::Shifts, 1) => self.apply(Op::Intrinsic, &["fshl", "fshr"], 3, wanted),
            (Theme::Shifts, 2 | 3) => {
                self.operand(wanted).with(self.pick(&["shl", "lshr", "ashr"]), self.rng.u64(..64))
            }
            (Theme::Shifts, _) => self.apply(Op::Binary, &["shl", "lshr", "ashr"], 2, wanted),
            (Theme::Extremes, 0 | 1) => {
                self.apply(Op::Intrinsic, &["uadd.sat", "usub.sat", "sadd.sat", "ssub.sat"], 2, wanted)
            }
            (Theme::Extremes, 2) => self.apply(Op::Intrinsic, &["abs"], 1, wanted),
            (Theme::Extremes, _) => self.apply(Op::Intrinsic, &["umin", "umax", "smin", "smax"], 2, wanted),
            (Theme::Bits, 0 | 1) if ty.bits > 8 => self.apply(Op::Intrinsic, &["bswap"], 1, wanted),
            (Theme::Bits, _) => self.apply(Op::Intrinsic, &["ctpop", "ctlz", "cttz", "bitreverse"], 1, wanted),
            (Theme::Division, _) => self.apply(Op::Binary, &["udiv", "urem", "sdiv", "srem"], 2, wanted),
            (Theme::Floats, 0 | 1) if ty.bits > 8 => {
                Expr::new(ty, Op::Bitcast, [self.operand(wanted.of(Type { is_float: true, ..ty }))])
            }
            (Theme::Floats, _) if ty.count <= 4 => {
                let (from, name) =
                    (self.sibling(&FLOATS, ty.count), self.pick(&["fptosi", "fptoui", "fptosi.sat", "fptoui.sat"]));
                Expr::new(ty, Op::Cast(name), [self.operand(wanted.of(from))])
            }
            (_, 0) => {
                let from = if self.one_in(4) { ty.as_bool() } else { self.sibling(&INTEGERS, ty.count) };
                self.operand(wanted.of(from)).resize(ty.bits, self.rng.bool())
            }
            _ => self.apply(Op::Binary, &["add", "add", "sub", "mul"], 2, wanted),
        }
    }

    /// Two operations in a width that no register has.
    fn odd_width(&mut self, wanted: Wanted) -> Expr {
        let bits = self.pick(&[3, 7, 12, 24, 31, 33, 48]);
        let [a, b, c] = [0; 3].map(|_| self.leaf(wanted.ty, wanted.is_uniform).resize(bits, self.rng.bool()));
        let inner = a.binary(self.pick(&["add", "sub", "mul", "shl", "xor"]), b);
        let outer = match self
            .pick(&["lshr", "ashr", "udiv", "srem", "smin", "umax", "sadd.sat", "usub.sat", "ctlz", "fshl", "abs"])
        {
            name @ ("lshr" | "ashr" | "udiv" | "srem") => inner.binary(name, c),
            name @ ("ctlz" | "abs") => Expr::new(c.ty, Op::Intrinsic(name), [inner]),
            "fshl" => Expr::new(c.ty, Op::Intrinsic("fshl"), [inner, c.clone(), c]),
            name => Expr::new(c.ty, Op::Intrinsic(name), [inner, c]),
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
            let intrinsic = |name, args: &[Expr]| Expr::new(Type::I32, Op::Intrinsic(name), args);
            let part = match kind {
                0 => a.binary("mul", b),
                1 | 2 => intrinsic("abs", &[a.binary("sub", b)]),
                3 => a.binary("add", b).with("add", u64::from(!self.one_in(8))).with("lshr", 1),
                4 => intrinsic("smin", &[a.binary("add", b), Expr::splat(Type::I32, (1 << size) - 1)]),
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
        if self.one_in(4) { node.with("xor", u64::MAX) } else { node }
    }

    fn rotation(&mut self, wanted: Wanted) -> Expr {
        let (ty, value) = (wanted.ty, self.leaf(wanted.ty, wanted.is_uniform));
        let (left, right) = if self.rng.bool() {
            let amount = self.leaf(ty, wanted.is_uniform);
            (amount.clone(), Expr::splat(ty, self.pick(&[0, ty.bits.into()])).binary("sub", amount))
        } else {
            // Now and then the amounts miss by one.
            let amount = self.rng.u64(1..ty.bits.into());
            (Expr::splat(ty, amount), Expr::splat(ty, u64::from(ty.bits) - amount + u64::from(self.one_in(8))))
        };
        match self.pick(&["fshl", "fshr", "or", "or", "add", "xor"]) {
            name @ ("fshl" | "fshr") => Expr::new(ty, Op::Intrinsic(name), [value.clone(), value, left]),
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
            0 => value.with("shl", (bits - size - first).into()).with(shift, (bits - size).into()),
            1 if size != 24 => value.with("lshr", first.into()).resize(size, false).resize(bits, signed),
            _ => value.with(shift, first.into()).with("and", (1 << size) - 1),
        }
    }

    fn bytes(&mut self, wanted: Wanted) -> Expr {
        let ty = wanted.ty;
        let offset = 8 * self.rng.u64(..u64::from(ty.bits / 8));
        let mask = self.pick(&[0xff, 0xffff]) << offset;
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
                let (highest, lowest) = if signed { (127, -128i64 as u64) } else { (255, 0) };
                let raised = Expr::new(ty, Op::Intrinsic("smax"), [self.operand(wanted), Expr::splat(ty, lowest)]);
                Expr::new(ty, Op::Intrinsic("smin"), [raised, Expr::splat(ty, highest)])
            }
            // Arithmetic in a wider type, of which the high part is kept.
            _ if ty.width() <= 32 => {
                let signed = self.rng.bool();
                let [a, b] = [0; 2].map(|_| self.operand(shallow).resize(2 * ty.bits, signed));
                let wide = if self.rng.bool() {
                    a.binary("mul", b).with("lshr", ty.bits.into())
                } else {
                    a.binary("add", b).with("add", 1).with("lshr", 1)
                };
                wide.resize(ty.bits, false)
            }
            _ => self.operand(wanted).with("and", mask),
        }
    }

    fn float(&mut self, wanted: Wanted) -> Expr {
        let ty = wanted.ty;
        match self.rng.u8(..24) {
            0..3 => Expr::new(ty, Op::Negate, [self.operand(wanted)]),
            3..5 => self.apply(Op::Intrinsic, &["fabs"], 1, wanted),
            5..7 => self.apply(Op::Intrinsic, &["fma"], 3, wanted),
            7..9 => {
                self.apply(Op::Intrinsic, &["minnum", "maxnum", "minnum", "maxnum", "minimum", "maximum"], 2, wanted)
            }
            9 => Expr::new(ty, Op::Clamp, [self.operand(wanted)]),
            10 => self.apply(Op::Intrinsic, &["floor", "ceil", "trunc", "roundeven", "round", "sqrt"], 1, wanted),
            11 => self.apply(Op::Binary, &["fdiv"], 2, wanted),
            12 => Expr::new(ty, Op::Bitcast, [self.operand(wanted.of(ty.as_int()))]),
            // The sign of a NaN is open, so the sign comes from an integer.
            13 => {
                let sign = Expr::new(ty, Op::Bitcast, [self.operand(wanted.of(ty.as_int()))]);
                Expr::new(ty, Op::Intrinsic("copysign"), [self.operand(wanted), sign])
            }
            14..16 => {
                let (from, name) = (self.sibling(&INTEGERS, ty.count), self.pick(&["sitofp", "uitofp"]));
                Expr::new(ty, Op::Cast(name), [self.operand(wanted.of(from))])
            }
            16..19 => match self.sibling(&FLOATS, ty.count) {
                from if from == ty => self.operand(wanted),
                from => Expr::new(
                    ty,
                    Op::Cast(if from.bits < ty.bits { "fpext" } else { "fptrunc" }),
                    [self.operand(wanted.of(from))],
                ),
            },
            _ => self.apply(Op::Binary, &["fadd", "fsub", "fmul"], 2, wanted),
        }
    }

    fn vector(&mut self, wanted: Wanted) -> Option<Expr> {
        let (ty, vector) = (wanted.ty, self.pick(&VECTORS));
        let index = if self.one_in(5) {
            self.leaf(Type::I32, wanted.is_uniform)
        } else {
            Expr::splat(Type::I32, self.rng.u64(..4))
        };
        let other = if ty.count == 1 { vector } else { Type::int(ty.width()) };
        Some(match self.rng.u8(..4) {
            0 | 1 if !ty.is_float && !other.is_float && other.width() == ty.width() => {
                Expr::new(ty, Op::Bitcast, [self.operand(wanted.of(other))])
            }
            _ if ty.count == 1 => {
                let from = ty.times(vector.count.min(64 / ty.bits));
                (from.count > 1).then(|| Expr::new(ty, Op::Extract, [self.operand(wanted.of(from)), index]))?
            }
            2 => Expr::new(ty, Op::Insert, [self.operand(wanted), self.operand(wanted.of(ty.element())), index]),
            3 => {
                let mask = Type::int(4).times(ty.count).build(|_| self.rng.u64(..2 * u64::from(ty.count)));
                Expr::new(ty, Op::Shuffle(mask), [self.operand(wanted), self.operand_or_constant(wanted)])
            }
            _ => return None,
        })
    }

    fn across_lanes(&mut self, wanted: Wanted) -> Option<Expr> {
        if self.company == Company::Unknown || wanted.ty.count > 1 {
            return None;
        }
        let word = Wanted { ty: Type::I32, is_uniform: false, ..wanted };
        let sees_all = self.company == Company::Everyone && self.has_whole_waves;
        let (op, count) = match self.rng.u8(..if wanted.is_uniform { 3 } else { 10 }) {
            0 => {
                return Some(
                    Expr::new(Type::I64, Op::Ballot, [self.operand(word.of(Type::BOOL))]).resize(wanted.ty.bits, false),
                );
            }
            1 if sees_all => (Op::ReadLane(self.rng.u32(..32)), 1),
            1 | 2 => (Op::ReadFirstLane, 1),
            3 if sees_all => (Op::Swizzle(self.rng.u32(1..32)), 1),
            4 if sees_all => (Op::Permute, 2),
            5 if self.company == Company::Everyone => (Op::Exchange, 2),
            _ => (self.dpp(), 2),
        };
        let mut args = vec![self.operand(word)];
        args.extend((count > 1).then(|| match op {
            Op::Permute if self.rng.bool() => Expr::new(Type::I32, Op::ItemId, []).with("xor", self.rng.u64(1..32)),
            _ if self.one_in(3) => Expr::splat(Type::I32, 0),
            _ => self.operand_or_constant(word),
        }));
        Some(Expr::new(Type::I32, op, args).resize(wanted.ty.bits, false))
    }

    fn dpp(&mut self) -> Op {
        let (quad, amount) = (self.rng.u32(..256), self.rng.u32(1..16));
        let pattern = self.pick(&[quad, quad, 0x100 + amount, 0x110 + amount, 0x120 + amount, 0x140, 0x141]);
        let [rows, banks] = [0; 2].map(|_| if self.one_in(5) { self.rng.u32(..16) } else { 15 });
        Op::Dpp { pattern, rows, banks, fills_with_zero: self.rng.bool() }
    }
}
