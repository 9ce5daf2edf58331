//! Errors on standard error, in colour only on a terminal.

use std::fmt;
use std::io::Write;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use wavefold_ir::{Diagnostic, Report};

use super::files;

/// An error that shows the line of the input that it is about. Return it as an `anyhow::Error`.
#[derive(Debug)]
pub struct SourceError {
    path: String,
    report: Report,
    line: Option<Line>,
}

#[derive(Debug)]
struct Line {
    number: usize,
    text: String,
    /// The byte of `text` at which the error is.
    offset: usize,
}

impl SourceError {
    /// The diagnostic's position is a byte offset into `source`.
    pub fn new(path: &Path, source: &[u8], diagnostic: Diagnostic) -> Self {
        let line = source.split_at_checked(diagnostic.0.position.0 as usize).map(|(before, after)| {
            let is_newline = |&byte: &u8| byte == b'\n';
            let start = String::from_utf8_lossy(before.rsplit(is_newline).next().unwrap_or_default());
            let rest = String::from_utf8_lossy(after.split(is_newline).next().unwrap_or_default());
            let start = start.trim_start_matches('\u{feff}');
            let number = before.split(is_newline).count();
            Line { number, text: [start, rest.trim_end()].concat(), offset: start.len() }
        });
        Self { path: files::name(path), report: *diagnostic.0, line }
    }

    /// The first line says where, so that editors and logs need no other.
    fn group(&self) -> Group<'_> {
        let mut group = Group::with_title(Level::ERROR.primary_title(self.to_string()));
        if let Some(Line { number, text, offset }) = &self.line {
            let word = text[*offset..].split([' ', '\t', ',', '(']).next().unwrap_or_default();
            let mark = AnnotationKind::Primary.span(*offset..offset + word.len());
            group = group.element(Snippet::source(text).line_start(*number).annotation(mark));
        }
        let remarks = [(Level::NOTE, &self.report.note), (Level::HELP, &self.report.help)];
        group.elements(remarks.into_iter().filter_map(|(level, text)| Some(level.message(text.as_ref()?))))
    }
}

impl fmt::Display for SourceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.path)?;
        if let Some(Line { number, text, offset }) = &self.line {
            write!(f, ":{number}:{}", text[..*offset].chars().count() + 1)?;
        }
        write!(f, ": {}", self.report.message)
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
