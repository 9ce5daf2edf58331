//! The 64-byte kernel descriptor, from which the hardware starts a kernel's waves.

/// A run of bits in a [`Descriptor`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// The name of its `.amdhsa_` directive, if it has one of its own.
    pub name: &'static str,
    pub first_bit: u16,
    pub bits: u8,
}

const RSRC3: u16 = 352;
const RSRC1: u16 = 384;
const RSRC2: u16 = 416;

macro_rules! fields {
    ($($(#[$doc:meta])* $constant:ident = $name:literal, $first_bit:expr, $bits:literal;)*) => {
        impl Field {
            $($(#[$doc])* pub const $constant: Self = Self { name: $name, first_bit: $first_bit, bits: $bits };)*
            /// Some share their bits, because they belong to different targets.
            pub const ALL: &[Self] = &[$(Self::$constant),*];
        }
    };
}

fields! {
    LDS_BYTES = "group_segment_fixed_size", 0, 32;
    SCRATCH_BYTES = "private_segment_fixed_size", 32, 32;
    KERNARG_BYTES = "kernarg_size", 64, 32;

    /// The first accumulation register's place in a unified register file, in fours, less one.
    ACCUM_OFFSET = "accum_offset", RSRC3, 6;
    SHARED_VGPR_COUNT = "shared_vgpr_count", RSRC3, 4;
    /// In 128-byte lines. Only the low 6 bits exist before gfx12.
    PREFETCH_LINES = "inst_pref_size", RSRC3 + 4, 8;
    SPLIT_WORKGROUP = "tg_split", RSRC3 + 16, 1;

    /// Granules of vector registers, less one.
    VGPR_GRANULES = "granulated_vgpr_count", RSRC1, 6;
    /// Eights of scalar registers, less one; 0 from gfx10 on.
    SGPR_GRANULES = "granulated_sgpr_count", RSRC1 + 6, 4;
    ROUND_MODE_32 = "float_round_mode_32", RSRC1 + 12, 2;
    ROUND_MODE_16_64 = "float_round_mode_16_64", RSRC1 + 14, 2;
    /// Bit 0 keeps denormal inputs, and bit 1 denormal results.
    DENORMAL_MODE_32 = "float_denorm_mode_32", RSRC1 + 16, 2;
    DENORMAL_MODE_16_64 = "float_denorm_mode_16_64", RSRC1 + 18, 2;
    DX10_CLAMP = "dx10_clamp", RSRC1 + 21, 1;
    ROUND_ROBIN = "round_robin_scheduling", RSRC1 + 21, 1;
    IEEE_MODE = "ieee_mode", RSRC1 + 23, 1;
    FP16_OVERFLOW = "fp16_overflow", RSRC1 + 26, 1;
    WGP_MODE = "workgroup_processor_mode", RSRC1 + 29, 1;
    MEMORY_ORDERED = "memory_ordered", RSRC1 + 30, 1;
    FORWARD_PROGRESS = "forward_progress", RSRC1 + 31, 1;

    /// Without architected flat scratch, this asks for the wave's scratch offset in the last system register.
    SCRATCH_ENABLE = "enable_private_segment", RSRC2, 1;
    USER_SGPR_COUNT = "user_sgpr_count", RSRC2 + 1, 5;
    WORKGROUP_ID_X = "system_sgpr_workgroup_id_x", RSRC2 + 7, 1;
    WORKGROUP_ID_Y = "system_sgpr_workgroup_id_y", RSRC2 + 8, 1;
    WORKGROUP_ID_Z = "system_sgpr_workgroup_id_z", RSRC2 + 9, 1;
    WORKGROUP_INFO = "system_sgpr_workgroup_info", RSRC2 + 10, 1;
    /// The last dimension whose work-item id is set up.
    WORKITEM_ID = "system_vgpr_workitem_id", RSRC2 + 11, 2;
    EXCEPTION_INVALID = "exception_fp_ieee_invalid_op", RSRC2 + 24, 1;
    EXCEPTION_DENORMAL = "exception_fp_denorm_src", RSRC2 + 25, 1;
    EXCEPTION_DIVIDE = "exception_fp_ieee_div_zero", RSRC2 + 26, 1;
    EXCEPTION_OVERFLOW = "exception_fp_ieee_overflow", RSRC2 + 27, 1;
    EXCEPTION_UNDERFLOW = "exception_fp_ieee_underflow", RSRC2 + 28, 1;
    EXCEPTION_INEXACT = "exception_fp_ieee_inexact", RSRC2 + 29, 1;
    EXCEPTION_INTEGER_DIVIDE = "exception_int_div_zero", RSRC2 + 30, 1;

    PRIVATE_SEGMENT_BUFFER = "user_sgpr_private_segment_buffer", 448, 1;
    DISPATCH_PTR = "user_sgpr_dispatch_ptr", 449, 1;
    QUEUE_PTR = "user_sgpr_queue_ptr", 450, 1;
    KERNARG_PTR = "user_sgpr_kernarg_segment_ptr", 451, 1;
    DISPATCH_ID = "user_sgpr_dispatch_id", 452, 1;
    FLAT_SCRATCH_INIT = "user_sgpr_flat_scratch_init", 453, 1;
    PRIVATE_SEGMENT_SIZE = "user_sgpr_private_segment_size", 454, 1;
    WAVE32 = "wavefront_size32", 458, 1;
    DYNAMIC_STACK = "uses_dynamic_stack", 459, 1;
    /// In dwords.
    PRELOAD_LENGTH = "user_sgpr_kernarg_preload_length", 464, 7;
    /// In dwords.
    PRELOAD_OFFSET = "user_sgpr_kernarg_preload_offset", 471, 9;
}

impl Field {
    /// The user registers in the order in which they are set up from `s0` on, each with its size in dwords.
    /// Preloaded arguments follow them.
    pub const USER_SGPRS: [(Self, u32); 7] = [
        (Self::PRIVATE_SEGMENT_BUFFER, 4),
        (Self::DISPATCH_PTR, 2),
        (Self::QUEUE_PTR, 2),
        (Self::KERNARG_PTR, 2),
        (Self::DISPATCH_ID, 2),
        (Self::FLAT_SCRATCH_INIT, 2),
        (Self::PRIVATE_SEGMENT_SIZE, 1),
    ];

    pub const fn max(self) -> u32 {
        u32::MAX >> (32 - self.bits)
    }

    const fn word_and_shift(self) -> (usize, u32) {
        (self.first_bit as usize / 32, self.first_bit as u32 % 32)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Descriptor([u32; 16]);

impl Descriptor {
    pub const BYTES: usize = 64;
    /// Where the distance from the descriptor to the kernel's code is kept.
    pub(crate) const ENTRY_OFFSET: usize = 16;

    pub fn from_bytes(bytes: &[u8; Self::BYTES]) -> Self {
        Self(std::array::from_fn(|word| u32::from_le_bytes(bytes.as_chunks().0[word])))
    }

    pub fn to_bytes(&self) -> [u8; Self::BYTES] {
        std::array::from_fn(|byte| self.0[byte / 4].to_le_bytes()[byte % 4])
    }

    pub const fn get(&self, field: Field) -> u32 {
        let (word, shift) = field.word_and_shift();
        self.0[word] >> shift & field.max()
    }

    pub const fn has(&self, field: Field) -> bool {
        self.get(field) != 0
    }

    /// `value` must be at most `field.max()`.
    pub fn set(&mut self, field: Field, value: impl Into<u32>) {
        let (value, (word, shift)) = (value.into(), field.word_and_shift());
        assert!(value <= field.max(), "{value} does not fit {}", field.name);
        self.0[word] = self.0[word] & !(field.max() << shift) | value << shift;
    }

    /// The distance in bytes from the descriptor to the kernel's first instruction.
    pub const fn entry_offset(&self) -> i64 {
        let low = Self::ENTRY_OFFSET / 4;
        self.0[low] as i64 | (self.0[low + 1] as i64) << 32
    }

    /// The first register of one of [`Field::USER_SGPRS`], if it is enabled.
    pub fn user_sgpr(&self, field: Field) -> Option<u32> {
        let before = Field::USER_SGPRS.iter().take_while(|(other, _)| *other != field);
        self.has(field).then(|| before.map(|&(other, dwords)| self.get(other) * dwords).sum())
    }

    /// The register that receives the first preloaded argument, after all of [`Field::USER_SGPRS`].
    pub fn first_preload_sgpr(&self) -> u32 {
        Field::USER_SGPRS.iter().map(|&(field, dwords)| self.get(field) * dwords).sum()
    }
}
