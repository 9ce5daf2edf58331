//! A launch file, run on the examples' kernels.

#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use wavefold::emulator::{Emulator, LaunchFile};
use wavefold::{CodeObject, Compiler, Options};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples");

static OBJECTS: LazyLock<[CodeObject; 4]> = LazyLock::new(|| {
    [("collatz", "gfx803"), ("grey", "gfx1100"), ("histogram", "gfx1201"), ("saxpy", "gfx942")].map(|(name, chip)| {
        let source = std::fs::read(format!("{FOLDER}/{name}.ll")).unwrap();
        CodeObject::parse(&Compiler::new().compile(source, &Options::new(chip)).unwrap().bytes).unwrap()
    })
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    // The files that a launch names must stay within the folder.
    if text.contains('/') || text.to_ascii_lowercase().contains("\\u002f") {
        return;
    }
    for run in LaunchFile::parse(text).iter().flat_map(|file| &file.runs) {
        for object in OBJECTS.iter() {
            _ = run.execute(&Emulator::new(object).unwrap(), Path::new(FOLDER), &mut wavefold_fuzz::short_run());
        }
    }
});
