//! The folds that uncover constant branches, trip counts and fixed addresses.

use wavefold_ir::{Flags, Function, Inst, IntPredicate, Kind, Module, Op, Type, Value, space};

use crate::edit::Edit;
use crate::effects::is_plain;

/// How many insertions an extraction looks through.
const INSERTIONS: usize = 32;
/// How many operations are followed back to a phi.
const ASSUMPTION_DEPTH: u32 = 4;

pub(super) enum Folded {
    /// The instruction stays, though it may have been changed.
    Kept,
    Value(Value),
    Constant(u64),
    /// This instruction, with this constant as its second operand.
    WithConstant(Inst, u64),
}

#[inline]
pub(super) fn fold(function: &mut Function, module: &Module, value: Value) -> Folded {
    let inst = function[value];
    match inst.op {
        Op::Add | Op::Mul | Op::And | Op::Or | Op::Xor if function[inst.value(0)].op == Op::Const => {
            function[value].args.swap(0, 1);
            arithmetic(function, function[value])
        }
        Op::Add
        | Op::Sub
        | Op::Mul
        | Op::UDiv
        | Op::SDiv
        | Op::URem
        | Op::SRem
        | Op::Shl
        | Op::LShr
        | Op::AShr
        | Op::And
        | Op::Or
        | Op::Xor
        | Op::ICmp => arithmetic(function, inst),
        Op::FAdd | Op::FMul => float_arithmetic(function, value),
        Op::Select => match function.constant(inst.value(0)) {
            Some(condition) => Folded::Value(inst.value(2 - condition as usize)),
            None if inst.args[1] == inst.args[2] => Folded::Value(inst.value(1)),
            None => Folded::Kept,
        },
        Op::PtrIndex | Op::PtrOffset => address(function, value),
        Op::ExtractElement | Op::ExtractValue => extraction(function, value),
        Op::Load => constant_load(function, module, &inst).map_or(Folded::Kept, Folded::Constant),
        op if op.is_cast() || op == Op::Freeze => cast(function, inst),
        _ => Folded::Kept,
    }
}

#[inline]
fn arithmetic(function: &Function, inst: Inst) -> Folded {
    let Some(right) = function.constant(inst.value(1)) else { return Folded::Kept };
    let left = &function[inst.value(0)];
    let bits = left.ty.element_bits();
    if left.op == Op::Const {
        return inst.evaluate(left.constant_bits(), right, bits).map_or(Folded::Kept, Folded::Constant);
    }
    let ones = u64::MAX >> (64 - bits);
    match (inst.op, right) {
        (Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr, 0) | (Op::Mul | Op::UDiv, 1) => {
            Folded::Value(inst.value(0))
        }
        (Op::Mul | Op::And, 0) => Folded::Constant(0),
        (Op::And, _) if right == ones => Folded::Value(inst.value(0)),
        (Op::Sub, _) if right != ones / 2 + 1 => Folded::WithConstant(
            Inst { op: Op::Add, flags: inst.flags & Flags::NO_SIGNED_WRAP, ..inst },
            right.wrapping_neg(),
        ),
        (Op::Add, _) if left.op == Op::Add => {
            let Some(inner) = function.constant(left.value(1)) else { return Folded::Kept };
            // Neither kind of wrap can appear where two small positive numbers are joined.
            let flags = if inner.saturating_add(right) <= ones / 2 { inst.flags & left.flags } else { Flags::empty() };
            Folded::WithConstant(Inst { flags, ..*left }, inner.wrapping_add(right))
        }
        (Op::ICmp, 0)
            if inst.detail == IntPredicate::Ne as u8
                && left.op == Op::ZExt
                && function[left.value(0)].ty == inst.ty =>
        {
            Folded::Value(left.value(0))
        }
        _ => Folded::Kept,
    }
}

/// Front ends start sums at zero, and write a subtraction as a sum with a product by minus one.
fn float_arithmetic(function: &mut Function, value: Value) -> Folded {
    let inst = function[value];
    let (sign, one) = (1 << (inst.ty.element_bits() - 1), inst.ty.float_one());
    for [constant, other] in [[inst.value(1), inst.value(0)], [inst.value(0), inst.value(1)]] {
        match (inst.op, function.constant(constant)) {
            (Op::FAdd, Some(bits)) if bits == sign || bits == 0 && inst.flags.contains(Flags::NO_SIGNED_ZEROS) => {
                return Folded::Value(other);
            }
            (Op::FMul, Some(bits)) if bits == one => return Folded::Value(other),
            (Op::FMul, Some(bits)) if bits == one | sign => {
                function[value] = Inst { op: Op::FNeg, args: [other.0, 0, 0], ..inst };
                break;
            }
            _ => {}
        }
    }
    Folded::Kept
}

fn cast(function: &Function, inst: Inst) -> Folded {
    let source = &function[inst.value(0)];
    match (inst.op, source.op) {
        (Op::Bitcast, _) if source.ty == inst.ty => Folded::Value(inst.value(0)),
        (Op::Bitcast, Op::Const) if source.ty.lanes() == inst.ty.lanes() => Folded::Constant(source.constant_bits()),
        (Op::Bitcast, Op::Const) if source.constant_bits() == 0 && inst.ty.element_bits() <= 64 => Folded::Constant(0),
        (_, Op::Const) => {
            inst.evaluate(source.constant_bits(), 0, source.ty.element_bits()).map_or(Folded::Kept, Folded::Constant)
        }
        (Op::Bitcast, Op::Bitcast) | (Op::Trunc, Op::ZExt | Op::SExt) | (Op::AddrSpaceCast, Op::AddrSpaceCast)
            if function[source.value(0)].ty == inst.ty && source.ty.bits() >= inst.ty.bits() =>
        {
            Folded::Value(source.value(0))
        }
        _ => Folded::Kept,
    }
}

fn address(function: &mut Function, value: Value) -> Folded {
    let inst = function[value];
    let (mut base, mut flags) = (inst.value(0), inst.flags);
    let mut offset = match (inst.op, function[base].ty == inst.ty) {
        (Op::PtrOffset, _) => inst.offset(),
        (_, true) if let Some(index) = function.signed_constant(inst.value(1)) => {
            index.wrapping_mul(inst.args[2].into())
        }
        _ => return Folded::Kept,
    };
    if let inner @ Inst { op: Op::PtrOffset, .. } = function[base] {
        (base, flags, offset) = (inner.value(0), flags & inner.flags, offset.wrapping_add(inner.offset()));
    }
    function[value] = Inst { flags, ..Inst::ptr_offset(inst.ty, base, offset) };
    if offset == 0 { Folded::Value(base) } else { Folded::Kept }
}

fn extraction(function: &Function, value: Value) -> Folded {
    let inst = function[value];
    let wanted = if inst.op == Op::ExtractValue { Some(inst.args[1].into()) } else { function.constant(inst.value(1)) };
    let Some(wanted) = wanted.filter(|_| inst.ty.kind != Kind::Aggregate) else { return Folded::Kept };
    let mut whole = &function[inst.value(0)];
    for _ in 0..INSERTIONS {
        let written = match (inst.op, whole.op) {
            (_, Op::Const) => return Folded::Constant(whole.constant_bits()),
            (_, Op::Composite) => {
                let part = function.list(whole).get(wanted as usize);
                return part.map_or(Folded::Kept, |&part| Folded::Value(function.original(Value(part))));
            }
            (Op::ExtractElement, Op::InsertElement) => function.constant(whole.value(2)),
            (Op::ExtractValue, Op::InsertValue) if function[whole.value(1)].ty.kind != Kind::Aggregate => {
                Some(whole.args[2].into())
            }
            _ => None,
        };
        match written {
            Some(written) if written == wanted => return Folded::Value(whole.value(1)),
            Some(_) => whole = &function[whole.value(0)],
            None => break,
        }
    }
    Folded::Kept
}

pub(super) fn reads_constant_memory(function: &Function, load: &Inst) -> bool {
    is_plain(load) && function[load.value(0)].ty == Type::pointer(space::CONSTANT)
}

/// The scalar that a load finds in a constant's initialiser.
fn constant_load(function: &Function, module: &Module, load: &Inst) -> Option<u64> {
    let pointer = &function[load.value(0)];
    let (base, offset) =
        if pointer.op == Op::PtrOffset { (&function[pointer.value(0)], pointer.offset()) } else { (pointer, 0) };
    if base.op != Op::Global || !is_plain(load) || load.ty.is_vector() || !(1..=64).contains(&load.ty.bits()) {
        return None;
    }
    let global = &module.globals[base.args[0] as usize];
    let (start, len) = (u64::try_from(offset).ok()?, u64::from(load.ty.stored_bytes()));
    let is_known = global.is_constant && !global.is_declaration && global.addresses.is_empty();
    let byte = |index: u64| u64::from(global.data.get(index as usize).copied().unwrap_or(0));
    (is_known && start + len <= global.size)
        .then(|| (start..start + len).rfold(0, |bits, index| bits << 8 | byte(index)))
}

/// The constant that a phi of two values starts with, if from that constant the other value is the same again.
pub(super) fn kept_constant(function: &Function, phi: Value) -> Option<Value> {
    let &[_, first, _, second] = function.list(&function[phi]) else { return None };
    [[first, second], [second, first]].into_iter().find_map(|[start, next]| {
        let bits = function.constant(Value(start)).filter(|_| function[phi].ty == Type::I32)?;
        (value_if(function, Value(next), (phi, bits), ASSUMPTION_DEPTH) == Some(bits)).then_some(Value(start))
    })
}

/// The bits of an integer, if the `assumed` value has the bits given.
fn value_if(function: &Function, value: Value, assumed: (Value, u64), depth: u32) -> Option<u64> {
    let value = function.original(value);
    let inst = &function[value];
    let operand = |index: usize| value_if(function, inst.value(index), assumed, depth.checked_sub(1)?);
    match inst.op {
        _ if value == assumed.0 => Some(assumed.1),
        _ if inst.ty.is_vector() => None,
        Op::Const => Some(inst.constant_bits()),
        Op::Select => operand(2 - operand(0)? as usize),
        Op::Add | Op::Sub | Op::And | Op::Xor | Op::URem | Op::SRem | Op::ICmp => {
            inst.evaluate(operand(0)?, operand(1)?, function[inst.value(0)].ty.bits())
        }
        _ => None,
    }
}

/// The block that a branch or a switch always goes to.
pub(super) fn only_target(function: &Function, terminator: &Inst) -> Option<u32> {
    match terminator.op {
        Op::Branch if terminator.args[1] == terminator.args[2] => Some(terminator.args[1]),
        Op::Branch => Some(terminator.args[2 - function.constant(terminator.value(0))? as usize]),
        Op::Switch => {
            let known = function.constant(terminator.value(0))?;
            let case =
                function.cases(terminator).find(|&(case, _)| function.constant(function.original(case)) == Some(known));
            Some(case.map_or(function.list(terminator)[0], |(_, block)| block.0))
        }
        _ => None,
    }
}
