//! The metadata note, which tells the runtime how to launch each kernel.
//!
//! The fields stand in the order of their keys, as in LLVM's notes. Unknown keys are passed over in reading.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::Result;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Declares a map of the note. A key followed by a test is left out where its value passes the test.
macro_rules! note_map {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $key:literal $($optional:literal)? => $field:ident: $ty:ty,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(default)]
        pub struct $name {
            $($(#[$field_doc])* #[serde(rename = $key $(, skip_serializing_if = $optional)?)] pub $field: $ty,)*
        }
    };
}

note_map!(Metadata {
    "amdhsa.kernels" => kernels: Vec<KernelMetadata>,
    "amdhsa.printf" "is_default" => printf: Vec<String>,
    /// Such as `amdgcn-amd-amdhsa--gfx942:xnack-`.
    "amdhsa.target" "is_default" => target: String,
    "amdhsa.version" => version: [u32; 2],
});

note_map!(KernelMetadata {
    ".agpr_count" "is_default" => agpr_count: Option<u32>,
    ".args" "is_default" => args: Vec<Argument>,
    ".cluster_dims" "is_default" => cluster_dims: Option<[u32; 3]>,
    ".device_enqueue_symbol" "is_default" => device_enqueue_symbol: Option<String>,
    ".group_segment_fixed_size" => lds_bytes: u32,
    ".kernarg_segment_align" => kernarg_align: u32,
    ".kernarg_segment_size" => kernarg_bytes: u32,
    /// `init` or `fini`.
    ".kind" "is_default" => kind: Option<String>,
    ".language" "is_default" => language: Option<String>,
    ".language_version" "is_default" => language_version: Option<[u32; 2]>,
    ".max_flat_workgroup_size" => max_workgroup_size: u32,
    ".max_num_workgroups_x" "is_default" => max_workgroups_x: Option<u32>,
    ".max_num_workgroups_y" "is_default" => max_workgroups_y: Option<u32>,
    ".max_num_workgroups_z" "is_default" => max_workgroups_z: Option<u32>,
    ".name" => name: String,
    ".private_segment_fixed_size" => scratch_bytes: u32,
    ".reqd_workgroup_size" "is_default" => required_workgroup_size: Option<[u32; 3]>,
    ".sgpr_count" => sgpr_count: u32,
    ".sgpr_spill_count" => sgpr_spill_count: u32,
    /// The descriptor's symbol.
    ".symbol" => symbol: String,
    ".uniform_work_group_size" "is_default" => uniform_workgroup_size: Option<u32>,
    ".uses_dynamic_stack" => uses_dynamic_stack: bool,
    ".vec_type_hint" "is_default" => vector_type_hint: Option<String>,
    /// With a unified register file, accumulation registers included.
    ".vgpr_count" => vgpr_count: u32,
    ".vgpr_spill_count" => vgpr_spill_count: u32,
    ".wavefront_size" => wave_size: u32,
    ".workgroup_processor_mode" "is_default" => wgp_mode: Option<u32>,
    ".workgroup_size_hint" "is_default" => workgroup_size_hint: Option<[u32; 3]>,
});

note_map!(
    /// An explicit or hidden argument of a kernel.
    Argument {
        ".access" "is_default" => access: Option<Cow<'static, str>>,
        ".actual_access" "is_default" => actual_access: Option<Cow<'static, str>>,
        ".address_space" "is_default" => address_space: Option<Cow<'static, str>>,
        ".is_const" "is_default" => is_const: bool,
        ".is_pipe" "is_default" => is_pipe: bool,
        ".is_restrict" "is_default" => is_restrict: bool,
        ".is_volatile" "is_default" => is_volatile: bool,
        ".name" "is_default" => name: String,
        ".offset" => offset: u32,
        ".pointee_align" "is_default" => pointee_align: Option<u32>,
        ".size" => size: u32,
        ".type_name" "is_default" => type_name: String,
        /// `by_value`, `global_buffer`, `dynamic_shared_pointer`, `hidden_block_count_x` and so on.
        ".value_kind" => kind: Cow<'static, str>,
    }
);

impl Argument {
    /// Whether the runtime supplies it.
    pub fn is_hidden(&self) -> bool {
        self.kind.starts_with("hidden_")
    }
}

impl Metadata {
    const MAX_DEPTH: usize = 32;

    pub fn from_message_pack(bytes: &[u8]) -> Result<Self> {
        let mut reader = rmp_serde::Deserializer::from_read_ref(bytes);
        reader.set_max_depth(Self::MAX_DEPTH);
        Ok(Self::deserialize(&mut reader)?)
    }

    /// Appends the note's contents to `out`.
    pub fn write_message_pack(&self, out: &mut Vec<u8>) {
        rmp_serde::encode::write_named(out, self).expect("plain data can be written to memory");
    }
}
