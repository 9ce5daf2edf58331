//! The logic instructions, as functions of truth tables. The build script reads this file too.

/// The truth tables of the three inputs, as `v_bitop3_b32` numbers them.
pub const INPUTS: [u8; 3] = [0xf0, 0xcc, 0xaa];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gate {
    And,
    Or,
    Xor,
    Not,
    Xnor,
    AndNot,
    OrNot,
    Nand,
    Nor,
    Choose,
    AndOr,
    Or3,
    Xor3,
}

/// The gates of the scalar unit, and then those of ever richer vector units.
pub const GATE_SETS: [&[Gate]; 5] = {
    use Gate::*;
    [
        &[Not, And, Or, Xor, Xnor, AndNot, OrNot, Nand, Nor],
        &[Not, And, Or, Xor, Choose],
        &[Not, And, Or, Xor, Choose, AndOr, Or3],
        &[Not, And, Or, Xor, Xnor, Choose, AndOr, Or3],
        &[Not, And, Or, Xor, Xnor, Choose, AndOr, Or3, Xor3],
    ]
};

impl Gate {
    pub const fn arity(self) -> usize {
        match self {
            Self::Not => 1,
            Self::Choose | Self::AndOr | Self::Or3 | Self::Xor3 => 3,
            _ => 2,
        }
    }

    pub const fn apply(self, [a, b, c]: [u8; 3]) -> u8 {
        match self {
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::Not => !a,
            Self::Xnor => !(a ^ b),
            Self::AndNot => a & !b,
            Self::OrNot => a | !b,
            Self::Nand => !(a & b),
            Self::Nor => !(a | b),
            Self::Choose => a & b | !a & c,
            Self::AndOr => a & b | c,
            Self::Or3 => a | b | c,
            Self::Xor3 => a ^ b ^ c,
        }
    }
}

/// The last gate of the shortest formula for a truth table. An input or a constant has no gates.
#[derive(Clone, Copy, Debug)]
pub struct Recipe {
    pub gate: Gate,
    /// The truth tables that it reads.
    pub inputs: [u8; 3],
    pub gates: u8,
}
