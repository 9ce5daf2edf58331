//! Integer arithmetic on the scalar unit. These rules apply only where nothing reads the SCC of the result.

use super::integer::IS_LOW_MASK;
use super::names::*;

pub const RULES: &[&[Rule]] = &[rules! { Stage::Late;
    shift_add: (s_add_i32 (s_lshl_b32 a 1) b) => (s_lshl1_add_u32 a b);
    shift_add: (s_add_i32 (s_lshl_b32 a 2) b) => (s_lshl2_add_u32 a b);
    shift_add: (s_add_i32 (s_lshl_b32 a 3) b) => (s_lshl3_add_u32 a b);
    shift_add: (s_add_i32 (s_lshl_b32 a 4) b) => (s_lshl4_add_u32 a b);
    low_mask: (s_add_i32 (s_lshl_b32 1 b) 0xffff_ffff) => (s_bfm_b32 b 0);
    field: (s_and_b32 (s_lshr_b32 a K) L) => (s_bfe_u32 a [[K & 31] | [[ones L] << 16]]) if IS_LOW_MASK;
    field: (s_lshr_b32 (s_and_b32 a L) K) => (s_bfe_u32 a [K | [[ones [L >> K]] << 16]])
        if [[[K - 1] < 31] & [[[L >> K] & [[L >> K] + 1]] == 0]];
    field: (s_lshr_b32 (s_lshl_b32 a K) L) => (s_bfe_u32 a [[L - K] | [[32 - L] << 16]]) if [[K < [L + 1]] & [L < 32]];
    field: (s_ashr_i32 (s_lshl_b32 a K) L) => (s_bfe_i32 a [[L - K] | [[32 - L] << 16]]) if [[K < [L + 1]] & [L < 32]];
    field: (s_sext_i32_i8 (s_lshr_b32 a K)) => (s_bfe_i32 a [K | 0x8_0000]) if [K < 25];
    field: (s_sext_i32_i16 (s_lshr_b32 a K)) => (s_bfe_i32 a [K | 0x10_0000]) if [K < 17];
    pack_words: (s_or_b32 (s_lshr_b32 a 16) (s_and_b32 b 0xffff_0000)) => (s_pack_hh_b32_b16 a b);
    pack_words: (s_or_b32 (s_and_b32 a 0xffff) (s_and_b32 b 0xffff_0000)) => (s_pack_lh_b32_b16 a b);
    pack_words: (s_or_b32 (s_and_b32 a 0xffff) (s_lshl_b32 b 16)) => (s_pack_ll_b32_b16 a b);
    pack_words: (s_or_b32 (u16 a) (s_lshl_b32 b 16)) => (s_pack_ll_b32_b16 a b);
    pack_words: (s_or_b32 (u16 a) (s_and_b32 b 0xffff_0000)) => (s_pack_lh_b32_b16 a b);
    absolute: (s_max_i32 a (s_sub_i32 0 a)) => (s_abs_i32 a);
    distance: (s_abs_i32 (s_sub_i32 a b)) => (s_absdiff_i32 a b);
}];
