//! Float arithmetic as the hardware does it in a given mode.

use crate::bits::Bits;
use crate::evaluate::Lane;
use crate::{Domain, FloatOp, Format, Opaque, Rounding};

/// The parts of the `MODE` register that results depend on. Rounding is always to nearest even.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mode {
    pub keeps_f32_denormals: bool,
    pub keeps_f16_f64_denormals: bool,
    /// Minimum and maximum turn a signalling NaN into a quiet one, and `omod` does nothing.
    pub ieee: bool,
    /// `clamp` takes NaN to zero.
    pub dx10_clamp: bool,
    /// Conversions to eight-bit floats saturate.
    pub fp16_overflow: bool,
}

impl Mode {
    /// The mode of compute kernels.
    pub const fn new(keeps_f32_denormals: bool, keeps_f16_f64_denormals: bool) -> Self {
        Self { keeps_f32_denormals, keeps_f16_f64_denormals, ieee: true, dx10_clamp: true, fp16_overflow: false }
    }

    pub(crate) const fn keeps_denormals(self, width: u32) -> bool {
        if width == 32 { self.keeps_f32_denormals } else { self.keeps_f16_f64_denormals }
    }
}

impl Default for Mode {
    fn default() -> Self {
        Self::new(true, true)
    }
}

/// What a minimum or maximum makes of one NaN.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Nans {
    /// It takes the other operand, unless the NaN is signalling and the mode is IEEE.
    QuietOnesLose,
    Lose,
    Win,
}

/// A value seen as a float of its own width.
impl<D: Domain> Bits<'_, D> {
    pub(crate) fn format(self) -> Format {
        Format::of_width(self.width())
    }

    pub(crate) fn real(self, value: f64) -> Self {
        self.number(self.format().encode(value))
    }

    pub(crate) fn negated(self) -> Self {
        self ^ self.format().sign_bit()
    }

    pub(crate) fn magnitude(self) -> Self {
        self & !self.format().sign_bit()
    }

    pub(crate) fn is_zero(self) -> Self {
        self.magnitude().equals(0)
    }

    pub(crate) fn is_nan(self) -> Self {
        self.number(self.format().infinity()).less(self.magnitude(), false)
    }

    pub(crate) fn is_signalling(self) -> Self {
        self.is_nan() & (self & self.format().quiet_bit()).equals(0)
    }

    pub(crate) fn is_zero_or_denormal(self) -> Self {
        (self & self.format().infinity()).equals(0)
    }

    pub(crate) fn without_denormals(self) -> Self {
        self.is_zero_or_denormal().select(self & self.format().sign_bit(), self)
    }

    pub(crate) fn float_less(self, other: Self) -> Self {
        self.float(FloatOp::Less, &[other])
    }

    pub(crate) fn float_equals(self, other: Self) -> Self {
        self.float(FloatOp::Equal, &[other])
    }

    pub(crate) fn converted(self, width: u32, rounding: Rounding) -> Self {
        self.float(FloatOp::Resize { width, rounding }, &[])
    }

    pub(crate) fn rounded(self, rounding: Rounding) -> Self {
        self.float(FloatOp::RoundToIntegral(rounding), &[])
    }

    pub(crate) fn truncated_to(self, width: u32, signed: bool) -> Self {
        self.float(FloatOp::ToInteger { width, signed }, &[])
    }
}

impl<'d, D: Domain> Lane<'d, D> {
    pub(crate) fn flush(&self, x: Bits<'d, D>) -> Bits<'d, D> {
        if self.mode.keeps_denormals(x.width()) { x } else { x.without_denormals() }
    }

    pub(crate) fn arithmetic<const N: usize>(&self, op: FloatOp, args: [Bits<'d, D>; N]) -> Bits<'d, D> {
        let args = args.map(|arg| self.flush(arg));
        self.flush(args[0].float(op, &args[1..]))
    }

    pub(crate) fn resized(&self, x: Bits<'d, D>, width: u32, rounding: Rounding) -> Bits<'d, D> {
        self.arithmetic(FloatOp::Resize { width, rounding }, [x])
    }

    /// It rounds twice, and has no denormals in any mode.
    pub(crate) fn unfused(&self, args: [Bits<'d, D>; 3]) -> Bits<'d, D> {
        let [a, b, c] = args.map(Bits::without_denormals);
        a.float(FloatOp::Mul, &[b]).without_denormals().float(FloatOp::Add, &[c]).without_denormals()
    }

    /// In single precision these have no denormals in any mode.
    pub(crate) fn transcendental(&self, function: Opaque, x: Bits<'d, D>) -> Bits<'d, D> {
        let flush = |x: Bits<'d, D>| if x.width() == 32 { x.without_denormals() } else { self.flush(x) };
        flush(flush(x).opaque(function, x.width(), &[]))
    }

    /// Negative zero is below positive zero.
    pub(crate) fn extreme(&self, is_maximum: bool, nans: Nans, a: Bits<'d, D>, b: Bits<'d, D>) -> Bits<'d, D> {
        let (a, b) = (self.flush(a), self.flush(b));
        let (a_wins, tie) = if is_maximum { (b.float_less(a), a & b) } else { (a.float_less(b), a | b) };
        let (a_is_nan, b_is_nan) = (a.is_nan(), b.is_nan());
        let number = a.float_equals(b).select(tie, (a_wins | b_is_nan).select(a, b));
        let gives_nan = match nans {
            Nans::Win => a_is_nan | b_is_nan,
            Nans::QuietOnesLose if self.mode.ieee => a_is_nan & b_is_nan | a.is_signalling() | b.is_signalling(),
            Nans::QuietOnesLose | Nans::Lose => a_is_nan & b_is_nan,
        };
        gives_nan.select(a_is_nan.select(a, b) | a.format().quiet_bit(), number)
    }

    /// With a NaN among them, the least of the three.
    pub(crate) fn median(&self, nans: Nans, [a, b, c]: [Bits<'d, D>; 3]) -> Bits<'d, D> {
        let (min, max) = (|a, b| self.extreme(false, nans, a, b), |a, b| self.extreme(true, nans, a, b));
        let highest = max(max(a, b), c);
        let is_highest = |x| highest.float_equals(self.flush(x));
        let middle = is_highest(a).select(max(b, c), is_highest(b).select(max(a, c), max(a, b)));
        (a.is_nan() | b.is_nan() | c.is_nan()).select(min(min(a, b), c), middle)
    }

    /// Applies `omod` and `clamp`.
    pub(crate) fn with_output_modifiers(&self, mut x: Bits<'d, D>) -> Bits<'d, D> {
        let has_mode_bits = self.has_mode_bits();
        if self.inst.output_scale != 0 && !(has_mode_bits && (self.mode.ieee || self.mode.keeps_denormals(x.width()))) {
            let factor = [1.0, 2.0, 4.0, 0.5][usize::from(self.inst.output_scale & 3)];
            let scaled = x.float(FloatOp::Mul, &[x.real(factor)]);
            x = scaled.is_zero_or_denormal().select(x.number(0), scaled);
        }
        if !self.clamps {
            return x;
        }
        let (zero, one) = (x.number(0), x.real(1.0));
        let clamped = zero.float_less(x).select(x.min(one, false), zero);
        if self.mode.dx10_clamp || !has_mode_bits { clamped } else { x.is_nan().select(x, clamped) }
    }
}
