//! The text form of machine IR, which `parse` reads back.
//!
//! ```text
//! kernel
//! param %v0 = v0
//! b0:
//!   %v1 = v_lshrrev_b32 16, %v0 [zero=0xffff0000]
//!   %v2, %s3:2 = v_add_co_u32 %v1.byte1.sext, 0x100 [clamp]
//!   jump b1
//! b1: [from=b0 depth=1]
//!   %v5 = phi b0 %v2
//!   return
//! ```
//!
//! `%v` and `%s` are virtual registers, a number after a colon counts dwords, and `_` is an empty slot. Views follow
//! an operand after dots. Brackets hold flags, the encoding, other fields that are not zero, and known zero bits.

use std::fmt::{self, Display, Formatter};

use wavefold_isa::{Encoding, Inst, Kind, Op, Operand, Select};

use crate::{Block, Exit, Function, Pinned};

/// Shows an operand or an instruction as the text form has it.
#[derive(Clone, Copy)]
pub struct Text<'a, T>(pub &'a T);

pub(crate) const REGISTER_PREFIXES: [(Kind, &str); 5] =
    [(Kind::VirtualScalar, "%s"), (Kind::VirtualVector, "%v"), (Kind::Sgpr, "s"), (Kind::Vgpr, "v"), (Kind::Agpr, "a")];

pub(crate) const CONSTANT_PREFIXES: [(Kind, &str); 3] =
    [(Kind::ConstHigh, "high#"), (Kind::Literal, "literal#"), (Kind::Inline, "inline#")];

pub(crate) fn lower_case(name: impl fmt::Debug) -> String {
    format!("{name:?}").to_lowercase()
}

impl Display for Text<'_, Operand> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Operand { kind, value, dwords, view } = *self.0;
        let prefix = |table: &[(Kind, &'static str)]| table.iter().find(|entry| entry.0 == kind).map(|entry| entry.1);
        match (kind, prefix(&REGISTER_PREFIXES)) {
            (Kind::None, _) => return f.write_str("_"),
            (Kind::Undef, _) => f.write_str("undef")?,
            (_, Some(prefix)) => write!(f, "{prefix}{value}")?,
            (Kind::Const, _) if (-16..=64).contains(&(value as i32)) => write!(f, "{}", value as i32)?,
            _ => write!(f, "{}{value:#x}", prefix(&CONSTANT_PREFIXES).unwrap_or_default())?,
        }
        if dwords != 1 {
            write!(f, ":{dwords}")?;
        }
        if view.select != Select::Dword {
            write!(f, ".{}", lower_case(view.select))?;
        }
        view.modifiers.iter_names().try_for_each(|(name, _)| write!(f, ".{}", name.to_lowercase()))
    }
}

impl Display for Text<'_, Inst> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_inst(f, self.0, &self.0.srcs, attributes(self.0))
    }
}

fn joined(operands: &[Operand]) -> String {
    let used = operands.iter().rposition(|operand| !operand.is_none()).map_or(0, |last| last + 1);
    operands[..used].iter().map(|operand| Text(operand).to_string()).collect::<Vec<_>>().join(", ")
}

fn attributes(inst: &Inst) -> Vec<String> {
    let fields = [
        (inst.encoding != Encoding::Native).then(|| lower_case(inst.encoding)),
        (inst.output_scale != 0).then(|| format!("omod={}", inst.output_scale)),
        (inst.imm != 0).then(|| format!("imm={}", inst.imm)),
        (inst.control != 0).then(|| format!("control={:#x}", inst.control)),
    ];
    inst.flags.iter_names().map(|(name, _)| name.to_lowercase()).chain(fields.into_iter().flatten()).collect()
}

fn write_attributes(f: &mut Formatter<'_>, attributes: Vec<String>) -> fmt::Result {
    if attributes.is_empty() { Ok(()) } else { write!(f, " [{}]", attributes.join(" ")) }
}

fn write_inst(f: &mut Formatter<'_>, inst: &Inst, sources: &[Operand], attributes: Vec<String>) -> fmt::Result {
    let (defs, sources) = (joined(&inst.defs), joined(sources));
    let (equals, space) = (if defs.is_empty() { "" } else { " = " }, if sources.is_empty() { "" } else { " " });
    write!(f, "{defs}{equals}{}{space}{sources}", inst.op)?;
    write_attributes(f, attributes)
}

fn write_pinned(f: &mut Formatter<'_>, keyword: &str, list: &[Pinned]) -> fmt::Result {
    list.iter().try_for_each(|pinned| writeln!(f, "{keyword} {} = {}", Text(&pinned.value), Text(&pinned.register)))
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_kernel { "kernel" } else { "function" })?;
        let properties = [
            (!self.float_mode.keeps_f32_denormals).then(|| "flush_f32".into()),
            (!self.float_mode.keeps_f16_f64_denormals).then(|| "flush_f16_f64".into()),
            (self.frame_bytes != 0).then(|| format!("frame={}", self.frame_bytes)),
        ];
        write_attributes(f, properties.into_iter().flatten().collect())?;
        writeln!(f)?;
        write_pinned(f, "param", &self.params)?;
        write_pinned(f, "result", &self.results)?;
        for call in &self.calls {
            writeln!(f, "call {}", call.callee)?;
            call.body.iter().flat_map(|body| &body.insts).try_for_each(|inst| writeln!(f, "  ; {}", Text(inst)))?;
            write_pinned(f, "  passes", &call.arguments)?;
            write_pinned(f, "  receives", &call.results)?;
        }
        self.blocks.iter().enumerate().try_for_each(|(number, block)| self.write_block(f, number, block))
    }
}

impl Function {
    fn write_block(&self, f: &mut Formatter<'_>, number: usize, block: &Block) -> fmt::Result {
        write!(f, "b{number}:")?;
        let properties = (block.lane_predecessors.iter().map(|predecessor| format!("from=b{predecessor}")))
            .chain(block.is_wave_block.then(|| "wave".into()))
            .chain((block.loop_depth != 0).then(|| format!("depth={}", block.loop_depth)));
        write_attributes(f, properties.collect())?;
        writeln!(f)?;
        for phi in &self.phis[block.phis.start as usize..block.phis.end as usize] {
            let sources = &self.phi_sources[phi.sources.start as usize..phi.sources.end as usize];
            let sources: Vec<_> = sources.iter().map(|(block, value)| format!("b{block} {}", Text(value))).collect();
            writeln!(f, "  {} = phi {}", Text(&phi.def), sources.join(", "))?;
        }
        for inst in &self.insts[block.insts.start as usize..block.insts.end as usize] {
            let (sources, mut attributes) = match inst.op {
                Op::p_tuple => (self.list(inst), Vec::new()),
                _ => (&inst.srcs[..], attributes(inst)),
            };
            let zero = self.known_zero.get(inst.defs[0].value as usize).filter(|_| inst.defs[0].is_virtual());
            attributes.extend(zero.filter(|&&bits| bits != 0).map(|bits| format!("zero={bits:#x}")));
            f.write_str("  ")?;
            write_inst(f, inst, sources, attributes)?;
            writeln!(f)?;
        }
        match block.exit {
            Exit::Jump(to) => writeln!(f, "  jump b{to}"),
            Exit::Branch { op, taken, otherwise } => writeln!(f, "  branch {op} b{taken} b{otherwise}"),
            Exit::Return => writeln!(f, "  return"),
        }
    }
}
