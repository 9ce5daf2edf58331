//! The named modifiers that follow an instruction's operands.

use arrayvec::ArrayVec;

use super::names;
use crate::Generation::*;
use crate::{
    Encoding, Feature, Field, Flags, Format, Immediate, Inst, Modifiers, Op, Options, Select, Slot, Target, Traits,
    Type, Unit, control,
};

/// Where an `Inst` keeps a modifier's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    Flag(Flags),
    /// `glc`, which on an atomic stands for having a result.
    Coherent,
    /// The temporal hint, whose lowest bit on an atomic stands for having a result.
    Hint,
    Control(Field),
    Imm(Field),
    /// All of `imm`, within `Target::offset_range`.
    Offset,
    OutputScale,
    OpSel,
    OpSelHi,
    /// One bit for each source.
    Sources(Modifiers),
    Select(Slot),
    /// The number of the byte that a view selects.
    Byte(Slot),
    Unused,
}

/// How a modifier's value is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// The name alone.
    Bare,
    Decimal,
    Hex,
    /// Decimal up to 10, and hexadecimal above.
    Table,
    /// A list of these bits of the value.
    Bits(&'static [u8]),
    Names(&'static [&'static str]),
    /// `mul:2`, `mul:4` or `div:2`.
    OutputScale,
    /// One of `names::DPP_PATTERNS`.
    Dpp,
    Dpp8,
    Dimension,
    Swizzle,
    BufferFormat,
    Hint,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Modifier {
    pub name: &'static str,
    pub home: Home,
    pub style: Style,
    /// Its value when it is left out.
    pub default: u32,
    /// Whether it is printed even with that value.
    pub is_always_printed: bool,
}

impl Modifier {
    const fn new(name: &'static str, home: Home, style: Style) -> Self {
        Self { name, home, style, default: 0, is_always_printed: false }
    }

    const fn flag(name: &'static str, flag: Flags) -> Self {
        Self::new(name, Home::Flag(flag), Style::Bare)
    }

    const fn control(name: &'static str, field: Field, style: Style) -> Self {
        Self::new(name, Home::Control(field), style)
    }

    const fn or(self, default: u32) -> Self {
        Self { default, ..self }
    }

    const fn always(self) -> Self {
        Self { is_always_printed: true, ..self }
    }

    /// Whether it is one of the cache bits, which can come in any order.
    pub fn is_cache_bit(&self) -> bool {
        matches!(self.home, Home::Coherent | Home::Flag(Flags::SLC | Flags::DLC) | Home::Hint) || self.name == "scope"
    }

    pub fn get(&self, target: &Target, inst: &Inst) -> u32 {
        let is_atomic = inst.op.has(Traits::ATOMIC);
        let returns = u32::from(!inst.defs[0].is_none());
        match self.home {
            Home::Flag(flag) => inst.flags.contains(flag).into(),
            Home::Coherent if is_atomic => returns,
            Home::Coherent => inst.flags.contains(Flags::GLC).into(),
            Home::Hint if is_atomic => control::TEMPORAL_HINT.get(inst.control) & !1 | returns,
            Home::Hint => control::TEMPORAL_HINT.get(inst.control),
            Home::Control(field) => field.get(inst.control),
            Home::Imm(field) => field.get(inst.imm as u32),
            Home::Offset => inst.imm as u32,
            Home::OutputScale => inst.output_scale.into(),
            Home::OpSel => target.op_sel(inst),
            Home::OpSelHi => inst.op_sel_hi(),
            Home::Sources(modifier) => inst.source_bits(modifier),
            Home::Select(slot) => inst[slot].view.select.sdwa_code(),
            Home::Byte(slot) => inst[slot].view.select.byte().unwrap_or(0),
            Home::Unused if inst.defs[0].view.modifiers.contains(Modifiers::PRESERVE) => 2,
            Home::Unused => inst.defs[0].view.modifiers.contains(Modifiers::SEXT).into(),
        }
    }

    /// The largest value that it can have, other than an offset.
    pub fn max(&self) -> u32 {
        match self.home {
            Home::Flag(_) | Home::Coherent => 1,
            Home::Control(field) | Home::Imm(field) => field.max(),
            Home::Offset => u32::MAX,
            Home::OpSel => 15,
            Home::Hint | Home::OpSelHi | Home::Sources(_) => 7,
            Home::Select(_) => 6,
            Home::OutputScale | Home::Byte(_) => 3,
            Home::Unused => 2,
        }
    }

    /// Gives it a value of at most `max`. An atomic that returns gets a vector register as a stand-in for its result.
    pub fn set(&self, target: &Target, inst: &mut Inst, value: u32) {
        match self.home {
            Home::Coherent | Home::Hint if inst.op.has(Traits::ATOMIC) => {
                inst.defs[0].kind = if value & 1 != 0 { crate::Kind::Vgpr } else { crate::Kind::None };
                inst.control = control::TEMPORAL_HINT.with(inst.control, value & !1);
            }
            Home::Flag(flag) => inst.flags.set(flag, value != 0),
            Home::Coherent => inst.flags.set(Flags::GLC, value != 0),
            Home::Hint => inst.control = control::TEMPORAL_HINT.with(inst.control, value),
            Home::Control(field) => inst.control = field.with(inst.control, value),
            Home::Imm(field) => inst.imm = field.with(inst.imm as u32, value) as i32,
            Home::Offset => inst.imm = value as i32,
            Home::OutputScale => inst.output_scale = value as u8,
            Home::OpSel => target.set_op_sel(inst, value),
            Home::OpSelHi => inst.set_op_sel_hi(value),
            Home::Sources(modifier) => inst.add_source_bits(modifier, value),
            Home::Select(slot) => inst[slot].view.select = Select::SDWA[value as usize],
            Home::Byte(_) if value == 0 => {}
            Home::Byte(slot) => {
                inst[slot].view.select = Select::BYTES[value as usize];
                inst[slot].view.modifiers.set(Modifiers::PRESERVE, slot.is_def());
            }
            Home::Unused => {
                inst.defs[0].view.modifiers =
                    [Modifiers::empty(), Modifiers::SEXT, Modifiers::PRESERVE][value as usize];
            }
        }
    }
}

struct List<'a> {
    target: &'a Target,
    op: Op,
    modifiers: &'a mut ArrayVec<Modifier, 16>,
}

/// Fills `modifiers` with those that an opcode takes in this encoding, in the order of its text.
pub fn modifiers(target: &Target, op: Op, encoding: Encoding, modifiers: &mut ArrayVec<Modifier, 16>) {
    modifiers.clear();
    let mut list = List { target, op, modifiers };
    match target.format(op, encoding) {
        Format::Vop1 | Format::Vop2 | Format::Vopc if encoding == Encoding::Sdwa => list.sdwa(),
        Format::Vop3 => list.long_vector(encoding),
        Format::Vop3p if op.unit() == Unit::Matrix && target.has(Feature::Accumulators) => list.matrix(),
        Format::Vop3p => list.packed(),
        Format::Vinterp => list.register_interpolation(),
        Format::Ldsdir => list.direct_load(),
        Format::Image => list.image(),
        Format::Exp => {
            list.flags(&[("done", Flags::DONE), ("compr", Flags::COMPR), ("vm", Flags::VM), ("row_en", Flags::ROW_EN)])
        }
        format if op.unit().is_memory() => list.memory(format),
        _ => {}
    }
    match encoding {
        Encoding::Dpp16 | Encoding::LongDpp16 => list.dpp16(),
        Encoding::Dpp8 | Encoding::LongDpp8 => {
            list.add(Modifier::control("dpp8", control::DPP8_LANES, Style::Dpp8).always());
            list.add(Modifier::control("fi", control::DPP8_FETCH_INACTIVE, Style::Decimal));
        }
        _ => {}
    }
}

impl List<'_> {
    fn add(&mut self, modifier: Modifier) {
        self.modifiers.push(modifier);
    }

    fn add_if(&mut self, condition: bool, modifier: Modifier) {
        if condition {
            self.add(modifier);
        }
    }

    fn has(&self, option: Options) -> bool {
        self.target.form(self.op).has(option)
    }

    /// The sources that VOP3 or VOP3P has bits for.
    fn source_count(&self) -> usize {
        self.op.info().srcs[..3].iter().filter(|&&ty| ty != Type::None).count()
    }

    fn output(&mut self, encoding: Encoding) {
        let (has_clamp, has_scale) = self.target.output_modifiers(self.op, encoding);
        self.add_if(has_clamp, Modifier::flag("clamp", Flags::CLAMP));
        self.add_if(has_scale, Modifier::new("mul", Home::OutputScale, Style::OutputScale));
    }

    fn sdwa(&mut self) {
        let select = |name, slot| Modifier::new(name, Home::Select(slot), Style::Names(&names::SELECTS)).or(6).always();
        self.output(Encoding::Sdwa);
        if self.target.has_sdwa_result(self.op) {
            self.add(select("dst_sel", Slot::Def0));
            self.add(Modifier::new("dst_unused", Home::Unused, Style::Names(&names::UNUSED)).or(2).always());
        }
        self.add_if(self.source_count() > 0, select("src0_sel", Slot::Src0));
        self.add_if(self.source_count() > 1, select("src1_sel", Slot::Src1));
    }

    fn dpp16(&mut self) {
        self.add(Modifier::control("quad_perm", control::DPP_PATTERN, Style::Dpp).always());
        self.add(Modifier::control("row_mask", control::ROW_MASK, Style::Hex).or(15).always());
        self.add(Modifier::control("bank_mask", control::BANK_MASK, Style::Hex).or(15).always());
        self.add(Modifier::control("bound_ctrl", control::ZERO_FILL, Style::Decimal));
        self.add_if(self.target.has(Feature::Dpp8), Modifier::control("fi", control::FETCH_INACTIVE, Style::Decimal));
    }

    fn long_vector(&mut self, encoding: Encoding) {
        let (info, generation) = (self.op.info(), self.target.generation());
        let op_sel = |bits| Modifier::new("op_sel", Home::OpSel, Style::Bits(bits));
        if info.has(Traits::LANE_FLAGS) && info.has(Traits::SWAPS) {
            self.add(Modifier::control("bound_ctrl", control::ZERO_FILL, Style::Decimal));
            return self.add(Modifier::control("fi", control::FETCH_INACTIVE, Style::Decimal));
        }
        if info.immediate == Immediate::Attribute {
            self.add_if(self.op.name().ends_with("f16"), Modifier::flag("high", Flags::HIGH));
            self.output(Encoding::Long);
            return self.add_if(self.has(Options::OP_SEL), op_sel(&[0, 1, 2, 3]));
        }
        self.add_if(
            info.immediate == Immediate::TruthTable,
            Modifier::new("bitop3", Home::Imm(Field::new(0, 8)), Style::Table),
        );
        let is_plain_comparison = encoding == Encoding::Long && !info.has(Traits::WRITES_EXEC);
        let has_halves = self.target.has(Feature::HalfRegisterNames)
            && Slot::ALL.into_iter().any(|slot| self.target.is_half(self.op, slot));
        if generation == Gfx12 && info.has(Traits::BYTE_SOURCE | Traits::BYTE_RESULT) {
            let slot = if info.has(Traits::BYTE_SOURCE) { Slot::Src0 } else { Slot::Def0 };
            self.add(Modifier::new("byte_sel", Home::Byte(slot), Style::Decimal));
        } else if (self.has(Options::OP_SEL) || has_halves) && !(has_halves && self.op == Op::v_cndmask_b16) {
            self.add(op_sel(match self.source_count() {
                _ if info.has(Traits::LANE_FLAGS) || info.defs[0] == Type::Mask && !is_plain_comparison => &[0, 1],
                _ if info.has(Traits::BYTE_RESULT) => &[0, 1, 2, 3],
                1 => &[0, 3],
                2 => &[0, 1, 3],
                _ => &[0, 1, 2, 3],
            }));
        }
        self.output(Encoding::Long);
    }

    fn packed(&mut self) {
        let info = self.op.info();
        let (bits, is_mixed) = (Style::Bits(&[0, 1, 2][..self.source_count()]), info.srcs[0] == Type::Mixed);
        if self.has(Options::OP_SEL) {
            self.add(Modifier::new("op_sel", Home::OpSel, bits));
            self.add(Modifier::new("op_sel_hi", Home::OpSelHi, bits).or(if is_mixed { 0 } else { 7 }));
        }
        self.add_if(info.has(Traits::ACCUMULATES), Modifier::control("index_key", control::INDEX_KEY, Style::Decimal));
        if !is_mixed && !self.has(Options::NO_MODIFIERS) {
            self.add(Modifier::new("neg_lo", Home::Sources(Modifiers::NEG), bits));
            self.add(Modifier::new("neg_hi", Home::Sources(Modifiers::NEG_HIGH), bits));
        }
        self.output(Encoding::Native);
    }

    fn matrix(&mut self) {
        let (info, bits) = (self.op.info(), Style::Bits(&[0, 1, 2]));
        if info.has(Traits::SCALED) {
            self.add(Modifier::control("op_sel", control::SCALE_BYTE_LOW, bits));
            self.add(Modifier::control("op_sel_hi", control::SCALE_BYTE_HIGH, bits).always());
        }
        self.add(Modifier::control("cbsz", control::CBSZ, Style::Decimal));
        self.add_if(!info.has(Traits::FORMATTED), Modifier::control("abid", control::ABID, Style::Decimal));
        if self.op.name().ends_with("f64") && self.target.has(Feature::ScopeBits) {
            self.add(Modifier::control("neg", control::BLGP, bits));
        } else if !info.has(Traits::ACCUMULATES) {
            self.add(Modifier::control("blgp", control::BLGP, Style::Decimal));
        }
    }

    fn register_interpolation(&mut self) {
        self.add(Modifier::flag("clamp", Flags::CLAMP));
        self.add_if(self.has(Options::OP_SEL), Modifier::new("op_sel", Home::OpSel, Style::Bits(&[0, 1, 2, 3])));
        self.add(Modifier::control("wait_exp", Field { width: 3, ..control::WAIT }, Style::Decimal).always());
    }

    fn direct_load(&mut self) {
        let is_split = self.target.has(Feature::SplitCounters);
        let name = if is_split { "wait_va_vdst" } else { "wait_vdst" };
        self.add(Modifier::control(name, control::WAIT, Style::Decimal).always());
        self.add_if(is_split, Modifier::control("wait_vm_vsrc", control::WAIT_SOURCES, Style::Decimal).always());
    }

    /// Those of these flags that the opcode can have.
    fn flags(&mut self, flags: &[(&'static str, Flags)]) {
        let allowed = self.target.memory_flags(self.op);
        flags.iter().for_each(|&(name, flag)| self.add_if(allowed.contains(flag), Modifier::flag(name, flag)));
    }

    fn cache(&mut self) {
        let info = self.op.info();
        if self.target.has(Feature::TemporalHints) {
            let is_access = info.unit != Unit::ScalarMemory || info.has(Traits::LOADS);
            self.add_if(is_access, Modifier::new("th", Home::Hint, Style::Hint));
            return self.add_if(is_access, Modifier::control("scope", control::SCOPE, Style::Names(&names::SCOPES)));
        }
        let [glc, slc, dlc] = match self.target.has(Feature::ScopeBits) && info.unit != Unit::ScalarMemory {
            true => ["sc0", "nt", "sc1"],
            false => ["glc", "slc", if self.target.generation() == Gfx9 { "scc" } else { "dlc" }],
        };
        self.add_if(
            self.target.memory_flags(self.op).contains(Flags::GLC),
            Modifier::new(glc, Home::Coherent, Style::Bare),
        );
        self.flags(&[(slc, Flags::SLC), (dlc, Flags::DLC)]);
    }

    fn memory(&mut self, format: Format) {
        let (op, info) = (self.op, self.op.info());
        let offset = |style| Modifier::new("offset", Home::Offset, style);
        if format == Format::Ds {
            if info.has(Traits::PAIRED) {
                self.add(Modifier::new("offset0", Home::Imm(Field::new(0, 8)), Style::Decimal));
                self.add(Modifier::new("offset1", Home::Imm(Field::new(8, 8)), Style::Decimal));
            } else if op != Op::ds_nop {
                self.add(offset(if op == Op::ds_swizzle_b32 { Style::Swizzle } else { Style::Decimal }));
            }
            return self.flags(&[("gds", Flags::GDS)]);
        }
        let buffer_format = Modifier::control("format", control::BUFFER_FORMAT, Style::BufferFormat).or(1);
        self.add_if(format == Format::Mtbuf, buffer_format);
        self.flags(&[("idxen", Flags::IDXEN), ("offen", Flags::OFFEN)]);
        let has_address = info.srcs.iter().any(|&ty| ty != Type::None) && info.immediate != Immediate::Prefetch;
        self.add_if(has_address, offset(if format == Format::Smem { Style::Hex } else { Style::Decimal }));
        self.add_if(op == Op::buffer_store_lds_dword, Modifier::flag("lds", Flags::LDS));
        self.cache();
        if op != Op::buffer_store_lds_dword {
            self.flags(&[("lds", Flags::LDS), ("tfe", Flags::TFE)]);
        }
    }

    fn image(&mut self) {
        if self.op.intersects_rays() {
            let has_a16 = matches!(self.op, Op::image_bvh_intersect_ray | Op::image_bvh64_intersect_ray);
            return self.add_if(has_a16, Modifier::flag("a16", Flags::A16));
        }
        self.add(Modifier::control("dmask", control::DMASK, Style::Hex));
        self.add_if(
            self.target.generation() >= Gfx10,
            Modifier::control("dim", control::DIMENSION, Style::Dimension).always(),
        );
        self.flags(&[("unorm", Flags::UNORM)]);
        self.cache();
        self.flags(&[("r128", Flags::R128), ("a16", Flags::A16), ("tfe", Flags::TFE)]);
        self.flags(&[("lwe", Flags::LWE), ("da", Flags::DA), ("d16", Flags::D16)]);
    }
}
