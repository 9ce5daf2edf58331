//! Finds the opcode and the encodings that a mnemonic stands for.

use wavefold_isa::{Encoding, Format, Generation, Isa, Op, Target};

use crate::error::Fault;

/// The endings that choose encodings. One that ends another comes first.
const SUFFIXES: [(&str, &[Encoding]); 5] = [
    ("_e64_dpp", &[Encoding::LongDpp16, Encoding::LongDpp8]),
    ("_e32", &[Encoding::Native]),
    ("_e64", &[Encoding::Long, Encoding::Native]),
    ("_sdwa", &[Encoding::Sdwa]),
    ("_dpp", &[Encoding::Dpp16, Encoding::Dpp8]),
];
/// In the order in which they are tried.
const ALL: [Encoding; 7] = {
    use Encoding::*;
    [Native, Long, Sdwa, Dpp16, Dpp8, LongDpp16, LongDpp8]
};

/// Spellings that are no target's own, or that a target takes over from a very different one, and where they start.
const ALIASES: [(&str, Op, Isa); 15] = [
    ("v_mul_lo_i32", Op::v_mul_lo_u32, Isa::Gfx803),
    ("v_accvgpr_read", Op::v_accvgpr_read_b32, Isa::Gfx90a),
    ("v_accvgpr_write", Op::v_accvgpr_write_b32, Isa::Gfx90a),
    ("v_mfma_f32_32x32x4bf16", Op::v_mfma_f32_32x32x4_2b_bf16, Isa::Gfx942),
    ("v_mfma_f32_16x16x4bf16", Op::v_mfma_f32_16x16x4_4b_bf16, Isa::Gfx942),
    ("v_mfma_f32_4x4x4bf16", Op::v_mfma_f32_4x4x4_16b_bf16, Isa::Gfx942),
    ("v_mfma_f32_32x32x8bf16", Op::v_mfma_f32_32x32x8_bf16, Isa::Gfx942),
    ("v_mfma_f32_16x16x16bf16", Op::v_mfma_f32_16x16x16_bf16, Isa::Gfx942),
    ("v_add_u32", Op::v_add_u32, Isa::Gfx1100),
    ("v_sub_u32", Op::v_sub_u32, Isa::Gfx1100),
    ("v_subrev_u32", Op::v_subrev_u32, Isa::Gfx1100),
    ("v_add_i32", Op::v_add_i32, Isa::Gfx1100),
    ("v_sub_i32", Op::v_sub_i32, Isa::Gfx1100),
    ("v_dot4_i32_i8", Op::v_dot4_i32_iu8, Isa::Gfx1100),
    ("v_dot8_i32_i4", Op::v_dot8_i32_iu4, Isa::Gfx1100),
];

#[derive(Clone, Copy)]
pub struct Mnemonic {
    pub op: Op,
    /// The encodings that it allows. The target has at least one of them.
    pub encodings: &'static [Encoding],
}

/// One chip of each instruction set.
fn instruction_sets() -> impl Iterator<Item = Target> {
    Isa::ALL.into_iter().filter_map(|isa| Target::from_name(isa.name()))
}

/// The opcode that a mnemonic without a suffix has on a target.
fn opcode(target: &Target, name: &str) -> Option<Op> {
    let spelled = || Op::spelled(name).filter(|&op| target.supports(op));
    // A target still reads the names that the earlier ones of its line had.
    let line = if target.generation() >= Generation::Gfx10 { Isa::Gfx1030 } else { Isa::Gfx90a }..target.isa();
    let was_named = |op| {
        instruction_sets()
            .any(|earlier| line.contains(&earlier.isa()) && earlier.supports(op) && earlier.mnemonic(op) == name)
    };
    let alias = || ALIASES.iter().find(|alias| alias.0 == name && alias.2 <= target.isa()).map(|alias| alias.1);
    // gfx12 has `v_max_num_f32` and its like in place of `v_max_f32`.
    let successor = || {
        name.rsplit_once('_')
            .and_then(|(stem, ty)| Op::from_name(&format!("{stem}_num_{ty}")))
            .filter(|_| name.starts_with("v_"))
    };
    let own = spelled().find(|&op| target.mnemonic(op) == name);
    own.or_else(|| spelled().find(|&op| was_named(op)))
        .or_else(alias)
        .or_else(successor)
        .filter(|&op| target.supports(op))
}

fn split_suffix(name: &str) -> (&str, &'static str, &'static [Encoding]) {
    let found = SUFFIXES.iter().find_map(|&(suffix, encodings)| Some((name.strip_suffix(suffix)?, suffix, encodings)));
    found.unwrap_or((name, "", &ALL))
}

/// `name` is in lower case.
pub fn look_up(target: &Target, name: &str) -> Option<Mnemonic> {
    if let Some((_, op, _)) = target.dual_halves().find(|half| half.2 == name) {
        return Some(Mnemonic { op, encodings: &[Encoding::DualY] });
    }
    let (stem, suffix, mut encodings) = split_suffix(name);
    let op = opcode(target, stem)?;
    let is_long = matches!(target.form(op).format(), Format::Vop3 | Format::Vop3p | Format::Vinterp);
    match suffix {
        "_e64" if !is_long => encodings = &[Encoding::Long],
        "_e32" if is_long => return None,
        _ => {}
    }
    encodings.iter().any(|&encoding| target.supports_encoding(op, encoding)).then_some(Mnemonic { op, encodings })
}

/// Says why `look_up` found nothing.
#[cold]
pub fn explain(target: &Target, name: &str, at: usize, suggests: bool) -> Fault {
    let (chip, (stem, suffix, _)) = (target.name(), split_suffix(name));
    let others =
        Vec::from_iter(instruction_sets().filter(|other| look_up(other, name).is_some()).map(|other| other.name()));
    let elsewhere = (!others.is_empty()).then(|| format!("it is on {}", others.join(", ")));
    let renamed = Op::spelled(stem)
        .find(|&op| target.supports(op))
        .map(|op| format!("{chip} calls it `{}`", target.mnemonic(op)));
    if opcode(target, stem).is_some() {
        Fault::new(at, format!("`{stem}` has no `{suffix}` form on {chip}")).help(elsewhere)
    } else if others.contains(&target.isa().name()) {
        Fault::new(at, "dual issue needs waves of 32 lanes")
    } else if renamed.is_some() || elsewhere.is_some() {
        Fault::new(at, format!("{chip} does not have `{name}`")).help(renamed.or(elsewhere))
    } else {
        let known = Op::all().iter().filter(|&&op| target.supports(op)).map(|&op| target.mnemonic(op));
        let fault = Fault::new(at, format!("unknown instruction `{name}`"));
        if suggests { fault.suggest(stem, known.chain(target.dual_halves().map(|half| half.2))) } else { fault }
    }
}
