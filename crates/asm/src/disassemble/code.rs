//! Prints code. What would not assemble to the same bytes prints as data.

use std::collections::VecDeque;
use std::fmt::Write;
use std::ops::Range;

use wavefold_isa::{Decoded, Immediate, Kind, Target, decode};
use wavefold_object::{Object, Relocation, RelocationKind, Section};

use super::lines::{Line, Lines};
use super::{Printer, plain_data, within};
use crate::data::S_NOP;

pub fn words_of(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

/// Appends a line for each instruction in `bytes`, or for data.
pub fn disassemble_bytes(target: &Target, bytes: &[u8], out: &mut String) {
    let (mut lines, words, mut index) = (Lines::new(*target), words_of(bytes), 0);
    while index < words.len() {
        let line = lines.first(&words[index..]);
        out.push_str(lines.text(line));
        index += usize::from(line.words);
    }
    plain_data(bytes.as_chunks::<4>().1, out);
}

/// Appends the text of one instruction, and its bytes as a comment.
pub fn list_encoding(target: &Target, bytes: &[u8], out: &mut String) {
    disassemble_bytes(target, bytes, out);
    out.pop();
    for (index, byte) in bytes.iter().enumerate() {
        _ = write!(out, "{}{byte:#04x}", if index == 0 { " ; encoding: [" } else { "," });
    }
    out.push_str("]\n");
}

/// Where a branch at this offset goes.
fn destination(line: Line, offset: u64) -> Option<u64> {
    (offset + 4).checked_add_signed(4 * i64::from(line.distance?))
}

impl Printer<'_> {
    /// Reads all code, and finds the labels.
    pub(super) fn survey_code(&mut self) {
        let (bytes, relocations) = (&self.object[Section::Text].bytes, self.relocations(Section::Text));
        let (mut is_start, mut start) = (vec![false; bytes.len()], 0);
        (self.lines, self.labels) = (Lines::new(self.target), Vec::new());
        self.unprinted = VecDeque::with_capacity(bytes.len() / 4);
        for (end, _) in self.events(Section::Text) {
            let (words, mut index) = (words_of(&bytes[start as usize..end as usize]), 0);
            while index < words.len() {
                let (line, offset) = (self.lines.first(&words[index..]), start + 4 * index as u64);
                is_start[offset as usize] = true;
                self.labels
                    .extend(destination(line, offset).filter(|_| within(&relocations, offset..offset + 1).is_empty()));
                index += usize::from(line.words);
                self.unprinted.push_back(line);
            }
            start = end;
        }
        self.labels.retain(|&offset| is_start.get(offset as usize) == Some(&true));
        self.labels.sort_unstable();
        self.labels.dedup();
    }

    /// Prints the code between two symbols.
    pub(super) fn code(
        &mut self,
        range: Range<u64>,
        mut relocations: &[Relocation],
        is_between_functions: bool,
        leads_to_kernel: bool,
    ) -> Result<(), String> {
        let bytes = &self.object[Section::Text].bytes[range.start as usize..range.end as usize];
        let (words, mut label) =
            (bytes.as_chunks::<4>().0, self.labels.partition_point(|&offset| offset < range.start));
        let has_references =
            !relocations.is_empty() || self.labels.get(label).is_some_and(|&offset| offset < range.end);
        let is_padding = is_between_functions
            && !has_references
            && words.len() > 1
            && words.chunk_by(PartialEq::eq).nth(2).is_none();
        let mut offset = range.start;
        while range.end - offset >= 4
            && let Some(line) = self.unprinted.pop_front()
        {
            let here = offset..offset + 4 * u64::from(line.words);
            if self.labels.get(label) == Some(&offset) {
                self.out.extend([&self.label_prefix, itoa::Buffer::new().format(label), ":\n"]);
                label += 1;
            }
            let inside;
            (inside, relocations) =
                relocations.split_at(relocations.iter().take_while(|next| next.offset < here.end).count());
            match inside {
                [] if is_padding => {}
                [] => self.plain_line(line, offset),
                _ => self.relocated_line(line, &here, inside)?,
            }
            offset = here.end;
        }
        if is_padding {
            let is_alignment = bytes.chunks(4).all(|word| word == S_NOP) && (bytes.len() as u64) < Object::KERNEL_ALIGN;
            offset = if is_alignment && leads_to_kernel { range.end } else { range.start };
        }
        self.data(Section::Text, offset..range.end, relocations)
    }

    fn plain_line(&mut self, line: Line, offset: u64) {
        let text = self.lines.text(line);
        match destination(line, offset).and_then(|offset| self.labels.binary_search(&offset).ok()) {
            // The distance is the last operand of a branch.
            Some(label) => {
                let before_distance = text.trim_end_matches(|character| character != ' ');
                self.out.extend([before_distance, &self.label_prefix, itoa::Buffer::new().format(label), "\n"]);
            }
            None => self.out.push_str(text),
        }
    }

    fn relocated_line(&mut self, line: Line, range: &Range<u64>, inside: &[Relocation]) -> Result<(), String> {
        let words = words_of(&self.object[Section::Text].bytes[range.start as usize..range.end as usize]);
        match (decode(&self.target, &words).filter(|_| line.is_exact), inside) {
            (Some(decoded), [relocation]) if fills_operand(&decoded, range, relocation) => {
                self.out.push('\t');
                decoded.display(&self.target).write(Some(&self.reference(relocation).0), &mut self.out);
                self.out.push('\n');
                Ok(())
            }
            _ => self.data(Section::Text, range.clone(), inside),
        }
    }
}

/// Whether a relocation is for the branch distance or the one literal of the instruction in `range`.
fn fills_operand(decoded: &Decoded, range: &Range<u64>, relocation: &Relocation) -> bool {
    let sources = [decoded.inst].into_iter().chain(decoded.second).flat_map(|inst| inst.srcs);
    match relocation.kind {
        RelocationKind::Branch => {
            relocation.offset == range.start && decoded.inst.op.info().immediate == Immediate::Label
        }
        RelocationKind::Absolute64 | RelocationKind::Relative64 | RelocationKind::Relative32 => false,
        _ => relocation.offset + 4 == range.end && sources.filter(|source| source.kind == Kind::Literal).count() == 1,
    }
}
