//! Compiles a program, checks and runs the code, and compares its results with the host's.

use std::fmt;
use std::str::FromStr;

use wavefold::{Compiler, Options};
use wavefold_emulator::{Argument, ElementType, Emulator, Launch};
use wavefold_isa::Target;
use wavefold_object::CodeObject;

use crate::Program;
use crate::program::TOTALS;

/// Far more than any program needs that the host is willing to compute.
const INSTRUCTION_LIMIT: u64 = 20_000_000;

/// A chip and a wave size, written `gfx942` or `gfx1100-w64`.
#[derive(Clone, Copy, Debug)]
pub struct Machine(pub Target);

impl Machine {
    /// The nine main chips, and wave64 on those that have a choice.
    pub const ALL: &str =
        "gfx803,gfx900,gfx906,gfx90a,gfx942,gfx950,gfx1030,gfx1100,gfx1201,gfx1030-w64,gfx1100-w64,gfx1201-w64";

    pub fn features(self) -> String {
        format!("+wavefrontsize{}", self.0.wave_size())
    }
}

impl FromStr for Machine {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let chip = name.trim_end_matches("-w64");
        let target = Target::from_name(chip).ok_or_else(|| format!("unknown chip `{chip}`"))?;
        target
            .with_features(if chip == name { "" } else { "+wavefrontsize64" })
            .map(Self)
            .map_err(|error| error.to_string())
    }
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let is_default = Target::from_name(self.0.name()) == Some(self.0);
        write!(f, "{}{}", self.0.name(), if is_default { "" } else { "-w64" })
    }
}

/// Turns LLVM IR into a code object, or says why not.
pub type Compile<'a> = dyn FnMut(&str, Machine) -> Result<CodeObject, String> + 'a;

/// This project's compiler, with each stage's verifier on.
pub fn with_wavefold() -> impl FnMut(&str, Machine) -> Result<CodeObject, String> {
    let mut compiler = Compiler::new();
    move |ir, machine| {
        let mut options = Options::new(machine.0.name());
        options.features = machine.features();
        options.debugging.verify = true;
        let output = compiler.compile(ir, &options).map_err(|error| error.to_string())?;
        CodeObject::parse(&output.bytes).map_err(|error| error.to_string())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symptom {
    Refused,
    /// The static check found something.
    Hazard,
    /// It found only what other compilers are known to leave in their code.
    Warning,
    Fault,
    WrongResult,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub symptom: Symptom,
    pub details: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?}: {}", self.symptom, self.details.lines().next().unwrap_or_default())
    }
}

fn failure(symptom: Symptom, details: impl ToString) -> Failure {
    Failure { symptom, details: details.to_string() }
}

/// A program without defined results passes.
pub fn judge(program: &Program, machine: Machine, compile: &mut Compile) -> Result<(), Failure> {
    let Some(expected) = program.results() else { return Ok(()) };
    let object = compile(&program.ir(), machine).map_err(|error| failure(Symptom::Refused, error))?;

    let (mut output, mut totals, mut input) =
        (vec![0; expected.output.len()], [0; 4 * TOTALS.len()], program.input.clone());
    let values: Vec<_> = program.arguments.iter().map(|argument| argument.to_le_bytes()).collect();
    let mut arguments =
        vec![Argument::Buffer(&mut output), Argument::Buffer(&mut totals), Argument::Buffer(&mut input)];
    arguments.extend(
        values.iter().zip(&program.kernel().variables).map(|(bytes, ty)| Argument::Value(&bytes[..ty.bytes()])),
    );
    let launch = Launch { kernel: "test", grid: [1; 3], block: [program.items as u32, 1, 1], dynamic_lds: 0 };
    let mut options = wavefold_emulator::Options { instruction_limit: INSTRUCTION_LIMIT, ..Default::default() };
    let report = Emulator::new(&object).and_then(|emulator| emulator.launch(&launch, &mut arguments, &mut options));
    report.map_err(|error| failure(Symptom::Fault, error))?;

    let expected_totals = expected.totals.map(u32::to_le_bytes);
    let buffers = [
        ("output", &output[..], &expected.output[..]),
        ("totals", &totals, expected_totals.as_flattened()),
        ("input", &input, &program.input),
    ];
    for (name, got, expected) in buffers {
        let mut pairs = ElementType::U32.elements(got).zip(ElementType::U32.elements(expected)).enumerate();
        if let Some((index, (got, expected))) = pairs.find(|(_, (got, expected))| got != expected) {
            let details = format!("dword {index} of the {name} is {:#x}, and should be {:#x}", got.bits, expected.bits);
            return Err(failure(Symptom::WrongResult, details));
        }
    }
    let findings = wavefold_check::check(&object).map_err(|error| failure(Symptom::Hazard, error))?;
    let Some(worst) = findings.iter().min_by_key(|finding| finding.fault.is_warning()) else { return Ok(()) };
    Err(failure(if worst.fault.is_warning() { Symptom::Warning } else { Symptom::Hazard }, worst))
}

/// Dwords as a file test lists them, with runs of equal ones counted.
fn dwords(bytes: &[u8]) -> String {
    let runs = bytes.as_chunks().0.chunk_by(|one, other| one == other).map(|run| {
        match (u32::from_le_bytes(run[0]), run.len()) {
            (value, 1) => format!("{value:#x}"),
            (value, count) => format!("{value:#x} * {count}"),
        }
    });
    format!("[{}]", runs.collect::<Vec<_>>().join(", "))
}

impl Program {
    /// The program with its launch and its right results, as a file test. `None` if it has no defined results.
    pub fn file_test(&self, machine: Machine, comment: &str) -> Option<String> {
        let results = self.results()?;
        let (output, totals) = (dwords(&results.output), dwords(results.totals.map(u32::to_le_bytes).as_flattened()));
        let arguments: String = self.arguments.iter().map(|argument| format!(", {argument:#x}")).collect();
        let run = format!(
            "test(i32[] to {output}, i32[] to {totals}, i32{}{arguments}), block {}",
            dwords(&self.input),
            self.items
        );
        Some(format!("; {comment}\n; target: {machine}\n; run: {run}\n{}", self.ir()))
    }
}
