//! Gives flat accesses the address space that their pointers are known to have.
//!
//! A flat pointer that comes from one space on all paths gets a twin in that space, and becomes a cast of its twin;
//! accesses and comparisons use the twin. The host can only make global addresses, so a flat pointer that is a kernel's
//! argument, or is loaded from constant memory, is global. Leaves unused casts for `clean`.

use wavefold_ir::graph::{NONE, refill};
use wavefold_ir::{BlockId, Flags, Function, Inst, Kind, Op, Type, Value, space};

use crate::edit::{Edit, Writer};
use crate::flow::Flow;

/// Of a pointer about which nothing is known yet, or which is undefined.
const ANY: u16 = u16::MAX;
/// A chain of loops that needs more sweeps than this is left flat.
const SWEEPS: usize = 32;

#[derive(Default)]
pub(crate) struct SpaceInference {
    /// The flat pointers, operands first.
    pointers: Vec<Value>,
    spaces: Vec<u16>,
    twins: Vec<u32>,
    /// Some flat pointer into LDS or scratch may leave its object. Its twin, which wraps at 32 bits, then tells where
    /// an access goes but not what the pointer is.
    has_strays: bool,
}

fn is_flat(inst: &Inst) -> bool {
    inst.ty == Type::pointer(space::FLAT)
}

/// Which of an instruction's direct operands are addresses that it accesses.
fn accessed_operands(op: Op) -> usize {
    match op {
        Op::Load | Op::Store | Op::AtomicRmw | Op::CmpXchg | Op::MemSet => 1,
        Op::MemCopy | Op::MemMove => 2,
        _ => 0,
    }
}

impl SpaceInference {
    /// Whether an access was changed. Constant expressions must have been placed by `clean`.
    pub fn run(&mut self, function: &mut Function, flow: &Flow) -> bool {
        let values = || flow.dominators.order().iter().flat_map(|&block| function.block(BlockId(block))).copied();
        self.pointers.clear();
        self.pointers.extend(values().filter(|&value| is_flat(&function[value])));
        let has_gain = |this: &Self, value: Value| {
            let inst = &function[value];
            inst.args[..accessed_operands(inst.op)].iter().any(|&pointer| this.known(Value(pointer)).is_some())
        };
        if !self.infer(function) || !values().any(|value| has_gain(self, value)) {
            return false;
        }
        self.has_strays = self.pointers.iter().any(|&pointer| {
            let inst = &function[pointer];
            matches!(inst.op, Op::PtrIndex | Op::PtrOffset)
                && !inst.flags.contains(Flags::NO_SIGNED_WRAP)
                && self.has_short_twin(pointer)
        });
        self.rewrite(&mut Writer::new(function), flow);
        true
    }

    fn known(&self, pointer: Value) -> Option<u16> {
        self.spaces.get(pointer.0 as usize).copied().filter(|&space| space != ANY && space != space::FLAT)
    }

    fn has_short_twin(&self, pointer: Value) -> bool {
        matches!(self.known(pointer), Some(space::LOCAL | space::PRIVATE))
    }

    /// Whether a pointer's twin can stand for it everywhere.
    fn is_replaced(&self, pointer: Value) -> bool {
        self.known(pointer).is_some() && !(self.has_strays && self.has_short_twin(pointer))
    }

    fn infer(&mut self, function: &Function) -> bool {
        self.spaces.clear();
        self.spaces.extend(function.insts.iter().map(|inst| match inst.op {
            _ if !is_flat(inst) => space::FLAT,
            Op::Param if function.is_kernel => space::GLOBAL,
            Op::Global => space::GLOBAL,
            Op::Const if inst.constant_bits() == 0 => space::GLOBAL,
            Op::Undef => ANY,
            _ => space::FLAT,
        }));
        self.pointers.iter().for_each(|pointer| self.spaces[pointer.0 as usize] = ANY);
        for _ in 0..SWEEPS {
            let mut has_changed = false;
            for &pointer in &self.pointers {
                let space = self.transfer(function, &function[pointer]);
                has_changed |= std::mem::replace(&mut self.spaces[pointer.0 as usize], space) != space;
            }
            if !has_changed {
                return true;
            }
        }
        false
    }

    fn transfer(&self, function: &Function, inst: &Inst) -> u16 {
        let source = || &function[inst.value(0)];
        match inst.op {
            Op::AddrSpaceCast if source().ty.detail <= space::PRIVATE => source().ty.detail,
            Op::Load if source().ty.detail == space::CONSTANT => space::GLOBAL,
            Op::ExtractValue if function.is_kernel && source().op == Op::Param => space::GLOBAL,
            op if is_derived(op) => {
                let mut joined = ANY;
                function.for_each_operand(inst, |operand| match self.spaces[operand.0 as usize] {
                    space if function[operand].ty.kind != Kind::Pointer || space == ANY || space == joined => {}
                    space => joined = if joined == ANY { space } else { space::FLAT },
                });
                joined
            }
            _ => space::FLAT,
        }
    }

    fn rewrite(&mut self, writer: &mut Writer, flow: &Flow) {
        refill(&mut self.twins, self.spaces.len(), NONE);
        let mut phis = Vec::new();
        for &block in flow.dominators.order() {
            let phi_count = writer.function.phis(BlockId(block)).len();
            let old = writer.open(block);
            if block == 0 {
                for value in (0..self.spaces.len() as u32).map(Value) {
                    if writer.function[value].op == Op::Param || writer.function[value].op.is_constant() {
                        self.cast_to_twin(writer, value);
                    }
                }
            }
            // The casts that replace phis must come after all of them.
            let first_phi = phis.len();
            for index in old.clone().take(phi_count) {
                let (value, _) = writer.visit(index);
                phis.extend(self.known(value).map(|space| (value, self.split(writer, value, space))));
                if !self.is_replaced(value) {
                    writer.place(value);
                }
            }
            phis[first_phi..]
                .iter()
                .filter(|&&(cast, _)| self.is_replaced(cast))
                .for_each(|&(cast, _)| writer.place(cast));
            old.skip(phi_count).for_each(|index| self.rewrite_inst(writer, index));
        }
        phis.into_iter().for_each(|(_, twin)| self.use_twins(writer.function, twin));
    }

    fn rewrite_inst(&mut self, writer: &mut Writer, index: usize) {
        let (value, inst) = writer.visit(index);
        let both_known = inst.op == Op::ICmp
            && self.is_replaced(inst.value(0))
            && self.known(inst.value(0)) == self.known(inst.value(1));
        for operand in 0..if both_known { 2 } else { accessed_operands(inst.op) } {
            if self.known(inst.value(operand)).is_some() {
                writer.function[value].args[operand] = self.twins[inst.args[operand] as usize];
            }
        }
        match self.known(value) {
            Some(space) if is_derived(inst.op) => {
                let twin = self.split(writer, value, space);
                self.use_twins(writer.function, twin);
                writer.place(value);
            }
            Some(_) if inst.op == Op::AddrSpaceCast => {
                self.twins[value.0 as usize] = inst.args[0];
                writer.place(value);
            }
            _ => {
                writer.place(value);
                self.cast_to_twin(writer, value);
            }
        }
    }

    fn cast_to_twin(&mut self, writer: &mut Writer, value: Value) {
        if let Some(space) = self.known(value) {
            self.twins[value.0 as usize] = writer.cast(Op::AddrSpaceCast, value, Type::pointer(space)).0;
        }
    }

    /// Emits the twin, with the old operands, and turns a value that it replaces into a cast. That is yet to be placed.
    fn split(&mut self, writer: &mut Writer, value: Value, space: u16) -> Value {
        let inst = writer.function[value];
        let twin = writer.function.add_clone(value);
        writer.function[twin].ty = Type::pointer(space);
        writer.place(twin);
        if self.is_replaced(value) {
            writer.function[value] = Inst::new(Op::AddrSpaceCast, inst.ty, [twin.0, 0, 0]);
        }
        self.twins[value.0 as usize] = twin.0;
        twin
    }

    fn use_twins(&self, function: &mut Function, twin: Value) {
        let undef = function.add_undef(function[twin].ty);
        function.map_operands(twin, |operand| match self.twins.get(operand.0 as usize) {
            Some(&known) if known != NONE => Value(known),
            _ if self.spaces.get(operand.0 as usize) == Some(&ANY) => undef,
            _ => operand,
        });
    }
}

/// Whether the operation gives a pointer into the same space as its pointer operands.
fn is_derived(op: Op) -> bool {
    matches!(op, Op::PtrIndex | Op::PtrOffset | Op::Bitcast | Op::Freeze | Op::Select | Op::Phi)
}
