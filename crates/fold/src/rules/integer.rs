//! Integer arithmetic on the vector unit.

use super::names::*;

macro_rules! extremes {
    ($min:ident $max:ident $min3:ident $max3:ident $med3:ident $minmax:ident $maxmin:ident $less:tt) => {
        [
            rules! { Stage::Early;
                // Clamping between two constants.
                median: ($min ($max a K) L) => ($med3 a K L) if [K $less L];
                median: ($max ($min a L) K) => ($med3 a K L) if [K $less L];
            },
            rules! { Stage::Late;
                median: ($max ($min a b) ($min ($max a b) c)) => ($med3 a b c);
                median: ($min ($max a b) ($max ($min a b) c)) => ($med3 a b c);
                min3: ($min ($min a b) c) => ($min3 a b c);
                max3: ($max ($max a b) c) => ($max3 a b c);
                min_then_max: ($max ($min a b) c) => ($minmax a b c);
                max_then_min: ($min ($max a b) c) => ($maxmin a b c);
            },
        ]
    };
}

/// Without SDWA, a comparison of extended words is better made on the words.
macro_rules! word_comparisons {
    ($range:ident: $($wide:ident $narrow:ident,)*) => {
        rules! { Stage::Late; $(compare_words: ($wide ($range a) ($range b)) => ($narrow a b);)* }
    };
}

const SIGNED: [&[Rule]; 2] =
    extremes!(v_min_i32 v_max_i32 v_min3_i32 v_max3_i32 v_med3_i32 v_minmax_i32 v_maxmin_i32 signed_less);
const UNSIGNED: [&[Rule]; 2] =
    extremes!(v_min_u32 v_max_u32 v_min3_u32 v_max3_u32 v_med3_u32 v_minmax_u32 v_maxmin_u32 <);

/// Whether `L` is one to 31 ones, from the lowest bit up.
pub const IS_LOW_MASK: Term = term!([[[L & [L + 1]] == 0] & [1 < [L + 1]]]);
const DIFFERENCE: Term = term!((v_sub_u32 (u16 a) (u16 b)));
const BOOLEAN: Term = term!((v_cndmask_b32 0 1 c));
const ALL_OR_NOTHING: Term = term!((v_cndmask_b32 0 0xffff_ffff c));

pub const RULES: &[&[Rule]] = &[
    SIGNED[0],
    SIGNED[1],
    UNSIGNED[0],
    UNSIGNED[1],
    rules! { Stage::Early;
        median: (v_min_u32 (v_max_i32 a K) L) => (v_med3_i32 a K L) if [[K < L] & [L < 0x8000_0000]];
        // The distance between two numbers, however it is spelled.
        distance: (v_sub_u32 (v_max_u32 a b) (v_min_u32 a b)) => (v_sad_u32 a b 0);
        distance: (v_sub_u32 (v_max_i32 (u16 a) (u16 b)) (v_min_i32 a b)) => (v_sad_u32 a b 0);
        distance: (v_max_i32 DIFFERENCE (v_sub_u32 0 DIFFERENCE)) => (v_sad_u32 a b 0);
        distance: (v_max_i32 DIFFERENCE (v_sub_u32 b a)) => (v_sad_u32 a b 0);
        distance: (v_cndmask_b32 (v_sub_u32 b a) (v_sub_u32 a b) (v_cmp_gt_u32 a b)) => (v_sad_u32 a b 0);
        distance: (v_cndmask_b32 (v_sub_u32 b a) (v_sub_u32 a b) (v_cmp_ge_u32 a b)) => (v_sad_u32 a b 0);
        // The two sides of a bitwise choice have no bit in common.
        add_choices: (v_add_u32 (v_and_b32 (v_xor_b32 a 0xffff_ffff) c) (v_and_b32 a b)) => (v_bfi_b32 a b c);
        // A number that only records a condition.
        condition_again: (v_cmp_ne_u32 BOOLEAN 0) => c;
        condition_again: (v_cmp_eq_u32 BOOLEAN 1) => c;
        condition_again: (v_cmp_ne_u32 ALL_OR_NOTHING 0) => c;
        select_inverted: (v_cndmask_b32 a b (s_xor_b64 c 0xffff_ffff)) => (v_cndmask_b32 b a c);
        select_inverted: (v_cndmask_b32 a b (s_xor_b32 c 0xffff_ffff)) => (v_cndmask_b32 b a c);
    },
    rules! { Stage::Late;
        distance: (v_cndmask_b32 (v_sub_u32 b a) (v_sub_u32 a b) (v_cmp_gt_i32 a b)) =>
            (v_sub_u32 (v_max_i32 a b) (v_min_i32 a b));
        multiply_add: (v_add_u32 (v_mul_u32_u24 a b) c) => (v_mad_u32_u24 a b c);
        multiply_add: (v_add_u32 (v_mul_i32_i24 a b) c) => (v_mad_i32_i24 a b c);
        multiply_add: (v_add_u32 (v_mul_u32_u24 (u16 a) (u16 b)) c) => (v_mad_u32_u16 a b c);
        multiply_add: (v_add_u32 (v_mul_i32_i24 (i16 a) (i16 b)) c) => (v_mad_i32_i16 a b c);
        multiply_words: (v_mul_u32_u24 (u16 a) (u16 b)) => (v_mad_u32_u16 a b 0);
        multiply_words: (v_mul_i32_i24 (i16 a) (i16 b)) => (v_mad_i32_i16 a b 0);
        multiply_add: (v_pk_add_u16 (v_pk_mul_lo_u16 a b) c) => (v_pk_mad_u16 a b c);
        shift_add: (v_add_u32 (v_lshlrev_b32 b a) c) => (v_lshl_add_u32 a b c);
        shift_add: (v_add_u32 (v_lshlrev_b32 K (u16 a)) c) => (v_mad_u32_u24 a [1 << K] c) if [K < 24];
        xor_add: (v_add_u32 (v_xor_b32 a b) c) => (v_xad_u32 a b c);
        distance_add: (v_add_u32 (v_sad_u32 a b 0) c) => (v_sad_u32 a b c);
        distance_add: (v_add_u32 (v_sad_u16 a b 0) c) => (v_sad_u16 a b c);
        distance_add: (v_add_u32 (v_sad_u8 a b 0) c) => (v_sad_u8 a b c);
        count_add: (v_add_u32 (v_bcnt_u32_b32 a 0) c) => (v_bcnt_u32_b32 a c);
        add_condition: (v_add_u32 BOOLEAN a) => (v_addc_co_u32 0 a c);
        add_condition: (v_sub_u32 a ALL_OR_NOTHING) => (v_addc_co_u32 0 a c);
        subtract_condition: (v_sub_u32 a BOOLEAN) => (v_subbrev_co_u32 0 a c);
        subtract_condition: (v_add_u32 ALL_OR_NOTHING a) => (v_subbrev_co_u32 0 a c);
        add3: (v_add_u32 (v_add_u32 a b) c) => (v_add3_u32 a b c);
        add_shift: (v_lshlrev_b32 c (v_add_u32 a b)) => (v_add_lshl_u32 a b c);
        shift_or: (v_or_b32 (v_lshlrev_b32 b a) c) => (v_lshl_or_b32 a b c);
        funnel: (v_or_b32 (v_lshlrev_b32 K a) (v_lshrrev_b32 L b)) => (v_alignbit_b32 a b L) if [[[K & 31] + [L & 31]] == 32];

        // A byte that is scaled for a table: the shift comes last, where it can select the byte.
        scaled_byte: (v_and_b32 (v_lshrrev_b32 K a) L) => (v_lshlrev_b32 [8 - K] (zext Byte1 a)) if [[K < 8] & [L == [0xff00 >> K]]];
        scaled_byte: (v_and_b32 (v_lshrrev_b32 K a) L) => (v_lshlrev_b32 [16 - K] (zext Byte2 a)) if [[K < 16] & [L == [0xff_0000 >> K]]];
        scaled_byte: (v_and_b32 (v_lshrrev_b32 K a) L) => (v_lshlrev_b32 [24 - K] (zext Byte3 a)) if [[K < 24] & [L == [0xff00_0000 >> K]]];
        scaled_byte: (v_and_b32 (v_lshlrev_b32 K a) L) => (v_lshlrev_b32 K (zext Byte0 a)) if [[K < 32] & [L == [0xff << K]]];
        scaled_word: (v_and_b32 (v_lshrrev_b32 K a) L) => (v_lshlrev_b32 [16 - K] (zext Word1 a)) if [[K < 16] & [L == [0xffff_0000 >> K]]];
        scaled_word: (v_and_b32 (v_lshlrev_b32 K a) L) => (v_lshlrev_b32 K (zext Word0 a)) if [[K < 32] & [L == [0xffff << K]]];
        field: (v_and_b32 (v_lshrrev_b32 b a) L) => (v_bfe_u32 a b [ones L]) if IS_LOW_MASK;
        field: (v_and_b32 (v_ashrrev_i32 K a) L) => (v_bfe_u32 a K [ones L]) if [IS_LOW_MASK & [[[K & 31] + [ones L]] < 33]];
        field: (v_and_b32 (v_add_u32 (v_lshlrev_b32 b 1) 0xffff_ffff) a) => (v_bfe_u32 a 0 b);
        field: (v_and_b32 (v_xor_b32 (v_lshlrev_b32 b 0xffff_ffff) 0xffff_ffff) a) => (v_bfe_u32 a 0 b);
        field: (v_lshrrev_b32 K (v_and_b32 a L)) => (v_bfe_u32 a K [ones [L >> K]])
            if [[[K - 1] < 31] & [[[L >> K] & [[L >> K] + 1]] == 0]];
        field: (v_lshrrev_b32 L (v_lshlrev_b32 K a)) => (v_bfe_u32 a [L - K] [32 - L]) if [[K < [L + 1]] & [[L - 1] < 31]];
        field: (v_ashrrev_i32 L (v_lshlrev_b32 K a)) => (v_bfe_i32 a [L - K] [32 - L]) if [[K < [L + 1]] & [[L - 1] < 31]];
        field: (v_bfe_i32 (v_lshrrev_b32 K a) 0 L) => (v_bfe_i32 a K L) if [[[K & 31] + [L & 31]] < 33];
        low_mask: (v_add_u32 (v_lshlrev_b32 b 1) 0xffff_ffff) => (v_bfm_b32 b 0);
        mask_by_condition: (v_and_b32 ALL_OR_NOTHING a) => (v_cndmask_b32 0 a c);
        scale_condition: (v_lshlrev_b32 K BOOLEAN) => (v_cndmask_b32 0 [1 << K] c) if [K < 7];
    },
    word_comparisons! { i16:
        v_cmp_lt_i32 v_cmp_lt_i16, v_cmp_le_i32 v_cmp_le_i16, v_cmp_gt_i32 v_cmp_gt_i16, v_cmp_ge_i32 v_cmp_ge_i16,
        v_cmp_eq_u32 v_cmp_eq_u16, v_cmp_ne_u32 v_cmp_ne_u16,
    },
    word_comparisons! { u16:
        v_cmp_lt_u32 v_cmp_lt_u16, v_cmp_le_u32 v_cmp_le_u16, v_cmp_gt_u32 v_cmp_gt_u16, v_cmp_ge_u32 v_cmp_ge_u16,
        v_cmp_eq_u32 v_cmp_eq_u16, v_cmp_ne_u32 v_cmp_ne_u16,
    },
];
