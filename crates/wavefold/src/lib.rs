//! A compiler back end for AMD GPUs: LLVM IR in, code objects out, with no LLVM inside.
//!
//! A [`Compiler`] takes IR as text or bitcode, and gives the bytes that the ROCm loader takes, with facts about each
//! kernel. This example then runs them in the [`emulator`].
//!
//! ```
//! use wavefold::emulator::{Argument, Emulator, Launch};
//! use wavefold::{CodeObject, Compiler, Options};
//!
//! let source = "
//!     define amdgpu_kernel void @answer(ptr addrspace(1) %out) {
//!       store i8 42, ptr addrspace(1) %out
//!       ret void
//!     }";
//! let output = Compiler::new().compile(source, &Options::new("gfx942"))?;
//! assert_eq!(output.kernels[0].name, "answer");
//! assert!(wavefold::check(&output.bytes)?.is_empty());
//!
//! let mut buffer = [0];
//! let launch = Launch { kernel: "answer", grid: [1; 3], block: [1; 3], dynamic_lds: 0 };
//! let object = CodeObject::parse(&output.bytes)?;
//! Emulator::new(&object)?.launch(&launch, &mut [Argument::Buffer(&mut buffer)], &mut Default::default())?;
//! assert_eq!(buffer, [42]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The default feature `cli` is the command line. A library can do without it.

#![warn(missing_docs)]

mod assembly;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod compiler;
mod error;

pub use wavefold_check::Finding;
pub use wavefold_codegen::{Debugging, Stage, Trace};
pub use wavefold_emulator as emulator;
pub use wavefold_object::{CodeObject, KernelMetadata};

pub use crate::assembly::{assemble, disassemble};
pub use crate::compiler::{Compiler, Emit, Options, Output};
pub use crate::error::{Error, Location};

/// What a kernel needs, under the names and in the order that the C and Python libraries give it.
pub fn kernel_figures(kernel: &KernelMetadata) -> [(&'static str, u32); 9] {
    [
        ("vgprs", kernel.vgpr_count),
        ("sgprs", kernel.sgpr_count),
        ("spilled_vgprs", kernel.vgpr_spill_count),
        ("spilled_sgprs", kernel.sgpr_spill_count),
        ("lds_bytes", kernel.lds_bytes),
        ("scratch_bytes", kernel.scratch_bytes),
        ("kernarg_bytes", kernel.kernarg_bytes),
        ("max_workgroup_size", kernel.max_workgroup_size),
        ("wave_size", kernel.wave_size),
    ]
}

/// The missing waits, hazards and registers beyond the descriptor in any compiler's code object.
pub fn check(code_object: &[u8]) -> Result<Vec<Finding>, Error> {
    wavefold_check::check(&CodeObject::parse(code_object).map_err(Error::new)?).map_err(Error::new)
}
