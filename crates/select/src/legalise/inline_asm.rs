//! Inline assembly, as a call whose body is spliced in.
//!
//! Each operand gets registers of its own before the text is parsed, so the body is final machine code. Like a call,
//! it keeps its place among memory operations, and may change VCC, SCC and M0.
//!
//! A body of plain vector arithmetic needs none of that, and becomes ordinary instructions on values.

use wavefold_ir::{Diagnostic, InlineAsm, Result, Type, Value};
use wavefold_isa::{self as isa, Encoding, Immediate, Kind, Operand, Select, Target, Traits, Unit, View};
use wavefold_mir::{FRAME_POINTER, InlineBody, RETURN_ADDRESS};

use super::Legaliser;
use super::amdgcn::Outcome;
use super::values::Refs;
use crate::graph::{self, Call, Ref, Slot};

/// The scalar registers below this one can hold the scratch resource.
const FIRST_SCALAR: u32 = 4;
const MOST_RESULT_DWORDS: usize = 32;
/// Looking through a longer body would take quadratic time.
const MOST_PLAIN: usize = 64;

/// The registers that a constraint such as `{v[4:5]}` names.
fn named_registers(constraint: &str) -> Option<Operand> {
    let (bank, numbers) = constraint.strip_prefix('{')?.strip_suffix('}')?.split_at_checked(1)?;
    let (kind, limit) = match bank {
        "v" => (Kind::Vgpr, 256),
        "a" => (Kind::Agpr, 256),
        "s" => (Kind::Sgpr, Operand::VCC_LO),
        _ => return None,
    };
    let numbers = numbers.trim_matches(['[', ']']);
    let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
    let (first, last): (u32, u32) = (first.parse().ok()?, last.parse().ok().filter(|&last| last < limit)?);
    Some(Operand::new(kind, first, u8::try_from(last.checked_sub(first)? + 1).ok()?))
}

/// Whether LLVM's calling convention has a callee keep this register, which assembly text can count on.
fn is_callee_saved(register: Operand) -> bool {
    match register.kind {
        Kind::Sgpr => register.value > FRAME_POINTER,
        kind => kind == Kind::Vgpr && register.value >= 40 && register.value % 16 >= 8,
    }
}

/// The registers that the constraints name, and those handed out so far.
struct Taken(Vec<Operand>);

impl Taken {
    fn take(&mut self, target: &Target, kind: Kind, dwords: u8) -> Option<Operand> {
        let numbers = if kind == Kind::Sgpr { FIRST_SCALAR..RETURN_ADDRESS } else { 0..256 };
        let starts = numbers.clone().step_by(target.tuple_alignment(kind, dwords) as usize);
        let is_free = |wanted: &Operand| {
            let overlaps =
                |taken: &Operand| taken.value < wanted.registers().end && wanted.value < taken.registers().end;
            wanted.registers().end <= numbers.end && !self.0.iter().any(|taken| taken.kind == kind && overlaps(taken))
        };
        let found = starts.map(|first| Operand::new(kind, first, dwords)).find(is_free)?;
        self.0.push(found);
        Some(found)
    }
}

fn dwords_of(register: Operand) -> impl Iterator<Item = Operand> {
    (0..register.dwords).map(move |index| Operand::new(register.kind, register.value + u32::from(index), 1))
}

fn is_register(operand: &Operand) -> bool {
    operand.is_vector() || operand.is_scalar()
}

/// Whether the body only computes whole vector registers, lane by lane, from `inputs` and from its own results.
fn is_plain_arithmetic(insts: &[isa::Inst], inputs: &[Operand], results: &[Operand]) -> bool {
    let mut written = inputs.to_vec();
    let is_plain = |inst: &isa::Inst| {
        let (info, result) = (inst.op.info(), inst.defs[0]);
        let is_known = |(source, class): (&Operand, isa::Class)| match source.kind {
            _ if class == isa::Class::Literal || source.view.select != Select::Dword => false,
            Kind::None | Kind::Const => true,
            _ => is_register(source) && dwords_of(*source).all(|dword| written.contains(&dword)),
        };
        let fits = matches!(info.unit, Unit::Vector | Unit::Transcendental)
            && matches!(inst.encoding, Encoding::Native | Encoding::Long)
            && !info.has(Traits::ACCUMULATES | Traits::PARTIAL | Traits::CROSS_LANE | Traits::READS_M0)
            && !info.srcs.contains(&isa::Type::Mask)
            && !info.defs[0].is_16_bit()
            && (result.kind, result.view, inst.output_scale) == (Kind::Vgpr, View::default(), 0)
            && inst.defs[1].is_none()
            && inst.srcs.iter().zip(info.src_classes).all(is_known);
        written.extend(dwords_of(result));
        fits
    };
    (1..=MOST_PLAIN).contains(&insts.len())
        && insts.iter().filter(|inst| inst.op != isa::Op::s_nop).all(is_plain)
        && results.iter().all(|result| result.kind == Kind::Vgpr && written.contains(result))
}

impl Legaliser<'_> {
    pub(super) fn inline_asm(&mut self, value: Value, asm: &InlineAsm) -> Result<()> {
        let (function, inst) = (self.job.function, &self.job.function[value]);
        let constraints = || asm.constraints.split(',').filter(|constraint| !constraint.is_empty());
        let named =
            constraints().filter_map(|constraint| named_registers(constraint.trim_start_matches(['=', '&', '~'])));
        let mut taken = Taken(named.collect());
        self.keep_for_caller(&taken.0)?;

        let outputs = Vec::from_iter(constraints().filter_map(|constraint| constraint.strip_prefix('=')));
        let inputs = Vec::from_iter(constraints().filter(|constraint| !constraint.starts_with(['=', '~'])));
        if outputs.len() != self.leaves(inst.ty).count() || inputs.len() != function.list(inst).len() {
            return Err(Diagnostic::error(
                self.position(),
                "the constraints do not match the inline assembly's operands",
            ));
        }
        let mut operands = Vec::new();
        for (constraint, (ty, _)) in outputs.iter().zip(self.leaves(inst.ty)) {
            operands.push(self.asm_register(constraint.trim_start_matches('&'), ty, &mut taken)?);
        }
        let (mut args, mut registers, mut insts) = (Refs::new(), Vec::new(), Vec::new());
        for (constraint, &argument) in inputs.into_iter().zip(function.list(inst)) {
            let (ty, pieces) = (function[Value(argument)].ty, Refs::from(self.pieces(Value(argument))));
            self.asm_dwords(ty)?;
            let dwords = self.dwords_from_pieces(ty, &pieces);
            if constraint.contains(['i', 'n', 'I', 'J', 'A', 'B', 'C'])
                && let Some(constant) = self.asm_constant(ty, &dwords)
            {
                operands.push(constant);
                continue;
            }
            let tied = constraint.parse().ok().and_then(|output: usize| operands[..outputs.len()].get(output).copied());
            let register = match tied.filter(|output| usize::from(output.dwords) == dwords.len()) {
                Some(output) => output,
                None => self.asm_register(constraint, ty, &mut taken)?,
            };
            operands.push(register);
            for dword in dwords_of(register) {
                // A call passes nothing in accumulation registers.
                let passed =
                    if dword.kind == Kind::Agpr { self.asm_register("v", Type::I32, &mut taken)? } else { dword };
                if passed != dword {
                    insts.push(isa::Inst::new(isa::Op::v_accvgpr_write_b32, &[dword], &[passed]));
                }
                registers.push(passed);
            }
            args.extend(dwords);
        }

        self.append_asm_body(&asm.text, &operands, &mut insts)?;
        self.assembled += insts.len();
        let mut results = Vec::from_iter(operands[..outputs.len()].iter().copied().flat_map(dwords_of));
        if !asm.has_side_effects && is_plain_arithmetic(&insts, &registers, &results) {
            let dwords = self.plain_arithmetic(&insts, registers.into_iter().zip(args).collect(), &results)?;
            self.define_outputs(value, &dwords);
            return Ok(());
        }
        // A call's results are vector registers, so any other moves over.
        for result in results.iter_mut().filter(|result| result.kind != Kind::Vgpr) {
            let vector = self.asm_register("v", Type::I32, &mut taken)?;
            let op = if result.is_scalar() { isa::Op::v_mov_b32 } else { isa::Op::v_accvgpr_read_b32 };
            insts.push(isa::Inst::new(op, &[vector], &[std::mem::replace(result, vector)]));
        }
        if results.len() > MOST_RESULT_DWORDS {
            return Err(
                self.unsupported(format_args!("inline assembly with more than {MOST_RESULT_DWORDS} dwords of results"))
            );
        }
        let (count, index) = (results.len() as u8, self.graph.calls.len() as u32);
        let body = Some(InlineBody { insts, clobbers: taken.0 });
        self.graph.calls.push(Call { callee: 0, registers, results, body });
        let node = self.graph.pinned(graph::Op::Call, count, &args, index, true);
        self.define_outputs(value, &self.graph.parts(node));
        Ok(())
    }

    fn define_outputs(&mut self, value: Value, mut dwords: &[Ref]) {
        let mut pieces = Refs::new();
        for (ty, _) in self.leaves(self.type_of(value)) {
            let own;
            (own, dwords) = dwords.split_at(ty.stored_bytes().div_ceil(4) as usize);
            pieces.extend(self.pieces_from_dwords(ty, own));
        }
        self.define(value, &pieces);
    }

    /// Gives the dwords that the registers `results` end up with. `held` has those that registers start with.
    fn plain_arithmetic(
        &mut self,
        insts: &[isa::Inst],
        mut held: Vec<(Operand, Ref)>,
        results: &[Operand],
    ) -> Result<Refs> {
        let value_in =
            |held: &[(Operand, Ref)], dword: Operand| held.iter().rfind(|entry| entry.0 == dword).map(|entry| entry.1);
        for inst in insts.iter().filter(|inst| inst.op != isa::Op::s_nop) {
            let mut slots = Vec::new();
            for (slot, &source) in (0..).zip(&inst.srcs).filter(|(_, source)| is_register(source)) {
                let dwords: Refs = dwords_of(source).filter_map(|dword| value_in(&held, dword)).collect();
                slots.push((
                    if source.is_vector() { Slot::Vector(slot) } else { Slot::Scalar(slot) },
                    self.graph.tuple(&dwords),
                ));
            }
            let template = isa::Inst { encoding: Encoding::Native, ..*inst };
            let result = self.special(template, &slots, Outcome::Vector(inst.defs[0].dwords))?;
            held.extend(dwords_of(inst.defs[0]).zip(self.graph.parts(result)));
        }
        Ok(results.iter().filter_map(|&dword| value_in(&held, dword)).collect())
    }

    fn asm_dwords(&self, ty: Type) -> Result<u8> {
        let is_plain = self.leaves(ty).eq([(ty, 0)]) && ty.element().bits() > 1;
        let dwords = u8::try_from(ty.stored_bytes().div_ceil(4)).ok().filter(|&dwords| is_plain && dwords <= 32);
        dwords.ok_or_else(|| self.unsupported("an inline assembly operand of this type"))
    }

    fn asm_register(&self, constraint: &str, ty: Type, taken: &mut Taken) -> Result<Operand> {
        let dwords = self.asm_dwords(ty)?;
        let register = match named_registers(constraint) {
            Some(named) => Some(named).filter(|named| named.dwords == dwords),
            None if !constraint.bytes().all(|letter| letter.is_ascii_alphabetic()) => None,
            None if constraint.contains('v') => taken.take(self.job.target, Kind::Vgpr, dwords),
            None if constraint.contains(['s', 'r']) => taken.take(self.job.target, Kind::Sgpr, dwords),
            None if constraint == "a" => taken.take(self.job.target, Kind::Agpr, dwords),
            None => None,
        };
        let is_reserved = |register: &Operand| match register.kind {
            Kind::Agpr => !self.job.target.has(isa::Feature::Accumulators),
            kind => kind == Kind::Sgpr && register.registers().contains(&FRAME_POINTER),
        };
        let register = register.filter(|register| !is_reserved(register));
        register.ok_or_else(|| {
            self.unsupported(format_args!("the inline assembly constraint `{constraint}` on this operand"))
        })
    }

    /// An integer constant that fits 32 bits, sign-extended.
    fn asm_constant(&self, ty: Type, dwords: &[graph::Ref]) -> Option<Operand> {
        let unused = 32_u32.saturating_sub(8 * ty.stored_bytes());
        let low = (self.graph.constant_of(dwords[0])? << unused) as i32 >> unused;
        let is_extended = dwords[1..].iter().all(|&high| self.graph.constant_of(high) == Some((low >> 31) as u32));
        is_extended.then_some(Operand::new(Kind::Const, low as u32, dwords.len() as u8))
    }

    fn append_asm_body(&self, text: &str, operands: &[Operand], insts: &mut Vec<isa::Inst>) -> Result<()> {
        let body = wavefold_asm::parse_inline(self.job.target, text, operands).map_err(|error| {
            let refused = Diagnostic::error(self.position(), format!("in the inline assembly: {}", error.message));
            let refused = refused.note(format!("its line {} is `{}`", error.line, error.text.trim()));
            error.help.into_iter().fold(refused, Diagnostic::help)
        })?;
        let start = insts.len() as i32;
        for mut inst in body {
            match inst.op.info().immediate {
                Immediate::Label if inst.defs[0].is_none() => inst.imm += start,
                _ if inst.op.unit() != Unit::Branch || inst.op == isa::Op::s_endpgm => {}
                _ => return Err(self.unsupported(format_args!("`{}` in inline assembly", inst.op))),
            }
            insts.push(inst);
        }
        Ok(())
    }

    /// Has a callable function give back the callee-saved ones of these registers as it found them.
    fn keep_for_caller(&mut self, registers: &[Operand]) -> Result<()> {
        let (function, target) = (self.job.function, self.job.target);
        let results = self.checked_dwords(function.result, 0)?;
        for register in registers.iter().copied().flat_map(dwords_of) {
            if register.is_scalar() && register.value >= target.scalar_registers() {
                return Err(self.unsupported(format_args!("`s{}` on {}", register.value, target.name())));
            }
            let is_result = register.is_vector() && register.value < results;
            if !function.is_kernel && is_callee_saved(register) && !is_result && !self.graph.kept.contains(&register) {
                self.graph.kept.push(register);
            }
        }
        Ok(())
    }

    /// Adds the values that `Graph::kept` had on entry to the function's results.
    pub(super) fn return_kept_registers(&mut self) {
        self.graph.enter(0);
        for index in 0..self.graph.kept.len() {
            let register = self.graph.kept[index];
            let node = self.receive(register, register.is_vector());
            self.graph.results.push(node);
        }
    }
}
