//! A compiler that is used for a long time stays the same size. It is alone in its process, which it measures.

#![cfg(target_os = "linux")]

use wavefold::{Compiler, Options};

const COMPILES: usize = 10_000;
const EXAMPLES: [&str; 3] = [
    include_str!("../../../examples/histogram.ll"),
    include_str!("../../../examples/collatz.ll"),
    "define amdgpu_kernel void @refused() { call void @missing() ret void } declare void @missing()",
];

/// Without those of mapped files: the system brings in code sixteen pages at a time, and as it pleases.
fn resident_pages() -> usize {
    let sizes = std::fs::read_to_string("/proc/self/statm").unwrap();
    let field = |index| sizes.split(' ').nth(index).unwrap().parse::<usize>().unwrap();
    field(1) - field(2)
}

#[test]
fn ten_thousand_compiles_give_the_same_bytes_in_the_same_memory() {
    let options = ["gfx942", "gfx1100"].map(Options::new);
    let fresh = options.each_ref().map(|options| EXAMPLES.map(|source| Compiler::new().compile(source, options)));
    let (mut compiler, mut settled) = (Compiler::new(), 0);
    for round in 0..COMPILES {
        let (chip, example) = (round / 100 % options.len(), round / 20 % EXAMPLES.len());
        if round % 20 == 0 {
            assert!(compiler.compile(EXAMPLES[example], &options[chip]) == fresh[chip][example]);
        } else {
            // No name or constant comes twice, so whatever kept them would grow.
            let source = format!(
                "define amdgpu_kernel void @k{round}(ptr addrspace(1) %p{round}) {{
                   store i32 {round}, ptr addrspace(1) %p{round}
                   ret void
                 }}"
            );
            compiler.compile(source, &options[chip]).unwrap();
        }
        if round == COMPILES / 10 {
            settled = resident_pages();
        }
    }
    assert!(resident_pages() <= settled + 16, "it grew from {settled} pages to {}", resident_pages());
}
