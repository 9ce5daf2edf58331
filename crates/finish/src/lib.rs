//! Turns a function with physical registers into machine code.
//!
//! Needs a function without phis, `p_copy` or `p_tuple`. Leaves bytes, and the places in them that hold addresses.
//!
//! | Step | Does |
//! |---|---|
//! | `layout` | threads jumps, drops unreachable blocks, and finds which edges fall through |
//! | `listing` | lists the final instructions: pseudo-instructions expanded, each in its shortest form (`shorten`) |
//! | `dual` | pairs vector instructions for dual issue |
//! | `guard` | works out the waits and no-ops before each instruction, over all paths, and before loops (`hoist`) |
//! | `emit` | encodes, with clause breaks and the hints of RDNA (`hints`) |
//! | `branches` | fills in branch distances, with relays for those out of reach |
//!
//! No step after `guard` removes or moves an instruction, so none can bring a hazard back.
//!
//! Functions are finished one at a time. So at a call and at a return, no load is in flight and no hazard is open.

mod branches;
mod dual;
mod emit;
mod guard;
mod hints;
mod hoist;
mod layout;
mod listing;
mod shorten;
mod wide_shift;

use wavefold_hazard::Model;
use wavefold_isa::{Feature, Inst, Op, Target};
use wavefold_mir::Function;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`{inst}` has no encoding on {target}: {why}")]
    Unencodable { inst: String, target: &'static str, why: String },
    #[error("too many branches reach further than 128 KiB")]
    TooManyFarBranches,
}

/// What an address in the code refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reference {
    /// The `control` of a `p_address`.
    Symbol(u32),
    /// The `callee` of a call.
    Function(u32),
}

/// Two dwords that are to hold the distance from `base` to an address. Places are byte offsets in the function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fixup {
    pub to: Reference,
    pub addend: i32,
    pub base: u32,
    pub low: u32,
    pub high: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Code {
    pub bytes: Vec<u8>,
    pub fixups: Vec<Fixup>,
    /// If lines are kept: the offsets of instructions, each with its origin.
    pub origins: Vec<(u32, u32)>,
}

/// Finishes functions, and keeps its buffers between them.
#[derive(Debug, Default)]
pub struct Finisher {
    /// Saves time by not validating again the arithmetic that earlier stages have validated.
    pub is_trusting: bool,
    model: Option<Model>,
    layout: layout::Layout,
    listing: listing::Listing,
    guards: guard::Guards,
    emitter: emit::Emitter,
}

impl Finisher {
    /// It changes nothing of the function but `spare`.
    pub fn run(&mut self, function: &mut Function, target: &Target) -> Result<Code, Error> {
        self.listing.insts = std::mem::take(&mut function.spare);
        let code = self.encode(function, target);
        self.listing.insts.clear();
        function.spare = std::mem::take(&mut self.listing.insts);
        code
    }

    fn encode(&mut self, function: &Function, target: &Target) -> Result<Code, Error> {
        let model = Model::reuse(&mut self.model, target);
        self.layout.compute(function);
        self.listing.fill(function, &self.layout, target);
        dual::pair(&mut self.listing, target);
        self.guards.compute(&self.listing, model);
        self.emitter.emit(&self.listing, &self.guards, model, self.is_trusting)?;
        branches::resolve(&self.listing, &self.emitter, target)
    }
}

/// Pads the end of all code, so that the instruction prefetcher stays within the segment.
pub fn pad_end(target: &Target, text: &mut Vec<u8>) {
    let line = if target.has(Feature::DualIssue) { 128 } else { 64 };
    let (op, lines) = match target.supports(Op::s_code_end) {
        true => (Op::s_code_end, 3),
        false if target.has(Feature::Accumulators) => (Op::s_nop, 16),
        false => return,
    };
    let mut filler = Vec::new();
    wavefold_isa::encode_valid(target, &Inst::new(op, &[], &[]), &mut filler);
    let missing = text.len().next_multiple_of(line) + lines * line - text.len();
    text.extend(filler[0].to_le_bytes().repeat(missing / 4));
}
