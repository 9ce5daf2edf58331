//! Figures about the kernels of any code object, comparisons between two sets of them, and plots of register pressure.

mod compare;
mod plot;
mod pressure;
mod table;

use serde::Serialize;
use wavefold_abi::{Limit, Occupancy};
pub use wavefold_check::UnknownTarget;
use wavefold_check::program::{self, Program};
use wavefold_isa::{Generation, Unit};
use wavefold_object::{CodeObject, Field, Kernel, KernelMetadata};

pub use crate::compare::Comparison;
pub use crate::plot::plot;

/// One kernel. Instructions are those that it can reach, in the functions that it calls too; a dual-issue pair is one.
#[derive(Clone, Debug, Default, Serialize)]
pub struct KernelStats {
    /// Within a folder, the path of its code object without the extension.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub file: String,
    pub kernel: String,
    pub target: String,
    pub instructions: u32,
    pub valu: u32,
    pub matrix: u32,
    pub salu: u32,
    pub vmem: u32,
    pub smem: u32,
    pub lds: u32,
    pub branch: u32,
    /// Waits, no-ops, barriers and the like.
    pub control: u32,
    pub bytes: u32,
    pub vgprs: u32,
    pub sgprs: u32,
    pub spills: u32,
    pub lds_bytes: u32,
    pub scratch_bytes: u32,
    /// How many fit in a SIMD, at the largest work-group size and with no dynamic LDS.
    pub waves: u32,
    pub limited_by: &'static str,
}

/// A figure's name, and how to get it.
type Column = (&'static str, fn(&KernelStats) -> u32);

const COLUMNS: [Column; 16] = [
    ("instructions", |stats| stats.instructions),
    ("valu", |stats| stats.valu),
    ("matrix", |stats| stats.matrix),
    ("salu", |stats| stats.salu),
    ("vmem", |stats| stats.vmem),
    ("smem", |stats| stats.smem),
    ("lds", |stats| stats.lds),
    ("branch", |stats| stats.branch),
    ("control", |stats| stats.control),
    ("bytes", |stats| stats.bytes),
    ("vgprs", |stats| stats.vgprs),
    ("sgprs", |stats| stats.sgprs),
    ("spills", |stats| stats.spills),
    ("lds_bytes", |stats| stats.lds_bytes),
    ("scratch_bytes", |stats| stats.scratch_bytes),
    ("waves", |stats| stats.waves),
];

pub fn measure(object: &CodeObject) -> Result<Vec<KernelStats>, UnknownTarget> {
    let mut all = Vec::new();
    program::for_each(object, |program| all.extend(program.kernel.map(|kernel| KernelStats::new(kernel, program))))?;
    Ok(all)
}

/// A row for each kernel.
pub fn table(kernels: &[KernelStats]) -> String {
    let header = std::iter::once("kernel").chain(COLUMNS.map(|(name, _)| name)).chain(["limited_by"]);
    let row = |stats: &KernelStats| {
        let figures = COLUMNS.map(|(_, figure)| figure(stats).to_string());
        std::iter::once(stats.label()).chain(figures).chain([stats.limited_by.into()]).collect()
    };
    table::align(header, kernels.iter().map(row))
}

/// What the descriptor tells of a kernel that has no metadata.
fn from_descriptor(kernel: &Kernel, program: &Program) -> KernelMetadata {
    let granules = |field| kernel.descriptor.get(field) + 1;
    let counts_scalars = program.target.generation() < Generation::Gfx10;
    KernelMetadata {
        vgpr_count: granules(Field::VGPR_GRANULES) * program.target.vector_encoding_granule(),
        sgpr_count: if counts_scalars { granules(Field::SGPR_GRANULES) * 8 } else { program.target.scalar_registers() },
        ..KernelMetadata::default()
    }
}

impl KernelStats {
    fn new(kernel: &Kernel, program: &Program) -> Self {
        let metadata = kernel.metadata.clone().unwrap_or_else(|| from_descriptor(kernel, program));
        let (vgprs, sgprs, lds_bytes) =
            (metadata.vgpr_count, metadata.sgpr_count, kernel.descriptor.get(Field::LDS_BYTES));
        let target =
            program.target.with_feature("cumode", !kernel.descriptor.has(Field::WGP_MODE)).unwrap_or(program.target);
        let Occupancy { waves, limit } = Occupancy::new(vgprs, sgprs, metadata.max_workgroup_size, lds_bytes, &target);
        let mut stats = Self {
            kernel: kernel.name.clone(),
            target: target.to_string(),
            vgprs,
            sgprs,
            spills: metadata.vgpr_spill_count.saturating_add(metadata.sgpr_spill_count),
            lds_bytes,
            scratch_bytes: kernel.descriptor.get(Field::SCRATCH_BYTES),
            waves,
            limited_by: match limit {
                Limit::Hardware => "hardware",
                Limit::WorkgroupSize => "workgroup_size",
                Limit::Lds => "lds_bytes",
                Limit::VectorRegisters => "vgprs",
                Limit::ScalarRegisters => "sgprs",
            },
            ..Self::default()
        };
        for node in &program.nodes {
            stats.instructions += 1;
            stats.bytes += (node.end - node.address) as u32;
            *stats.class(node.inst.op.unit()) += 1;
        }
        stats
    }

    fn class(&mut self, unit: Unit) -> &mut u32 {
        match unit {
            Unit::Vector | Unit::Transcendental => &mut self.valu,
            Unit::Matrix => &mut self.matrix,
            Unit::Scalar => &mut self.salu,
            Unit::ScalarMemory => &mut self.smem,
            Unit::Lds => &mut self.lds,
            Unit::Branch => &mut self.branch,
            unit if unit.is_vector_memory() => &mut self.vmem,
            _ => &mut self.control,
        }
    }

    fn label(&self) -> String {
        printable(&if self.file.is_empty() { self.kernel.clone() } else { format!("{}:{}", self.file, self.kernel) })
    }
}

/// A name with the characters escaped that would break a table's row or an SVG file.
fn printable(name: &str) -> String {
    let is_unfit = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    name.chars().map(|c| if is_unfit(c) { c.escape_debug().to_string() } else { c.into() }).collect()
}
