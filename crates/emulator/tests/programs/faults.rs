//! What hardware might forgive, and the emulator does not.

use crate::v2_after;

fn assert_fault(chip: &str, body: &str, words: &[&str]) {
    let message = v2_after(chip, 64, body).unwrap_err().to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
}

#[test]
fn a_load_is_delivered_only_by_the_wait_that_covers_it() {
    let loads = "global_load_dword v3, v1, s[4:5]\nglobal_load_dword v4, v1, s[4:5]\ns_waitcnt vmcnt(1)";
    assert_eq!(v2_after("gfx942", 1, &format!("{loads}\nv_mov_b32 v2, v3")).unwrap(), [100]);
    assert_fault("gfx942", &format!("{loads}\nv_mov_b32 v2, v4"), &["uses v4 before a wait", "`global_load_dword v4"]);
    assert_fault("gfx942", &format!("{loads}\nv_mov_b32 v4, 0"), &["uses v4 before a wait"]);
}

#[test]
fn scalar_loads_complete_in_any_order() {
    let body = "s_load_dword s6, s[4:5], 0\ns_load_dword s7, s[4:5], 4\ns_waitcnt lgkmcnt(1)\nv_mov_b32 v2, s6";
    assert_fault("gfx900", body, &["uses s6 before a wait"]);
}

#[test]
fn stores_count_with_loads_only_before_gfx10() {
    let body = "global_load_dword v2, v1, s[4:5]\nglobal_store_dword v1, v0, s[4:5]\ns_waitcnt vmcnt(1)";
    assert_eq!(v2_after("gfx900", 1, body).unwrap(), [100]);
    assert_fault("gfx1030", body, &["uses v2 before a wait"]);
}

#[test]
fn an_access_outside_a_buffer_names_the_instruction_the_lane_and_the_address() {
    let words =
        ["`global_load_dword v2, v1, s[4:5] offset:4` at test+0x10", "offset 256 of argument 0", "wave 0, lane 63"];
    assert_fault("gfx942", "global_load_dword v2, v1, s[4:5] offset:4", &words);
    assert_fault("gfx942", "ds_write_b32 v1, v0 offset:1000", &["at 0x400 in LDS, which has 1024 bytes", "lane 6"]);
    assert_fault("gfx942", "scratch_store_dword off, v0, off", &["in scratch, which has 0 bytes"]);
    assert_fault(
        "gfx942",
        "v_mov_b32 v3, 0\nglobal_store_dword v3, v0, s[0:1]",
        &["read-only part of the kernel's arguments"],
    );
}

#[test]
fn an_address_that_loses_its_carry_is_in_no_buffer() {
    let object = crate::kernel("gfx942", "v_add_u32 v2, s4, v1\nv_mov_b32 v3, s5\nglobal_store_dword v[2:3], v0, off");
    let error = crate::launch(&object, 1, 256, &mut [0; 256], &mut Default::default()).unwrap_err();
    assert!(error.to_string().contains("wave 2, lane 0"), "{error}");
}

#[test]
fn registers_beyond_the_descriptor_do_not_exist() {
    assert_fault("gfx942", "v_mov_b32 v96, 0", &["uses v96", "provides 96"]);
    assert_fault("gfx942", "v_accvgpr_write_b32 a32, 0", &["uses a32", "provides 32"]);
    assert_fault("gfx900", "s_mov_b32 s40, 0", &["uses s40"]);
    assert_fault("gfx1030", "s_mov_b32 m0, 200\nv_movrels_b32 v2, v0", &["uses v200"]);
}

#[test]
fn registers_and_lds_start_as_garbage() {
    for body in ["", "v_mov_b32 v2, s9", "ds_read_b32 v2, v1\ns_waitcnt lgkmcnt(0)"] {
        assert!(!v2_after("gfx942", 64, body).unwrap().contains(&0), "{body}");
    }
}

#[test]
fn a_launch_that_never_ends_stops_at_the_limit() {
    assert_fault("gfx942", "again: s_branch again", &["limit of 100000 instructions"]);
}

#[test]
fn stray_jumps_traps_and_unknown_modes_are_faults() {
    assert_fault("gfx942", "s_setpc_b64 s[4:5]", &["where there is no code"]);
    assert_fault("gfx942", "s_trap 2", &["stops the kernel"]);
    assert_fault("gfx1030", "s_round_mode 1\nv_add_f32 v2, v0, v0", &["not emulated in float mode"]);
    assert_fault("gfx1201", "s_barrier_wait -1", &["has not signalled"]);
}
