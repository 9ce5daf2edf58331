//! Prints the IR that each LLVM module named on the command line is read as.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    for path in std::env::args().skip(1) {
        match wavefold_llvm::read(&std::fs::read(&path)?) {
            Ok(module) => print!("{module}"),
            Err(error) => eprintln!("{path}: byte {}: {error}", error.0.position.0),
        }
    }
    Ok(())
}
