//! The functions of `include/wavefold.h`, which says what each does.

use std::ffi::{CStr, CString, c_char};
use std::ptr;

use api::{Compiler, Emit, Options, Output};

const LINE_TABLES: u32 = 0x100;

#[repr(C)]
pub struct COptions {
    mcpu: *const c_char,
    mattr: *const c_char,
    emit: u32,
    fuse_multiply_add: bool,
}

#[repr(C)]
pub struct CKernel {
    name: *const c_char,
    /// The header has a field for each.
    figures: [u32; 9],
}

pub struct CResult {
    error: Option<CString>,
    /// Ends in an extra zero.
    bytes: Vec<u8>,
    kernels: Vec<CKernel>,
    /// What the kernels point to.
    _names: Vec<CString>,
}

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\00")).unwrap_or_default()
}

impl CResult {
    fn failure(message: String) -> Self {
        Self { error: Some(c_string(&message)), bytes: vec![0], kernels: Vec::new(), _names: Vec::new() }
    }

    fn success(Output { mut bytes, kernels, .. }: Output) -> Self {
        bytes.push(0);
        let names: Vec<_> = kernels.iter().map(|kernel| c_string(&kernel.name)).collect();
        let kernels = kernels.iter().zip(&names).map(|(kernel, name)| CKernel {
            name: name.as_ptr(),
            figures: api::kernel_figures(kernel).map(|(_, figure)| figure),
        });
        Self { error: None, bytes, kernels: kernels.collect(), _names: names }
    }
}

impl COptions {
    /// # Safety
    /// Its strings are null, or end in a zero.
    unsafe fn read(&self) -> Result<Options, String> {
        let text =
            |text: *const c_char| (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into());
        let forms = [Emit::CodeObject, Emit::Relocatable, Emit::Assembly];
        let mut options = Options::default();
        options.chip = text(self.mcpu);
        options.features = text(self.mattr).unwrap_or_default();
        options.emit =
            *forms.get((self.emit & !LINE_TABLES) as usize).ok_or_else(|| format!("`emit` cannot be {}", self.emit))?;
        options.line_tables = self.emit & LINE_TABLES != 0;
        options.fuse_multiply_add = self.fuse_multiply_add;
        Ok(options)
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn wavefold_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

#[unsafe(no_mangle)]
pub extern "C" fn wavefold_compiler_new() -> Box<Compiler> {
    Box::default()
}

#[unsafe(no_mangle)]
pub extern "C" fn wavefold_compiler_free(_compiler: Option<Box<Compiler>>) {}

/// # Safety
/// `input` is null or points to `size` bytes, and the strings of `options` are null or end in a zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavefold_compile(
    compiler: Option<&mut Compiler>,
    input: *const u8,
    size: usize,
    options: Option<&COptions>,
) -> Box<CResult> {
    let input = if input.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(input, size) } };
    let options = options.map_or_else(|| Ok(Options::default()), |options| unsafe { options.read() });
    // `Compiler::compile` turns panics into errors.
    let output = options.and_then(|options| {
        let mut temporary = None;
        let compiler = compiler.unwrap_or_else(|| temporary.insert(Compiler::new()));
        compiler.compile(input, &options).map_err(|error| error.to_string())
    });
    Box::new(output.map_or_else(CResult::failure, CResult::success))
}

#[unsafe(no_mangle)]
pub extern "C" fn wavefold_result_error(result: &CResult) -> *const c_char {
    result.error.as_deref().map_or(ptr::null(), CStr::as_ptr)
}

#[unsafe(no_mangle)]
pub extern "C" fn wavefold_result_bytes(result: &CResult, size: Option<&mut usize>) -> *const u8 {
    size.into_iter().for_each(|size| *size = result.bytes.len() - 1);
    result.bytes.as_ptr()
}

#[unsafe(no_mangle)]
pub extern "C" fn wavefold_result_kernels(result: &CResult, count: Option<&mut usize>) -> *const CKernel {
    count.into_iter().for_each(|count| *count = result.kernels.len());
    result.kernels.as_ptr()
}

#[unsafe(no_mangle)]
pub extern "C" fn wavefold_result_free(_result: Option<Box<CResult>>) {}
