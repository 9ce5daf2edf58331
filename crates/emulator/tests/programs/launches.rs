//! Launch files, traces, and work-groups on several threads.

use std::path::Path;

use wavefold_emulator::{Emulator, LaunchFile, Options, Outcome, Result, Trace};

use crate::{kernel, launch};

/// Runs a kernel that changes nothing on one buffer, which `fields` describes.
pub fn run_with_buffer(fields: &str) -> Result<Outcome> {
    let json = format!(
        r#"{{"runs": [{{"kernel": "test", "grid": [1, 1, 1], "block": [1, 1, 1], "args": [{{"buffer": {{{fields}}}}}]}}]}}"#
    );
    LaunchFile::parse(&json)?.runs[0].execute(
        &Emulator::new(&kernel("gfx942", ""))?,
        Path::new(""),
        &mut Options::default(),
    )
}

fn mismatch(got: &str, expected: &str, more: &str) -> Option<String> {
    let fields = format!(r#""size": 8, "init": {{"hex": "{got}"}}, "expect": {{"hex": "{expected}"}}, {more}"#);
    run_with_buffer(&fields).unwrap().mismatches().next().map(ToString::to_string)
}

#[test]
fn a_mismatch_names_the_buffer_the_index_and_both_values() {
    let message = mismatch("0100feff", "01000300", r#""type": "i16""#).unwrap();
    assert_eq!(message, "argument 0, element 1: got -2 (0xfffe), expected 3 (0x3); 1 of 2 elements differ");
}

#[test]
fn tolerances_accept_what_they_say_and_no_more() {
    for (got, expected, more, is_accepted) in [
        ("0200803f", "0000803f", r#""type": "f32", "ulp": 2"#, true),
        ("0300803f", "0000803f", r#""type": "f32", "ulp": 2"#, false),
        ("01000080", "01000000", r#""type": "f32", "ulp": 2"#, true),
        ("00000080", "00000000", r#""type": "f32""#, false),
        ("0100c0ff", "0000c07f", r#""type": "f32""#, true),
        ("0000c07f", "0000803f", r#""type": "f32", "atol": 1e9"#, false),
        ("0000803f", "0000807f", r#""type": "f32", "rtol": 1"#, false),
        ("0040", "0042", r#""type": "f16", "rtol": 0.34"#, true),
        ("0040", "0042", r#""type": "f16", "rtol": 0.33"#, false),
        ("0102", "0103", r#""ignore": [1]"#, true),
    ] {
        assert_eq!(mismatch(got, expected, more).is_none(), is_accepted, "{got} {expected} {more}");
    }
}

#[test]
fn a_trace_shows_one_wave_with_its_results() {
    let mut out = Vec::new();
    let mut options = Options { trace: Some(Trace { wave: 1, out: &mut out }), ..Options::default() };
    launch(&kernel("gfx942", "v_add_u32 v2, s2, v1"), 2, 3, &mut [], &mut options).unwrap();
    let text = String::from_utf8(out).unwrap();
    assert!(text.contains("v_add_u32_e32 v2, s2, v1\n            v2 = 1 5 9\n"), "{text}");
    assert_eq!(text.matches("s_endpgm").count(), 1);
}

#[test]
fn threads_give_the_results_of_running_the_groups_in_order() {
    let busy = "s_mov_b32 s8, 500\nagain: s_sub_u32 s8, s8, 1\ns_cbranch_scc0 again\nv_lshlrev_b32 v1, 2, s2";
    let independent = "global_store_dword v1, v1, s[4:5] offset:4";
    let chained = "global_load_dword v2, v1, s[4:5]\ns_waitcnt vmcnt(0)\nv_add_u32 v2, 4, v2\nglobal_store_dword v1, v2, s[4:5] offset:4";
    let atomic = "v_mov_b32 v2, 4\nglobal_atomic_add v3, v0, v2, s[4:5] sc0\ns_waitcnt vmcnt(0)\nglobal_store_dword v1, v3, s[4:5] offset:4";
    for body in [independent, chained, atomic] {
        let object = kernel("gfx942", &format!("{busy}\n{body}"));
        let [alone, shared] = [1, 3].map(|threads| {
            let mut dwords = [0; 101];
            let report = launch(&object, 100, 1, &mut dwords, &mut Options { threads, ..Options::default() }).unwrap();
            (dwords, report.instructions)
        });
        assert!(alone.0[100] >= 396);
        assert_eq!(alone, shared);
    }
}
