//! The wait instructions of each generation, read and written.

use std::fmt;

use wavefold_isa::{Feature, Generation, Inst, Op, Operand, Waits};

use crate::counters::{Counter, Counts};
use crate::model::Model;

bitflags::bitflags! {
    /// What an `s_wait_alu` waits for. Each flag is the field of its operand that is then zero.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct AluWait: u16 {
        const SCALAR_RESULTS = 1;
        const VECTOR_VCC = 1 << 1;
        const VECTOR_SGPRS = 7 << 9;
        const VECTOR_RESULTS = 15 << 12;
    }
}

impl AluWait {
    const UNUSED_BITS: u16 = 3 << 5;

    #[inline]
    pub(crate) fn of(inst: &Inst) -> Self {
        match inst.op {
            Op::s_wait_alu => Self::all().iter().filter(|field| inst.imm as u16 & field.bits() == 0).collect(),
            Op::s_wait_idle => Self::all(),
            _ => Self::empty(),
        }
    }

    pub fn instruction(self) -> Inst {
        Inst::new(Op::s_wait_alu, &[], &[]).with_imm((!self.bits() & !Self::UNUSED_BITS).into())
    }
}

impl fmt::Display for AluWait {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let names = Self::all().iter().zip(["sa_sdst(0)", "va_vcc(0)", "va_sdst(0)", "va_vdst(0)"]);
        let names: Vec<_> = names.filter(|&(field, _)| self.contains(field)).map(|(_, name)| name).collect();
        out.write_str(&names.join(" "))
    }
}

/// The instructions that wait for one counter, from gfx12 on.
const SINGLE: [(Counter, Op); 4] = [
    (Counter::VectorLoads, Op::s_wait_loadcnt),
    (Counter::VectorStores, Op::s_wait_storecnt),
    (Counter::Lds, Op::s_wait_dscnt),
    (Counter::ScalarLoads, Op::s_wait_kmcnt),
];

/// The instructions that wait for this counter in their high byte, and for LDS in their low one.
const WITH_LDS: [(Counter, Op); 2] =
    [(Counter::VectorLoads, Op::s_wait_loadcnt_dscnt), (Counter::VectorStores, Op::s_wait_storecnt_dscnt)];

impl Model {
    /// The most wait states that one `s_nop` gives.
    pub fn longest_no_op(&self) -> u8 {
        if self.target().generation() == Generation::Gfx8 { 8 } else { 16 }
    }

    /// Frees a wave's vector registers while its last stores drain, if the target can. The message needs the no-op.
    pub fn register_release(&self) -> Option<[Inst; 2]> {
        const FREE_VECTOR_REGISTERS: i32 = 3;
        let message = Inst::new(Op::s_sendmsg, &[], &[]).with_imm(FREE_VECTOR_REGISTERS);
        self.target().has(Feature::EarlyRegisterRelease).then(|| [Inst::new(Op::s_nop, &[], &[]), message])
    }

    /// The largest count that still waits for something.
    #[inline]
    pub(crate) fn largest_count(&self, counter: Counter) -> u8 {
        let none = self.target().no_waits();
        let field = match counter {
            Counter::VectorLoads | Counter::VectorStores => none.vmcnt,
            Counter::Lds => none.lgkmcnt,
            Counter::ScalarLoads => 31,
        };
        field as u8 - 1
    }

    /// What an instruction waits for.
    pub fn counts_of(&self, inst: &Inst) -> Counts {
        let mut counts = Counts::ANY;
        let mut require = |counter, count: u32| {
            if count <= self.largest_count(counter).into() {
                counts.require(counter, count as u8);
            }
        };
        let (imm, is_split) = (inst.imm as u32, self.target().has(Feature::SplitCounters));
        // The forms with a register add its value to the count.
        let is_constant = inst.srcs[0].value == Operand::NULL;
        match inst.op {
            Op::s_waitcnt if !is_split => {
                let waits = self.target().unpack_waits(inst.imm);
                require(Counter::VectorLoads, waits.vmcnt);
                require(Counter::Lds, waits.lgkmcnt);
            }
            // On gfx12 the old instruction ignores its operand and waits for everything.
            Op::s_waitcnt | Op::s_wait_idle => Counter::ALL.into_iter().for_each(|counter| require(counter, 0)),
            Op::s_waitcnt_vmcnt if is_constant => require(Counter::VectorLoads, imm),
            Op::s_waitcnt_vscnt if is_constant => require(Counter::VectorStores, imm),
            Op::s_waitcnt_lgkmcnt if is_constant => require(Counter::Lds, imm),
            op => {
                SINGLE.iter().filter(|row| row.1 == op).for_each(|row| require(row.0, imm));
                for &(counter, _) in WITH_LDS.iter().filter(|row| row.1 == op) {
                    require(counter, imm >> 8 & 63);
                    require(Counter::Lds, imm & 63);
                }
            }
        }
        counts
    }

    /// The fewest instructions that wait for `counts`.
    pub fn wait_instructions(&self, counts: Counts) -> impl Iterator<Item = Inst> + use<> {
        let target = self.target();
        let mut waits = SINGLE.map(|(counter, op)| counts.get(counter).map(|count| (op, i32::from(count))));
        let lds = counts.get(Counter::Lds);
        if !target.has(Feature::SplitCounters) {
            let field = |count: Option<u8>| count.map_or(u32::MAX, u32::from);
            let loads = counts.get(Counter::VectorLoads);
            let imm = target.pack_waits(Waits { vmcnt: field(loads), expcnt: u32::MAX, lgkmcnt: field(lds) });
            let stores = waits[Counter::VectorStores as usize].map(|(_, count)| (Op::s_waitcnt_vscnt, count));
            waits = [loads.or(lds).map(|_| (Op::s_waitcnt, imm)), stores, None, None];
        } else if let Some(lds) = lds
            && let Some((counter, op, count)) =
                WITH_LDS.iter().find_map(|&(counter, op)| Some((counter, op, counts.get(counter)?)))
        {
            waits[counter as usize] = Some((op, i32::from(count) << 8 | i32::from(lds)));
            waits[Counter::Lds as usize] = None;
        }
        waits.into_iter().flatten().map(|(op, imm)| {
            let register = if op == Op::s_waitcnt_vscnt { Operand::sgpr(Operand::NULL, 1) } else { Operand::NONE };
            Inst::new(op, &[], &[register]).with_imm(imm)
        })
    }
}
