//! Pointer arithmetic, arranged for the addressing modes.
//!
//! A 64-bit pointer is kept as `(base + zext(offset)) + constant`, either addition being optional, so that an access
//! can take it apart again into a scalar base, a vector offset and an immediate. Parts leave a 32-bit index only
//! where flags or known ranges rule out wrapping.

use smallvec::SmallVec;
use wavefold_abi::{Input, hidden};
use wavefold_ir::{self as ir, Inst, IntPredicate, Op, Result, space};
use wavefold_isa::{Feature, Operand};

use super::Legaliser;
use crate::graph::Binary::*;
use crate::graph::{self, Facts, Flags, Ref};

/// A 64-bit pointer, taken apart.
#[derive(Clone, Copy)]
pub struct Address {
    pub base: Ref,
    /// A dword, zero-extended.
    pub offset: Option<Ref>,
    pub constant: i64,
}

/// How far into an index to look for constants and uniform terms.
pub const DEPTH: u32 = 4;

impl Legaliser<'_> {
    pub(super) fn global_address(&mut self, global: u32) -> Ref {
        if let Some(address) = self.job.module_abi.global_address(self.job.number, global) {
            return self.graph.constant(address);
        }
        let address = self.graph.intern(graph::Op::Symbol, 2, Flags::empty(), &[], global);
        self.assume_aligned(address, self.job.module.globals[global as usize].align);
        address
    }

    pub(super) fn assume_aligned(&mut self, pointer: Ref, align: u32) {
        self.graph.assume(self.graph.part(pointer, 0), align.max(1) - 1, u32::MAX);
    }

    pub(super) fn take_apart(&self, pointer: Ref) -> Address {
        let (rest, constant) = self.graph.split_constant(pointer);
        let [a, b, _] = self.graph[rest].args;
        let is_offset = |term: Ref| self.graph[term].op == graph::Op::Tuple && self.graph.is_zero_extended(term);
        let (base, offset) = match self.graph[rest].op {
            graph::Op::Binary(Add) if is_offset(b) && !self.graph.known(a).is_divergent => {
                (a, Some(self.graph.part(b, 0)))
            }
            _ => (rest, None),
        };
        Address { base, offset, constant }
    }

    pub(super) fn put_together(&mut self, address: Address) -> Ref {
        let mut pointer = address.base;
        if let Some(offset) = address.offset {
            let offset = self.graph.widen(offset, false);
            pointer = self.graph.plain_wide_add(pointer, offset);
        }
        let constant = self.graph.wide_constant(address.constant as u64);
        self.graph.plain_wide_add(pointer, constant)
    }

    pub(super) fn offset_pointer(&mut self, inst: &Inst, pointer: Ref) -> Result<Ref> {
        Ok(match inst.ty.element_bits() {
            160 => {
                self.on_buffer_offset(pointer, |this, offset| this.graph.binary_with(Add, offset, inst.offset() as u32))
            }
            32 => {
                let stays_inside = inst.offset() >= 0
                    && inst.flags.intersects(ir::Flags::NO_SIGNED_WRAP | ir::Flags::NO_UNSIGNED_WRAP);
                let offset = self.graph.constant(inst.offset() as u32);
                self.graph.flagged(
                    Add,
                    if stays_inside { Flags::NO_UNSIGNED_WRAP } else { Flags::empty() },
                    pointer,
                    offset,
                )
            }
            64 => {
                let offset = self.graph.wide_constant(inst.offset() as u64);
                self.graph.plain_wide_add(pointer, offset)
            }
            _ => return Err(self.unsupported("arithmetic on a buffer resource")),
        })
    }

    pub(super) fn index_pointer(&mut self, inst: &Inst, pointer: Ref, index: Ref) -> Result<Ref> {
        let (bits, scale) = (inst.ty.index_bits(), inst.args[2]);
        let index = self.resize(index, self.type_of(inst.value(1)).element_bits(), bits, true);
        match bits {
            32 => {
                Ok(self.on_buffer_offset(pointer, |this, offset| this.index_short_pointer(inst, offset, index, scale)))
            }
            64 => {
                let mut address = self.take_apart(pointer);
                self.add_wide_index(&mut address, index, scale.into(), DEPTH);
                Ok(self.put_together(address))
            }
            _ => Err(self.unsupported("arithmetic on a buffer resource")),
        }
    }

    /// Changes a 32-bit pointer, or the offset below the resource of a buffer pointer.
    pub(super) fn on_buffer_offset(&mut self, pointer: Ref, change: impl FnOnce(&mut Self, Ref) -> Ref) -> Ref {
        let mut parts = self.graph.parts(pointer);
        parts[0] = change(self, parts[0]);
        self.graph.tuple(&parts)
    }

    /// A pointer to the start of a buffer.
    pub(super) fn buffer_start(&mut self, resource: Ref) -> Ref {
        let mut parts = self.graph.parts(resource);
        parts.insert(0, self.graph.constant(0));
        self.graph.tuple(&parts)
    }

    /// These pointers wrap as their indices do. But scratch instructions need a base that is not negative.
    fn index_short_pointer(&mut self, inst: &Inst, pointer: Ref, index: Ref, scale: u32) -> Ref {
        let may_wrap = inst.ty.detail != space::PRIVATE;
        let (index, peeled) = self.peel(index, may_wrap, DEPTH);
        let term = self.graph.binary_with(Mul, index, scale);
        let (base, first) = self.peel(pointer, may_wrap, 1);
        let constant = first.wrapping_add(peeled.wrapping_mul(scale));
        let is_inside = inst.flags.contains(ir::Flags::NO_SIGNED_WRAP) || self.graph.known(base).is_not_negative();
        if !(may_wrap || constant == 0 || is_inside && self.graph.known(term).is_not_negative()) {
            let peeled = self.graph.constant(peeled.wrapping_mul(scale));
            let term = self.graph.binary(Add, term, peeled);
            return self.graph.binary(Add, pointer, term);
        }
        let (sum, constant) = (self.graph.binary(Add, base, term), self.graph.constant(constant));
        self.graph.flagged(Add, if may_wrap { Flags::empty() } else { Flags::NO_UNSIGNED_WRAP }, sum, constant)
    }

    /// The operands of an addition, or of an `or` that is one.
    fn addends(&self, value: Ref) -> Option<[Ref; 2]> {
        let node = &self.graph[value];
        let [a, b, _] = node.args;
        let is_sum = match node.op {
            graph::Op::Binary(Or) => {
                node.flags == Flags::NO_WRAP || self.graph.known(a).zero | self.graph.known(b).zero == u32::MAX
            }
            op => op == graph::Op::Binary(Add),
        };
        (is_sum && node.dwords == 1).then_some([a, b])
    }

    /// A value as another times a constant.
    fn multiple(&self, value: Ref) -> Option<(Ref, u32)> {
        let shifted = self.graph.with_constant(value, Shl).map(|(value, count)| (value, 1 << count));
        shifted.or_else(|| self.graph.with_constant(value, Mul)).filter(|_| self.graph[value].dwords == 1)
    }

    /// Whether a sum or a multiple has the value that it would have with unlimited bits.
    fn is_exact(&self, value: Ref, is_signed: bool) -> bool {
        let (node, known) = (&self.graph[value], self.graph.known(value));
        node.op == graph::Op::Binary(Or)
            || match is_signed {
                true => {
                    node.flags.contains(Flags::NO_SIGNED_WRAP)
                        || known.signed_bits < 32 && self.has_small_operands(value)
                }
                false => node.flags.contains(Flags::NO_UNSIGNED_WRAP) || self.cannot_carry(value),
            }
    }

    fn has_small_operands(&self, value: Ref) -> bool {
        let width = |value: Ref| u32::from(self.graph.known(value).signed_bits);
        match (self.addends(value), self.multiple(value)) {
            (Some([a, b]), _) => width(a).max(width(b)) < 32,
            (_, Some((a, factor))) => width(a) + (32 - factor.leading_zeros()) <= 32,
            _ => false,
        }
    }

    fn cannot_carry(&self, value: Ref) -> bool {
        let most = |value: Ref| self.graph.known(value).most;
        match (self.addends(value), self.multiple(value)) {
            (Some([a, b]), _) => most(a).checked_add(most(b)).is_some(),
            (_, Some((a, factor))) => most(a).checked_mul(factor).is_some(),
            _ => false,
        }
    }

    /// A dword as the sum of another and a constant. Unless it `may_wrap`, the sum is exact as unsigned numbers.
    pub(super) fn peel(&mut self, value: Ref, may_wrap: bool, depth: u32) -> (Ref, u32) {
        if let Some(bits) = self.graph.constant_of(value) {
            return (self.graph.constant(0), bits);
        }
        let kept = if may_wrap { Flags::empty() } else { Flags::NO_UNSIGNED_WRAP };
        if depth == 0
            || !matches!(self.graph[value].op, graph::Op::Binary(_))
            || !may_wrap && !self.is_exact(value, false)
        {
            return (value, 0);
        }
        if let Some(addends) = self.addends(value) {
            let [(a, first), (b, second)] = addends.map(|addend| self.peel(addend, may_wrap, depth - 1));
            if first | second != 0 {
                // An `or` stays one where it can, to meet its twin that never had a constant.
                let is_or = self.graph[value].op == graph::Op::Binary(Or)
                    && self.graph.known(a).zero | self.graph.known(b).zero == u32::MAX;
                let (op, flags) = if is_or { (Or, Flags::NO_WRAP) } else { (Add, kept) };
                return (self.graph.flagged(op, flags, a, b), first.wrapping_add(second));
            }
        } else if let Some((inner, factor)) = self.multiple(value)
            && let (inner, constant @ 1..) = self.peel(inner, may_wrap, depth - 1)
        {
            let multiplier = self.graph.constant(factor);
            return (self.graph.flagged(Mul, kept, inner, multiplier), constant.wrapping_mul(factor));
        }
        (value, 0)
    }

    /// A masked buffer access selects between its offset and one out of range. With its constant added last, that
    /// offset shares the rest with its neighbours.
    pub(super) fn with_constant_last(&mut self, offset: Ref) -> Ref {
        let [condition, inside, outside] = self.graph[offset].args;
        if self.graph[offset].op != graph::Op::Select || self.graph.constant_of(outside).is_none() {
            return offset;
        }
        let (shared, constant) = self.peel(inside, true, DEPTH);
        let inside = self.graph.binary_with(Add, shared, constant);
        self.graph.select(condition, inside, outside)
    }

    fn add_wide_index(&mut self, address: &mut Address, index: Ref, scale: u64, depth: u32) {
        let (node, low) = (self.graph[index], self.graph.part(index, 0));
        let [a, b, _] = node.args;
        let is_short_scale = scale < 1 << 31;
        if let Some(bits) = self.graph.wide_constant_of(index) {
            address.constant = address.constant.wrapping_add(bits.wrapping_mul(scale) as i64);
        } else if is_short_scale && self.graph.is_zero_extended(index) {
            let is_signed = node.flags == Flags::NOT_NEGATIVE && !self.is_exact(low, false) && self.is_exact(low, true);
            self.add_index(address, low, is_signed, scale as u32);
        } else if is_short_scale && self.graph.is_sign_extended(index) {
            self.add_index(address, low, true, scale as u32);
        } else if depth > 0 && node.op == graph::Op::Binary(Add) && self.graph.wide_constant_of(b).is_some() {
            self.add_wide_index(address, a, scale, depth - 1);
            self.add_wide_index(address, b, scale, depth - 1);
        } else if let Some((value, count)) = self.graph.with_constant(index, Shl).filter(|_| depth > 0) {
            self.add_wide_index(address, value, scale << count, depth - 1);
        } else {
            let scale = self.graph.wide_constant(scale);
            let term = self.graph.wide_mul(index, scale);
            self.make_room(address, term);
            address.base = self.graph.wide_add(address.base, term);
        }
    }

    /// Adds `scale` times a dword.
    fn add_index(&mut self, address: &mut Address, index: Ref, is_signed: bool, scale: u32) {
        let (index, constant) = self.peel_index(index, is_signed);
        address.constant = address.constant.wrapping_add(constant * i64::from(scale));
        let mut terms = SmallVec::new();
        if is_signed && !self.graph.known(address.base).is_divergent {
            self.split_signed(index, DEPTH, &mut terms);
        }
        // One uniform term of any size may go into the base. All others must fit in the offset.
        let known = terms.iter().map(|&term| self.graph.known(term));
        let is_large = |term: &Facts| u64::from(term.most) * u64::from(scale) >= 1 << 31;
        let small_most: u64 = known.clone().filter(|term| !is_large(term)).map(|term| u64::from(term.most)).sum();
        let mut large = known.filter(is_large);
        let has_one_base = large.next().is_some_and(|term| !term.is_divergent) && large.next().is_none();
        if !has_one_base || small_most * u64::from(scale) >= 1 << 31 {
            terms = SmallVec::from_elem(index, 1);
        }
        for term in terms {
            self.add_term(address, term, is_signed && !self.graph.known(term).is_not_negative(), scale);
        }
    }

    /// An index as another plus a constant, with no wrapping.
    fn peel_index(&mut self, index: Ref, is_signed: bool) -> (Ref, i64) {
        let (index, constant) = if is_signed {
            self.peel_signed(index, DEPTH)
        } else {
            let (index, constant) = self.peel(index, false, DEPTH);
            (index, constant.into())
        };
        // A sum that may wrap still cannot carry out of the low bits that all its variable terms leave clear.
        let (variable, wrapped) = self.peel(index, true, if self.is_exact(index, false) { 0 } else { DEPTH });
        let low = wrapped & ((1u64 << self.graph.known(variable).trailing_zeros().min(31)) - 1) as u32;
        if low == 0 {
            return (index, constant);
        }
        (self.graph.binary_with(Add, variable, wrapped - low), constant + i64::from(low))
    }

    fn peel_signed(&mut self, value: Ref, depth: u32) -> (Ref, i64) {
        if let Some(bits) = self.graph.constant_of(value) {
            return (self.graph.constant(0), (bits as i32).into());
        }
        if self.graph.known(value).is_not_negative() {
            let (value, constant) = self.peel(value, false, depth);
            return (value, constant.into());
        }
        let Some([a, b]) = self.addends(value).filter(|_| depth > 0 && self.is_exact(value, true)) else {
            return (value, 0);
        };
        let [(rest_a, first), (rest_b, second)] = [a, b].map(|addend| self.peel_signed(addend, depth - 1));
        // The new sum lies between one of its terms and the old sum, so it cannot wrap either.
        let shrinks =
            first >= 0 && second >= 0 && [rest_a, rest_b].iter().any(|&rest| self.graph.known(rest).is_not_negative());
        if self.graph.constant_of(b).is_some() || shrinks && first + second != 0 {
            return (self.graph.flagged(Add, Flags::NO_SIGNED_WRAP, rest_a, rest_b), first + second);
        }
        (value, 0)
    }

    /// Takes a signed sum apart, as far as it has terms of unknown sign and gains by it.
    fn split_signed(&self, value: Ref, depth: u32, terms: &mut SmallVec<[Ref; 8]>) {
        let known = self.graph.known(value);
        let gains = |addends: &[Ref; 2]| {
            known.is_divergent || addends.iter().any(|&addend| self.graph.known(addend).is_not_negative())
        };
        match self.addends(value).filter(gains) {
            Some([a, b]) if depth > 0 && !known.is_not_negative() && self.is_exact(value, true) => {
                self.split_signed(a, depth - 1, terms);
                self.split_signed(b, depth - 1, terms);
            }
            _ => terms.push(value),
        }
    }

    fn add_term(&mut self, address: &mut Address, term: Ref, is_signed: bool, scale: u32) {
        let known = self.graph.known(term);
        if known.most == 0 {
            return;
        }
        let so_far = address.offset.map_or(0, |offset| self.graph.known(offset).most);
        let fits = !is_signed && known.most.checked_mul(scale).and_then(|most| most.checked_add(so_far)).is_some();
        let factor = self.graph.constant(scale);
        if fits && !self.graph.known(address.base).is_divergent {
            let scaled = self.graph.flagged(Mul, Flags::NO_UNSIGNED_WRAP, term, factor);
            let sum = address.offset.map(|offset| self.graph.flagged(Add, Flags::NO_UNSIGNED_WRAP, offset, scaled));
            address.offset = Some(sum.unwrap_or(scaled));
            return;
        }
        if !is_signed && scale == 1 && address.offset.is_none() && !self.graph.known(address.base).is_divergent {
            address.offset = Some(term);
            return;
        }
        self.make_room(address, term);
        let is_divergent = known.is_divergent || self.graph.known(address.base).is_divergent;
        address.base = if is_divergent && self.job.target.has(Feature::FastDoubles)
            || !scale.is_power_of_two()
            || known.is_divergent && (scale > 1 || is_signed)
        {
            self.graph.intern(
                graph::Op::MulAddWide { signed: is_signed },
                2,
                Flags::empty(),
                &[term, factor, address.base],
                0,
            )
        } else {
            let wide = self.graph.widen(term, is_signed);
            let scaled = self.graph.wide_shift_by(Shl, wide, scale.ilog2());
            self.graph.plain_wide_add(address.base, scaled)
        };
    }

    /// A base that is about to diverge can have no offset beside it.
    fn make_room(&mut self, address: &mut Address, term: Ref) {
        if self.graph.known(term).is_divergent {
            address.base = self.put_together(Address { constant: 0, ..*address });
            address.offset = None;
        }
    }

    /// The high dword of the flat addresses of LDS or private memory.
    pub(super) fn aperture(&mut self, space: u16) -> Ref {
        let is_local = space == space::LOCAL;
        if self.job.target.has(Feature::ApertureRegisters) {
            let register = Operand::sgpr(if is_local { Operand::SHARED_BASE } else { Operand::PRIVATE_BASE }, 2);
            let pair = self.receive(register, false);
            return self.graph.part(pair, 1);
        }
        let arguments = self.input(Input::ImplicitArgPtr);
        self.load_argument(arguments, if is_local { hidden::SHARED_BASE } else { hidden::PRIVATE_BASE }, 4)[0]
    }

    /// A function attribute gives the high dword of all 32-bit constant pointers.
    pub(super) fn widen_constant_pointer(&mut self, pointer: Ref) -> Result<Ref> {
        let text = self.job.function.attribute("amdgpu-32bit-address-high-bits").unwrap_or("0");
        let bits = text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u32::from_str_radix(digits, 16));
        let high = bits.map_err(|_| self.unsupported(format_args!("`amdgpu-32bit-address-high-bits` of `{text}`")))?;
        let high = self.graph.constant(high);
        Ok(self.graph.pair(pointer, high))
    }

    pub(super) fn cast_address(&mut self, inst: &Inst, from: u16, pointer: Ref) -> Result<Ref> {
        let is_segment = |space: u16| matches!(space, space::LOCAL | space::PRIVATE);
        let is_wide = |space: u16| matches!(space, space::FLAT | space::GLOBAL | space::CONSTANT);
        let to = inst.ty.detail;
        // In LDS and private memory, null is -1.
        let (null, flat_null) = (self.graph.constant(u32::MAX), self.graph.wide_constant(0));
        Ok(match (from, to) {
            _ if is_wide(from) && is_wide(to) => pointer,
            (_, space::FLAT) if is_segment(from) => {
                let aperture = self.aperture(from);
                let (flat, is_null) =
                    (self.graph.pair(pointer, aperture), self.graph.compare(IntPredicate::Eq, pointer, null));
                let is_object = matches!(self.job.function[inst.value(0)].op, Op::Alloca | Op::Global);
                if is_object { flat } else { self.graph.select(is_null, flat_null, flat) }
            }
            (space::FLAT, _) if is_segment(to) => {
                let is_null = self.graph.compare(IntPredicate::Eq, pointer, flat_null);
                self.graph.select(is_null, null, self.graph.part(pointer, 0))
            }
            (space::BUFFER_RESOURCE, space::BUFFER) => self.buffer_start(pointer),
            (space::FLAT, space::BUFFER | space::BUFFER_RESOURCE) if pointer == flat_null => {
                self.integer_constant(inst.ty.element_bits(), 0)
            }
            (space::CONSTANT_32, _) if is_wide(to) => self.widen_constant_pointer(pointer)?,
            (_, space::CONSTANT_32) if is_wide(from) => self.graph.part(pointer, 0),
            _ => return Err(self.unsupported(format_args!("a cast from address space {from} to {to}"))),
        })
    }
}
