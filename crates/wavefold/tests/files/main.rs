//! Runs each `.ll` file under the workspace's `tests/` as a test, on each of its targets. `tests/README.md` gives the
//! directives.

mod directives;
mod launch;
mod listing;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Output};

use anyhow::{Context, Result, bail, ensure};
use libtest_mimic::{Arguments, Trial};

use crate::directives::Directives;

fn main() -> ExitCode {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests");
    let mut trials = Vec::new();
    for path in sorted_entries(&root).iter().filter(|path| path.is_dir()).flat_map(|topic| sorted_entries(topic)) {
        let name = path.strip_prefix(&root).unwrap().with_extension("").display().to_string();
        let text = std::fs::read_to_string(&path).unwrap();
        for target in directives::targets(&text) {
            let text = text.clone();
            trials.push(Trial::test(format!("{name}@{target}"), move || {
                Ok(run(&text, &target).map_err(|e| format!("{e:#}"))?)
            }));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn sorted_entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

/// Runs the program in a folder of its own.
struct Sandbox(tempfile::TempDir);

impl Sandbox {
    fn write(&self, name: &str, text: &str) -> Result<()> {
        Ok(std::fs::write(self.0.path().join(name), text)?)
    }

    fn attempt(&self, words: &[&str]) -> Result<Output> {
        Ok(Command::new(env!("CARGO_BIN_EXE_wavefold")).args(words).current_dir(&self.0).output()?)
    }

    fn wavefold(&self, words: &[&str]) -> Result<String> {
        let Output { status, stdout, stderr } = self.attempt(words)?;
        let (stdout, stderr) = (String::from_utf8(stdout)?, String::from_utf8(stderr)?);
        ensure!(status.success(), "`wavefold {}` failed:\n{stdout}{stderr}", words.join(" "));
        Ok(stdout)
    }
}

fn run(text: &str, target: &str) -> Result<()> {
    let directives = Directives::parse(text, target)?;
    let sandbox = Sandbox(tempfile::tempdir()?);
    let (chip, is_wave64) = target.strip_suffix("-w64").map_or((target, false), |chip| (chip, true));
    let mut compile = vec!["compile", "test.ll", "--verify", "--mcpu", chip];
    compile
        .extend(is_wave64.then_some("--mattr=+wavefrontsize64").into_iter().chain(directives.options.iter().copied()));

    let module = wavefold_llvm::read(text.as_bytes());
    let wrappers = module.as_ref().map_or(Ok(String::new()), launch::wrappers)?;
    sandbox.write("test.ll", &format!("{text}\n{wrappers}"))?;
    if !directives.errors.is_empty() {
        let output = sandbox.attempt(&compile)?;
        let message = String::from_utf8(output.stderr)?;
        ensure!(output.status.code() == Some(1), "it was not refused:\n{message}");
        return listing::check(&directives.errors, &message).with_context(|| message.clone());
    }

    sandbox.wavefold(&compile)?;
    let assembly = sandbox.wavefold(&["disasm", "test.hsaco"])?;
    let assembly = if wrappers.is_empty() { assembly } else { launch::without_lane_offsets(&assembly) };
    let judge = || {
        sandbox.wavefold(&["check", "test.hsaco"])?;
        let module = module?;
        for line in &directives.runs {
            sandbox.write("launch.json", &launch::describe(line, &module).with_context(|| format!("run: {line}"))?)?;
            sandbox.wavefold(&["run", "test.hsaco", "launch.json"]).with_context(|| format!("run: {line}"))?;
        }
        listing::check(&directives.checks, &assembly)
    };
    if let Err(error) = judge() {
        bail!("{error:#}\n\n{}", listing::instructions(&assembly));
    }
    Ok(())
}
