//! One I/O statement, from its specifiers to its end.

use std::panic::Location;

use super::error::*;
use super::format::{Cursor, Format};
use super::formatted::Formatted;
use super::item::for_each_item;
use super::list::{ListInput, ListOutput};
use super::options::Options;
use super::records::Records;
use super::transfer::{self, INTERNAL_UNIT, Loan, Style, Transfer};
use super::unformatted::Unformatted;
use super::unit::{self, Shared, Unit};
use super::{OUTPUT, inquire};
use crate::failure::{Site, fail_at};
use crate::memory::{Allocatable, Array, Data, Place, Text, Var, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verb {
    Read,
    Write,
    Open,
    Close,
    Inquire,
    Rewind,
    Backspace,
    Endfile,
    Flush,
}

enum Editing {
    None,
    List,
    Format(Outcome<Cursor>),
    Namelist(&'static str),
}

/// Specifiers come first, then the items, and last [`end`](Self::end).
pub struct Statement {
    site: Site,
    verb: Verb,
    number: Option<i32>,
    pub(super) internal: Option<Place>,
    editing: Editing,
    options: Options,
    results: Vec<(&'static str, Place)>,
    members: Vec<(&'static str, Place)>,
    /// Which of an error, the end of the file and the end of the record the program handles.
    handles: [bool; 3],
    unit: Option<Shared>,
    transfer: Option<Transfer>,
    /// It runs inside a procedure for derived-type I/O, in the record of another statement.
    is_child: bool,
    /// The bytes of the items, for `iolength=`.
    length: usize,
    outcome: Outcome,
}

impl Statement {
    #[track_caller]
    pub(super) fn new(verb: Verb, number: Option<i32>) -> Self {
        Self {
            site: Location::caller(),
            verb,
            number,
            internal: None,
            editing: Editing::None,
            options: Options::default(),
            results: Vec::new(),
            members: Vec::new(),
            handles: [false; 3],
            unit: None,
            transfer: None,
            is_child: false,
            length: 0,
            outcome: Ok(()),
        }
    }

    /// List-directed: `*`.
    pub fn list(&mut self) -> &mut Self {
        self.editing = Editing::List;
        self
    }

    #[track_caller]
    pub fn format(&mut self, format: impl Data) -> &mut Self {
        self.set_format(format.place())
    }

    #[track_caller]
    fn set_format(&mut self, format: Place) -> &mut Self {
        let format = format.for_reading();
        let parsed = match format.rank {
            0 => Format::cached(format.bytes_at(format.base)),
            _ => Format::cached(
                &format
                    .addresses()
                    .flat_map(|part| format.bytes_at(part))
                    .copied()
                    .collect::<Vec<_>>(),
            ),
        };
        self.editing = Editing::Format(parsed.map(Cursor::new));
        self
    }

    pub fn namelist(&mut self, group: &'static str) -> &mut Self {
        self.editing = Editing::Namelist(group);
        self
    }

    /// A variable of the namelist.
    #[track_caller]
    pub fn member(&mut self, name: &'static str, data: &dyn Data) -> &mut Self {
        let place = data.place();
        if !place.base.is_null() {
            self.members.push((
                name,
                if self.verb == Verb::Read { place.for_writing() } else { place.for_reading() },
            ));
        }
        self
    }

    /// A specifier that the statement reads.
    #[track_caller]
    pub fn with(&mut self, keyword: &'static str, value: impl Data) -> &mut Self {
        self.options.add(keyword, &value.place().for_reading());
        self
    }

    /// A specifier that it writes. `iostat` alone handles every condition.
    #[track_caller]
    pub fn giving(&mut self, keyword: &'static str, result: &dyn Data) -> &mut Self {
        self.results.push((keyword, result.place().for_writing()));
        self
    }

    /// `err=`
    pub fn on_error(&mut self) -> &mut Self {
        self.handles[0] = true;
        self
    }

    /// `end=`
    pub fn on_end(&mut self) -> &mut Self {
        self.handles[1] = true;
        self
    }

    /// `eor=`
    pub fn on_eor(&mut self) -> &mut Self {
        self.handles[2] = true;
        self
    }

    pub fn has_failed(&self) -> bool {
        self.outcome.is_err()
    }

    /// An output item.
    #[track_caller]
    pub fn put(&mut self, item: impl Data) -> &mut Self {
        self.item(&item, false)
    }

    /// An input item.
    #[track_caller]
    pub fn get(&mut self, item: &dyn Data) -> &mut Self {
        self.item(item, true)
    }

    #[track_caller]
    fn item(&mut self, item: &dyn Data, is_input: bool) -> &mut Self {
        if self.outcome.is_ok() {
            let place =
                if is_input { item.place().for_writing() } else { item.place().for_reading() };
            self.outcome = self.transfer_item(&place);
            self.stop_unless_handled();
        }
        self
    }

    fn transfer_item(&mut self, place: &Place) -> Outcome {
        if self.verb == Verb::Inquire {
            return for_each_item(place, &mut |item| {
                self.length += item.size;
                Ok(())
            });
        }
        self.started()?.item(place)
    }

    /// An item that `procedure` transfers. The other arguments are the variables that it is given.
    pub fn defined(
        &mut self,
        (unit, status, message): (&Var<i32>, &Var<i32>, &Text),
        format: Option<(&Allocatable<Text, 0>, &Allocatable<i32, 1>)>,
        procedure: impl FnOnce(),
    ) -> &mut Self {
        self.outcome = self.outcome.clone().and_then(|()| {
            let Some((name, values)) = self.started()?.start_defined()? else { return Ok(()) };
            if let Some((iotype, v_list)) = format {
                iotype.reassign(&text(&name));
                v_list.reassign(&Array::<i32, 1>::of(&values));
            }
            let number = self.number.unwrap_or(INTERNAL_UNIT);
            unit.set(number);
            status.set(0);
            let shared = self.result("iomsg").cloned();
            message.store(shared.as_ref().map_or(b"", |shared| shared.bytes_at(shared.base)));
            self.transfer = self.transfer.take().and_then(|own| own.lent(number, procedure));
            shared.iter().for_each(|shared| shared.assign(&message.place()));
            if status.get() == 0 {
                Ok(())
            } else {
                error(status.get(), message.to_trimmed_string())
            }
        });
        self.stop_unless_handled();
        self
    }

    fn started(&mut self) -> Outcome<&mut Transfer> {
        if self.transfer.is_none() {
            let transfer = self.start()?;
            return Ok(self.transfer.insert(transfer));
        }
        self.transfer.as_mut().map_or_else(end_of_file, Ok)
    }

    fn start(&mut self) -> Outcome<Transfer> {
        let (is_write, editing) =
            (self.verb == Verb::Write, std::mem::replace(&mut self.editing, Editing::None));
        let is_formatted = !matches!(editing, Editing::None);
        let loan = self.number.and_then(transfer::take_loan);
        self.is_child = loan.is_some();
        let mut records = match (loan, self.internal.take()) {
            (Some(Loan::Record(record)), _) => return Ok(Transfer::Unformatted(record)),
            (Some(Loan::Records(mut records)), _) => {
                records.margin = records.column;
                records
            }
            (None, Some(strings)) => Records::internal(strings),
            (None, None) => {
                let shared = unit::for_transfer(self.number.unwrap_or(OUTPUT))?;
                if self.number != Some(OUTPUT) && shared.borrow().is_standard {
                    unit::find(OUTPUT)
                        .map_or(Ok(()), |output| output.borrow_mut().stream.flush())?;
                }
                let Unit { is_formatted: takes_text, is_form_open, .. } = *shared.borrow();
                if matches!(editing, Editing::Namelist(_)) && !takes_text && !is_form_open {
                    return error(
                        CONFLICT,
                        "Namelist formatting for unit connected with FORM='UNFORMATTED'",
                    );
                }
                shared.borrow_mut().begin(is_write, is_formatted, &self.options)?;
                self.unit = Some(shared.clone());
                if !is_formatted {
                    return Unformatted::new(shared, is_write).map(Transfer::Unformatted);
                }
                Records::of_unit(shared)
            }
        };
        records.modes.apply(&self.options)?;
        records.is_advancing =
            self.options.choice("advance", &["yes", "no"])? != Some("no") && !self.is_child;
        let style = match editing {
            Editing::Format(cursor) => Style::Format(Formatted::new(cursor?, is_write)),
            Editing::Namelist(group) => Style::Namelist(group),
            _ if is_write => Style::ListOutput(ListOutput::default()),
            _ => Style::ListInput(ListInput::default()),
        };
        Ok(Transfer::Formatted(records, style))
    }

    fn finish_transfer(&mut self) -> Outcome {
        self.started()?;
        let (is_write, is_child) = (self.verb == Verb::Write, self.is_child);
        self.transfer.as_mut().map_or(Ok(()), |own| own.finish(is_write, is_child, &self.members))
    }

    fn perform(&mut self) -> Outcome {
        let number = self.number.unwrap_or(-1);
        let connected =
            || unit::find(number).map_or_else(|| error(BAD_UNIT, "Unattached unit"), Ok);
        match self.verb {
            Verb::Read | Verb::Write => self.finish_transfer(),
            Verb::Open if self.number.is_none() => {
                let number = unit::unused_number();
                unit::open(number, &self.options, true)?;
                self.give("newunit", number.into());
                Ok(())
            }
            Verb::Open if number < 0 && connected().is_err() => {
                error(BAD_OPTION, "Bad unit number in OPEN statement")
            }
            Verb::Open => unit::open(number, &self.options, false),
            Verb::Close => unit::close(number, &self.options),
            Verb::Inquire if matches!(self.number, Some(-2 | INTERNAL_UNIT)) => {
                self.give("exist", 0);
                error(INQUIRE_INTERNAL, "Inquire statement identifies an internal file")
            }
            Verb::Inquire => {
                self.give("iolength", self.length as i64);
                inquire::inquire(self.number, &self.options, &self.results)
            }
            Verb::Rewind => unit::find(number).map_or(Ok(()), |unit| unit.borrow_mut().rewind()),
            Verb::Backspace => connected()?.borrow_mut().backspace(),
            Verb::Endfile => unit::for_transfer(number)?.borrow_mut().endfile(),
            // The `flush` subroutine, which becomes this statement, takes any unit.
            Verb::Flush if self.results.is_empty() && connected().is_err() => Ok(()),
            Verb::Flush if connected().is_err() => {
                error(-BAD_UNIT, "Specified UNIT in FLUSH is not connected")
            }
            Verb::Flush => Ok(connected()?.borrow_mut().stream.flush()?),
        }
    }

    fn result(&self, keyword: &str) -> Option<&Place> {
        self.results.iter().find(|(own, _)| *own == keyword).map(|(_, place)| place)
    }

    fn give(&self, keyword: &str, value: i64) {
        self.result(keyword).iter().for_each(|place| place.set_integer_at(place.base, value));
    }

    fn stop_unless_handled(&self) {
        let Err(Error { code, message }) = &self.outcome else { return };
        let is_handled = match *code {
            _ if self.handles == [false; 3] => self.result("iostat").is_some(),
            END_OF_FILE => self.handles[1],
            END_OF_RECORD => self.handles[2],
            _ => self.handles[0],
        };
        if !is_handled {
            let path = self.unit.as_ref().and_then(|unit| unit.borrow().path.clone());
            let file = path.map(|path| format!(", file '{}'", path.display())).unwrap_or_default();
            let unit =
                self.number.map(|number| format!(" (unit {number}{file})")).unwrap_or_default();
            fail_at(self.site, format_args!("{message}{unit}"));
        }
    }

    pub fn end(&mut self) {
        if self.outcome.is_ok() {
            self.outcome = self.perform();
        }
        if let Err(Error { code: BAD_OPTION, message }) = &mut self.outcome {
            let statement = match self.verb {
                Verb::Open => "OPEN",
                Verb::Close => "CLOSE",
                _ => "data transfer",
            };
            *message = message.replace("I/O", statement);
        }
        if let Some(unit) = self.unit.as_ref().filter(|unit| !unit.borrow().stream.is_regular) {
            let flushed = unit.borrow_mut().stream.flush();
            self.outcome = self.outcome.clone().and(flushed.map_err(Error::from));
        }
        self.stop_unless_handled();
        if let Some(Transfer::Formatted(records, _)) = &self.transfer {
            self.give("size", records.count as i64);
        }
        if let (true, Some(number), Some(own)) = (self.is_child, self.number, self.transfer.take())
        {
            transfer::lend(number, own.into_loan());
        }
        self.give("iostat", self.outcome.as_ref().map_or_else(|error| error.code.into(), |()| 0));
        if let (Err(error), Some(message)) = (&self.outcome, self.result("iomsg")) {
            message.assign(&error.message.as_str().place());
        }
    }
}
