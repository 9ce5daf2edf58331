//! How many registers hold a value that is yet to be read, at each of a kernel's own instructions.
//!
//! It is an estimate from finished code: a write is taken to end its register's old value in all lanes, and a call to
//! read and write nothing.

use std::ops::Range;

use wavefold_check::program::{Node, Program, Transfer};
use wavefold_isa::{Kind, Modifiers, Operand, Traits};

#[derive(Clone, Copy)]
pub(crate) struct Pressure {
    /// Accumulation registers included.
    pub vector: u32,
    pub scalar: u32,
}

/// A word for each 128 registers: the scalar ones, then the vector ones, then the accumulation ones.
#[derive(Clone, Copy, Default, PartialEq)]
struct Live([u128; 5]);

impl Live {
    fn set(&mut self, operand: Operand, is_live: bool) {
        let (first, count) = match operand.kind {
            Kind::Sgpr => (0, Operand::VCC_LO),
            Kind::Vgpr => (128, 256),
            Kind::Agpr => (384, 256),
            _ => return,
        };
        for bit in operand.registers().filter(|&register| register < count).map(|register| first + register) {
            let word = &mut self.0[bit as usize / 128];
            *word = *word & !(1 << (bit % 128)) | u128::from(is_live) << (bit % 128);
        }
    }

    fn union(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }

    fn before(mut self, node: &Node) -> Self {
        for inst in node.insts().filter(|inst| !inst.op.has(Traits::PARTIAL)) {
            let whole = inst.defs.into_iter().filter(|def| !def.view.modifiers.contains(Modifiers::PRESERVE));
            whole.for_each(|def| self.set(def, false));
        }
        node.insts().flat_map(|inst| inst.srcs).for_each(|source| self.set(source, true));
        self
    }
}

pub(crate) fn along(program: &Program, code: Range<u64>) -> Vec<Pressure> {
    let mut live = vec![Live::default(); program.nodes.len()];
    let own = || program.nodes.iter().enumerate().filter(|(_, node)| code.contains(&node.address));
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for (index, node) in own().rev() {
            let successors = match node.transfer {
                Transfer::None | Transfer::Call(_) => [Some(node.end), None],
                Transfer::Branch(to) => [Some(node.end), Some(to)],
                Transfer::Jump(to) => [Some(to), None],
                Transfer::Return | Transfer::End => [None, None],
            };
            let successors = successors.into_iter().flatten().filter_map(|address| program.node_at(address));
            let before = successors.fold(Live::default(), |after, next| after.union(live[next])).before(node);
            has_changed |= std::mem::replace(&mut live[index], before) != before;
        }
    }
    let counts = own().map(|(index, _)| live[index].0.map(u128::count_ones));
    counts.map(|counts| Pressure { scalar: counts[0], vector: counts[1..].iter().sum() }).collect()
}
