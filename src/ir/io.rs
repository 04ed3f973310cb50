//! Input and output statements.

use super::{Expr, ListItem, Name, Program, VarId};

/// `print` is a `Write` without a unit.
#[derive(Clone, Debug, PartialEq)]
pub struct Io {
    pub verb: IoVerb,
    /// An integer, a character variable (an internal file), or `None` for `*`.
    pub unit: Option<Expr>,
    pub format: Format,
    /// Specifiers that the statement reads, by lower-case keyword: `advance`, `rec`, `file`...
    pub options: Vec<(Name, Expr)>,
    /// Specifiers that it writes: `iostat`, `iomsg`, `size`, `newunit`, the answers of INQUIRE.
    pub results: Vec<(Name, Expr)>,
    /// The conditions that do not stop the program. For `err=`, `end=` and `eor=`, sema adds an
    /// `iostat` result and branches on it.
    pub handles: Handled,
    pub items: Vec<ListItem>,
}

impl Io {
    /// Whether it plainly writes or flushes standard output or error, as device code may.
    pub fn only_prints(&self, program: &Program) -> bool {
        let is_terminal = |unit| matches!(program.constant_integer(unit), Some(0 | 6));
        let is_formatted = matches!(self.format, Format::List | Format::Explicit(_));
        (self.verb == IoVerb::Write && is_formatted || self.verb == IoVerb::Flush)
            && self.unit.as_ref().is_none_or(is_terminal)
            && self.options.is_empty()
            && self.results.is_empty()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IoVerb {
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

#[derive(Clone, Debug, PartialEq)]
pub enum Format {
    None,
    List,
    /// A character expression. A FORMAT statement is its text, parentheses included.
    Explicit(Expr),
    Namelist(Name, Vec<VarId>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Handled {
    pub error: bool,
    pub end_of_file: bool,
    pub end_of_record: bool,
}
