//! Metadata and attribute groups. Their definitions are only located as the text is read; those that something needs
//! are read at the end.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use wavefold_ir::{Attributes, Kind, Position, Result, Value};

use super::Parser;
use crate::builder::{Builder, SymbolId};
use crate::limits;

/// A metadata node where it is used.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Node {
    Numbered(u64),
    /// Written in place.
    At(Position),
}

#[derive(Default)]
pub(super) struct Deferred<'a> {
    /// The number and the position of each definition.
    nodes: Vec<(u64, Position)>,
    groups: Vec<(u64, Position)>,
    /// What functions refer to, each after the function's index.
    group_uses: Vec<(usize, u64)>,
    attachments: Vec<(usize, &'a [u8], Node)>,
    /// `!fpmath` and `!llvm.loop`.
    inst_attachments: Vec<(usize, Value, Node)>,
    /// The members of those named nodes that the builder wants.
    named: Vec<(&'a [u8], Node)>,
    /// The nodes that intrinsics take, each after its index in `Module::words`.
    arguments: Vec<(usize, Node)>,
    /// The `!dbg` of each instruction, if lines are kept.
    pub locations: Vec<(Position, Node)>,
}

fn find(definitions: &[(u64, Position)], number: u64) -> Option<Position> {
    definitions.binary_search_by_key(&number, |entry| entry.0).ok().map(|index| definitions[index].1)
}

impl Parser<'_, '_> {
    pub(super) fn attribute_group(&mut self) -> Result<()> {
        self.cursor.expect(b'#')?;
        let number = self.cursor.unsigned()?;
        self.cursor.expect(b'=')?;
        self.deferred.groups.push((number, self.cursor.position()));
        self.cursor.skip_brackets()
    }

    pub(super) fn metadata_definition(&mut self) -> Result<()> {
        self.cursor.advance(1);
        if self.cursor.peek().is_ascii_digit() {
            let number = self.cursor.unsigned()?;
            self.cursor.expect(b'=')?;
            self.cursor.eat_word(b"distinct");
            self.deferred.nodes.push((number, self.cursor.position()));
            return self.node_reference().map(drop);
        }
        let name = self.cursor.word();
        b"=!{".iter().try_for_each(|&byte| self.cursor.expect(byte))?;
        self.separated(b'}', |parser, _| {
            let node = parser.node_reference()?;
            if Builder::wants_named_metadata(name) {
                parser.deferred.named.push((name, node));
            }
            Ok(())
        })
        .map(drop)
    }

    #[inline]
    pub(super) fn node_reference(&mut self) -> Result<Node> {
        let position = self.cursor.position();
        self.cursor.expect(b'!')?;
        if self.cursor.peek().is_ascii_digit() {
            return self.cursor.unsigned().map(Node::Numbered);
        }
        self.cursor.word();
        self.cursor.skip_brackets()?;
        Ok(Node::At(position))
    }

    /// Reads the metadata that ends an instruction, and gives the node that is needed, if one is.
    #[inline]
    pub(super) fn attachments(&mut self, value: Option<Value>) -> Result<Option<Node>> {
        let mut needed = None;
        while self.cursor.eat(b',') {
            self.cursor.expect(b'!')?;
            let is_location = self.cursor.eat_word(b"dbg");
            let is_ignored = is_location || self.cursor.eat_word(b"tbaa");
            let name = if is_ignored { &[] } else { self.cursor.word() };
            let node = self.node_reference()?;
            if is_location && self.builder.keeps_lines {
                self.deferred.locations.push((self.builder.position, node));
            }
            if let Some(value) = value.filter(|_| !is_ignored) {
                let inst = &mut self.builder.function[value];
                Builder::mark(inst, name);
                needed = needed
                    .or((name == if inst.op.is_terminator() { &b"llvm.loop"[..] } else { b"fpmath" }).then_some(node));
            }
        }
        Ok(needed)
    }

    /// Reads a string, or a node that holds one, as an argument of `callee`.
    pub(super) fn metadata_argument(&mut self, callee: SymbolId) -> Result<()> {
        if !self.cursor.eat_word(b"metadata") || self.cursor.peek() != b'!' {
            return Err(self.builder.unsupported(format_args!("`{}`", self.builder.name(callee))));
        }
        let (argument, index) = self.builder.word_argument(String::new());
        self.arguments.push(argument);
        if self.cursor.peek_at(1) == b'"' {
            self.cursor.advance(1);
            self.builder.module.words[index] = self.builder.text(&self.cursor.string()?)?;
        } else {
            let node = self.node_reference()?;
            self.deferred.arguments.push((index, node));
        }
        Ok(())
    }

    /// The index that the function being read will have.
    fn current_function(&self) -> usize {
        self.builder.module.functions.len()
    }

    /// Notes the node that `attachments` gave for the last instruction.
    pub(super) fn defer_attachment(&mut self, node: Node) {
        if let Some(&value) = self.builder.function.layout.last() {
            self.deferred.inst_attachments.push((self.current_function(), value, node));
        }
    }

    pub(super) fn defer_group(&mut self, group: u64) {
        self.deferred.group_uses.push((self.current_function(), group));
    }

    pub(super) fn function_attachment(&mut self) -> Result<()> {
        let name = self.cursor.marked_text()?;
        let node = self.node_reference()?;
        if name != b"dbg" {
            self.deferred.attachments.push((self.current_function(), name, node));
        }
        Ok(())
    }

    pub(super) fn resolve_deferred(&mut self) -> Result<()> {
        self.deferred.nodes.sort_by_key(|entry| entry.0);
        self.deferred.groups.sort_by_key(|entry| entry.0);
        let (mut groups, mut lists) = (FxHashMap::default(), FxHashMap::default());
        lists.reserve(self.deferred.attachments.len());
        for (function, number) in std::mem::take(&mut self.deferred.group_uses) {
            let group: &Arc<Attributes> = match groups.entry(number) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(self.group(number)?.into()),
            };
            let attributes = &mut self.builder.module.functions[function].attributes;
            if attributes.len() + group.len() > limits::ATTRIBUTES {
                return Err(self.builder.error(format!("a function has over {} attributes", limits::ATTRIBUTES)));
            }
            *attributes = if attributes.is_empty() { group.clone() } else { attributes.with(group.iter()).into() };
        }
        for (function, name, node) in std::mem::take(&mut self.deferred.attachments) {
            self.builder.position = self.builder.module.functions[function].position;
            let list = match lists.entry(node) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(self.flat_node(node)?.map(Arc::from)),
            };
            if let Some(items) = list.clone() {
                let name = self.builder.text(name)?;
                self.builder.module.functions[function].metadata.push((name, items));
            }
        }
        for (function, value, node) in std::mem::take(&mut self.deferred.inst_attachments) {
            self.builder.position = self.builder.module.functions[function].positions[value.0 as usize];
            let mut inst = self.builder.module.functions[function][value];
            if inst.op.is_terminator() {
                for member in self.nested_nodes(node)? {
                    Builder::loop_property(&mut inst, &self.flat_node(member)?.unwrap_or_default());
                }
            } else {
                Builder::allow_error(&mut inst, &self.flat_node(node)?.unwrap_or_default());
            }
            self.builder.module.functions[function][value] = inst;
        }
        self.resolve_locations()?;
        self.builder.position = Position::UNKNOWN;
        for (index, node) in std::mem::take(&mut self.deferred.arguments) {
            self.builder.module.words[index] = self.flat_node(node)?.unwrap_or_default().concat();
        }
        for (name, node) in std::mem::take(&mut self.deferred.named) {
            let items = self.flat_node(node)?;
            self.builder.named_metadata(name, &items.unwrap_or_default())?;
        }
        Ok(())
    }

    /// LLVM, too, takes a group that is never defined for an empty one.
    fn group(&mut self, number: u64) -> Result<Attributes> {
        let mut list = Attributes::with_room();
        if let Some(position) = find(&self.deferred.groups, number) {
            self.cursor = self.cursor.moved_to(position);
            self.cursor.expect(b'{')?;
            while !self.cursor.eat(b'}') {
                self.attribute(Some(&mut list))?;
            }
        }
        Ok(list)
    }

    pub(super) fn move_to_node(&mut self, node: Node) -> Result<()> {
        let position = match node {
            Node::At(position) => position,
            Node::Numbered(number) => find(&self.deferred.nodes, number)
                .ok_or_else(|| self.builder.error(format!("the metadata `!{number}` is not defined")))?,
        };
        self.cursor = self.cursor.moved_to(position);
        Ok(())
    }

    /// Moves to the first member of a node, if it is a list.
    fn open_node(&mut self, node: Node) -> Result<bool> {
        self.move_to_node(node)?;
        Ok(self.cursor.eat(b'!') && self.cursor.eat(b'{'))
    }

    /// The nodes that a node starts with.
    fn nested_nodes(&mut self, node: Node) -> Result<Vec<Node>> {
        let (mut nodes, mut has_more) = (Vec::new(), self.open_node(node)?);
        while has_more && self.cursor.peek() == b'!' && self.cursor.peek_at(1) != b'"' {
            nodes.push(self.node_reference()?);
            has_more = self.cursor.eat(b',');
        }
        Ok(nodes)
    }

    /// The items of a node as text, if all are strings and numbers.
    fn flat_node(&mut self, node: Node) -> Result<Option<Vec<String>>> {
        if !self.open_node(node)? {
            return Ok(None);
        }
        let mut items = Vec::new();
        while !self.cursor.eat(b'}') {
            let item = if self.cursor.eat(b'!') {
                let is_string = self.cursor.peek() == b'"';
                is_string
                    .then(|| self.cursor.string())
                    .transpose()?
                    .map(|text| String::from_utf8_lossy(&text).into_owned())
            } else if self.cursor.peek_word() == b"null" {
                None
            } else {
                let ty = self.ty()?;
                let value = (ty.kind != Kind::Pointer).then(|| self.constant(ty)).transpose()?;
                value.and_then(|value| Builder::metadata_text(&self.builder.function[value]))
            };
            let Some(item) = item else { return Ok(None) };
            items.push(item);
            self.cursor.eat(b',');
        }
        Ok(Some(items))
    }
}
