//! Small hand-written programs in the emulator.

mod bad_input;
mod faults;
mod launches;
mod results;
mod timing;

use wavefold_emulator::{Argument, Emulator, Launch, Options, Report, Result};
use wavefold_isa::{Feature, Target};
use wavefold_object::CodeObject;

/// A kernel `test` with one buffer, whose address is in `s[4:5]`. `v1` is four times the work-item's number, and `s2`
/// is the work-group's. It has 1024 bytes of LDS and 128 vector registers.
fn kernel(chip: &str, body: &str) -> CodeObject {
    let target = Target::from_name(chip).unwrap();
    let accumulators = if target.has(Feature::Accumulators) { ".amdhsa_accum_offset 96" } else { "" };
    let wait = if target.has(Feature::SplitCounters) { "s_wait_kmcnt 0" } else { "s_waitcnt lgkmcnt(0)" };
    let (load, wave_size) = (target.mnemonic(wavefold_isa::Op::s_load_dwordx2), target.wave_size());
    let text = format!(
        "
        .text
        .globl test
        .p2align 8
        .type test,@function
        test:
            {load} s[4:5], s[0:1], 0
            v_lshlrev_b32 v1, 2, v0
            {wait}
            {body}
            s_endpgm
        .rodata
        .p2align 6
        .amdhsa_kernel test
            .amdhsa_user_sgpr_kernarg_segment_ptr 1
            .amdhsa_group_segment_fixed_size 1024
            .amdhsa_next_free_vgpr 128
            .amdhsa_next_free_sgpr 16
            {accumulators}
        .end_amdhsa_kernel
        .amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: test
    .symbol: test.kd
    .kernarg_segment_size: 8
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 1024
    .private_segment_fixed_size: 0
    .max_flat_workgroup_size: 256
    .wavefront_size: {wave_size}
    .sgpr_count: 16
    .vgpr_count: 128
    .args:
      - {{.offset: 0, .size: 8, .value_kind: global_buffer}}
        .end_amdgpu_metadata"
    );
    let mut bytes = Vec::new();
    wavefold_asm::assemble(&text, &wavefold_asm::Options::new(target)).object.unwrap().link(&mut bytes).unwrap();
    CodeObject::parse(&bytes).unwrap()
}

/// Launches `test` on a buffer of dwords.
fn launch(object: &CodeObject, groups: u32, items: u32, dwords: &mut [u32], options: &mut Options) -> Result<Report> {
    let mut bytes: Vec<u8> = dwords.iter().flat_map(|dword| dword.to_le_bytes()).collect();
    let launch = Launch { kernel: "test", grid: [groups, 1, 1], block: [items, 1, 1], dynamic_lds: 0 };
    let report = Emulator::new(object)?.launch(&launch, &mut [Argument::Buffer(&mut bytes)], options)?;
    dwords.iter_mut().zip(bytes.as_chunks().0).for_each(|(dword, bytes)| *dword = u32::from_le_bytes(*bytes));
    Ok(report)
}

/// What each of `items` work-items has in `v2` after `body`. The buffer starts as 100, 101 and so on.
fn v2_after(chip: &str, items: u32, body: &str) -> Result<Vec<u32>> {
    let store = Target::from_name(chip).unwrap().mnemonic(wavefold_isa::Op::global_store_dword);
    let object = kernel(chip, &format!("{body}\n{store} v1, v2, s[4:5]"));
    let mut dwords: Vec<u32> = (100..100 + items).collect();
    launch(&object, 1, items, &mut dwords, &mut Options { instruction_limit: 100_000, ..Options::default() })?;
    Ok(dwords)
}
