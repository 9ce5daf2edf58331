//! Shares jobs out among threads that each own their buffers.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{panic, thread};

/// Runs `job` on each item, and gives the results in the items' order.
///
/// `workers` grows to one for each thread, and keeps them for the next call. With no number of `threads`, there is one
/// for each processor. The calling thread is one of them.
pub fn map<W, I, R>(
    workers: &mut Vec<W>,
    threads: Option<NonZero<usize>>,
    items: &[I],
    job: impl Fn(&mut W, &I) -> R + Sync,
) -> Vec<R>
where
    W: Default + Send,
    I: Sync,
    R: Send,
{
    let available = || threads.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZero::get);
    let threads = if items.len() > 1 { available().min(items.len()) } else { 1 };
    workers.resize_with(workers.len().max(threads), W::default);
    let next = AtomicUsize::new(0);
    let work = |worker: &mut W| {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        indices.map_while(|index| Some((index, job(worker, items.get(index)?)))).collect::<Vec<_>>()
    };
    let (own, others) = workers[..threads].split_at_mut(1);
    let mut results = thread::scope(|scope| {
        // If the system refuses a thread, the rest do its share.
        let spawn = |worker| thread::Builder::new().spawn_scoped(scope, || work(worker)).ok();
        let helpers: Vec<_> = others.iter_mut().filter_map(spawn).collect();
        let mut results = work(&mut own[0]);
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|payload| panic::resume_unwind(payload)));
        }
        results
    });
    results.sort_unstable_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}
