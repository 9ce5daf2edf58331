//! The counters of `s_waitcnt`.

use crate::{Field, Generation, Target};

/// How many operations of each kind may still be pending.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Waits {
    pub vmcnt: u32,
    pub expcnt: u32,
    pub lgkmcnt: u32,
}

impl Target {
    /// The fields of the low and the high bits of `vmcnt`, of `expcnt` and of `lgkmcnt`.
    #[inline]
    const fn wait_fields(&self) -> [Field; 4] {
        let field = Field::new;
        match self.generation() {
            Generation::Gfx8 => [field(0, 4), field(14, 0), field(4, 3), field(8, 4)],
            Generation::Gfx9 => [field(0, 4), field(14, 2), field(4, 3), field(8, 4)],
            Generation::Gfx10 => [field(0, 4), field(14, 2), field(4, 3), field(8, 6)],
            Generation::Gfx11 | Generation::Gfx12 => [field(10, 6), field(0, 0), field(0, 3), field(4, 6)],
        }
    }

    /// The largest counts, which wait for nothing.
    #[inline]
    pub const fn no_waits(&self) -> Waits {
        self.unpack_waits(-1)
    }

    /// The `imm` of an `s_waitcnt`. A count that is too large becomes the largest.
    #[inline]
    pub fn pack_waits(&self, waits: Waits) -> i32 {
        let ([low, high, exports, lgkm], most) = (self.wait_fields(), self.no_waits());
        let vmcnt = waits.vmcnt.min(most.vmcnt);
        let word = high.with(0, vmcnt >> low.width) | low.with(0, vmcnt);
        (word | exports.with(0, waits.expcnt.min(most.expcnt)) | lgkm.with(0, waits.lgkmcnt.min(most.lgkmcnt))) as i32
    }

    #[inline]
    pub const fn unpack_waits(&self, imm: i32) -> Waits {
        let ([low, high, exports, lgkm], word) = (self.wait_fields(), imm as u32);
        Waits { vmcnt: low.get(word) | high.get(word) << low.width, expcnt: exports.get(word), lgkmcnt: lgkm.get(word) }
    }
}
