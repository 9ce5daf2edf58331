//! Bad launches and bad code give errors, never panics.

use wavefold_emulator::{Argument, Emulator, Launch, Options};
use wavefold_isa::{Isa, Op, Target};
use wavefold_object::{Descriptor, Field};

use crate::launches::run_with_buffer;
use crate::{kernel, launch};

#[test]
fn a_launch_that_does_not_fit_the_kernel_is_refused() {
    let object = kernel("gfx942", "");
    let good = Launch { kernel: "test", grid: [1; 3], block: [1; 3], dynamic_lds: 0 };
    for (launch, mut arguments, words) in [
        (Launch { kernel: "other", ..good }, vec![Argument::Null], "no kernel `other`"),
        (Launch { grid: [1, 0, 1], ..good }, vec![Argument::Null], "at least 1"),
        (Launch { block: [u32::MAX; 3], ..good }, vec![Argument::Null], "the kernel allows 256"),
        (Launch { grid: [u32::MAX; 3], block: [2; 3], ..good }, vec![Argument::Null], "2^32 work-items"),
        (Launch { grid: [u32::MAX; 3], ..good }, vec![Argument::Null], "more waves than the limit"),
        (Launch { dynamic_lds: u32::MAX, ..good }, vec![Argument::Null], "bytes of LDS, and gfx942 has 65536"),
        (good, vec![], "takes 1 arguments"),
        (good, vec![Argument::Value(&[0; 4])], "argument 0 has 8 bytes"),
    ] {
        let error =
            Emulator::new(&object).unwrap().launch(&launch, &mut arguments, &mut Options::default()).unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[test]
fn a_bad_buffer_is_refused() {
    for (fields, words) in [
        (r#""size": 18446744073709551615"#, "which is the limit"),
        (r#""size": 1, "init": {"hex": "0102"}"#, "more contents than its size"),
        (r#""size": 1, "init": {"hex": "0"}"#, "not a valid launch file"),
        (r#""size": 1, "expcet": {"hex": "00"}"#, "unknown field `expcet`"),
        (r#""size": 1, "expect": {"file": "absent.bin"}"#, "cannot read absent.bin"),
    ] {
        let error = run_with_buffer(fields).unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
}

fn limited() -> Options<'static> {
    Options { instruction_limit: 200, counts_cycles: true, ..Options::default() }
}

#[test]
fn random_code_ends_or_faults() {
    let mut rng = fastrand::Rng::with_seed(1);
    for chip in Isa::ALL.map(Isa::name) {
        let (target, mut object) = (Target::from_name(chip).unwrap(), kernel(chip, &"s_nop 0\n".repeat(4)));
        let start = object.kernels[0].code.start as usize + 16;
        let mut reached = std::collections::HashSet::<Op>::new();
        for _ in 0..ROUNDS {
            // Sparse bits name low registers, which exist, more often.
            let words = [
                rng.u32(..) & (rng.u32(..) | 0xffff_ff00 << rng.u32(..16)),
                rng.u32(..) & rng.u32(..),
                rng.u32(..) & rng.u32(..),
                0,
            ];
            let Some(decoded) = wavefold_isa::decode(&target, &words) else { continue };
            let nop = object.image[start + 16..start + 20].to_vec();
            for (index, place) in object.image[start..start + 16].chunks_mut(4).enumerate() {
                place.copy_from_slice(&if index < decoded.words {
                    words[index].to_le_bytes().into()
                } else {
                    nop.clone()
                });
            }
            if launch(&object, 1, 3, &mut [0; 4], &mut limited()).is_ok() {
                reached.insert(decoded.inst.op);
            }
        }
        assert!(reached.len() > 100, "{chip}: {}", reached.len());
    }
}

const ROUNDS: u32 = 4000;

#[test]
fn a_random_descriptor_ends_or_is_refused() {
    let mut rng = fastrand::Rng::with_seed(2);
    for chip in ["gfx900", "gfx942", "gfx1201"] {
        let mut object = kernel(chip, "v_mov_b32 v3, v2");
        let original: Descriptor = object.kernels[0].descriptor;
        let outcomes = (0..500).map(|_| {
            object.kernels[0].descriptor = original;
            for _ in 0..6 {
                let field = Field::ALL[rng.usize(..Field::ALL.len())];
                object.kernels[0].descriptor.set(field, rng.u32(..=field.max()));
            }
            launch(&object, 2, 70, &mut [], &mut limited()).is_ok()
        });
        assert!((50..500).contains(&outcomes.filter(|&has_ended| has_ended).count()));
    }
}
