//! Writes statements and expressions as LLVM instructions, with the guards that keep each one defined.

use std::collections::BTreeSet;
use std::fmt;

use wavefold_semantics::{Format, sign_extended};

use crate::arithmetic::CONVERTIBLE;
use crate::emit::Needs;
use crate::program::{Expr, Op, Program, Space, Statement, TOTALS, Type};

/// An operand. It displays with its type.
#[derive(Clone, Debug)]
pub(crate) struct Value {
    pub ty: Type,
    pub text: String,
}

impl Value {
    pub fn constant(ty: Type, bits: u64) -> Self {
        let text = match ty {
            Type { count: 2.., .. } => {
                let elements = (0..ty.count).map(|index| Self::constant(ty.element(), ty.get(bits, index)).to_string());
                format!("<{}>", elements.collect::<Vec<_>>().join(", "))
            }
            Type::BOOL => (bits != 0).to_string(),
            Type { is_float: false, .. } => sign_extended(bits, ty.bits).to_string(),
            Type { bits: 16, .. } => format!("0xH{bits:04X}"),
            _ => format!("0x{:016X}", Format::of_width(ty.bits).decode(bits).to_bits()),
        };
        Self { ty, text }
    }

    fn splat(ty: Type, bits: u64) -> Self {
        Self::constant(ty, ty.build(|_| bits))
    }

    fn real(ty: Type, value: f64) -> Self {
        Self::splat(ty, Format::of_width(ty.bits).encode(value))
    }

    fn word(number: u32) -> Self {
        Self::constant(Type::I32, number.into())
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.text)
    }
}

/// A type as intrinsics' names have it.
fn suffix(ty: Type) -> String {
    let vector = if ty.count > 1 { format!("v{}", ty.count) } else { String::new() };
    format!("{vector}{}{}", if ty.is_float { 'f' } else { 'i' }, ty.bits)
}

fn listed(items: impl Iterator<Item = impl ToString>) -> String {
    items.map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// A function that is being written.
pub(crate) struct Body<'a> {
    pub program: &'a Program,
    pub needs: &'a mut Needs,
    /// Of the current block.
    pub text: String,
    pub variables: Vec<Value>,
    /// The names that the entry block has to define.
    pub uses: BTreeSet<&'static str>,
    temporaries: usize,
}

impl<'a> Body<'a> {
    pub fn new(program: &'a Program, needs: &'a mut Needs) -> Self {
        Self { program, needs, text: String::new(), variables: Vec::new(), uses: BTreeSet::new(), temporaries: 0 }
    }

    pub fn line(&mut self, line: String) {
        self.text += &format!("  {line}\n");
    }

    fn name(&mut self, instruction: String) -> String {
        self.temporaries += 1;
        let name = format!("%t{}", self.temporaries);
        self.line(format!("{name} = {instruction}"));
        name
    }

    fn define(&mut self, ty: Type, instruction: String) -> Value {
        Value { ty, text: self.name(instruction) }
    }

    fn binary(&mut self, name: &str, left: &Value, right: &Value) -> Value {
        self.define(left.ty, format!("{name} {left}, {}", right.text))
    }

    fn compare(&mut self, predicate: &str, left: &Value, right: &Value) -> Value {
        let name = if left.ty.is_float { "fcmp" } else { "icmp" };
        self.define(left.ty.as_bool(), format!("{name} {predicate} {left}, {}", right.text))
    }

    fn select(&mut self, condition: &Value, if_true: &Value, if_false: &Value) -> Value {
        self.define(if_true.ty, format!("select {condition}, {if_true}, {if_false}"))
    }

    fn cast(&mut self, name: &str, value: &Value, ty: Type) -> Value {
        self.define(ty, format!("{name} {value} to {ty}"))
    }

    fn call(&mut self, ty: Type, name: &str, args: &[Value]) -> Value {
        self.needs.lines.insert(format!("declare {ty} @llvm.{name}({})", listed(args.iter().map(|arg| arg.ty))));
        self.define(ty, format!("call {ty} @llvm.{name}({})", listed(args.iter())))
    }

    fn intrinsic(&mut self, name: &str, args: &[Value]) -> Value {
        self.call(args[0].ty, &format!("{name}.{}", suffix(args[0].ty)), args)
    }

    fn wrapped(&mut self, expr: &Expr, value: &Value, modulus: u64) -> Value {
        match expr.op {
            Op::Constant(bits) => Value::constant(expr.ty, expr.ty.build(|index| expr.ty.get(bits, index) % modulus)),
            _ if modulus.is_power_of_two() => self.binary("and", value, &Value::splat(value.ty, modulus - 1)),
            _ => self.binary("urem", value, &Value::splat(value.ty, modulus)),
        }
    }

    fn item_id(&mut self) -> Value {
        self.uses.insert("%id");
        Value { ty: Type::I32, text: "%id".into() }
    }

    /// A pointer with its type.
    fn address(&mut self, space: Space, ty: Type, expr: &Expr, index: &Value) -> String {
        let (number, base) = match space {
            Space::Input => (1, "%input"),
            Space::Output => (1, "%own"),
            Space::Lds => (3, "%lds"),
            Space::Private => (5, "%private"),
        };
        self.uses.insert(base);
        let index = self.wrapped(expr, index, (self.program.array_bytes(space) / ty.bytes()) as u64);
        format!(
            "ptr addrspace({number}) {}",
            self.name(format!("getelementptr inbounds {ty}, ptr addrspace({number}) {base}, {index}"))
        )
    }

    pub fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Assign(variable, value) => self.variables[*variable] = self.expression(value),
            Statement::Store(space, [index, value]) => {
                let (number, value) = (self.expression(index), self.expression(value));
                let address = self.address(*space, value.ty, index, &number);
                self.line(format!("store {value}, {address}, align {}", value.ty.bytes()));
            }
            Statement::Total(cell, value) => {
                let value = self.expression(value);
                let address = self.name(format!("getelementptr i32, ptr addrspace(1) %totals, i32 {cell}"));
                self.name(format!(
                    r#"atomicrmw {} ptr addrspace(1) {address}, {value} syncscope("agent") monotonic"#,
                    TOTALS[*cell]
                ));
            }
        }
    }

    pub fn expression(&mut self, expr: &Expr) -> Value {
        let ty = expr.ty;
        let mut args: Vec<_> = expr.args.iter().map(|arg| self.expression(arg)).collect();
        let (zero, one) = (Value::constant(ty, 0), Value::splat(ty, 1));
        let flagged = |name: &str| format!("{name} {}", expr.promise).trim_end().to_string();
        match expr.op {
            Op::Constant(bits) => Value::constant(ty, bits),
            Op::Variable(variable) => self.variables[variable].clone(),
            Op::ItemId => self.item_id(),
            Op::Binary(name @ ("shl" | "lshr" | "ashr")) => {
                let amount = self.wrapped(&expr.args[1], &args[1], ty.bits.into());
                self.binary(&flagged(name), &args[0], &amount)
            }
            Op::Binary(name @ ("udiv" | "urem" | "sdiv" | "srem")) => {
                let next = self.binary("add", &args[1], &one);
                let is_safe = self.compare("ugt", &next, &one);
                let divisor = self.select(&is_safe, &args[1], &one);
                self.binary(name, &args[0], &divisor)
            }
            Op::Binary(name) => self.binary(&flagged(name), &args[0], &args[1]),
            Op::Intrinsic(name @ ("minnum" | "maxnum")) => {
                let extreme = self.intrinsic(name, &args);
                self.binary("fadd", &extreme, &zero)
            }
            Op::Intrinsic(name) => {
                args.extend(matches!(name, "abs" | "ctlz" | "cttz").then(|| Value::constant(Type::BOOL, 0)));
                self.intrinsic(name, &args)
            }
            Op::Negate => self.define(ty, format!("fneg {}", args[0])),
            Op::Clamp => {
                let positive = self.intrinsic("maxnum", &[args[0].clone(), zero.clone()]);
                let clamped = self.intrinsic("minnum", &[positive, Value::real(ty, 1.0)]);
                self.binary("fadd", &clamped, &zero)
            }
            Op::Compare(predicate) => self.compare(predicate, &args[0], &args[1]),
            Op::Select => self.select(&args[0], &args[1], &args[2]),
            Op::Cast(name) => self.conversion(&flagged(name), &args[0], ty),
            Op::Bitcast => self.bitcast(&args[0], ty),
            Op::Extract => {
                let index = self.wrapped(&expr.args[1], &args[1], args[0].ty.count.into());
                self.define(ty, format!("extractelement {}, {index}", args[0]))
            }
            Op::Insert => {
                let index = self.wrapped(&expr.args[2], &args[2], ty.count.into());
                self.define(ty, format!("insertelement {}, {}, {index}", args[0], args[1]))
            }
            Op::Shuffle(mask) => {
                let sources = listed((0..ty.count).map(|index| Value::word((mask >> (4 * index) & 15) as u32)));
                self.define(ty, format!("shufflevector {}, {}, <{} x i32> <{sources}>", args[0], args[1], ty.count))
            }
            Op::Load { space, is_flat } => {
                let mut address = self.address(space, ty, &expr.args[0], &args[0]);
                if is_flat {
                    address = format!("ptr {}", self.name(format!("addrspacecast {address} to ptr")));
                }
                self.define(ty, format!("load {ty}, {address}, align {}", ty.bytes()))
            }
            Op::Call(callee) => {
                self.needs.callees.insert(callee);
                self.define(ty, format!("call {ty} @f{callee}(ptr addrspace(1) %input, {})", listed(args.iter())))
            }
            op => self.across_lanes(op, &args),
        }
    }

    fn conversion(&mut self, name: &str, value: &Value, ty: Type) -> Value {
        if name.ends_with(".sat") {
            return self.call(ty, &format!("{name}.{}.{}", suffix(ty), suffix(value.ty)), std::slice::from_ref(value));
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
        self.select(&is_safe, &converted, &Value::constant(ty, 0))
    }

    fn bitcast(&mut self, value: &Value, ty: Type) -> Value {
        let guarded = if value.ty.is_float {
            let is_number = self.compare("ord", value, value);
            self.select(&is_number, value, &Value::constant(value.ty, 0))
        } else if ty.is_float {
            self.binary("and", value, &Value::constant(value.ty, !ty.build(|_| 1 << (ty.bits - 2))))
        } else {
            value.clone()
        };
        self.cast("bitcast", &guarded, ty)
    }

    fn across_lanes(&mut self, op: Op, args: &[Value]) -> Value {
        let value = args[0].clone();
        match op {
            Op::Ballot if self.program.wave_size == 64 => self.call(Type::I64, "amdgcn.ballot.i64", args),
            Op::Ballot => {
                let mask = self.call(Type::I32, "amdgcn.ballot.i32", args);
                self.cast("zext", &mask, Type::I64)
            }
            Op::ReadFirstLane => self.intrinsic("amdgcn.readfirstlane", args),
            Op::ReadLane(lane) => self.intrinsic("amdgcn.readlane", &[value, Value::word(lane)]),
            Op::Dpp { pattern, rows, banks, fills_with_zero } => {
                let [pattern, rows, banks] = [pattern, rows, banks].map(Value::word);
                let fills = Value::constant(Type::BOOL, fills_with_zero.into());
                self.intrinsic("amdgcn.update.dpp", &[args[1].clone(), value, pattern, rows, banks, fills])
            }
            Op::Swizzle(bits) => self.call(Type::I32, "amdgcn.ds.swizzle", &[value, Value::word(bits << 10 | 31)]),
            // It stays within 32 lanes, which is as far as all targets reach.
            Op::Permute => {
                let id = self.item_id();
                let half = self.binary("and", &id, &Value::word(self.program.wave_size as u32 - 32));
                let within = self.binary("and", &args[1], &Value::word(31));
                let lane = self.binary("or", &half, &within);
                let address = self.binary("shl", &lane, &Value::word(2));
                self.call(Type::I32, "amdgcn.ds.bpermute", &[address, value])
            }
            _ => self.exchange(&value, &args[1]),
        }
    }

    fn exchange(&mut self, value: &Value, partner: &Value) -> Value {
        let items = self.program.items as u32;
        self.needs.lines.insert(format!("@exchange = internal addrspace(3) global [{items} x i32] poison, align 4"));
        let indices = [self.item_id(), self.binary("urem", partner, &Value::word(items))];
        let [own, other] =
            indices.map(|index| self.name(format!("getelementptr i32, ptr addrspace(3) @exchange, {index}")));
        self.line(format!("store {value}, ptr addrspace(3) {own}"));
        self.barrier();
        let received = self.define(Type::I32, format!("load i32, ptr addrspace(3) {other}"));
        self.barrier();
        received
    }

    fn barrier(&mut self) {
        self.needs.lines.insert("declare void @llvm.amdgcn.s.barrier()".into());
        self.line(r#"fence syncscope("workgroup") release"#.into());
        self.line("call void @llvm.amdgcn.s.barrier()".into());
        self.line(r#"fence syncscope("workgroup") acquire"#.into());
    }
}
