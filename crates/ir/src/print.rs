//! The IR as text, for people and for tests. Values are numbered as they are printed and constants are shown in
//! place, so two modules that differ only in the order of `Function::insts` print alike.

use std::fmt::{self, Display, Formatter};

use crate::{AtomicOp, BlockId, Function, Inst, IntPredicate, Kind, Module, Op, Ordering, Type, Value};

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.kind {
            _ if self.is_vector() => write!(f, "<{} x {}>", self.lanes(), self.element()),
            Kind::Void => f.write_str("void"),
            Kind::Int => write!(f, "i{}", self.detail),
            Kind::Half => f.write_str("half"),
            Kind::BFloat => f.write_str("bfloat"),
            Kind::Float => f.write_str("float"),
            Kind::Double => f.write_str("double"),
            Kind::Pointer if self.detail == 0 => f.write_str("ptr"),
            Kind::Pointer => write!(f, "ptr addrspace({})", self.detail),
            Kind::Aggregate => f.write_str("aggregate"),
        }
    }
}

/// The name in lower case, which is LLVM's where LLVM has the operation.
impl Display for Op {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for global in &self.globals {
            let kind = if global.is_constant { "constant" } else { "global" };
            write!(f, "{kind} @{}: space {}, size {}, align {}", global.name, global.space, global.size, global.align)?;
            if !global.data.is_empty() {
                f.write_str(", data ")?;
                global.data.iter().try_for_each(|byte| write!(f, "{byte:02x}"))?;
            }
            global.addresses.iter().try_for_each(|address| write!(f, ", {address:?}"))?;
            writeln!(f)?;
        }
        let mut definitions = self.functions.iter().filter(|function| !function.is_declaration());
        definitions.try_for_each(|function| self.display(function).fmt(f))
    }
}

impl Module {
    /// One function of this module as text.
    pub fn display<'a>(&'a self, function: &'a Function) -> impl Display + 'a {
        let mut numbers = vec![None; function.insts.len()];
        let results = function.layout.iter().map(|value| value.0 as usize);
        let results = results.filter(|&index| function.insts[index].ty != Type::VOID);
        for (number, index) in (0..function.params.len().min(numbers.len())).chain(results).enumerate() {
            numbers[index] = Some(number);
        }
        Printer { module: self, function, numbers }
    }
}

struct Printer<'a> {
    module: &'a Module,
    function: &'a Function,
    numbers: Vec<Option<usize>>,
}

impl Display for Printer<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let function = self.function;
        let params: Vec<_> = function.params.iter().zip(0..).map(|(param, n)| format!("{} %{n}", param.ty)).collect();
        let kind = if function.is_kernel { "kernel" } else { "function" };
        writeln!(f, "{kind} {} @{}({}) {{", function.result, function.name, params.join(", "))?;
        for block in 0..function.blocks.len() as u32 {
            writeln!(f, "b{block}:")?;
            for &value in function.block(BlockId(block)) {
                let result = self.numbers[value.0 as usize].map(|number| format!("%{number} = "));
                writeln!(f, "  {}{}", result.unwrap_or_default(), self.inst(&function[value]))?;
            }
        }
        writeln!(f, "}}")
    }
}

impl Printer<'_> {
    fn value(&self, value: Value) -> String {
        let inst = &self.function[value];
        match (self.numbers[value.0 as usize], inst.op) {
            (Some(number), _) => format!("%{number}"),
            (_, Op::Const) if inst.ty.is_float() => format!("{:#x}", inst.constant_bits()),
            (_, Op::Const) if inst.ty.element() == Type::I1 => (inst.args[0] != 0).to_string(),
            (_, Op::Const) => self.function.signed_constant(value).unwrap_or_default().to_string(),
            (_, Op::Zero | Op::Undef) => inst.op.to_string(),
            (_, Op::Global) => format!("@{}", self.module.globals[inst.args[0] as usize].name),
            (_, Op::FunctionAddress) => format!("@{}", self.module.functions[inst.args[0] as usize].name),
            _ => format!("({})", self.inst(inst)),
        }
    }

    fn inst(&self, inst: &Inst) -> String {
        let function = self.function;
        let [a, b, c] = inst.args;
        let mut parts = Vec::new();
        function.for_each_operand(inst, |operand| parts.push(self.value(operand)));
        match inst.op {
            Op::WideConst => parts.push(format!("{:x?}", function.list(inst))),
            Op::ICmp => parts.insert(0, format!("{:?}", IntPredicate::from_byte(inst.detail)).to_lowercase()),
            Op::AtomicRmw => parts.insert(0, format!("{:?}", AtomicOp::from_byte(inst.detail)).to_lowercase()),
            Op::PtrIndex | Op::InsertValue => parts.push(c.to_string()),
            Op::PtrOffset => parts.push(inst.offset().to_string()),
            Op::ExtractValue => parts.push(b.to_string()),
            Op::Shuffle => {
                parts.push(format!("{:?}", function.shuffle_mask(inst).iter().map(|&n| n as i32).collect::<Vec<_>>()));
            }
            Op::Alloca => parts.push(a.to_string()),
            Op::Call => parts.insert(0, format!("@{}", self.module.functions[a as usize].name)),
            Op::InlineAsm => {
                let asm = &self.module.inline_asm[a as usize];
                parts.insert(0, format!("{:?} {:?}", asm.text, asm.constraints));
            }
            Op::Phi => {
                parts =
                    function.incoming(inst).zip(&parts).map(|((from, _), v)| format!("[b{} {v}]", from.0)).collect();
            }
            Op::Jump => parts.push(format!("b{a}")),
            Op::Branch => parts.push(format!("b{b}, b{c}")),
            Op::Switch => {
                for (part, (_, to)) in parts[1..].iter_mut().zip(function.cases(inst)) {
                    *part = format!("[{part} b{}]", to.0);
                }
                parts.insert(1, format!("b{}", function.list(inst)[0]));
            }
            _ => {}
        }
        if inst.detail != 0 && !matches!(inst.op, Op::ICmp | Op::AtomicRmw) {
            parts.push(format!("detail {}", inst.detail));
        }
        if matches!(inst.op, Op::Load | Op::Store | Op::AtomicRmw | Op::CmpXchg | Op::Fence) {
            let access = inst.access();
            parts.push(format!("align {}", access.align()));
            if access.ordering() != Ordering::NotAtomic {
                let one_space = if access.one_space() { " one-as" } else { "" };
                parts.push(format!("{:?} {:?}{one_space}", access.ordering(), access.scope()).to_lowercase());
            }
        }
        parts.extend(inst.flags.iter_names().map(|(name, _)| name.to_lowercase()));
        let ty = if inst.ty == Type::VOID { String::new() } else { format!(" {}", inst.ty) };
        format!("{}{ty} {}", inst.op, parts.join(", ")).trim_end().to_owned()
    }
}
