//! Instruction meanings on numbers whose results are known from arithmetic.

use wavefold_isa::{Flags, Inst, Modifiers, Op, Operand, Select, Target, Traits, Type, Unit, View};
use wavefold_semantics::{Input, Mode, Number, Numbers, Outputs, evaluate};

const OLD: u64 = 0xaabb_ccdd;

fn inst(op: Op) -> Inst {
    Inst::new(op, &[Operand::vgpr(0, 1)], &[Operand::vgpr(1, 1); 4])
}

fn outputs(chip: &str, mode: Mode, inst: &Inst, sources: &[u64]) -> Option<Outputs<Number>> {
    let read = |input, width| match input {
        Input::Source(slot) => Number::new(width, sources[slot]),
        _ => Number::new(width, OLD),
    };
    evaluate(&Numbers, &Target::from_name(chip).unwrap(), mode, inst, &read)
}

fn value(chip: &str, inst: &Inst, sources: &[u64]) -> u64 {
    outputs(chip, Mode::default(), inst, sources).unwrap().defs[0].unwrap().bits
}

#[test]
fn every_lane_local_opcode_has_a_meaning_of_the_right_width() {
    let is_left_out = |op: Op| {
        let graphics = ["cube", "interp", "mullit", "screen"];
        let wide = ["pk32", "2xpk", "scalef32_sr_pk", "mqsad_u32"];
        op.has(Traits::CROSS_LANE | Traits::SIDE_EFFECTS | Traits::SWAPS)
            || op.info().defs[0] == Type::None && !op.has(Traits::WRITES_SCC)
            || graphics.iter().chain(&wide).any(|word| op.name().contains(word))
    };
    let is_alu = |op: Op| matches!(op.unit(), Unit::Scalar | Unit::Vector | Unit::Transcendental);
    for &op in Op::all().iter().filter(|&&op| is_alu(op) && !is_left_out(op)) {
        for flags in [Flags::empty(), Flags::CLAMP] {
            let found =
                outputs("gfx950", Mode::new(false, false), &inst(op).with_flags(flags), &[u64::MAX, 3, 1 << 31, 1]);
            let found = found.unwrap_or_else(|| panic!("{op} has no meaning"));
            let width = |ty: Type| (ty != Type::None).then_some((32 * u32::from(ty.dwords())).max(1));
            assert_eq!(found.defs.map(|def| def.map(|def| def.width)), op.info().defs.map(width), "{op}");
            assert_eq!(found.scc.is_some(), op.has(Traits::WRITES_SCC), "{op}");
        }
    }
}

#[test]
fn known_results() {
    for (op, sources, expected) in [
        (Op::v_perm_b32, [0x8877_6655, 0x4433_2211, 0x0d0c_0b04], 0xff00_ff55),
        (Op::v_alignbit_b32, [1, 0x8000_0000, 63], 3),
        (Op::v_bfe_i32, [0xf0, 4, 4], 0xffff_ffff),
        (Op::v_bfe_i32, [0xffff_ffff, 4, 0], 0),
        (Op::v_lerp_u8, [0xff01, 0xff02, 1], 0xff02),
        (Op::v_sad_u32, [-5i32 as u64, 0, 0], 0xffff_fffb),
        (Op::v_med3_i32, [7, -1i32 as u64, 3], 3),
        (Op::v_mul_i32_i24, [0x00ff_ffff, 0x7f00_0002, 0], 0xffff_fffe),
        (Op::v_ffbh_i32, [0xffff_0000, 0, 0], 16),
        (Op::s_bfe_u32, [0x1234_5678, 0x0028_0004, 0], 0x0123_4567),
        (Op::v_min_f32, [0, 0x8000_0000, 0], 0x8000_0000),
        (Op::v_max_f32, [0x7fc0_0000, 0x3f80_0000, 0], 0x3f80_0000),
        (Op::v_max_f32, [0x7f80_0001, 0x3f80_0000, 0], 0x7fc0_0001),
        (Op::v_max_num_f32, [0x7f80_0001, 0x3f80_0000, 0], 0x3f80_0000),
        (Op::v_fract_f32, [0xb000_0000, 0, 0], 0x3f7f_ffff),
        (Op::v_cvt_u32_f32, [0xbf80_0000, 0, 0], 0),
        (Op::v_cmp_nlt_f32, [0x7fc0_0000, 0, 0], 1),
        (Op::v_cmp_class_f32, [0x8000_0001, 1 << 4, 0], 1),
        (Op::v_trig_preop_f64, [0, 0, 0], 0x3fe4_5f30_6dc9_c882),
    ] {
        assert_eq!(value("gfx942", &inst(op), &sources), expected, "{op}");
    }
}

#[test]
fn clamp_saturates_integers_and_takes_nan_to_zero() {
    let clamped = |op, sources: &[u64]| value("gfx942", &inst(op).with_flags(Flags::CLAMP), sources);
    assert_eq!(clamped(Op::v_sub_u32, &[1, 2]), 0);
    assert_eq!(clamped(Op::v_pk_add_i16, &[0x8000_7fff, 0xffff_0001]), 0x8000_7fff);
    assert_eq!(clamped(Op::v_add_f32, &[0x7fc0_0000, 0]), 0);
}

#[test]
fn the_high_half_of_a_narrow_result_depends_on_the_target() {
    assert_eq!(value("gfx900", &inst(Op::v_add_u16), &[1, 2]), 3);
    assert_eq!(value("gfx900", &inst(Op::v_mad_u16), &[1, 2, 1]), 0xaabb_0003);
    assert_eq!(value("gfx803", &inst(Op::v_mad_u16), &[1, 2, 1]), 3);
    assert_eq!(value("gfx1030", &inst(Op::v_add_u16), &[1, 2]), 0xaabb_0003);
}

#[test]
fn selections_apply_to_sources_and_results() {
    let mut add = inst(Op::v_add_u32);
    add.srcs[0].view = View { select: Select::Byte1, modifiers: Modifiers::SEXT };
    for (modifiers, expected) in
        [(Modifiers::empty(), 0xfe_0000), (Modifiers::SEXT, 0xfffe_0000), (Modifiers::PRESERVE, 0xaafe_ccdd)]
    {
        add.defs[0].view = View { select: Select::Byte2, modifiers };
        assert_eq!(value("gfx900", &add, &[0xfd00, 1]), expected);
    }
}

/// The sequence that compilers use for a correctly rounded quotient.
fn divide(ops: [Op; 6], one: u64, refinements: usize, numerator: u64, denominator: u64) -> u64 {
    let [scale, reciprocal, fma, multiply, fmas, fix_up] = ops;
    let run = |op, sources: &[u64]| value("gfx942", &inst(op), sources);
    let sign = 1 << (one.ilog2() + 2);
    let bottom = run(scale, &[denominator, denominator, numerator]);
    let top = outputs("gfx942", Mode::default(), &inst(scale), &[numerator, denominator, numerator]).unwrap().defs;
    let [top, flag] = top.map(|def| def.unwrap().bits);
    let refine = |inverse, _| run(fma, &[run(fma, &[bottom ^ sign, inverse, one]), inverse, inverse]);
    let inverse = (0..refinements).fold(run(reciprocal, &[bottom]), refine);
    let remainder = |quotient| run(fma, &[bottom ^ sign, quotient, top]);
    let rough = run(multiply, &[top, inverse]);
    let quotient = run(fma, &[remainder(rough), inverse, rough]);
    run(fix_up, &[run(fmas, &[remainder(quotient), inverse, quotient, flag]), denominator, numerator])
}

#[test]
fn the_division_steps_give_the_exact_quotient() {
    use Op::*;
    let mut state = 1u64;
    let mut random = || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        state ^ state >> 29
    };
    for _ in 0..20_000 {
        let (a, b) = (random(), random());
        let ops = [v_div_scale_f32, v_rcp_f32, v_fma_f32, v_mul_f32, v_div_fmas_f32, v_div_fixup_f32];
        let got = f32::from_bits(divide(ops, 1f32.to_bits().into(), 1, a, b) as u32);
        let exact = f32::from_bits(a as u32) / f32::from_bits(b as u32);
        assert!(
            got.to_bits() == exact.to_bits() || got.is_nan() && exact.is_nan(),
            "{a:x} / {b:x}: {got:e}, not {exact:e}"
        );

        let ops = [v_div_scale_f64, v_rcp_f64, v_fma_f64, v_mul_f64, v_div_fmas_f64, v_div_fixup_f64];
        let got = f64::from_bits(divide(ops, 1f64.to_bits(), 2, a, b));
        let exact = f64::from_bits(a) / f64::from_bits(b);
        assert!(
            got.to_bits() == exact.to_bits() || got.is_nan() && exact.is_nan(),
            "{a:x} / {b:x}: {got:e}, not {exact:e}"
        );
    }
}
