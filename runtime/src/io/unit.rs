//! Connected units, and the statements that open, close and position them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::OpenOptions;
use std::mem::ManuallyDrop;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::error::*;
use super::options::{Modes, Options};
use super::stream::Stream;
use super::{ERROR, INPUT, OUTPUT};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Sequential,
    Direct,
    Stream,
}

pub struct Unit {
    pub stream: Stream,
    /// `None` for a scratch file or a standard stream.
    pub path: Option<PathBuf>,
    pub is_standard: bool,
    pub access: Access,
    pub is_formatted: bool,
    /// No OPEN connected it, so the first transfer decides its form.
    pub is_form_open: bool,
    pub can_read: bool,
    pub can_write: bool,
    pub record_length: Option<usize>,
    pub modes: Modes,
    pub swaps_bytes: bool,
    /// The last statement wrote, so that the file ends here already.
    pub was_written: bool,
    /// A non-advancing write has left its record open.
    pub is_record_open: bool,
    /// What that write put beyond the column where it stopped.
    pub unwritten: Vec<u8>,
    /// The `position` of OPEN, until a statement moves it.
    pub opened_at: Option<&'static str>,
    /// What a non-advancing read has left of its record.
    pub unread: Option<Vec<u8>>,
    pub is_past_end: bool,
}

pub type Shared = Rc<RefCell<Unit>>;

thread_local! {
    static UNITS: ManuallyDrop<RefCell<BTreeMap<i32, Shared>>> = ManuallyDrop::new(RefCell::new(standard_units()));
}

fn standard_units() -> BTreeMap<i32, Shared> {
    let connect = |number: i32, descriptor: BorrowedFd| {
        let mut unit = Unit::new(Stream::new(descriptor.try_clone_to_owned().ok()?.into()));
        (unit.is_standard, unit.was_written) = (true, true);
        (unit.can_read, unit.can_write) = (number == INPUT, number != INPUT);
        unit.stream.is_regular &= number != ERROR;
        Some((number, Rc::new(RefCell::new(unit))))
    };
    let (input, output, error) = (std::io::stdin(), std::io::stdout(), std::io::stderr());
    [connect(INPUT, input.as_fd()), connect(OUTPUT, output.as_fd()), connect(ERROR, error.as_fd())]
        .into_iter()
        .flatten()
        .collect()
}

pub fn find(number: i32) -> Option<Shared> {
    UNITS.with(|units| units.borrow().get(&number).cloned())
}

/// The unit that a file is connected to.
pub fn find_file(path: &Path) -> Option<(i32, Shared)> {
    let wanted = path.canonicalize().ok()?;
    let is_same = |unit: &Shared| {
        unit.borrow()
            .path
            .as_ref()
            .is_some_and(|own| own.canonicalize().is_ok_and(|own| own == wanted))
    };
    UNITS.with(|units| {
        units
            .borrow()
            .iter()
            .find(|(_, unit)| is_same(unit))
            .map(|(number, unit)| (*number, unit.clone()))
    })
}

pub fn all() -> Vec<Shared> {
    UNITS.with(|units| units.borrow().values().cloned().collect())
}

/// The unit of a READ or a WRITE, which opens `fort.N` if it must.
pub fn for_transfer(number: i32) -> Outcome<Shared> {
    if let Some(unit) = find(number) {
        return Ok(unit);
    }
    let unit = connect(number, &Options::default())?;
    unit.borrow_mut().is_form_open = true;
    Ok(unit)
}

pub fn file_name(options: &Options) -> Option<PathBuf> {
    options.text("file").map(|name| OsStr::from_bytes(name).into())
}

pub fn unused_number() -> i32 {
    (i32::MIN..=-10).rev().find(|number| find(*number).is_none()).unwrap_or(i32::MIN)
}

pub fn open(number: i32, options: &Options, is_new_unit: bool) -> Outcome {
    match find(number) {
        Some(unit)
            if file_name(options)
                .is_none_or(|path| find_file(&path).is_some_and(|(own, _)| own == number))
                && options.word("status").as_deref() != Some("scratch") =>
        {
            let mut unit = unit.borrow_mut();
            unit.modes.apply(options)?;
            return unit.go_to_position(options);
        }
        Some(_) => close(number, &Options::default())?,
        None => {}
    }
    if is_new_unit
        && file_name(options).is_none()
        && options.word("status").as_deref() != Some("scratch")
    {
        return error(BAD_OPTION, "NEWUNIT requires FILE= or STATUS='scratch'");
    }
    connect_any(number, options).map(drop)
}

fn connect(number: i32, options: &Options) -> Outcome<Shared> {
    if number < 0 {
        return error(
            BAD_UNIT,
            "Unit number is negative and unit was not already opened with OPEN(NEWUNIT=...)",
        );
    }
    connect_any(number, options)
}

fn connect_any(number: i32, options: &Options) -> Outcome<Shared> {
    let status = options
        .choice("status", &["unknown", "old", "new", "replace", "scratch"])?
        .unwrap_or("unknown");
    let access = match options.choice("access", &["sequential", "direct", "stream", "append"])? {
        Some("direct") => Access::Direct,
        Some("stream") => Access::Stream,
        _ => Access::Sequential,
    };
    let form = options.choice("form", &["formatted", "unformatted"])?;
    let action = options.choice("action", &["read", "write", "readwrite"])?;
    let record_length = match options.integer("recl") {
        Some(..=0) => return error(BAD_OPTION, "RECL parameter is non-positive in OPEN statement"),
        None if access == Access::Direct => {
            return error(MISSING_OPTION, "Missing RECL parameter in OPEN statement");
        }
        length => length.map(|length| length as usize),
    };
    let mut modes = Modes::default();
    modes.apply(options)?;
    let path = match status {
        "scratch" => {
            std::env::temp_dir().join(format!("fortlift-{}-unit{number}", std::process::id()))
        }
        _ => file_name(options).unwrap_or_else(|| format!("fort.{number}").into()),
    };
    let mut unit = open_file(&path, status, action).map_err(|cause| {
        let Error { code, message } = cause.into();
        Error { code, message: format!("Cannot open file '{}': {message}", path.display()) }
    })?;
    if status == "scratch" {
        std::fs::remove_file(&path)?;
    } else {
        unit.path = Some(path);
    }
    let convert = options.choice("convert", &["native", "swap", "big_endian", "little_endian"])?;
    unit.swaps_bytes = matches!(convert, Some("swap" | "big_endian"));
    unit.is_formatted = form.map_or(access == Access::Sequential, |form| form == "formatted");
    (unit.access, unit.record_length, unit.modes) = (access, record_length, modes);
    unit.go_to_position(options)?;
    let unit = Rc::new(RefCell::new(unit));
    UNITS.with(|units| units.borrow_mut().insert(number, unit.clone()));
    Ok(unit)
}

/// Without `action=`, a file is opened for as much as its permissions allow.
fn open_file(path: &Path, status: &str, action: Option<&str>) -> std::io::Result<Unit> {
    let attempt = |can_read: bool, can_write: bool| {
        let is_created = status != "old" && (can_write || status != "unknown");
        let mut options = OpenOptions::new();
        options
            .read(can_read)
            .write(can_write || is_created)
            .create(is_created)
            .truncate(status == "replace");
        let file = options.create_new(matches!(status, "new" | "scratch")).open(path)?;
        if file.metadata()?.is_dir() {
            return Err(std::io::Error::from_raw_os_error(libc::EISDIR));
        }
        Ok(Unit { can_read, can_write, ..Unit::new(Stream::new(file)) })
    };
    match action {
        Some(action) => attempt(action != "write", action != "read"),
        None => attempt(true, true).or_else(|first| match first.raw_os_error() {
            Some(libc::EACCES | libc::EPERM | libc::EROFS) => {
                attempt(true, false).or_else(|_| attempt(false, true))
            }
            _ => Err(first),
        }),
    }
}

pub fn close(number: i32, options: &Options) -> Outcome {
    let status = options.choice("status", &["keep", "delete"])?;
    let Some(unit) = UNITS.with(|units| units.borrow_mut().remove(&number)) else { return Ok(()) };
    let mut unit = unit.borrow_mut();
    unit.end_record()?;
    unit.stream.flush()?;
    match (&unit.path, status) {
        (Some(path), Some("delete")) => Ok(std::fs::remove_file(path)?),
        _ => Ok(()),
    }
}

impl Unit {
    fn new(stream: Stream) -> Self {
        Self {
            stream,
            path: None,
            is_standard: false,
            access: Access::Sequential,
            is_formatted: true,
            is_form_open: false,
            can_read: true,
            can_write: true,
            record_length: None,
            modes: Modes::default(),
            swaps_bytes: false,
            was_written: false,
            is_record_open: false,
            unwritten: Vec::new(),
            opened_at: Some("ASIS"),
            unread: None,
            is_past_end: false,
        }
    }

    fn go_to_position(&mut self, options: &Options) -> Outcome {
        let position = options.choice("position", &["asis", "rewind", "append"])?;
        let is_appended = options.word("access").as_deref() == Some("append");
        if is_appended && position.is_some_and(|position| position != "append") {
            return error(BAD_OPTION, "Conflicting ACCESS and POSITION flags in OPEN statement");
        } else if is_appended || position == Some("append") {
            let end = self.stream.size()?;
            self.stream.seek(end)?;
            self.opened_at = Some("APPEND");
        } else if position == Some("rewind") && self.access != Access::Direct {
            self.rewind()?;
        }
        Ok(())
    }

    /// Ends a record that a non-advancing write left open.
    pub fn end_record(&mut self) -> Outcome {
        if !self.unwritten.is_empty() {
            self.stream.write(&std::mem::take(&mut self.unwritten))?;
        }
        if std::mem::take(&mut self.is_record_open)
            && !self.is_standard
            && self.access != Access::Stream
        {
            self.stream.write(b"\n")?;
        }
        Ok(())
    }

    fn leave_position(&mut self) -> Outcome {
        self.opened_at = None;
        self.end_record()?;
        (self.unread, self.is_past_end, self.was_written) = (None, false, self.is_standard);
        Ok(())
    }

    fn refuse_if_direct(&self, action: &str) -> Outcome {
        match self.access {
            Access::Direct => error(CONFLICT, format!("{action} a file opened for DIRECT access")),
            _ => Ok(()),
        }
    }

    pub fn rewind(&mut self) -> Outcome {
        self.refuse_if_direct("Cannot REWIND")?;
        self.leave_position()?;
        Ok(self.stream.seek(0)?)
    }

    pub fn endfile(&mut self) -> Outcome {
        self.refuse_if_direct("Cannot perform ENDFILE on")?;
        self.leave_position()?;
        self.is_past_end = self.access == Access::Sequential;
        Ok(self.stream.truncate()?)
    }

    pub fn backspace(&mut self) -> Outcome {
        self.refuse_if_direct("Cannot BACKSPACE")?;
        if self.access == Access::Stream && !self.is_formatted {
            return error(CONFLICT, "Cannot BACKSPACE an unformatted stream file");
        }
        let was_past_end = self.is_past_end;
        self.leave_position()?;
        let mut position = self.stream.position();
        if was_past_end || position == 0 {
            return Ok(());
        }
        if self.is_formatted {
            position = self.start_of_line(position - 1)?;
        } else {
            // A negative trailing marker says that an earlier part of the record comes before.
            let mut is_continued = true;
            while is_continued {
                self.stream.seek(position.saturating_sub(4))?;
                let length = self.read_marker()?.unwrap_or(0);
                position = position.saturating_sub(u64::from(length.unsigned_abs()) + 8);
                is_continued = length < 0 && position > 0;
            }
        }
        Ok(self.stream.seek(position)?)
    }

    fn start_of_line(&mut self, mut end: u64) -> Outcome<u64> {
        while end > 0 {
            let (start, mut block) = (end.saturating_sub(4096), Vec::new());
            self.stream.seek(start)?;
            self.stream.read((end - start) as usize, &mut block)?;
            if let Some(newline) = block.iter().rposition(|byte| *byte == b'\n') {
                return Ok(start + newline as u64 + 1);
            }
            end = start;
        }
        Ok(0)
    }

    /// The length before or after an unformatted record. `None` at the end of the file.
    pub fn read_marker(&mut self) -> Outcome<Option<i32>> {
        let mut bytes = Vec::with_capacity(4);
        self.stream.read(4, &mut bytes)?;
        let marker = <[u8; 4]>::try_from(bytes).ok().map(i32::from_ne_bytes);
        Ok(marker.map(|marker| if self.swaps_bytes { marker.swap_bytes() } else { marker }))
    }

    pub fn write_marker(&mut self, marker: i32) -> Outcome {
        Ok(self
            .stream
            .write(&if self.swaps_bytes { marker.swap_bytes() } else { marker }.to_ne_bytes())?)
    }

    /// Checks that a READ or a WRITE suits the connection, and goes to its record or position.
    pub fn begin(&mut self, is_write: bool, is_formatted: bool, options: &Options) -> Outcome {
        if std::mem::take(&mut self.is_form_open) {
            self.is_formatted = is_formatted;
        }
        match (is_write, is_formatted) {
            (true, _) if !self.can_write => {
                return error(BAD_ACTION, "Cannot write to file opened for READ");
            }
            (false, _) if !self.can_read => {
                return error(BAD_ACTION, "Read not permitted on file opened for WRITE");
            }
            (_, true) if !self.is_formatted => {
                return error(CONFLICT, "Format present for UNFORMATTED data transfer");
            }
            (_, false) if self.is_formatted => {
                return error(CONFLICT, "Missing format for FORMATTED data transfer");
            }
            _ => {}
        }
        match (self.access, options.integer("rec"), options.integer("pos")) {
            (Access::Direct, None, _) => {
                return error(MISSING_OPTION, "Direct access data transfer requires record number");
            }
            (Access::Direct, Some(..=0), _) => {
                return error(BAD_OPTION, "Record number must be positive");
            }
            (Access::Direct, Some(record), _) => {
                self.stream.seek(
                    (record as u64 - 1).saturating_mul(self.record_length.unwrap_or(1) as u64),
                )?;
            }
            (access, Some(_), _) => {
                let access = format!("{access:?}").to_lowercase();
                return error(
                    CONFLICT,
                    format!("Record number not allowed for {access} access data transfer"),
                );
            }
            (_, _, Some(..=0)) => return error(BAD_OPTION, "POS=specifier must be positive"),
            (Access::Stream, _, Some(position)) => {
                self.leave_position()?;
                self.stream.seek(position as u64 - 1)?;
            }
            (Access::Sequential, ..) if self.is_past_end => {
                let message = "Sequential READ or WRITE not allowed after EOF marker, possibly use REWIND or BACKSPACE";
                return error(CONFLICT, message);
            }
            _ => {}
        }
        let is_advancing =
            options.text("advance").is_none_or(|word| !word.eq_ignore_ascii_case(b"no"));
        let ends_file = self.access == Access::Sequential
            || self.access == Access::Stream && is_formatted && is_advancing;
        if is_write && !self.was_written && ends_file {
            self.stream.truncate()?;
        }
        if is_write {
            self.unread = None;
        }
        (self.was_written, self.opened_at) = (is_write && ends_file || self.is_standard, None);
        Ok(())
    }

    pub fn at_end_of_file<T>(&mut self) -> Outcome<T> {
        self.is_past_end = self.access == Access::Sequential && !self.is_standard;
        end_of_file()
    }
}
