//! The constraints of the memory and export formats.

use super::{Outcome, Takes, Validator, require, require_of};
use crate::Generation::*;
use crate::Slot::{self, *};
use crate::image::{data_slot, uses_sampler_format};
use crate::{Feature, Flags, Format, Kind, Op, Operand, Options, Target, Traits, Type, Unit, control};

impl Validator<'_> {
    #[inline]
    pub(super) fn memory(&mut self) -> Outcome {
        self.plain_operands()?;
        self.flags(self.target.memory_flags(self.inst.op))?;
        match self.format {
            Format::Smem => self.scalar_memory()?,
            Format::Ds => self.lds()?,
            Format::Flat | Format::Global | Format::Scratch => self.flat()?,
            Format::Mubuf | Format::Mtbuf => self.buffer()?,
            Format::Image => return self.image(),
            Format::Ldsdir => return self.operand(Def0, Takes::VECTOR),
            _ => return self.export(),
        }
        let is_paired = self.info.has(Traits::PAIRED);
        let range = if is_paired { 0..=0xffff } else { self.target.offset_range(self.inst.op) };
        require(range.contains(&self.inst.imm), &"the offset is out of range on {}")
    }

    /// The result and the data, which must be in one bank.
    #[inline]
    fn data(&mut self, registers: Takes) -> Outcome {
        let result = match self.inst.flags.contains(Flags::LDS) {
            true => Takes::NOTHING,
            false if self.info.has(Traits::ATOMIC) && self.format != Format::Ds => registers | Takes::NOTHING,
            false => registers,
        };
        self.operand(Def0, result)?;
        self.operand(Src1, registers)?;
        let mixes_banks =
            |one: Slot, other: Slot| (self.inst[one].kind, self.inst[other].kind) == (Kind::Agpr, Kind::Vgpr);
        let is_mixed = mixes_banks(Def0, Src1)
            || mixes_banks(Src1, Def0)
            || mixes_banks(Src1, Src2) && self.format == Format::Ds
            || mixes_banks(Src2, Src1);
        require_of(Src1, !is_mixed, &"the result and the data must be in the same register bank")
    }

    #[inline]
    fn vector_data(&self) -> Takes {
        if self.target.has(Feature::Accumulators) { Takes::VECTOR | Takes::ACCUMULATOR } else { Takes::VECTOR }
    }

    /// A base address or a descriptor, whose field has no room for the number of `null`.
    #[inline]
    fn resource(&mut self, slot: Slot) -> Outcome {
        self.operand(slot, Takes::SCALAR)?;
        let is_null = (self.inst[slot].kind, self.inst[slot].value) == (Kind::Sgpr, Operand::NULL);
        require_of(
            slot,
            !is_null || self.target.generation() > Gfx10 && self.inst[slot].dwords == 2,
            &"the operand cannot be `null`",
        )
    }

    fn result_in_data(&self) -> Outcome {
        if self.info.has(Traits::ATOMIC) && !self.inst[Def0].is_none() {
            self.same_register(Def0, Src1)
        } else {
            Ok(())
        }
    }

    #[inline]
    fn scalar_memory(&mut self) -> Outcome {
        self.data(Takes::SCALAR)?;
        self.resource(Src0)?;
        self.operand(Src2, Takes::SCALAR | Takes::NOTHING)?;
        let slot = data_slot(self.inst.op);
        let data = self.inst[slot];
        let is_special = data.kind == Kind::Sgpr && (data.value == Operand::M0 || data.value >= Operand::EXEC_LO);
        require_of(slot, !is_special, &"scalar memory data cannot be in M0 or EXEC")?;
        let has_both =
            !self.inst[Src2].is_none() && (self.inst.imm != 0 || self.inst.flags.contains(Flags::ZERO_OFFSET));
        require(
            !has_both || self.target.generation() > Gfx8,
            &"{} takes a register or a constant as the offset, not both",
        )?;
        let has_policy = control::TEMPORAL_HINT.get(self.inst.control) | control::SCOPE.get(self.inst.control) != 0;
        require(!has_policy || self.info.has(Traits::LOADS), &"only a load takes a scope or a temporal hint")?;
        require(control::TEMPORAL_HINT.get(self.inst.control) < 4, &"scalar loads do not have this temporal hint")?;
        self.result_in_data()
    }

    #[inline]
    fn lds(&mut self) -> Outcome {
        self.data(self.vector_data())?;
        self.operand(Src0, Takes::VECTOR)?;
        self.operand(Src2, self.vector_data())?;
        if self.target.form(self.inst.op).has(Options::GDS_ONLY) {
            require(self.inst.flags.contains(Flags::GDS), &"the instruction needs `gds`")?;
            let is_even = self.inst[Src1].value & 1 == 0 || !self.target.has(Feature::AlignedVectorTuples);
            require_of(Src1, is_even, &"the register must be an even one on {}")?;
        }
        Ok(())
    }

    #[inline]
    fn flat(&mut self) -> Outcome {
        self.data(self.vector_data())?;
        self.operand(Src2, Takes::SCALAR | Takes::NOTHING)?;
        let scalar = self.inst[Src2];
        let is_plain_global =
            self.format == Format::Global && self.info.srcs[0] != Type::None && !self.target.reads_m0(self.inst);
        let is_reserved = scalar.kind == Kind::Sgpr
            && (scalar.value == Operand::NULL
                || scalar.value > Operand::EXEC_LO
                || scalar.value == Operand::EXEC_LO && is_plain_global);
        require_of(Src2, !is_reserved, &"this register cannot be an address")?;
        if self.format != Format::Scratch {
            return self.operand(Src0, Takes::VECTOR);
        }
        self.operand(Src0, Takes::VECTOR | Takes::NOTHING)?;
        match (self.inst[Src0].is_none(), scalar.is_none()) {
            (true, true) => {
                require(self.target.has(Feature::ScratchWithoutAddress), &"scratch access needs an address on {}")
            }
            (false, false) => require(
                self.target.has(Feature::ScratchWithBothAddresses),
                &"scratch access takes a vector or a scalar address on {}, not both",
            ),
            _ => Ok(()),
        }
    }

    fn buffer(&mut self) -> Outcome {
        let has = |flags| self.inst.flags.intersects(flags);
        require(!has(Flags::LDS) || !has(Flags::TFE), &"`lds` and `tfe` do not go together")?;
        require(has(Flags::LDS) || self.inst.op != Op::buffer_store_lds_dword, &"the instruction needs `lds`")?;
        self.operand(Src0, if has(Flags::OFFEN | Flags::IDXEN) { Takes::VECTOR } else { Takes::NOTHING })?;
        self.data(self.vector_data())?;
        self.resource(Src2)?;
        let offset = self.inst[Src3];
        let takes_constant = self.target.generation() < Gfx12 || (offset.kind, offset.value) == (Kind::Const, 0);
        self.operand(Src3, if takes_constant { Takes::SCALAR_OR_INLINE } else { Takes::SCALAR })?;
        self.result_in_data()
    }

    fn image(&mut self) -> Outcome {
        let (inst, target) = (self.inst, self.target);
        self.data(self.vector_data())?;
        self.resource(Src2)?;
        self.resource(Src3)?;
        self.result_in_data()?;
        let dmask = control::DMASK.get(inst.control);
        if inst.op.intersects_rays() {
            let has_a16 = matches!(inst.op, Op::image_bvh_intersect_ray | Op::image_bvh64_intersect_ray);
            self.flags(if has_a16 { Flags::A16 } else { Flags::empty() })?;
            require(
                control::EXTRA_ADDRESSES.with(inst.control, 0) == 0,
                &"a ray intersection takes no modifier but `a16`",
            )?;
        }
        if self.info.has(Traits::ATOMIC) {
            let values = if inst.op.name().ends_with("cmpswap") { 2 } else { 1 };
            let is_whole = matches!(dmask, 1 | 3 | 15) && (values..=2 * values + 1).contains(&inst[Src1].dwords);
            require(is_whole, &"an atomic's `dmask` must cover its data, from the first component on")?;
        }
        require(
            !target.gathers(inst.op) || dmask.count_ones() == 1,
            &"a gather's `dmask` must have exactly one bit set",
        )?;
        let is_multisampled = control::DIMENSION.get(inst.control) >= 6;
        require(inst.op != Op::image_msaa_load || is_multisampled, &"the `dim` must be a multisampled one")?;

        let (first, operands) = (inst[Src0], control::EXTRA_ADDRESSES.get(inst.control) as usize + 1);
        require_of(Src0, first.kind == Kind::Vgpr, &"the address must be in vector registers")?;
        let fewest = target.dwords(inst, Src0);
        let has_size = match target.generation() {
            Gfx8 | Gfx9 => operands == 1 && first.dwords >= fewest,
            Gfx10 | Gfx11 if operands == 1 => first.dwords == fewest || first.dwords == 8 && (5..8).contains(&fewest),
            _ => operands == target.image_address_list(inst).len() && first.dwords == fewest,
        };
        require_of(Src0, has_size, &"the size of the address does not match `dim` and `a16`")?;
        inst.image_addresses(target).try_for_each(|address| self.physical_register(Src0, address))
    }

    fn export(&mut self) -> Outcome {
        Slot::SOURCES.into_iter().try_for_each(|slot| self.operand(slot, Takes::VECTOR | Takes::NOTHING))?;
        let [first, second, third, fourth] = self.inst.srcs;
        let is_in_pairs = !self.inst.flags.contains(Flags::COMPR) || first == second && third == fourth;
        require(is_in_pairs, &"a compressed export names each register twice")?;
        let number = control::EXPORT_TARGET.get(self.inst.control);
        require(self.target.export_target(number).is_some(), &"{} does not have this export target")
    }
}

impl Op {
    /// Whether it is a global wave sync instruction.
    pub(crate) fn synchronises_waves(self) -> bool {
        matches!(self, Self::ds_gws_init | Self::ds_gws_sema_br | Self::ds_gws_barrier)
    }
}

impl Target {
    /// The flags that a memory or export instruction can have.
    #[inline]
    pub fn memory_flags(&self, op: Op) -> Flags {
        let (form, info, generation) = (self.form(op), op.info(), self.generation());
        let when = |condition: bool, flags| if condition { flags } else { Flags::empty() };
        let has_bits = info.has(Traits::LOADS | Traits::STORES) && generation < Gfx12
            || info.unit == Unit::Buffer && self.has(Feature::ScopeBits);
        let cache = when(has_bits, Flags::GLC | Flags::SLC | when(self.has_third_cache_bit(), Flags::DLC));
        let to_lds = when(form.has(Options::TO_LDS), Flags::LDS);
        let tfe = when(!self.has(Feature::Accumulators), Flags::TFE);
        match form.format() {
            Format::Smem => {
                cache & (Flags::GLC | when(generation >= Gfx10, Flags::DLC))
                    | when(generation == Gfx9, Flags::ZERO_OFFSET)
            }
            Format::Ds => {
                when(self.has(Feature::Gds) && !form.has(Options::NO_GDS) || form.has(Options::GDS_ONLY), Flags::GDS)
            }
            Format::Flat | Format::Global | Format::Scratch => cache | to_lds,
            Format::Mubuf if info.srcs[0] == Type::None => cache | when(info.has(Traits::STORES), Flags::LDS),
            Format::Mubuf => cache | Flags::OFFEN | Flags::IDXEN | to_lds | when(!info.has(Traits::ATOMIC), tfe),
            Format::Mtbuf => cache | Flags::OFFEN | Flags::IDXEN,
            Format::Image => {
                let has_sampler_bits = generation < Gfx12 || uses_sampler_format(op);
                let has_d16 = !info.has(Traits::ATOMIC) && !op.has_word(&["pck", "lod", "resinfo", "ray"]);
                (cache | tfe | when(has_d16, Flags::D16) | when(has_sampler_bits, Flags::UNORM | Flags::LWE))
                    | when(generation < Gfx10, Flags::DA)
                    | when(generation != Gfx9, Flags::R128)
                    | when(generation > Gfx8, Flags::A16)
            }
            Format::Exp if generation >= Gfx11 => Flags::DONE | Flags::ROW_EN,
            Format::Exp => Flags::DONE | Flags::COMPR | Flags::VM,
            _ => Flags::empty(),
        }
    }

    /// The name of an export target, and its index if there are several of that name.
    pub fn export_target(&self, number: u32) -> Option<(&'static str, Option<u32>)> {
        let generation = self.generation();
        Some(match number {
            0..8 => ("mrt", Some(number)),
            8 => ("mrtz", None),
            9 if generation < Gfx11 => ("null", None),
            12..16 => ("pos", Some(number - 12)),
            16 if generation >= Gfx10 => ("pos", Some(4)),
            20 if generation >= Gfx10 => ("prim", None),
            21 | 22 if generation >= Gfx11 => ("dual_src_blend", Some(number - 21)),
            32..64 if generation < Gfx11 => ("param", Some(number - 32)),
            _ => return None,
        })
    }
}
