//! Diagnostics with their source text, ready to print or to store.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::diagnostic::{Diagnostic, Severity};
use crate::source::{Sources, Span};

/// A stretch of one line. With no file, a message is about the whole run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Position {
    pub file: String,
    pub line: u32,
    pub column: u16,
    pub length: u16,
    /// The whole line.
    pub source: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub severity: Severity,
    pub code: String,
    #[serde(flatten)]
    pub position: Position,
    pub message: String,
    pub hint: Option<String>,
    pub related: Vec<Related>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Related {
    #[serde(flatten)]
    pub position: Position,
    pub message: String,
}

impl Position {
    pub fn of(span: Span, sources: &Sources) -> Self {
        if span.line == 0 {
            return Self::default();
        }
        let source = sources.line(span.file, span.line).to_str_lossy().into_owned();
        let Span { line, column, length, .. } = span;
        Self { file: sources.path(span.file).to_owned(), line, column, length, source }
    }

    /// All the code on one line of `text`.
    pub fn of_line(file: &str, text: &str, line: u32) -> Self {
        let source = text.lines().nth((line as usize).wrapping_sub(1)).unwrap_or_default();
        let narrow = |value: usize| u16::try_from(value).unwrap_or(u16::MAX);
        let column = narrow(source.len() - source.trim_start().len() + 1);
        Self {
            file: file.to_owned(),
            line,
            column,
            length: narrow(source.trim().len()),
            source: source.to_owned(),
        }
    }

    fn excerpt<'a>(
        &'a self,
        kind: AnnotationKind,
        label: Option<&'a str>,
    ) -> Snippet<'a, annotate_snippets::Annotation<'a>> {
        let boundary =
            |at: usize| (0..=at).rfind(|&at| self.source.is_char_boundary(at)).unwrap_or(0);
        let start = usize::from(self.column).saturating_sub(1);
        let range = boundary(start)..boundary(start + usize::from(self.length));
        let snippet = Snippet::source(&self.source).line_start(self.line as usize).path(&self.file);
        snippet.annotation(kind.span(range).label(label))
    }
}

impl Message {
    pub fn new(
        severity: Severity,
        code: &str,
        position: Position,
        message: impl Into<String>,
    ) -> Self {
        let (code, message) = (code.to_owned(), message.into());
        Self { severity, code, position, message, hint: None, related: Vec::new() }
    }

    pub fn error(code: &str, position: Position, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, code, position, message)
    }

    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Adds the macro and the includes behind the diagnostic to its related places.
    pub fn of(diagnostic: &Diagnostic, sources: &Sources) -> Self {
        const SHOWN_INCLUDES: usize = 8;
        let Diagnostic { severity, code, span, message, hint, related } = diagnostic;
        let includes = std::iter::successors(sources.included_at(span.file), |at| {
            sources.included_at(at.file)
        });
        let related = (related.iter().map(|(span, message)| (*span, message.as_str())))
            .chain(sources.macro_behind(*span).map(|at| (at, "the line uses this macro")))
            .chain(includes.take(SHOWN_INCLUDES).map(|at| (at, "included from here")))
            .map(|(span, message)| Related {
                position: Position::of(span, sources),
                message: message.to_owned(),
            })
            .collect();
        Self {
            hint: hint.clone(),
            related,
            ..Self::new(*severity, code, Position::of(*span, sources), message)
        }
    }

    pub fn all(diagnostics: &[Diagnostic], sources: &Sources) -> Vec<Self> {
        diagnostics.iter().map(|diagnostic| Self::of(diagnostic, sources)).collect()
    }

    /// In the style of rustc.
    pub fn render(&self, styled: bool) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Note => Level::NOTE,
        };
        let (title, detail) = self.message.split_once('\n').unwrap_or((&self.message, ""));
        let places = std::iter::once((&self.position, AnnotationKind::Primary, None)).chain(
            self.related
                .iter()
                .map(|other| (&other.position, AnnotationKind::Context, Some(&*other.message))),
        );
        let group = Group::with_title(level.primary_title(title).id(&self.code))
            .elements(
                places
                    .filter(|place| place.0.line > 0)
                    .map(|(at, kind, label)| at.excerpt(kind, label)),
            )
            .elements((!detail.is_empty()).then(|| Level::NOTE.message(detail.trim_end())))
            .elements(self.hint.as_ref().map(|hint| Level::HELP.message(hint)));
        if styled { Renderer::styled() } else { Renderer::plain() }.render(&[group])
    }

    /// `file:line: message`, for tables.
    pub fn brief(&self) -> String {
        let title = self.message.lines().next().unwrap_or_default();
        match self.position.line {
            0 => title.to_owned(),
            line => format!("{}:{line}: {title}", self.position.file),
        }
    }
}
