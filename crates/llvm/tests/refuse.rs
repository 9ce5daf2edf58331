//! Bad input is an error that says what is wrong and where, and never a panic.

use wavefold_llvm::read;

/// `^` marks where the error must point.
#[track_caller]
fn refused(marked: &str, message: &str) {
    let error = read(marked.replace('^', "").as_bytes()).expect_err("this is not valid");
    assert!(error.to_string().contains(message), "{error}");
    if let Some(position) = marked.find('^') {
        assert_eq!(error.0.position.0 as usize, position, "{error}");
    }
}

#[track_caller]
fn body_refused(body: &str, message: &str) {
    refused(&format!("define void @f(i32 %x, i1 %c, ptr %p) {{\n{body}\nret void }}"), message);
}

#[test]
fn invalid_ssa() {
    body_refused("%a = add i32 ^%b, 1", "`%b` is not defined");
    body_refused("br label ^%nowhere\nnext:", "`%nowhere` is not defined");
    body_refused("^%x = add i32 1, 1", "`%x` is defined twice");
    body_refused("^%a = add i32 %a, 1", "does not dominate");
    body_refused("^%a = add i32 %b, 1\n%b = add i32 1, 1", "does not dominate");
    body_refused(
        "br i1 %c, label %l, label %m\nl: %a = add i32 1, 1 br label %m\nm: ^store i32 %a, ptr %p",
        "does not dominate",
    );
    body_refused("br i1 %c, label %l, label %m\nl: br label %m\nm: ^%a = phi i32 [1, %l]", "one entry for each edge");
    body_refused("e: br i1 %c, label %m, label %m\nm: ^%a = phi i32 [1, %e], [2, %e]", "different values");
    body_refused("e: br label %m\nm: fence acquire ^%a = phi i32 [1, %e]", "a phi must come before");
    body_refused("e: ^br label %e\nm:", "entry block");
    body_refused("^switch i32 %x, label %m [i32 1, label %m i32 1, label %m]\nm:", "distinct constants");
    body_refused("fence acquire\n^next:", "does not end in a branch");
    body_refused("store <2 x i32> <i32 ^%x, i32 1>, ptr %p", "expected a value of type `i32`");
}

#[test]
fn wrong_types() {
    body_refused("%a = add i64 ^%x, 1", "`%x` has the type `i32`, but is used as `i64`");
    body_refused("^%a = fadd i32 %x, %x", "`fadd` cannot take (i32, i32)");
    body_refused("^%a = trunc i32 %x to i64", "`trunc` cannot take (i32) and give `i64`");
    body_refused("^%a = load i32, i32 %x", "`load` cannot take");
    body_refused("^%a = load atomic i32, ptr %p release, align 4", "cannot have this ordering");
    body_refused("^%a = getelementptr {i8}, ptr %p, i32 0, i32 1", "no member number 1");
    body_refused("^%a = shufflevector <2 x i8> undef, <2 x i8> undef, <2 x i32> <i32 0, i32 4>", "cannot take");
    body_refused("%a = add ^exact i32 1, 1", "cannot be `exact`");
    body_refused("^call void @f(i32 1)", "`f` is `void (i32, i1, ptr)`, but is called as `void (i32)`");
    body_refused("^call void @g()", "`@g` is not defined");
    refused("define i32 @f() { ^ret void }", "the function's result is `i32`");
    refused("@g = global [2 x i8] [i8 1]", "has 1 members, but its type has 2");
}

#[test]
fn unsupported_constructs_are_named() {
    body_refused("^indirectbr ptr %p, []", "the instruction `indirectbr`");
    body_refused("%a = load ^fp128, ptr %p", "the type `fp128`");
    body_refused("%a = load ptr addrspace(9), ptr %p", "address space 9");
    body_refused("fence syncscope(^\"galaxy\") acquire", "the scope `galaxy`");
    body_refused("%a = call i64 @llvm.read_register.i64(metadata i32 0)", "`llvm.read_register.i64`");
    refused("define ^amdgpu_ps void @f() { ret void }", "the calling convention `amdgpu_ps`");
    refused("^target triple = \"nvptx64-nvidia-cuda\"", "`nvptx64-nvidia-cuda`");
}

#[test]
fn limits() {
    refused(&format!("@g = global {}", "[1 x ".repeat(100_000)), "nested over 64 deep");
    refused(&format!("@g = global i32 {}", "add (i32 ".repeat(100_000)), "nested over 64 deep");
    refused("%t = type { %t }\n@g = global %t undef", "nested over 64 deep");
    refused("@g = global [65536 x [65536 x i8]] undef", "cannot be larger");
    refused("@g = global { [999999999 x i8], i8 } { [999999999 x i8] undef, i8 1 }", "the initialisers have over");
    body_refused("%a = load <257 x i8>, ptr %p", "1 to 256 lanes");
    body_refused("%a = load i8193, ptr %p", "1 to 8192 bits");
    body_refused("%a = load [1025 x i8], ptr %p", "has 1025 parts");
}

/// Whatever is accepted must also be whole enough to print.
fn survives(input: &[u8]) -> bool {
    read(input).map(|module| module.to_string()).is_ok()
}

#[test]
fn mutated_text() {
    let words: Vec<&str> = include_str!("data/constructs.ll").split_inclusive([' ', '\n', '(', ',']).collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mutant = |_: &u32| {
        let mut mutant = words.clone();
        let (at, other) = (random.usize(..words.len()), words[random.usize(..words.len())]);
        match random.u32(0..8) {
            0 => mutant.truncate(at),
            1 => mutant[at] = "",
            2 => mutant.insert(at, other),
            _ => {
                mutant[at] = words
                    .iter()
                    .cycle()
                    .skip(random.usize(..words.len()))
                    .find(|word| word[..1] == words[at][..1])
                    .unwrap()
            }
        }
        survives(mutant.concat().as_bytes())
    };
    let accepted = (0..1000).filter(mutant).count();
    assert!((100..900).contains(&accepted), "{accepted} mutants were accepted");
}

#[test]
fn mutated_bitcode() {
    let original = include_bytes!("data/constructs.bc");
    let mut random = fastrand::Rng::with_seed(1);
    let mutant = |_: &u32| {
        let mut mutant = original.to_vec();
        mutant[random.usize(4..original.len())] ^= 1 << random.u32(0..8);
        survives(&mutant)
    };
    let accepted = (0..1000).filter(mutant).count();
    assert!((100..900).contains(&accepted), "{accepted} mutants were accepted");
    assert!((4..original.len() - 8).step_by(7).all(|len| !survives(&original[..len])));
}
