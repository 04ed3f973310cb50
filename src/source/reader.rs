//! Free and fixed form: physical lines to logical lines.

use std::mem::take;

use bstr::ByteSlice;

use super::line::Piece;
use super::preprocess::{Physical, Preprocessor};
use super::{Comments, FileId, Form, Line, LineKind, Options, ReadFile, Sources, Span, strip_word};
use crate::diagnostic::{Diagnostic, Severity};

/// Reads `file` and what it includes. The last line is always [`LineKind::EndOfFile`].
pub fn read_lines(
    file: FileId,
    sources: &mut Sources,
    options: &Options,
    read: ReadFile,
) -> (Vec<Line>, Vec<Diagnostic>) {
    let path = sources.path(file);
    let mut reader = Reader {
        form: options.form_of(path),
        cuda: options.is_cuda(path),
        width: options.fixed_width.unwrap_or(72),
        input: Preprocessor::new(file, sources, options, read),
        lines: Vec::new(),
        current: None,
        comments: Comments::default(),
        literal: Literal::None,
        continued: None,
    };
    let mut last = Span::of(file, 1, 0, 1);
    while let Some(line) = reader.input.next_line() {
        last = line.whole();
        reader.physical(line);
    }
    if let Some(span) = reader.continued {
        reader.error(span, "the file ends after this `&`");
    }
    reader.finish();
    let mut end = Line::new(LineKind::EndOfFile, reader.form, reader.comments);
    end.pieces.push(Piece { offset: 0, origin: last, verbatim: false });
    reader.lines.push(end);
    (reader.lines, reader.input.diagnostics)
}

/// The literal that the reader is inside.
#[derive(Clone, Copy, PartialEq)]
enum Literal {
    None,
    Quoted(u8),
    /// With the number of bytes still to come.
    Hollerith(usize),
}

struct Reader<'a> {
    input: Preprocessor<'a>,
    form: Form,
    cuda: bool,
    width: usize,
    lines: Vec<Line>,
    current: Option<Line>,
    /// Those that wait for the next statement.
    comments: Comments,
    literal: Literal,
    /// The free-form `&` that ended the last line.
    continued: Option<Span>,
}

impl Reader<'_> {
    fn error(&mut self, span: Span, message: &str) {
        self.input.diagnostics.push(Diagnostic::error("syntax", span, message));
    }

    fn physical(&mut self, mut line: Physical) {
        let indent = line.text.len() - line.text.trim_ascii_start().len();
        let fixed = self.form == Form::Fixed;
        let is_comment = match line.text.get(indent) {
            None => return self.comments.above.push(None),
            Some(b'!') => !(fixed && line.text.starts_with(b"     !")),
            Some(b'c' | b'C' | b'd' | b'D' | b'*') => fixed && indent == 0,
            Some(_) => false,
        };
        let (mut kind, mut start) = (LineKind::Statement, 0);
        if is_comment {
            let text = &line.text[indent + 1..];
            let has = |sentinel| {
                strip_word(text, sentinel).is_some_and(|rest| {
                    fixed || !rest.first().is_some_and(u8::is_ascii_alphanumeric)
                })
            };
            let hint = ["dir$", "pgi$", "$pgi"].iter().find_map(|word| strip_word(text, word));
            start = indent + 5;
            if has("$acc") {
                kind = LineKind::Acc;
            } else if self.cuda && has("$cuf") {
                kind = LineKind::Cuf;
            } else if hint.is_some_and(|rest| strip_word(rest.trim_ascii(), "ignore_tkr").is_some())
            {
                kind = LineKind::IgnoreTkr;
            } else if has("@acc") || (self.cuda && has("@cuf")) {
                line.text[indent..start].fill(b' ');
                return self.physical(line);
            } else {
                if has("$omp") {
                    let message = "OpenMP directives are kept as comments: this code runs serially";
                    let warning =
                        Diagnostic::new(Severity::Warning, "openmp", line.whole(), message);
                    self.input.diagnostics.push(warning);
                }
                if has("$cuf") {
                    let message = "`!$cuf` is a comment in a file that is not CUDA Fortran: its loops run on the host";
                    let warning =
                        Diagnostic::new(Severity::Warning, "not-cuda", line.whole(), message);
                    self.input
                        .diagnostics
                        .push(warning.with_hint("pass `--cuda` to read it as a directive"));
                }
                return self.comments.above.push(Some(comment_text(text)));
            }
        } else if self.continued.is_none()
            && let Some((name, comment)) = included_name(&line.text)
        {
            self.finish();
            self.comments.above.extend(comment.map(Some));
            return self.input.include(&name, line.whole());
        }
        if fixed { self.fixed(line, kind, start) } else { self.free(&line, kind, start) }
    }

    fn free(&mut self, line: &Physical, kind: LineKind, mut start: usize) {
        let code = line.text.len() - line.text[start..].trim_ascii_start().len();
        let marked = line.text.get(code) == Some(&b'&');
        if let Some(ampersand) = self.continued.take() {
            let same = self.current.as_ref().is_some_and(|current| current.kind == kind);
            if same || (marked && kind == LineKind::Statement) {
                self.resume();
                start = if marked { code + 1 } else { start };
                if !marked && self.literal != Literal::None {
                    start = code;
                } else if !marked || kind != LineKind::Statement {
                    self.separate();
                }
                return self.scan(line, start);
            }
            self.error(ampersand, "the next line does not continue this one");
        }
        self.begin(kind);
        self.scan(line, code);
    }

    fn fixed(&mut self, mut line: Physical, kind: LineKind, start: usize) {
        let tab = line.text.iter().take(6).position(|&byte| byte == b'\t');
        let (label_end, code, continues) = match tab {
            _ if kind != LineKind::Statement => {
                let marked = !matches!(line.text.get(start), None | Some(b' ' | b'\t' | b'0'));
                (0, start + 1, marked)
            }
            Some(tab) if matches!(line.text.get(tab + 1), Some(b'1'..=b'9')) => {
                (tab, tab + 2, true)
            }
            Some(tab) => (tab, tab + 1, false),
            None if line.text.starts_with(b"&") => (0, 1, true),
            None => (5, 6, !matches!(line.text.get(5), None | Some(b' ' | b'0'))),
        };
        let field = &line.text[..label_end.min(line.text.len())];
        if !field.iter().all(|byte| byte.is_ascii_digit() || *byte == b' ') {
            let message = "columns 1 to 5 of a fixed-form line may hold only a label";
            let error = Diagnostic::error("syntax", line.whole(), message);
            let hint = "if the file is in free form, pass `--form free`";
            return self.input.diagnostics.push(error.with_hint(hint));
        }
        let label = number(field).map(|value| (value, line.span(0, field.len())));
        if continues && self.current.as_ref().is_some_and(|current| current.kind == kind) {
            self.resume();
        } else {
            if continues {
                self.error(line.whole(), "this continuation line has nothing to continue");
            }
            self.begin(kind);
            if let Some(current) = &mut self.current {
                current.label = label;
            }
        }
        let code = code.min(line.text.len());
        self.scan(&line, code);
        // A short line counts as padded with blanks.
        let end = line.text.len();
        let padding = self.width.saturating_sub(6 + end - code);
        if self.literal != Literal::None || kind != LineKind::Statement {
            line.text.resize(end + padding, b' ');
            self.scan(&line, end);
        }
    }

    fn begin(&mut self, kind: LineKind) {
        self.finish();
        let form = if kind == LineKind::Statement { self.form } else { Form::Free };
        self.current = Some(Line::new(kind, form, take(&mut self.comments)));
    }

    /// Comment lines among the lines of a statement go above it.
    fn resume(&mut self) {
        if let Some(current) = &mut self.current {
            current.comments.absorb(take(&mut self.comments));
        }
    }

    /// Keeps the last token of one line apart from the first of the next.
    fn separate(&mut self) {
        if let Some(current) = self.current.as_mut().filter(|_| self.literal == Literal::None) {
            current.text.push(b' ');
        }
    }

    fn finish(&mut self) {
        self.literal = Literal::None;
        let Some(mut line) = self.current.take() else { return };
        let start = line.text.len() - line.text.trim_ascii_start().len();
        let digits = line.text[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        if line.kind == LineKind::Statement && line.label.is_none() && digits > 0 {
            let span = line.span(start, start + digits);
            line.label = number(&line.text[start..start + digits]).map(|value| (value, span));
            line.text[start..start + digits].fill(b' ');
        }
        if !line.text.trim_ascii().is_empty() {
            return self.lines.push(line);
        }
        if let Some((_, span)) = line.label {
            self.error(span, "this label has no statement");
        }
        // What follows a final `;`, or an empty directive.
        match self.lines.last_mut() {
            Some(last) => last.comments.absorb(line.comments),
            None => self.comments.absorb(line.comments),
        }
    }

    /// Appends the code of `line` from byte `start`, up to a comment or a continuation mark.
    fn scan(&mut self, line: &Physical, start: usize) {
        let text = &line.text[..];
        let (mut at, mut next_in_piece) = (start, usize::MAX);
        while let (Some(&byte), Some(current)) = (text.get(at), &mut self.current) {
            if byte == b'&' && self.form == Form::Free {
                let rest = text[at + 1..].trim_ascii();
                if rest.is_empty() || (rest[0] == b'!' && self.literal == Literal::None) {
                    if let Some(comment) = rest.strip_prefix(b"!") {
                        current.comments.add_beside(comment_text(comment));
                    }
                    self.continued = Some(line.span(at, at + 1));
                    return;
                }
            }
            let mut end = at + 1;
            match self.literal {
                Literal::Quoted(quote) if byte == quote => self.literal = Literal::None,
                Literal::Quoted(_) => {}
                Literal::Hollerith(1) => self.literal = Literal::None,
                Literal::Hollerith(left) => self.literal = Literal::Hollerith(left - 1),
                Literal::None => match byte {
                    b'!' => return current.comments.add_beside(comment_text(&text[end..])),
                    b';' if current.kind == LineKind::Statement => {
                        self.begin(LineKind::Statement);
                        at = end;
                        continue;
                    }
                    b' ' | b'\t' if current.form == Form::Fixed => {
                        at = end;
                        continue;
                    }
                    b'\'' | b'"' => self.literal = Literal::Quoted(byte),
                    b'h' | b'H' => {
                        if let Some(length) = hollerith_length(&current.text) {
                            self.literal = Literal::Hollerith(length);
                        }
                    }
                    _ => end += plain_length(&text[end..], current.form),
                },
            }
            let verbatim = line.expanded.is_none();
            match current.pieces.last_mut() {
                Some(piece) if at == next_in_piece => {
                    let added = if verbatim { line.span(at, end).length } else { 0 };
                    piece.origin.length = piece.origin.length.saturating_add(added);
                }
                _ => {
                    let origin = line.span(at, end);
                    current.pieces.push(Piece { offset: current.text.len(), origin, verbatim });
                    current.text.reserve(text.len() - at);
                }
            }
            current.text.extend_from_slice(&text[at..end]);
            (at, next_in_piece) = (end, end);
        }
    }
}

/// How many bytes at the start of `text` mean nothing to the reader, outside a literal.
fn plain_length(text: &[u8], form: Form) -> usize {
    let is_special = |&byte: &u8| match byte {
        b'&' | b'!' | b';' | b'\'' | b'"' | b'h' | b'H' => true,
        b' ' | b'\t' => form == Form::Fixed,
        _ => false,
    };
    text.iter().position(is_special).unwrap_or(text.len())
}

fn comment_text(text: &[u8]) -> String {
    text.trim_ascii_end().to_str_lossy().into_owned()
}

/// The value of the digits in `text`, if it has any.
fn number(text: &[u8]) -> Option<u32> {
    let digits =
        text.iter().filter(|byte| byte.is_ascii_digit()).map(|byte| u32::from(byte - b'0'));
    digits.reduce(|value, digit| value.saturating_mul(10).saturating_add(digit))
}

/// The length of the Hollerith constant, if an `H` after `before` starts one.
fn hollerith_length(before: &[u8]) -> Option<usize> {
    let digits = before.iter().rev().take(6).take_while(|byte| byte.is_ascii_digit()).count();
    let (before, count) = before.split_at(before.len() - digits);
    let length = number(count).filter(|&length| length > 0)?;
    let starts = match before.trim_ascii_end().last()? {
        b'(' | b',' | b'/' | b'=' | b'.' | b'+' | b'-' => true,
        // A repeat count in DATA, but not `real*8 h`.
        b'*' => before.contains(&b'/'),
        b'x' | b'X' | b'\'' | b'"' | b':' | b')' => strip_word(before, "format(").is_some(),
        _ => false,
    };
    starts.then_some(length as usize)
}

/// The file that an `include` line names, and the line's comment.
fn included_name(text: &[u8]) -> Option<(String, Option<String>)> {
    let [quote @ (b'\'' | b'"'), rest @ ..] =
        strip_word(text.trim_ascii(), "include")?.trim_ascii()
    else {
        return None;
    };
    let (name, rest) = rest.split_once_str(&[*quote])?;
    let comment = match rest.trim_ascii() {
        [] => None,
        [b'!', comment @ ..] => Some(comment_text(comment)),
        _ => return None,
    };
    Some((name.to_str_lossy().into_owned(), comment))
}
