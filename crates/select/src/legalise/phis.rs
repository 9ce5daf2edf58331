//! Phis, branch conditions, and the selects that replace speculated branches.
//!
//! Each dword gets a phi of its own, and only if its sources differ.

use std::ops::Range;

use smallvec::SmallVec;
use wavefold_ir::graph::refill;
use wavefold_ir::{BlockId, Function, IntPredicate, Kind, Op, Result, Value};

use super::Legaliser;
use super::values::Refs;
use crate::graph::{self, Binary, Ref};
use crate::shape::{Exit, Test, is_dead_end};

#[derive(Default)]
pub struct Buffers {
    /// For each source block, the value that it gives to the phi at hand.
    sources: Vec<Value>,
    /// The phi nodes of the loops that are open, outermost first.
    open: Vec<Range<u32>>,
    /// The pieces from each predecessor, one predecessor after another.
    incoming: Vec<Ref>,
    column: Vec<Ref>,
}

impl Buffers {
    pub fn reset(&mut self, function: &Function) {
        refill(&mut self.sources, function.blocks.len(), Value(0));
        self.open.clear();
        self.incoming.clear();
    }
}

/// A phi or a function's result: a value that depends on the way into `block`.
#[derive(Clone, Copy)]
enum Merged {
    Phi { block: BlockId },
    Result,
}

impl<'a> Legaliser<'a> {
    fn leading_phis(&self, block: u32) -> impl Iterator<Item = (Value, Merged)> + use<'a> {
        let function = self.job.function;
        let first = self.shape.members(block).first();
        first.into_iter().flat_map(move |first| {
            function.phis(first.source).iter().map(|&phi| (phi, Merged::Phi { block: first.source }))
        })
    }

    pub(super) fn open_block(&mut self, block: u32) -> Result<()> {
        if self.shape.is_header(block) {
            return self.open_loop(block);
        }
        for (phi, merged) in self.leading_phis(block) {
            self.load_sources(phi)?;
            let pieces = self.merge(merged, block)?;
            self.define(phi, &pieces);
        }
        if matches!(self.shape.block(block).exit, Exit::Return) && self.job.function.result.kind != Kind::Void {
            let pieces = self.merge(Merged::Result, block)?;
            self.graph.results = self.spread(&pieces).to_vec();
        }
        Ok(())
    }

    pub(super) fn close_block(&mut self, block: u32) -> Result<()> {
        if let Exit::Branch(test, _) = self.shape.block(block).exit {
            self.graph.conditions[block as usize] = self.test(test)?;
        }
        match self.shape.innermost(block) {
            Some(around) if around.latch == block => self.close_loop(around.header, block),
            _ => Ok(()),
        }
    }

    fn open_loop(&mut self, header: u32) -> Result<()> {
        let mut entering = Vec::new();
        for (phi, merged) in self.leading_phis(header) {
            self.load_sources(phi)?;
            entering.push((phi, self.incoming(merged, header - 1)?));
        }
        let first = self.graph.nodes.len() as u32;
        for (phi, pieces) in &entering {
            let mut pieces = pieces.clone();
            for piece in &mut pieces {
                let mut parts = self.graph.parts(*piece);
                for part in &mut parts {
                    let (dwords, is_divergent) = (self.graph[*part].dwords, self.graph.known(*part).is_divergent);
                    *part = self.graph.pinned(graph::Op::Phi, dwords, &[*part, Ref::NONE], 0, is_divergent);
                }
                *piece = self.graph.tuple(&parts);
            }
            self.define(*phi, &pieces);
        }
        self.buffers.phis.open.push(first..self.graph.nodes.len() as u32);
        self.bound_counters(header);
        Ok(())
    }

    fn close_loop(&mut self, header: u32, latch: u32) -> Result<()> {
        let mut nodes = self.buffers.phis.open.pop().unwrap_or_default().map(Ref);
        for (phi, merged) in self.leading_phis(header) {
            self.load_sources(phi)?;
            for piece in self.incoming(merged, latch)? {
                for part in self.graph.parts(piece) {
                    if let Some(node) = nodes.find(|&node| self.graph[node].op == graph::Op::Phi) {
                        self.graph.args_mut(node)[1] = part;
                    }
                }
            }
        }
        Ok(())
    }

    /// A phi of a source block that continues the block of `previous`.
    pub(super) fn resolve_inner_phi(&mut self, phi: Value, previous: BlockId, block: BlockId) -> Result<()> {
        self.load_sources(phi)?;
        let pieces = self.leaving(previous, block)?;
        self.define(phi, &pieces);
        Ok(())
    }

    fn load_sources(&mut self, phi: Value) -> Result<()> {
        let function = self.job.function;
        self.current = phi;
        for (from, value) in function.incoming(&function[phi]) {
            self.buffers.phis.sources[from.0 as usize] = value;
        }
        self.check_width(function[phi].ty)
    }

    fn source(&mut self, from: BlockId) -> Result<Value> {
        let value = self.buffers.phis.sources[from.0 as usize];
        self.prepare(value).map(|()| value)
    }

    /// The pieces that arrive from a predecessor.
    fn incoming(&mut self, merged: Merged, from: u32) -> Result<Refs> {
        let user = self.graph.enter(from);
        let pieces = match (self.shape.block(from).origin, merged) {
            (None, _) => self.merge(merged, from),
            (Some(origin), Merged::Phi { block }) => self.leaving(origin, block),
            (Some(origin), Merged::Result) => match self.job.function.terminator(origin) {
                last if last.op == Op::Return => {
                    self.prepare(last.value(0)).map(|()| self.pieces(last.value(0)).into())
                }
                _ => Ok(self.filled(self.job.function.result, true)),
            },
        };
        self.graph.enter(user);
        pieces
    }

    /// What the phi at hand gets on the way from `from` to `to`, through whichever arm.
    fn leaving(&mut self, from: BlockId, to: BlockId) -> Result<Refs> {
        if !self.shape.is_speculated(from) {
            return self.source(from).map(|value| self.pieces(value).into());
        }
        let function = self.job.function;
        let branch = function.terminator(from);
        let mut ways: SmallVec<[(Option<Test>, BlockId); 8]> = SmallVec::new();
        if branch.op == Op::Branch {
            ways.extend([
                (None, BlockId(branch.args[2])),
                (Some(Test::Condition(branch.value(0))), BlockId(branch.args[1])),
            ]);
        } else {
            ways.push((None, BlockId(function.list(branch)[0])));
            for (constant, way) in function.cases(branch) {
                let bits =
                    function.constant(constant).ok_or_else(|| self.unsupported("a `switch` case that is no number"))?;
                ways.push((Some(Test::Within { value: branch.value(0), first: bits, last: bits }), way));
            }
        }
        let (mut conditions, mut values) = (Refs::new(), SmallVec::<[Value; 8]>::new());
        for (test, way) in ways.into_iter().filter(|&(_, way)| !is_dead_end(function, way)) {
            if let Some(test) = test.filter(|_| !values.is_empty()) {
                conditions.push(self.test(test)?);
            }
            values.push(self.source(if way == to { from } else { way })?);
        }
        let count = self.pieces(values[0]).len();
        let piece = |index: usize| {
            let choices: Refs = values.iter().map(|&value| self.pieces(value)[index]).collect();
            self.graph.select_among(&conditions, &choices)
        };
        Ok((0..count).map(piece).collect())
    }

    fn merge(&mut self, merged: Merged, block: u32) -> Result<Refs> {
        let predecessors = self.shape.predecessors(block);
        let start = self.buffers.phis.incoming.len();
        for &from in predecessors {
            let pieces = self.incoming(merged, from)?;
            self.buffers.phis.incoming.extend(pieces);
        }
        let count = (self.buffers.phis.incoming.len() - start) / predecessors.len();
        let decided_by = self.graph.conditions[self.shape.block(block).dominator as usize];
        let is_divergent = decided_by != Ref::NONE && self.graph.known(decided_by).is_divergent;
        let mut column = std::mem::take(&mut self.buffers.phis.column);
        let mut pieces = Refs::from(&self.buffers.phis.incoming[start..start + count]);
        for (index, piece) in pieces.iter_mut().enumerate() {
            let mut parts = self.graph.parts(*piece);
            for (part, at) in parts.iter_mut().zip(0..) {
                let sources = self.buffers.phis.incoming[start + index..].iter().step_by(count);
                column.clear();
                column.extend(sources.map(|&source| self.graph.part(source, at)));
                *part = self.phi(&column, is_divergent);
            }
            *piece = self.graph.tuple(&parts);
        }
        self.buffers.phis.column = column;
        self.buffers.phis.incoming.truncate(start);
        Ok(pieces)
    }

    fn phi(&mut self, sources: &[Ref], is_divergent: bool) -> Ref {
        let is_defined = |source: &Ref| self.graph[*source].op != graph::Op::Undef;
        let first = sources.iter().copied().find(is_defined).unwrap_or(sources[0]);
        let dominates = self.shape.dominates(self.graph[first].block, self.graph.block());
        if dominates && sources.iter().all(|source| *source == first || !is_defined(source)) {
            return first;
        }
        let phi = self.graph.pinned(graph::Op::Phi, self.graph[first].dwords, sources, 0, is_divergent);
        let mut facts =
            sources.iter().fold(self.graph.known(first), |facts, &source| facts.either(self.graph.known(source)));
        facts.is_divergent |= is_divergent;
        self.graph.facts[phi.index()] = facts;
        phi
    }

    fn test(&mut self, test: Test) -> Result<Ref> {
        let (Test::Condition(value) | Test::Within { value, .. }) = test;
        self.prepare(value)?;
        let Test::Within { first, last, .. } = test else { return Ok(self.get(value)) };
        let bits = self.type_of(value).bits();
        let width = bits.next_multiple_of(32);
        let value = self.resize(self.get(value), bits, width, false);
        let (start, span) = (self.integer_constant(width, first), self.integer_constant(width, last - first));
        Ok(if first == last {
            self.compare(IntPredicate::Eq, width, value, start)
        } else {
            let distance = self.arithmetic(Binary::Sub, value, start);
            self.compare(IntPredicate::Ule, width, distance, span)
        })
    }
}
