//! Replaces virtual registers by their places, and phis, copies and unmet constraints by moves.

use wavefold_isa::{Inst, Kind, Op, Operand, Target, Type, Unit};
use wavefold_mir::{Exit, Function, Pinned};

use crate::Limits;
use crate::assign::{File, Location};
use crate::calls::Calls;
use crate::constraints::Constraints;
use crate::frame::{Frame, Layout};
use crate::moves::{ParallelCopy, Source};
use crate::prepare::PARALLEL;
use crate::values::{Values, for_each_piece};

/// What allocation has decided.
pub struct Decisions<'a> {
    pub values: &'a Values,
    pub locations: &'a [Location],
    pub phi_registers: &'a [Operand],
    pub calls: &'a Calls,
    pub layout: Layout,
}

#[derive(Default)]
pub struct Rewriter {
    copy: ParallelCopy,
}

impl Rewriter {
    /// Returns whether the code names VCC.
    pub fn run(&mut self, function: &mut Function, target: &Target, limits: &Limits, decisions: &Decisions) -> bool {
        let mut code = std::mem::take(&mut function.spare);
        code.reserve(function.insts.len());
        let frame = Frame::new(target, decisions.layout, &mut code);
        let mut walk = Walk { decisions, copy: &mut self.copy, frame, in_vcc: None, uses_vcc: false };
        for number in 0..function.blocks.len() {
            let start = walk.frame.code.len() as u32;
            if number == 0 {
                walk.enter(function, limits);
            }
            walk.block(function, number as u32);
            let block = &mut function.blocks[number];
            (block.insts, block.phis) = (start..walk.frame.code.len() as u32, 0..0);
        }
        let uses_vcc = walk.uses_vcc;
        function.replace_insts(code);
        function.phis.clear();
        function.phi_sources.clear();
        function.lists.clear();
        uses_vcc
    }
}

struct Walk<'a> {
    decisions: &'a Decisions<'a>,
    copy: &'a mut ParallelCopy,
    frame: Frame<'a>,
    /// The mask that lives elsewhere and has a copy in VCC.
    in_vcc: Option<u32>,
    uses_vcc: bool,
}

impl Walk<'_> {
    #[inline]
    fn locate(&self, operand: Operand) -> Location {
        match File::of(operand.kind) {
            Some(file) => Location { file, index: operand.value },
            None => self.decisions.locations[operand.value as usize],
        }
    }

    #[inline(always)]
    fn make_physical(locations: &[Location], inst: &mut Inst) {
        let mut replace = |operand: &mut Operand| {
            if operand.is_virtual() {
                let place = locations[operand.value as usize].operand(0);
                (operand.kind, operand.value) = (place.kind, place.value);
            }
        };
        inst.defs.iter_mut().for_each(&mut replace);
        inst.srcs.iter_mut().for_each(&mut replace);
    }

    /// Adds to the pending parallel copy.
    #[inline]
    fn push(&mut self, to: Operand, from: Operand) {
        if matches!(from.kind, Kind::Undef | Kind::None) || to.is_none() {
            return;
        }
        let place = self.locate(to);
        if place.file == File::Sgpr && place.index & !1 == Operand::VCC_LO {
            (self.in_vcc, self.uses_vcc) = (None, true);
        }
        if from.is_constant() {
            for dword in 0..to.dwords {
                let bits = Operand { dwords: to.dwords, ..from }.part(dword, 1).value;
                self.copy.push(place.plus(dword.into()), Source::Constant(bits));
            }
        } else if let source = self.locate(from)
            && source != place
        {
            (0..to.dwords.into()).for_each(|dword| self.copy.push(place.plus(dword), Source::At(source.plus(dword))));
        }
    }

    fn is_unread(&self, def: Operand) -> bool {
        def.is_virtual() && def.registers().all(|register| !self.decisions.values[register].starts_a_source)
    }

    fn flush(&mut self) {
        self.copy.emit(&mut self.frame);
    }

    fn receive(&mut self, pinned: &[Pinned]) {
        pinned.iter().for_each(|pinned| self.push(pinned.value, pinned.register));
        self.flush();
    }

    fn pass(&mut self, pinned: &[Pinned]) {
        pinned.iter().for_each(|pinned| self.push(pinned.register, pinned.value));
        self.flush();
    }

    fn enter(&mut self, function: &Function, limits: &Limits) {
        let callees_need_scratch = self.decisions.calls.need_scratch();
        if !function.is_kernel {
            self.frame.enter_callable();
        } else if let Some(setup) =
            limits.scratch_setup.filter(|_| callees_need_scratch || self.frame.layout.bytes() > 0)
        {
            self.frame.set_up_scratch(setup);
        }
        self.receive(&function.params);
        if function.is_kernel && callees_need_scratch {
            self.frame.set_frame_pointer();
        }
    }

    fn block(&mut self, function: &Function, number: u32) {
        let (block, phi_registers) = (&function.blocks[number as usize], self.decisions.phi_registers);
        self.frame.begin_block();
        self.in_vcc = None;
        block.phis.clone().for_each(|phi| self.push(function.phis[phi as usize].def, phi_registers[phi as usize]));
        self.flush();
        let mut insts = function.insts_of(block).iter();
        while let Some(inst) = insts.next() {
            match inst.op {
                // Neighbouring constants may then share an instruction.
                Op::p_copy
                    if is_constant(inst)
                        && insts.as_slice().first().is_some_and(is_constant)
                        && !self.is_unread(inst.defs[0]) =>
                {
                    self.push(inst.defs[0], inst.srcs[0])
                }
                Op::p_copy if inst.control == PARALLEL => self.push(inst.defs[0], inst.srcs[0]),
                Op::p_copy | Op::p_tuple if self.is_unread(inst.defs[0]) => self.flush(),
                Op::p_copy | Op::p_tuple => {
                    for_each_piece(function, inst, |to, from| self.push(to, from));
                    self.flush();
                }
                Op::p_call => self.call(function, inst),
                _ if !Constraints::are_absent(inst) || self.in_vcc.is_some() && inst.defs[0].is_scalar() => {
                    self.constrained(inst)
                }
                _ => Self::make_physical(self.decisions.locations, self.frame.code.push_mut(*inst)),
            }
        }
        for copy in self.decisions.values.edge_copies.get(number) {
            self.push(phi_registers[copy.phi as usize], function.phi_sources[copy.source as usize].1);
        }
        self.flush();
        if block.exit == Exit::Return && !function.is_kernel {
            self.pass(&function.results);
            self.frame.leave_callable();
        }
    }

    fn call(&mut self, function: &Function, inst: &Inst) {
        let (number, calls) = (inst.imm as usize, self.decisions.calls);
        let clobbered = calls.clobbers[number][File::Vgpr as usize];
        self.pass(&function.calls[number].arguments);
        self.frame.call(*inst, clobbered, calls.has_frame[number]);
        self.in_vcc = None;
        self.receive(&function.calls[number].results);
    }

    #[inline(never)]
    fn constrained(&mut self, inst: &Inst) {
        let (target, info) = (self.frame.target, inst.op.info());
        let constraints = Constraints::of(inst, &target);
        let mut physical = *inst;
        Self::make_physical(self.decisions.locations, &mut physical);
        if constraints.tied_sources != [None; 2] {
            self.tie(inst, &mut physical, constraints);
        }
        let vcc = target.vcc();
        if constraints.vcc_source
            && let Some(slot) = info.srcs.iter().position(|&ty| ty == Type::Mask)
        {
            let mask = inst.srcs[slot];
            if !mask.is_virtual() || self.in_vcc != Some(mask.value) {
                self.push(vcc, mask);
                self.flush();
            }
            self.in_vcc = mask.is_virtual().then_some(mask.value);
            physical.srcs[slot] = vcc;
        }
        let mask_slot = info.defs.iter().position(|&ty| ty == Type::Mask).filter(|_| constraints.vcc_result);
        if let Some(slot) = mask_slot {
            physical.defs[slot] = vcc;
        }
        if physical.defs.iter().any(|def| def.kind == Kind::Sgpr && def.value & !1 == Operand::VCC_LO) {
            (self.in_vcc, self.uses_vcc) = (None, true);
        }
        self.uses_vcc |=
            physical.srcs.iter().any(|source| source.kind == Kind::Sgpr && source.value == Operand::VCC_LO);
        self.frame.code.push(physical);
        if let Some(mask) = mask_slot.map(|slot| inst.defs[slot]).filter(|mask| mask.is_virtual()) {
            if !self.is_unread(mask) {
                self.push(mask, vcc);
                self.flush();
            }
            self.in_vcc = Some(mask.value);
        }
    }

    fn tie(&mut self, inst: &Inst, physical: &mut Inst, constraints: Constraints) {
        let info = inst.op.info();
        for (result, slot) in constraints.tied_sources.into_iter().enumerate() {
            let Some(slot) = slot.map(usize::from) else { continue };
            let def = physical.defs[result];
            self.push(def, inst.srcs[slot]);
            physical.srcs[slot] = match info.srcs[slot] {
                Type::None => Operand::NONE,
                _ => Operand { view: inst.srcs[slot].view, ..def },
            };
        }
        self.flush();
        if info.unit == Unit::Buffer {
            physical.defs[0].dwords = info.defs[0].dwords();
        }
    }
}

fn is_constant(inst: &Inst) -> bool {
    inst.op == Op::p_copy
        && inst.srcs[0].is_constant()
        && inst.defs[0].kind == Kind::VirtualVector
        && inst.defs[0].dwords == 1
}
