//! Logical lines to syntax trees.

pub mod ast;

use crate::diagnostic::Diagnostic;
use crate::source::Sources;
pub use crate::source::{Options, ReadFile};

/// Parses `text`, the content of `path`. After an error the tree holds what could be read.
pub fn parse_file(
    path: &str,
    text: Vec<u8>,
    sources: &mut Sources,
    _options: &Options,
    _read: ReadFile,
) -> (ast::File, Vec<Diagnostic>) {
    let id = sources.add(path.to_owned(), text);
    let span = crate::source::Span { file: id, line: 1, column: 1, length: 1 };
    (ast::File { id, ..Default::default() }, vec![Diagnostic::unsupported(span, "parsing")])
}

/// Parses free-form CUDA Fortran that includes no files, such as a built-in module.
pub fn parse_text(path: &str, text: &str, sources: &mut Sources) -> (ast::File, Vec<Diagnostic>) {
    let options =
        Options { cuda: true, form: Some(crate::source::Form::Free), ..Options::default() };
    parse_file(path, text.into(), sources, &options, &|_| None)
}
