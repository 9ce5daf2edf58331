//! The bits that say which format and opcode an instruction has.

use std::sync::OnceLock;

use super::{MAX_WORDS, Writer};
use crate::Generation::{self, *};
use crate::image::uses_sampler_format;
use crate::{Encoding, Field, Format, Inst, Isa, Op, Target, Traits};

/// The top six bits of a dual-issue pair.
pub const DUAL: u32 = 0xc800_0000;
/// The first dword of a scaled matrix instruction, but for the bits that pick the scales' bytes.
pub const SCALE_PREFIX: u32 = 0xd3ac_0000;
/// What the first source's code is when a dword of SDWA, DPP16 or DPP8 fields follows.
pub const SDWA: u32 = 0xf9;
pub const DPP16: u32 = 0xfa;
pub const DPP8: u32 = 0xe9;
pub const DPP8_FETCH_INACTIVE: u32 = 0xea;
/// The top bits of VSAMPLE, which gfx12 splits off from the image format.
const SAMPLE: u32 = 0xe400_0000;
/// gfx12 numbers the typed buffer opcodes after the others, in one format.
const TYPED_BUFFER: u32 = 0x80 << 14;

/// The bits that mark a format in the first dword, their mask, and the opcode's field.
#[derive(Clone, Copy)]
struct Header(u32, u32, Field);

const fn header(format: Format, generation: Generation) -> Option<Header> {
    use Format::*;
    const TOP_6: u32 = 0xfc00_0000;
    let (bits, mask, at, width) = match (format, generation) {
        (Sop1, _) => (0xbe80_0000, 0xff80_0000, 8, 8),
        (Sopc, _) => (0xbf00_0000, 0xff80_0000, 16, 7),
        (Sopp, _) => (0xbf80_0000, 0xff80_0000, 16, 7),
        (Sopk, _) => (0xb000_0000, 0xf000_0000, 23, 5),
        (Sop2, _) => (0x8000_0000, 0xc000_0000, 23, 7),
        (Smem, Gfx8 | Gfx9) => (0xc000_0000, TOP_6, 18, 8),
        (Smem, Gfx10 | Gfx11) => (0xf400_0000, TOP_6, 18, 8),
        (Smem, Gfx12) => (0xf400_0000, TOP_6, 13, 6),
        (Vop1, _) => (0x7e00_0000, 0xfe00_0000, 9, 8),
        (Vopc, _) => (0x7c00_0000, 0xfe00_0000, 17, 8),
        (Vop2, _) => (0, 0x8000_0000, 25, 6),
        (Vop3, Gfx8 | Gfx9) => (0xd000_0000, TOP_6, 16, 10),
        (Vop3, _) => (0xd400_0000, TOP_6, 16, 10),
        (Vop3p, Gfx9) => (0xd380_0000, 0xff80_0000, 16, 7),
        (Vop3p, Gfx10 | Gfx11 | Gfx12) => (0xcc00_0000, 0xff00_0000, 16, 7),
        (Vintrp, Gfx8 | Gfx9) => (0xd400_0000, TOP_6, 16, 2),
        (Vintrp, Gfx10) => (0xc800_0000, TOP_6, 16, 2),
        (Vinterp, Gfx11 | Gfx12) => (0xcd00_0000, 0xff00_0000, 16, 7),
        (Ldsdir, Gfx11 | Gfx12) => (0xce00_0000, 0xff00_0000, 20, 2),
        (Ds, Gfx8 | Gfx9) => (0xd800_0000, TOP_6, 17, 8),
        (Ds, _) => (0xd800_0000, TOP_6, 18, 8),
        (Flat | Scratch | Global, _) => {
            let segment = matches!(format, Scratch) as u32 + 2 * matches!(format, Global) as u32;
            match generation {
                Gfx12 => (0xec00_0000 | segment << 24, 0xff00_0000, 14, 8),
                Gfx11 => (0xdc00_0000 | segment << 16, TOP_6 | 3 << 16, 18, 7),
                _ => (0xdc00_0000 | segment << 14, TOP_6 | 3 << 14, 18, 7),
            }
        }
        (Mubuf, Gfx8 | Gfx9) => (0xe000_0000, TOP_6, 18, 7),
        (Mubuf, Gfx10 | Gfx11) => (0xe000_0000, TOP_6, 18, 8),
        (Mubuf, Gfx12) => (0xc400_0000, TOP_6, 14, 8),
        (Mtbuf, Gfx10) => (0xe800_0000, TOP_6, 16, 3),
        (Mtbuf, Gfx12) => (0xc400_0000 | TYPED_BUFFER, TOP_6 | 0xf0 << 14, 14, 4),
        (Mtbuf, _) => (0xe800_0000, TOP_6, 15, 4),
        (Image, Gfx11) => (0xf000_0000, TOP_6, 18, 8),
        (Image, Gfx12) => (0xd000_0000, TOP_6, 14, 8),
        (Image, _) => (0xf000_0000, TOP_6, 18, 7),
        (Exp, Gfx8 | Gfx9) => (0xc400_0000, TOP_6, 0, 0),
        (Exp, _) => (0xf800_0000, TOP_6, 0, 0),
        _ => return None,
    };
    Some(Header(bits, mask, Field::new(at, width)))
}

/// Every [`header`], by generation from gfx8 on and by format.
static HEADERS: [[Option<Header>; Format::ALL.len()]; 5] = {
    let (mut table, mut cell) = ([[None; Format::ALL.len()]; 5], 0);
    while cell < table.as_flattened().len() {
        let (row, column) = (cell / Format::ALL.len(), cell % Format::ALL.len());
        table[row][column] = header(Format::ALL[column], [Gfx8, Gfx9, Gfx10, Gfx11, Gfx12][row]);
        cell += 1;
    }
    table
};

/// Where gfx10 put the top bit of an opcode that outgrew its field.
#[inline]
const fn top_opcode_bit(format: Format, generation: Generation) -> Option<u32> {
    match (format, generation) {
        (Format::Mtbuf, Gfx10) => Some(53),
        (Format::Image, Gfx10) => Some(0),
        _ => None,
    }
}

/// What a 32-bit format's opcode numbers grow by in VOP3 form.
#[inline]
const fn long_offset(format: Format, generation: Generation) -> u32 {
    match (format, generation) {
        (Format::Vop2, _) => 0x100,
        (Format::Vop1, Gfx8 | Gfx9) => 0x140,
        (Format::Vop1, _) => 0x180,
        (Format::Vintrp, Gfx8 | Gfx9) => 0x270,
        (Format::Vintrp, _) => 0x200,
        _ => 0,
    }
}

impl Target {
    /// The format that an opcode has in this encoding.
    #[inline]
    pub fn format(&self, op: Op, encoding: Encoding) -> Format {
        match (self.form(op).format(), encoding) {
            (Format::Absent, Encoding::DualX | Encoding::DualY) => Format::Vop2,
            (Format::Vop3p, _) => Format::Vop3p,
            (_, Encoding::Long | Encoding::LongDpp16 | Encoding::LongDpp8) => Format::Vop3,
            (format, _) => format,
        }
    }
}

impl Writer<'_> {
    #[inline]
    pub(super) fn write_opcode(&mut self) -> Format {
        let (op, generation) = (self.inst.op, self.generation);
        let (form, format) = (self.target.form(op), self.target.format(op, self.inst.encoding));
        let header = HEADERS[generation as usize - Gfx8 as usize][format as usize];
        let Some(Header(mut bits, _, field)) = header else { return Format::Absent };
        let opcode = form.opcode() + if format == Format::Vop3 { long_offset(form.format(), generation) } else { 0 };
        if format == Format::Image && generation == Gfx12 && uses_sampler_format(op) {
            bits = SAMPLE;
        }
        self.words[if self.info.has(Traits::SCALED) { 2 } else { 0 }] = field.with(bits, opcode);
        if let Some(at) = top_opcode_bit(format, generation) {
            self.bits(at, 1, opcode >> field.width);
        }
        format
    }
}

/// What decoding needs for one instruction set. It is made on first use, since compiling never needs it.
struct Index {
    /// In the order to try them, which puts a longer mask before a shorter one.
    headers: Vec<(Header, Format)>,
    /// By format and opcode number.
    ops: Vec<Vec<Option<(Op, Encoding)>>>,
}

impl Index {
    fn of(target: &Target) -> &'static Self {
        static INDEXES: [OnceLock<Index>; Isa::ALL.len()] = [const { OnceLock::new() }; _];
        INDEXES[target.isa() as usize].get_or_init(|| Self::new(target))
    }

    fn new(target: &Target) -> Self {
        let generation = target.generation();
        let mut headers =
            Vec::from_iter(Format::ALL.into_iter().filter_map(|format| Some((header(format, generation)?, format))));
        if let (Gfx12, Some(Header(_, mask, field))) = (generation, header(Format::Image, generation)) {
            headers.push((Header(SAMPLE, mask, field), Format::Image));
        }
        // Vector ALU instructions are the most frequent, and the only ones with the top bit clear.
        headers.sort_by_key(|&(Header(bits, mask, _), _)| (bits >> 31, mask.count_zeros()));
        let mut ops = vec![Vec::new(); Format::ALL.len()];
        let mut add = |format: Format, opcode: u32, entry| {
            let row = &mut ops[format as usize];
            row.resize(row.len().max(opcode as usize + 1), None);
            row[opcode as usize] = Some(entry);
        };
        for &op in Op::all().iter().filter(|&&op| target.supports(op) && !op.has(Traits::SCALED)) {
            let form = target.form(op);
            add(form.format(), form.opcode(), (op, Encoding::Native));
            if target.supports_encoding(op, Encoding::Long) {
                add(Format::Vop3, form.opcode() + long_offset(form.format(), generation), (op, Encoding::Long));
            }
        }
        Self { headers, ops }
    }
}

/// An instruction that has only its opcode and encoding, and its format.
pub fn read(target: &Target, words: &[u32; MAX_WORDS]) -> Option<(Inst, Format)> {
    if let Some(op) = read_scaled(target, words) {
        return Some((Inst::new(op, &[], &[]), Format::Vop3p));
    }
    let index = Index::of(target);
    let &(Header(.., field), format) = index.headers.iter().find(|(header, _)| words[0] & header.1 == header.0)?;
    let top_bit = top_opcode_bit(format, target.generation()).map_or(0, |at| words[at as usize / 32] >> (at % 32) & 1);
    let opcode = field.get(words[0]) | top_bit << field.width;
    let (op, plain) = (*index.ops[format as usize].get(opcode as usize)?)?;
    let is_long = matches!(format, Format::Vop3 | Format::Vop3p) && target.generation() >= Gfx11;
    let encoding = match words[usize::from(is_long)] & 0x1ff {
        _ if !is_long && !format.is_short_vector() => plain,
        SDWA => Encoding::Sdwa,
        DPP16 if is_long => Encoding::LongDpp16,
        DPP16 => Encoding::Dpp16,
        DPP8 | DPP8_FETCH_INACTIVE if is_long => Encoding::LongDpp8,
        DPP8 | DPP8_FETCH_INACTIVE => Encoding::Dpp8,
        _ => plain,
    };
    target.supports_encoding(op, encoding).then_some((Inst { encoding, ..Inst::new(op, &[], &[]) }, format))
}

/// A scaled matrix instruction is `v_mfma_ld_scale_b32` and then the plain one, with the low bit of `abid` set.
fn read_scaled(target: &Target, words: &[u32; MAX_WORDS]) -> Option<Op> {
    if words[0] & 0xffff_0000 != SCALE_PREFIX || words[2] & 0xff80_0800 != 0xd380_0800 {
        return None;
    }
    [Op::v_mfma_scale_f32_16x16x128_f8f6f4, Op::v_mfma_scale_f32_32x32x64_f8f6f4]
        .into_iter()
        .find(|&op| target.supports(op) && target.form(op).opcode() == words[2] >> 16 & 0x7f)
}

/// The position and width of a half's opcode.
pub const fn dual_field(half: Encoding) -> (u32, u32) {
    if matches!(half, Encoding::DualX) { (22, 4) } else { (17, 5) }
}

/// The halves of a dual-issue pair, with only their opcodes and encodings.
pub fn read_pair(target: &Target, word: u32) -> Option<[Inst; 2]> {
    if word >> 26 != DUAL >> 26 {
        return None;
    }
    let half = |encoding| {
        let (at, width) = dual_field(encoding);
        let (_, op, _) = target.dual_halves().find(|half| half.0 == Field::new(at, width).get(word))?;
        Some(Inst { encoding, ..Inst::new(op, &[], &[]) })
    };
    Some([half(Encoding::DualX)?, half(Encoding::DualY)?])
}
