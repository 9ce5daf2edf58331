//! Random, valid machine IR that is rich in what makes allocation hard. It computes nothing in particular.

use wavefold_isa::{Encoding, Inst, Kind, Op, Operand, Target, dpp16_control};
use wavefold_mir::{Block, Call, Exit, Function, Phi, Pinned};

const SCALAR: Kind = Kind::VirtualScalar;
const VECTOR: Kind = Kind::VirtualVector;
const UNDEFINED: Operand = Operand::new(Kind::Undef, 0, 1);

pub struct Generator {
    random: fastrand::Rng,
    target: Target,
    function: Function,
    /// The runs that dominate the end of the last block.
    values: Vec<Operand>,
    callees: u32,
    /// How far back in `values` a source may lie, which decides the pressure.
    reach: usize,
    depth: u16,
}

impl Generator {
    /// It calls the functions below `callees`, and now and then the next one too.
    pub fn function(seed: u64, target: &Target, is_kernel: bool, callees: u32, most_reach: usize) -> Function {
        let mut random = fastrand::Rng::with_seed(seed);
        let reach = random.usize(4..most_reach);
        let frame_bytes = [0, 20, 5000][random.usize(..3)];
        let function = Function { is_kernel, frame_bytes, ..Function::default() };
        let mut generator = Self { random, target: *target, function, values: Vec::new(), callees, reach, depth: 0 };
        generator.function.params = generator.signature(|generator, register| generator.fresh(register));
        generator.begin_block(&[], false);
        generator.straight(reach);
        generator.region(3);
        // Whatever is read here has lived through everything.
        for index in generator.values.len().saturating_sub(reach)..generator.values.len().min(4 * reach) {
            generator.store(generator.values[index]);
        }
        if !is_kernel {
            generator.function.results = generator.signature(Self::source_for);
        }
        generator.function
    }

    fn signature(&mut self, value: fn(&mut Self, Operand) -> Operand) -> Vec<Pinned> {
        let registers = [
            Operand::sgpr(6, 2),
            Operand::sgpr(8, 1),
            Operand::sgpr(9, 1),
            Operand::vgpr(0, 1),
            Operand::vgpr(1, 1),
            Operand::vgpr(2, 1),
        ];
        registers.map(|register| Pinned { value: value(self, register), register }).into()
    }

    fn fresh(&mut self, like: Operand) -> Operand {
        let def = self.function.new_register(if like.is_vector() { VECTOR } else { SCALAR }, like.dwords);
        self.values.push(def);
        def
    }

    fn source_for(&mut self, register: Operand) -> Operand {
        self.copyable(if register.is_vector() { VECTOR } else { SCALAR }, register.dwords)
    }

    fn block(&self) -> u32 {
        self.function.blocks.len() as u32 - 1
    }

    fn begin_block(&mut self, lane_predecessors: &[u32], is_wave_block: bool) -> u32 {
        let (insts, phis) = (self.function.insts.len() as u32, self.function.phis.len() as u32);
        let next = self.function.blocks.len() as u32;
        if let Some(last) = self.function.blocks.last_mut() {
            last.exit = Exit::Jump(next);
        }
        let (lane_predecessors, loop_depth) = (lane_predecessors.into(), self.depth);
        let block = Block {
            phis: phis..phis,
            insts: insts..insts,
            exit: Exit::Return,
            lane_predecessors,
            is_wave_block,
            loop_depth,
        };
        self.function.blocks.push(block);
        next
    }

    fn branch(&mut self, from: u32, op: Op, taken: u32) {
        self.function.blocks[from as usize].exit = Exit::Branch { op, taken, otherwise: from + 1 };
    }

    fn push(&mut self, inst: Inst) {
        self.function.insts.push(inst);
        self.function.blocks.last_mut().unwrap().insts.end += 1;
    }

    fn emit(&mut self, op: Op, defs: &[(Kind, u8)], sources: &[Operand]) -> Operand {
        let defs: Vec<_> = defs.iter().map(|&(kind, dwords)| self.fresh(Operand::new(kind, 0, dwords))).collect();
        self.push(Inst::new(op, &defs, sources));
        defs.first().copied().unwrap_or_default()
    }

    fn existing(&mut self, kind: Kind, dwords: u8) -> Option<Operand> {
        (0..20).find_map(|_| {
            let reach = if self.random.bool() { 6 } else { self.reach };
            let run = self.values[self.random.usize(self.values.len().saturating_sub(reach)..self.values.len())];
            (run.kind == kind && run.dwords >= dwords).then(|| run.part(self.random.u8(..=run.dwords - dwords), dwords))
        })
    }

    fn source(&mut self, kind: Kind, dwords: u8) -> Operand {
        self.existing(kind, dwords)
            .filter(|_| dwords == 1 || self.random.u8(..4) > 0)
            .unwrap_or_else(|| self.tuple(kind, dwords))
    }

    /// Something that a copy to `kind` can read. It emits nothing.
    fn copyable(&mut self, kind: Kind, dwords: u8) -> Operand {
        let constant = Operand::new(Kind::Const, [0, 7, 0x12345][self.random.usize(..3)], dwords);
        match self.random.u8(..16) {
            0 => Operand { dwords, ..UNDEFINED },
            1 | 2 => constant,
            3 => self.existing(SCALAR, dwords).unwrap_or(constant),
            _ => self.existing(kind, dwords).unwrap_or(constant),
        }
    }

    fn tuple(&mut self, kind: Kind, dwords: u8) -> Operand {
        let (first, mut left) = (self.function.lists.len(), dwords);
        while left > 0 {
            let width = self.random.u8(1..=left.min(3));
            let part = self.copyable(kind, width);
            self.function.lists.push(part);
            left -= width;
        }
        let def = self.fresh(Operand::new(kind, 0, dwords));
        let control = (self.function.lists.len() - first) as u32;
        self.push(Inst { imm: first as i32, control, ..Inst::new(Op::p_tuple, &[def], &[]) });
        def
    }

    fn store(&mut self, run: Operand) {
        let address = self.source(VECTOR, 2);
        let data = run.part(self.random.u8(..run.dwords), 1);
        let data = if data.is_vector() { data } else { self.emit(Op::p_copy, &[(VECTOR, 1)], &[data]) };
        self.emit(Op::flat_store_dword, &[], &[address, data]);
    }

    fn straight(&mut self, length: usize) {
        (0..length).for_each(|_| self.instruction());
    }

    fn instruction(&mut self) {
        let mask = (SCALAR, self.target.mask_dwords());
        let [a, b] = [(); 2].map(|()| self.source(VECTOR, 1));
        let [x, y] = [(); 2].map(|()| self.source(SCALAR, 1));
        let (op, defs, sources): (Op, &[(Kind, u8)], Vec<Operand>) = match self.random.u8(..20) {
            0 | 1 => (Op::s_add_i32, &[(SCALAR, 1)], vec![x, y]),
            2 => (Op::s_load_dwordx4, &[(SCALAR, 4)], vec![self.source(SCALAR, 2)]),
            3 | 4 => (Op::flat_load_dwordx4, &[(VECTOR, 4)], vec![self.source(VECTOR, 2)]),
            5 => (Op::flat_store_dwordx4, &[], vec![self.source(VECTOR, 2), self.source(VECTOR, 4)]),
            6 => (Op::v_cmp_lt_u32, &[mask], vec![a, b]),
            7 => (Op::v_cndmask_b32, &[(VECTOR, 1)], vec![a, b, self.source(SCALAR, mask.1)]),
            8 => (Op::v_div_fmas_f32, &[(VECTOR, 1)], vec![a, b, a, self.source(SCALAR, mask.1)]),
            9 => (Op::v_writelane_b32, &[(VECTOR, 1)], vec![x, Operand::constant(1), a]),
            10 => (Op::v_mad_u64_u32, &[(VECTOR, 2), mask], vec![a, b, self.source(VECTOR, 2)]),
            11 => (Op::p_copy, &[(VECTOR, 1)], vec![self.copyable(VECTOR, 1)]),
            12 => (Op::scratch_load_dwordx2, &[(VECTOR, 2)], vec![Operand::NONE, Operand::NONE, x]),
            13 if self.target.supports(Op::v_mfma_f32_4x4x1_16b_f32) => {
                (Op::v_mfma_f32_16x16x1_4b_f32, &[(VECTOR, 16)], vec![a, b, self.source(VECTOR, 16)])
            }
            14 => {
                let carry = self.source(SCALAR, mask.1);
                self.emit(Op::v_addc_co_u32, &[(VECTOR, 1), mask], &[a, b, carry, b]);
                let inst = self.function.insts.last_mut().unwrap();
                (inst.encoding, inst.control) = (Encoding::Dpp16, dpp16_control(0x1b, 3, 15, false));
                return;
            }
            15 => {
                self.emit(Op::s_cmp_eq_u32, &[], &[x, y]);
                (Op::s_cselect_b32, &[(SCALAR, 1)], vec![self.tuple(SCALAR, 2).part(1, 1), x])
            }
            16 if self.callees > 0 && self.random.u8(..8) == 0 => return self.call(),
            _ => (Op::v_fma_f32, &[(VECTOR, 1)], vec![x, a, b]),
        };
        self.emit(op, defs, &sources);
    }

    fn call(&mut self) {
        let arguments = self.signature(Self::source_for);
        let results = self.signature(|generator, register| generator.fresh(register));
        let callee = if self.random.u8(..8) == 0 { self.callees } else { self.random.u32(..self.callees) };
        self.push(Inst::new(Op::p_call, &[], &[]).with_imm(self.function.calls.len() as i32));
        self.function.calls.push(Call { callee, arguments, results, body: None });
    }

    fn region(&mut self, nesting: u32) {
        for _ in 0..self.random.u8(1..3) {
            let length = self.random.usize(..12);
            self.straight(length);
            let is_divergent = self.random.bool();
            match self.random.u8(..3) {
                _ if nesting == 0 => {}
                0 => self.repeat(nesting - 1, is_divergent),
                _ => self.choose(nesting - 1, is_divergent),
            }
        }
    }

    fn phi_kinds(&mut self, has_scalars: bool) -> Vec<Kind> {
        let most = if self.random.u8(..8) == 0 { self.reach.min(80) } else { 6 };
        (0..self.random.usize(..most))
            .map(|_| if has_scalars && self.random.bool() { SCALAR } else { VECTOR })
            .collect()
    }

    fn phi_sources(&mut self, kinds: &[Kind]) -> Vec<(u32, Operand)> {
        kinds.iter().map(|&kind| (self.block(), self.copyable(kind, 1))).collect()
    }

    fn add_phis(&mut self, kinds: &[Kind], sources: [&[(u32, Operand)]; 2]) {
        for (index, &kind) in kinds.iter().enumerate() {
            let (def, first) = (self.fresh(Operand::new(kind, 0, 1)), self.function.phi_sources.len() as u32);
            self.function.phi_sources.extend(sources.map(|sources| sources[index]));
            self.function.phis.push(Phi { def, sources: first..first + 2 });
            self.function.blocks.last_mut().unwrap().phis.end += 1;
        }
    }

    fn test_scc(&mut self) {
        let source = self.source(SCALAR, 1);
        self.emit(Op::s_cmp_eq_u32, &[], &[source, Operand::constant(0)]);
    }

    fn mask_op(&self, wave32: Op, wave64: Op) -> Op {
        if self.target.mask_dwords() == 1 { wave32 } else { wave64 }
    }

    /// Begins a wave block that changes EXEC by `mask`.
    fn change_exec(&mut self, mask: Operand) -> u32 {
        let (block, exec) = (self.begin_block(&[], true), self.target.exec());
        self.push(Inst::new(self.mask_op(Op::s_xor_b32, Op::s_xor_b64), &[exec], &[exec, mask]));
        block
    }

    /// An `if` with an `else`.
    fn choose(&mut self, nesting: u32, is_divergent: bool) {
        let (kinds, mask) = (self.phi_kinds(!is_divergent), self.source(SCALAR, self.target.mask_dwords()));
        self.test_scc();
        let (head, dominating) = (self.block(), self.values.len());
        let arms = [(); 2].map(|()| {
            let guard = if is_divergent { self.change_exec(mask) } else { head };
            let first = self.begin_block(&[head], false);
            self.region(nesting);
            let sources = self.phi_sources(&kinds);
            self.values.truncate(dominating);
            (guard, first, self.block(), sources)
        });
        let [(then_guard, _, then_last, then_sources), (else_guard, else_first, else_last, else_sources)] = arms;
        let restore = is_divergent.then(|| self.change_exec(mask));
        let join = self.begin_block(&[then_last, else_last], false);
        self.add_phis(&kinds, [&then_sources, &else_sources]);
        if let Some(restore) = restore {
            self.branch(then_guard, Op::s_cbranch_execz, else_guard);
            self.branch(else_guard, Op::s_cbranch_execz, restore);
        } else {
            self.branch(head, Op::s_cbranch_scc1, else_first);
            self.function.blocks[then_last as usize].exit = Exit::Jump(join);
        }
    }

    /// Adds a matrix product to four of the phis that were just made. Returns their numbers and the sum.
    fn accumulate(&mut self, kinds: &[Kind]) -> Option<([usize; 4], Operand)> {
        let op = Some(Op::v_mfma_f32_4x4x1_16b_f32).filter(|&op| self.target.supports(op))?;
        let phis: Vec<_> = (0..kinds.len()).filter(|&index| kinds[index] == VECTOR).take(4).collect();
        let phis: [usize; 4] = phis.try_into().ok()?;
        let first = self.function.lists.len() as i32;
        self.function.lists.extend(phis.map(|index| self.values[self.values.len() - kinds.len() + index]));
        let sum = self.fresh(Operand::new(VECTOR, 0, 4));
        self.push(Inst { imm: first, control: 4, ..Inst::new(Op::p_tuple, &[sum], &[]) });
        let factor = self.source(VECTOR, 1);
        Some((phis, self.emit(op, &[(VECTOR, 4)], &[factor, factor, sum])))
    }

    /// A loop that tests at its end. A divergent one collects the lanes that leave.
    fn repeat(&mut self, nesting: u32, is_divergent: bool) {
        let (kinds, dwords) = (self.phi_kinds(!is_divergent), self.target.mask_dwords());
        let (entry, entry_sources) = (self.block(), self.phi_sources(&kinds));
        let gone = self.function.new_register(SCALAR, dwords);
        if is_divergent {
            self.begin_block(&[], true);
            self.push(Inst::new(Op::p_copy, &[gone], &[Operand::new(Kind::Const, 0, dwords)]));
        }
        self.depth += 1;
        let (header, first_source) = (self.begin_block(&[entry], false), self.function.phi_sources.len());
        self.add_phis(&kinds, [&entry_sources; 2]);
        let sum = self.accumulate(&kinds);
        self.region(nesting);
        let leaving = self.source(SCALAR, dwords);
        self.test_scc();
        for (index, source) in self.phi_sources(&kinds).into_iter().enumerate() {
            self.function.phi_sources[first_source + 2 * index + 1] = source;
        }
        for (dword, &index) in (0..).zip(sum.iter().flat_map(|(phis, _)| phis)) {
            self.function.phi_sources[first_source + 2 * index + 1].1 = sum.unwrap().1.part(dword, 1);
        }
        let latch = self.block();
        self.function.blocks[header as usize].lane_predecessors.push(latch);
        let mut back = (latch, Op::s_cbranch_scc1);
        if is_divergent {
            back = (self.change_exec(leaving), Op::s_cbranch_execnz);
            self.push(Inst::new(self.mask_op(Op::s_or_b32, Op::s_or_b64), &[gone], &[gone, leaving]));
            self.change_exec(gone);
        }
        self.depth -= 1;
        self.begin_block(&[latch], false);
        self.branch(back.0, back.1, header);
    }
}
