//! Instructions that involve more than one lane.

use wavefold_isa::{Inst, Op, Operand, Slot, Target, Traits, Type, Unit};
use wavefold_semantics::Format;

use crate::v2_after;

#[test]
fn dpp_keeps_or_clears_a_lane_without_a_source() {
    let shift = "v_mov_b32 v2, 9\nv_mov_b32_dpp v2, v1 row_shr:1 row_mask:0xf bank_mask:0xf";
    assert_eq!(v2_after("gfx900", 3, shift).unwrap(), [9, 0, 4]);
    assert_eq!(v2_after("gfx900", 3, &format!("{shift} bound_ctrl:1")).unwrap(), [0, 0, 4]);
}

#[test]
fn dpp_meets_the_second_source_of_a_reversed_integer_subtraction() {
    let body = "v_subrev_u32_dpp v2, v0, v1 quad_perm:[3,3,3,3] row_mask:0xf bank_mask:0xf";
    assert_eq!(v2_after("gfx900", 4, body).unwrap(), [12, 11, 10, 9]);
}

#[test]
fn the_halves_of_a_pair_read_before_either_writes() {
    let body =
        "v_mov_b32 v2, 5\nv_mov_b32 v3, 7\nv_dual_mov_b32 v2, v3 :: v_dual_mov_b32 v3, v2\nv_sub_nc_u32 v2, v2, v3";
    assert_eq!(v2_after("gfx1100", 1, body).unwrap(), [2]);
}

#[test]
fn a_barrier_lets_waves_see_each_other_and_a_missing_one_shows() {
    let body = |barrier| {
        format!(
            "ds_write_b32 v1, v0\ns_waitcnt lgkmcnt(0)\n{barrier}\nv_xor_b32 v3, 256, v1\nds_read_b32 v2, v3\ns_waitcnt lgkmcnt(0)"
        )
    };
    let exchanged: Vec<u32> = (0..128).map(|item| item ^ 64).collect();
    assert_eq!(v2_after("gfx942", 128, &body("s_barrier")).unwrap(), exchanged);
    assert_ne!(v2_after("gfx942", 128, &body("")).unwrap(), exchanged);
}

#[test]
fn atomics_take_the_lanes_in_order() {
    let body = "v_mov_b32 v3, 0\nglobal_atomic_add v2, v3, v0, s[4:5] sc0\ns_waitcnt vmcnt(0)";
    assert_eq!(v2_after("gfx942", 4, body).unwrap(), [100, 100, 101, 103]);
}

#[test]
fn a_buffer_load_out_of_range_gives_zero() {
    let body = "s_mov_b32 s6, 8\ns_mov_b32 s7, 0x27000\nbuffer_load_dword v2, v1, s[4:7], 0 offen\ns_waitcnt vmcnt(0)";
    assert_eq!(v2_after("gfx942", 4, body).unwrap(), [100, 101, 0, 0]);
}

#[test]
fn a_matrix_product_lands_in_the_documented_lanes() {
    // A[i][k] is i + 16k and B is all ones, so row i of D is 4i + 96. Lane l has row 4 * (l / 16) + 1 in `v9`.
    let body =
        "v_cvt_f32_u32 v3, v0\nv_mov_b32 v4, 1.0\nv_mfma_f32_16x16x4_f32 v[8:11], v3, v4, 0\nv_cvt_u32_f32 v2, v9";
    let expected: Vec<u32> = (0..64).map(|lane| 4 * (4 * (lane / 16) + 1) + 96).collect();
    assert_eq!(v2_after("gfx942", 64, body).unwrap(), expected);
}

/// A dword, or the high one of a double, in which each element is one.
fn ones(element: &str, target: &Target) -> u32 {
    let (width, one) = match element {
        "f64" => (32, 0x3ff0_0000),
        "f32" | "xf32" => (32, 0x3f80_0000),
        "f16" => (16, 0x3c00),
        "bf16" => (16, 0x3f80),
        "fp8" | "f8f6f4" => (8, Format::eight_bit(target)[0].encode(1.0) as u32),
        "bf8" => (8, Format::eight_bit(target)[1].encode(1.0) as u32),
        "iu4" => (4, 1),
        _ => (8, 1),
    };
    (0..32).step_by(width).map(|shift| one << shift).sum()
}

#[test]
fn every_matrix_shape_sums_as_many_ones_as_it_is_deep() {
    for target in ["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201"].map(|chip| Target::from_name(chip).unwrap()) {
        for &op in
            Op::all().iter().filter(|&&op| op.unit() == Unit::Matrix && target.supports(op) && !op.has(Traits::SCALED))
        {
            let [prefix, _, tail] = op.name().splitn(3, 'x').collect::<Vec<_>>()[..] else { panic!("{op}") };
            let digits = tail.find(|letter: char| !letter.is_ascii_digit()).unwrap();
            let depth = tail[..digits].parse::<u32>().unwrap() >> u32::from(op.has(Traits::ACCUMULATES));
            let elements: Vec<_> =
                tail[digits..].split('_').filter(|word| !word.is_empty() && !word.ends_with('b')).collect();

            let mut inst = Inst::new(op, &[], &[]);
            let mut body = String::new();
            let fills = [ones(elements[0], &target), ones(elements[elements.len() - 1], &target), 0, 0x4444_4444, 0];
            let slots = [(Slot::Src0, 8), (Slot::Src1, 16), (Slot::Src2, 32), (Slot::Src3, 24), (Slot::Def0, 32)];
            for ((slot, first), fill) in
                slots.into_iter().zip(fills).filter(|((slot, _), _)| op.info().ty(*slot) != Type::None)
            {
                inst[slot] = Operand::vgpr(first, target.dwords(&inst, slot));
                for register in inst[slot].registers() {
                    let fill = if elements[0] == "f64" && register % 2 == 0 { 0 } else { fill };
                    body += &format!("v_mov_b32 v{register}, {fill:#x}\n");
                }
            }
            let sum = prefix.split('_').nth(2).unwrap();
            body += &format!("{}\nv_mov_b32 v2, v{}", inst.display(&target), 32 + u32::from(sum == "f64"));
            let decode = |bits: u32| match sum {
                "f64" => f64::from_bits(u64::from(bits) << 32),
                "f32" => f32::from_bits(bits).into(),
                "f16" => Format::F16.decode((bits & 0xffff).into()),
                "bf16" => Format::BF16.decode((bits & 0xffff).into()),
                _ => bits.into(),
            };
            let sums = v2_after(target.name(), target.wave_size(), &body).unwrap();
            assert!(sums.iter().all(|&bits| decode(bits) == f64::from(depth)), "{op} on {target}: {sums:x?}");
        }
    }
}
