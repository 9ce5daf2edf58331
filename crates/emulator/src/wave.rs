//! The state of one wave.

use wavefold_isa::{Kind, Operand, Type};
use wavefold_semantics::{Mode, low_bits};

use crate::garbage;
use crate::memory::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::pending::Pending;
use crate::program::RegisterFile;

/// One vector register.
pub(crate) type Row = [u32; 64];
/// The scalar registers that hold state, special ones included.
pub(crate) const SCALARS: usize = 128;

pub(crate) struct Wave {
    /// Within its work-group.
    pub index: u32,
    pub size: usize,
    /// An offset into the code object's image.
    pub pc: u64,
    pub has_ended: bool,
    /// How many barriers it has arrived at, and how many of them it has to see complete before it goes on.
    pub barriers_signalled: u64,
    pub barriers_awaited: u64,
    pub scalars: [u32; SCALARS],
    pub scc: bool,
    pub vectors: Vec<Row>,
    pub file: RegisterFile,
    pub pending: Pending,
    /// Each lane's bytes, one lane after the other.
    pub scratch: Vec<u8>,
    /// From gfx10 on, FLAT_SCRATCH is no scalar register.
    pub flat_scratch: [u32; 2],
    /// Whether M0 is added to vector register numbers.
    pub indexes_registers: bool,
    pub mode: Mode,
    mode_register: u32,
}

/// The numbers of the set bits.
pub(crate) fn each_lane(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = mask.trailing_zeros() as usize;
        mask &= mask.wrapping_sub(1);
        (lane < 64).then_some(lane)
    })
}

impl Wave {
    pub fn new(index: u32, size: u32, file: RegisterFile) -> Self {
        Self {
            index,
            size: size as usize,
            pc: 0,
            has_ended: false,
            barriers_signalled: 0,
            barriers_awaited: 0,
            scalars: [0; SCALARS],
            scc: false,
            vectors: vec![[0; 64]; file.rows as usize],
            file,
            pending: Pending::default(),
            scratch: Vec::new(),
            flat_scratch: [0; 2],
            indexes_registers: false,
            mode: Mode::default(),
            mode_register: 0,
        }
    }

    /// Fills all that it owns with garbage.
    pub fn reset(&mut self, pc: u64, scratch_bytes: usize) {
        (self.pc, self.has_ended, self.indexes_registers) = (pc, false, false);
        (self.barriers_signalled, self.barriers_awaited, self.flat_scratch) = (0, 0, [0; 2]);
        self.scc = self.index.is_multiple_of(2);
        garbage::fill(&mut self.scalars, 4);
        garbage::fill(self.vectors.as_flattened_mut(), 5);
        self.scratch = garbage::bytes(6, scratch_bytes * self.size);
        self.pending.clear();
    }

    pub fn mode_register(&self) -> u32 {
        self.mode_register
    }

    pub fn set_mode_register(&mut self, bits: u32) {
        let bit = |index: u32| bits >> index & 1 != 0;
        self.mode_register = bits;
        self.mode = Mode { dx10_clamp: bit(8), ieee: bit(9), fp16_overflow: bit(23), ..Mode::new(bit(4), bit(6)) };
    }

    /// Whether it rounds to nearest even, and treats denormal sources and results alike.
    pub fn has_known_mode(&self) -> bool {
        matches!(self.mode_register & 0xff, 0x00 | 0x30 | 0xc0 | 0xf0)
    }

    pub fn all_lanes(&self) -> u64 {
        low_bits(self.size as u32)
    }

    #[inline]
    pub fn pair(&self, first: u32) -> u64 {
        u64::from(self.scalars[first as usize]) | u64::from(self.scalars[first as usize + 1]) << 32
    }

    #[inline]
    pub fn exec(&self) -> u64 {
        self.pair(Operand::EXEC_LO) & self.all_lanes()
    }

    pub fn m0(&self) -> u32 {
        self.scalars[Operand::M0 as usize]
    }

    /// One or two scalar registers, or an integer constant. An empty slot is zero.
    #[inline]
    pub fn scalar(&self, operand: Operand) -> u64 {
        let mask = if operand.dwords > 1 { u64::MAX } else { u32::MAX.into() };
        if operand.kind != Kind::Sgpr {
            return operand.constant_bits(if operand.dwords > 1 { Type::B64 } else { Type::B32 }).unwrap_or(0);
        }
        let aperture = |high: u32, is_limit: bool| u64::from(high) << 32 | if is_limit { 0xffff_ffff } else { 0 };
        mask & match operand.value {
            Operand::NULL => 0,
            number if number < SCALARS as u32 - 1 => self.pair(number),
            number if number < SCALARS as u32 => self.scalars[number as usize].into(),
            Operand::VCCZ => (self.pair(Operand::VCC_LO) & self.all_lanes() == 0).into(),
            Operand::EXECZ => (self.exec() == 0).into(),
            Operand::SCC => self.scc.into(),
            number if number < Operand::PRIVATE_BASE => aperture(SHARED_APERTURE, number != Operand::SHARED_BASE),
            number => aperture(PRIVATE_APERTURE, number != Operand::PRIVATE_BASE),
        }
    }

    #[inline]
    pub fn write_scalar(&mut self, operand: Operand, value: u64) {
        if operand.kind == Kind::Sgpr && operand.value != Operand::NULL {
            self.scalars[operand.value as usize] = value as u32;
            if operand.dwords > 1 {
                self.scalars[operand.value as usize + 1] = (value >> 32) as u32;
            }
        }
    }

    #[inline]
    pub fn rows(&self, operand: Operand) -> &[Row] {
        &self.vectors[self.file.rows_of(operand)]
    }

    #[inline]
    pub fn rows_mut(&mut self, operand: Operand) -> &mut [Row] {
        &mut self.vectors[self.file.rows_of(operand)]
    }

    /// The first one or two dwords of any operand, as one lane sees them.
    #[inline]
    pub fn value(&self, operand: Operand, lane: usize) -> u64 {
        if !operand.is_vector() {
            return self.scalar(operand);
        }
        self.rows(operand).iter().take(2).rev().fold(0, |value, row| value << 32 | u64::from(row[lane]))
    }

    /// Writes some lanes of one vector register.
    pub fn write_row(&mut self, operand: Operand, lanes: u64, values: &Row) {
        let row = &mut self.rows_mut(operand)[0];
        each_lane(lanes).for_each(|lane| row[lane] = values[lane]);
    }
}
