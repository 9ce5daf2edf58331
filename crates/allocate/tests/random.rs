//! Random machine IR is allocated, also with very few registers, and the result is checked symbolically.

mod generator;

use generator::Generator;
use wavefold_allocate::{Allocator, Limits, ScratchSetup, Usage};
use wavefold_isa::{Feature, Target};

const TARGETS: [&str; 6] = ["gfx803", "gfx900", "gfx90a", "gfx942", "gfx1030", "gfx1100"];

#[derive(Clone, Copy)]
struct Setting {
    vector_registers: u32,
    scalar_registers: u32,
    /// About twice the most values that are live at once.
    reach: usize,
}

/// Allocates two callable functions and a kernel, each of which may call those before it, or one that is unknown.
fn allocate_module(allocator: &mut Allocator, seed: u64, target: &str, setting: Setting) -> Vec<Usage> {
    let Setting { vector_registers, scalar_registers, reach } = setting;
    let target = Target::from_name(target).unwrap();
    let setup = ScratchSetup { flat_scratch_init: Some(4), wave_offset: 10 };
    let scratch_setup = (!target.has(Feature::ArchitectedFlatScratch)).then_some(setup);
    let limits = Limits { vector_registers, scalar_registers, waves: 8, scratch_setup, verify: true };
    let mut usages = Vec::new();
    for number in 0..3 {
        let mut function = Generator::function(3 * seed + number, &target, number == 2, number as u32, reach);
        wavefold_mir::verify(&function, &target).unwrap_or_else(|fault| panic!("seed {seed}: {fault}"));
        let usage = allocator.run(&mut function, &target, &limits, &usages);
        let usage = usage.unwrap_or_else(|error| panic!("seed {seed}, function {number}, {target}: {error}"));
        assert!(usage.sgprs <= scalar_registers, "seed {seed}: {usage:?}");
        assert!(usage.vgprs + usage.agprs <= vector_registers, "seed {seed}: {usage:?}");
        usages.push(Some(usage));
    }
    usages.into_iter().flatten().collect()
}

/// `WAVEFOLD_RANDOM_ROUNDS` sets the number of modules for each target.
fn allocate_modules(targets: &[&str], setting: Setting) -> Vec<Usage> {
    let rounds = std::env::var("WAVEFOLD_RANDOM_ROUNDS").map_or(2, |rounds| rounds.parse().unwrap());
    let mut allocator = Allocator::default();
    let modules = (0..).zip(targets.iter().cycle().take(rounds * targets.len()));
    modules.flat_map(|(seed, target)| allocate_module(&mut allocator, seed, target, setting)).collect()
}

#[test]
fn ample_registers() {
    let usages = allocate_modules(&TARGETS, Setting { vector_registers: 256, scalar_registers: 102, reach: 40 });
    assert!(usages.iter().any(|usage| usage.spilled_vgprs == 0 && usage.spilled_sgprs == 0));
}

#[test]
fn few_registers() {
    let usages = allocate_modules(&TARGETS, Setting { vector_registers: 56, scalar_registers: 40, reach: 100 });
    assert!(usages.iter().any(|usage| usage.spilled_vgprs > 0));
    assert!(usages.iter().any(|usage| usage.spilled_sgprs > 0));
}

#[test]
fn vectors_spill_to_accumulation_registers() {
    let usages = allocate_modules(&["gfx942"], Setting { vector_registers: 320, scalar_registers: 102, reach: 500 });
    assert!(usages.iter().any(|usage| usage.agprs > 0));
}
