//! Writes arrays, pointers and accesses.

use super::instructions::{flagged, suffix};
use super::{Body, Module, Value, listed};
use crate::expr::{Access, Expr, Op, Space};
use crate::program::{MAX_ALIGN, SQUARED_TOTALS, TOTALS, TOTALS_BYTES};
use crate::types::{Bits, Route, Type};

/// The last dword of a resource for raw accesses with range checks.
const BUFFER_FLAGS: u32 = 0x3102_7000;
const ATOMICITY: &str = r#"syncscope("agent") monotonic"#;

impl Module<'_> {
    pub(super) fn globals(&self) -> String {
        let (program, suffix, mut text) = (self.program, self.suffix, String::new());
        let lds = |name: &str, bytes: usize| {
            format!("@{name}{suffix} = internal addrspace(3) global [{bytes} x i8] poison, align {MAX_ALIGN}\n")
        };
        text.extend(self.spaces.contains(&Space::Lds).then(|| lds("lds", program.items * program.array_bytes)));
        text.extend(self.has_exchange.then(|| lds("exchange", program.items * 4)));
        if self.spaces.contains(&Space::Table) {
            let size = program.bytes_of(Space::Table);
            let bytes: String = program.input[..size].iter().map(|byte| format!("\\{byte:02X}")).collect();
            text += &format!(
                "@table{suffix} = internal addrspace(4) constant [{size} x i8] c\"{bytes}\", align {MAX_ALIGN}\n"
            );
        }
        text
    }
}

impl Body<'_> {
    /// Defines the names that the function has turned out to use.
    pub(super) fn define_arrays(&mut self) {
        let (program, suffix) = (self.module.program, self.module.suffix);
        let (array_bytes, output_bytes) = (program.array_bytes, program.output_bytes);
        let starts = |space| self.function.result.is_none() && self.module.spaces.contains(&space);
        let (starts_private, starts_lds) = (starts(Space::Private), starts(Space::Lds));
        let uses = std::mem::take(&mut self.uses);
        let zeros = format!("<{} x i32> zeroinitializer", array_bytes / 4);
        for (name, _) in
            [("%private", starts_private), ("%frame", uses.contains(&"%frame"))].iter().filter(|pair| pair.1)
        {
            self.line(format_args!("{name} = alloca [{array_bytes} x i8], align {MAX_ALIGN}, addrspace(5)"));
            self.line(format_args!("store {zeros}, ptr addrspace(5) {name}, align {MAX_ALIGN}"));
        }
        if starts_lds || ["%id", "%own", "%own.offset", "%lds", "%wave"].iter().any(|name| uses.contains(name)) {
            self.define_item_id();
        }
        if starts_lds || uses.contains(&"%lds") {
            self.line(format_args!(
                "%lds = getelementptr [{array_bytes} x i8], ptr addrspace(3) @lds{suffix}, i32 %id"
            ));
        }
        if starts_lds {
            self.line(format_args!("store {zeros}, ptr addrspace(3) %lds, align {MAX_ALIGN}"));
        }
        if uses.contains(&"%own") {
            self.line(format_args!("%own = getelementptr [{output_bytes} x i8], ptr addrspace(1) %output, i32 %id"));
        }
        if uses.contains(&"%own.offset") {
            self.line(format_args!("%own.offset = mul i32 %id, {output_bytes}"));
        }
        if uses.contains(&"%wave") {
            let number = self.with("udiv", &Value::named(Type::I32, "%id"), program.wave_size as Bits);
            let number = self.intrinsic("", "amdgcn.readfirstlane", &[number]);
            let first = self.name(format_args!("getelementptr i8, ptr addrspace(1) %shared, i64 {TOTALS_BYTES}"));
            self.line(format_args!("%wave = getelementptr [{array_bytes} x i8], ptr addrspace(1) {first}, {number}"));
        }
        let buffers = [("%input.buffer", program.input.len()), ("%output.buffer", program.items * output_bytes)];
        for (name, bytes) in buffers.into_iter().filter(|(name, _)| uses.contains(name)) {
            let pointer = name.trim_end_matches(".buffer");
            self.line(format_args!(
                "{name} = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) {pointer}, i16 0, \
                 i64 {bytes}, i32 {BUFFER_FLAGS})"
            ));
        }
    }

    fn define_item_id(&mut self) {
        let [columns, rows, _] = self.module.program.block();
        if rows == 1 {
            return self.line(format_args!("%id = call i32 @llvm.amdgcn.workitem.id.x()"));
        }
        let [x, y] = ["amdgcn.workitem.id.x", "amdgcn.workitem.id.y"].map(|name| self.call("", Type::I32, name, &[]));
        let first = self.with("mul", &y, columns.into());
        self.line(format_args!("%id = add {first}, {}", x.text));
    }

    /// An operation without a result gives `false`.
    pub(super) fn memory(&mut self, expr: &Expr, args: &[Value]) -> Value {
        let ty = expr.ty;
        match expr.op {
            Op::Base(space) => return self.base(space, ty),
            Op::Offset(scale) => return self.offset(expr, scale, &args[0], &args[1]),
            Op::Load(access) => return self.load(access, ty, &args[0]),
            Op::Atomic("cmpxchg") => {
                let pair = self.name(format_args!("cmpxchg {} {ATOMICITY} monotonic", listed(args)));
                return self.define(ty, format_args!("extractvalue {{ {ty}, i1 }} {pair}, 0"));
            }
            Op::Atomic(name) => return self.define(ty, format_args!("atomicrmw {name} {} {ATOMICITY}", listed(args))),
            Op::Store(access) => self.store(access, &args[0], &args[1]),
            Op::Bulk(name) => {
                let types = args.iter().filter(|arg| arg.ty != Type::I8).map(|arg| match arg.ty.route() {
                    Some(route) => format!(".p{}", address_space(route)),
                    None => format!(".{}", arg.ty),
                });
                self.line(format_args!(
                    "call void @llvm.{name}{}({}, i1 false)",
                    types.collect::<String>(),
                    listed(args)
                ));
            }
            Op::Total(cell) => {
                let old = self.update_total(cell, &args[0]);
                if cell >= SQUARED_TOTALS {
                    let twice = self.with("shl", &old, 1);
                    let sum = self.binary("add", &twice, &args[0]);
                    let growth = self.binary("mul", &sum, &args[0]);
                    self.update_total(0, &growth);
                }
            }
            op => unreachable!("{op:?}"),
        }
        Value::splat(ty, 0)
    }

    fn update_total(&mut self, cell: usize, value: &Value) -> Value {
        let address = self.name(format_args!("getelementptr i32, ptr addrspace(1) %shared, i32 {cell}"));
        self.define(
            value.ty,
            format_args!("atomicrmw {} ptr addrspace(1) {address}, {value} {ATOMICITY}", TOTALS[cell]),
        )
    }

    fn base(&mut self, space: Space, ty: Type) -> Value {
        let name = match (space, ty.route()) {
            (_, Some(Route::InputBuffer)) => "0",
            (_, Some(Route::OutputBuffer)) => "%own.offset",
            (Space::Table, _) => return Value::named(ty, format!("@table{}", self.module.suffix)),
            (Space::Input, _) => "%input",
            (Space::Wave, _) => "%wave",
            (Space::Output, _) => "%own",
            (Space::Lds, _) => "%lds",
            (Space::Private, _) => "%private",
            (Space::Frame, _) => "%frame",
        };
        self.used(ty, name)
    }

    fn offset(&mut self, expr: &Expr, scale: u32, pointer: &Value, index: &Value) -> Value {
        if pointer.ty.route().is_some_and(Route::is_buffer) {
            let bytes = if scale == 1 { index.clone() } else { self.with("mul", index, scale.into()) };
            return self.binary("add", pointer, &bytes);
        }
        if expr.is_bare {
            let ty = pointer.ty.as_int();
            let index = if index.ty == ty { index.clone() } else { self.cast("sext", index, ty) };
            let (address, bytes) = (self.cast("ptrtoint", pointer, ty), self.with("mul", &index, scale.into()));
            let sum = self.binary("add", &address, &bytes);
            return self.cast("inttoptr", &sum, pointer.ty);
        }
        let name = flagged("getelementptr", expr.promise);
        match scale {
            1 | 2 | 4 | 8 => self.define(pointer.ty, format_args!("{name} i{}, {pointer}, {index}", 8 * scale)),
            _ => self.define(pointer.ty, format_args!("{name} [{scale} x i8], {pointer}, {index}")),
        }
    }

    /// The operands of a buffer intrinsic, if the pointer is for one.
    fn buffer_operands(&mut self, pointer: &Value) -> Option<String> {
        let name = match pointer.ty.route()? {
            Route::InputBuffer => "%input.buffer",
            Route::OutputBuffer => "%output.buffer",
            _ => return None,
        };
        self.uses.push(name);
        Some(format!("ptr addrspace(8) {name}, {pointer}, i32 0, i32 0"))
    }

    fn load(&mut self, access: Access, ty: Type, pointer: &Value) -> Value {
        let name = if access.is_volatile { "load volatile" } else { "load" };
        match self.buffer_operands(pointer) {
            Some(rest) => {
                self.define(ty, format_args!("call {ty} @llvm.amdgcn.raw.ptr.buffer.load.{}({rest})", suffix(ty)))
            }
            None => self.define(ty, format_args!("{name} {ty}, {pointer}, align {}", access.align)),
        }
    }

    fn store(&mut self, access: Access, pointer: &Value, value: &Value) {
        let name = if access.is_volatile { "store volatile" } else { "store" };
        match self.buffer_operands(pointer) {
            Some(rest) => {
                self.line(format_args!(
                    "call void @llvm.amdgcn.raw.ptr.buffer.store.{}({value}, {rest})",
                    suffix(value.ty)
                ));
            }
            None => self.line(format_args!("{name} {value}, {pointer}, align {}", access.align)),
        }
    }
}

fn address_space(route: Route) -> u32 {
    match route {
        Route::Flat => 0,
        Route::Global => 1,
        Route::Lds => 3,
        Route::Constant => 4,
        Route::Private => 5,
        Route::InputBuffer | Route::OutputBuffer => 8,
    }
}
