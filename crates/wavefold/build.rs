//! Links the program at a fixed address on Linux. The loader then has no
//! pointers to patch, which would dirty some fifty pages before each compile.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let setting = |name: &str| env::var(format!("CARGO_CFG_TARGET_{name}")).unwrap_or_default();
    // A static program is linked in another way.
    if setting("OS") == "linux" && setting("ENV") == "gnu" && !setting("FEATURE").contains("crt-static") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
