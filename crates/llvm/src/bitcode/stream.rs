//! The bitstream container: nested blocks of records, which abbreviations compress.

use std::ops::Range;

use wavefold_ir::Result;

use super::malformed;
use super::record::Record;

const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const UNABBREVIATED: u64 = 3;
const SET_BLOCK: u64 = 1;
const MAX_FIELDS: u64 = 256;
const MAX_RECORD_LEN: u64 = 1 << 26;
const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

#[derive(Clone, Copy)]
enum Field {
    Literal(u64),
    Fixed(u32),
    Variable(u32),
    Char6,
    /// Of the field that follows.
    Array,
    Blob,
}

#[derive(Clone, Copy)]
pub(super) struct Bits<'a> {
    bytes: &'a [u8],
    /// The next bits, lowest first; how many they are; and the place of the one after them.
    window: u64,
    left: u32,
    end: usize,
}

impl<'a> Bits<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, window: 0, left: 0, end: 0 }
    }

    #[inline(always)]
    fn at(&self) -> usize {
        self.end - self.left as usize
    }

    /// At most 32 bits. Past the end come zeros, which the caller notices by `remaining`.
    #[inline(always)]
    fn fixed(&mut self, width: u32) -> u64 {
        if self.left < width {
            let at = self.at();
            (self.window, self.left, self.end) = (word_at(self.bytes, at / 8) >> (at % 8), 56, at + 56);
        }
        let value = self.window & ((1 << width) - 1);
        (self.window, self.left) = (self.window >> width, self.left - width);
        value
    }

    #[inline(always)]
    pub fn variable(&mut self, width: u32) -> u64 {
        let more = 1 << (width - 1);
        let mut chunk = self.fixed(width);
        let (mut value, mut shift) = (chunk & (more - 1), width - 1);
        while chunk >= more && shift < 64 {
            chunk = self.fixed(width);
            value |= (chunk & (more - 1)) << shift;
            shift += width - 1;
        }
        value
    }

    /// Appends a list, which starts with its length.
    #[inline(always)]
    fn list(&mut self, words: &mut Vec<u64>, item: impl Fn(&mut Self) -> u64) -> Result<()> {
        let (len, mut bits) = (self.length()? as u32, *self);
        words.extend((0..len).map(|_| item(&mut bits)));
        *self = bits;
        Ok(())
    }

    #[inline(always)]
    fn scalar(&mut self, field: Field) -> u64 {
        match field {
            Field::Fixed(width) => self.fixed(width),
            Field::Variable(width) => self.variable(width),
            Field::Literal(value) => value,
            _ => CHAR6[self.fixed(6) as usize].into(),
        }
    }

    #[inline]
    fn remaining(&self) -> Result<u64> {
        (self.bytes.len() * 8).checked_sub(self.at()).map(|bits| bits as u64).ok_or_else(|| malformed("it ends early"))
    }

    /// The length of a list whose items take at least a bit each.
    #[inline(always)]
    fn length(&mut self) -> Result<u64> {
        let len = self.variable(6);
        if len <= self.remaining()?.min(MAX_RECORD_LEN) { Ok(len) } else { Err(malformed("a record is too long")) }
    }

    #[inline(always)]
    fn aligned_bytes(&mut self, len: u64) -> Result<&'a [u8]> {
        let start = self.at().next_multiple_of(32);
        let rest = self.bytes.get(start / 8..).unwrap_or_default();
        let bytes = rest.get(..len as usize).ok_or_else(|| malformed("it ends early"))?;
        (self.left, self.end) = (0, (start + bytes.len() * 8).next_multiple_of(32));
        Ok(bytes)
    }
}

/// The eight bytes from `start` on, with zeros past the end.
#[inline(always)]
fn word_at(bytes: &[u8], start: usize) -> u64 {
    #[cold]
    fn padded(rest: &[u8]) -> u64 {
        rest.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))
    }
    let rest = bytes.get(start..).unwrap_or_default();
    rest.first_chunk().map_or_else(|| padded(rest), |&bytes| u64::from_le_bytes(bytes))
}

/// A block that has been stepped over, and can be read at any time.
#[derive(Clone, Copy)]
pub(super) struct Block<'a> {
    pub id: u64,
    width: u32,
    bytes: &'a [u8],
}

impl Block<'_> {
    pub fn len(&self) -> usize {
        self.bytes.len()
    }
}

pub(super) enum Item<'a> {
    Record,
    Block(Block<'a>),
}

/// Reads one block.
pub(super) struct Items<'a> {
    bits: Bits<'a>,
    id: u64,
    width: u32,
    /// Runs of `Stream::fields`: those that the block defines itself.
    abbreviations: Vec<Range<usize>>,
}

#[derive(Default)]
pub(super) struct Stream<'a> {
    fields: Vec<Field>,
    /// For each kind of block, the abbreviations that all such blocks start with.
    shared: [Vec<Range<usize>>; 32],
    /// The latest record; a blob is not part of it.
    pub record: Record,
    pub blob: &'a [u8],
}

impl<'a> Block<'a> {
    pub fn items(&self) -> Items<'a> {
        Items { bits: Bits::new(self.bytes), id: self.id, width: self.width, abbreviations: Vec::new() }
    }

    /// The blocks of a file, after its magic number.
    pub fn top_level(bytes: &'a [u8]) -> Result<Vec<Self>> {
        let (mut bits, mut blocks) = (Bits::new(bytes), Vec::new());
        while bits.remaining()? >= 64 && bits.fixed(2) == ENTER_BLOCK {
            blocks.push(Self::step_over(&mut bits)?);
        }
        Ok(blocks)
    }

    fn step_over(bits: &mut Bits<'a>) -> Result<Self> {
        let (id, width) = (bits.variable(8), bits.variable(4));
        bits.aligned_bytes(0)?;
        let words = bits.fixed(32);
        if !(2..=32).contains(&width) {
            return Err(malformed("a block has a bad header"));
        }
        Ok(Self { id, width: width as u32, bytes: bits.aligned_bytes(4 * words)? })
    }
}

impl<'a> Stream<'a> {
    #[inline]
    pub fn next(&mut self, items: &mut Items<'a>) -> Result<Option<Item<'a>>> {
        loop {
            let kind = items.bits.fixed(items.width);
            items.bits.remaining()?;
            match kind {
                END_BLOCK => return Ok(None),
                ENTER_BLOCK => return Block::step_over(&mut items.bits).map(|block| Some(Item::Block(block))),
                DEFINE_ABBREVIATION => items.abbreviations.push(self.abbreviation(&mut items.bits)?),
                _ => return self.read_record(items, kind).map(|()| Some(Item::Record)),
            }
        }
    }

    /// Reads the block's next record, and gives its code. Inner blocks are passed over.
    #[inline]
    pub fn next_record(&mut self, items: &mut Items<'a>) -> Result<Option<u64>> {
        loop {
            match self.next(items)? {
                Some(Item::Record) => return Ok(Some(self.record.code())),
                Some(Item::Block(_)) => {}
                None => return Ok(None),
            }
        }
    }

    /// Reads the block that defines abbreviations for other blocks.
    pub fn read_block_info(&mut self, block: Block<'a>) -> Result<()> {
        let (mut items, mut target) = (block.items(), u64::MAX);
        loop {
            let code = self.next_record(&mut items)?;
            let defined = items.abbreviations.drain(..);
            if let Some(shared) = self.shared.get_mut(target as usize) {
                shared.extend(defined);
            }
            match code {
                Some(SET_BLOCK) => target = self.record.next()?,
                Some(_) => {}
                None => return Ok(()),
            }
        }
    }

    #[inline(never)]
    fn abbreviation(&mut self, bits: &mut Bits) -> Result<Range<usize>> {
        let (start, count) = (self.fields.len(), bits.variable(5));
        for _ in 0..count.min(MAX_FIELDS) {
            let encoding = if bits.fixed(1) == 1 { 0 } else { bits.fixed(3) };
            self.fields.push(match (encoding, if matches!(encoding, 1 | 2) { bits.variable(5) } else { 0 }) {
                (0, _) => Field::Literal(bits.variable(8)),
                (1 | 2, 0) => Field::Literal(0),
                (1, width @ 1..=32) => Field::Fixed(width as u32),
                (2, width @ 2..=32) => Field::Variable(width as u32),
                (3, _) => Field::Array,
                (4, _) => Field::Char6,
                (5, _) => Field::Blob,
                _ => return Err(malformed("an abbreviation has a bad field")),
            });
        }
        let scalars = match &self.fields[start..] {
            [scalars @ .., Field::Array, Field::Fixed(_) | Field::Variable(_) | Field::Char6] => scalars,
            [scalars @ .., Field::Blob] => scalars,
            scalars => scalars,
        };
        if count > MAX_FIELDS || scalars.iter().any(|field| matches!(field, Field::Array | Field::Blob)) {
            return Err(malformed("an abbreviation has a bad field"));
        }
        Ok(start..self.fields.len())
    }

    #[inline]
    fn read_record(&mut self, items: &mut Items<'a>, kind: u64) -> Result<()> {
        let words = self.record.restart();
        let mut bits = items.bits;
        if kind == UNABBREVIATED {
            words.push(bits.variable(6));
            bits.list(words, |bits| bits.variable(6))?;
        } else {
            let shared = self.shared.get(items.id as usize).map_or(&[][..], Vec::as_slice);
            let index = (kind - UNABBREVIATED - 1) as usize;
            let range = shared.get(index).or_else(|| items.abbreviations.get(index - shared.len()));
            let fields = &self.fields[range.ok_or_else(|| malformed("an abbreviation is not defined"))?.clone()];
            for &field in fields {
                match field {
                    Field::Array => {
                        match fields[fields.len() - 1] {
                            Field::Fixed(width) => bits.list(words, |bits| bits.fixed(width))?,
                            Field::Variable(width) => bits.list(words, |bits| bits.variable(width))?,
                            _ => bits.list(words, |bits| bits.scalar(Field::Char6))?,
                        }
                        break;
                    }
                    Field::Blob => {
                        let len = bits.variable(6);
                        self.blob = bits.aligned_bytes(len)?;
                    }
                    _ => words.push(bits.scalar(field)),
                }
            }
        }
        items.bits = bits;
        if words.is_empty() { Err(malformed("a record has no code")) } else { Ok(()) }
    }
}
