//! Comparisons, of both units. Their names spell out what they test, as in `v_cmp_nlt_f32` and `s_cmpk_lg_u32`.

use wavefold_isa::{Immediate, Op};

use crate::Domain;
use crate::bits::Bits;
use crate::evaluate::Lane;

impl<'d, D: Domain> Lane<'d, D> {
    pub(crate) fn compare(&self, op: Op, a: Bits<'d, D>, b: Bits<'d, D>) -> Option<Bits<'d, D>> {
        let mut words = op.name().as_bytes().split(|&letter| letter == b'_').skip(1);
        let (predicate, ty) = match words.next()? {
            b"bitcmp0" => return Some(!(a >> a.shift_amount(b)).low(1)),
            b"bitcmp1" => return Some((a >> a.shift_amount(b)).low(1)),
            b"cmp" | b"cmpx" | b"cmpk" => (words.next()?, words.next()?[0]),
            _ => return None,
        };
        if predicate == b"class" {
            return Some(is_in_class(a, b));
        }
        let (a, b) = match op.info().immediate {
            Immediate::None if ty == b'f' => (self.flush(a), self.flush(b)),
            Immediate::None => (a, b),
            _ => (a, self.constant(16, self.inst.imm as u64).resize(32, ty == b'i')),
        };
        let less = |a: Bits<'d, D>, b| if ty == b'f' { a.float_less(b) } else { a.less(b, ty == b'i') };
        let equal = || if ty == b'f' { a.float_equals(b) } else { a.equals(b) };
        let (is_inverted, predicate) = match predicate {
            b"t" | b"tru" => (true, &b"f"[..]),
            b"o" => (true, &b"u"[..]),
            b"ne" => (true, &b"eq"[..]),
            [b'n', rest @ ..] => (true, rest),
            _ => (false, predicate),
        };
        let holds = match predicate {
            b"f" => self.constant(1, 0),
            b"u" => a.is_nan() | b.is_nan(),
            b"eq" => equal(),
            b"lt" => less(a, b),
            b"gt" => less(b, a),
            b"le" => less(a, b) | equal(),
            b"ge" => less(b, a) | equal(),
            b"lg" => less(a, b) | less(b, a),
            _ => return None,
        };
        Some(if is_inverted { !holds } else { holds })
    }
}

/// The mask's bits stand for signalling NaN, quiet NaN, and then from negative to positive infinity: infinite,
/// normal, denormal and zero, and the same in reverse.
fn is_in_class<'d, D: Domain>(x: Bits<'d, D>, mask: Bits<'d, D>) -> Bits<'d, D> {
    let bit = |index| mask.field(index, 1);
    let by_sign = |size: u32| x.sign().select(bit(5 - size), bit(6 + size));
    let finite = x.is_zero().select(by_sign(0), x.is_zero_or_denormal().select(by_sign(1), by_sign(2)));
    let number = x.magnitude().equals(x.format().infinity()).select(by_sign(3), finite);
    x.is_nan().select(x.is_signalling().select(bit(0), bit(1)), number)
}
