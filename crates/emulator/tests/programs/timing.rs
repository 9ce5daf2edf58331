//! The timing model ranks code the way hardware is known to.

use wavefold_emulator::Options;

use crate::{kernel, launch};

fn cycles(chip: &str, groups: u32, body: &str) -> u64 {
    let mut options = Options { counts_cycles: true, ..Options::default() };
    launch(&kernel(chip, body), groups, 32, &mut [0; 32], &mut options).unwrap().cycles.unwrap()
}

#[test]
fn a_vector_instruction_takes_four_cycles_on_gfx9() {
    let adds = |count| cycles("gfx942", 1, &"v_add_u32 v2, v2, v2\n".repeat(count));
    assert_eq!(adds(110) - adds(10), 400);
}

#[test]
fn dependent_instructions_wait_on_rdna() {
    let dependent = cycles("gfx1100", 1, &"v_add_f32 v2, v2, v2\nv_add_f32 v2, v2, v2\n".repeat(50));
    assert!(dependent > cycles("gfx1100", 1, &"v_add_f32 v2, v2, v2\nv_add_f32 v3, v3, v3\n".repeat(50)) + 100);
}

#[test]
fn loads_overlap_until_a_wait_and_other_waves_fill_the_gaps() {
    let (load, wait) = ("global_load_dword v2, v1, s[4:5]\n", "s_waitcnt vmcnt(0)\n");
    let one_by_one = [load, wait].concat().repeat(4);
    assert!(cycles("gfx942", 1, &one_by_one) > 3 * cycles("gfx942", 1, &(load.repeat(4) + wait)));
    // 128 registers leave room for four waves on each of four SIMDs.
    assert!(cycles("gfx942", 16, &one_by_one) < cycles("gfx942", 1, &one_by_one) * 5 / 4);
    assert!(cycles("gfx942", 17, &one_by_one) > cycles("gfx942", 1, &one_by_one) * 7 / 4);
}

#[test]
fn a_loop_weighs_as_often_as_it_runs() {
    let turns = |count| {
        cycles("gfx900", 1, &format!("s_mov_b32 s8, {count}\nagain: s_sub_u32 s8, s8, 1\ns_cbranch_scc0 again"))
    };
    assert_eq!(turns(20) - turns(10), 10 * (4 + 16));
}
