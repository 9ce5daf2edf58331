//! Writes a program as LLVM IR.

mod instructions;
mod lanes;
mod memory;
mod variables;

use std::fmt::{self, Write};

use crate::expr::{Op, Space};
use crate::program::{Exit, Flush, Function, Program, Statement};
use crate::types::{Bits, Kind, Type, signed};
use variables::Origin;

pub(crate) const TRIPLE: &str = "target triple = \"amdgcn-amd-amdhsa\"\n";

/// An operand. It displays with its type.
#[derive(Clone, Debug)]
struct Value {
    ty: Type,
    text: String,
}

impl Value {
    /// `bits` in each element.
    fn splat(ty: Type, bits: Bits) -> Self {
        let text = match (ty.kind, ty.bits) {
            _ if ty.count > 1 && bits == 0 => "zeroinitializer".into(),
            _ if ty.count > 1 => format!("splat ({})", Self::splat(ty.element(), bits)),
            (Kind::Int, 1) => (bits != 0).to_string(),
            (Kind::Float, 16) => format!("0xH{bits:04X}"),
            (Kind::BFloat, _) => format!("0xR{bits:04X}"),
            (Kind::Float, _) => format!("0x{:016X}", ty.decode(bits).to_bits()),
            _ => signed(bits, ty.bits).to_string(),
        };
        Self { ty, text }
    }

    fn real(ty: Type, value: f64) -> Self {
        Self::splat(ty, ty.encode(value))
    }

    fn word(number: u32) -> Self {
        Self::splat(Type::I32, number.into())
    }

    fn named(ty: Type, text: impl Into<String>) -> Self {
        Self { ty, text: text.into() }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.text)
    }
}

fn listed(items: impl IntoIterator<Item = impl fmt::Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// What a program's functions need outside themselves.
struct Module<'a> {
    program: &'a Program,
    /// It ends each global name, so that several programs can share a file.
    suffix: &'a str,
    is_called: Vec<bool>,
    /// The arrays that any function uses, and those that any but the kernel does.
    spaces: Vec<Space>,
    passed: Vec<Space>,
    has_exchange: bool,
}

impl<'a> Module<'a> {
    fn new(program: &'a Program, suffix: &'a str) -> Self {
        let is_called = program.functions.iter().map(|function| function.result.is_none()).collect();
        let mut module = Self { program, suffix, is_called, spaces: vec![], passed: vec![], has_exchange: false };
        for (number, function) in program.functions.iter().enumerate().rev() {
            for op in function.operations().take(if module.is_called[number] { usize::MAX } else { 0 }) {
                match *op {
                    Op::Call(callee) => module.is_called[callee] = true,
                    Op::CallEither(callees) => callees.iter().for_each(|&callee| module.is_called[callee] = true),
                    Op::Exchange => module.has_exchange = true,
                    Op::Base(space) => {
                        module.spaces.push(space);
                        module.passed.extend(function.result.map(|_| space));
                    }
                    _ => {}
                }
            }
        }
        module
    }

    /// The pointers that each call passes before its arguments.
    fn context(&self) -> String {
        let all = [
            (Space::Input, "ptr addrspace(1) %input, "),
            (Space::Output, "ptr addrspace(1) %output, "),
            (Space::Private, "ptr addrspace(5) %private, "),
        ];
        all.into_iter().filter(|(space, _)| self.passed.contains(space)).map(|(_, text)| text).collect()
    }

    /// Whether an argument travels in a struct. A result does if argument 1 would.
    fn is_wrapped(&self, argument: usize) -> bool {
        self.program.wraps_arguments && argument % 2 == 1
    }

    fn passed_type(&self, argument: usize, ty: Type) -> String {
        if self.is_wrapped(argument) { format!("{{ i16, {ty} }}") } else { ty.to_string() }
    }

    fn header(&self, number: usize) -> String {
        let (program, function, suffix) = (self.program, &self.program.functions[number], self.suffix);
        let mode = match program.flush {
            Flush::Nothing => "",
            Flush::Single => r#" "denormal-fp-math-f32"="preserve-sign,preserve-sign""#,
            Flush::All => r#" "denormal-fp-math"="preserve-sign,preserve-sign""#,
        };
        let parameters = function.parameter_types().enumerate();
        if let Some(result) = function.result {
            let parameters = listed(parameters.map(|(index, ty)| format!("{} %a{index}", self.passed_type(index, ty))));
            let (result, attribute) =
                (self.passed_type(1, result), if function.is_inlinable { "" } else { " noinline" });
            return format!(
                "define internal {result} @f{number}{suffix}({}{parameters}){attribute}{mode}",
                self.context()
            );
        }
        let (noalias, readonly) = if program.is_noalias { (" noalias", " readonly") } else { ("", "") };
        let pointer = format!("ptr addrspace(1){noalias}{}", if program.is_aligned { " align 16" } else { "" });
        let parameters = listed(parameters.map(|(index, ty)| format!("{ty} %a{index}")));
        let mut header = format!(
            "define amdgpu_kernel void @test{suffix}({pointer} %output, {pointer} %shared, {pointer}{readonly} %input, \
             {parameters}){mode}{}",
            program.limits
        );
        let least = if program.requires_size { program.items } else { 1 };
        header += &format!(r#" "amdgpu-flat-work-group-size"="{least},{}""#, program.items);
        if program.requires_size {
            header += &format!(" !reqd_work_group_size !{{{}}}", listed(program.block().map(Value::word)));
        }
        header
    }

    fn function(&self, number: usize) -> String {
        let function = &self.program.functions[number];
        let mut order = function.reachable();
        let mut predecessors = vec![Vec::new(); function.blocks.len()];
        for &block in &order {
            function.blocks[block].exit.targets().iter().for_each(|&target| predecessors[target].push(block));
        }
        let origins = variables::origins(function, &order, &predecessors);

        let mut body = Body::new(self, function);
        let mut texts = vec![String::new(); function.blocks.len()];
        let mut at_end: Vec<Vec<String>> = vec![Vec::new(); function.blocks.len()];
        for &block in &order {
            let on_entry = |(register, origin): (usize, &Origin)| match *origin {
                Origin::Unknown => String::new(),
                Origin::EndOf(from) => at_end[from][register].clone(),
                Origin::PhiOf(join) => format!("%v{register}.{join}"),
            };
            body.registers = origins[block].iter().enumerate().map(on_entry).collect();
            if block == 0 {
                body.start_variables();
            }
            function.blocks[block].statements.iter().for_each(|statement| body.statement(statement));
            body.exit(&function.blocks[block].exit);
            (texts[block], at_end[block]) = (std::mem::take(&mut body.text), std::mem::take(&mut body.registers));
        }

        body.text = format!("{} {{\nb0:\n", self.header(number));
        body.define_arrays();
        order.sort_unstable();
        for &block in &order {
            body.text.extend((block > 0).then(|| format!("b{block}:\n")));
            for register in (0..origins[block].len()).filter(|&at| origins[block][at] == Origin::PhiOf(block)) {
                let incoming =
                    predecessors[block].iter().map(|&from| format!("[ {}, %b{from} ]", at_end[from][register]));
                let ty = body.register_type(register);
                body.line(format_args!("%v{register}.{block} = phi {ty} {}", listed(incoming)));
            }
            body.text += &texts[block];
        }
        body.text + "}\n"
    }
}

impl Program {
    /// The kernel is named `test` and then the suffix. It takes the output, the shared buffer, the input, and then its
    /// arguments.
    pub(crate) fn definitions(&self, suffix: &str) -> String {
        let module = Module::new(self, suffix);
        let called = (0..self.functions.len()).rev().filter(|&number| module.is_called[number]);
        called.map(|number| format!("\n{}", module.function(number))).chain([module.globals()]).collect()
    }

    /// A module with only this program.
    pub(crate) fn ir(&self) -> String {
        format!("{TRIPLE}{}", self.definitions(""))
    }
}

/// A function that is being written.
struct Body<'a> {
    module: &'a Module<'a>,
    function: &'a Function,
    /// Of the current block.
    text: String,
    /// What each variable that is an SSA value is now, and last the struct.
    registers: Vec<String>,
    /// The variables in that struct, and its type.
    fields: Vec<usize>,
    record_type: String,
    /// The names that the entry block has to define.
    uses: Vec<&'static str>,
    temporaries: usize,
}

impl<'a> Body<'a> {
    fn new(module: &'a Module<'a>, function: &'a Function) -> Self {
        let (fields, record_type) = variables::record(function);
        let (text, registers, uses) = Default::default();
        Self { module, function, text, registers, fields, record_type, uses, temporaries: 0 }
    }

    fn line(&mut self, line: fmt::Arguments) {
        writeln!(self.text, "  {line}").expect("a string can grow");
    }

    fn name(&mut self, instruction: fmt::Arguments) -> String {
        self.temporaries += 1;
        let name = format!("%t{}", self.temporaries);
        self.line(format_args!("{name} = {instruction}"));
        name
    }

    fn define(&mut self, ty: Type, instruction: fmt::Arguments) -> Value {
        Value { ty, text: self.name(instruction) }
    }

    fn used(&mut self, ty: Type, name: &'static str) -> Value {
        self.uses.push(name);
        Value::named(ty, name)
    }

    fn statement(&mut self, statement: &Statement) {
        let (Statement::Assign(_, value) | Statement::Effect(value)) = statement;
        let value = self.expression(value);
        if let Statement::Assign(variable, _) = *statement {
            self.assign(variable, value);
        }
    }

    fn exit(&mut self, exit: &Exit) {
        let value = exit.value().map(|value| self.expression(value));
        match (exit, value) {
            (Exit::Unreachable, _) => self.line(format_args!("unreachable")),
            (Exit::Jump(target), _) => self.line(format_args!("br label %b{target}")),
            (_, None) => self.line(format_args!("ret void")),
            (Exit::Return(_), Some(value)) => {
                let result = self.passed(1, &value);
                self.line(format_args!("ret {result}"));
            }
            (Exit::Branch(.., targets), Some(value)) if value.ty == Type::BOOL => {
                self.line(format_args!("br {value}, label %b{}, label %b{}", targets[0], targets[1]));
            }
            (Exit::Branch(_, cases, targets), Some(value)) => {
                let line = |(&case, to): (&Bits, &usize)| format!(" {}, label %b{to}", Value::splat(value.ty, case));
                let (default, lines) = (targets[cases.len()], cases.iter().zip(targets).map(line).collect::<String>());
                self.line(format_args!("switch {value}, label %b{default} [{lines} ]"));
            }
        }
    }

    /// An argument or a result as it travels, with its type.
    fn passed(&mut self, argument: usize, value: &Value) -> String {
        if !self.module.is_wrapped(argument) {
            return value.to_string();
        }
        let ty = self.module.passed_type(argument, value.ty);
        format!("{ty} {}", self.name(format_args!("insertvalue {ty} poison, {value}, 1")))
    }

    fn received(&mut self, argument: usize, ty: Type, name: String) -> Value {
        if !self.module.is_wrapped(argument) {
            return Value::named(ty, name);
        }
        self.define(ty, format_args!("extractvalue {} {name}, 1", self.module.passed_type(argument, ty)))
    }

    fn call_function(&mut self, ty: Type, callee: &str, args: &[Value]) -> Value {
        let args = listed(args.iter().enumerate().map(|(index, arg)| self.passed(index, arg)));
        let (result, context) = (self.module.passed_type(1, ty), self.module.context());
        let name = self.name(format_args!("call {result} {callee}({context}{args})"));
        self.received(1, ty, name)
    }
}
