//! The code of a launch. An instruction is decoded and checked when a wave first reaches it.

use std::ops::Range;
use std::sync::OnceLock;

use wavefold_isa::{Feature, Generation, Inst, Kind, Operand, Target, Traits};
use wavefold_object::{CodeObject, Descriptor, Field};

use crate::error::{Step, Violation};
use crate::pending::Registers;
use crate::wave::SCALARS;

/// The longest instruction.
const MAX_WORDS: usize = 5;
/// Decoded instructions are kept in pages of so many dwords of code.
const PAGE_WORDS: usize = 256;

/// The registers that a descriptor provides.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RegisterFile {
    pub scalars: u32,
    /// The numbered scalar registers of the target; the special ones come after them.
    first_special: u32,
    /// Accumulation registers follow the ordinary vector ones.
    pub first_accumulator: u32,
    pub rows: u32,
}

impl RegisterFile {
    fn new(target: &Target, descriptor: &Descriptor) -> Self {
        let rows = (descriptor.get(Field::VGPR_GRANULES) + 1) * target.vector_encoding_granule();
        let split =
            if target.has(Feature::Accumulators) { (descriptor.get(Field::ACCUM_OFFSET) + 1) * 4 } else { rows };
        let first_special = target.scalar_registers();
        let is_counted = target.generation() < Generation::Gfx10;
        let scalars = if is_counted { (descriptor.get(Field::SGPR_GRANULES) + 1) * 8 } else { first_special };
        Self { scalars, first_special, first_accumulator: split.min(rows), rows }
    }

    #[inline]
    pub fn rows_of(&self, operand: Operand) -> Range<usize> {
        let first = operand.value + if operand.kind == Kind::Agpr { self.first_accumulator } else { 0 };
        first as usize..first as usize + usize::from(operand.dwords)
    }

    /// The registers of an operand, if the wave has them.
    pub fn registers(&self, operand: Operand, is_written: bool) -> Step<Registers> {
        let end = operand.value.saturating_add(operand.dwords.into());
        let (bank, count) = match operand.kind {
            Kind::Sgpr if operand.value == Operand::NULL => return Ok(0..0),
            Kind::Sgpr if end > SCALARS as u32 => {
                let is_aperture = (Operand::SHARED_BASE..=Operand::PRIVATE_BASE + 1).contains(&operand.value);
                let is_known = is_aperture || (Operand::VCCZ..=Operand::SCC).contains(&operand.value);
                return if is_known && !is_written { Ok(0..0) } else { Err(Violation::unsupported()) };
            }
            Kind::Sgpr if operand.value >= self.first_special => ('s', SCALARS as u32),
            Kind::Sgpr => ('s', self.scalars),
            Kind::Vgpr => ('v', self.first_accumulator),
            Kind::Agpr => ('a', self.rows - self.first_accumulator),
            _ => return Ok(0..0),
        };
        if end > count {
            return Err(Violation::new(format!(
                "uses {bank}{}, and the descriptor provides {count} such registers",
                end - 1
            )));
        }
        let first = if bank == 's' { operand.value as usize } else { SCALARS + self.rows_of(operand).start } as u16;
        Ok(first..first + u16::from(operand.dwords))
    }

    pub fn name(&self, register: u16) -> String {
        match u32::from(register).checked_sub(SCALARS as u32) {
            None => format!("s{register}"),
            Some(row) if row < self.first_accumulator => format!("v{row}"),
            Some(row) => format!("a{}", row - self.first_accumulator),
        }
    }
}

pub(crate) struct Instruction {
    pub inst: Inst,
    /// The other half of a dual-issue pair.
    pub second: Option<Inst>,
    pub pc: u64,
    pub bytes: u64,
    /// What it reads, and what it writes at once.
    pub touched: Vec<Registers>,
    /// What it writes at once.
    pub written: Vec<Registers>,
    /// What it writes when memory answers.
    pub loaded: Registers,
}

type Page = [OnceLock<Box<Instruction>>; PAGE_WORDS];

pub(crate) struct Program<'a> {
    pub target: Target,
    pub file: RegisterFile,
    /// Where the image is loaded.
    pub base: u64,
    object: &'a CodeObject,
    pages: Vec<OnceLock<Box<Page>>>,
}

impl<'a> Program<'a> {
    pub fn new(object: &'a CodeObject, target: Target, descriptor: &Descriptor, base: u64) -> Self {
        let pages = (0..object.image.len().div_ceil(4 * PAGE_WORDS)).map(|_| OnceLock::new()).collect();
        Self { target, file: RegisterFile::new(&target, descriptor), base, object, pages }
    }

    #[inline]
    pub fn fetch(&self, pc: u64) -> Step<&Instruction> {
        let word = (pc / 4) as usize;
        let page = self.pages.get(word / PAGE_WORDS).filter(|_| pc.is_multiple_of(4)).ok_or_else(outside_the_code)?;
        let slot = &page.get_or_init(|| Box::new([const { OnceLock::new() }; PAGE_WORDS]))[word % PAGE_WORDS];
        match slot.get() {
            Some(instruction) => Ok(instruction),
            None => self.prepare(pc).map(|instruction| &**slot.get_or_init(|| Box::new(instruction))),
        }
    }

    fn code_end(&self, pc: u64) -> Option<u64> {
        let segment =
            self.object.segments.iter().find(|segment| segment.is_executable && segment.addresses.contains(&pc));
        segment.map(|segment| segment.addresses.end)
    }

    pub fn holds_code(&self, pc: u64) -> bool {
        self.code_end(pc).is_some()
    }

    fn decode(&self, pc: u64) -> Step<wavefold_isa::Decoded> {
        let end = self.code_end(pc).ok_or_else(outside_the_code)?;
        let words = self.object.bytes(pc..end).as_chunks().0.iter().take(MAX_WORDS);
        let words: Vec<u32> = words.map(|word| u32::from_le_bytes(*word)).collect();
        wavefold_isa::decode(&self.target, &words).ok_or_else(|| Violation::new("is not a valid instruction"))
    }

    #[cold]
    fn prepare(&self, pc: u64) -> Step<Instruction> {
        let decoded = self.decode(pc)?;
        let (inst, second) = (decoded.inst, decoded.second);
        let mut instruction = Instruction {
            inst,
            second,
            pc,
            written: Vec::new(),
            bytes: 4 * decoded.words as u64,
            touched: Vec::new(),
            loaded: 0..0,
        };
        if second.is_some() && self.target.wave_size() == 64 {
            return Err(Violation::new("issues two instructions at once, which waves of 64 lanes cannot"));
        }
        for inst in std::iter::once(inst).chain(second) {
            let scales = inst.op.has(Traits::SCALED).then(|| inst.scales());
            for source in inst.srcs.into_iter().chain(scales.into_iter().flatten()) {
                instruction.touched.push(self.file.registers(source, false)?);
            }
            for def in inst.defs {
                match self.file.registers(def, true)? {
                    registers if inst.op.unit().is_memory() && !registers.is_empty() => instruction.loaded = registers,
                    registers if !registers.is_empty() => instruction.written.push(registers),
                    _ => {}
                }
            }
        }
        instruction.touched.extend_from_slice(&instruction.written);
        instruction.touched.retain(|registers| !registers.is_empty());
        Ok(instruction)
    }

    pub fn text(&self, pc: u64) -> String {
        match self.decode(pc) {
            Ok(decoded) => decoded.display(&self.target).to_string(),
            Err(_) => "?".into(),
        }
    }

    /// The function that holds `pc`, the offset in it, and the address that a disassembly shows.
    pub fn place(&self, pc: u64) -> String {
        match self
            .object
            .functions()
            .find(|function| (function.address..function.address + function.size).contains(&pc))
        {
            Some(function) => format!("{}+{:#x} [{pc:#x}]", function.name.escape_debug(), pc - function.address),
            None => format!("{pc:#x}"),
        }
    }
}

fn outside_the_code() -> Violation {
    Violation::new("lies outside the code")
}
