//! Indented lines of a language with braces and `//` comments.

use super::wrap::{WIDTH, wrap};
use crate::source::{Comments, Span};

#[derive(Clone, Default)]
struct Line {
    depth: usize,
    text: String,
    /// A comment: the whole line if `text` is empty, and else beside it.
    comment: Option<String>,
    span: Option<Span>,
}

impl Line {
    fn is_blank(&self) -> bool {
        self.text.is_empty() && self.comment.is_none()
    }
}

/// Write each statement on one line: `finish` breaks those that are too long.
#[derive(Default)]
pub struct Code {
    lines: Vec<Line>,
    depth: usize,
    span: Option<Span>,
    beside: Option<String>,
}

/// Finished text, and where its lines came from.
pub struct Printed {
    pub text: String,
    /// From each output line on, counted from 1, the source that it translates.
    pub origins: Vec<(u32, Span)>,
}

impl Code {
    /// The lines that follow translate this source.
    pub fn at(&mut self, span: Span) {
        self.span = Some(span).filter(|span| span.line > 0).or(self.span);
    }

    pub fn line(&mut self, text: impl Into<String>) {
        let (depth, span, comment) = (self.depth, self.span, self.beside.take());
        self.lines.push(Line { depth, text: text.into(), comment, span });
    }

    /// A blank line, unless there is one already or a block opens or closes here.
    pub fn blank(&mut self) {
        self.lines.push(Line::default());
    }

    /// A line that holds only a comment. `text` is what follows the slashes.
    pub fn comment(&mut self, text: &str) {
        let comment = Some(text.to_owned());
        self.lines.push(Line { depth: self.depth, text: String::new(), comment, span: None });
    }

    /// Prints the comments above a statement, and puts the one beside it on the next line of code.
    pub fn comments(&mut self, comments: &Comments) {
        self.end_comments();
        for comment in &comments.above {
            match comment {
                Some(text) => self.comment(text),
                None => self.blank(),
            }
        }
        self.beside.clone_from(&comments.beside);
    }

    /// Prints a comment that found no line to stand beside.
    pub fn end_comments(&mut self) {
        if let Some(text) = self.beside.take() {
            self.comment(&text);
        }
    }

    /// `header {`, and a deeper level.
    pub fn open(&mut self, header: impl AsRef<str>) {
        let header = header.as_ref();
        self.line(if header.is_empty() { "{".to_owned() } else { [header, " {"].concat() });
        self.depth += 1;
    }

    /// `} header {`
    pub fn reopen(&mut self, header: impl AsRef<str>) {
        self.end_comments();
        self.depth -= 1;
        self.open(format!("}} {}", header.as_ref()));
    }

    pub fn close(&mut self) {
        self.close_with("");
    }

    /// `}` and something after it, such as `;`.
    pub fn close_with(&mut self, suffix: &str) {
        self.end_comments();
        self.depth -= 1;
        self.line(["}", suffix].concat());
    }

    /// Where the next line will be, for `prefix`.
    pub fn position(&self) -> usize {
        self.lines.len()
    }

    /// Puts text before an earlier line, such as a label that turned out to be needed.
    pub fn prefix(&mut self, position: usize, text: &str) {
        self.lines[position].text.insert_str(0, text);
    }

    /// Changes a word of an earlier line.
    pub fn replace(&mut self, position: usize, old: &str, new: &str) {
        self.lines[position].text = self.lines[position].text.replacen(old, new, 1);
    }

    /// Adds lines that were written apart, at the current depth.
    pub fn append(&mut self, mut other: Code) {
        other.end_comments();
        let (depth, span) = (self.depth, self.span);
        let nested =
            |line: Line| Line { depth: line.depth + depth, span: line.span.or(span), ..line };
        self.lines.extend(other.lines.into_iter().map(nested));
    }

    /// Its text, if it is one line with no comment.
    pub fn sole_line(&self) -> Option<&str> {
        let [Line { text, comment: None, .. }] = &self.lines[..] else { return None };
        Some(text)
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// `indent` is the number of spaces for each level.
    pub fn finish(mut self, indent: usize) -> Printed {
        self.end_comments();
        let room = self.lines.iter().map(|line| line.depth * indent + line.text.len() + 1).sum();
        let (mut text, mut origins) = (String::with_capacity(room), Vec::<(u32, Span)>::new());
        let (mut number, mut is_blank_due, mut is_at_start) = (1, false, true);
        for line in &self.lines {
            if line.is_blank() {
                is_blank_due = !is_at_start;
                continue;
            }
            let start = text.len();
            if std::mem::take(&mut is_blank_due) && !line.text.starts_with('}') {
                text.push('\n');
            }
            let same_line = |span: &Span| {
                origins
                    .last()
                    .is_some_and(|(_, last)| (last.file, last.line) == (span.file, span.line))
            };
            if let Some(span) = line.span.filter(|span| !same_line(span)) {
                origins.push((number + (text.len() - start) as u32, span));
            }
            line.print(indent, &mut text);
            number += text[start..].bytes().filter(|byte| *byte == b'\n').count() as u32;
            is_at_start = line.text.ends_with('{');
        }
        Printed { text, origins }
    }
}

impl Line {
    fn print(&self, indent: usize, out: &mut String) {
        let margin = self.depth * indent;
        let comment = self.comment.as_deref().map(comment_text);
        let width = margin + self.text.len() + comment.as_ref().map_or(0, |text| text.len() + 1);
        let mut put = |text: &str| {
            out.extend(std::iter::repeat_n("    ", margin / 4));
            out.push_str(&"   "[..margin % 4]);
            out.push_str(text);
            out.push('\n');
        };
        match comment {
            Some(comment) if self.text.is_empty() => return put(&comment),
            Some(comment) if width <= WIDTH => return put(&format!("{} {comment}", self.text)),
            Some(comment) => put(&comment),
            None => {}
        }
        if margin + self.text.len() <= WIDTH {
            return put(&self.text);
        }
        wrap(&self.text, WIDTH.saturating_sub(margin).max(WIDTH / 2), indent).lines().for_each(put);
    }
}

/// A comment that is neither documentation in Rust nor continued onto the next line in C++.
fn comment_text(text: &str) -> String {
    let text = text.trim_end().replace(['\r', '\n', '\0'], " ");
    let gap = if text.is_empty() || text.starts_with([' ', '-', '=', '*']) { "" } else { " " };
    let guard = if text.ends_with('\\') { "." } else { "" };
    format!("//{gap}{text}{guard}")
}
