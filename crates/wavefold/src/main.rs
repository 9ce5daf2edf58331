use std::process::ExitCode;

fn main() -> ExitCode {
    ExitCode::from(wavefold::cli::main(std::env::args_os()))
}
