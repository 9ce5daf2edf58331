//! Replaces a load by what a dominating load or store of the same place gave, and removes a store that the same block
//! overwrites unread.
//!
//! The blocks are swept in an order that keeps loops together, with one log of all writes. Every path between two
//! accesses lies between them in that order, once a header has logged the writes of its loop; so a value holds if
//! nothing later in the log touches its place. Needs equal addresses to be one value. Leaves copies for `clean`.

use rustc_hash::FxHashMap;
use wavefold_ir::graph::refill;
use wavefold_ir::{Function, Inst, Kind, Op, Type, Value};

use crate::alias::{Aliases, Classes, Event};
use crate::edit::Edit;
use crate::effects::is_plain;
use crate::flow::Flow;

/// How many writes to a class are looked at, one by one, before a value in it is given up.
const WRITES: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Place {
    base: Value,
    offset: i64,
    bytes: u32,
}

#[derive(Clone, Copy)]
struct Known {
    /// The load or the store.
    access: Value,
    block: u32,
    /// The length of the log just after it.
    time: usize,
}

#[derive(Default)]
pub(crate) struct Forwarder {
    known: FxHashMap<Place, Known>,
    /// Each write's classes, and its place if it has one.
    log: Vec<(Classes, Option<Place>)>,
    /// For each class, the length of the log at its last write and at its last read.
    times: Vec<(usize, usize)>,
}

fn moved_value(function: &Function, access: Value) -> Value {
    if function[access].op == Op::Store { function[access].value(1) } else { access }
}

fn place_of(function: &Function, access: Value) -> Option<Place> {
    let inst = &function[access];
    if !matches!(inst.op, Op::Load | Op::Store) || !is_plain(inst) {
        return None;
    }
    let (pointer, ty) = (&function[inst.value(0)], function[moved_value(function, access)].ty);
    let (base, offset) =
        if pointer.op == Op::PtrOffset { (pointer.value(0), pointer.offset()) } else { (inst.value(0), 0) };
    // Larger offsets could be equal once they wrap in a 32-bit pointer.
    (ty.kind != Kind::Aggregate && offset.unsigned_abs() < 1 << 30).then_some(Place {
        base,
        offset,
        bytes: ty.stored_bytes(),
    })
}

fn each_class(mut classes: Classes) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let class = (classes != 0).then(|| classes.trailing_zeros() as usize);
        classes &= classes.wrapping_sub(1);
        class
    })
}

impl Place {
    fn is_apart_from(&self, other: &Self) -> bool {
        self.base == other.base
            && (self.offset + i64::from(self.bytes) <= other.offset
                || other.offset + i64::from(other.bytes) <= self.offset)
    }
}

impl Forwarder {
    /// Whether anything changed.
    pub fn run(&mut self, function: &mut Function, flow: &Flow, aliases: &Aliases) -> bool {
        self.known.clear();
        self.known.shrink_to(2 * aliases.events.len());
        self.log.clear();
        refill(&mut self.times, Classes::BITS as usize, (0, 0));
        let mut has_changed = false;
        let mut events = aliases.events.iter().peekable();
        for &block in flow.loops.order() {
            if flow.loops.is_header(block) {
                self.log_write(aliases.block_writes[block as usize], None);
            }
            while let Some(event) = events.next_if(|event| event.block == block) {
                has_changed |= self.visit(function, flow, event);
            }
        }
        has_changed
    }

    fn log_write(&mut self, classes: Classes, place: Option<Place>) {
        if classes != 0 {
            self.log.push((classes, place));
            each_class(classes).for_each(|class| self.times[class].0 = self.log.len());
        }
    }

    fn still_holds(&self, known: &Known, place: &Place, classes: Classes) -> bool {
        let since = &self.log[known.time..];
        let spares = |(written, at): &(Classes, Option<Place>)| {
            written & classes == 0 || at.is_some_and(|at| at.is_apart_from(place))
        };
        each_class(classes).all(|class| self.times[class].0 <= known.time)
            || since.len() <= WRITES && since.iter().all(spares)
    }

    fn visit(&mut self, function: &mut Function, flow: &Flow, event: &Event) -> bool {
        let (inst, place) = (function[event.value], place_of(function, event.value));
        let mut has_changed = false;
        if let Some(place) = &place
            && let Some(known) = self.known.get(place)
            && flow.dominators.dominates(known.block, event.block)
        {
            let earlier = moved_value(function, known.access);
            if inst.op == Op::Load
                && can_bitcast(function[earlier].ty, inst.ty)
                && self.still_holds(known, place, event.reads)
            {
                function[event.value] = Inst::new(Op::Bitcast, inst.ty, [earlier.0, 0, 0]);
                return true;
            }
            let is_unread = || each_class(event.writes).all(|class| self.times[class].1 < known.time);
            if inst.op == Op::Store
                && function[known.access].op == Op::Store
                && known.block == event.block
                && is_unread()
            {
                function.erase(known.access);
                has_changed = true;
            }
        }
        each_class(event.reads).for_each(|class| self.times[class].1 = self.log.len());
        self.log_write(event.writes, place);
        if let Some(place) = place {
            self.known.insert(place, Known { access: event.value, block: event.block, time: self.log.len() });
        }
        has_changed
    }
}

fn can_bitcast(from: Type, to: Type) -> bool {
    from == to || from.bits() == to.bits() && from.kind != Kind::Pointer && to.kind != Kind::Pointer
}
