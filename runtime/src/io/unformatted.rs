//! Unformatted transfers, in gfortran's file layout.

use super::error::*;
use super::item::{Item, for_each_item};
use super::unit::{Access, Shared, Unit};
use crate::memory::{Category, Place};

/// A longer sequential record is split, and the sign of each marker says so.
const LONGEST_PART: usize = 2147483639;

pub struct Unformatted {
    unit: Shared,
    is_write: bool,
    record: Vec<u8>,
    /// How much of the record has been read.
    taken: usize,
}

impl Unformatted {
    pub fn new(shared: Shared, is_write: bool) -> Outcome<Self> {
        let mut record = Vec::new();
        if !is_write {
            read_record(&mut shared.borrow_mut(), &mut record)?;
        }
        Ok(Self { unit: shared, is_write, record, taken: 0 })
    }

    pub fn transfer(&mut self, place: &Place) -> Outcome {
        let swaps_bytes = self.unit.borrow().swaps_bytes;
        let is_stream = self.unit.borrow().access == Access::Stream;
        if place.is_contiguous() && place.info.category != Category::Derived && !swaps_bytes {
            let block = Item::block(place);
            // The elements that a short record does hold are read one by one.
            if self.is_write || is_stream || self.taken + block.size <= self.record.len() {
                return self.item(block, false);
            }
        }
        for_each_item(place, &mut |item| match item.category {
            Category::Complex => {
                item.parts().into_iter().try_for_each(|part| self.item(part, swaps_bytes))
            }
            category => self.item(item, swaps_bytes && category != Category::Character),
        })
    }

    fn item(&mut self, item: Item, is_reversed: bool) -> Outcome {
        let mut unit = self.unit.borrow_mut();
        if self.is_write && unit.access == Access::Stream && !is_reversed {
            return Ok(unit.stream.write(item.bytes())?);
        }
        if self.is_write {
            let start = self.record.len();
            self.record.extend_from_slice(item.bytes());
            if is_reversed {
                self.record[start..].reverse();
            }
            return Ok(());
        }
        if unit.access == Access::Stream {
            (self.record, self.taken) = (Vec::new(), 0);
            unit.stream.read(item.size, &mut self.record)?;
        }
        let Some(bytes) = self.record.get_mut(self.taken..self.taken + item.size) else {
            return match unit.access {
                Access::Stream => end_of_file(),
                _ => error(SHORT_RECORD, "I/O past end of record on unformatted file"),
            };
        };
        if is_reversed {
            bytes.reverse();
        }
        item.store(bytes);
        self.taken += item.size;
        Ok(())
    }

    pub fn finish(&mut self) -> Outcome {
        let mut unit = self.unit.borrow_mut();
        match (unit.access, unit.record_length) {
            _ if !self.is_write => {}
            (Access::Direct, Some(length)) if self.record.len() > length => {
                return error(DIRECT_OVERRUN, "Write exceeds length of DIRECT access record");
            }
            (Access::Direct, Some(length)) => {
                self.record.resize(length, 0);
                unit.stream.write(&self.record)?;
            }
            (Access::Sequential, Some(length)) if self.record.len() > length => {
                return error(SHORT_RECORD, "I/O past end of record on unformatted file");
            }
            (Access::Sequential, _) => {
                let count = self.record.len().div_ceil(LONGEST_PART).max(1);
                for index in 0..count {
                    let part = self.record.chunks(LONGEST_PART).nth(index).unwrap_or_default();
                    let length = part.len() as i32;
                    unit.write_marker(if index + 1 < count { -length } else { length })?;
                    unit.stream.write(part)?;
                    unit.write_marker(if index > 0 { -length } else { length })?;
                }
            }
            _ => unit.stream.write(&self.record)?,
        }
        Ok(())
    }
}

fn read_record(unit: &mut Unit, record: &mut Vec<u8>) -> Outcome {
    match unit.access {
        Access::Stream => Ok(()),
        Access::Direct => {
            unit.stream.read(unit.record_length.unwrap_or(0), record)?;
            if record.is_empty() { error(BAD_OPTION, "Non-existing record number") } else { Ok(()) }
        }
        Access::Sequential => loop {
            let Some(length) = unit.read_marker()? else { return unit.at_end_of_file() };
            if !unit.stream.read(length.unsigned_abs() as usize, record)?
                || unit.read_marker()?.is_none()
            {
                return error(CORRUPT, "Unformatted file structure has been corrupted");
            }
            if length >= 0 {
                return Ok(());
            }
        },
    }
}
