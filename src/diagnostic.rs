//! What every stage reports.

use serde::{Deserialize, Serialize};

use crate::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Note,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    pub severity: Severity,
    /// A stable kebab-case name, such as `undeclared-name`.
    pub code: &'static str,
    pub span: Span,
    pub message: String,
    pub hint: Option<String>,
    /// Other places that explain this one.
    pub related: Vec<(Span, String)>,
}

impl Diagnostic {
    pub fn new(
        severity: Severity,
        code: &'static str,
        span: Span,
        message: impl Into<String>,
    ) -> Self {
        Self { severity, code, span, message: message.into(), hint: None, related: Vec::new() }
    }

    pub fn error(code: &'static str, span: Span, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, code, span, message)
    }

    /// Valid Fortran that fortlift cannot translate.
    pub fn unsupported(span: Span, construct: impl std::fmt::Display) -> Self {
        Self::error("unsupported", span, format!("{construct} is not supported"))
    }

    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }
}
