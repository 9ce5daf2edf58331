//! LLVM IR as bitcode, through the whole compiler.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if wavefold_fuzz::is_bitcode(input) {
        wavefold_fuzz::compile(input);
    }
});
