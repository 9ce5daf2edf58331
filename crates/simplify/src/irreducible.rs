//! Gives every cycle one entry, without duplicating code.
//!
//! With the back edges of natural loops left out, what is still strongly connected has several entries. All edges to
//! those go through a new block instead, which switches on where the edge was going; it is the header of a natural
//! loop. That changes no dominance among the old blocks, so only the entries' phis need care. Cycles inside such a
//! region are found in the next round.

use rustc_hash::FxHashMap;
use wavefold_ir::graph::{Lists, NONE};
use wavefold_ir::{BlockId, Diagnostic, Function, Inst, Op, Result, Type, Value};

use crate::edit::{Edit, Writer, jump};
use crate::flow::Flow;

const MAX_ROUNDS: usize = 64;
/// The most phi entries that one dispatch block may have.
const MAX_PHI_ENTRIES: usize = 1 << 22;

pub(crate) fn run(function: &mut Function, flow: &mut Flow) -> Result<()> {
    for _ in 0..MAX_ROUNDS {
        if flow.loops.is_reducible() {
            return Ok(());
        }
        let components = components(flow);
        let is_entry = |&block: &u32| {
            forward_edges(flow, block).any(|from| components[from as usize] != components[block as usize])
        };
        let mut entries = Lists::default();
        let found = flow.dominators.order().iter().copied().filter(is_entry);
        entries.group(components.len(), found.map(|block| (components[block as usize], block)));
        for component in 0..components.len() as u32 {
            if entries.get(component).len() > 1 {
                dispatch(function, flow, entries.get(component))?;
            }
        }
        flow.compute(function);
    }
    Err(too_tangled(function, format!("are nested over {MAX_ROUNDS} deep")))
}

fn too_tangled(function: &Function, how: String) -> Diagnostic {
    Diagnostic::error(function.position, format!("the loops with several entries in `{}` {how}", function.name))
}

/// The reachable predecessors of a block that do not close a natural loop, each once.
fn forward_edges(flow: &Flow, block: u32) -> impl Iterator<Item = u32> + Clone {
    let distinct = flow.graph.predecessors(block).chunk_by(|left, right| left == right).map(|run| run[0]);
    distinct.filter(move |&from| flow.dominators.is_reachable(from) && !flow.dominators.dominates(block, from))
}

/// For each block, the first block of its strongly connected component, by Kosaraju's algorithm.
fn components(flow: &Flow) -> Vec<u32> {
    let mut components = vec![NONE; flow.graph.nodes()];
    let mut work = Vec::new();
    for &first in flow.dominators.order() {
        work.push(first);
        while let Some(block) = work.pop() {
            if components[block as usize] == NONE {
                components[block as usize] = first;
                work.extend(forward_edges(flow, block));
            }
        }
    }
    components
}

fn dispatch(function: &mut Function, flow: &Flow, entries: &[u32]) -> Result<()> {
    let edge_count: usize = entries.iter().map(|&entry| flow.graph.predecessors(entry).len()).sum();
    let phi_count: usize = entries.iter().map(|&entry| function.phis(BlockId(entry)).len()).sum();
    if edge_count * phi_count > MAX_PHI_ENTRIES {
        return Err(too_tangled(function, format!("need over {MAX_PHI_ENTRIES} phi entries")));
    }
    let header = function.add_block();
    let mut writer = Writer::new(function);
    let numbers: Vec<Value> = (0..entries.len() as u32).map(|number| writer.number(number)).collect();
    // Each edge gets a block of its own, because one branch may lead to two entries.
    let (mut edges, mut detours) = (Vec::new(), FxHashMap::<u32, FxHashMap<u32, u32>>::default());
    for (number, &entry) in entries.iter().enumerate() {
        for from in forward_edges(flow, entry) {
            let via = writer.function.add_block();
            writer.open(via);
            writer.emit(jump(header));
            detours.entry(from).or_default().insert(entry, via);
            edges.push((number, from, via));
        }
    }
    for (from, vias) in detours {
        writer.function.map_blocks(writer.function.last_in(from), |to| vias.get(&to.0).map_or(to, |&via| BlockId(via)));
    }
    writer.open(header);
    let args = writer.function.add_list(0, edges.iter().flat_map(|&(number, _, via)| [via, numbers[number].0]));
    let target = writer.emit(Inst::new(Op::Phi, Type::I32, args));
    for (number, &entry) in entries.iter().enumerate() {
        for phi in writer.function.phis(BlockId(entry)).to_vec() {
            let function = &mut *writer.function;
            let (ty, undef) = (function[phi].ty, function.add_undef(function[phi].ty));
            let value =
                |to: usize, from| (to == number).then(|| function.value_from(phi, from)).flatten().unwrap_or(undef);
            let moved: Vec<u32> = edges.iter().flat_map(|&(to, from, via)| [via, value(to, from).0]).collect();
            let args = function.add_list(0, moved);
            let merged = writer.emit(Inst::new(Op::Phi, ty, args));

            let stays = |from| !flow.dominators.is_reachable(from) || flow.dominators.dominates(entry, from);
            writer.function.filter_phi(phi, |_, from, value| stays(from).then_some(value));
            let kept = [writer.function.list(&writer.function[phi]), &[header, merged.0]].concat();
            writer.function[phi].args = writer.function.add_list(0, kept);
        }
    }
    let cases = entries.iter().zip(&numbers).skip(1).flat_map(|(&entry, number)| [number.0, entry]);
    let args = writer.function.add_list(target.0, std::iter::once(entries[0]).chain(cases));
    writer.emit(Inst::new(Op::Switch, Type::VOID, args));
    Ok(())
}
