//! Describes kernels to the runtime.

use std::borrow::Cow;

use wavefold_ir::{Function, Kind, Module, Param, ParamAttributes, Result, space};
use wavefold_isa::{Feature, Generation, Target};
use wavefold_object::{Argument, Field, KernelMetadata, Metadata};

use crate::{FunctionAbi, Input, Resources, arguments, attributes, hidden, metadata_list};

/// The version of the metadata in code objects 5 and 6.
const VERSION: [u32; 2] = [1, 2];

/// When a hidden argument is listed.
#[derive(Clone, Copy)]
enum When {
    Always,
    /// The kernel does not have this attribute.
    Unless(&'static str),
    Printing,
    DynamicLds,
    NoApertureRegisters,
    QueueIsNeeded,
}

/// Each with its offset and size.
const HIDDEN: [(&str, u32, u32, When); 23] = [
    ("hidden_block_count_x", 0, 4, When::Always),
    ("hidden_block_count_y", 4, 4, When::Always),
    ("hidden_block_count_z", 8, 4, When::Always),
    ("hidden_group_size_x", 12, 2, When::Always),
    ("hidden_group_size_y", 14, 2, When::Always),
    ("hidden_group_size_z", 16, 2, When::Always),
    ("hidden_remainder_x", 18, 2, When::Always),
    ("hidden_remainder_y", 20, 2, When::Always),
    ("hidden_remainder_z", 22, 2, When::Always),
    ("hidden_global_offset_x", 40, 8, When::Always),
    ("hidden_global_offset_y", 48, 8, When::Always),
    ("hidden_global_offset_z", 56, 8, When::Always),
    ("hidden_grid_dims", 64, 2, When::Always),
    ("hidden_printf_buffer", 72, 8, When::Printing),
    ("hidden_hostcall_buffer", 80, 8, When::Unless("amdgpu-no-hostcall-ptr")),
    ("hidden_multigrid_sync_arg", 88, 8, When::Unless("amdgpu-no-multigrid-sync-arg")),
    ("hidden_heap_v1", 96, 8, When::Unless("amdgpu-no-heap-ptr")),
    ("hidden_default_queue", 104, 8, When::Unless("amdgpu-no-default-queue")),
    ("hidden_completion_action", 112, 8, When::Unless("amdgpu-no-completion-action")),
    ("hidden_dynamic_lds_size", 120, 4, When::DynamicLds),
    ("hidden_private_base", hidden::PRIVATE_BASE, 4, When::NoApertureRegisters),
    ("hidden_shared_base", hidden::SHARED_BASE, 4, When::NoApertureRegisters),
    ("hidden_queue_ptr", hidden::QUEUE_PTR, 8, When::QueueIsNeeded),
];

pub fn module_metadata(module: &Module, kernels: Vec<KernelMetadata>, target: &Target) -> Metadata {
    let target = format!("amdgcn-amd-amdhsa--{target}");
    Metadata { kernels, printf: module.printf_formats.clone(), target, version: VERSION }
}

impl FunctionAbi {
    pub fn metadata(
        &self,
        module: &Module,
        kernel: &Function,
        used: &Resources,
        target: &Target,
    ) -> Result<KernelMetadata> {
        let mut args = self.explicit_arguments(kernel);
        if self.needs(Input::ImplicitArgPtr) {
            self.add_hidden_arguments(module, kernel, target, &mut args);
        }
        let (kernarg_bytes, kernarg_align) = self.argument_segment();
        let max_workgroups = attributes::numbers(kernel, "amdgpu-max-num-workgroups")?.unwrap_or([0; 3]);
        let [max_workgroups_x, max_workgroups_y, max_workgroups_z] =
            max_workgroups.map(|count| Some(count).filter(|count| (1..u32::MAX).contains(count)));
        let kinds = [("device-init", "init"), ("device-fini", "fini")];
        let is_uniform = matches!(kernel.attribute("uniform-work-group-size"), Some("true" | ""));
        Ok(KernelMetadata {
            agpr_count: target.has(Feature::Accumulators).then_some(used.agprs),
            args,
            lds_bytes: self.static_lds_bytes,
            kernarg_align,
            kernarg_bytes,
            kind: kinds.iter().find(|(key, _)| kernel.attribute(key).is_some()).map(|&(_, kind)| kind.into()),
            language: module.opencl_version.map(|_| "OpenCL C".into()),
            language_version: module.opencl_version,
            max_workgroup_size: attributes::flat_workgroup_size(kernel)?,
            max_workgroups_x,
            max_workgroups_y,
            max_workgroups_z,
            name: kernel.name.clone(),
            scratch_bytes: used.scratch_bytes,
            required_workgroup_size: attributes::dimensions(kernel, "reqd_work_group_size")?,
            sgpr_count: self.total_sgprs(used, target),
            sgpr_spill_count: used.spilled_sgprs,
            symbol: [&kernel.name, ".kd"].concat(),
            uniform_workgroup_size: is_uniform.then_some(1),
            uses_dynamic_stack: used.has_dynamic_stack,
            vector_type_hint: vector_type_hint(metadata_list(kernel, "vec_type_hint")),
            vgpr_count: self.total_vgprs(used),
            vgpr_spill_count: used.spilled_vgprs,
            wave_size: target.wave_size(),
            wgp_mode: (target.generation() >= Generation::Gfx10).then(|| self.descriptor.get(Field::WGP_MODE)),
            workgroup_size_hint: attributes::dimensions(kernel, "work_group_size_hint")?,
            ..KernelMetadata::default()
        })
    }

    fn explicit_arguments(&self, kernel: &Function) -> Vec<Argument> {
        let keys = [
            "kernel_arg_name",
            "kernel_arg_type",
            "kernel_arg_base_type",
            "kernel_arg_access_qual",
            "kernel_arg_type_qual",
        ];
        let lists = keys.map(|key| metadata_list(kernel, key));
        let describe = |(index, param): (usize, &Param)| {
            let [name, type_name, base_type, access, qualifiers] =
                lists.map(|list| list.get(index).map_or("", |text| text));
            let qualified = |qualifier| qualifiers.split(' ').any(|word| word == qualifier);
            let space = pointer_space(param);
            let kind = match (base_type, space) {
                _ if qualified("pipe") => "pipe",
                ("sampler_t", _) => "sampler",
                ("queue_t", _) => "queue",
                _ if base_type.starts_with("image") && base_type.ends_with("_t") => "image",
                (_, Some(space::LOCAL)) => "dynamic_shared_pointer",
                (_, Some(_)) => "global_buffer",
                (_, None) => "by_value",
            };
            let is_address = matches!(kind, "global_buffer" | "dynamic_shared_pointer");
            Argument {
                access: ["read_only", "write_only", "read_write"]
                    .into_iter()
                    .find(|&known| known == access)
                    .map(Cow::from),
                actual_access: actual_access(param).map(Cow::from),
                address_space: space.filter(|_| is_address).and_then(space_name).map(Cow::from),
                is_const: qualified("const"),
                is_pipe: qualified("pipe"),
                is_restrict: qualified("restrict"),
                is_volatile: qualified("volatile"),
                name: if name.is_empty() { &param.name } else { name }.into(),
                offset: self.argument_offsets[index],
                pointee_align: (space == Some(space::LOCAL)).then(|| param.align.unwrap_or(1)),
                size: self.argument_sizes[index],
                type_name: type_name.into(),
                kind: kind.into(),
            }
        };
        kernel.params.iter().enumerate().map(describe).collect()
    }

    fn add_hidden_arguments(&self, module: &Module, kernel: &Function, target: &Target, args: &mut Vec<Argument>) {
        let is_listed = |when| match when {
            When::Always => true,
            When::Unless(attribute) => kernel.attribute(attribute).is_none(),
            When::Printing => !module.printf_formats.is_empty(),
            When::DynamicLds => {
                self.uses_dynamic_lds || kernel.params.iter().any(|param| pointer_space(param) == Some(space::LOCAL))
            }
            When::NoApertureRegisters => !target.has(Feature::ApertureRegisters),
            When::QueueIsNeeded => self.needs(Input::QueuePtr),
        };
        args.reserve(HIDDEN.len());
        for (kind, offset, size, _) in HIDDEN.into_iter().filter(|&(.., when)| is_listed(when)) {
            args.push(Argument {
                kind: kind.into(),
                offset: self.implicit_offset + offset,
                size,
                ..Argument::default()
            });
        }
    }
}

/// The address space of an argument that the runtime passes as a pointer.
fn pointer_space(param: &Param) -> Option<u16> {
    let is_pointer = param.ty.kind == Kind::Pointer && !param.ty.is_vector() && arguments::referenced(param).is_none();
    is_pointer.then_some(param.ty.detail)
}

fn space_name(space: u16) -> Option<&'static str> {
    ["generic", "global", "region", "local", "constant", "private"].get(space as usize).copied()
}

fn actual_access(param: &Param) -> Option<&'static str> {
    match param.attributes {
        attributes if !attributes.contains(ParamAttributes::NO_ALIAS) => None,
        attributes if attributes.intersects(ParamAttributes::READ_ONLY | ParamAttributes::READ_NONE) => {
            Some("read_only")
        }
        attributes => attributes.contains(ParamAttributes::WRITE_ONLY).then_some("write_only"),
    }
}

/// OpenCL's name for an LLVM type such as `<4 x i32>`, which comes with whether it is signed.
fn vector_type_hint(hint: &[String]) -> Option<String> {
    let [ty, signed] = hint else { return None };
    let (lanes, element) = ty.trim_matches(['<', '>']).split_once(" x ").unwrap_or(("", ty));
    let sign = if signed == "0" && element.starts_with('i') { "u" } else { "" };
    let integers = [("i8", "char"), ("i16", "short"), ("i32", "int"), ("i64", "long")];
    let name = integers.into_iter().find(|&(llvm, _)| llvm == element).map_or(element, |(_, opencl)| opencl);
    Some([sign, name, lanes].concat())
}
