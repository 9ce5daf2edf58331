//! MFMA and WMMA intrinsics, which are named after their instructions.

use wavefold_ir::{Result, Value};
use wavefold_isa::{self as isa, Flags, Inst, Modifiers, Operand, Select, Traits, matrix_control};

use super::Legaliser;
use super::amdgcn::{Outcome, template};
use super::intrinsic::without_types;
use super::values::dwords_of;
use crate::graph::{Ref, Slot};

/// The opcode for a name such as `mfma.f32.16x16x16bf16.1k`, by its current or its older mnemonic.
pub fn matrix_opcode(name: &str) -> Option<isa::Op> {
    without_types(name).find_map(|stem| {
        let mnemonic = format!("v_{}", stem.replace('.', "_"));
        let after_shape = mnemonic.rfind('x').map(|at| at + 1)?;
        let element = after_shape + mnemonic[after_shape..].find(|c: char| !c.is_ascii_digit()).unwrap_or(0);
        let spaced = format!("{}_{}", &mnemonic[..element], &mnemonic[element..]);
        let op = isa::Op::spelled(&mnemonic).next().or_else(|| isa::Op::from_name(&spaced))?;
        (op.unit() == isa::Unit::Matrix).then_some(op)
    })
}

impl Legaliser<'_> {
    pub(super) fn matrix(&mut self, value: Value, op: isa::Op, args: &[u32]) -> Result<Ref> {
        self.require(op)?;
        let mut inst = template(op);
        let is_scaled = op.info().srcs[3] == isa::Type::Any;
        let is_wmma = !self.job.target.has(isa::Feature::Accumulators);
        let is_flag = |arg: &u32| self.type_of(Value(*arg)).bits() == 1;
        let mut operands = Vec::new();
        match *args {
            [a, b, c, cbsz, blgp, a_byte, a_scale, b_byte, b_scale] if is_scaled => {
                inst.control = matrix_control(self.immediate(cbsz)? & 7, 0, self.immediate(blgp)? & 7);
                let mut scale = |scale: u32, byte: u32| -> Result<Ref> {
                    let (dword, byte) = (self.whole(Value(scale)), self.immediate(byte)? as u8 % 4);
                    Ok(self.graph.extract_bytes(self.graph.part(dword, 0), byte, 1))
                };
                let (a_scale, b_scale) = (scale(a_scale, a_byte)?, scale(b_scale, b_byte)?);
                operands.extend([a, b, c].map(|arg| self.whole(Value(arg))));
                // LLVM takes two constant zeros to mean no scaling at all.
                if [args[6], args[8]].map(|scale| self.job.function.constant(Value(scale))) == [Some(0); 2] {
                    let is_wide = op == isa::Op::v_mfma_scale_f32_32x32x64_f8f6f4;
                    inst.op = if is_wide {
                        isa::Op::v_mfma_f32_32x32x64_f8f6f4
                    } else {
                        isa::Op::v_mfma_f32_16x16x128_f8f6f4
                    };
                } else {
                    operands.push(self.graph.pair(a_scale, b_scale));
                }
            }
            _ if is_wmma => {
                for arg in args {
                    match operands.len() {
                        _ if !is_flag(arg) => operands.push(Ref(*arg)),
                        _ if self.immediate(*arg)? == 0 => {}
                        slot @ (0 | 1) => inst.srcs[slot].view.modifiers = Modifiers::NEG,
                        _ if op.info().defs[0].is_float() => inst.srcs[2].view.select = Select::Word1,
                        _ => inst.flags |= Flags::CLAMP,
                    }
                }
                operands = operands.into_iter().map(|arg| self.whole(Value(arg.0))).collect();
            }
            [a, b, c, index, cbsz, abid] if op.has(Traits::ACCUMULATES) => {
                inst.control = matrix_control(self.immediate(cbsz)? & 7, self.immediate(abid)? & 15, 0);
                operands.extend([a, b, c, index].map(|arg| self.whole(Value(arg))));
            }
            [a, b, c, cbsz, abid, blgp] => {
                inst.control =
                    matrix_control(self.immediate(cbsz)? & 7, self.immediate(abid)? & 15, self.immediate(blgp)? & 7);
                operands.extend([a, b, c].map(|arg| self.whole(Value(arg))));
            }
            _ => {}
        }
        let dwords = dwords_of(self.type_of(value).bits()) as u8;
        self.fit_matrix_operands(&inst, dwords, &mut operands)?;
        let slot = |slot: u8| {
            if slot == 2 && !op.has(Traits::ACCUMULATES) { Slot::Accumulator(slot) } else { Slot::Vector(slot) }
        };
        let slots: Vec<_> = (0..).map(slot).zip(operands).collect();
        self.special(inst, &slots, Outcome::Vector(dwords))
    }

    /// Checks sizes. Narrow element formats read only the leading dwords of an operand.
    fn fit_matrix_operands(&mut self, inst: &Inst, result: u8, operands: &mut [Ref]) -> Result<()> {
        let mut sized = Inst { defs: [Operand::vgpr(0, result), Operand::NONE], ..*inst };
        let count = inst.op.info().srcs.iter().filter(|&&ty| ty != isa::Type::None).count();
        if operands.len() != count || self.job.target.dwords(&sized, isa::Slot::Def0) != result {
            return Err(self.malformed_call());
        }
        for (slot, operand) in operands.iter_mut().enumerate().take(3) {
            let parts = self.graph.parts(*operand);
            sized.srcs[slot] = Operand::vgpr(0, parts.len() as u8);
            let wanted =
                usize::from(self.job.target.dwords(&sized, [isa::Slot::Src0, isa::Slot::Src1, isa::Slot::Src2][slot]));
            *operand = self.graph.tuple(parts.get(..wanted).ok_or_else(|| self.malformed_call())?);
        }
        Ok(())
    }
}
