//! Makes the operations that take vectors apart and put them together.

use super::{Generator, Wanted};
use crate::expr::{Expr, Op};
use crate::types::{Kind, MAX_COUNT, MAX_WIDTH, Type};

impl Generator<'_> {
    /// A vector of `element`s: one that variables have, if there is any.
    fn vector_of(&mut self, element: Type) -> Type {
        let known = self.style.types.iter().filter(|ty| ty.count > 1 && ty.element() == element);
        let any = element.times(self.pick(&[2, 2, 3, 4, 8]).min(MAX_WIDTH / element.bits));
        self.rng.choice(known.collect::<Vec<_>>()).copied().filter(|_| !self.one_in(4)).unwrap_or(any)
    }

    pub(super) fn vector(&mut self, wanted: Wanted) -> Option<Expr> {
        let ty = wanted.ty;
        if ty.bits > 64 {
            return self.regrouped(wanted);
        }
        let other = self.vector_of(ty.element());
        let index = match self.one_in(5) {
            true => self.leaf(Type::I32, wanted.is_uniform),
            false => Expr::splat(Type::I32, self.rng.u8(..MAX_COUNT as u8)),
        };
        Some(match self.rng.u8(..8) {
            0 | 1 if ty.kind == Kind::Int => self.regrouped(wanted)?,
            2 if ty.kind == Kind::Int && ty.count == 1 => {
                let name = self.pick(&["add", "add", "mul", "and", "or", "xor", "umin", "smax"]);
                Expr::new(ty, Op::Reduce(name), [self.operand(wanted.of(other))])
            }
            _ if ty.count == 1 => Expr::new(ty, Op::Extract, [self.operand(wanted.of(other)), index]),
            2 | 3 => Expr::new(ty, Op::Insert, [self.operand(wanted), self.operand(wanted.of(ty.element())), index]),
            4 => {
                let element = Wanted { ty: ty.element(), depth: wanted.depth.min(u32::from(ty.count <= 4)), ..wanted };
                Expr::new(ty, Op::Build, (0..ty.count).map(|_| self.operand(element)).collect::<Vec<_>>())
            }
            5 | 6 => {
                let (choices, first, step) = (2 * other.count as u8, self.rng.u8(..8), self.rng.u8(..5));
                let regular = |index: usize| (first + step * index as u8) % choices;
                let mask = std::array::from_fn(|index| if step < 3 { regular(index) } else { self.rng.u8(..choices) });
                Expr::new(
                    ty,
                    Op::Shuffle(mask),
                    [self.operand(wanted.of(other)), self.operand_or_constant(wanted.of(other))],
                )
            }
            _ => return None,
        })
    }

    /// The bits of integers of another size.
    fn regrouped(&mut self, wanted: Wanted) -> Option<Expr> {
        let (ty, bits) = (wanted.ty, self.pick(&[1, 8, 8, 16, 16, 32, 64]));
        let from = Type::int(bits).times(ty.width() / bits);
        let most = if bits == 1 { 8 } else { MAX_COUNT as u32 };
        (from.width() == ty.width() && from.count <= most).then(|| self.operand(wanted.of(from)).bitcast(ty))
    }
}
