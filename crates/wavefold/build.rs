//! Links the program at a fixed address on Linux. The loader then has no
//! pointers to patch, which takes a fifth of the time of a small compile.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let setting = |name: &str| env::var(format!("CARGO_CFG_TARGET_{name}")).unwrap_or_default();
    // A static program is linked in another way.
    if setting("OS") == "linux" && setting("ENV") == "gnu" && !setting("FEATURE").contains("crt-static") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
