//! Formatted records, of a unit or of a character variable.

use super::error::*;
use super::options::Modes;
use super::unit::{Access, Shared};
use crate::memory::{Data, Place, text};

/// No format or unit may make a record longer than this, gfortran's default.
const LONGEST: usize = i32::MAX as usize;

enum Source {
    Unit(Shared),
    /// The strings that are left, last first.
    Internal(Box<Place>, Vec<*mut u8>),
}

pub struct Records {
    source: Source,
    pub line: Vec<u8>,
    /// Where the next character goes or comes from. It may be past the end of the line.
    pub column: usize,
    /// Where a child statement started, which it cannot tab past.
    pub margin: usize,
    /// How many statements have lent it to their children.
    pub loans: usize,
    pub modes: Modes,
    pub is_advancing: bool,
    /// Whether `line` is the current input record.
    is_loaded: bool,
    limit: usize,
    /// The characters that input fields have taken, for `size=`.
    pub count: usize,
}

impl Records {
    fn new(source: Source, modes: Modes, limit: usize) -> Self {
        let line = Vec::with_capacity(128);
        Self {
            source,
            line,
            column: 0,
            margin: 0,
            loans: 0,
            modes,
            is_advancing: true,
            is_loaded: false,
            limit,
            count: 0,
        }
    }

    pub fn of_unit(shared: Shared) -> Self {
        let (modes, length) = (shared.borrow().modes, shared.borrow().record_length);
        let unwritten = std::mem::take(&mut shared.borrow_mut().unwritten);
        let mut records = Self::new(Source::Unit(shared), modes, length.unwrap_or(LONGEST));
        records.line.extend(unwritten);
        records
    }

    pub fn internal(place: Place) -> Self {
        let mut strings: Vec<_> = place.addresses().collect();
        strings.reverse();
        let limit = place.element_bytes;
        Self::new(Source::Internal(Box::new(place), strings), Modes::default(), limit)
    }

    /// Whether it is internal, with no string after the current one.
    pub fn is_last_string(&self) -> bool {
        matches!(&self.source, Source::Internal(_, strings) if strings.len() <= 1)
    }

    pub fn write(&mut self, bytes: &[u8]) -> Outcome {
        let end = self.column + bytes.len();
        if end > self.limit {
            return match &self.source {
                Source::Unit(unit) if unit.borrow().access == Access::Direct => end_of_file(),
                _ => end_of_record(),
            };
        }
        if self.column == self.line.len() {
            self.line.extend_from_slice(bytes);
        } else {
            self.line.resize(self.line.len().max(end), b' ');
            self.line[self.column..end].copy_from_slice(bytes);
        }
        self.column = end;
        Ok(())
    }

    /// Writes the line as a whole record.
    pub fn write_record(&mut self) -> Outcome {
        match &mut self.source {
            Source::Internal(place, strings) => match strings.pop() {
                Some(string) => place.element(string).assign(&text(&self.line).place()),
                None => return end_of_file(),
            },
            Source::Unit(unit) => {
                let mut unit = unit.borrow_mut();
                if unit.access == Access::Direct {
                    self.line.resize(self.limit, b' ');
                } else {
                    self.line.push(b'\n');
                }
                unit.is_record_open = false;
                unit.stream.write(&self.line)?;
            }
        }
        self.line.clear();
        (self.column, self.margin) = (0, 0);
        Ok(())
    }

    pub fn finish_writing(&mut self) -> Outcome {
        match &self.source {
            Source::Unit(unit) if !self.is_advancing => {
                let mut unit = unit.borrow_mut();
                self.line.resize(self.line.len().max(self.column.min(self.limit)), b' ');
                unit.is_record_open = true;
                unit.unwritten = self.line.split_off(self.column.min(self.line.len()));
                Ok(unit.stream.write(&self.line)?)
            }
            _ => self.write_record(),
        }
    }

    /// Makes sure that there is a current input record.
    pub fn load(&mut self) -> Outcome {
        if self.is_loaded {
            return Ok(());
        }
        self.line.clear();
        match &mut self.source {
            Source::Internal(place, strings) => {
                match strings.pop().filter(|_| place.element_bytes > 0) {
                    Some(string) => self.line.extend_from_slice(place.bytes_at(string)),
                    None => return end_of_file(),
                }
            }
            Source::Unit(unit) => {
                let mut unit = unit.borrow_mut();
                if let Some(unread) = unit.unread.take() {
                    self.line = unread;
                } else if unit.access == Access::Direct {
                    if !unit.stream.read(self.limit, &mut self.line)? {
                        return error(BAD_OPTION, "Non-existing record number");
                    }
                } else if !unit.stream.read_line(&mut self.line)? {
                    return unit.at_end_of_file();
                }
            }
        }
        self.is_loaded = true;
        Ok(())
    }

    /// Leaves the current input record.
    pub fn skip_record(&mut self) -> Outcome {
        self.load()?;
        (self.is_loaded, self.column, self.margin) = (false, 0, 0);
        Ok(())
    }

    /// What is left of the current input record.
    pub fn rest(&self) -> &[u8] {
        self.line.get(self.column..).unwrap_or_default()
    }

    pub fn finish_reading(&mut self) -> Outcome {
        self.load()?;
        if let (Source::Unit(unit), false) = (&self.source, self.is_advancing) {
            unit.borrow_mut().unread = Some(self.rest().to_vec());
        }
        Ok(())
    }
}
