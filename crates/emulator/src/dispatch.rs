//! What the runtime and the hardware set up before a kernel's first instruction: memory, arguments and registers.

use wavefold_isa::{Feature, Generation, Operand, Target};
use wavefold_object::{Descriptor, Field, Kernel, KernelMetadata};

use crate::memory::{MAX_REGIONS, Memory, PRIVATE_APERTURE, SCRATCH_BASE, SHARED_APERTURE};
use crate::program::Program;
use crate::wave::Wave;
use crate::{Argument, Emulator, Error, Launch, MAX_MEMORY_BYTES, Result, garbage};

const MAX_BLOCK: u64 = 1024;
const MAX_KERNARG_BYTES: u32 = 1 << 20;
/// What each lane gets on top of its fixed scratch if the kernel's stack has no known bound.
const DYNAMIC_STACK_BYTES: u32 = 16 << 10;
/// Where a kernel starts if its arguments were preloaded; the code before loads them on firmware that cannot.
const PRELOAD_ENTRY: u64 = 256;
const BUFFER_ALIGN: u64 = 256;

pub(crate) struct Dispatch<'a> {
    pub program: Program<'a>,
    pub grid: [u32; 3],
    pub lds_bytes: usize,
    /// For each lane.
    pub scratch_bytes: usize,
    pub waves_per_group: u32,
    /// The address of each buffer among the arguments.
    pub buffers: Vec<u64>,
    descriptor: Descriptor,
    entry: u64,
    block: [u32; 3],
    /// The registers that every wave starts with, from `s0` on.
    user_sgprs: Vec<u32>,
}

macro_rules! refuse_unless {
    ($condition:expr, $($message:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err(Error::Launch(format!($($message)*)));
        }
    };
}

fn product(sizes: [u32; 3]) -> u64 {
    sizes.into_iter().map(u64::from).fold(1, u64::saturating_mul)
}

pub(crate) fn halves(address: u64) -> [u32; 2] {
    [address as u32, (address >> 32) as u32]
}

fn read_only(memory: &mut Memory, name: &str, bytes: Vec<u8>) -> u64 {
    memory.add(name.into(), bytes, BUFFER_ALIGN, Vec::new())
}

impl<'a> Dispatch<'a> {
    pub fn new(emulator: &Emulator<'a>, launch: &Launch, arguments: &[Argument]) -> Result<(Self, Memory)> {
        let object = emulator.object;
        let kernel = find_kernel(emulator, launch.kernel)?;
        let (descriptor, name) = (kernel.descriptor, launch.kernel.escape_debug());
        let Some(metadata) = &kernel.metadata else {
            return Err(Error::Launch(format!("`{name}` has no metadata, which says where its arguments go")));
        };
        let target = emulator.target.with_feature("wavefrontsize32", descriptor.has(Field::WAVE32));
        let target = target.map_err(|error| Error::Launch(error.to_string()))?;
        check_sizes(launch, metadata, arguments)?;

        let stack = if descriptor.has(Field::DYNAMIC_STACK) { DYNAMIC_STACK_BYTES } else { 0 };
        let scratch_bytes = (u64::from(descriptor.get(Field::SCRATCH_BYTES)) + u64::from(stack)).next_multiple_of(4);
        let group_scratch_bytes = scratch_bytes * product(launch.block).next_multiple_of(64);
        if group_scratch_bytes.max(object.image.len() as u64) > MAX_MEMORY_BYTES {
            return Err(Error::TooMuchMemory);
        }

        let mut memory = Memory::default();
        let base = memory.next_address(object.image.len(), 1 << 16);
        let writable = object.segments.iter().filter(|segment| segment.is_writable);
        let writable = writable.map(|segment| segment.addresses.clone()).collect();
        memory.add("the code object".into(), object.image_at(base)?, 1 << 16, writable);

        let mut dispatch = Self {
            program: Program::new(object, target, &descriptor, base),
            grid: launch.grid,
            lds_bytes: descriptor.get(Field::LDS_BYTES) as usize + launch.dynamic_lds as usize,
            scratch_bytes: if descriptor.has(Field::SCRATCH_ENABLE) { scratch_bytes as usize } else { 0 },
            waves_per_group: product(launch.block).div_ceil(target.wave_size().into()) as u32,
            buffers: Vec::new(),
            descriptor,
            entry: kernel.code.start,
            block: launch.block,
            user_sgprs: Vec::new(),
        };
        let mut kernargs = garbage::bytes(1, metadata.kernarg_bytes.next_multiple_of(16) as usize);
        dispatch.place_explicit(metadata, arguments, &mut memory, &mut kernargs)?;
        let (needed, limit) = (dispatch.lds_bytes, target.lds_bytes() as usize);
        refuse_unless!(needed <= limit, "the launch needs {needed} bytes of LDS, and {} has {limit}", target.name());

        let mut queue = vec![0; 256];
        queue[0x40..0x44].copy_from_slice(&SHARED_APERTURE.to_le_bytes());
        queue[0x44..0x48].copy_from_slice(&PRIVATE_APERTURE.to_le_bytes());
        let queue = read_only(&mut memory, "the queue", queue);
        for argument in metadata.args.iter().filter(|argument| argument.is_hidden()) {
            let value = dispatch.hidden(&argument.kind, queue).to_le_bytes().into_iter().chain(std::iter::repeat(0));
            let place = &mut kernargs[argument.offset as usize..][..argument.size as usize];
            place.iter_mut().zip(value).for_each(|(place, byte)| *place = byte);
        }

        let kernarg_address = read_only(&mut memory, "the kernel's arguments", kernargs);
        let packet = dispatch.packet(base + kernel.descriptor_address, kernarg_address);
        let packet = read_only(&mut memory, "the dispatch packet", packet);
        dispatch.set_user_sgprs(packet, queue, kernarg_address, memory.region(kernarg_address))?;
        Ok((dispatch, memory))
    }

    pub fn target(&self) -> &Target {
        &self.program.target
    }

    pub fn groups(&self) -> u64 {
        product(self.grid)
    }

    fn dimensions(&self) -> u32 {
        (1..3).rev().find(|&axis| self.grid[axis] > 1 || self.block[axis] > 1).map_or(1, |axis| axis as u32 + 1)
    }

    fn place_explicit(
        &mut self,
        metadata: &KernelMetadata,
        arguments: &[Argument],
        memory: &mut Memory,
        kernargs: &mut [u8],
    ) -> Result<()> {
        let explicit: Vec<_> = metadata.args.iter().filter(|argument| !argument.is_hidden()).collect();
        let (wanted, given) = (explicit.len(), arguments.len());
        refuse_unless!(wanted == given, "the kernel takes {wanted} arguments, and the launch has {given}");
        for (index, (described, argument)) in explicit.into_iter().zip(arguments).enumerate() {
            let size = described.size as usize;
            let bytes = match argument {
                Argument::Value(bytes) => bytes.to_vec(),
                Argument::Null => vec![0; size],
                Argument::Buffer(bytes) => {
                    let whole = std::iter::once(0..bytes.len() as u64).collect();
                    let address = memory.add(format!("argument {index}"), bytes.to_vec(), BUFFER_ALIGN, whole);
                    self.buffers.push(address);
                    address.to_le_bytes().into()
                }
                Argument::Local(bytes) => {
                    let start = self.lds_bytes.next_multiple_of(described.pointee_align.unwrap_or(0).max(16) as usize);
                    self.lds_bytes = start + *bytes as usize;
                    (start as u32).to_le_bytes().into()
                }
            };
            refuse_unless!(
                bytes.len() == size,
                "argument {index} has {size} bytes, and the launch gives {}",
                bytes.len()
            );
            kernargs[described.offset as usize..][..size].copy_from_slice(&bytes);
        }
        Ok(())
    }

    /// There is no host to serve `printf`, the heap and the like, so their pointers are null.
    fn hidden(&self, kind: &str, queue: u64) -> u64 {
        let along = |sizes: [u32; 3]| sizes[usize::from(kind.ends_with('y')) + 2 * usize::from(kind.ends_with('z'))];
        match kind {
            "hidden_block_count_x" | "hidden_block_count_y" | "hidden_block_count_z" => along(self.grid).into(),
            "hidden_group_size_x" | "hidden_group_size_y" | "hidden_group_size_z" => along(self.block).into(),
            "hidden_grid_dims" => self.dimensions().into(),
            "hidden_dynamic_lds_size" => self.lds_bytes as u64 - u64::from(self.descriptor.get(Field::LDS_BYTES)),
            "hidden_private_base" => PRIVATE_APERTURE.into(),
            "hidden_shared_base" => SHARED_APERTURE.into(),
            "hidden_queue_ptr" => queue,
            _ => 0,
        }
    }

    /// An HSA kernel dispatch packet.
    fn packet(&self, descriptor: u64, kernargs: u64) -> Vec<u8> {
        const KERNEL_DISPATCH: u32 = 2;
        let [x, y, z] = self.block;
        let mut words = vec![KERNEL_DISPATCH | self.dimensions() << 16, x | y << 16, z];
        words.extend([0, 1, 2].map(|axis| self.grid[axis] * self.block[axis]));
        words.extend([self.scratch_bytes as u32, self.lds_bytes as u32]);
        words.extend([descriptor, kernargs, 0, 0].into_iter().flat_map(halves));
        words.into_iter().flat_map(u32::to_le_bytes).collect()
    }

    /// A buffer resource that interleaves the lanes' dwords.
    fn scratch_resource(&self) -> [u32; 4] {
        const SWIZZLE: u32 = 1 << 31;
        const ADD_LANE: u32 = 1 << 23;
        const UNCHECKED: u32 = 2 << 28;
        let [low, high] = halves(SCRATCH_BASE);
        let index_stride = (self.target().wave_size().ilog2() - 3) << 21;
        let checks = if self.target().generation() >= Generation::Gfx10 { UNCHECKED } else { 0 };
        [low, high | SWIZZLE, u32::MAX, ADD_LANE | index_stride | checks]
    }

    fn set_user_sgprs(&mut self, packet: u64, queue: u64, kernarg_address: u64, kernargs: &[u8]) -> Result<()> {
        let descriptor = self.descriptor;
        let flat_scratch = match self.target().generation() {
            Generation::Gfx8 => [0, self.scratch_bytes as u32],
            _ => halves(SCRATCH_BASE),
        };
        let values: [&[u32]; 7] = [
            &self.scratch_resource(),
            &halves(packet),
            &halves(queue),
            &halves(kernarg_address),
            &[0, 0],
            &flat_scratch,
            &[self.scratch_bytes as u32],
        ];
        let enabled = Field::USER_SGPRS.iter().zip(values).filter(|((field, _), _)| descriptor.has(*field));
        self.user_sgprs = enabled.flat_map(|(_, words)| words).copied().collect();

        let preloaded = descriptor.get(Field::PRELOAD_LENGTH) as usize;
        if preloaded > 0 && self.target().has(Feature::KernargPreload) {
            let words = kernargs.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).chain(garbage::words(2));
            self.user_sgprs.extend(words.skip(descriptor.get(Field::PRELOAD_OFFSET) as usize).take(preloaded));
            self.entry += PRELOAD_ENTRY;
        }
        let (used, count) = (self.user_sgprs.len(), descriptor.get(Field::USER_SGPR_COUNT) as usize);
        refuse_unless!(used <= count, "the descriptor asks for {used} user registers and counts only {count}");
        self.user_sgprs.extend(garbage::words(3).take(count - used));
        Ok(())
    }

    /// Where a wave's scratch lies, from `SCRATCH_BASE` on. Even the first one has an offset, as it may on hardware.
    pub fn scratch_offset(&self, wave: u32) -> u32 {
        (wave + 1) * (self.scratch_bytes as u32 * self.target().wave_size()).next_multiple_of(1024).max(1024)
    }

    /// Gives `wave` the state in which it starts.
    pub fn start(&self, wave: &mut Wave, group: [u32; 3]) {
        let (descriptor, target) = (&self.descriptor, self.target());
        wave.reset(self.entry, self.scratch_bytes);
        wave.set_mode_register(initial_mode(descriptor));
        if target.has(Feature::LdsLimitInM0) {
            // The least forgiving garbage.
            wave.scalars[Operand::M0 as usize] = 0;
        }

        let has_ids = !target.has(Feature::ArchitectedWorkgroupIds);
        let info = u32::from(wave.index == 0) << 31 | wave.index << 20 | self.waves_per_group;
        let system = [
            (Field::WORKGROUP_ID_X, has_ids.then_some(group[0])),
            (Field::WORKGROUP_ID_Y, has_ids.then_some(group[1])),
            (Field::WORKGROUP_ID_Z, has_ids.then_some(group[2])),
            (Field::WORKGROUP_INFO, Some(info)),
            (
                Field::SCRATCH_ENABLE,
                (!target.has(Feature::ArchitectedFlatScratch)).then(|| self.scratch_offset(wave.index)),
            ),
        ];
        let system = system.into_iter().filter(|(field, _)| descriptor.has(*field)).map(|(_, value)| value);
        for (register, value) in wave.scalars.iter_mut().zip(self.user_sgprs.iter().copied().map(Some).chain(system)) {
            *register = value.unwrap_or(*register);
        }
        if !has_ids {
            let first = Operand::TTMP0 as usize + 7;
            wave.scalars[first..first + 3].copy_from_slice(&[
                group[2] << 16 | group[1] & 0xffff,
                wave.index << 25,
                group[0],
            ]);
        }

        let first_item = wave.index * target.wave_size();
        let lanes = (product(self.block) as u32 - first_item).min(target.wave_size());
        wave.write_scalar(Operand::sgpr(Operand::EXEC_LO, 2), wavefold_semantics::low_bits(lanes));
        let axes = descriptor.get(Field::WORKITEM_ID).min(2) as usize + 1;
        for lane in 0..lanes as usize {
            let ([x, y, _], item) = (self.block, first_item + lane as u32);
            let ids = &[item % x, item / x % y, item / x / y][..axes];
            if target.has(Feature::PackedWorkItemIds) {
                wave.vectors[0][lane] = ids.iter().rev().fold(0, |packed, id| packed << 10 | id);
            } else {
                wave.vectors.iter_mut().zip(ids).for_each(|(row, &id)| row[lane] = id);
            }
        }
    }
}

fn initial_mode(descriptor: &Descriptor) -> u32 {
    let fields = [
        (Field::ROUND_MODE_32, 0),
        (Field::ROUND_MODE_16_64, 2),
        (Field::DENORMAL_MODE_32, 4),
        (Field::DENORMAL_MODE_16_64, 6),
        (Field::DX10_CLAMP, 8),
        (Field::IEEE_MODE, 9),
        (Field::FP16_OVERFLOW, 23),
    ];
    fields.into_iter().map(|(field, shift)| descriptor.get(field) << shift).sum()
}

fn find_kernel<'a>(emulator: &Emulator<'a>, name: &str) -> Result<&'a Kernel> {
    emulator.object.kernel(name).ok_or_else(|| {
        let known: Vec<_> = emulator.object.kernels.iter().take(8).map(|kernel| &kernel.name).collect();
        Error::Launch(format!(
            "there is no kernel `{}`; the code object's kernels include {known:?}",
            name.escape_debug()
        ))
    })
}

fn check_sizes(launch: &Launch, metadata: &KernelMetadata, arguments: &[Argument]) -> Result<()> {
    let Launch { grid, block, .. } = *launch;
    let (items, most) = (product(block), u64::from(metadata.max_workgroup_size).min(MAX_BLOCK));
    refuse_unless!(items > 0 && product(grid) > 0, "the grid and the block must be at least 1 in each dimension");
    refuse_unless!(items <= most, "the block has {items} work-items, and the kernel allows {most}");
    let required = metadata.required_workgroup_size.unwrap_or(block);
    refuse_unless!(required == block, "the block is {block:?}, and the kernel requires {required:?}");
    let fits = (0..3).all(|axis| grid[axis].checked_mul(block[axis]).is_some());
    refuse_unless!(fits, "the launch has 2^32 work-items or more in one dimension");

    let size = metadata.kernarg_bytes;
    refuse_unless!(size <= MAX_KERNARG_BYTES, "the arguments take {size} bytes, and the limit is {MAX_KERNARG_BYTES}");
    let is_inside = metadata.args.iter().all(|argument| argument.offset.saturating_add(argument.size) <= size);
    refuse_unless!(is_inside, "the metadata places an argument outside the kernel's {size} bytes of arguments");
    refuse_unless!(
        arguments.len() <= MAX_REGIONS,
        "the launch has more than {MAX_REGIONS} arguments, which is the limit"
    );
    let bytes =
        arguments.iter().map(|argument| if let Argument::Buffer(bytes) = argument { bytes.len() as u64 } else { 0 });
    if bytes.sum::<u64>() > MAX_MEMORY_BYTES { Err(Error::TooMuchMemory) } else { Ok(()) }
}
