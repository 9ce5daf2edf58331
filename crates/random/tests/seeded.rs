//! A quick run of random kernels, and proof that such a run can fail.

use wavefold_isa::{Inst, Op, Target};
use wavefold_object::CodeObject;
use wavefold_random::{Machine, Program, Symptom, judge, shrink, with_wavefold};

#[test]
fn random_kernels_give_the_results_of_the_host() {
    let machines = Machine::ALL.split(',').map(|name| name.parse::<Machine>().unwrap());
    let mut compile = with_wavefold();
    for (seed, machine) in (0..360).zip(machines.cycle()) {
        if let Err(failure) = judge(&Program::generate(seed, machine.0.wave_size()), machine, &mut compile) {
            panic!("{failure}\nto shrink it: wavefold-random --seed {seed} --count 1 --mcpu {machine} --out-dir .");
        }
    }
}

type Fault = fn(Inst) -> Option<Inst>;

/// Changes each instruction of a code object for which `fault` gives another of the same size.
fn plant(object: &mut CodeObject, target: &Target, fault: Fault) {
    let code = object.kernels[0].code.clone();
    let code = &mut object.image[code.start as usize..code.end as usize];
    let mut words: Vec<u32> = code.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect();
    let mut next = 0;
    while let Some(decoded) = wavefold_isa::decode(target, &words[next..]) {
        let mut encoded = Vec::new();
        if let Some(wrong) = fault(decoded.inst) {
            wavefold_isa::encode(target, &wrong, &mut encoded).unwrap();
            words[next..][..decoded.words].copy_from_slice(&encoded);
        }
        next += decoded.words;
    }
    code.as_chunks_mut().0.iter_mut().zip(words).for_each(|(place, word)| *place = word.to_le_bytes());
}

/// What goes wrong with a program's code once the fault is in it.
fn symptom(program: &Program, fault: Fault) -> Option<Symptom> {
    let mut faulty = |ir: &str, machine: Machine| {
        let mut object = with_wavefold()(ir, machine)?;
        plant(&mut object, &machine.0, fault);
        Ok(object)
    };
    judge(program, "gfx942".parse().unwrap(), &mut faulty).err().map(|failure| failure.symptom)
}

/// The first kernel on which the fault shows.
fn catch(fault: Fault) -> (Symptom, Program) {
    let mut programs = (0..100).map(|seed| Program::generate(seed, 64));
    programs.find_map(|program| Some((symptom(&program, fault)?, program))).expect("the fault went unnoticed")
}

#[test]
fn a_wrong_selection_is_caught_and_shrunk() {
    let fault: Fault = |inst| (inst.op == Op::v_max_u32).then_some(Inst { op: Op::v_max_i32, ..inst });
    let (found, program) = catch(fault);
    assert_eq!(found, Symptom::WrongResult);
    let ir = shrink(program, &mut |candidate| symptom(candidate, fault) == Some(found)).ir();
    assert!(ir.lines().count() < 50, "{ir}");
}

#[test]
fn a_copy_from_the_wrong_register_is_caught() {
    let (symptom, _) = catch(|mut inst| {
        let is_copy = inst.op == Op::v_mov_b32 && inst.srcs[0].is_vector();
        inst.srcs[0].value ^= 1;
        is_copy.then_some(inst)
    });
    assert!(matches!(symptom, Symptom::WrongResult | Symptom::Fault));
}

#[test]
fn a_wait_that_is_one_too_weak_is_caught() {
    let (symptom, _) =
        catch(|inst| (inst.op == Op::s_waitcnt && inst.imm & 15 < 15).then(|| inst.with_imm(inst.imm + 1)));
    assert_eq!(symptom, Symptom::Fault);
}
