//! Random straight-line functions compute the same after folding, and each instruction then has an encoding.

use std::collections::HashMap;

use wavefold_fold::rules::{self, Range, Rule, Stage, Term};
use wavefold_fold::{Folder, hardware_op, negation};
use wavefold_isa::{Flags, Inst, Isa, Kind, Op, Operand, Target, Type, Unit};
use wavefold_mir::{Block, Exit, Function, Pinned, Text, verify};
use wavefold_semantics::{Format, Input, Mode, Number, Numbers, evaluate};

const SEEDS: u64 = 600;
const INPUTS: u32 = 6;
const CONSTANTS: [u32; 24] = [
    0,
    1,
    2,
    3,
    7,
    8,
    8,
    16,
    16,
    24,
    31,
    0x7f,
    0xff,
    0xff,
    0xffff,
    0xff00,
    0xffff_0000,
    0xffff_00ff,
    0x3fc,
    0x8000,
    0x8000_0000,
    0x7fff_ffff,
    0x3f80_0000,
    0xffff_ffff,
];
const VECTOR_OPS: [Op; 22] = {
    use Op::*;
    [
        v_and_b32,
        v_and_b32,
        v_and_b32,
        v_or_b32,
        v_or_b32,
        v_xor_b32,
        v_xor_b32,
        v_add_u32,
        v_add_u32,
        v_add_u32,
        v_sub_u32,
        v_mul_u32_u24,
        v_mul_i32_i24,
        v_max_u32,
        v_min_i32,
        v_mul_f32,
        v_add_f32,
        v_cvt_f32_f16,
        v_cvt_f32_u32,
        v_pk_add_u16,
        v_pk_mul_f16,
        v_alignbit_b32,
    ]
};
const SCALAR_OPS: [Op; 6] = [Op::s_and_b32, Op::s_or_b32, Op::s_xor_b32, Op::s_add_u32, Op::s_lshr_b32, Op::s_lshl_b32];

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 32) as usize % limit
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    fn dword(&mut self) -> u32 {
        u32::from_le_bytes([(); 4].map(|()| {
            let any = self.below(256) as u8;
            self.pick(&[0, 0x7f, 0x80, 0xff, any, any, any])
        }))
    }
}

struct Writer {
    random: Random,
    target: Target,
    function: Function,
    values: Vec<Operand>,
}

impl Writer {
    fn has(&self, op: Op) -> bool {
        self.target.supports(hardware_op(&self.target, op))
    }

    /// A recent value more often than an old one.
    fn value(&mut self, is_scalar: bool) -> Operand {
        let values: Vec<_> = self.values.iter().copied().filter(|value| value.is_scalar() == is_scalar).collect();
        let recent = self.random.pick(&[1, 2, 4, values.len()]).min(values.len());
        self.random.pick(&values[values.len() - recent..])
    }

    fn source(&mut self, is_scalar: bool) -> Operand {
        match self.random.below(8) {
            0 | 1 => Operand::constant(self.random.pick(&CONSTANTS)),
            choice => self.value(is_scalar || choice == 2),
        }
    }

    fn emit(&mut self, op: Op, sources: &[Operand]) -> Operand {
        let def = match op.info().defs[0] {
            Type::Mask => self.function.new_register(Kind::VirtualScalar, self.target.mask_dwords()),
            _ if op.unit() == Unit::Scalar => self.function.new_register(Kind::VirtualScalar, 1),
            _ => self.function.new_register(Kind::VirtualVector, 1),
        };
        let mut inst = Inst::new(op, &[def], sources);
        for (source, ty) in inst.srcs.iter_mut().zip(op.info().srcs) {
            source.value &= if source.is_constant() && ty.is_16_bit() { 0xffff } else { u32::MAX };
        }
        self.function.insts.push(inst);
        def
    }

    fn field(&mut self, from: Operand, first: u32, range: Range) -> Operand {
        let width = 8 * range.bytes as u32;
        let shifted = if first == 0 { from } else { self.emit(Op::v_lshrrev_b32, &[Operand::constant(first), from]) };
        match range.is_signed {
            true => self.emit(Op::v_bfe_i32, &[shifted, Operand::constant(0), Operand::constant(width)]),
            false => self.emit(Op::v_and_b32, &[shifted, Operand::constant((1 << width) - 1)]),
        }
    }

    fn any_field(&mut self, from: Operand) -> Operand {
        let range = Range { bytes: self.random.pick(&[1, 1, 2]), is_signed: self.random.below(3) == 0 };
        let first = 8 * self.random.below(4) as u32;
        self.field(from, first, range)
    }

    /// Writes a pattern out, for the lane that starts at bit `first`. Equal terms become one value.
    fn term(
        &mut self,
        term: &Term,
        ty: Type,
        bound: &[Operand; 6],
        first: u32,
        made: &mut HashMap<String, Operand>,
    ) -> Operand {
        if let Some(&value) = made.get(&term.to_string()) {
            return value;
        }
        let value = match *term {
            Term::Variable(_) if ty == Type::Mask => {
                let sources = [self.value(false), self.source(false)];
                self.emit(Op::v_cmp_lt_u32, &sources)
            }
            Term::Variable(number) if bound[number].is_constant() => Operand::constant(bound[number].value >> first),
            Term::Variable(number) if first != 0 => {
                self.emit(Op::v_lshrrev_b32, &[Operand::constant(first), bound[number]])
            }
            Term::Variable(number) | Term::Constant(number) => bound[number],
            Term::Number(bits) => Operand::constant(bits),
            Term::Within(range, variable @ &Term::Variable(number)) => {
                let field =
                    if bound[number].is_vector() { self.field(bound[number], first, range) } else { bound[number] };
                made.insert(variable.to_string(), field);
                field
            }
            Term::ByteOf(&Term::Variable(number)) => {
                self.emit(Op::v_lshrrev_b32, &[Operand::constant(first), bound[number]])
            }
            Term::ByteOf(inner) | Term::Within(_, &Term::ByteOf(inner)) => {
                let whole = self.term(inner, ty, bound, 0, &mut HashMap::new());
                self.field(whole, first, Range { bytes: 1, is_signed: false })
            }
            Term::Negated(inner) => {
                let mut value = self.term(inner, ty, bound, first, made);
                value.view.modifiers = negation(ty);
                value
            }
            Term::Clamped(inner) => {
                let value = self.term(inner, ty, bound, first, made);
                self.function.insts.last_mut().unwrap().flags |= Flags::CLAMP;
                value
            }
            Term::Apply(op, terms) => {
                let mut sources: Vec<_> = terms
                    .iter()
                    .zip(op.info().srcs)
                    .map(|(term, ty)| self.term(term, ty, bound, first, made))
                    .collect();
                if op.commuted() == Some(op) && self.random.below(2) == 0 {
                    sources.swap(0, 1);
                }
                self.emit(op, &sources)
            }
            _ => unreachable!("{term} is no pattern"),
        };
        made.insert(term.to_string(), value);
        value
    }

    fn instance(&mut self, rule: &Rule) -> Option<Operand> {
        let ops = rule.pattern.parts().into_iter().filter_map(|part| part.opcode()).collect::<Vec<_>>();
        let is_scalar = ops[0].unit() == Unit::Scalar;
        let fits =
            |op: &Op| self.has(*op) && op.info().defs[0].dwords() <= 1 && (op.unit() == Unit::Scalar) == is_scalar;
        let has_half_inside = ops[0].info().defs[0] != Type::F16 && ops.iter().any(|op| op.info().defs[0] == Type::F16);
        if !ops.iter().all(fits) || ops[0].info().defs[0] == Type::Mask || has_half_inside {
            return None;
        }
        let bound = [0, 1, 2, 3, 4, 5].map(|number| match number {
            4.. => Operand::constant(self.random.pick(&CONSTANTS)),
            1 | 2 if self.random.below(4) == 0 => {
                Operand::constant(self.random.pick(&[0x1_0001, 0x0102_8004, 0xffff_0000]))
            }
            _ => self.value(is_scalar),
        });
        let mut lane = |first| self.term(&rule.pattern, Type::B32, &bound, first, &mut HashMap::new());
        let (lanes, selectors): (Vec<_>, _) = match rule.stage {
            Stage::Lanes(1) => ([0, 8, 16, 24].map(lane).into(), 0x0c0c_0400),
            Stage::Lanes(_) => ([0, 16].map(lane).into(), 0x0504_0100),
            _ if ops[0].info().defs[0].is_16_bit() => (vec![lane(0), Operand::constant(0)], 0x0504_0100),
            _ => return Some(lane(0)),
        };
        let pairs: Vec<_> = lanes
            .chunks(2)
            .map(|pair| self.emit(Op::v_perm_b32, &[pair[1], pair[0], Operand::constant(selectors)]))
            .collect();
        Some(if let [low, high] = pairs[..] {
            self.emit(Op::v_perm_b32, &[high, low, Operand::constant(0x0504_0100)])
        } else {
            pairs[0]
        })
    }

    fn dot_product(&mut self) -> Operand {
        let range = Range { bytes: self.random.pick(&[1, 1, 2]), is_signed: self.random.below(2) == 0 };
        let (a, b, kind) = (self.value(false), self.value(false), self.random.below(4));
        let mut sum = self.source(false);
        for first in (0..32).step_by(8 * range.bytes).skip(self.random.below(2)) {
            let (a, b) = (self.field(a, first, range), self.field(b, first, range));
            let product = if range.is_signed { Op::v_mul_i32_i24 } else { Op::v_mul_u32_u24 };
            let constant = Operand::constant(self.random.pick(&CONSTANTS));
            let term = match kind {
                0 => a,
                1 => self.emit(product, &[a, b]),
                2 => self.emit(product, &[a, constant]),
                _ => self.emit(Op::v_sad_u32, &[a, b, Operand::constant(0)]),
            };
            sum = self.emit(Op::v_add_u32, &[sum, term]);
        }
        sum
    }

    fn nibbles(&mut self, from: Operand) -> Operand {
        let (start, mut result) = (self.random.pick(&[0, 4]), self.value(false));
        for first in (start..32).step_by(8) {
            let shifted = self.emit(Op::v_lshrrev_b32, &[Operand::constant(first), from]);
            let nibble = self.emit(Op::v_and_b32, &[shifted, Operand::constant(15)]);
            let op = self.random.pick(&[Op::v_sub_u32, Op::v_xor_b32, Op::v_mul_u32_u24]);
            result = self.emit(op, &[nibble, result]);
        }
        result
    }

    fn step(&mut self, rules: &[&Rule]) -> Option<Operand> {
        let choice = self.random.below(20);
        let [a, b, c] = [self.value(choice < 2), self.source(choice < 2), self.source(false)];
        let (op, sources) = match choice {
            0 | 1 => (self.random.pick(&SCALAR_OPS), [a, b, c]),
            2..5 => return Some(self.any_field(a)),
            5 | 6 => {
                let rule = self.random.pick(rules);
                return self.instance(rule);
            }
            7 => return Some(self.dot_product()),
            12 => return Some(self.nibbles(a)),
            8 | 9 => {
                let amount = Operand::constant(self.random.pick(&[3, 8, 16, 24]));
                (self.random.pick(&[Op::v_lshlrev_b32, Op::v_lshrrev_b32, Op::v_ashrrev_i32]), [amount, a, c])
            }
            10 => (
                Op::v_perm_b32,
                [a, b, Operand::constant(u32::from_le_bytes([(); 4].map(|()| self.random.below(14) as u8)))],
            ),
            11 => (Op::v_cndmask_b32, [a, b, self.emit(Op::v_cmp_gt_i32, &[b, c])]),
            _ => (self.random.pick(&VECTOR_OPS), [a, b, c]),
        };
        let count = op.info().srcs.iter().filter(|&&ty| ty != Type::None).count();
        self.has(op).then(|| self.emit(op, &sources[..count]))
    }
}

fn random_function(seed: u64, target: Target, rules: &[&Rule]) -> Function {
    let mut writer = Writer { random: Random(seed), target, function: Function::default(), values: Vec::new() };
    let pinned = |value: Operand, number| Pinned {
        value,
        register: Operand::new(if value.is_scalar() { Kind::Sgpr } else { Kind::Vgpr }, number, 1),
    };
    for number in 0..INPUTS {
        let value = writer.function.new_register(if number < 2 { Kind::VirtualScalar } else { Kind::VirtualVector }, 1);
        writer.function.params.push(pinned(value, number));
        writer.values.push(value);
    }
    for _ in 0..1 + writer.random.below(20) {
        let value = writer.step(rules);
        writer.values.extend(value);
    }
    let results = [*writer.values.last().unwrap(), writer.value(false), writer.value(true)];
    let mut function = writer.function;
    function.results = results.into_iter().zip(0..).map(|(value, number)| pinned(value, number)).collect();
    function.float_mode.keeps_f32_denormals = !seed.is_multiple_of(5);
    let insts = 0..function.insts.len() as u32;
    function.blocks.push(Block {
        phis: 0..0,
        insts,
        exit: Exit::Return,
        lane_predecessors: Default::default(),
        is_wave_block: false,
        loop_depth: 0,
    });
    function
}

/// The results, unless a NaN arises, whose bits are not to be relied on.
fn run(function: &Function, target: &Target, inputs: &[u32]) -> Option<Vec<u32>> {
    let mut registers = inputs.to_vec();
    registers.resize(function.known_zero.len(), 0xdead_beef);
    let mode = Mode::new(function.float_mode.keeps_f32_denormals, true);
    for inst in &function.insts {
        let value = |source: Operand| if source.is_virtual() { registers[source.value as usize] } else { source.value };
        let read = |input, width| {
            Number::new(width, value(inst.srcs[if let Input::Source(slot) = input { slot } else { Inst::TIED }]).into())
        };
        let results = match inst.op {
            Op::p_copy => [Some(read(Input::Source(0), 32)), None],
            _ => evaluate(&Numbers, target, mode, inst, &read).unwrap().defs,
        };
        let bits = results[0]?.bits;
        let is_nan = match inst.op.info().defs[0] {
            Type::F32 => Format::F32.decode(bits).is_nan(),
            Type::F16 | Type::PackedF16 => {
                [bits & 0xffff, bits >> 16].iter().any(|&half| Format::F16.decode(half).is_nan())
            }
            _ => false,
        };
        if is_nan {
            return None;
        }
        for (def, result) in inst.defs.iter().zip(results).filter(|(def, _)| def.is_virtual()) {
            registers[def.value as usize] = result?.bits as u32;
        }
    }
    Some(function.results.iter().map(|result| registers[result.value.value as usize]).collect())
}

#[test]
fn folding_keeps_values_and_leaves_encodable_instructions() {
    let (rules, mut folder, mut compared): (Vec<_>, _, _) = (rules::all().collect(), Folder::default(), 0);
    for (seed, isa) in (0..SEEDS).flat_map(|seed| Isa::ALL.map(|isa| (seed * 9 + isa as u64, isa))) {
        let target = Target::from_name(isa.name()).unwrap();
        let before = random_function(seed, target, &rules);
        let mut after = before.clone();
        folder.run(&mut after, &target);
        let story = || format!("seed {seed} on {}:\n{before}\n{after}", target.name());
        verify(&after, &target).unwrap_or_else(|error| panic!("{error}: {}", story()));
        for inst in after.insts.iter().filter(|inst| inst.op != Op::p_copy) {
            assert!(target.best_encoding(inst).is_some(), "{} has no encoding: {}", Text(inst), story());
        }
        let mut random = Random(seed);
        for _ in 0..8 {
            let inputs = [(); INPUTS as usize].map(|()| random.dword());
            if let Some((expected, found)) = run(&before, &target, &inputs).zip(run(&after, &target, &inputs)) {
                assert_eq!(found, expected, "for {inputs:x?}, {}", story());
                compared += 1;
            }
        }
    }
    assert!(compared > SEEDS * 9 * 4);
}
