//! The target-neutral middle end. It gives the selector a small set of constructs, and does for unoptimised input what
//! LLVM's optimiser would have done to its calls, variables, loops and memory accesses.
//!
//! Needs a verified module. Leaves one in which:
//! - small, `alwaysinline` and once-called functions are inlined, and those that no kernel reaches have no body;
//! - variables are SSA values wherever their addresses allow it;
//! - an access is flat only if its address space cannot be told;
//! - there is no `MemCopy`, `MemMove` or `MemSet`, and no intrinsic that needs a loop, a branch or a stack pointer;
//! - there is no atomic operation that the target lacks, and no call through a pointer to a known function;
//! - one lane makes an atomic update for its wave where all would make it in one place;
//! - every cycle has one entry;
//! - a global load that no write can precede is `UNCLOBBERED`.
//!
//! A survey of each function tells which passes have work, so optimised input is only looked at, not rewritten.

mod addresses;
mod alias;
mod atomics;
mod bulk_memory;
mod calls;
mod clean;
mod duplicate;
mod edit;
mod effects;
mod expand;
mod flow;
mod forward;
mod indirect;
mod inline;
mod irreducible;
mod promote;
mod spaces;
mod survey;
mod trip_count;
mod unclobbered;
mod unroll;
mod wave_atomics;

use wavefold_ir::{Function, Inst, Module, Result};

use calls::CallPlan;
use effects::Effect;
use flow::Flow;
use promote::Arrays;
use survey::Survey;

/// Each round of promotion or unrolling can uncover work for another, one level of pointers or loops further out.
const ROUNDS: usize = 8;

/// Whether the target has an instruction for an `AtomicRmw` of 32 or 64 bits, in an address space.
pub type IsNative<'a> = &'a dyn Fn(&Inst, u16) -> bool;

#[derive(Default)]
pub struct Simplifier {
    plan: CallPlan,
    /// By function number.
    effects: Vec<Effect>,
    passes: Passes,
}

#[derive(Default)]
struct Passes {
    /// Both describe the function as it is between two passes.
    flow: Flow,
    survey: Survey,
    addresses: addresses::Addresses,
    aliases: alias::Aliases,
    cleaner: clean::Cleaner,
    duplicator: duplicate::Duplicator,
    forwarder: forward::Forwarder,
    promoter: promote::Promoter,
    spaces: spaces::SpaceInference,
    unroller: unroll::Unroller,
}

/// What a pass may know of the rest of the module.
#[derive(Clone, Copy)]
struct Context<'a> {
    module: &'a Module,
    effects: &'a [Effect],
}

impl Simplifier {
    pub fn run(&mut self, module: &mut Module, is_native: IsNative) -> Result<()> {
        indirect::run(module);
        expand::run(module);
        let (mut with_atomics, mut has_frames) = (Vec::new(), false);
        self.effects.clear();
        self.effects.extend(module.functions.iter().map(Effect::of_calling));
        self.plan.compute(module);
        while let Some(number) = self.plan.next_function() {
            let mut function = std::mem::take(&mut module.functions[number]);
            let has_inlined = inline::run(&mut function, number, module, &self.plan);
            let result = self.passes.run(&mut function, Context { module, effects: &self.effects }, has_inlined);
            self.plan.decide(number, &function);
            module.functions[number] = function;
            result?;
            has_frames |= self.passes.survey.has_allocas;
            with_atomics.extend(self.passes.survey.has_atomics.then_some(number));
        }
        self.plan.drop_unneeded_bodies(module);
        // Last, when inlining has told all that can be known of their address spaces.
        for number in with_atomics {
            let mut function = std::mem::take(&mut module.functions[number]);
            wave_atomics::run(&mut function, module, is_native);
            atomics::run(&mut function, module, is_native, has_frames);
            module.functions[number] = function;
        }
        Ok(())
    }
}

impl Passes {
    fn run(&mut self, function: &mut Function, context: Context, has_inlined: bool) -> Result<()> {
        self.flow.compute(function);
        irreducible::run(function, &mut self.flow)?;
        self.survey = Survey::of(function);
        if has_inlined
            || self.survey.is_untidy(function, &self.flow)
            || self.survey.has_allocas && self.promoter.has_work(function, context, &self.flow)
        {
            self.clean(function, context);
            self.optimise(function, context);
        }
        if self.survey.has_bulk_memory {
            bulk_memory::expand_all(function);
            self.clean(function, context);
            self.infer_spaces(function, context);
        }
        if function.is_kernel && self.survey.has_unmarked_loads {
            self.aliases.compute(function, context, &self.flow);
            unclobbered::run(function, &self.flow, &self.aliases);
        }
        Ok(())
    }

    fn optimise(&mut self, function: &mut Function, context: Context) {
        self.promote(function, context, Arrays::Keep);
        for _ in 0..2 {
            if self.duplicator.thread_branches(function, &self.flow) {
                self.repair(function, context);
            }
        }
        for _ in 0..ROUNDS {
            if !self.unroller.unroll_fully(function, &self.flow) {
                break;
            }
            self.clean(function, context);
            self.promote(function, context, Arrays::Keep);
        }
        self.promote(function, context, Arrays::MakeVectors);
        self.infer_spaces(function, context);
        if self.duplicator.rotate_loops(function, context, &mut self.flow) {
            self.repair(function, context);
        }
        self.addresses.bound_counters(function, &self.flow);
        if self.unroller.unroll_partly(function, &self.flow) {
            self.clean(function, context);
        }
        if self.addresses.split(function, &self.flow) {
            self.clean(function, context);
        }
        self.aliases.compute(function, context, &self.flow);
        if self.forwarder.run(function, &self.flow, &self.aliases) {
            self.clean(function, context);
        }
    }

    fn clean(&mut self, function: &mut Function, context: Context) {
        self.cleaner.run(function, context, &mut self.flow);
        self.survey = Survey::of(function);
    }

    fn infer_spaces(&mut self, function: &mut Function, context: Context) {
        if self.survey.has_flat_accesses && self.spaces.run(function, &self.flow) {
            self.clean(function, context);
        }
    }

    fn promote(&mut self, function: &mut Function, context: Context, arrays: Arrays) {
        for _ in 0..ROUNDS {
            if self.survey.has_bulk_memory {
                bulk_memory::expand_small(function);
            }
            if !self.survey.has_allocas || !self.promoter.run(function, context, &self.flow, arrays) {
                break;
            }
            self.clean(function, context);
        }
    }

    /// Brings the values that duplication has put in variables back into SSA form.
    fn repair(&mut self, function: &mut Function, context: Context) {
        self.flow.compute(function);
        self.promoter.run(function, context, &self.flow, Arrays::Keep);
        self.clean(function, context);
    }
}
