//! A code object, through all that reads one: the disassembler, the checker, the statistics and the emulator.

#![no_main]

use wavefold::CodeObject;
use wavefold::emulator::{Argument, Emulator, Launch};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    _ = wavefold::disassemble(input);
    let Ok(object) = CodeObject::parse(input) else { return };
    _ = wavefold::check(input);
    _ = wavefold_stats::measure(&object);
    _ = wavefold_stats::plot(&object, |_| true);

    let (Ok(emulator), Some(kernel)) = (Emulator::new(&object), object.kernels.first()) else { return };
    let described = kernel.metadata.iter().flat_map(|metadata| &metadata.args);
    let mut memory = Vec::from_iter(described.filter(|argument| !argument.is_hidden()).map(|it| (it, [1; 1024])));
    let arguments = memory.iter_mut().map(|(described, bytes)| match &*described.kind {
        "global_buffer" => Argument::Buffer(bytes),
        _ => Argument::Value(&bytes[..bytes.len().min(described.size as usize)]),
    });
    let launch = Launch { kernel: &kernel.name, grid: [1; 3], block: [4, 1, 1], dynamic_lds: 0 };
    _ = emulator.launch(&launch, &mut Vec::from_iter(arguments), &mut wavefold_fuzz::short_run());
});
