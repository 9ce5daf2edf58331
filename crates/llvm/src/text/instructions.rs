//! The pure operations. Each may be an instruction, or a constant expression with its operands in parentheses.

use wavefold_ir::{Flags, Inst, IntPredicate, Op, Result, Value};

use super::Parser;
use super::cursor::{Cursor, keyword};
use crate::builder::{FAST_MATH, allowed_flags};

/// In the order of the bits that `Op::FCmp` gives to each outcome.
const FLOAT_PREDICATES: [&[u8]; 16] = [
    b"false", b"oeq", b"ogt", b"oge", b"olt", b"ole", b"one", b"ord", b"uno", b"ueq", b"ugt", b"uge", b"ult", b"ule",
    b"une", b"true",
];

const INT_PREDICATES: [&[u8]; IntPredicate::ALL.len()] =
    [b"eq", b"ne", b"ugt", b"uge", b"ult", b"ule", b"sgt", b"sge", b"slt", b"sle"];

/// Takes the name of an instruction.
#[inline]
pub(super) fn operation(cursor: &mut Cursor) -> Option<Op> {
    keyword!(cursor, {
        b"add" => Op::Add,
        b"sub" => Op::Sub,
        b"mul" => Op::Mul,
        b"udiv" => Op::UDiv,
        b"sdiv" => Op::SDiv,
        b"urem" => Op::URem,
        b"srem" => Op::SRem,
        b"shl" => Op::Shl,
        b"lshr" => Op::LShr,
        b"ashr" => Op::AShr,
        b"and" => Op::And,
        b"or" => Op::Or,
        b"xor" => Op::Xor,
        b"fneg" => Op::FNeg,
        b"fadd" => Op::FAdd,
        b"fsub" => Op::FSub,
        b"fmul" => Op::FMul,
        b"fdiv" => Op::FDiv,
        b"frem" => Op::FRem,
        b"icmp" => Op::ICmp,
        b"fcmp" => Op::FCmp,
        b"select" => Op::Select,
        b"freeze" => Op::Freeze,
        b"trunc" => Op::Trunc,
        b"zext" => Op::ZExt,
        b"sext" => Op::SExt,
        b"fptrunc" => Op::FpTrunc,
        b"fpext" => Op::FpExt,
        b"fptoui" => Op::FpToUi,
        b"fptosi" => Op::FpToSi,
        b"uitofp" => Op::UiToFp,
        b"sitofp" => Op::SiToFp,
        b"ptrtoint" | b"ptrtoaddr" => Op::PtrToInt,
        b"inttoptr" => Op::IntToPtr,
        b"bitcast" => Op::Bitcast,
        b"addrspacecast" => Op::AddrSpaceCast,
        b"getelementptr" => Op::PtrIndex,
        b"extractelement" => Op::ExtractElement,
        b"insertelement" => Op::InsertElement,
        b"shufflevector" => Op::Shuffle,
        b"extractvalue" => Op::ExtractValue,
        b"insertvalue" => Op::InsertValue,
        b"call" => Op::Call,
        b"load" => Op::Load,
        b"store" => Op::Store,
        b"br" => Op::Branch,
        b"phi" => Op::Phi,
        b"switch" => Op::Switch,
        b"ret" => Op::Return,
        b"unreachable" => Op::Unreachable,
        b"alloca" => Op::Alloca,
        b"atomicrmw" => Op::AtomicRmw,
        b"cmpxchg" => Op::CmpXchg,
        b"fence" => Op::Fence,
    })
}

impl Parser<'_, '_> {
    /// Reads what follows the operation's name.
    pub(super) fn pure_operation(&mut self, op: Op) -> Result<Value> {
        let flags = self.flags(op)?;
        let predicate = match op {
            Op::ICmp => self.predicate(&INT_PREDICATES)?,
            Op::FCmp => self.predicate(&FLOAT_PREDICATES)?,
            _ => 0,
        };
        if self.builder.in_constant {
            if self.cursor.eat_word(b"inrange") {
                self.cursor.skip_brackets()?;
            }
            self.cursor.expect(b'(')?;
        }
        let value =
            if op == Op::PtrIndex { self.element_pointer(flags)? } else { self.operands(op, flags, predicate)? };
        if self.builder.in_constant {
            self.cursor.expect(b')')?;
        }
        Ok(value)
    }

    #[inline]
    fn operands(&mut self, op: Op, flags: Flags, predicate: u8) -> Result<Value> {
        let first = self.typed_value()?;
        let ty = self.builder.type_of(first);
        let (ty, rest) = match op {
            Op::FNeg | Op::Freeze => (ty, [0; 2]),
            _ if op.is_cast() => {
                self.cursor.expect_word("to")?;
                (self.ty()?, [0; 2])
            }
            Op::Select => {
                let (if_true, if_false) = (self.next_value()?, self.next_value()?);
                (self.builder.type_of(if_true), [if_true.0, if_false.0])
            }
            Op::ExtractElement => (ty.element(), [self.next_value()?.0, 0]),
            Op::InsertElement => (ty, [self.next_value()?.0, self.next_value()?.0]),
            Op::Shuffle => {
                let (second, mask) = (self.next_value()?, self.next_value()?);
                return self.builder.shuffle(first, second, mask);
            }
            Op::ExtractValue => {
                let path = self.path()?;
                return self.builder.extract_value(first, &path);
            }
            Op::InsertValue => {
                let (part, path) = (self.next_value()?, self.path()?);
                return self.builder.insert_value(first, part, &path);
            }
            _ => {
                self.cursor.expect(b',')?;
                let second = if self.builder.in_constant { self.typed_value()? } else { self.value(ty)? };
                if matches!(op, Op::ICmp | Op::FCmp) {
                    return self.builder.compare(op, predicate, flags, first, second);
                }
                (ty, [second.0, 0])
            }
        };
        self.builder.emit(Inst { op, detail: 0, flags, ty, args: [first.0, rest[0], rest[1]] })
    }

    fn element_pointer(&mut self, flags: Flags) -> Result<Value> {
        let ty = self.sized_type()?;
        let base = self.next_value()?;
        let first = self.values.len();
        while self.cursor.eat_list_comma() {
            if self.builder.in_constant {
                self.cursor.eat_word(b"inrange");
            }
            let index = self.typed_value()?;
            self.values.push(index);
        }
        let value = self.builder.element_pointer(ty, base, &self.values[first..], flags);
        self.values.truncate(first);
        value
    }

    /// The member numbers of an `extractvalue` or an `insertvalue`.
    fn path(&mut self) -> Result<Vec<u64>> {
        self.cursor.expect(b',')?;
        let mut path = vec![self.cursor.unsigned()?];
        while self.cursor.eat_list_comma() {
            path.push(self.cursor.unsigned()?);
        }
        Ok(path)
    }

    fn predicate(&mut self, names: &[&[u8]]) -> Result<u8> {
        let word = self.cursor.peek_word();
        let index =
            names.iter().position(|name| name.iter().eq(word)).ok_or_else(|| self.cursor.expected("a comparison"))?;
        self.cursor.advance(word.len());
        Ok(index as u8)
    }

    /// The wrap and fast-math flags after an instruction's name.
    #[inline(always)]
    pub(super) fn flags(&mut self, op: Op) -> Result<Flags> {
        match (self.cursor.peek(), self.cursor.peek_at(1)) {
            (b'n' | b'e' | b'a' | b'c' | b'r' | b's', _) | (b'd', b'i') | (b'i', b'n') | (b'f', b'a') => {
                self.flag_words(op)
            }
            _ => Ok(Flags::empty()),
        }
    }

    #[inline(never)]
    fn flag_words(&mut self, op: Op) -> Result<Flags> {
        let mut flags = Flags::empty();
        loop {
            let start = self.cursor;
            let flag = keyword!(self.cursor, {
                b"nuw" => Flags::NO_UNSIGNED_WRAP,
                b"nsw" | b"inbounds" | b"nusw" => Flags::NO_SIGNED_WRAP,
                b"exact" => Flags::EXACT,
                b"disjoint" => Flags::DISJOINT,
                b"nneg" => Flags::NOT_NEGATIVE,
                b"nnan" => Flags::NO_NANS,
                b"ninf" => Flags::NO_INFINITIES,
                b"nsz" => Flags::NO_SIGNED_ZEROS,
                b"arcp" => Flags::RECIPROCAL,
                b"contract" => Flags::CONTRACT,
                b"afn" => Flags::APPROXIMATE,
                b"reassoc" => Flags::REASSOCIATE,
                b"fast" => FAST_MATH,
                b"samesign" => Flags::empty(),
            });
            let Some(flag) = flag else { return Ok(flags) };
            if !allowed_flags(op).contains(flag) {
                return Err(start.error(format!("this instruction cannot be `{}`", start.peek_word().escape_ascii())));
            }
            flags |= flag;
        }
    }
}
