//! Reads the text form of machine IR. A semicolon starts a comment, and the last block may leave out its `return`.

use std::fmt;
use std::str::FromStr;

use wavefold_isa::{Encoding, Flags, Inst, Kind, Modifiers, Op, Operand, Select};

use crate::print::{CONSTANT_PREFIXES, REGISTER_PREFIXES, lower_case};
use crate::{Block, Call, Exit, Function, Phi, Pinned};

/// Virtual registers are numbered below this.
const REGISTER_LIMIT: u32 = 1 << 24;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    pub line: usize,
    pub message: String,
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.message)
    }
}

impl std::error::Error for ParseError {}

type Parsed<T> = Result<T, String>;

impl FromStr for Function {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let mut function = Self::default();
        for (index, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
            let code = line.split(';').next().unwrap_or_default();
            let (statement, attributes) = code.split_once('[').unwrap_or((code, ""));
            let words: Vec<&str> = statement.split([' ', '\t', ',']).filter(|word| !word.is_empty()).collect();
            let attributes = attributes.trim_end().trim_end_matches(']').split_whitespace();
            let attributes: Vec<_> = attributes.map(|word| word.split_once('=').unwrap_or((word, ""))).collect();
            function.read_line(&words, &attributes).map_err(|message| ParseError { line: index + 1, message })?;
        }
        Ok(function)
    }
}

fn unknown(what: &str, word: &str) -> String {
    format!("`{word}` is not {what}")
}

fn number(word: &str) -> Parsed<u32> {
    let value = match word.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16),
        None => word.parse().or_else(|_| word.parse().map(i32::cast_unsigned)),
    };
    value.map_err(|_| unknown("a 32-bit number", word))
}

fn small<T: FromStr>(word: &str) -> Parsed<T> {
    word.parse().map_err(|_| unknown("a small enough number", word))
}

fn block_number(word: &str) -> Parsed<u32> {
    small(word.strip_prefix('b').ok_or_else(|| unknown("a block", word))?)
}

fn opcode(word: &str) -> Parsed<Op> {
    Op::from_name(word).ok_or_else(|| unknown("an opcode", word))
}

fn variant<T: Copy + fmt::Debug>(variants: &[T], word: &str) -> Option<T> {
    variants.iter().copied().find(|variant| lower_case(variant) == word)
}

impl Function {
    fn read_line(&mut self, words: &[&str], attributes: &[(&str, &str)]) -> Parsed<()> {
        match *words {
            [] => {}
            [kind @ ("kernel" | "function")] => self.read_header(kind == "kernel", attributes)?,
            ["call", callee] => {
                self.calls.push(Call { callee: number(callee)?, arguments: vec![], results: vec![], body: None })
            }
            [keyword @ ("param" | "result" | "passes" | "receives"), value, "=", register] => {
                let pinned = Pinned { value: self.read_operand(value)?, register: self.read_operand(register)? };
                match (keyword, self.calls.last_mut()) {
                    ("param", _) => self.params.push(pinned),
                    ("result", _) => self.results.push(pinned),
                    ("passes", Some(call)) => call.arguments.push(pinned),
                    (_, Some(call)) => call.results.push(pinned),
                    (_, None) => return Err(format!("`{keyword}` must follow a `call`")),
                }
            }
            [label] if label.ends_with(':') => self.read_label(label, attributes)?,
            ["return"] => self.last_block()?.exit = Exit::Return,
            ["jump", to] => self.last_block()?.exit = Exit::Jump(block_number(to)?),
            ["branch", op, taken, otherwise] => {
                let (op, taken, otherwise) = (opcode(op)?, block_number(taken)?, block_number(otherwise)?);
                self.last_block()?.exit = Exit::Branch { op, taken, otherwise };
            }
            [def, "=", "phi", ref sources @ ..] => self.read_phi(def, sources)?,
            [def, "=", op, ref sources @ ..] => self.read_inst(&[def], op, sources, attributes)?,
            [first, second, "=", op, ref sources @ ..] => self.read_inst(&[first, second], op, sources, attributes)?,
            [op, ref sources @ ..] => self.read_inst(&[], op, sources, attributes)?,
        }
        Ok(())
    }

    fn last_block(&mut self) -> Parsed<&mut Block> {
        self.blocks.last_mut().ok_or_else(|| "code must follow a label such as `b0:`".into())
    }

    fn read_header(&mut self, is_kernel: bool, attributes: &[(&str, &str)]) -> Parsed<()> {
        self.is_kernel = is_kernel;
        for &(name, value) in attributes {
            match name {
                "flush_f32" => self.float_mode.keeps_f32_denormals = false,
                "flush_f16_f64" => self.float_mode.keeps_f16_f64_denormals = false,
                "frame" => self.frame_bytes = number(value)?,
                _ => return Err(unknown("a property of a function", name)),
            }
        }
        Ok(())
    }

    fn read_label(&mut self, label: &str, attributes: &[(&str, &str)]) -> Parsed<()> {
        if label != format!("b{}:", self.blocks.len()) {
            return Err(format!("the next block must be `b{}:`", self.blocks.len()));
        }
        let (phis, insts) = (self.phis.len() as u32, self.insts.len() as u32);
        let mut block = Block {
            phis: phis..phis,
            insts: insts..insts,
            exit: Exit::Return,
            lane_predecessors: Default::default(),
            is_wave_block: false,
            loop_depth: 0,
        };
        for &(name, value) in attributes {
            match name {
                "from" => block.lane_predecessors.push(block_number(value)?),
                "wave" => block.is_wave_block = true,
                "depth" => block.loop_depth = small(value)?,
                _ => return Err(unknown("a property of a block", name)),
            }
        }
        self.blocks.push(block);
        Ok(())
    }

    fn read_phi(&mut self, def: &str, sources: &[&str]) -> Parsed<()> {
        let first = self.phi_sources.len() as u32;
        for source in sources.chunks(2) {
            let [block, value] = source else { return Err("a phi's sources are pairs of a block and a value".into()) };
            let source = (block_number(block)?, self.read_operand(value)?);
            self.phi_sources.push(source);
        }
        let phi = Phi { def: self.read_operand(def)?, sources: first..self.phi_sources.len() as u32 };
        self.phis.push(phi);
        self.last_block()?.phis.end += 1;
        Ok(())
    }

    fn read_inst(&mut self, defs: &[&str], op: &str, sources: &[&str], attributes: &[(&str, &str)]) -> Parsed<()> {
        use Encoding::{Dpp8, Dpp16, DualX, DualY, Long, LongDpp8, LongDpp16, Sdwa};
        let op = opcode(op)?;
        let mut operands =
            |words: &[&str]| words.iter().map(|word| self.read_operand(word)).collect::<Parsed<Vec<_>>>();
        let (defs, sources) = (operands(defs)?, operands(sources)?);
        let mut inst = Inst::new(op, &defs, &sources);
        if op == Op::p_tuple {
            inst = Inst { imm: self.lists.len() as i32, control: sources.len() as u32, ..Inst::new(op, &defs, &[]) };
            self.lists.extend(sources);
        } else if sources.len() > inst.srcs.len() {
            return Err(format!("an instruction has at most {} sources", inst.srcs.len()));
        }
        for &(name, value) in attributes {
            let encoding = variant(&[Long, Sdwa, Dpp16, Dpp8, LongDpp16, LongDpp8, DualX, DualY], name);
            match (name, encoding) {
                ("omod", _) => inst.output_scale = small(value)?,
                ("imm", _) => inst.imm = number(value)? as i32,
                ("control", _) => inst.control = number(value)?,
                ("zero", _) if inst.defs[0].is_virtual() => {
                    self.known_zero[inst.defs[0].value as usize] = number(value)?
                }
                (_, Some(encoding)) => inst.encoding = encoding,
                _ => inst.flags |= Flags::from_name(&name.to_uppercase()).ok_or_else(|| unknown("a flag", name))?,
            }
        }
        self.insts.push(inst);
        self.last_block()?.insts.end += 1;
        Ok(())
    }

    fn read_operand(&mut self, word: &str) -> Parsed<Operand> {
        use Select::{Byte0, Byte1, Byte2, Byte3, Word0, Word1};
        let mut parts = word.split('.');
        let head = parts.next().unwrap_or_default();
        let (name, dwords) = head.split_once(':').unwrap_or((head, "1"));
        let mut prefixes = REGISTER_PREFIXES.iter().chain(&CONSTANT_PREFIXES);
        let (kind, value) = match prefixes.find_map(|&(kind, prefix)| Some((kind, name.strip_prefix(prefix)?))) {
            None if name == "_" => return Ok(Operand::NONE),
            None if name == "undef" => (Kind::Undef, "0"),
            found => found.unwrap_or((Kind::Const, name)),
        };
        let mut operand = Operand::new(kind, number(value)?, small(dwords)?);
        for part in parts {
            match variant(&[Byte0, Byte1, Byte2, Byte3, Word0, Word1], part) {
                Some(select) => operand.view.select = select,
                None => {
                    operand.view.modifiers |=
                        Modifiers::from_name(&part.to_uppercase()).ok_or_else(|| unknown("a view", part))?;
                }
            }
        }
        if operand.is_virtual() {
            if operand.value >= REGISTER_LIMIT || operand.dwords == 0 {
                return Err(unknown(&format!("one or more registers below {REGISTER_LIMIT}"), word));
            }
            self.known_zero.resize(self.known_zero.len().max(operand.registers().end as usize), 0);
        }
        Ok(operand)
    }
}

#[cfg(test)]
mod tests {
    use crate::Function;

    const EVERYTHING: &str = "\
function [flush_f32 frame=16]
param %v0 = v0
result %v9 = v1
call 3
  passes %v1 = v0
  receives %v8 = v0
b0:
  %v1 = v_lshrrev_b32 16, %v0 [zero=0xffff0000]
  %v2, %s3:2 = v_add_co_u32 %v1.byte1.sext, 0x100 [clamp]
  %v5:3 = p_tuple undef, high#0x3ff00000:2
  p_call
  branch s_cbranch_scc1 b1 b1
b1: [from=b0 wave depth=1]
  %v9 = phi b0 %v2, b1 -1
  %v10.word1.preserve = v_mov_b32 %v9.neg.abs, _, _, %v8 [dpp16 omod=1 imm=-4 control=0x1b]
  return
";

    #[test]
    fn text_survives_a_round_trip() {
        assert_eq!(EVERYTHING.parse::<Function>().unwrap().to_string(), EVERYTHING);
    }

    #[test]
    fn line_ends_tabs_and_comments_change_nothing() {
        let saved = format!("\u{feff}{}", EVERYTHING.replace("  ", "\t").replace('\n', " ; note\r\n"));
        assert_eq!(saved.parse::<Function>().unwrap().to_string(), EVERYTHING);
    }

    #[test]
    fn an_error_names_the_line_and_the_word() {
        let error = "b0:\n  %v1 = v_mov_b32 %v0.byte4".parse::<Function>().unwrap_err();
        assert_eq!(error.to_string(), "line 2: `byte4` is not a view");
    }
}
