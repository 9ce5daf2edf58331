//! Errors: a `Fault` within one line, and an `Error` once it is known which line that is.

use std::fmt;

/// A mistake in assembly text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Error {
    pub path: String,
    /// Counted from 1.
    pub line: usize,
    /// The line, with a macro's arguments filled in.
    pub text: String,
    /// The byte of `text` at which the mistake is.
    pub offset: usize,
    pub message: String,
    /// Where the macro that the line comes from was used.
    pub note: Option<String>,
    pub help: Option<String>,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let column = self.text[..self.offset].chars().count() + 1;
        write!(f, "{}:{}:{column}: {}", self.path, self.line, self.message)
    }
}

impl std::error::Error for Error {}

#[derive(Debug)]
pub struct Details {
    pub at: usize,
    pub message: String,
    pub help: Option<String>,
    /// A limit has been passed, so nothing more is read.
    pub is_fatal: bool,
}

/// Boxed, so that a `Result` stays small.
#[derive(Debug)]
pub struct Fault(pub Box<Details>);

pub type Result<T> = std::result::Result<T, Fault>;

impl Fault {
    #[cold]
    pub fn new(at: usize, message: impl Into<String>) -> Self {
        Self(Box::new(Details { at, message: message.into(), help: None, is_fatal: false }))
    }

    #[cold]
    pub fn fatal(at: usize, message: String) -> Self {
        Self(Box::new(Details { at, message, help: None, is_fatal: true }))
    }

    pub fn help(mut self, help: impl Into<Option<String>>) -> Self {
        self.0.help = help.into();
        self
    }

    /// Adds the candidate that is spelled most like `word`, if one is close.
    pub fn suggest<'a>(self, word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        let most = (word.len() / 3).clamp(1, 4);
        let similar = candidates.into_iter().filter(|name| name.len().abs_diff(word.len()) <= most);
        let nearest = similar.map(|name| (strsim::osa_distance(word, name), name)).min();
        self.help(nearest.filter(|nearest| nearest.0 <= most).map(|(_, name)| format!("did you mean `{name}`?")))
    }
}

/// Returns a `Fault` at a byte of the line, with a formatted message.
macro_rules! fail {
    ($at:expr, $($message:tt)+) => {
        return Err($crate::error::Fault::new($at, format!($($message)+)))
    };
}

/// As `fail`, unless a condition holds.
macro_rules! ensure {
    ($holds:expr, $at:expr, $($message:tt)+) => {
        if !$holds {
            $crate::error::fail!($at, $($message)+);
        }
    };
}

pub(crate) use {ensure, fail};
