//! Small functions that take an algorithm through every case of a kind, so that all it makes of them can be proved.

use std::fmt::Write;

use wavefold_isa::{Encoding, Op, Options, Target, Type};
use wavefold_mir::Function;

/// Each selection as a suffix of an operand, and as an instruction with its operand left out.
const SELECTIONS: [(&str, &str); 12] = [
    (".byte0", "v_and_b32 {}, 0xff"),
    (".byte1", "v_bfe_u32 {}, 8, 8"),
    (".byte2", "v_bfe_u32 {}, 16, 8"),
    (".byte3", "v_lshrrev_b32 24, {}"),
    (".word0", "v_and_b32 {}, 0xffff"),
    (".word1", "v_lshrrev_b32 16, {}"),
    (".byte0.sext", "v_bfe_i32 {}, 0, 8"),
    (".byte1.sext", "v_bfe_i32 {}, 8, 8"),
    (".byte2.sext", "v_bfe_i32 {}, 16, 8"),
    (".byte3.sext", "v_ashrrev_i32 24, {}"),
    (".word0.sext", "v_bfe_i32 {}, 0, 16"),
    (".word1.sext", "v_ashrrev_i32 16, {}"),
];

const FLOAT_PREDICATES: [&str; 14] =
    ["lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt"];

pub fn all(target: &Target) -> Vec<Function> {
    let bodies = [selections(target), truth_tables(), comparisons(target), clamps(target)].concat();
    bodies.iter().map(|body| function(body)).collect()
}

/// The body reads `%v0` to `%v2` and `%s3` to `%s5`, and its last instruction gives the result.
fn function(body: &str) -> Function {
    let result = body.lines().last().and_then(|line| line.split(['.', ' ']).next()).unwrap_or_default();
    format!("result {result} = v0\nb0:\n{body}").parse().expect("the samples are well formed")
}

/// A source selection, or an extraction, of each extraction; and each field of a result put into each place.
fn selections(target: &Target) -> Vec<String> {
    let mut bodies = Vec::new();
    for (_, inner) in SELECTIONS {
        let inner = inner.replace("{}", "%v0");
        for (view, outer) in SELECTIONS {
            let outer = outer.replace("{}", "%v6");
            bodies.push(format!("%v6 = {inner}\n%v7 = {outer}\n%v8 = v_max_u32 %v7, %v1"));
            if target.supports_encoding(Op::v_max_u32, Encoding::Sdwa) {
                bodies.push(format!("%v6 = {inner}\n%v8 = v_max_u32 %v6{view}, %v1"));
            }
        }
    }
    let results = ["", ".byte0", ".byte1", ".byte2.sext", ".word0.sext", ".word1"];
    let results = if target.supports_encoding(Op::v_max_u32, Encoding::Sdwa) { &results[..] } else { &results[..1] };
    for ((_, field), result) in SELECTIONS.iter().flat_map(|field| results.iter().map(move |result| (field, result))) {
        let start = format!("%v6{result} = v_max_u32 %v0, %v1\n%v7 = {}\n", field.replace("{}", "%v6"));
        for (shift, kept) in
            [(0, 0xffff_ff00u32), (8, 0xffff_00ff), (16, 0xff00_ffff), (24, 0xff_ffff), (16, 0xffff), (8, 0)]
        {
            bodies.push(format!(
                "{start}%v8 = v_lshlrev_b32 {shift}, %v7\n%v9 = v_and_b32 %v2, {kept}\n%v10 = v_or_b32 %v8, %v9"
            ));
        }
    }
    bodies
}

/// Each function of three values, written as a sum of products over xor, on each unit.
fn truth_tables() -> Vec<String> {
    let body = |(unit, first): (char, u32), products: u32| {
        let (mut body, mut next, mut sum) = (String::new(), 6, format!("{}", -((products & 1) as i32)));
        let mut gate = |name: &str, a: String, b: String| {
            next += 1;
            let _ = writeln!(body, "%{unit}{next} = {unit}_{name}_b32 {a}, {b}");
            format!("%{unit}{next}")
        };
        for factors in (1..8).filter(|factors| products >> factors & 1 == 1) {
            let inputs =
                (0..3).filter(|input| factors >> input & 1 == 1).map(|input| format!("%{unit}{}", first + input));
            let product = inputs.reduce(|a, b| gate("and", a, b)).unwrap_or_default();
            sum = gate("xor", sum, product);
        }
        body
    };
    [('v', 0), ('s', 3)].into_iter().flat_map(|unit| (2..256).map(move |products| body(unit, products))).collect()
}

/// Each comparison inverted, and each float predicate joined with each other one and with tests for NaN.
fn comparisons(target: &Target) -> Vec<String> {
    let (dwords, bits) = (target.mask_dwords(), target.wave_size());
    let mut bodies = Vec::new();
    for op in
        Op::all().iter().filter(|&&op| target.supports(op) && op.inverse().is_some() && op.name().starts_with("v_cmp_"))
    {
        let size = op.info().srcs[0].dwords();
        bodies.push(format!(
            "%s6:{dwords} = {op} %v0:{size}, %v10:{size}\n%s8:{dwords} = s_xor_b{bits} %s6:{dwords}, -1:{dwords}"
        ));
    }
    let tests = [
        "u_f32 %v0, %v0",
        "o_f32 %v0.neg, 0",
        "u_f32 %v1, %v1",
        "o_f32 %v1, %v0",
        "neq_f32 %v1, %v1",
        "lt_f32 %v1, %v0",
    ];
    let firsts = FLOAT_PREDICATES
        .iter()
        .flat_map(|name| ["%v0, %v1", "%v0, 0", "%v0, %v0"].map(|pair| format!("{name}_f32 {pair}")));
    for (first, second) in firsts.flat_map(|first| tests.map(|second| (first.clone(), second))) {
        bodies.extend(["and", "or"].map(|gate| {
            let compares = format!("%s6:{dwords} = v_cmp_{first}\n%s8:{dwords} = v_cmp_{second}");
            format!("{compares}\n%s10:{dwords} = s_{gate}_b{bits} %s6:{dwords}, %s8:{dwords}")
        }));
    }
    bodies
}

/// Each single-precision instruction that has `clamp`, clamped.
fn clamps(target: &Target) -> Vec<String> {
    let number = if target.supports(Op::v_max_f32) { "" } else { "_num" };
    let takes_dwords =
        |op: &Op| op.info().srcs.iter().all(|ty| matches!(ty, Type::None | Type::F32 | Type::F16 | Type::B32));
    let has_clamp = |op: &&Op| {
        target.form(**op).has(Options::CLAMP) && op.info().defs == [Type::F32, Type::None] && takes_dwords(op)
    };
    let body = |op: &Op| {
        let sources = ["%v0", "%v1", "%v2"][..op.info().srcs.iter().filter(|&&ty| ty != Type::None).count()].join(", ");
        format!("%v6 = {op} {sources}\n%v7 = v_max{number}_f32 %v6, 0\n%v8 = v_min{number}_f32 %v7, 0x3f800000")
    };
    Op::all().iter().filter(has_clamp).filter(|op| crate::tables::has_meaning(target, **op)).map(body).collect()
}
