//! The input of the nom parsers, and the tokens that they share.
//!
//! There is no lexer: in fixed form only the parser knows where a keyword ends. Every token skips
//! the blanks after it, so a cursor always rests on a token.

use std::cell::{Cell, RefCell};

use bstr::ByteSlice;
use nom::combinator::{cut, opt};
use nom::multi::separated_list1;
use nom::sequence::{delimited, preceded};
use nom::{IResult, Parser};
use rustc_hash::FxHashMap;

use super::ast::{Label, Name};
use crate::diagnostic::Diagnostic;
use crate::source::{Form, Line, Span, is_name_byte};

const MAX_NESTING: u32 = 200;

/// The first occurrence of each spelling in a file.
pub type Names = RefCell<FxHashMap<Box<[u8]>, Name>>;

/// One line being parsed, and the best explanation so far of why it may not parse.
pub struct Scan<'a> {
    line: &'a Line,
    names: &'a Names,
    /// The furthest offset at which a token was missed, and that token.
    expected: Cell<(usize, Expected)>,
    refusal: RefCell<Option<Diagnostic>>,
}

#[derive(Clone, Copy)]
pub enum Expected {
    Token(&'static str),
    Thing(&'static str),
}

/// The parsers' error. What went wrong is in the [`Scan`].
#[derive(Debug)]
pub struct Mismatch;

pub type Parsed<'a, T> = IResult<Cursor<'a>, T, Mismatch>;

/// A nom parser of part of a line.
pub trait Rule<'a, T>: Parser<Cursor<'a>, Output = T, Error = Mismatch> {}
impl<'a, T, P: Parser<Cursor<'a>, Output = T, Error = Mismatch>> Rule<'a, T> for P {}

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    scan: &'a Scan<'a>,
    pub rest: &'a [u8],
    depth: u32,
}

impl<'a> Scan<'a> {
    pub fn new(line: &'a Line, names: &'a Names) -> Self {
        let expected = Cell::new((0, Expected::Thing("a statement")));
        Self { line, names, expected, refusal: RefCell::new(None) }
    }

    pub fn start(&'a self) -> Cursor<'a> {
        Cursor { scan: self, rest: self.line.text.trim_ascii_start(), depth: 0 }
    }

    /// Why the line did not parse.
    pub fn diagnostic(&self) -> Diagnostic {
        if let Some(refusal) = self.refusal.take() {
            return refusal;
        }
        let (at, expected) = self.expected.get();
        let rest = self.line.text[at..].trim_ascii();
        let length = rest.iter().take_while(|&&byte| is_name_byte(byte)).count().max(1);
        let found = match rest.get(..length) {
            Some(token) => {
                format!("`{}`", token.escape_ascii()).replace("\\'", "'").replace("\\\"", "\"")
            }
            None => "the end of the statement".to_owned(),
        };
        let message = match expected {
            Expected::Token(token) => format!("expected `{token}`, found {found}"),
            Expected::Thing(thing) => format!("expected {thing}, found {found}"),
        };
        let at = at.min(self.line.text.trim_ascii_end().len());
        Diagnostic::error("syntax", self.line.span(at, at + length), message)
    }
}

impl<'a> Cursor<'a> {
    fn offset(self) -> usize {
        self.scan.line.text.len() - self.rest.len()
    }

    pub fn is_fixed(self) -> bool {
        self.scan.line.form == Form::Fixed
    }

    pub fn peek(self) -> u8 {
        self.rest.first().copied().unwrap_or(0)
    }

    pub fn at(self, token: &str) -> bool {
        self.rest.starts_with(token.as_bytes())
    }

    pub fn at_name(self) -> bool {
        // CUDA has names such as `__shfl`.
        self.peek().is_ascii_alphabetic() || self.peek() == b'_'
    }

    /// The next `length` bytes as a name.
    pub fn name_of(self, length: usize) -> Name {
        let (text, start) = (&self.rest[..length], self.offset());
        let span = self.scan.line.span(start, start + length);
        let mut names = self.scan.names.borrow_mut();
        if let Some(first) = names.get(text) {
            return first.at(span);
        }
        names.entry(text.into()).or_insert(Name::new(&text.to_str_lossy(), span)).clone()
    }

    /// Moves past `length` bytes and the blanks after them.
    pub fn skip(self, length: usize) -> Self {
        Self { rest: self.rest[length..].trim_ascii_start(), ..self }
    }

    pub fn count(self, test: impl Fn(u8) -> bool) -> usize {
        self.rest.iter().take_while(|&&byte| test(byte)).count()
    }

    /// Moves past `token`, if it is next.
    pub fn eat(self, token: &str) -> Option<Self> {
        self.at(token).then(|| self.skip(token.len()))
    }

    /// Moves past `words`, which are in lower case. Blanks between them are optional.
    pub fn eat_prefix(mut self, words: &str) -> Option<Self> {
        for letter in words.bytes() {
            self.rest = match self.rest {
                rest if letter == b' ' => rest.trim_ascii_start(),
                [first, rest @ ..] if first.to_ascii_lowercase() == letter => rest,
                _ => return None,
            };
        }
        Some(self)
    }

    /// Like `eat_prefix`, but in free form the keyword must not run on into a name.
    pub fn eat_keyword(self, words: &str) -> Option<Self> {
        let after = self.eat_prefix(words)?;
        let runs_on = after.peek().is_ascii_alphabetic() || after.peek() == b'_';
        (self.is_fixed() || !runs_on).then(|| after.skip(0))
    }

    /// The value of the first keyword of `table` that is next.
    pub fn eat_any<T: Clone>(self, table: &[(&str, T)]) -> Option<(Self, T)> {
        table.iter().find_map(|(words, value)| Some((self.eat_keyword(words)?, value.clone())))
    }

    /// From here up to `end`.
    pub fn span_to(self, end: Self) -> Span {
        let text = &self.rest[..self.rest.len() - end.rest.len()];
        self.scan.line.span(self.offset(), self.offset() + text.trim_ascii_end().len())
    }

    /// From here to the end of the line.
    pub fn span_of_rest(self) -> Span {
        self.span_to(self.skip(self.rest.len()))
    }

    pub fn miss<T>(self, expected: Expected) -> Parsed<'a, T> {
        if self.offset() >= self.scan.expected.get().0 {
            self.scan.expected.set((self.offset(), expected));
        }
        Err(nom::Err::Error(Mismatch))
    }

    pub fn expected<T>(self, thing: &'static str) -> Parsed<'a, T> {
        self.miss(Expected::Thing(thing))
    }

    /// Gives up on the line with a message of its own.
    pub fn refuse<T>(self, diagnostic: Diagnostic) -> Parsed<'a, T> {
        self.scan.refusal.replace(Some(diagnostic));
        Err(nom::Err::Failure(Mismatch))
    }

    pub fn unsupported<T>(self, construct: &str) -> Parsed<'a, T> {
        self.refuse(Diagnostic::unsupported(self.span_of_rest(), construct))
    }

    /// Runs a rule that can contain itself.
    pub fn nested<T>(self, rule: impl FnOnce(Self) -> Parsed<'a, T>) -> Parsed<'a, T> {
        if self.depth >= MAX_NESTING {
            let message = format!("this statement nests more than {MAX_NESTING} deep");
            return self.refuse(Diagnostic::error("limit", self.span_of_rest(), message));
        }
        let (after, value) = rule(Self { depth: self.depth + 1, ..self })?;
        Ok((Self { depth: self.depth, ..after }, value))
    }

    /// The bytes from here on that are outside brackets and quotes, with their offsets, up to a
    /// bracket that closes an earlier one. The outermost brackets count as outside.
    pub fn top_level(self) -> impl Iterator<Item = (usize, u8)> + use<'a> {
        let (text, mut at, mut depth) = (self.rest, 0, 0);
        std::iter::from_fn(move || {
            loop {
                let (here, byte) = (at, *text.get(at)?);
                let outside = depth == 0;
                at += 1;
                match byte {
                    b'\'' | b'"' => at += text[at..].find_byte(byte)? + 1,
                    b'(' | b'[' => depth += 1,
                    b')' | b']' if outside => return None,
                    b')' | b']' => depth -= 1,
                    b'0'..=b'9' if here > 0 && b"(,/=* ".contains(&text[here - 1]) => {
                        at = here + hollerith(&text[here..]).map_or(1, |(_, end)| end);
                    }
                    _ => {}
                }
                if outside || depth == 0 {
                    return Some((here, byte));
                }
            }
        })
    }

    /// Moves past the bracket that is next and all that it encloses.
    pub fn skip_brackets(self) -> Option<Self> {
        self.top_level().nth(1).map(|(end, _)| self.skip(end + 1))
    }
}

/// Where the characters of the Hollerith constant that starts `text` begin and end.
pub fn hollerith(text: &[u8]) -> Option<(usize, usize)> {
    let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    text.get(digits).filter(|letter| letter.eq_ignore_ascii_case(&b'h'))?;
    let length: u16 = text[..digits].to_str().ok()?.parse().ok()?;
    let end = digits + 1 + usize::from(length);
    (end <= text.len()).then_some((digits + 1, end))
}

pub fn symbol<'a>(token: &'static str) -> impl Fn(Cursor<'a>) -> Parsed<'a, ()> + Copy {
    move |input| match input.eat(token) {
        Some(after) => Ok((after, ())),
        None => input.miss(Expected::Token(token)),
    }
}

pub fn keyword<'a>(words: &'static str) -> impl Fn(Cursor<'a>) -> Parsed<'a, ()> + Copy {
    move |input| match input.eat_keyword(words) {
        Some(after) => Ok((after, ())),
        None => input.miss(Expected::Token(words)),
    }
}

/// One of the keywords of `table`, which are `what` to the user.
pub fn one_of<'a, T: Clone>(
    what: &'static str,
    table: &[(&str, T)],
) -> impl Fn(Cursor<'a>) -> Parsed<'a, T> {
    move |input| input.eat_any(table).map_or_else(|| input.expected(what), Ok)
}

pub fn end_of_line(input: Cursor) -> Parsed<()> {
    if input.rest.is_empty() { Ok((input, ())) } else { input.expected("the end of the statement") }
}

/// The `=` of a keyword or an assignment, but not the start of `==` or `=>`.
pub fn equals(input: Cursor) -> Parsed<()> {
    if input.at("==") || input.at("=>") {
        return input.miss(Expected::Token("="));
    }
    symbol("=")(input)
}

/// Moves past a name without building it.
pub fn skip_name(input: Cursor) -> Option<Cursor> {
    input.at_name().then(|| input.skip(input.count(is_name_byte)))
}

pub fn name(input: Cursor) -> Parsed<Name> {
    if !input.at_name() {
        return input.expected("a name");
    }
    let length = input.count(is_name_byte);
    Ok((input.skip(length), input.name_of(length)))
}

pub fn label(input: Cursor) -> Parsed<Label> {
    let digits = input.count(|byte| byte.is_ascii_digit());
    let Ok(value) = input.rest[..digits].to_str_lossy().parse() else {
        return input.expected("a label");
    };
    let after = input.skip(digits);
    Ok((after, Label { value, span: input.span_to(after) }))
}

pub fn parenthesised<'a, T>(inside: impl Rule<'a, T>) -> impl Rule<'a, T> {
    delimited(symbol("("), inside, symbol(")"))
}

/// One or more, separated by commas.
pub fn list<'a, T>(item: impl Rule<'a, T>) -> impl Rule<'a, Vec<T>> {
    // Most lists are short, and a tree's spare capacity would double its size.
    separated_list1(symbol(","), item).map(|items| items.into_boxed_slice().into_vec())
}

/// Zero or more, separated by commas.
pub fn optional_list<'a, T>(item: impl Rule<'a, T>) -> impl Rule<'a, Vec<T>> {
    opt(list(item)).map(Option::unwrap_or_default)
}

/// `value`, if `token` is there to announce it.
pub fn after<'a, T>(token: &'static str, value: impl Rule<'a, T>) -> impl Rule<'a, Option<T>> {
    opt(preceded(symbol(token), cut(value)))
}

/// Moves past `token` if it is there.
pub fn optional<'a>(token: &'static str) -> impl Fn(Cursor<'a>) -> Parsed<'a, ()> + Copy {
    move |input| Ok((input.eat(token).unwrap_or(input), ()))
}

impl nom::error::ParseError<Cursor<'_>> for Mismatch {
    fn from_error_kind(_: Cursor, _: nom::error::ErrorKind) -> Self {
        Self
    }

    fn append(_: Cursor, _: nom::error::ErrorKind, other: Self) -> Self {
        other
    }
}

impl<'a> nom::Input for Cursor<'a> {
    type Item = u8;
    type Iter = <&'a [u8] as nom::Input>::Iter;
    type IterIndices = <&'a [u8] as nom::Input>::IterIndices;

    fn input_len(&self) -> usize {
        self.rest.len()
    }

    fn take(&self, index: usize) -> Self {
        Self { rest: &self.rest[..index], ..*self }
    }

    fn take_from(&self, index: usize) -> Self {
        Self { rest: &self.rest[index..], ..*self }
    }

    fn take_split(&self, index: usize) -> (Self, Self) {
        (self.take_from(index), self.take(index))
    }

    fn position<P: Fn(u8) -> bool>(&self, predicate: P) -> Option<usize> {
        self.rest.position(predicate)
    }

    fn iter_elements(&self) -> Self::Iter {
        self.rest.iter_elements()
    }

    fn iter_indices(&self) -> Self::IterIndices {
        self.rest.iter_indices()
    }

    fn slice_index(&self, count: usize) -> Result<usize, nom::Needed> {
        self.rest.slice_index(count)
    }
}
