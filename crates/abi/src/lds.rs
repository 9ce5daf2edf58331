//! Gives each LDS variable its address.
//!
//! A variable that a callable function uses has one address in all kernels, and those come first. Each kernel's other
//! variables follow, the most aligned first. All dynamic variables of a kernel start together, after the static ones.

use std::cmp::Reverse;

use wavefold_ir::{Diagnostic, Global, Module, Result};
use wavefold_isa::Target;

use crate::ModuleAbi;
use crate::calls::CallGraph;

fn is_dynamic(global: &Global) -> bool {
    global.is_declaration && global.size == 0
}

/// Places `global` at or after `end`, and gives its address and its end. Sizes saturate, and are checked last.
fn place(global: &Global, end: u64) -> (u32, u64) {
    let address = end.checked_next_multiple_of(global.align.max(1).into()).unwrap_or(u64::MAX);
    (address as u32, address.saturating_add(global.size))
}

pub(crate) fn lay_out(abi: &mut ModuleAbi, module: &Module, calls: &CallGraph, target: &Target) -> Result<()> {
    let global = |number: u32| &module.globals[number as usize];
    abi.shared_addresses = vec![None; module.globals.len()];
    let roots = if calls.kernels.is_empty() { &calls.order } else { &calls.kernels };
    // Pairs of a variable and a kernel that uses it, in the order in which they are placed.
    let mut users = Vec::new();
    let mut visited_by = vec![u32::MAX; module.functions.len()];
    for &root in roots {
        let mut pending = vec![root];
        while let Some(function) = pending.pop() {
            let uses = &calls.uses[function as usize];
            if std::mem::replace(&mut visited_by[function as usize], root) != root {
                users.extend(uses.lds.iter().map(|&variable| (variable, root)));
                pending.extend(uses.callees.iter().filter(|_| uses.callees_use_lds));
            }
        }
    }
    for &function in calls.order.iter().filter(|&&function| !module.functions[function as usize].is_kernel) {
        calls.uses[function as usize]
            .lds
            .iter()
            .for_each(|&variable| abi.shared_addresses[variable as usize] = Some(0));
    }
    users.sort_unstable_by_key(|&(variable, kernel)| {
        let is_own = abi.shared_addresses[variable as usize].is_none();
        (is_dynamic(global(variable)), is_own, Reverse(global(variable).align), variable, kernel)
    });
    users.dedup();

    let mut ends = vec![0; module.functions.len()];
    let (fixed, dynamic) = users.split_at(users.partition_point(|&(variable, _)| !is_dynamic(global(variable))));
    for users in fixed.chunk_by(|a, b| a.0 == b.0) {
        let variable = users[0].0;
        if let Some(shared) = &mut abi.shared_addresses[variable as usize] {
            let start = users.iter().map(|&(_, kernel)| ends[kernel as usize]).max().unwrap_or(0);
            let (address, end) = place(global(variable), start);
            *shared = address;
            users.iter().for_each(|&(_, kernel)| ends[kernel as usize] = end);
            continue;
        }
        for &(_, kernel) in users {
            let (address, end) = place(global(variable), ends[kernel as usize]);
            abi.functions[kernel as usize].lds_addresses.push((variable, address));
            ends[kernel as usize] = end;
        }
    }
    place_dynamic(abi, module, dynamic, &mut ends);

    for &root in roots {
        let (function, bytes) = (&module.functions[root as usize], ends[root as usize]);
        if bytes > target.lds_bytes().into() {
            let (name, limit) = (function.name.escape_debug(), target.lds_bytes());
            let message = format!("`{name}` needs {bytes} bytes of LDS, and {target} has {limit}");
            return Err(Diagnostic::error(function.position, message));
        }
        abi.functions[root as usize].static_lds_bytes = bytes as u32;
        abi.functions[root as usize].lds_addresses.sort_unstable();
    }
    Ok(())
}

/// Kernels whose callees use dynamic LDS all start it at the same address, so that the callees can know it.
fn place_dynamic(abi: &mut ModuleAbi, module: &Module, users: &[(u32, u32)], ends: &mut [u64]) {
    for &(variable, kernel) in users {
        ends[kernel as usize] = place(&module.globals[variable as usize], ends[kernel as usize]).1;
        abi.functions[kernel as usize].uses_dynamic_lds = true;
    }
    let shared = users.iter().filter(|&&(variable, _)| abi.shared_addresses[variable as usize].is_some());
    let latest = shared.clone().map(|&(_, kernel)| ends[kernel as usize]).max().unwrap_or(0);
    let common = users.iter().fold(latest, |end, &(variable, _)| place(&module.globals[variable as usize], end).1);
    shared.for_each(|&(_, kernel)| ends[kernel as usize] = common);
    for &(variable, kernel) in users {
        match &mut abi.shared_addresses[variable as usize] {
            Some(address) => *address = common as u32,
            None => abi.functions[kernel as usize].lds_addresses.push((variable, ends[kernel as usize] as u32)),
        }
    }
}
