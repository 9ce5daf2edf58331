//! Runs one work-item of a kernel that uses integers and pointers only.

use wavefold_ir::{BlockId, Flags, Function, Inst, Kind, Module, Op, Type, Value, space};

use crate::generator::REGION_BYTES;

/// The lanes of a vector, or the leaves of an aggregate of scalars.
type Lanes = Vec<u64>;

struct Machine<'a> {
    module: &'a Module,
    /// By address space. A flat address is the space times 2^32 plus an offset, and so is a global one.
    memory: [Vec<u8>; 6],
    is_written: Vec<bool>,
}

/// Gives global memory as the kernel leaves it. Its second and third pointers overlap.
pub fn run(module: &Module, seed: u64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    let memory = [0, 3, 0, 1, 0, 0].map(|regions| (0..regions * REGION_BYTES).map(|_| random.u8(..)).collect());
    let mut machine = Machine { module, memory, is_written: vec![false; 3 * REGION_BYTES as usize] };
    let pointers = [0, REGION_BYTES, REGION_BYTES + 8].map(|offset| vec![1 << 32 | u64::from(offset)]);
    let kernel = module.functions.iter().find(|function| function.is_kernel).unwrap();
    machine.call(kernel, [&pointers[..], &[vec![random.u32(..).into()]]].concat());
    machine.memory[space::GLOBAL as usize].clone()
}

fn to_bytes(lanes: &[u64], ty: Type) -> Vec<u8> {
    lanes.iter().flat_map(|lane| lane.to_le_bytes().into_iter().take(ty.element().stored_bytes() as usize)).collect()
}

fn from_bytes(bytes: &[u8], ty: Type) -> Lanes {
    let lanes = bytes.chunks(ty.element().stored_bytes() as usize);
    lanes.map(|lane| wrap(ty, lane.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)))).collect()
}

fn wrap(ty: Type, bits: u64) -> u64 {
    Inst::constant(ty, bits).constant_bits()
}

impl Machine<'_> {
    fn bytes(&mut self, pointer: Type, address: u64, len: usize, is_write: bool) -> &mut [u8] {
        let space = if pointer.detail == space::FLAT { (address >> 32) as u16 } else { pointer.detail };
        assert!(pointer.bits() == 32 || u64::from(space) == address >> 32, "a pointer is in the wrong space");
        let range = address as u32 as usize..address as u32 as usize + len;
        if is_write && space == space::GLOBAL {
            self.is_written[range.clone()].fill(true);
        }
        &mut self.memory[space as usize][range]
    }

    fn leaves(&self, ty: Type) -> Vec<(Type, u32)> {
        if ty.kind == Kind::Aggregate {
            self.module.aggregates[ty.detail as usize].leaves.clone()
        } else {
            vec![(ty, 0)]
        }
    }

    fn allocate(&mut self, bytes: usize) -> u64 {
        let frame = &mut self.memory[space::PRIVATE as usize];
        let start = frame.len().next_multiple_of(16);
        frame.resize(start + bytes, 0xcc);
        start as u64
    }

    fn call(&mut self, function: &Function, mut values: Vec<Lanes>) -> Lanes {
        values.resize(function.insts.len(), Vec::new());
        let (mut from, mut block) = (BlockId(0), BlockId(0));
        loop {
            let phis = function.phis(block);
            let source = |&phi: &Value| function.incoming(&function[phi]).find(|edge| edge.0 == from).unwrap().1;
            let incoming: Vec<Lanes> = phis.iter().map(|phi| self.get(function, &values, source(phi))).collect();
            phis.iter().zip(incoming).for_each(|(phi, lanes)| values[phi.0 as usize] = lanes);
            let [body @ .., last] = &function.block(block)[phis.len()..] else { unreachable!() };
            for &value in body {
                if function[value].op != Op::Alloca || values[value.0 as usize].is_empty() {
                    values[value.0 as usize] = self.execute(function, &values, &function[value]);
                }
            }
            let last = &function[*last];
            let first =
                if last.direct_operands() == 1 { self.get(function, &values, last.value(0)) } else { Vec::new() };
            from = block;
            block = match last.op {
                Op::Jump => BlockId(last.args[0]),
                Op::Branch => BlockId(last.args[2 - first[0] as usize]),
                Op::Switch => {
                    let case = function.cases(last).find(|&(case, _)| function.constant(case) == Some(first[0]));
                    case.map_or(BlockId(function.list(last)[0]), |case| case.1)
                }
                _ => return first,
            };
        }
    }

    fn get(&mut self, function: &Function, values: &[Lanes], value: Value) -> Lanes {
        match &values[value.0 as usize][..] {
            [] => self.execute(function, values, &function[value]),
            lanes => lanes.to_vec(),
        }
    }

    fn execute(&mut self, function: &Function, values: &[Lanes], inst: &Inst) -> Lanes {
        let (mut args, mut types) = (Vec::new(), Vec::new());
        function.for_each_operand(inst, |operand| {
            args.push(self.get(function, values, operand));
            types.push(function[operand].ty);
        });
        let ty = inst.ty;
        match inst.op {
            Op::Const => vec![inst.constant_bits(); ty.lanes() as usize],
            Op::Undef if ty == Type::VOID => Vec::new(),
            Op::Undef => self
                .leaves(ty)
                .iter()
                .flat_map(|(leaf, _)| vec![wrap(*leaf, 0xdead_beef); leaf.lanes() as usize])
                .collect(),
            Op::Global => vec![0],
            Op::Select => args[2 - args[0][0] as usize].clone(),
            Op::Bitcast if ty == types[0] => args[0].clone(),
            Op::Bitcast => from_bytes(&to_bytes(&args[0], types[0]), ty),
            Op::AddrSpaceCast if types[0].bits() == 32 => vec![u64::from(types[0].detail) << 32 | args[0][0]],
            Op::AddrSpaceCast | Op::PtrToInt | Op::IntToPtr => vec![wrap(ty, args[0][0])],
            Op::PtrOffset => vec![wrap(ty, args[0][0].wrapping_add_signed(inst.offset()))],
            Op::PtrIndex => {
                let index = Inst::new(Op::SExt, Type::I64, [0; 3]).evaluate(args[1][0], 0, types[1].bits()).unwrap();
                vec![wrap(ty, args[0][0].wrapping_add(index.wrapping_mul(inst.args[2].into())))]
            }
            Op::ExtractElement => vec![args[0][args[1][0] as usize]],
            Op::ExtractValue => vec![args[0][inst.args[1] as usize]],
            Op::InsertElement | Op::InsertValue => {
                let lane = args.get(2).map_or(inst.args[2].into(), |lane| lane[0]);
                args[0][lane as usize] = args[1][0];
                args.swap_remove(0)
            }
            Op::Call => match &self.module.functions[inst.args[0] as usize] {
                callee if callee.name.starts_with(wavefold_ir::DYNAMIC_ALLOCA) => {
                    vec![self.allocate(args[0][0] as usize)]
                }
                callee => self.call(callee, args),
            },
            op if op.is_pure() => {
                let right = args.last().unwrap();
                let lanes = args[0]
                    .iter()
                    .zip(right)
                    .map(|(&left, &right)| inst.evaluate(left, right, types[0].element_bits()));
                lanes.map(|lane| lane.unwrap_or_else(|| panic!("`{op}` is undefined"))).collect()
            }
            _ => self.access(inst, &args, &types),
        }
    }

    fn access(&mut self, inst: &Inst, args: &[Lanes], types: &[Type]) -> Lanes {
        let mut result = Vec::new();
        match inst.op {
            Op::Alloca => result.push(self.allocate(inst.args[0] as usize)),
            Op::Load => {
                assert!(args[0][0].is_multiple_of(inst.access().align().into()), "a load claims too much alignment");
                for (leaf, offset) in self.leaves(inst.ty) {
                    let (address, len) = (args[0][0] + u64::from(offset), leaf.stored_bytes() as usize);
                    let is_stale = || self.is_written[address as u32 as usize..][..len].contains(&true);
                    assert!(!inst.flags.contains(Flags::UNCLOBBERED) || !is_stale(), "a marked load is clobbered");
                    result.extend(from_bytes(self.bytes(types[0], address, len, false), leaf));
                }
            }
            Op::Store => {
                for (index, (leaf, offset)) in self.leaves(types[1]).into_iter().enumerate() {
                    let bytes = to_bytes(&args[1][index..][..leaf.lanes() as usize], leaf);
                    self.bytes(types[0], args[0][0] + u64::from(offset), bytes.len(), true).copy_from_slice(&bytes);
                }
            }
            Op::MemSet => self.bytes(types[0], args[0][0], args[2][0] as usize, true).fill(args[1][0] as u8),
            Op::MemCopy | Op::MemMove => {
                let bytes = self.bytes(types[1], args[1][0], args[2][0] as usize, false).to_vec();
                self.bytes(types[0], args[0][0], bytes.len(), true).copy_from_slice(&bytes);
            }
            op => panic!("`{op}` is not interpreted"),
        }
        result
    }
}
