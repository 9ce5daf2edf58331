//! Inline assembly: text with `$0`, `$1` and so on for its operands.

use wavefold_isa::{Inst, Operand, Target};

use crate::assembler::{Assembler, Options};
use crate::data::Fixup;
use crate::error::{Error, Fault};
use crate::expression::Value;
use crate::symbols::Symbols;

/// Each instruction takes the compiler far more memory than its text.
const MAX_EXPANDED_BYTES: usize = 4 << 20;

/// The instructions that a template stands for. The operands can be virtual registers, physical ones or constants.
///
/// Macros, repetition, conditions and branches to labels work; other symbols and data do not. A branch has the index of
/// its destination in `imm`, which may be one past the end. Each instruction is valid in the encoding that it names, as
/// far as virtual registers can show.
pub fn parse_inline(target: &Target, template: &str, operands: &[Operand]) -> Result<Vec<Inst>, Box<Error>> {
    let options = Options { path: "<inline assembly>", ..Options::new(*target) };
    let mut assembler = Assembler::new(substitute(target, template, operands), &options);
    assembler.inline = Some(Vec::new());
    assembler.source.max_expanded_bytes = MAX_EXPANDED_BYTES;
    assembler.read();
    let mut insts = assembler.inline.take().unwrap_or_default();
    for branch in std::mem::take(&mut assembler.fixups) {
        match destination(&mut assembler.symbols, &branch) {
            Ok(index) => insts[branch.place.section].imm = index as i32,
            Err(fault) => assembler.report(&branch.line, fault),
        }
    }
    assembler.errors.into_iter().next().map(Box::new).map_or(Ok(insts), Err)
}

fn destination(symbols: &mut Symbols, branch: &Fixup) -> Result<usize, Fault> {
    let value = symbols.evaluate(branch.expression, branch.at)?;
    let label = symbols.place(value.plus).filter(|_| value == Value { plus: value.plus, ..Value::default() });
    let refusal =
        || Fault::new(branch.at, "a branch in inline assembly must name one of its labels, with nothing added");
    label.map(|place| place.section).ok_or_else(refusal)
}

/// A `$` that names no operand stays, for the parser to refuse.
fn substitute(target: &Target, template: &str, operands: &[Operand]) -> String {
    let (mut text, mut rest) = (String::new(), template);
    while let Some((before, after)) = rest.split_once('$') {
        let digits = after.find(|character: char| !character.is_ascii_digit()).unwrap_or(after.len());
        let (reference, following) =
            after.strip_prefix('{').and_then(|inner| inner.split_once('}')).unwrap_or(after.split_at(digits));
        let (number, style) = reference.split_once(':').unwrap_or((reference, ""));
        let operand = number.parse().ok().and_then(|number: usize| operands.get(number));
        text += before;
        let (replacement, following) = match (operand, style) {
            (Some(operand), "n") if operand.is_constant() => {
                ((operand.value as i32).wrapping_neg().to_string(), following)
            }
            (Some(operand), "c") if operand.is_constant() => ((operand.value as i32).to_string(), following),
            (Some(operand), "" | "r") => (operand.text(target), following),
            // Each call's labels are its own already.
            (None, "uid") if number.is_empty() => ("0".into(), following),
            _ => ("$".into(), after.strip_prefix('$').unwrap_or(after)),
        };
        text += &replacement;
        rest = following;
    }
    text + rest
}
