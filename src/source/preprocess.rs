//! Physical lines, after `#` directives, macros and included files.

use std::path::Path;

use bstr::ByteSlice;

use super::macros::{Failure, Macros, Place, quoted_length, word_length};
use super::{FileId, Form, Options, ReadFile, Sources, Span, condition, expects_macros};
use crate::diagnostic::{Diagnostic, Severity};

/// The headers that come with compilers, and the modules that stand for them.
const COMPILERS_HEADERS: [(&str, &str); 2] =
    [("openacc_lib.h", "openacc"), ("omp_lib.h", "omp_lib")];

const MAX_INCLUDE_DEPTH: usize = 64;
pub(super) const MAX_INCLUDES: usize = 20_000;
/// How many lines the arguments of one macro may take.
const MAX_ARGUMENT_LINES: usize = 255;

pub struct Physical {
    pub text: Vec<u8>,
    pub file: FileId,
    pub number: u32,
    /// The line as written, if macros have changed `text`.
    pub expanded: Option<Span>,
}

impl Physical {
    /// Where `text[start..end]` was written.
    pub fn span(&self, start: usize, end: usize) -> Span {
        self.expanded.unwrap_or_else(|| Span::of(self.file, self.number, start, end))
    }

    pub fn whole(&self) -> Span {
        let start = self.text.len() - self.text.trim_ascii_start().len();
        self.span(start, self.text.trim_ascii_end().len())
    }
}

struct OpenFile {
    id: FileId,
    offset: usize,
    lines_read: u32,
    conditionals: Vec<Conditional>,
}

struct Conditional {
    opened: Span,
    active: bool,
    /// An earlier branch was taken, or the whole conditional is skipped.
    settled: bool,
    after_else: bool,
}

pub struct Preprocessor<'a> {
    sources: &'a mut Sources,
    options: &'a Options,
    read: ReadFile<'a>,
    form: Form,
    expands: bool,
    macros: Macros,
    stack: Vec<OpenFile>,
    includes: usize,
    pub diagnostics: Vec<Diagnostic>,
}

impl<'a> Preprocessor<'a> {
    pub fn new(
        file: FileId,
        sources: &'a mut Sources,
        options: &'a Options,
        read: ReadFile<'a>,
    ) -> Self {
        let path = sources.path(file);
        let expands = options.preprocess
            || expects_macros(path)
            || ["__FILE__", "__LINE__"].iter().any(|name| sources.text(file).contains_str(name));
        let (form, cuda) = (options.form_of(path), options.is_cuda(path));
        let mut this = Self {
            sources,
            options,
            read,
            form,
            expands,
            macros: Macros::default(),
            stack: Vec::new(),
            includes: 0,
            diagnostics: Vec::new(),
        };
        let built_in =
            ["_OPENACC=202211", "__FORTLIFT__"].into_iter().chain(cuda.then_some("_CUDA"));
        for define in built_in.chain(options.defines.iter().map(String::as_str)) {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            if let Err(why) = this.macros.define(format!("{name} {value}").as_bytes(), None) {
                this.error(Span::of(file, 1, 0, 1), format!("in `-D{define}`: {why}"));
            }
        }
        this.open(file);
        this
    }

    fn open(&mut self, id: FileId) {
        let text = self.sources.text(id).trim_ascii_end();
        if text.contains(&b'\r') && !text.contains(&b'\n') {
            let message = "the lines of this file end in a carriage return alone";
            let error = Diagnostic::error("syntax", Span::of(id, 1, 0, 1), message);
            return self.diagnostics.push(error.with_hint("convert it with `tr '\\r' '\\n'`"));
        }
        let offset = if self.sources.text(id).starts_with(b"\xef\xbb\xbf") { 3 } else { 0 };
        self.stack.push(OpenFile { id, offset, lines_read: 0, conditionals: Vec::new() });
    }

    fn error(&mut self, span: Span, message: impl Into<String>) {
        self.diagnostics.push(Diagnostic::error("preprocessor", span, message));
    }

    /// Continues with the lines of the file `name`, then with those after `span`.
    pub fn include(&mut self, name: &str, span: Span) {
        self.includes += 1;
        if self.stack.len() > MAX_INCLUDE_DEPTH || self.includes > MAX_INCLUDES {
            let cyclic = self.stack.iter().any(|open| self.sources.path(open.id).ends_with(name));
            self.diagnostics.push(if cyclic {
                Diagnostic::error("include-cycle", span, format!("`{name}` includes itself"))
            } else {
                let message = format!(
                    "`{name}` is past the limit of {MAX_INCLUDES} includes, {MAX_INCLUDE_DEPTH} deep"
                );
                Diagnostic::error("limit", span, message)
            });
            self.stack.truncate(1);
            return;
        }
        let beside = self
            .stack
            .iter()
            .rev()
            .filter_map(|open| Path::new(self.sources.path(open.id)).parent());
        let folders = beside.chain(self.options.include_folders.iter().map(Path::new));
        let found = folders
            .map(|folder| folder.join(name).to_string_lossy().into_owned())
            .find_map(|path| Some(((self.read)(&path)?, path)));
        let found = found.or_else(|| {
            let (_, module) = COMPILERS_HEADERS.iter().find(|(header, _)| *header == name)?;
            Some((format!("      use {module}\n").into_bytes(), format!("<{name}>")))
        });
        let Some((text, path)) = found else {
            let message = format!("cannot find the included file `{name}`");
            let error = Diagnostic::error("missing-include", span, message);
            return self.diagnostics.push(error.with_hint("name its folder with `-I`"));
        };
        let id = self.sources.add_included(path, text, Some(span));
        self.open(id);
    }

    /// The next line of the innermost file, as written.
    fn raw_line(&mut self) -> Option<Physical> {
        let open = self.stack.last_mut()?;
        let line = self.sources.text(open.id)[open.offset..].lines_with_terminator().next()?;
        open.offset += line.len();
        open.lines_read += 1;
        let ending =
            line.iter().rev().take_while(|end| matches!(end, b'\n' | b'\r' | 0x1a)).count();
        let text = line[..line.len() - ending].to_vec();
        Some(Physical { text, file: open.id, number: open.lines_read, expanded: None })
    }

    pub fn next_line(&mut self) -> Option<Physical> {
        loop {
            let Some(mut line) = self.raw_line() else {
                for conditional in self.stack.pop()?.conditionals {
                    self.error(conditional.opened, "this `#if` has no `#endif`");
                }
                continue;
            };
            let indent = line.text.len() - line.text.trim_ascii_start().len();
            let marks_continuation = self.form == Form::Fixed && line.text.starts_with(b"     #");
            if line.text.get(indent) == Some(&b'#') && !marks_continuation {
                self.expands = true;
                self.directive(line);
            } else if self.is_active() {
                if self.form == Form::Fixed {
                    self.cut_to_width(&mut line);
                }
                if self.expands {
                    self.expand(&mut line);
                }
                return Some(line);
            }
        }
    }

    fn is_active(&self) -> bool {
        let innermost = self.stack.last().and_then(|open| open.conditionals.last());
        innermost.is_none_or(|conditional| conditional.active)
    }

    /// Where the code of a line starts, past any sentinel; `None` for a comment line.
    fn code_start(&self, text: &[u8]) -> Option<usize> {
        let indent = text.len() - text.trim_ascii_start().len();
        let fixed = self.form == Form::Fixed;
        let marker = match text.get(indent)? {
            b'!' => !(fixed && indent == 5),
            b'c' | b'C' | b'*' => fixed && indent == 0,
            _ => false,
        };
        if !marker {
            return Some(if fixed && text.starts_with(b"     ") { text.len().min(6) } else { 0 });
        }
        let sentinel = text.get(indent + 1..indent + 5)?.to_ascii_lowercase();
        matches!(&sentinel[..], b"$acc" | b"$cuf" | b"@acc" | b"@cuf").then_some(indent + 5)
    }

    /// Drops the sequence field of a fixed-form line, but not the end of a comment.
    fn cut_to_width(&mut self, line: &mut Physical) {
        let tab = line.text.iter().take(6).position(|&byte| byte == b'\t');
        let marked = tab.is_some_and(|tab| matches!(line.text.get(tab + 1), Some(b'1'..=b'9')));
        let width = self.options.fixed_width.unwrap_or(72).max(7);
        let width = tab.map_or(width, |tab| width - 5 + tab + usize::from(marked));
        let Some(start) = self.code_start(&line.text).filter(|_| line.text.len() > width) else {
            return;
        };
        let comment = find_in_code(&line.text, start, b"!");
        if comment.is_some_and(|at| at < width) {
            return;
        }
        let end = comment.unwrap_or(line.text.len());
        if line.text[width..end].iter().any(|byte| b"()+-*/=,'\"".contains(byte)) {
            let message = "text past the last column of fixed form is ignored";
            let warning =
                Diagnostic::new(Severity::Warning, "long-line", line.span(width, end), message);
            self.diagnostics.push(warning.with_hint("if it is code, pass `--fixed-width 132`"));
        }
        line.text.drain(width..end);
    }

    /// Blanks `/* */` comments, reading on if one spans lines. In a directive, `/**/` stays.
    fn strip_c_comments(&mut self, line: &mut Physical, mut from: usize, directive: bool) {
        if !line.text.contains(&b'/') {
            return;
        }
        while let Some(start) = find_in_code(&line.text, from, b"/*") {
            if !directive && find_in_code(&line.text[..start], from, b"!").is_some() {
                return;
            }
            if let Some(length) = line.text[start + 2..].find("*/") {
                from = start + length + 4;
                if !directive || length > 0 {
                    line.text[start..from].fill(b' ');
                }
                continue;
            }
            let Some(open) = self.stack.last() else { return };
            if !self.sources.text(open.id)[open.offset..].contains_str("*/") {
                return;
            }
            line.text.truncate(start);
            from = start;
            while let Some(next) = self.raw_line() {
                if let Some((_, rest)) = next.text.split_once_str("*/") {
                    line.text.extend(rest);
                    break;
                }
            }
        }
    }

    fn join_backslashes(&mut self, line: &mut Physical) {
        while let Some(kept) = line.text.trim_ascii_end().strip_suffix(b"\\").map(<[u8]>::len) {
            line.text.truncate(kept);
            let Some(next) = self.raw_line() else { break };
            line.text.extend(next.text);
        }
    }

    fn expand(&mut self, line: &mut Physical) {
        let Some(start) = self.code_start(&line.text) else { return };
        let written = line.whole();
        if line.text.ends_with(b"\\") && find_in_code(&line.text, start, b"!").is_none() {
            self.join_backslashes(line);
            line.expanded = Some(written);
        }
        self.strip_c_comments(line, start.min(line.text.len()), false);
        for joined in 0.. {
            let place =
                Place { path: self.sources.path(line.file), line: line.number, condition: false };
            match self.macros.expand(&line.text, start.min(line.text.len()), place) {
                Ok(None) => {}
                Ok(Some(expanded)) => {
                    line.text = expanded.text;
                    line.expanded = Some(written);
                    if let Some(definition) = expanded.first_definition {
                        self.sources.expansions.insert((line.file, line.number), definition);
                    }
                }
                Err(Failure::Unclosed(name)) => {
                    if joined < MAX_ARGUMENT_LINES && self.join_arguments(line) {
                        continue;
                    }
                    self.error(written, format!("the arguments of macro `{name}` have no `)`"));
                    line.text.clear();
                }
                Err(Failure::Invalid(why)) => {
                    self.error(written, why);
                    line.text.clear();
                }
            }
            break;
        }
    }

    /// Appends the next line to a macro call, without the marks of continuation.
    fn join_arguments(&mut self, line: &mut Physical) -> bool {
        let Some(next) = self.raw_line() else { return false };
        let Some(start) = self.code_start(&next.text) else { return true };
        let code = line.text.trim_ascii_end();
        line.text.truncate(code.strip_suffix(b"&").unwrap_or(code).len());
        let rest = next.text[start..].trim_ascii_start();
        line.text.extend(rest.strip_prefix(b"&").unwrap_or(rest));
        true
    }

    fn directive(&mut self, mut line: Physical) {
        let span = line.whole();
        self.join_backslashes(&mut line);
        self.strip_c_comments(&mut line, 0, true);
        let text = line.text.trim_ascii().get(1..).unwrap_or_default().trim_ascii_start();
        let (word, rest) = text.split_at(word_length(text));
        // nvfortran takes directives in any case.
        let (word, rest) = (&word.to_ascii_lowercase()[..], rest.trim_ascii());
        let outcome = match word {
            b"if" | b"ifdef" | b"ifndef" | b"elif" | b"else" | b"endif" => {
                self.conditional(word, rest, span)
            }
            _ if !self.is_active() => Ok(()),
            b"define" => self.macros.define(rest, Some(span)),
            b"undef" => {
                self.macros.undefine(&rest[..word_length(rest)]);
                Ok(())
            }
            b"include" => self.included_name(rest, span).map(|name| self.include(&name, span)),
            b"error" => Err(format!("#error {}", rest.as_bstr())),
            b"warning" => {
                let message = format!("#warning {}", rest.as_bstr());
                self.diagnostics.push(Diagnostic::new(
                    Severity::Warning,
                    "preprocessor",
                    span,
                    message,
                ));
                Ok(())
            }
            [] | [b'0'..=b'9', ..] | b"line" | b"pragma" | b"ident" => Ok(()),
            _ => Err(format!("unknown preprocessor directive `#{}`", word.as_bstr())),
        };
        if let Err(why) = outcome {
            self.error(span, why);
        }
    }

    fn expand_directive(&self, text: &[u8], span: Span) -> Result<Vec<u8>, String> {
        let place = Place { path: self.sources.path(span.file), line: span.line, condition: true };
        match self.macros.expand(text, 0, place) {
            Ok(expanded) => Ok(expanded.map_or_else(|| text.to_vec(), |expanded| expanded.text)),
            Err(Failure::Unclosed(name)) => {
                Err(format!("the arguments of macro `{name}` have no `)`"))
            }
            Err(Failure::Invalid(why)) => Err(why),
        }
    }

    fn included_name(&self, text: &[u8], span: Span) -> Result<String, String> {
        let text =
            if text.starts_with(b"<") { text.to_vec() } else { self.expand_directive(text, span)? };
        let name = match text.trim_ascii() {
            [b'<', rest @ ..] => rest.split_once_str(">"),
            [quote @ (b'"' | b'\''), rest @ ..] => rest.split_once_str(&[*quote]),
            _ => None,
        };
        Ok(name.ok_or("expected \"FILE\" after `#include`")?.0.to_str_lossy().into_owned())
    }

    fn conditional(&mut self, word: &[u8], rest: &[u8], span: Span) -> Result<(), String> {
        let mut conditional = if word.starts_with(b"if") {
            Conditional {
                opened: span,
                active: false,
                settled: !self.is_active(),
                after_else: false,
            }
        } else {
            let open = self.stack.last_mut().and_then(|open| open.conditionals.pop());
            open.ok_or_else(|| format!("`#{}` has no `#if`", word.as_bstr()))?
        };
        let holds = match word {
            b"endif" => return Ok(()),
            _ if conditional.after_else => Err(format!("`#{}` follows `#else`", word.as_bstr())),
            _ if conditional.settled => Ok(false),
            b"else" => Ok(true),
            b"ifdef" | b"ifndef" => {
                Ok(self.macros.is_defined(&rest[..word_length(rest)]) == (word == b"ifdef"))
            }
            _ => self
                .expand_directive(rest, span)
                .and_then(|text| condition::evaluate(&text, &self.macros)),
        };
        conditional.active = holds == Ok(true);
        conditional.settled |= conditional.active;
        conditional.after_else |= word == b"else";
        if let Some(open) = self.stack.last_mut() {
            open.conditionals.push(conditional);
        }
        holds.map(drop)
    }
}

/// The first `needle` at or after `from` that is outside quotes.
fn find_in_code(text: &[u8], mut from: usize, needle: &[u8]) -> Option<usize> {
    loop {
        from += text
            .get(from..)?
            .iter()
            .position(|&byte| matches!(byte, b'\'' | b'"') || byte == needle[0])?;
        match &text[from..] {
            rest if rest.starts_with(needle) => return Some(from),
            rest @ [b'\'' | b'"', ..] => from += quoted_length(rest),
            _ => from += 1,
        }
    }
}
