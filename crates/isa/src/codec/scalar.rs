//! The layouts of the scalar ALU formats.

use super::Coder;
use crate::Slot::*;
use crate::{Class, Format, Immediate, Type};

impl<const READS: bool> Coder<'_, READS> {
    /// SOP1, SOP2 and SOPC, which put the fields that they have in the same places.
    #[inline]
    pub(super) fn scalar_alu(&mut self) {
        self.scalar_register(16, 7, Def0);
        self.source(0, 8, Src0);
        let second = self.second_source();
        self.source(8, 8, second);
        match self.info.immediate {
            Immediate::Message => self.unsigned_imm(0, 8),
            Immediate::GprIndex => self.unsigned_imm(8, 8),
            _ => {}
        }
    }

    /// SOPK and SOPP.
    #[inline]
    pub(super) fn scalar_immediate(&mut self, format: Format) {
        match self.info.immediate {
            Immediate::None => {}
            Immediate::Signed | Immediate::Label => self.signed_imm(0, 16),
            _ => self.unsigned_imm(0, 16),
        }
        if self.info.srcs[0] == Type::Mask {
            self.implied_vcc(Src0);
        } else if self.info.src_classes[0] == Class::Literal {
            self.trailing_constant(Src0);
        } else if format == Format::Sopk {
            self.scalar_register(16, 7, Def0);
            self.scalar_register(16, 7, Src0);
        }
    }
}
