//! Prints each LLVM module named on the command line as the selector would get it.

use wavefold_ir::{Module, Result, Verifier};

fn simplified(input: &[u8]) -> Result<Module> {
    let mut module = wavefold_llvm::read(input)?;
    wavefold_simplify::Simplifier::default().run(&mut module, &|_, _| true)?;
    Verifier::default().run(&module)?;
    Ok(module)
}

fn main() -> std::io::Result<()> {
    for path in std::env::args().skip(1) {
        match simplified(&std::fs::read(&path)?) {
            Ok(module) => print!("{module}"),
            Err(error) => eprintln!("{path}: byte {}: {error}", error.0.position.0),
        }
    }
    Ok(())
}
