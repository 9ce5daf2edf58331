//! Folds that other compilers have got wrong. Each must be refuted, and its corrected form proved.

use std::time::Duration;

use wavefold_fold::Fold;
use wavefold_fold::rules::names::*;
use wavefold_isa::Target;
use wavefold_mir::Function;
use wavefold_prove::{Claim, Verdict};

const TIME_LIMIT: Duration = Duration::from_secs(600);

fn target() -> Target {
    Target::from_name("gfx950").unwrap()
}

fn assert_refuted(claim: &Claim) {
    match claim.prove(TIME_LIMIT) {
        Verdict::Refuted(example) => assert!(example.before != example.after && !example.inputs.is_empty(), "{claim}"),
        verdict => panic!("{claim}: {verdict}"),
    }
}

#[test]
fn wrong_rules_are_refuted() {
    const HIGH_WORD: Term = term!((v_lshrrev_b32 16 a));
    const BOTH: Term = term!((v_and_b32 a c));
    const ONE: Term = term!(0x3f80_0000);
    // Each wrong rule is followed by its correction.
    const RULES: &[Rule] = rules! { Stage::Late;
        selection_replaces_selection: (v_add_u32 (v_and_b32 HIGH_WORD 0xff) b) => (v_add_u32 (zext Byte0 a) b);
        corrected: (v_add_u32 (v_and_b32 HIGH_WORD 0xff) b) => (v_add_u32 (zext Byte2 a) b);
        high_word_of_high_word: (v_add_u32 (v_lshrrev_b32 16 HIGH_WORD) b) => (v_add_u32 (zext Word1 a) b);
        corrected: (v_add_u32 (v_lshrrev_b32 16 HIGH_WORD) b) => b;
        sign_extension_as_negation: (v_cndmask_b32 (v_bfe_i32 a 0 16) b c) => (v_cndmask_b32 (- a) b c);
        corrected: (v_cndmask_b32 (v_bfe_i32 a 0 16) b c) => (v_cndmask_b32 (sext Word0 a) b c);
        selection_left_behind: (v_sub_f16 HIGH_WORD b) => (v_subrev_f16 (zext Word1 b) a);
        corrected: (v_sub_f16 HIGH_WORD b) => (v_subrev_f16 b (zext Word1 a));
        preserved_value_not_extracted: (v_or_b32 (v_lshlrev_b32 16 (v_add_u32 b c)) HIGH_WORD) => (into Word1 (v_add_u32 b c) a);
        corrected: (v_or_b32 (v_lshlrev_b32 16 (v_add_u32 b c)) HIGH_WORD) => (into Word1 (v_add_u32 b c) HIGH_WORD);
        sign_fill_taken_for_bytes: (v_ashrrev_i32 24 a) => (v_perm_b32 a a 0x0201_0003);
        corrected: (v_ashrrev_i32 24 a) => (v_perm_b32 a a 0x0909_0903);
        logic_that_reuses_a_node: (v_and_b32 (v_or_b32 (v_and_b32 b BOTH) BOTH) (v_not_b32 BOTH)) => (v_and_b32 b BOTH);
        corrected: (v_and_b32 (v_or_b32 (v_and_b32 b BOTH) BOTH) (v_not_b32 BOTH)) => 0;
        funnel_by_zero: (v_or_b32 (v_lshlrev_b32 K a) (v_lshrrev_b32 [32 - K] b)) => (v_alignbit_b32 a b [32 - K]) if [K < 32];
        corrected: (v_or_b32 (v_lshlrev_b32 K a) (v_lshrrev_b32 [32 - K] b)) => (v_alignbit_b32 a b [32 - K]) if [[K - 1] < 31];
        negation_into_a_sum: (v_xor_b32 (v_add_f16 a b) 0x8000) => (v_add_f16 (- a) (- b));
        corrected: (v_xor_b32 (v_add_f16 a b) 0x8000) => (v_add_f16 (- a) (- b)) needs NO_SIGNED_ZEROS;
        positive_zero_as_addend: (v_mul_f32 a b) => (v_fma_mix_f32 a b 0);
        corrected: (v_mul_f32 a b) => (v_fma_mix_f32 a b 0x8000_0000);
        operands_equal_but_for_signs: (clamp (v_max_f32 a (- a))) => (clamp (v_max_f32 a a));
        corrected: (clamp (v_max_f32 a (- a))) => (clamp (v_max_f32 (- a) a));
        clamp_in_the_other_order: (v_max_f32 (v_min_f32 (v_mul_f32 a b) ONE) 0) => (clamp (v_mul_f32 a b));
        corrected: (v_min_f32 (v_max_f32 (v_mul_f32 a b) 0) ONE) => (clamp (v_mul_f32 a b));
        inverse_of_ordered_is_ordered: (v_cndmask_b32 c d (v_cmp_lg_f32 a b)) => (v_cndmask_b32 d c (v_cmp_eq_f32 a b));
        corrected: (v_cndmask_b32 c d (v_cmp_lg_f32 a b)) => (v_cndmask_b32 d c (v_cmp_nlg_f32 a b));
        select_as_minimum: (v_cndmask_b32 b a (v_cmp_lt_f32 a b)) => (v_min_f32 a b);
        corrected: (v_cndmask_b32 b a (v_cmp_lt_i32 a b)) => (v_min_i32 a b);
        distributed_24_bit_product: (v_mul_u32_u24 a (v_add_u32 b 1)) => (v_mad_u32_u24 a b a);
        corrected: (v_mul_u32_u24 (u8 a) (v_add_u32 (u8 b) 1)) => (v_mad_u32_u24 a b a);
        fusion_without_leave: (v_add_f16 (v_mul_f16 a b) c) => (v_fma_f16 a b c);
        corrected: (v_add_f16 (v_mul_f16 a b) c) => (v_fma_f16 a b c) needs CONTRACT;
    };
    const ACROSS_LANES: &[Rule] = rules! { Stage::Lanes(1);
        carry_between_bytes: (v_add_u32 a b) => (v_add_u32 a b);
        corrected: (v_xor_b32 a b) => (v_xor_b32 a b);
    };
    for pair in [RULES, ACROSS_LANES].concat().chunks(2) {
        let [wrong, right] = [&pair[0], &pair[1]].map(|rule| Claim::of_rule(rule, target()).unwrap());
        assert_refuted(&wrong);
        assert_eq!(right.prove(TIME_LIMIT), Verdict::Proved, "{right}");
    }
}

/// The claim that the last line of `before` may become `after`.
fn claim(before: &str, after: &str) -> Claim {
    let insts = |text: &str| format!("b0:\n{text}").parse::<Function>().unwrap().insts;
    let mut context = insts(before);
    let (before, after) = (context.pop().unwrap(), insts(after));
    let (target, mode) = (target(), Default::default());
    Claim::of_fold(Fold {
        name: "planted",
        target,
        mode,
        before,
        after,
        demanded: u32::MAX,
        context,
        known_zero: vec![],
    })
}

#[test]
fn wrong_dpp_folds_are_refuted() {
    let (shift, masked) = ("[dpp16 control=0xff0911]", "[dpp16 control=0xaf0911]");
    let moved = format!("%v3 = v_mov_b32 %v0, _, _, %v2 {shift}\n");
    let reversed = format!("{moved}%v4 = v_sub_u32 %v1, %v3");
    assert_refuted(&claim(&reversed, &format!("%v4 = v_subrev_u32 %v0, %v1 {shift}")));

    let sum = format!("{moved}%v4 = v_add_u32 %v3, %v1");
    assert_refuted(&claim(&sum, &format!("%v4 = v_add_u32 %v1, %v0 {shift}")));
    assert_eq!(claim(&sum, &format!("%v4 = v_add_u32 %v0, %v1 {shift}")).prove(TIME_LIMIT), Verdict::Proved);

    let partial = |old: &str| format!("%v3 = v_mov_b32 %v0, _, _, {old} {masked}\n%v4 = v_add_u32 %v3, %v1");
    let folded = format!("%v4 = v_add_u32 %v0, %v1, _, %v1 {masked}");
    assert_refuted(&claim(&partial("%v2"), &folded));
    assert_eq!(claim(&partial("0"), &folded).prove(TIME_LIMIT), Verdict::Proved);
}

#[test]
fn a_wrong_table_and_a_wrong_omod_are_refuted() {
    let logic = "%v3 = v_and_b32 %v0, %v1\n%v4 = v_xor_b32 %v3, %v2";
    assert_refuted(&claim(logic, "%v4 = v_bitop3_b32 %v0, %v1, %v2 [imm=0x78]"));
    assert_eq!(claim(logic, "%v4 = v_bitop3_b32 %v0, %v1, %v2 [imm=0x6a]").prove(TIME_LIMIT), Verdict::Proved);
    assert_refuted(&claim(
        "%v2 = v_add_f32 %v0, %v1\n%v3 = v_mul_f32 %v2, 0x40000000",
        "%v3 = v_add_f32 %v0, %v1 [omod=1]",
    ));
}

#[test]
fn running_out_of_time_proves_nothing() {
    let factored = "%v3 = v_add_u32 %v1, %v2\n%v4 = v_mul_lo_u32 %v0, %v3";
    let expanded = "%v5 = v_mul_lo_u32 %v0, %v1\n%v6 = v_mul_lo_u32 %v0, %v2\n%v4 = v_add_u32 %v5, %v6";
    assert_eq!(claim(factored, expanded).prove(Duration::ZERO), Verdict::Unproved("the solver ran out of time"));
}
