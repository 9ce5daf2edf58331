//! Seeded tests on random bytes and on damaged text.

use fastrand::Rng;
use wavefold_asm::{Options, assemble, disassemble, disassemble_bytes, recover_references};
use wavefold_isa::syntax::needs_half_names;
use wavefold_isa::{Feature, Isa, Kind, MAX_WORDS, Slot, Target, decode};
use wavefold_object::{Object, Section};

use crate::objects::KERNEL;
use crate::{object, target};

const ROUNDS: usize = 3000;

fn targets() -> impl Iterator<Item = Target> {
    Isa::ALL
        .into_iter()
        .map(Isa::name)
        .chain(["gfx1100 +wavefrontsize64,-real-true16", "gfx1201 +real-true16"])
        .map(target)
}

/// The top of the first dword, with format and opcode, is random. Other bits are sparse, since most fields are unused.
fn random_words(random: &mut Rng) -> [u32; MAX_WORDS] {
    let thinning = random.usize(..4);
    let mut words = [0; MAX_WORDS].map(|_| (0..=thinning).fold(u32::MAX, |word, _| word & random.u32(..)));
    words[0] |= random.u32(..) & [0xffff_0000, 0xfc00_0000][random.usize(..2)];
    // The markers of SDWA and DPP, and vector registers as the sources of VOP3.
    let (index, marker) = (random.usize(..2), [0xf9, 0xfa, 0xe9, 0x100][random.usize(..4)]);
    if random.usize(..3) == 0 {
        words[index] = words[index] & !0x1ff | marker;
    }
    words
}

/// Valid instructions, each with its own encoding.
fn random_code(target: &Target) -> Vec<Vec<u32>> {
    let mut random = Rng::with_seed(target.elf_flags().into());
    let encoded = |words: [u32; MAX_WORDS]| {
        let mut out = Vec::new();
        decode(target, &words)?.encode(target, &mut out).ok().map(|()| out)
    };
    let code = Vec::from_iter((0..ROUNDS).filter_map(|_| encoded(random_words(&mut random))));
    assert!(code.len() > ROUNDS / 8, "{target:?} has only {}", code.len());
    code
}

#[test]
fn decoding_then_encoding_is_the_identity() {
    for target in targets() {
        for words in random_code(&target) {
            let (decoded, mut again) =
                (decode(&target, &words).unwrap_or_else(|| panic!("{target:?} {words:x?}")), Vec::new());
            decoded.encode(&target, &mut again).unwrap();
            assert_eq!((decoded.words, &again), (words.len(), &words), "{target:?} {}", decoded.display(&target));
            assert_eq!(decode(&target, &words[..words.len() - 1]), None);
        }
    }
}

#[test]
fn any_bytes_print_as_text_that_assembles_back() {
    for target in targets() {
        let mut random = Rng::with_seed(1);
        let noise = (0..ROUNDS / 4).map(|_| random_words(&mut random).to_vec());
        let (mut bytes, mut text) = (Vec::new(), String::new());
        for words in random_code(&target).into_iter().chain(noise) {
            let (piece, mut lines) = (Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())), String::new());
            disassemble_bytes(&target, &piece, &mut lines);
            // Without `real-true16`, some halves have no spelling that the assembler reads.
            let needs_names =
                |start| decode(&target, &words[start..]).is_some_and(|found| needs_half_names(&target, &found.inst));
            if target.has(Feature::HalfRegisterNames) || !(0..words.len()).any(needs_names) {
                bytes.extend(piece);
                text += &lines;
            }
        }
        let assembled =
            assemble(&text, &Options::new(target)).object.unwrap_or_else(|errors| panic!("{target:?} {errors:#?}"));
        assert!(assembled[Section::Text].bytes == bytes, "{target:?}");
    }
}

#[test]
fn any_operands_can_be_validated_and_printed() {
    let kinds = [
        Kind::None,
        Kind::VirtualScalar,
        Kind::VirtualVector,
        Kind::Undef,
        Kind::Const,
        Kind::ConstHigh,
        Kind::Sgpr,
        Kind::Agpr,
    ];
    for target in targets() {
        let mut random = Rng::with_seed(2);
        for words in random_code(&target) {
            let mut inst = decode(&target, &words).unwrap().inst;
            let operand = &mut inst[Slot::ALL[random.usize(..6)]];
            (operand.kind, operand.value) = (kinds[random.usize(..kinds.len())], random.u32(..) >> random.u32(..32));
            inst.control ^= 1 << random.u32(..32);
            assert_eq!(target.best_encoding(&inst).is_none(), target.encodings(&inst).is_empty());
            assert!(!inst.display(&target).to_string().is_empty());
        }
    }
}

#[test]
fn damaged_text_is_refused_or_assembled() {
    let source = format!(
        "{KERNEL}.text\n.macro m a, b=2\n.rept \\b\nv_add_f32 v[\\a], -|1.0|, v2 clamp\n.endr\n.endm\nm 3\ns_waitcnt vmcnt(1)\n"
    );
    let (mut random, mut refused) = (Rng::with_seed(3), 0);
    let pieces = [
        "",
        "é",
        "\"",
        "'",
        "\\",
        "(",
        "[",
        "]",
        ":",
        ",",
        "-",
        ".",
        "@",
        "\n",
        "/*",
        "99999999999999999999",
        "-1",
        "\0",
    ];
    for _ in 0..ROUNDS / 2 {
        let mut text = source.clone();
        let start = random.usize(..text.len() - 3);
        text.replace_range(start..start + random.usize(..3), pieces[random.usize(..pieces.len())]);
        match assemble(&text, &Options::new(target("gfx942"))).object {
            Ok(object) => drop((object.link(&mut Vec::new()), disassemble(&object))),
            Err(errors) => refused += usize::from(errors.iter().all(|error| !error.to_string().is_empty())),
        }
    }
    assert!(refused > ROUNDS / 4);
}

#[test]
fn damaged_objects_are_refused_or_printed() {
    let (mut file, mut random, mut printed) = (Vec::new(), Rng::with_seed(4), 0);
    object("gfx942", KERNEL).link(&mut file).unwrap();
    for _ in 0..ROUNDS / 2 {
        let mut damaged = file.clone();
        damaged[random.usize(..file.len())] = random.u8(..);
        if let Ok((mut object, layout)) = Object::read(&damaged) {
            layout.inspect(|layout| recover_references(&mut object, layout));
            printed += usize::from(disassemble(&object).is_ok());
        }
    }
    assert!(printed > ROUNDS / 4);
}
