//! The text of single instructions. Code repeats itself, so each short one is decoded and printed only once.

use std::fmt::Write;

use rustc_hash::FxHashMap;
use wavefold_isa::{Immediate, Target, decode, syntax};

use super::list;

/// An instruction, or a dword that starts none.
#[derive(Clone, Copy)]
pub struct Line {
    pub words: u8,
    /// Whether it is valid, and has nothing in the fields that it does not use. If not, its text is data.
    pub is_exact: bool,
    /// The distance of a branch.
    pub distance: Option<i16>,
    text: [u32; 2],
}

pub struct Lines {
    target: Target,
    /// Whether any has halves that only `.h` can name.
    pub needs_half_names: bool,
    single: FxHashMap<u32, Line>,
    double: FxHashMap<[u32; 2], Line>,
    text: String,
    encoded: Vec<u32>,
}

impl Lines {
    pub fn new(target: Target) -> Self {
        let (single, double, text, encoded) = Default::default();
        Self { target, needs_half_names: false, single, double, text, encoded }
    }

    /// With its tab and its line end.
    pub fn text(&self, line: Line) -> &str {
        &self.text[line.text[0] as usize..line.text[1] as usize]
    }

    /// What starts `words`, which is not empty.
    #[inline]
    pub fn first(&mut self, words: &[u32]) -> Line {
        let known = self.single.get(&words[0]).or_else(|| self.double.get(words.first_chunk()?));
        known.copied().unwrap_or_else(|| self.print(words))
    }

    fn print(&mut self, words: &[u32]) -> Line {
        let (target, start) = (&self.target, self.text.len() as u32);
        let Some(decoded) = &decode(target, words) else {
            list(".long", words[..1].iter().copied(), &mut self.text);
            return Line { words: 1, is_exact: false, distance: None, text: [start, self.text.len() as u32] };
        };
        let words = &words[..decoded.words];
        self.encoded.clear();
        let is_exact = decoded.encode(target, &mut self.encoded).is_ok() && self.encoded == words;
        if is_exact {
            self.needs_half_names |= syntax::needs_half_names(target, &decoded.inst);
            self.text.push('\t');
            decoded.display(target).write(None, &mut self.text);
            self.text.push('\n');
        } else {
            // The comment says what the hardware would make of it.
            list(".long", words.iter().copied(), &mut self.text);
            self.text.pop();
            _ = writeln!(self.text, " ; {}", decoded.display(target));
        }
        let is_branch = is_exact && decoded.inst.op.info().immediate == Immediate::Label;
        let (distance, text) = (is_branch.then_some(decoded.inst.imm as i16), [start, self.text.len() as u32]);
        let line = Line { words: words.len() as u8, is_exact, distance, text };
        match *words {
            [only] => self.single.insert(only, line),
            [first, second] => self.double.insert([first, second], line),
            _ => None,
        };
        line
    }
}
