//! Tidies a function after another pass: folds constants and branches on them, merges equal values, and removes copies,
//! dead code and needless blocks. It does only what the other passes need in order to see further; the selector does
//! the rest of the arithmetic.
//!
//! Needs reducible control flow. Leaves every block reachable, every instruction that is not a constant in a block
//! (constant expressions too, but for those inside a composite), and equal scalar constants as one value.

mod compact;
mod fold;

use rustc_hash::FxHashMap;
use wavefold_ir::graph::{NONE, refill};
use wavefold_ir::{BlockId, Flags, Function, Inst, Kind, Op, Position, Value};

use crate::Context;
use crate::edit::{Edit, Writer, jump};
use crate::flow::Flow;
use fold::Folded;

/// A phi can turn out trivial only once another has; this many sweeps catch all but contrived chains.
const PHI_SWEEPS: usize = 4;

#[derive(Default)]
pub(crate) struct Cleaner {
    /// The latest value of each computation, by its instruction without flags.
    numbering: FxHashMap<Inst, Value>,
    /// The block of each value that has been visited; 0 for constants.
    homes: Vec<u32>,
    is_live: Vec<bool>,
    /// For each block whose branch was folded, the target that remains.
    only_targets: Vec<u32>,
    /// For each of those, the `clock` of the last look at a phi that lists it.
    last_seen: Vec<u64>,
    clock: u64,
    phis: Vec<Value>,
    compactor: compact::Compactor,
}

impl Cleaner {
    pub fn run(&mut self, function: &mut Function, context: Context, flow: &mut Flow) {
        flow.compute(function);
        self.numbering.clear();
        self.numbering.shrink_to(2 * function.insts.len());
        self.phis.clear();
        self.place_constants(function);
        refill(&mut self.is_live, function.blocks.len(), false);
        refill(&mut self.only_targets, function.blocks.len(), NONE);
        self.last_seen.resize(function.blocks.len(), 0);
        self.is_live[0] = true;
        for &block in flow.dominators.order() {
            if self.is_live[block as usize] {
                self.visit(function, context, flow, block);
            }
        }
        for _ in 0..PHI_SWEEPS {
            let mut phis = std::mem::take(&mut self.phis);
            let before = phis.len();
            phis.reverse();
            phis.retain(|&phi| !self.simplify_phi(function, flow, phi, NONE));
            self.phis = phis;
            if self.phis.len() == before {
                break;
            }
        }
        self.compactor.run(function, context, flow.dominators.order(), &self.is_live);
        flow.compute(function);
    }

    /// Interns the scalar constants, and puts a copy of each constant expression in the entry block.
    fn place_constants(&mut self, function: &mut Function) {
        refill(&mut self.homes, function.insts.len(), NONE);
        function.layout.iter().for_each(|value| self.homes[value.0 as usize] = 0);
        let mut expressions = Vec::new();
        let mut has_composed_expressions = false;
        for value in (0..function.insts.len() as u32).map(Value) {
            let inst = function[value];
            match inst.op {
                Op::Const | Op::Undef | Op::Zero | Op::Global => match *self.numbering.entry(inst).or_insert(value) {
                    first if first == value || inst.ty.kind == Kind::Void => {}
                    first => function.replace(value, first),
                },
                Op::Composite => {
                    has_composed_expressions |=
                        function.list(&inst).iter().any(|&lane| function[function.original(Value(lane))].op.is_pure())
                }
                op if op.is_pure() && self.homes[value.0 as usize] == NONE => expressions.push(value),
                _ => {}
            }
        }
        self.homes.fill(0);
        // A composite is in no block, so what it holds cannot be either.
        if !expressions.is_empty() && !has_composed_expressions {
            let mut writer = Writer::new(function);
            let old = writer.open(0);
            expressions.into_iter().for_each(|value| writer.place(value));
            writer.place_all(old);
        }
    }

    fn visit(&mut self, function: &mut Function, context: Context, flow: &Flow, block: u32) {
        let phis = function.phis(BlockId(block)).len();
        for index in function.span(block).take(phis) {
            let phi = function.layout[index];
            self.homes[phi.0 as usize] = block;
            if !self.simplify_phi(function, flow, phi, flow.dominators.rank(block)) {
                self.phis.push(phi);
            }
        }
        for index in function.span(block).skip(phis) {
            let value = function.layout[index];
            self.homes[value.0 as usize] = block;
            resolve_operands(function, value);
            match fold::fold(function, context.module, value) {
                Folded::Value(same) => function.replace(value, same),
                Folded::Constant(bits) => {
                    let constant = self.constant(function, Inst::constant(function[value].ty, bits));
                    function.replace(value, constant);
                }
                Folded::WithConstant(inst, bits) => {
                    let constant = self.constant(function, Inst::constant(inst.ty, bits));
                    function[value] = Inst { args: [inst.args[0], constant.0, 0], ..inst };
                    self.number(function, context, flow, value);
                }
                Folded::Kept => self.number(function, context, flow, value),
            }
        }
        if let Some(target) = fold::only_target(function, function.terminator(BlockId(block))) {
            let last = function.last_in(block);
            function[last] = Inst { detail: function[last].detail, ..jump(target) };
            self.only_targets[block as usize] = target;
        }
        function.successors(BlockId(block)).for_each(|to| self.is_live[to.0 as usize] = true);
    }

    fn constant(&mut self, function: &mut Function, inst: Inst) -> Value {
        *self.numbering.entry(inst).or_insert_with(|| {
            self.homes.push(0);
            function.add(inst, Position::UNKNOWN)
        })
    }

    /// Replaces a pure value by an equal one that dominates it.
    fn number(&mut self, function: &mut Function, context: Context, flow: &Flow, value: Value) {
        let inst = function[value];
        let args = match inst.op {
            Op::Call if inst.args[2] == 0 && context.is_pure(&inst) => [inst.args[0], 0, 0],
            Op::Load if fold::reads_constant_memory(function, &inst) => inst.args,
            op if op.is_pure() && op != Op::Shuffle => inst.args,
            _ => return,
        };
        let known = self.numbering.entry(Inst { flags: Flags::empty(), args, ..inst }).or_insert(value);
        if *known != value && flow.dominators.dominates(self.homes[known.0 as usize], self.homes[value.0 as usize]) {
            function[*known].flags &= inst.flags;
            function.replace(value, *known);
        } else {
            *known = value;
        }
    }

    /// Drops a phi's dead edges, and replaces it if one value remains. Blocks from `rank` on are yet to be visited.
    fn simplify_phi(&mut self, function: &mut Function, flow: &Flow, phi: Value, rank: u32) -> bool {
        let block = self.homes[phi.0 as usize];
        self.clock += 1;
        function.filter_phi(phi, |function, from, value| {
            let is_live = match self.only_targets[from as usize] {
                _ if !flow.dominators.is_reachable(from) => false,
                _ if flow.dominators.rank(from) >= rank => true,
                NONE => self.is_live[from as usize],
                // Of several edges from a folded branch, one is left.
                target => {
                    target == block && std::mem::replace(&mut self.last_seen[from as usize], self.clock) != self.clock
                }
            };
            is_live.then(|| function.original(value))
        });
        let values = function.incoming(&function[phi]).map(|(_, value)| value).filter(|&value| value != phi);
        let is_defined = |value: &Value| function[*value].op != Op::Undef;
        let Some(same) = values.clone().find(is_defined).or(values.clone().next()) else { return false };
        if values.clone().any(|value| value != same && is_defined(&value)) {
            drop(values);
            let kept = (rank == NONE).then(|| fold::kept_constant(function, phi)).flatten();
            return kept.inspect(|&constant| function.replace(phi, constant)).is_some();
        }
        // Where an edge brings no value, any will do that is at hand there. That is known once all are visited.
        let home = self.homes[same.0 as usize];
        let is_at_hand = rank == NONE && home != block && flow.dominators.dominates(home, block);
        let is_trivial = is_at_hand || function[same].op.is_constant() || values.clone().all(|value| value == same);
        drop(values);
        if is_trivial {
            function.replace(phi, same);
        }
        is_trivial
    }
}

/// Makes an instruction use the values behind its operands' copies.
#[inline]
fn resolve_operands(function: &mut Function, value: Value) {
    let inst = function[value];
    for (index, &operand) in inst.args[..inst.direct_operands()].iter().enumerate() {
        function[value].args[index] = function.original(Value(operand)).0;
    }
}
