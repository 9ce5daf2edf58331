//! The attribute tables. A function or a call names a list of groups, and each group is for one of its parts.

use std::cell::OnceCell;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use wavefold_ir::{Attributes, ParamAttributes, Result};

use super::record::{Record, to_bytes, too_short};
use super::stream::Block;
use super::{Reader, entry, malformed};
use crate::builder::Builder;

const LIST: u64 = 2;
const GROUP: u64 = 3;
/// The part that stands for the function itself; 0 is the result, and parameters count from 1.
const WHOLE_FUNCTION: u64 = u32::MAX as u64;

const ALIGN: u64 = 1;
const DENORMAL_ENVIRONMENT: u64 = 106;
const PARAMETER_FLAGS: [(u64, ParamAttributes); 7] = [
    (3, ParamAttributes::BY_VALUE),
    (5, ParamAttributes::IN_REGISTER),
    (9, ParamAttributes::NO_ALIAS),
    (20, ParamAttributes::READ_NONE),
    (21, ParamAttributes::READ_ONLY),
    (52, ParamAttributes::WRITE_ONLY),
    (69, ParamAttributes::BY_REFERENCE),
];
const KEYWORDS: [(u64, &str); 6] =
    [(2, "alwaysinline"), (14, "noinline"), (37, "optnone"), (43, "convergent"), (48, "norecurse"), (54, "strictfp")];

#[derive(Default)]
pub(super) struct Group {
    pub part: u64,
    pub flags: ParamAttributes,
    pub align: Option<u64>,
    /// The number of the type behind a `byval` or `byref` pointer.
    pub pointee: Option<u64>,
    pub named: Vec<(String, String)>,
}

#[derive(Default)]
pub(super) struct Tables {
    groups: Vec<Group>,
    by_number: FxHashMap<u64, usize>,
    lists: Vec<Vec<usize>>,
    /// For each list, what it says of a whole function, once one has asked.
    of_functions: Vec<OnceCell<Arc<Attributes>>>,
}

impl Tables {
    /// The groups of a list. Lists count from 1, and 0 is the empty one.
    #[inline]
    pub fn list(&self, number: u64) -> Result<impl Iterator<Item = &Group>> {
        let groups = if number == 0 { &[][..] } else { entry(&self.lists, number - 1)? };
        Ok(groups.iter().map(|&index| &self.groups[index]))
    }

    pub fn of_function(&self, number: u64) -> Result<Arc<Attributes>> {
        let Some(index) = number.checked_sub(1) else { return Ok(Arc::default()) };
        let groups = self.list(number)?.filter(|group| group.part == WHOLE_FUNCTION);
        let gather = || {
            let mut all = Attributes::with_room();
            groups.flat_map(|group| &group.named).for_each(|(key, value)| Builder::add_attribute(&mut all, key, value));
            Arc::new(all)
        };
        Ok(entry(&self.of_functions, index)?.get_or_init(gather).clone())
    }
}

impl<'a> Reader<'a> {
    pub(super) fn read_attributes(&mut self, block: Block<'a>) -> Result<()> {
        let mut items = block.items();
        while let Some(code) = self.stream.next_record(&mut items)? {
            let (record, tables) = (&mut self.stream.record, &mut self.attributes);
            if code == GROUP {
                tables.by_number.insert(record.next()?, tables.groups.len());
                tables.groups.push(group(record)?);
            } else if code == LIST {
                tables.of_functions.push(OnceCell::new());
                let groups = record.rest().iter().map(|number| tables.by_number.get(number).copied());
                tables
                    .lists
                    .push(groups.collect::<Option<_>>().ok_or_else(|| malformed("an attribute group is missing"))?);
            }
        }
        Ok(())
    }
}

fn group(record: &mut Record) -> Result<Group> {
    let mut group = Group { part: record.next()?, ..Group::default() };
    while let Some(form) = record.optional() {
        match form {
            0 | 5 => group.add(record.next()?, None),
            1 | 6 => group.add(record.next()?, Some(record.next()?)),
            3 => group.named.push((string(record)?, String::new())),
            4 => group.named.push((string(record)?, string(record)?)),
            7 | 8 => {
                record.next()?;
                let (ranges, bits) = (if form == 8 { record.next()? } else { 1 }, record.next()?);
                for _ in 0..ranges {
                    let lengths = if bits > 64 { record.next()? } else { 2 };
                    record.take((lengths >> 32) + (lengths & u64::from(u32::MAX)))?;
                }
            }
            _ => return Err(malformed("an attribute has an unknown form")),
        }
    }
    Ok(group)
}

fn string(record: &mut Record) -> Result<String> {
    let len = record.rest().iter().position(|&word| word == 0).ok_or_else(too_short)?;
    let text = String::from_utf8(to_bytes(&record.take(len as u64 + 1)?[..len]));
    Ok(text.unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
}

impl Group {
    fn add(&mut self, key: u64, value: Option<u64>) {
        if let Some(&(_, flag)) = PARAMETER_FLAGS.iter().find(|(known, _)| *known == key) {
            self.flags |= flag;
            self.pointee = self.pointee.or(value);
        } else if let Some((_, name)) = KEYWORDS.iter().find(|(known, _)| *known == key) {
            self.named.push((name.to_string(), String::new()));
        } else if key == ALIGN {
            self.align = value;
        } else if let (DENORMAL_ENVIRONMENT, Some(modes)) = (key, value) {
            let [a, b, c, d] =
                [0, 2, 4, 6].map(|at| ["ieee", "preservesign", "positivezero", "dynamic"][(modes >> at & 3) as usize]);
            self.named.push(("denormal_fpenv".into(), format!("{a}|{b}, float: {c}|{d}")));
        }
    }
}
