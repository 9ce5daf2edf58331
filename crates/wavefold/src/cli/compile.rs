//! `wavefold compile`.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io::{IsTerminal, Write};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use indicatif::ProgressBar;
use wavefold_codegen::parallel;
use wavefold_object::CodeObject;

use super::report::{self, SourceError};
use super::{Status, files};
use crate::{Compiler, Debugging, Emit, Options, Stage, Trace};

const EXAMPLES: &str = "\
Examples:
  wavefold compile kernel.ll --mcpu gfx942 -o kernel.hsaco
  wavefold compile kernel.ll --mcpu gfx1100 --mattr=+wavefrontsize64 --emit asm
  wavefold compile --mcpu gfx942 --jobs 8 --out-dir build kernels/*.ll";

/// Compile LLVM IR, as text or bitcode, to a code object
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The files to compile; `-` is standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Where the one input's result goes; `-` is standard output [default: beside the input; standard output for
    /// assembly]
    #[arg(short, long, value_name = "FILE", conflicts_with = "out_dir")]
    output: Option<PathBuf>,
    /// Write each result into this folder, under its input's name
    #[arg(long, value_name = "FOLDER")]
    out_dir: Option<PathBuf>,
    /// What to write
    #[arg(long, value_enum, default_value = "hsaco")]
    emit: Format,
    #[command(flatten)]
    code: CodeArguments,
    /// Keep the source lines of the input's debug information, as DWARF line tables
    #[arg(short = 'g', long)]
    line_tables: bool,
    /// The most threads to use; the output does not depend on it [default: one for each processor]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,

    /// Say on standard error which folds were made, and why others that nearly fitted were not
    #[arg(long, help_heading = "Debugging")]
    explain: bool,
    /// Check the program after each stage
    #[arg(long, help_heading = "Debugging")]
    verify: bool,
    /// Print the program on standard error after these stages
    #[arg(long, value_name = "STAGE", value_delimiter = ',', value_parser = stage_parser(), help_heading = "Debugging")]
    print_after: Vec<Stage>,
    /// Print the time that each stage took on standard error
    #[arg(long, help_heading = "Debugging")]
    time_passes: bool,
}

/// The options that shape the code, for every subcommand that compiles.
#[derive(clap::Args)]
pub struct CodeArguments {
    /// The chip, such as gfx942 or gfx942:xnack- [default: the functions' `target-cpu`]
    #[arg(long, value_name = "CHIP")]
    pub mcpu: Option<String>,
    /// Target features, such as +wavefrontsize64,+cumode,-xnack
    #[arg(long, value_name = "FEATURES", allow_hyphen_values = true)]
    pub mattr: Vec<String>,
    /// Which multiplies and adds may fuse
    #[arg(long, value_enum, value_name = "MODE", default_value = "on")]
    pub fp_contract: Contraction,
    /// Take the functions that the input calls but does not define from this library of IR
    #[arg(long, value_name = "FILE")]
    pub link: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Contraction {
    /// All
    Fast,
    /// Those that carry a `contract` flag
    #[value(alias = "off")]
    On,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// A linked code object
    Hsaco,
    /// An object for a linker
    Obj,
    /// Assembly text
    Asm,
}

impl Format {
    fn emit_and_extension(self) -> (Emit, &'static str) {
        match self {
            Self::Hsaco => (Emit::CodeObject, "hsaco"),
            Self::Obj => (Emit::Relocatable, "o"),
            Self::Asm => (Emit::Assembly, "s"),
        }
    }
}

fn stage_parser() -> impl TypedValueParser<Value = Stage> {
    let find = |name: String| Stage::PRINTABLE.into_iter().find(|stage| stage.name() == name).context("no such stage");
    PossibleValuesParser::new(Stage::PRINTABLE.map(Stage::name)).try_map(find)
}

impl CodeArguments {
    pub fn options(&self) -> Result<Options> {
        Ok(Options {
            chip: self.mcpu.clone(),
            features: self.mattr.join(","),
            fuse_multiply_add: self.fp_contract == Contraction::Fast,
            libraries: self.link.iter().map(|path| files::read(path)).collect::<Result<_>>()?,
            ..Options::default()
        })
    }
}

/// Reads a code object, or compiles IR to one.
pub fn load(path: &Path, code: &CodeArguments) -> Result<CodeObject> {
    let mut bytes = files::read(path)?;
    if !bytes.starts_with(b"\x7fELF") {
        let output = Compiler::new().compile(&bytes, &code.options()?);
        bytes = output.map_err(|error| SourceError::in_file(path, error))?.bytes;
    }
    CodeObject::parse(&bytes).with_context(|| files::name(path))
}

/// What one thread keeps from file to file.
#[derive(Default)]
pub(super) struct Worker {
    compiler: Compiler,
    source: Vec<u8>,
}

impl Worker {
    pub(super) fn compile(&mut self, input: &Path, output: &Path, options: &Options) -> Result<()> {
        let is_garbling =
            options.emit != Emit::Assembly && files::is_standard_stream(output) && std::io::stdout().is_terminal();
        ensure!(!is_garbling, "a code object is not for the terminal: name a file with `-o`, or ask for assembly");
        files::read_into(input, &mut self.source)?;
        let compiled =
            self.compiler.compile(&self.source, options).map_err(|error| SourceError::in_file(input, error))?;
        files::write(output, compiled.bytes)
    }
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let jobs = arguments.plan()?;
    let Arguments { explain, verify, print_after, time_passes, .. } = arguments;
    let options = Options {
        emit: arguments.emit.emit_and_extension().0,
        line_tables: arguments.line_tables,
        // A batch keeps its threads busy with whole files.
        threads: if jobs.len() == 1 { arguments.jobs } else { Some(NonZero::<usize>::MIN) },
        debugging: Debugging { explain, verify, print_after, time_stages: time_passes, record_folds: false },
        ..arguments.code.options()?
    };
    if let Some(folder) = &arguments.out_dir {
        std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    }

    let progress = (jobs.len() > 1 && std::io::stderr().is_terminal()).then(|| ProgressBar::new(jobs.len() as u64));
    // With the largest first, no thread starts on one when the others are done, and buffers grow only once.
    let mut order: Vec<usize> = (0..jobs.len()).collect();
    order.sort_by_cached_key(|&job| Reverse(files::size(&jobs[job].0)));
    let mut results = parallel::map(&mut Vec::new(), arguments.jobs, &order, |worker: &mut Worker, &job| {
        let (input, output) = &jobs[job];
        let result = worker.compile(input, output, &options);
        progress.iter().for_each(|bar| bar.inc(1));
        (job, result, worker.compiler.take_trace())
    });
    progress.inspect(ProgressBar::finish_and_clear);
    results.sort_unstable_by_key(|&(job, ..)| job);

    let (mut total, mut failed) = (Trace::default(), 0);
    for (_, result, mut trace) in results {
        std::io::stderr().write_all(std::mem::take(&mut trace.listing).as_bytes())?;
        total.add(trace);
        failed += usize::from(result.inspect_err(report::error).is_err());
    }
    if time_passes {
        std::io::stderr().write_all(time_table(&total).as_bytes())?;
    }
    match failed {
        0 => Ok(Status::Success),
        _ if jobs.len() == 1 => Ok(Status::Failure),
        _ => bail!("{failed} of {} files failed", jobs.len()),
    }
}

impl Arguments {
    /// Pairs each input with its output, and refuses outputs that clash with each other or with an input.
    fn plan(&self) -> Result<Vec<(PathBuf, PathBuf)>> {
        ensure!(self.inputs.len() == 1 || self.output.is_none(), "`-o` takes one input: use `--out-dir` for several");
        let extension = self.emit.emit_and_extension().1;
        let output = |input: &Path| match (&self.output, &self.out_dir) {
            (Some(output), _) => Ok(output.clone()),
            (None, Some(folder)) => {
                let name = input.file_name().filter(|_| !files::is_standard_stream(input));
                let name = name.with_context(|| format!("{} has no name to give its output", files::name(input)))?;
                anyhow::Ok(folder.join(name).with_extension(extension))
            }
            _ if files::is_standard_stream(input) || self.emit == Format::Asm && self.inputs.len() == 1 => {
                Ok("-".into())
            }
            _ => Ok(input.with_extension(extension)),
        };
        let jobs = self.inputs.iter().map(|input| Ok((input.clone(), output(input)?))).collect::<Result<Vec<_>>>()?;
        let mut writers = HashMap::new();
        for (input, output) in &jobs {
            // Beside their inputs, outputs can be in one folder that is spelt in two ways.
            let folder = output.parent().filter(|_| self.out_dir.is_none() && jobs.len() > 1);
            let folder = folder.and_then(|folder| Path::new(".").join(folder).canonicalize().ok());
            if let Some(other) = writers.insert((folder, output.file_name()), input) {
                bail!(
                    "{} and {} would both be compiled to {}",
                    files::name(other),
                    files::name(input),
                    output.display()
                );
            }
            files::ensure_distinct(input, output)?;
        }
        Ok(jobs)
    }
}

fn time_table(trace: &Trace) -> String {
    let total: Duration = trace.times.iter().sum();
    let row = |(name, time): (&str, Duration)| {
        let (milliseconds, share) = (time.as_secs_f64() * 1e3, 100.0 * time.div_duration_f64(total));
        let each = time.as_nanos() / u128::from(trace.instructions.max(1));
        format!("{name:<10}{milliseconds:>10.3}{share:>7.1}{each:>16}\n")
    };
    let rows: String =
        Stage::ALL.map(Stage::name).into_iter().zip(trace.times).chain([("total", total)]).map(row).collect();
    format!(
        "{:<10}{:>10}{:>7}{:>16}\n{rows}{} instructions\n",
        "stage", "ms", "%", "ns/instruction", trace.instructions
    )
}
