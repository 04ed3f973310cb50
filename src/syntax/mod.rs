//! Logical lines to syntax trees.
//!
//! nom parsers turn each line into an `Item`; `blocks` and `units` then nest the items. A line
//! that does not parse is reported and skipped, so one run finds several errors.

pub mod ast;
mod blocks;
mod compiled;
mod cursor;
mod declaration;
mod directive;
pub mod draft;
mod expr;
mod io;
mod item;
mod statement;
mod units;

pub use compiled::compiled_modules;

use bstr::ByteSlice;

use crate::diagnostic::Diagnostic;
use crate::source::{Form, LineKind, Sources, read_lines};
pub use crate::source::{Options, ReadFile};

/// Parses `text`, the content of `path`. After an error the tree holds what could be read.
pub fn parse_file(
    path: &str,
    text: Vec<u8>,
    sources: &mut Sources,
    options: &Options,
    read: ReadFile,
) -> (ast::File, Vec<Diagnostic>) {
    let id = sources.add(path.to_owned(), text);
    let (mut lines, mut diagnostics) = read_lines(id, sources, options, read);
    let names = cursor::Names::default();
    let units = blocks::Nester::new(&mut lines, &names, &mut diagnostics).file();
    let names = names.into_inner().into_values().collect();
    let has_data_directives = lines.iter().any(|line| {
        line.kind == LineKind::Acc && line.text.to_ascii_lowercase().contains_str("data")
    });
    let cuda = options.is_cuda(path);
    (ast::File { id, cuda, units, names, has_data_directives, lines }, diagnostics)
}

/// Parses free-form CUDA Fortran that includes no files, such as a built-in module.
pub fn parse_text(path: &str, text: &str, sources: &mut Sources) -> (ast::File, Vec<Diagnostic>) {
    let options = Options { cuda: true, form: Some(Form::Free), ..Options::default() };
    parse_file(path, text.into(), sources, &options, &|_| None)
}
