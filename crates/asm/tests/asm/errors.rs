//! What is refused, and how that is said.

use crate::try_object;

/// The only error, as `LINE:COLUMN: MESSAGE (HELP)`.
#[track_caller]
fn error(chip: &str, text: &str) -> String {
    let errors = try_object(chip, text).expect_err(text);
    assert_eq!(errors.len(), 1, "{errors:?}");
    let help = errors[0].help.as_ref().map(|help| format!(" ({help})")).unwrap_or_default();
    errors[0].to_string().replace("<text>:", "") + &help
}

#[test]
fn instructions_are_refused_with_a_reason() {
    for (chip, text, wanted) in [
        ("gfx803", "v_cndmask_b32_sdwa v5, -1, v2, vcc", "1:24: gfx803 SDWA takes only vector registers"),
        ("gfx942", "v_add_f23 v0, v1, v2", "1:1: unknown instruction `v_add_f23` (did you mean `v_add_f32`?)"),
        ("gfx942", "v_bitop3_b32 v0, v1, v2, v3", "1:1: gfx942 does not have `v_bitop3_b32` (it is on gfx950)"),
        ("gfx900", "ds_load_b32 v0, v1", "1:1: gfx900 does not have `ds_load_b32` (gfx900 calls it `ds_read_b32`)"),
        (
            "gfx942",
            "v_add_f32 v0, s1, s2",
            "1:1: the instruction can read only one scalar register or literal on gfx942",
        ),
        ("gfx942", "v_add_f64 v[1:2], 0, 0", "1:11: a vector tuple starts at an even register on gfx942"),
        (
            "gfx942",
            "s_mov_b64 s0, 0",
            "1:11: the operand has the wrong number of registers (it takes 2 here, and has 1)",
        ),
        ("gfx942", "s_mov_b32 s102, 0", "1:11: gfx942 has s0 to s101"),
        ("gfx942", "ds_read_b32 v0, v1 offset:65536", "1:20: the offset must be from 0 to 65535, not 65536"),
        ("gfx942", "v_add_f32 v0, v1, v2 mul:2 clamp", "1:28: `clamp` must come before `mul`"),
        ("gfx942", "v_add_f16 v0, 1e10, v2", "1:15: 1e10 is out of range for the operand's type"),
        ("gfx900", "v_mov_b32 v0, v1 row_bcast:3", "1:18: `row_bcast` must be 15 or 31"),
        ("gfx1030", "v_mov_b32 v0, v1 row_bcast:15", "1:18: gfx1030 DPP does not have `row_bcast`"),
        (
            "gfx1100",
            "v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v2, v2",
            "1:26: one result of a pair must be in an even register and the other in an odd one",
        ),
        // llvm-mc 22 takes this, and drops the constant.
        (
            "gfx1201",
            "v_fma_mix_f32 v8, v0, v16, 3.14159 dpp8:[0,0,0,0,0,0,0,0]",
            "1:28: this encoding has no room for a literal on gfx1201: the constant must be inline",
        ),
    ] {
        assert_eq!(error(chip, text), wanted);
    }
}

#[test]
fn files_are_refused_with_a_reason() {
    for (text, wanted) in [
        ("s_branch nowhere", "1:10: `nowhere` is not defined"),
        ("a:\na:", "2:1: `a` is already defined"),
        (".long 1/0", "1:8: the expression divides by zero or overflows"),
        (".byte 256", "1:7: 256 does not fit 8 bits"),
        (".set a, b\n.set b, a\n.long a", "3:7: a symbol is defined in terms of itself"),
        (".if later\n.endif\nlater = 1", "1:5: `later` is not defined at this point"),
        (".if 1", "1:1: this block has no `.endif`"),
        (".macro m\ns_nop 0", "1:1: this block has no `.endm`"),
        ("s_nop 0 /* open", "1:1: this block has no `*/`"),
        (".glob k", "1:1: unknown directive `.glob` (did you mean `.globl`?)"),
        (".bss\n.long 1", "2:7: this section can hold only zeros"),
        (".include \"other.s\"", "1:1: no files can be included here"),
        (".amdgcn_target \"amdgcn-amd-amdhsa--gfx900\"", "1:16: the text is for gfx900, but the target is gfx942"),
        (
            "s_branch far\n.fill 40000, 4\nfar:",
            "1:10: the branch's distance in dwords must be from -32768 to 32767, not 40000",
        ),
        ("k:\n.amdhsa_kernel k\n.end_amdhsa_kernel", "2:1: `.amdhsa_next_free_vgpr` must be given"),
        (".amdgpu_metadata\na: &x 1\nb: *x\n.end_amdgpu_metadata", "3:4: the metadata cannot have aliases"),
    ] {
        assert_eq!(error("gfx942", text), wanted);
    }
}

#[test]
fn limits_end_runaway_input() {
    let nested = format!(".long {}1{}", "(".repeat(10_000), ")".repeat(10_000));
    for (text, wanted) in [
        (".macro m\nm\n.endm\nm", "nest more than 64 deep"),
        (".rept 4000000000\ns_nop 0\n.endr", "more than 64 MiB of text"),
        (".fill 200000000, 8", "more than 256 MiB"),
        (&nested, "nests more than 100 deep"),
        (".rept 3000000\n1:\n.endr", "more than 64 MiB of text"),
        (".rept 100000\n.if 1\n.endr", "more than 65536 sections, macros or open blocks"),
        (".macro m\n.section .text.\\@\n.p2align 16\n.endm\n.rept 5000\nm\n.endr", "more than 256 MiB"),
        (&format!(".rept 6000\ny = {}x\n.endr", "x+".repeat(100)), "more than 1048576 symbols and uses"),
    ] {
        assert!(error("gfx942", text).contains(wanted), "{wanted}");
    }
}

#[test]
fn a_flood_of_errors_ends() {
    let errors = try_object("gfx942", ".rept 20000\ns_nop\n.endr").unwrap_err();
    assert_eq!((errors.len(), &*errors[9999].message), (10_000, "there are too many errors to go on"));
}

#[test]
fn all_errors_come_in_one_run_with_their_macro() {
    let errors = try_object("gfx942", ".macro put r\n  v_mov_b32 \\r, 0\n.endm\nput v1\nput s1\ns_nop\ns_branch gone")
        .unwrap_err();
    assert_eq!(Vec::from_iter(errors.iter().map(|error| error.line)), [2, 6, 7]);
    assert_eq!(errors[0].text, "  v_mov_b32 s1, 0");
    assert_eq!(errors[0].note.as_deref(), Some("in the macro that is used at <text>:5"));
}
