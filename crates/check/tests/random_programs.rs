//! Whatever the finisher makes of a random control-flow graph, the checker accepts.

mod common;

use std::fmt::Write;

use fastrand::Rng;
use wavefold_finish::Finisher;
use wavefold_isa::{Feature, Op, Target};

/// Few registers, so that most instructions depend on recent ones.
fn instruction(rng: &mut Rng, target: &Target) -> String {
    let [a, b, c] = [(); 3].map(|()| rng.u32(0..10));
    let (pair, quad, scalar) = (2 * rng.u32(0..5), 4 * rng.u32(0..3), 2 * rng.u32(0..3));
    let mask = format!("s{}:{}", [scalar, 106][rng.usize(0..2)], target.mask_dwords());
    match rng.u32(0..22) {
        0 | 1 if target.supports(Op::global_load_dword) => format!("v{a} = global_load_dword v{b}, _, s{scalar}:2"),
        2 => format!("v{quad}:4 = flat_load_dwordx4 v{pair}:2"),
        3 => format!("flat_store_dwordx4 v{pair}:2, v{quad}:4"),
        4 => format!("v{a} = buffer_load_dword v{b}, _, s8:4, s{scalar} [offen]"),
        5 => format!("v{a} = ds_read_b32 v{b}"),
        6 => format!("ds_write_b32 v{a}, v{b}"),
        7 => format!("s{scalar}:2 = s_load_dwordx2 s{}:2", 2 * rng.u32(0..3)),
        8 => format!("s{scalar} = s_add_u32 s{a}, 1"),
        9 => format!("s{scalar} = v_readfirstlane_b32 v{a}"),
        10 => format!("{mask} = v_cmp_lt_f32 v{a}, v{b}"),
        11 => format!("v{a} = v_cndmask_b32 v{b}, v{c}, {mask}"),
        12 => format!("v{a} = v_rcp_f32 v{b}"),
        13 => format!("v{a} = v_mov_b32 v{b} [dpp16 control=0xff0111]"),
        14 if target.has(Feature::Sdwa) => format!("v{a}.byte1.preserve = v_xor_b32 v{b}, v{c}"),
        15 if target.has(Feature::Accumulators) => {
            format!("v{quad}:4 = v_mfma_f32_16x16x16_f16 v{pair}:2, v12:2, v4:4")
        }
        16 => format!("p_wait [imm={}]", rng.u32(0..16)),
        17 => format!("s126:{} = s_mov_b{} {mask}", target.mask_dwords(), target.wave_size()),
        18 => format!("v{a} = v_fma_f32 v{b}, v{c}, v{a}"),
        19 => format!("v{a} = v_mul_f32 s{scalar}, v{c}"),
        _ => format!("v{a} = v_add_f32 v{b}, v{c}"),
    }
}

fn program(rng: &mut Rng, target: &Target) -> String {
    let (mut text, blocks) = (String::new(), rng.u32(1..10));
    for block in 0..blocks {
        writeln!(text, "b{block}: [depth={}]", rng.u32(0..3)).unwrap();
        for _ in 0..rng.usize(0..12) * rng.usize(0..2) {
            writeln!(text, "{}", instruction(rng, target)).unwrap();
        }
        let (any, next) = (rng.u32(0..blocks), (block + 1) % blocks);
        text += &match rng.u32(0..8) {
            0 => "return\n".into(),
            1 => format!("jump b{any}\n"),
            2 | 3 => format!("jump b{next}\n"),
            4 => format!("branch s_cbranch_execz b{next} b{any}\n"),
            _ => format!("branch s_cbranch_scc1 b{any} b{next}\n"),
        };
    }
    text
}

#[test]
fn finished_code_has_no_faults() {
    let (mut rng, mut reused) = (Rng::with_seed(1), Finisher::default());
    reused.is_trusting = true;
    for name in [
        "gfx803",
        "gfx900",
        "gfx90a",
        "gfx942",
        "gfx950",
        "gfx1030",
        "gfx1100",
        "gfx1100-w64",
        "gfx1201",
        "gfx1201-w64",
    ] {
        let target = common::target(name);
        for _ in 0..200 {
            let text = program(&mut rng, &target);
            let code = common::finish_and_check(&target, &text);
            assert_eq!(reused.run(&mut common::function(&text), &target).unwrap().bytes, code, "{text}");
        }
    }
}

#[test]
fn random_bytes_are_checked_without_a_panic() {
    let mut rng = Rng::with_seed(2);
    for target in Target::all() {
        let found: usize = (0..200)
            .map(|_| {
                let bytes: Vec<u8> = std::iter::repeat_with(|| rng.u8(..)).take(256).collect();
                common::check_code(&target, &[&bytes]).iter().map(|finding| finding.to_string().len()).sum::<usize>()
            })
            .sum();
        assert!(found > 0);
    }
}
