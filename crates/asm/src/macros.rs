//! Macros, repetition and conditional assembly, which all work on text.

use std::rc::Rc;

use crate::assembler::Assembler;
use crate::cursor::Cursor;
use crate::error::{Fault, Result, ensure, fail};
use crate::source::{Line, MAX_EXPANDED_BYTES, Text};

const REPEATERS: [&str; 4] = [".rept", ".rep", ".irp", ".irpc"];
const MAX_PARAMETERS: usize = 256;

#[derive(Clone, Default)]
struct Parameter {
    name: String,
    value: String,
    is_required: bool,
    takes_the_rest: bool,
}

pub struct Macro {
    parameters: Vec<Parameter>,
    body: Text,
}

/// An open `.if`.
pub struct Condition {
    pub line: Line,
    is_active: bool,
    /// Whether no later branch can be active.
    is_settled: bool,
    has_else: bool,
    /// The depth of the text that it is in.
    depth: usize,
}

impl Assembler<'_> {
    #[inline]
    pub fn is_skipping(&self) -> bool {
        self.conditions.last().is_some_and(|condition| !condition.is_active)
    }

    /// Handles a conditional directive, and says whether `name` is one.
    pub fn conditional(&mut self, name: &str, cursor: &mut Cursor, line: &Line, at: usize) -> Result<bool> {
        let test = match name {
            ".endif" => {
                return self.conditions.pop().map(|_| true).ok_or_else(|| Fault::new(at, "`.endif` has no `.if`"));
            }
            ".else" | ".elseif" => {
                let Some(condition) = self.conditions.last_mut() else { fail!(at, "`{name}` has no `.if`") };
                ensure!(!condition.has_else, at, "`{name}` comes after `.else`");
                (condition.is_active, condition.has_else) = (false, name == ".else");
                if name == ".else" { "else" } else { "" }
            }
            _ => {
                let Some(test) = name.strip_prefix(".if") else { return Ok(false) };
                let (is_settled, depth) = (self.is_skipping(), self.source.depth());
                self.conditions.push(Condition {
                    line: line.clone(),
                    is_active: false,
                    is_settled,
                    has_else: false,
                    depth,
                });
                test
            }
        };
        let innermost = self.conditions.len() - 1;
        if !self.conditions[innermost].is_settled {
            // After an error in the test, no branch is taken.
            let outcome = self.test(test, cursor, at).and_then(|holds| cursor.expect_end().map(|()| holds));
            self.conditions[innermost].is_settled = !matches!(outcome, Ok(false));
            self.conditions[innermost].is_active = outcome?;
        }
        Ok(true)
    }

    fn test(&mut self, test: &str, cursor: &mut Cursor, at: usize) -> Result<bool> {
        Ok(match test {
            "else" => true,
            "def" | "ndef" | "notdef" => self.symbols.is_defined(&cursor.name()?) == (test == "def"),
            "b" | "nb" => rest_of_line(cursor).is_empty() == (test == "b"),
            "c" | "nc" | "eqs" | "nes" => {
                let Some((left, right)) = rest_of_line(cursor).split_once(',') else {
                    fail!(at, "expected two texts and a comma")
                };
                (left.trim() == right.trim()) == matches!(test, "c" | "eqs")
            }
            "" | "ne" => self.symbols.integer(cursor)? != 0,
            "eq" => self.symbols.integer(cursor)? == 0,
            "gt" => self.symbols.integer(cursor)? > 0,
            "ge" => self.symbols.integer(cursor)? >= 0,
            "lt" => self.symbols.integer(cursor)? < 0,
            "le" => self.symbols.integer(cursor)? <= 0,
            _ => fail!(at, "unknown directive `.if{test}`"),
        })
    }

    pub fn define_macro(&mut self, cursor: &mut Cursor, line: &Line) -> Result<()> {
        let body = self.source.body(line, &[".macro"], &[".endm", ".endmacro"])?;
        let (at, name) = (cursor.position(), cursor.expect_word("the macro's name")?);
        let mut parameters = Vec::new();
        while !cursor.is_at_end() {
            ensure!(parameters.len() < MAX_PARAMETERS, at, "a macro can have at most {MAX_PARAMETERS} parameters");
            cursor.eat(b',');
            let mut parameter = Parameter { name: cursor.expect_word("a parameter")?.into(), ..Parameter::default() };
            if cursor.eat(b':') {
                parameter.is_required = cursor.eat_text("req");
                parameter.takes_the_rest = cursor.eat_text("vararg");
            }
            if cursor.eat(b'=') {
                parameter.value = argument(cursor)?;
            }
            parameters.push(parameter);
        }
        ensure!(!self.macros.contains_key(name), at, "the macro `{name}` is already defined");
        self.macros.insert(name.into(), Rc::new(Macro { parameters, body }));
        Ok(())
    }

    pub fn expand_macro(&mut self, definition: &Macro, cursor: &mut Cursor, line: &Line, at: usize) -> Result<()> {
        let (mut parameters, mut next) = (definition.parameters.clone(), 0);
        let bytes = parameters.iter().map(|parameter| parameter.name.len() + parameter.value.len()).sum::<usize>();
        self.source.charge(bytes, 2 * parameters.len(), at)?;
        while !cursor.is_at_end() {
            let mut ahead = *cursor;
            let keyword = ahead.word().filter(|_| ahead.eat(b'=') && !ahead.rest().starts_with('='));
            if let Some(index) = parameters.iter().position(|parameter| Some(&*parameter.name) == keyword) {
                (next, *cursor) = (index, ahead);
            }
            let Some(parameter) = parameters.get_mut(next) else {
                fail!(cursor.position(), "the macro has only {next} parameters")
            };
            let value =
                if parameter.takes_the_rest { rest_of_line(cursor).into() } else { self.macro_argument(cursor)? };
            if !value.is_empty() {
                parameter.value = value;
            }
            cursor.eat(b',');
            next += 1;
        }
        if let Some(missing) = parameters.iter().find(|parameter| parameter.is_required && parameter.value.is_empty()) {
            fail!(at, "the macro needs a value for `{}`", missing.name);
        }
        let text = Text { user: Some(line.clone()), ..self.substitute(&definition.body, &parameters, at)? };
        self.expansions += 1;
        self.source.push(text, 1, at)
    }

    /// After `.altmacro`, `%EXPRESSION` stands for its value and `<TEXT>` for the text.
    fn macro_argument(&mut self, cursor: &mut Cursor) -> Result<String> {
        let at = cursor.position();
        if self.has_alternate_macros && cursor.eat(b'%') {
            return self.symbols.integer(cursor).map(|value| value.to_string());
        }
        if self.has_alternate_macros && cursor.eat(b'<') {
            let Some((text, _)) = cursor.rest().split_once('>') else { fail!(at, "this `<` has no `>`") };
            cursor.advance(text.len() + 1);
            return Ok(text.into());
        }
        argument(cursor)
    }

    pub fn exit_macro(&mut self, line: &Line, at: usize) -> Result<()> {
        ensure!(
            line.text.user.as_ref().is_some_and(|user| self.source.leave_macro(user)),
            at,
            "`.exitm` is not in a macro"
        );
        let depth = self.source.depth();
        self.conditions.retain(|condition| condition.depth <= depth);
        Ok(())
    }

    /// `.rept`, `.irp` and `.irpc`.
    pub fn repeat(&mut self, name: &str, cursor: &mut Cursor, line: &Line, at: usize) -> Result<()> {
        let body = self.source.body(line, &REPEATERS, &[".endr"])?;
        if name.starts_with(".rep") {
            let count = self.symbols.integer_in(cursor, 0..=u32::MAX.into(), "the count")?;
            return self.source.push(body, count as usize, at);
        }
        let variable = cursor.expect_word("a name")?;
        let mut values = Vec::new();
        while !cursor.is_at_end() {
            cursor.eat(b',');
            self.source.charge(0, 2, at)?;
            values.push(self.macro_argument(cursor)?);
        }
        if name == ".irpc" {
            let text = values.concat();
            self.source.charge(0, 2 * text.len(), at)?;
            values = text.chars().map(String::from).collect();
        }
        // The copies are read as one text, so only the first has its true line numbers.
        let mut content = String::new();
        for value in values {
            content += &self
                .substitute(&body, &[Parameter { name: variable.into(), value, ..Parameter::default() }], at)?
                .content;
            if content.len() > MAX_EXPANDED_BYTES {
                break;
            }
        }
        self.source.push(Text { content, ..body }, 1, at)
    }

    /// Fills in `\name`, `\@` and `\()`. It stops once the text is too long to be read anyway.
    fn substitute(&mut self, body: &Text, parameters: &[Parameter], at: usize) -> Result<Text> {
        let (mut content, mut rest) = (String::with_capacity(body.content.len()), &*body.content);
        while let Some((before, after)) = rest.split_once('\\').filter(|_| content.len() <= MAX_EXPANDED_BYTES) {
            content += before;
            let name = Cursor::new(after).run();
            self.source.charge(1 + name.len() + parameters.len(), 0, at)?;
            let (value, length) = match parameters.iter().find(|parameter| parameter.name == name) {
                Some(parameter) => (&*parameter.value, name.len()),
                None if after.starts_with('@') => (&*self.expansions.to_string(), 1),
                None if after.starts_with("()") => ("", 2),
                None => ("\\", 0),
            };
            content += value;
            rest = &after[length..];
        }
        Ok(Text {
            content: content + rest,
            path: body.path.clone(),
            first_line: body.first_line,
            user: body.user.clone(),
        })
    }
}

/// What is left of a line, without its comment.
fn rest_of_line<'a>(cursor: &mut Cursor<'a>) -> &'a str {
    cursor.position();
    let rest = cursor.rest();
    while !cursor.is_at_end() {
        skip_token(cursor);
    }
    rest[..rest.len() - cursor.rest().len()].trim_end()
}

/// Passes over a string or one character.
fn skip_token(cursor: &mut Cursor) {
    let (rest, mut ahead) = (cursor.rest(), *cursor);
    match rest.starts_with('"').then(|| ahead.string()) {
        Some(Ok(_)) => *cursor = ahead,
        Some(Err(_)) => cursor.advance(rest.len()),
        None => cursor.advance(rest.ceil_char_boundary(1)),
    }
}

/// One argument of a macro. It ends at a comma, or at a blank that is not beside an operator, outside brackets.
fn argument(cursor: &mut Cursor) -> Result<String> {
    let is_operator = |byte: u8| b"+-~/*=|^&!<>%".contains(&byte);
    let (start, rest) = (cursor.position(), cursor.rest());
    let (mut depth, mut length) = (0, 0);
    while let Some(byte) = cursor.peek() {
        let is_after_blank = cursor.position() > start + length;
        let is_joined = is_operator(byte) || length > 0 && is_operator(rest.as_bytes()[length - 1]);
        if depth <= 0 && (byte == b',' || is_after_blank && !is_joined) {
            break;
        }
        depth += i32::from(matches!(byte, b'(' | b'[')) - i32::from(matches!(byte, b')' | b']'));
        skip_token(cursor);
        length = rest.len() - cursor.rest().len();
    }
    ensure!(depth <= 0, start, "the argument opens a bracket that it does not close");
    let text = &rest[..length];
    Ok(text.strip_prefix('"').and_then(|text| text.strip_suffix('"')).unwrap_or(text).into())
}
