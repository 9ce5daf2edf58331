//! The exact instructions that the finisher makes of small functions.

use wavefold_finish::{Code, Finisher, Fixup, Reference};
use wavefold_isa::{Decoded, Immediate, Op, Target};

fn finish(target: &Target, text: &str) -> Code {
    let text = text.replace(';', "\n");
    let text =
        if text.starts_with("function") || text.starts_with("kernel") { text } else { format!("kernel\n{text}") };
    Finisher::default().run(&mut text.parse().unwrap(), target).unwrap()
}

/// Each instruction, with its place in dwords.
fn decode(target: &Target, code: &Code) -> Vec<(usize, Decoded)> {
    let words: Vec<u32> = code.bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let at =
        |place: usize| (place < words.len()).then(|| (place, wavefold_isa::decode(target, &words[place..]).unwrap()));
    std::iter::successors(at(0), |(place, decoded)| at(place + decoded.words)).collect()
}

fn lines(target: &str, text: &str) -> Vec<String> {
    let target = target.parse().unwrap();
    decode(&target, &finish(&target, text)).iter().map(|(_, decoded)| decoded.display(&target).to_string()).collect()
}

/// Each expected line is the start of the line in its place.
#[track_caller]
fn assert_lines(target: &str, text: &str, expected: &str) {
    let (found, expected) = (lines(target, text), expected.split("; ").collect::<Vec<_>>());
    let is_same =
        found.len() == expected.len() && found.iter().zip(&expected).all(|(line, start)| line.starts_with(start));
    assert!(is_same, "got:\n{}", found.join("\n"));
}

#[test]
fn each_instruction_takes_its_shortest_form() {
    for (target, inst, expected) in [
        ("gfx942", "v0 = v_add_f32 v1, s2", "v_add_f32_e32 v0, s2, v1"),
        ("gfx942", "v0 = v_sub_f32 v1, s2", "v_subrev_f32_e32 v0, s2, v1"),
        ("gfx942", "v0 = v_lshlrev_b32 v1, s2", "v_lshlrev_b32_e64 v0, v1, s2"),
        ("gfx942", "v0 = v_add_f32 v1.neg, v2", "v_add_f32_e64 v0, -v1, v2"),
        ("gfx942", "v0 = v_add_u32 v1.byte1, v2", "v_add_u32_sdwa"),
        ("gfx942", "s106:2 = v_cmp_lt_i32 v1, 5", "v_cmp_gt_i32_e32 vcc, 5, v1"),
        ("gfx942", "s0:2 = v_cmp_lt_i32 v1, 5", "v_cmp_lt_i32_e64 s[0:1], v1, 5"),
        ("gfx942", "v0 = v_fma_f32 v1, s2, v0", "v_fmac_f32_e32 v0, s2, v1"),
        ("gfx942", "v0 = v_fma_f32 v1, v2, v0.neg", "v_fma_f32 v0, v1, v2, -v0"),
        ("gfx900", "v0 = v_fma_f32 v1, v2, v0", "v_fma_f32"),
        ("gfx1030", "v0 = v_fma_f32 v1, v2, 0x12345", "v_fmaak_f32 v0, v1, v2, 0x12345"),
        ("gfx1030", "v0 = v_fma_f32 0x12345, v1, v2", "v_fmamk_f32 v0, v1, 0x12345, v2"),
        ("gfx942", "s0 = s_mov_b32 0xffff8000", "s_movk_i32 s0, 0x8000"),
        ("gfx942", "s0 = s_mov_b32 0x8000", "s_mov_b32 s0, 0x8000"),
        ("gfx942", "s0 = s_mov_b32 0x80000000", "s_brev_b32 s0, 1"),
        ("gfx942", "s0 = s_add_i32 0x100, s0", "s_addk_i32 s0, 0x100"),
        ("gfx942", "s0 = s_add_i32 s1, 0x100", "s_add_i32 s0, s1, 0x100"),
        ("gfx942", "s0 = s_add_u32 s0, 0x100", "s_add_u32 s0, s0, 0x100"),
        ("gfx942", "s_cmp_lt_u32 0x9000, s0", "s_cmpk_gt_u32 s0, 0x9000"),
        ("gfx942", "s_cmp_lt_i32 s0, 0x9000", "s_cmp_lt_i32 s0, 0x9000"),
        ("gfx1100", "v0 = v_cvt_f32_f16 v1.word1", "v_cvt_f32_f16_e32 v0, v1.h"),
        ("gfx1201", "v0 = v_cvt_f32_f16 v1.word1", "v_cvt_f32_f16_e64"),
        ("gfx1201", "s_cmp_lt_u32 s0, 0x100", "s_cmp_lt_u32 s0, 0x100"),
    ] {
        assert_lines(target, &format!("b0:; {inst}; s_sleep; return"), &format!("{expected}; s_sleep; s_endpgm"));
    }
}

#[test]
fn an_instruction_without_an_encoding_is_refused_by_name() {
    let mut function = "kernel\nb0:\nv0 = v_add_f32 s0, s1\nreturn".parse().unwrap();
    let error = Finisher::default().run(&mut function, &"gfx942".parse().unwrap()).unwrap_err().to_string();
    assert!(error.starts_with("`v0 = v_add_f32 s0, s1 [long]` has no encoding on gfx942"), "{error}");
}

#[test]
fn edges_fall_through_where_they_can() {
    let inverted = "b0:; branch s_cbranch_scc1 b1 b2; b1:; v0 = v_mov_b32 0; jump b2; b2:; s_sleep; return";
    assert_lines("gfx942", inverted, "s_cbranch_scc0 1; v_mov_b32; s_sleep; s_endpgm");
    let empty = "b0:; branch s_cbranch_execz b2 b1; b1:; jump b2; b2:; s_sleep; return";
    assert_lines("gfx942", empty, "s_sleep; s_endpgm");
    assert_lines("gfx942", "b0:; jump b1; b1:; jump b1", "s_branch 65535");
}

#[test]
fn the_wave_ends_as_soon_as_only_scalar_work_is_left() {
    let text = "b0:; branch s_cbranch_scc1 b2 b1; b1:; s_sleep; jump b3; b2:; s_barrier; jump b3; \
                b3:; s126:2 = s_or_b64 s126:2, s0:2; return";
    assert_lines("gfx942", text, "s_cbranch_scc1 2; s_sleep; s_endpgm; s_barrier; s_endpgm");
}

#[test]
fn waits_are_exact_and_neighbours_share_one() {
    let load = |register| format!("v{register} = global_load_dword v10:2; ");
    let (uses, work) = ("v3 = v_mov_b32 v1; v3 = v_mov_b32 v2; return", "s_sleep; ".repeat(9));
    let together = format!("b0:; {}{}{}{uses}", load(1), load(2), load(4));
    assert_lines("gfx942", &together, "global; global; global; s_waitcnt vmcnt(1); v_mov; v_mov; s_endpgm");
    let apart = format!("b0:; {}{work}{}{uses}", load(1), load(2));
    assert_lines(
        "gfx942",
        &apart,
        &format!("global; {work}global; s_waitcnt vmcnt(1); v_mov; s_waitcnt vmcnt(0); v_mov; s_endpgm"),
    );
    let both = format!("b0:; {}v2 = ds_read_b32 v10; v3 = v_add_f32 v1, v2; return", load(1));
    assert_lines("gfx1201", &both, "global; ds_load; s_wait_loadcnt_dscnt 0x0; v_add; s_endpgm");
}

#[test]
fn a_fence_waits_only_for_what_is_in_flight() {
    let text =
        "b0:; ds_write_b32 v0, v1; p_wait [imm=7]; v2 = v_mov_b32 0; s_barrier; p_wait [imm=7]; s_barrier; return";
    assert_lines("gfx942", text, "ds_write; v_mov; s_waitcnt lgkmcnt(0); s_barrier; s_barrier; s_endpgm");
}

#[test]
fn a_fence_in_a_loop_waits_for_the_round_before() {
    let text = "b0:; p_wait [imm=2]; s_barrier; global_store_dword v0:2, v2; branch s_cbranch_scc1 b0 b1; b1:; return";
    assert_lines("gfx942", text, "s_waitcnt vmcnt(0); s_barrier; global_store; s_cbranch_scc1; s_endpgm");
    assert_lines("gfx1030", text, "s_waitcnt_vscnt null, 0x0; s_barrier; global_store; s_cbranch_scc1; s_endpgm");
}

#[test]
fn a_wait_leaves_a_loop_unless_it_is_for_a_prefetch() {
    let around = |body| {
        format!(
            "b0:; v2 = global_load_dword v0:2; jump b1; b1: [depth=1]; {body}; branch s_cbranch_scc1 b1 b2; b2:; return"
        )
    };
    assert_lines(
        "gfx942",
        &around("global_store_dword v0:2, v2"),
        "global_load; s_waitcnt; global_store; s_cbranch_scc1 65533; s_endpgm",
    );
    let prefetch = around("v3 = v_mov_b32 v2; v2 = global_load_dword v0:2");
    assert_lines("gfx942", &prefetch, "global_load; s_waitcnt; v_mov; global_load; s_cbranch_scc1 65531; s_endpgm");
}

#[test]
fn lds_is_not_touched_while_a_load_may_be_writing_it() {
    let text = "b0:; global_load_lds_dword v0:2; v2 = ds_read_b32 v3; return";
    assert_lines("gfx942", text, "global_load_lds; s_waitcnt vmcnt(0); ds_read; s_endpgm");
    let released = "b0:; global_load_lds_dword v0:2; p_wait [imm=4]; s_barrier; return";
    assert_lines("gfx942", released, "global_load_lds; s_waitcnt vmcnt(0); s_barrier; s_endpgm");
}

#[test]
fn a_clause_is_broken_only_if_it_can_be_replayed() {
    let text = "b0:; v2 = global_load_dword v0:2; v0 = global_load_dword v4:2; return";
    assert_lines("gfx942", text, "global; s_nop 0; global; s_endpgm");
    assert_lines("gfx942:xnack-", text, "global; global; s_endpgm");
}

#[test]
fn nothing_is_in_flight_across_a_call_or_a_return() {
    let text = "function; call 7; b0:; v0 = ds_read_b32 v1; p_call; s4 = v_readfirstlane_b32 v0; return";
    let expected = "ds_read; s_getpc_b64 s[30:31]; s_add_u32; s_addc_u32; s_waitcnt lgkmcnt(0); s_swappc_b64; v_readfirstlane; s_nop 3; s_setpc_b64";
    assert_lines("gfx900", text, expected);
    let fixups = finish(&"gfx900".parse().unwrap(), text).fixups;
    assert_eq!(fixups, [Fixup { to: Reference::Function(7), addend: 0, base: 12, low: 16, high: 24 }]);
}

#[test]
fn independent_instructions_pair_up() {
    let pair = |second| format!("b0:; v0 = v_add_f32 v1, v2; v8 = v_or_b32 v9, v10; {second}; return");
    let apart = "v_add_f32; v_or_b32; v_mul_f32; s_endpgm";
    assert_lines(
        "gfx1100",
        &pair("v3 = v_mul_f32 v5, v6"),
        "v_dual_add_f32 v0, v1, v2 :: v_dual_mul_f32 v3, v6, v5; v_or; s_endpgm",
    );
    assert_lines("gfx1100", &pair("v4 = v_mul_f32 v6, v7"), apart);
    assert_lines("gfx1100", &pair("v9 = v_mul_f32 v6, v7"), apart);
    assert_lines("gfx1100", &pair("v3 = v_mul_f32 v0, v7"), "v_add_f32; v_or_b32; s_delay_alu; v_mul_f32; s_endpgm");
    assert_lines("gfx1030", &pair("v3 = v_mul_f32 v6, v7"), apart);
}

#[test]
fn one_delay_serves_two_dependencies() {
    let text = "b0:; v0 = v_or_b32 v1, v2; v0 = v_or_b32 v0, v2; s0 = s_mov_b32 0; v0 = v_or_b32 v0, v2; return";
    let delay = "s_delay_alu instid0(VALU_DEP_1) | instskip(SKIP_1) | instid1(VALU_DEP_1)";
    assert_lines("gfx1201", text, &format!("v_or; {delay}; v_or; s_mov; v_or; s_endpgm"));
}

#[test]
fn a_kernel_with_many_registers_frees_them_before_its_stores_drain() {
    let text = |register| format!("b0:; v{register} = v_mov_b32 0; global_store_dword v0:2, v2; return");
    assert_lines("gfx1100", &text(200), "v_mov; global; s_nop 0; s_sendmsg sendmsg(MSG_DEALLOC_VGPRS); s_endpgm");
    assert_lines("gfx1100", &text(20), "v_mov; global; s_endpgm");
}

#[test]
fn far_branches_reach_their_targets() {
    const BLOCKS: usize = 40;
    let target = "gfx942".parse().unwrap();
    let destination = |block: usize| (block * 17 + 39) % BLOCKS;
    let mut text = String::new();
    for block in 0..BLOCKS {
        let filler = "v0 = v_mov_b32 0x12345; ".repeat(1500);
        let exit = format!("branch s_cbranch_scc1 b{} b{}", destination(block), block + 1);
        text += &format!("b{block}:; s_sleep [imm={block}]; {filler} s0:2 = p_address [control={block}]; {exit}; ");
    }
    let code = finish(&target, &format!("{text} b{BLOCKS}:; s_barrier; return"));
    let insts = decode(&target, &code);
    let at = |place: usize| insts.binary_search_by_key(&place, |inst| inst.0).unwrap();
    let follow = |index: usize| at((insts[index].0 + 1).strict_add_signed(insts[index].1.inst.imm as isize));
    let skip_jumps = |index: usize| {
        std::iter::successors(Some(index), |&index| (insts[index].1.inst.op == Op::s_branch).then(|| follow(index)))
            .last()
            .unwrap()
    };
    let (mut index, mut block, mut moves) = (0, 0, 0);
    while insts[index].1.inst.op != Op::s_endpgm {
        let inst = insts[index].1.inst;
        moves += usize::from(inst.op == Op::v_mov_b32);
        if inst.op.info().immediate == Immediate::Label {
            let landing = insts[skip_jumps(follow(index))].1.inst;
            assert_eq!((landing.op, landing.imm as usize), (Op::s_sleep, destination(block)));
            block += 1;
        }
        index = skip_jumps(index + 1);
    }
    assert_eq!((block, moves), (BLOCKS, 1500 * BLOCKS));
    for fixup in &code.fixups {
        let op_before = |offset: u32| insts[at(offset as usize / 4 - 1)].1.inst.op;
        assert_eq!(
            [fixup.base, fixup.low, fixup.high].map(op_before),
            [Op::s_getpc_b64, Op::s_add_u32, Op::s_addc_u32]
        );
    }
}
