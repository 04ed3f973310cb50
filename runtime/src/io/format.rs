//! FORMAT specifications: their parser, and the walk through one.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::error::{BAD_FORMAT, Outcome, error};
use super::real::Rounding;

/// No width, count or position may be larger, so that a wrong format cannot exhaust memory.
const LARGEST: usize = 1 << 24;
const CACHED_FORMATS: usize = 512;

/// A data edit descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub letter: Letter,
    pub width: Option<usize>,
    /// The `d` or the `m`.
    pub digits: Option<usize>,
    pub exponent: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Letter {
    I,
    B,
    O,
    Z,
    F,
    E,
    D,
    Es,
    En,
    G,
    L,
    A,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Edit {
    Data(Field),
    /// `DT`, with the `iotype` and the `v_list` for the type's procedure.
    Defined(Vec<u8>, Vec<i32>),
    Literal(Vec<u8>),
    Column(usize),
    Left(usize),
    Right(usize),
    NewRecord,
    Colon,
    /// `$`
    NoNewline,
    Scale(i32),
    Plus(bool),
    BlanksAreZeros(bool),
    DecimalComma(bool),
    Round(Rounding),
    Open,
    /// With the index of its `Open`.
    Close(usize),
}

#[derive(Debug, Default)]
pub struct Format {
    /// Each with its repeat count.
    edits: Vec<(usize, Edit)>,
    /// Where control goes back to when items are left at the end.
    reversion: usize,
}

thread_local! {
    static PARSED: RefCell<FxHashMap<Vec<u8>, Rc<Format>>> = RefCell::default();
}

impl Format {
    pub fn cached(text: &[u8]) -> Outcome<Rc<Self>> {
        PARSED.with_borrow_mut(|parsed| {
            if let Some(format) = parsed.get(text) {
                return Ok(format.clone());
            }
            if parsed.len() >= CACHED_FORMATS {
                parsed.clear();
            }
            let format = Rc::new(Parser { text, at: 0 }.format()?);
            parsed.insert(text.to_vec(), format.clone());
            Ok(format)
        })
    }

    pub fn edit(&self, index: usize) -> &Edit {
        &self.edits[index].1
    }
}

struct Parser<'a> {
    text: &'a [u8],
    at: usize,
}

impl Parser<'_> {
    fn wrong<T>(&self, message: &str) -> Outcome<T> {
        error(
            BAD_FORMAT,
            format!("{message} in format {}", String::from_utf8_lossy(self.text).trim_end()),
        )
    }

    /// The next character that is not a blank, in upper case.
    fn peek(&mut self) -> Option<u8> {
        while matches!(self.text.get(self.at), Some(b' ' | b'\t')) {
            self.at += 1;
        }
        self.text.get(self.at).map(u8::to_ascii_uppercase)
    }

    fn eat(&mut self, wanted: u8) -> bool {
        let is_there = self.peek() == Some(wanted);
        self.at += usize::from(is_there);
        is_there
    }

    fn number(&mut self) -> Outcome<Option<usize>> {
        let mut number = None;
        while let Some(digit @ b'0'..=b'9') = self.peek() {
            number = Some(number.unwrap_or(0) * 10 + usize::from(digit - b'0'));
            self.at += 1;
            if number > Some(LARGEST) {
                return self.wrong("Number too large");
            }
        }
        Ok(number)
    }

    fn required_number(&mut self) -> Outcome<usize> {
        self.number()?.map_or_else(|| self.wrong("Nonnegative width required"), Ok)
    }

    fn format(mut self) -> Outcome<Format> {
        if !self.eat(b'(') {
            return self.wrong("Missing initial left parenthesis");
        }
        let (mut format, mut open) = (Format::default(), Vec::new());
        loop {
            if self.eat(b',') {
                continue;
            }
            if self.eat(b')') {
                let Some(start) = open.pop() else { return Ok(format) };
                format.edits.push((1, Edit::Close(start)));
                continue;
            }
            let (repeat, edit) = self.edit()?;
            if edit == Edit::Open {
                if open.is_empty() {
                    format.reversion = format.edits.len();
                }
                open.push(format.edits.len());
            }
            format.edits.push((repeat, edit));
        }
    }

    fn edit(&mut self) -> Outcome<(usize, Edit)> {
        let is_negative = self.eat(b'-');
        let is_signed = is_negative || self.eat(b'+');
        let count = if self.eat(b'*') { Some(usize::MAX) } else { self.number()? };
        let Some(first) = self.peek() else { return self.wrong("Unexpected end of format string") };
        self.at += 1;
        let control = match (first, count) {
            (b'P', Some(scale @ ..=LARGEST)) => {
                Edit::Scale(if is_negative { -(scale as i32) } else { scale as i32 })
            }
            _ if is_signed => return self.wrong("Expected P edit descriptor"),
            (_, Some(0)) => return self.wrong("Zero is not a valid repeat count"),
            (b'(', _) => return Ok((count.unwrap_or(1), Edit::Open)),
            (_, Some(usize::MAX)) => return self.wrong("Left parenthesis required after '*'"),
            (b'/', _) => return Ok((count.unwrap_or(1), Edit::NewRecord)),
            (b'X', _) => Edit::Right(count.unwrap_or(1)),
            (b'H', Some(length)) if self.at + length <= self.text.len() => {
                self.at += length;
                Edit::Literal(self.text[self.at - length..self.at].to_vec())
            }
            (b'\'' | b'"', _) => {
                return Ok((count.unwrap_or(1), Edit::Literal(self.literal(first)?)));
            }
            (b':', None) => Edit::Colon,
            (b'$', None) => Edit::NoNewline,
            (b'T', None) if self.eat(b'L') => Edit::Left(self.required_number()?),
            (b'T', None) if self.eat(b'R') => Edit::Right(self.required_number()?),
            (b'T', None) => Edit::Column(self.required_number()?.saturating_sub(1)),
            (b'S', None) if self.eat(b'P') => Edit::Plus(true),
            (b'S', None) => {
                self.eat(b'S');
                Edit::Plus(false)
            }
            (b'B', None) if self.eat(b'N') => Edit::BlanksAreZeros(false),
            (b'B', None) if self.eat(b'Z') => Edit::BlanksAreZeros(true),
            (b'D', _) if self.eat(b'T') => return Ok((count.unwrap_or(1), self.defined()?)),
            (b'D', None) if self.eat(b'C') => Edit::DecimalComma(true),
            (b'D', None) if self.eat(b'P') => Edit::DecimalComma(false),
            (b'R', None) if self.eat(b'U') => Edit::Round(Rounding::Up),
            (b'R', None) if self.eat(b'D') => Edit::Round(Rounding::Down),
            (b'R', None) if self.eat(b'Z') => Edit::Round(Rounding::Zero),
            (b'R', None) if self.eat(b'C') => Edit::Round(Rounding::Compatible),
            (b'R', None) if self.eat(b'N') || self.eat(b'P') => Edit::Round(Rounding::Nearest),
            _ => return Ok((count.unwrap_or(1), Edit::Data(self.field(first)?))),
        };
        Ok((1, control))
    }

    fn defined(&mut self) -> Outcome<Edit> {
        let (mut name, mut values) = (b"DT".to_vec(), Vec::new());
        if let Some(quote @ (b'\'' | b'"')) = self.peek() {
            self.at += 1;
            name.extend(self.literal(quote)?);
        }
        while self.eat(if values.is_empty() { b'(' } else { b',' }) {
            let sign = if self.eat(b'-') { -1 } else { 1 };
            self.eat(b'+');
            values.push(sign * self.required_number()? as i32);
        }
        if !values.is_empty() && !self.eat(b')') {
            return self.wrong("Right parenthesis expected");
        }
        Ok(Edit::Defined(name, values))
    }

    fn literal(&mut self, quote: u8) -> Outcome<Vec<u8>> {
        let mut literal = Vec::new();
        loop {
            let Some(&next) = self.text.get(self.at) else {
                return self.wrong("Unterminated character constant");
            };
            self.at += 1;
            if next == quote && self.text.get(self.at) != Some(&quote) {
                return Ok(literal);
            }
            self.at += usize::from(next == quote);
            literal.push(next);
        }
    }

    /// Widths may be left out, as nvfortran allows.
    fn field(&mut self, first: u8) -> Outcome<Field> {
        let letter = match first {
            b'I' => Letter::I,
            b'B' => Letter::B,
            b'O' => Letter::O,
            b'Z' => Letter::Z,
            b'F' => Letter::F,
            b'E' if self.eat(b'S') => Letter::Es,
            b'E' if self.eat(b'N') => Letter::En,
            b'E' => Letter::E,
            b'D' => Letter::D,
            b'G' => Letter::G,
            b'L' => Letter::L,
            b'A' => Letter::A,
            other => return self.wrong(&format!("Unexpected element '{}'", other.escape_ascii())),
        };
        let width = self.number()?;
        let has_digits =
            width.is_some() && !matches!(letter, Letter::L | Letter::A) && self.eat(b'.');
        let digits = if has_digits { Some(self.required_number()?) } else { None };
        let is_scientific =
            matches!(letter, Letter::E | Letter::Es | Letter::En | Letter::G | Letter::D);
        let exponent = if has_digits && is_scientific && self.eat(b'E') {
            Some(self.required_number()?)
        } else {
            None
        };
        Ok(Field { letter, width, digits, exponent })
    }
}

/// A position in a format.
pub struct Cursor {
    pub format: Rc<Format>,
    next: usize,
    /// How many times the edit at `next` has been used.
    used: usize,
    /// For each open group, its passes left and the fields taken before this pass.
    groups: Vec<(usize, usize)>,
    fields: usize,
    fields_at_reversion: Option<usize>,
    /// Since the last field. Nested repeat counts could otherwise run for years.
    idle_steps: usize,
}

impl Cursor {
    pub fn new(format: Rc<Format>) -> Self {
        Self {
            format,
            next: 0,
            used: 0,
            groups: Vec::new(),
            fields: 0,
            fields_at_reversion: None,
            idle_steps: 0,
        }
    }

    /// The index of the next edit that does something. `None` at the end of the format.
    pub fn advance(&mut self) -> Outcome<Option<usize>> {
        loop {
            let Some((repeat, edit)) = self.format.edits.get(self.next) else { return Ok(None) };
            self.idle_steps = if matches!(edit, Edit::Data(_) | Edit::Defined(..)) {
                0
            } else {
                self.idle_steps + 1
            };
            if self.idle_steps > 4 * LARGEST {
                return error(BAD_FORMAT, "Format repeats too often without a data descriptor");
            }
            match edit {
                Edit::Open => self.groups.push((*repeat, self.fields)),
                Edit::Close(start) => {
                    if let Some((left @ 2.., fields)) = self.groups.pop() {
                        if left > LARGEST && fields == self.fields {
                            return error(
                                BAD_FORMAT,
                                "'*' requires at least one associated data descriptor",
                            );
                        }
                        self.groups.push((left - 1, self.fields));
                        self.next = *start;
                    }
                }
                _ => {
                    let current = self.next;
                    self.fields += usize::from(matches!(edit, Edit::Data(_) | Edit::Defined(..)));
                    self.used += 1;
                    if self.used >= *repeat {
                        (self.next, self.used) = (current + 1, 0);
                    }
                    return Ok(Some(current));
                }
            }
            self.next += 1;
        }
    }

    /// Goes back for the items that are left.
    pub fn revert(&mut self) -> Outcome {
        if self.fields_at_reversion.replace(self.fields).unwrap_or(0) == self.fields {
            return error(BAD_FORMAT, "Insufficient data descriptors in format after reversion");
        }
        self.next = self.format.reversion;
        Ok(())
    }
}
