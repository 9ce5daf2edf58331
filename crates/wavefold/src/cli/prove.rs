//! `wavefold prove`.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::io::IsTerminal;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use indicatif::ProgressBar;
use wavefold_codegen::parallel;
use wavefold_isa::{Isa, Target};
use wavefold_prove::{Claim, Verdict};

use super::compile::CodeArguments;
use super::report::SourceError;
use super::{Status, files};
use crate::Compiler;

const EXAMPLES: &str = "\
Examples:
  wavefold prove
  wavefold prove kernel.ll --mcpu gfx942

It prints each claim that was not proved, and then counts by name. The exit code is 0 only if all were proved.";

/// Prove the optimiser's rules, or each fold that it makes in some files
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Files of IR; `-` is standard input [default: the rule set, on the chip given or else on every kind]
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    code: CodeArguments,
    /// Only the rules and folds whose name holds this text
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    only: String,
    /// How long the solver may take over one question; after that the claim counts as unproved
    #[arg(long, value_name = "SECONDS", default_value = "60")]
    time_limit: u32,
    /// Print the claims that were proved too
    #[arg(short, long)]
    verbose: bool,
    /// The most threads to use [default: one for each processor]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let mut claims = Vec::new();
    for input in &arguments.inputs {
        claims.extend(claims_of_file(input, &arguments.code)?);
    }
    if arguments.inputs.is_empty() {
        claims = claims_of_rule_set(&arguments.code)?;
    }
    claims.retain(|claim| claim.name().contains(&arguments.only));

    let time_limit = Duration::from_secs(arguments.time_limit.into());
    let progress = std::io::stderr().is_terminal().then(|| ProgressBar::new(claims.len() as u64));
    let verdicts = parallel::map(&mut Vec::new(), arguments.jobs, &claims, |(): &mut (), claim| {
        progress.iter().for_each(|bar| bar.inc(1));
        claim.prove(time_limit)
    });
    progress.inspect(ProgressBar::finish_and_clear);

    files::print(report(&claims, &verdicts, arguments.verbose)?)?;
    Ok(if verdicts.iter().all(|verdict| *verdict == Verdict::Proved) { Status::Success } else { Status::Failure })
}

fn claims_of_file(path: &Path, code: &CodeArguments) -> Result<Vec<Claim>> {
    let (mut compiler, mut options) = (Compiler::new(), code.options()?);
    options.debugging.record_folds = true;
    compiler.compile(files::read(path)?, &options).map_err(|error| SourceError::in_file(path, error))?;
    Ok(compiler.take_trace().folds.into_iter().map(Claim::of_fold).collect())
}

fn claims_of_rule_set(code: &CodeArguments) -> Result<Vec<Claim>> {
    let chips = code.mcpu.as_deref().map_or(Isa::ALL.map(Isa::name).to_vec(), |chip| vec![chip]);
    let mut claims = Vec::new();
    for chip in chips {
        claims.extend(Claim::of_rule_set(chip.parse::<Target>()?.with_features(&code.mattr.join(","))?));
    }
    Ok(claims)
}

fn report(claims: &[Claim], verdicts: &[Verdict], is_verbose: bool) -> Result<String> {
    let (mut text, mut counts, mut total) = (String::new(), BTreeMap::<&str, [usize; 3]>::new(), [0; 3]);
    for (claim, verdict) in claims.iter().zip(verdicts) {
        let column = match verdict {
            Verdict::Proved => 0,
            Verdict::Refuted(_) => 1,
            Verdict::Unproved(_) => 2,
        };
        counts.entry(claim.name()).or_default()[column] += 1;
        total[column] += 1;
        if is_verbose || *verdict != Verdict::Proved {
            writeln!(text, "{claim}\n  {verdict}")?;
        }
    }
    writeln!(text, "{:<24}{:>9}{:>9}{:>9}", "fold", "proved", "refuted", "unproved")?;
    for (name, [proved, refuted, unproved]) in counts.into_iter().chain([("total", total)]) {
        writeln!(text, "{name:<24}{proved:>9}{refuted:>9}{unproved:>9}")?;
    }
    Ok(text)
}
