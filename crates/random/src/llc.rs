//! Judges LLVM's code for the same cases, which tests the generator, the host and the emulator from outside.

use std::io::Write;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use wavefold_object::CodeObject;

use crate::emit::TRIPLE;
use crate::judge::failure;
use crate::{Case, Failure, Machine, Symptom};

/// One verdict for each case. They are compiled in one run with `-O{level}`, and again without any that it fails on.
pub fn judge_llc(llc: &Path, level: u8, cases: &[Case], machine: Machine) -> Result<Vec<Result<(), Failure>>> {
    if cases.is_empty() {
        return Ok(Vec::new());
    }
    let mut input = tempfile::NamedTempFile::new()?;
    let definitions = cases.iter().enumerate().map(|(number, case)| case.program.definitions(&suffix(number)));
    input.write_all(std::iter::once(TRIPLE.into()).chain(definitions).collect::<String>().as_bytes())?;
    let target = [format!("-mcpu={}", machine.0.name()), format!("-mattr={}", machine.features())];
    let mut command = Command::new(llc);
    // Naming the frames of a crash takes longer than compiling does.
    command
        .arg(format!("-O{level}"))
        .args(["-filetype=obj", "-o", "-", "--disable-symbolication"])
        .args(target)
        .arg(input.path());
    let output = command.output().with_context(|| format!("cannot run {}", llc.display()))?;
    if output.status.success() {
        let object = CodeObject::parse(&output.stdout)?;
        return Ok(cases
            .iter()
            .enumerate()
            .map(|(number, case)| case.run(&object, &format!("test{}", suffix(number))))
            .collect());
    }
    let message = String::from_utf8_lossy(&output.stderr);
    let culprit = (0..cases.len()).find(|&number| cases.len() == 1 || message.contains(&suffix(number)));
    let Some(culprit) = culprit else {
        let (first, second) = cases.split_at(cases.len() / 2);
        return Ok([judge_llc(llc, level, first, machine)?, judge_llc(llc, level, second, machine)?].concat());
    };
    let mut verdicts = judge_llc(llc, level, &[&cases[..culprit], &cases[culprit + 1..]].concat(), machine)?;
    verdicts.insert(culprit, Err(failure(Symptom::Refused, message)));
    Ok(verdicts)
}

fn suffix(number: usize) -> String {
    format!(".case{number}_")
}
