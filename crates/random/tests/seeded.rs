//! A quick run of random kernels, and proof that such a run can fail.

use wavefold_isa::{Inst, Op, Traits, Unit};
use wavefold_object::CodeObject;
use wavefold_random::{Case, Judge, Machine, Symptom, shrink};

#[test]
fn random_kernels_give_the_results_of_the_host() {
    let machines = Machine::ALL.split(',').map(|name| name.parse::<Machine>().unwrap());
    let mut judge = Judge::default();
    for (seed, machine) in (0..360).zip(machines.cycle()) {
        judge.compiles_twice = seed % 5 == 0;
        if let Err(failure) = judge.judge(&Case::generate(seed, &machine.0), machine) {
            panic!("{failure}\nto shrink it: wavefold-random --seed {seed} --count 1 --mcpu {machine} --out-dir .");
        }
    }
}

/// Gives a wrong instruction of the same size, for those that it applies to.
type Fault = fn(Inst) -> Option<Inst>;

fn machine() -> Machine {
    "gfx942".parse().unwrap()
}

/// Changes the first instruction of the kernel that `fault` applies to, if there is one.
fn plant(mut object: CodeObject, fault: Fault) -> Option<CodeObject> {
    let (target, code) = (machine().0, object.kernels[0].code.clone());
    let code = object.image[code.start as usize..code.end as usize].as_chunks_mut().0;
    let (words, mut next): (Vec<u32>, _) = (code.iter().map(|word| u32::from_le_bytes(*word)).collect(), 0);
    loop {
        let decoded = wavefold_isa::decode(&target, &words[next..])?;
        if let Some(wrong) = fault(decoded.inst) {
            let mut encoded = Vec::new();
            wavefold_isa::encode(&target, &wrong, &mut encoded).unwrap();
            assert_eq!(encoded.len(), decoded.words);
            code[next..].iter_mut().zip(encoded).for_each(|(place, word)| *place = word.to_le_bytes());
            return Some(object);
        }
        next += decoded.words;
    }
}

/// What goes wrong with a case once one instruction has the fault. Without it, nothing does.
fn symptom(case: &Case, fault: Fault) -> Option<Symptom> {
    let compile = || Judge::default().compile(case, machine()).unwrap();
    let symptom = case.judge_code(&plant(compile(), fault)?).err()?.symptom;
    case.judge_code(&compile()).unwrap();
    Some(symptom)
}

/// The first case in which the fault has this symptom.
fn catch(fault: Fault, wanted: Symptom) -> Case {
    let mut cases = (0..200).map(|seed| Case::generate(seed, &machine().0));
    cases.find(|case| symptom(case, fault) == Some(wanted)).expect("the fault went unnoticed")
}

#[test]
fn a_wrong_selection_is_caught_and_shrunk() {
    let fault: Fault = |inst| (inst.op == Op::v_max_u32).then_some(Inst { op: Op::v_max_i32, ..inst });
    let still_fails = &mut |candidate: &Case| symptom(candidate, fault) == Some(Symptom::WrongResult);
    let ir = shrink(catch(fault, Symptom::WrongResult), still_fails).ir();
    assert!(ir.lines().count() < 50, "{ir}");
}

#[test]
fn a_copy_from_the_wrong_register_is_caught() {
    let fault: Fault = |mut inst| {
        let is_copy = inst.op == Op::v_mov_b32 && inst.srcs[0].is_vector();
        inst.srcs[0].value ^= 1;
        is_copy.then_some(inst)
    };
    catch(fault, Symptom::WrongResult);
}

#[test]
fn a_reload_from_the_wrong_slot_is_caught() {
    let fault: Fault = |inst| {
        let is_reload = inst.op.unit() == Unit::Scratch && inst.op.has(Traits::LOADS) && inst.srcs[0].is_none();
        is_reload.then(|| inst.with_imm(inst.imm ^ 4))
    };
    catch(fault, Symptom::WrongResult);
}

#[test]
fn a_wait_that_is_one_too_weak_is_caught() {
    catch(|inst| (inst.op == Op::s_waitcnt && inst.imm & 15 < 15).then(|| inst.with_imm(inst.imm + 1)), Symptom::Fault);
}

#[test]
fn a_missing_wait_state_is_caught() {
    catch(|inst| (inst.op == Op::s_nop && inst.imm > 0).then(|| inst.with_imm(inst.imm - 1)), Symptom::Hazard);
}
