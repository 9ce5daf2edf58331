//! The lines that are being read: a stack of files and expansions.

use std::borrow::Cow;
use std::ops::Range;
use std::rc::Rc;

use crate::cursor::Cursor;
use crate::error::{Details, Error, Fault, Result};

/// How deeply files, macros and repetitions can nest.
const MAX_DEPTH: usize = 64;
/// The longest text to start from.
pub const MAX_SOURCE_BYTES: usize = 256 << 20;
/// The most text that `.include`, macros and repetitions can add.
pub const MAX_EXPANDED_BYTES: usize = 64 << 20;
/// What each expansion, line and parameter counts for beside its text, so that short ones cannot take long either.
const ITEM_BYTES: usize = 32;

/// A file, or a part of one that is expanded.
pub struct Text {
    pub path: Rc<str>,
    pub content: String,
    /// The number of the first line within the file.
    pub first_line: usize,
    /// The line that used the macro that this is the body of.
    pub user: Option<Line>,
}

#[derive(Clone)]
pub struct Line {
    pub text: Rc<Text>,
    range: Range<u32>,
    pub number: usize,
}

/// A line without its number.
pub struct Excerpt(Rc<Text>, Range<u32>);

impl Excerpt {
    #[inline]
    pub fn as_str(&self) -> &str {
        self.0.part(&self.1)
    }
}

impl Text {
    #[inline]
    fn part(&self, range: &Range<u32>) -> &str {
        &self.content[range.start as usize..range.end as usize]
    }
}

impl Line {
    pub fn excerpt(&self) -> Excerpt {
        Excerpt(self.text.clone(), self.range.clone())
    }

    #[inline]
    pub fn as_str(&self) -> &str {
        self.text.part(&self.range)
    }

    pub fn error(&self, fault: Fault) -> Error {
        let Details { at, message, help, .. } = *fault.0;
        let text = self.as_str().trim_end().to_owned();
        let users = std::iter::successors(self.text.user.as_ref(), |line| line.text.user.as_ref());
        let note = users.last().map(|user| format!("in the macro that is used at {}:{}", user.text.path, user.number));
        Error {
            path: self.text.path.to_string(),
            line: self.number,
            offset: text.floor_char_boundary(at),
            text,
            message,
            note,
            help,
        }
    }
}

struct Frame {
    text: Rc<Text>,
    position: usize,
    line: usize,
    /// How often the text is still to be read again.
    repeats: usize,
}

#[derive(Default)]
pub struct Source {
    frames: Vec<Frame>,
    expanded_bytes: usize,
    pub max_expanded_bytes: usize,
    /// Whether any text so far has a `/*`.
    may_have_comments: bool,
    is_in_comment: bool,
}

impl Source {
    pub fn new(path: &str, content: String) -> Self {
        let mut source = Self { max_expanded_bytes: MAX_EXPANDED_BYTES, ..Self::default() };
        source.enter(Text { path: path.into(), content, first_line: 1, user: None }, 0);
        source
    }

    fn enter(&mut self, text: Text, repeats: usize) {
        self.may_have_comments |= memchr::memmem::find(text.content.as_bytes(), b"/*").is_some();
        let position = text.content.len() - text.content.trim_start_matches('\u{feff}').len();
        self.frames.push(Frame { line: text.first_line, text: Rc::new(text), position, repeats });
    }

    /// Counts work that an expansion takes.
    pub fn charge(&mut self, bytes: usize, items: usize, at: usize) -> Result<()> {
        self.expanded_bytes =
            self.expanded_bytes.saturating_add(bytes).saturating_add(items.saturating_mul(ITEM_BYTES));
        if self.expanded_bytes > self.max_expanded_bytes {
            let limit = self.max_expanded_bytes >> 20;
            return Err(Fault::fatal(at, format!("files, macros and repetitions add more than {limit} MiB of text")));
        }
        Ok(())
    }

    /// Reads `text` so many times before going on.
    pub fn push(&mut self, text: Text, times: usize, at: usize) -> Result<()> {
        let lines = text.content.bytes().filter(|byte| matches!(byte, b'\n' | b'\r')).count();
        self.charge(text.content.len().saturating_mul(times), lines.saturating_mul(times).saturating_add(1), at)?;
        if self.frames.len() >= MAX_DEPTH {
            return Err(Fault::fatal(at, format!("files, macros and repetitions nest more than {MAX_DEPTH} deep")));
        }
        if times > 0 && !text.content.is_empty() {
            self.enter(text, times - 1);
        }
        Ok(())
    }

    pub fn stop(&mut self) {
        self.frames.clear();
    }

    pub fn depth(&self) -> usize {
        self.frames.len()
    }

    /// Leaves the innermost macro. It says whether there was one.
    pub fn leave_macro(&mut self, user: &Line) -> bool {
        let is_inside = |frame: &Frame| {
            frame.text.user.as_ref().is_some_and(|line| line.range == user.range && Rc::ptr_eq(&line.text, &user.text))
        };
        self.frames.iter().position(is_inside).map(|depth| self.frames.truncate(depth)).is_some()
    }

    /// The next line of the innermost text, if it has one.
    #[inline]
    pub fn next_in_text(&mut self) -> Option<Line> {
        let frame = self.frames.last_mut()?;
        let rest = frame.text.content.as_bytes().get(frame.position..).filter(|rest| !rest.is_empty())?;
        let range = frame.position..frame.position + memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        let ending = 1 + usize::from(rest[range.len()..].starts_with(b"\r\n"));
        (frame.position, frame.line) = (range.end + ending, frame.line + 1);
        Some(Line { text: frame.text.clone(), range: range.start as u32..range.end as u32, number: frame.line - 1 })
    }

    #[inline]
    pub fn next_line(&mut self) -> Option<Line> {
        loop {
            if let Some(line) = self.next_in_text() {
                return Some(line);
            }
            match self.frames.last_mut()? {
                frame if frame.repeats > 0 => {
                    (frame.position, frame.line, frame.repeats) = (0, frame.text.first_line, frame.repeats - 1)
                }
                _ => drop(self.frames.pop()),
            }
        }
    }

    /// Whether a `/*` has not been closed.
    pub fn is_in_comment(&self) -> bool {
        self.is_in_comment
    }

    /// A line with blanks in place of its `/* */` comments.
    #[inline]
    pub fn without_block_comments<'a>(&mut self, line: &'a str) -> Cow<'a, str> {
        let is_plain = !self.may_have_comments || !self.is_in_comment && !line.contains('*');
        if is_plain { line.into() } else { self.blank_comments(line).into() }
    }

    fn blank_comments(&mut self, line: &str) -> String {
        let (mut kept, mut rest, mut is_blank) = (String::new(), line, true);
        while let Some(first) = rest.chars().next() {
            let (length, is_comment) = if self.is_in_comment {
                let end = rest.find("*/");
                self.is_in_comment = end.is_none();
                (end.map_or(rest.len(), |end| end + 2), true)
            } else if rest.starts_with("/*") {
                self.is_in_comment = true;
                (2, true)
            } else if first == ';' || rest.starts_with("//") || first == '#' && is_blank {
                (rest.len(), false)
            } else if first == '"' {
                let mut cursor = Cursor::new(rest);
                (cursor.string().map_or(rest.len(), |_| rest.len() - cursor.rest().len()), false)
            } else {
                (first.len_utf8(), false)
            };
            if is_comment {
                kept.extend(std::iter::repeat_n(' ', length))
            } else {
                kept.push_str(&rest[..length])
            }
            is_blank &= is_comment || first.is_whitespace();
            rest = &rest[length..];
        }
        kept
    }

    /// The lines up to the directive that closes the block that `line` opens, without their block comments.
    pub fn body(&mut self, line: &Line, openers: &[&str], closers: &[&str]) -> Result<Text> {
        let (mut content, mut depth) = (String::new(), 1);
        while let Some(inner) = self.next_in_text() {
            let text = self.without_block_comments(inner.as_str());
            let word = Cursor::new(&text).word().unwrap_or_default();
            let is_among = |names: &[&str]| i32::from(names.iter().any(|name| name.eq_ignore_ascii_case(word)));
            depth += is_among(openers) - is_among(closers);
            if depth == 0 {
                return Ok(Text {
                    path: line.text.path.clone(),
                    content,
                    first_line: line.number + 1,
                    user: line.text.user.clone(),
                });
            }
            content.extend([&text, "\n"]);
        }
        Err(Fault::new(Cursor::new(line.as_str()).position(), format!("this block has no `{}`", closers[0])))
    }
}
