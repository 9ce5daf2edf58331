//! Tries many random kernels, and writes each one that fails as a small file test.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use wavefold_object::CodeObject;
use wavefold_random::{Compile, Failure, Machine, Program, Symptom, judge, shrink, with_wavefold};

/// Test the compiler on random kernels, whose results the host computes
#[derive(Parser)]
#[command(after_help = "Example:\n  wavefold-random --count 10000 --mcpu gfx942,gfx1100-w64 --out-dir failures")]
struct Arguments {
    /// The first seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many seeds to try
    #[arg(long, default_value_t = 1000)]
    count: u64,
    /// The chips, which take the seeds in turn
    #[arg(long, value_name = "CHIPS", value_delimiter = ',', default_value = Machine::ALL)]
    mcpu: Vec<Machine>,
    /// Shrink the kernels that fail, and write them here as file tests
    #[arg(long, value_name = "FOLDER")]
    out_dir: Option<PathBuf>,
    /// Stop after this many failures
    #[arg(long, value_name = "COUNT", default_value_t = 10)]
    max_failures: u64,
    /// Test this llc's code instead, which tests the generator and the emulator too
    #[arg(long, value_name = "PROGRAM")]
    llc: Option<PathBuf>,
    /// Print the kernels as file tests, and compile nothing
    #[arg(long)]
    print: bool,
}

fn with_llc(llc: &Path, ir: &str, machine: Machine) -> Result<CodeObject> {
    let mut input = tempfile::NamedTempFile::new()?;
    input.write_all(ir.as_bytes())?;
    let target = [format!("-mcpu={}", machine.0.name()), format!("-mattr={}", machine.features())];
    let output = Command::new(llc).args(["-O3", "-filetype=obj", "-o", "-"]).args(target).arg(input.path()).output();
    let output = output.with_context(|| format!("cannot run {}", llc.display()))?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(CodeObject::parse(&output.stdout)?)
}

/// Refusals are alike if their last words are, so that shrinking does not drift to another fault.
fn is_alike(one: &Failure, other: &Failure) -> bool {
    let ending = |failure: &Failure| -> Vec<String> {
        let words = failure.details.rsplit(' ').filter(|word| word.chars().all(char::is_alphabetic));
        words.take(3).map(String::from).collect()
    };
    one.symptom == other.symptom && (one.symptom != Symptom::Refused || ending(one) == ending(other))
}

fn main() -> Result<ExitCode> {
    let arguments = Arguments::parse();
    let mut compile: Box<Compile> = match &arguments.llc {
        Some(llc) => Box::new(|ir, machine| with_llc(llc, ir, machine).map_err(|error| format!("{error:#}"))),
        None => Box::new(with_wavefold()),
    };
    let (mut out, mut tried, mut failures) = (std::io::stdout(), 0, 0);
    for seed in (arguments.seed..=u64::MAX).take(arguments.count as usize) {
        let machine = arguments.mcpu[seed as usize % arguments.mcpu.len()];
        let program = Program::generate(seed, machine.0.wave_size());
        if arguments.print {
            write!(out, "{}", program.file_test(machine, &format!("Seed {seed}.")).unwrap_or_default())?;
            continue;
        }
        tried += 1;
        let Err(mut failure) = judge(&program, machine, &mut compile) else { continue };
        if failure.symptom == Symptom::Warning && arguments.llc.is_some() {
            continue;
        }
        writeln!(out, "seed {seed} on {machine}: {failure}")?;
        if let Some(folder) = &arguments.out_dir {
            let small = shrink(program, &mut |candidate| match judge(candidate, machine, &mut compile) {
                Err(found) if is_alike(&found, &failure) => {
                    failure = found;
                    true
                }
                _ => false,
            });
            let path = folder.join(format!("seed_{seed}_{machine}.ll"));
            let text = small.file_test(machine, &failure.to_string()).unwrap_or_default();
            let written = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&path, text));
            written.with_context(|| format!("cannot write {}", path.display()))?;
        }
        failures += 1;
        if failures == arguments.max_failures {
            break;
        }
    }
    if !arguments.print {
        writeln!(out, "{failures} of {tried} kernels failed")?;
    }
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
