//! Writes a program as LLVM IR. Variables become SSA values here; `instructions` writes the expressions.

use std::collections::BTreeSet;

use crate::instructions::{Body, Value};
use crate::program::{ARRAY_BYTES, Exit, Function, Program, Statement, Type};

/// Where a variable's value comes from at some point.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Unknown,
    EndOf(usize),
    PhiOf(usize),
}

/// For each block and variable, the origin on entry. `predecessors` has an entry for each edge.
fn origins(function: &Function, order: &[usize], predecessors: &[Vec<usize>]) -> Vec<Vec<Origin>> {
    let assigns = |block: usize, variable| {
        let is_assignment = |statement: &_| matches!(statement, Statement::Assign(target, _) if *target == variable);
        block == 0 || function.blocks[block].statements.iter().any(is_assignment)
    };
    let mut origins = vec![vec![Origin::Unknown; function.variables.len()]; function.blocks.len()];
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for (&block, variable) in
            order[1..].iter().flat_map(|block| (0..function.variables.len()).map(move |variable| (block, variable)))
        {
            let leaving =
                |&from: &usize| if assigns(from, variable) { Origin::EndOf(from) } else { origins[from][variable] };
            let known = predecessors[block].iter().map(leaving).filter(|&origin| origin != Origin::Unknown);
            let met = known.reduce(|one, other| if one == other { one } else { Origin::PhiOf(block) });
            if let Some(origin) =
                met.filter(|&origin| ![origin, Origin::PhiOf(block)].contains(&origins[block][variable]))
            {
                (origins[block][variable], has_changed) = (origin, true);
            }
        }
    }
    origins
}

/// What a module's functions need outside themselves.
#[derive(Default)]
pub(crate) struct Needs {
    pub lines: BTreeSet<String>,
    pub callees: BTreeSet<usize>,
}

impl Program {
    /// The kernel is named `test`. It takes the output, the totals, the input, and then its arguments.
    pub fn ir(&self) -> String {
        let mut needs = Needs::default();
        let mut functions = Vec::new();
        for number in (0..self.functions.len()).rev() {
            if functions.is_empty() || needs.callees.contains(&number) {
                functions.push(self.function(number, &mut needs));
            }
        }
        let lines: String = needs.lines.into_iter().map(|line| line + "\n").collect();
        format!("target triple = \"amdgcn-amd-amdhsa\"\n\n{}\n{lines}", functions.join("\n"))
    }

    fn header(&self, number: usize) -> String {
        let function = &self.functions[number];
        let parameters = function.variables[..function.parameters].iter().enumerate();
        let parameters: String = parameters.map(|(variable, ty)| format!(", {ty} %a{variable}")).collect();
        if let Some(result) = function.result {
            let attribute = if function.is_inlinable { "" } else { " noinline" };
            return format!("define internal {result} @f{number}(ptr addrspace(1) %input{parameters}){attribute}");
        }
        let noalias = if self.is_noalias { " noalias" } else { "" };
        let buffers = ["output", "totals", "input"].map(|name| format!("ptr addrspace(1){noalias} %{name}")).join(", ");
        let occupancy = if self.is_crowded { r#" "amdgpu-waves-per-eu"="8""# } else { "" };
        format!(
            r#"define amdgpu_kernel void @test({buffers}{parameters}) "amdgpu-flat-work-group-size"="1,{}"{occupancy}"#,
            self.items
        )
    }

    fn function(&self, number: usize, needs: &mut Needs) -> String {
        let function = &self.functions[number];
        let mut order = function.reachable();
        let mut predecessors = vec![Vec::new(); function.blocks.len()];
        for &block in &order {
            function.blocks[block].exit.targets().iter().for_each(|&target| predecessors[target].push(block));
        }
        let origins = origins(function, &order, &predecessors);

        let mut body = Body::new(self, needs);
        let mut texts = vec![String::new(); function.blocks.len()];
        let mut at_end: Vec<Vec<Value>> = vec![Vec::new(); function.blocks.len()];
        for &block in &order {
            let on_entry = |(variable, &ty): (usize, &Type)| match origins[block][variable] {
                Origin::Unknown if variable < function.parameters => Value { ty, text: format!("%a{variable}") },
                Origin::Unknown => Value::constant(ty, 0),
                Origin::EndOf(from) => at_end[from][variable].clone(),
                Origin::PhiOf(join) => Value { ty, text: format!("%v{variable}.{join}") },
            };
            body.variables = function.variables.iter().enumerate().map(on_entry).collect();
            function.blocks[block].statements.iter().for_each(|statement| body.statement(statement));
            exit(&mut body, &function.blocks[block].exit);
            (texts[block], at_end[block]) = (std::mem::take(&mut body.text), std::mem::take(&mut body.variables));
        }

        let mut text = format!("{} {{\nb0:\n{}{}", self.header(number), prologue(&mut body), texts[0]);
        order.sort_unstable();
        for &block in &order[1..] {
            text += &format!("b{block}:\n");
            for (variable, ty) in function.variables.iter().enumerate() {
                if origins[block][variable] == Origin::PhiOf(block) {
                    let incoming = predecessors[block]
                        .iter()
                        .map(|&from| format!("[ {}, %b{from} ]", at_end[from][variable].text));
                    text += &format!("  %v{variable}.{block} = phi {ty} {}\n", incoming.collect::<Vec<_>>().join(", "));
                }
            }
            text += &texts[block];
        }
        text + "}\n"
    }
}

fn exit(body: &mut Body, exit: &Exit) {
    let line = match exit {
        Exit::Jump(target) => format!("br label %b{target}"),
        Exit::Return(None) => "ret void".into(),
        Exit::Return(Some(value)) => format!("ret {}", body.expression(value)),
        Exit::Branch(condition, targets) if condition.ty == Type::BOOL => {
            format!("br {}, label %b{}, label %b{}", body.expression(condition), targets[0], targets[1])
        }
        Exit::Branch(value, targets) => {
            let (default, cases) = (targets[targets.len() - 1], targets[..targets.len() - 1].iter().enumerate());
            let cases: String = cases.map(|(case, target)| format!(" {} {case}, label %b{target}", value.ty)).collect();
            format!("switch {}, label %b{default} [{cases} ]", body.expression(value))
        }
    };
    body.line(line);
}

/// Defines the names that the function has turned out to use.
fn prologue(body: &mut Body) -> String {
    let (items, output_bytes) = (body.program.items, body.program.output_bytes);
    let words = format!("<{} x i32> zeroinitializer", ARRAY_BYTES / 4);
    if body.uses.contains("%private") {
        body.line(format!("%private = alloca [{ARRAY_BYTES} x i8], align 8, addrspace(5)"));
        body.line(format!("store {words}, ptr addrspace(5) %private, align 8"));
    }
    if ["%id", "%own", "%lds"].iter().any(|name| body.uses.contains(name)) {
        body.needs.lines.insert("declare i32 @llvm.amdgcn.workitem.id.x()".into());
        body.line("%id = call i32 @llvm.amdgcn.workitem.id.x()".into());
    }
    if body.uses.contains("%own") {
        body.line(format!("%own = getelementptr [{output_bytes} x i8], ptr addrspace(1) %output, i32 %id"));
    }
    if body.uses.contains("%lds") {
        body.needs
            .lines
            .insert(format!("@lds = internal addrspace(3) global [{} x i8] poison, align 8", items * ARRAY_BYTES));
        body.line(format!("%lds = getelementptr [{ARRAY_BYTES} x i8], ptr addrspace(3) @lds, i32 %id"));
        body.line(format!("store {words}, ptr addrspace(3) %lds, align 8"));
    }
    std::mem::take(&mut body.text)
}
