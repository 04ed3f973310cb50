//! Input and output, with gfortran's text and file layouts.
//!
//! `write (10, '(a, i4)', iostat=ios) 'step', n` is
//! `io::write(10).format("(a, i4)").giving("iostat", &ios).put("step").put(n).end()`.

mod error;
mod format;
mod formatted;
mod inquire;
mod item;
mod list;
mod namelist;
mod namelist_object;
mod options;
mod parse;
mod real;
mod records;
mod statement;
mod stream;
mod transfer;
mod unformatted;
mod unit;

pub use statement::Statement;
use statement::Verb;

use crate::memory::Data;

pub const ERROR: i32 = 0;
pub const INPUT: i32 = 5;
pub const OUTPUT: i32 = 6;

/// `print`, list-directed unless it is given a format.
#[track_caller]
pub fn print() -> Statement {
    let mut statement = write(OUTPUT);
    statement.list();
    statement
}

#[track_caller]
pub fn write(unit: i32) -> Statement {
    if unit == OUTPUT {
        crate::bridge::flush_outside_output();
    }
    crate::device::flush_output();
    Statement::new(Verb::Write, Some(unit))
}

#[track_caller]
pub fn read(unit: i32) -> Statement {
    Statement::new(Verb::Read, Some(unit))
}

/// WRITE to a character variable.
#[track_caller]
pub fn write_text(strings: &dyn Data) -> Statement {
    let mut statement = Statement::new(Verb::Write, None);
    statement.internal = Some(strings.place().for_writing());
    statement
}

/// READ from a character variable.
#[track_caller]
pub fn read_text(strings: &dyn Data) -> Statement {
    let mut statement = Statement::new(Verb::Read, None);
    statement.internal = Some(strings.place().for_reading());
    statement
}

macro_rules! statements {
    ($($name:ident $verb:ident),*) => {$(
        /// The unit is `None` when the statement names none.
        #[track_caller]
        pub fn $name(unit: impl Into<Option<i32>>) -> Statement {
            Statement::new(Verb::$verb, unit.into())
        }
    )*};
}
statements!(open Open, close Close, inquire Inquire, rewind Rewind, backspace Backspace, endfile Endfile, flush Flush);

/// Writes out what every unit has buffered. A failure is reported on standard error.
pub fn flush_all() {
    for_each_unit(|unit| Ok(unit.stream.flush()?));
}

/// Writes out standard output, before something else writes to it.
pub(crate) fn flush_output() {
    // A failure shows again at the next statement or at the end.
    unit::find(OUTPUT).and_then(|unit| unit.try_borrow_mut().ok()?.stream.flush().ok());
}

pub(crate) fn is_open(number: i32) -> bool {
    unit::find(number).is_some()
}

/// Works on the bytes of a unit, which is opened if it must be. `None` after an error.
pub(crate) fn with_stream<T>(
    number: i32,
    work: impl FnOnce(&mut stream::Stream) -> std::io::Result<T>,
) -> Option<T> {
    let unit = unit::for_transfer(number).ok()?;
    let mut unit = unit.borrow_mut();
    if let Some(unread) = unit.unread.take() {
        let position = unit.stream.position().saturating_sub(unread.len() as u64 + 1);
        unit.stream.seek(position).ok()?;
    }
    unit.is_past_end = false;
    work(&mut unit.stream).ok()
}

/// Ends open records and flushes, as the program ends. Says whether all was written.
pub(crate) fn close_all() -> bool {
    for_each_unit(|unit| unit.end_record().and_then(|()| Ok(unit.stream.flush()?)))
}

fn for_each_unit(action: fn(&mut unit::Unit) -> error::Outcome) -> bool {
    let units = unit::all();
    let failures = units.iter().filter_map(|unit| action(&mut *unit.try_borrow_mut().ok()?).err());
    failures.inspect(|failure| eprintln!("error: cannot write a file: {}", failure.message)).count()
        == 0
}
