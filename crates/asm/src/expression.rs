//! Expressions. Constants fold as they are read; the rest become nodes, which are evaluated when their value is needed.

use std::ops::RangeInclusive;

use wavefold_isa::Feature;
use wavefold_object::RelocationKind;

use crate::cursor::{Cursor, Number};
use crate::descriptor::reserved_scalar_registers;
use crate::error::{Fault, Result, ensure, fail};
use crate::symbols::{Definition, Place, SymbolId, Symbols};

/// How deeply parentheses and unary operators can nest.
const MAX_DEPTH: u32 = 100;

/// What can follow a symbol, after `@`.
pub const SPECIFIERS: [(&str, RelocationKind); 10] = [
    ("rel32@lo", RelocationKind::Relative32Low),
    ("rel32@hi", RelocationKind::Relative32High),
    ("rel64", RelocationKind::Relative64),
    ("gotpcrel32@lo", RelocationKind::Slot32Low),
    ("gotpcrel32@hi", RelocationKind::Slot32High),
    ("gotpcrel", RelocationKind::Slot32),
    ("abs32@lo", RelocationKind::Absolute32Low),
    ("abs32@hi", RelocationKind::Absolute32High),
    ("abs32", RelocationKind::Absolute32),
    ("abs64", RelocationKind::Absolute64),
];

type Apply = fn(i64, i64) -> Option<i64>;

/// The binary operators with their precedence, which is that of the GNU assembler. One that starts another comes later.
static OPERATORS: [(&str, u8, Apply); 19] = [
    ("+", 4, |a, b| Some(a.wrapping_add(b))),
    ("-", 4, |a, b| Some(a.wrapping_sub(b))),
    ("*", 6, |a, b| Some(a.wrapping_mul(b))),
    ("/", 6, i64::checked_div),
    ("%", 6, i64::checked_rem),
    ("<<", 6, |a, b| Some(a.unbounded_shl(b.try_into().ok()?))),
    (">>", 6, |a, b| Some((a as u64).unbounded_shr(b.try_into().ok()?) as i64)),
    ("||", 1, |a, b| Some((a != 0 || b != 0).into())),
    ("&&", 2, |a, b| Some((a != 0 && b != 0).into())),
    ("|", 5, |a, b| Some(a | b)),
    ("&", 5, |a, b| Some(a & b)),
    ("^", 5, |a, b| Some(a ^ b)),
    ("==", 3, |a, b| Some(-i64::from(a == b))),
    ("!=", 3, |a, b| Some(-i64::from(a != b))),
    ("<>", 3, |a, b| Some(-i64::from(a != b))),
    ("<=", 3, |a, b| Some(-i64::from(a <= b))),
    (">=", 3, |a, b| Some(-i64::from(a >= b))),
    ("<", 3, |a, b| Some(-i64::from(a < b))),
    (">", 3, |a, b| Some(-i64::from(a > b))),
];

#[derive(Clone, Copy)]
pub enum Operator {
    Add,
    Subtract,
    /// One that only numbers have.
    Numeric(Apply),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expression {
    Constant(i64),
    /// An index into `Symbols::nodes`.
    Pending(u32),
}

#[derive(Clone, Copy)]
pub enum Node {
    Symbol(SymbolId, Option<RelocationKind>),
    Binary(Operator, Expression, Expression),
    Known(Value),
    /// It is being evaluated.
    Open,
}

/// `plus - minus + addend`, where the symbols are labels or undefined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Value {
    pub plus: Option<SymbolId>,
    pub minus: Option<SymbolId>,
    pub addend: i64,
    pub specifier: Option<RelocationKind>,
}

impl Value {
    pub fn number(self) -> Option<i64> {
        (self.plus.is_none() && self.minus.is_none()).then_some(self.addend)
    }
}

impl Symbols {
    #[inline]
    pub fn expression(&mut self, cursor: &mut Cursor) -> Result<Expression> {
        match cursor.lone_decimal() {
            Some(number) => Ok(Expression::Constant(number.into())),
            None => self.operation(cursor, 0, 0),
        }
    }

    /// An expression with no binary operator outside parentheses.
    pub fn term(&mut self, cursor: &mut Cursor) -> Result<Expression> {
        self.unary(cursor, 0)
    }

    /// An expression whose value is known by now.
    #[inline]
    pub fn integer(&mut self, cursor: &mut Cursor) -> Result<i64> {
        let at = cursor.position();
        let expression = self.expression(cursor)?;
        self.number(expression, at)
    }

    #[inline]
    pub fn integer_in(&mut self, cursor: &mut Cursor, range: RangeInclusive<i64>, what: &str) -> Result<i64> {
        let (at, value) = (cursor.position(), self.integer(cursor)?);
        within(value, range, what, at)
    }

    fn operation(&mut self, cursor: &mut Cursor, tighter_than: u8, depth: u32) -> Result<Expression> {
        let mut left = self.unary(cursor, depth)?;
        while cursor.peek().is_some_and(|byte| b"+-*/%<>|&^=!".contains(&byte)) {
            let found = OPERATORS.iter().find(|operator| cursor.rest().starts_with(operator.0));
            let Some(&(text, precedence, apply)) = found.filter(|operator| operator.1 > tighter_than) else { break };
            let at = cursor.position();
            cursor.advance(text.len());
            let operator = match text {
                "+" => Operator::Add,
                "-" => Operator::Subtract,
                _ => Operator::Numeric(apply),
            };
            let right = self.operation(cursor, precedence, depth)?;
            left = self.binary(operator, left, right, at)?;
        }
        Ok(left)
    }

    fn unary(&mut self, cursor: &mut Cursor, depth: u32) -> Result<Expression> {
        let at = cursor.position();
        ensure!(depth < MAX_DEPTH, at, "the expression nests more than {MAX_DEPTH} deep");
        self.ensure_room(at)?;
        let operator = match cursor.peek() {
            _ if cursor.is_at_number() => return self.numeral(cursor),
            Some(b'\'') => return cursor.quoted_character().map(|byte| Expression::Constant(byte.into())),
            Some(b'(') => {
                cursor.advance(1);
                let inner = self.operation(cursor, 0, depth + 1)?;
                return cursor.expect(b')').map(|()| inner);
            }
            Some(b'+') => Operator::Add,
            Some(b'-') => Operator::Subtract,
            Some(b'~') => Operator::Numeric(|_, value| Some(!value)),
            Some(b'!') => Operator::Numeric(|_, value| Some((value == 0).into())),
            _ => return self.named(cursor, depth),
        };
        cursor.advance(1);
        let operand = self.unary(cursor, depth + 1)?;
        self.binary(operator, Expression::Constant(0), operand, at)
    }

    /// A number, or a reference such as `1b` to a numeric label.
    fn numeral(&mut self, cursor: &mut Cursor) -> Result<Expression> {
        let (at, mut ahead) = (cursor.position(), *cursor);
        let text = ahead.run();
        if let Some(number) =
            text.strip_suffix(['b', 'f']).filter(|number| number.bytes().all(|byte| byte.is_ascii_digit()))
        {
            *cursor = ahead;
            let label = self.numeric_label(number, text.ends_with('f'));
            return Ok(self.node(Node::Symbol(label, None)));
        }
        match cursor.number()? {
            Number::Integer(value) => Ok(Expression::Constant(value)),
            Number::Float(_) => fail!(at, "expected an integer: a float cannot be part of an expression"),
        }
    }

    fn named(&mut self, cursor: &mut Cursor, depth: u32) -> Result<Expression> {
        let (at, start) = (cursor.position(), *cursor);
        let name = cursor.name().map_err(|_| start.unexpected("an expression"))?;
        if cursor.rest().starts_with('(') {
            return self.function(&name, cursor, depth, at);
        }
        let id = if start.rest().starts_with('.') && name == "." { self.mark() } else { self.id(&name) };
        let mut specifier = None;
        if cursor.eat(b'@') {
            let known = SPECIFIERS.iter().find(|specifier| cursor.eat_text(specifier.0));
            specifier = Some(known.ok_or_else(|| cursor.unexpected("a relocation such as `rel32@lo`"))?.1);
        }
        match self[id].definition {
            Definition::Variable(Expression::Constant(value)) if specifier.is_none() => Ok(Expression::Constant(value)),
            // A node of its own makes each use count towards the limit.
            Definition::Variable(value) if specifier.is_none() => {
                Ok(self.node(Node::Binary(Operator::Add, value, Expression::Constant(0))))
            }
            _ => Ok(self.node(Node::Symbol(id, specifier))),
        }
    }

    /// The functions with which compilers count a kernel's resources.
    fn function(&mut self, name: &str, cursor: &mut Cursor, depth: u32, at: usize) -> Result<Expression> {
        let mut arguments = Vec::new();
        while cursor.eat(if arguments.is_empty() { b'(' } else { b',' }) {
            arguments.push(self.operation(cursor, 0, depth + 1)?);
        }
        cursor.expect(b')')?;
        let max: Apply = |a, b| Some(a.max(b));
        let apply: Apply = match (name, arguments.len()) {
            ("max", _) => max,
            ("or", _) => |a, b| Some(a | b),
            ("alignto", 2) => |a, b| Some((a as u64).checked_next_multiple_of(b as u64)? as i64),
            ("totalnumvgprs", 2) if self.target.has(Feature::Accumulators) => |accumulators, vectors| {
                if accumulators == 0 { Some(vectors) } else { (vectors.checked_add(3)? & !3).checked_add(accumulators) }
            },
            ("totalnumvgprs", 2) => max,
            ("extrasgprs", 3) => {
                // The count is the largest that any one use calls for.
                for (index, argument) in arguments.iter_mut().enumerate() {
                    let count = reserved_scalar_registers(&self.target, std::array::from_fn(|used| used == index));
                    let if_used = Operator::Numeric(|used, count| Some(if used != 0 { count } else { 0 }));
                    *argument = self.binary(if_used, *argument, Expression::Constant(count.into()), at)?;
                }
                arguments.push(Expression::Constant(reserved_scalar_registers(&self.target, [false; 3]).into()));
                max
            }
            (_, count) => fail!(at, "there is no function `{name}` of {count} arguments"),
        };
        arguments[1..]
            .iter()
            .try_fold(arguments[0], |left, &right| self.binary(Operator::Numeric(apply), left, right, at))
    }

    pub fn node(&mut self, node: Node) -> Expression {
        self.nodes.push(node);
        Expression::Pending(self.nodes.len() as u32 - 1)
    }

    fn binary(&mut self, operator: Operator, left: Expression, right: Expression, at: usize) -> Result<Expression> {
        match (left, right) {
            (Expression::Constant(_), Expression::Constant(_)) => {
                let [left, right] = [left, right].map(|operand| self.known(operand).unwrap_or_default());
                self.combine(operator, left, right, at).map(|value| Expression::Constant(value.addend))
            }
            _ => Ok(self.node(Node::Binary(operator, left, right))),
        }
    }

    fn known(&self, expression: Expression) -> std::result::Result<Value, u32> {
        match expression {
            Expression::Constant(addend) => Ok(Value { addend, ..Value::default() }),
            Expression::Pending(node) => match self.nodes[node as usize] {
                Node::Known(value) => Ok(value),
                _ => Err(node),
            },
        }
    }

    pub fn place(&self, symbol: Option<SymbolId>) -> Option<Place> {
        match self[symbol?].definition {
            Definition::Label(place) => Some(place),
            _ => None,
        }
    }

    fn combine(&self, operator: Operator, left: Value, right: Value, at: usize) -> Result<Value> {
        let right = match operator {
            Operator::Add => right,
            Operator::Subtract => {
                Value { plus: right.minus, minus: right.plus, addend: right.addend.wrapping_neg(), ..right }
            }
            Operator::Numeric(apply) => {
                let result = apply(self.as_number(left, at)?, self.as_number(right, at)?);
                let addend = result.ok_or_else(|| Fault::new(at, "the expression divides by zero or overflows"))?;
                return Ok(Value { addend, ..Value::default() });
            }
        };
        let is_too_much = left.plus.and(right.plus).or(left.minus.and(right.minus)).is_some();
        ensure!(!is_too_much, at, "an expression can add only one address, and subtract one");
        let (plus, minus, addend) =
            (left.plus.or(right.plus), left.minus.or(right.minus), left.addend.wrapping_add(right.addend));
        let specifier = left.specifier.or(right.specifier);
        Ok(match (self.place(plus), self.place(minus)) {
            (Some(to), Some(from)) if to.section == from.section && specifier.is_none() => {
                Value { addend: addend.wrapping_add(to.offset as i64 - from.offset as i64), ..Value::default() }
            }
            _ => Value { plus, minus, addend, specifier },
        })
    }

    fn as_number(&self, value: Value, at: usize) -> Result<i64> {
        let mut symbols = [value.plus, value.minus].into_iter().flatten();
        match (value.number(), symbols.find(|&id| self[id].definition == Definition::Missing)) {
            (Some(number), _) => Ok(number),
            (_, Some(id)) => fail!(at, "`{}` is not defined at this point", self[id].name.escape_debug()),
            _ => fail!(at, "expected a number, but this is an address"),
        }
    }

    #[inline]
    pub fn number(&mut self, expression: Expression, at: usize) -> Result<i64> {
        match expression {
            Expression::Constant(number) => Ok(number),
            pending => self.evaluate(pending, at).and_then(|value| self.as_number(value, at)),
        }
    }

    /// Each node keeps its value, so it is evaluated once. This is for values that are needed now: one with an
    /// undefined symbol in it is either an error or, at the end of the input, final.
    pub fn evaluate(&mut self, expression: Expression, at: usize) -> Result<Value> {
        let mut path = Vec::new();
        let value = self.evaluate_along(&mut path, expression, at);
        // What has failed is reported once, and counts as zero from then on.
        path.into_iter().for_each(|(number, _)| self.nodes[number as usize] = Node::Known(Value::default()));
        value
    }

    /// `path` holds the nodes that wait for an operand, each with its number.
    fn evaluate_along(&mut self, path: &mut Vec<(u32, Node)>, expression: Expression, at: usize) -> Result<Value> {
        let mut found = self.known(expression);
        loop {
            match found {
                Err(number) => path.push((number, std::mem::replace(&mut self.nodes[number as usize], Node::Open))),
                Ok(value) => {
                    path.pop().into_iter().for_each(|(number, _)| self.nodes[number as usize] = Node::Known(value))
                }
            }
            let Some(&(_, node)) = path.last() else { return Ok(found.unwrap_or_default()) };
            found = match node {
                Node::Open => fail!(at, "a symbol is defined in terms of itself"),
                Node::Known(value) => Ok(value),
                Node::Symbol(id, specifier) => match self[id].definition {
                    Definition::Variable(inner) => {
                        self.known(inner).map(|value| Value { specifier: specifier.or(value.specifier), ..value })
                    }
                    _ => Ok(Value { plus: Some(id), specifier, ..Value::default() }),
                },
                Node::Binary(operator, left, right) => match (self.known(left), self.known(right)) {
                    (Ok(left), Ok(right)) => Ok(self.combine(operator, left, right, at)?),
                    (Err(operand), _) | (_, Err(operand)) => Err(operand),
                },
            };
        }
    }
}

#[inline]
pub fn within(value: i64, range: RangeInclusive<i64>, what: &str, at: usize) -> Result<i64> {
    ensure!(range.contains(&value), at, "{what} must be from {} to {}, not {value}", range.start(), range.end());
    Ok(value)
}

/// Checks that a value fits so many bytes, signed or unsigned.
#[inline]
pub fn fitting(value: i64, bytes: u32, at: usize) -> Result<i64> {
    let bits = 8 * bytes;
    ensure!(bits >= 64 || (-(1 << (bits - 1))..1 << bits).contains(&value), at, "{value} does not fit {bits} bits");
    Ok(value)
}
