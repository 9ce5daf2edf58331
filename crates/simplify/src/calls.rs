//! Decides which functions are inlined, and in what order the others are simplified.
//!
//! A function with one call is not simplified on its own: it is spliced into its caller as it is, so a long chain of
//! such functions is copied once. A function with several calls is simplified first, and judged by what is left.

use wavefold_ir::graph::{Dominators, Graph, refill};
use wavefold_ir::{Function, Inst, Kind, Linkage, Module, Op, Symbol, space};

/// The most instructions that a shared function may have to be inlined.
const SMALL: usize = 500;
/// The same where it takes a pointer that may be to its caller's variables, which a call would keep in memory.
const SMALL_WITH_VARIABLES: usize = 4000;
/// The instructions that inlining may add to a module: this many, and `GROWTH_FACTOR` for each that it had.
const GROWTH: usize = 1 << 18;
const GROWTH_FACTOR: usize = 4;

#[derive(Clone, Copy, Default)]
struct Callee {
    calls: u32,
    /// Its body is needed even if nothing calls it.
    is_root: bool,
    /// Its body stays in any case, and the calls that replace indirect ones keep it within its kernels' bounds.
    has_address: bool,
    closes_cycle: bool,
    is_inlined: bool,
    calls_definitions: bool,
}

#[derive(Default)]
pub(crate) struct CallPlan {
    callees: Vec<Callee>,
    /// Node 0 leads to the roots, and node `n + 1` is function `n`.
    graph: Graph,
    search: Dominators,
    /// The functions yet to be simplified, callers first.
    pending: Vec<u32>,
    budget: usize,
}

/// The defined functions that a function names, and whether it calls them or takes their addresses.
fn references<'a>(module: &'a Module, function: &'a Function) -> impl Iterator<Item = (u32, bool)> + 'a {
    let insts = function.insts.iter().filter(|inst| matches!(inst.op, Op::Call | Op::FunctionAddress));
    let defined = insts.filter(|inst| !module.functions[inst.args[0] as usize].is_declaration());
    defined.map(|inst| (inst.args[0], inst.op == Op::Call))
}

impl CallPlan {
    pub fn compute(&mut self, module: &Module) {
        let functions = &module.functions;
        refill(&mut self.callees, functions.len(), Callee::default());
        self.pending.clear();
        let definitions = || (0..).zip(functions).filter(|(_, function)| !function.is_declaration());
        if definitions().all(|(_, function)| function.is_kernel) {
            self.pending.extend(definitions().map(|(number, _)| number));
            self.pending.reverse();
            return;
        }
        self.budget = GROWTH + GROWTH_FACTOR * functions.iter().map(|function| function.layout.len()).sum::<usize>();
        self.search_from_roots(module);
        for &node in &self.search.order()[1..] {
            for (callee, is_call) in references(module, &functions[node as usize - 1]) {
                self.callees[node as usize - 1].calls_definitions |= is_call;
                let entry = &mut self.callees[callee as usize];
                entry.calls += u32::from(is_call);
                entry.has_address |= !is_call;
                entry.closes_cycle |= self.search.rank(callee + 1) <= self.search.rank(node);
            }
        }
        for &node in &self.search.order()[1..] {
            let callee = &mut self.callees[node as usize - 1];
            callee.is_inlined =
                callee.calls == 1 && !callee.is_root && callee.may_be_inlined(&functions[node as usize - 1]);
            if !callee.is_inlined {
                self.pending.push(node - 1);
            }
        }
    }

    /// The roots are the kernels, or all visible functions if there is none, and the functions whose address is data.
    fn search_from_roots(&mut self, module: &Module) {
        let functions = &module.functions;
        let has_kernel = functions.iter().any(|function| function.is_kernel && !function.is_declaration());
        for (callee, function) in self.callees.iter_mut().zip(functions) {
            callee.is_root = if has_kernel { function.is_kernel } else { function.linkage != Linkage::Internal };
        }
        for address in module.globals.iter().flat_map(|global| &global.addresses) {
            if let Symbol::Function(number) = address.symbol {
                let callee = &mut self.callees[number as usize];
                (callee.is_root, callee.has_address) = (true, true);
            }
        }
        let is_root = |&number: &usize| self.callees[number].is_root && !functions[number].is_declaration();
        self.graph.compute(functions.len() + 1, |node| -> Vec<u32> {
            match node.checked_sub(1) {
                None => (0..functions.len()).filter(is_root).map(|number| number as u32 + 1).collect(),
                Some(number) => references(module, &functions[number as usize]).map(|(to, _)| to + 1).collect(),
            }
        });
        self.search.compute(&self.graph);
    }

    pub fn next_function(&mut self) -> Option<usize> {
        self.pending.pop().map(|number| number as usize)
    }

    pub fn calls_definitions(&self, number: usize) -> bool {
        self.callees[number].calls_definitions
    }

    pub fn is_inlined(&self, inst: &Inst) -> bool {
        inst.op == Op::Call && self.callees[inst.args[0] as usize].is_inlined
    }

    /// Settles whether the callers of a function that is now simplified will inline it.
    pub fn decide(&mut self, number: usize, function: &Function) {
        let callee = &mut self.callees[number];
        if callee.calls == 0 || !callee.may_be_inlined(function) {
            return;
        }
        let mut params = function.params.iter().map(|param| param.ty);
        let takes_variables =
            params.any(|ty| ty.kind == Kind::Pointer && matches!(ty.detail, space::FLAT | space::PRIVATE));
        let size = function.blocks.iter().map(|block| block.insts.len()).sum::<usize>();
        let is_wanted = size <= if takes_variables { SMALL_WITH_VARIABLES } else { SMALL }
            || function.attribute("alwaysinline").is_some();
        if let Some(left) = self.budget.checked_sub(size * callee.calls as usize).filter(|_| is_wanted) {
            (self.budget, callee.is_inlined) = (left, true);
        }
    }

    /// Makes a declaration of each function that is inlined everywhere, or is not reached.
    pub fn drop_unneeded_bodies(&mut self, module: &mut Module) {
        if module.functions.iter().all(|function| function.is_kernel || function.is_declaration()) {
            return;
        }
        self.search_from_roots(module);
        for (node, function) in (1..).zip(&mut module.functions) {
            if !self.search.is_reachable(node) {
                (function.insts, function.positions, function.blocks, function.layout, function.pool) =
                    Default::default();
            }
        }
    }
}

impl Callee {
    fn may_be_inlined(&self, function: &Function) -> bool {
        !self.closes_cycle && !self.has_address && !function.is_kernel && function.attribute("noinline").is_none()
    }
}
