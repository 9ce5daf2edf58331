//! A quick test that spares most rules a match: which opcodes and constants lie under the root, in any order.

use wavefold_isa::{Op, Operand};

use super::matcher::Node;
use super::term::Term;
use crate::graph::Graph;

/// One of 63 bits. The lowest is left for constants.
#[inline]
pub const fn signature(op: Op) -> u64 {
    2 << (op as u32 % 63)
}

const CONSTANT: u64 = 1;

/// The signatures of the root's sources, and of their sources.
#[derive(Clone, Copy)]
pub struct Outline([u64; 2]);

impl Outline {
    /// What must be there for a pattern with these sources to match.
    pub const fn of_pattern(sources: &[Term]) -> Self {
        let mut outline = Self([0; 2]);
        outline.add_terms(sources, 0);
        outline
    }

    const fn add_terms(&mut self, mut terms: &[Term], level: usize) {
        while let ([term, later @ ..], true) = (terms, level < self.0.len()) {
            match *term {
                Term::Constant(_) | Term::Number(_) => self.0[level] |= CONSTANT,
                Term::Negated(inner) | Term::Clamped(inner) => self.add_terms(std::slice::from_ref(inner), level),
                Term::Apply(op, sources) => {
                    self.0[level] |= signature(op);
                    self.add_terms(sources, level + 1);
                }
                _ => {}
            }
            terms = later;
        }
    }

    pub fn of(graph: &Graph, root: &Node) -> Self {
        // The halves of packed instructions go by other opcodes.
        if root.is_half {
            return Self([u64::MAX; 2]);
        }
        let describe = |source: Operand| match graph.definition(source) {
            Some(inst) => (signature(inst.op) | inst.op.commuted().map_or(0, signature), &inst.srcs[..3]),
            None => (if source.is_constant() { CONSTANT } else { 0 }, &[][..]),
        };
        let (mut near, mut far) = (0, 0);
        for (bits, sources) in root.sources.map(describe) {
            near |= bits;
            far = sources.iter().fold(far, |far, &source| far | describe(source).0);
        }
        Self([near, far])
    }

    #[inline]
    pub fn has(self, needed: Self) -> bool {
        needed.0[0] & !self.0[0] | needed.0[1] & !self.0[1] == 0
    }

    /// Whether it asks for more than one opcode among the root's sources.
    pub const fn is_demanding(self) -> bool {
        self.0[0].count_ones() > 1 || self.0[1] != 0
    }
}
