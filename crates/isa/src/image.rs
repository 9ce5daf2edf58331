//! Image instructions: the sizes of their data and addresses, and where an `Inst` keeps a list of addresses.
//!
//! The slots are those of a buffer instruction, with the sampler in `srcs[3]`. An address can be a list of up to 13
//! operands. The first is `srcs[0]`. The others are register numbers, a byte each, in `imm` and then in the values of
//! the empty `defs[1]` and `srcs[1]`; no instruction with data in `srcs[1]` has that many.

use arrayvec::ArrayVec;

use crate::{Feature, Flags, Generation, Inst, Op, Operand, Slot, Target, Traits, Type, control};

/// The most operands that an address has.
pub const MAX_IMAGE_ADDRESSES: usize = 13;

/// The name of each `dim`, its coordinates and its gradients.
pub const DIMENSIONS: [(&str, u8, u8); 8] = [
    ("1D", 1, 2),
    ("2D", 2, 4),
    ("3D", 3, 6),
    ("CUBE", 3, 4),
    ("1D_ARRAY", 2, 2),
    ("2D_ARRAY", 3, 4),
    ("2D_MSAA", 3, 4),
    ("2D_MSAA_ARRAY", 4, 4),
];

impl Op {
    /// Whether any of `words` is one of the parts of its name. These parts say what an image address holds.
    pub(crate) fn has_word(self, words: &[&str]) -> bool {
        self.name().split('_').any(|word| words.contains(&word))
    }

    pub fn intersects_rays(self) -> bool {
        self.name().ends_with("intersect_ray")
    }
}

impl Inst {
    /// The first register of the address operand with this index, which is at least 1.
    pub(crate) fn extra_address(&self, index: usize) -> u32 {
        [self.imm as u32, self.defs[1].value, self.srcs[1].value][(index - 1) / 4].to_le_bytes()[(index - 1) % 4].into()
    }

    /// Adds an operand that starts at this vector register to the end of an image's address.
    pub fn push_image_address(&mut self, register: u8) {
        let count = control::EXTRA_ADDRESSES.get(self.control);
        let byte = u32::from(register) << (count % 4 * 8);
        match count / 4 {
            0 => self.imm |= byte as i32,
            1 => self.defs[1].value |= byte,
            _ => self.srcs[1].value |= byte,
        }
        self.control = control::EXTRA_ADDRESSES.with(self.control, count + 1);
    }

    /// The operands that make up an image instruction's address.
    pub fn image_addresses(&self, target: &Target) -> impl Iterator<Item = Operand> {
        let extra = control::EXTRA_ADDRESSES.get(self.control) as usize;
        let sizes = target.image_address_list(self).into_iter().enumerate().skip(1).take(extra);
        std::iter::once(self.srcs[0]).chain(sizes.map(|(index, size)| Operand::vgpr(self.extra_address(index), size)))
    }
}

impl Target {
    /// Whether it returns four texels whatever `dmask` says.
    pub(crate) fn gathers(&self, op: Op) -> bool {
        op.has_word(&["gather4", "gather4h"]) || op == Op::image_msaa_load && self.generation() >= Generation::Gfx11
    }

    pub(crate) fn image_dwords(&self, inst: &Inst, slot: Slot) -> u8 {
        let (info, has) = (inst.op.info(), |flag| inst.flags.intersects(flag));
        match slot {
            _ if info.ty(slot) != Type::Any && self.generation() == Generation::Gfx12 && slot == Slot::Src2 => 4,
            _ if info.ty(slot) != Type::Any => info.ty(slot).dwords(),
            Slot::Src0 if control::EXTRA_ADDRESSES.get(inst.control) > 0 => self.image_address_list(inst)[0],
            Slot::Src0 => whole_tuple(self.image_address_dwords(inst)),
            Slot::Src2 => 8,
            _ => {
                let components = control::DMASK.get(inst.control).count_ones().max(1) as u8;
                let components = if self.gathers(inst.op) { 4 } else { components };
                let is_packed = has(Flags::D16) && !self.has(Feature::UnpackedD16);
                u8::from(has(Flags::TFE)) + if is_packed { components.div_ceil(2) } else { components }
            }
        }
    }

    /// The dwords of an address. Before gfx10 the instruction does not say, and this is the fewest.
    pub(crate) fn image_address_dwords(&self, inst: &Inst) -> u8 {
        let (op, a16) = (inst.op, inst.flags.contains(Flags::A16));
        if op.intersects_rays() {
            return self.ray_parts(inst).iter().sum();
        }
        let count = |words: &[&str]| u8::from(op.has_word(words));
        let extra = count(&["o"]) + count(&["b"]) + count(&["c"]);
        if self.generation() < Generation::Gfx10 {
            return extra + count(&["d", "cd"]) + 1;
        }
        let (_, coordinates, gradients) = DIMENSIONS[control::DIMENSION.get(inst.control) as usize];
        let components = if op == Op::image_get_resinfo { 1 } else { coordinates + count(&["l", "cl", "mip"]) };
        let gradients = if op.has_word(&["g16"]) { (gradients / 2).next_multiple_of(2) } else { gradients };
        extra + count(&["d", "cd"]) * gradients + if a16 { components.div_ceil(2) } else { components }
    }

    /// The dwords of a ray's node, extent, origin, direction and so on.
    fn ray_parts(&self, inst: &Inst) -> &'static [u8] {
        match (inst.op, inst.flags.contains(Flags::A16)) {
            (Op::image_bvh_intersect_ray, false) => &[1, 1, 3, 3, 3],
            (Op::image_bvh_intersect_ray, true) => &[1, 1, 3, 3],
            (Op::image_bvh64_intersect_ray, false) => &[2, 1, 3, 3, 3],
            (Op::image_bvh64_intersect_ray, true) => &[2, 1, 3, 3],
            (Op::image_bvh8_intersect_ray, _) => &[2, 2, 3, 3, 1],
            _ => &[2, 2, 3, 3, 2],
        }
    }

    /// The size of each operand when the address is a list. The last takes what the others have no room for.
    pub fn image_address_list(&self, inst: &Inst) -> ArrayVec<u8, MAX_IMAGE_ADDRESSES> {
        let most = match self.generation() {
            Generation::Gfx8 | Generation::Gfx9 => 1,
            Generation::Gfx10 => MAX_IMAGE_ADDRESSES as u8,
            _ if inst.op.intersects_rays() => return self.ray_parts(inst).iter().copied().collect(),
            Generation::Gfx12 if uses_sampler_format(inst.op) => 4,
            _ => 5,
        };
        let dwords = self.image_address_dwords(inst);
        let count = dwords.min(most);
        (1..=count).map(|number| if number == count { dwords - count + 1 } else { 1 }).collect()
    }
}

/// The size of the shortest tuple that holds so many dwords.
fn whole_tuple(dwords: u8) -> u8 {
    if dwords > 12 { 16 } else { dwords }
}

/// Whether gfx12 encodes it as VSAMPLE, and not as VIMAGE.
pub(crate) fn uses_sampler_format(op: Op) -> bool {
    op.info().srcs[3] != Type::None || op == Op::image_msaa_load
}

/// The slot of the registers that a scalar, buffer or image instruction loads or stores.
pub(crate) fn data_slot(op: Op) -> Slot {
    if op.has(Traits::STORES) { Slot::Src1 } else { Slot::Def0 }
}
