//! Random unoptimised kernels must leave the same memory before and after the middle end.
//!
//! `KERNELS=100000 cargo test -p wavefold-simplify --test random` runs more of them.

mod generator;
mod interpreter;

use wavefold_ir::graph::{Dominators, Graph, Loops};
use wavefold_ir::{Op, Verifier};
use wavefold_simplify::Simplifier;

#[test]
fn simplified_kernels_compute_the_same() {
    let count = std::env::var("KERNELS").map_or(200, |count| count.parse().expect("KERNELS is a number"));
    let mut simplifier = Simplifier::default();
    let (mut graph, mut dominators, mut loops) = <(Graph, Dominators, Loops)>::default();
    for seed in 0..count {
        let text = generator::kernel(seed);
        let check = std::panic::AssertUnwindSafe(|| {
            let mut module = wavefold_llvm::read(text.as_bytes()).unwrap();
            let expected = interpreter::run(&module, seed);
            simplifier.run(&mut module, &|_, _| false).unwrap();
            Verifier::default().run(&module).unwrap_or_else(|error| panic!("{error}\n{module}"));
            assert!(interpreter::run(&module, seed) == expected, "the results differ\n{module}");
            for function in module.functions.iter().filter(|function| !function.is_declaration()) {
                assert!(function.insts.iter().all(|inst| !matches!(inst.op, Op::MemCopy | Op::MemMove | Op::MemSet)));
                graph.compute_for(function);
                dominators.compute(&graph);
                loops.compute(&graph, &dominators);
                assert!(loops.is_reducible());
            }
        });
        assert!(std::panic::catch_unwind(check).is_ok(), "seed {seed}:\n{text}");
    }
}
