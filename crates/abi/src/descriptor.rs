//! Chooses a kernel's initial registers, and fills in its descriptor.
//!
//! The choices are LLVM's, so that a runtime cannot tell the two compilers' kernels apart. Where LLVM's attribute
//! inference has seen a kernel, it gets every input that was not ruled out; otherwise only those that it reads.

use wavefold_ir::{Diagnostic, Function, Kind, Param, ParamAttributes, Result};
use wavefold_isa::{Feature, Generation, Operand, Target};
use wavefold_object::{Descriptor, Field};

use crate::inputs::Inputs;
use crate::occupancy::MAX_SPECIAL_SGPRS;
use crate::{FunctionAbi, Input, arguments};

const MAX_USER_SGPRS: u32 = 16;
const PREFETCH_LINE_BYTES: u32 = 128;
/// The trap temporaries that hold architected work-group ids.
const WORKGROUP_ID_TEMPORARIES: [u32; 3] = [Operand::TTMP0 + 9, Operand::TTMP0 + 7, Operand::TTMP0 + 7];

const POINTERS: [(Input, Field); 4] = [
    (Input::DispatchPtr, Field::DISPATCH_PTR),
    (Input::QueuePtr, Field::QUEUE_PTR),
    (Input::KernargPtr, Field::KERNARG_PTR),
    (Input::DispatchId, Field::DISPATCH_ID),
];
pub(crate) const WORKGROUP_IDS: [(Input, Field); 3] = [
    (Input::WorkgroupIdX, Field::WORKGROUP_ID_X),
    (Input::WorkgroupIdY, Field::WORKGROUP_ID_Y),
    (Input::WorkgroupIdZ, Field::WORKGROUP_ID_Z),
];
const WORKITEM_IDS: [Input; 3] = [Input::WorkitemIdX, Input::WorkitemIdY, Input::WorkitemIdZ];

/// What a compiled kernel uses, with all that it calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Resources {
    /// One past the highest numbered scalar register.
    pub sgprs: u32,
    pub vgprs: u32,
    pub agprs: u32,
    pub uses_vcc: bool,
    pub scratch_bytes: u32,
    /// `scratch_bytes` leaves out the frames of recursive calls.
    pub has_dynamic_stack: bool,
    pub spilled_sgprs: u32,
    pub spilled_vgprs: u32,
    pub code_bytes: u32,
}

impl Resources {
    fn uses_scratch(&self) -> bool {
        self.scratch_bytes > 0 || self.has_dynamic_stack
    }
}

impl FunctionAbi {
    pub(crate) fn assign_registers(&mut self, kernel: &Function, target: &Target) {
        self.choose_inputs(kernel);
        for (input, field) in POINTERS.into_iter().chain(WORKGROUP_IDS) {
            self.descriptor.set(field, self.inputs.has(input));
        }
        if !target.has(Feature::ArchitectedFlatScratch) {
            self.descriptor.set(Field::PRIVATE_SEGMENT_BUFFER, true);
            self.descriptor.set(Field::FLAT_SCRATCH_INIT, self.inputs.contains(Inputs::FLAT_SCRATCH));
        }
        for (input, field) in POINTERS {
            self.registers[input as usize] =
                self.descriptor.user_sgpr(field).map_or(Operand::NONE, |first| Operand::sgpr(first, 2));
        }
        self.registers[Input::ImplicitArgPtr as usize] = self.register(Input::KernargPtr);
        if target.has(Feature::KernargPreload) {
            self.preload_arguments(kernel);
        }

        let workgroup_ids = WORKGROUP_IDS.iter().filter(|&&(input, _)| self.needs(input)).count() as u32;
        let mut next = self.preloaded_registers().registers().end;
        if target.has(Feature::SixteenInitialScalars) && target.wave_size() == 32 {
            next = next.max(MAX_USER_SGPRS - workgroup_ids);
        }
        self.descriptor.set(Field::USER_SGPR_COUNT, next);
        for ((input, _), temporary) in WORKGROUP_IDS.into_iter().zip(WORKGROUP_ID_TEMPORARIES) {
            let number = if target.has(Feature::ArchitectedWorkgroupIds) { temporary } else { next };
            self.registers[input as usize] = Operand::sgpr(number, 1);
            next += u32::from(self.needs(input));
        }
        for (axis, input) in (0..).zip(WORKITEM_IDS) {
            self.registers[input as usize] =
                Operand::vgpr(if target.has(Feature::PackedWorkItemIds) { 0 } else { axis }, 1);
            if self.needs(input) {
                self.descriptor.set(Field::WORKITEM_ID, axis);
            }
        }
        self.set_modes(target);
    }

    fn choose_inputs(&mut self, kernel: &Function) {
        let mut offered = Inputs::not_ruled_out(kernel);
        for (input, _) in WORKITEM_IDS.into_iter().zip(self.max_workitem_id).filter(|&(_, most)| most == 0) {
            offered = offered.without(Inputs::of(input));
        }
        self.inputs |= offered;
        self.inputs |= Inputs::of(Input::WorkgroupIdX);
        self.inputs |= Inputs::of(Input::WorkitemIdX);
        // The hardware cannot give z without y.
        if self.needs(Input::WorkitemIdZ) {
            self.inputs |= Inputs::of(Input::WorkitemIdY);
        }
        if !kernel.params.is_empty() || self.needs(Input::ImplicitArgPtr) {
            self.inputs |= Inputs::of(Input::KernargPtr);
        }
    }

    /// Takes the leading `inreg` arguments, as far as the user registers reach.
    fn preload_arguments(&mut self, kernel: &Function) {
        let room = MAX_USER_SGPRS - self.descriptor.first_preload_sgpr();
        let asks = |param: &Param| {
            let is_plain = param.ty.kind != Kind::Aggregate && arguments::referenced(param).is_none();
            is_plain && param.attributes.contains(ParamAttributes::IN_REGISTER)
        };
        let fitting =
            (1..).zip(&kernel.params).take_while(|&(count, param)| asks(param) && self.argument_dwords(count) <= room);
        self.preloaded_arguments = fitting.count();
        self.descriptor.set(Field::PRELOAD_LENGTH, self.argument_dwords(self.preloaded_arguments));
    }

    fn set_modes(&mut self, target: &Target) {
        let descriptor = &mut self.descriptor;
        descriptor.set(Field::DENORMAL_MODE_32, 3 * u32::from(self.float_mode.keeps_f32_denormals));
        descriptor.set(Field::DENORMAL_MODE_16_64, 3 * u32::from(self.float_mode.keeps_f16_f64_denormals));
        descriptor.set(Field::DX10_CLAMP, target.has(Feature::IeeeMode));
        descriptor.set(Field::IEEE_MODE, target.has(Feature::IeeeMode));
        descriptor.set(Field::WGP_MODE, !target.has(Feature::CuMode));
        descriptor.set(Field::MEMORY_ORDERED, target.generation() >= Generation::Gfx10);
        descriptor.set(Field::FORWARD_PROGRESS, target.generation() >= Generation::Gfx10);
        descriptor.set(Field::WAVE32, target.wave_size() == 32);
    }

    /// With the registers that the hardware fills, and the special ones that it keeps above the numbered ones.
    pub(crate) fn total_sgprs(&self, used: &Resources, target: &Target) -> u32 {
        let is_architected = target.has(Feature::ArchitectedFlatScratch);
        let initial = self.wave_offset() + u32::from(used.uses_scratch() && !is_architected);
        let has_flat_scratch = is_architected || used.uses_scratch() || self.flat_scratch_init().is_some();
        let special = match target.generation() {
            Generation::Gfx8 | Generation::Gfx9 if has_flat_scratch => MAX_SPECIAL_SGPRS,
            Generation::Gfx8 | Generation::Gfx9 if target.xnack().may_be_on() => 4,
            _ => 2 * u32::from(used.uses_vcc),
        };
        used.sgprs.max(initial) + special
    }

    /// Up to the first accumulation register.
    fn plain_vgprs(&self, used: &Resources) -> u32 {
        let last_id = WORKITEM_IDS[self.descriptor.get(Field::WORKITEM_ID) as usize];
        used.vgprs.max(self.register(last_id).value + 1)
    }

    pub(crate) fn total_vgprs(&self, used: &Resources) -> u32 {
        let plain = self.plain_vgprs(used);
        if used.agprs == 0 { plain } else { plain.next_multiple_of(4) + used.agprs }
    }

    pub fn descriptor(&self, kernel: &Function, used: &Resources, target: &Target) -> Result<Descriptor> {
        let generation = target.generation();
        let scratch_limit = match generation {
            Generation::Gfx12 => ((1 << 18) - 1) * 256,
            Generation::Gfx11 => ((1 << 15) - 1) * 256,
            _ => ((1 << 13) - 1) * 1024,
        } / target.wave_size();
        if used.scratch_bytes > scratch_limit {
            let (name, bytes) = (kernel.name.escape_debug(), used.scratch_bytes);
            let message =
                format!("`{name}` needs {bytes} bytes of scratch for each lane, and {target} has {scratch_limit}");
            return Err(Diagnostic::error(kernel.position, message));
        }

        let mut descriptor = self.descriptor;
        descriptor.set(Field::LDS_BYTES, self.static_lds_bytes);
        descriptor.set(Field::SCRATCH_BYTES, used.scratch_bytes);
        descriptor.set(Field::SCRATCH_ENABLE, used.uses_scratch());
        descriptor.set(Field::DYNAMIC_STACK, used.has_dynamic_stack);
        descriptor.set(Field::KERNARG_BYTES, self.argument_segment().0);
        descriptor.set(Field::VGPR_GRANULES, self.total_vgprs(used).div_ceil(target.vector_encoding_granule()) - 1);
        if generation < Generation::Gfx10 {
            descriptor.set(Field::SGPR_GRANULES, self.total_sgprs(used, target).div_ceil(8) - 1);
        }
        if target.has(Feature::Accumulators) {
            descriptor.set(Field::ACCUM_OFFSET, self.plain_vgprs(used).div_ceil(4) - 1);
        }
        if generation >= Generation::Gfx11 {
            let most = if generation == Generation::Gfx11 { 63 } else { Field::PREFETCH_LINES.max() };
            descriptor.set(Field::PREFETCH_LINES, used.code_bytes.div_ceil(PREFETCH_LINE_BYTES).min(most));
        }
        Ok(descriptor)
    }
}
