//! List-directed transfers, and the values that namelists share with them.

use std::io::Write;

use super::error::*;
use super::item::Item;
use super::options::Modes;
use super::parse::{self, Refusal};
use super::real::{Editor, justify};
use super::records::Records;
use crate::memory::Category;

/// The width that gfortran gives a number of this kind.
pub fn width(item: Item) -> usize {
    match (item.category, item.size) {
        (Category::Integer, 1) => 4,
        (Category::Integer, 2) => 6,
        (Category::Integer, 4) => 11,
        (Category::Integer, _) => 20,
        (Category::Real, 4) => 16,
        (Category::Real, _) => 25,
        (Category::Complex, 8) => 35,
        (Category::Complex, _) => 53,
        _ => 0,
    }
}

/// Appends a value. Only a real is padded.
pub fn value(out: &mut Vec<u8>, item: Item, modes: Modes) {
    match (item.category, modes.delimiter.flatten()) {
        (Category::Integer, _) if modes.shows_plus => drop(write!(out, "{:+}", item.integer())),
        (Category::Integer, _) => drop(write!(out, "{}", item.integer())),
        (Category::Logical, _) => out.push(if item.bits() != 0 { b'T' } else { b'F' }),
        (Category::Real, _) => Editor { value: item.real(), modes, out }.listed(item.size, false),
        (Category::Complex, _) => {
            for (before, part) in [b'(', modes.separator()].into_iter().zip(item.parts()) {
                out.push(before);
                Editor { value: part.real(), modes, out }.listed(part.size, true);
            }
            out.push(b')');
        }
        (_, None) => out.extend_from_slice(item.bytes()),
        (_, Some(quote)) => {
            out.push(quote);
            out.extend(
                item.bytes()
                    .iter()
                    .flat_map(|&byte| std::iter::repeat_n(byte, 1 + usize::from(byte == quote))),
            );
            out.push(quote);
        }
    }
}

#[derive(Default)]
pub struct ListOutput {
    follows_text: bool,
    field: Vec<u8>,
}

impl ListOutput {
    pub fn start_defined(&mut self, records: &mut Records) -> Outcome {
        self.follows_text = false;
        records.write(b" ")
    }

    pub fn transfer(&mut self, records: &mut Records, item: Item) -> Outcome {
        let is_text =
            item.category == Category::Character && records.modes.delimiter.flatten().is_none();
        self.field.clear();
        if !(std::mem::replace(&mut self.follows_text, is_text) && is_text) {
            self.field.push(b' ');
        }
        let start = self.field.len();
        value(&mut self.field, item, records.modes);
        justify(&mut self.field, start, width(item));
        records.write(&self.field)
    }
}

#[derive(Clone)]
pub enum Token {
    Null,
    Bare(Vec<u8>),
    Quoted(Vec<u8>),
}

#[derive(Default)]
pub struct ListInput {
    /// A value with the repeats that it has left.
    repeated: Option<(usize, Token)>,
    /// The next comma ends the last value, rather than being a null one.
    follows_value: bool,
    has_met_slash: bool,
    items: usize,
    /// `!` starts a comment.
    pub is_namelist: bool,
    /// The last value had characters that no value of its type has.
    pub has_met_letters: bool,
}

impl ListInput {
    pub fn for_namelist() -> Self {
        Self { is_namelist: true, ..Self::default() }
    }

    /// Starts on the values of another namelist object.
    pub fn start_values(&mut self) {
        *self = Self { items: self.items, ..Self::for_namelist() };
    }

    /// Goes to the value of a derived-type item, and says whether there is one.
    pub fn start_defined(&mut self, records: &mut Records) -> Outcome<bool> {
        self.has_met_slash = self.has_met_slash || self.peek_value(records)? == b'/';
        self.follows_value = true;
        Ok(!self.has_met_slash)
    }

    /// Steps over a separator in the current record, so that the next statement starts at a value.
    pub fn skip_separator(&self, records: &mut Records) {
        let skip_blanks = |records: &mut Records| {
            records.column += records.rest().len() - records.rest().trim_ascii_start().len()
        };
        skip_blanks(records);
        if records.rest().first() == Some(&records.modes.separator()) {
            records.column += 1;
            skip_blanks(records);
        }
    }

    /// The next character that is not blank, from whichever record has one.
    pub fn peek(&self, records: &mut Records) -> Outcome<u8> {
        loop {
            records.load()?;
            records.column +=
                records.rest().iter().take_while(|byte| b" \t\r".contains(byte)).count();
            match records.rest().first() {
                Some(&next) if next != b'!' || !self.is_namelist => return Ok(next),
                _ => records.skip_record()?,
            }
        }
    }

    /// Steps over the separator after the last value, to what follows.
    pub fn peek_value(&mut self, records: &mut Records) -> Outcome<u8> {
        let next = self.peek(records)?;
        if std::mem::take(&mut self.follows_value)
            && (next == records.modes.separator() || next == b';')
        {
            records.column += 1;
            return self.peek(records);
        }
        Ok(next)
    }

    pub fn has_repeats(&self) -> bool {
        self.repeated.is_some()
    }

    pub fn token(&mut self, records: &mut Records, category: Category) -> Outcome<Token> {
        if let Some((left, token)) = self.repeated.take() {
            self.repeated = (left > 1).then(|| (left - 1, token.clone()));
            return Ok(token);
        }
        self.has_met_slash = self.has_met_slash || self.peek_value(records)? == b'/';
        if self.has_met_slash {
            return Ok(Token::Null);
        }
        self.follows_value = true;
        let digits = records.rest().iter().take_while(|byte| byte.is_ascii_digit()).count();
        let mut count = 1;
        if digits > 0 && records.rest().get(digits) == Some(&b'*') {
            count = String::from_utf8_lossy(&records.rest()[..digits]).parse().unwrap_or(0);
            records.column += digits + 1;
            if count == 0 {
                return error(
                    BAD_VALUE,
                    format!("Zero repeat count in item {} of list input", self.items),
                );
            }
        }
        let token = self.single_token(records, category)?;
        self.repeated = (count > 1).then(|| (count - 1, token.clone()));
        Ok(token)
    }

    fn single_token(&self, records: &mut Records, category: Category) -> Outcome<Token> {
        let (separator, mut text) = (records.modes.separator(), Vec::new());
        let is_end = |byte: &u8| {
            b" \t\r/;".contains(byte) || *byte == separator || self.is_namelist && *byte == b'!'
        };
        match records.rest().first() {
            Some(&quote @ (b'\'' | b'"')) => loop {
                records.column += 1;
                while records.rest().is_empty() {
                    records.skip_record()?;
                    records.load()?;
                }
                let next = records.rest()[0];
                records.column += usize::from(next == quote);
                if next == quote && records.rest().first() != Some(&quote) {
                    return Ok(Token::Quoted(text));
                }
                text.push(next);
            },
            Some(b'(') if category == Category::Complex => {
                let count =
                    |text: &[u8], wanted| text.iter().filter(|byte| **byte == wanted).count();
                while text.is_empty() || count(&text, b'(') > count(&text, b')') {
                    text.push(self.peek(records)?);
                    records.column += 1;
                }
                text.extend(records.rest().first().filter(|next| !is_end(next)));
            }
            _ => {
                text.extend(records.rest().iter().take_while(|byte| !is_end(byte)));
                records.column += text.len();
            }
        }
        Ok(if text.is_empty() { Token::Null } else { Token::Bare(text) })
    }

    pub fn transfer(&mut self, records: &mut Records, item: Item) -> Outcome {
        self.items += 1;
        let modes = Modes { blanks_are_zeros: false, scale: 0, ..records.modes };
        let real = |text: &[u8], item| {
            let is_number = text
                .iter()
                .find(|byte| !b"+-".contains(byte))
                .is_some_and(|first| !b"eEdDqQ".contains(first));
            if is_number && !b"eEdDqQ+-".contains(&text[text.len() - 1]) {
                parse::real(text, 0, modes, item)
            } else {
                Err(Refusal::Malformed)
            }
        };
        let token = self.token(records, item.category)?;
        let alphabet: &[u8] =
            if item.category == Category::Integer { b"+-" } else { b"+-.,;()eEdDqQ" };
        self.has_met_letters = !matches!(&token, Token::Bare(text) if text.iter().all(|byte| byte.is_ascii_digit() || alphabet.contains(byte)));
        let parsed = match (token, item.category) {
            (Token::Null, _) => Ok(()),
            (Token::Bare(text) | Token::Quoted(text), Category::Character) => {
                item.store(&text);
                Ok(())
            }
            (Token::Quoted(_), _) => Err(Refusal::Malformed),
            (Token::Bare(text), Category::Integer) => parse::integer(&text, 10, modes, item),
            (Token::Bare(text), Category::Logical) => parse::logical(&text, item),
            (Token::Bare(text), Category::Real) => real(&text, item),
            (Token::Bare(text), _) => {
                let inner = text
                    .strip_prefix(b"(")
                    .and_then(|text| text.strip_suffix(b")"))
                    .unwrap_or_default();
                match inner.split(|byte| *byte == modes.separator()).collect::<Vec<_>>()[..] {
                    [re, im] => real(re, item.parts()[0]).and_then(|()| real(im, item.parts()[1])),
                    _ => Err(Refusal::Malformed),
                }
            }
        };
        let number = self.items;
        error(
            BAD_VALUE,
            match (parsed, item.category) {
                (Ok(()), _) => return Ok(()),
                (Err(Refusal::Overflow), _) => {
                    format!("Integer overflow while reading item {number}")
                }
                (_, Category::Integer) => format!("Bad integer for item {number} in list input"),
                (_, Category::Real) => format!("Bad real number in item {number} of list input"),
                (_, Category::Logical) => format!("Bad logical value while reading item {number}"),
                _ => format!("Bad complex value in item {number} of list input"),
            },
        )
    }
}
