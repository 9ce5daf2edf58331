//! Errors on standard error, in colour only on a terminal.

use std::fmt;
use std::io::Write;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use wavefold_ir::Diagnostic;

use super::files;
use crate::{Error, Location};

/// An error that shows the line of the input that it is about. Return it as an `anyhow::Error`.
#[derive(Debug)]
pub struct SourceError {
    path: String,
    error: Error,
}

impl SourceError {
    /// The diagnostic's position is a byte offset into `source`.
    pub fn new(path: &Path, source: &[u8], diagnostic: Diagnostic) -> Self {
        Self::in_file(path, Error::at(source, diagnostic))
    }

    pub fn in_file(path: &Path, error: Error) -> Self {
        Self { path: files::name(path), error }
    }

    /// The first line says where, so that editors and logs need no other.
    fn group(&self) -> Group<'_> {
        let mut group = Group::with_title(Level::ERROR.primary_title(self.to_string()));
        if let Some(Location { line, before, after }) = self.error.location.as_deref() {
            let word = after.split([' ', '\t', ',', '(']).next().unwrap_or_default();
            let mark = AnnotationKind::Primary.span(before.len()..before.len() + word.len());
            group = group.element(Snippet::source(format!("{before}{after}")).line_start(*line).annotation(mark));
        }
        let remarks = [(Level::NOTE, &self.error.note), (Level::HELP, &self.error.help)];
        group.elements(remarks.into_iter().filter_map(|(level, text)| Some(level.message(text.as_ref()?))))
    }
}

impl fmt::Display for SourceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.path)?;
        if let Some(location) = &self.error.location {
            write!(f, ":{}:{}", location.line, location.column())?;
        }
        write!(f, ": {}", self.error.message)
    }
}

impl std::error::Error for SourceError {}

pub fn error(error: &anyhow::Error) {
    let group = match error.downcast_ref::<SourceError>() {
        Some(error) => error.group(),
        None => Group::with_title(Level::ERROR.primary_title(format!("{error:#}"))),
    };
    // There is nowhere left to report a failure of standard error.
    let _ = writeln!(anstream::stderr(), "{}", Renderer::styled().render(&[group]));
}
