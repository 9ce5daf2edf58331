//! Follows each instruction's `!dbg` to its line, its column and its scope's file.

use std::borrow::Cow;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use wavefold_ir::{Result, SourcePlace};

use super::Parser;
use super::metadata::Node;

impl Parser<'_, '_> {
    pub(super) fn resolve_locations(&mut self) -> Result<()> {
        let (mut places, mut files) = (FxHashMap::default(), FxHashMap::default());
        for (position, node) in std::mem::take(&mut self.deferred.locations) {
            self.builder.position = position;
            let place = match places.entry(node) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(new) => *new.insert(self.source_place(node, &mut files)?),
            };
            self.builder.module.lines.places.extend(place.map(|place| (position, place)));
        }
        Ok(())
    }

    /// `files` has the file of each scope that has been looked at.
    fn source_place(&mut self, node: Node, files: &mut FxHashMap<Node, u32>) -> Result<Option<SourcePlace>> {
        let Some(scope) = self.node_field(node, b"scope")? else { return Ok(None) };
        let file = match files.entry(scope) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => *new.insert(self.file_of(scope)?),
        };
        let mut number = |name: &[u8]| if self.find_field(node, name)? { self.cursor.unsigned() } else { Ok(0) };
        Ok(Some(SourcePlace { file, line: number(b"line")? as u32, column: number(b"column")? as u32 }))
    }

    fn file_of(&mut self, scope: Node) -> Result<u32> {
        let file = self.node_field(scope, b"file")?.unwrap_or(scope);
        let mut text =
            |name: &[u8]| if self.find_field(file, name)? { self.cursor.string() } else { Ok(Cow::default()) };
        let (folder, name) = (text(b"directory")?, text(b"filename")?);
        Ok(self.builder.source_file(&folder, &name))
    }

    fn node_field(&mut self, node: Node, name: &[u8]) -> Result<Option<Node>> {
        (self.find_field(node, name)? && self.cursor.peek() == b'!').then(|| self.node_reference()).transpose()
    }

    /// Moves to the value of a field of a node such as `!DILocation(line: 3)`, if it has that field.
    fn find_field(&mut self, node: Node, name: &[u8]) -> Result<bool> {
        self.move_to_node(node)?;
        self.cursor.expect(b'!')?;
        self.cursor.word();
        let mut has_more = self.cursor.eat(b'(');
        while has_more {
            if self.cursor.word() == name {
                return self.cursor.expect(b':').map(|()| true);
            }
            while !matches!(self.cursor.peek(), b',' | b')') && !self.cursor.is_at_end() {
                match self.cursor.peek() {
                    b'"' => self.cursor.quoted().map(drop)?,
                    b'(' | b'{' => self.cursor.skip_brackets()?,
                    _ => self.cursor.advance(1),
                }
            }
            has_more = self.cursor.eat(b',');
        }
        Ok(false)
    }
}
