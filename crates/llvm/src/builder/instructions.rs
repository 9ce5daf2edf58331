//! The instructions whose form in the IR differs from LLVM's.

use wavefold_ir::{
    Access, DYNAMIC_ALLOCA, Flags, Inst, IntPredicate, Kind, Op, Ordering, Result, Scope, Type, Value, space,
};

use super::{Argument, Builder, Callee, Shape};

pub(crate) const FAST_MATH: Flags = Flags::NO_NANS
    .union(Flags::NO_INFINITIES)
    .union(Flags::NO_SIGNED_ZEROS)
    .union(Flags::RECIPROCAL)
    .union(Flags::CONTRACT)
    .union(Flags::APPROXIMATE)
    .union(Flags::REASSOCIATE);

/// The wrap and fast-math flags that an operation can have.
#[inline]
pub(crate) fn allowed_flags(op: Op) -> Flags {
    use Op::*;
    match op {
        Add | Sub | Mul | Shl | Trunc | PtrIndex => Flags::NO_UNSIGNED_WRAP | Flags::NO_SIGNED_WRAP,
        UDiv | SDiv | LShr | AShr => Flags::EXACT,
        Or => Flags::DISJOINT,
        ZExt => Flags::NOT_NEGATIVE,
        UiToFp => Flags::NOT_NEGATIVE | FAST_MATH,
        FNeg | FAdd | FSub | FMul | FDiv | FRem | FCmp | FpTrunc | FpExt | SiToFp | Select | Phi | Call => FAST_MATH,
        _ => Flags::empty(),
    }
}

/// The scope of a `syncscope` name, and whether it orders only one address space.
pub(crate) fn scope_named(name: &[u8]) -> Option<(Scope, bool)> {
    let (name, one_space) = match name.strip_suffix(b"one-as") {
        Some(b"") => (&[][..], true),
        Some(rest) => (rest.strip_suffix(b"-")?, true),
        None => (name, false),
    };
    let scope = match name {
        b"" => Scope::System,
        b"agent" | b"cluster" => Scope::Agent,
        b"workgroup" => Scope::Workgroup,
        b"wavefront" => Scope::Wavefront,
        b"singlethread" => Scope::SingleThread,
        _ => return None,
    };
    Some((scope, one_space))
}

/// The weakest ordering that is as strong as both.
pub(crate) fn merged_ordering(success: Ordering, failure: Ordering) -> Ordering {
    match (success, failure) {
        (Ordering::Release, Ordering::Acquire) => Ordering::AcquireRelease,
        _ => success.max(failure),
    }
}

impl Builder {
    /// One `PtrIndex` for each index that is not a constant, then one `PtrOffset` for all that are.
    pub fn element_pointer(&mut self, mut ty: Type, base: Value, indices: &[Value], mut flags: Flags) -> Result<Value> {
        let (mut pointer, mut offset) = (base, 0i64);
        for (depth, &index) in indices.iter().enumerate() {
            let index_type = self.type_of(index);
            if index_type.kind != Kind::Int {
                return Err(self.error(format!("an index must be an integer, not `{index_type}`")));
            }
            let lanes = self.type_of(pointer).lanes().max(index_type.lanes());
            let result = self.type_of(pointer).with_lanes(lanes);
            let constant = self.function.signed_constant(index);
            let scale = match (self.shape(ty), constant) {
                _ if depth == 0 => self.size_of(ty),
                (Some(Shape::Struct { .. }), Some(field)) => {
                    let member = self.member(ty, field as u64)?;
                    (ty, offset) = (member.ty, offset.wrapping_add(member.offset as i64));
                    0
                }
                (Some(Shape::Struct { .. }), None) => return Err(self.error("a struct's index must be a constant")),
                (shape, _) => {
                    ty = if let Some(&Shape::Array { element, .. }) = shape { element } else { ty.element() };
                    self.size_of(ty)
                }
            };
            match constant {
                Some(number)
                    if result == self.type_of(pointer) && (!index_type.is_vector() || index_type.lanes() == lanes) =>
                {
                    offset = offset.wrapping_add(number.wrapping_mul(scale.into()));
                }
                _ => {
                    // Without the offset that came before it, a negative index may leave the object.
                    if offset != 0 && !flags.contains(Flags::NO_UNSIGNED_WRAP) {
                        flags = Flags::empty();
                    }
                    pointer =
                        self.emit(Inst { flags, ..Inst::new(Op::PtrIndex, result, [pointer.0, index.0, scale]) })?;
                }
            }
        }
        if offset == 0 && pointer != base {
            return Ok(pointer);
        }
        self.emit(Inst { flags, ..Inst::ptr_offset(self.type_of(pointer), pointer, offset) })
    }

    #[inline]
    pub fn compare(&mut self, op: Op, predicate: u8, flags: Flags, left: Value, right: Value) -> Result<Value> {
        let ty = Type::I1.with_lanes(self.type_of(left).lanes());
        self.emit(Inst { op, detail: predicate, flags, ty, args: [left.0, right.0, 0] })
    }

    pub fn shuffle(&mut self, left: Value, right: Value, mask: Value) -> Result<Value> {
        let mask = self.function[mask];
        let start = self.function.pool.len() as u32;
        for lane in 0..mask.ty.lanes() as usize {
            let index =
                if mask.op == Op::Composite { &self.function[Value(self.function.list(&mask)[lane])] } else { &mask };
            let index = match index.op {
                Op::Const if index.ty.element() == Type::I32 => index.args[0],
                Op::Undef if index.ty.element() == Type::I32 => u32::MAX,
                _ => return Err(self.error("a shuffle's mask must be a constant vector of `i32`")),
            };
            self.function.pool.push(index);
        }
        self.emit(Inst::new(Op::Shuffle, self.type_of(left).with_lanes(mask.ty.lanes()), [left.0, right.0, start]))
    }

    /// The type that a path of member numbers leads to, and its first leaf.
    fn follow(&self, whole: Value, path: &[u64]) -> Result<(Type, u32)> {
        path.iter().try_fold((self.type_of(whole), 0), |(ty, leaf), &index| {
            self.member(ty, index).map(|member| (member.ty, leaf + member.first_leaf as u32))
        })
    }

    pub fn extract_value(&mut self, whole: Value, path: &[u64]) -> Result<Value> {
        let (ty, leaf) = self.follow(whole, path)?;
        self.emit(Inst::new(Op::ExtractValue, ty, [whole.0, leaf, 0]))
    }

    pub fn insert_value(&mut self, whole: Value, part: Value, path: &[u64]) -> Result<Value> {
        let (ty, leaf) = self.follow(whole, path)?;
        if ty != self.type_of(part) {
            return Err(self.error(format!("`{}` is inserted where `{ty}` belongs", self.type_of(part))));
        }
        self.emit(Inst::new(Op::InsertValue, self.type_of(whole), [whole.0, part.0, leaf]))
    }

    /// Only one of a constant size in the entry block is sure to run once.
    pub fn alloca(&mut self, ty: Type, count: Option<Value>, align: Option<u32>, result: Type) -> Result<Value> {
        let (size, align) = (u64::from(self.size_of(ty)), align.unwrap_or(self.align_of(ty)));
        let slot = match (count.map_or(Some(1), |count| self.function.constant(count)), count) {
            (None, Some(count)) => {
                let count = match self.type_of(count).bits() {
                    32 => count,
                    bits => {
                        self.emit(Inst::new(if bits < 32 { Op::ZExt } else { Op::Trunc }, Type::I32, [count.0, 0, 0]))?
                    }
                };
                let size = self.constant(Type::I32, size);
                let bytes = self.emit(Inst::new(Op::Mul, Type::I32, [count.0, size.0, 0]))?;
                self.dynamic_alloca(bytes, align)?
            }
            (count, _) => match count.unwrap_or(1).saturating_mul(size) {
                bytes if self.function.blocks.is_empty() || bytes > u32::MAX.into() => {
                    self.fixed_alloca(bytes, align)?
                }
                bytes => {
                    let bytes = self.constant(Type::I32, bytes);
                    self.dynamic_alloca(bytes, align)?
                }
            },
        };
        self.frame_pointer_as(slot, result)
    }

    pub(super) fn fixed_alloca(&mut self, bytes: u64, align: u32) -> Result<Value> {
        let size = u32::try_from(bytes).map_err(|_| self.error("an `alloca` must be smaller than 4 GiB"))?;
        let detail = align.trailing_zeros() as u8;
        self.emit(Inst { detail, ..Inst::new(Op::Alloca, Type::pointer(space::PRIVATE), [size, 0, 0]) })
    }

    fn dynamic_alloca(&mut self, bytes: Value, align: u32) -> Result<Value> {
        let (callee, align) = (self.symbol(DYNAMIC_ALLOCA.as_bytes())?, self.constant(Type::I32, align.into()));
        let mut arguments = [bytes, align].map(|value| Argument { value, align: None, by_value: None });
        self.call(Callee::Symbol(callee), Type::pointer(space::PRIVATE), Flags::empty(), &mut arguments)
    }

    /// The frame is private memory, so an `alloca` in the flat space becomes a private one and a cast.
    pub(super) fn frame_pointer_as(&mut self, slot: Value, ty: Type) -> Result<Value> {
        match ty.detail {
            space::PRIVATE => Ok(slot),
            space::FLAT => self.emit(Inst::new(Op::AddrSpaceCast, ty, [slot.0, 0, 0])),
            other => Err(self.unsupported(format_args!("an `alloca` in address space {other}"))),
        }
    }

    /// `list` is that of a `Switch`. Past 64 bits, it switches on the number of the case that matches.
    pub fn switch(&mut self, mut condition: Value, list: &mut [Value]) -> Result<Value> {
        if self.type_of(condition).element_bits() > 64 {
            let mut matched = self.constant(Type::I32, 0);
            for (case, number) in list.iter_mut().skip(1).step_by(2).zip(1..) {
                let is_equal = self.compare(Op::ICmp, IntPredicate::Eq as u8, Flags::empty(), condition, *case)?;
                *case = self.constant(Type::I32, number);
                matched = self.emit(Inst::new(Op::Select, Type::I32, [is_equal.0, case.0, matched.0]))?;
            }
            condition = matched;
        }
        let args = self.function.add_list(condition.0, list.iter().map(|word| word.0));
        self.emit(Inst::new(Op::Switch, Type::VOID, args))
    }

    #[inline]
    pub fn alignment(&self, bytes: u64) -> Result<u32> {
        match bytes.is_power_of_two() {
            true => Ok(bytes.min(1 << 31) as u32),
            false => Err(self.error(format!("the alignment {bytes} is not a power of two"))),
        }
    }

    /// The `Access` of an atomic `op`, if it can have that ordering.
    pub fn atomic_access(&self, op: Op, align: u32, ordering: Ordering, scope: (Scope, bool)) -> Result<Access> {
        let is_allowed = match ordering {
            Ordering::NotAtomic => false,
            Ordering::Unordered => matches!(op, Op::Load | Op::Store),
            Ordering::Monotonic => op != Op::Fence,
            Ordering::Acquire => op != Op::Store,
            Ordering::Release => op != Op::Load,
            Ordering::AcquireRelease => !matches!(op, Op::Load | Op::Store),
            Ordering::SequentiallyConsistent => true,
        };
        match is_allowed {
            true => Ok(Access::atomic(align, ordering, scope.0, scope.1)),
            false => Err(self.error(format!("`{op}` cannot have this ordering"))),
        }
    }

    pub fn compare_exchange(&mut self, operands: [Value; 3], access: Access, flags: Flags) -> Result<Value> {
        let [pointer, expected, new] = operands;
        let ty = self.aggregate_type(Shape::Struct { fields: vec![self.type_of(new), Type::I1], is_packed: false })?;
        let [pointer, start, _] = self.function.add_list(pointer.0, [expected.0, new.0]);
        self.emit(Inst { flags, ..Inst::new(Op::CmpXchg, ty, [pointer, start, access.0]) })
    }
}
