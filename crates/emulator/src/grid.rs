//! Runs the work-groups of a launch, with the results of running them one after the other.
//!
//! Other threads run the later groups on copies of memory. A copy's writes count only if nothing that it read was
//! changed by the groups before its own; otherwise its groups are run again, in their turn.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::dispatch::Dispatch;
use crate::group::Runner;
use crate::memory::Memory;
use crate::timing::ComputeUnit;
use crate::{Error, MAX_MEMORY_BYTES, Options, Report, Result};

/// The instructions that a thread must be expected to execute for each kilobyte that it copies, and in any case.
const WORK_PER_KILOBYTE: u64 = 100;
const LEAST_WORK: u64 = 20_000;

pub(crate) fn run(dispatch: &Dispatch, memory: &mut Memory, options: &mut Options) -> Result<Report> {
    let groups = dispatch.groups();
    let (waves, limit) = (groups.saturating_mul(dispatch.waves_per_group.into()), options.instruction_limit);
    if waves > limit {
        return Err(Error::Launch(format!("the launch has more waves than the limit of {limit} instructions")));
    }
    let threads = if options.trace.is_some() || options.counts_cycles { 1 } else { options.threads as u64 };
    let mut runner = Runner::new(dispatch, limit);
    runner.timing = options.counts_cycles.then(|| ComputeUnit::new(dispatch));
    runner.run(0, memory, options.trace.as_mut())?;

    let size = memory.size() as u64;
    let worthwhile = runner.executed.saturating_mul(groups - 1) / (LEAST_WORK + size / 1024 * WORK_PER_KILOBYTE);
    let threads = threads.min(groups - 1).min(worthwhile).min(MAX_MEMORY_BYTES / 2 / size);
    if threads > 1 {
        run_in_parallel(&mut runner, 1..groups, threads, memory)?;
    } else {
        (1..groups).try_for_each(|group| runner.run(group, memory, options.trace.as_mut()))?;
    }
    Ok(Report { waves, instructions: runner.executed, cycles: runner.timing.map(ComputeUnit::finish) })
}

fn run_in_parallel(runner: &mut Runner, groups: Range<u64>, threads: u64, memory: &mut Memory) -> Result<()> {
    let each = (groups.end - groups.start).div_ceil(threads);
    let share = |thread: u64| groups.start + thread * each..(groups.start + (thread + 1) * each).min(groups.end);
    let (dispatch, limit) = (runner.dispatch, runner.limit);
    let (original, is_cancelled) = (&memory.clone(), &AtomicBool::new(false));
    let speculate = |groups: Range<u64>| {
        let (mut runner, mut copy) = (Runner::new(dispatch, limit), original.speculative_copy());
        for group in groups {
            if is_cancelled.load(Ordering::Relaxed) {
                return None;
            }
            runner.run(group, &mut copy, None).ok()?;
        }
        Some((copy, runner.executed))
    };
    std::thread::scope(|scope| {
        let helpers: Vec<_> =
            (1..threads).map(|thread| (thread, scope.spawn(move || speculate(share(thread))))).collect();
        let finish = || {
            share(0).try_for_each(|group| runner.run(group, memory, None))?;
            for (thread, helper) in helpers {
                match helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)) {
                    Some((copy, executed)) if executed <= limit - runner.executed && memory.commit(original, &copy) => {
                        runner.executed += executed;
                    }
                    _ => share(thread).try_for_each(|group| runner.run(group, memory, None))?,
                }
            }
            Ok(())
        };
        finish().inspect_err(|_| is_cancelled.store(true, Ordering::Relaxed))
    })
}
