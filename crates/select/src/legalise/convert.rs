//! Conversions between integers and the float types, each rounded once.

use wavefold_ir::{Kind, Type};
use wavefold_isa::Op::*;

use super::Legaliser;
use super::float::{FMA, MUL, TRUNC, outcome};
use crate::graph::Binary::*;
use crate::graph::{Flags, Ref};

impl Legaliser<'_> {
    pub(super) fn convert_float(&mut self, from: Type, to: Type, value: Ref, flags: Flags) -> Ref {
        let op = match (from.kind, to.kind) {
            _ if from == to => return value,
            (Kind::BFloat, Kind::Float) => return self.widen_bfloat(value),
            (Kind::Float, Kind::BFloat) => return self.round_to_bfloat(value),
            (Kind::Half, Kind::Float) => v_cvt_f32_f16,
            (Kind::Float, Kind::Half) => v_cvt_f16_f32,
            (Kind::Float, _) => v_cvt_f64_f32,
            (_, Kind::Float) => v_cvt_f32_f64,
            _ => {
                let single = match from.kind {
                    Kind::Double => self.round_to_odd_float(value),
                    _ => self.convert_float(from, Type::FLOAT, value, flags),
                };
                return self.convert_float(Type::FLOAT, to, single, flags);
            }
        };
        self.graph.modified(op, flags, &[value], &[])
    }

    fn widen_bfloat(&mut self, value: Ref) -> Ref {
        let zero = self.graph.constant(0);
        self.graph.pack(&[zero, value], 2)
    }

    fn round_to_bfloat(&mut self, value: Ref) -> Ref {
        if self.supports(v_cvt_pk_bf16_f32) {
            return self.graph.pure(v_cvt_pk_bf16_f32, &[value, value]);
        }
        let top = self.graph.binary_with(LShr, value, 16);
        let is_odd = self.graph.zero_extend(top, 1);
        let nudged = self.graph.binary(Add, value, is_odd);
        let rounded = self.graph.binary_with(Add, nudged, 0x7fff);
        let (is_nan, nan) =
            (self.float_test(outcome::UNORDERED, Type::FLOAT, value, value), self.quiet_nan(Type::FLOAT));
        let result = self.graph.select(is_nan, nan, rounded);
        self.graph.binary_with(LShr, result, 16)
    }

    /// An inexact result gets an odd last bit, so that rounding it again to fewer bits is as good as rounding once.
    fn round_to_odd_float(&mut self, value: Ref) -> Ref {
        let nearest = self.graph.pure(v_cvt_f32_f64, &[value]);
        let back = self.graph.pure(v_cvt_f64_f32, &[nearest]);
        let [size, rounded_size] = [value, back].map(|number| self.absolute_float(Type::DOUBLE, number));
        let went_up = self.float_test(outcome::LESS, Type::DOUBLE, size, rounded_size);
        let is_inexact = self.float_test(outcome::LESS | outcome::GREATER, Type::DOUBLE, value, back);
        let [excess, sticky] = [went_up, is_inexact].map(|condition| self.graph.select_between(condition, 1, 0));
        let truncated = self.graph.binary(Sub, nearest, excess);
        self.graph.binary(Or, truncated, sticky)
    }

    pub(super) fn float_to_integer(&mut self, from: Type, bits: u32, is_signed: bool, value: Ref) -> Ref {
        if from.kind == Kind::Half && (2..=16).contains(&bits) {
            return self.graph.pure(if is_signed { v_cvt_i16_f16 } else { v_cvt_u16_f16 }, &[value]);
        }
        let ty = if from.kind == Kind::Double { from } else { Type::FLOAT };
        let value = self.convert_float(from, ty, value, Flags::empty());
        if bits <= 32 || from.kind == Kind::Half {
            let dword = self.float_to_dword(ty, is_signed, value);
            return self.resize(dword, 32, bits, is_signed);
        }
        // Peels dwords off from the top; each step is exact. A double has the digits to do that to a negative pair too.
        let goes_down = is_signed && ty == Type::DOUBLE && bits <= 64;
        let mut rest = match is_signed {
            true if goes_down => self.float_op(TRUNC, ty, Flags::empty(), &[value]),
            true => self.absolute_float(ty, value),
            false => value,
        };
        let mut parts = vec![self.graph.constant(0); bits.div_ceil(32) as usize];
        for place in (1..parts.len().min(if ty == Type::FLOAT { 4 } else { 32 })).rev() {
            let weight = 2f64.powi(32 * place as i32);
            let (down, minus_up) = (self.typed_constant(ty, weight.recip()), self.typed_constant(ty, -weight));
            let scaled = self.float_op(MUL, ty, Flags::empty(), &[rest, down]);
            let digit = if goes_down {
                self.graph.pure(v_floor_f64, &[scaled])
            } else {
                self.float_op(TRUNC, ty, Flags::empty(), &[scaled])
            };
            parts[place] = self.float_to_dword(ty, goes_down, digit);
            rest = self.float_op(FMA, ty, Flags::empty(), &[digit, minus_up, rest]);
        }
        parts[0] = self.float_to_dword(ty, false, rest);
        let result = self.graph.tuple(&parts);
        if !is_signed || goes_down {
            return result;
        }
        let sign = self.graph.binary_with(AShr, self.graph.part(value, ty.bits() / 64), 31);
        parts.fill(sign);
        let sign = self.graph.tuple(&parts);
        self.negate_if(result, sign)
    }

    /// Saturates, and gives 0 for NaN.
    pub(super) fn float_to_dword(&mut self, ty: Type, is_signed: bool, value: Ref) -> Ref {
        let ops = [[v_cvt_u32_f32, v_cvt_i32_f32], [v_cvt_u32_f64, v_cvt_i32_f64]];
        self.graph.pure(ops[usize::from(ty.kind == Kind::Double)][usize::from(is_signed)], &[value])
    }

    /// `fptosi.sat` and `fptoui.sat`.
    pub(super) fn float_to_integer_saturating(&mut self, from: Type, bits: u32, is_signed: bool, value: Ref) -> Ref {
        let ty = if from.kind == Kind::Double { from } else { Type::FLOAT };
        let value = self.convert_float(from, ty, value, Flags::empty());
        let (width, magnitude) = (bits.next_multiple_of(32), bits - u32::from(is_signed));
        let (most, all, zero) =
            (self.low_ones(width, magnitude), self.low_ones(width, width), self.integer_constant(width, 0));
        let least = if is_signed { self.arithmetic(Xor, most, all) } else { zero };
        let mut result = self.float_to_integer(ty, width, is_signed, value);
        if bits < 32 {
            result = self.graph.binary(if is_signed { SMin } else { UMin }, result, most);
            result = self.graph.binary(if is_signed { SMax } else { UMax }, result, least);
        } else if bits > 32 {
            let limit = 2f64.powi(magnitude as i32);
            let sides = [
                (outcome::GREATER | outcome::EQUAL, limit, most),
                (outcome::LESS | outcome::EQUAL, if is_signed { -limit } else { 0.0 }, least),
                (outcome::UNORDERED, 0.0, zero),
            ];
            for (outcomes, bound, replacement) in sides {
                let is_outside = self.test_against(outcomes, ty, value, bound);
                result = self.graph.select(is_outside, replacement, result);
            }
        }
        self.resize(result, width, bits, false)
    }

    pub(super) fn integer_to_float(&mut self, bits: u32, to: Type, is_signed: bool, value: Ref) -> Ref {
        if bits == 1 {
            let (one, zero) =
                (self.typed_constant(to, if is_signed { -1.0 } else { 1.0 }), self.typed_constant(to, 0.0));
            return self.graph.select(value, one, zero);
        }
        let mut value = self.extend(value, bits, is_signed);
        if bits <= 16 && to.kind == Kind::Half {
            return self.graph.pure(if is_signed { v_cvt_f16_i16 } else { v_cvt_f16_u16 }, &[value]);
        }
        let mut width = bits.next_multiple_of(32);
        if width == 64
            && if is_signed { self.graph.is_sign_extended(value) } else { self.graph.is_zero_extended(value) }
        {
            (value, width) = (self.graph.part(value, 0), 32);
        }
        // An integer that a float rounds is beyond the range of halves, but not of bfloats.
        let rounds_twice = to.kind == Kind::BFloat && (width > 32 || self.graph.known(value).signed_bits > 24);
        let ty = if to.kind == Kind::Double || rounds_twice { Type::DOUBLE } else { Type::FLOAT };
        let number = match width {
            32 => self.dword_to_float(ty, is_signed, value),
            64 if to.kind == Kind::Double => self.pair_to_double(is_signed, value),
            _ => self.long_to_float(ty, to.kind == Kind::Double, is_signed, width, value),
        };
        self.convert_float(ty, to, number, Flags::empty())
    }

    fn dword_to_float(&mut self, ty: Type, is_signed: bool, value: Ref) -> Ref {
        let ops = [[v_cvt_f32_u32, v_cvt_f32_i32], [v_cvt_f64_u32, v_cvt_f64_i32]];
        let is_signed = is_signed && !self.graph.known(value).is_not_negative();
        self.graph.pure(ops[usize::from(ty.kind == Kind::Double)][usize::from(is_signed)], &[value])
    }

    pub(super) fn pair_to_double(&mut self, is_signed: bool, pair: Ref) -> Ref {
        let [low, high] = self.graph.halves(pair);
        let (low, high) =
            (self.dword_to_float(Type::DOUBLE, false, low), self.dword_to_float(Type::DOUBLE, is_signed, high));
        let weight = self.typed_constant(Type::DOUBLE, 2f64.powi(32));
        self.graph.pure(v_fma_f64, &[high, weight, low])
    }

    /// Converts the top dword or pair of the normalised magnitude, with a sticky bit for all below it.
    fn long_to_float(&mut self, ty: Type, keeps_pair: bool, is_signed: bool, width: u32, value: Ref) -> Ref {
        let magnitude = if is_signed { self.absolute(width, value) } else { value };
        let kept = if keeps_pair { 2 } else { 1 };
        let spare = width - 32 * kept as u32;
        let leading = self.graph.tuple(&self.graph.parts(magnitude)[kept..]);
        let count = self.count_zeros(true, spare, leading, true);
        let normal = self.shift(Shl, magnitude, count);
        let mut parts = self.graph.parts(normal);
        let first_kept = parts.len() - kept;
        let dropped = parts[..first_kept].iter().fold(parts[0], |any, &part| self.graph.binary(Or, any, part));
        let sticky = self.graph.binary_with(UMin, dropped, 1);
        parts[first_kept] = self.graph.binary(Or, parts[first_kept], sticky);
        let top = self.graph.tuple(&parts[first_kept..]);
        let number = if keeps_pair { self.pair_to_double(false, top) } else { self.dword_to_float(ty, false, top) };
        let spare = self.graph.constant(spare);
        let exponent = self.graph.binary(Sub, spare, count);
        let scaled = self.scale_float(ty, number, 32, exponent);
        if !is_signed {
            return scaled;
        }
        let sign = self.graph.part(value, width / 32 - 1);
        let sign = self.graph.tuple(&[sign; 2][..ty.bits() as usize / 32]);
        self.copy_sign(ty, scaled, sign)
    }
}
