//! What the calls of a function clobber and need.

use wavefold_isa::Operand;
use wavefold_mir::{Call, Function, Pinned, RETURN_ADDRESS};

use crate::assign::File;
use crate::{RegisterSet, Usage};

#[derive(Default)]
pub struct Calls {
    /// For each call and register file. Arguments and results count as clobbered.
    pub clobbers: Vec<[RegisterSet; 3]>,
    /// For each call, whether the callee may use scratch.
    pub has_frame: Vec<bool>,
    /// The most that any callee needs, and all that any of them clobbers.
    pub callees: Usage,
    /// For each register file, the registers that a calling convention names.
    pub pinned: [RegisterSet; 3],
}

fn add_pinned<'a>(sets: &mut [RegisterSet; 3], pinned: impl Iterator<Item = &'a Pinned>) {
    add_registers(sets, pinned.map(|pinned| pinned.register));
}

fn add_registers(sets: &mut [RegisterSet; 3], registers: impl Iterator<Item = Operand>) {
    for register in registers {
        // The special scalar registers are never handed out.
        if let Some(file) =
            File::of(register.kind).filter(|&file| file != File::Sgpr || register.value < Operand::VCC_LO)
        {
            sets[file as usize] |= RegisterSet::range(register.registers());
        }
    }
}

impl Calls {
    pub fn gather(&mut self, function: &Function, usages: &[Option<Usage>]) {
        let unknown = Usage { is_recursive: true, clobbers: [!RegisterSet::EMPTY; 3], ..Usage::default() };
        self.clobbers.clear();
        self.has_frame.clear();
        (self.callees, self.pinned) = Default::default();
        add_pinned(&mut self.pinned, function.params.iter().chain(&function.results));
        for call in &function.calls {
            let callee = &Usage::of_call(call, usages).unwrap_or_else(|| unknown.clone());
            let mut named =
                [RegisterSet::range(RETURN_ADDRESS..RETURN_ADDRESS + 2), RegisterSet::EMPTY, RegisterSet::EMPTY];
            add_pinned(&mut named, call.arguments.iter().chain(&call.results));
            self.clobbers.push([0, 1, 2].map(|file| callee.clobbers[file] | named[file]));
            self.has_frame.push(callee.scratch_bytes > 0 || callee.is_recursive);
            self.pinned = [0, 1, 2].map(|file| self.pinned[file] | named[file]);
            self.callees.include(callee);
        }
    }

    pub fn need_scratch(&self) -> bool {
        self.callees.scratch_bytes > 0 || self.callees.is_recursive
    }
}

impl Usage {
    /// What a call's callee or inline body needs, if that is known yet.
    pub(crate) fn of_call(call: &Call, usages: &[Option<Self>]) -> Option<Self> {
        let Some(body) = &call.body else { return usages.get(call.callee as usize)?.clone() };
        let mut clobbers = [RegisterSet::EMPTY; 3];
        let operands = || body.insts.iter().flat_map(|inst| inst.defs.into_iter().chain(inst.srcs));
        add_registers(&mut clobbers, body.clobbers.iter().copied().chain(operands()));
        let uses_vcc = operands().any(|operand| operand.is_scalar() && operand.value & !1 == Operand::VCC_LO);
        let [sgprs, vgprs, agprs] = clobbers.map(|set| set.end());
        Some(Self { sgprs, vgprs, agprs, uses_vcc, clobbers, ..Self::default() })
    }

    /// Raises each figure to that of `other`.
    pub(crate) fn include(&mut self, other: &Self) {
        self.sgprs = self.sgprs.max(other.sgprs);
        self.vgprs = self.vgprs.max(other.vgprs);
        self.agprs = self.agprs.max(other.agprs);
        self.scratch_bytes = self.scratch_bytes.max(other.scratch_bytes);
        self.uses_vcc |= other.uses_vcc;
        self.is_recursive |= other.is_recursive;
        self.clobbers = [0, 1, 2].map(|file| self.clobbers[file] | other.clobbers[file]);
    }
}
