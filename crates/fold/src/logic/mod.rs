//! Covers each graph of and, or, xor and not with the target's logic instructions.
//!
//! Going forwards, every gate gets its *cuts*: the sets of at most three values of which it is a function, each with
//! its truth table and with the price of the cheapest way to compute it from there. The price of a shared value is
//! split among its users. Going backwards, each gate that is still needed is rebuilt from its best cut.

mod gate;

use smallvec::SmallVec;
use wavefold_isa::{Feature, Inst, Kind, Op, Operand, Target, Type};

pub use gate::Gate;
use gate::{GATE_SETS, INPUTS, Recipe};

use crate::cost;
use crate::draft::Drafted;
use crate::graph::{Graph, State, is_plain};
use crate::known::{self, Direction};

static RECIPES: [[Recipe; 256]; GATE_SETS.len()] = include!(concat!(env!("OUT_DIR"), "/recipes.rs"));

/// How many cuts of a gate its users build on.
const CUTS: usize = 4;
/// Prices have so many parts of a cost unit, because they are divided among users.
const PARTS: i32 = 8;

#[derive(Clone, Copy)]
struct Cut {
    /// Empty slots come last.
    leaves: [Operand; 3],
    table: u8,
    price: i32,
}

/// A gate's run of `Mapper::cuts`, cheapest first.
#[derive(Clone, Copy, Default)]
struct Cuts {
    first: u32,
    count: u8,
}

#[derive(Default)]
pub struct Mapper {
    cuts: Vec<Cut>,
    /// By instruction.
    gates: Vec<Cuts>,
}

macro_rules! gates {
    ($($gate:ident: $($op:ident)*,)*) => {
        #[inline]
        pub fn gate_of(op: Op) -> Option<Gate> {
            match op {
                $($(Op::$op)|* => Some(Gate::$gate),)*
                _ => None,
            }
        }

        fn opcodes(gate: Gate) -> &'static [Op] {
            match gate {
                $(Gate::$gate => &[$(Op::$op),*],)*
            }
        }
    };
}

gates! {
    And: v_and_b32 s_and_b32 s_and_b64,
    Or: v_or_b32 s_or_b32 s_or_b64,
    Xor: v_xor_b32 s_xor_b32 s_xor_b64,
    Not: v_not_b32 s_not_b32 s_not_b64,
    Xnor: v_xnor_b32 s_xnor_b32 s_xnor_b64,
    AndNot: s_andn2_b32 s_andn2_b64,
    OrNot: s_orn2_b32 s_orn2_b64,
    Nand: s_nand_b32 s_nand_b64,
    Nor: s_nor_b32 s_nor_b64,
    Choose: v_bfi_b32,
    AndOr: v_and_or_b32,
    Or3: v_or3_b32,
    Xor3: v_xor3_b32,
}

/// The instruction for a gate whose result is in registers like `result`.
fn opcode(gate: Gate, result: Operand) -> Op {
    let all = opcodes(gate);
    if result.is_vector() { all[0] } else { all[all.len() + usize::from(result.dwords) - 3] }
}

fn recipes(target: &Target, result: Operand) -> &'static [Recipe; 256] {
    let richer = [Op::v_bfi_b32, Op::v_or3_b32, Op::v_xnor_b32, Op::v_xor3_b32];
    &RECIPES[if result.is_vector() { richer.into_iter().filter(|&op| target.supports(op)).count() } else { 0 }]
}

fn uses_bitop3(target: &Target, result: Operand, recipe: &Recipe) -> bool {
    recipe.gates > 1 && result.is_vector() && target.supports(Op::v_bitop3_b32)
}

impl Cut {
    const EMPTY: Self = Self { leaves: [Operand::NONE; 3], table: 0, price: 0 };

    fn of_leaf(leaf: Operand) -> Self {
        match leaf.constant_bits(Type::B64) {
            Some(bits @ (0 | u64::MAX)) => Self { table: bits as u8, ..Self::EMPTY },
            _ => Self { leaves: [leaf, Operand::NONE, Operand::NONE], table: INPUTS[0], price: 0 },
        }
    }

    /// Adds the leaves of `other`, and gives its truth table in terms of all leaves.
    #[inline]
    fn take_in(&mut self, other: &Self) -> Option<u8> {
        let mut inputs = [0; 3];
        for (input, leaf) in inputs.iter_mut().zip(other.leaves).take_while(|(_, leaf)| !leaf.is_none()) {
            let is_complement =
                |own: Operand| leaf.kind == Kind::Const && own == Operand { value: !leaf.value, ..leaf };
            let place = self.leaves.iter().position(|&own| own.is_none() || own == leaf || is_complement(own))?;
            if is_complement(self.leaves[place]) {
                *input = !INPUTS[place];
            } else {
                (self.leaves[place], *input) = (leaf, INPUTS[place]);
            }
        }
        let choose = |input: u8, ones: u8, zeros: u8| Gate::Choose.apply([input, ones, zeros]);
        let row = |row: u8| (other.table >> row & 1).wrapping_neg();
        let by_last = |first: u8| choose(inputs[2], row(first + 1), row(first));
        let by_middle = |first: u8| choose(inputs[1], by_last(first + 2), by_last(first));
        Some(choose(inputs[0], by_middle(4), by_middle(0)))
    }

    /// Without the leaves that the table does not depend on.
    fn needed_leaves(&self) -> impl Iterator<Item = Operand> {
        let matters = |place: &usize| (self.table >> (4 >> place) ^ self.table) & !INPUTS[*place] != 0;
        (0..3).filter(matters).map(|place| self.leaves[place])
    }
}

impl Mapper {
    pub fn reset(&mut self, insts: usize) {
        self.cuts.clear();
        self.gates.clear();
        self.gates.resize(insts, Cuts::default());
    }

    fn cuts_of(&self, graph: &Graph, value: Operand) -> &[Cut] {
        let is_whole = |&index: &u32| {
            self.gates.get(index as usize).is_some_and(|cuts| cuts.count > 0)
                && graph.inst(index).defs[0].dwords == value.dwords
        };
        let index = value.is_virtual().then(|| graph.value(value).definition);
        let index = index.filter(|&index| index >= graph.block_start).filter(is_whole);
        let Some(&Cuts { first, count, .. }) = index.and_then(|index| self.gates.get(index as usize)) else {
            return &[];
        };
        &self.cuts[first as usize..][..count.into()]
    }

    /// Finds the cuts of the root, if it is a gate with at most two sources.
    #[inline]
    pub fn survey(&mut self, graph: &mut Graph) {
        if let Some(gate) = gate_of(graph.root_inst().op).filter(|gate| gate.arity() <= 2) {
            self.find_cuts(graph, gate);
        }
    }

    #[inline(never)]
    fn find_cuts(&mut self, graph: &mut Graph, gate: Gate) {
        let inst = graph.root_inst();
        if !graph.state(graph.root).contains(State::SIMPLE) || !is_plain(inst) {
            return;
        }
        let result = inst.defs[0];
        let choices = [0, 1].map(|slot| {
            let source = inst.srcs[slot];
            let own = if source.is_none() { Cut::EMPTY } else { Cut::of_leaf(source) };
            // Of scalar logic, the vector unit takes over only a complement.
            let cuts = self.cuts_of(graph, source);
            let is_taken = source.kind == result.kind || cuts.first().is_some_and(|cut| cut.leaves[1].is_none());
            (own, if is_taken { &cuts[..if source.kind == result.kind { cuts.len() } else { 1 }] } else { &[] })
        });
        if choices.iter().all(|(_, cuts)| cuts.is_empty())
            && graph.value(result).leaves_logic
            && graph.is_used_once(result)
        {
            return;
        }
        let recipes = recipes(&graph.target, result);
        let mut found: SmallVec<[Cut; (CUTS + 1) * (CUTS + 1)]> = SmallVec::new();
        for left in std::iter::once(&choices[0].0).chain(choices[0].1) {
            for right in std::iter::once(&choices[1].0).chain(choices[1].1) {
                let mut cut = *left;
                if let Some(table) = cut.take_in(right) {
                    cut.table = gate.apply([left.table, table, 0]);
                    cut.price = self.price(graph, &cut, &recipes[usize::from(cut.table)], result);
                    found.push(cut);
                }
            }
        }
        let own_price = found[0].price;
        found.sort_by_key(|cut| cut.price);
        found.truncate(CUTS);
        graph.states[graph.root as usize].set(State::REMAPPED, found[0].price < own_price);
        self.gates[graph.root as usize] = Cuts { first: self.cuts.len() as u32, count: found.len() as u8 };
        self.cuts.extend_from_slice(&found);
    }

    fn price(&self, graph: &Graph, cut: &Cut, recipe: &Recipe, result: Operand) -> i32 {
        let target = &graph.target;
        let is_bitop3 = uses_bitop3(target, result, recipe);
        let gates = if is_bitop3 { 1 } else { i32::from(recipe.gates) };
        let is_short = gates == 1 && !is_bitop3 && recipe.gate.arity() <= 2;
        let mut price = PARTS * gates * if result.is_vector() { cost::VECTOR } else { cost::SCALAR };
        let (mut bus_room, mut joins_shift) =
            (target.constant_bus_limit(Op::v_bfi_b32), is_short && recipe.gate == Gate::Or);
        // A selection leaves no room for a literal.
        let selects = || is_short && cut.needed_leaves().all(|leaf| leaf.is_virtual() || leaf.is_inline(Type::B32));
        for leaf in cut.needed_leaves() {
            let is_literal = leaf.is_constant() && !leaf.is_inline(Type::B32);
            if result.is_vector() && (is_literal || leaf.is_scalar()) {
                let needs_register = is_literal && !is_short && !target.has(Feature::LongLiteral);
                price += PARTS
                    * if bus_room == 0 { cost::VECTOR } else { i32::from(needs_register) * cost::SCALAR_CONSTANT };
                bus_room = bus_room.saturating_sub(1);
            }
            if leaf.kind != result.kind {
                continue;
            }
            let value = graph.value(leaf);
            price += match self.cuts_of(graph, leaf).first() {
                _ if value.share != 0
                    && selects()
                    && cost::is_absorbed(target, opcode(recipe.gate, result), 0, value.shape) =>
                {
                    0
                }
                Some(best) if !value.leaves_logic => best.price / value.uses.max(1) as i32,
                _ if value.share != 0 => PARTS * i32::from(value.share),
                None if is_left_shift(graph, leaf) && !std::mem::take(&mut joins_shift) => PARTS * cost::VECTOR,
                _ => 0,
            };
        }
        // A longer encoding must gain something.
        price + i32::from(!is_short && gates > 0)
    }

    /// Rebuilds the root from its best cut.
    pub fn fold(&self, graph: &mut Graph) -> bool {
        let Some(cuts) =
            self.gates.get(graph.root as usize).filter(|_| graph.state(graph.root).contains(State::REMAPPED))
        else {
            return false;
        };
        let (cut, result) = (self.cuts[cuts.first as usize], graph.root_inst().defs[0]);
        // A shared gate dies only when its last user has been rebuilt, so the first ones show no gain.
        graph.attempt_gaining(-cost::SCALAR_CONSTANT, "logic", |graph| {
            let checkpoint = graph.checkpoint();
            let built = build(graph, &cut, cut.table, result)?;
            graph.settle_since(checkpoint);
            Ok(built)
        })
    }
}

/// Whether a value comes from a shift that an `or` can do for it.
fn is_left_shift(graph: &Graph, value: Operand) -> bool {
    let shift = graph.sole_definition(value).and_then(known::constant_shift);
    matches!(shift, Some((Direction::Left, ..))) && value.is_vector() && graph.target.supports(Op::v_lshl_or_b32)
}

fn build(graph: &mut Graph, cut: &Cut, table: u8, result: Operand) -> Drafted {
    let constant = |bits: u32| Operand { dwords: result.dwords, ..Operand::constant(bits) };
    let recipe = recipes(&graph.target, result)[usize::from(table)];
    let mut leaves =
        cut.leaves.map(|leaf| if cut.needed_leaves().any(|needed| needed == leaf) { leaf } else { constant(0) });
    if recipe.gates == 0 {
        let input = INPUTS.iter().position(|&input| input == table);
        return Ok(input.map_or(constant(table as i8 as u32), |place| leaves[place]));
    }
    if uses_bitop3(&graph.target, result, &recipe) {
        return graph.draft(Inst::new(Op::v_bitop3_b32, &[], &leaves).with_imm(table.into()));
    }
    for (source, input) in leaves.iter_mut().zip(recipe.inputs).take(recipe.gate.arity()) {
        *source = build(graph, cut, input, result)?;
    }
    graph.build(opcode(recipe.gate, result), &leaves[..recipe.gate.arity()])
}
