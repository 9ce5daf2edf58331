//! Loads and stores, and their place in the queues that waits count.

use wavefold_isa::{Flags, Generation, Inst, Op, Operand, Traits, Type, Unit};
use wavefold_semantics::{low_bits, sign_extended};

use super::Executor;
use super::address::{Place, Resource, require_aligned};
use super::atomic::Atomic;
use crate::error::{Step, Violation};
use crate::pending::{Queue, is_counted_apart, moves_to_lds};
use crate::program::Instruction;
use crate::wave::{Row, each_lane};
use crate::{garbage, little_endian};

/// Up to four bytes from memory, extended to a dword.
#[inline]
fn extended(bytes: &[u8], ty: Type) -> u32 {
    match (bytes.first_chunk(), ty) {
        (Some(dword), _) => u32::from_le_bytes(*dword),
        (None, Type::I8 | Type::I16) => sign_extended(little_endian(bytes), 8 * ty.bytes()) as u32,
        (None, _) => little_endian(bytes) as u32,
    }
}

impl Executor<'_> {
    pub(super) fn scalar_memory(&mut self, instruction: &Instruction) -> Step {
        let (inst, def) = (&instruction.inst, instruction.inst.defs[0]);
        let info = inst.op.info();
        if info.has(Traits::STORES) || inst.op.name().starts_with("s_scratch") {
            return Err(Violation::unsupported());
        }
        self.require_unlocked(&instruction.loaded, None)?;
        self.wave.pending.issue(Queue::Scalar, instruction.loaded.clone(), instruction.pc);
        if !info.has(Traits::LOADS) {
            // Caches are not modelled, and clocks stand still.
            self.wave.write_scalar(def, 0);
            return Ok(());
        }

        let offset = self.wave.scalar(inst.srcs[2]).wrapping_add_signed(inst.imm.into());
        if (offset as i64) < 0 {
            return Err(Violation::new("has offsets whose sum is negative"));
        }
        let (base, limit) = if inst.srcs[0].dwords == 4 {
            let resource = Resource::read(self.wave, inst.srcs[0], self.target().generation());
            (resource.base, resource.records * resource.stride.max(1))
        } else {
            (self.wave.scalar(inst.srcs[0]), u64::MAX)
        };
        let (address, total) = (base.wrapping_add(offset), info.data.bytes() as usize);
        require_aligned(address, total.min(4))?;
        // The hardware drops the low bits of each part before it adds them.
        if self.target().generation() > Generation::Gfx8
            && !(base | inst.imm as u64).is_multiple_of(total.min(4) as u64)
        {
            return Err(Violation::new("has an aligned address whose parts are not aligned"));
        }
        let mut data = [0; 64];
        let wanted = if limit == u64::MAX { total } else { total.min(limit.saturating_sub(offset) as usize) };
        if wanted > 0 {
            self.read_aligned_block(address, &mut data[..wanted])?;
        }
        for (index, bytes) in data[..total].chunks(4).enumerate().take(instruction.loaded.len()) {
            self.wave.write_scalar(def.part(index as u8, 1), extended(bytes, info.data).into());
        }
        Ok(())
    }

    /// Compilers widen a load where its alignment shows that it stays within one page. So an aligned load may run
    /// over the end of the buffer in which it starts, and gets garbage there.
    fn read_aligned_block(&mut self, address: u64, data: &mut [u8]) -> Step {
        let (length, inside) = (data.len(), self.memory.remaining(address));
        let may_run_over = inside > 0 && address.is_multiple_of(length.next_power_of_two() as u64);
        let (read, beyond) = data.split_at_mut(if may_run_over { length.min(inside) } else { length });
        read.copy_from_slice(self.memory.access(address, read.len(), false)?);
        beyond.iter_mut().zip(garbage::words(8)).for_each(|(byte, word)| *byte = word as u8);
        Ok(())
    }

    pub(super) fn vector_memory(&mut self, instruction: &Instruction) -> Step {
        let inst = &instruction.inst;
        let info = inst.op.info();
        let queue = if info.unit == Unit::Lds { Queue::Lds } else { Queue::Vector };
        self.require_unlocked(&instruction.loaded, Some(queue))?;
        let reaches_lds = if info.has(Traits::LOADS | Traits::STORES) {
            self.transfer(inst)?
        } else if info.has(Traits::CROSS_LANE) {
            self.cross_lane(inst).map(|()| true)?
        } else if inst.flags.contains(Flags::GDS) {
            return Err(Violation::unsupported());
        } else {
            // Caches are not modelled.
            false
        };

        let (pc, loaded) = (instruction.pc, instruction.loaded.clone());
        if info.unit == Unit::Flat {
            self.wave.pending.issue(Queue::Lds, if reaches_lds { loaded.clone() } else { 0..0 }, pc);
        }
        if queue == Queue::Lds || !is_counted_apart(self.target(), inst) {
            self.wave.pending.issue(queue, loaded, pc);
        }
        Ok(())
    }

    /// Says whether some lane's address was in LDS.
    fn transfer(&mut self, inst: &Inst) -> Step<bool> {
        let info = inst.op.info();
        let atomic =
            info.has(Traits::ATOMIC).then(|| Atomic::of(inst).ok_or_else(Violation::unsupported)).transpose()?;
        let total = info.data.bytes() as usize;
        let is_exotic = inst.flags.intersects(Flags::GDS | Flags::TFE) || inst.op == Op::buffer_store_lds_dword;
        if is_exotic || !(1..=16).contains(&total) || info.unit == Unit::Buffer && inst.op.name().contains("format") {
            return Err(Violation::unsupported());
        }
        let (pieces, bytes) = match info.unit {
            Unit::Buffer if atomic.is_none() => (total.div_ceil(4), total.min(4)),
            _ => (if info.has(Traits::PAIRED) { 2 } else { 1 }, total),
        };
        let addressing = self.addressing(inst)?;
        let mut reaches_lds = false;
        for lane in each_lane(self.wave.exec()) {
            let mut access = || {
                // A load may overwrite its own address.
                let mut places = [Place::OutOfRange; 4];
                for (piece, place) in places[..pieces].iter_mut().enumerate() {
                    *place = self.place(inst, &addressing, lane, piece, bytes)?;
                }
                reaches_lds |= matches!(places[0], Place::Lds(_));
                places[..pieces].iter().enumerate().try_for_each(|(piece, &place)| match &atomic {
                    Some(atomic) => self.atomic(inst, atomic, place, lane),
                    None if info.has(Traits::LOADS) => self.load(inst, place, lane, piece, bytes),
                    None => self.store(inst, place, lane, piece, bytes),
                })
            };
            access().map_err(|violation| violation.in_lane(lane))?;
        }
        if info.has(Traits::CROSS_LANE) {
            self.transpose(inst)?;
        }
        Ok(reaches_lds)
    }

    #[inline]
    fn load(&mut self, inst: &Inst, place: Place, lane: usize, piece: usize, bytes: usize) -> Step {
        let (info, dwords) = (inst.op.info(), bytes.div_ceil(4));
        let mut words = [0; 4];
        if let Some(source) = self.bytes(place, lane, bytes, false)? {
            words.iter_mut().zip(source.chunks(4)).for_each(|(word, bytes)| *word = extended(bytes, info.data));
        }
        if moves_to_lds(inst) {
            let stride = if info.data.bytes() > 4 { 16 } else { 4 };
            let start = (self.wave.m0() & 0x3_ffff)
                .wrapping_add_signed(inst.imm)
                .wrapping_add((lane * stride + piece * 4) as u32);
            if let Some(target) = self.bytes(Place::Lds(start), lane, 4 * dwords, true)? {
                target.as_chunks_mut().0.iter_mut().zip(words).for_each(|(bytes, word)| *bytes = word.to_le_bytes());
            }
            return Ok(());
        }
        let keeps_other_half = self.target().d16_loads_preserve();
        let rows = &mut self.wave.rows_mut(inst.defs[0])[piece * dwords..];
        if info.has(Traits::PARTIAL) {
            let shift = if info.has(Traits::HIGH_HALF) { 16 } else { 0 };
            let kept = if keeps_other_half { rows[0][lane] & !(0xffff << shift) } else { 0 };
            words[0] = kept | (words[0] & 0xffff) << shift;
        }
        rows.iter_mut().zip(&words[..dwords]).for_each(|(row, word)| row[lane] = *word);
        Ok(())
    }

    #[inline]
    fn store(&mut self, inst: &Inst, place: Place, lane: usize, piece: usize, bytes: usize) -> Step {
        let data: Operand = if inst.op.has(Traits::PAIRED) {
            inst.srcs[1 + piece]
        } else {
            inst.srcs[1].part(piece as u8, bytes.div_ceil(4) as u8)
        };
        let mut source = [[0; 4]; 4];
        source.iter_mut().zip(self.wave.rows(data)).for_each(|(bytes, row)| *bytes = row[lane].to_le_bytes());
        let first = if inst.op.has(Traits::HIGH_HALF) { 2 } else { 0 };
        if let Some(target) = self.bytes(place, lane, bytes, true)? {
            target.copy_from_slice(&source.as_flattened()[first..][..bytes]);
        }
        Ok(())
    }

    /// Each row of 16 lanes has loaded a matrix with 16 columns, row by row. Each lane takes one column.
    fn transpose(&mut self, inst: &Inst) -> Step {
        let width = match inst.op {
            Op::ds_read_b64_tr_b16 => 16,
            Op::ds_read_b64_tr_b8 => 8,
            Op::ds_read_b96_tr_b6 => 6,
            Op::ds_read_b64_tr_b4 => 4,
            _ => return Err(Violation::unsupported()),
        };
        if self.wave.exec() != self.wave.all_lanes() {
            return Err(Violation::new("needs all lanes to be active"));
        }
        let rows = self.wave.rows_mut(inst.defs[0]);
        let loaded: Vec<Row> = rows.to_vec();
        let count = 32 * rows.len() / width;
        for lane in 0..64 {
            let column = (0..count).rev().fold(0, |column, row| {
                let index = 16 * row + lane % 16;
                column << width | u128::from(element(&loaded, (lane & !15) + index / count, index % count, width))
            });
            rows.iter_mut().enumerate().for_each(|(dword, row)| row[lane] = (column >> (32 * dword)) as u32);
        }
        Ok(())
    }
}

/// One of the `width`-bit elements that a lane holds in some registers.
#[inline]
pub(super) fn element(rows: &[Row], lane: usize, index: usize, width: usize) -> u64 {
    let first = index * width;
    let dword = |offset: usize| rows.get(first / 32 + offset).map_or(0, |row| u64::from(row[lane]));
    (dword(0) | dword(1) << 32) >> (first % 32) & low_bits(width as u32)
}
