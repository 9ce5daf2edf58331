//! The metadata and attributes that the IR keeps. A node arrives as a list of strings.

use wavefold_ir::{Access, Attributes, Flags, Inst, LoopHint, Op, Result, Type};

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

    /// Takes an instruction's `!fpmath`, which is the error in ulps that it may have.
    pub fn allow_error(inst: &mut Inst, items: &[String]) {
        if let (Op::FDiv | Op::Call, Some(Ok(ulps))) = (inst.op, items.first().map(|item| item.parse::<f32>())) {
            inst.detail = (ulps * 2.0) as u8;
        }
    }

    /// Takes one member of a branch's `!llvm.loop`.
    pub fn loop_property(inst: &mut Inst, items: &[String]) {
        let (Op::Jump | Op::Branch, [name, value @ ..]) = (inst.op, items) else { return };
        let hint = match name.strip_prefix("llvm.loop.unroll.") {
            Some("enable" | "full") => LoopHint::Unroll,
            Some("disable") => LoopHint::KeepRolled,
            Some("count") if value == ["1"] => LoopHint::KeepRolled,
            _ => LoopHint::None,
        };
        inst.detail = inst.loop_hint().max(hint) as u8;
    }

    /// Adds a function attribute. LLVM 23's `denormal_fpenv(OUT|IN, float: OUT|IN)` gets its older spelling.
    pub fn add_attribute(list: &mut Attributes, key: &str, value: &str) {
        if key != "denormal_fpenv" {
            return list.push(key, value);
        }
        for part in value.replace(' ', "").replace("sign", "-sign").replace("zero", "-zero").split(',') {
            let (key, modes) =
                part.strip_prefix("float:").map_or(("denormal-fp-math", part), |modes| ("denormal-fp-math-f32", modes));
            list.push(key, &modes.replace('|', ","));
        }
    }

    /// The index of a source file in `SourceLines::files`.
    pub fn source_file(&mut self, folder: &[u8], name: &[u8]) -> u32 {
        let files = &mut self.module.lines.files;
        *self.files.entry([folder.into(), name.into()]).or_insert_with_key(|file| {
            files.push(file.clone());
            files.len() as u32 - 1
        })
    }

    /// Takes an attachment that says all by its name.
    #[inline]
    pub fn mark(inst: &mut Inst, name: &[u8]) {
        match (name, inst.op) {
            (b"amdgpu.noclobber" | b"invariant.load", Op::Load) => inst.flags |= Flags::UNCLOBBERED,
            (b"nontemporal", Op::Load | Op::Store | Op::Call) => inst.flags |= Flags::NONTEMPORAL,
            (b"amdgpu.no.fine.grained.memory", Op::AtomicRmw | Op::CmpXchg) => inst.flags |= Flags::COARSE_GRAINED,
            (b"amdgpu.no.remote.memory", Op::AtomicRmw) => inst.args[2] |= Access::NOT_REMOTE,
            (b"amdgpu.ignore.denormal.mode", Op::AtomicRmw) => inst.args[2] |= Access::MAY_FLUSH,
            _ => {}
        }
    }
}
