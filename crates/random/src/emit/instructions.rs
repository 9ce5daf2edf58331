//! Writes expressions as LLVM instructions, with the guards that keep each one defined.

use super::{Body, Value, listed};
use crate::expr::{Expr, Op};
use crate::host::CONVERTIBLE;
use crate::types::{Bits, Kind, Type, low_bits};

/// A type as intrinsics' names have it.
pub(super) fn suffix(ty: Type) -> String {
    let vector = if ty.count > 1 { format!("v{}", ty.count) } else { String::new() };
    let kind = match ty.kind {
        Kind::Float => "f",
        Kind::BFloat => "bf",
        _ => "i",
    };
    format!("{vector}{kind}{}", ty.bits)
}

pub(super) fn flagged(name: &str, flags: &str) -> String {
    if flags.is_empty() { name.into() } else { format!("{name} {flags}") }
}

impl Body<'_> {
    pub(super) fn binary(&mut self, name: &str, left: &Value, right: &Value) -> Value {
        self.define(left.ty, format_args!("{name} {left}, {}", right.text))
    }

    pub(super) fn with(&mut self, name: &str, left: &Value, right: Bits) -> Value {
        self.binary(name, left, &Value::splat(left.ty, right))
    }

    fn compare(&mut self, predicate: &str, left: &Value, right: &Value) -> Value {
        let name = if left.ty.is_float() { "fcmp" } else { "icmp" };
        self.define(left.ty.as_bool(), format_args!("{name} {predicate} {left}, {}", right.text))
    }

    fn select(&mut self, condition: &Value, if_true: &Value, if_false: &Value) -> Value {
        self.define(if_true.ty, format_args!("select {condition}, {if_true}, {if_false}"))
    }

    pub(super) fn cast(&mut self, name: &str, value: &Value, ty: Type) -> Value {
        self.define(ty, format_args!("{name} {value} to {ty}"))
    }

    pub(super) fn call(&mut self, flags: &str, ty: Type, name: &str, args: &[Value]) -> Value {
        self.define(ty, format_args!("{} {ty} @llvm.{name}({})", flagged("call", flags), listed(args)))
    }

    pub(super) fn intrinsic(&mut self, flags: &str, name: &str, args: &[Value]) -> Value {
        self.call(flags, args[0].ty, &format!("{name}.{}", suffix(args[0].ty)), args)
    }

    fn wrapped(&mut self, expr: &Expr, value: &Value, modulus: u32) -> Value {
        match expr.op {
            Op::Constant(bits) => Value::splat(expr.ty, bits % Bits::from(modulus)),
            _ if modulus.is_power_of_two() => self.with("and", value, (modulus - 1).into()),
            _ => self.with("urem", value, modulus.into()),
        }
    }

    pub(super) fn expression(&mut self, expr: &Expr) -> Value {
        let (ty, flags) = (expr.ty, expr.promise);
        let args: Vec<_> = expr.args.iter().map(|arg| self.expression(arg)).collect();
        match expr.op {
            Op::Constant(bits) => Value::splat(ty, bits),
            Op::Variable(variable) => self.variable(variable),
            Op::ItemId => self.used(ty, "%id"),
            Op::Binary(name) if expr.is_bare => self.binary(&flagged(name, flags), &args[0], &args[1]),
            Op::Binary(name) => {
                let right = self.right_operand(name, &expr.args[1], &args[1]);
                self.binary(&flagged(name, flags), &args[0], &right)
            }
            Op::Intrinsic(name) => self.arithmetic_intrinsic(name, expr, args),
            Op::Negate => self.define(ty, format_args!("{} {}", flagged("fneg", flags), args[0])),
            Op::Freeze => self.define(ty, format_args!("freeze {}", args[0])),
            Op::Clamp => {
                let positive = self.intrinsic(flags, "maxnum", &[args[0].clone(), Value::splat(ty, 0)]);
                self.arithmetic_intrinsic("minnum", expr, vec![positive, Value::real(ty, 1.0)])
            }
            Op::Compare(predicate) => self.compare(format!("{flags} {predicate}").trim_start(), &args[0], &args[1]),
            Op::Overflows(name) => {
                let (pair, suffix) = (format!("{{ {}, {ty} }}", args[0].ty), suffix(args[0].ty));
                let both =
                    self.name(format_args!("call {pair} @llvm.{name}.with.overflow.{suffix}({})", listed(&args)));
                self.define(ty, format_args!("extractvalue {pair} {both}, 1"))
            }
            Op::IsClass(classes) => self.call(
                "",
                ty,
                &format!("is.fpclass.{}", suffix(args[0].ty)),
                &[args[0].clone(), Value::word(classes)],
            ),
            Op::Select => self.define(ty, format_args!("{} {}", flagged("select", flags), listed(&args))),
            Op::Cast(name) if expr.is_bare => self.cast(name, &args[0], ty),
            Op::Bitcast if expr.is_bare => self.cast("bitcast", &args[0], ty),
            Op::Cast(name) => self.conversion(&flagged(name, flags), &args[0], ty),
            Op::Bitcast => self.bitcast(args[0].clone(), ty),
            Op::Build | Op::Extract | Op::Insert | Op::Shuffle(_) | Op::Reduce(_) => self.vector(expr, &args),
            Op::Base(_) | Op::Offset(_) | Op::Load(_) | Op::Atomic(_) | Op::Store(_) | Op::Bulk(_) | Op::Total(_) => {
                self.memory(expr, &args)
            }
            Op::Call(callee) => self.call_function(ty, &format!("@f{callee}{}", self.module.suffix), &args),
            Op::CallEither(callees) => {
                let callees = listed(callees.map(|callee| format!("ptr @f{callee}{}", self.module.suffix)));
                let callee = self.name(format_args!("select {}, {callees}", args[0]));
                self.call_function(ty, &callee, &args[1..])
            }
            _ => self.across_lanes(expr, &args),
        }
    }

    fn right_operand(&mut self, name: &str, expr: &Expr, value: &Value) -> Value {
        let is_safe_divisor = matches!(expr.op, Op::Constant(bits) if bits != 0 && bits != low_bits(expr.ty.bits));
        match name {
            "shl" | "lshr" | "ashr" => self.wrapped(expr, value, expr.ty.bits),
            "udiv" | "urem" | "sdiv" | "srem" if !is_safe_divisor => {
                let (next, one) = (self.with("add", value, 1), Value::splat(value.ty, 1));
                let is_safe = self.compare("ugt", &next, &one);
                self.select(&is_safe, value, &one)
            }
            _ => value.clone(),
        }
    }

    fn arithmetic_intrinsic(&mut self, name: &str, expr: &Expr, mut args: Vec<Value>) -> Value {
        let (ty, flags) = (expr.ty, expr.promise);
        args.extend(matches!(name, "abs" | "ctlz" | "cttz").then(|| Value::splat(Type::BOOL, expr.is_bare.into())));
        match name {
            "minnum" | "maxnum" | "minimumnum" | "maximumnum" if !expr.is_bare => {
                let extreme = self.intrinsic(flags, name, &args);
                self.with("fadd", &extreme, 0)
            }
            "scmp" | "ucmp" | "ldexp" => {
                self.call(flags, ty, &format!("{name}.{}.{}", suffix(ty), suffix(args[1].ty)), &args)
            }
            "fma" if flags.contains("contract") => self.intrinsic(flags, "fmuladd", &args),
            "amdgcn.perm" => self.call("", ty, name, &args),
            _ => self.intrinsic(flags, name, &args),
        }
    }

    fn conversion(&mut self, name: &str, value: &Value, ty: Type) -> Value {
        if name.ends_with(".sat") {
            return self.call(
                "",
                ty,
                &format!("{name}.{}.{}", suffix(ty), suffix(value.ty)),
                std::slice::from_ref(value),
            );
        }
        let converted = self.cast(name, value, ty);
        let (predicate, lowest) = match name {
            "fptosi" => ("ogt", -CONVERTIBLE),
            "fptoui" => ("oge", 0.0),
            _ => return converted,
        };
        let is_above = self.compare(predicate, value, &Value::real(value.ty, lowest));
        let is_below = self.compare("olt", value, &Value::real(value.ty, CONVERTIBLE));
        let is_safe = self.binary("and", &is_above, &is_below);
        self.select(&is_safe, &converted, &Value::splat(ty, 0))
    }

    fn without_nans(&mut self, value: Value) -> Value {
        if !value.ty.is_float() {
            return value;
        }
        let is_number = self.compare("ord", &value, &value);
        self.select(&is_number, &value, &Value::splat(value.ty, 0))
    }

    /// One side is an integer, which has as many elements as the other if that is a float.
    fn bitcast(&mut self, value: Value, ty: Type) -> Value {
        let (from, number) = (value.ty, self.without_nans(value));
        let bits = self.cast("bitcast", &number, ty);
        if !self.module.program.flush.applies_to(from) {
            return self.without_nans(bits);
        }
        // Arithmetic may or may not flush its results.
        let exponent = self.with("and", &bits, from.exponent_mask());
        let (is_small, sign) =
            (self.compare("eq", &exponent, &Value::splat(ty, 0)), self.with("and", &bits, 1 << (ty.bits - 1)));
        self.select(&is_small, &sign, &bits)
    }

    /// The last operand of `Extract` or `Insert`.
    fn index(&mut self, expr: &Expr, index: &Value) -> Value {
        if expr.is_bare {
            index.clone()
        } else {
            self.wrapped(&expr.args[expr.args.len() - 1], index, expr.args[0].ty.count)
        }
    }

    fn vector(&mut self, expr: &Expr, args: &[Value]) -> Value {
        let ty = expr.ty;
        match expr.op {
            Op::Build if expr.args.iter().all(|arg| matches!(arg.op, Op::Constant(_))) => {
                Value::named(ty, format!("<{}>", listed(args)))
            }
            Op::Build => args.iter().enumerate().fold(Value::named(ty, "poison"), |so_far, (index, element)| {
                self.define(ty, format_args!("insertelement {so_far}, {element}, i64 {index}"))
            }),
            Op::Extract => {
                let index = self.index(expr, &args[1]);
                self.define(ty, format_args!("extractelement {}, {index}", args[0]))
            }
            Op::Insert => {
                let index = self.index(expr, &args[2]);
                self.define(ty, format_args!("insertelement {}, {}, {index}", args[0], args[1]))
            }
            Op::Shuffle(mask) => {
                let sources = listed(mask[..ty.count as usize].iter().map(|&source| Value::word(source.into())));
                self.define(ty, format_args!("shufflevector {}, <{} x i32> <{sources}>", listed(args), ty.count))
            }
            Op::Reduce(name) => self.call("", ty, &format!("vector.reduce.{name}.{}", suffix(args[0].ty)), args),
            op => unreachable!("{op:?}"),
        }
    }
}
