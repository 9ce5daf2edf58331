//! Float arithmetic and conversions. Two results count as equal if both are NaN.

use super::names::*;

macro_rules! fusion {
    ($needs:ident: $mul:ident $add:ident $($sub:ident)? => $fma:ident) => {
        rules! { Stage::Late;
            fuse: ($add ($mul a b) c) => ($fma a b c) needs $needs;
            fuse: ($add (- ($mul a b)) c) => ($fma (- a) b c) needs $needs;
            $(
                fuse: ($sub ($mul a b) c) => ($fma a b (- c)) needs $needs;
                fuse: ($sub (- ($mul a b)) c) => ($fma (- a) b (- c)) needs $needs;
                fuse: ($sub c ($mul a b)) => ($fma (- a) b c) needs $needs;
                fuse: ($sub c (- ($mul a b))) => ($fma a b c) needs $needs;
            )?
        }
    };
}

/// A negation that no user could take as a modifier goes into what it negates. `x + -x` is +0 whatever the sign of
/// `x`, so a sum needs leave to change the sign of a zero.
macro_rules! negation {
    ($sign:literal: $mul:ident $add:ident $fma:ident $($sub:ident)?) => {
        rules! { Stage::Late;
            negate_product: (v_xor_b32 ($mul a b) $sign) => ($mul a (- b));
            negate_sum: (v_xor_b32 ($add a b) $sign) => ($add (- a) (- b)) needs NO_SIGNED_ZEROS;
            negate_sum: (v_xor_b32 ($fma a b c) $sign) => ($fma a (- b) (- c)) needs NO_SIGNED_ZEROS;
            $(negate_sum: (v_xor_b32 ($sub a b) $sign) => ($sub b a) needs NO_SIGNED_ZEROS;)?
        }
    };
}

/// `max(min(x, high), low)` takes NaN to `high`, and the median takes it to `low`.
macro_rules! extremes {
    ($bounds:ident: $min:ident $max:ident $min3:ident $max3:ident $med3:ident $minmax:ident $maxmin:ident) => {
        rules! { Stage::Late;
            median: ($min ($max a K) L) => ($med3 a K L) if $bounds;
            median: ($max ($min a L) K) => ($med3 a K L) if $bounds needs NO_NANS;
            min3: ($min ($min a b) c) => ($min3 a b c);
            max3: ($max ($max a b) c) => ($max3 a b c);
            min_then_max: ($max ($min a b) c) => ($minmax a b c);
            max_then_min: ($min ($max a b) c) => ($maxmin a b c);
        }
    };
}

/// Whether `K` is a number below `L`, and `L` a positive normal number.
const SINGLE_BOUNDS: Term =
    term!([[[K signed_less L] & [[L - 0x80_0000] < 0x7f00_0001]] & [[K & 0x7fff_ffff] < 0x7f80_0001]]);
const HALF_BOUNDS: Term =
    term!([[[[K << 16] signed_less [L << 16]] & [[L - 0x400] < 0x7801]] & [[K & 0x7fff] < 0x7c01]]);

pub const RULES: &[&[Rule]] = &[
    // `v_mad_f32` rounds twice, so it needs no leave to contract, but it has no denormals.
    fusion!(F32_FLUSH: v_mul_f32 v_add_f32 v_sub_f32 => v_mad_f32),
    fusion!(CONTRACT: v_mul_f32 v_add_f32 v_sub_f32 => v_fma_f32),
    fusion!(CONTRACT: v_mul_f16 v_add_f16 v_sub_f16 => v_fma_f16),
    fusion!(CONTRACT: v_mul_f64 v_add_f64 => v_fma_f64),
    fusion!(CONTRACT: v_pk_mul_f16 v_pk_add_f16 => v_pk_fma_f16),
    fusion!(CONTRACT: v_pk_mul_f32 v_pk_add_f32 => v_pk_fma_f32),
    negation!(0x8000_0000: v_mul_f32 v_add_f32 v_fma_f32 v_sub_f32),
    negation!(0x8000: v_mul_f16 v_add_f16 v_fma_f16 v_sub_f16),
    negation!(0x8000_8000: v_pk_mul_f16 v_pk_add_f16 v_pk_fma_f16),
    extremes!(SINGLE_BOUNDS: v_min_f32 v_max_f32 v_min3_f32 v_max3_f32 v_med3_f32 v_minmax_f32 v_maxmin_f32),
    extremes!(HALF_BOUNDS: v_min_f16 v_max_f16 v_min3_f16 v_max3_f16 v_med3_f16 v_minmax_f16 v_maxmin_f16),
    extremes!(SINGLE_BOUNDS:
        v_min_num_f32 v_max_num_f32 v_min3_num_f32 v_max3_num_f32 v_med3_num_f32 v_minmax_num_f32 v_maxmin_num_f32),
    extremes!(HALF_BOUNDS:
        v_min_num_f16 v_max_num_f16 v_min3_num_f16 v_max3_num_f16 v_med3_num_f16 v_minmax_num_f16 v_maxmin_num_f16),
    rules! { Stage::Early;
        // A single holds every 16-bit integer, so only the last step rounds.
        word_to_half: (v_cvt_f16_f32 (v_cvt_f32_u32 (u16 a))) => (v_cvt_f16_u16 a);
        word_to_half: (v_cvt_f16_f32 (v_cvt_f32_i32 (i16 a))) => (v_cvt_f16_i16 a);
    },
    rules! { Stage::Late;
        min3: (v_minimum_f32 (v_minimum_f32 a b) c) => (v_minimum3_f32 a b c);
        max3: (v_maximum_f32 (v_maximum_f32 a b) c) => (v_maximum3_f32 a b c);
        floor_to_integer: (v_cvt_i32_f32 (v_floor_f32 a)) => (v_cvt_flr_i32_f32 a);
        narrow_result: (v_cvt_f16_f32 (v_fma_f32 a b c)) => (v_fma_mixlo_f16 a b c);
        narrow_result: (v_cvt_f16_f32 (v_add_f32 (v_mul_f32 a b) c)) => (v_fma_mixlo_f16 a b c) needs CONTRACT;
        // The addend that changes no product is -0.
        narrow_result: (v_cvt_f16_f32 (v_mul_f32 a b)) => (v_fma_mixlo_f16 a b 0x8000_0000);
        narrow_result: (v_cvt_f16_f32 (v_add_f32 a b)) => (v_fma_mixlo_f16 a 0x3f80_0000 b);
    },
];
