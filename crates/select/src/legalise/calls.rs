//! What a function receives, and calls.
//!
//! Arguments and results travel in vector registers from `v0` on, a boolean as 0 or 1. After the arguments come the
//! work-item ids that the callee needs; the scalar inputs that it needs travel from `s4` on.

use wavefold_abi::{FunctionAbi, Input};
use wavefold_ir::{Inst, IntPredicate, ParamAttributes, Result, Type, Value};
use wavefold_isa::{Feature, Operand};

use super::Legaliser;
use super::values::{Refs, piece_size};
use crate::graph::{self, BOOL, Binary, Call, Facts, Ref};

const FIRST_SCALAR_INPUT: u32 = 4;
/// The most dwords of arguments or results, which leaves a callee room to work in any register budget.
const MOST_DWORDS: usize = 96;
const ARGUMENT_SEGMENT_ALIGN: u32 = 16;
const WORKITEM_IDS: [Input; 3] = [Input::WorkitemIdX, Input::WorkitemIdY, Input::WorkitemIdZ];
const WORKGROUP_IDS: [Input; 3] = [Input::WorkgroupIdX, Input::WorkgroupIdY, Input::WorkgroupIdZ];

/// Where a callable function gets its inputs, after `arguments` dwords of arguments.
fn input_registers(callee: &FunctionAbi, arguments: u32) -> impl Iterator<Item = (Input, Operand)> {
    let (mut scalar, mut vector) = (FIRST_SCALAR_INPUT, arguments);
    Input::ALL.into_iter().filter(|&input| callee.needs(input)).map(move |input| {
        let (next, register) = match () {
            () if WORKITEM_IDS.contains(&input) => (&mut vector, Operand::vgpr(0, 1)),
            () => (&mut scalar, Operand::sgpr(0, if WORKGROUP_IDS.contains(&input) { 1 } else { 2 })),
        };
        *next += u32::from(register.dwords);
        (input, Operand { value: *next - u32::from(register.dwords), ..register })
    })
}

impl Legaliser<'_> {
    /// The value that a register has on entry.
    pub(super) fn receive(&mut self, register: Operand, is_divergent: bool) -> Ref {
        let known = self.graph.inputs.iter().find(|&&(other, _)| other == register);
        known.map(|&(_, node)| node).unwrap_or_else(|| {
            let index = self.graph.inputs.len() as u32;
            let node = self.graph.push(graph::Op::Input, register.dwords, &[], index, 0, Facts::unknown(is_divergent));
            self.graph.inputs.push((register, node));
            node
        })
    }

    pub(super) fn input(&mut self, input: Input) -> Ref {
        if self.inputs[input as usize] == Ref::NONE {
            let user = self.graph.enter(0);
            let node = self.kernel_input(input);
            self.record_input(input, node);
            self.graph.enter(user);
        }
        self.inputs[input as usize]
    }

    fn record_input(&mut self, input: Input, node: Ref) {
        self.inputs[input as usize] = node;
        match input {
            _ if let Some(axis) = WORKITEM_IDS.iter().position(|&id| id == input) => {
                self.graph.assume(node, 0, self.job.abi.max_workitem_id[axis]);
            }
            Input::KernargPtr => self.assume_aligned(node, ARGUMENT_SEGMENT_ALIGN),
            Input::DispatchPtr | Input::QueuePtr | Input::ImplicitArgPtr => self.assume_aligned(node, 4),
            _ => {}
        }
    }

    fn kernel_input(&mut self, input: Input) -> Ref {
        let (abi, target) = (self.job.abi, self.job.target);
        let axis = WORKITEM_IDS.iter().position(|&id| id == input);
        if axis.is_some_and(|axis| abi.max_workitem_id[axis] == 0) {
            return self.graph.constant(0);
        }
        let register = abi.register(input);
        if register.is_none() {
            return self.graph.wide_constant(0);
        }
        let node = self.receive(register, axis.is_some());
        match (input, axis) {
            (Input::ImplicitArgPtr, _) => {
                self.assume_aligned(node, ARGUMENT_SEGMENT_ALIGN);
                let offset = self.graph.wide_constant(abi.implicit_offset.into());
                self.graph.plain_wide_add(node, offset)
            }
            (_, Some(axis)) if target.has(Feature::PackedWorkItemIds) => {
                let has_others = (1..3).any(|axis| abi.needs(WORKITEM_IDS[axis]) && abi.max_workitem_id[axis] > 0);
                let moved = self.graph.binary_with(Binary::LShr, node, 10 * axis as u32);
                if has_others { self.graph.zero_extend(moved, 10) } else { node }
            }
            (Input::WorkgroupIdY, _) if target.has(Feature::ArchitectedWorkgroupIds) => {
                self.graph.zero_extend(node, 16)
            }
            (Input::WorkgroupIdZ, _) if target.has(Feature::ArchitectedWorkgroupIds) => {
                self.graph.binary_with(Binary::LShr, node, 16)
            }
            _ => node,
        }
    }

    pub(super) fn receive_parameters(&mut self) -> Result<()> {
        let function = self.job.function;
        let mut next = 0;
        for (param, number) in function.params.iter().zip(0..) {
            self.check_width(param.ty)?;
            let pieces = if function.is_kernel {
                self.kernel_argument(number)
            } else {
                let registers = next..next + self.checked_dwords(param.ty, next)?;
                next = registers.end;
                let dwords: Refs = registers.map(|register| self.receive(Operand::vgpr(register, 1), true)).collect();
                self.regroup(param.ty, &dwords)
            };
            self.define(Value(number), &pieces);
        }
        if !function.is_kernel {
            self.checked_dwords(function.result, 0)?;
            for (input, register) in input_registers(self.job.abi, next) {
                let node = self.receive(register, register.is_vector());
                self.record_input(input, node);
            }
        }
        Ok(())
    }

    fn kernel_argument(&mut self, number: u32) -> Refs {
        let param = &self.job.function.params[number as usize];
        let (start, segment) = (self.job.abi.argument_offsets[number as usize], self.input(Input::KernargPtr));
        if param.attributes.contains(ParamAttributes::BY_REFERENCE) {
            let offset = self.graph.wide_constant(start.into());
            return Refs::from_elem(self.graph.plain_wide_add(segment, offset), 1);
        }
        let preloaded = self.job.abi.preloaded(number).filter(|_| self.leaves(param.ty).count() == 1);
        let mut pieces = Refs::new();
        for (leaf, offset) in self.leaves(param.ty) {
            let dwords = match preloaded {
                Some(registers) => self.preloaded_argument(registers, start % 4),
                None => self.load_argument(segment, start + offset, leaf.stored_bytes()),
            };
            pieces.extend(self.pieces_from_dwords(leaf, &dwords));
        }
        if let (Some(align), [pointer]) = (param.align, &pieces[..]) {
            self.assume_aligned(*pointer, align);
        }
        pieces
    }

    fn preloaded_argument(&mut self, registers: Operand, skew: u32) -> Refs {
        let size = if registers.dwords == 2 && registers.value.is_multiple_of(2) { 2 } else { 1 };
        let mut dwords = Refs::new();
        for first in (0..registers.dwords).step_by(size.into()) {
            let node = self.receive(registers.part(first, size), false);
            dwords.extend(self.graph.parts(node));
        }
        dwords[0] = self.graph.binary_with(Binary::LShr, dwords[0], 8 * skew);
        dwords
    }

    fn piece_sizes(&self, ty: Type) -> impl Iterator<Item = u8> {
        self.leaves(ty).flat_map(|(leaf, _)| std::iter::repeat_n(piece_size(leaf), self.piece_count(leaf)))
    }

    /// The registers that a value takes, after `before` others.
    pub(super) fn checked_dwords(&self, ty: Type, before: u32) -> Result<u32> {
        let dwords = self.piece_sizes(ty).map(|size| u32::from(size.max(1))).sum();
        if (before + dwords) as usize > MOST_DWORDS {
            return Err(self.unsupported(format_args!("passing more than {MOST_DWORDS} dwords to or from a function")));
        }
        Ok(dwords)
    }

    /// Pieces as the dwords that they travel in.
    pub(super) fn spread(&mut self, pieces: &[Ref]) -> Refs {
        let dwords = |&piece: &Ref| {
            let piece = if self.graph[piece].dwords == BOOL { self.graph.select_between(piece, 1, 0) } else { piece };
            self.graph.parts(piece)
        };
        pieces.iter().flat_map(dwords).collect()
    }

    fn regroup(&mut self, ty: Type, mut dwords: &[Ref]) -> Refs {
        let sizes: Vec<u8> = self.piece_sizes(ty).collect();
        let piece = |size: u8| {
            let parts;
            (parts, dwords) = dwords.split_at(size.max(1).into());
            if size == BOOL { self.graph.compare_with(IntPredicate::Ne, parts[0], 0) } else { self.graph.tuple(parts) }
        };
        sizes.into_iter().map(piece).collect()
    }

    pub(super) fn call(&mut self, value: Value, inst: &Inst) -> Result<()> {
        let (callee, function) = (inst.args[0], self.job.function);
        if self.job.module.functions[callee as usize].is_declaration() {
            return self.intrinsic(value, inst);
        }
        let pieces: Refs = function.list(inst).iter().flat_map(|&arg| self.pieces(Value(arg))).copied().collect();
        let mut args = self.spread(&pieces);
        let mut registers: Vec<Operand> = (0..args.len() as u32).map(|register| Operand::vgpr(register, 1)).collect();
        for (input, register) in input_registers(&self.job.module_abi.functions[callee as usize], args.len() as u32) {
            args.push(self.input(input));
            registers.push(register);
        }
        let (dwords, index) = (self.checked_dwords(inst.ty, 0)?, self.graph.calls.len() as u32);
        let results = (0..dwords).map(|register| Operand::vgpr(register, 1)).collect();
        self.graph.calls.push(Call { callee, registers, results, body: None });
        let result = self.graph.pinned(graph::Op::Call, dwords as u8, &args, index, true);
        let pieces = self.regroup(inst.ty, &self.graph.parts(result));
        self.define(value, &pieces);
        Ok(())
    }
}
