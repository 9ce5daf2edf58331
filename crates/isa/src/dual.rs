//! Dual issue: which opcodes have a half of a pair.

use crate::{Feature, Op, Target};

/// The number, opcode and mnemonic of each half. Only numbers below 16 can come first.
static HALVES: [(u32, Op, &str); 19] = [
    (0, Op::v_fmac_f32, "v_dual_fmac_f32"),
    (1, Op::v_fmaak_f32, "v_dual_fmaak_f32"),
    (2, Op::v_fmamk_f32, "v_dual_fmamk_f32"),
    (3, Op::v_mul_f32, "v_dual_mul_f32"),
    (4, Op::v_add_f32, "v_dual_add_f32"),
    (5, Op::v_sub_f32, "v_dual_sub_f32"),
    (6, Op::v_subrev_f32, "v_dual_subrev_f32"),
    (7, Op::v_mul_legacy_f32, "v_dual_mul_dx9_zero_f32"),
    (8, Op::v_mov_b32, "v_dual_mov_b32"),
    (9, Op::v_cndmask_b32, "v_dual_cndmask_b32"),
    (10, Op::v_max_f32, "v_dual_max_f32"),
    (10, Op::v_max_num_f32, "v_dual_max_num_f32"),
    (11, Op::v_min_f32, "v_dual_min_f32"),
    (11, Op::v_min_num_f32, "v_dual_min_num_f32"),
    (12, Op::v_dot2c_f32_f16, "v_dual_dot2acc_f32_f16"),
    (13, Op::v_dot2c_f32_bf16, "v_dual_dot2acc_f32_bf16"),
    (16, Op::v_add_u32, "v_dual_add_nc_u32"),
    (17, Op::v_lshlrev_b32, "v_dual_lshlrev_b32"),
    (18, Op::v_and_b32, "v_dual_and_b32"),
];

/// For each opcode, its place in `HALVES`, or one past the end.
static PLACES: [u8; Op::COUNT] = {
    let (mut places, mut place) = ([HALVES.len() as u8; Op::COUNT], 0);
    while place < HALVES.len() {
        places[HALVES[place].1 as usize] = place as u8;
        place += 1;
    }
    places
};

impl Target {
    /// The number, opcode and mnemonic of each half of a dual-issue pair that this target has.
    pub fn dual_halves(&self) -> impl Iterator<Item = (u32, Op, &'static str)> {
        HALVES.iter().copied().filter(|half| self.dual_opcode(half.1).is_some())
    }

    /// The number that an opcode has as half of a pair.
    #[inline]
    pub fn dual_opcode(&self, op: Op) -> Option<u32> {
        let &(number, ..) = HALVES.get(usize::from(PLACES[op as usize]))?;
        // The dot products can be halves even where they cannot stand alone.
        let exists = self.supports(op) || matches!(number, 12 | 13);
        (exists && self.has(Feature::DualIssue) && self.wave_size() == 32).then_some(number)
    }
}
