//! Random machine IR is allocated, also with very few registers, and the result is checked symbolically.

mod generator;

use generator::Generator;
use wavefold_allocate::{Allocator, Limits, ScratchSetup, Usage};
use wavefold_isa::{Feature, Target};

const TARGETS: [&str; 6] = ["gfx803", "gfx900", "gfx90a", "gfx942", "gfx1030", "gfx1100"];

/// Allocates two callable functions and a kernel, each of which may call those before it, or one that is unknown.
fn allocate_module(allocator: &mut Allocator, seed: u64, vector_registers: u32, scalar_registers: u32) -> Usage {
    let target = Target::from_name(TARGETS[seed as usize % TARGETS.len()]).unwrap();
    let setup = ScratchSetup { flat_scratch_init: Some(4), wave_offset: 10 };
    let scratch_setup = (!target.has(Feature::ArchitectedFlatScratch)).then_some(setup);
    let limits = Limits { vector_registers, scalar_registers, waves: 8, scratch_setup, verify: true };
    let mut usages = Vec::new();
    for number in 0..3 {
        let mut function =
            Generator::function(3 * seed + number, &target, number == 2, number as u32, vector_registers);
        wavefold_mir::verify(&function, &target).unwrap_or_else(|fault| panic!("seed {seed}: {fault}"));
        let usage = allocator.run(&mut function, &target, &limits, &usages);
        let usage = usage.unwrap_or_else(|error| panic!("seed {seed}, function {number}, {target}: {error}"));
        assert!(usage.sgprs <= scalar_registers, "seed {seed}: {usage:?}");
        assert!(usage.vgprs + usage.agprs <= vector_registers, "seed {seed}: {usage:?}");
        usages.push(Some(usage));
    }
    usages.pop().flatten().unwrap()
}

fn allocate_modules(vector_registers: u32, scalar_registers: u32) -> Vec<Usage> {
    let count = std::env::var("WAVEFOLD_RANDOM_CASES").map_or(12, |count| count.parse().unwrap());
    let mut allocator = Allocator::default();
    (0..count).map(|seed| allocate_module(&mut allocator, seed, vector_registers, scalar_registers)).collect()
}

#[test]
fn ample_registers() {
    assert!(allocate_modules(256, 102).iter().any(|usage| usage.spilled_vgprs == 0 && usage.spilled_sgprs == 0));
}

#[test]
fn few_registers() {
    let usages = allocate_modules(56, 40);
    assert!(usages.iter().any(|usage| usage.spilled_vgprs > 0));
    assert!(usages.iter().any(|usage| usage.spilled_sgprs > 0));
}

#[test]
fn vectors_spill_to_accumulation_registers() {
    assert!(allocate_modules(320, 102).iter().any(|usage| usage.agprs > 0));
}
