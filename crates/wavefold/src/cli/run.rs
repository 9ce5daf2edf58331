//! `wavefold run`.

use std::fmt::Write;
use std::num::NonZero;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use wavefold_emulator::{DEFAULT_INSTRUCTION_LIMIT, Emulator, LaunchFile, Options, Outcome, Output, Trace};

use super::{Status, compile, files, report};

const EXAMPLES: &str = "\
Examples:
  wavefold run kernel.hsaco launch.json
  wavefold run kernel.ll launch.json --mcpu gfx1100 --cycles
  wavefold run kernel.hsaco launch.json --only 'wraps at 255' --trace 0";

/// Run kernels in the emulator and compare their results
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A code object, or LLVM IR to compile first
    input: PathBuf,
    /// The launches, with their arguments and expected results
    launches: PathBuf,
    /// Run only the launches with this name
    #[arg(long, value_name = "NAME")]
    only: Option<String>,
    /// Show this many elements of each buffer that a launch changed
    #[arg(long, value_name = "COUNT", default_value_t = 8)]
    show: usize,
    /// Estimate how many cycles one compute unit would take
    #[arg(long)]
    cycles: bool,
    /// Print each instruction of one wave with its results; waves count from 0 through the whole launch
    #[arg(long, value_name = "WAVE")]
    trace: Option<u64>,
    /// Stop a launch when its waves have executed this many instructions
    #[arg(long, value_name = "COUNT", default_value_t = DEFAULT_INSTRUCTION_LIMIT)]
    max_instructions: u64,
    #[command(flatten, next_help_heading = "Compiling")]
    code: compile::CodeArguments,
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let object = compile::load(&arguments.input, &arguments.code)?;
    let emulator = Emulator::new(&object).with_context(|| files::name(&arguments.input))?;
    let path = &arguments.launches;
    let file = LaunchFile::parse(&files::read_text(path)?).with_context(|| files::name(path))?;
    let chip = emulator.target().name();
    let is_chosen = |name: &str| arguments.only.as_ref().is_none_or(|only| only == name);
    let runs: Vec<_> = file.runs.iter().filter(|run| run.applies_to(chip) && is_chosen(run.name())).collect();
    ensure!(!runs.is_empty(), "{} has no such launch for {chip}", files::name(path));

    let mut out = std::io::stdout();
    let mut options = Options {
        instruction_limit: arguments.max_instructions,
        threads: std::thread::available_parallelism().map_or(1, NonZero::get),
        counts_cycles: arguments.cycles,
        trace: arguments.trace.map(|wave| Trace { wave, out: &mut out }),
    };
    let mut status = Status::Success;
    for run in runs {
        let name = run.name().escape_debug().to_string();
        let errors: Vec<anyhow::Error> =
            match run.execute(&emulator, path.parent().unwrap_or(Path::new("")), &mut options) {
                Ok(outcome) => {
                    files::print(summary(&name, &outcome, arguments.show)?)?;
                    outcome.mismatches().map(|mismatch| mismatch.clone().into()).collect()
                }
                Err(error) => vec![error.into()],
            };
        for error in errors {
            report::error(&error.context(name.clone()));
            status = Status::Failure;
        }
    }
    Ok(status)
}

fn summary(name: &str, outcome: &Outcome, shown: usize) -> Result<String> {
    let verdict = match outcome.buffers.iter().any(|buffer| buffer.is_compared) {
        _ if outcome.mismatches().next().is_some() => "wrong",
        true => "as expected",
        false => "nothing to compare",
    };
    let mut text =
        format!("{name}: {verdict} (waves {}, instructions {}", outcome.report.waves, outcome.report.instructions);
    if let Some(cycles) = outcome.report.cycles {
        write!(text, ", cycles {cycles}")?;
    }
    writeln!(text, ")")?;
    for Output { argument, ty, bytes, .. } in outcome.buffers.iter().filter(|buffer| buffer.has_changed && shown > 0) {
        let elements = ty.elements(bytes);
        let rest = (elements.len() > shown).then(|| format!("... {} more", elements.len() - shown));
        let list: Vec<_> = elements.take(shown).map(|element| element.to_string()).chain(rest).collect();
        writeln!(text, "  argument {argument} = [{}]", list.join(", "))?;
    }
    Ok(text)
}
