//! Writes machine IR: each live node in its block, on the unit that its class calls for.
//!
//! A boolean is normally a lane mask. One that must outlive a change of lanes (a phi where lanes wait, or a value
//! that leaves a divergent loop) is 0 or 1 in a vector register instead.

mod alu;
mod compare;
mod control;
mod memory;
mod memory_model;
mod memory_opcodes;
mod native_atomics;
mod operands;
mod waterfall;
mod wide;

pub use alu::has_scalar_form;
pub use native_atomics::has_native_atomic;
use wavefold_ir::Result;
use wavefold_ir::graph::refill;
use wavefold_isa::Op::*;
use wavefold_isa::{self as isa, Inst, Kind, Operand, Target, Traits};
use wavefold_mir::{self as mir, Pinned};

use crate::Job;
use crate::analyse::{Analysis, Class};
use crate::graph::{BOOL, Graph, Op, Ref, Slot};
use crate::shape::Shape;

#[derive(Default)]
pub struct Buffers {
    /// Where each node's value is.
    locations: Vec<Operand>,
    /// For a node: a block in which its value was copied to the other kind of register, and the copy.
    copies: Vec<(u32, Operand)>,
    second_results: Vec<Operand>,
    control: control::Buffers,
}

struct Emitter<'a> {
    target: &'a Target,
    shape: &'a Shape,
    graph: &'a Graph,
    analysis: &'a Analysis,
    buffers: &'a mut Buffers,
    out: &'a mut mir::Function,
    block: u32,
    /// The boolean that SCC holds, or `Ref::NONE`.
    scc: Ref,
    /// A vector register of this block that holds zero.
    zero: Operand,
    has_lds_limit: bool,
    memory: memory::State,
}

pub fn run(
    job: Job,
    shape: &Shape,
    graph: &Graph,
    analysis: &Analysis,
    buffers: &mut Buffers,
    out: &mut mir::Function,
) -> Result<()> {
    out.clear();
    (out.is_kernel, out.float_mode, out.frame_bytes) = (job.function.is_kernel, job.abi.float_mode, graph.frame_bytes);
    refill(&mut buffers.locations, graph.nodes.len(), Operand::NONE);
    refill(&mut buffers.copies, graph.nodes.len(), (u32::MAX, Operand::NONE));
    let (scc, zero, memory) = (Ref::NONE, Operand::NONE, memory::State::default());
    Emitter {
        target: job.target,
        shape,
        graph,
        analysis,
        buffers,
        out,
        block: 0,
        scc,
        zero,
        has_lds_limit: false,
        memory,
    }
    .blocks()
}

impl Emitter<'_> {
    #[inline]
    fn node(&mut self, node: Ref) -> Result<()> {
        let (graph, imm) = (self.graph, self.graph[node].imm);
        let [a, ..] = graph[node].args;
        let location = match graph[node].op {
            Op::Const if graph[node].dwords == BOOL => self.mask_constant(imm != 0),
            Op::Const => Operand::constant(imm),
            Op::Undef => Operand::new(Kind::Undef, 0, 1),
            Op::Input => self.input(node),
            Op::Frame if self.out.is_kernel => Operand::constant(imm),
            Op::Frame => self.scalar_op(s_add_i32, 1, &[Operand::sgpr(mir::FRAME_POINTER, 1), Operand::constant(imm)]),
            Op::Symbol => {
                let address = self.scalar_register(2);
                self.push(Inst { control: imm, ..Inst::new(p_address, &[address], &[]) });
                address
            }
            Op::Phi => return Ok(()),
            // Its loads have made it.
            Op::Permute if !self.at(node).is_none() => return Ok(()),
            Op::Part if self.at(node).is_none() => self.at(a).part(imm as u8, 1),
            Op::Part => self.at(node),
            Op::Tuple => self.tuple(node),
            Op::SecondResult => self.buffers.second_results[a.index()],
            Op::Escape if graph[node].dwords == BOOL => self.boolean_in_vector(a),
            Op::Escape => {
                let source = self.whole(a);
                self.copy(Kind::VirtualVector, source)
            }
            Op::Scalarise if self.analysis.class(node) == Class::Scalar => self.in_scalar(self.at(a)),
            Op::LaneBit => self.scalar(a),
            Op::Scalarise | Op::Frozen => self.at(a),
            Op::Special => self.special(node),
            Op::Load | Op::Store | Op::Atomic | Op::Fence => return self.memory(node),
            Op::Call => self.call(node),
            _ => self.alu(node),
        };
        self.locate(node, location);
        if graph[node].dwords > 1 {
            self.share(node);
        }
        Ok(())
    }

    #[inline]
    fn locate(&mut self, node: Ref, location: Operand) {
        self.buffers.locations[node.index()] = location;
        if self.graph[node].dwords == 1 && location.is_virtual() {
            self.out.known_zero[location.value as usize] |= self.graph.known(node).zero;
        }
    }

    fn set_second_result(&mut self, node: Ref, result: Operand) {
        self.buffers.second_results.resize(self.graph.nodes.len(), Operand::NONE);
        self.buffers.second_results[node.index()] = result;
    }

    #[inline]
    fn push(&mut self, inst: Inst) {
        if inst.op.has(Traits::WRITES_SCC) || matches!(inst.op, p_address | p_call) {
            self.scc = Ref::NONE;
        }
        self.out.insts.push(inst);
    }

    #[inline]
    fn scalar_register(&mut self, dwords: u8) -> Operand {
        self.out.new_register(Kind::VirtualScalar, dwords)
    }

    #[inline]
    fn vector_register(&mut self, dwords: u8) -> Operand {
        self.out.new_register(Kind::VirtualVector, dwords)
    }

    fn mask_register(&mut self) -> Operand {
        self.scalar_register(self.target.mask_dwords())
    }

    #[inline]
    fn scalar_op(&mut self, op: isa::Op, dwords: u8, sources: &[Operand]) -> Operand {
        let result = self.scalar_register(dwords);
        self.push(Inst::new(op, &[result], sources));
        result
    }

    /// A second result, which is a carry, is left unused.
    #[inline]
    fn vector_op(&mut self, op: isa::Op, dwords: u8, sources: &[Operand]) -> Operand {
        let result = self.vector_register(dwords);
        let carry = if op.info().defs[1] == isa::Type::Mask { self.mask_register() } else { Operand::NONE };
        self.push(Inst::new(op, &[result, carry], sources));
        result
    }

    fn input(&mut self, node: Ref) -> Operand {
        let register = self.graph.inputs[self.graph[node].imm as usize].0;
        if register.is_scalar() && register.value > Operand::VCC_LO {
            return self.scalar_op(
                if register.dwords == 2 { s_mov_b64 } else { s_mov_b32 },
                register.dwords,
                &[register],
            );
        }
        let kind = if register.is_vector() { Kind::VirtualVector } else { Kind::VirtualScalar };
        let value = self.out.new_register(kind, register.dwords);
        self.out.params.push(Pinned { value, register });
        value
    }

    fn special(&mut self, node: Ref) -> Operand {
        let (graph, dwords) = (self.graph, self.graph[node].dwords);
        let special = &graph.specials[graph[node].imm as usize];
        let mut inst = special.inst;
        let args = graph.args(node);
        if inst.op == v_readfirstlane_b32 && !self.at(args[0]).is_vector() {
            return self.at(args[0]);
        }
        if inst.op.unit() == isa::Unit::Lds {
            self.lift_lds_limit();
        }
        let mut m0 = None;
        for (&slot, &arg) in special.slots.iter().zip(args) {
            let (index, operand) = match slot {
                Slot::Any(index) if graph[arg].dwords == BOOL => (index, self.mask(arg)),
                Slot::Any(index) => (index, self.source(arg)),
                Slot::Vector(index) => (index, self.vector(arg)),
                Slot::Accumulator(index) => (index, self.accumulator(arg, inst.op)),
                Slot::Scalar(index) if self.at(arg).is_inline(isa::Type::B32) => (index, self.at(arg)),
                Slot::Scalar(index) | Slot::ScalarRegister(index) if inst.op.unit() == isa::Unit::Buffer => {
                    (index, self.scalar_if_uniform(arg))
                }
                Slot::Scalar(index) | Slot::ScalarRegister(index) => (index, self.scalar(arg)),
                Slot::M0 => {
                    m0 = Some(self.in_scalar(self.dword(arg)));
                    self.has_lds_limit = false;
                    continue;
                }
            };
            inst.srcs[usize::from(index)] = Operand { view: inst.srcs[usize::from(index)].view, ..operand };
        }
        let mut result = Operand::NONE;
        if dwords > 0 {
            result =
                if special.has_scalar_result { self.scalar_register(dwords) } else { self.vector_register(dwords) };
            inst.defs[0] = Operand { view: inst.defs[0].view, ..result };
        }
        if inst.op.has(Traits::SWAPS) {
            inst.defs[1] = self.vector_register(1);
            self.set_second_result(node, inst.defs[1]);
        }
        self.with_scalar_operands(inst, |this, inst| {
            m0.into_iter()
                .for_each(|source| this.push(Inst::new(s_mov_b32, &[Operand::sgpr(Operand::M0, 1)], &[source])));
            this.push(inst);
        });
        result
    }

    fn call(&mut self, node: Ref) -> Operand {
        let graph = self.graph;
        let call = &graph.calls[graph[node].imm as usize];
        let pin = |(&arg, &register): (&Ref, &Operand)| {
            let value = self.whole(arg);
            Pinned { value: if register.is_scalar() { self.in_scalar(value) } else { value }, register }
        };
        let arguments = graph.args(node).iter().zip(&call.registers).map(pin).collect();
        let mut results = Vec::new();
        for (index, &register) in (0..).zip(&call.results) {
            let value = self.vector_register(1);
            results.push(Pinned { value, register });
            self.locate(graph.part(node, index), value);
        }
        let number = self.out.calls.len() as i32;
        self.out.calls.push(mir::Call { callee: call.callee, arguments, results, body: call.body.clone() });
        self.push(Inst::new(p_call, &[], &[]).with_imm(number));
        self.has_lds_limit = false;
        self.at(node)
    }
}
