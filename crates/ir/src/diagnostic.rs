//! Errors that point into the input.

use std::fmt;

/// A byte offset into the input text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Position(pub u32);

impl Position {
    /// For input that has no text, and for errors about the module as a whole.
    pub const UNKNOWN: Self = Self(u32::MAX);
}

impl Default for Position {
    fn default() -> Self {
        Self::UNKNOWN
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    pub position: Position,
    pub message: String,
    pub note: Option<String>,
    pub help: Option<String>,
}

/// Boxed, so that a `Result` on the hot path stays small.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(pub Box<Report>);

pub type Result<T> = std::result::Result<T, Diagnostic>;

impl Diagnostic {
    #[cold]
    pub fn error(position: Position, message: impl Into<String>) -> Self {
        Self(Box::new(Report { position, message: message.into(), note: None, help: None }))
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.0.note = Some(note.into());
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Diagnostic {}
