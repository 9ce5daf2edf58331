//! Writes well-defined kernels as a front end would: variables in memory, loops that test at the top, flat pointers,
//! calls, and now and then a tangle of jumps.

use std::fmt::Write;

pub const REGION_BYTES: u32 = 512;
/// What a callee may use behind its pointer.
const PARAM_BYTES: u32 = 16;
const VARIABLES: u32 = 4;
const TYPES: [(&str, u32); 9] = [
    ("i32", 4),
    ("i32", 4),
    ("i32", 4),
    ("i8", 1),
    ("i16", 2),
    ("i64", 8),
    ("<4 x i32>", 16),
    ("<3 x i16>", 6),
    ("{ i8, i32 }", 8),
];

/// Memory behind a flat pointer that is aligned to 8.
#[derive(Clone)]
struct Object {
    pointer: String,
    bytes: u32,
}

struct Generator {
    random: fastrand::Rng,
    text: String,
    names: u32,
    objects: Vec<Object>,
    /// The counters of the open loops, with their bounds and the blocks to go on and to leave.
    loops: Vec<(String, u32, String, String)>,
    /// The testing block of the latest loop, and its exit.
    last_exit: Option<(String, String)>,
    callees: u32,
    /// How often, out of 16, the rarer constructs are chosen.
    wildness: u32,
}

pub fn kernel(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let wildness = random.u32(0..6);
    let text = format!("@shared = internal addrspace(3) global [{REGION_BYTES} x i8] undef, align 16\n");
    let mut generator = Generator {
        random,
        text,
        names: 0,
        objects: Vec::new(),
        loops: Vec::new(),
        last_exit: None,
        callees: 0,
        wildness,
    };
    for number in 0..generator.random.u32(0..3) {
        let attribute = if generator.random.u32(0..6) == 0 { "noinline" } else { "" };
        generator.line(format!("define internal i32 @f{number}(ptr %p, i32 %x) {attribute} {{"));
        let sum = generator.body(&[("%p", PARAM_BYTES)], 2);
        generator.line(format!("ret i32 {sum}\n}}"));
        generator.callees += 1;
    }
    generator.line("define amdgpu_kernel void @k(ptr noalias %a, ptr %b, ptr %c, i32 %x) {".into());
    let shared = "addrspacecast (ptr addrspace(3) @shared to ptr)";
    let sum = generator.body(&[("%a", REGION_BYTES), ("%b", 256), ("%c", 32), (shared, 32)], 3);
    generator.line(format!("store i32 {sum}, ptr %a\nret void\n}}"));
    generator.text
}

impl Generator {
    fn line(&mut self, line: String) {
        writeln!(self.text, "{line}").unwrap();
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("n{}", self.names)
    }

    fn emit(&mut self, inst: String) -> String {
        let name = format!("%{}", self.name());
        self.line(format!("{name} = {inst}"));
        name
    }

    fn is_wild(&mut self) -> bool {
        self.random.u32(0..16) < self.wildness
    }

    fn body(&mut self, outside: &[(&str, u32)], depth: u32) -> String {
        self.objects = outside.iter().map(|&(pointer, bytes)| Object { pointer: pointer.into(), bytes }).collect();
        self.line("entry:".into());
        for number in 0..VARIABLES {
            let start = if self.random.bool() { "%x".into() } else { self.random.u32(0..9).to_string() };
            self.line(format!("%v{number} = alloca i32\nstore i32 {start}, ptr %v{number}"));
        }
        for _ in 0..self.random.u32(0..4) {
            let bytes = [16, 24, 32, 64, 320][self.random.usize(0..5)];
            let pointer = self.emit(format!("alloca [{bytes} x i8], align 8"));
            self.line(format!(
                "call void @llvm.memset.p0.i32(ptr align 8 {pointer}, i8 {bytes}, i32 {bytes}, i1 false)"
            ));
            self.objects.push(Object { pointer, bytes });
        }
        self.statements(depth);
        let mut sum = "0".to_owned();
        for number in 0..VARIABLES + 4 {
            let value = if number < VARIABLES { self.emit(format!("load i32, ptr %v{number}")) } else { self.load() };
            let scaled = self.emit(format!("mul i32 {sum}, 31"));
            sum = self.emit(format!("add i32 {scaled}, {value}"));
        }
        sum
    }

    fn value(&mut self) -> String {
        let variable = self.random.u32(0..VARIABLES);
        match self.random.u32(0..8) {
            0 => self.random.i32(-2..9).to_string(),
            1 if let Some((counter, ..)) = self.loops.last() => counter.clone(),
            2 | 3 => self.load(),
            4 | 5 => {
                let (op, left, right) =
                    (["add", "sub", "mul", "xor", "and"][self.random.usize(0..5)], self.value(), self.value());
                self.emit(format!("{op} i32 {left}, {right}"))
            }
            _ => self.emit(format!("load i32, ptr %v{variable}")),
        }
    }

    fn below(&mut self, bound: u32) -> String {
        let value = self.value();
        self.emit(format!("urem i32 {value}, {bound}"))
    }

    fn condition(&mut self) -> String {
        let value = self.below(3);
        self.emit(format!("icmp ne i32 {value}, 0"))
    }

    /// A pointer to `bytes` bytes, or to as many as the object has, and its alignment.
    fn address(&mut self, bytes: u32) -> (String, u32, u32) {
        let object = self.objects[self.random.usize(0..self.objects.len())].clone();
        let bytes = bytes.min(object.bytes);
        let stride = if self.is_wild() { 1 } else { 1 << bytes.trailing_zeros().min(3) };
        let places = (object.bytes - bytes) / stride + 1;
        let index = match self.loops.last() {
            Some((counter, bound, ..)) if 2 * bound + 4 <= places && self.random.bool() => {
                let (counter, number, term) = (counter.clone(), self.random.u32(0..3), self.below(3));
                let doubled = self.emit(format!("shl i32 {counter}, 1"));
                let shifted = self.emit(format!("add nsw i32 {doubled}, {number}"));
                self.emit(format!("add nsw i32 {term}, {shifted}"))
            }
            Some((counter, bound, ..)) if *bound <= places && self.random.bool() => counter.clone(),
            _ => {
                if self.is_wild() {
                    self.below(places)
                } else {
                    self.random.u32(0..places.min(4)).to_string()
                }
            }
        };
        let mut pointer = self.emit(format!("getelementptr [{stride} x i8], ptr {}, i32 {index}", object.pointer));
        if self.is_wild() && self.is_wild() && bytes <= PARAM_BYTES {
            let (condition, (other, ..)) = (self.condition(), self.address(PARAM_BYTES));
            pointer = self.emit(format!("select i1 {condition}, ptr {pointer}, ptr {other}"));
            return (pointer, 1, bytes);
        }
        (pointer, if object.pointer == "%p" { 1 } else { stride }, bytes)
    }

    fn typed_address(&mut self) -> (&'static str, String) {
        let (ty, bytes) = if self.is_wild() { TYPES[self.random.usize(0..TYPES.len())] } else { TYPES[0] };
        let (pointer, align, _) = self.address(bytes);
        (ty, format!("ptr {pointer}, align {align}"))
    }

    fn load(&mut self) -> String {
        let (ty, address) = self.typed_address();
        let value = self.emit(format!("load {ty}, {address}"));
        let (ty, value) = match ty {
            "<4 x i32>" => ("i32", self.emit(format!("extractelement {ty} {value}, i32 3"))),
            "<3 x i16>" => ("i16", self.emit(format!("extractelement {ty} {value}, i32 2"))),
            "{ i8, i32 }" => ("i32", self.emit(format!("extractvalue {ty} {value}, 1"))),
            "i64" => (ty, self.emit(format!("lshr i64 {value}, 16"))),
            _ => (ty, value),
        };
        let cast = if ty == "i64" {
            "trunc"
        } else if ty == "i32" {
            "bitcast"
        } else {
            "sext"
        };
        self.emit(format!("{cast} {ty} {value} to i32"))
    }

    fn store(&mut self) {
        let (word, (ty, address)) = (self.value(), self.typed_address());
        let value = match ty {
            "i32" => word,
            "i8" | "i16" => self.emit(format!("trunc i32 {word} to {ty}")),
            "i64" => self.emit(format!("sext i32 {word} to i64")),
            _ => {
                let (source, ..) = self.address(PARAM_BYTES);
                self.emit(format!("load {ty}, ptr {source}, align 1"))
            }
        };
        self.line(format!("store {ty} {value}, {address}"));
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..self.random.u32(1..5) {
            let variable = self.random.u32(0..VARIABLES);
            match self.random.u32(0..if depth == 0 { 8 } else { 14 }) {
                0..3 => self.store(),
                3 if self.is_wild() => self.bulk_memory(),
                4 if self.callees > 0 => {
                    let (callee, (pointer, ..), value) =
                        (self.random.u32(0..self.callees), self.address(PARAM_BYTES), self.value());
                    let result = self.emit(format!("call i32 @f{callee}(ptr {pointer}, i32 {value})"));
                    self.line(format!("store i32 {result}, ptr %v{variable}"));
                }
                5 if !self.loops.is_empty() && self.is_wild() => {
                    let (_, _, next, exit) = self.loops[self.random.usize(0..self.loops.len())].clone();
                    let (condition, stay, to) =
                        (self.condition(), self.name(), if self.random.bool() { next } else { exit });
                    self.line(format!("br i1 {condition}, label %{stay}, label %{to}\n{stay}:"));
                }
                8 | 9 => self.choice(depth - 1),
                10..13 => self.counted_loop(depth - 1),
                13 if self.is_wild() => self.tangle(variable),
                _ => {
                    let value = self.value();
                    self.line(format!("store i32 {value}, ptr %v{variable}"));
                }
            }
        }
    }

    fn bulk_memory(&mut self) {
        let wanted = self.random.u32(1..400) >> self.random.u32(0..5) | 1;
        let (target, target_align, bytes) = self.address(wanted);
        let (source, source_align, bytes) = self.address(bytes);
        let size = if self.random.bool() { self.below(bytes + 1) } else { bytes.to_string() };
        let (name, source) = match self.random.bool() {
            true => ("memmove.p0.p0", format!("ptr align {source_align} {source}")),
            false => ("memset.p0", format!("i8 {wanted}")),
        };
        self.line(format!(
            "call void @llvm.{name}.i32(ptr align {target_align} {target}, {source}, i32 {size}, i1 false)"
        ));
    }

    /// Two arms, which then tell a switch where to go on, as a scope's clean-up does.
    fn choice(&mut self, depth: u32) {
        let (condition, [first, second, join, extra, end]) = (self.condition(), [(); 5].map(|()| self.name()));
        let flag = self.emit("alloca i32".into());
        self.line(format!("br i1 {condition}, label %{first}, label %{second}"));
        for (arm, number) in [(first, 0), (second, self.random.u32(0..3))] {
            self.line(format!("{arm}:"));
            self.statements(depth);
            self.line(format!("store i32 {number}, ptr {flag}\nbr label %{join}"));
        }
        self.line(format!("{join}:"));
        let number = self.emit(format!("load i32, ptr {flag}"));
        self.line(format!("switch i32 {number}, label %{end} [i32 1, label %{extra} i32 2, label %{end}]\n{extra}:"));
        self.statements(0);
        self.line(format!("br label %{end}\n{end}:"));
    }

    fn counted_loop(&mut self, depth: u32) {
        let bound = if depth == 0 && self.loops.is_empty() { self.random.u32(0..130) } else { self.random.u32(0..5) };
        let limit = if self.random.u32(0..4) == 0 { self.below(bound + 1) } else { bound.to_string() };
        let [header, body, next, exit, counter, stepped] = [(); 6].map(|()| self.name());
        let before = self.text.lines().rev().find_map(|line| line.strip_suffix(':')).unwrap().to_owned();
        let (step, tests_first) = (self.random.u32(1..4), self.random.bool());
        // Where a loop's exit is empty, the loop leads straight to this header instead.
        let before = match self.last_exit.take().filter(|_| self.text.ends_with(":\n")) {
            Some((exiting, exit)) if exit == before && self.text.matches(&format!("label %{exit}\n")).count() == 1 => {
                self.text = self
                    .text
                    .replace(&format!("\n{exit}:\n"), "\n")
                    .replace(&format!("%{exit}\n"), &format!("%{header}\n"));
                exiting
            }
            _ => {
                self.line(format!("br label %{header}"));
                before
            }
        };
        self.line(format!("{header}:"));
        self.line(format!(
            "%{counter} = phi i32 [0, %{before}], [%{stepped}, %{next}]\n%{stepped} = add i32 %{counter}, {step}"
        ));
        let test = self.emit(format!("icmp slt i32 %{}, {limit}", if tests_first { &counter } else { &stepped }));
        let branch = |is_test, to| {
            if is_test { format!("br i1 {test}, label %{to}, label %{exit}") } else { format!("br label %{to}") }
        };
        self.line(format!("{}\n{body}:", branch(tests_first, &body)));
        self.loops.push((format!("%{counter}"), bound.max(1), next.clone(), exit.clone()));
        self.statements(depth);
        self.loops.pop();
        self.line(format!("br label %{next}\n{next}:\n{}\n{exit}:", branch(!tests_first, &header)));
        self.last_exit = Some((if tests_first { header } else { next }, exit));
        if self.random.bool() {
            self.line(format!("store i32 %{counter}, ptr %v0"));
        }
    }

    /// Blocks that jump among each other at random, and count their steps in a phi.
    fn tangle(&mut self, variable: u32) {
        let (count, stem) = (self.random.usize(2..6), self.name());
        let targets: Vec<[usize; 2]> = (0..=count).map(|_| [(); 2].map(|()| self.random.usize(1..=count))).collect();
        self.line(format!("br label %{stem}.0\n{stem}.0:\n%{stem}.steps0 = add i32 0, 0"));
        for (block, [left, right]) in targets.iter().enumerate() {
            let edges = targets
                .iter()
                .enumerate()
                .flat_map(|(from, pair)| pair.iter().filter(|&&to| to == block).map(move |_| from));
            let edges: Vec<_> = edges.map(|from| format!("[%{stem}.steps{from}, %{stem}.{from}.end]")).collect();
            if block != 0 {
                self.line(format!("{stem}.{block}:"));
                let steps = self.emit(format!("phi i32 {}", edges.join(", ")));
                self.line(format!(
                    "%{stem}.steps{block} = add i32 {steps}, {block}\nstore i32 {steps}, ptr %v{variable}"
                ));
                self.store();
            }
            let (condition, has_fuel) = (self.condition(), self.emit(format!("icmp ult i32 %{stem}.steps{block}, 20")));
            self.line(format!("br i1 {has_fuel}, label %{stem}.{block}.end, label %{stem}\n{stem}.{block}.end:"));
            self.line(format!("br i1 {condition}, label %{stem}.{left}, label %{stem}.{right}"));
        }
        self.line(format!("{stem}:"));
    }
}
