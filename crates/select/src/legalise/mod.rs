//! Rewrites a function's instructions as operations on dwords and lane masks.
//!
//! An integer narrower than its dwords has unspecified bits above its width; whatever reads those bits extends it
//! first. Nothing here knows for sure which values diverge, so every node must be valid on either ALU.

mod address;
mod amdgcn;
mod amdgcn_names;
mod bits;
mod buffers;
mod calls;
mod convert;
mod cross_lane;
mod divide;
mod float;
mod float_math;
mod frame;
mod induction;
mod inline_asm;
mod integer;
mod intrinsic;
mod matrix;
mod memory;
mod multiword;
mod packed;
mod phis;
mod values;
mod vectors;

use wavefold_abi::Input;
use wavefold_ir::graph::refill;
use wavefold_ir::{Diagnostic, Inst, IntPredicate, Op, Position, Result, Type, Value};
use wavefold_isa as isa;

use crate::Job;
use crate::graph::{Builder, Graph, Ref};
use crate::shape::Shape;
pub use intrinsic::is_cheap_intrinsic;

/// A function may expand to this many nodes, and so many more for each of its instructions.
const MAX_NODES: usize = 1 << 20;
const MAX_NODES_PER_INSTRUCTION: usize = 64;

#[derive(Default)]
pub struct Buffers {
    /// For each value: its one piece, or where its pieces start in `pieces`.
    values: Vec<Ref>,
    pieces: Vec<Ref>,
    intrinsics: intrinsic::Cache,
    phis: phis::Buffers,
    /// For a dword that has been paired up for packed arithmetic, the pair.
    pairs: Vec<Ref>,
}

struct Legaliser<'a> {
    job: Job<'a>,
    shape: &'a Shape,
    graph: Builder<'a>,
    buffers: &'a mut Buffers,
    inputs: [Ref; Input::ALL.len()],
    /// How many instructions inline assembly has given so far.
    assembled: usize,
    /// The instruction at hand, for errors.
    current: Value,
    /// The latest read of the first lane in this block: its source and its result.
    first_lane: Option<(Ref, Ref)>,
}

pub fn run(job: Job, shape: &Shape, graph: &mut Graph, buffers: &mut Buffers) -> Result<()> {
    let function = job.function;
    refill(&mut buffers.values, function.insts.len(), Ref::NONE);
    buffers.pieces.clear();
    buffers.pairs.clear();
    buffers.intrinsics.clear();
    buffers.phis.reset(function);
    let graph = Builder::new(graph, shape, job.target, function.layout.len());
    let inputs = [Ref::NONE; Input::ALL.len()];
    let mut legaliser =
        Legaliser { job, shape, graph, buffers, inputs, assembled: 0, current: function.layout[0], first_lane: None };
    legaliser.receive_parameters()?;
    legaliser.lay_out_frame()?;
    (0..shape.blocks.len() as u32).try_for_each(|block| legaliser.block(block))?;
    legaliser.return_kept_registers();
    Ok(())
}

impl Legaliser<'_> {
    fn block(&mut self, block: u32) -> Result<()> {
        let function = self.job.function;
        let keeps_lines = !self.job.module.lines.places.is_empty();
        self.first_lane = None;
        self.graph.enter(block);
        self.open_block(block)?;
        for member in self.shape.members(block) {
            let insts = function.block(member.source);
            for &value in &insts[..insts.len() - 1] {
                self.current = value;
                match member.after {
                    _ if function[value].op != Op::Phi => self.instruction(value)?,
                    Some(previous) => self.resolve_inner_phi(value, previous, member.source)?,
                    None => {}
                }
                if keeps_lines {
                    let (nodes, position) = (self.graph.nodes.len(), self.position());
                    self.graph.positions.resize(nodes, position);
                }
            }
        }
        self.close_block(block)
    }

    fn instruction(&mut self, value: Value) -> Result<()> {
        let function = self.job.function;
        let inst = &function[value];
        self.check_growth()?;
        self.prepare_operands(inst)?;
        match inst.op {
            Op::Load => self.load(value, inst),
            Op::Store => self.store(inst),
            Op::AtomicRmw | Op::CmpXchg => self.atomic(value, inst),
            Op::Fence => self.fence(inst),
            Op::Alloca => Ok(()),
            Op::Call => self.call(value, inst),
            Op::Bitcast | Op::Freeze => self.reinterpret(value, inst),
            Op::ExtractElement | Op::InsertElement | Op::Shuffle | Op::ExtractValue | Op::InsertValue => {
                self.rearrange(value, inst)
            }
            Op::Select if inst.ty.is_float() && self.select_as_extreme(value, inst)? => Ok(()),
            Op::Select if !function[inst.value(0)].ty.is_vector() => self.select_whole(value, inst),
            Op::CallIndirect => Err(self.unsupported("a call through a pointer")),
            Op::InlineAsm => self.inline_asm(value, &self.job.module.inline_asm[inst.args[0] as usize]),
            _ if inst.ty.is_vector() && self.packed_instruction(value, inst)? => Ok(()),
            _ => {
                let count = inst.direct_operands();
                let source = if count == 0 { inst.ty } else { function[inst.value(0)].ty.element() };
                self.lane_by_lane(value, &inst.args[..count], |this, args| this.scalar(inst, source, args))
            }
        }
    }

    /// One lane of an instruction whose first operand has elements of type `source`.
    #[inline]
    fn scalar(&mut self, inst: &Inst, source: Type, [a, b, c]: [Ref; 3]) -> Result<Ref> {
        let ty = inst.ty.element();
        Ok(match inst.op {
            Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr => {
                self.integer(inst, a, b)
            }
            Op::UDiv | Op::SDiv | Op::URem | Op::SRem => self.divide(inst.op, ty.bits(), a, b)?,
            Op::ICmp => self.compare(IntPredicate::from_byte(inst.detail), source.bits(), a, b),
            Op::Select => self.graph.select(a, b, c),
            Op::FNeg => self.negate_float(ty, a),
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FRem => self.float(inst, a, b),
            Op::FCmp => self.compare_floats(inst, source, a, b),
            Op::Trunc | Op::ZExt | Op::SExt | Op::PtrToInt | Op::IntToPtr => self.cast_integer(inst, source, a),
            Op::FpTrunc | Op::FpExt => self.convert_float(source, ty, a, self.float_flags(inst)),
            Op::FpToUi | Op::FpToSi => self.float_to_integer(source, ty.bits(), inst.op == Op::FpToSi, a),
            Op::UiToFp | Op::SiToFp => self.integer_to_float(source.bits(), ty, inst.op == Op::SiToFp, a),
            Op::AddrSpaceCast => self.cast_address(inst, source.detail, a)?,
            Op::PtrIndex => self.index_pointer(inst, a, b)?,
            Op::PtrOffset => self.offset_pointer(inst, a)?,
            other => return Err(self.unsupported(format_args!("`{other:?}`"))),
        })
    }

    /// A few lines of macros, or on vectors of wide integers, can stand for more code than memory holds.
    #[inline]
    fn check_growth(&self) -> Result<()> {
        let limit = MAX_NODES + MAX_NODES_PER_INSTRUCTION * self.job.function.layout.len();
        if self.graph.nodes.len() + self.assembled > limit {
            return Err(self.unsupported(format_args!("a function that expands to more than {limit} operations")));
        }
        Ok(())
    }

    fn position(&self) -> Position {
        self.job.function.positions[self.current.0 as usize]
    }

    #[cold]
    fn unsupported(&self, what: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::error(self.position(), format!("{what} is not supported"))
    }

    fn supports(&self, op: isa::Op) -> bool {
        self.job.target.supports(op)
    }
}
