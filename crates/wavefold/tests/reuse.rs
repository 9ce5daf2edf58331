//! A compiler that is used again and again keeps nothing but its buffers.

use std::path::Path;

use wavefold::{Compiler, Options};

/// The examples and all file tests, refused ones included.
fn sources() -> Vec<Vec<u8>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let entries = ["examples", "tests"]
        .into_iter()
        .flat_map(|folder| walkdir::WalkDir::new(root.join(folder)).sort_by_file_name());
    let paths = entries.map(|entry| entry.unwrap().into_path());
    paths
        .filter(|path| path.extension().is_some_and(|ll| ll == "ll"))
        .map(|path| std::fs::read(path).unwrap())
        .collect()
}

#[test]
fn earlier_compiles_do_not_show() {
    let (mut reused, mut compiled) = (Compiler::new(), 0);
    for source in sources() {
        for chip in ["gfx942", "gfx803", "gfx1201", "gfx1030"] {
            let options = Options::new(chip);
            let fresh = Compiler::new().compile(&source, &options);
            assert!(reused.compile(&source, &options) == fresh, "on {chip}:\n{}", String::from_utf8_lossy(&source));
            compiled += usize::from(fresh.is_ok());
        }
    }
    assert!(compiled > 50);
}
