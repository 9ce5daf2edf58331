//! Constants, each in its one canonical form.

use wavefold_ir::{Inst, Kind, Op, Result, Type, Value};

use super::Builder;

impl Builder {
    /// The low bits of `bits`, in each lane. The elements of `ty` have 1 to 64 bits.
    #[inline]
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let inst = Inst::constant(ty, bits);
        let key = (inst.constant_bits(), ty.kind as u32 | u32::from(ty.extra_lanes) << 8 | u32::from(ty.detail) << 16);
        *self.constants.entry(key).or_insert_with(|| self.function.add(inst, self.position))
    }

    /// An integer of any width from 64-bit words, low first; those that are left out are 0.
    pub fn integer(&mut self, ty: Type, words: &[u64]) -> Result<Value> {
        let word = |index: u32| words.get(index as usize).copied().unwrap_or(0);
        let bits = ty.element_bits();
        if bits <= 64 {
            return Ok(self.constant(ty, word(0)));
        }
        let halves = (0..bits.div_ceil(32))
            .map(|index| (word(index / 2) >> (index % 2 * 32)) as u32 & u32::MAX >> (32 - (bits - index * 32).min(32)));
        let args = self.function.add_list(0, halves);
        let scalar = self.add(Inst::new(Op::WideConst, ty.element(), args))?;
        self.splat(ty, scalar)
    }

    pub fn zero(&mut self, ty: Type) -> Result<Value> {
        match ty.element_bits() {
            1..=64 => Ok(self.constant(ty, 0)),
            _ if ty.kind == Kind::Int && !ty.is_vector() => self.integer(ty, &[]),
            _ => self.blank(Op::Zero, ty),
        }
    }

    pub fn undef(&mut self, ty: Type) -> Result<Value> {
        self.blank(Op::Undef, ty)
    }

    fn blank(&mut self, op: Op, ty: Type) -> Result<Value> {
        if ty == Type::VOID {
            return Err(self.error("a value cannot have the type `void`"));
        }
        self.add(Inst::new(op, ty, [0; 3]))
    }

    pub fn splat(&mut self, ty: Type, lane: Value) -> Result<Value> {
        self.composite(ty, &[lane; Type::MAX_LANES as usize][..ty.lanes() as usize])
    }

    /// A vector of its lanes, or an aggregate of its direct members.
    pub fn composite(&mut self, ty: Type, members: &[Value]) -> Result<Value> {
        if ty.kind == Kind::Aggregate {
            return self.aggregate(ty, members);
        }
        if ty == Type::VOID
            || members.len() != ty.lanes() as usize
            || members.iter().any(|&lane| self.type_of(lane) != ty.element())
        {
            return Err(self.error(format!("this constant does not have the type `{ty}`")));
        }
        match self.function.constant(members[0]) {
            _ if !ty.is_vector() => Ok(members[0]),
            Some(bits) if members.iter().all(|&lane| lane == members[0]) => Ok(self.constant(ty, bits)),
            _ => {
                let args = self.function.add_list(0, members.iter().map(|lane| lane.0));
                self.add(Inst::new(Op::Composite, ty, args))
            }
        }
    }

    fn aggregate(&mut self, ty: Type, members: &[Value]) -> Result<Value> {
        self.flatten(ty)?;
        self.check_member_count(ty, members.len() as u64)?;
        let mut leaves = Vec::new();
        for (index, &member) in (0..).zip(members) {
            let inst = self.function[member];
            self.check_member_type(self.member(ty, index)?.ty, inst.ty)?;
            match inst.op {
                _ if inst.ty.kind != Kind::Aggregate => leaves.push(member.0),
                Op::Composite => leaves.extend(self.function.list(&inst)),
                Op::Zero | Op::Undef => {
                    for (leaf, _) in self.module.aggregates[inst.ty.detail as usize].leaves.clone() {
                        leaves.push(if inst.op == Op::Zero { self.zero(leaf)? } else { self.undef(leaf)? }.0);
                    }
                }
                _ => return Err(self.error("a constant cannot depend on a value that is computed")),
            }
        }
        let args = self.function.add_list(0, leaves);
        self.add(Inst::new(Op::Composite, ty, args))
    }

    pub fn check_member_count(&self, ty: Type, found: u64) -> Result<()> {
        match self.member_count(ty) {
            expected if expected == found => Ok(()),
            expected => Err(self.error(format!("this constant has {found} members, but its type has {expected}"))),
        }
    }

    pub fn check_member_type(&self, expected: Type, found: Type) -> Result<()> {
        match expected == found {
            true => Ok(()),
            false => Err(self.error(format!("a member of this constant is `{found}`, but its type has `{expected}`"))),
        }
    }
}
