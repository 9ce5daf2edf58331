//! A function's frame: where its spills live, the code that reaches them, and the code around entry, exit and calls.
//!
//! A lane's scratch holds the stack objects, then the spilled vectors, then two copies of the vector registers whose
//! lanes hold spilled scalars: the caller's, and this function's own across a call that clobbers them. Last come
//! the *pages*: if the scalars would take too many such registers, the last one is a window onto the rest.

use wavefold_isa::{Feature, Flags, Inst, Kind, Op, Operand, Target, Traits};
use wavefold_mir::{FRAME_ALIGNMENT, FRAME_POINTER};

use crate::assign::{File, Location};
use crate::{RegisterSet, ScratchSetup};

/// The private segment buffer. It stays here if scratch is reached by buffer instructions.
pub const SCRATCH_RESOURCE: Operand = Operand::sgpr(0, 4);
const FRAME: Operand = Operand::sgpr(FRAME_POINTER, 1);
const LOADS: [Op; 4] =
    [Op::scratch_load_dword, Op::scratch_load_dwordx2, Op::scratch_load_dwordx3, Op::scratch_load_dwordx4];
const STORES: [Op; 4] =
    [Op::scratch_store_dword, Op::scratch_store_dwordx2, Op::scratch_store_dwordx3, Op::scratch_store_dwordx4];
/// `s_setreg_b32` operands for the whole of each half of FLAT_SCRATCH.
const FLAT_SCRATCH_HWREGS: [i32; 2] = [20 | 31 << 11, 21 | 31 << 11];

pub fn has_scratch_instructions(target: &Target) -> bool {
    target.supports(Op::scratch_load_dword)
}

/// The buffer opcode that moves up to a dword of what a `scratch_*` opcode moves.
pub fn buffer_opcode(op: Op) -> Op {
    match op {
        Op::scratch_load_ubyte => Op::buffer_load_ubyte,
        Op::scratch_load_sbyte => Op::buffer_load_sbyte,
        Op::scratch_load_ushort => Op::buffer_load_ushort,
        Op::scratch_load_sshort => Op::buffer_load_sshort,
        Op::scratch_store_byte => Op::buffer_store_byte,
        Op::scratch_store_short => Op::buffer_store_short,
        _ if op.has(Traits::STORES) => Op::buffer_store_dword,
        _ => Op::buffer_load_dword,
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Layout {
    pub is_kernel: bool,
    pub object_bytes: u32,
    /// Each with a spare one at the end, if there are any.
    pub memory_dwords: u32,
    pub lanes: u32,
    pub first_lane_register: u32,
    pub lane_registers: u32,
    pub pages: u32,
    /// Three scalar registers for reaching a page.
    pub exec_temporary: u32,
    /// Whether any callee clobbers the lane registers.
    pub saves_lanes_at_calls: bool,
    pub scalar_temporary: u32,
    pub vector_temporary: u32,
}

impl Layout {
    fn callers_lanes(&self) -> u32 {
        self.memory_dwords
    }

    fn own_lanes(&self) -> u32 {
        self.callers_lanes() + if self.is_kernel { 0 } else { self.lane_registers }
    }

    fn first_page(&self) -> u32 {
        self.own_lanes() + if self.saves_lanes_at_calls { self.lane_registers } else { 0 }
    }

    fn slot_offset(&self, slot: u32) -> u32 {
        self.object_bytes.next_multiple_of(4) + 4 * slot
    }

    pub fn bytes(&self) -> u32 {
        self.slot_offset(self.first_page() + self.pages)
    }

    /// How far above this frame a callee's begins.
    pub fn stride(&self) -> u32 {
        self.bytes().next_multiple_of(FRAME_ALIGNMENT)
    }

    pub fn lane_register_set(&self) -> RegisterSet {
        RegisterSet::range(self.first_lane_register..self.first_lane_register + self.lane_registers)
    }
}

pub struct Frame<'a> {
    pub target: Target,
    pub layout: Layout,
    pub vector_temporary: Location,
    pub code: &'a mut Vec<Inst>,
    /// The frame offset whose address the scalar temporary holds.
    window: Option<u32>,
}

impl<'a> Frame<'a> {
    pub fn new(target: &Target, layout: Layout, code: &'a mut Vec<Inst>) -> Self {
        let vector_temporary = Location { file: File::Vgpr, index: layout.vector_temporary };
        Self { target: *target, layout, vector_temporary, code, window: None }
    }

    #[inline]
    pub fn emit(&mut self, inst: Inst) {
        self.code.push(inst.with_flags(Flags::INSERTED));
    }

    fn scalar(&mut self, op: Op, def: Operand, sources: &[Operand]) {
        self.emit(Inst::new(op, &[def], sources));
    }

    pub fn take_scalar_temporary(&mut self) -> Location {
        self.window = None;
        Location { file: File::Sgpr, index: self.layout.scalar_temporary }
    }

    pub fn spare_memory(&self) -> Location {
        Location { file: File::Memory, index: self.layout.memory_dwords - 1 }
    }

    pub fn spare_lane(&self) -> Location {
        Location { file: File::Lane, index: self.layout.lanes - 1 }
    }

    /// Stores a scalar to a slot, or loads it.
    pub fn access_lane(&mut self, is_store: bool, scalar: Operand, slot: u32) {
        let Layout { first_lane_register, lane_registers, pages, exec_temporary, .. } = self.layout;
        let (row, lane) = (slot / self.target.wave_size(), Operand::constant(slot % self.target.wave_size()));
        let register = Operand::vgpr(first_lane_register + row.min(lane_registers - 1), 1);
        let mut access = match is_store {
            true => Inst::new(Op::v_writelane_b32, &[register], &[scalar, lane, register]),
            false => Inst::new(Op::v_readlane_b32, &[scalar], &[register, lane]),
        };
        if pages == 0 || row + 1 < lane_registers {
            return self.emit(access);
        }
        let (exec, page) = (self.target.exec(), self.layout.first_page() + row + 1 - lane_registers);
        let (saved, parked) = (Operand::sgpr(exec_temporary, exec.dwords), Operand::sgpr(exec_temporary + 2, 1));
        let copy = if exec.dwords == 2 { Op::s_mov_b64 } else { Op::s_mov_b32 };
        // The scalar may be the temporary that addresses the page, or EXEC.
        if is_store {
            self.scalar(Op::s_mov_b32, parked, &[scalar]);
            access.srcs[0] = parked;
        }
        self.scalar(copy, saved, &[exec]);
        self.scalar(copy, exec, &[Operand::new(Kind::Const, u32::MAX, exec.dwords)]);
        self.access_slot(false, register, page);
        self.emit(access);
        if is_store {
            self.access_slot(true, register, page);
        }
        self.scalar(copy, exec, &[saved]);
        self.window = None;
    }

    /// Stores up to four registers to consecutive slots, or loads them.
    pub fn access_slot(&mut self, is_store: bool, registers: Operand, slot: u32) {
        let is_buffer = !has_scratch_instructions(&self.target);
        if is_buffer && registers.dwords > 1 {
            return (0..registers.dwords)
                .for_each(|at| self.access_slot(is_store, registers.part(at, 1), slot + u32::from(at)));
        }
        let op = (if is_store { STORES } else { LOADS })[usize::from(registers.dwords) - 1];
        let op = if is_buffer { buffer_opcode(op) } else { op };
        let offset = self.layout.slot_offset(slot);
        let near = offset & *self.target.offset_range(op).end() as u32;
        let base = self.address(offset - near, is_buffer);
        let (def, data) = if is_store { (Operand::NONE, registers) } else { (registers, Operand::NONE) };
        let sources = if is_buffer {
            [Operand::NONE, data, SCRATCH_RESOURCE, base]
        } else {
            [Operand::NONE, data, base, Operand::NONE]
        };
        self.emit(Inst::new(op, &[def], &sources).with_imm(near as i32));
    }

    /// The scalar operand that reaches `window` bytes into the frame. A buffer instruction counts the whole wave's.
    fn address(&mut self, window: u32, is_buffer: bool) -> Operand {
        match (window, self.layout.is_kernel, is_buffer) {
            (0, true, true) => return Operand::constant(0),
            (0, true, false) if self.target.has(Feature::ScratchWithoutAddress) => return Operand::NONE,
            (0, false, false) => return FRAME,
            _ => {}
        }
        let temporary = Operand::sgpr(self.layout.scalar_temporary, 1);
        if self.window.replace(window) == Some(window) {
            return temporary;
        }
        let scale = if is_buffer { self.target.wave_size() } else { 1 };
        if self.layout.is_kernel {
            self.scalar(Op::s_mov_b32, temporary, &[Operand::constant(window * scale)]);
            return temporary;
        }
        if window != 0 {
            // The sum is even, so its low bit can carry SCC past the addition.
            self.scalar(Op::s_addc_u32, temporary, &[FRAME, Operand::constant(window)]);
            self.scalar(Op::s_bitcmp1_b32, Operand::NONE, &[temporary, Operand::constant(0)]);
            self.scalar(Op::s_bitset0_b32, temporary, &[Operand::constant(0), Operand::NONE, temporary]);
        }
        if is_buffer {
            let address = if window == 0 { FRAME } else { temporary };
            self.scalar(Op::s_mul_i32, temporary, &[address, Operand::constant(scale)]);
        }
        temporary
    }

    /// Another path may lead here.
    pub fn begin_block(&mut self) {
        self.window = None;
    }

    /// Stores or loads the lane registers in all lanes: first the active ones, then the others. It clobbers SCC.
    fn access_lane_registers(&mut self, is_store: bool, first_slot: u32) {
        let exec = self.target.exec();
        for _ in 0..2 * self.layout.lane_registers.min(1) {
            for index in 0..self.layout.lane_registers {
                self.access_slot(
                    is_store,
                    Operand::vgpr(self.layout.first_lane_register + index, 1),
                    first_slot + index,
                );
            }
            self.scalar(if exec.dwords == 2 { Op::s_not_b64 } else { Op::s_not_b32 }, exec, &[exec]);
        }
    }

    /// A caller may keep values in the inactive lanes of any register, so a callee preserves its lane registers.
    pub fn enter_callable(&mut self) {
        self.access_lane_registers(true, self.layout.callers_lanes());
    }

    pub fn leave_callable(&mut self) {
        self.access_lane_registers(false, self.layout.callers_lanes());
    }

    /// The arguments are in place already.
    pub fn call(&mut self, call: Inst, clobbered: RegisterSet, callee_has_frame: bool) {
        let saves_lanes = clobbered & self.layout.lane_register_set() != RegisterSet::EMPTY;
        let stride = Operand::constant(self.layout.stride());
        let moves_frame = callee_has_frame && !self.layout.is_kernel && stride.value != 0;
        if saves_lanes {
            self.access_lane_registers(true, self.layout.own_lanes());
        }
        if moves_frame {
            self.scalar(Op::s_add_i32, FRAME, &[FRAME, stride]);
        }
        self.code.push(call);
        self.window = None;
        if moves_frame {
            self.scalar(Op::s_sub_i32, FRAME, &[FRAME, stride]);
        }
        if saves_lanes {
            self.access_lane_registers(false, self.layout.own_lanes());
        }
    }

    /// Points a kernel's callees at their frame. Only the copies of the kernel's parameters may come before this.
    pub fn set_frame_pointer(&mut self) {
        self.scalar(Op::s_mov_b32, FRAME, &[Operand::constant(self.layout.stride())]);
    }

    /// Makes scratch instructions, and flat ones, reach this wave's share of the dispatch's scratch.
    pub fn set_up_scratch(&mut self, setup: ScratchSetup) {
        let pair = |first: u32| [first, first + 1].map(|register| Operand::sgpr(register, 1));
        let (resource, flat_scratch) = (pair(SCRATCH_RESOURCE.value), pair(Operand::FLAT_SCRATCH_LO));
        let wave_offset = Operand::sgpr(setup.wave_offset, 1);
        let add_wave_offset = |frame: &mut Self, sum: [Operand; 2], base: [Operand; 2]| {
            frame.scalar(Op::s_add_u32, sum[0], &[base[0], wave_offset]);
            frame.scalar(Op::s_addc_u32, sum[1], &[base[1], Operand::constant(0)]);
        };
        if !has_scratch_instructions(&self.target) {
            // Here FLAT_SCRATCH is a lane's size, and the wave's offset in units of 256 bytes.
            if let Some([offset, size]) = setup.flat_scratch_init.map(pair) {
                self.scalar(Op::s_mov_b32, flat_scratch[0], &[size]);
                self.scalar(Op::s_add_i32, offset, &[offset, wave_offset]);
                self.scalar(Op::s_lshr_b32, flat_scratch[1], &[offset, Operand::constant(8)]);
            }
            return add_wave_offset(self, resource, resource);
        }
        let base = setup.flat_scratch_init.map_or(resource, pair);
        if setup.flat_scratch_init.is_none() {
            self.scalar(Op::s_and_b32, base[1], &[base[1], Operand::new(Kind::Const, 0xffff, 1)]);
        }
        if self.target.scalar_registers() <= Operand::FLAT_SCRATCH_LO {
            return add_wave_offset(self, flat_scratch, base);
        }
        // FLAT_SCRATCH has left the scalar file.
        add_wave_offset(self, base, base);
        for (half, hwreg) in base.into_iter().zip(FLAT_SCRATCH_HWREGS) {
            self.emit(Inst::new(Op::s_setreg_b32, &[], &[half]).with_imm(hwreg));
        }
    }
}
