//! Decodes all the code that one entry point can reach, through branches, computed jumps and calls.
//!
//! A computed jump is followed where its address is the program counter plus constants. Any other `s_setpc_b64` is
//! taken for a return, and any other call may go to any function that is not a kernel.

use std::collections::{BTreeMap, BTreeSet};

use wavefold_isa::{Feature, Flags, Immediate, Inst, Kind, Op, Operand, Target, Type, Unit};
use wavefold_object::{CodeObject, Field, Kernel};

use crate::{Place, UnknownTarget};

/// Hardware that preloads kernel arguments starts this many bytes after the entry point.
const PRELOAD_PROLOGUE: u64 = 256;
/// No instruction is longer.
const MOST_WORDS: usize = 5;

/// Where an instruction can go, other than to the next one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer {
    None,
    Branch(u64),
    Jump(u64),
    Call(Option<u64>),
    Return,
    End,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub address: u64,
    /// The address of the next instruction.
    pub end: u64,
    pub inst: Inst,
    /// The other half of a dual-issue pair.
    pub second: Option<Box<Inst>>,
    pub transfer: Transfer,
    /// Only a call that could not be followed leads here.
    pub is_guessed: bool,
}

impl Node {
    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        std::iter::once(&self.inst).chain(self.second.as_deref())
    }
}

#[derive(Clone, Debug)]
pub struct Program<'a> {
    pub target: Target,
    pub kernel: Option<&'a Kernel>,
    pub entries: Vec<u64>,
    /// Where a call that could not be followed may go.
    pub guessed_callees: Vec<u64>,
    /// By address.
    pub nodes: Vec<Node>,
    /// Addresses that a path reaches, and that hold no instruction.
    pub dead_ends: BTreeSet<u64>,
}

/// Gives `visit` the program of each kernel, and then of each function that no kernel reaches.
pub fn for_each(object: &CodeObject, mut visit: impl FnMut(&mut Program)) -> Result<(), UnknownTarget> {
    let chip = Target::from_elf_flags(object.flags).ok_or(UnknownTarget(object.flags))?;
    let target_of = |kernel: Option<&Kernel>| match kernel {
        Some(kernel) if chip.has(Feature::Wave32) => {
            chip.with_feature("wavefrontsize32", kernel.descriptor.has(Field::WAVE32)).unwrap_or(chip)
        }
        _ => chip,
    };
    let mut unvisited: BTreeSet<u64> = object.functions().map(|function| function.address).collect();
    object.kernels.iter().for_each(|kernel| _ = unvisited.remove(&kernel.code.start));
    let callable: Vec<u64> = unvisited.iter().copied().collect();
    let mut kernels = object.kernels.iter();
    loop {
        let kernel = kernels.next();
        let Some(entry) = kernel.map(|kernel| kernel.code.start).or_else(|| unvisited.pop_first()) else {
            return Ok(());
        };
        let mut entries = vec![entry];
        let preloads = kernel.is_some_and(|kernel| kernel.descriptor.has(Field::PRELOAD_LENGTH));
        entries.extend(preloads.then_some(entry + PRELOAD_PROLOGUE));
        let target = target_of(kernel.or(object.kernels.first()));
        let mut program = Explorer { object, target, nodes: BTreeMap::new(), dead_ends: BTreeSet::new() }
            .explore(kernel, entries, &callable);
        program.nodes.iter().for_each(|node| _ = unvisited.remove(&node.address));
        visit(&mut program);
    }
}

impl Program<'_> {
    pub fn node_at(&self, address: u64) -> Option<usize> {
        self.nodes.binary_search_by_key(&address, |node| node.address).ok()
    }

    pub fn place(&self, object: &CodeObject, node: usize) -> Place {
        let halves: Vec<String> = self.nodes[node].insts().map(|inst| inst.display(&self.target).to_string()).collect();
        Place::new(object, self.nodes[node].address, halves.join(" :: "))
    }
}

/// The scalar registers that hold the low half of an address in the code, with that half.
#[derive(Clone, Debug, Default)]
struct Addresses(Vec<(u32, u32)>);

impl Addresses {
    fn get(&self, operand: Operand) -> Option<u32> {
        self.0.iter().find(|known| operand.kind == Kind::Sgpr && known.0 == operand.value).map(|known| known.1)
    }

    fn advance(&mut self, inst: &Inst, end: u64) {
        let [first, second, ..] = inst.srcs;
        let constant = |operand: Operand| operand.constant_bits(Type::B32).map(|bits| bits as u32);
        let sum = |address, offset| Some(self.get(address)?.wrapping_add(constant(offset)?));
        let result = match inst.op {
            Op::s_getpc_b64 => Some(end as u32),
            Op::s_mov_b32 | Op::s_mov_b64 => self.get(first),
            Op::s_add_u32 => sum(first, second).or_else(|| sum(second, first)),
            Op::s_sub_u32 => self.get(first).zip(constant(second)).map(|(address, back)| address.wrapping_sub(back)),
            _ => None,
        };
        for written in inst.defs.iter().filter(|written| written.kind == Kind::Sgpr) {
            self.0.retain(|known| !written.registers().contains(&known.0));
        }
        self.0.extend(result.map(|address| (inst.defs[0].value, address)));
    }

    fn transfer(&self, inst: &Inst, end: u64) -> Transfer {
        let label = end.wrapping_add_signed(4 * i64::from(inst.imm));
        let computed = self.get(inst.srcs[0]).map(u64::from);
        match inst.op {
            Op::s_branch => Transfer::Jump(label),
            Op::s_call_b64 => Transfer::Call(Some(label)),
            Op::s_swappc_b64 => Transfer::Call(computed),
            Op::s_setpc_b64 => computed.map_or(Transfer::Return, Transfer::Jump),
            Op::s_code_end => Transfer::End,
            op if op.info().immediate == Immediate::Label => Transfer::Branch(label),
            op if op.unit() == Unit::Branch => Transfer::End,
            _ => Transfer::None,
        }
    }
}

struct Explorer<'a> {
    object: &'a CodeObject,
    target: Target,
    nodes: BTreeMap<u64, Node>,
    dead_ends: BTreeSet<u64>,
}

impl<'a> Explorer<'a> {
    fn explore(mut self, kernel: Option<&'a Kernel>, entries: Vec<u64>, callable: &[u64]) -> Program<'a> {
        self.follow(&entries, false);
        let must_guess = self.nodes.values().any(|node| node.transfer == Transfer::Call(None));
        let guessed_callees = if must_guess { callable.to_vec() } else { Vec::new() };
        self.follow(&guessed_callees, true);
        let (nodes, dead_ends) = (self.nodes.into_values().collect(), self.dead_ends);
        Program { target: self.target, kernel, entries, guessed_callees, nodes, dead_ends }
    }

    fn follow(&mut self, entries: &[u64], is_guessed: bool) {
        let mut work: Vec<_> = entries.iter().map(|&entry| (entry, Addresses::default())).collect();
        while let Some((mut address, mut known)) = work.pop() {
            while !self.nodes.contains_key(&address) {
                let Some(mut decoded) = self.decode(address) else {
                    self.dead_ends.insert(address);
                    break;
                };
                // Where flat instructions stand in for global ones, nothing tells the two apart.
                decoded.inst.flags.set(Flags::NOT_LDS, !self.target.supports(Op::global_load_dword));
                let (inst, end) = (decoded.inst, address + 4 * decoded.words as u64);
                let transfer = known.transfer(&inst, end);
                known.advance(&inst, end);
                self.nodes.insert(
                    address,
                    Node { address, end, inst, second: decoded.second.map(Box::new), transfer, is_guessed },
                );
                match transfer {
                    Transfer::Branch(to) | Transfer::Jump(to) => work.push((to, known.clone())),
                    Transfer::Call(Some(callee)) => work.push((callee, Addresses::default())),
                    _ => {}
                }
                if matches!(transfer, Transfer::Jump(_) | Transfer::Return | Transfer::End)
                    || self.never_returns(&inst, end)
                {
                    break;
                }
                address = end;
            }
        }
    }

    /// Compilers put nothing after a last call or trap that does not come back.
    fn never_returns(&self, inst: &Inst, end: u64) -> bool {
        matches!(inst.op, Op::s_swappc_b64 | Op::s_trap)
            && self.object.functions().any(|function| function.address + function.size == end)
    }

    fn decode(&self, address: u64) -> Option<wavefold_isa::Decoded> {
        let mut segments = self.object.segments.iter();
        let segment = segments.find(|segment| segment.is_executable && segment.addresses.contains(&address))?;
        let (chunks, _) = self.object.bytes(address..segment.addresses.end).as_chunks();
        let mut words = [0; MOST_WORDS];
        words.iter_mut().zip(chunks).for_each(|(word, bytes)| *word = u32::from_le_bytes(*bytes));
        wavefold_isa::decode(&self.target, &words[..chunks.len().min(MOST_WORDS)])
    }
}
