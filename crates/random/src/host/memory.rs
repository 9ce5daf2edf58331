//! Pointers and accesses. An access outside its array has no result.

use super::arithmetic::{integer, triples};
use super::{Frame, Host, Values};
use crate::expr::{Expr, Op, Space};
use crate::program::{MAX_ALIGN, SQUARED_TOTALS, TOTALS, TOTALS_BYTES};
use crate::types::{Bits, Route, Type, low_bits, signed};

#[derive(Clone, Copy)]
struct Pointer {
    space: Space,
    /// From the start of the work-item's array.
    offset: i64,
}

impl Pointer {
    fn from_bits(bits: Bits) -> Self {
        Self { space: Space::ALL[(bits >> 64) as usize], offset: bits as i64 }
    }

    fn bits(self) -> Bits {
        (self.space as Bits) << 64 | Bits::from(self.offset as u64)
    }
}

fn read(bytes: &[u8], ty: Type) -> impl Iterator<Item = Bits> {
    bytes
        .chunks(ty.element().bytes())
        .map(|bytes| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | Bits::from(byte)))
}

fn write(bytes: &mut [u8], elements: &[Bits]) {
    for (bytes, element) in bytes.chunks_mut(bytes.len() / elements.len()).zip(elements) {
        bytes.copy_from_slice(&element.to_le_bytes()[..bytes.len()]);
    }
}

impl Host<'_> {
    pub(super) fn memory(&mut self, expr: &Expr, args: &[Values], frame: &mut Frame) -> Option<Values> {
        match expr.op {
            Op::Base(space) => return Some(vec![Pointer { space, offset: 0 }.bits(); frame.active.len()]),
            Op::Offset(scale) => return Some(self.offset(expr, scale, args)),
            Op::Load(_) => return self.load(expr, &args[0], frame),
            Op::Atomic(name) => return self.atomic(name, expr.ty, args, frame),
            Op::Store(_) => self.store(expr, args, frame)?,
            Op::Bulk(name) => self.bulk(name, args, frame)?,
            Op::Total(cell) => {
                for &value in &args[0] {
                    let old = self.update_total(cell, value);
                    if cell >= SQUARED_TOTALS {
                        self.update_total(0, value * (2 * old + value));
                    }
                }
            }
            op => unreachable!("{op:?}"),
        }
        Some(vec![0; frame.active.len()])
    }

    /// Gives what it was before.
    fn update_total(&mut self, cell: usize, value: Bits) -> Bits {
        let total = &mut self.results.shared[4 * cell..][..4];
        let old = read(total, Type::I32).sum();
        write(total, &[integer(TOTALS[cell])(32, old, value, 0)]);
        old
    }

    /// Any flag counts as broken unless both pointers are inside the array.
    fn offset(&mut self, expr: &Expr, scale: u32, args: &[Values]) -> Values {
        let (mut is_inside, mut rises) = (true, true);
        let moved = triples(args).map(|(pointer, index, _)| {
            let (Pointer { space, offset }, index) = (Pointer::from_bits(pointer), signed(index, expr.args[1].ty.bits));
            let (exact, array) =
                (i128::from(offset) + index * i128::from(scale), 0..=self.program.bytes_of(space) as i128);
            is_inside &= array.contains(&offset.into()) && array.contains(&exact);
            rises &= index >= 0;
            Pointer { space, offset: signed(exact as Bits, expr.ty.bits) as i64 }.bits()
        });
        let moved = moved.collect();
        if !expr.promise.is_empty() && !(is_inside && (rises || !expr.promise.contains("nuw"))) {
            self.breach(expr).flags = true;
        }
        moved
    }

    fn bytes<'a>(&'a mut self, pointer: Bits, item: usize, length: usize, frame: &'a mut [u8]) -> Option<&'a mut [u8]> {
        let Pointer { space, offset } = Pointer::from_bits(pointer);
        let (all, number) = match space {
            Space::Input | Space::Table => (&mut self.input[..], 0),
            Space::Wave => (&mut self.results.shared[TOTALS_BYTES..], item / self.program.wave_size),
            Space::Output => (&mut self.results.output[..], item),
            Space::Lds => (&mut self.lds[..], item),
            Space::Private => (&mut self.private[..], item),
            Space::Frame => (frame, item),
        };
        let size = self.program.bytes_of(space);
        all[number * size..][..size].get_mut(usize::try_from(offset).ok()?..)?.get_mut(..length)
    }

    /// Notes an alignment that is less than promised. The buffer intrinsics promise that of an element.
    fn check_alignment(&mut self, expr: &Expr, ty: Type, pointers: &[Bits]) -> Option<()> {
        let (Op::Load(access) | Op::Store(access)) = expr.op else { return None };
        let align = 1 << pointers.iter().fold(MAX_ALIGN as Bits, |all, pointer| all | pointer).trailing_zeros();
        if align < access.align {
            self.breach(expr).offsets |= align;
        }
        (!expr.args[0].ty.route()?.is_buffer() || align as usize >= ty.element().bytes()).then_some(())
    }

    fn load(&mut self, expr: &Expr, pointers: &[Bits], frame: &mut Frame) -> Option<Values> {
        let (ty, is_checked) = (expr.ty, expr.args[0].ty == Type::pointer(Route::InputBuffer));
        self.check_alignment(expr, ty, pointers)?;
        let beyond = self.input.len() as i64..1 << 30;
        let mut values = Vec::with_capacity(pointers.len() * ty.count as usize);
        for (&item, &pointer) in frame.active.iter().zip(pointers) {
            if is_checked && beyond.contains(&Pointer::from_bits(pointer).offset) {
                values.extend((0..ty.count).map(|_| 0));
            } else {
                values.extend(read(self.bytes(pointer, item, ty.bytes(), &mut frame.array)?, ty));
            }
        }
        // `minnum` may treat a signalling NaN in two ways.
        (!ty.is_float() || !values.iter().any(|&bits| ty.is_signalling(bits))).then_some(values)
    }

    fn store(&mut self, expr: &Expr, args: &[Values], frame: &mut Frame) -> Option<()> {
        let ty = expr.args[1].ty;
        self.check_alignment(expr, ty, &args[0])?;
        let mut wave_store = None;
        for ((&item, &pointer), value) in frame.active.iter().zip(&args[0]).zip(args[1].chunks(ty.count as usize)) {
            if item.is_multiple_of(self.program.wave_size) {
                wave_store = Some((pointer, value));
            }
            let is_allowed = match Pointer::from_bits(pointer).space {
                Space::Input | Space::Table => false,
                Space::Wave => frame.active.len() == self.program.items && wave_store == Some((pointer, value)),
                _ => true,
            };
            write(self.bytes(pointer, item, ty.bytes(), &mut frame.array).filter(|_| is_allowed)?, value);
        }
        Some(())
    }

    /// Bytes that belong to the work-item.
    fn own<'a>(&'a mut self, pointer: Bits, item: usize, length: usize, frame: &'a mut [u8]) -> Option<&'a mut [u8]> {
        let is_shared = matches!(Pointer::from_bits(pointer).space, Space::Input | Space::Table | Space::Wave);
        self.bytes(pointer, item, length, frame).filter(|_| !is_shared)
    }

    fn atomic(&mut self, name: &str, ty: Type, args: &[Values], frame: &mut Frame) -> Option<Values> {
        let each = integer(name);
        let update = |(&item, (pointer, b, c)): (&usize, (Bits, Bits, Bits))| {
            let is_aligned = pointer.is_multiple_of(ty.bytes() as Bits);
            let bytes = self.own(pointer, item, ty.bytes(), &mut frame.array).filter(|_| is_aligned)?;
            let old = read(bytes, ty).next()?;
            write(bytes, &[each(ty.bits, old, b, c) & low_bits(ty.bits)]);
            Some(old)
        };
        frame.active.iter().zip(triples(args)).map(update).collect()
    }

    fn bulk(&mut self, name: &str, args: &[Values], frame: &mut Frame) -> Option<()> {
        for (&item, (to, from, length)) in frame.active.iter().zip(triples(args)) {
            if name == "memcpy" && to.abs_diff(from) < length {
                return None;
            }
            let length = usize::from(u16::try_from(length).ok()?);
            let bytes = match name {
                "memset" => vec![from as u8; length],
                _ => self.bytes(from, item, length, &mut frame.array)?.to_vec(),
            };
            self.own(to, item, length, &mut frame.array)?.copy_from_slice(&bytes);
        }
        Some(())
    }
}
