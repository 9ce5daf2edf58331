//! What sets targets apart, other than which opcodes they have: `Target::supports` answers that.

use crate::Isa;

macro_rules! features {
    ($($(#[$doc:meta])* $name:ident: $targets:pat,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Feature {
            $($(#[$doc])* $name,)*
        }

        impl Feature {
            /// The set of features that an instruction set has until a setting changes them.
            pub(crate) fn defaults(isa: Isa) -> u64 {
                use Isa::*;
                $((u64::from(matches!(isa, $targets)) * Self::$name.bit()))|*
            }

            #[inline]
            pub(crate) const fn bit(self) -> u64 {
                1 << self as u32
            }
        }
    };
}

features! {
    Sdwa: Gfx803 | Gfx900 | Gfx906 | Gfx90a | Gfx942 | Gfx950 | Gfx1030,
    /// SDWA takes scalar registers, inline constants and `omod`, and a comparison can write any scalar register.
    SdwaScalarOperands: Gfx900 | Gfx906 | Gfx90a | Gfx942 | Gfx950 | Gfx1030,
    /// The DPP patterns that cross rows: `row_bcast` and the wave shifts.
    DppBroadcasts: Gfx803 | Gfx900 | Gfx906 | Gfx90a | Gfx942 | Gfx950,
    /// The DPP pattern `row_newbcast`, which also works on 64-bit operands.
    DppRowNewBroadcast: Gfx90a | Gfx942 | Gfx950,
    /// DPP8, the DPP16 patterns `row_share` and `row_xmask`, and `fi`.
    Dpp8: Gfx1030 | Gfx1100 | Gfx1201,
    /// DPP on VOP3, VOP3P and comparisons.
    LongDpp: Gfx1100 | Gfx1201,
    /// VOP3 and VOP3P take a literal.
    LongLiteral: Gfx1030 | Gfx1100 | Gfx1201,
    /// Pairs of vector instructions issue together, in wave32.
    DualIssue: Gfx1100 | Gfx1201,
    /// Every 16-bit operand can be either half of a register. The 32-bit encodings reach only v0 to v127 with one.
    True16: Gfx1100 | Gfx1201,
    /// Assembly text names halves as `v0.l` and `v0.h`. `real-true16` switches it.
    HalfRegisterNames: Gfx1100,
    /// Waves can have 32 lanes, and do by default.
    Wave32: Gfx1030 | Gfx1100 | Gfx1201,
    /// A workgroup stays within one compute unit. `cumode` switches it from gfx10 on.
    CuMode: Gfx803 | Gfx900 | Gfx906 | Gfx90a | Gfx942 | Gfx950,
    NullRegister: Gfx1030 | Gfx1100 | Gfx1201,
    /// `src_shared_base` and its like can be read.
    ApertureRegisters: Gfx900 | Gfx906 | Gfx90a | Gfx942 | Gfx950 | Gfx1030 | Gfx1100 | Gfx1201,
    /// `v_cmpx` writes EXEC alone, and has no result operand.
    CmpxWritesOnlyExec: Gfx1030 | Gfx1100 | Gfx1201,
    /// Accumulation registers, which share the vector register file.
    Accumulators: Gfx90a | Gfx942 | Gfx950,
    /// A vector tuple starts at an even register.
    AlignedVectorTuples: Gfx90a | Gfx942 | Gfx950,
    /// The mode register has the IEEE and DX10 clamp bits.
    IeeeMode: Gfx803 | Gfx900 | Gfx906 | Gfx90a | Gfx942 | Gfx950 | Gfx1030 | Gfx1100,
    /// `v_fma_f32` runs at full rate.
    FastFma: Gfx900 | Gfx906 | Gfx90a | Gfx942 | Gfx950 | Gfx1030 | Gfx1100 | Gfx1201,
    /// Eight-bit floats have no infinities and no negative zero, unlike the OCP formats of later targets.
    FnuzFloats: Gfx942,
    /// Doubles and integer multiplies run at full rate.
    FastDoubles: Gfx90a | Gfx942 | Gfx950,
    /// The three work-item IDs arrive in v0, ten bits each.
    PackedWorkItemIds: Gfx90a | Gfx942 | Gfx950 | Gfx1100 | Gfx1201,
    /// The workgroup IDs arrive in ttmp9 and ttmp7.
    ArchitectedWorkgroupIds: Gfx1201,
    /// The hardware sets up the address of a wave's scratch.
    ArchitectedFlatScratch: Gfx942 | Gfx950 | Gfx1100 | Gfx1201,
    /// Every atomic works at agent scope on fine-grained memory, also across a bus that has few atomics.
    FineGrainedAgentAtomics: Gfx942 | Gfx950 | Gfx1201,
    /// An atomic add of 32-bit floats outside LDS flushes denormals.
    FlushingAtomicAdd: Gfx90a,
    /// A scratch instruction can have both a vector and a scalar address.
    ScratchWithBothAddresses: Gfx942 | Gfx950 | Gfx1100 | Gfx1201,
    /// A scratch instruction can have only its offset.
    ScratchWithoutAddress: Gfx942 | Gfx950 | Gfx1030 | Gfx1100 | Gfx1201,
    KernargPreload: Gfx90a | Gfx942 | Gfx950,
    /// A wave of 32 lanes starts correctly only if at least 16 scalar registers are set up for it.
    SixteenInitialScalars: Gfx1100,
    /// M0 bounds LDS addresses, and must be set before any access.
    LdsLimitInM0: Gfx803,
    /// A workgroup can have 160 KiB of LDS.
    LargeLds: Gfx950,
    /// LDS instructions take `gds`.
    Gds: Gfx803 | Gfx900 | Gfx906 | Gfx1030 | Gfx1100,
    /// `d16` formats take a register for each component.
    UnpackedD16: Gfx803,
    /// Vector stores have a counter of their own.
    StoreCounter: Gfx1030 | Gfx1100 | Gfx1201,
    /// Each counter has its own wait instruction, and LDS and scalar loads count apart.
    SplitCounters: Gfx1201,
    /// The cache bits are `sc0`, `sc1` and `nt`.
    ScopeBits: Gfx942 | Gfx950,
    /// A scope and a temporal hint replace the cache bits: see `cache_control`.
    TemporalHints: Gfx1201,
    /// The chip can replay memory instructions. `Target::xnack` says whether it may.
    Xnack: Gfx900 | Gfx906 | Gfx90a | Gfx942 | Gfx950,
    Sramecc: Gfx906 | Gfx90a | Gfx942 | Gfx950,
    /// `s_getpc_b64` leaves the top 16 bits zero, and not copies of the sign.
    ZeroExtendedPc: Gfx1201,
    /// A wave can give up its vector registers before its last stores complete.
    EarlyRegisterRelease: Gfx1100 | Gfx1201,
    /// No memory operation may be in flight at `s_barrier`.
    DrainingBarrier: Gfx803 | Gfx900 | Gfx906,
    /// Some dependent instructions need wait states between them. This and the rest pick rows of the hazard table.
    WaitStates: Gfx803 | Gfx900 | Gfx906 | Gfx90a | Gfx942 | Gfx950,
    M0IndexHazard: Gfx900 | Gfx906 | Gfx90a | Gfx942 | Gfx950,
    /// Several kinds of vector result are not forwarded to the next instruction.
    ForwardingHazards: Gfx942 | Gfx950,
    MatrixHazards: Gfx90a | Gfx942 | Gfx950,
    DoubleMatrixHazard: Gfx90a,
    /// A 64-bit shift misreads an amount in the wave's last vector register.
    WideShiftFault: Gfx90a,
    /// MFMA on `f32` inputs has a unit of its own, and the other unit is twice as fast on single blocks.
    SplitMatrixUnit: Gfx942 | Gfx950,
    LateMatrixResults: Gfx950,
    /// Hazards that only vector instructions in between can cure.
    VectorDistanceHazards: Gfx1100 | Gfx1201,
    TranscendentalUseHazard: Gfx1100,
    /// Hazards that only wave64 has.
    HalfWaveHazards: Gfx1100,
    /// A scalar register that a vector instruction has read is no longer forwarded.
    ScalarReadHazard: Gfx1201,
    /// Wait states that LLVM inserts are left out where AMD's manuals ask for none. `cautious-hazards` turns it off.
    ManualsSuffice: Gfx803 | Gfx900 | Gfx906 | Gfx90a | Gfx942 | Gfx950,
}
