//! Line tables come only on request, and change nothing else.

use wavefold::{Compiler, Emit, Options, disassemble};

const SOURCE: &str = include_str!("../../llvm/tests/data/lines.ll");

#[test]
fn line_tables_leave_the_code_alone() {
    let has = |bytes: &[u8], text: &str| bytes.windows(text.len()).any(|window| window == text.as_bytes());
    for (chip, emit) in [("gfx803", Emit::CodeObject), ("gfx942", Emit::Relocatable), ("gfx1201", Emit::CodeObject)] {
        let [without, with] = [false, true].map(|line_tables| {
            let mut options = Options::new(chip);
            (options.emit, options.line_tables) = (emit, line_tables);
            Compiler::new().compile(SOURCE, &options).unwrap().bytes
        });
        assert_eq!(disassemble(&without), disassemble(&with));
        assert!(has(&with, ".debug_line") && has(&with, "scale, (fast).h") && !has(&without, ".debug"));
    }
}
