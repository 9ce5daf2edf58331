//! What the checks report.

use std::fmt;

use wavefold_hazard::{Cure, Hazard, Span};
use wavefold_object::CodeObject;

/// An instruction, and where it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub address: u64,
    /// The function that holds it, and its offset there.
    pub function: Option<(String, u64)>,
    pub text: String,
}

impl Place {
    pub(crate) fn new(object: &CodeObject, address: u64, text: String) -> Self {
        let before = &object.symbols[..object.symbols.partition_point(|symbol| symbol.address <= address)];
        let function = before.iter().rfind(|symbol| symbol.kind == wavefold_object::SymbolKind::Function);
        Self { address, function: function.map(|symbol| (symbol.name.clone(), address - symbol.address)), text }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:#x}", self.address)?;
        if let Some((name, offset)) = &self.function {
            write!(out, " <{}+{offset:#x}>", name.escape_debug())?;
        }
        write!(out, "  {}", self.text)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// A load may not have written `registers` yet. `wait` is the instruction that would make sure.
    MissingWait {
        registers: Span,
        wait: String,
        is_overtaken: bool,
    },
    /// Memory operations may be in flight at a barrier that needs them complete.
    BusyBarrier {
        wait: String,
    },
    /// The waves behind a barrier may not see an LDS store from before it.
    UnfencedBarrier {
        wait: String,
    },
    /// An access may pass an earlier one that looks volatile, or a write-back of the cache.
    Overtaking {
        wait: String,
    },
    /// The message that frees a wave's vector registers does not follow a no-op.
    AbruptRelease,
    Hazard(Hazard),
    /// A replay would find these registers overwritten or, if there are none, memory.
    Replay {
        registers: Span,
        is_distant: bool,
    },
    /// The kernel's descriptor gives it `given` registers of this bank, and this instruction makes it need `needed`.
    Registers {
        kernel: String,
        bank: &'static str,
        needed: u32,
        given: u32,
    },
    /// A 64-bit shift has its amount in the last vector register of the wave.
    ShiftAmount,
    /// A path leads to bytes that are no instruction, or out of the code.
    NoInstruction,
}

impl Fault {
    /// A warning is worth showing, but code in wide use has it too.
    pub fn is_warning(&self) -> bool {
        matches!(
            self,
            Self::Replay { is_distant: true, .. }
                | Self::MissingWait { is_overtaken: true, .. }
                | Self::UnfencedBarrier { .. }
                | Self::Overtaking { .. }
                | Self::Hazard(Hazard { is_advisory: true, .. })
        )
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::MissingWait { registers, wait, .. } => {
                write!(out, "missing wait: a load may not have written {registers} yet; it takes `{wait}`")
            }
            Self::BusyBarrier { wait } => {
                write!(out, "missing wait: on this target no access may be in flight at a barrier; it takes `{wait}`")
            }
            Self::UnfencedBarrier { wait } => {
                write!(out, "missing wait: an LDS store may be in flight at a barrier; it takes `{wait}`")
            }
            Self::Overtaking { wait } => {
                write!(
                    out,
                    "missing wait: this may pass a write-back, or an access that looks volatile; it takes `{wait}`"
                )
            }
            Self::AbruptRelease => {
                write!(out, "hazard: release of the vector registers; it takes an s_nop just before")
            }
            Self::Hazard(Hazard { rule, cure, registers, missing, .. }) => {
                write!(out, "hazard: {rule}")?;
                if !registers.is_empty() {
                    write!(out, " ({registers})")?;
                }
                match cure {
                    Cure::WaitStates if *missing == 1 => write!(out, "; it takes 1 more wait state"),
                    Cure::WaitStates => write!(out, "; it takes {missing} more wait states"),
                    Cure::VectorNoOp => write!(out, "; it takes a vector instruction in between"),
                    Cure::VectorMove => write!(out, "; it takes a vector instruction other than v_nop in between"),
                    Cure::AluWait(wait) => write!(out, "; it takes a wait for {wait}"),
                }
            }
            Self::Replay { registers, .. } if registers.is_empty() => {
                write!(out, "xnack replay: a store follows a load in one clause; it takes a no-op in between")
            }
            Self::Replay { registers, .. } => {
                write!(
                    out,
                    "xnack replay: the clause overwrites {registers}, which it reads; it takes a no-op in between"
                )
            }
            Self::Registers { kernel, bank, needed, given } => {
                write!(
                    out,
                    "registers: `{}` needs {needed} {bank} registers, and its descriptor gives {given}",
                    kernel.escape_debug()
                )
            }
            Self::ShiftAmount => {
                write!(out, "registers: this target misreads a shift amount in the last vector register")
            }
            Self::NoInstruction => write!(out, "bad path: it leads to an address that holds no instruction"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub place: Place,
    pub fault: Fault,
    /// The earlier instruction that has a part in it.
    pub producer: Option<Place>,
}

impl Finding {
    pub(crate) fn dead_end(object: &CodeObject, address: u64) -> Self {
        Self { place: Place::new(object, address, "?".into()), fault: Fault::NoInstruction, producer: None }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let severity = if self.fault.is_warning() { "warning" } else { "error" };
        write!(out, "{severity}: {}\n     at {}", self.fault, self.place)?;
        self.producer.iter().try_for_each(|producer| write!(out, "\n  after {producer}"))
    }
}
