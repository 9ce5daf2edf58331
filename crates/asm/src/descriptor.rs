//! `.amdhsa_kernel` blocks to kernel descriptors, and back.

use wavefold_isa::{Feature, Generation, Target};
use wavefold_object::{Descriptor, Field, SymbolKind, Visibility};

use crate::assembler::Assembler;
use crate::cursor::Cursor;
use crate::data::{Fixup, FixupKind};
use crate::error::{Fault, Result, ensure, fail};
use crate::expression::{Expression, Node, Value};
use crate::source::Line;
use crate::symbols::Place;

/// Where a descriptor has the distance to its kernel's code.
pub const ENTRY_OFFSET: u64 = 16;

const NEXT_FREE_VGPR: &str = "next_free_vgpr";
const NEXT_FREE_SGPR: &str = "next_free_sgpr";
/// In the order in which `reserved_scalar_registers` takes them.
const RESERVES: [&str; 3] = ["reserve_vcc", "reserve_flat_scratch", "reserve_xnack_mask"];

/// A setting's name without `.amdhsa_`, and its value.
type Setting = (&'static str, u32);

pub struct Kernel {
    pub line: Line,
    pub place: Place,
    settings: Vec<(&'static str, Expression, Line, usize)>,
}

/// The scalar registers that a kernel needs beyond its numbered ones, given whether it uses VCC, FLAT_SCRATCH and
/// XNACK_MASK.
pub fn reserved_scalar_registers(target: &Target, [vcc, flat_scratch, xnack]: [bool; 3]) -> u32 {
    let is_in_file = target.generation() < Generation::Gfx10;
    let flat_scratch = flat_scratch || target.has(Feature::ArchitectedFlatScratch);
    [(is_in_file && flat_scratch, 6), (is_in_file && xnack, 4), (vcc, 2)]
        .into_iter()
        .find(|pair| pair.0)
        .map_or(0, |pair| pair.1)
}

/// The fields that a target sets directly, each with the name of its setting and its default.
fn fields(target: &Target) -> impl Iterator<Item = (&'static str, Field, u32)> {
    let (generation, has) = (target.generation(), |feature| target.has(feature));
    Field::ALL.iter().filter_map(move |&field| {
        let (exists, default) = match field {
            Field::VGPR_GRANULES | Field::SGPR_GRANULES => (false, 0),
            Field::SCRATCH_ENABLE if !has(Feature::ArchitectedFlatScratch) => {
                return Some(("system_sgpr_private_segment_wavefront_offset", field, 0));
            }
            Field::PREFETCH_LINES if generation == Generation::Gfx11 => {
                return Some((field.name, Field { bits: 6, ..field }, 0));
            }
            Field::PREFETCH_LINES | Field::ROUND_ROBIN => (generation >= Generation::Gfx12, 0),
            Field::PRIVATE_SEGMENT_BUFFER | Field::FLAT_SCRATCH_INIT => (!has(Feature::ArchitectedFlatScratch), 0),
            Field::ACCUM_OFFSET | Field::SPLIT_WORKGROUP => (has(Feature::Accumulators), 0),
            Field::PRELOAD_LENGTH | Field::PRELOAD_OFFSET => (has(Feature::KernargPreload), 0),
            Field::SHARED_VGPR_COUNT => (matches!(generation, Generation::Gfx10 | Generation::Gfx11), 0),
            Field::DX10_CLAMP | Field::IEEE_MODE => (has(Feature::IeeeMode), 1),
            Field::FP16_OVERFLOW => (generation >= Generation::Gfx9, 0),
            Field::WGP_MODE => (generation >= Generation::Gfx10, u32::from(!has(Feature::CuMode))),
            Field::MEMORY_ORDERED | Field::FORWARD_PROGRESS => (generation >= Generation::Gfx10, 1),
            Field::WAVE32 => (has(Feature::Wave32), u32::from(target.wave_size() == 32)),
            Field::DENORMAL_MODE_16_64 => (true, 3),
            Field::WORKGROUP_ID_X => (true, 1),
            _ => (true, 0),
        };
        exists.then_some((field.name, field, default))
    })
}

fn setting_names(target: &Target) -> impl Iterator<Item = &'static str> {
    fields(target).map(|field| field.0).chain([NEXT_FREE_VGPR, NEXT_FREE_SGPR]).chain(RESERVES)
}

fn vector_granule(target: &Target, descriptor: &Descriptor) -> u32 {
    if target.has(Feature::Accumulators) || descriptor.has(Field::WAVE32) { 8 } else { 4 }
}

/// The descriptor with these settings, or the setting at fault and what it must be.
fn build(target: &Target, settings: &[Setting]) -> std::result::Result<Descriptor, (&'static str, String)> {
    let given = |name| settings.iter().find(|setting| setting.0 == name).map(|setting| setting.1);
    let at_most = |name, value: u32, most| {
        if value <= most { Ok(value) } else { Err((name, format!("at most {most} on {}", target.name()))) }
    };
    let required = |name, most| at_most(name, given(name).ok_or((name, "given".to_owned()))?, most);
    let mut descriptor = Descriptor::default();
    for (name, field, default) in fields(target).filter(|field| field.1 != Field::ACCUM_OFFSET) {
        descriptor.set(field, at_most(name, given(name).unwrap_or(default), field.max())?);
    }

    let user_registers = descriptor.first_preload_sgpr() + descriptor.get(Field::PRELOAD_LENGTH);
    let count = Field::USER_SGPR_COUNT;
    match given(count.name) {
        Some(stated) if stated < user_registers => {
            return Err((count.name, format!("at least {user_registers}, for the inputs that are enabled")));
        }
        Some(_) => {}
        None => descriptor.set(count, at_most(count.name, user_registers, count.max())?),
    }

    let vectors = required(NEXT_FREE_VGPR, target.vector_registers())?.max(1);
    descriptor.set(Field::VGPR_GRANULES, vectors.div_ceil(vector_granule(target, &descriptor)) - 1);
    if target.has(Feature::Accumulators) {
        let offset = required(Field::ACCUM_OFFSET.name, vectors.next_multiple_of(4).min(256))?;
        if offset == 0 || offset % 4 != 0 {
            return Err((Field::ACCUM_OFFSET.name, "a multiple of 4, from 4 on".into()));
        }
        descriptor.set(Field::ACCUM_OFFSET, offset / 4 - 1);
    }
    if target.generation() < Generation::Gfx10 {
        let is_reserved =
            |index: usize| given(RESERVES[index]).map_or(index < 2 || target.xnack().may_be_on(), |value| value != 0);
        let scalars = required(NEXT_FREE_SGPR, target.scalar_registers())?
            + reserved_scalar_registers(target, std::array::from_fn(is_reserved));
        descriptor.set(Field::SGPR_GRANULES, scalars.max(1).div_ceil(8) - 1);
    }
    Ok(descriptor)
}

/// The settings that give a descriptor whose entry offset is zero, if any do.
pub fn settings(target: &Target, descriptor: &Descriptor) -> Option<Vec<Setting>> {
    let value =
        |field| if field == Field::ACCUM_OFFSET { 4 * (descriptor.get(field) + 1) } else { descriptor.get(field) };
    let mut settings = Vec::from_iter(fields(target).map(|(name, field, _)| (name, value(field))));
    let scalars = match target.generation() < Generation::Gfx10 {
        true => 8 * (descriptor.get(Field::SGPR_GRANULES) + 1) - reserved_scalar_registers(target, [true; 3]),
        false => u32::MAX,
    };
    settings.push((NEXT_FREE_VGPR, (descriptor.get(Field::VGPR_GRANULES) + 1) * vector_granule(target, descriptor)));
    settings.push((NEXT_FREE_SGPR, scalars.min(target.scalar_registers())));
    (build(target, &settings).ok()? == *descriptor).then_some(settings)
}

impl Assembler<'_> {
    pub fn begin_kernel(&mut self, cursor: &mut Cursor, line: &Line, at: usize) -> Result<()> {
        ensure!(!self.is_in_kernel, at, "the `.amdhsa_kernel` before this one has no `.end_amdhsa_kernel`");
        let code = self.symbol(cursor)?;
        self.align(Descriptor::BYTES as u64, Some(&[0]), at)?;
        let place = self.here();
        self.emit(&[0xff], Descriptor::BYTES as u64, at)?;
        self.kernels.push(Kernel { line: line.clone(), place, settings: Vec::new() });
        self.is_in_kernel = true;

        let symbols = &mut self.symbols;
        let descriptor = symbols.id(&format!("{}.kd", symbols[code].name));
        symbols.define_label(descriptor, place, at)?;
        (symbols[descriptor].kind, symbols[descriptor].size) = (SymbolKind::Data, Descriptor::BYTES as u64);
        (symbols[descriptor].binding, symbols[descriptor].visibility) =
            (symbols[code].binding, symbols[code].visibility);
        // A linker resolves the entry offset only if no other object can replace the kernel.
        if symbols[code].visibility == Visibility::Default {
            symbols[code].visibility = Visibility::Protected;
        }
        let expression =
            symbols.node(Node::Known(Value { plus: Some(code), minus: Some(descriptor), ..Value::default() }));
        let place = Place { offset: place.offset + ENTRY_OFFSET, ..place };
        self.fixups.push(Fixup { place, kind: FixupKind::Data(8), expression, line: line.clone(), at });
        Ok(())
    }

    pub fn kernel_setting(&mut self, name: &str, cursor: &mut Cursor, line: &Line, at: usize) -> Result<()> {
        let target = self.symbols.target;
        let Some(name) = setting_names(&target).find(|known| *known == name) else {
            let exists = Target::all().any(|other| setting_names(&other).any(|known| known == name));
            ensure!(!exists, at, "{} does not have `.amdhsa_{name}`", target.name());
            let known = Vec::from_iter(setting_names(&target).map(|known| format!(".amdhsa_{known}")));
            let name = format!(".amdhsa_{name}");
            return Err(
                Fault::new(at, format!("unknown directive `{name}`")).suggest(&name, known.iter().map(String::as_str))
            );
        };
        let Some(kernel) = self.kernels.last_mut().filter(|_| self.is_in_kernel) else {
            fail!(at, "`.amdhsa_{name}` belongs in an `.amdhsa_kernel` block")
        };
        ensure!(kernel.settings.iter().all(|setting| setting.0 != name), at, "`.amdhsa_{name}` is given twice");
        let at = cursor.position();
        kernel.settings.push((name, self.symbols.expression(cursor)?, line.clone(), at));
        Ok(())
    }

    pub fn finish_kernel<'k>(&mut self, kernel: &'k Kernel) -> std::result::Result<Descriptor, (&'k Line, Fault)> {
        let mut settings = Vec::new();
        for (name, expression, line, at) in &kernel.settings {
            let value = self.symbols.number(*expression, *at);
            let value = value.and_then(|value| crate::expression::within(value, 0..=u32::MAX.into(), "the value", *at));
            settings.push((*name, value.map_err(|fault| (line, fault))? as u32));
        }
        build(&self.symbols.target, &settings).map_err(|(name, rule)| {
            let setting = kernel.settings.iter().find(|setting| setting.0 == name);
            let (line, at) = setting.map_or((&kernel.line, Cursor::new(kernel.line.as_str()).position()), |setting| {
                (&setting.2, setting.3)
            });
            (line, Fault::new(at, format!("`.amdhsa_{name}` must be {rule}")))
        })
    }
}
