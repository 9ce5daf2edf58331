//! How kernels are launched: what the hardware and the runtime hand them, where their arguments and LDS variables
//! lie, how many registers they may use, and the descriptors and metadata that say so.
//!
//! Needs a simplified module. Everything but the figures in [`Resources`] is settled before code is selected.

mod arguments;
mod attributes;
mod calls;
mod descriptor;
mod inputs;
mod lds;
mod metadata;
mod occupancy;

use wavefold_ir::{Function, Module, Result};
use wavefold_isa::{Operand, Target};
use wavefold_mir::FloatMode;
use wavefold_object::{Descriptor, Field};

use crate::calls::CallGraph;
pub use crate::descriptor::Resources;
pub use crate::inputs::Input;
use crate::inputs::Inputs;
pub use crate::metadata::module_metadata;
pub use crate::occupancy::{Limit, Limits, Occupancy};

/// Offsets from the start of the hidden arguments.
pub mod hidden {
    /// The high dword of the private aperture, on targets that have no register for it.
    pub const PRIVATE_BASE: u32 = 192;
    /// The same for LDS.
    pub const SHARED_BASE: u32 = 196;
    pub const QUEUE_PTR: u32 = 200;
}

#[derive(Debug, Default)]
pub struct ModuleAbi {
    /// By function number. A function that is not in `order` has a default entry.
    pub functions: Vec<FunctionAbi>,
    /// The functions to compile, callees first: the kernels and all that they reach. A module without kernels has
    /// all its functions here.
    pub order: Vec<u32>,
    /// The global variables outside LDS that belong in the code object.
    pub data: Vec<u32>,
    /// For each global, its LDS address if a callable function uses it.
    shared_addresses: Vec<Option<u32>>,
}

#[derive(Debug, Default)]
pub struct FunctionAbi {
    /// The largest work-item id in each dimension; for a callable function, over all kernels that reach it.
    pub max_workitem_id: [u32; 3],
    pub max_workgroup_size: u32,
    pub float_mode: FloatMode,
    /// The defined functions that it calls, each once.
    pub callees: Vec<u32>,
    /// It can reach itself through calls.
    pub is_recursive: bool,
    pub limits: Limits,
    /// A kernel's arguments, as offsets into the argument segment.
    pub argument_offsets: Vec<u32>,
    /// Where a kernel's hidden arguments start in the argument segment.
    pub implicit_offset: u32,
    /// Dynamic LDS starts here.
    pub static_lds_bytes: u32,
    inputs: Inputs,
    argument_sizes: Vec<u32>,
    argument_align: u32,
    /// How many of the leading arguments arrive in registers.
    preloaded_arguments: usize,
    uses_dynamic_lds: bool,
    /// The globals that only this kernel's own code uses, sorted, each with its address.
    lds_addresses: Vec<(u32, u32)>,
    /// A kernel's descriptor, but for its [`Resources`].
    descriptor: Descriptor,
    registers: [Operand; Input::ALL.len()],
}

impl ModuleAbi {
    pub fn new(module: &Module, target: &Target) -> Result<Self> {
        let calls = CallGraph::new(module, target)?;
        let functions = module.functions.iter().map(|_| FunctionAbi::default()).collect();
        let mut abi = Self { functions, order: calls.order.clone(), data: calls.data.clone(), ..Self::default() };
        for &number in &calls.order {
            let (uses, function) = (&calls.uses[number as usize], &mut abi.functions[number as usize]);
            (function.inputs, function.is_recursive) = (uses.inputs, uses.is_recursive);
            function.callees.clone_from(&uses.callees);
        }
        lds::lay_out(&mut abi, module, &calls, target)?;
        for &number in &calls.order {
            let (function, abi) = (&module.functions[number as usize], &mut abi.functions[number as usize]);
            abi.float_mode = attributes::float_mode(function);
            if function.is_kernel {
                abi.bound_by_attributes(function, target)?;
                abi.lay_out_arguments(module, function)?;
                abi.assign_registers(function, target);
            }
        }
        abi.inherit_from_kernels(module, &calls, target)?;
        Ok(abi)
    }

    /// The LDS address of a global that `function` uses; `None` for a global outside LDS.
    pub fn global_address(&self, function: u32, global: u32) -> Option<u32> {
        let own = &self.functions[function as usize].lds_addresses;
        match own.binary_search_by_key(&global, |&(global, _)| global) {
            Ok(index) => Some(own[index].1),
            Err(_) => self.shared_addresses[global as usize],
        }
    }

    /// A callable function must suit every kernel that reaches it.
    fn inherit_from_kernels(&mut self, module: &Module, calls: &CallGraph, target: &Target) -> Result<()> {
        for group in calls.groups().rev() {
            // No kernel calls it: the module has none, or only its address is used.
            if group.iter().all(|&member| Bounds::of(self, member).is_none()) {
                let first = group[0] as usize;
                self.functions[first].bound_by_attributes(&module.functions[first], target)?;
            }
            // The members of a recursive group all call each other, so they pool their bounds.
            let reached = group.iter().flat_map(|&member| &calls.uses[member as usize].callees);
            let Some(bounds) = group.iter().filter_map(|&member| Bounds::of(self, member)).reduce(Bounds::join) else {
                continue;
            };
            for &callee in reached {
                let joined = Bounds::of(self, callee).map_or(bounds, |own| own.join(bounds));
                let function = &mut self.functions[callee as usize];
                function.max_workitem_id = joined.max_workitem_id;
                (function.max_workgroup_size, function.limits) = (joined.max_workgroup_size, joined.limits);
                if attributes::has_dynamic_float_mode(&module.functions[callee as usize]) {
                    function.float_mode = bounds.float_mode;
                }
            }
        }
        Ok(())
    }
}

/// What a function passes on to those that it calls.
#[derive(Clone, Copy)]
struct Bounds {
    max_workitem_id: [u32; 3],
    max_workgroup_size: u32,
    limits: Limits,
    float_mode: FloatMode,
}

impl Bounds {
    /// `None` until a caller has been seen.
    fn of(abi: &ModuleAbi, function: u32) -> Option<Self> {
        let FunctionAbi { max_workitem_id, max_workgroup_size, limits, float_mode, .. } =
            abi.functions[function as usize];
        (max_workgroup_size != 0).then_some(Self { max_workitem_id, max_workgroup_size, limits, float_mode })
    }

    fn join(self, other: Self) -> Self {
        Self {
            max_workitem_id: std::array::from_fn(|axis| self.max_workitem_id[axis].max(other.max_workitem_id[axis])),
            max_workgroup_size: self.max_workgroup_size.max(other.max_workgroup_size),
            limits: self.limits.join(other.limits),
            float_mode: self.float_mode,
        }
    }
}

impl FunctionAbi {
    fn bound_by_attributes(&mut self, function: &Function, target: &Target) -> Result<()> {
        (self.max_workgroup_size, self.max_workitem_id) = attributes::workgroup_bounds(function)?;
        self.limits = Limits::new(function, self.max_workgroup_size, self.static_lds_bytes, target)?;
        Ok(())
    }

    /// Whether the function or one that it calls may read the input. A kernel is given exactly those that it needs.
    pub fn needs(&self, input: Input) -> bool {
        self.inputs.has(input)
    }

    /// Where a kernel finds an input that it needs.
    ///
    /// `ImplicitArgPtr` is the argument segment's address, to which `implicit_offset` must be added. Packed work-item
    /// ids share `v0`. Architected work-group ids are `ttmp9` for x, and the halves of `ttmp7` for y and z.
    pub fn register(&self, input: Input) -> Operand {
        self.registers[input as usize]
    }

    /// The scalar registers in which a kernel's argument arrives, if it does. They copy whole dwords of the argument
    /// segment, so a small argument starts at byte `argument_offsets[param] % 4`, and a wide one may be misaligned.
    pub fn preloaded(&self, param: u32) -> Option<Operand> {
        let param = param as usize;
        (param < self.preloaded_arguments).then(|| {
            let (start, size) = (self.argument_offsets[param], self.argument_sizes[param]);
            let dwords = (start + size).div_ceil(4) - start / 4;
            Operand::sgpr(self.descriptor.first_preload_sgpr() + start / 4, dwords as u8)
        })
    }

    /// The registers that a kernel's preloaded arguments fill, from the start of the argument segment on.
    pub fn preloaded_registers(&self) -> Operand {
        Operand::sgpr(self.descriptor.first_preload_sgpr(), self.descriptor.get(Field::PRELOAD_LENGTH) as u8)
    }

    /// A kernel's flat scratch init pair, on targets whose hardware does not set up scratch, if it gets one.
    pub fn flat_scratch_init(&self) -> Option<u32> {
        self.descriptor.user_sgpr(Field::FLAT_SCRATCH_INIT)
    }

    /// The register after a kernel's other inputs. It holds the wave's scratch offset if the kernel uses scratch,
    /// on targets whose hardware does not set it up.
    pub fn wave_offset(&self) -> u32 {
        let ids = descriptor::WORKGROUP_IDS.iter().map(|&(_, field)| self.descriptor.get(field));
        self.descriptor.get(Field::USER_SGPR_COUNT) + ids.sum::<u32>()
    }
}

fn metadata_list<'a>(function: &'a Function, name: &str) -> &'a [String] {
    function.metadata.iter().find(|(key, _)| key == name).map_or(&[], |(_, list)| list)
}
