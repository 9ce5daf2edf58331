//! Makes expressions: picks a family for each, and makes leaves, calls, selections and comparisons.

use super::input::{interesting, tame};
use super::themes::Theme;
use super::{Generator, Wanted};
use crate::expr::{Expr, Op};
use crate::program::Flush;
use crate::types::{Kind, MAX_WIDTH, Type};

const INTEGER_PREDICATES: [&str; 10] = ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"];
const FLOAT_PREDICATES: [&str; 14] =
    ["oeq", "one", "olt", "ole", "ogt", "oge", "ord", "ueq", "une", "ult", "ule", "ugt", "uge", "uno"];

impl Generator<'_> {
    pub(super) fn expression(&mut self, ty: Type, depth: u32, is_uniform: bool) -> Expr {
        let is_uniform = is_uniform || self.one_in(12);
        if depth == 0 || self.one_in(8) {
            return self.leaf(ty, is_uniform);
        }
        // Each operation on a long vector is many instructions.
        let wanted = Wanted { ty, depth: (depth - 1).min(if ty.count > 4 { 1 } else { depth }), is_uniform };
        let special = match self.pick(&self.style.themes) {
            _ if self.one_in(12) => Some(self.select(wanted)),
            _ if self.one_in(80) => Some(Expr::new(ty, Op::Freeze, [self.operand(wanted)])),
            Theme::Calls => self.call(wanted),
            _ if ty.bits == 1 => None,
            Theme::Vectors | Theme::WideVectors => self.vector(wanted),
            Theme::Matrices => self.multiply_matrices(wanted, None).or_else(|| self.vector(wanted)),
            Theme::Memory => Some(self.load(wanted)),
            _ if ty.is_float() => None,
            Theme::Lanes => self.across_lanes(wanted),
            theme => Some(self.integer(theme, wanted)),
        };
        special.unwrap_or_else(|| match ty {
            Type { bits: 1, .. } => self.truth(wanted),
            _ if ty.is_float() => self.float(wanted),
            _ => self.integer(Theme::Arithmetic, wanted),
        })
    }

    pub(super) fn operand(&mut self, wanted: Wanted) -> Expr {
        self.expression(wanted.ty, wanted.depth, wanted.is_uniform)
    }

    fn constant(&mut self, ty: Type) -> Expr {
        if ty.count > 1 && self.rng.bool() {
            return Expr::new(ty, Op::Build, (0..ty.count).map(|_| self.constant(ty.element())).collect::<Vec<_>>());
        }
        let is_tame = ty.is_float() && self.style.is_tame && self.rng.bool();
        Expr::new(ty, Op::Constant(if is_tame { tame(self.rng, ty) } else { interesting(self.rng, ty) }), [])
    }

    pub(super) fn operand_or_constant(&mut self, wanted: Wanted) -> Expr {
        if self.one_in(3) { self.constant(wanted.ty) } else { self.operand(wanted) }
    }

    /// An instruction or intrinsic on `count` operands of the result's type.
    pub(super) fn apply(
        &mut self,
        op: fn(&'static str) -> Op,
        names: &[&'static str],
        count: usize,
        wanted: Wanted,
    ) -> Expr {
        let mut args = vec![self.operand(wanted)];
        args.extend((1..count).map(|_| self.operand_or_constant(wanted)));
        if self.one_in(4) {
            args.reverse();
        }
        Expr::new(wanted.ty, op(self.pick(names)), args)
    }

    pub(super) fn leaf(&mut self, ty: Type, is_uniform: bool) -> Expr {
        // Divergent variables are preferred, but uniform ones may stand anywhere.
        let takes_uniform = is_uniform || self.one_in(3);
        let fits = |&variable: &usize| {
            self.function.variables[variable].ty == ty && self.is_uniform[variable] == takes_uniform
        };
        let variables: Vec<_> = self.readable.iter().copied().filter(fits).collect();
        match (self.rng.u8(..12), self.rng.choice(variables)) {
            (0, _) => self.constant(ty),
            (1, _) if ty == Type::I32 && !is_uniform => Expr::item_id(),
            (3.., Some(variable)) => self.read(variable),
            _ => self.input(ty, is_uniform),
        }
    }

    fn call(&mut self, wanted: Wanted) -> Option<Expr> {
        let callees = &self.program.functions;
        let fitting: Vec<_> = (0..callees.len()).filter(|&callee| callees[callee].result == Some(wanted.ty)).collect();
        let [callee, other] = [self.rng.choice(&fitting).filter(|_| !wanted.is_uniform)?, self.rng.choice(&fitting)?];
        let mut args: Vec<_> = callees[*callee].parameter_types().map(|ty| self.leaf(ty, false)).collect();
        if callee == other || !callees[*callee].parameter_types().eq(callees[*other].parameter_types()) {
            return Some(Expr::new(wanted.ty, Op::Call(*callee), args));
        }
        args.insert(0, self.operand(wanted.of(Type::BOOL)));
        Some(Expr::new(wanted.ty, Op::CallEither([*callee, *other]), args))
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
        let predicate = if left.ty.is_float() { self.pick(&FLOAT_PREDICATES) } else { self.pick(&INTEGER_PREDICATES) };
        left.compare(predicate, right)
    }

    /// A type that a value with so many elements can be converted from or compared in.
    pub(super) fn sibling(&mut self, choices: &[Type], count: u32) -> Type {
        let element = self.pick(choices);
        Type {
            bits: element.bits.clamp(8, if count == 1 { 128 } else { 1 << (MAX_WIDTH / count).min(64).ilog2() }),
            count,
            ..element
        }
    }

    pub(super) fn truth(&mut self, wanted: Wanted) -> Expr {
        if wanted.depth > 0 && self.one_in(3) {
            return self.apply(Op::Binary, &["and", "or", "xor"], 2, wanted);
        }
        let ty = self.sibling(&self.style.types, wanted.ty.count);
        let left = self.operand(wanted.of(ty));
        match (self.rng.u8(..12), ty.kind) {
            (0..3, Kind::Int) => {
                let bit = 1i128 << self.rng.u32(..ty.bits);
                left.with("and", bit).compare(self.pick(&["eq", "ne"]), Expr::splat(ty, 0))
            }
            (3, Kind::Int) => {
                let name = self.pick(&["uadd", "sadd", "usub", "ssub", "umul", "smul"]);
                Expr::new(wanted.ty, Op::Overflows(name), [left, self.operand_or_constant(wanted.of(ty))])
            }
            (0, _) if self.program.flush == Flush::Nothing => {
                // A NaN is in both of its classes or in neither, because it may have been made quiet.
                let classes = self.rng.u32(..512);
                Expr::new(wanted.ty, Op::IsClass(classes << 1 | classes & 1), [left])
            }
            _ => {
                let right = self.operand_or_constant(wanted.of(ty));
                self.comparison(left, right)
            }
        }
    }
}
