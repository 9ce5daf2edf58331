//! Missing waits, xnack replays, calls, and registers beyond the descriptor.

mod common;

use common::{assert_clean, assert_fault, check_code, descriptor, encode, faults, object, target};
use wavefold_check::Fault;
use wavefold_isa::Waits;
use wavefold_object::Field;

const LOAD_V1: &str = "v1 = global_load_dword v10:2";
const LOAD_V2: &str = "v2 = global_load_dword v10:2";
const LDS_V1: &str = "v1 = ds_read_b32 v10";
const STORE: &str = "global_store_dword v10:2, v20";
const USE_V1: &str = "v3 = v_mov_b32 v1";
const NONE: u32 = u32::MAX;

fn wait(name: &str, vmcnt: u32, lgkmcnt: u32) -> String {
    format!("s_waitcnt [imm={}]", target(name).pack_waits(Waits { vmcnt, expcnt: NONE, lgkmcnt }))
}

#[test]
fn a_finding_names_the_instruction_its_producer_and_the_cure() {
    let target = target("gfx942");
    let findings =
        check_code(&target, &[&encode(&target, &format!("{LOAD_V1}; {LOAD_V2}; {USE_V1}; {USE_V1}; s_endpgm"))]);
    let [finding] = &findings[..] else { panic!("{findings:?}") };
    let start = finding.place.address - 0x10;
    let expected = format!(
        "error: missing wait: a load may not have written v1 yet; it takes `s_waitcnt vmcnt(1)`\n     \
         at {:#x} <main+0x10>  v_mov_b32_e32 v3, v1\n  after {start:#x} <main+0x0>  global_load_dword v1, v[10:11], off",
        start + 0x10
    );
    assert_eq!(finding.to_string(), expected);
}

#[test]
fn loads_of_one_stream_complete_in_order() {
    for name in ["gfx900", "gfx942", "gfx1030", "gfx1100"] {
        assert_clean(name, &format!("{LOAD_V1}; {LOAD_V2}; {}; {USE_V1}", wait(name, 1, NONE)));
        assert_fault(name, &format!("{LOAD_V1}; {LOAD_V2}; {}; {USE_V1}", wait(name, 2, 0)), "vmcnt(1)");
    }
    assert_clean("gfx1201", &format!("{LOAD_V1}; {LOAD_V2}; s_wait_loadcnt [imm=1]; {USE_V1}"));
    assert_fault("gfx1201", &format!("{LOAD_V1}; {LOAD_V2}; s_wait_dscnt; {USE_V1}"), "s_wait_loadcnt 0x1");
}

#[test]
fn stores_count_apart_from_gfx10_on() {
    let text = |name| format!("{LOAD_V1}; s_nop; {STORE}; {}; {USE_V1}", wait(name, 1, NONE));
    assert_clean("gfx942", &text("gfx942"));
    assert_fault("gfx1030", &text("gfx1030"), "vmcnt(0)");
}

#[test]
fn scalar_loads_complete_in_any_order() {
    let loads = "s4 = s_load_dword s0:2; s5 = s_load_dword s0:2";
    assert_fault("gfx942", &format!("{loads}; {}; s6 = s_mov_b32 s4", wait("gfx942", NONE, 1)), "lgkmcnt(0)");
    assert_fault("gfx942", &format!("{LDS_V1}; {loads}; {}; {USE_V1}", wait("gfx942", NONE, 1)), "lgkmcnt(0)");
    assert_clean("gfx942", &format!("{loads}; {LDS_V1}; v2 = ds_read_b32 v10; {}; {USE_V1}", wait("gfx942", NONE, 1)));
    assert_fault("gfx1201", &format!("{loads}; s_wait_dscnt; s6 = s_mov_b32 s4"), "s_wait_kmcnt 0x0");
}

#[test]
fn a_flat_load_needs_both_counters() {
    let flat = "v1 = flat_load_dword v10:2";
    assert_fault("gfx942", &format!("{flat}; {}; {USE_V1}", wait("gfx942", 0, NONE)), "lgkmcnt(0)");
    assert_fault("gfx942", &format!("{flat}; {LOAD_V2}; {}; {USE_V1}", wait("gfx942", 1, 0)), "vmcnt(0)");
    assert_clean("gfx1030", &format!("{flat}; {LOAD_V2}; {}; {USE_V1}", wait("gfx1030", 1, 0)));
}

#[test]
fn overwriting_a_pending_register_needs_a_wait_unless_order_is_promised() {
    assert_fault("gfx942", &format!("{LOAD_V1}; v1 = v_mov_b32 0"), "vmcnt(0)");
    assert_fault("gfx942", &format!("{LOAD_V1}; {LDS_V1}"), "vmcnt(0)");
    assert_clean("gfx942", &format!("{LOAD_V1}; {LOAD_V1}"));
    assert_clean("gfx1100", &format!("{LOAD_V1}; {LOAD_V1}"));
    assert_fault("gfx1201", &format!("{LOAD_V1}; {LOAD_V1}"), "s_wait_loadcnt 0x0");
}

#[test]
fn the_count_is_that_of_the_worst_path() {
    let skipping =
        |count| format!("{LOAD_V1}; s_cbranch_scc0 [imm=2]; {LOAD_V2}; {}; {USE_V1}", wait("gfx942", count, NONE));
    assert_fault("gfx942", &skipping(1), "vmcnt(0)");
    assert_clean("gfx942", &skipping(0));
    assert_fault("gfx942", &format!("{USE_V1}; {LOAD_V1}; s_cbranch_scc0 [imm=-4]"), "vmcnt(0)");
}

#[test]
fn a_barrier_waits_for_memory() {
    assert_fault("gfx900", &format!("{STORE}; s_barrier"), "no access may be in flight");
    assert_clean("gfx942", &format!("{STORE}; s_barrier"));
    assert_fault("gfx942", "ds_write_b32 v0, v1; s_barrier", "an LDS store may be in flight");
}

#[test]
fn a_clause_must_survive_a_replay() {
    let (first, second) = ("v1 = global_load_dword v10:2", "v10 = global_load_dword v12:2");
    assert_fault("gfx942", &format!("{first}; {second}"), "overwrites v10");
    assert_fault("gfx942", &format!("{second}; v2 = global_load_dword v14:2; {STORE}"), "a store follows a load");
    assert_fault("gfx942", "s0:2 = s_load_dwordx2 s0:2; s4 = s_load_dword s2:2", "overwrites s[0:1]");
    assert_clean("gfx942", "v10 = global_load_dword v10:2");
    assert_clean("gfx942", &format!("{first}; s_nop; {second}"));
    assert_clean("gfx942:xnack-", &format!("{first}; {second}"));
    assert_clean("gfx1030", &format!("{first}; {second}"));
}

#[test]
fn a_distant_conflict_in_a_clause_is_a_warning() {
    let target = target("gfx942");
    let clause =
        format!("{LOAD_V1}; {}v10 = global_load_dword v12:2; s_endpgm", "v2 = global_load_dword v12:2; ".repeat(5));
    let findings = check_code(&target, &[&encode(&target, &clause)]);
    assert!(matches!(&findings[..], [finding] if finding.fault.is_warning()), "{findings:?}");
}

/// Puts the address that lies `bytes` after these instructions in `s[4:5]`.
fn address(bytes: u32) -> String {
    format!("s4:2 = s_getpc_b64; s4 = s_add_u32 s4, {}; s5 = s_addc_u32 s5, 0", bytes + 8)
}

#[test]
fn loads_are_followed_through_a_computed_jump() {
    assert_fault("gfx942", &format!("{LOAD_V1}; {}; s_setpc_b64 s4:2; s_endpgm; {USE_V1}", address(8)), "vmcnt(0)");
}

#[test]
fn loads_are_followed_into_a_callee_and_out_of_it() {
    let target = target("gfx942");
    for callee_address in [address(12), "s4:2 = s_mov_b64 s8:2".into()] {
        let check = |before: &str, callee: &str, after: &str| {
            let kernel = format!("{before}; {callee_address}; s30:2 = s_swappc_b64 s4:2; {after}; s_endpgm");
            check_code(&target, &[&encode(&target, &kernel), &encode(&target, &format!("{callee}; s_setpc_b64 s30:2"))])
        };
        let function_of = |findings: Vec<wavefold_check::Finding>| findings[0].place.function.clone().unwrap().0;
        assert_eq!(function_of(check(LOAD_V1, USE_V1, "s_nop")), "callee1");
        assert_eq!(function_of(check("s_nop", LOAD_V1, USE_V1)), "main");
        assert_eq!(check(LOAD_V1, &wait("gfx942", 0, NONE), USE_V1), []);
    }
}

#[test]
fn a_path_must_stay_in_the_code() {
    assert_eq!(faults("gfx942", "s_cbranch_scc0 [imm=30000]"), [Fault::NoInstruction.to_string()]);
}

#[test]
fn registers_must_lie_within_the_descriptor() {
    let needs = |name, lines: &str| {
        let (target, mut descriptor) = (target(name), descriptor(&target(name)));
        for field in [Field::VGPR_GRANULES, Field::SGPR_GRANULES, Field::ACCUM_OFFSET] {
            descriptor.set(field, 1_u32);
        }
        let object = object(&target, &descriptor, &[&encode(&target, &format!("{lines}; s_endpgm"))]);
        wavefold_check::check(&object).unwrap().iter().map(|finding| finding.fault.to_string()).collect::<String>()
    };
    assert_eq!(needs("gfx942", "v7 = v_mov_b32 s11; a7 = v_accvgpr_write_b32 0"), "");
    assert!(needs("gfx942", "v8 = v_mov_b32 0").ends_with("needs 9 vector registers, and its descriptor gives 8"));
    assert!(needs("gfx942", "a8 = v_accvgpr_write_b32 0").contains("needs 9 accumulation"));
    assert!(needs("gfx942", "v0 = v_mov_b32 s12").contains("needs 17 scalar"));
    assert_eq!(needs("gfx1100", "v15 = v_mov_b32 s100"), "");
    assert!(needs("gfx1100-w64", "v8 = v_mov_b32 0").contains("gives 8"));
}

#[test]
fn a_shift_amount_must_not_be_the_last_register() {
    assert_clean("gfx90a", "v0:2 = v_lshlrev_b64 v7, v0:2");
    let (target, mut descriptor) = (target("gfx90a"), descriptor(&target("gfx90a")));
    descriptor.set(Field::VGPR_GRANULES, 0_u32);
    let check = |code: &[u8]| wavefold_check::check(&object(&target, &descriptor, &[code])).unwrap();
    let shift = "v0:2 = v_lshlrev_b64 v7, v0:2";
    assert_eq!(check(&encode(&target, &format!("{shift}; s_endpgm")))[0].fault, Fault::ShiftAmount);
    assert_eq!(check(&common::finish_and_check(&target, &format!("b0:; {shift}; return"))), []);
}

#[test]
fn volatile_accesses_and_write_backs_must_not_be_passed() {
    let (load, drain) =
        (|register, bits| format!("{register} = global_load_dword v10:2 {bits}"), wait("gfx942", 0, NONE));
    for (name, first, second, cure) in [
        ("gfx900", load("v1", "[glc]"), load("v2", "[glc]"), wait("gfx900", 0, NONE)),
        ("gfx942", format!("{STORE} [glc dlc]"), load("v2", "[glc dlc]"), drain.clone()),
        ("gfx942", "buffer_wbl2 [dlc]".into(), "global_atomic_add v10:2, v20".into(), drain),
        ("gfx1100", format!("{STORE} [dlc]"), format!("{STORE} [dlc]"), "s_waitcnt_vscnt s125".into()),
        ("gfx1201", load("v1", "[control=24]"), "global_inv".into(), "s_wait_loadcnt".into()),
    ] {
        assert_fault(name, &format!("{first}; {second}"), "looks volatile");
        assert_clean(name, &format!("{first}; {cure}; {second}"));
        assert_clean(name, &format!("{first}; {LOAD_V2}"));
    }
}

#[test]
fn mutants_of_needed_waits_are_reported() {
    let target = target("gfx942");
    let code = format!("{LOAD_V1}; {0}; {USE_V1}; {STORE}; {0}; s_endpgm", wait("gfx942", 0, NONE));
    let object = object(&target, &descriptor(&target), &[&encode(&target, &code)]);
    let mutants = wavefold_check::mutation::mutants(&object, wavefold_check::Rules::Manuals, 10).unwrap();
    assert_eq!(mutants.iter().map(|mutant| mutant.is_reported).collect::<Vec<_>>(), [true, true, false, false]);
}
