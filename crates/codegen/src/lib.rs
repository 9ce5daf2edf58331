//! The pipeline from an IR module to a code object.
//!
//! Callable functions are compiled first, one by one, because a caller's registers depend on its callees'. Kernels are
//! called by nobody, so they then compile in parallel. Nothing depends on which thread takes which.

mod link;
pub mod parallel;
mod prologue;
mod target;
mod trace;

use std::num::NonZero;

use wavefold_abi::{FunctionAbi, ModuleAbi};
use wavefold_allocate::{Allocator, Limits, ScratchSetup, Usage};
use wavefold_finish::{Code, Finisher};
use wavefold_fold::Folder;
use wavefold_ir::{self as ir, Diagnostic, Module, Result};
use wavefold_isa::{Feature, Target};
use wavefold_mir as mir;
use wavefold_object::{Metadata, Object};
use wavefold_select::Selector;
use wavefold_simplify::Simplifier;

use crate::link::Linker;
pub use crate::target::choose_target;
pub use crate::trace::{Debugging, Stage, Trace};

/// Below this many instructions in a module's kernels, starting a thread costs more than it saves.
const PARALLEL_INSTRUCTIONS: usize = 2000;

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub target: &'a Target,
    pub fuse_multiply_add: bool,
    /// `None` is one for each processor.
    pub threads: Option<NonZero<usize>>,
    pub debugging: &'a Debugging,
}

/// Owns the buffers of all stages, so that compiles after the first hardly allocate.
#[derive(Default)]
pub struct Pipeline {
    simplifier: Simplifier,
    verifier: ir::Verifier,
    workers: Vec<Worker>,
    object: Object,
}

impl Pipeline {
    pub fn run(&mut self, module: &mut Module, options: Options, trace: &mut Trace) -> Result<(&Object, Metadata)> {
        let Options { target, debugging, .. } = options;
        trace.instructions += module.functions.iter().map(|function| function.layout.len() as u64).sum::<u64>();
        trace.print(Stage::Read, debugging, "the module", &*module);

        let is_native = |inst: &_, space| wavefold_select::has_native_atomic(target, inst, space);
        trace.time(Stage::Simplify, debugging, || self.simplifier.run(module, &is_native))?;
        trace.print(Stage::Simplify, debugging, "the module", &*module);
        if debugging.verify {
            self.verifier.run(module).map_err(|error| error.note("this is a fault in the stage `simplify`"))?;
        }

        let module = &*module;
        let abi = &trace.time(Stage::Abi, debugging, || ModuleAbi::new(module, target))?;

        let mut code: Vec<_> = module.functions.iter().map(|_| None).collect();
        let mut usage = vec![None; module.functions.len()];
        let (kernels, callable): (Vec<u32>, Vec<u32>) =
            abi.order.iter().partition(|&&number| module.functions[number as usize].is_kernel);
        for numbers in callable.chunks(1).chain([&kernels[..]]) {
            let size: usize = numbers.iter().map(|&number| module.functions[number as usize].layout.len()).sum();
            let threads = if size < PARALLEL_INSTRUCTIONS { Some(NonZero::<usize>::MIN) } else { options.threads };
            let results = parallel::map(&mut self.workers, threads, numbers, |worker, &number| {
                let mut trace = Trace::default();
                (worker.compile(module, abi, number, &usage, options, &mut trace), trace)
            });
            for (&number, (result, own_trace)) in numbers.iter().zip(results) {
                trace.add(own_trace);
                (code[number as usize], usage[number as usize]) = Some(result?).unzip();
            }
        }

        let linker = Linker { module, abi, target, code: &code, usage: &usage };
        let metadata = trace.time(Stage::Link, debugging, || linker.run(&mut self.object))?;
        Ok((&self.object, metadata))
    }
}

/// The stages that work on one function.
#[derive(Default)]
struct Worker {
    function: mir::Function,
    selector: Selector,
    folder: Folder,
    allocator: Allocator,
    finisher: Finisher,
}

impl Worker {
    fn compile(
        &mut self,
        module: &Module,
        abi: &ModuleAbi,
        number: u32,
        callees: &[Option<Usage>],
        options: Options,
        trace: &mut Trace,
    ) -> Result<(Code, Usage)> {
        let function = &mut self.function;
        let Options { target, fuse_multiply_add, debugging, .. } = options;
        let source = &module.functions[number as usize];
        let refuse = |error: &dyn std::fmt::Display| {
            Diagnostic::error(source.position, format!("in `{}`: {error}", source.name.escape_debug()))
        };
        let inspect = |stage: Stage, function: &mir::Function, trace: &mut Trace| {
            trace.print(stage, debugging, &source.name, function);
            if debugging.verify && stage != Stage::Allocate {
                let note = || format!("this is a fault in the stage `{}`", stage.name());
                mir::verify(function, target).map_err(|violation| refuse(&violation).note(note()))?;
            }
            Result::Ok(())
        };

        function.clear();
        let selection = wavefold_select::Options { fuse_multiply_add };
        trace.time(Stage::Select, debugging, || self.selector.run(module, number, abi, target, selection, function))?;
        inspect(Stage::Select, function, trace)?;

        if debugging.explain || debugging.record_folds {
            trace.note_folds(debugging, &source.name, self.folder.run_logged(function, target));
        } else {
            trace.time(Stage::Fold, debugging, || self.folder.run(function, target));
        }
        inspect(Stage::Fold, function, trace)?;
        function.mark_origins();

        let limits = limits(&abi.functions[number as usize], source.is_kernel, options);
        let usage = trace.time(Stage::Allocate, debugging, || self.allocator.run(function, target, &limits, callees));
        inspect(Stage::Allocate, function, trace)?;
        let usage = usage.map_err(|error| refuse(&error))?;

        self.finisher.is_trusting = !debugging.verify;
        let code = trace.time(Stage::Finish, debugging, || self.finisher.run(function, target));
        Ok((code.map_err(|error| refuse(&error))?, usage))
    }
}

fn limits(abi: &FunctionAbi, is_kernel: bool, options: Options) -> Limits {
    let wavefold_abi::Limits { vector_registers, scalar_registers, waves } = abi.limits;
    let scratch_setup = (is_kernel && !options.target.has(Feature::ArchitectedFlatScratch))
        .then(|| ScratchSetup { flat_scratch_init: abi.flat_scratch_init(), wave_offset: abi.wave_offset() });
    Limits { vector_registers, scalar_registers, waves, scratch_setup, verify: options.debugging.verify }
}
