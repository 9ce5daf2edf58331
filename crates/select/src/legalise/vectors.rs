//! Moves lanes and leaves about.

use wavefold_ir::{Inst, IntPredicate, Op, Result, Type, Value};

use super::Legaliser;
use super::values::{Refs, is_packed};
use crate::graph::{Binary, Ref};

impl Legaliser<'_> {
    pub(super) fn rearrange(&mut self, value: Value, inst: &Inst) -> Result<()> {
        let whole = inst.value(0);
        match inst.op {
            Op::ExtractElement => {
                let index = self.lane_index(inst.value(1));
                let lane = self.extract(whole, index);
                self.define(value, &[lane]);
            }
            Op::InsertElement => {
                let (element, index) = (self.get(inst.value(1)), self.lane_index(inst.value(2)));
                let mut lanes = self.lanes(whole);
                if let Some(index) = self.graph.constant_of(index) {
                    lanes.get_mut(index as usize).into_iter().for_each(|lane| *lane = element);
                } else {
                    for (lane, number) in lanes.iter_mut().zip(0..) {
                        let is_hit = self.graph.compare_with(IntPredicate::Eq, index, number);
                        *lane = self.graph.select(is_hit, element, *lane);
                    }
                }
                self.define_lanes(value, lanes);
            }
            Op::Shuffle => {
                let (count, undefined) = (self.type_of(whole).lanes(), self.filled(inst.ty.element(), true)[0]);
                let lanes = self.job.function.shuffle_mask(inst).iter().map(|&index| match index {
                    u32::MAX => undefined,
                    _ => self.lane(inst.value((index / count) as usize), index % count),
                });
                let lanes = lanes.collect();
                self.define_lanes(value, lanes);
            }
            Op::ExtractValue => {
                let first = self.first_piece(self.type_of(whole), inst.args[1]);
                let pieces = Refs::from(&self.pieces(whole)[first..][..self.piece_count(inst.ty)]);
                self.define(value, &pieces);
            }
            _ => {
                let (mut pieces, part) = (Refs::from(self.pieces(whole)), self.pieces(inst.value(1)));
                pieces[self.first_piece(inst.ty, inst.args[2])..][..part.len()].copy_from_slice(part);
                self.define(value, &pieces);
            }
        }
        Ok(())
    }

    fn first_piece(&self, aggregate: Type, leaf: u32) -> usize {
        self.leaves(aggregate).take(leaf as usize).map(|(ty, _)| self.piece_count(ty)).sum()
    }

    fn lane_index(&mut self, index: Value) -> Ref {
        self.resize(self.get(index), self.type_of(index).bits(), 32, false)
    }

    /// An index out of range gives poison, for which any lane will do.
    fn extract(&mut self, vector: Value, index: Ref) -> Ref {
        let ty = self.type_of(vector);
        if let Some(index) = self.graph.constant_of(index) {
            return self.lane(vector, index.min(ty.lanes() - 1));
        }
        let pieces = Refs::from(self.pieces(vector));
        if !is_packed(ty) {
            return self.select_by_bits(pieces, index);
        }
        let offset = self.graph.binary_with(Binary::Mul, index, ty.element_bits());
        let dword_index = self.graph.binary_with(Binary::LShr, offset, 5);
        let dword = self.select_by_bits(pieces, dword_index);
        self.graph.binary(Binary::LShr, dword, offset)
    }

    /// A tree of selects, with one test for each bit of the index.
    fn select_by_bits(&mut self, mut choices: Refs, index: Ref) -> Ref {
        let mut bit = 1;
        while choices.len() > 1 {
            let is_odd = if choices.len() == 2 {
                self.graph.compare_with(IntPredicate::Ugt, index, bit - 1)
            } else {
                let masked = self.graph.binary_with(Binary::And, index, bit);
                self.graph.compare_with(IntPredicate::Ne, masked, 0)
            };
            choices = choices.chunks(2).map(|two| self.graph.select(is_odd, two[two.len() - 1], two[0])).collect();
            bit *= 2;
        }
        choices[0]
    }

    /// A `select` with one condition for all pieces.
    pub(super) fn select_whole(&mut self, value: Value, inst: &Inst) -> Result<()> {
        let (condition, mut pieces) = (self.get(inst.value(0)), Refs::from(self.pieces(inst.value(2))));
        for (index, piece) in pieces.iter_mut().enumerate() {
            *piece = self.graph.select(condition, self.pieces(inst.value(1))[index], *piece);
        }
        self.define(value, &pieces);
        Ok(())
    }
}
