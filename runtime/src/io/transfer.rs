//! The ways in which a READ or a WRITE moves its items, and the lending of one to a child.

use std::cell::RefCell;

use super::error::*;
use super::formatted::Formatted;
use super::item::for_each_item;
use super::list::{ListInput, ListOutput};
use super::namelist::{self, Members};
use super::records::Records;
use super::unformatted::Unformatted;
use crate::memory::Place;

/// The unit that a procedure for derived-type I/O is given for a character variable.
pub const INTERNAL_UNIT: i32 = -1;

pub enum Transfer {
    Formatted(Records, Style),
    Unformatted(Unformatted),
}

pub enum Style {
    Format(Formatted),
    ListOutput(ListOutput),
    ListInput(ListInput),
    Namelist(&'static str),
}

/// What a statement lends to those of a procedure for derived-type I/O.
pub enum Loan {
    Records(Records),
    Record(Unformatted),
}

thread_local! {
    /// The loans that no child statement is using, with their units.
    static LOANS: RefCell<Vec<(i32, Loan)>> = const { RefCell::new(Vec::new()) };
}

pub fn lend(unit: i32, loan: Loan) {
    LOANS.with_borrow_mut(|loans| loans.push((unit, loan)));
}

pub fn take_loan(unit: i32) -> Option<Loan> {
    LOANS.with_borrow_mut(|loans| {
        Some(loans.remove(loans.iter().rposition(|(own, _)| *own == unit)?).1)
    })
}

impl Transfer {
    pub fn item(&mut self, place: &Place) -> Outcome {
        let (records, style) = match self {
            Self::Unformatted(record) => return record.transfer(place),
            Self::Formatted(records, style) => (records, style),
        };
        match style {
            Style::Format(format) => {
                for_each_item(place, &mut |item| format.transfer(records, item))
            }
            Style::ListOutput(list) => {
                for_each_item(place, &mut |item| list.transfer(records, item))
            }
            Style::ListInput(list) => {
                for_each_item(place, &mut |item| list.transfer(records, item))
            }
            Style::Namelist(_) => Ok(()),
        }
    }

    /// Goes to where a derived-type item starts. Gives its `iotype` and `v_list`, or `None` if the
    /// input has no value for it.
    pub fn start_defined(&mut self) -> Outcome<Option<(Vec<u8>, Vec<i32>)>> {
        let Self::Formatted(records, style) = self else { return Ok(Some(Default::default())) };
        let has_value = match style {
            Style::Format(format) => return format.start_defined(records).map(Some),
            Style::ListOutput(list) => list.start_defined(records).map(|()| true)?,
            Style::ListInput(list) => list.start_defined(records)?,
            Style::Namelist(_) => false,
        };
        Ok(has_value.then(|| (b"LISTDIRECTED".to_vec(), Vec::new())))
    }

    /// Runs child statements on `unit`, which go on in the current record.
    pub fn lent(self, unit: i32, children: impl FnOnce()) -> Option<Self> {
        let (loan, own) = match self {
            Self::Unformatted(record) => (Loan::Record(record), None),
            Self::Formatted(mut records, style) => {
                records.loans += 1;
                let own = (style, records.modes, records.margin, records.is_advancing);
                (Loan::Records(records), Some(own))
            }
        };
        lend(unit, loan);
        children();
        Some(match take_loan(unit)? {
            Loan::Record(record) => Self::Unformatted(record),
            Loan::Records(mut records) => {
                records.loans -= 1;
                let style;
                (style, records.modes, records.margin, records.is_advancing) = own?;
                Self::Formatted(records, style)
            }
        })
    }

    pub fn into_loan(self) -> Loan {
        match self {
            Self::Formatted(records, _) => Loan::Records(records),
            Self::Unformatted(record) => Loan::Record(record),
        }
    }

    /// Does what follows the last item. A child statement leaves the record open.
    pub fn finish(&mut self, is_write: bool, is_child: bool, members: &Members) -> Outcome {
        let (records, style) = match self {
            Self::Unformatted(_) if is_child => return Ok(()),
            Self::Unformatted(record) => return record.finish(),
            Self::Formatted(records, style) => (records, style),
        };
        match style {
            Style::Format(format) => format.finish(records)?,
            Style::Namelist(group) if is_write => namelist::write(records, group, members)?,
            Style::Namelist(group) => namelist::read(records, group, members)?,
            Style::ListInput(list) if is_child => list.skip_separator(records),
            Style::ListOutput(_) | Style::ListInput(_) => {}
        }
        match is_write {
            _ if is_child => Ok(()),
            true => records.finish_writing(),
            false => records.finish_reading(),
        }
    }
}
