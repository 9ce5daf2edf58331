//! Global variables, and their initialisers as bytes.

use wavefold_ir::{Global, Inst, Linkage, Op, Result, StoredAddress, Symbol, Type, Value, space};

use super::{Builder, SymbolId};
use crate::limits;

impl Builder {
    /// A variable of type `ty` that is all zeros, or nothing for one that only LLVM's optimiser reads.
    pub fn new_global(&self, symbol: SymbolId, ty: Type, pointer: Type) -> Result<Option<Global>> {
        let name = self.name(symbol);
        match name {
            "llvm.global_ctors" | "llvm.global_dtors" if self.size_of(ty) != 0 => {
                Err(self.unsupported(format_args!("`@{name}`")))
            }
            _ if name.starts_with("llvm.") && !name.starts_with("llvm.amdgcn.") => Ok(None),
            _ => Ok(Some(Global {
                name: name.to_owned(),
                position: self.position,
                space: pointer.detail,
                linkage: Linkage::External,
                is_constant: false,
                is_declaration: false,
                size: self.size_of(ty).into(),
                align: self.align_of(ty),
                data: Vec::new(),
                addresses: Vec::new(),
            })),
        }
    }

    pub fn store_bytes(&mut self, global: &mut Global, offset: u64, bytes: &[u8]) -> Result<()> {
        let Some(last) = bytes.iter().rposition(|&byte| byte != 0) else { return Ok(()) };
        let end = offset + last as u64 + 1;
        self.data_bytes += end.saturating_sub(global.data.len() as u64);
        if self.data_bytes > limits::DATA_BYTES {
            return Err(self.error(format!("the initialisers have over {} bytes", limits::DATA_BYTES)));
        }
        global.data.resize(global.data.len().max(end as usize), 0);
        global.data[offset as usize..end as usize].copy_from_slice(&bytes[..=last]);
        Ok(())
    }

    /// Writes a scalar or vector constant into an initialiser.
    pub fn store_constant(&mut self, global: &mut Global, offset: u64, value: Value) -> Result<()> {
        let inst = self.function[value];
        let bits = inst.ty.element_bits();
        match inst.op {
            Op::Zero | Op::Undef => Ok(()),
            Op::Const | Op::Composite if inst.ty.is_vector() => {
                let lane = |this: &mut Self, lane: u32| match inst.op {
                    Op::Const => this.constant(inst.ty.element(), inst.constant_bits()),
                    _ => Value(this.function.list(&inst)[lane as usize]),
                };
                let lanes: Vec<Value> = (0..inst.ty.lanes()).map(|index| lane(self, index)).collect();
                if !bits.is_multiple_of(8) {
                    return self.store_bytes(global, offset, &self.packed_bits(&lanes, bits)?);
                }
                let offsets = (offset..).step_by(bits as usize / 8);
                lanes.into_iter().zip(offsets).try_for_each(|(lane, offset)| self.store_constant(global, offset, lane))
            }
            Op::Const => self.store_bytes(global, offset, &inst.constant_bits().to_le_bytes()),
            Op::WideConst => {
                let bytes: Vec<u8> = self.function.list(&inst).iter().flat_map(|word| word.to_le_bytes()).collect();
                self.store_bytes(global, offset, &bytes)
            }
            _ => self.store_address(global, offset, value),
        }
    }

    /// Lanes of `bits` bits each, with no gaps between them.
    fn packed_bits(&self, lanes: &[Value], bits: u32) -> Result<Vec<u8>> {
        let mut bytes = vec![0; (lanes.len() * bits as usize).div_ceil(8)];
        for (lane, start) in lanes.iter().map(|&lane| &self.function[lane]).zip((0..).step_by(bits as usize)) {
            let words = match lane.op {
                Op::Const => &lane.args[..2],
                Op::WideConst => self.function.list(lane),
                Op::Zero | Op::Undef => continue,
                _ => return Err(self.unsupported(format_args!("an address in a vector of `{}`", lane.ty))),
            };
            for bit in 0..bits as usize {
                bytes[(start + bit) / 8] |= (words[bit / 32] >> (bit % 32) & 1).to_le_bytes()[0] << ((start + bit) % 8);
            }
        }
        Ok(bytes)
    }

    fn store_address(&mut self, global: &mut Global, offset: u64, value: Value) -> Result<()> {
        let ty = self.type_of(value);
        let stored = |symbol, addend, is_relative| StoredAddress {
            offset,
            symbol: Symbol::Global(symbol),
            addend,
            is_wide: ty.bits() == 64,
            is_relative,
        };
        let address = match self.evaluate(value, true).filter(|_| ty.bits() <= 64) {
            Some(Sum { plus, minus, addend }) if plus == minus => {
                let bits = Inst::constant(ty, addend as u64).constant_bits();
                return self.store_bytes(global, offset, &bits.to_le_bytes());
            }
            Some(Sum { plus: Some(symbol), minus: None, addend }) if ty.bits() == 64 => stored(symbol, addend, false),
            Some(Sum { plus: Some(symbol), minus: Some(base), addend })
                if matches!(ty.bits(), 32 | 64) && self.name(SymbolId(base)) == global.name =>
            {
                stored(symbol, addend, true)
            }
            _ => {
                return Err(self.unsupported("an initialiser that the loader cannot compute").note(
                    "it can be a number, a 64-bit address plus a number, or the distance from its variable to an address",
                ));
            }
        };
        global.addresses.push(address);
        Ok(())
    }

    /// A scalar constant expression, whose bits above its width are unspecified. Only at the top can both operands of
    /// a sum be expressions.
    fn evaluate(&self, mut value: Value, is_top: bool) -> Option<Sum> {
        let is_segment = |ty: Type| matches!(ty.detail, space::LOCAL | space::PRIVATE);
        let (mut sum, bits) = (Sum::default(), self.type_of(value).bits());
        loop {
            let inst = &self.function[value];
            match inst.op {
                _ if inst.ty.is_vector() || inst.ty.bits() < bits => return None,
                Op::Const => return sum.add(Sum { addend: inst.constant_bits() as i64, ..Sum::default() }),
                Op::Global if !is_segment(inst.ty) => {
                    return sum.add(Sum { plus: Some(inst.args[0]), ..Sum::default() });
                }
                // In LDS and private memory, null is -1.
                Op::AddrSpaceCast if is_segment(inst.ty) => {
                    self.function.constant(inst.value(0)).filter(|&bits| bits == 0)?;
                    return sum.add(Sum { addend: u32::MAX.into(), ..Sum::default() });
                }
                Op::PtrOffset => sum.addend = sum.addend.wrapping_add(inst.offset()),
                Op::Add | Op::Sub if is_top || self.function[inst.value(1)].op == Op::Const => {
                    let Sum { plus, minus, addend } = self.evaluate(inst.value(1), false)?;
                    let negated = Sum { plus: minus, minus: plus, addend: addend.wrapping_neg() };
                    sum = sum.add(if inst.op == Op::Sub { negated } else { Sum { plus, minus, addend } })?;
                }
                Op::Bitcast | Op::AddrSpaceCast | Op::PtrToInt | Op::IntToPtr | Op::Trunc => {}
                _ => return None,
            }
            value = inst.value(0);
        }
    }
}

/// `plus - minus + addend`, where the first two are the addresses of symbols.
#[derive(Clone, Copy, Default)]
struct Sum {
    plus: Option<u32>,
    minus: Option<u32>,
    addend: i64,
}

impl Sum {
    fn add(self, other: Self) -> Option<Self> {
        let fits = self.plus.and(other.plus).or(self.minus.and(other.minus)).is_none();
        let addend = self.addend.wrapping_add(other.addend);
        fits.then_some(Self { plus: self.plus.or(other.plus), minus: self.minus.or(other.minus), addend })
    }
}
