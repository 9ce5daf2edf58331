//! What the fuzz targets share.

use wavefold::{Compiler, Options};

const CHIPS: [&str; 9] = ["gfx803", "gfx900", "gfx906", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201"];

/// The length picks the chip, so that an input is an ordinary file and still reaches all of them.
pub fn chip_for(input: &[u8]) -> &'static str {
    CHIPS[input.len() % CHIPS.len()]
}

pub fn is_bitcode(input: &[u8]) -> bool {
    input.starts_with(b"BC\xc0\xde") || input.starts_with(b"\xde\xc0\x17\x0b")
}

/// IR is refused, or else passes the verifier of each stage and gives code in which `check` finds no error.
pub fn compile(input: &[u8]) {
    let mut options = Options::new(chip_for(input));
    options.debugging.verify = true;
    match Compiler::new().compile(input, &options) {
        Ok(output) => {
            let findings = wavefold::check(&output.bytes).unwrap();
            assert!(findings.iter().all(|finding| finding.fault.is_warning()), "{findings:?}");
        }
        Err(error) => assert!(!error.message.starts_with("internal error"), "{error}"),
    }
}

/// Enough for a kernel's prologue and a few rounds of its loops.
pub fn short_run() -> wavefold::emulator::Options<'static> {
    wavefold::emulator::Options { instruction_limit: 2000, counts_cycles: true, ..Default::default() }
}
