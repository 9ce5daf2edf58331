//! The `llvm.amdgcn.*` intrinsics, other than those for matrices and for moves between lanes.

use wavefold_abi::Input;
use wavefold_ir::{self as ir, Diagnostic, InlineAsm, IntPredicate, Result, Value, space};
use wavefold_isa::Op::*;
use wavefold_isa::{self as isa, Generation, Inst, Modifiers, Operand, Select, Target, View};
use wavefold_mir::wait;

use super::Legaliser;
use super::cross_lane::CrossLane;
use super::float::{BySize, by_size};
use super::matrix::matrix_opcode;
use super::values::{Refs, dwords_of};
use crate::graph::{self, Binary, Flags, Ref, Slot, Special};

#[derive(Clone, Copy, Debug)]
pub enum Amdgcn {
    Input(Input),
    /// The instruction for the first argument's size, on the arguments. A last boolean is its clamp.
    Direct(BySize),
    /// Integer dot products whose operands each follow a boolean for their sign.
    MixedDot(isa::Op),
    Median,
    DivideScale,
    /// Converts the byte or word that the last argument picks.
    Unpack(isa::Op),
    /// Converts the byte that the last but one argument picks, into the word of the first that the last one picks.
    UnpackInto(isa::Op),
    /// Converts into the byte or word, picked by the last argument, of the argument with this number.
    PackInto(isa::Op, usize),
    /// Writes its result while it still reads its sources, so each operand gets registers of its own.
    Apart(isa::Op),
    /// Assembly text and its constraints.
    Assembly(&'static str, &'static str),
    TruthTable,
    FastDivide,
    ClampedInverseRoot,
    /// A scalar instruction with a result of one dword or of two, on the first active lane's argument.
    Scalar([isa::Op; 2]),
    Matrix(isa::Op),
    CrossLane(CrossLane),
    /// An instruction with an effect, whose immediate is the first argument.
    Control(isa::Op),
    /// The same with its argument in a slot.
    ControlWith(isa::Op, Slot),
    /// Counts the active lanes into or out of an LDS word.
    Count(isa::Op),
    /// Takes a count, and the number of a barrier that all work-groups share.
    GlobalSync(isa::Op),
    Barrier,
    WaitCounters,
    /// Nothing may be scheduled across it, but for the classes in its argument.
    ScheduleBarrier,
    /// So many instructions of some classes are to come next.
    ScheduleGroup,
    /// A hint that can be dropped.
    Hint,
    Trap(i32),
    SetRegister,
    /// Reads a register or a clock of the wave.
    ReadState(isa::Op),
    AskMessage,
    Cycles,
    SteadyTime,
    WaveId,
    WaveSize,
    StaticLdsSize,
    IsInSpace(u16),
    MakeResource,
    /// Waits for all loads to LDS, which is at least what it asks for.
    WaitForLoads,
}

use Amdgcn::*;

impl Amdgcn {
    pub fn named_after_instruction(name: &str) -> Option<Self> {
        let conversion = || isa::Op::from_name(&format!("v_{}", name.replace('.', "_")));
        let is_wide = name.starts_with("cvt.scalef32.") && (name.contains("pk32") || name.contains("2xpk16"));
        if is_wide { conversion().map(Apart) } else { matrix_opcode(name).map(Matrix) }
    }
}

/// An instruction whose operands are yet to come.
pub fn template(op: isa::Op) -> Inst {
    Inst::new(op, &[], &[])
}

/// The register whose bits 25 to 29 number a wave within its work-group, where ids are architected.
const WAVE_ID_REGISTER: u32 = 116;
/// The hardware registers with the halves of the cycle count, from gfx11 on.
const CYCLE_REGISTERS: [i32; 2] = [29, 30];
const REAL_TIME_MESSAGE: i32 = 131;

impl Legaliser<'_> {
    /// Refuses the intrinsic at hand if the target lacks its instruction.
    pub(super) fn require(&self, op: isa::Op) -> Result<()> {
        if op.unit() == isa::Unit::Pseudo || self.supports(op) {
            return Ok(());
        }
        let message = format!("`{}` is not available on {}", self.callee_name(), self.job.target.name());
        let first =
            Target::all().find(|target| target.supports(op)).map_or("no supported target", |target| target.name());
        Err(Diagnostic::error(self.position(), message)
            .note(format!("it needs `{}`, which {first} has", op.name()))
            .help("choose a target with that instruction, or remove the call"))
    }

    /// A vector result is divergent, and a scalar one uniform.
    pub(super) fn special(&mut self, inst: Inst, args: &[(Slot, Ref)], result: Outcome) -> Result<Ref> {
        self.require(inst.op)?;
        let (dwords, has_scalar_result, has_effect) = match result {
            Outcome::Vector(dwords) => (dwords, false, false),
            Outcome::VectorEffect(dwords) => (dwords, false, true),
            Outcome::Scalar(dwords) => (dwords, true, false),
            Outcome::Effect(dwords) => (dwords, true, true),
        };
        let slots = std::array::from_fn(|at| args.get(at).map_or(Slot::M0, |arg| arg.0));
        let (args, index): (Refs, _) = (args.iter().map(|arg| arg.1).collect(), self.graph.specials.len() as u32);
        self.graph.specials.push(Special { inst, slots, has_scalar_result, has_effect });
        Ok(self.graph.pinned(graph::Op::Special, dwords, &args, index, !has_scalar_result))
    }

    pub(super) fn effect(&mut self, inst: Inst, args: &[(Slot, Ref)]) -> Result<()> {
        self.special(inst, args, Outcome::Effect(0)).map(drop)
    }

    /// Defines a scalar or vector from a node, which must have its size.
    pub(super) fn define_checked(&mut self, value: Value, node: Ref) -> Result<()> {
        match (self.type_of(value).bits(), self.graph[node].dwords) {
            (1, graph::BOOL) => self.define(value, &[node]),
            (bits @ 2.., dwords) if dwords_of(bits) == u32::from(dwords) => self.define_whole(value, node),
            _ => return Err(self.malformed_call()),
        }
        Ok(())
    }

    pub(super) fn amdgcn(&mut self, value: Value, amdgcn: Amdgcn, args: &[u32]) -> Result<()> {
        let first = || args.first().map_or(Ok(0), |&first| self.immediate(first).map(|bits| bits as i32));
        let result = match amdgcn {
            Input(input) => self.input(input),
            Direct(ops) => self.direct(by_size(ops, self.type_of(Value(args[0]))), args)?,
            MixedDot(op) => self.mixed_dot(
                op,
                [self.immediate(args[0])?, self.immediate(args[2])?],
                [args[1], args[3], args[4], args[5]],
            )?,
            Median if self.supports(v_med3_num_f32) => self.amdgcn_median([v_med3_num_f16, v_med3_num_f32], args)?,
            Median => self.amdgcn_median([v_med3_f16, v_med3_f32], args)?,
            DivideScale => return self.divide_scale(value, args),
            Unpack(op) => self.unpack(op, args)?,
            PackInto(op, old) => self.pack_into(op, old, args)?,
            UnpackInto(op) => self.unpack_into(op, args)?,
            Apart(op) => {
                self.sources(op, args)?;
                let operands: String = (1..=args.len()).map(|number| format!(", ${number}")).collect();
                return self.assembly(value, &format!("{op} $0{operands}"), &format!("=v{}", ",v".repeat(args.len())));
            }
            Assembly(text, constraints) => return self.assembly(value, text, constraints),
            TruthTable => {
                let op = if self.type_of(value).bits() == 16 { v_bitop3_b16 } else { v_bitop3_b32 };
                let slots = Vec::from_iter((0..).map(Slot::Any).zip(self.sources(op, args)?));
                self.special(template(op).with_imm(self.immediate(args[3])? as i32 & 0xff), &slots, Outcome::Vector(1))?
            }
            FastDivide => {
                let (inst, sources) =
                    (ir::Inst { detail: 5, ..self.job.function[value] }, self.sources(v_mul_f32, args)?);
                self.divide_floats(&inst, ir::Type::FLOAT, sources[0], sources[1])
            }
            ClampedInverseRoot => self.clamped_inverse_root(args)?,
            Scalar(ops) => {
                let op = ops[usize::from(self.type_of(value).bits() == 64)];
                let (source, dwords) = (self.sources(op, args)?[0], op.info().defs[0].dwords());
                self.special(template(op), &[(Slot::ScalarRegister(0), source)], Outcome::Scalar(dwords))?
            }
            Matrix(op) => self.matrix(value, op, args)?,
            CrossLane(kind) => return self.cross_lane(value, kind, args),
            Control(op) => {
                let message: Vec<_> = args.iter().skip(1).map(|&data| (Slot::M0, self.get(Value(data)))).collect();
                return self.effect(template(op).with_imm(first()?), &message);
            }
            // gfx8 would not repeat it after a fault.
            GlobalSync(op) if self.supports(op) && self.job.target.generation() > Generation::Gfx8 => {
                return self.assembly(value, &format!("s_lshl_b32 m0, $1, 16\n{op} $0 gds\ns_waitcnt 0"), "v,s");
            }
            GlobalSync(_) => {
                return Err(self.unsupported(format_args!("on {}, `{}`", self.job.target.name(), self.callee_name())));
            }
            Barrier => return self.barrier(),
            ControlWith(op, slot) => return self.effect(template(op), &[(slot, self.get(Value(args[0])))]),
            Count(_) if self.type_of(Value(args[0])) != ir::Type::pointer(space::LOCAL) => {
                return Err(self.malformed_call());
            }
            Count(op) => {
                self.special(template(op), &[(Slot::M0, self.get(Value(args[0])))], Outcome::VectorEffect(1))?
            }
            WaitCounters => return self.effect(template(s_waitcnt).with_imm(first()? & 0xffff), &[]),
            ScheduleBarrier => return self.effect(template(p_sched_barrier).with_imm(first()? & 0xffff), &[]),
            ScheduleGroup => {
                let size = self.immediate(args[1])?.min(0x7fff) as i32;
                let marker = template(p_sched_barrier).with_imm(first()? & 0xffff | size << 16);
                return if size == 0 { Ok(()) } else { self.effect(marker, &[]) };
            }
            Hint => return Ok(()),
            Trap(code) => return self.trap(code),
            SetRegister => return self.set_register(first()?, self.get(Value(args[1]))),
            ReadState(op) => self.read_state(op, first()?)?,
            AskMessage if self.type_of(value).bits() == 64 => self.read_state(s_sendmsg_rtn_b64, first()?)?,
            AskMessage => self.read_state(s_sendmsg_rtn_b32, first()?)?,
            Cycles => self.cycles()?,
            SteadyTime if self.supports(s_memrealtime) => self.read_state(s_memrealtime, 0)?,
            SteadyTime => self.read_state(s_sendmsg_rtn_b64, REAL_TIME_MESSAGE)?,
            WaveId => {
                self.require(s_barrier_signal)?;
                let register = self.receive(Operand::sgpr(WAVE_ID_REGISTER, 1), false);
                let moved = self.graph.binary_with(Binary::LShr, register, 25);
                self.graph.zero_extend(moved, 5)
            }
            WaveSize => self.graph.constant(self.job.target.wave_size()),
            StaticLdsSize => self.graph.constant(self.job.abi.static_lds_bytes),
            IsInSpace(space) => {
                let (pointer, aperture) = (self.whole(Value(args[0])), self.aperture(space));
                self.graph.compare(IntPredicate::Eq, self.graph.part(pointer, 1), aperture)
            }
            WaitForLoads => return self.effect(template(p_wait).with_imm(wait::VECTOR_LOADS), &[]),
            MakeResource => self.make_resource(self.type_of(value), args),
        };
        self.define_checked(value, result)
    }

    /// The arguments as the sources of `op`, whose sizes they must have.
    pub(super) fn sources(&mut self, op: isa::Op, args: &[u32]) -> Result<Refs> {
        self.require(op)?;
        let source = |(&arg, ty): (&u32, isa::Type)| match self.type_of(Value(arg)).bits() {
            1 if ty == isa::Type::Mask => Ok(self.get(Value(arg))),
            bits @ 2.. if dwords_of(bits) == u32::from(ty.dwords()) => Ok(self.whole(Value(arg))),
            _ => Err(self.malformed_call()),
        };
        args.iter().zip(op.info().srcs).take_while(|&(_, ty)| ty != isa::Type::None).map(source).collect()
    }

    fn direct(&mut self, op: isa::Op, args: &[u32]) -> Result<Ref> {
        match op {
            v_dot4_i32_i8 if self.supports(v_dot4_i32_iu8) => {
                return self.mixed_dot(v_dot4_i32_iu8, [1, 1], [0, 1, 2, 3].map(|at| args[at]));
            }
            v_dot8_i32_i4 if self.supports(v_dot8_i32_iu4) => {
                return self.mixed_dot(v_dot8_i32_iu4, [1, 1], [0, 1, 2, 3].map(|at| args[at]));
            }
            _ => {}
        }
        let sources = self.sources(op, args)?;
        if op == v_perm_b32
            && let Some(selectors) = self.graph.constant_of(sources[2]).filter(|selectors| selectors & 0xf8f8_f8f8 == 0)
        {
            let bytes = selectors.to_le_bytes().map(|at| self.graph.byte(sources[usize::from(at < 4)], at % 4));
            return Ok(self.graph.gather(bytes));
        }
        let clamps = args.get(sources.len()).map_or(Ok(0), |&last| self.immediate(last))? != 0;
        Ok(self.graph.modified(op, if clamps { Flags::CLAMP } else { Flags::empty() }, &sources, &[]))
    }

    /// The last of `args` is the clamp. On these instructions, `neg_lo` marks a signed operand.
    fn mixed_dot(&mut self, op: isa::Op, signs: [u32; 2], args: [u32; 4]) -> Result<Ref> {
        let sources = self.sources(op, &args)?;
        let flags = if self.immediate(args[3])? != 0 { Flags::CLAMP } else { Flags::empty() };
        Ok(self.graph.modified(
            op,
            flags,
            &sources,
            &signs.map(|sign| if sign != 0 { Modifiers::NEG } else { Modifiers::empty() }),
        ))
    }

    fn amdgcn_median(&mut self, [half, single]: [isa::Op; 2], args: &[u32]) -> Result<Ref> {
        self.direct(by_size([half, single, single], self.type_of(Value(args[0]))), args)
    }

    fn divide_scale(&mut self, value: Value, args: &[u32]) -> Result<()> {
        let op = by_size([v_div_scale_f32, v_div_scale_f32, v_div_scale_f64], self.type_of(Value(args[0])));
        let scaled = args[usize::from(self.immediate(args[2])? == 0)];
        let sources = self.sources(op, &[scaled, args[1], args[0]])?;
        if !self
            .leaves(self.type_of(value))
            .map(|(leaf, _)| leaf)
            .eq([self.type_of(Value(scaled)), wavefold_ir::Type::I1])
        {
            return Err(self.malformed_call());
        }
        let result = self.graph.pure(op, &sources);
        let was_scaled = self.graph.intern(graph::Op::SecondResult, graph::BOOL, Flags::empty(), &[result], 0);
        self.define(value, &[result, was_scaled]);
        Ok(())
    }

    fn unpack(&mut self, op: isa::Op, args: &[u32]) -> Result<Ref> {
        let selector = args[args.len() - 1];
        let size = if self.type_of(Value(selector)).bits() == 1 { 2 } else { 1 };
        let (mut sources, first) = (self.sources(op, args)?, (self.immediate(selector)? % 4) as u8 * size);
        sources[0] = self.graph.extract_bytes(sources[0], first, size);
        Ok(self.graph.pure(op, &sources))
    }

    fn unpack_into(&mut self, op: isa::Op, args: &[u32]) -> Result<Ref> {
        let mut sources = self.sources(op, &args[1..])?;
        sources[0] = self.graph.extract_bytes(sources[0], self.immediate(args[3])? as u8 % 4, 1);
        self.convert_into(op, sources, args[0], args[4])
    }

    fn pack_into(&mut self, op: isa::Op, old: usize, args: &[u32]) -> Result<Ref> {
        let sources = self.sources(op, &args[usize::from(old == 0)..])?;
        self.convert_into(op, sources, args[old], args[args.len() - 1])
    }

    fn convert_into(&mut self, op: isa::Op, sources: Refs, old: u32, selector: u32) -> Result<Ref> {
        let mut slots: Vec<_> = sources.into_iter().zip(0..).map(|(source, slot)| (Slot::Any(slot), source)).collect();
        slots.push((Slot::Vector(Inst::TIED as u8), self.whole(Value(old))));
        let mut inst = template(op);
        if let part @ 1.. = self.immediate(selector)? as usize % 4 {
            let select = if op.has(isa::Traits::BYTE_RESULT) { Select::BYTES[part] } else { Select::Word1 };
            inst.defs[0].view = View { select, modifiers: Modifiers::PRESERVE };
        }
        self.special(inst, &slots, Outcome::Vector(1))
    }

    fn clamped_inverse_root(&mut self, args: &[u32]) -> Result<Ref> {
        let ty = self.type_of(Value(args[0]));
        let root = self.direct(by_size([v_rsq_f16, v_rsq_f32, v_rsq_f64], ty), args)?;
        let largest = [65504.0, f32::MAX.into(), f64::MAX][ty.element_bits() as usize / 32];
        Ok([(false, largest), (true, -largest)].into_iter().fold(root, |value, (is_max, bound)| {
            let bound = self.typed_constant(ty, bound);
            self.float_extreme(is_max, false, ty, Flags::empty(), [value, bound])
        }))
    }

    /// Defines the call at hand by assembly text, on its arguments.
    fn assembly(&mut self, value: Value, text: &str, constraints: &str) -> Result<()> {
        self.inline_asm(
            value,
            &InlineAsm { text: text.into(), constraints: constraints.into(), has_side_effects: true },
        )
    }

    /// Arithmetic stays on its side, since the register may be the float mode.
    fn set_register(&mut self, field: i32, bits: Ref) -> Result<()> {
        self.effect(template(p_sched_barrier), &[])?;
        self.effect(template(s_setreg_b32).with_imm(field), &[(Slot::ScalarRegister(0), bits)])?;
        self.effect(template(p_sched_barrier), &[])
    }

    fn read_state(&mut self, op: isa::Op, imm: i32) -> Result<Ref> {
        self.special(template(op).with_imm(imm), &[], Outcome::Effect(op.info().defs[0].dwords()))
    }

    /// Under ROCm, gfx11 runs waves with privilege, where the trap that aborts does nothing. The wave then does the
    /// handler's work: it interrupts the host with its queue's doorbell, and halts.
    fn trap(&mut self, code: i32) -> Result<()> {
        const ABORT: i32 = 2;
        const DOORBELL_MESSAGE: i32 = 128;
        const INTERRUPT_MESSAGE: i32 = 1;
        const DOORBELL_BITS: u32 = 10;
        const FATAL_HALT: i32 = 5;
        self.effect(template(s_trap).with_imm(code), &[])?;
        if code != ABORT || self.job.target.generation() != Generation::Gfx11 {
            return Ok(());
        }
        let answer = self.read_state(s_sendmsg_rtn_b32, DOORBELL_MESSAGE)?;
        let doorbell = self.graph.zero_extend(answer, DOORBELL_BITS);
        let aborted = self.graph.binary_with(Binary::Or, doorbell, 1 << DOORBELL_BITS);
        self.effect(template(s_sendmsg).with_imm(INTERRUPT_MESSAGE), &[(Slot::M0, aborted)])?;
        self.effect(template(s_sethalt).with_imm(FATAL_HALT), &[])
    }

    /// gfx11 counts in 20 bits. On gfx12 the low half may wrap between the reads, and then counts as zero.
    fn cycles(&mut self) -> Result<Ref> {
        let [low, high] = CYCLE_REGISTERS.map(|register| register | 31 << 11);
        match self.job.target.generation() {
            Generation::Gfx11 => {
                let count = self.read_state(s_getreg_b32, CYCLE_REGISTERS[0] | 19 << 11)?;
                Ok(self.graph.widen(count, false))
            }
            Generation::Gfx12 => {
                let [before, low, after] = [high, low, high].map(|field| self.read_state(s_getreg_b32, field));
                let (before, after, zero) = (before?, after?, self.graph.constant(0));
                let is_steady = self.graph.compare(IntPredicate::Eq, before, after);
                let low = self.graph.select(is_steady, low?, zero);
                Ok(self.graph.pair(low, after))
            }
            _ => self.read_state(s_memtime, 0),
        }
    }

    fn barrier(&mut self) -> Result<()> {
        if self.job.abi.max_workgroup_size <= self.job.target.wave_size() {
            return self.effect(template(p_sched_barrier), &[]);
        }
        if self.supports(s_barrier) {
            return self.effect(template(s_barrier), &[]);
        }
        let workgroup = self.graph.constant(u32::MAX);
        self.effect(template(s_barrier_signal), &[(Slot::Any(0), workgroup)])?;
        self.effect(template(s_barrier_wait).with_imm(0xffff), &[])
    }
}

/// What a special instruction gives, with its size in dwords.
#[derive(Clone, Copy)]
pub enum Outcome {
    Vector(u8),
    VectorEffect(u8),
    Scalar(u8),
    /// It stays even if its scalar result, if any, is not used.
    Effect(u8),
}
