//! Runs the kernels of any AMD GPU code object on the host, and forgives nothing that hardware might not.
//!
//! Registers, LDS and scratch start as garbage. It is a fault to touch a register before the wait that covers its
//! load, to reach outside a buffer, and to name a register that the kernel's descriptor does not provide.
//!
//! [`Emulator::launch`] takes buffers in memory; a [`LaunchFile`] describes launches and their expected results.

mod compare;
mod dispatch;
mod error;
mod execute;
mod garbage;
mod grid;
mod group;
mod lanes;
mod launch_file;
mod memory;
mod pending;
mod program;
mod timing;
mod wave;

use std::io::Write;

use wavefold_isa::Target;
use wavefold_object::CodeObject;

pub use compare::{Element, ElementType, Mismatch};
pub use error::{Error, Fault, Result};
pub use launch_file::{LaunchFile, Outcome, Output, Run};

/// The most bytes for all buffers of a launch, for the scratch of one work-group, and for the loaded code object.
pub const MAX_MEMORY_BYTES: u64 = 256 << 20;
/// How many instructions the waves of one launch may execute in all, unless [`Options`] says otherwise.
pub const DEFAULT_INSTRUCTION_LIMIT: u64 = 100_000_000;

#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    pub kernel: &'a str,
    /// Work-groups in each dimension.
    pub grid: [u32; 3],
    /// Work-items of one work-group in each dimension.
    pub block: [u32; 3],
    /// Bytes of LDS beyond the kernel's fixed size.
    pub dynamic_lds: u32,
}

/// One of a kernel's explicit arguments.
#[derive(Debug)]
pub enum Argument<'a> {
    Value(&'a [u8]),
    /// A pointer to these bytes, which the kernel may change.
    Buffer(&'a mut [u8]),
    Null,
    /// A pointer to so many bytes of LDS.
    Local(u32),
}

pub struct Options<'a> {
    pub instruction_limit: u64,
    /// How many threads may share the work-groups. The results are always those of running them in order.
    pub threads: usize,
    /// Asks for [`Report::cycles`].
    pub counts_cycles: bool,
    pub trace: Option<Trace<'a>>,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self { instruction_limit: DEFAULT_INSTRUCTION_LIMIT, threads: 1, counts_cycles: false, trace: None }
    }
}

/// Asks for each instruction of one wave, with its results.
pub struct Trace<'a> {
    /// Counted through the whole launch, work-group after work-group.
    pub wave: u64,
    pub out: &'a mut dyn Write,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Report {
    pub waves: u64,
    /// Executed by all waves together.
    pub instructions: u64,
    /// How long one compute unit would take for the whole launch, by a model.
    pub cycles: Option<u64>,
}

pub struct Emulator<'a> {
    object: &'a CodeObject,
    target: Target,
}

impl<'a> Emulator<'a> {
    pub fn new(object: &'a CodeObject) -> Result<Self> {
        let target = Target::from_elf_flags(object.flags).ok_or(Error::UnknownTarget(object.flags))?;
        Ok(Self { object, target })
    }

    pub fn target(&self) -> Target {
        self.target
    }

    /// Runs a kernel to its end. The object's own variables start afresh, and after an error no buffer has changed.
    pub fn launch(&self, launch: &Launch, arguments: &mut [Argument], options: &mut Options) -> Result<Report> {
        let (dispatch, mut memory) = dispatch::Dispatch::new(self, launch, arguments)?;
        let report = grid::run(&dispatch, &mut memory, options)?;
        let buffers = arguments.iter_mut().filter_map(|argument| match argument {
            Argument::Buffer(bytes) => Some(bytes),
            _ => None,
        });
        for (bytes, &address) in buffers.zip(&dispatch.buffers) {
            bytes.copy_from_slice(memory.region(address));
        }
        Ok(report)
    }
}

/// At most eight bytes as a number.
#[inline]
fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}
