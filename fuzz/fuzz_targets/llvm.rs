//! Text or bitcode is either refused, or is still valid after the middle end.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Ok(mut module) = wavefold_llvm::read(input)
        && wavefold_simplify::Simplifier::default().run(&mut module, &|_, _| false).is_ok()
    {
        wavefold_ir::Verifier::default().run(&module).unwrap();
    }
});
