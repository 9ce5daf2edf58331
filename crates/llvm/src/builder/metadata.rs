//! The metadata that the IR keeps. A node arrives as a list of strings.

use wavefold_ir::{Flags, Inst, Op, Result, Type};

use super::Builder;

impl Builder {
    /// A constant as an item of a node: a number in decimal, or the type of an undefined value.
    pub fn metadata_text(constant: &Inst) -> Option<String> {
        match (constant.op, constant.ty) {
            (Op::Const, Type::FLOAT) => Some(f32::from_bits(constant.args[0]).to_string()),
            (Op::Const, ty) if ty == Type::int(ty.detail) => Some(constant.constant_bits().to_string()),
            (Op::Undef, ty) => Some(ty.to_string()),
            _ => None,
        }
    }

    pub fn wants_named_metadata(name: &[u8]) -> bool {
        matches!(name, b"llvm.module.flags" | b"opencl.ocl.version" | b"llvm.printf.fmts")
    }

    /// Takes one member of a named node.
    pub fn named_metadata(&mut self, name: &[u8], items: &[String]) -> Result<()> {
        match (name, items) {
            (b"llvm.module.flags", [_, flag, version]) if flag.ends_with("_code_object_version") => {
                self.module.code_object_version = Some(match version.as_str() {
                    "500" => 5,
                    "600" => 6,
                    _ => return Err(self.unsupported(format_args!("`{flag}` {version}")).help("use 500 or 600")),
                });
            }
            (b"opencl.ocl.version", [major, minor, ..]) if self.module.opencl_version.is_none() => {
                self.module.opencl_version = major.parse().ok().zip(minor.parse().ok()).map(Into::into);
            }
            (b"llvm.printf.fmts", [format, ..]) => self.module.printf_formats.push(format.clone()),
            _ => {}
        }
        Ok(())
    }

    /// Records the error in ulps that `!fpmath` allows an instruction.
    pub fn allow_error(inst: &mut Inst, ulps: f32) {
        if matches!(inst.op, Op::FDiv | Op::Call) {
            inst.detail = (ulps * 2.0) as u8;
        }
    }

    /// The flag that an attachment of this name stands for.
    #[inline]
    pub fn attachment_flag(name: &[u8], op: Op) -> Flags {
        match (name, op) {
            (b"amdgpu.noclobber" | b"invariant.load", Op::Load) => Flags::UNCLOBBERED,
            (b"nontemporal", Op::Load | Op::Store | Op::Call) => Flags::NONTEMPORAL,
            (b"amdgpu.no.fine.grained.memory", Op::AtomicRmw | Op::CmpXchg) => Flags::COARSE_GRAINED,
            _ => Flags::empty(),
        }
    }
}
