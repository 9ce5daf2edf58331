//! The type table.

use wavefold_ir::{Result, Type};

use super::record::too_short;
use super::stream::Block;
use super::{Reader, entry, malformed};
use crate::builder::{Builder, Shape};

const ENTRY_COUNT: u64 = 1;
const VOID: u64 = 2;
const FLOAT: u64 = 3;
const DOUBLE: u64 = 4;
const INTEGER: u64 = 7;
const TYPED_POINTER: u64 = 8;
const HALF: u64 = 10;
const ARRAY: u64 = 11;
const VECTOR: u64 = 12;
const STRUCT: u64 = 18;
const STRUCT_NAME: u64 = 19;
const NAMED_STRUCT: u64 = 20;
const FUNCTION: u64 = 21;
const BFLOAT: u64 = 23;
const POINTER: u64 = 25;
const METADATA: u64 = 16;
const UNSUPPORTED: [(u64, &str); 6] =
    [(5, "label"), (6, "opaque"), (13, "x86_fp80"), (14, "fp128"), (22, "token"), (26, "target")];

pub(super) enum TypeEntry {
    /// An error counts only once the type is used.
    Value(Result<Type>),
    Function(Signature),
    Metadata,
}

/// Its types are numbers in the table.
pub(super) struct Signature {
    pub has_variable_arguments: bool,
    pub result: u64,
    pub params: Vec<u64>,
}

impl<'a> Reader<'a> {
    pub(super) fn read_types(&mut self, block: Block<'a>, builder: &mut Builder) -> Result<()> {
        let mut items = block.items();
        while let Some(code) = self.stream.next_record(&mut items)? {
            let ty = match (code, self.stream.record.rest()) {
                (ENTRY_COUNT | STRUCT_NAME, _) => continue,
                (METADATA, _) => TypeEntry::Metadata,
                (FUNCTION, &[variable, result, ref params @ ..]) => TypeEntry::Function(Signature {
                    has_variable_arguments: variable != 0,
                    result,
                    params: params.to_vec(),
                }),
                (_, operands) => TypeEntry::Value(self.value_type(code, operands, builder)),
            };
            self.types.push(ty);
        }
        Ok(())
    }

    fn value_type(&self, code: u64, operands: &[u64], builder: &mut Builder) -> Result<Type> {
        match (code, operands) {
            (VOID, _) => Ok(Type::VOID),
            (HALF, _) => Ok(Type::HALF),
            (BFLOAT, _) => Ok(Type::BFLOAT),
            (FLOAT, _) => Ok(Type::FLOAT),
            (DOUBLE, _) => Ok(Type::DOUBLE),
            (INTEGER, &[bits]) => builder.int_type(bits),
            (TYPED_POINTER, &[_, space]) | (POINTER, &[space]) => builder.pointer_type(space),
            (ARRAY, &[len, element]) => builder.aggregate_type(Shape::Array { element: self.ty(element)?, len }),
            (VECTOR, &[lanes, element] | &[lanes, element, 0]) => builder.vector_type(self.ty(element)?, lanes),
            (VECTOR, [_, _, _]) => Err(builder.unsupported("`vscale`")),
            (STRUCT | NAMED_STRUCT, &[packed, ref fields @ ..]) => {
                let fields = fields.iter().map(|&field| self.ty(field)).collect::<Result<_>>()?;
                builder.aggregate_type(Shape::Struct { fields, is_packed: packed != 0 })
            }
            (INTEGER | TYPED_POINTER | POINTER | ARRAY | VECTOR | STRUCT | NAMED_STRUCT | FUNCTION, _) => {
                Err(too_short())
            }
            _ => Err(match UNSUPPORTED.iter().find(|(known, _)| *known == code) {
                Some((_, name)) => builder.unsupported(format_args!("the type `{name}`")),
                None => builder.unsupported(format_args!("the type with the code {code}")),
            }),
        }
    }

    #[inline]
    pub(super) fn ty(&self, number: u64) -> Result<Type> {
        match entry(&self.types, number)? {
            TypeEntry::Value(ty) => ty.clone(),
            TypeEntry::Function(_) => Err(malformed("a value has a function's type")),
            TypeEntry::Metadata => Err(malformed("a value has the type `metadata`")),
        }
    }

    #[inline]
    pub(super) fn next_type(&mut self) -> Result<Type> {
        let number = self.stream.record.next()?;
        self.ty(number)
    }

    #[inline]
    pub(super) fn signature(&self, number: u64) -> Result<&Signature> {
        match entry(&self.types, number)? {
            TypeEntry::Function(signature) => Ok(signature),
            _ => Err(malformed("a function has a value's type")),
        }
    }
}
