//! Calling conventions, and the attributes of parameters, functions and calls.

use wavefold_ir::{self as ir, Function, ParamAttributes, Result, Type};

use super::Parser;
use crate::builder::Builder;

/// What the attributes of a parameter, an argument or a result say.
#[derive(Default)]
pub(super) struct Attributes {
    pub flags: ParamAttributes,
    pub align: Option<u32>,
    pub pointee: Option<Type>,
}

impl Parser<'_, '_> {
    /// Whether the convention, if there is one, is a kernel's.
    pub(super) fn calling_convention(&mut self) -> Result<bool> {
        let word = self.cursor.peek_word();
        let is_kernel = match word {
            b"amdgpu_kernel" | b"spir_kernel" => true,
            b"ccc" | b"fastcc" | b"coldcc" | b"spir_func" => false,
            _ if word.ends_with(b"cc")
                || [&b"amdgpu_"[..], b"ptx_", b"cc"].iter().any(|start| word.starts_with(start)) =>
            {
                return Err(self.cursor.unsupported("the calling convention ", word));
            }
            _ => return Ok(false),
        };
        self.cursor.advance(word.len());
        Ok(is_kernel)
    }

    #[inline(always)]
    pub(super) fn parameter_attributes(&mut self) -> Result<Attributes> {
        let mut found = Attributes::default();
        // Clang puts this on nearly every argument.
        self.cursor.eat_word(b"noundef");
        while matches!(self.cursor.peek(), b'a'..=b'z' | b'"') && self.parameter_attribute(&mut found)? {}
        Ok(found)
    }

    fn parameter_attribute(&mut self, found: &mut Attributes) -> Result<bool> {
        if self.cursor.peek() == b'"' {
            return self.attribute(None).map(|()| true);
        }
        let word = self.cursor.peek_word();
        let flag = match word {
            b"noalias" => ParamAttributes::NO_ALIAS,
            b"readonly" => ParamAttributes::READ_ONLY,
            b"writeonly" => ParamAttributes::WRITE_ONLY,
            b"readnone" => ParamAttributes::READ_NONE,
            b"inreg" => ParamAttributes::IN_REGISTER,
            b"byval" => ParamAttributes::BY_VALUE,
            b"byref" => ParamAttributes::BY_REFERENCE,
            b"align"
            | b"noundef"
            | b"range"
            | b"captures"
            | b"nocapture"
            | b"nonnull"
            | b"dereferenceable"
            | b"dereferenceable_or_null"
            | b"zeroext"
            | b"signext"
            | b"noext"
            | b"sret"
            | b"elementtype"
            | b"nofree"
            | b"nofreeobj"
            | b"returned"
            | b"immarg"
            | b"nofpclass"
            | b"writable"
            | b"initializes"
            | b"dead_on_unwind"
            | b"dead_on_return"
            | b"allocalign"
            | b"allocptr"
            | b"alignstack" => ParamAttributes::empty(),
            b"inalloca" | b"preallocated" | b"nest" | b"swiftself" | b"swiftasync" | b"swifterror" => {
                return Err(self.cursor.unsupported("the attribute ", word));
            }
            _ => return Ok(false),
        };
        self.cursor.advance(word.len());
        found.flags |= flag;
        if word == b"align" {
            let has_brackets = self.cursor.eat(b'(');
            found.align = Some(self.alignment()?);
            if has_brackets {
                self.cursor.expect(b')')?;
            }
        } else if flag.intersects(ParamAttributes::BY_VALUE | ParamAttributes::BY_REFERENCE) {
            self.cursor.expect(b'(')?;
            found.pointee = Some(self.sized_type()?);
            self.cursor.expect(b')')?;
        } else if self.cursor.peek() == b'(' {
            self.cursor.skip_brackets()?;
        }
        Ok(true)
    }

    /// Reads one function attribute, and adds it to `list`. What stands in parentheses is its value.
    pub(super) fn attribute(&mut self, list: Option<&mut ir::Attributes>) -> Result<()> {
        let is_string = self.cursor.peek() == b'"';
        let key = if is_string { self.cursor.string()? } else { self.cursor.word().into() };
        let value = if key.is_empty() && !is_string {
            return Err(self.cursor.expected("an attribute"));
        } else if self.cursor.eat(b'=') || *key == *b"align" {
            if is_string { self.cursor.string()? } else { self.cursor.word().into() }
        } else if self.cursor.peek() == b'(' {
            let rest = self.cursor.rest();
            self.cursor.skip_brackets()?;
            rest[1..].split(|&byte| byte == b')').next().unwrap_or_default().into()
        } else {
            Default::default()
        };
        if let Some(list) = list {
            Builder::add_attribute(list, self.builder.utf8(&key)?, self.builder.utf8(&value)?);
        }
        Ok(())
    }

    /// Steps over what follows `section`, `comdat` and the like.
    pub(super) fn skip_keyword_argument(&mut self) -> Result<()> {
        match self.cursor.peek() {
            b'"' => self.cursor.quoted().map(drop),
            b'(' => self.cursor.skip_brackets(),
            _ => Ok(()),
        }
    }

    /// Reads all that stands between a function's parameters and its body, or the end of its declaration.
    pub(super) fn function_attributes(&mut self, header: Option<&mut Function>, has_body: bool) -> Result<()> {
        let mut list = ir::Attributes::default();
        loop {
            match (self.cursor.peek(), self.cursor.peek_word()) {
                (b'#', _) => {
                    self.cursor.advance(1);
                    let group = self.cursor.unsigned()?;
                    if header.is_some() {
                        self.defer_group(group);
                    }
                }
                (b'!', _) if has_body => self.function_attachment()?,
                (_, b"define" | b"declare" | b"attributes" | b"target" | b"source_filename" | b"module") => break,
                (_, b"unnamed_addr" | b"local_unnamed_addr" | b"addrspace" | b"comdat" | b"section" | b"partition") => {
                    let takes_string = matches!(self.cursor.word(), b"section" | b"partition");
                    if takes_string || self.cursor.peek() == b'(' {
                        self.skip_keyword_argument()?;
                    }
                }
                (_, word @ (b"gc" | b"prefix" | b"prologue" | b"personality")) => {
                    return Err(self.cursor.unsupported("", word));
                }
                (b'a'..=b'z' | b'"', _) => self.attribute(header.is_some().then_some(&mut list))?,
                _ => break,
            }
        }
        if let Some(header) = header.filter(|_| !list.is_empty()) {
            header.attributes = list.into();
        }
        Ok(())
    }

    /// Steps over the attributes and operand bundles after a call's arguments.
    #[inline]
    pub(super) fn call_attributes(&mut self) -> Result<()> {
        loop {
            match self.cursor.peek() {
                b'#' if self.cursor.peek_at(1).is_ascii_digit() => drop(self.cursor.marked_text()?),
                b'[' => self.cursor.skip_brackets()?,
                b'a'..=b'z' | b'"' if !self.cursor.starts_line() && self.is_call_attribute() => self.attribute(None)?,
                _ => return Ok(()),
            }
        }
    }

    /// Tells an attribute from an instruction that follows on the same line.
    fn is_call_attribute(&self) -> bool {
        let word = self.cursor.peek_word();
        word.is_empty()
            || word.starts_with(b"no") && word != b"notail"
            || matches!(
                word,
                b"convergent"
                    | b"memory"
                    | b"readnone"
                    | b"readonly"
                    | b"writeonly"
                    | b"argmemonly"
                    | b"alwaysinline"
                    | b"builtin"
                    | b"cold"
                    | b"hot"
                    | b"willreturn"
                    | b"speculatable"
                    | b"strictfp"
                    | b"mustprogress"
            )
    }
}
