//! Assembly text is refused, or else gives an object whose disassembly assembles again.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    let chip = if text.contains(".amdgcn_target") { "" } else { wavefold_fuzz::chip_for(text.as_bytes()) };
    if let Ok(object) = wavefold::assemble(text, chip, "")
        && let Ok(disassembly) = wavefold::disassemble(&object)
        && let Err(error) = wavefold::assemble(&disassembly, "", "")
    {
        panic!("{error}, in:\n{disassembly}");
    }
});
