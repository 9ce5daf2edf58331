//! How the `op_sel` bits of VOP3 and VOP3P, and the other bits that go by source, map to the views of operands.
//!
//! A bit that selects nothing, as on a 32-bit source, is kept as `Modifiers::LOW_FROM_HIGH`, so that no word selection
//! passes for encodable where the hardware would ignore it.

use crate::{
    Class, Feature, Format, Generation, Inst, Modifiers, Op, Select, Slot, Target, Traits, Type, View, control,
};

/// The slot that each bit of VOP3's `op_sel` belongs to.
const OWNERS: [Slot; 4] = [Slot::Src0, Slot::Src1, Slot::Src2, Slot::Def0];

impl Inst {
    /// Makes the 16-bit operand in this slot the high half of its register.
    #[inline]
    pub fn select_high_half(&mut self, slot: Slot) {
        self[slot].view.select = Select::Word1;
        self[slot].view.modifiers.set(Modifiers::PRESERVE, slot.is_def());
    }

    /// For each of the first three sources, whether it has this modifier.
    #[inline]
    pub fn source_bits(&self, modifier: Modifiers) -> u32 {
        (0..3).map(|index| u32::from(self.srcs[index].view.modifiers.contains(modifier)) << index).sum()
    }

    /// Gives this modifier to the sources whose bits are set.
    #[inline]
    pub fn add_source_bits(&mut self, modifier: Modifiers, bits: u32) {
        for index in (0..3).filter(|index| bits >> index & 1 != 0) {
            self.srcs[index].view.modifiers |= modifier;
        }
    }

    /// The `op_sel_hi` bits of VOP3P.
    #[inline]
    pub fn op_sel_hi(&self) -> u32 {
        match self.op.info().srcs[0] {
            Type::Mixed => (0..3).map(|index| u32::from(self.srcs[index].view.select != Select::Dword) << index).sum(),
            _ => self.source_bits(Modifiers::HIGH_FROM_LOW) ^ 7,
        }
    }

    /// Comes after `Target::set_op_sel`.
    pub fn set_op_sel_hi(&mut self, bits: u32) {
        if self.op.info().srcs[0] != Type::Mixed {
            return self.add_source_bits(Modifiers::HIGH_FROM_LOW, !bits);
        }
        for index in (0..3).filter(|index| bits >> index & 1 != 0) {
            let view = &mut self.srcs[index].view;
            view.select = if view.modifiers.contains(Modifiers::LOW_FROM_HIGH) { Select::Word1 } else { Select::Word0 };
            view.modifiers -= Modifiers::LOW_FROM_HIGH;
        }
    }
}

impl Target {
    /// Whether a vector register in this slot is a half, and so has `.l` or `.h` where the target names halves.
    #[inline]
    pub fn is_half(&self, op: Op, slot: Slot) -> bool {
        // These use only a few low bits of a source that is a whole register on earlier targets.
        let has_shrunk = matches!(
            (op, slot),
            (Op::v_alignbit_b32 | Op::v_alignbyte_b32, Slot::Src2)
                | (Op::v_cmp_class_f16 | Op::v_cmpx_class_f16, Slot::Src1)
        );
        self.has(Feature::True16)
            && (op.info().ty(slot).is_16_bit() || has_shrunk || slot == Slot::Src0 && op.has(Traits::WORD_SOURCE))
            && op.unit().is_vector_alu()
            && op.info().def_class != Class::Scalar
            && self.form(op).format() != Format::Vop3p
    }

    /// Whether `op_sel` picks a word of the operand in this slot.
    #[inline]
    pub(crate) fn selects_words(&self, op: Op, slot: Slot) -> bool {
        op.info().ty(slot).is_16_bit() && !op.has(Traits::HIGH_HALF)
            || slot == Slot::Src0 && op.has(Traits::WORD_SOURCE)
            || self.is_half(op, slot)
    }

    /// The bits that pick a source's byte, from the byte's number or the other way round. gfx12 has them exchanged.
    fn source_byte_bits(&self, bits: u32) -> u32 {
        if self.generation() == Generation::Gfx12 { bits >> 1 & 1 | (bits & 1) << 1 } else { bits & 3 }
    }

    /// The four `op_sel` bits, as VOP3 holds them. VOP3P has the first three.
    #[inline]
    pub fn op_sel(&self, inst: &Inst) -> u32 {
        let is_set = |view: View| view.select == Select::Word1 || view.modifiers.contains(Modifiers::LOW_FROM_HIGH);
        let bits: u32 = (0..4).map(|bit| u32::from(is_set(inst[OWNERS[bit]].view)) << bit).sum();
        let byte = |slot: Slot| inst[slot].view.select.byte().unwrap_or(0);
        let info = inst.op.info();
        if info.has(Traits::BYTE_SOURCE) {
            bits | self.source_byte_bits(byte(Slot::Src0))
        } else if info.has(Traits::BYTE_RESULT) {
            bits | byte(Slot::Def0) << 2
        } else if info.has(Traits::LANE_FLAGS) {
            control::FETCH_INACTIVE.get(inst.control) | control::ZERO_FILL.get(inst.control) << 1
        } else {
            bits
        }
    }

    /// Applies `op_sel` bits to an instruction that has none yet.
    pub fn set_op_sel(&self, inst: &mut Inst, mut bits: u32) {
        let info = inst.op.info();
        if info.has(Traits::BYTE_SOURCE) && bits & 3 != 0 {
            inst.srcs[0].view.select = Select::BYTES[self.source_byte_bits(bits) as usize];
            bits &= !3;
        } else if info.has(Traits::BYTE_RESULT) && bits >> 2 != 0 {
            inst.defs[0].view = View { select: Select::BYTES[bits as usize >> 2 & 3], modifiers: Modifiers::PRESERVE };
            bits &= 3;
        } else if info.has(Traits::LANE_FLAGS) {
            inst.control = control::ZERO_FILL.with(control::FETCH_INACTIVE.with(inst.control, bits), bits >> 1);
            bits &= !3;
        }
        for (_, slot) in OWNERS.into_iter().enumerate().filter(|(bit, _)| bits >> bit & 1 != 0) {
            if self.selects_words(inst.op, slot) {
                inst.select_high_half(slot);
            } else {
                inst[slot].view.modifiers |= Modifiers::LOW_FROM_HIGH;
            }
        }
    }
}
