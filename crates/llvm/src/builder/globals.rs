//! Global variables, and their initialisers as bytes.

use wavefold_ir::{Global, Kind, Linkage, Op, Result, StoredAddress, Symbol, Type, Value};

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
                if !bits.is_multiple_of(8) {
                    return Err(self.unsupported(format_args!("an initialiser of type `{}`", inst.ty)));
                }
                (0..inst.ty.lanes()).try_for_each(|lane| {
                    let part = match inst.op {
                        Op::Const => self.constant(inst.ty.element(), inst.constant_bits()),
                        _ => Value(self.function.list(&inst)[lane as usize]),
                    };
                    self.store_constant(global, offset + u64::from(lane * bits / 8), part)
                })
            }
            Op::Const => self.store_bytes(global, offset, &inst.constant_bits().to_le_bytes()),
            Op::WideConst => {
                let bytes: Vec<u8> = self.function.list(&inst).iter().flat_map(|word| word.to_le_bytes()).collect();
                self.store_bytes(global, offset, &bytes)
            }
            _ => self.store_address(global, offset, value),
        }
    }

    fn store_address(&mut self, global: &mut Global, offset: u64, mut value: Value) -> Result<()> {
        let mut addend = 0i64;
        loop {
            let inst = self.function[value];
            let is_address =
                inst.ty.bits() == 64 && !inst.ty.is_vector() && matches!(inst.ty.kind, Kind::Int | Kind::Pointer);
            match inst.op {
                _ if !is_address => break,
                Op::PtrOffset => addend = addend.wrapping_add(inst.offset()),
                Op::Bitcast | Op::AddrSpaceCast | Op::PtrToInt | Op::IntToPtr => {}
                Op::Const => {
                    return self.store_bytes(
                        global,
                        offset,
                        &inst.constant_bits().wrapping_add_signed(addend).to_le_bytes(),
                    );
                }
                Op::Global => {
                    global.addresses.push(StoredAddress { offset, symbol: Symbol::Global(inst.args[0]), addend });
                    return Ok(());
                }
                _ => break,
            }
            value = inst.value(0);
        }
        Err(self.unsupported("an initialiser that is neither a number nor a 64-bit address plus a number"))
    }
}
