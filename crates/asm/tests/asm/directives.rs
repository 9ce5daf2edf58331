//! Expressions, data, macros and conditions.

use wavefold_asm::{Options, assemble};
use wavefold_object::Section;

use crate::{code, object, target};

#[track_caller]
fn bytes(text: &str) -> Vec<u8> {
    code("gfx942", text)
}

#[test]
fn expressions_have_the_precedence_of_the_gnu_assembler() {
    assert_eq!(
        bytes(".byte 1+2*3, 1|2+4, 6&3*2, 1<<2+1, -7/2, 2>1, !0, ~1, 1&&2"),
        [7, 7, 6, 5, 0xfd, 0xff, 1, 0xfe, 1]
    );
    assert_eq!(
        bytes(".byte 0x1f, 017, 0b11, 0ffh, 'a', max(1, 9, 4), or(1, 4), alignto(5, 4)"),
        [31, 15, 3, 255, 97, 9, 5, 8]
    );
}

#[test]
fn numbers_can_be_hexadecimal_floats_or_of_variable_length() {
    assert_eq!(bytes("v_add_f32 v0, -0x1.8p+1, v1\n.double 0x1p-1074"), bytes("v_add_f32 v0, -3.0, v1\n.quad 1"));
    assert_eq!(bytes(".uleb128 127, 300\n.sleb128 -2, 64, -65"), [0x7f, 0xac, 2, 0x7e, 0xc0, 0, 0xbf, 0x7f]);
}

#[test]
fn alternate_macros_take_values_and_bracketed_text() {
    let text = ".altmacro\n.macro m n, rest\nv_mov_b32 v\\n, \\rest\n.endm\ni = 3\nm %i*2, <v1 row_shl:1>";
    assert_eq!(bytes(text), bytes("v_mov_b32 v6, v1 row_shl:1"));
}

#[test]
fn a_variable_has_its_value_at_the_point_of_use() {
    assert_eq!(bytes("i = 1\n.byte i, late\n.set i, i+1\n.byte i\n.set late, later*2\nlater = 4"), [1, 8, 2]);
}

#[test]
fn a_long_chain_of_symbols_needs_no_stack() {
    let chain = String::from_iter((0..20_000).map(|number| format!("n{number} = n{} + 1\n", number + 1)));
    assert_eq!(bytes(&format!(".short n0\n{chain}n20000 = 0")), 20_000_u16.to_le_bytes());
}

#[test]
fn labels_give_distances() {
    assert_eq!(
        bytes("top: s_nop 0\ns_cbranch_scc0 top\ns_branch done\ndone:"),
        bytes("s_nop 0\ns_cbranch_scc0 -2\ns_branch 0")
    );
    assert_eq!(bytes("1: s_branch 1f\n1: s_branch 1b"), bytes("s_branch 0\ns_branch -1"));
    assert_eq!(bytes("a: s_add_u32 s0, s0, b-a\nb: .byte .-a"), bytes("s_add_u32 s0, s0, lit(8)\n.byte 8"));
}

#[test]
fn data_directives_write_little_endian_values() {
    assert_eq!(bytes(".short 1, -2\n.asciz \"a\\n\\101\\x42;\"\n.float 1.5"), b"\x01\0\xfe\xffa\nAB;\0\0\0\xc0\x3f");
    assert_eq!(bytes(".fill 2, 2, 0x102\n.zero 1\n.p2align 3, 0xee\n.org 9, 7"), [2, 1, 2, 1, 0, 0xee, 0xee, 0xee, 7]);
    assert_eq!(bytes("s_endpgm\n.p2align 3"), bytes("s_endpgm\ns_nop 0"));
}

#[test]
fn sections_of_one_kind_are_joined() {
    let text = ".section .rodata.a\n.byte 1\n.pushsection .rodata.b\n.p2align 2\n.byte 2\n.popsection\n.byte 3
        .section .debug_info,\"\",@progbits\n.uleb128 9\n.comm buffer, 24, 8";
    let object = object("gfx942", text);
    assert_eq!(object[Section::ReadOnly].bytes, [1, 3, 0, 0, 2]);
    assert_eq!(object[Section::Zeroed].size(), 24);
}

#[test]
fn macros_take_arguments_in_several_ways() {
    let definition = ".macro put first:req, second=5, rest:vararg\n.byte \\first, \\second\n.ifnb \\rest\n.byte \\rest\n.endif\n.endm\n";
    assert_eq!(
        bytes(&format!("{definition}put 1\nput 1 + 1 3\nput second=8, first=7\nput (4),, 6, 7 ; done")),
        [1, 5, 2, 3, 7, 8, 4, 5, 6, 7]
    );
    assert_eq!(bytes(".macro m n\nl\\@: .byte \\n\\()0\n.endm\nm 1\nm 2"), [10, 20]);
}

#[test]
fn a_macro_can_call_itself_and_leave_early() {
    assert_eq!(
        bytes(".macro down n\n.if \\n == 0\n.exitm\n.endif\n.byte \\n\ndown \\n-1\n.endm\ndown 3\n.byte 9"),
        [3, 2, 1, 9]
    );
}

#[test]
fn repetitions_nest() {
    assert_eq!(
        bytes("i = 0\n.rept 2\n.irp k, 10, 20\n.byte i+\\k\n.endr\ni = i+1\n.endr\n.irpc d, 34\n.byte \\d\n.endr"),
        [10, 20, 11, 21, 3, 4]
    );
}

#[test]
fn only_one_branch_of_a_condition_is_read() {
    let text = ".if 0\n.if nonsense\nnonsense\n.else\n.byte 1\n.endif\n.elseif .amdgcn.gfx_generation_number == 9\n.byte 2\n.else\n.byte 3\n.endif
        .ifndef x\n.byte 4\n.endif\n.ifc a, b\n.byte 5\n.endif";
    assert_eq!(bytes(text), [2, 4]);
}

#[test]
fn files_as_people_save_them_give_the_same_code() {
    let untidy = "\u{feff}# title\r\n\tS_NOP 1 /* one\r\nline more */\r\n.LONG 5 // é\r\n; end";
    assert_eq!(bytes("s_nop 1 ; a lone carriage return ends the line\r.long 5"), bytes(untidy));
    assert_eq!(bytes(untidy), bytes("s_nop 1\n.long 5"));
}

#[test]
fn an_included_file_has_its_own_line_numbers() {
    let include = |name: &str, _: &str| Ok((format!("lib/{name}"), ".byte 7\nwrong".to_owned()));
    let options = Options { include: Some(&include), ..Options::new(target("gfx942")) };
    let errors = assemble("\n\n.include \"a.s\"", &options).object.unwrap_err();
    assert_eq!((&*errors[0].path, errors[0].line), ("lib/a.s", 2));
}

#[test]
fn a_repeated_line_follows_what_has_changed() {
    for (repeated, meant) in [
        ("n = 1\ns_nop n\nn = 2\ns_nop n", "s_nop 1\ns_nop 2"),
        ("s_nop 1\n.if 0\ns_nop 1\n.endif\n/*\ns_nop 1\n*/", "s_nop 1"),
        ("s_nop 1\n.macro s_nop n\ns_sleep \\n\n.endm\ns_nop 1", "s_nop 1\ns_sleep 1"),
        ("1: s_nop 1\n1: s_nop 1\ns_branch 1b", "s_nop 1\ns_nop 1\ns_branch -2"),
        (
            "v_mov_b32 v7, 0\n.amdgcn.next_free_vgpr = 0\nv_mov_b32 v7, 0\n.long .amdgcn.next_free_vgpr",
            "v_mov_b32 v7, 0\nv_mov_b32 v7, 0\n.long 8",
        ),
    ] {
        assert_eq!(code("gfx942", repeated), code("gfx942", meant), "{repeated}");
    }
}
