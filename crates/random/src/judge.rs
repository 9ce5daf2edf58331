//! Compiles a case, checks and runs the code, and compares its results with the host's.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use wavefold::{Compiler, Options};
use wavefold_emulator::{Argument, ElementType, Emulator, Launch};
use wavefold_object::CodeObject;

use crate::types::{Bits, Type};
use crate::{Case, Machine};

/// Far more than any program needs that the host is willing to compute.
const INSTRUCTION_LIMIT: u64 = 5_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symptom {
    Refused,
    /// The static check found something.
    Hazard,
    Fault,
    WrongResult,
    /// A new compiler, without verifiers, gave other code.
    Unstable,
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

pub(crate) fn failure(symptom: Symptom, details: impl ToString) -> Failure {
    Failure { symptom, details: details.to_string() }
}

/// One compiler for many cases, so that what it keeps from one to the next is tested too.
#[derive(Default)]
pub struct Judge {
    compiler: Compiler,
    /// Whether a new compiler has to give the same bytes.
    pub compiles_twice: bool,
}

fn compile(compiler: &mut Compiler, ir: &str, machine: Machine, verify: bool) -> Result<Vec<u8>, Failure> {
    let mut options = Options::new(machine.0.name());
    (options.features, options.debugging.verify) = (machine.features(), verify);
    match catch_unwind(AssertUnwindSafe(|| compiler.compile(ir, &options).map(|output| output.bytes))) {
        Ok(result) => result.map_err(|error| failure(Symptom::Refused, error)),
        Err(_) => {
            *compiler = Compiler::new();
            Err(failure(Symptom::Refused, "the compiler panicked"))
        }
    }
}

impl Judge {
    /// With each stage's verifier on.
    pub fn compile(&mut self, case: &Case, machine: Machine) -> Result<CodeObject, Failure> {
        let ir = case.ir();
        let bytes = compile(&mut self.compiler, &ir, machine, true)?;
        if self.compiles_twice && bytes != compile(&mut Compiler::new(), &ir, machine, false)? {
            return Err(failure(Symptom::Unstable, "the code depends on earlier compiles, or on the verifiers"));
        }
        CodeObject::parse(&bytes).map_err(|error| failure(Symptom::Refused, error))
    }

    pub fn judge(&mut self, case: &Case, machine: Machine) -> Result<(), Failure> {
        case.judge_code(&self.compile(case, machine)?)
    }
}

/// An argument takes up a power of two of bytes.
fn argument_bytes(ty: Type, elements: &[Bits]) -> Vec<u8> {
    let bytes = elements.iter().flat_map(|element| element.to_le_bytes().into_iter().take(ty.element().bytes()));
    bytes.chain(std::iter::repeat(0)).take(ty.bytes().next_power_of_two()).collect()
}

fn argument_text(elements: &[Bits]) -> String {
    let text = elements.iter().map(|element| format!("{element:#x}")).collect::<Vec<_>>().join(", ");
    if elements.len() == 1 { text } else { format!("<{text}>") }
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

impl Case {
    /// A module with the kernel `test`.
    pub fn ir(&self) -> String {
        self.program.ir()
    }

    /// Runs the code that was compiled from [`Case::ir`], and checks it.
    pub fn judge_code(&self, object: &CodeObject) -> Result<(), Failure> {
        self.run(object, "test")?;
        let findings = wavefold_check::check(object).map_err(|error| failure(Symptom::Hazard, error))?;
        findings.first().map_or(Ok(()), |finding| Err(failure(Symptom::Hazard, finding)))
    }

    pub(crate) fn run(&self, object: &CodeObject, kernel: &str) -> Result<(), Failure> {
        let Self { program, results } = self;
        let expected = [("output", &results.output), ("shared buffer", &results.shared), ("input", &program.input)];
        let mut buffers = [vec![0; results.output.len()], vec![0; results.shared.len()], program.input.clone()];
        let values: Vec<_> = program.arguments().map(|(ty, elements)| argument_bytes(ty, elements)).collect();
        let mut arguments: Vec<_> = buffers.iter_mut().map(|buffer| Argument::Buffer(buffer)).collect();
        arguments.extend(values.iter().map(|bytes| Argument::Value(bytes)));

        let launch = Launch { kernel, grid: [1; 3], block: program.block(), dynamic_lds: 0 };
        let mut options = wavefold_emulator::Options { instruction_limit: INSTRUCTION_LIMIT, ..Default::default() };
        let report = Emulator::new(object).and_then(|emulator| emulator.launch(&launch, &mut arguments, &mut options));
        report.map_err(|error| failure(Symptom::Fault, error))?;

        for (got, (name, expected)) in buffers.iter().zip(expected).filter(|(got, (_, expected))| got != expected) {
            let mut pairs = ElementType::U32.elements(got).zip(ElementType::U32.elements(expected)).enumerate();
            if let Some((index, (got, expected))) = pairs.find(|(_, (got, expected))| got != expected) {
                let details =
                    format!("dword {index} of the {name} is {:#x}, and should be {:#x}", got.bits, expected.bits);
                return Err(failure(Symptom::WrongResult, details));
            }
        }
        Ok(())
    }

    /// The program with its launch and its right results, as a file test.
    pub fn file_test(&self, machine: Machine, comment: &str) -> String {
        let [output, shared, input] =
            [&self.results.output, &self.results.shared, &self.program.input].map(|bytes| dwords(bytes));
        let arguments: String =
            self.program.arguments().map(|(_, elements)| format!(", {}", argument_text(elements))).collect();
        let [columns, rows, _] = self.program.block();
        let run = format!("test(i32[] to {output}, i32[] to {shared}, i32{input}{arguments}), block {columns}x{rows}");
        format!("; {comment}\n; target: {machine}\n; run: {run}\n{}", self.ir())
    }
}
