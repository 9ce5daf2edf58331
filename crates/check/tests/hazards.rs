//! Every row of the hazard table: found at one short of its distance, accepted at that distance, and cured by the
//! compiler. The distances here are written out from AMD's tables, not taken from ours.

mod common;

use common::{assert_clean, assert_fault, descriptor, encode, finish_and_check, object, target};
use wavefold_check::{Rules, check_by};
use wavefold_hazard::RULES;
use wavefold_isa::Feature;

const GFX9: &str = "gfx900 gfx906 gfx90a gfx942 gfx950";
const GCN: &str = "gfx803 gfx900 gfx906 gfx90a gfx942 gfx950";
const CDNA: &str = "gfx90a gfx942 gfx950";
const CDNA3: &str = "gfx942 gfx950";

const SET_MODE: &str = "s_setreg_b32 s0 [imm=1]";
const WRITE_M0: &str = "s124 = s_mov_b32 s0";
const WRITE_V1: &str = "v1 = v_mov_b32 v0";
const WRITE_S4: &str = "s4 = v_readfirstlane_b32 v0";
const WRITE_VCC: &str = "s106:2 = v_cmp_eq_u32 v0, v1";
const WRITE_EXEC: &str = "s106:2 = v_cmpx_eq_u32 v0, v1";
const READ_V1: &str = "v40 = v_add_f32 v1, v41";
const DPP: &str = "v2 = v_mov_b32 v1 [dpp16 control=0xff0111]";
const STORE_V1: &str = "global_store_dword v40:2, v1";
const STORE_WIDE: &str = "flat_store_dwordx4 v4:2, v0:4";
const DOT: &str = "v1 = v_dot4_i32_i8 v2, v3, v1";
const SWAP: &str = "v1, v2 = v_permlane32_swap_b32 v2, v1";
const MFMA_4: &str = "v0:4 = v_mfma_f32_4x4x4_16b_f16 v32:2, v34:2, v0:4";
const MFMA_16: &str = "v0:4 = v_mfma_f32_16x16x16_f16 v32:2, v34:2, v0:4";
const MFMA_32: &str = "v0:16 = v_mfma_f32_32x32x8_f16 v32:2, v34:2, v0:16";
const MFMA_F32: &str = "v0:16 = v_mfma_f32_32x32x2_f32 v32, v34, v0:16";
const MFMA_F64: &str = "v0:8 = v_mfma_f64_16x16x4_f64 v32:2, v34:2, v0:8";
const MFMA_FP8: &str = "v0:4 = v_mfma_f32_16x16x128_f8f6f4 v32:8, v48:8, v0:4";
const MFMA_FP4: &str = "v0:4 = v_mfma_f32_16x16x128_f8f6f4 v32:4, v48:4, v0:4 [control=0x404]";
const ACCUMULATE: &str = "v20:4 = v_mfma_f32_16x16x16_f16 v32:2, v34:2, v0:4";
const MULTIPLY: &str = "v20:4 = v_mfma_f32_16x16x16_f16 v0:2, v34:2, v20:4";

/// A rule, its targets, a producer, a consumer, and the distance between them.
#[rustfmt::skip]
static PAIRS: &[(&str, &str, &str, &str, usize)] = &[
    ("hardware register after s_setreg", GCN, SET_MODE, "s1 = s_getreg_b32 [imm=1]", 2),
    ("hardware register after s_setreg", GCN, SET_MODE, SET_MODE, 2),
    ("hardware register after s_setreg", GCN, SET_MODE, "s1 = s_getreg_b32 [imm=4]", 0),
    ("hardware register after s_setreg", GCN, "s_setvskip s0, 0", "s1 = s_getreg_b32 [imm=1]", 2),
    ("vector instruction after a change of vskip", GCN, "s_setreg_b32 s0 [imm=1793]", WRITE_V1, 2),
    ("vector instruction after a change of vskip", GCN, SET_MODE, WRITE_V1, 0),
    ("trap return after s_setreg", GCN, "s_setreg_b32 s0 [imm=3]", "s_rfe_b64 s2:2", 1),
    ("message or GDS after a write of M0", GCN, WRITE_M0, "s_sendmsg [imm=1]", 1),
    ("message or GDS after a write of M0", "gfx803 gfx900", WRITE_M0, "ds_write_b32 v0, v1 [gds]", 1),
    ("indexing after a write of M0", GFX9, WRITE_M0, "s1 = s_movrels_b32 s2", 1),
    ("indexing after a write of M0", GFX9, WRITE_M0, "v1 = ds_read_addtid_b32", 1),
    ("indexing after a write of M0", CDNA3, WRITE_M0, "global_load_lds_dword v0:2", 1),
    ("indexing after a write of M0", GFX9, WRITE_M0, "buffer_load_dword v0, _, s4:4, 0 [offen lds]", 1),
    ("vccz or execz after a vector write", GCN, WRITE_VCC, "v2 = v_mov_b32 s251", 5),
    ("vccz or execz after a vector write", GCN, WRITE_EXEC, "v2 = v_mov_b32 s252", 5),
    ("lane select after a vector write", GCN, WRITE_S4, "s5 = v_readlane_b32 v2, s4", 4),
    ("lane select after a vector write", GCN, WRITE_S4, "v2 = v_writelane_b32 0, s4, v2", 4),
    ("v_div_fmas after a vector write of VCC", GCN, WRITE_VCC, "v2 = v_div_fmas_f32 v3, v4, v5, s106:2", 4),
    ("memory operand after a vector write", GFX9, WRITE_S4, "v1 = global_load_dword v0, _, s4:2", 5),
    ("memory operand after a vector write", GCN, WRITE_S4, "v1 = buffer_load_dword _, _, s8:4, s4", 5),
    ("memory operand after a vector write", CDNA3, WRITE_S4, "v1 = scratch_load_dword _, _, s4", 5),
    ("memory operand after a vector write", GCN, WRITE_S4, "s0 = s_load_dword s4:2", 0),
    ("memory access after a vector write of EXEC", GCN, WRITE_EXEC, "v1 = flat_load_dword v2:2", 5),
    ("data of a wide store overwritten", "gfx803 gfx900 gfx90a", STORE_WIDE, WRITE_V1, 1),
    ("data of a wide store overwritten", CDNA3, STORE_WIDE, WRITE_V1, 2),
    ("data of a wide store overwritten", CDNA3, "global_store_dwordx3 v4:2, v0:3", WRITE_V1, 2),
    ("data of a wide store overwritten", CDNA3, "scratch_store_dwordx4 v4, v0:4", WRITE_V1, 2),
    ("data of a wide store overwritten", CDNA3, "buffer_store_dwordx4 _, v0:4, s8:4, 0", WRITE_V1, 2),
    ("data of a wide store overwritten", CDNA3, "global_atomic_cmpswap_x2 v4:2, v0:4", WRITE_V1, 2),
    ("data of a wide store overwritten", GCN, "flat_store_dwordx2 v4:2, v0:2", WRITE_V1, 0),
    ("data of a wide store overwritten", "gfx900", "buffer_store_dwordx4 _, v0:4, s8:4, s0", WRITE_V1, 0),
    ("data of a wide store with a register offset overwritten", CDNA3, "buffer_store_dwordx4 _, v0:4, s8:4, s0", WRITE_V1, 1),
    ("DPP source after a vector write", GCN, WRITE_V1, DPP, 2),
    ("DPP source after a vector write", "gfx1030 gfx1100 gfx1201", WRITE_V1, DPP, 0),
    ("DPP after a vector write of EXEC", GCN, WRITE_EXEC, DPP, 5),

    ("scalar source after a vector write", CDNA3, WRITE_S4, "v1 = v_add_u32 s4, v1", 2),
    ("scalar source after a vector write", CDNA3, WRITE_VCC, "v2 = v_cndmask_b32 v3, v4, s106:2", 2),
    ("scalar source after a vector write", "gfx900 gfx90a", WRITE_VCC, "v2 = v_cndmask_b32 v3, v4, s106:2", 0),
    ("scalar source after a vector write", CDNA3, WRITE_VCC, "v2, s106:2 = v_addc_co_u32 v3, v4, s106:2", 0),
    ("lane access after a vector write of EXEC", CDNA3, WRITE_EXEC, WRITE_S4, 4),
    ("lane read after a vector write", CDNA3, WRITE_V1, "s4 = v_readfirstlane_b32 v1", 1),
    ("use of a partly written register", CDNA3, "v1.byte0.preserve = v_add_u32 v2, v3", READ_V1, 1),
    ("use of a partly written register", CDNA3, "v1.word1.preserve = v_fma_f16 v2, v3, v4", WRITE_V1, 1),
    ("use of a partly written register", CDNA3, "v1 = v_fma_mixhi_f16 v2, v3, v4", READ_V1, 1),
    ("use of a partly written register", CDNA3, "v1 = v_add_u32 v2.byte1, v3", READ_V1, 0),
    ("use of a partly written register", "gfx900", "v1.byte0.preserve = v_add_u32 v2, v3", READ_V1, 0),
    ("use of a packed 8-bit float result", "gfx950", "v1 = v_cvt_scalef32_pk_fp8_f16 v2, v3", READ_V1, 1),
    ("use of a transcendental result", CDNA3, "v1 = v_rcp_f32 v0", READ_V1, 1),
    ("use of a transcendental result", CDNA3, "v1 = v_rcp_f32 v0", "v2 = v_exp_f32 v1", 0),
    ("lane swap after a vector write", "gfx950", WRITE_V1, SWAP, 2),
    ("lane swap after a vector write of EXEC", "gfx950", WRITE_EXEC, SWAP, 4),

    ("use of a dot product", CDNA, DOT, READ_V1, 3),
    ("use of a dot product", CDNA, DOT, STORE_V1, 3),
    ("use of a dot product", CDNA, DOT, "v4 = v_dot4_i32_i8 v1, v3, v4", 3),
    ("use of a dot product", CDNA, DOT, DOT, 0),
    ("matrix source after a vector write", CDNA, WRITE_V1, MFMA_16, 2),
    ("matrix instruction after a vector write of EXEC", CDNA, WRITE_EXEC, MFMA_16, 4),
    ("matrix result as an accumulator", CDNA, MFMA_32, MFMA_32, 0),
    ("matrix result as an accumulator", CDNA3, MFMA_4, MFMA_4, 2),
    ("matrix result as an accumulator", "gfx90a", MFMA_32, ACCUMULATE, 16),
    ("matrix result as an accumulator", "gfx942", MFMA_32, ACCUMULATE, 9),
    ("matrix result as an accumulator", "gfx950", MFMA_32, ACCUMULATE, 10),
    ("matrix result as an accumulator", CDNA, MFMA_F64, MFMA_F64, 0),
    ("matrix result as the accumulator of another opcode", "gfx950", MFMA_FP4, MFMA_16, 6),
    ("matrix result as a factor", "gfx942", MFMA_16, MULTIPLY, 7),
    ("matrix result as a factor", "gfx950", MFMA_16, MULTIPLY, 8),
    ("matrix result read", CDNA, MFMA_4, READ_V1, 5),
    ("matrix result read", "gfx90a", MFMA_32, READ_V1, 19),
    ("matrix result read", "gfx942", MFMA_32, READ_V1, 11),
    ("matrix result read", "gfx950", MFMA_32, READ_V1, 12),
    ("matrix result read", CDNA3, MFMA_F32, READ_V1, 18),
    ("matrix result read", "gfx90a gfx942", MFMA_F64, READ_V1, 11),
    ("matrix result read", "gfx950", MFMA_F64, READ_V1, 19),
    ("matrix result read", "gfx950", MFMA_FP8, READ_V1, 12),
    ("matrix result read", "gfx950", MFMA_FP4, READ_V1, 8),
    ("matrix result stored", "gfx942", MFMA_16, STORE_V1, 7),
    ("matrix result stored", "gfx942", MFMA_16, "ds_write_b32 v40, v1", 7),
    ("matrix result stored", CDNA, MFMA_F64, STORE_V1, 18),
    ("matrix result overwritten", "gfx942", MFMA_16, "v1 = v_mov_b32 0", 7),
    ("matrix result overwritten", "gfx942", MFMA_16, "v1 = ds_read_b32 v40", 7),
    ("matrix accumulator overwritten", CDNA3, ACCUMULATE, "v1 = v_mov_b32 0", 3),
    ("matrix accumulator overwritten", "gfx90a", ACCUMULATE, "v1 = v_mov_b32 0", 7),
    ("double fma after a double matrix instruction", CDNA, MFMA_F64, "v40:2 = v_fma_f64 v42:2, v44:2, v46:2", 2),
    ("memory operand written before a double matrix instruction", "gfx90a",
        "v41 = v_mov_b32 0; v0:8 = v_mfma_f64_16x16x4_f64 v32:2, v34:2, v0:8", "global_store_dword v42:2, v41", 1),

    ("lane permute after a vector write of EXEC", "gfx1100 gfx1201", "v_cmpx_eq_u32 v0, v1", "v2 = v_permlane16_b32 v3, 0, 0", 1),
    ("WMMA result as a factor", "gfx1201",
        "v0:8 = v_wmma_f32_16x16x16_f16 v8:4, v12:4, v0:8", "v16:8 = v_wmma_f32_16x16x16_f16 v0:4, v12:4, v16:8", 1),
    ("WMMA result as a factor", "gfx1100",
        "v0:8 = v_wmma_f32_16x16x16_f16 v8:8, v16:8, v0:8", "v0:8 = v_wmma_f32_16x16x16_f16 v8:8, v16:8, v0:8", 0),
    ("early use of a transcendental result", "gfx1100", "v1 = v_rcp_f32 v0", READ_V1, 6),
    ("early use of a transcendental result", "gfx1030 gfx1201", "v1 = v_rcp_f32 v0", READ_V1, 0),
    ("early use of a transcendental result", "gfx1100", "v1 = v_rcp_f32 v0; v2 = v_rcp_f32 v0; v3 = v_rcp_f32 v0", READ_V1, 0),
    ("early use of a transcendental result", "gfx1100", "v1 = v_rcp_f32 v0; ds_write_b32 v2, v3", READ_V1, 0),
    ("sources from both sides of a write of EXEC", "gfx1100-w64", "v1 = v_mov_b32 0; s126:2 = s_mov_b64 s0:2; v41 = v_mov_b32 0", READ_V1, 5),
    ("sources from both sides of a write of EXEC", "gfx1100", "v1 = v_mov_b32 0; s126 = s_mov_b32 s0; v41 = v_mov_b32 0", READ_V1, 0),
];

#[test]
fn each_hazard_needs_exactly_its_distance() {
    for &(rule, targets, producer, consumer, distance) in PAIRS {
        for name in targets.split(' ') {
            // Only vector instructions count from gfx10 on, and before that they may be consumers themselves.
            let filler = if target(name).has(Feature::WaitStates) { "s_nop; " } else { "v100 = v_mov_b32 0; " };
            let apart = |distance| format!("{producer}; {}{consumer}", filler.repeat(distance));
            assert_clean(name, &apart(distance));
            if distance > 0 {
                assert_fault(name, &apart(distance - 1), rule);
            }
            finish_and_check(&target(name), &format!("b0:; {}; s_sleep; return", apart(0)));
        }
    }
}

/// As `PAIRS`, with the distances that LLVM keeps.
#[rustfmt::skip]
static CAUTIOUS_PAIRS: &[(&str, &str, &str, &str, usize)] = &[
    ("carry-in after a vector write", CDNA3, WRITE_VCC, "v2, s106:2 = v_addc_co_u32 v3, v4, s106:2", 2),
    ("use of a packed result", CDNA3, "v1 = v_pk_add_f16 v2, v3", READ_V1, 1),
    ("DPP on a register that was just written or loaded", GCN, "v2 = v_mov_b32 0", DPP, 2),
];

#[test]
fn cautious_rules_count_only_when_asked_for() {
    for &(rule, targets, producer, consumer, distance) in CAUTIOUS_PAIRS {
        for name in targets.split(' ') {
            let cautious = target(name).with_features("+cautious-hazards").unwrap();
            let apart = |distance| format!("{producer}; {}{consumer}", "s_nop; ".repeat(distance));
            let findings =
                |code: &[u8]| check_by(&object(&cautious, &descriptor(&cautious), &[code]), Rules::Cautious).unwrap();
            let written = |distance| encode(&cautious, &format!("{}; s_endpgm", apart(distance)));
            assert_clean(name, &apart(0));
            assert!(findings(&written(distance - 1))[0].to_string().contains(rule));
            assert_eq!(findings(&written(distance)), []);
            assert_eq!(findings(&finish_and_check(&cautious, &format!("b0:; {}; return", apart(0)))), []);
        }
    }
}

#[test]
fn every_rule_is_tested() {
    for rule in RULES {
        let pairs = if rule.is_cautious { CAUTIOUS_PAIRS } else { PAIRS };
        assert!(pairs.iter().any(|pair| pair.0 == rule.name && pair.4 > 0), "{}", rule.name);
    }
}

#[test]
fn a_no_op_counts_one_more_than_its_operand() {
    assert_fault("gfx942", &format!("{MFMA_16}; s_nop [imm=5]; {READ_V1}"), "1 more wait state");
    assert_clean("gfx942", &format!("{MFMA_16}; s_nop [imm=6]; {READ_V1}"));
}

#[test]
fn the_distance_is_the_shortest_over_all_paths() {
    let skipping = |no_ops| {
        format!(
            "{WRITE_S4}; s_cbranch_scc0 [imm=1]; s_nop [imm=7]; s_nop [imm={no_ops}]; v1 = global_load_dword v0, _, s4:2"
        )
    };
    assert_fault("gfx900", &skipping(2), "memory operand");
    assert_clean("gfx900", &skipping(3));
    assert_fault("gfx942", &format!("{STORE_WIDE}; s_cbranch_scc0 [imm=1]; s_nop [imm=7]; {WRITE_V1}"), "wide store");
}

#[test]
fn a_hazard_follows_a_back_edge() {
    assert_fault("gfx900", &format!("{DPP}; {WRITE_V1}; s_cbranch_scc0 [imm=-4]"), "DPP source");
}

#[test]
fn a_write_on_one_path_does_not_hide_a_hazard_on_another() {
    let split = format!("{WRITE_V1}; s126:2 = s_mov_b64 s0:2; v41 = v_mov_b32 0");
    assert_clean("gfx1100-w64", &format!("{split}; {WRITE_V1}; {READ_V1}"));
    assert_fault("gfx1100-w64", &format!("{split}; s_cbranch_scc0 [imm=1]; {WRITE_V1}; {READ_V1}"), "both sides");
}

#[test]
fn v_nop_separates_wmma_but_not_a_permute() {
    let wmma = "v0:8 = v_wmma_f32_16x16x16_f16 v8:8, v16:8, v0:8";
    assert_clean("gfx1100", &format!("{wmma}; v_nop; v24:8 = v_wmma_f32_16x16x16_f16 v0:8, v16:8, v24:8"));
    assert_fault("gfx1100", "v_cmpx_eq_u32 v0, v1; v_nop; v2 = v_permlane16_b32 v3, 0, 0", "lane permute");
}

#[test]
fn a_scalar_register_that_a_vector_instruction_read_needs_a_wait() {
    let (read, mask) = ("v0 = v_mov_b32 s1", "v0 = v_cndmask_b32 v1, v2, s0:2");
    for (name, first, write, reader, field, imm) in [
        ("gfx1201", read, "s0 = s_mov_b32 1", "s2 = s_mov_b32 s0", "sa_sdst", 0xfffe),
        ("gfx1201", read, "s0 = s_mov_b32 1", "v2 = v_mov_b32 s0", "sa_sdst", 0xfffe),
        ("gfx1201", read, "s0 = v_readfirstlane_b32 v3", "v2 = v_mov_b32 s0", "va_sdst", 0xf1ff),
        (
            "gfx1201",
            "v0 = v_mov_b32 s106",
            "s106 = v_cmp_eq_u32 v1, v2",
            "v2 = v_cndmask_b32 v1, v2, s106",
            "va_vcc",
            0xfffd,
        ),
        ("gfx1100-w64", mask, "s0:2 = s_mov_b64 1", "s2 = s_mov_b32 s0", "sa_sdst", 0xfffe),
        ("gfx1100-w64", mask, "s0:2 = v_cmp_eq_u32 v1, v2", mask, "va_sdst", 0xf1ff),
    ] {
        assert_clean(name, &format!("{write}; {reader}"));
        assert_fault(name, &format!("{first}; {write}; {reader}"), field);
        assert_clean(name, &format!("{first}; {write}; s_wait_alu [imm={imm}]; {reader}"));
        finish_and_check(&target(name), &format!("b0:; {first}; {write}; {reader}; s_sleep; return"));
    }
    assert_clean("gfx1100-w64", &format!("{read}; s1 = s_mov_b32 1; s2 = s_mov_b32 s1"));
}

#[test]
fn the_release_of_registers_needs_a_no_op() {
    assert_fault("gfx1100", "s_sendmsg [imm=3]", "release");
    assert_clean("gfx1100", "s_nop; s_sendmsg [imm=3]");
}
