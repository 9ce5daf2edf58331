//! Types and their layout in memory, which is that of the AMD GPU data layout whatever the module says.
//!
//! A struct or array is a `Type` of kind `Aggregate`, interned by structure. Its leaves are listed only once a value
//! has that type, so a large array in memory costs nothing.

use rustc_hash::FxHashMap;
use wavefold_ir::{Aggregate, Kind, Result, Type, space};

use super::Builder;
use crate::limits;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Shape {
    Array { element: Type, len: u64 },
    Struct { fields: Vec<Type>, is_packed: bool },
}

struct Layout {
    shape: Shape,
    /// For each field of a struct, its byte offset and the number of leaves before it.
    fields: Vec<(u32, u64)>,
    leaves: u64,
    depth: u32,
}

#[derive(Default)]
pub(super) struct Types {
    /// One for each of `Module::aggregates`.
    layouts: Vec<Layout>,
    known: FxHashMap<Shape, Type>,
}

/// A field or element of an aggregate.
pub(crate) struct Member {
    pub ty: Type,
    pub offset: u64,
    pub first_leaf: u64,
}

impl Builder {
    #[inline]
    pub fn int_type(&self, bits: u64) -> Result<Type> {
        match bits {
            1..=limits::INTEGER_BITS => Ok(Type::int(bits as u16)),
            _ => Err(self.error(format!("`i{bits}`: an integer must have 1 to {} bits", limits::INTEGER_BITS))),
        }
    }

    #[inline]
    pub fn pointer_type(&self, number: u64) -> Result<Type> {
        use space::{BUFFER, BUFFER_RESOURCE, CONSTANT, CONSTANT_32, FLAT, GLOBAL, LOCAL, PRIVATE};
        match u16::try_from(number) {
            Ok(known @ (FLAT | GLOBAL | LOCAL | CONSTANT | PRIVATE | CONSTANT_32 | BUFFER | BUFFER_RESOURCE)) => {
                Ok(Type::pointer(known))
            }
            _ => Err(self.unsupported(format_args!("address space {number}"))),
        }
    }

    #[inline]
    pub fn vector_type(&self, element: Type, lanes: u64) -> Result<Type> {
        if matches!(element.kind, Kind::Void | Kind::Aggregate) || element.is_vector() {
            Err(self.error(format!("a vector cannot hold `{element}`")))
        } else if lanes == 0 || lanes > Type::MAX_LANES.into() {
            Err(self.error(format!("`<{lanes} x {element}>`: a vector must have 1 to {} lanes", Type::MAX_LANES)))
        } else {
            Ok(element.with_lanes(lanes as u32))
        }
    }

    pub fn aggregate_type(&mut self, shape: Shape) -> Result<Type> {
        if let Some(&ty) = self.types.known.get(&shape) {
            return Ok(ty);
        }
        let (members, count, is_packed) = match &shape {
            Shape::Array { element, len } => (std::slice::from_ref(element), *len, false),
            Shape::Struct { fields, is_packed } => (fields.as_slice(), 1, *is_packed),
        };
        let (mut size, mut align, mut leaves, mut depth, mut fields) = (0u64, 1, 0u64, 0, Vec::new());
        for &member in members {
            if member == Type::VOID {
                return Err(self.error("a struct or array cannot hold `void`"));
            }
            let member_align = if is_packed { 1 } else { self.align_of(member) };
            size = size.next_multiple_of(member_align.into());
            fields.push((size as u32, leaves));
            size += u64::from(self.size_of(member));
            align = align.max(member_align);
            leaves = leaves.saturating_add(self.leaves_of(member));
            depth = depth.max(self.layout(member).map_or(0, |layout| layout.depth + 1));
        }
        let size = size.next_multiple_of(align.into()).saturating_mul(count);
        if size > limits::TYPE_BYTES {
            return Err(self.error(format!("a type cannot be larger than {} bytes", limits::TYPE_BYTES)));
        } else if depth >= limits::NESTING {
            return Err(self.too_deep());
        } else if self.types.layouts.len() == limits::AGGREGATE_TYPES {
            return Err(self.error(format!("there are over {} struct and array types", limits::AGGREGATE_TYPES)));
        }
        let ty = Type::scalar(Kind::Aggregate, self.types.layouts.len() as u16);
        self.module.aggregates.push(Aggregate { leaves: Vec::new(), size: size as u32, align });
        self.types.known.insert(shape.clone(), ty);
        self.types.layouts.push(Layout { shape, fields, leaves: leaves.saturating_mul(count), depth });
        Ok(ty)
    }

    pub fn sized(&self, ty: Type) -> Result<Type> {
        if ty == Type::VOID { Err(self.error("a type that has no size is used for a value")) } else { Ok(ty) }
    }

    #[cold]
    pub fn too_deep(&self) -> wavefold_ir::Diagnostic {
        self.error(format!("types and constants cannot be nested over {} deep", limits::NESTING))
    }

    fn layout(&self, ty: Type) -> Option<&Layout> {
        (ty.kind == Kind::Aggregate).then(|| &self.types.layouts[ty.detail as usize])
    }

    pub fn shape(&self, ty: Type) -> Option<&Shape> {
        self.layout(ty).map(|layout| &layout.shape)
    }

    #[inline]
    pub fn align_of(&self, ty: Type) -> u32 {
        match ty.kind {
            Kind::Aggregate => self.module.aggregates[ty.detail as usize].align,
            Kind::Int if !ty.is_vector() => ty.stored_bytes().next_power_of_two().min(8),
            _ => ty.stored_bytes().next_power_of_two(),
        }
    }

    /// The distance between two values in an array.
    #[inline]
    pub fn size_of(&self, ty: Type) -> u32 {
        match ty.kind {
            Kind::Aggregate => self.module.aggregates[ty.detail as usize].size,
            _ => (ty.stored_bytes() + self.align_of(ty) - 1) & !(self.align_of(ty) - 1),
        }
    }

    fn leaves_of(&self, ty: Type) -> u64 {
        self.layout(ty).map_or(1, |layout| layout.leaves)
    }

    /// The number of fields or elements; 0 if the type is no aggregate.
    pub fn member_count(&self, ty: Type) -> u64 {
        match self.shape(ty) {
            Some(Shape::Array { len, .. }) => *len,
            Some(Shape::Struct { fields, .. }) => fields.len() as u64,
            None => 0,
        }
    }

    pub fn member(&self, ty: Type, index: u64) -> Result<Member> {
        let Some(layout) = self.layout(ty).filter(|_| index < self.member_count(ty)) else {
            return Err(self.error(format!("`{ty}` has no member number {index}")));
        };
        Ok(match &layout.shape {
            &Shape::Array { element, .. } => Member {
                ty: element,
                offset: index * u64::from(self.size_of(element)),
                first_leaf: index * self.leaves_of(element),
            },
            Shape::Struct { fields, .. } => {
                let (offset, first_leaf) = layout.fields[index as usize];
                Member { ty: fields[index as usize], offset: offset.into(), first_leaf }
            }
        })
    }

    /// Lists the leaves of an aggregate type in the module.
    pub(super) fn flatten(&mut self, ty: Type) -> Result<()> {
        let count = self.leaves_of(ty);
        if count > limits::VALUE_LEAVES {
            let limit = limits::VALUE_LEAVES;
            return Err(self.error(format!("a struct or array value has {count} parts; the limit is {limit}")));
        }
        if self.module.aggregates[ty.detail as usize].leaves.len() as u64 != count {
            let mut leaves = Vec::new();
            self.list_leaves(ty, 0, &mut leaves)?;
            self.module.aggregates[ty.detail as usize].leaves = leaves;
        }
        Ok(())
    }

    fn list_leaves(&self, ty: Type, offset: u64, leaves: &mut Vec<(Type, u32)>) -> Result<()> {
        if ty.kind != Kind::Aggregate {
            leaves.push((ty, offset as u32));
        } else if self.leaves_of(ty) != 0 {
            for index in 0..self.member_count(ty) {
                let member = self.member(ty, index)?;
                self.list_leaves(member.ty, offset + member.offset, leaves)?;
            }
        }
        Ok(())
    }
}
