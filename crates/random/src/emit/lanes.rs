//! Writes the operations that read other lanes.

use super::instructions::suffix;
use super::{Body, Value};
use crate::expr::{Expr, Layout, Op};
use crate::types::{Bits, Type};

impl Body<'_> {
    pub(super) fn across_lanes(&mut self, expr: &Expr, args: &[Value]) -> Value {
        let (ty, wave_size) = (expr.ty, self.module.program.wave_size);
        let value = || args[0].clone();
        let truth = |holds: bool| Value::splat(Type::BOOL, holds.into());
        match expr.op {
            Op::LaneId => {
                let low = self.call("", ty, "amdgcn.mbcnt.lo", &[u32::MAX, 0].map(Value::word));
                self.call("", ty, "amdgcn.mbcnt.hi", &[Value::word(u32::MAX), low])
            }
            Op::Ballot if wave_size == 64 => self.call("", ty, "amdgcn.ballot.i64", args),
            Op::Ballot => {
                let mask = self.call("", Type::I32, "amdgcn.ballot.i32", args);
                self.cast("zext", &mask, ty)
            }
            Op::ReadFirstLane => self.intrinsic("", "amdgcn.readfirstlane", args),
            Op::ReadLane(lane) => self.intrinsic("", "amdgcn.readlane", &[value(), Value::word(lane)]),
            Op::Dpp { pattern, rows, banks, fills_with_zero } => {
                let [pattern, rows, banks] = [pattern, rows, banks].map(Value::word);
                let args = [args[1].clone(), value(), pattern, rows, banks, truth(fills_with_zero)];
                self.intrinsic("", "amdgcn.update.dpp", &args)
            }
            Op::Swizzle(bits) => self.call("", ty, "amdgcn.ds.swizzle", &[value(), Value::word(bits << 10 | 31)]),
            // It stays within 32 lanes, which is as far as all targets reach.
            Op::Permute => {
                let id = self.used(ty, "%id");
                let (half, within) = (self.with("and", &id, wave_size as Bits - 32), self.with("and", &args[1], 31));
                let lane = self.binary("or", &half, &within);
                let address = self.with("shl", &lane, 2);
                self.call("", ty, "amdgcn.ds.bpermute", &[address, value()])
            }
            Op::Matrix(matrix) if matrix.layout == Layout::Mfma => {
                self.call("", ty, matrix.name, &[args, &[0; 3].map(Value::word)].concat())
            }
            Op::Matrix(matrix) => {
                let name = format!("{}.{}.{}", matrix.name, suffix(ty), suffix(args[0].ty));
                self.call(
                    "",
                    ty,
                    &name,
                    &[truth(true), value(), truth(true), args[1].clone(), args[2].clone(), truth(false)],
                )
            }
            _ => self.exchange(&args[0], &args[1]),
        }
    }

    fn exchange(&mut self, value: &Value, partner: &Value) -> Value {
        let (items, suffix) = (self.module.program.items, self.module.suffix);
        let indices = [self.used(Type::I32, "%id"), self.with("urem", partner, items as Bits)];
        let [own, other] = indices
            .map(|index| self.name(format_args!("getelementptr i32, ptr addrspace(3) @exchange{suffix}, {index}")));
        self.line(format_args!("store {value}, ptr addrspace(3) {own}"));
        self.barrier();
        let received = self.define(Type::I32, format_args!("load i32, ptr addrspace(3) {other}"));
        self.barrier();
        received
    }

    fn barrier(&mut self) {
        self.line(format_args!(r#"fence syncscope("workgroup") release"#));
        self.line(format_args!("call void @llvm.amdgcn.s.barrier()"));
        self.line(format_args!(r#"fence syncscope("workgroup") acquire"#));
    }
}
