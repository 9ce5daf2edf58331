//! Finds what each function uses, which functions and variables are reached at all, and an order with callees first.

use wavefold_ir::{BlockId, Diagnostic, Linkage, Module, Op, Result, Symbol, space};
use wavefold_isa::Target;

use crate::inputs::Inputs;

#[derive(Clone, Debug, Default)]
pub(crate) struct Uses {
    /// With those of the callees.
    pub inputs: Inputs,
    pub callees: Vec<u32>,
    /// The LDS variables that its own code names.
    pub lds: Vec<u32>,
    /// A function that it reaches through calls names an LDS variable.
    pub callees_use_lds: bool,
    pub is_recursive: bool,
}

#[derive(Debug, Default)]
pub(crate) struct CallGraph {
    /// By function number.
    pub uses: Vec<Uses>,
    pub kernels: Vec<u32>,
    pub order: Vec<u32>,
    pub data: Vec<u32>,
    /// Where each group of functions that all reach each other starts in `order`, and where the last one ends.
    group_bounds: Vec<usize>,
}

/// The symbols that have been reached, and those of them that are yet to be looked into.
struct Search {
    functions: Vec<bool>,
    globals: Vec<bool>,
    pending: Vec<Symbol>,
}

impl Search {
    fn reach(&mut self, symbol: Symbol) {
        let seen = match symbol {
            Symbol::Function(number) => &mut self.functions[number as usize],
            Symbol::Global(number) => &mut self.globals[number as usize],
        };
        if !std::mem::replace(seen, true) {
            self.pending.push(symbol);
        }
    }
}

fn numbers<T>(items: &[T], test: impl Fn(&T) -> bool) -> impl Iterator<Item = u32> {
    (0..).zip(items).filter(move |(_, item)| test(item)).map(|(number, _)| number)
}

fn sort_unique(numbers: &mut Vec<u32>) {
    numbers.sort_unstable();
    numbers.dedup();
}

impl CallGraph {
    pub fn new(module: &Module, target: &Target) -> Result<Self> {
        let Module { functions, globals, .. } = module;
        let kernels = numbers(functions, |function| function.is_kernel && !function.is_declaration()).collect();
        let mut graph = Self { uses: vec![Uses::default(); functions.len()], kernels, ..Self::default() };
        let mut search = Search {
            functions: vec![false; functions.len()],
            globals: vec![false; globals.len()],
            pending: Vec::new(),
        };
        for (number, function) in (0..).zip(functions) {
            if function.is_declaration() {
                graph.uses[number as usize].inputs = Inputs::for_intrinsic(&function.name, target);
            } else if function.is_kernel || graph.kernels.is_empty() {
                search.reach(Symbol::Function(number));
            }
        }
        // The host can look these up by name.
        for (number, global) in (0..).zip(globals) {
            if global.linkage != Linkage::Internal && !global.is_declaration && !global.name.starts_with("llvm.") {
                search.reach(Symbol::Global(number));
            }
        }
        while let Some(symbol) = search.pending.pop() {
            match symbol {
                Symbol::Function(number) => graph.scan(module, number, target, &mut search)?,
                Symbol::Global(number) => {
                    globals[number as usize].addresses.iter().for_each(|stored| search.reach(stored.symbol));
                }
            }
        }
        for uses in &mut graph.uses {
            sort_unique(&mut uses.callees);
            sort_unique(&mut uses.lds);
        }
        graph.data = numbers(&search.globals, |&seen| seen).collect();
        graph.data.retain(|&number| globals[number as usize].space != space::LOCAL);
        let reached = numbers(&search.functions, |&seen| seen);
        graph.find_groups(reached.filter(|&number| !functions[number as usize].is_declaration()));
        graph.gather_from_callees();
        Ok(graph)
    }

    /// Runs of `order` whose functions all reach each other.
    pub fn groups(&self) -> impl DoubleEndedIterator<Item = &[u32]> {
        self.group_bounds.windows(2).map(|bounds| &self.order[bounds[0]..bounds[1]])
    }

    fn scan(&mut self, module: &Module, number: u32, target: &Target, search: &mut Search) -> Result<()> {
        let function = &module.functions[number as usize];
        if function.is_declaration() {
            return Ok(());
        }
        let mut uses = Uses::default();
        // Constants, and casts of them, belong to no block.
        for inst in &function.insts {
            match inst.op {
                Op::Global if module.globals[inst.args[0] as usize].space == space::LOCAL => {
                    uses.lds.push(inst.args[0])
                }
                Op::Global => search.reach(Symbol::Global(inst.args[0])),
                Op::FunctionAddress => search.reach(Symbol::Function(inst.args[0])),
                Op::AddrSpaceCast => {
                    let source = function[inst.value(0)].ty.detail;
                    if matches!(source, space::LOCAL | space::PRIVATE) {
                        uses.inputs |= Inputs::for_apertures(target);
                    }
                    if source == space::PRIVATE {
                        uses.inputs |= Inputs::FLAT_SCRATCH;
                    }
                }
                _ => {}
            }
        }
        for &value in (0..function.blocks.len() as u32).flat_map(|block| function.block(BlockId(block))) {
            let inst = &function[value];
            if inst.op != Op::Call {
                continue;
            }
            let callee = &module.functions[inst.args[0] as usize];
            let refuse = |why: &str| {
                let message = format!("cannot call `{}`: {why}", callee.name.escape_debug());
                Diagnostic::error(function.positions[value.0 as usize], message)
            };
            if callee.is_kernel {
                return Err(refuse("it is a kernel"));
            } else if !callee.is_declaration() {
                uses.callees.push(inst.args[0]);
                search.reach(Symbol::Function(inst.args[0]));
            } else if callee.name.starts_with("llvm.") {
                uses.inputs |= self.uses[inst.args[0] as usize].inputs;
            } else {
                return Err(
                    refuse("it is not defined").help("if a library defines it, pass that library with `--link`")
                );
            }
        }
        self.uses[number as usize] = uses;
        Ok(())
    }

    /// Tarjan's strongly connected components, which come out with callees first.
    fn find_groups(&mut self, roots: impl Iterator<Item = u32>) {
        const UNSEEN: usize = 0;
        const PLACED: usize = usize::MAX;
        // For each function, the least depth in `open` that it is known to reach, counted from 1.
        let mut lowest = vec![UNSEEN; self.uses.len()];
        let mut open = Vec::new();
        // Each function being visited, its depth in `open`, and the callees that it has yet to look at.
        let mut path = Vec::new();
        self.group_bounds.push(0);
        for root in roots {
            let mut entering = Some(root).filter(|&root| lowest[root as usize] == UNSEEN);
            loop {
                if let Some(function) = entering.take() {
                    open.push(function);
                    lowest[function as usize] = open.len();
                    path.push((function as usize, open.len(), self.uses[function as usize].callees.as_slice()));
                }
                let Some((function, depth, callees)) = path.last_mut() else { break };
                match callees.split_first() {
                    Some((&callee, _)) if lowest[callee as usize] == UNSEEN => entering = Some(callee),
                    Some((&callee, rest)) => {
                        lowest[*function] = lowest[*function].min(lowest[callee as usize]);
                        *callees = rest;
                    }
                    None => {
                        if lowest[*function] == *depth {
                            open[*depth - 1..].iter().for_each(|&member| lowest[member as usize] = PLACED);
                            self.order.extend(open.drain(*depth - 1..));
                            self.group_bounds.push(self.order.len());
                        }
                        path.pop();
                    }
                }
            }
        }
    }

    fn gather_from_callees(&mut self) {
        for bounds in self.group_bounds.windows(2) {
            let group = &self.order[bounds[0]..bounds[1]];
            let (mut inputs, mut callees_use_lds, mut is_recursive) = (Inputs::NONE, false, group.len() > 1);
            for &member in group {
                inputs |= self.uses[member as usize].inputs;
                for &callee in &self.uses[member as usize].callees {
                    let uses = &self.uses[callee as usize];
                    inputs |= uses.inputs;
                    callees_use_lds |= uses.callees_use_lds || !uses.lds.is_empty();
                    is_recursive |= callee == member;
                }
            }
            for &member in group {
                let uses = &mut self.uses[member as usize];
                (uses.inputs, uses.callees_use_lds, uses.is_recursive) = (inputs, callees_use_lds, is_recursive);
            }
        }
    }
}
