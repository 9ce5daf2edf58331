//! From the operands of a memory instruction to the bytes that each lane reaches.

use wavefold_isa::{Feature, Flags, Generation, Inst, Operand, Traits, Unit};

use super::Executor;
use crate::error::{Step, Violation};
use crate::memory::{PRIVATE_APERTURE, SCRATCH_BASE, SHARED_APERTURE};
use crate::wave::Wave;

#[derive(Clone, Copy, Debug)]
pub(super) enum Place {
    Global(u64),
    Lds(u32),
    /// In the lane's own scratch.
    Scratch(u32),
    /// Past the end of a buffer resource: loads give zero, and stores are dropped.
    OutOfRange,
}

/// A buffer resource, the "V#" of the manuals.
pub(super) struct Resource {
    pub base: u64,
    pub stride: u64,
    pub records: u64,
    is_swizzled: bool,
    index_stride: u64,
    adds_lane: bool,
    /// From gfx10 on, which range check applies.
    check: Option<u32>,
}

impl Resource {
    pub fn read(wave: &Wave, operand: Operand, generation: Generation) -> Self {
        let (low, high) = (wave.scalar(operand.part(0, 2)), wave.scalar(operand.part(2, 2)));
        let flags = (high >> 32) as u32;
        Self {
            base: low & ((1 << 48) - 1),
            stride: low >> 48 & 0x3fff,
            records: high & u64::from(u32::MAX),
            is_swizzled: low >> if generation >= Generation::Gfx11 { 62 } else { 63 } != 0,
            index_stride: 8 << (flags >> 21 & 3),
            adds_lane: flags >> 23 & 1 != 0,
            check: (generation >= Generation::Gfx10).then_some(flags >> 28 & 3),
        }
    }

    /// `end` is the offset after the access.
    fn holds(&self, index: Option<u64>, end: u64, scalar_offset: u64) -> bool {
        let has_record = index.unwrap_or(0) < self.records;
        match self.check {
            None if self.adds_lane && index.is_none() => true,
            None if self.stride != 0 && index.is_some() => has_record,
            None => end <= self.records,
            Some(1) => has_record,
            Some(2) => self.records != 0,
            Some(3) if !self.is_swizzled || self.stride == 0 => end + scalar_offset <= self.records,
            Some(_) => has_record && end <= self.stride,
        }
    }
}

/// What all lanes' addresses have in common.
pub(super) enum Addressing {
    /// The offset of each piece.
    Lds([u32; 2]),
    Flat,
    Global(u64),
    Scratch(u32),
    Buffer(Resource, u64),
}

impl Executor<'_> {
    pub(super) fn addressing(&self, inst: &Inst) -> Step<Addressing> {
        let (info, wave) = (inst.op.info(), &*self.wave);
        let scalar = wave.scalar(inst.srcs[2]);
        Ok(match info.unit {
            Unit::Lds if info.has(Traits::PAIRED) => {
                let step = info.data.bytes() * if info.has(Traits::STRIDE64) { 64 } else { 1 };
                Addressing::Lds([0, 8].map(|shift| (inst.imm as u32 >> shift & 0xff) * step))
            }
            Unit::Lds => {
                Addressing::Lds([inst.imm as u32 + if info.has(Traits::READS_M0) { wave.m0() & 0xffff } else { 0 }; 2])
            }
            Unit::Flat => Addressing::Flat,
            Unit::Global => Addressing::Global(scalar.wrapping_add_signed(inst.imm.into())),
            Unit::Scratch => {
                self.require_flat_scratch()?;
                Addressing::Scratch((scalar as u32).wrapping_add_signed(inst.imm))
            }
            _ => Addressing::Buffer(
                Resource::read(wave, inst.srcs[2], self.target().generation()),
                wave.scalar(inst.srcs[3]),
            ),
        })
    }

    /// A paired LDS access has two pieces, and a buffer access one for each dword.
    #[inline]
    pub(super) fn place(
        &self,
        inst: &Inst,
        addressing: &Addressing,
        lane: usize,
        piece: usize,
        bytes: usize,
    ) -> Step<Place> {
        // Without an address register, lanes take consecutive dwords.
        let register = inst.srcs[0];
        let address = self.wave.value(register, lane);
        let address_or_lane = if register.is_none() { 4 * lane as u64 } else { address };
        Ok(match addressing {
            Addressing::Lds(offsets) => {
                let start = (address_or_lane as u32).wrapping_add(offsets[piece]);
                self.check_lds_rules(start, bytes)?;
                Place::Lds(start)
            }
            Addressing::Global(base) => Place::Global(base.wrapping_add(address_or_lane)),
            Addressing::Scratch(base) => Place::Scratch(base.wrapping_add(address as u32)),
            // The aperture is chosen before the offset is added.
            Addressing::Flat => match (address >> 32) as u32 {
                SHARED_APERTURE => Place::Lds((address as u32).wrapping_add_signed(inst.imm)),
                PRIVATE_APERTURE => {
                    self.require_flat_scratch()?;
                    Place::Scratch((address as u32).wrapping_add_signed(inst.imm))
                }
                _ => Place::Global(address.wrapping_add_signed(inst.imm.into())),
            },
            Addressing::Buffer(resource, scalar_offset) => {
                let index = inst.flags.contains(Flags::IDXEN).then_some(address & u64::from(u32::MAX));
                let offset = if index.is_some() { (address >> 32) as u32 } else { address as u32 };
                let offset = u64::from(offset.wrapping_add_signed(inst.imm)) + 4 * piece as u64;
                if !resource.holds(index, offset + bytes as u64, *scalar_offset) {
                    return Ok(Place::OutOfRange);
                }
                let index = index.unwrap_or(0) + if resource.adds_lane { lane as u64 } else { 0 };
                let (stride, run) = (resource.stride, resource.index_stride);
                let within = match resource.is_swizzled {
                    true => (index / run * stride + offset / 4 * 4) * run + index % run * 4 + offset % 4,
                    false => index * stride + offset,
                };
                self.buffer_place(resource.base + scalar_offset + within, lane)?
            }
        })
    }

    /// Scratch interleaves the dwords of a wave's lanes.
    fn buffer_place(&self, address: u64, lane: usize) -> Step<Place> {
        if address < SCRATCH_BASE {
            return Ok(Place::Global(address));
        }
        let offset = (address - SCRATCH_BASE).checked_sub(self.dispatch.scratch_offset(self.wave.index).into());
        let lanes = self.wave.size as u64;
        let own = offset.filter(|offset| offset / 4 % lanes == lane as u64);
        let own = own.and_then(|offset| u32::try_from(offset / 4 / lanes * 4 + offset % 4).ok());
        own.map(Place::Scratch)
            .ok_or_else(|| Violation::new(format!("reaches {address:#x}, outside the lane's scratch")))
    }

    #[inline]
    fn check_lds_rules(&self, start: u32, bytes: usize) -> Step {
        if !self.target().has(Feature::LdsLimitInM0) {
            return Ok(());
        }
        if u64::from(start) + bytes as u64 > self.wave.m0().into() {
            return Err(Violation::new(format!("reaches LDS address {start:#x}, and M0 has not been set to allow it")));
        }
        require_aligned(start.into(), bytes.next_power_of_two())
    }

    fn require_flat_scratch(&self) -> Step {
        let offset = self.dispatch.scratch_offset(self.wave.index);
        let register = self.wave.pair(Operand::FLAT_SCRATCH_LO);
        let is_set = match self.target().generation() {
            _ if self.target().has(Feature::ArchitectedFlatScratch) => true,
            Generation::Gfx8 => register == u64::from(offset >> 8) << 32 | self.dispatch.scratch_bytes as u64,
            Generation::Gfx9 => register == SCRATCH_BASE + u64::from(offset),
            _ => self.wave.flat_scratch == crate::dispatch::halves(SCRATCH_BASE + u64::from(offset)),
        };
        if is_set {
            Ok(())
        } else {
            Err(Violation::new("reaches scratch, and FLAT_SCRATCH does not point to the wave's"))
        }
    }

    /// `None` for a place out of range.
    #[inline]
    pub(super) fn bytes(&mut self, place: Place, lane: usize, length: usize, writes: bool) -> Step<Option<&mut [u8]>> {
        let (name, bytes, start) = match place {
            Place::Global(address) => return self.memory.access(address, length, writes).map(Some),
            Place::OutOfRange => return Ok(None),
            Place::Lds(start) => ("LDS", &mut *self.lds, start),
            Place::Scratch(start) => {
                let size = self.dispatch.scratch_bytes;
                ("scratch", &mut self.wave.scratch[lane * size..][..size], start)
            }
        };
        let (size, verb) = (bytes.len(), if writes { "writes" } else { "reads" });
        let outside =
            || Violation::new(format!("{verb} {length} bytes at {start:#x} in {name}, which has {size} bytes"));
        bytes.get_mut(start as usize..start as usize + length).map(Some).ok_or_else(outside)
    }
}

pub(super) fn require_aligned(address: u64, align: usize) -> Step {
    match address.is_multiple_of(align as u64) {
        true => Ok(()),
        false => Err(Violation::new(format!("has the address {address:#x}, which is not a multiple of {align}"))),
    }
}
