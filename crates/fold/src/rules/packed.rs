//! The same operation in every byte, or in both words, of a register.

use super::names::*;

const EVEN: Term = term!(0x00ff_00ff);
const ODD: Term = term!(0xff00_ff00);
const ONES: Term = term!(0x0101_0101);
/// The `v_perm_b32` selector that takes the odd bytes of both sources in turn, starting with the second source.
const INTERLEAVE_ODD: Term = term!(0x0703_0501);
/// The selector that fills each byte with a sign: those of the second source's odd bytes and the first's, in turn.
const SPREAD_SIGNS: Term = term!(0x0b09_0a08);
const LOW_WORDS: Term = term!(0x0504_0100);
/// The even bytes, moved to the top of their words.
const A_RAISED: Term = term!((v_pk_lshlrev_b16 0x8_0008 a));
const B_RAISED: Term = term!((v_pk_lshlrev_b16 0x8_0008 b));

/// A packed word operation is right in the bytes named `$right`; selections do the other two.
macro_rules! by_selection {
    ($packed:ident, $op:ident $extend:ident $first:ident $second:ident) => {
        term!((into $second ($op ($extend $second a) ($extend $second b))
            (into $first ($op ($extend $first a) ($extend $first b)) ($packed a b))))
    };
}

/// The top byte of a word's minimum or maximum does not depend on the bytes below it.
macro_rules! extreme {
    ($range:ident $op:ident $packed:ident $extend:ident) => {{
    const SELECTED: Term = by_selection!($packed, $op $extend Byte0 Byte2);
        rules! { Stage::Lanes(1);
            extreme_of_bytes: ($op ($range a) ($range b)) => SELECTED;
            extreme_of_bytes: ($op ($range a) ($range b)) =>
                (v_perm_b32 ($packed a b) ($packed A_RAISED B_RAISED) INTERLEAVE_ODD);
        }
    }};
}

/// Fills each byte with its top bit.
macro_rules! signs {
    ($x:tt) => {
        term!((v_perm_b32 $x (v_lshlrev_b32 8 $x) SPREAD_SIGNS))
    };
}

// `v_lerp_u8` halves a sum of nine bits, so the carry of a byte addition becomes the top bit.
const A_FLIPPED: Term = term!((v_xor_b32 0x8080_8080 a));
const IS_ABOVE: Term = signs!((v_lerp_u8 a (v_not_b32 b) 0));
const IS_NOT_BELOW: Term = signs!((v_lerp_u8 a (v_not_b32 b) 0xffff_ffff));
const IS_GREATER: Term = signs!((v_lerp_u8 A_FLIPPED (v_xor_b32 0x7f7f_7f7f b) 0));
const IS_NOT_LESS: Term = signs!((v_lerp_u8 A_FLIPPED (v_xor_b32 0x7f7f_7f7f b) 0xffff_ffff));
const DIFFERS: Term = signs!((v_lerp_u8 (v_xor_b32 a b) 0xffff_ffff 0));
const IS_EQUAL: Term = signs!((v_lerp_u8 (v_xnor_b32 a b) 0 0xffff_ffff));
const IS_NEGATIVE: Term = signs!(a);

const A_LESS_B: Term = term!((v_sub_u32 (byte a) (byte b)));
const B_LESS_A: Term = term!((v_sub_u32 (byte b) (byte a)));
/// Complementing both bytes where `a` is the greater leaves no borrow between bytes.
const DISTANCE: Term = term!((v_sub_u32 (v_xor_b32 b IS_ABOVE) (v_xor_b32 a IS_ABOVE)));
const B_FLIPPED: Term = term!((v_xor_b32 0x8080_8080 b));
const SIGNED_AVERAGE_UP: Term = term!((v_xor_b32 0x8080_8080 (v_lerp_u8 A_FLIPPED B_FLIPPED 0xffff_ffff)));
const SIGNED_AVERAGE_DOWN: Term = term!((v_xor_b32 0x8080_8080 (v_lerp_u8 A_FLIPPED B_FLIPPED 0)));
const WORD_AVERAGE_UP: Term = term!((v_sub_u32 (v_or_b32 a b) (v_pk_lshrrev_b16 0x1_0001 (v_xor_b32 a b))));
const SIGNED_WORD_AVERAGE_UP: Term = term!((v_pk_sub_u16 (v_or_b32 a b) (v_pk_ashrrev_i16 0x1_0001 (v_xor_b32 a b))));

const SUM: Term = by_selection!(v_pk_add_u16, v_add_u32 zext Byte1 Byte3);
const DIFFERENCE: Term = by_selection!(v_pk_sub_u16, v_sub_u32 zext Byte1 Byte3);
const PRODUCT: Term = by_selection!(v_pk_mul_lo_u16, v_mul_u32_u24 zext Byte1 Byte3);
const MAXIMUM: Term = by_selection!(v_pk_max_u16, v_max_u32 zext Byte0 Byte2);
const HALF_DIFFERENCE: Term = term!((v_lshrrev_b32 1 (u8 (byte (v_xor_b32 a b)))));
const MASKED_THEN_HALVED: Term = term!((v_lshrrev_b32 1 (v_and_b32 (v_xor_b32 a b) 0xfefe_fefe)));
const HALVED_THEN_MASKED: Term = term!((v_and_b32 (v_lshrrev_b32 1 (v_xor_b32 a b)) 0x7f7f_7f7f));
const K_TWICE: Term = term!([K * 0x1_0001]);

macro_rules! saturating {
    ($packed:ident $x:tt $y:tt) => {
        term!((v_perm_b32 (clamp ($packed $x $y)) (clamp ($packed A_RAISED B_RAISED)) INTERLEAVE_ODD))
    };
}

const SATURATED_SUM: Term = saturating!(v_pk_add_u16 a (v_and_b32 ODD b));
const SATURATED_DIFFERENCE: Term = saturating!(v_pk_sub_u16 a (v_and_b32 ODD b));
const SIGNED_SUM: Term = saturating!(v_pk_add_i16 a (v_and_b32 ODD b));
const SIGNED_DIFFERENCE: Term = saturating!(v_pk_sub_i16 a (v_and_b32 ODD b));
const A_CLAMPED: Term = term!((v_pk_min_u16 (v_pk_max_i16 a 0) EVEN));
const B_CLAMPED: Term = term!((v_pk_min_u16 (v_pk_max_i16 b 0) EVEN));
const LOW_PAIR: Term = term!((v_cvt_pk_i16_i32 (lane 0 a) (lane 1 a)));
const HIGH_PAIR: Term = term!((v_cvt_pk_i16_i32 (lane 2 a) (lane 3 a)));

macro_rules! words {
    ($($op:ident $packed:ident $($range:ident)?,)*) => {
        &[$(words!(@rule $op $packed $($range)?)[0]),*]
    };
    (@rule $op:ident $packed:ident) => {
        rules! { Stage::Lanes(2); pair_words: ($op a b) => ($packed a b); }
    };
    (@rule $op:ident $packed:ident $range:ident) => {
        rules! { Stage::Lanes(2); pair_words: ($op ($range a) ($range b)) => ($packed a b); }
    };
}

pub const RULES: &[&[Rule]] = &[
    extreme!(u8 v_min_u32 v_pk_min_u16 zext),
    extreme!(u8 v_max_u32 v_pk_max_u16 zext),
    extreme!(i8 v_min_i32 v_pk_min_i16 sext),
    extreme!(i8 v_max_i32 v_pk_max_i16 sext),
    rules! { Stage::Lanes(1);
        saturate_bytes: (v_sub_u32 (v_max_u32 (u8 a) (u8 b)) b) => (v_sub_u32 MAXIMUM b);
        average_bytes: (v_add_u32 (byte (v_and_b32 a b)) HALF_DIFFERENCE) => (v_lerp_u8 a b 0);
        average_bytes: (v_sub_u32 (byte (v_or_b32 a b)) HALF_DIFFERENCE) => (v_lerp_u8 a b 0xffff_ffff);
        add_bytes: (v_add_u32 a b) => SUM;
        add_bytes: (v_add_u32 a b) => (v_bfi_b32 EVEN (v_pk_add_u16 a b) (v_pk_add_u16 a (v_and_b32 ODD b)));
        subtract_bytes: (v_sub_u32 a b) => DIFFERENCE;
        subtract_bytes: (v_sub_u32 a b) => (v_bfi_b32 EVEN (v_pk_sub_u16 a b) (v_pk_sub_u16 a (v_and_b32 ODD b)));
        multiply_bytes: (v_mul_u32_u24 a b) => PRODUCT;
        multiply_bytes: (v_mul_u32_u24 a b) =>
            (v_bfi_b32 EVEN (v_pk_mul_lo_u16 a b) (v_pk_mul_lo_u16 (v_and_b32 ODD a) (v_pk_lshrrev_b16 0x8_0008 b)));

        average_bytes: (v_lshrrev_b32 1 (v_add_u32 (v_add_u32 (u8 a) (u8 b)) 1)) => (v_lerp_u8 a b 0xffff_ffff);
        average_bytes: (v_lshrrev_b32 1 (v_add_u32 (v_add_u32 (u8 a) 1) (u8 b))) => (v_lerp_u8 a b 0xffff_ffff);
        average_bytes: (v_lshrrev_b32 1 (v_add_u32 (u8 a) (u8 b))) => (v_lerp_u8 a b 0);

        average_bytes: (v_lshrrev_b32 1 (v_add_u32 (v_add_u32 (i8 a) (i8 b)) 1)) => SIGNED_AVERAGE_UP;
        average_bytes: (v_lshrrev_b32 1 (v_add_u32 (v_add_u32 (i8 a) 1) (i8 b))) => SIGNED_AVERAGE_UP;
        average_bytes: (v_lshrrev_b32 1 (v_add_u32 (i8 a) (i8 b))) => SIGNED_AVERAGE_DOWN;

        shift_bytes: (v_lshlrev_b32 K a) => (v_and_b32 [[[0xff << K] & 0xff] * ONES] (v_lshlrev_b32 K a)) if [K < 8];
        shift_bytes: (v_lshrrev_b32 K (u8 a)) => (v_and_b32 [[0xff >> K] * ONES] (v_lshrrev_b32 K a)) if [K < 8];
        shift_bytes: (v_ashrrev_i32 7 (i8 a)) => IS_NEGATIVE;
        shift_bytes: (v_ashrrev_i32 K (i8 a)) => (into Byte2 (v_ashrrev_i32 K (sext Byte2 a))
            (into Byte0 (v_ashrrev_i32 K (sext Byte0 a)) (v_pk_ashrrev_i16 K_TWICE a))) if [K < 8];
        shift_bytes: (v_ashrrev_i32 K (i8 a)) =>
            (v_perm_b32 (v_pk_ashrrev_i16 K_TWICE a) (v_pk_ashrrev_i16 K_TWICE A_RAISED) INTERLEAVE_ODD) if [K < 8];

        distance_of_bytes: (v_cndmask_b32 B_LESS_A A_LESS_B (v_cmp_gt_u32 (u8 a) (u8 b))) => DISTANCE;
        distance_of_bytes: (v_cndmask_b32 B_LESS_A A_LESS_B (v_cmp_ge_u32 (u8 a) (u8 b))) => DISTANCE;
        distance_of_bytes: (v_sad_u32 (u8 a) (u8 b) 0) => DISTANCE;
        distance_of_bytes: (v_or_b32 (v_max_i32 (v_sub_u32 (u8 a) (u8 b)) 0) (v_max_i32 (v_sub_u32 b a) 0)) => DISTANCE;
        select_bytes: (v_cndmask_b32 d c (v_cmp_eq_u32 (u8 a) (u8 b))) => (v_bfi_b32 IS_EQUAL c d);
        select_bytes: (v_cndmask_b32 d c (v_cmp_gt_u32 (u8 a) (u8 b))) => (v_bfi_b32 IS_ABOVE c d);
        select_bytes: (v_cndmask_b32 d c (v_cmp_ge_u32 (u8 a) (u8 b))) => (v_bfi_b32 IS_NOT_BELOW c d);
        select_bytes: (v_cndmask_b32 d c (v_cmp_gt_i32 (i8 a) (i8 b))) => (v_bfi_b32 IS_GREATER c d);
        select_bytes: (v_cndmask_b32 d c (v_cmp_ge_i32 (i8 a) (i8 b))) => (v_bfi_b32 IS_NOT_LESS c d);
        select_bytes: (v_cndmask_b32 d c (v_cmp_ne_u32 (u8 a) (u8 b))) => (v_bfi_b32 DIFFERS c d);
        select_bytes: (v_cndmask_b32 d c (v_cmp_eq_u32 (u8 a) (u8 b))) => (v_bfi_b32 DIFFERS d c);
        absolute_bytes: (v_max_i32 (i8 a) (v_sub_u32 0 a)) => (v_add_u32 (v_xor_b32 a IS_NEGATIVE) (v_and_b32 ONES IS_NEGATIVE));

        saturate_bytes: (v_min_u32 (v_add_u32 (u8 a) (u8 b)) 0xff) => SATURATED_SUM;
        saturate_bytes: (v_max_i32 (v_sub_u32 (u8 a) (u8 b)) 0) => (v_sub_u32 MAXIMUM b);
        saturate_bytes: (v_max_i32 (v_sub_u32 (u8 a) (u8 b)) 0) => SATURATED_DIFFERENCE;
        saturate_bytes: (clamp (v_sub_u32 (u8 a) (u8 b))) => (v_sub_u32 MAXIMUM b);
        saturate_bytes: (clamp (v_sub_u32 (u8 a) (u8 b))) => SATURATED_DIFFERENCE;
        saturate_bytes: (v_med3_i32 (v_add_u32 (i8 a) (i8 b)) 0xffff_ff80 0x7f) => SIGNED_SUM;
        saturate_bytes: (v_med3_i32 (v_sub_u32 (i8 a) (i8 b)) 0xffff_ff80 0x7f) => SIGNED_DIFFERENCE;
        logic_of_bytes: (v_and_b32 a b) => (v_and_b32 a b);
        logic_of_bytes: (v_or_b32 a b) => (v_or_b32 a b);
        logic_of_bytes: (v_xor_b32 a b) => (v_xor_b32 a b);

        pack_saturated: (v_med3_i32 (v_ashrrev_i32 K a) 0 0xff) =>
            (into Word1 (v_ashr_pk_u8_i32 (lane 2 a) (lane 3 a) K) (v_ashr_pk_u8_i32 (lane 0 a) (lane 1 a) K));
        pack_saturated: (v_med3_i32 a 0 0xff) =>
            (into Word1 (v_ashr_pk_u8_i32 (lane 2 a) (lane 3 a) 0) (v_ashr_pk_u8_i32 (lane 0 a) (lane 1 a) 0));
        pack_saturated: (v_med3_i32 a 0xffff_ff80 0x7f) =>
            (into Word1 (v_ashr_pk_i8_i32 (lane 2 a) (lane 3 a) 0) (v_ashr_pk_i8_i32 (lane 0 a) (lane 1 a) 0));
        pack_saturated: (v_med3_i32 a 0 0xff) => (into Word1 (v_sat_pk_u8_i16 HIGH_PAIR) (v_sat_pk_u8_i16 LOW_PAIR));
        pack_saturated: (v_med3_i32 a 0 0xff) => (v_perm_b32 (v_sat_pk_u8_i16 HIGH_PAIR) (v_sat_pk_u8_i16 LOW_PAIR) LOW_WORDS);
    },
    rules! { Stage::Early;
        average_bytes: (v_add_u32 (v_and_b32 a b) MASKED_THEN_HALVED) => (v_lerp_u8 a b 0);
        average_bytes: (v_add_u32 (v_and_b32 a b) HALVED_THEN_MASKED) => (v_lerp_u8 a b 0);
        average_bytes: (v_sub_u32 (v_or_b32 a b) MASKED_THEN_HALVED) => (v_lerp_u8 a b 0xffff_ffff);
        average_bytes: (v_sub_u32 (v_or_b32 a b) HALVED_THEN_MASKED) => (v_lerp_u8 a b 0xffff_ffff);
    },
    rules! { Stage::Early;
        flip_one_word: (v_perm_b32 a (v_xor_b32 a K) 0x0706_0100) => (v_xor_b32 a [K & 0xffff]);
        flip_one_word: (v_perm_b32 (v_xor_b32 (v_lshrrev_b32 16 a) K) a LOW_WORDS) => (v_xor_b32 a [K << 16]);
        broadcast: (v_mul_lo_u32 (u8 a) ONES) => (v_perm_b32 a a 0);
        broadcast: (v_mul_u32_u24 (u16 a) 0x1_0001) => (v_perm_b32 a a 0x0100_0100);
    },
    rules! { Stage::Late;
        pack_saturated: (v_perm_b32 B_CLAMPED A_CLAMPED 0x0604_0200) => (into Word1 (v_sat_pk_u8_i16 b) (v_sat_pk_u8_i16 a));
        pack_saturated: (v_perm_b32 B_CLAMPED A_CLAMPED 0x0604_0200) => (v_perm_b32 (v_sat_pk_u8_i16 b) (v_sat_pk_u8_i16 a) LOW_WORDS);
        mask_again: (v_bfi_b32 a 0xffff_ffff 0) => a;
    },
    words! {
        v_add_u32 v_pk_add_u16, v_sub_u32 v_pk_sub_u16, v_mul_u32_u24 v_pk_mul_lo_u16,
        v_min_u32 v_pk_min_u16 u16, v_max_u32 v_pk_max_u16 u16, v_min_i32 v_pk_min_i16 i16, v_max_i32 v_pk_max_i16 i16,
        v_and_b32 v_and_b32, v_or_b32 v_or_b32, v_xor_b32 v_xor_b32,
        v_add_f16 v_pk_add_f16, v_mul_f16 v_pk_mul_f16, v_min_f16 v_pk_min_f16, v_max_f16 v_pk_max_f16,
        v_min_num_f16 v_pk_min_num_f16, v_max_num_f16 v_pk_max_num_f16,
    },
    rules! { Stage::Lanes(2);
        average_words: (v_lshrrev_b32 1 (v_add_u32 (v_add_u32 (u16 a) (u16 b)) 1)) => WORD_AVERAGE_UP;
        average_words: (v_lshrrev_b32 1 (v_add_u32 (v_add_u32 (u16 a) 1) (u16 b))) => WORD_AVERAGE_UP;
        average_words: (v_lshrrev_b32 1 (v_add_u32 (v_add_u32 (i16 a) (i16 b)) 1)) => SIGNED_WORD_AVERAGE_UP;
        average_words: (v_lshrrev_b32 1 (v_add_u32 (v_add_u32 (i16 a) 1) (i16 b))) => SIGNED_WORD_AVERAGE_UP;
        average_words: (v_lshrrev_b32 1 (v_add_u32 (u16 a) (u16 b))) =>
            (v_add_u32 (v_and_b32 a b) (v_pk_lshrrev_b16 0x1_0001 (v_xor_b32 a b)));
        average_words: (v_lshrrev_b32 1 (v_add_u32 (i16 a) (i16 b))) =>
            (v_pk_add_u16 (v_and_b32 a b) (v_pk_ashrrev_i16 0x1_0001 (v_xor_b32 a b)));
        pair_words: (v_sub_f16 a b) => (v_pk_add_f16 a (- b));
        pair_words: (v_fma_f16 a b c) => (v_pk_fma_f16 a b c);
        pair_words: (v_lshlrev_b32 K a) => (v_pk_lshlrev_b16 K_TWICE a) if [K < 16];
        pair_words: (v_lshrrev_b32 K (u16 a)) => (v_pk_lshrrev_b16 K_TWICE a) if [K < 16];
        pair_words: (v_ashrrev_i32 K (i16 a)) => (v_pk_ashrrev_i16 K_TWICE a) if [K < 16];
        select_words: (v_cndmask_b32 a b c) => (into Word1 (v_cndmask_b16 (lane 1 a) (lane 1 b) (lane 1 c))
            (v_cndmask_b16 (lane 0 a) (lane 0 b) (lane 0 c)));
        // The selections read the whole registers, so that neither has to take them apart.
        select_words: (v_cndmask_b32 a b c) =>
            (into Word1 (v_cndmask_b16 (zext Word1 a) (zext Word1 b) (lane 1 c)) (v_cndmask_b32 a b (lane 0 c)));
        select_words: (v_cndmask_b32 a b c) =>
            (v_perm_b32 (v_cndmask_b32 a b (lane 1 c)) (v_cndmask_b32 a b (lane 0 c)) 0x0706_0100);
        pack_saturated: (v_med3_i32 a 0xffff_8000 0x7fff) => LOW_PAIR;
        pack_saturated: (v_min_u32 a 0xffff) => (v_cvt_pk_u16_u32 (lane 0 a) (lane 1 a));
        pack_halves: (v_cvt_f16_f32 (v_fma_f32 a b c)) =>
            (keeping (v_fma_mixhi_f16 (lane 1 a) (lane 1 b) (lane 1 c)) (v_fma_mixlo_f16 (lane 0 a) (lane 0 b) (lane 0 c)));
        pack_halves: (v_cvt_pk_bf16_f32 a b) => (v_cvt_pk_bf16_f32 (lane 0 a) (lane 1 a));
        pack_halves: (v_cvt_f16_f32 a) => (v_cvt_pk_f16_f32 (lane 0 a) (lane 1 a));
        pack_halves: (v_cvt_f16_f32 (v_mul_f32 a b)) =>
            (keeping (v_fma_mixhi_f16 (lane 1 a) (lane 1 b) 0x8000_0000) (v_fma_mixlo_f16 (lane 0 a) (lane 0 b) 0x8000_0000));
    },
];
