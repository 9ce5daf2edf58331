//! Tries many random kernels, and writes each one that fails as a small file test.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use wavefold_random::{Case, Failure, Judge, Machine, Symptom, judge_llc, shrink};

/// One seed in so many is compiled twice. It shares no factor with the number of chips.
const COMPILED_TWICE: u64 = 7;
/// How many kernels one run of llc takes.
const BATCH: usize = 6;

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
    /// How much llc optimises
    #[arg(long, value_name = "LEVEL", default_value_t = 0, value_parser = clap::value_parser!(u8).range(..4), requires = "llc")]
    llc_level: u8,
    /// Print the kernels as file tests, and compile nothing
    #[arg(long)]
    print: bool,
}

/// Refusals are alike if their last words are, so that shrinking does not drift to another fault.
fn is_alike(one: &Failure, other: &Failure) -> bool {
    let ending = |failure: &Failure| -> Vec<String> {
        let words = failure.details.rsplit(' ').filter(|word| word.chars().all(char::is_alphabetic));
        words.take(3).map(String::from).collect()
    };
    one.symptom == other.symptom && (one.symptom != Symptom::Refused || ending(one) == ending(other))
}

struct Campaign {
    arguments: Arguments,
    judge: Judge,
}

impl Campaign {
    fn verdicts(&mut self, cases: &[Case], machine: Machine) -> Result<Vec<Result<(), Failure>>> {
        match &self.arguments.llc {
            Some(llc) => judge_llc(llc, self.arguments.llc_level, cases, machine),
            None => Ok(cases.iter().map(|case| self.judge.judge(case, machine)).collect()),
        }
    }

    fn write_shrunk(&mut self, case: Case, machine: Machine, mut failure: Failure, path: &Path) -> Result<()> {
        let small =
            shrink(case, &mut |candidate| match self.verdicts(std::slice::from_ref(candidate), machine).as_deref() {
                Ok([Err(found)]) if is_alike(found, &failure) => {
                    failure = found.clone();
                    true
                }
                _ => false,
            });
        let text = small.file_test(machine, &failure.to_string());
        let written = path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::write(path, text));
        written.with_context(|| format!("cannot write {}", path.display()))
    }

    /// Gives the number of failures. The seeds are all for one machine.
    fn try_seeds(&mut self, seeds: &[u64], machine: Machine) -> Result<u64> {
        let cases: Vec<_> = seeds.iter().map(|&seed| Case::generate(seed, &machine.0)).collect();
        if self.arguments.print {
            let tests = seeds.iter().zip(cases).map(|(seed, case)| case.file_test(machine, &format!("Seed {seed}.")));
            std::io::stdout().write_all(tests.collect::<String>().as_bytes())?;
            return Ok(0);
        }
        self.judge.compiles_twice = seeds[0].is_multiple_of(COMPILED_TWICE);
        let (verdicts, mut failures) = (self.verdicts(&cases, machine)?, 0);
        for ((seed, case), verdict) in seeds.iter().zip(cases).zip(verdicts) {
            let Err(failure) = verdict else { continue };
            writeln!(std::io::stdout(), "seed {seed} on {machine}: {failure}")?;
            if let Some(folder) = &self.arguments.out_dir {
                self.write_shrunk(case, machine, failure, &folder.join(format!("seed_{seed}_{machine}.ll")))?;
            }
            failures += 1;
        }
        Ok(failures)
    }
}

fn main() -> Result<ExitCode> {
    let arguments = Arguments::parse();
    let Arguments { seed, count, max_failures, .. } = arguments;
    let (machines, batch) = (arguments.mcpu.clone(), if arguments.llc.is_some() { BATCH } else { 1 });
    let (end, turn) = (seed.saturating_add(count), machines.len());
    let firsts = (seed..end).step_by(turn * batch).flat_map(|start| (start..end).take(turn));

    let (mut campaign, mut tried, mut failures) = (Campaign { arguments, judge: Judge::default() }, 0, 0);
    for first in firsts {
        let seeds: Vec<_> = (first..end).step_by(turn).take(batch).collect();
        failures += campaign.try_seeds(&seeds, machines[(first % turn as u64) as usize])?;
        tried += seeds.len();
        if failures >= max_failures {
            break;
        }
    }
    if !campaign.arguments.print {
        writeln!(std::io::stdout(), "{failures} of {tried} kernels failed")?;
    }
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
