//! Metadata. Every node has a number, so all are counted, but only strings, constants, plain lists
//! and the files of scopes are kept.

use std::ops::Range;

use rustc_hash::FxHashMap;
use wavefold_ir::{Position, Result, SourcePlace};

use super::record::too_short;
use super::stream::{Bits, Block};
use super::{Reader, entry, malformed};
use crate::builder::Builder;

const VALUE: u64 = 2;
const NODE: u64 = 3;
const NAME: u64 = 4;
const DISTINCT_NODE: u64 = 5;
const KIND: u64 = 6;
const NAMED_NODE: u64 = 10;
const ATTACHMENT: u64 = 11;
const FILE: u64 = 16;
const SUBPROGRAM: u64 = 21;
const LEXICAL_BLOCK: u64 = 22;
const LEXICAL_BLOCK_FILE: u64 = 23;
const STRINGS: u64 = 35;
const DECLARATION_ATTACHMENT: u64 = 36;
const INDEX_OFFSET: u64 = 38;
const INDEX: u64 = 39;

#[derive(Clone)]
enum Node<'a> {
    Text(&'a [u8]),
    /// The number of a value.
    Value(u64),
    /// A run of `Tables::members`.
    List(Range<usize>),
    /// These two name nodes as `Tables::members` does.
    File {
        folder: u64,
        name: u64,
    },
    Scope {
        file: u64,
    },
    Other,
}

#[derive(Default)]
pub(super) struct Tables<'a> {
    nodes: Vec<Node<'a>>,
    /// Each is a node's number plus one, or 0 for `null`.
    members: Vec<u64>,
    kinds: FxHashMap<u64, std::rc::Rc<[u8]>>,
    /// The members of those named nodes that the builder wants.
    named: Vec<(Vec<u8>, Vec<u64>)>,
}

impl Tables<'_> {
    /// Marks the end of the module's nodes, for `truncate`.
    pub fn mark(&self) -> (usize, usize) {
        (self.nodes.len(), self.members.len())
    }

    pub fn truncate(&mut self, (nodes, members): (usize, usize)) {
        self.nodes.truncate(nodes);
        self.members.truncate(members);
    }

    fn member(&self, member: u64) -> Option<&Node<'_>> {
        self.nodes.get(member.wrapping_sub(1) as usize)
    }

    fn text(&self, member: u64) -> &[u8] {
        if let Some(Node::Text(text)) = self.member(member) { text } else { &[] }
    }

    /// The string that a node is or starts with.
    pub fn word(&self, number: u64) -> String {
        let member = self.members(number).and_then(<[u64]>::first).map_or(number + 1, |&first| first);
        String::from_utf8_lossy(self.text(member)).into_owned()
    }

    fn members(&self, number: u64) -> Option<&[u64]> {
        match self.nodes.get(number as usize)? {
            Node::List(members) => Some(&self.members[members.clone()]),
            _ => None,
        }
    }
}

impl<'a> Reader<'a> {
    pub(super) fn read_metadata(&mut self, block: Block<'a>) -> Result<()> {
        let (mut items, mut name) = (block.items(), Vec::new());
        while let Some(code) = self.stream.next_record(&mut items)? {
            let (record, tables) = (&mut self.stream.record, &mut self.metadata);
            match (code, record.rest()) {
                (VALUE, &[_, value]) => tables.nodes.push(Node::Value(value)),
                (NODE | DISTINCT_NODE, members) => {
                    tables.nodes.push(Node::List(tables.members.len()..tables.members.len() + members.len()));
                    tables.members.extend_from_slice(members);
                }
                (FILE, &[_, name, folder, ..]) => tables.nodes.push(Node::File { folder, name }),
                (SUBPROGRAM, &[_, _, _, _, file, ..]) | (LEXICAL_BLOCK | LEXICAL_BLOCK_FILE, &[_, _, file, ..]) => {
                    tables.nodes.push(Node::Scope { file })
                }
                (NAME, _) => name = record.bytes(),
                (NAMED_NODE, members) if Builder::wants_named_metadata(&name) => {
                    tables.named.push((name.clone(), members.to_vec()))
                }
                (KIND, [kind, name @ ..]) => {
                    // Every file lists all the kinds that LLVM knows.
                    tables.kinds.reserve(if tables.kinds.is_empty() { 56 } else { 0 });
                    tables.kinds.insert(*kind, name.iter().map(|&word| word as u8).collect());
                }
                (KIND, []) => return Err(too_short()),
                (STRINGS, &[count, offset]) => {
                    let (lengths, mut text) =
                        self.stream.blob.split_at_checked(offset as usize).ok_or_else(too_short)?;
                    let mut bits = Bits::new(lengths);
                    for _ in 0..count.min(2 * lengths.len() as u64) {
                        let string = text.split_off(..bits.variable(6) as usize);
                        tables.nodes.push(Node::Text(string.ok_or_else(|| malformed("a string is too long"))?));
                    }
                    self.stream.blob = &[];
                }
                (NAMED_NODE | DECLARATION_ATTACHMENT | INDEX_OFFSET | INDEX, _) => {}
                _ => tables.nodes.push(Node::Other),
            }
        }
        Ok(())
    }

    /// The items of a node as text, if all are strings and numbers.
    fn flat_node(&mut self, number: u64, builder: &mut Builder) -> Result<Option<Vec<String>>> {
        let Some(members) = self.metadata.members(number).map(<[u64]>::to_vec) else { return Ok(None) };
        let item = |member: u64| match self.metadata.member(member) {
            Some(Node::Text(text)) => Ok(Some(String::from_utf8_lossy(text).into_owned())),
            Some(&Node::Value(value)) if self.is_simple_constant(value) => {
                self.value(value, builder).map(|value| Builder::metadata_text(&builder.function[value]))
            }
            _ => Ok(None),
        };
        members.into_iter().map(item).collect()
    }

    pub(super) fn named_metadata(&mut self, builder: &mut Builder) -> Result<()> {
        for (name, members) in std::mem::take(&mut self.metadata.named) {
            for number in members {
                let items = self.flat_node(number, builder)?;
                builder.named_metadata(&name, &items.unwrap_or_default())?;
            }
        }
        Ok(())
    }

    /// Takes the record that says where the last instruction comes from, or that it is the same place as before.
    pub(super) fn locate_instruction(&mut self, is_repeated: bool, builder: &mut Builder) -> Result<()> {
        let place = match self.stream.record.rest() {
            _ if is_repeated => builder.module.lines.places.last().map(|last| last.1),
            &[line, column, scope, ..] => {
                let tables = &self.metadata;
                let file = if let Some(&Node::Scope { file }) = tables.member(scope) { file } else { scope };
                let (folder, name) =
                    if let Some(&Node::File { folder, name }) = tables.member(file) { (folder, name) } else { (0, 0) };
                let file = builder.source_file(tables.text(folder), tables.text(name));
                Some(SourcePlace { file, line: line as u32, column: column as u32 })
            }
            _ => return Err(too_short()),
        };
        let position = Position(builder.position.0.saturating_sub(1));
        builder.module.lines.places.extend(place.map(|place| (position, place)));
        Ok(())
    }

    /// Reads what is attached to the current function and to its instructions.
    pub(super) fn read_attachments(&mut self, block: Block<'a>, builder: &mut Builder) -> Result<()> {
        let mut items = block.items();
        while let Some(code) = self.stream.next_record(&mut items)? {
            let is_on_instruction = self.stream.record.rest().len() % 2 == 1;
            let owner = if is_on_instruction { *entry(&self.instructions, self.stream.record.next()?)? } else { None };
            while let (ATTACHMENT, Some(kind), Some(node)) =
                (code, self.stream.record.optional(), self.stream.record.optional())
            {
                let name = self
                    .metadata
                    .kinds
                    .get(&kind)
                    .cloned()
                    .ok_or_else(|| malformed("a kind of metadata is missing"))?;
                match (owner, &*name) {
                    (Some(value), b"fpmath") => {
                        let items = self.flat_node(node, builder)?;
                        Builder::allow_error(&mut builder.function[value], &items.unwrap_or_default());
                    }
                    (Some(value), b"llvm.loop") => {
                        for member in self.metadata.members(node).unwrap_or_default().to_vec() {
                            let items = self.flat_node(member.wrapping_sub(1), builder)?;
                            Builder::loop_property(&mut builder.function[value], &items.unwrap_or_default());
                        }
                    }
                    (Some(value), _) => Builder::mark(&mut builder.function[value], &name),
                    (None, _) if !is_on_instruction && let Some(items) = self.flat_node(node, builder)? => {
                        builder.function.metadata.push((builder.text(&name)?, items.into()));
                    }
                    (None, _) => {}
                }
            }
        }
        Ok(())
    }
}
