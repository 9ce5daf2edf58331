//! Why a launch did not start or did not finish.

use std::fmt;
use std::path::PathBuf;

use crate::MAX_MEMORY_BYTES;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Object(#[from] wavefold_object::Error),
    #[error("the code object is for an unknown target (ELF flags {0:#x})")]
    UnknownTarget(u32),
    #[error("not a valid launch file: {0}")]
    Json(serde_json::Error),
    #[error("cannot read {}: {error}", path.display())]
    Read { path: PathBuf, error: std::io::Error },
    #[error("cannot write the trace: {0}")]
    Trace(std::io::Error),
    /// The launch does not fit the kernel or the target.
    #[error("{0}")]
    Launch(String),
    #[error("the launch needs more than {MAX_MEMORY_BYTES} bytes of emulated memory, which is the limit")]
    TooMuchMemory,
    #[error(transparent)]
    Fault(#[from] Box<Fault>),
}

pub type Result<T> = std::result::Result<T, Error>;

/// Something that a wave did and must not do.
#[derive(Debug, thiserror::Error)]
pub struct Fault {
    pub what: String,
    /// As assembly text.
    pub instruction: String,
    /// A function and an offset in it.
    pub place: String,
    pub group: [u32; 3],
    /// Within its work-group.
    pub wave: u32,
    pub lane: Option<u32>,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { what, instruction, place, group, wave, lane } = self;
        write!(f, "`{instruction}` at {place} {what} (work-group {group:?}, wave {wave}")?;
        if let Some(lane) = lane {
            write!(f, ", lane {lane}")?;
        }
        write!(f, ")")
    }
}

/// A fault, before it is known where it happened. The text continues a sentence about the instruction.
#[derive(Debug)]
pub(crate) struct Violation(pub Box<(String, Option<u32>)>);

pub(crate) type Step<T = ()> = std::result::Result<T, Violation>;

impl Violation {
    #[cold]
    pub fn new(what: impl Into<String>) -> Self {
        Self(Box::new((what.into(), None)))
    }

    pub fn unsupported() -> Self {
        Self::new("is not emulated")
    }

    pub fn in_lane(mut self, lane: usize) -> Self {
        self.0.1 = Some(lane as u32);
        self
    }
}
