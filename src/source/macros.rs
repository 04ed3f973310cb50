//! Macro definitions and their expansion.
//!
//! This is cpp as Fortran compilers run it: `//` is an operator, a quote ends with its line, and
//! `!` starts a comment. Both gfortran's `/**/` and nvfortran's `##` and `#` work.

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use super::Span;

const MAX_DEPTH: usize = 200;
/// The most text that the macros of one line may produce, intermediate results included.
const MAX_WORK: usize = 1 << 20;

struct Macro {
    parameters: Option<Vec<Vec<u8>>>,
    body: Vec<u8>,
    definition: Option<Span>,
}

#[derive(Default)]
pub struct Macros {
    table: FxHashMap<Vec<u8>, Macro>,
    /// A bit for each ASCII letter that a macro has started with, which spares most look-ups.
    initials: u128,
}

pub enum Failure {
    /// The arguments of this macro go on past the end of the line.
    Unclosed(String),
    Invalid(String),
}

/// A line on which at least one macro was replaced.
pub struct Expanded {
    pub text: Vec<u8>,
    pub first_definition: Option<Span>,
}

/// What `__FILE__` and `__LINE__` stand for, and how to read `!`.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub path: &'a str,
    pub line: u32,
    /// In `#if`, where `!` is an operator and `defined` shields a name.
    pub condition: bool,
}

/// The length of the identifier or number that starts `text`.
pub fn word_length(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count()
}

/// The length of the quoted text that starts `text`, or all of it if the quote stays open.
pub fn quoted_length(text: &[u8]) -> usize {
    text[1..].find_byte(text[0]).map_or(text.len(), |end| end + 2)
}

impl Macros {
    /// Takes what follows `#define`.
    pub fn define(&mut self, text: &[u8], definition: Option<Span>) -> Result<(), String> {
        let (name, mut body) = text.split_at(word_length(text));
        if name.first().is_none_or(u8::is_ascii_digit) {
            return Err("expected the name of a macro".into());
        }
        let mut parameters = None;
        if let Some(rest) = body.strip_prefix(b"(") {
            let (list, rest) =
                rest.split_once_str(")").ok_or("expected `)` after the macro's parameters")?;
            let names = list.split_str(",").map(<[u8]>::trim_ascii).filter(|name| !name.is_empty());
            let spell =
                |name: &[u8]| if name == b"..." { b"__VA_ARGS__".into() } else { name.into() };
            parameters = Some(names.map(spell).collect());
            body = rest;
        }
        let body = body.trim_ascii().to_vec();
        self.initials |= 1 << name[0];
        self.table.insert(name.to_vec(), Macro { parameters, body, definition });
        Ok(())
    }

    pub fn undefine(&mut self, name: &[u8]) {
        self.table.remove(name);
    }

    pub fn is_defined(&self, name: &[u8]) -> bool {
        self.table.contains_key(name) || name == b"__FILE__" || name == b"__LINE__"
    }

    /// Whether any word of `text`, even in a literal or a comment, is the name of a macro.
    fn may_occur_in(&self, text: &[u8]) -> bool {
        let initials = self.initials | 1 << b'_';
        text.iter().enumerate().any(|(at, &byte)| {
            byte.is_ascii()
                && initials >> byte & 1 == 1
                && (at == 0 || word_length(&text[at - 1..at]) == 0)
                && self.is_defined(&text[at..at + word_length(&text[at..])])
        })
    }

    /// Expands `text` from byte `start` on; `None` if it holds no macro.
    pub fn expand(
        &self,
        text: &[u8],
        start: usize,
        place: Place,
    ) -> Result<Option<Expanded>, Failure> {
        if !self.may_occur_in(&text[start..]) {
            return Ok(None);
        }
        let mut expansion =
            Expansion { macros: self, place, active: Vec::new(), depth: 0, work: 0, first: None };
        let mut out = text[..start].to_vec();
        expansion.scan(&text[start..], &mut out)?;
        Ok(expansion.first.map(|first_definition| Expanded { text: out, first_definition }))
    }
}

struct Expansion<'a> {
    macros: &'a Macros,
    place: Place<'a>,
    /// Macros being replaced, which do not expand again.
    active: Vec<&'a [u8]>,
    depth: usize,
    work: usize,
    first: Option<Option<Span>>,
}

impl<'a> Expansion<'a> {
    fn scan(&mut self, mut text: &[u8], out: &mut Vec<u8>) -> Result<(), Failure> {
        let mut shielded = false;
        while let Some(&byte) = text.first() {
            let length = match byte {
                b'\'' | b'"' => quoted_length(text),
                b'!' if !self.place.condition && !text.starts_with(b"!$") => text.len(),
                _ => word_length(text).max(1),
            };
            let (token, rest) = text.split_at(length);
            text = rest;
            let is_name = byte.is_ascii_alphabetic() || byte == b'_';
            if is_name
                && !std::mem::replace(&mut shielded, self.place.condition && token == b"defined")
            {
                text = self.name(token, rest, out)?;
            } else {
                out.extend(token);
            }
        }
        Ok(())
    }

    /// Writes `name` or its replacement, and gives the text after any arguments.
    fn name<'t>(
        &mut self,
        name: &[u8],
        rest: &'t [u8],
        out: &mut Vec<u8>,
    ) -> Result<&'t [u8], Failure> {
        let found = self.macros.table.get_key_value(name).filter(|_| !self.active.contains(&name));
        let Some((name, definition)) = found else {
            match name {
                b"__LINE__" => out.extend(self.place.line.to_string().bytes()),
                b"__FILE__" => {
                    out.extend(format!("\"{}\"", self.place.path.replace('"', "\"\"")).bytes())
                }
                _ => {
                    out.extend(name);
                    return Ok(rest);
                }
            }
            self.first.get_or_insert(None);
            return Ok(rest);
        };
        if definition.parameters.is_some() && !rest.trim_ascii_start().starts_with(b"(") {
            out.extend(name);
            return Ok(rest);
        }
        self.first.get_or_insert(definition.definition);
        self.depth += 1;
        self.charge(name, 1)?;
        let (arguments, mut rest) = match &definition.parameters {
            Some(parameters) => arguments(name, parameters, rest.trim_ascii_start())?,
            None => (Vec::new(), rest),
        };
        let body = self.substitute(name, definition, &arguments)?;
        let start = out.len();
        self.active.push(name);
        self.scan(&body, out)?;
        // A replacement may end in the name of a macro whose arguments follow it.
        let tail = out[start..].iter().rev().take_while(|byte| word_length(&[**byte]) == 1).count();
        if tail > 0 && rest.trim_ascii_start().starts_with(b"(") {
            let last = out.split_off(out.len() - tail);
            rest = self.name(&last, rest, out)?;
        }
        self.active.pop();
        self.depth -= 1;
        Ok(rest)
    }

    fn charge(&mut self, name: &[u8], bytes: usize) -> Result<(), Failure> {
        self.work += bytes;
        let limit = if self.depth > MAX_DEPTH {
            format!("nests more than {MAX_DEPTH} deep")
        } else if self.work > MAX_WORK {
            format!("is longer than {MAX_WORK} bytes")
        } else {
            return Ok(());
        };
        Err(Failure::Invalid(format!("the expansion of `{}` {limit}", name.as_bstr())))
    }

    /// The body with its parameters replaced. As in gfortran, that happens inside quotes too.
    fn substitute(
        &mut self,
        name: &[u8],
        definition: &Macro,
        arguments: &[&[u8]],
    ) -> Result<Vec<u8>, Failure> {
        let parameters = definition.parameters.as_deref().unwrap_or_default();
        let argument = |word: &[u8]| Some(arguments[parameters.iter().position(|p| p == word)?]);
        let (mut text, mut out) = (&definition.body[..], Vec::new());
        let (mut quote, mut pasting) = (None, false);
        while let Some(&byte) = text.first() {
            let before = out.len();
            let (token, mut rest) = text.split_at(word_length(text).max(1));
            let pasted = std::mem::take(&mut pasting);
            if quote.is_none() && text.starts_with(b"/**/") {
                rest = &text[4..];
            } else if quote.is_none() && text.starts_with(b"##") {
                out.truncate(out.trim_ascii_end().len());
                rest = text[2..].trim_ascii_start();
                pasting = true;
            } else if let Some(value) = (quote.is_none() && byte == b'#')
                .then(|| argument(&rest[..word_length(rest)]))
                .flatten()
            {
                out.extend([b"\"", &value.replace("\"", "\"\"")[..], b"\""].concat());
                rest = &rest[word_length(rest)..];
            } else if let Some(value) = argument(token) {
                if quote.is_some() || pasted || rest.trim_ascii_start().starts_with(b"##") {
                    out.extend(value);
                } else {
                    self.scan(value, &mut out)?;
                }
            } else {
                match quote {
                    None if byte == b'\'' || byte == b'"' => quote = Some(byte),
                    Some(open) if open == byte => quote = None,
                    _ => {}
                }
                out.extend(token);
            }
            self.charge(name, out.len().saturating_sub(before))?;
            text = rest;
        }
        Ok(out)
    }
}

/// Splits `(a, b) rest`.
fn arguments<'t>(
    name: &[u8],
    parameters: &[Vec<u8>],
    text: &'t [u8],
) -> Result<(Vec<&'t [u8]>, &'t [u8]), Failure> {
    let variadic = parameters.last().is_some_and(|last| last == b"__VA_ARGS__");
    let (mut found, mut start, mut at, mut depth) = (Vec::new(), 1, 1, 0);
    loop {
        match text.get(at) {
            None => return Err(Failure::Unclosed(name.as_bstr().to_string())),
            Some(b'\'' | b'"') => at += quoted_length(&text[at..]) - 1,
            Some(b'(' | b'[') => depth += 1,
            Some(b')') if depth == 0 => break,
            Some(b')' | b']') => depth -= 1,
            Some(b',') if depth == 0 && !(variadic && found.len() + 1 == parameters.len()) => {
                found.push(text[start..at].trim_ascii());
                start = at + 1;
            }
            Some(_) => {}
        }
        at += 1;
    }
    let last = text[start..at].trim_ascii();
    if !(parameters.is_empty() && found.is_empty() && last.is_empty()) {
        found.push(last);
    }
    if variadic && found.len() + 1 == parameters.len() {
        found.push(b"");
    }
    if found.len() != parameters.len() {
        return Err(Failure::Invalid(format!(
            "macro `{}` takes {} arguments but is given {}",
            name.as_bstr(),
            parameters.len(),
            found.len()
        )));
    }
    Ok((found, &text[at + 1..]))
}
