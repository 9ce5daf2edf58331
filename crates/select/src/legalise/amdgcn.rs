//! The `llvm.amdgcn.*` intrinsics, other than those for matrices and for moves between lanes.

use wavefold_abi::Input;
use wavefold_ir::{AtomicOp, Diagnostic, IntPredicate, Result, Value, space};
use wavefold_isa::Op::*;
use wavefold_isa::{self as isa, Inst, Modifiers, Operand, Select, Target, View};
use wavefold_mir::wait;

use super::Legaliser;
use super::cross_lane::CrossLane;
use super::float::{BySize, CLASS, EXPONENT, MANTISSA, by_size};
use super::intrinsic::{Intrinsic, Row};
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
    /// Converts into the word, picked by the last argument, of the argument with this number.
    PackInto(isa::Op, usize),
    Matrix(isa::Op),
    CrossLane(CrossLane),
    /// An instruction with an effect, whose immediate is the first argument.
    Control(isa::Op),
    Barrier,
    SignalBarrier,
    WaitCounters,
    /// Nothing may be scheduled across it, but for the classes in its argument.
    ScheduleBarrier,
    /// A hint that can be dropped.
    Hint,
    Trap(i32),
    SetRegister,
    /// Reads a register or a clock of the wave.
    ReadState(isa::Op),
    WaveId,
    WaveSize,
    StaticLdsSize,
    IsInSpace(u16),
    MakeResource,
    BufferLoad,
    BufferStore,
    BufferAtomic(AtomicOp),
    BufferCompareExchange,
    LoadToLds,
    /// Waits for all loads to LDS, which is at least what it asks for.
    WaitForLoads,
}

use Amdgcn::*;

const fn row(name: &'static str, signature: &'static str, amdgcn: Amdgcn) -> Row {
    (name, signature, Intrinsic::Amdgcn(amdgcn))
}

const fn direct(name: &'static str, signature: &'static str, op: isa::Op) -> Row {
    row(name, signature, Direct([op; 3]))
}

pub static ROWS: &[Row] = &[
    row("workitem.id.x", "w:", Input(Input::WorkitemIdX)),
    row("workitem.id.y", "w:", Input(Input::WorkitemIdY)),
    row("workitem.id.z", "w:", Input(Input::WorkitemIdZ)),
    row("workgroup.id.x", "w:", Input(Input::WorkgroupIdX)),
    row("workgroup.id.y", "w:", Input(Input::WorkgroupIdY)),
    row("workgroup.id.z", "w:", Input(Input::WorkgroupIdZ)),
    row("implicitarg.ptr", "q:", Input(Input::ImplicitArgPtr)),
    row("dispatch.ptr", "q:", Input(Input::DispatchPtr)),
    row("queue.ptr", "q:", Input(Input::QueuePtr)),
    row("kernarg.segment.ptr", "q:", Input(Input::KernargPtr)),
    row("dispatch.id", "q:", Input(Input::DispatchId)),
    row("s.barrier", "v:", Barrier),
    row("s.barrier.signal", "v:w", SignalBarrier),
    row("s.barrier.wait", "v:n", Control(s_barrier_wait)),
    row("s.waitcnt", "v:w", WaitCounters),
    row("s.wait.loadcnt", "v:n", Control(s_wait_loadcnt)),
    row("s.wait.storecnt", "v:n", Control(s_wait_storecnt)),
    row("s.wait.dscnt", "v:n", Control(s_wait_dscnt)),
    row("s.wait.kmcnt", "v:n", Control(s_wait_kmcnt)),
    row("s.setprio", "v:n", Control(s_setprio)),
    row("s.sleep", "v:w", Control(s_sleep)),
    row("s.nop", "v:n", Control(s_nop)),
    row("s.sethalt", "v:w", Control(s_sethalt)),
    row("s.sendmsg", "v:ww", Control(s_sendmsg)),
    row("s.sendmsghalt", "v:ww", Control(s_sendmsghalt)),
    row("s.dcache.inv", "v:", Control(s_dcache_inv)),
    row("s.setreg", "v:ww", SetRegister),
    row("s.getreg", "w:w", ReadState(s_getreg_b32)),
    row("s.getpc", "q:", ReadState(s_getpc_b64)),
    row("s.memtime", "q:", ReadState(s_memtime)),
    row("s.memrealtime", "q:", ReadState(s_memrealtime)),
    row("wave.barrier", "v:", ScheduleBarrier),
    row("sched.barrier", "v:w", ScheduleBarrier),
    row("sched.group.barrier", "v:www", Hint),
    row("iglp.opt", "v:w", Hint),
    row("wave.id", "w:", WaveId),
    row("wavefrontsize", "w:", WaveSize),
    row("groupstaticsize", "w:", StaticLdsSize),
    row("is.shared", "b:q", IsInSpace(space::LOCAL)),
    row("is.private", "b:q", IsInSpace(space::PRIVATE)),
    row("rcp", "f:f", Direct([v_rcp_f16, v_rcp_f32, v_rcp_f64])),
    row("rsq", "f:f", Direct([v_rsq_f16, v_rsq_f32, v_rsq_f64])),
    row("sqrt", "f:f", Direct([v_sqrt_f16, v_sqrt_f32, v_sqrt_f64])),
    row("exp2", "f:s", Direct([v_exp_f16, v_exp_f32, v_exp_f32])),
    row("log", "f:s", Direct([v_log_f16, v_log_f32, v_log_f32])),
    row("sin", "f:s", Direct([v_sin_f16, v_sin_f32, v_sin_f32])),
    row("cos", "f:s", Direct([v_cos_f16, v_cos_f32, v_cos_f32])),
    row("fract", "f:f", Direct([v_fract_f16, v_fract_f32, v_fract_f64])),
    row("frexp.mant", "f:f", Direct(MANTISSA)),
    row("frexp.exp", "n:f", Direct(EXPONENT)),
    row("class", "b:fw", Direct(CLASS)),
    row("div.fixup", "f:fff", Direct([v_div_fixup_f16, v_div_fixup_f32, v_div_fixup_f64])),
    row("div.fmas", "f:fffb", Direct([v_div_fmas_f32, v_div_fmas_f32, v_div_fmas_f64])),
    row("div.scale", "x:ffb", DivideScale),
    row("fmed3", "f:sss", Median),
    direct("trig.preop", "q:qw", v_trig_preop_f64),
    direct("fmul.legacy", "w:ww", v_mul_legacy_f32),
    direct("cubeid", "w:www", v_cubeid_f32),
    direct("cubema", "w:www", v_cubema_f32),
    direct("cubesc", "w:www", v_cubesc_f32),
    direct("cubetc", "w:www", v_cubetc_f32),
    direct("mul.u24", "w:ww", v_mul_u32_u24),
    direct("mul.i24", "w:ww", v_mul_i32_i24),
    direct("mulhi.u24", "w:ww", v_mul_hi_u32_u24),
    direct("mulhi.i24", "w:ww", v_mul_hi_i32_i24),
    direct("ubfe", "w:www", v_bfe_u32),
    direct("sbfe", "w:www", v_bfe_i32),
    direct("sffbh", "w:w", v_ffbh_i32),
    direct("perm", "w:www", v_perm_b32),
    direct("alignbyte", "w:www", v_alignbyte_b32),
    direct("lerp", "w:www", v_lerp_u8),
    direct("sad.u8", "w:www", v_sad_u8),
    direct("sad.hi.u8", "w:www", v_sad_hi_u8),
    direct("sad.u16", "w:www", v_sad_u16),
    direct("msad.u8", "w:www", v_msad_u8),
    direct("qsad.pk.u16.u8", "q:qwq", v_qsad_pk_u16_u8),
    direct("mqsad.pk.u16.u8", "q:qwq", v_mqsad_pk_u16_u8),
    direct("mbcnt.lo", "w:ww", v_mbcnt_lo_u32_b32),
    direct("mbcnt.hi", "w:ww", v_mbcnt_hi_u32_b32),
    direct("cvt.pkrtz", "w:ww", v_cvt_pkrtz_f16_f32),
    direct("cvt.pknorm.i16", "w:ww", v_cvt_pknorm_i16_f32),
    direct("cvt.pknorm.u16", "w:ww", v_cvt_pknorm_u16_f32),
    direct("cvt.pk.i16", "w:ww", v_cvt_pk_i16_i32),
    direct("cvt.pk.u16", "w:ww", v_cvt_pk_u16_u32),
    direct("cvt.pk.u8.f32", "w:www", v_cvt_pk_u8_f32),
    direct("cvt.off.f32.i4", "w:w", v_cvt_off_f32_i4),
    direct("fdot2", "w:wwwb", v_dot2_f32_f16),
    direct("fdot2.f32.bf16", "w:wwwb", v_dot2_f32_bf16),
    direct("fdot2.f16.f16", "x:wwx", v_dot2_f16_f16),
    direct("fdot2.bf16.bf16", "x:wwx", v_dot2_bf16_bf16),
    direct("sdot2", "w:wwwb", v_dot2_i32_i16),
    direct("udot2", "w:wwwb", v_dot2_u32_u16),
    direct("sdot4", "w:wwwb", v_dot4_i32_i8),
    direct("udot4", "w:wwwb", v_dot4_u32_u8),
    direct("sdot8", "w:wwwb", v_dot8_i32_i4),
    direct("udot8", "w:wwwb", v_dot8_u32_u4),
    direct("dot4.f32.fp8.fp8", "w:www", v_dot4_f32_fp8_fp8),
    direct("dot4.f32.fp8.bf8", "w:www", v_dot4_f32_fp8_bf8),
    direct("dot4.f32.bf8.fp8", "w:www", v_dot4_f32_bf8_fp8),
    direct("dot4.f32.bf8.bf8", "w:www", v_dot4_f32_bf8_bf8),
    row("sudot4", "w:bwbwwb", MixedDot(v_dot4_i32_iu8)),
    row("sudot8", "w:bwbwwb", MixedDot(v_dot8_i32_iu4)),
    row("cvt.f32.fp8", "w:ww", Unpack(v_cvt_f32_fp8)),
    row("cvt.f32.bf8", "w:ww", Unpack(v_cvt_f32_bf8)),
    row("cvt.pk.f32.fp8", "q:wb", Unpack(v_cvt_pk_f32_fp8)),
    row("cvt.pk.f32.bf8", "q:wb", Unpack(v_cvt_pk_f32_bf8)),
    row("cvt.scalef32.f32.fp8", "w:www", Unpack(v_cvt_scalef32_f32_fp8)),
    row("cvt.scalef32.f32.bf8", "w:www", Unpack(v_cvt_scalef32_f32_bf8)),
    row("cvt.scalef32.pk.f32.fp8", "q:wwb", Unpack(v_cvt_scalef32_pk_f32_fp8)),
    row("cvt.scalef32.pk.f32.bf8", "q:wwb", Unpack(v_cvt_scalef32_pk_f32_bf8)),
    row("cvt.scalef32.pk.f16.fp8", "w:wwb", Unpack(v_cvt_scalef32_pk_f16_fp8)),
    row("cvt.scalef32.pk.f16.bf8", "w:wwb", Unpack(v_cvt_scalef32_pk_f16_bf8)),
    row("cvt.scalef32.pk.bf16.fp8", "w:wwb", Unpack(v_cvt_scalef32_pk_bf16_fp8)),
    row("cvt.scalef32.pk.bf16.bf8", "w:wwb", Unpack(v_cvt_scalef32_pk_bf16_bf8)),
    row("cvt.scalef32.pk.f32.fp4", "q:www", Unpack(v_cvt_scalef32_pk_f32_fp4)),
    row("cvt.scalef32.pk.f16.fp4", "w:www", Unpack(v_cvt_scalef32_pk_f16_fp4)),
    row("cvt.scalef32.pk.bf16.fp4", "w:www", Unpack(v_cvt_scalef32_pk_bf16_fp4)),
    row("cvt.pk.fp8.f32", "w:wwwb", PackInto(v_cvt_pk_fp8_f32, 2)),
    row("cvt.pk.bf8.f32", "w:wwwb", PackInto(v_cvt_pk_bf8_f32, 2)),
    row("cvt.scalef32.pk.fp8.f32", "w:wwwwb", PackInto(v_cvt_scalef32_pk_fp8_f32, 0)),
    row("cvt.scalef32.pk.bf8.f32", "w:wwwwb", PackInto(v_cvt_scalef32_pk_bf8_f32, 0)),
    row("cvt.scalef32.pk.fp8.f16", "w:wwwb", PackInto(v_cvt_scalef32_pk_fp8_f16, 0)),
    row("cvt.scalef32.pk.bf8.f16", "w:wwwb", PackInto(v_cvt_scalef32_pk_bf8_f16, 0)),
    row("cvt.scalef32.pk.fp8.bf16", "w:wwwb", PackInto(v_cvt_scalef32_pk_fp8_bf16, 0)),
    row("cvt.scalef32.pk.bf8.bf16", "w:wwwb", PackInto(v_cvt_scalef32_pk_bf8_bf16, 0)),
    row("ballot", "n:b", CrossLane(CrossLane::Ballot)),
    row("icmp", "n:iiw", CrossLane(CrossLane::Compare)),
    row("fcmp", "n:ffw", CrossLane(CrossLane::Compare)),
    row("inverse.ballot", "b:i", CrossLane(CrossLane::InverseBallot)),
    row("readfirstlane", "t:t", CrossLane(CrossLane::ReadFirst)),
    row("readlane", "t:tw", CrossLane(CrossLane::Read)),
    row("writelane", "t:twt", CrossLane(CrossLane::Write)),
    row("update.dpp", "t:ttwwwb", CrossLane(CrossLane::Dpp)),
    row("mov.dpp", "t:twwwb", CrossLane(CrossLane::Dpp)),
    row("mov.dpp8", "t:tw", CrossLane(CrossLane::Dpp8)),
    row("ds.swizzle", "w:ww", CrossLane(CrossLane::Swizzle)),
    row("ds.bpermute", "w:ww", CrossLane(CrossLane::Permute(ds_bpermute_b32))),
    row("ds.permute", "w:ww", CrossLane(CrossLane::Permute(ds_permute_b32))),
    row("permlane16", "t:ttwwbb", CrossLane(CrossLane::WithinRows(v_permlane16_b32))),
    row("permlanex16", "t:ttwwbb", CrossLane(CrossLane::WithinRows(v_permlanex16_b32))),
    row("permlane64", "t:t", CrossLane(CrossLane::SwapHalves)),
    row("permlane16.swap", "x:wwbb", CrossLane(CrossLane::SwapRows(v_permlane16_swap_b32))),
    row("permlane32.swap", "x:wwbb", CrossLane(CrossLane::SwapRows(v_permlane32_swap_b32))),
    row("ds.read.tr4.b64", "q:w", CrossLane(CrossLane::Transposed(ds_read_b64_tr_b4))),
    row("ds.read.tr6.b96", "x:w", CrossLane(CrossLane::Transposed(ds_read_b96_tr_b6))),
    row("ds.read.tr8.b64", "q:w", CrossLane(CrossLane::Transposed(ds_read_b64_tr_b8))),
    row("ds.read.tr16.b64", "q:w", CrossLane(CrossLane::Transposed(ds_read_b64_tr_b16))),
    row("make.buffer.rsrc", "x:qnnw", MakeResource),
    row("raw.ptr.buffer.load", "x:xwww", BufferLoad),
    row("raw.buffer.load", "x:xwww", BufferLoad),
    row("raw.ptr.buffer.load.lds", "v:xwwwwww", LoadToLds),
    row("raw.buffer.load.lds", "v:xwwwwww", LoadToLds),
    row("raw.ptr.buffer.load.async.lds", "v:xwwwwww", LoadToLds),
    row("global.load.lds", "v:qwwww", LoadToLds),
    row("global.load.async.lds", "v:qwwww", LoadToLds),
    row("asyncmark", "v:", Hint),
    row("wait.asyncmark", "v:n", WaitForLoads),
    row("raw.ptr.buffer.store", "v:txwww", BufferStore),
    row("raw.buffer.store", "v:txwww", BufferStore),
    row("raw.ptr.buffer.atomic.swap", "t:txwww", BufferAtomic(AtomicOp::Exchange)),
    row("raw.ptr.buffer.atomic.add", "t:txwww", BufferAtomic(AtomicOp::Add)),
    row("raw.ptr.buffer.atomic.sub", "t:txwww", BufferAtomic(AtomicOp::Sub)),
    row("raw.ptr.buffer.atomic.smin", "t:txwww", BufferAtomic(AtomicOp::Min)),
    row("raw.ptr.buffer.atomic.smax", "t:txwww", BufferAtomic(AtomicOp::Max)),
    row("raw.ptr.buffer.atomic.umin", "t:txwww", BufferAtomic(AtomicOp::UMin)),
    row("raw.ptr.buffer.atomic.umax", "t:txwww", BufferAtomic(AtomicOp::UMax)),
    row("raw.ptr.buffer.atomic.and", "t:txwww", BufferAtomic(AtomicOp::And)),
    row("raw.ptr.buffer.atomic.or", "t:txwww", BufferAtomic(AtomicOp::Or)),
    row("raw.ptr.buffer.atomic.xor", "t:txwww", BufferAtomic(AtomicOp::Xor)),
    row("raw.ptr.buffer.atomic.inc", "t:txwww", BufferAtomic(AtomicOp::IncrementWrap)),
    row("raw.ptr.buffer.atomic.dec", "t:txwww", BufferAtomic(AtomicOp::DecrementWrap)),
    row("raw.ptr.buffer.atomic.fadd", "t:txwww", BufferAtomic(AtomicOp::FAdd)),
    row("raw.ptr.buffer.atomic.fmin", "t:txwww", BufferAtomic(AtomicOp::FMin)),
    row("raw.ptr.buffer.atomic.fmax", "t:txwww", BufferAtomic(AtomicOp::FMax)),
    row("raw.ptr.buffer.atomic.cmpswap", "t:ttxwww", BufferCompareExchange),
];

impl Amdgcn {
    pub fn named_after_instruction(name: &str) -> Option<Self> {
        matrix_opcode(name).map(Matrix)
    }
}

/// An instruction whose operands are yet to come.
pub fn template(op: isa::Op) -> Inst {
    Inst::new(op, &[], &[])
}

/// The register whose bits 25 to 29 number a wave within its work-group, where ids are architected.
const WAVE_ID_REGISTER: u32 = 116;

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
            Matrix(op) => self.matrix(value, op, args)?,
            CrossLane(kind) => return self.cross_lane(value, kind, args),
            Control(op) => {
                let message: Vec<_> = args.iter().skip(1).map(|&data| (Slot::M0, self.get(Value(data)))).collect();
                return self.effect(template(op).with_imm(first()?), &message);
            }
            Barrier => return self.barrier(),
            SignalBarrier => {
                return self.effect(template(s_barrier_signal), &[(Slot::Any(0), self.get(Value(args[0])))]);
            }
            WaitCounters => return self.effect(template(s_waitcnt).with_imm(first()? & 0xffff), &[]),
            ScheduleBarrier => return self.effect(template(p_sched_barrier).with_imm(first()?), &[]),
            Hint => return Ok(()),
            Trap(code) => return self.effect(template(s_trap).with_imm(code), &[]),
            SetRegister => {
                return self.effect(
                    template(s_setreg_b32).with_imm(first()?),
                    &[(Slot::ScalarRegister(0), self.get(Value(args[1])))],
                );
            }
            ReadState(op) => {
                self.special(template(op).with_imm(first()?), &[], Outcome::Effect(op.info().defs[0].dwords()))?
            }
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
            LoadToLds => return self.load_to_lds(args),
            WaitForLoads => return self.effect(template(p_wait).with_imm(wait::VECTOR_LOADS), &[]),
            MakeResource => self.make_resource(args),
            BufferLoad | BufferStore | BufferAtomic(_) | BufferCompareExchange => {
                return self.buffer(value, amdgcn, args);
            }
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

    fn pack_into(&mut self, op: isa::Op, old: usize, args: &[u32]) -> Result<Ref> {
        let (selector, rest) = (args[args.len() - 1], &args[usize::from(old == 0)..]);
        let sources = self.sources(op, rest)?;
        let mut slots: Vec<_> = sources.into_iter().zip(0..).map(|(source, slot)| (Slot::Any(slot), source)).collect();
        slots.push((Slot::Vector(Inst::TIED as u8), self.whole(Value(args[old]))));
        let mut inst = template(op);
        if self.immediate(selector)? != 0 {
            inst.defs[0].view = View { select: Select::Word1, modifiers: Modifiers::PRESERVE };
        }
        self.special(inst, &slots, Outcome::Vector(1))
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
    Scalar(u8),
    /// It stays even if its scalar result, if any, is not used.
    Effect(u8),
}
