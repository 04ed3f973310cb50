//! INQUIRE.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::error::Outcome;
use super::options::Options;
use super::real::Rounding;
use super::unit::{self, Access, Unit};
use crate::memory::{Data, Place, text};

/// gfortran's record length when none is given. Its low 32 bits are the greatest default integer.
const DEFAULT_RECORD_LENGTH: i64 = i64::MAX - (1 << 31);

enum Answer {
    Number(i64),
    Word(&'static str),
    Name(PathBuf),
    Unchanged,
}

pub fn inquire(
    number: Option<i32>,
    options: &Options,
    questions: &[(&'static str, Place)],
) -> Outcome {
    let path = unit::file_name(options);
    let connected = match (&path, number) {
        (Some(path), _) => unit::find_file(path),
        (None, number) => number.and_then(|number| Some((number, unit::find(number)?))),
    };
    let metadata = path.as_ref().and_then(|path| path.metadata().ok());
    for (keyword, place) in questions {
        let answer = match (*keyword, &connected) {
            ("iostat" | "iomsg" | "iolength", _) => Answer::Unchanged,
            ("exist", None) => Answer::Number(
                (metadata.is_some() || number.is_some_and(|number| number >= 0)).into(),
            ),
            (_, Some((number, unit))) => of_unit(keyword, *number, &mut unit.borrow_mut())?,
            ("opened" | "nextrec" | "pending", None) => Answer::Number(0),
            ("named", None) => Answer::Number(path.is_some().into()),
            ("name", None) => path.clone().map_or(Answer::Unchanged, Answer::Name),
            ("number" | "recl" | "pos", None) => Answer::Number(-1),
            ("size", None) => {
                Answer::Number(metadata.as_ref().map_or(-1, |metadata| metadata.len() as i64))
            }
            ("read", None) if path.is_some() => yes_or_no(metadata.is_some()),
            ("write" | "readwrite", None) if path.is_some() => yes_or_no(
                metadata.as_ref().is_some_and(|metadata| !metadata.permissions().readonly()),
            ),
            (
                "sequential" | "direct" | "stream" | "formatted" | "unformatted" | "read" | "write"
                | "readwrite" | "encoding",
                None,
            ) => Answer::Word("UNKNOWN"),
            (_, None) => Answer::Word("UNDEFINED"),
        };
        match answer {
            Answer::Number(value) => place.set_integer_at(place.base, value),
            Answer::Word(word) => place.assign(&word.place()),
            Answer::Name(name) => place.assign(&text(name.as_os_str().as_bytes()).place()),
            Answer::Unchanged => {}
        }
    }
    Ok(())
}

fn yes_or_no(is_so: bool) -> Answer {
    Answer::Word(if is_so { "YES" } else { "NO" })
}

fn of_unit(keyword: &str, number: i32, unit: &mut Unit) -> Outcome<Answer> {
    use Answer::{Number, Word};
    let (modes, position) = (unit.modes, unit.stream.position() as i64);
    let either = |is_first: bool, first, second| Word(if is_first { first } else { second });
    Ok(match keyword {
        "exist" | "opened" => Number(1),
        "pending" => Number(0),
        "number" => Number(number.into()),
        "named" => Number((unit.path.is_some() || unit.is_standard).into()),
        "name" if unit.is_standard => Word(match number {
            super::INPUT => "stdin",
            super::OUTPUT => "stdout",
            _ => "stderr",
        }),
        "name" => unit.path.clone().map_or(Answer::Unchanged, Answer::Name),
        "size" => Number(unit.stream.size()? as i64),
        "pos" => {
            Number(position + 1 - unit.unread.as_ref().map_or(0, |unread| unread.len() as i64 + 1))
        }
        "recl" if unit.access == Access::Stream => Number(-2),
        "recl" => Number(unit.record_length.map_or(DEFAULT_RECORD_LENGTH, |length| length as i64)),
        "nextrec" if unit.access == Access::Direct => {
            Number((position as u64).div_ceil(unit.record_length.unwrap_or(1) as u64) as i64 + 1)
        }
        "nextrec" => Number(0),
        "access" => Word(match unit.access {
            Access::Sequential => "SEQUENTIAL",
            Access::Direct => "DIRECT",
            Access::Stream => "STREAM",
        }),
        "sequential" => yes_or_no(unit.access == Access::Sequential),
        "direct" => yes_or_no(unit.access == Access::Direct),
        "stream" => yes_or_no(unit.access == Access::Stream),
        "form" => either(unit.is_formatted, "FORMATTED", "UNFORMATTED"),
        "formatted" => yes_or_no(unit.is_formatted),
        "unformatted" => yes_or_no(!unit.is_formatted),
        "action" if unit.can_read && unit.can_write => Word("READWRITE"),
        "action" => either(unit.can_read, "READ", "WRITE"),
        "read" => yes_or_no(unit.can_read),
        "write" => yes_or_no(unit.can_write),
        "readwrite" => yes_or_no(unit.can_read && unit.can_write),
        "asynchronous" => Word("NO"),
        "convert" => either(unit.swaps_bytes, "BIG_ENDIAN", "LITTLE_ENDIAN"),
        "position" if unit.access == Access::Direct => Word("UNDEFINED"),
        "position" => match unit.opened_at {
            Some(word) => Word(word),
            None if position == 0 => Word("REWIND"),
            None => either(position as u64 == unit.stream.size()?, "APPEND", "UNSPECIFIED"),
        },
        _ if !unit.is_formatted => Word("UNDEFINED"),
        "blank" => either(modes.blanks_are_zeros, "ZERO", "NULL"),
        "decimal" => either(modes.has_decimal_comma, "COMMA", "POINT"),
        "sign" if modes.suppresses_plus => Word("SUPPRESS"),
        "round" if modes.names_nearest => Word("NEAREST"),
        "sign" => either(modes.shows_plus, "PLUS", "PROCESSOR_DEFINED"),
        "pad" => yes_or_no(!modes.is_unpadded),
        "delim" => Word(match modes.delimiter.flatten() {
            Some(b'"') => "QUOTE",
            Some(_) => "APOSTROPHE",
            None => "NONE",
        }),
        "round" => Word(match modes.rounding {
            Rounding::Nearest => "PROCESSOR_DEFINED",
            Rounding::Up => "UP",
            Rounding::Down => "DOWN",
            Rounding::Zero => "ZERO",
            Rounding::Compatible => "COMPATIBLE",
        }),
        _ => Word("UNKNOWN"),
    })
}
