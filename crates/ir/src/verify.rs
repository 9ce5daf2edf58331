//! Checks that a module is valid SSA: types agree, phis match their block's edges, and definitions dominate uses.
//!
//! One sweep over each function, cheap enough to run on all input. It trusts indices to be in range. As in LLVM, an
//! unreachable block may use any value, even its own result, so later stages must not look into such blocks.

mod typing;

use crate::graph::{Dominators, Graph, NONE, refill};
use crate::{BlockId, Diagnostic, Function, Inst, Module, Op, Result, Value};

/// Where a value is defined.
#[derive(Clone, Copy)]
struct Place {
    block: u32,
    /// One more than the index into `Function::layout`.
    index: u32,
}

impl Place {
    /// Of a constant or a parameter.
    const EVERYWHERE: Self = Self { block: 0, index: 0 };
    /// Of a constant expression that has not been checked yet, or of a removed instruction.
    const NOWHERE: Self = Self { block: NONE, index: NONE };
}

#[derive(Default)]
pub struct Verifier {
    graph: Graph,
    dominators: Dominators,
    places: Vec<Place>,
    /// For each block, how many of its edges the current phi has yet to list, and the value that it gave for them.
    edges: Vec<(u32, u32)>,
    expressions: Vec<Value>,
    cases: Vec<u64>,
}

impl Verifier {
    pub fn run(&mut self, module: &Module) -> Result<()> {
        let mut definitions = module.functions.iter().filter(|function| !function.is_declaration());
        definitions.try_for_each(|function| self.function(module, function))
    }

    fn function(&mut self, module: &Module, function: &Function) -> Result<()> {
        self.find_places(function)?;
        self.graph.compute_for(function);
        self.dominators.compute(&self.graph);
        if let Some(&from) = self.graph.predecessors(0).first() {
            let branch = function.block(BlockId(from)).last().copied().unwrap_or(Value(0));
            return Err(error(function, branch, "a branch cannot lead to the entry block"));
        }
        refill(&mut self.edges, function.blocks.len(), (0, NONE));
        for (block, range) in (0..).zip(&function.blocks) {
            let mut phis_allowed = true;
            for (index, &value) in (range.insts.start + 1..).zip(function.block(BlockId(block))) {
                let inst = &function[value];
                let mut is_dominated = true;
                if inst.op == Op::Phi {
                    if !phis_allowed {
                        return Err(error(function, value, "a phi must come before its block's other instructions"));
                    }
                    self.phi_edges(function, block, inst).map_err(|message| error(function, value, message))?;
                    for (from, operand) in function.incoming(inst) {
                        is_dominated &= self.is_available(operand, Place { block: from.0, index: NONE });
                    }
                } else {
                    phis_allowed = false;
                    let user = Place { block, index };
                    function.for_each_operand(inst, |operand| is_dominated &= self.is_available(operand, user));
                }
                if !is_dominated {
                    return Err(error(function, value, "an operand's definition does not dominate this use"));
                }
                typing::check(module, function, value)?;
                if inst.op.is_terminator() != (index == range.insts.end) {
                    return Err(error(function, value, "a block must have one terminator, at its end"));
                }
                if inst.op == Op::Switch && !self.has_distinct_cases(function, inst) {
                    return Err(error(function, value, "the cases of a switch must be distinct constants"));
                }
            }
        }
        self.constant_expressions(module, function)
    }

    fn find_places(&mut self, function: &Function) -> Result<()> {
        let is_leaf = |op: Op| op == Op::Param || op.is_constant() && op != Op::Composite;
        self.places.clear();
        self.expressions.clear();
        let places =
            function.insts.iter().map(|inst| if is_leaf(inst.op) { Place::EVERYWHERE } else { Place::NOWHERE });
        self.places.extend(places);
        for (block, range) in (0..).zip(&function.blocks) {
            if range.insts.is_empty() {
                return Err(Diagnostic::error(function.position, format!("`{}` has an empty block", function.name)));
            }
            for (index, &value) in (range.insts.start + 1..).zip(function.block(BlockId(block))) {
                if std::mem::replace(&mut self.places[value.0 as usize], Place { block, index }).block != NONE {
                    return Err(error(function, value, "this value is a constant, or is defined twice"));
                }
            }
        }
        Ok(())
    }

    /// A value outside all blocks is taken on trust here, and queued for `constant_expressions`.
    #[inline(always)]
    fn is_available(&mut self, value: Value, user: Place) -> bool {
        let place = self.places[value.0 as usize];
        ((place.block == user.block) | (place.block == 0)) & (place.index < user.index)
            || self.is_available_from_afar(value, place, user)
    }

    #[inline(never)]
    fn is_available_from_afar(&mut self, value: Value, place: Place, user: Place) -> bool {
        if place.block == NONE {
            self.places[value.0 as usize] = Place::EVERYWHERE;
            self.expressions.push(value);
            return true;
        }
        place.block != user.block && self.dominators.dominates(place.block, user.block)
            || !self.dominators.is_reachable(user.block)
    }

    fn constant_expressions(&mut self, module: &Module, function: &Function) -> Result<()> {
        while let Some(value) = self.expressions.pop() {
            let inst = &function[value];
            let mut is_constant = inst.op.is_pure() || inst.op == Op::Composite;
            function.for_each_operand(inst, |operand| {
                is_constant &= function[operand].op != Op::Param;
                is_constant &= self.is_available(operand, Place { block: 0, index: 1 });
            });
            if !is_constant {
                return Err(error(function, value, "a constant cannot depend on a value that is computed"));
            }
            typing::check(module, function, value)?;
        }
        Ok(())
    }

    fn phi_edges(&mut self, function: &Function, block: u32, phi: &Inst) -> std::result::Result<(), &'static str> {
        const MISMATCH: &str = "a phi must have one entry for each edge into its block";
        let predecessors = self.graph.predecessors(block);
        if block == 0 || predecessors.len() * 2 != phi.args[2] as usize {
            return Err(MISMATCH);
        }
        for &from in predecessors {
            self.edges[from as usize] = (self.edges[from as usize].0 + 1, NONE);
        }
        for (from, value) in function.incoming(phi) {
            let (left, earlier) = self.edges[from.0 as usize];
            if earlier != NONE && left != 0 && self.differ(function, Value(earlier), value) {
                return Err("a phi cannot have different values for one predecessor");
            }
            self.edges[from.0 as usize] = (left.checked_sub(1).ok_or(MISMATCH)?, value.0);
        }
        Ok(())
    }

    /// Composite constants and constant expressions are not interned, so two of them pass for equal.
    fn differ(&self, function: &Function, left: Value, right: Value) -> bool {
        let is_built = |value: Value| {
            let op = function[value].op;
            matches!(op, Op::Composite | Op::WideConst)
                || op.is_pure() && matches!(self.places[value.0 as usize].index, 0 | NONE)
        };
        let is_same_constant = function[left].op.is_constant() && function[left] == function[right];
        left != right && !is_same_constant && !(is_built(left) && is_built(right))
    }

    fn has_distinct_cases(&mut self, function: &Function, switch: &Inst) -> bool {
        self.cases.clear();
        self.cases.extend(function.cases(switch).filter_map(|(case, _)| function.constant(case)));
        self.cases.sort_unstable();
        self.cases.is_sorted_by(|low, high| low < high)
            && function.cases(switch).all(|(case, _)| matches!(function[case].op, Op::Const | Op::WideConst))
    }
}

#[cold]
fn error(function: &Function, value: Value, message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(function.positions[value.0 as usize], message).note(format!("in `{}`", function.name))
}
