//! What is known about each virtual dword: where it is defined, and which other dwords hold the same value.

use wavefold_isa::{Inst, Kind, Op, Operand};
use wavefold_mir::{Exit, Function};

use crate::Error;
use crate::prepare::{alignment_mask, may_need_preparing};
use crate::ranges::inst_point;
use crate::table::{Groups, NONE, refill};

/// Scalar values live along the wave's edges, and vector values along the lanes'.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Bank {
    #[default]
    Scalar,
    Vector,
}

impl Bank {
    pub const BOTH: [Self; 2] = [Self::Scalar, Self::Vector];

    #[inline]
    pub fn of(operand: Operand) -> Self {
        if operand.kind == Kind::VirtualVector { Self::Vector } else { Self::Scalar }
    }

    pub fn kind(self) -> Kind {
        match self {
            Self::Scalar => Kind::VirtualScalar,
            Self::Vector => Kind::VirtualVector,
        }
    }
}

/// The kind of place that a virtual register of either bank is to get.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Storage {
    #[default]
    Register,
    Accumulator,
    /// A lane for a scalar; a spare accumulation register or scratch for a vector. Only copies touch it.
    Slot,
}

/// The storage of each virtual register. One that was never given any is in a register.
#[derive(Clone, Default)]
pub struct Storages(Vec<Storage>);

impl Storages {
    /// Forgets all but the first `registers`.
    pub fn truncate(&mut self, registers: usize) {
        self.0.truncate(registers);
    }

    #[inline]
    pub fn get(&self, register: u32) -> Storage {
        self.0.get(register as usize).copied().unwrap_or_default()
    }

    pub fn set(&mut self, operand: Operand, storage: Storage) {
        let registers = operand.registers();
        // Most registers are in a register, which takes no entry.
        if storage == Storage::Register && registers.start as usize >= self.0.len() {
            return;
        }
        self.0.resize(self.0.len().max(registers.end as usize), Storage::Register);
        self.0[registers.start as usize..registers.end as usize].fill(storage);
    }

    pub fn new_register(&mut self, function: &mut Function, bank: Bank, dwords: u8, storage: Storage) -> Operand {
        let register = function.new_register(bank.kind(), dwords);
        self.set(register, storage);
        register
    }
}

#[derive(Clone, Copy)]
pub struct Value {
    pub def_block: u32,
    /// Its number among the values of its bank that other blocks read, in the order of their defining blocks.
    pub global: u32,
    /// The start of the chain of copies that led to it.
    pub origin: u32,
    /// Its place in the run that was defined with it, and that run's length.
    pub offset: u8,
    pub run: u8,
    /// It has a second definition.
    pub is_mutable: bool,
    /// Some source operand begins with it.
    pub starts_a_source: bool,
}

/// What one phi takes from one predecessor.
#[derive(Clone, Copy, Default)]
pub struct EdgeCopy {
    pub successor: u32,
    pub phi: u32,
    /// An index into `Function::phi_sources`.
    pub source: u32,
}

#[derive(Default)]
pub struct Values {
    table: Vec<Value>,
    /// By predecessor.
    pub edge_copies: Groups<EdgeCopy>,
    /// For each bank, by defining block, the values that other blocks read.
    pub globals: [Groups<u32>; 2],
    /// For each bank, by block, the values that it reads and does not define. One may be listed twice.
    pub imports: [Groups<u32>; 2],
    /// The point and the register of each definition that is not the first, in order.
    pub updates: Vec<(u32, u32)>,
    /// Some instruction may be one that `prepare` changes.
    pub needs_preparing: bool,
    copies: Vec<(u32, u32)>,
    undefined: Option<u32>,
}

impl std::ops::Index<u32> for Values {
    type Output = Value;

    #[inline]
    fn index(&self, register: u32) -> &Value {
        &self.table[register as usize]
    }
}

/// Most operands are one dword, so a loop that tests at its end is the cheaper one.
#[inline(always)]
pub fn for_each_register(operand: Operand, mut visit: impl FnMut(u32)) {
    let (mut register, end) = (operand.value, operand.value + u32::from(operand.dwords));
    loop {
        visit(register);
        register += 1;
        if register >= end {
            break;
        }
    }
}

/// Visits each piece that a `p_copy` or `p_tuple` moves: where it goes, then where it comes from.
#[inline]
pub fn for_each_piece(function: &Function, inst: &Inst, mut visit: impl FnMut(Operand, Operand)) {
    let def = inst.defs[0];
    if inst.op == Op::p_copy {
        // A constant is as wide as the register that it goes to.
        return visit(def, Operand { dwords: def.dwords, ..inst.srcs[0] });
    }
    let mut offset = 0;
    for &source in function.list(inst) {
        visit(def.part(offset, source.dwords), source);
        offset += source.dwords;
    }
}

#[inline]
pub fn is_copy(inst: &Inst) -> bool {
    matches!(inst.op, Op::p_copy | Op::p_tuple)
}

impl Values {
    pub fn scan(&mut self, function: &Function) -> Result<(), Error> {
        let unseen = Value {
            def_block: NONE,
            global: NONE,
            origin: NONE,
            offset: 0,
            run: 0,
            is_mutable: false,
            starts_a_source: false,
        };
        refill(&mut self.table, function.known_zero.len(), unseen);
        self.updates.clear();
        self.needs_preparing = false;
        self.group_edge_copies(function);
        for pinned in function.params.iter().filter(|pinned| pinned.value.is_virtual()) {
            self.define(pinned.value, 0, 0);
        }
        for (number, block) in (0..).zip(&function.blocks) {
            for phi in function.phis_of(block) {
                self.define(phi.def, number, 0);
            }
            for (index, inst) in block.insts.clone().zip(function.insts_of(block)) {
                let mut misplaced = 0;
                function.for_each_use(
                    inst,
                    #[inline(always)]
                    |source| misplaced |= self.read(source, number) & alignment_mask(source),
                );
                function.for_each_def(
                    inst,
                    #[inline(always)]
                    |def| self.define(def, number, inst_point(number, index)),
                );
                if is_copy(inst) {
                    for_each_piece(function, inst, |to, from| {
                        if to.is_virtual() && to.kind == from.kind {
                            self.copies.extend(to.registers().zip(from.registers()));
                        }
                    });
                } else {
                    self.needs_preparing |= (misplaced != 0) | may_need_preparing(inst);
                }
            }
            for index in self.edge_copies.start(number)..self.edge_copies.start(number + 1) {
                let (_, source) = function.phi_sources[self.edge_copies.all()[index as usize].source as usize];
                if source.is_virtual() {
                    self.read(source, number);
                }
            }
            if block.exit == Exit::Return {
                for pinned in function.results.iter().filter(|pinned| pinned.value.is_virtual()) {
                    self.read(pinned.value, number);
                }
            }
        }
        for (to, from) in self.copies.drain(..) {
            let from = self.table[from as usize];
            let to = &mut self.table[to as usize];
            if !from.is_mutable && !to.is_mutable {
                to.origin = from.origin;
            }
        }
        for bank in 0..2 {
            self.imports[bank].seal(function.blocks.len());
            self.globals[bank].seal(function.blocks.len());
            for (number, &register) in (0..).zip(self.globals[bank].all()) {
                self.table[register as usize].global = number;
            }
        }
        match self.undefined.take() {
            Some(register) => Err(Error::Verification(format!("%{register} is read before it is defined"))),
            None => Ok(()),
        }
    }

    fn group_edge_copies(&mut self, function: &Function) {
        let blocks = (0..).zip(&function.blocks);
        for (successor, phi) in blocks.flat_map(|(number, block)| block.phis.clone().map(move |phi| (number, phi))) {
            for source in function.phis[phi as usize].sources.clone() {
                let (predecessor, value) = function.phi_sources[source as usize];
                if value.kind != Kind::Undef {
                    self.edge_copies.push(predecessor, EdgeCopy { successor, phi, source });
                }
            }
        }
        self.edge_copies.seal(function.blocks.len());
    }

    #[inline(always)]
    fn define(&mut self, def: Operand, block: u32, point: u32) {
        for_each_register(def, |register| {
            let value = &mut self.table[register as usize];
            if value.def_block == NONE {
                (value.def_block, value.origin) = (block, register);
                (value.offset, value.run) = ((register - def.value) as u8, def.dwords);
            } else {
                self.update(Operand::new(def.kind, register, 1), block, point);
            }
        });
    }

    #[cold]
    fn update(&mut self, dword: Operand, block: u32, point: u32) {
        self.table[dword.value as usize].is_mutable = true;
        self.updates.push((point, dword.value));
        self.read(dword, block);
    }

    /// Returns its place in its run.
    #[inline(always)]
    fn read(&mut self, source: Operand, block: u32) -> u8 {
        let value = &mut self.table[source.value as usize];
        value.starts_a_source = true;
        let offset = value.offset;
        if value.def_block != block {
            self.import(source, block);
        }
        offset
    }

    #[inline(never)]
    fn import(&mut self, source: Operand, block: u32) {
        let bank = Bank::of(source) as usize;
        for register in source.registers() {
            // Until the scan ends, `global` is the last block that imported the value.
            let value = &mut self.table[register as usize];
            if value.def_block == NONE {
                self.undefined = Some(register);
            } else if value.global != block {
                if value.global == NONE {
                    self.globals[bank].push(value.def_block, register);
                }
                value.global = block;
                self.imports[bank].push(block, register);
            }
        }
    }
}
