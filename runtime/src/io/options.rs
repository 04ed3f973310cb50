//! The specifiers of a statement, and the editing modes that they set.

use super::error::{BAD_OPTION, Outcome, error};
use super::real::Rounding;
use crate::memory::{Category, Place};

enum Value {
    Integer(i64),
    Text(Vec<u8>),
}

#[derive(Default)]
pub struct Options(Vec<(&'static str, Value)>);

impl Options {
    pub fn add(&mut self, keyword: &'static str, value: &Place) {
        let value = match value.info.category {
            Category::Character => {
                Value::Text(value.bytes_at(value.base).trim_ascii_end().to_vec())
            }
            _ => Value::Integer(value.integer()),
        };
        self.0.push((keyword, value));
    }

    fn get(&self, keyword: &str) -> Option<&Value> {
        self.0.iter().find(|(own, _)| *own == keyword).map(|(_, value)| value)
    }

    pub fn integer(&self, keyword: &str) -> Option<i64> {
        if let Value::Integer(value) = self.get(keyword)? { Some(*value) } else { None }
    }

    pub fn text(&self, keyword: &str) -> Option<&[u8]> {
        if let Value::Text(value) = self.get(keyword)? { Some(value) } else { None }
    }

    /// A text in lower case.
    pub fn word(&self, keyword: &str) -> Option<String> {
        self.text(keyword).map(|text| String::from_utf8_lossy(text).to_ascii_lowercase())
    }

    pub fn choice(&self, keyword: &str, allowed: &[&'static str]) -> Outcome<Option<&'static str>> {
        let Some(text) = self.text(keyword) else { return Ok(None) };
        match allowed.iter().find(|word| word.as_bytes().eq_ignore_ascii_case(text)) {
            Some(word) => Ok(Some(word)),
            None => error(
                BAD_OPTION,
                format!("Bad {} parameter in I/O statement", keyword.to_uppercase()),
            ),
        }
    }
}

/// What OPEN, a data transfer statement and a format may each change.
#[derive(Clone, Copy, Debug, Default)]
pub struct Modes {
    pub blanks_are_zeros: bool,
    pub has_decimal_comma: bool,
    pub shows_plus: bool,
    /// `sign='suppress'` and `round='nearest'`, which only INQUIRE tells from the defaults.
    pub suppresses_plus: bool,
    pub names_nearest: bool,
    pub is_unpadded: bool,
    pub rounding: Rounding,
    /// `Some(None)` is `delim='none'`.
    pub delimiter: Option<Option<u8>>,
    /// The `k` of `kP`.
    pub scale: i32,
}

impl Modes {
    pub fn apply(&mut self, options: &Options) -> Outcome {
        if options.0.is_empty() {
            return Ok(());
        }
        let set = |flag: &mut bool, keyword, allowed: &[&'static str]| -> Outcome {
            *flag = options.choice(keyword, allowed)?.map_or(*flag, |word| word == allowed[0]);
            Ok(())
        };
        set(&mut self.blanks_are_zeros, "blank", &["zero", "null"])?;
        set(&mut self.has_decimal_comma, "decimal", &["comma", "point"])?;
        set(&mut self.shows_plus, "sign", &["plus", "suppress", "processor_defined"])?;
        set(&mut self.suppresses_plus, "sign", &["suppress", "plus", "processor_defined"])?;
        self.names_nearest =
            options.word("round").map_or(self.names_nearest, |word| word == "nearest");
        set(&mut self.is_unpadded, "pad", &["no", "yes"])?;
        self.rounding = match options.choice(
            "round",
            &["up", "down", "zero", "nearest", "compatible", "processor_defined"],
        )? {
            None => self.rounding,
            Some("up") => Rounding::Up,
            Some("down") => Rounding::Down,
            Some("zero") => Rounding::Zero,
            Some("compatible") => Rounding::Compatible,
            Some(_) => Rounding::Nearest,
        };
        self.delimiter = match options.choice("delim", &["apostrophe", "quote", "none"])? {
            None => self.delimiter,
            Some("apostrophe") => Some(Some(b'\'')),
            Some("quote") => Some(Some(b'"')),
            Some(_) => Some(None),
        };
        Ok(())
    }

    pub fn point(&self) -> u8 {
        if self.has_decimal_comma { b',' } else { b'.' }
    }

    /// What separates values.
    pub fn separator(&self) -> u8 {
        if self.has_decimal_comma { b';' } else { b',' }
    }
}
