//! Global memory: regions that lie far apart, so that no stray address lands in another one.

use std::ops::Range;

use crate::error::{Step, Violation};

/// Each region has this many address bits to itself.
const SLOT_BITS: u32 = 36;
pub(crate) const MAX_REGIONS: usize = 4000;
/// Where the waves' scratch memory lies for the buffer instructions that reach it.
pub(crate) const SCRATCH_BASE: u64 = 0xfff << SLOT_BITS;
/// The upper halves of flat addresses that stand for LDS and for scratch.
pub(crate) const SHARED_APERTURE: u32 = 0x1000_0000;
pub(crate) const PRIVATE_APERTURE: u32 = 0x2000_0000;

const READ: u8 = 1;
const WRITTEN: u8 = 2;

#[derive(Clone, Debug)]
struct Region {
    name: String,
    start: u64,
    bytes: Vec<u8>,
    /// Offsets that stores may reach.
    writable: Vec<Range<u64>>,
    /// In a speculative copy, `READ` and `WRITTEN` for each byte.
    marks: Vec<u8>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Memory {
    regions: Vec<Region>,
    is_speculative: bool,
}

impl Memory {
    /// Where the next region will be. Its middle is at a 4 GiB boundary, where a lost carry shows.
    pub fn next_address(&self, size: usize, align: u64) -> u64 {
        ((self.regions.len() as u64 + 1) << SLOT_BITS) + (1 << 32) - size as u64 / 2 / align * align
    }

    pub fn add(&mut self, name: String, bytes: Vec<u8>, align: u64, writable: Vec<Range<u64>>) -> u64 {
        let start = self.next_address(bytes.len(), align);
        self.regions.push(Region { name, start, bytes, writable, marks: Vec::new() });
        start
    }

    pub fn size(&self) -> usize {
        self.regions.iter().map(|region| region.bytes.len()).sum()
    }

    /// All bytes of the region that starts at `address`.
    pub fn region(&self, address: u64) -> &[u8] {
        &self.regions[slot(address)].bytes
    }

    /// How many bytes of its region lie at and after `address`.
    pub fn remaining(&self, address: u64) -> usize {
        let Some(region) = self.regions.get(slot(address)) else { return 0 };
        region.bytes.len().saturating_sub(address.wrapping_sub(region.start) as usize)
    }

    #[inline]
    pub fn access(&mut self, address: u64, length: usize, writes: bool) -> Step<&mut [u8]> {
        let mark = if writes { WRITTEN } else { READ };
        let Some(region) = self.regions.get_mut(slot(address)) else {
            return Err(refusal(address, length, mark, None));
        };
        let start = address.wrapping_sub(region.start);
        let end = start.saturating_add(length as u64);
        let is_allowed = match mark {
            READ => end <= region.bytes.len() as u64,
            _ => region.writable.iter().any(|range| range.start <= start && end <= range.end),
        };
        if !is_allowed {
            return Err(refusal(address, length, mark, Some(region)));
        }
        let range = start as usize..end as usize;
        if self.is_speculative {
            region.marks[range.clone()].iter_mut().for_each(|marks| *marks |= mark);
        }
        Ok(&mut region.bytes[range])
    }

    /// A copy that remembers which bytes are read and written.
    pub fn speculative_copy(&self) -> Self {
        let mark = |region: &Region| Region { marks: vec![0; region.bytes.len()], ..region.clone() };
        Self { regions: self.regions.iter().map(mark).collect(), is_speculative: true }
    }

    pub fn is_speculative(&self) -> bool {
        self.is_speculative
    }

    /// Takes over the writes in `copy`, which was made from `original`, unless it read something that has changed.
    pub fn commit(&mut self, original: &Self, copy: &Self) -> bool {
        let is_stale = self.regions.iter().zip(&original.regions).zip(&copy.regions).any(|((now, then), copy)| {
            now.bytes
                .iter()
                .zip(&then.bytes)
                .zip(&copy.marks)
                .any(|((now, then), marks)| now != then && marks & READ != 0)
        });
        if is_stale {
            return false;
        }
        for (region, copy) in self.regions.iter_mut().zip(&copy.regions) {
            for ((byte, new), marks) in region.bytes.iter_mut().zip(&copy.bytes).zip(&copy.marks) {
                *byte = if marks & WRITTEN != 0 { *new } else { *byte };
            }
        }
        true
    }
}

fn slot(address: u64) -> usize {
    ((address >> SLOT_BITS) as usize).wrapping_sub(1)
}

#[cold]
fn refusal(address: u64, length: usize, mark: u8, region: Option<&Region>) -> Violation {
    let verb = if mark == READ { "reads" } else { "writes" };
    let place = region.map_or("in no buffer".into(), |Region { name, start, bytes, .. }| {
        let offset = address.wrapping_sub(*start) as i64;
        match offset >= 0 && offset as usize + length <= bytes.len() {
            true => format!("in a read-only part of {name}"),
            false => format!("offset {offset} of {name}, which has {} bytes", bytes.len()),
        }
    });
    Violation::new(format!("{verb} {length} bytes at {address:#x}, {place}"))
}
