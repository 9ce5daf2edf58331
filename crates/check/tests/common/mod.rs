//! Makes code objects from machine IR text, either as it is written or through the finisher.

#![allow(dead_code, reason = "each test file uses its own part")]

use wavefold_check::Finding;
use wavefold_finish::Finisher;
use wavefold_isa::{Feature, Inst, Target};
use wavefold_mir::Function;
use wavefold_object::{Binding, CodeObject, Descriptor, Field, Object, Section, Symbol, SymbolKind};

/// `gfx1100-w64` has waves of 64 lanes.
pub fn target(name: &str) -> Target {
    match name.strip_suffix("-w64") {
        Some(chip) => target(chip).with_features("+wavefrontsize64").unwrap(),
        None => name.parse().unwrap(),
    }
}

/// A kernel. Lines may also be separated by semicolons.
pub fn function(text: &str) -> Function {
    let text = format!("kernel\n{}\n", text.replace(';', "\n"));
    text.parse().unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// Instructions with nothing added. A branch has its distance in `imm`.
pub fn encode(target: &Target, lines: &str) -> Vec<u8> {
    let mut words = Vec::new();
    for inst in function(&format!("b0:; {lines}; return")).insts {
        let inst = Inst { encoding: target.best_encoding(&inst).unwrap_or(inst.encoding), ..inst };
        wavefold_isa::encode(target, &inst, &mut words).unwrap_or_else(|why| panic!("{inst:?}: {why}"));
    }
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// A descriptor that asks for every register.
pub fn descriptor(target: &Target) -> Descriptor {
    let mut descriptor = Descriptor::default();
    descriptor.set(Field::VGPR_GRANULES, target.vector_registers() / target.vector_encoding_granule() - 1);
    descriptor.set(Field::SGPR_GRANULES, 13_u32);
    descriptor.set(Field::ACCUM_OFFSET, if target.has(Feature::Accumulators) { 63_u32 } else { 0 });
    descriptor.set(Field::WAVE32, target.wave_size() == 32);
    descriptor
}

/// The first of `functions` is the kernel `main`, and the others follow it without gaps.
pub fn object(target: &Target, descriptor: &Descriptor, functions: &[&[u8]]) -> CodeObject {
    let mut object = Object::new(target.elf_flags(), 6);
    for (number, code) in functions.iter().enumerate() {
        let name = if number == 0 { "main".into() } else { format!("callee{number}") };
        let offset = object[Section::Text].append(code, if number == 0 { Object::KERNEL_ALIGN } else { 4 });
        let (section, size, kind) = (Some(Section::Text), code.len() as u64, SymbolKind::Function);
        object.add_symbol(Symbol { name, section, offset, size, kind, binding: Binding::Global, ..Symbol::default() });
    }
    object.add_descriptor(0, descriptor);
    let mut bytes = Vec::new();
    object.link(&mut bytes).unwrap();
    CodeObject::parse(&bytes).unwrap()
}

pub fn check_code(target: &Target, functions: &[&[u8]]) -> Vec<Finding> {
    wavefold_check::check(&object(target, &descriptor(target), functions)).unwrap()
}

/// The faults of a kernel with just these instructions and `s_endpgm`.
pub fn faults(target_name: &str, lines: &str) -> Vec<String> {
    let target = target(target_name);
    let findings = check_code(&target, &[&encode(&target, &format!("{lines}; s_endpgm"))]);
    findings.iter().map(|finding| finding.fault.to_string()).collect()
}

#[track_caller]
pub fn assert_clean(target: &str, lines: &str) {
    assert_eq!(faults(target, lines), [""; 0], "{target}: {lines}");
}

#[track_caller]
pub fn assert_fault(target: &str, lines: &str, words: &str) {
    let faults = faults(target, lines);
    assert!(faults.iter().any(|fault| fault.contains(words)), "{target}: {lines}\nwanted `{words}`, got {faults:?}");
}

/// Finishes a kernel, and asserts that the checker finds nothing in it.
#[track_caller]
pub fn finish_and_check(target: &Target, text: &str) -> Vec<u8> {
    let code = Finisher::default().run(&mut function(text), target).unwrap_or_else(|error| panic!("{error}\n{text}"));
    if let Some(finding) = check_code(target, &[&code.bytes]).first() {
        panic!("{target:?}: {finding}\n{text}");
    }
    code.bytes
}
