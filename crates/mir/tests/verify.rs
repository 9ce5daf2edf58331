//! Each rule of machine IR, broken once.

use wavefold_isa::Target;
use wavefold_mir::{Function, verify};

fn complaint(body: &str) -> String {
    let function: Function = format!("kernel\nparam %s0:2 = s0:2\nparam %v2 = v0\nb0:\n{body}").parse().unwrap();
    verify(&function, &Target::from_name("gfx942").unwrap()).map_or_else(|violation| violation.rule, |()| String::new())
}

#[test]
fn broken_rules_are_named() {
    let cases = [
        ("%v3 = v_not_b32 %v4\n%v4 = v_not_b32 %v2\nreturn", "%4 is defined before it is read"),
        ("%v2 = v_not_b32 %v2\nreturn", "defined once"),
        ("%v3 = v_not_b32 %v2\n%v4 = global_load_dword %v2:2\nreturn", "within one run"),
        ("%s3 = p_copy %v2\nreturn", "from vector to scalar"),
        ("%v3:2 = p_tuple %v2\nreturn", "parts fill it"),
        ("%s3 = s_cselect_b32 1, 0\nreturn", "SCC is written earlier"),
        ("s126:2 = s_mov_b64 %s0:2\nreturn", "only wave blocks change EXEC"),
        ("jump b1\nb1: [from=b0]\n%v3 = phi b1 %v2\nreturn", "a source for each predecessor"),
    ];
    for (body, rule) in cases {
        assert!(complaint(body).contains(rule), "{body}: {}", complaint(body));
    }
    assert_eq!(complaint("jump b1\nb1: [from=b0]\n%v3 = phi b0 %v2\nreturn"), "");
}
