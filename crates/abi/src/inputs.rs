//! The values that a kernel's waves can start with, and what makes a function need them.

use wavefold_ir::Function;
use wavefold_isa::{Feature, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    DispatchPtr,
    QueuePtr,
    KernargPtr,
    ImplicitArgPtr,
    DispatchId,
    WorkgroupIdX,
    WorkgroupIdY,
    WorkgroupIdZ,
    WorkitemIdX,
    WorkitemIdY,
    WorkitemIdZ,
}

/// For each input: the intrinsic that reads it, after `llvm.amdgcn.`, and the attribute that promises that it is not
/// read, after `amdgpu-no-`.
const NAMES: [(&str, &str); Input::ALL.len()] = [
    ("dispatch.ptr", "dispatch-ptr"),
    ("queue.ptr", "queue-ptr"),
    ("kernarg.segment.ptr", ""),
    ("implicitarg.ptr", "implicitarg-ptr"),
    ("dispatch.id", "dispatch-id"),
    ("workgroup.id.x", "workgroup-id-x"),
    ("workgroup.id.y", "workgroup-id-y"),
    ("workgroup.id.z", "workgroup-id-z"),
    ("workitem.id.x", "workitem-id-x"),
    ("workitem.id.y", "workitem-id-y"),
    ("workitem.id.z", "workitem-id-z"),
];

impl Input {
    pub const ALL: [Self; 11] = [
        Self::DispatchPtr,
        Self::QueuePtr,
        Self::KernargPtr,
        Self::ImplicitArgPtr,
        Self::DispatchId,
        Self::WorkgroupIdX,
        Self::WorkgroupIdY,
        Self::WorkgroupIdZ,
        Self::WorkitemIdX,
        Self::WorkitemIdY,
        Self::WorkitemIdZ,
    ];
}

/// A set of inputs, and of one thing that a kernel sets up itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Inputs(u16);

impl Inputs {
    pub const NONE: Self = Self(0);
    /// Flat instructions may reach private memory.
    pub const FLAT_SCRATCH: Self = Self(1 << Input::ALL.len());

    pub const fn of(input: Input) -> Self {
        Self(1 << input as u16)
    }

    pub const fn has(self, input: Input) -> bool {
        self.contains(Self::of(input))
    }

    pub const fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// What it takes to know where LDS and private memory lie among flat addresses.
    pub fn for_apertures(target: &Target) -> Self {
        if target.has(Feature::ApertureRegisters) { Self::NONE } else { Self::of(Input::ImplicitArgPtr) }
    }

    /// What a call to the declaration reads.
    pub fn for_intrinsic(name: &str, target: &Target) -> Self {
        match name.strip_prefix("llvm.amdgcn.") {
            Some("is.shared" | "is.private") => Self::for_apertures(target),
            Some(name) => NAMES.iter().position(|names| names.0 == name).map_or(Self::NONE, |bit| Self(1 << bit)),
            None => Self::NONE,
        }
    }

    /// What LLVM's attribute inference did not rule out for the function. Nothing, if it never saw the function.
    pub fn not_ruled_out(function: &Function) -> Self {
        let mut promises = function.attributes.iter().filter_map(|(key, _)| key.strip_prefix("amdgpu-no-")).peekable();
        if promises.peek().is_none() {
            return Self::NONE;
        }
        let all = Self(Self::FLAT_SCRATCH.0 * 2 - 1).without(Self::of(Input::KernargPtr));
        promises.fold(all, |rest, promise| match NAMES.iter().position(|names| names.1 == promise) {
            Some(bit) => rest.without(Self(1 << bit)),
            None if promise == "flat-scratch-init" => rest.without(Self::FLAT_SCRATCH),
            None => rest,
        })
    }
}

impl std::ops::BitOrAssign for Inputs {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}
