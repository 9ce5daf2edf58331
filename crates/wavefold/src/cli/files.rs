//! Reading inputs and writing outputs. The path `-` is standard input or output.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
#[cfg(target_os = "linux")]
use rustix::fs::{CWD, RenameFlags, renameat_with};

/// The largest input file.
const MAX_INPUT_BYTES: u64 = 256 << 20;

pub fn is_standard_stream(path: &Path) -> bool {
    path == Path::new("-")
}

/// How messages name an input.
pub fn name(path: &Path) -> String {
    if is_standard_stream(path) { "<stdin>".into() } else { path.display().to_string() }
}

/// The size of a regular file.
pub fn size(path: &Path) -> Option<u64> {
    let found = (!is_standard_stream(path)).then(|| fs::metadata(path).ok()).flatten();
    found.filter(fs::Metadata::is_file).map(|file| file.len())
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    read_into(path, &mut bytes)?;
    Ok(bytes)
}

/// Replaces the contents of `bytes`.
pub fn read_into(path: &Path, bytes: &mut Vec<u8>) -> Result<()> {
    let mut fill = || {
        if is_standard_stream(path) {
            bytes.clear();
            return io::stdin().take(MAX_INPUT_BYTES + 1).read_to_end(bytes);
        }
        // A regular file comes in one read. A pipe has no size.
        let mut file = File::open(path)?;
        let size = file.metadata()?.len().min(MAX_INPUT_BYTES);
        bytes.resize(size as usize, 0);
        file.read_exact(bytes)?;
        file.take(MAX_INPUT_BYTES + 1 - size).read_to_end(bytes).map(|_| bytes.len())
    };
    let size = fill().with_context(|| format!("cannot read {}", name(path)))?;
    ensure!(size as u64 <= MAX_INPUT_BYTES, "{} is larger than the limit of {} MiB", name(path), MAX_INPUT_BYTES >> 20);
    Ok(())
}

/// UTF-8 text, without its byte-order mark.
pub fn read_text(path: &Path) -> Result<String> {
    let text = String::from_utf8(read(path)?).with_context(|| format!("{} is not UTF-8 text", name(path)))?;
    Ok(text.strip_prefix('\u{feff}').map(String::from).unwrap_or(text))
}

/// Writes to standard output. Unlike `print!`, it reports a closed pipe or a full disk.
pub fn print(bytes: impl AsRef<[u8]>) -> Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(bytes.as_ref()).and_then(|()| out.flush()).context("cannot write to standard output")
}

/// Writes a file whole or not at all.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    if is_standard_stream(path) {
        return print(bytes);
    }
    replace(path, bytes.as_ref()).with_context(|| format!("cannot write {}", path.display()))
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let exists = match fs::symlink_metadata(path) {
        Ok(found) if found.is_symlink() && path.is_file() => return replace(&path.canonicalize()?, bytes),
        // A device or a pipe must stay what it is.
        Ok(found) if !found.is_file() => return fs::write(path, bytes),
        found => found.is_ok(),
    };
    let folder = path.parent().unwrap_or(Path::new(""));
    let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    file.as_file_mut().write_all(bytes)?;
    // Renaming over a file makes ext4 write the new one out at once, which takes as long as compiling a small kernel.
    // After an exchange, dropping `file` deletes the old one.
    #[cfg(target_os = "linux")]
    if exists && renameat_with(CWD, file.path(), CWD, path, RenameFlags::EXCHANGE).is_ok() {
        return Ok(());
    }
    file.persist(path)?;
    Ok(())
}

/// Refuses an output that would replace its own input.
pub fn ensure_distinct(input: &Path, output: &Path) -> Result<()> {
    let may_be_same = size(output).is_some_and(|bytes| size(input) == Some(bytes));
    let is_same = may_be_same && same_file::is_same_file(input, output).unwrap_or(false);
    ensure!(!is_same, "{} is both the input and the output", input.display());
    Ok(())
}
