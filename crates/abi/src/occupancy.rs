//! How many waves fit in a SIMD, and how many registers a function may therefore use.

use wavefold_ir::{Function, Result};
use wavefold_isa::{Feature, Generation, Target};

use crate::attributes;

/// Before gfx10, waves share the scalar file too, and VCC and the like come out of a wave's part.
const SCALAR_FILE: u32 = 800;
const SCALAR_GRANULE: u32 = 16;
pub(crate) const MAX_SPECIAL_SGPRS: u32 = 6;
const BARRIERS_PER_COMPUTE_UNIT: u32 = 16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Limits {
    /// Accumulation registers included.
    pub vector_registers: u32,
    /// Not counting VCC and the other special ones.
    pub scalar_registers: u32,
    /// The most waves in a SIMD that saving registers can win.
    pub waves: u32,
}

impl Limits {
    pub(crate) fn new(function: &Function, workgroup_size: u32, lds_bytes: u32, target: &Target) -> Result<Self> {
        let group = Workgroup::new(workgroup_size, target);
        let needed = group.waves.div_ceil(group.simds);
        // A request that cannot be met is only a hint that is passed over.
        let (least, most) = match attributes::numbers(function, "amdgpu-waves-per-eu")? {
            Some([least, 0]) if least <= target.max_waves() => (least.max(needed), target.max_waves()),
            Some([least, most]) if least <= most && most <= target.max_waves() => (least.max(needed), most),
            _ => (needed, target.max_waves()),
        };
        let waves = group.waves_per_simd(lds_bytes, target).0.min(most).max(needed);
        let least = least.min(waves);

        let banks = 1 + u32::from(target.has(Feature::Accumulators));
        let cap = |name| attributes::numbers(function, name).map(|cap| cap.map(|[cap]| cap).filter(|&cap| cap > 0));
        let vector_cap = cap("amdgpu-num-vgpr")?.map_or(u32::MAX, |cap| cap.saturating_mul(banks));
        let scalar_cap = cap("amdgpu-num-sgpr")?.unwrap_or(u32::MAX);
        let scalar_budget = match target.generation() {
            Generation::Gfx8 | Generation::Gfx9 => SCALAR_FILE / least / SCALAR_GRANULE * SCALAR_GRANULE,
            _ => u32::MAX,
        };
        let scalar_registers = scalar_budget.min(scalar_cap).saturating_sub(MAX_SPECIAL_SGPRS);
        Ok(Self {
            vector_registers: target.vector_register_budget(least).min(vector_cap),
            scalar_registers: scalar_registers.min(target.scalar_registers()),
            waves,
        })
    }

    /// The limits of a function that must suit both callers.
    pub(crate) fn join(self, other: Self) -> Self {
        Self {
            vector_registers: self.vector_registers.min(other.vector_registers),
            scalar_registers: self.scalar_registers.min(other.scalar_registers),
            waves: self.waves.max(other.waves),
        }
    }
}

/// What keeps a SIMD from holding more waves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Hardware,
    WorkgroupSize,
    Lds,
    VectorRegisters,
    ScalarRegisters,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occupancy {
    pub waves: u32,
    pub limit: Limit,
}

impl Occupancy {
    /// The register counts are those of the metadata: accumulation and special registers included.
    pub fn new(vgprs: u32, sgprs: u32, workgroup_size: u32, lds_bytes: u32, target: &Target) -> Self {
        let bounds = [
            Workgroup::new(workgroup_size, target).waves_per_simd(lds_bytes, target),
            (target.occupancy(vgprs, 0), Limit::VectorRegisters),
            (target.occupancy(0, sgprs), Limit::ScalarRegisters),
        ];
        let (waves, limit) = first_least(bounds);
        Self { waves, limit }
    }
}

fn first_least(bounds: [(u32, Limit); 3]) -> (u32, Limit) {
    bounds.into_iter().fold(bounds[0], |least, bound| if bound.0 < least.0 { bound } else { least })
}

/// A work-group, and the part of the chip that it stays within.
struct Workgroup {
    waves: u32,
    simds: u32,
    compute_units: u32,
}

impl Workgroup {
    fn new(size: u32, target: &Target) -> Self {
        let compute_units = if target.has(Feature::CuMode) { 1 } else { 2 };
        let simds = compute_units * if target.generation() >= Generation::Gfx10 { 2 } else { 4 };
        Self { waves: size.max(1).div_ceil(target.wave_size()), simds, compute_units }
    }

    fn waves_per_simd(&self, lds_bytes: u32, target: &Target) -> (u32, Limit) {
        let waves = |groups: u32| groups.saturating_mul(self.waves).div_ceil(self.simds).max(1);
        let by_barriers = if self.waves > 1 { self.compute_units * BARRIERS_PER_COMPUTE_UNIT } else { u32::MAX };
        let by_slots = self.simds * target.max_waves() / self.waves;
        let by_lds = (self.compute_units * target.lds_bytes()).checked_div(lds_bytes).unwrap_or(u32::MAX);
        first_least([
            (target.max_waves(), Limit::Hardware),
            (waves(by_barriers.min(by_slots)), Limit::WorkgroupSize),
            (waves(by_lds), Limit::Lds),
        ])
    }
}
