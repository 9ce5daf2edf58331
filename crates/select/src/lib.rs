//! From target-neutral SSA to machine IR.
//!
//! | Step | Does |
//! |---|---|
//! | `shape` | lowers switches, turns short branches into selects, gives loops one entry and one latch, orders blocks |
//! | `legalise` | rewrites each instruction as operations on dwords, into a `graph` that folds and numbers values |
//! | `analyse` | finds the live operations, which values and branches diverge, and which accesses merge |
//! | `emit` | picks scalar or vector instructions, and writes the code that steers EXEC |
//!
//! Needs a simplified module: reducible loops, allocas in private memory, and no bulk memory operations. Leaves ALU
//! operands unconstrained, for the peephole optimiser to legalise.

mod analyse;
mod emit;
mod graph;
mod legalise;
mod shape;

use wavefold_abi::{FunctionAbi, ModuleAbi};
use wavefold_ir as ir;
use wavefold_isa::Target;
use wavefold_mir as mir;

pub use emit::has_native_atomic;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Lets multiplies and adds fuse without a `contract` flag.
    pub fuse_multiply_add: bool,
}

/// What is being compiled, and for what.
#[derive(Clone, Copy)]
struct Job<'a> {
    module: &'a ir::Module,
    number: u32,
    function: &'a ir::Function,
    module_abi: &'a ModuleAbi,
    abi: &'a FunctionAbi,
    target: &'a Target,
    options: Options,
}

/// Keeps its buffers from one function to the next.
#[derive(Default)]
pub struct Selector {
    shaper: shape::Shaper,
    shape: shape::Shape,
    graph: graph::Graph,
    legaliser: legalise::Buffers,
    analysis: analyse::Analysis,
    emitter: emit::Buffers,
}

impl Selector {
    /// Replaces the contents of `output` with the machine IR of function `number`.
    pub fn run(
        &mut self,
        module: &ir::Module,
        number: u32,
        module_abi: &ModuleAbi,
        target: &Target,
        options: Options,
        output: &mut mir::Function,
    ) -> ir::Result<()> {
        let (function, abi) = (&module.functions[number as usize], &module_abi.functions[number as usize]);
        let job = Job { module, number, function, module_abi, abi, target, options };
        self.shaper.run(module, function, &mut self.shape)?;
        legalise::run(job, &self.shape, &mut self.graph, &mut self.legaliser)?;
        self.analysis.run(job, &self.shape, &mut self.graph);
        emit::run(job, &self.shape, &self.graph, &self.analysis, &mut self.emitter, output)
    }
}
