//! The command line, as a user or a build system meets it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

const PROGRAM: &str = env!("CARGO_BIN_EXE_wavefold");
const EXAMPLES: [&str; 4] = ["collatz", "grey", "histogram", "saxpy"];

/// A folder that starts with the examples.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        for entry in Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples").read_dir().unwrap().flatten() {
            fs::copy(entry.path(), folder.0.path().join(entry.file_name())).unwrap();
        }
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(PROGRAM);
        command.args(line.split(' ')).current_dir(&self.0).stdin(Stdio::null());
        command
    }

    /// What a command that succeeds prints.
    fn output(&self, line: &str) -> String {
        String::from_utf8(expect(&mut self.command(line), 0).0).unwrap()
    }

    /// What a command that fails says.
    fn failure(&self, line: &str, code: i32) -> String {
        expect(&mut self.command(line), code).1
    }
}

fn expect(command: &mut Command, code: i32) -> (Vec<u8>, String) {
    let output = command.output().unwrap();
    let errors = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(code), "{command:?}\n{errors}");
    (output.stdout, errors)
}

#[test]
fn the_examples_run_on_every_chip() {
    let folder = Folder::new();
    for chip in wavefold_isa::Target::all() {
        for name in EXAMPLES {
            assert!(folder.output(&format!("run {name}.ll {name}.json --mcpu {chip}")).contains("as expected"));
        }
    }
}

#[test]
fn standard_streams_give_what_files_give() {
    let folder = Folder::new();
    folder.output("compile saxpy.ll --mcpu gfx942");
    let input = fs::File::open(folder.path("saxpy.ll")).unwrap();
    assert_eq!(expect(folder.command("compile - --mcpu gfx942").stdin(input), 0).0, folder.read("saxpy.hsaco"));
}

#[test]
fn every_form_of_output_runs() {
    let folder = Folder::new();
    folder.output("compile histogram.ll --mcpu gfx1100 --emit obj");
    folder.output("run histogram.o histogram.json");
    folder.output("compile histogram.ll --mcpu gfx1100 --emit asm -o histogram.s");
    folder.output("asm histogram.s --mcpu gfx1100 -o histogram.hsaco");
    folder.output("run histogram.hsaco histogram.json");
}

#[test]
fn the_output_does_not_depend_on_jobs() {
    let folder = Folder::new();
    let kernel = folder.text("collatz.ll");
    let (kernel, attributes) = kernel.split_at(kernel.find("attributes").unwrap());
    let copies: String =
        (0..300).map(|n| kernel.replace("@collatz", &format!("@k{n}")).replace("%n, 3", &format!("%n, {n}"))).collect();
    folder.write("many.ll", &(copies + attributes));
    folder.output("compile --mcpu gfx942 --jobs 1 --out-dir one many.ll grey.ll saxpy.ll");
    folder.output("compile --mcpu gfx942 --jobs 3 --out-dir three many.ll grey.ll saxpy.ll");
    folder.output("compile --mcpu gfx942 --jobs 4 many.ll");
    for name in ["many", "grey", "saxpy"] {
        assert!(folder.read(&format!("one/{name}.hsaco")) == folder.read(&format!("three/{name}.hsaco")));
    }
    assert!(folder.read("many.hsaco") == folder.read("one/many.hsaco"));
}

#[test]
fn a_batch_gives_what_each_file_gives_alone() {
    let folder = Folder::new();
    folder.write("bad.ll", &folder.text("histogram.ll").replace("ret void", "call void @llvm.missing()\nret void"));
    let mut inputs = EXAMPLES.map(|name| format!("{name}.ll"));
    folder.output(&format!("compile --mcpu gfx942 --jobs 1 --out-dir forwards {}", inputs.join(" ")));
    inputs.reverse();
    folder.failure(&format!("compile --mcpu gfx942 --jobs 1 --out-dir backwards bad.ll {}", inputs.join(" ")), 1);
    for name in EXAMPLES {
        folder.output(&format!("compile --mcpu gfx942 {name}.ll"));
        for batch in ["forwards", "backwards"] {
            assert!(
                folder.read(&format!("{batch}/{name}.hsaco")) == folder.read(&format!("{name}.hsaco")),
                "{batch} {name}"
            );
        }
    }
}

#[test]
fn a_bad_file_fails_alone_and_keeps_its_old_output() {
    let folder = Folder::new();
    folder.write("bad.ll", "\u{feff}define amdgpu_kernel void @k() {\r\n\tfrobnicate\r\n}\r\n");
    folder.write("bad.hsaco", "old");
    let errors = folder.failure("compile --mcpu gfx942 bad.ll missing.ll saxpy.ll", 1);
    for part in ["bad.ll:2:2: ", "frobnicate", "cannot read missing.ll", "2 of 3 files failed"] {
        assert!(errors.contains(part), "{errors}");
    }
    assert!(!errors.contains('\u{1b}'), "colour is for terminals");
    assert_eq!(folder.text("bad.hsaco"), "old");
    folder.output("run saxpy.hsaco saxpy.json");
}

#[test]
fn clashing_outputs_are_refused_before_anything_is_written() {
    let folder = Folder::new();
    let source = folder.text("saxpy.ll");
    folder.write("saxpy.bc", &source);
    assert!(folder.failure("compile --mcpu gfx942 --out-dir out saxpy.ll saxpy.bc", 1).contains("would both be"));
    assert!(folder.failure("compile --mcpu gfx942 saxpy.ll ./saxpy.bc", 1).contains("would both be"));
    assert!(
        folder.failure("compile --mcpu gfx942 saxpy.ll -o ./saxpy.ll", 1).contains("both the input and the output")
    );
    assert!(folder.failure("compile --mcpu gfx942 saxpy.ll grey.ll -o out", 1).contains("--out-dir"));
    assert!(!folder.path("out").exists() && folder.text("saxpy.ll") == source);
}

#[test]
fn refusals_name_their_cause() {
    let folder = Folder::new();
    assert!(folder.failure("compile - --mcpu gfx942", 1).contains("<stdin>: the input is empty"));
    assert!(folder.failure("compile saxpy.ll", 1).contains("--mcpu"));
    assert!(folder.failure("compile saxpy.ll --mcpu gfx999", 1).contains("`gfx999`"));
    assert!(folder.failure("compile saxpy.ll --mcpu gfx942 --mattr=+warp", 1).contains("`warp`"));
    assert!(folder.failure("llc saxpy.ll -mcpu=gfx942 -global-isel", 2).contains("-global-isel"));
    assert!(folder.failure("llc saxpy.ll -mcpu=gfx942 -mtriple=amdgcn-amd-amdpal", 1).contains("amdgcn-amd-amdpal"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_and_a_closed_pipe_are_reported() {
    let folder = Folder::new();
    assert!(folder.failure("compile saxpy.ll --mcpu gfx942 -o /dev/full", 1).contains("cannot write /dev/full"));
    let (_, writer) = std::io::pipe().unwrap();
    let (_, errors) = expect(folder.command("compile saxpy.ll --mcpu gfx942 -o -").stdout(writer), 1);
    assert!(errors.contains("cannot write to standard output"));
}

#[cfg(unix)]
#[test]
fn it_is_llc_under_a_name_that_ends_so() {
    let folder = Folder::new();
    std::os::unix::fs::symlink(PROGRAM, folder.path("amd-llc")).unwrap();
    let line = "-mtriple=amdgcn-amd-amdhsa -mcpu gfx942 -mattr -xnack -O3 -filetype=obj -fp-contract=fast \
                --relocation-model=pic saxpy.ll";
    expect(Command::new(folder.path("amd-llc")).args(line.split_whitespace()).current_dir(&folder.0), 0);
    folder.output("compile saxpy.ll --mcpu gfx942:xnack- --fp-contract=fast --emit obj -o same.o");
    assert!(folder.read("saxpy.o") == folder.read("same.o"));
}

#[test]
fn odd_names_survive_as_text() {
    let folder = Folder::new();
    folder.write("odd.ll", &folder.text("grey.ll").replace("@grey", r#"@"<\22grün\22>\0A& #x: ;""#));
    folder.output("compile odd.ll --mcpu gfx942 --emit asm -o odd.s");
    folder.output("asm odd.s --mcpu gfx942 -o odd.hsaco");
    let stats: Value = serde_json::from_str(&folder.output("stats odd.hsaco --json --plot odd.svg")).unwrap();
    assert_eq!(stats[0]["kernel"], "<\"grün\">\n& #x: ;");
    assert!(folder.text("odd.svg").contains(r#"&lt;"grün"&gt;\n&amp; #x: ;"#));
}

#[test]
fn stats_counts_and_compares() {
    let folder = Folder::new();
    let stats: Value = serde_json::from_str(&folder.output("stats histogram.ll --mcpu gfx942 --json")).unwrap();
    assert_eq!([&stats[0]["lds"], &stats[0]["vmem"], &stats[0]["lds_bytes"], &stats[0]["waves"]], [3, 2, 64, 8]);

    folder.output("compile --mcpu gfx942 --out-dir before grey.ll saxpy.ll collatz.ll");
    folder.write("saxpy.ll", &folder.text("saxpy.ll").replace("float %sum, ptr", "float %a, ptr"));
    folder.output("compile --mcpu gfx942 --out-dir after grey.ll saxpy.ll");
    let report = folder.output("stats before after");
    for part in ["paired kernels: 2", "largest wins", "saxpy:saxpy", "on one side only: collatz:collatz"] {
        assert!(report.contains(part), "{report}");
    }
    assert!(!report.contains("largest losses") && !report.contains("grey"), "{report}");
}

#[test]
fn stages_can_be_printed_and_timed() {
    let (_, text) =
        expect(&mut Folder::new().command("compile grey.ll --mcpu gfx900 --print-after read,fold --time-passes"), 0);
    for part in ["the module after read", "grey after fold", "ns/instruction"] {
        assert!(text.contains(part), "{text}");
    }
}
