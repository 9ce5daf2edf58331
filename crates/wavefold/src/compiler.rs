//! The compiler and its options.

use std::num::NonZero;
use std::panic::{self, AssertUnwindSafe};

use wavefold_codegen::{Debugging, Pipeline, Stage, Trace, choose_target};
use wavefold_object::KernelMetadata;

use crate::Error;

/// What a compile gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Emit {
    /// A linked code object (`.hsaco`), ready for the loader.
    #[default]
    CodeObject,
    /// An object for a linker such as `ld.lld -shared`.
    Relocatable,
    /// Assembly text, in UTF-8.
    Assembly,
}

/// How to compile. Start from [`Options::new`] or `Options::default()`, and set the fields that matter.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// A chip such as `gfx942`, or a target ID such as `gfx942:xnack-`. Without it, the kernels' `target-cpu`.
    pub chip: Option<String>,
    /// Target features such as `+wavefrontsize64,+cumode`. They apply after the kernels' `target-features`.
    pub features: String,
    /// The form of [`Output::bytes`].
    pub emit: Emit,
    /// Fuse multiplies and adds even where they carry no `contract` flag, like `llc -fp-contract=fast`.
    pub fuse_multiply_add: bool,
    /// Keep the source lines of the input's debug information, as DWARF line tables. The code stays the same.
    pub line_tables: bool,
    /// Libraries of IR, from which the functions that the input calls but does not define are taken.
    pub libraries: Vec<Vec<u8>>,
    /// The most threads among which a large module's kernels are shared: one by default, and `None` for one on each
    /// processor. The output does not depend on it.
    pub threads: Option<NonZero<usize>>,
    /// What to record for [`Compiler::take_trace`].
    pub debugging: Debugging,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            chip: None,
            features: String::new(),
            emit: Emit::default(),
            fuse_multiply_add: false,
            line_tables: false,
            libraries: Vec::new(),
            threads: Some(NonZero::<usize>::MIN),
            debugging: Debugging::default(),
        }
    }
}

impl Options {
    /// The default options, for a chip such as `gfx942`.
    pub fn new(chip: impl Into<String>) -> Self {
        Self { chip: Some(chip.into()), ..Self::default() }
    }
}

/// A compiled module.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Output {
    /// In the form that [`Options::emit`] asked for.
    pub bytes: Vec<u8>,
    /// The module's kernels, in order, as the code object's metadata describes them.
    pub kernels: Vec<KernelMetadata>,
}

/// Compiles LLVM IR. It keeps its buffers from one compile to the next, and nothing else: use one for each thread.
#[derive(Default)]
pub struct Compiler {
    verifier: wavefold_ir::Verifier,
    pipeline: Pipeline,
    trace: Trace,
}

impl Compiler {
    /// A compiler with empty buffers.
    pub fn new() -> Self {
        Self::default()
    }

    /// Compiles a module, given as text or as bitcode.
    ///
    /// A fault in the compiler comes back as an error too, and leaves it fit for the next compile.
    pub fn compile(&mut self, input: impl AsRef<[u8]>, options: &Options) -> Result<Output, Error> {
        panic::catch_unwind(AssertUnwindSafe(|| self.run(input.as_ref(), options))).unwrap_or_else(|_| {
            self.pipeline = Pipeline::default();
            Err(Error {
                help: Some("please report it, with this input".into()),
                ..Error::new("internal error in wavefold")
            })
        })
    }

    /// What [`Options::debugging`] has recorded since the last call, failed compiles included.
    pub fn take_trace(&mut self) -> Trace {
        std::mem::take(&mut self.trace)
    }

    fn run(&mut self, input: &[u8], options: &Options) -> Result<Output, Error> {
        // LLVM takes it for a module, but it is what a failed front end leaves.
        if input.is_empty() {
            return Err(Error::new("the input is empty"));
        }
        let Self { verifier, pipeline, trace } = self;
        let &Options { fuse_multiply_add, threads, ref debugging, .. } = options;
        let locate = |diagnostic| Error::at(input, diagnostic);

        let read = || wavefold_llvm::read_linked(input, &options.libraries, options.line_tables, verifier);
        let mut module = trace.time(Stage::Read, debugging, read).map_err(locate)?;
        let target = &choose_target(&module, options.chip.as_deref(), &options.features).map_err(locate)?;
        let stages = wavefold_codegen::Options { target, fuse_multiply_add, threads, debugging };
        let (object, metadata) = pipeline.run(&mut module, stages, trace).map_err(locate)?;

        let mut bytes = Vec::new();
        let written = trace.time(Stage::Link, debugging, || match options.emit {
            Emit::CodeObject | Emit::Assembly => object.link(&mut bytes),
            Emit::Relocatable => object.write_relocatable(&mut bytes),
        });
        written.map_err(Error::new)?;
        if options.emit == Emit::Assembly {
            bytes = crate::disassemble(&bytes)?.into_bytes();
        }
        Ok(Output { bytes, kernels: metadata.kernels })
    }
}
