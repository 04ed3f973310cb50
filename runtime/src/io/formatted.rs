//! Transfers under a FORMAT.

use std::io::Write;

use super::error::*;
use super::format::{Cursor, Edit, Field, Letter};
use super::item::Item;
use super::parse::{self, Refusal};
use super::real::{Editor, justify};
use super::records::Records;
use crate::memory::Category;

pub struct Formatted {
    cursor: Cursor,
    is_write: bool,
    has_met_dollar: bool,
    items: usize,
    field: Vec<u8>,
}

impl Formatted {
    pub fn new(cursor: Cursor, is_write: bool) -> Self {
        Self { cursor, is_write, has_met_dollar: false, items: 0, field: Vec::with_capacity(32) }
    }

    fn new_record(&self, records: &mut Records) -> Outcome {
        match self.is_write {
            true if self.has_met_dollar => Ok(()),
            true => records.write_record(),
            false => records.skip_record(),
        }
    }

    /// Obeys the edits before the next field, and gives that field's index. Without an item, stops at a colon or the end too.
    fn next_field(&mut self, records: &mut Records, has_item: bool) -> Outcome<Option<usize>> {
        loop {
            let Some(index) = self.cursor.advance()? else {
                if !has_item {
                    return Ok(None);
                }
                self.cursor.revert()?;
                self.new_record(records)?;
                continue;
            };
            match self.cursor.format.edit(index) {
                Edit::Data(_) | Edit::Defined(..) => return Ok(Some(index)),
                Edit::Colon if !has_item => return Ok(None),
                Edit::Literal(text) if self.is_write => records.write(text)?,
                Edit::Literal(_) => return error(BAD_FORMAT, "Constant string in input format"),
                Edit::Column(column) => records.column = records.margin + column,
                Edit::Left(count) => {
                    records.column = records.column.saturating_sub(*count).max(records.margin)
                }
                Edit::Right(count) => records.column += count,
                Edit::NewRecord => self.new_record(records)?,
                Edit::NoNewline if self.is_write => {
                    (records.is_advancing, self.has_met_dollar) = (false, true)
                }
                Edit::Scale(scale) => records.modes.scale = *scale,
                Edit::Plus(is_on) => records.modes.shows_plus = *is_on,
                Edit::BlanksAreZeros(is_on) => records.modes.blanks_are_zeros = *is_on,
                Edit::DecimalComma(is_on) => records.modes.has_decimal_comma = *is_on,
                Edit::Round(rounding) => records.modes.rounding = *rounding,
                Edit::Colon | Edit::NoNewline | Edit::Open | Edit::Close(_) => {}
            }
        }
    }

    pub fn finish(&mut self, records: &mut Records) -> Outcome {
        self.next_field(records, false).map(drop)
    }

    pub fn transfer(&mut self, records: &mut Records, item: Item) -> Outcome {
        self.items += 1;
        if item.category == Category::Complex {
            return item.parts().into_iter().try_for_each(|part| self.scalar(records, part));
        }
        self.scalar(records, item)
    }

    /// The `iotype` and the `v_list` of the next field, which must be `DT`.
    pub fn start_defined(&mut self, records: &mut Records) -> Outcome<(Vec<u8>, Vec<i32>)> {
        self.items += 1;
        match self.next_field(records, true)?.map(|index| self.cursor.format.edit(index)) {
            Some(Edit::Defined(name, values)) => Ok((name.clone(), values.clone())),
            _ => self.mismatch("an intrinsic type", "a derived type"),
        }
    }

    fn mismatch<T>(&self, expected: &str, got: &str) -> Outcome<T> {
        let number = self.items;
        error(
            BAD_FORMAT,
            format!("Expected {expected} for item {number} in formatted transfer, got {got}"),
        )
    }

    fn scalar(&mut self, records: &mut Records, item: Item) -> Outcome {
        let next = self.next_field(records, true)?;
        let Some(&Edit::Data(mut field)) = next.map(|index| self.cursor.format.edit(index)) else {
            return self.mismatch("CLASS or DERIVED", item.type_name());
        };
        let expected = match (field.letter, item.category) {
            (Letter::G, Category::Real) => None,
            (Letter::G, category) => {
                let letter = match category {
                    Category::Integer => Letter::I,
                    Category::Logical => Letter::L,
                    _ => Letter::A,
                };
                let width = field.width.filter(|width| *width > 0 || letter != Letter::A);
                field = Field { letter, width, digits: None, exponent: None };
                None
            }
            (Letter::A | Letter::B | Letter::O | Letter::Z | Letter::L, _) => None,
            (Letter::I, category) => (category != Category::Integer).then_some("INTEGER"),
            (_, category) => (category != Category::Real).then_some("REAL"),
        };
        if let Some(expected) = expected {
            return self.mismatch(expected, item.type_name());
        }
        if self.is_write { self.write(records, field, item) } else { read(records, field, item) }
    }

    fn write(&mut self, records: &mut Records, field: Field, item: Item) -> Outcome {
        let (out, width) =
            (&mut self.field, field.width.unwrap_or_else(|| default_width(field.letter, item)));
        out.clear();
        match field.letter {
            Letter::A if width <= item.size => return records.write(&item.bytes()[..width]),
            Letter::A => out.extend_from_slice(item.bytes()),
            Letter::L => out.push(if item.bits() != 0 { b'T' } else { b'F' }),
            Letter::I | Letter::B | Letter::O | Letter::Z => {
                integer(out, field, item, records.modes.shows_plus)
            }
            _ => {
                if !(Editor { value: item.real(), modes: records.modes, out })
                    .edit(field, item.size)
                {
                    return error(
                        BAD_FORMAT,
                        "Scale factor out of range in format specifier 'E' or 'D'",
                    );
                }
                return records.write(out);
            }
        }
        justify(out, 0, if out.is_empty() { width.max(1) } else { width });
        records.write(out)
    }
}

fn default_width(letter: Letter, item: Item) -> usize {
    match (letter, item.category, item.size) {
        (Letter::A, ..) => item.size,
        (Letter::L, ..) => 1,
        (_, Category::Real, 4) => 15,
        (_, Category::Real, _) => 25,
        (_, _, ..=2) => 7,
        (_, _, 4) => 12,
        _ => 23,
    }
}

fn integer(out: &mut Vec<u8>, field: Field, item: Item, shows_plus: bool) {
    let least = field.digits.unwrap_or(1);
    if least == 0 && item.bits() == 0 {
        return;
    }
    if field.letter == Letter::I {
        out.extend(if item.integer() < 0 { Some(b'-') } else { shows_plus.then_some(b'+') });
    }
    let start = out.len();
    let _ = match field.letter {
        Letter::B => write!(out, "{:b}", item.bits()),
        Letter::O => write!(out, "{:o}", item.bits()),
        Letter::Z => write!(out, "{:X}", item.bits()),
        _ => write!(out, "{}", item.integer().unsigned_abs()),
    };
    let zeros = least.saturating_sub(out.len() - start);
    if zeros > 0 {
        out.splice(start..start, std::iter::repeat_n(b'0', zeros));
    }
}

fn read(records: &mut Records, field: Field, item: Item) -> Outcome {
    records.load()?;
    let (modes, width) =
        (records.modes, field.width.unwrap_or_else(|| default_width(field.letter, item)));
    let mut text = &records.rest()[..width.min(records.rest().len())];
    // A comma ends a numeric field early.
    let comma = text
        .iter()
        .position(|byte| *byte == modes.separator())
        .filter(|_| field.letter != Letter::A);
    let is_short = text.len() < width && comma.is_none();
    text = &text[..comma.unwrap_or(text.len())];
    if is_short && modes.is_unpadded {
        return end_of_record();
    }
    let parsed = match field.letter {
        Letter::A => {
            item.store(text.get(width.saturating_sub(item.size)..).unwrap_or_default());
            Ok(())
        }
        Letter::L => parse::logical(text, item),
        Letter::I => parse::integer(text, 10, modes, item),
        Letter::B => parse::integer(text, 2, modes, item),
        Letter::O => parse::integer(text, 8, modes, item),
        Letter::Z => parse::integer(text, 16, modes, item),
        _ => parse::real(text, field.digits.unwrap_or(0), modes, item),
    };
    // A child statement meets the end only when nothing is left.
    let has_met_end = is_short && !records.is_advancing && (records.loans == 0 || text.is_empty());
    records.count += text.len();
    records.column += comma.map_or(width, |comma| comma + 1);
    match (parsed, item.category) {
        (Ok(()), _) if has_met_end => end_of_record(),
        (Ok(()), _) => Ok(()),
        (Err(Refusal::Overflow), _) => error(OVERFLOW, "Value overflowed during integer read"),
        (_, Category::Real) => error(BAD_VALUE, "Bad value during floating point read"),
        (_, Category::Logical) => error(BAD_VALUE, "Bad logical value"),
        _ => error(BAD_VALUE, "Bad value during integer read"),
    }
}
