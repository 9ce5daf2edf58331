//! Launch files: launches with their arguments and expected results, as JSON.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::compare::{Comparison, Tolerance};
use crate::{Argument, ElementType, Emulator, Error, Launch, MAX_MEMORY_BYTES, Mismatch, Options, Report, Result};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LaunchFile {
    pub runs: Vec<Run>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Run {
    name: Option<String>,
    kernel: String,
    grid: [u32; 3],
    block: [u32; 3],
    #[serde(default)]
    dynamic_lds: u32,
    targets: Option<Vec<String>>,
    #[serde(default)]
    args: Vec<Described>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Described {
    Value(#[serde(with = "hex")] Vec<u8>),
    Local(u32),
    Buffer(Option<Box<Buffer>>),
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Buffer {
    size: u64,
    init: Option<Contents>,
    expect: Option<Contents>,
    #[serde(default, rename = "type")]
    ty: ElementType,
    ulp: Option<f64>,
    rtol: Option<f64>,
    atol: Option<f64>,
    #[serde(default)]
    ignore: HashSet<usize>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Contents {
    Hex(#[serde(with = "hex")] Vec<u8>),
    File(PathBuf),
}

/// A buffer after its launch.
#[derive(Debug)]
pub struct Output {
    pub argument: usize,
    pub ty: ElementType,
    pub bytes: Vec<u8>,
    pub has_changed: bool,
    pub is_compared: bool,
    pub mismatch: Option<Mismatch>,
}

#[derive(Debug)]
pub struct Outcome {
    pub report: Report,
    pub buffers: Vec<Output>,
}

impl Outcome {
    pub fn mismatches(&self) -> impl Iterator<Item = &Mismatch> {
        self.buffers.iter().filter_map(|buffer| buffer.mismatch.as_ref())
    }
}

impl LaunchFile {
    pub fn parse(json: &str) -> Result<Self> {
        serde_json::from_str(json).map_err(Error::Json)
    }
}

impl Buffer {
    fn load(&self, contents: Option<&Contents>, argument: usize, folder: &Path) -> Result<Vec<u8>> {
        let bytes = match contents {
            None => Vec::new(),
            Some(Contents::Hex(bytes)) => bytes.clone(),
            Some(Contents::File(name)) => {
                let path = folder.join(name);
                let mut bytes = Vec::new();
                let read = File::open(&path).and_then(|file| file.take(self.size + 1).read_to_end(&mut bytes));
                read.map_err(|error| Error::Read { path, error })?;
                bytes
            }
        };
        if bytes.len() as u64 > self.size {
            return Err(Error::Launch(format!("argument {argument} has more contents than its size of {}", self.size)));
        }
        Ok(bytes)
    }

    fn initial(&self, argument: usize, folder: &Path) -> Result<Vec<u8>> {
        let mut bytes = self.load(self.init.as_ref(), argument, folder)?;
        bytes.resize(self.size as usize, 0);
        Ok(bytes)
    }

    fn judge(&self, argument: usize, bytes: Vec<u8>, folder: &Path) -> Result<Output> {
        let tolerance = Tolerance { ulp: self.ulp, relative: self.rtol, absolute: self.atol };
        let comparison = Comparison { argument, ty: self.ty, tolerance, ignored: &self.ignore };
        let expected = self.load(self.expect.as_ref(), argument, folder)?;
        Ok(Output {
            argument,
            ty: self.ty,
            has_changed: bytes != self.initial(argument, folder)?,
            is_compared: !expected.is_empty(),
            mismatch: comparison.first_mismatch(&bytes, &expected),
            bytes,
        })
    }
}

impl Run {
    /// Its own name, or else its kernel's.
    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.kernel)
    }

    pub fn applies_to(&self, target: &str) -> bool {
        self.targets.as_ref().is_none_or(|targets| targets.iter().any(|name| name == target))
    }

    fn buffers(&self) -> impl Iterator<Item = (usize, &Buffer)> {
        self.args.iter().enumerate().filter_map(|(argument, described)| match described {
            Described::Buffer(Some(buffer)) => Some((argument, &**buffer)),
            _ => None,
        })
    }

    /// Launches the kernel and compares its results. Files are looked for in `folder`.
    pub fn execute(&self, emulator: &Emulator, folder: &Path, options: &mut Options) -> Result<Outcome> {
        if self.buffers().map(|(_, buffer)| buffer.size).fold(0, u64::saturating_add) > MAX_MEMORY_BYTES {
            return Err(Error::TooMuchMemory);
        }
        let mut contents = vec![Vec::new(); self.args.len()];
        for (argument, buffer) in self.buffers() {
            contents[argument] = buffer.initial(argument, folder)?;
        }
        let arguments = self.args.iter().zip(&mut contents).map(|(described, bytes)| match described {
            Described::Value(value) => Argument::Value(value),
            Described::Local(size) => Argument::Local(*size),
            Described::Buffer(Some(_)) => Argument::Buffer(bytes),
            Described::Buffer(None) => Argument::Null,
        });
        let launch = Launch { kernel: &self.kernel, grid: self.grid, block: self.block, dynamic_lds: self.dynamic_lds };
        let report = emulator.launch(&launch, &mut arguments.collect::<Vec<_>>(), options)?;
        let judge = |(argument, buffer): (usize, &Buffer)| {
            buffer.judge(argument, std::mem::take(&mut contents[argument]), folder)
        };
        Ok(Outcome { report, buffers: self.buffers().map(judge).collect::<Result<_>>()? })
    }
}
