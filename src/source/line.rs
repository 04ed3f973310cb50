//! Logical lines.

use super::{Comments, Form, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineKind {
    Statement,
    /// `!$acc`
    Acc,
    /// `!$cuf`
    Cuf,
    /// `!dir$ ignore_tkr`
    IgnoreTkr,
    /// The last line of every file, which holds the comments after the last statement.
    EndOfFile,
}

/// One statement or directive, preprocessed and with its continuation lines joined.
#[derive(Clone, Debug)]
pub struct Line {
    pub kind: LineKind,
    /// Without label, sentinel and comments. A fixed-form statement has no blanks outside literals.
    pub text: Vec<u8>,
    pub form: Form,
    pub label: Option<(u32, Span)>,
    pub comments: Comments,
    pub(super) pieces: Vec<Piece>,
}

/// Where the text from `offset` up to the next piece came from.
#[derive(Clone, Copy, Debug)]
pub(super) struct Piece {
    pub offset: usize,
    pub origin: Span,
    /// False after macro expansion, when `origin` is the whole line.
    pub verbatim: bool,
}

impl Line {
    pub(super) fn new(kind: LineKind, form: Form, comments: Comments) -> Self {
        Self { kind, text: Vec::new(), form, label: None, comments, pieces: Vec::with_capacity(1) }
    }

    /// Where `text[start..end]` was written, as far as it is on one physical line.
    pub fn span(&self, start: usize, end: usize) -> Span {
        if let [Piece { offset: 0, origin, verbatim: true }] = self.pieces[..]
            && start < end
            && end <= origin.length.into()
        {
            let before = usize::from(origin.column) - 1;
            return Span::of(origin.file, origin.line, before + start, before + end);
        }
        let index = self.pieces.partition_point(|piece| piece.offset <= start).saturating_sub(1);
        let Some(first) = self.pieces.get(index) else { return Span::default() };
        let Span { file, line, .. } = first.origin;
        if !first.verbatim {
            return first.origin;
        }
        let same_line = self.pieces[index + 1..].iter().take_while(|piece| {
            piece.offset < end && (piece.origin.file, piece.origin.line) == (file, line)
        });
        let last = same_line.last().unwrap_or(first);
        let column = |piece: &Piece, offset: usize| {
            let within = offset.saturating_sub(piece.offset).min(piece.origin.length.into());
            usize::from(piece.origin.column) - 1 + within
        };
        let from = column(first, start);
        Span::of(file, line, from, column(last, end).max(from + 1))
    }

    /// The statement's first physical line.
    pub fn whole(&self) -> Span {
        let start = self.text.len() - self.text.trim_ascii_start().len();
        self.span(start, self.text.trim_ascii_end().len())
    }

    /// The part of the statement on its last physical line.
    pub fn last_part(&self) -> Span {
        self.pieces.last().map_or_else(Span::default, |piece| piece.origin)
    }
}
