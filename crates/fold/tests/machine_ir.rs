//! The optimiser on machine IR that selection does not give, such as instructions that already have views.

use wavefold_fold::{Event, Folder};
use wavefold_isa::Target;
use wavefold_mir::Function;

/// The lines of a function whose result is `%v9` after folding, without known bits, and what was logged.
fn folded(chip: &str, text: &str) -> (Vec<String>, Vec<String>) {
    let mut function: Function = format!("result %v9 = v0\nb0:\n{text}").parse().unwrap();
    let events = Folder::default().run_logged(&mut function, &Target::from_name(chip).unwrap());
    function.known_zero.fill(0);
    let lines = function
        .to_string()
        .lines()
        .skip(3)
        .map(|line| line.trim().to_owned())
        .filter(|line| line != "return")
        .collect();
    (lines, events.iter().map(Event::to_string).collect())
}

#[test]
fn a_selection_composes_with_an_extraction() {
    for (extraction, selection, composed) in [
        ("v_lshrrev_b32 16, %v0", "byte0", "byte2"),
        ("v_lshrrev_b32 16, %v0", "byte1.sext", "byte3.sext"),
        ("v_ashrrev_i32 16, %v0", "word0", "word1"),
        ("v_bfe_u32 %v0, 8, 8", "word0.sext", "byte1"),
        ("v_bfe_i32 %v0, 8, 8", "word0.sext", "byte1.sext"),
    ] {
        let (lines, _) = folded("gfx942", &format!("%v2 = {extraction}\n%v9 = v_max_u32 %v2.{selection}, %v1"));
        assert_eq!(lines, [format!("%v9 = v_max_u32 %v0.{composed}, %v1")]);
    }
}

#[test]
fn a_pair_that_no_selection_equals_is_refused_with_a_reason() {
    for (extraction, selection) in [("v_ashrrev_i32 16, %v0", "word1"), ("v_bfe_i32 %v0, 8, 8", "word0")] {
        let text = format!("%v2 = {extraction}\n%v9 = v_max_u32 %v2.{selection}, %v1");
        let (lines, events) = folded("gfx942", &text);
        assert_eq!(lines.last().map(String::as_str), text.lines().last());
        assert!(events[0].ends_with("no single selection reads the same bits"), "{events:?}");
    }
}

#[test]
fn a_merge_does_not_drop_a_selection() {
    let text = "%v3 = v_add_u32 %v0.byte1, %v1\n%v9 = v_add_u32 %v3, %v2";
    assert_eq!(folded("gfx942", text).0, text.lines().collect::<Vec<_>>());
}

#[test]
fn a_negation_goes_only_where_the_selection_keeps_the_sign() {
    let (lines, _) = folded("gfx942", "%v2 = v_xor_b32 %v0, 0x80000000\n%v9 = v_add_f16 %v2.word1, %v1");
    assert_eq!(lines, ["%v9 = v_add_f16 %v0.word1.neg, %v1"]);
    let (lines, _) = folded("gfx942", "%v2 = v_xor_b32 %v0, 0x80000000\n%v9 = v_add_f16 %v2.word0, %v1");
    assert!(!lines.concat().contains("neg"), "{lines:?}");
}

#[test]
fn an_inverted_comparison_keeps_its_views() {
    let text =
        "%s2:2 = v_cmp_lt_f16 %v0.word1.neg, %v1.abs\n%s4:2 = s_xor_b64 %s2:2, -1:2\n%v9 = v_cndmask_b32 0, 1, %s4:2";
    assert_eq!(folded("gfx942", text).0[0], "%s4:2 = v_cmp_nlt_f16 %v0.word1.neg, %v1.abs");
}

#[test]
fn gfx803_selects_only_from_vector_registers() {
    let text = "%v9 = v_max_u32 %s0.byte1, %v1";
    assert_eq!(folded("gfx900", text).0, [text]);
    assert_eq!(folded("gfx803", text).0, ["%v10 = p_copy %s0", "%v9 = v_max_u32 %v10.byte1, %v1"]);
}

#[test]
fn nothing_is_put_between_a_write_of_scc_and_its_reader() {
    let text = "s_cmp_eq_u32 %s0, 0\n%v3 = v_add_u32 %s0, %v2\n%v4 = v_add_u32 %s1, %v3\n%s5 = s_cselect_b32 1, 2\n%v9 = v_max_u32 %s5, %v4";
    assert!(!folded("gfx942", text).0.concat().contains("s_add"));
    assert!(folded("gfx942", &text.replace("s_cselect_b32", "s_mul_i32")).0.concat().contains("s_add"));
}

#[test]
fn a_loop_gets_its_constants_before_it_and_loses_its_dead_phis() {
    let text = "jump b1\nb1: [from=b0 from=b1 depth=1]\n%v2 = phi b0 %v0, b1 %v9\n%v3 = phi b0 %v0, b1 %v1\n\
        %v9 = v_mul_lo_u32 0x12345, %v2\ns_cmp_eq_u32 %s4, 0\nbranch s_cbranch_scc1 b1 b2\nb2: [from=b1]";
    let (lines, _) = folded("gfx942", text);
    assert_eq!(lines[0], "%s10 = p_copy 0x12345");
    assert_eq!(lines[3..5], ["%v2 = phi b0 %v0, b1 %v9", "%v9 = v_mul_lo_u32 %s10, %v2"]);
}
