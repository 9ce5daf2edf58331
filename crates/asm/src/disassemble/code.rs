//! Prints code. What would not assemble to the same bytes prints as data.

use std::fmt::Write;
use std::ops::Range;

use wavefold_isa::{Decoded, Feature, Immediate, Kind, Target, decode, syntax};
use wavefold_object::{Object, Relocation, RelocationKind, Section};

use super::names::LABEL;
use super::{Printer, line, list, plain_data, within};
use crate::data::S_NOP;

pub fn words_of(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

/// Calls `visit` with the byte offset and the dwords of each instruction, or of each dword that starts none.
fn walk<E>(
    target: &Target,
    words: &[u32],
    mut visit: impl FnMut(u64, &[u32], Option<&Decoded>) -> Result<(), E>,
) -> Result<(), E> {
    let mut index = 0;
    while index < words.len() {
        let decoded = decode(target, &words[index..]);
        let length = decoded.as_ref().map_or(1, |decoded| decoded.words);
        visit(4 * index as u64, &words[index..][..length], decoded.as_ref())?;
        index += length;
    }
    Ok(())
}

/// Whether the instruction is valid, and has nothing in the fields that it does not use.
fn is_exact(target: &Target, decoded: &Decoded, words: &[u32], scratch: &mut Vec<u32>) -> bool {
    scratch.clear();
    decoded.encode(target, scratch).is_ok() && scratch == words
}

/// Prints dwords as data, with what the hardware would make of them as a comment.
fn inexact(target: &Target, words: &[u32], decoded: Option<&Decoded>, out: &mut String) {
    list(".long", words.iter().copied(), out);
    if let Some(decoded) = decoded {
        out.pop();
        _ = writeln!(out, " ; {}", decoded.display(target));
    }
}

/// Appends a line for each instruction in `bytes`, or for data.
pub fn disassemble_bytes(target: &Target, bytes: &[u8], out: &mut String) {
    let mut scratch = Vec::new();
    let Ok(()) = walk::<std::convert::Infallible>(target, &words_of(bytes), |_, words, decoded| {
        match decoded.filter(|decoded| is_exact(target, decoded, words, &mut scratch)) {
            Some(decoded) => instruction(target, decoded, None, out),
            None => inexact(target, words, decoded, out),
        }
        Ok(())
    });
    plain_data(bytes.as_chunks::<4>().1, out);
}

fn instruction(target: &Target, decoded: &Decoded, symbol: Option<&str>, out: &mut String) {
    out.push('\t');
    decoded.display(target).write(symbol, out);
    out.push('\n');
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
fn destination(decoded: &Decoded, offset: u64) -> Option<u64> {
    let is_branch = decoded.inst.op.info().immediate == Immediate::Label;
    (offset + 4).checked_add_signed(4 * i64::from(decoded.inst.imm)).filter(|_| is_branch)
}

impl Printer<'_> {
    /// Finds the labels, and says whether the code has halves that only `.h` can name.
    pub(super) fn survey_code(&mut self) -> bool {
        let (target, bytes) = (self.target, &self.object[Section::Text].bytes);
        let (mut is_start, mut needs_halves, mut start) = (vec![false; bytes.len()], false, 0);
        let relocations = self.relocations(Section::Text);
        for (end, _) in self.events(Section::Text) {
            let Ok(()) = walk::<std::convert::Infallible>(
                &target,
                &words_of(&bytes[start as usize..end as usize]),
                |offset, _, decoded| {
                    let offset = start + offset;
                    is_start[offset as usize] = true;
                    let label = decoded.and_then(|decoded| destination(decoded, offset));
                    self.labels.extend(label.filter(|_| within(&relocations, offset..offset + 1).is_empty()));
                    needs_halves |= decoded.is_some_and(|decoded| syntax::needs_half_names(&target, &decoded.inst));
                    Ok(())
                },
            );
            start = end;
        }
        self.labels.retain(|&offset| is_start.get(offset as usize) == Some(&true));
        self.labels.sort_unstable();
        self.labels.dedup();
        needs_halves && !target.has(Feature::HalfRegisterNames)
    }

    /// Prints the code between two symbols.
    pub(super) fn code(
        &mut self,
        range: Range<u64>,
        mut relocations: &[Relocation],
        is_between_functions: bool,
        leads_to_kernel: bool,
    ) -> Result<(), String> {
        let (target, bytes) =
            (self.target, &self.object[Section::Text].bytes[range.start as usize..range.end as usize]);
        let mut label = self.labels.partition_point(|&offset| offset < range.start);
        let words = words_of(bytes);
        let has_references =
            !relocations.is_empty() || self.labels.get(label).is_some_and(|&offset| offset < range.end);
        if is_between_functions && !has_references && words.chunk_by(u32::eq).count() <= 2 && words.len() > 1 {
            let is_alignment = bytes.chunks(4).all(|word| word == S_NOP) && (bytes.len() as u64) < Object::KERNEL_ALIGN;
            if !is_alignment || !leads_to_kernel {
                plain_data(bytes, &mut self.out);
            }
            return Ok(());
        }
        let mut scratch = Vec::new();
        walk(&target, &words, |offset, words, decoded| {
            let here = range.start + offset..range.start + offset + 4 * words.len() as u64;
            if self.labels.get(label) == Some(&here.start) {
                line!(self, "{LABEL}{label}:");
                label += 1;
            }
            let inside = relocations
                .split_off(..relocations.iter().take_while(|relocation| relocation.offset < here.end).count());
            let exact = decoded.filter(|decoded| is_exact(&target, decoded, words, &mut scratch));
            match (exact, inside.unwrap_or_default()) {
                (Some(decoded), []) => {
                    let label =
                        destination(decoded, here.start).and_then(|offset| self.labels.binary_search(&offset).ok());
                    instruction(
                        &target,
                        decoded,
                        label.map(|label| format!("{LABEL}{label}")).as_deref(),
                        &mut self.out,
                    );
                }
                (None, []) => inexact(&target, words, decoded, &mut self.out),
                (Some(decoded), [relocation]) if fills_operand(decoded, &here, relocation) => {
                    instruction(&target, decoded, Some(&self.reference(relocation).0), &mut self.out);
                }
                (_, inside) => return self.data(Section::Text, here, inside),
            }
            Ok(())
        })?;
        self.data(Section::Text, range.start + 4 * words.len() as u64..range.end, relocations)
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
