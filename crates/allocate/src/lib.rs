//! Instruction scheduling, spilling and register allocation.
//!
//! `Allocator::run` takes machine IR in SSA form, each instruction of which has an encoding. It leaves physical
//! registers, and no phis, `p_copy` or `p_tuple`.
//!
//! | Step | Module | Does |
//! |---|---|---|
//! | 1 | `guards`, `prepare`, `recompute` | shares constants, copies misaligned operands, and remakes cheap values |
//! | 2 | `liveness` | finds what is live between blocks: scalars along the wave's edges, vectors along the lanes' |
//! | 3 | `schedule` | orders each block for latency, within the registers that occupancy allows |
//! | 4 | `ranges`, `coalesce` | builds live ranges, and bundles the values that should share registers |
//! | 5 | `assign` | gives each bundle one place for life, or else moves values out of each other's way |
//! | 6 | `plan`, `accumulators`, `spill` | only if that failed: lowers the pressure, and goes back to step 4 |
//! | 7 | `rewrite`, `moves`, `frame` | writes physical registers, moves, spill code and the prologue |
//! | 8 | `verify` | only on request: runs the result on symbols |

mod accumulators;
mod assign;
mod calls;
mod coalesce;
mod columns;
mod constraints;
mod frame;
mod guards;
mod interface;
mod liveness;
mod moves;
mod plan;
mod prepare;
mod ranges;
mod recompute;
mod register_set;
mod rewrite;
mod schedule;
mod sparse_set;
mod spill;
mod table;
mod timeline;
mod values;
mod verify;

use accumulators::Accumulators;
use assign::{Assignment, Context, File, Order, Repair, Subject};
use calls::Calls;
use coalesce::Bundles;
use frame::Layout;
use guards::Guards;
pub use interface::*;
use liveness::Liveness;
use plan::{Budget, Plan};
use prepare::Preparer;
use ranges::Ranges;
use recompute::Recomputer;
pub use register_set::RegisterSet;
use rewrite::{Decisions, Rewriter};
use schedule::Scheduler;
use spill::{Goal, Spiller};
use values::{Bank, Storage, Storages};
use wavefold_isa::Target;
use wavefold_mir::{FRAME_POINTER, Function};

/// A wave is worth one more move among so many instructions.
const INSTRUCTIONS_FOR_A_MOVE: usize = 64;

#[derive(Default)]
pub struct Allocator {
    guards: Guards,
    preparer: Preparer,
    recomputer: Recomputer,
    calls: Calls,
    liveness: Liveness,
    scheduler: Scheduler,
    storages: Storages,
    ranges: Ranges,
    bundles: Bundles,
    assignment: Assignment,
    repair: Repair,
    accumulators: Accumulators,
    spiller: Spiller,
    rewriter: Rewriter,
}

impl Allocator {
    /// `callees` is indexed by function number. One that is not compiled yet, as under recursion, is `None`.
    pub fn run(
        &mut self,
        function: &mut Function,
        target: &Target,
        limits: &Limits,
        callees: &[Option<Usage>],
    ) -> Result<Usage, Error> {
        self.storages.truncate(0);
        if !function.is_kernel {
            prepare::carry_return_address(function);
        }
        self.calls.gather(function, callees);
        self.guards.run(function);
        self.liveness.compute(function)?;
        if self.preparer.run(function, target, &self.liveness.values) {
            self.liveness.compute(function)?;
        }
        let mut plan = Plan::new(function, target, limits);
        if self.recomputer.run(function, &self.liveness, plan.allowed(File::Vgpr).count()) {
            self.liveness.compute(function)?;
        }
        let mut budget = self.schedule(function, target, limits, &mut plan);
        // The scheduled function, kept if it may be needed again.
        let mut unspilled = None;
        loop {
            if unspilled.is_none() && (plan.spills() || limits.verify) {
                unspilled = Some(function.clone());
            }
            if plan.spills() {
                self.spill(function, target, &mut plan)?;
            }
            let scheduled_for = budget.pressure;
            if self.assign(function, target, &mut plan, &mut budget)? {
                break;
            }
            if let Some(unspilled) = &unspilled {
                function.clone_from(unspilled);
            }
            if budget.pressure != scheduled_for {
                self.scheduler.order(function, budget.pressure);
                unspilled = None;
            }
        }
        self.scheduler.finish(function);
        let layout = self.lay_out(function, &plan);
        let decisions = Decisions {
            values: &self.liveness.values,
            locations: &self.assignment.locations,
            phi_registers: &self.ranges.phi_registers,
            calls: &self.calls,
            layout,
        };
        let uses_vcc = self.rewriter.run(function, target, limits, &decisions);
        function.frame_bytes = layout.bytes();
        let mut usage = self.usage(function, &plan, &layout, uses_vcc);
        if let Some(setup) = limits.scratch_setup.filter(|_| usage.scratch_bytes > 0 || usage.is_recursive) {
            usage.sgprs = usage.sgprs.max(setup.wave_offset + 1);
        }
        if let Some(original) = unspilled.filter(|_| limits.verify) {
            verify::verify(&original, function, target, &usage, callees)?;
        }
        Ok(usage)
    }

    fn schedule(&mut self, function: &mut Function, target: &Target, limits: &Limits, plan: &mut Plan) -> Budget {
        let most_waves = target.occupancy(self.calls.callees.vgprs, 0);
        let ample = Budget::for_waves(most_waves, target, plan).pressure;
        let least = self.scheduler.analyse(function, target, &self.liveness, ample);
        for (file, pressure) in [File::Sgpr, File::Vgpr].into_iter().zip(least) {
            plan.expect_pressure(file, pressure);
        }
        let mut budget = Budget::choose(least[1], most_waves, target, limits, plan);
        let mut duration = self.scheduler.order(function, budget.pressure);
        // A wave is worth giving up if the others then get clearly more done.
        while let Some(roomier) =
            budget.with_a_wave_less(target, plan).filter(|_| 3 * duration.starved > duration.total)
        {
            let faster = self.scheduler.order(function, roomier.pressure);
            if 8 * faster.total * u64::from(budget.waves) > 7 * duration.total * u64::from(roomier.waves) {
                self.scheduler.order(function, budget.pressure);
                break;
            }
            (budget, duration) = (roomier, faster);
        }
        // What lives across a call goes above the callee's registers, whatever the order.
        budget.goal = budget.goal.filter(|_| function.calls.is_empty() && !plan.has_vector_temporary());
        budget
    }

    /// Tells whether everything got a place. If not, `plan` says what to spill, or `budget` has been tightened.
    fn assign(
        &mut self,
        function: &mut Function,
        target: &Target,
        plan: &mut Plan,
        budget: &mut Budget,
    ) -> Result<bool, Error> {
        self.ranges.build(function, target, &self.liveness, &mut self.storages, budget.pressure);
        self.bundles.coalesce(&mut self.ranges, target, &self.storages);
        let context = &mut Context { ranges: &self.ranges, bundles: &mut self.bundles, clobbers: &self.calls.clobbers };
        let assignment = &mut self.assignment;
        assignment.begin(context);
        assignment.assign_scalar_slots(context);
        plan.make_room_for_lanes(with_spare(assignment.lanes).div_ceil(target.wave_size()));
        let (attempt, mut fits) = (*plan, true);
        for file in [File::Sgpr, File::Vgpr, File::Agpr] {
            let subject = Subject { function, target, liveness: &self.liveness, storages: &self.storages };
            let may_repair = file == File::Vgpr && function.calls.is_empty();
            // After spilling the file is so full that the plain orders are not worth trying.
            let is_crowded = may_repair && attempt.has_vector_temporary();
            let mut fits_in = |allowed: RegisterSet, most_moves: usize| {
                let mut fits = |order| assignment.assign_registers(context, file, allowed, order);
                !is_crowded && (fits(Order::WidestFirst) || fits(Order::Layout))
                    || may_repair
                        && fits(Order::Loosely)
                        && self
                            .repair
                            .run(subject, assignment, context, allowed)
                            .is_some_and(|moves| moves <= most_moves)
            };
            let allowed = attempt.allowed(file);
            if let Some(goal) = budget.goal.filter(|_| file == File::Vgpr) {
                let within_goal = allowed & RegisterSet::below(goal.saturating_sub(plan.lane_registers));
                if fits_in(within_goal, function.insts.len() / INSTRUCTIONS_FOR_A_MOVE) {
                    continue;
                }
                if budget.tighten() {
                    return Ok(false);
                }
            }
            if (file != File::Agpr || attempt.has_vector_temporary()) && !fits_in(allowed, usize::MAX) {
                plan.spill_more(file, function, target)?;
                fits = false;
            }
        }
        if fits {
            let spare = if plan.has_vector_temporary() { plan.allowed(File::Agpr) } else { RegisterSet::EMPTY };
            assignment.assign_vector_slots(context, spare);
            assignment.finish(context);
            if assignment.needs_repair() {
                self.repair.apply(function);
            }
        }
        Ok(fits)
    }

    fn spill(&mut self, function: &mut Function, target: &Target, plan: &mut Plan) -> Result<(), Error> {
        self.storages.truncate(0);
        if plan.has_vector_temporary() && plan.allowed(File::Agpr) != RegisterSet::EMPTY {
            let budget =
                plan.allowed(File::Agpr).count().saturating_sub(8 * plan.slack[File::Agpr as usize].unwrap_or(0));
            self.liveness.compute(function)?;
            self.accumulators.run(function, &self.liveness.values, &mut self.storages, budget);
        }
        self.liveness.compute(function)?;
        for (bank, storage) in
            [(Bank::Scalar, Storage::Register), (Bank::Vector, Storage::Accumulator), (Bank::Vector, Storage::Register)]
        {
            let file = File::holding(bank, storage);
            let Some(slack) = plan.slack[file as usize] else { continue };
            let allowed = plan.allowed(file);
            let goal = Goal {
                bank,
                storage,
                limit: allowed.count().saturating_sub(slack),
                has_latency: file == File::Vgpr,
                allowed,
                clobbers: &self.calls.clobbers,
            };
            plan.spilled[file as usize] = self.spiller.run(function, target, &self.liveness, &mut self.storages, &goal);
            self.liveness.compute(function)?;
        }
        Ok(())
    }

    fn lay_out(&self, function: &Function, plan: &Plan) -> Layout {
        let [scalars, vectors] = [0, 1].map(|file| self.assignment.used[file] | self.calls.pinned[file]);
        let paging = if plan.pages > 0 { plan.exec_temporary()..plan.exec_temporary() + 3 } else { 0..0 };
        let scalars = scalars | RegisterSet::range(paging);
        let above_own = vectors.end() + u32::from(plan.has_vector_temporary());
        let above_callees = above_own.max(self.calls.callees.vgprs);
        let fits_above_callees = above_callees + plan.lane_registers <= plan.available[File::Vgpr as usize].end();
        let mut layout = Layout {
            is_kernel: function.is_kernel,
            object_bytes: function.frame_bytes,
            memory_dwords: with_spare(self.assignment.memory_dwords),
            lanes: with_spare(self.assignment.lanes),
            first_lane_register: if fits_above_callees { above_callees } else { above_own },
            lane_registers: plan.lane_registers,
            pages: plan.pages,
            exec_temporary: plan.exec_temporary(),
            saves_lanes_at_calls: false,
            scalar_temporary: (plan.available[File::Sgpr as usize] & !scalars).first().unwrap_or(0),
            vector_temporary: vectors.end(),
        };
        let clobbered = self.calls.callees.clobbers[File::Vgpr as usize];
        layout.saves_lanes_at_calls = clobbered & layout.lane_register_set() != RegisterSet::EMPTY;
        layout
    }

    fn usage(&self, function: &Function, plan: &Plan, layout: &Layout, uses_vcc: bool) -> Usage {
        let mut clobbers = [0, 1, 2].map(|file| self.assignment.used[file] | self.calls.pinned[file]);
        if plan.spills() {
            clobbers[File::Sgpr as usize].insert(layout.scalar_temporary);
        }
        if plan.pages > 0 {
            clobbers[File::Sgpr as usize] |= RegisterSet::range(layout.exec_temporary..layout.exec_temporary + 3);
        }
        if plan.has_vector_temporary() {
            clobbers[File::Vgpr as usize].insert(layout.vector_temporary);
        }
        let has_frame_pointer = !function.is_kernel || !function.calls.is_empty();
        let mut usage = Usage {
            sgprs: clobbers[0].end().max(if has_frame_pointer { FRAME_POINTER + 1 } else { 0 }),
            vgprs: (clobbers[1] | layout.lane_register_set()).end(),
            agprs: clobbers[2].end(),
            uses_vcc,
            spilled_sgprs: plan.spilled[0],
            spilled_vgprs: plan.spilled[1] + plan.spilled[2],
            clobbers,
            ..Usage::default()
        };
        usage.include(&self.calls.callees);
        usage.scratch_bytes += if self.calls.need_scratch() { layout.stride() } else { layout.bytes() };
        usage
    }
}

/// Slots come with one more, through which a cycle of moves can go.
fn with_spare(slots: u32) -> u32 {
    slots + slots.min(1)
}
