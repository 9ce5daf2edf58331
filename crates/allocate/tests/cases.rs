//! Small functions in machine IR, each of which shows one decision of the allocator or the scheduler.

use wavefold_allocate::{Allocator, Error, Limits, Usage};
use wavefold_isa::{Flags, Op, Target};
use wavefold_mir::Function;

const KERNEL: &str = "kernel\nparam %s0:2 = s0:2\nparam %v2 = v0\nb0:\n";

fn allocate_within(vector_registers: u32, body: &str) -> Result<(Function, Usage), Error> {
    let target = Target::from_name("gfx942").unwrap();
    let mut function: Function = format!("{KERNEL}{body}").parse().unwrap();
    wavefold_mir::verify(&function, &target).unwrap();
    let limits = Limits { vector_registers, scalar_registers: 102, waves: 8, scratch_setup: None, verify: true };
    let usage = Allocator::default().run(&mut function, &target, &limits, &[])?;
    Ok((function, usage))
}

fn allocate(body: &str) -> Function {
    allocate_within(512, body).unwrap().0
}

fn inserted(function: &Function) -> Vec<Op> {
    function.insts.iter().filter(|inst| inst.flags.contains(Flags::INSERTED)).map(|inst| inst.op).collect()
}

fn ops(function: &Function) -> Vec<Op> {
    function.insts.iter().map(|inst| inst.op).collect()
}

/// Loads `count` dwords, and stores them once all are loaded.
fn loads_then_stores(count: u32) -> String {
    let loads = (10..10 + count).map(|n| format!("%v{n} = global_load_dword %v2, _, %s0:2 [imm={} ordered]\n", 4 * n));
    let stores = (10..10 + count).map(|n| format!("global_store_dword %v2, %v{n}, %s0:2 [ordered]\n"));
    loads.chain(stores).collect::<String>() + "return"
}

#[test]
fn phis_that_feed_a_matrix_sum_need_no_moves_in_the_loop() {
    let function = allocate(
        "jump b1
        b1: [from=b0 from=b1 depth=1]
          %v3 = phi b0 0, b1 %v11
          %v4 = phi b0 0, b1 %v12
          %v5 = phi b0 0, b1 %v13
          %v6 = phi b0 0, b1 %v14
          %v7:4 = p_tuple %v3, %v4, %v5, %v6
          %v11:4 = v_mfma_f32_16x16x4_f32 %v2, %v2, %v7:4
          s_cmp_eq_u32 %s0, 0
          branch s_cbranch_scc1 b1 b2
        b2: [from=b1]
          global_store_dwordx4 %v2, %v11:4, %s0:2
          return",
    );
    assert_eq!(inserted(&function), [Op::v_mov_b64; 2]);
    assert_eq!(function.blocks[1].insts.len(), 2);
}

#[test]
fn two_masks_that_both_need_vcc_take_turns() {
    let function = allocate(
        "%s3:2 = v_cmp_lt_u32 %v2, 5
        %s5:2 = v_cmp_gt_u32 %v2, 9
        %v7 = v_div_fmas_f32 %v2, %v2, %v2, %s3:2
        %v8 = v_div_fmas_f32 %v7, %v2, %v2, %s5:2
        %v9 = v_cndmask_b32 %v7, %v8, %s3:2
        global_store_dword %v2, %v9, %s0:2
        return",
    );
    assert!((1..=2).contains(&inserted(&function).len()), "{function}");
}

#[test]
fn no_load_of_a_clause_overwrites_one_of_its_addresses() {
    let function = allocate(
        "%v3 = v_add_u32 4, %v2
        %v4 = v_add_u32 8, %v2
        %v5 = global_load_dword %v3, _, %s0:2 [ordered]
        %v6 = global_load_dword %v4, _, %s0:2 [ordered]
        global_store_dword %v5, %v6, %s0:2
        return",
    );
    let [first, second] = [2, 3].map(|index| function.insts[index]);
    assert_eq!([first.op, second.op], [Op::global_load_dword; 2]);
    assert!([first, second].iter().all(|load| ![first.srcs[0], second.srcs[0]].contains(&load.defs[0])), "{function}");
}

#[test]
fn a_load_passes_a_store_only_if_their_bytes_differ() {
    let position_of_last_load = |offset: u32| {
        let function = allocate(&format!(
            "%v3 = global_load_dword %v2, _, %s0:2
            global_store_dword %v2, %v3, %s0:2 [imm=4]
            %v4 = global_load_dword %v2, _, %s0:2 [imm={offset}]
            global_store_dword %v2, %v4, %s0:2 [imm=12]
            return"
        ));
        ops(&function).iter().rposition(|&op| op == Op::global_load_dword)
    };
    assert_eq!(position_of_last_load(8), Some(1));
    assert_eq!(position_of_last_load(7), Some(2));
}

#[test]
fn nothing_crosses_a_scheduling_barrier() {
    let function = allocate(
        "%v3 = v_add_u32 4, %v2
        p_sched_barrier
        %v4 = global_load_dword %v2, _, %s0:2 [invariant]
        global_store_dword %v3, %v4, %s0:2
        return",
    );
    assert_eq!(ops(&function)[..3], [Op::v_add_u32, Op::p_sched_barrier, Op::global_load_dword]);
}

#[test]
fn a_volatile_load_passes_a_store_to_another_space_but_not_a_fence() {
    let loads = |between: &str| {
        let function = allocate(&format!(
            "%v3 = ds_read_b32 %v2 [ordered]
            global_store_dword %v2, %v3, %s0:2
            {between}
            %v4 = ds_read_b32 %v2 [ordered]
            global_store_dword %v2, %v4, %s0:2
            return"
        ));
        ops(&function).iter().take_while(|&&op| op == Op::ds_read_b32).count()
    };
    assert_eq!((loads(""), loads("p_sched_barrier [imm=15]")), (2, 1));
}

#[test]
fn a_phase_that_would_fill_the_registers_is_interleaved_with_the_next() {
    let keys = (100..300).map(|n| format!("%v{n} = v_add_u32 {n}, %v{}\n", if n == 100 { 2 } else { n - 1 }));
    let round = |n: u32| format!("%v{n} = v_xor_b32 %v{}, %v{}\n", if n == 300 { 2 } else { n - 1 }, n - 200);
    let body = keys.chain((300..500).map(round)).collect::<String>() + "global_store_dword %v2, %v499, %s0:2\nreturn";
    assert!(allocate_within(512, &body).unwrap().1.vgprs <= 8);
}

#[test]
fn vectors_go_to_accumulation_registers_before_scratch() {
    let (_, usage) = allocate_within(512, &loads_then_stores(300)).unwrap();
    assert!(usage.agprs >= 45 && usage.scratch_bytes == 0, "{usage:?}");
    let (_, usage) = allocate_within(256, &loads_then_stores(300)).unwrap();
    assert!(usage.agprs == 0 && (4 * 45..4 * 55).contains(&usage.scratch_bytes), "{usage:?}");
}

#[test]
fn scalars_go_to_scratch_once_their_lanes_would_take_too_many_registers() {
    let runs = || (10..650).step_by(16);
    let loads = runs().map(|n| format!("%s{n}:16 = s_load_dwordx16 %s0:2 [imm={} ordered]\n", 4 * n));
    let stores = runs()
        .flat_map(|n| (n..n + 16).step_by(2))
        .map(|n| format!("global_store_dword %v2, %v2, %s{n}:2 [ordered]\n"));
    let body = loads.chain(stores).collect::<String>() + "return";
    assert_eq!(allocate_within(64, &body).unwrap().1.scratch_bytes, 0);
    assert!(allocate_within(12, &body).unwrap().1.scratch_bytes > 0);
}

#[test]
fn the_frame_pointer_is_back_in_place_after_a_call() {
    let text = "function [frame=16]\nresult %v0 = v0\ncall 0\nb0:\np_call\n%v0 = p_copy s32\nreturn";
    let (mut function, target): (Function, _) = (text.parse().unwrap(), Target::from_name("gfx942").unwrap());
    let limits = Limits { vector_registers: 64, scalar_registers: 102, waves: 8, scratch_setup: None, verify: true };
    let callee = Usage { scratch_bytes: 8, ..Usage::default() };
    let usage = Allocator::default().run(&mut function, &target, &limits, &[Some(callee)]).unwrap();
    assert_eq!(usage.scratch_bytes, 24);
    assert_eq!(ops(&function)[1..5], [Op::s_add_i32, Op::p_call, Op::s_sub_i32, Op::v_mov_b32]);
}

#[test]
fn an_instruction_that_cannot_fit_is_refused() {
    let body = "%v3:16 = v_mfma_f32_32x32x2_f32 %v2, %v2, 0:16\nglobal_store_dword %v2, %v3, %s0:2\nreturn";
    assert_eq!(
        allocate_within(12, body).unwrap_err(),
        Error::TooFewRegisters { file: "vector", needed: 17, limit: 12 }
    );
}
