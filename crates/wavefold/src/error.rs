//! Why an input was refused.

use std::fmt;

use wavefold_ir::{Diagnostic, Report};

/// Why an input was refused. It displays as `LINE:COLUMN: MESSAGE`, with a line each for the note and the help.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Error {
    /// What is wrong.
    pub message: String,
    /// Absent for binary input, and for errors about the input as a whole.
    pub location: Option<Box<Location>>,
    /// Why it is wrong.
    pub note: Option<String>,
    /// What to do about it.
    pub help: Option<String>,
}

/// A place in the input's text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// Counted from 1.
    pub line: usize,
    /// The line's text before the place.
    pub before: String,
    /// The line's text from the place on.
    pub after: String,
}

impl Location {
    /// In characters, counted from 1.
    pub fn column(&self) -> usize {
        self.before.chars().count() + 1
    }

    fn new(source: &[u8], offset: usize) -> Option<Self> {
        let (before, after) = source.split_at_checked(offset)?;
        // A binary file has no lines to show.
        if source.contains(&0) {
            return None;
        }
        let is_newline = |&byte: &u8| byte == b'\n';
        Some(Self {
            line: before.split(is_newline).count(),
            before: String::from_utf8_lossy(before.rsplit(is_newline).next()?).trim_start_matches('\u{feff}').into(),
            after: String::from_utf8_lossy(after.split(is_newline).next()?).trim_end().into(),
        })
    }
}

impl Error {
    /// The diagnostic's position is a byte offset into `source`.
    pub(crate) fn at(source: &[u8], diagnostic: Diagnostic) -> Self {
        let Report { position, message, note, help } = *diagnostic.0;
        Self { message, location: Location::new(source, position.0 as usize).map(Box::new), note, help }
    }

    pub(crate) fn new(message: impl fmt::Display) -> Self {
        Self { message: message.to_string(), location: None, note: None, help: None }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = &self.location {
            write!(f, "{}:{}: ", location.line, location.column())?;
        }
        f.write_str(&self.message)?;
        self.note.iter().try_for_each(|note| write!(f, "\n  note: {note}"))?;
        self.help.iter().try_for_each(|help| write!(f, "\n  help: {help}"))
    }
}

impl std::error::Error for Error {}
