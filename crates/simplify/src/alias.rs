//! A cheap alias analysis: memory is cut into at most 64 classes, and each pointer has the set that it may point into.
//!
//! A `noalias` argument is a class of its own, and so, while there are classes left, is each alloca and LDS variable.
//! The result is a list of all that touches memory, in the order of `Loops::order`.

use wavefold_ir::graph::refill;
use wavefold_ir::{BlockId, Flags, Function, Inst, Kind, Op, Ordering, ParamAttributes, Scope, Value, space};

use crate::Context;
use crate::effects::Effect;
use crate::flow::Flow;

pub(crate) type Classes = u64;

/// The classes of each kind of memory. The lowest of each is shared by all that has no class of its own.
const GLOBAL: Classes = (1 << 32) - 1;
const LOCAL: Classes = 0xff << 32;
const PRIVATE: Classes = !(GLOBAL | LOCAL);
const SHARED_GLOBAL: Classes = 1;
const SWEEPS: usize = 16;

#[derive(Clone, Copy)]
pub(crate) struct Event {
    pub value: Value,
    pub block: u32,
    pub reads: Classes,
    /// What may hold other data afterwards, whoever wrote it.
    pub writes: Classes,
}

#[derive(Default)]
pub(crate) struct Aliases {
    pub events: Vec<Event>,
    /// For each block, what it writes; for a loop's header, what the whole loop does.
    pub block_writes: Vec<Classes>,
    classes: Vec<Classes>,
    pointers: Vec<Value>,
}

fn classes_of_space(inst: &Inst) -> Classes {
    match inst.ty.detail {
        space::FLAT => Classes::MAX,
        space::LOCAL => LOCAL,
        space::PRIVATE => PRIVATE,
        _ => GLOBAL,
    }
}

/// Class number `number` of a kind, or the shared one if there are too few.
fn own_class(kind: Classes, number: u32) -> Classes {
    1 << (kind.trailing_zeros() + if number + 1 < kind.count_ones() { number + 1 } else { 0 })
}

impl Aliases {
    pub fn compute(&mut self, function: &Function, context: Context, flow: &Flow) {
        self.events.clear();
        self.pointers.clear();
        for &block in flow.loops.order() {
            for &value in function.block(BlockId(block)) {
                let inst = &function[value];
                if inst.ty.kind == Kind::Pointer {
                    self.pointers.push(value);
                }
                let touches_memory = match inst.op {
                    Op::Call => !matches!(context.effects[inst.args[0] as usize], Effect::None | Effect::Pinned),
                    op => (Op::Load as u8..=Op::InlineAsm as u8).contains(&(op as u8)),
                };
                if touches_memory {
                    self.events.push(Event { value, block, reads: 0, writes: 0 });
                }
            }
        }
        self.classify_pointers(function, context);
        self.classify_events(function, context);
        refill(&mut self.block_writes, function.blocks.len(), 0);
        self.events.iter().for_each(|event| self.block_writes[event.block as usize] |= event.writes);
        for &block in flow.loops.order().iter().rev() {
            let mut around = flow.loops.all().get(flow.loops.innermost(block) as usize);
            if let Some(own) = around.filter(|found| found.header == block) {
                around = flow.loops.all().get(own.parent as usize);
            }
            if let Some(around) = around {
                self.block_writes[around.header as usize] |= self.block_writes[block as usize];
            }
        }
    }

    fn classify_pointers(&mut self, function: &Function, context: Context) {
        // Until a placed pointer has been reached, it points nowhere. All others are judged where they are used.
        refill(&mut self.classes, function.insts.len(), Classes::MAX);
        self.pointers.iter().for_each(|pointer| self.classes[pointer.0 as usize] = 0);
        let mut noalias_count = 0;
        for (number, param) in function.params.iter().enumerate() {
            if param.attributes.contains(ParamAttributes::NO_ALIAS)
                && function.is_kernel
                && param.ty.detail <= space::GLOBAL
            {
                self.classes[number] = own_class(GLOBAL, noalias_count);
                noalias_count += 1;
            } else if function.is_kernel && param.ty.detail != space::LOCAL {
                self.classes[number] = SHARED_GLOBAL;
            }
        }
        for _ in 0..SWEEPS {
            let (mut has_changed, mut has_phi, mut allocas) = (false, false, 0);
            for &pointer in &self.pointers {
                let inst = &function[pointer];
                let mut classes = 0;
                match inst.op {
                    Op::Alloca => {
                        classes = own_class(PRIVATE, allocas);
                        allocas += 1;
                    }
                    Op::PtrIndex | Op::PtrOffset | Op::Bitcast | Op::AddrSpaceCast => {
                        classes = self.of(function, context, inst.value(0));
                    }
                    Op::Select | Op::Phi => function.for_each_operand(inst, |operand| {
                        classes |=
                            if function[operand].ty == inst.ty { self.of(function, context, operand) } else { 0 };
                    }),
                    _ => classes = Classes::MAX,
                }
                has_phi |= inst.op == Op::Phi;
                has_changed |= std::mem::replace(&mut self.classes[pointer.0 as usize], classes) != classes;
            }
            if !has_changed || !has_phi {
                return;
            }
        }
        self.classes.fill(Classes::MAX);
    }

    #[inline]
    fn of(&self, function: &Function, context: Context, pointer: Value) -> Classes {
        let inst = &function[pointer];
        match inst.op {
            // All dynamic LDS starts at one address.
            Op::Global if inst.ty.detail == space::LOCAL => {
                let is_dynamic = context.module.globals[inst.args[0] as usize].is_declaration;
                own_class(LOCAL, if is_dynamic { 64 } else { inst.args[0] })
            }
            Op::Global => SHARED_GLOBAL,
            _ => self.classes[pointer.0 as usize] & classes_of_space(inst),
        }
    }

    fn classify_events(&mut self, function: &Function, context: Context) {
        let mut events = std::mem::take(&mut self.events);
        let mut written = 0;
        for event in &mut events {
            let inst = &function[event.value];
            let address = |operand| self.of(function, context, inst.value(operand));
            (event.reads, event.writes) = match inst.op {
                Op::Load => (address(0), 0),
                Op::Store | Op::MemSet => (0, address(0)),
                Op::AtomicRmw | Op::CmpXchg => (address(0), address(0)),
                Op::MemCopy | Op::MemMove => (address(1), address(0)),
                Op::Fence => (0, 0),
                Op::Call if context.effects[inst.args[0] as usize] == Effect::Barrier => (0, 0),
                Op::Call if context.effects[inst.args[0] as usize] == Effect::Reads => (Classes::MAX, 0),
                _ => (Classes::MAX, Classes::MAX),
            };
            written |= event.writes;
        }
        // The other work-items of a kernel run the same code, so they write no more than this one can.
        let by_others = if function.is_kernel { written & !PRIVATE } else { !PRIVATE };
        for event in &mut events {
            let inst = &function[event.value];
            let reach = match inst.op {
                Op::Call if context.effects[inst.args[0] as usize] == Effect::Barrier => Scope::Workgroup,
                Op::Load | Op::Store | Op::AtomicRmw | Op::CmpXchg | Op::Fence => match inst.access().ordering() {
                    _ if inst.flags.contains(Flags::VOLATILE) => Scope::System,
                    Ordering::NotAtomic | Ordering::Unordered | Ordering::Monotonic => continue,
                    _ => inst.access().scope(),
                },
                _ => continue,
            };
            let is_private = event.reads | event.writes != 0 && (event.reads | event.writes) & !PRIVATE == 0;
            if !is_private {
                event.reads |= !PRIVATE;
                event.writes |= by_others | if reach > Scope::Workgroup { GLOBAL } else { 0 };
            }
        }
        self.events = events;
    }
}
