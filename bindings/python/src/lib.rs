//! The extension behind the `wavefold` Python package. `wavefold/_native.pyi` has its types.

use std::cell::RefCell;
use std::ffi::OsString;

use pyo3::exceptions::{PyAttributeError, PyException, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};
use pyo3::types::PyBytes;
use wavefold::emulator::{self, Argument, Emulator, Launch};
use wavefold::{CodeObject, Compiler, Emit, KernelMetadata, Options, kernel_figures};

pyo3::create_exception!(wavefold, Error, PyException, "An input was refused, or a kernel faulted in the emulator.");

thread_local! {
    static COMPILER: RefCell<Compiler> = RefCell::default();
}

fn raise(error: impl ToString) -> PyErr {
    Error::new_err(error.to_string())
}

#[derive(FromPyObject)]
enum Source {
    #[pyo3(annotation = "str")]
    Text(PyBackedStr),
    #[pyo3(annotation = "bytes")]
    Bytes(PyBackedBytes),
}

impl AsRef<[u8]> for Source {
    fn as_ref(&self) -> &[u8] {
        match self {
            Self::Text(text) => text.as_bytes(),
            Self::Bytes(bytes) => bytes,
        }
    }
}

/// What a compiled kernel needs.
#[pyclass(frozen, module = "wavefold")]
struct Kernel(KernelMetadata);

#[pymethods]
impl Kernel {
    #[getter]
    fn name(&self) -> &str {
        &self.0.name
    }

    fn __getattr__(&self, name: &str) -> PyResult<u32> {
        let found = kernel_figures(&self.0).into_iter().find(|figure| figure.0 == name);
        found.map(|figure| figure.1).ok_or_else(|| PyAttributeError::new_err(format!("a kernel has no {name:?}")))
    }

    fn __dir__(&self) -> Vec<&str> {
        kernel_figures(&self.0).into_iter().map(|figure| figure.0).chain(["name"]).collect()
    }

    fn __repr__(&self) -> String {
        let figures = kernel_figures(&self.0).map(|(name, figure)| format!(", {name}={figure}"));
        format!("Kernel(name={:?}{})", self.0.name, figures.concat())
    }
}

/// A compiled module.
#[pyclass(frozen, module = "wavefold")]
struct Output {
    /// The code object, the relocatable object, or the assembly in UTF-8.
    #[pyo3(get)]
    data: Py<PyBytes>,
    kernels: Vec<KernelMetadata>,
}

#[pymethods]
impl Output {
    #[getter]
    fn kernels(&self) -> Vec<Kernel> {
        self.kernels.iter().cloned().map(Kernel).collect()
    }
}

/// Compile LLVM IR, as text or bitcode. Without `mcpu`, the chip is the kernels' `target-cpu`.
#[pyfunction]
#[pyo3(signature = (source, mcpu = None, mattr = String::new(), *, emit = "hsaco", fuse_multiply_add = false, line_tables = false, link = Vec::new()))]
#[allow(clippy::too_many_arguments)]
fn compile(
    py: Python,
    source: Source,
    mcpu: Option<String>,
    mattr: String,
    emit: &str,
    fuse_multiply_add: bool,
    line_tables: bool,
    link: Vec<Source>,
) -> PyResult<Output> {
    let mut options = Options::default();
    (options.chip, options.features, options.fuse_multiply_add) = (mcpu, mattr, fuse_multiply_add);
    options.line_tables = line_tables;
    options.libraries = link.iter().map(|library| library.as_ref().to_vec()).collect();
    options.emit = match emit {
        "hsaco" => Emit::CodeObject,
        "obj" => Emit::Relocatable,
        "asm" => Emit::Assembly,
        _ => return Err(PyValueError::new_err(format!("emit is 'hsaco', 'obj' or 'asm', not {emit:?}"))),
    };
    let output =
        py.detach(|| COMPILER.with_borrow_mut(|compiler| compiler.compile(&source, &options))).map_err(raise)?;
    Ok(Output { data: PyBytes::new(py, &output.bytes).unbind(), kernels: output.kernels })
}

/// Assemble text to a linked code object.
#[pyfunction]
#[pyo3(signature = (text, mcpu, mattr = ""))]
fn assemble(py: Python, text: &str, mcpu: &str, mattr: &str) -> PyResult<Vec<u8>> {
    py.detach(|| wavefold::assemble(text, mcpu, mattr)).map_err(raise)
}

/// The assembly text of a code object.
#[pyfunction]
fn disassemble(py: Python, code_object: PyBackedBytes) -> PyResult<String> {
    py.detach(|| wavefold::disassemble(&code_object)).map_err(raise)
}

/// The missing waits, hazards and registers beyond the descriptor in a code object; empty if it is clean.
#[pyfunction]
fn check(py: Python, code_object: PyBackedBytes) -> PyResult<Vec<String>> {
    let findings = py.detach(|| wavefold::check(&code_object)).map_err(raise)?;
    Ok(findings.iter().map(ToString::to_string).collect())
}

/// An argument of `launch`: a buffer's contents in a tuple, a value's bytes, or a size in LDS.
#[derive(FromPyObject)]
enum Given {
    Buffer((PyBackedBytes,)),
    Value(PyBackedBytes),
    Local(u32),
}

/// Runs a kernel, and gives what each argument's buffer holds afterwards.
#[pyfunction]
fn launch(
    py: Python,
    code_object: PyBackedBytes,
    kernel: &str,
    grid: [u32; 3],
    block: [u32; 3],
    dynamic_lds: u32,
    given: Vec<Option<Given>>,
) -> PyResult<Vec<Vec<u8>>> {
    py.detach(|| {
        let mut buffers = vec![Vec::new(); given.len()];
        let arguments = given.iter().zip(&mut buffers).map(|(given, buffer)| match given {
            Some(Given::Buffer((bytes,))) => {
                buffer.extend_from_slice(bytes);
                Argument::Buffer(buffer)
            }
            Some(Given::Value(bytes)) => Argument::Value(bytes),
            Some(Given::Local(bytes)) => Argument::Local(*bytes),
            None => Argument::Null,
        });
        let object = CodeObject::parse(&code_object).map_err(raise)?;
        let (emulator, launch) = (Emulator::new(&object).map_err(raise)?, Launch { kernel, grid, block, dynamic_lds });
        emulator
            .launch(&launch, &mut arguments.collect::<Vec<_>>(), &mut emulator::Options::default())
            .map_err(raise)?;
        Ok(buffers)
    })
}

/// Runs the command line, and gives its exit code.
#[pyfunction(name = "main")]
fn command_line(py: Python, words: Vec<OsString>) -> u8 {
    py.detach(|| wavefold::cli::main(words))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Error, Kernel, Output, assemble, check, command_line, compile, disassemble, launch};
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
