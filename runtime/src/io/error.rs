//! Conditions that end an I/O statement, with gfortran's `iostat` values.

pub type Outcome<T = ()> = Result<T, Error>;

pub const END_OF_FILE: i32 = -1;
pub const END_OF_RECORD: i32 = -2;
pub const CONFLICT: i32 = 5001;
pub const BAD_OPTION: i32 = 5002;
pub const MISSING_OPTION: i32 = 5003;
pub const BAD_UNIT: i32 = 5005;
pub const BAD_FORMAT: i32 = 5006;
pub const BAD_ACTION: i32 = 5007;
pub const BAD_VALUE: i32 = 5010;
pub const OVERFLOW: i32 = 5011;
pub const DIRECT_OVERRUN: i32 = 5015;
pub const SHORT_RECORD: i32 = 5016;
pub const CORRUPT: i32 = 5017;
pub const INQUIRE_INTERNAL: i32 = 5018;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub code: i32,
    pub message: String,
}

pub fn error<T>(code: i32, message: impl Into<String>) -> Outcome<T> {
    Err(Error { code, message: message.into() })
}

pub fn end_of_file<T>() -> Outcome<T> {
    error(END_OF_FILE, "End of file")
}

pub fn end_of_record<T>() -> Outcome<T> {
    error(END_OF_RECORD, "End of record")
}

impl From<std::io::Error> for Error {
    fn from(cause: std::io::Error) -> Self {
        let message = cause.to_string();
        let message = message.split(" (os error").next().unwrap_or_default().to_owned();
        Self { code: cause.raw_os_error().unwrap_or(5000), message }
    }
}
