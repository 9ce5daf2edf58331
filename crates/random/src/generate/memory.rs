//! Makes loads, stores, atomics and copies, often next to each other and through pointers that may be equal.

use super::addresses::Request;
use super::{Company, Generator, Wanted};
use crate::expr::{Access, Expr, Op, Space};
use crate::program::{MAX_ALIGN, Statement, TOTALS};
use crate::types::{Kind, Route, Type};

const UPDATES: [&str; 14] = [
    "xchg",
    "add",
    "sub",
    "and",
    "or",
    "xor",
    "nand",
    "min",
    "max",
    "umin",
    "umax",
    "uinc_wrap",
    "udec_wrap",
    "cmpxchg",
];

/// A variable that always holds a pointer that meets a request, though maybe for another array.
#[derive(Clone, Copy)]
pub(super) struct Cursor {
    variable: usize,
    request: Request,
    /// A loop moves it, so nothing else may.
    is_moving: bool,
}

fn is_own(space: Space) -> bool {
    matches!(space, Space::Output | Space::Lds | Space::Private | Space::Frame)
}

impl Generator<'_> {
    fn own_space(&mut self) -> Space {
        let private = if self.is_kernel() && !self.one_in(4) || self.one_in(3) { Space::Private } else { Space::Frame };
        self.pick(&[private, Space::Lds, Space::Output])
    }

    fn read_only_space(&mut self) -> Space {
        if self.one_in(6) { Space::Table } else { Space::Input }
    }

    fn readable_space(&mut self, is_uniform: bool) -> Space {
        match self.rng.u8(..6) {
            0 if self.is_kernel() => Space::Wave,
            2.. if !is_uniform => self.own_space(),
            _ => self.read_only_space(),
        }
    }

    /// The room is cut down to the array's size.
    fn request(&mut self, space: Space, room: usize, align: usize, is_uniform: bool) -> Request {
        let route = match (space, self.rng.u8(..8)) {
            (_, 0) => Route::Flat,
            (Space::Input, 1) => Route::Constant,
            (Space::Input, 2) => Route::InputBuffer,
            (Space::Output, 1) => Route::OutputBuffer,
            _ => space.route(),
        };
        let is_uniform = is_uniform || self.one_in(4);
        Request { space, route, room: room.min(self.usable_bytes(space)), align, is_uniform, is_fixed: false }
    }

    /// Now and then it is one of two, which may lie in different arrays.
    fn pointer(&mut self, request: Request) -> Expr {
        let first = self.address(request).pointer(0, false);
        if request.is_fixed || !self.one_in(8) {
            return first;
        }
        let space =
            if request.route == Route::Flat && is_own(request.space) { self.own_space() } else { request.space };
        let condition = self.expression(Type::BOOL, 1, request.is_uniform);
        Expr::new(
            first.ty,
            Op::Select,
            [condition, first, self.address(Request { space, ..request }).pointer(0, false)],
        )
    }

    /// Mostly what the address has, or at least what the host has yet to refute.
    fn access(&mut self, align: usize) -> Access {
        Access { align: self.pick(&[align, align, align, MAX_ALIGN, 1]) as u32, is_volatile: self.one_in(24) }
    }

    /// Loads a value that starts `align` bytes, or a multiple, into an array.
    fn load_from(&mut self, pointer: Expr, ty: Type, align: usize) -> Expr {
        let is_buffer = pointer.ty.route().is_some_and(Route::is_buffer);
        let element = ty.element().bytes();
        // The buffer intrinsics take aligned elements, in sizes that one instruction has.
        if is_buffer && (align < element || element > 8 || !matches!(ty.bytes(), 1 | 2 | 4 | 8 | 12 | 16)) {
            return Expr::splat(ty, 0);
        }
        Expr::new(ty, Op::Load(self.access(align)), [pointer])
    }

    fn store_to(&mut self, pointer: Expr, value: Expr, align: usize) {
        if let Expr { op: Op::Load(access), mut args, .. } = self.load_from(pointer, value.ty, align) {
            args.push(value);
            self.push(Statement::Effect(Expr::effect(Op::Store(access), args)));
        }
    }

    fn alignment(&mut self, ty: Type) -> usize {
        let natural = ty.bytes().next_power_of_two().min(MAX_ALIGN);
        self.pick(&[natural, natural, natural, natural.min(ty.element().bytes().next_power_of_two()), 1])
    }

    pub(super) fn load(&mut self, wanted: Wanted) -> Expr {
        let Wanted { ty, is_uniform, .. } = wanted;
        if !is_uniform && ty.kind == Kind::Int && ty.count == 1 && matches!(ty.bits, 8 | 16 | 32 | 64) && self.one_in(8)
        {
            return self.atomic(wanted);
        }
        let (mut space, align) = (self.readable_space(is_uniform), self.alignment(ty));
        if ty.bytes() > self.usable_bytes(space) {
            space = Space::Input;
        }
        let request = self.request(space, ty.bytes(), align, is_uniform);
        let mut pointer = self.pointer(request);
        if request.route == Route::InputBuffer && self.one_in(3) {
            pointer =
                pointer.offset(self.leaf(Type::I32, is_uniform).with("and", 1), self.pick(&[2048, 4096, 1 << 20]));
        }
        // Any other float could be a signalling NaN.
        let loaded =
            if is_own(space) || space == Space::Wave || align < ty.element().bytes() { ty.as_int() } else { ty };
        self.load_from(pointer, loaded, align).bitcast(ty)
    }

    fn atomic(&mut self, wanted: Wanted) -> Expr {
        let (space, bytes, name) = (self.own_space(), wanted.ty.bytes(), self.pick(&UPDATES));
        let mut request = self.request(space, bytes, bytes, false);
        request.route = if request.route.is_buffer() { Route::Global } else { request.route };
        let mut args = vec![self.pointer(request)];
        args.extend((name == "cmpxchg").then(|| Expr::splat(wanted.ty, 0)));
        args.push(self.operand(wanted));
        Expr::new(wanted.ty, Op::Atomic(name), args)
    }

    fn cursor_request(&mut self, more_room: usize) -> Request {
        let (space, room, align) = (self.readable_space(false), self.pick(&[8, 16, 32]), self.pick(&[1, 4, 4, 8, 16]));
        self.request(space, room + more_room, align, false)
    }

    fn start_cursor(&mut self, request: Request, kept: Request, is_moving: bool) -> usize {
        let pointer = self.pointer(request);
        let variable = self.hidden_variable(pointer.ty, false);
        self.push(Statement::Assign(variable, pointer));
        self.cursors.push(Cursor { variable, request: kept, is_moving });
        variable
    }

    pub(super) fn declare_cursor(&mut self) {
        let request = self.cursor_request(0);
        self.start_cursor(request, request, false);
    }

    /// Starts a cursor for a loop, and gives it with its step.
    pub(super) fn moving_cursor(&mut self, turns: usize) -> Option<(usize, i128)> {
        let step = self.pick(&[1, 2, 4, 4, 8, 16]);
        let travel = step * (turns - 1);
        let request = self.cursor_request(travel);
        let room = request.room.checked_sub(travel).filter(|&room| room >= 4)?;
        let variable = self.start_cursor(request, Request { room, align: request.align.min(step), ..request }, true);
        Some((variable, step as i128))
    }

    pub(super) fn memory_statement(&mut self) {
        let (depth, is_uniform, cursor) = (self.rng.u32(1..4), self.one_in(3), self.rng.choice(&self.cursors).copied());
        match (self.rng.u8(..16), cursor) {
            (0 | 8, _) if self.is_kernel() => {
                let (cell, value) = (self.rng.usize(..TOTALS.len()), self.expression(Type::I32, depth, is_uniform));
                self.push(Statement::Effect(Expr::effect(Op::Total(cell), [value])));
            }
            (1, _) => self.bulk(),
            (2 | 3, Some(Cursor { variable, request, is_moving: false })) => {
                let pointer = self.pointer(request);
                self.push(Statement::Assign(variable, pointer));
            }
            (4..8, Some(Cursor { variable, request, .. })) => {
                let pointer = self.read(variable);
                self.neighbours(request, &|bytes| pointer.clone().advanced(bytes as i128));
            }
            (..13, _) => {
                let (space, align) = (self.readable_space(is_uniform), self.pick(&[1, 2, 4, 4, 4, 8, 16, 16]));
                let room = self.pick(&[8, 16, 16, 32, 64]);
                let request =
                    Request { is_fixed: space == Space::Wave, ..self.request(space, room, align, is_uniform) };
                let (address, in_index) = (self.address(request), self.rng.bool());
                self.neighbours(request, &|bytes| address.pointer(bytes, in_index));
            }
            _ => {
                let (space, ty) = (self.own_space(), self.any_type());
                self.store_anywhere(space, ty, depth);
            }
        }
    }

    fn store_anywhere(&mut self, space: Space, ty: Type, depth: u32) {
        let value = self.expression(ty, depth, false).storable();
        let align = self.alignment(value.ty);
        let request = self.request(space, value.ty.bytes(), align, false);
        if request.room == value.ty.bytes() {
            let pointer = self.pointer(request);
            self.store_to(pointer, value, align);
        }
    }

    /// Accesses that mostly follow each other without a gap, and now and then a store that may overlap them.
    fn neighbours(&mut self, request: Request, pointer: &dyn Fn(usize) -> Expr) {
        const SIZES: [Type; 8] =
            [Type::I8, Type::I16, Type::I16, Type::I32, Type::I32, Type::I32, Type::I64, Type::I32.times(3)];
        let Request { space, room, .. } = request;
        let may_store = is_own(space) || request.is_fixed && self.company == Company::Everyone;
        let (mut ty, mut stores, mut start) = (self.pick(&SIZES), may_store && self.rng.bool(), 0);
        for _ in 0..self.rng.u8(2..9) {
            match self.rng.u8(..12) {
                0 | 1 => ty = self.pick(&SIZES),
                2 => stores = may_store && !stores,
                3 => start = self.rng.usize(..room) / ty.element().bytes() * ty.element().bytes(),
                4 if is_own(space) => self.store_anywhere(space, ty, 0),
                _ => {}
            }
            if start + ty.bytes() > room {
                (start, stores) = (0, may_store && !stores);
                continue;
            }
            let align = 1 << (request.align | start).trailing_zeros();
            if !stores {
                let loaded = self.load_from(pointer(start), ty, align);
                self.keep(loaded, request.is_uniform && !is_own(space));
            } else if space == Space::Wave {
                let word = Expr::new(Type::I32, Op::ReadFirstLane, [self.leaf(Type::I32, false)]);
                self.store_to(pointer(start), word.resize(ty.width(), true).bitcast(ty), align);
            } else {
                let value = self.expression(ty, 1, false);
                self.store_to(pointer(start), value, align);
            }
            start += ty.bytes();
        }
    }

    /// Makes an integer show in the results.
    fn keep(&mut self, value: Expr, is_uniform: bool) {
        let value = match value.ty.count {
            1 if value.ty.bits < 32 && self.rng.bool() => value.resize(32, self.rng.bool()),
            1 => value,
            _ => Expr::new(value.ty.element(), Op::Reduce("xor"), [value]),
        };
        let fits = |&variable: &usize| self.read(variable).ty == value.ty && (is_uniform || !self.is_uniform[variable]);
        let fitting: Vec<_> = self.assignable.iter().copied().filter(fits).collect();
        let variable = self.rng.choice(fitting).unwrap_or_else(|| self.variable(value.ty, is_uniform, true));
        self.push(Statement::Assign(variable, self.read(variable).binary("add", value)));
    }

    fn bulk(&mut self) {
        let (to, from, bytes) =
            (self.own_space(), self.readable_space(false), self.rng.usize(1..=self.program.array_bytes));
        let [target, source] = [to, from].map(|space| {
            let (align, route) = (self.pick(&[1, 4, 16]), if self.one_in(6) { Route::Flat } else { space.route() });
            self.address(Request { space, route, room: bytes, align, is_uniform: false, is_fixed: false })
                .pointer(0, false)
        });
        let (ty, is_uniform) = (self.pick(&[Type::I32, Type::I64]), self.rng.bool());
        let length = match self.one_in(3) {
            true => self.leaf(ty, is_uniform).with("urem", bytes as i128 + 1),
            false => Expr::splat(ty, bytes as i128),
        };
        let (name, source) = match self.rng.u8(..4) {
            0 => ("memset", self.leaf(Type::I8, is_uniform)),
            1 | 2 if to != from => ("memcpy", source),
            _ => ("memmove", source),
        };
        self.push(Statement::Effect(Expr::effect(Op::Bulk(name), [target, source, length])));
    }
}
