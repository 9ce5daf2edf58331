//! Fills in the distances of branches, and hands over the finished code.
//!
//! A branch reaches 32,767 dwords. One that must go further goes by *relays*: jumps in an island, which the code around
//! it jumps over. Unlike a computed jump, a relay needs no register, and branches to one target share it.

use std::collections::BTreeMap;

use wavefold_isa::{Inst, Op, Target, encode_valid};
use wavefold_mir::origin_of;

use crate::emit::Emitter;
use crate::listing::Listing;
use crate::{Code, Error, Fixup};

/// The dwords between two places where an island may go.
const SITE_SPACING: u32 = 4096;
/// How far a hop may be before the islands are put in. Each try leaves them more room.
const REACHES: [u32; 3] = [i16::MAX as u32, 28 << 10, 12 << 10];

/// Places are dword offsets in the code as it is without islands.
#[derive(Debug)]
struct Island {
    place: u32,
    /// For each target, the number of its relay.
    relays: BTreeMap<u32, u32>,
    /// The dwords that this island and those before it add.
    growth: u32,
}

#[derive(Debug)]
struct Route {
    reach: u32,
    islands: Vec<Island>,
}

impl Route {
    /// The island through which a hop from `from` must go, if it cannot reach `to`.
    fn next_island(&self, from: u32, to: u32) -> Option<usize> {
        if from.abs_diff(to) <= self.reach {
            None
        } else if from < to {
            let beyond = self.islands.partition_point(|island| island.place <= from + self.reach);
            beyond.checked_sub(1).filter(|&island| self.islands[island].place > from)
        } else {
            let within = self.islands.partition_point(|island| island.place + self.reach < from);
            self.islands.get(within).filter(|island| island.place < from).map(|_| within)
        }
    }

    fn add(&mut self, mut from: u32, to: u32) {
        while let Some(island) = self.next_island(from, to) {
            let Island { place, relays, .. } = &mut self.islands[island];
            let number = relays.len() as u32;
            relays.entry(to).or_insert(number);
            from = *place;
        }
    }

    fn measure(&mut self) {
        let mut growth = 0;
        for island in &mut self.islands {
            growth += island.relays.len() as u32 + u32::from(!island.relays.is_empty());
            island.growth = growth;
        }
    }

    /// Where the dword at `place` ends up.
    fn moved(&self, place: u32) -> u32 {
        let before = self.islands.partition_point(|island| island.place <= place);
        place + before.checked_sub(1).map_or(0, |island| self.islands[island].growth)
    }

    /// Where the first hop from `from` towards `to` ends up.
    fn hop(&self, from: u32, to: u32) -> u32 {
        self.next_island(from, to).map_or_else(|| self.moved(to), |island| self.relay(&self.islands[island], to))
    }

    fn relay(&self, island: &Island, to: u32) -> u32 {
        island.place + island.growth - island.relays.len() as u32 + island.relays[&to]
    }

    /// The code with its islands and distances, unless a hop is too long after all.
    fn write(&self, words: &[u32], branches: impl Iterator<Item = (u32, u32)>, jump: u32) -> Option<Vec<u8>> {
        let mut bytes = Vec::with_capacity(4 * self.moved(words.len() as u32) as usize);
        let mut copied = 0;
        let used = self.islands.iter().filter(|island| !island.relays.is_empty());
        for island in used.clone() {
            bytes.extend(words[copied..island.place as usize].iter().flat_map(|word| word.to_le_bytes()));
            bytes.extend(jump.to_le_bytes().repeat(1 + island.relays.len()));
            copied = island.place as usize;
        }
        bytes.extend(words[copied..].iter().flat_map(|word| word.to_le_bytes()));
        let mut aim = |branch: u32, to: u32| {
            let distance = i16::try_from(i64::from(to) - i64::from(branch) - 1).ok()?;
            bytes[4 * branch as usize..][..2].copy_from_slice(&distance.to_le_bytes());
            Some(())
        };
        for (from, to) in branches {
            aim(self.moved(from), self.hop(from, to))?;
        }
        for island in used {
            let end = island.place + island.growth;
            aim(end - island.relays.len() as u32 - 1, end)?;
            for &to in island.relays.keys() {
                aim(self.relay(island, to), self.hop(island.place, to))?;
            }
        }
        Some(bytes)
    }
}

/// Places for islands: evenly spread, and never inside a clause.
fn sites(listing: &Listing, ends: &[u32]) -> Vec<Island> {
    let mut islands: Vec<Island> = Vec::new();
    for (inst, &place) in listing.insts.iter().zip(ends) {
        let gap = place - islands.last().map_or(0, |island| island.place);
        if gap >= SITE_SPACING && !inst.op.unit().is_memory() {
            islands.push(Island { place, relays: BTreeMap::new(), growth: 0 });
        }
    }
    islands
}

pub fn resolve(listing: &Listing, emitted: &Emitter, target: &Target) -> Result<Code, Error> {
    let Emitter { words, ends, .. } = emitted;
    let last_word = |inst: u32| ends[inst as usize] - 1;
    let start = |run: i32| listing.run(run as usize).start.checked_sub(1).map_or(0, |before| ends[before]);
    let branches = listing.branches.iter().map(|&inst| (last_word(inst), start(listing.insts[inst as usize].imm)));
    let mut jump = Vec::new();
    for reach in REACHES {
        let mut route = Route { reach, islands: Vec::new() };
        if reach != REACHES[0] {
            encode_valid(target, &Inst::new(Op::s_branch, &[], &[]), &mut jump);
            route.islands = sites(listing, ends);
            branches.clone().for_each(|(from, to)| route.add(from, to));
            route.measure();
        }
        if let Some(bytes) = route.write(words, branches.clone(), jump.first().copied().unwrap_or_default()) {
            let offset = |inst| 4 * route.moved(last_word(inst));
            let fixups = listing.addresses.iter().map(|address| Fixup {
                base: offset(address.base) + 4,
                low: offset(address.low),
                high: offset(address.high),
                ..*address
            });
            let starts = std::iter::once(&0).chain(ends).map(|&start| 4 * route.moved(start));
            let located = starts.zip(&listing.insts).take_while(|_| listing.has_origins);
            let origins = located.filter_map(|(start, inst)| Some((start, origin_of(inst)?))).collect();
            return Ok(Code { bytes, fixups: fixups.collect(), origins });
        }
    }
    Err(Error::TooManyFarBranches)
}
