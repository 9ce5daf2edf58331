//! `wavefold stats`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;
use wavefold_object::CodeObject;
use wavefold_stats::{Comparison, KernelStats};

use super::compile::{self, CodeArguments};
use super::{Status, files};

const EXAMPLES: &str = "\
Examples:
  wavefold stats kernel.hsaco
  wavefold stats from-llvm/ from-wavefold/
  wavefold stats kernel.ll --mcpu gfx942 --plot pressure.svg";

/// Show each kernel's instruction classes, registers and occupancy, or compare two sets of kernels
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A code object, LLVM IR to compile first, or a folder to search for `.hsaco` and `.o` files
    input: PathBuf,
    /// Another of the same sort, to compare with the first
    other: Option<PathBuf>,
    /// Take only the kernels with this name
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// In a comparison, list this many wins and this many losses
    #[arg(long, value_name = "COUNT", default_value_t = 10)]
    top: usize,
    /// Draw register pressure along each kernel of one file, as an SVG
    #[arg(long, value_name = "FILE", conflicts_with = "other")]
    plot: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Compiling")]
    code: CodeArguments,
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let (input, json) = (&arguments.input, arguments.json);
    let kernels = match &arguments.plot {
        Some(path) => {
            files::ensure_distinct(input, path)?;
            let object = compile::load(input, &arguments.code)?;
            let kernels = arguments.chosen(input, measure(input, &object)?)?;
            files::write(path, wavefold_stats::plot(&object, |name| arguments.wants(name))?)?;
            if files::is_standard_stream(path) {
                return Ok(Status::Success);
            }
            kernels
        }
        None => arguments.gather(input)?,
    };
    let text = match arguments.other.as_ref().map(|other| arguments.gather(other)).transpose()? {
        Some(others) => {
            let comparison = Comparison::new(&kernels, &others, arguments.top);
            ensure!(!comparison.kernels.is_empty(), "the two have no kernel in common");
            if json { serde_json::to_string_pretty(&comparison)? + "\n" } else { comparison.to_string() }
        }
        None if json => serde_json::to_string_pretty(&kernels)? + "\n",
        None => wavefold_stats::table(&kernels),
    };
    files::print(text)?;
    Ok(Status::Success)
}

fn measure(path: &Path, object: &CodeObject) -> Result<Vec<KernelStats>> {
    wavefold_stats::measure(object).with_context(|| files::name(path))
}

impl Arguments {
    fn wants(&self, name: &str) -> bool {
        self.kernel.as_ref().is_none_or(|wanted| wanted == name)
    }

    fn chosen(&self, path: &Path, mut kernels: Vec<KernelStats>) -> Result<Vec<KernelStats>> {
        kernels.retain(|stats| self.wants(&stats.kernel));
        let which = self.kernel.as_ref().map_or(String::new(), |name| format!(" named `{name}`"));
        ensure!(!kernels.is_empty(), "{} holds no kernel{which}", files::name(path));
        Ok(kernels)
    }

    fn gather(&self, root: &Path) -> Result<Vec<KernelStats>> {
        let read = |path: &Path| measure(path, &compile::load(path, &self.code)?);
        if !root.is_dir() {
            return self.chosen(root, read(root)?);
        }
        let mut kernels = Vec::new();
        for entry in WalkDir::new(root).sort_by_file_name() {
            let path = entry?.into_path();
            let is_object = match path.extension().and_then(|extension| extension.to_str()) {
                Some("o") => !path.with_extension("hsaco").exists(),
                extension => extension == Some("hsaco"),
            };
            if is_object && path.is_file() {
                let file = path.strip_prefix(root)?.with_extension("").display().to_string();
                kernels.extend(read(&path)?.into_iter().map(|stats| KernelStats { file: file.clone(), ..stats }));
            }
        }
        self.chosen(root, kernels)
    }
}
