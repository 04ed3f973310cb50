//! Edits to the logical lines of a file, for Fortran that another compiler will read.

use rustc_hash::FxHashMap;

use super::ast::{File, LineId, Unit};
use crate::source::{LineKind, Span, is_name_byte};

/// One file being rewritten.
pub struct Draft<'a> {
    pub file: &'a File,
    before: FxHashMap<LineId, Vec<Vec<u8>>>,
    after: FxHashMap<LineId, Vec<Vec<u8>>>,
    replaced: FxHashMap<LineId, Vec<u8>>,
}

impl<'a> Draft<'a> {
    pub fn new(file: &'a File) -> Self {
        Self {
            file,
            before: FxHashMap::default(),
            after: FxHashMap::default(),
            replaced: FxHashMap::default(),
        }
    }

    pub fn text(&self, line: LineId) -> &[u8] {
        self.replaced.get(&line).unwrap_or(&self.file.lines[line.0 as usize].text)
    }

    pub fn replace(&mut self, line: LineId, text: impl Into<Vec<u8>>) {
        self.replaced.insert(line, text.into());
    }

    pub fn insert_before(&mut self, line: LineId, text: impl Into<Vec<u8>>) {
        self.before.entry(line).or_default().push(text.into());
    }

    pub fn insert_after(&mut self, line: LineId, text: impl Into<Vec<u8>>) {
        self.after.entry(line).or_default().push(text.into());
    }

    pub fn add_use(&mut self, unit: &Unit, statement: String) {
        match unit.first {
            Some(heading) => self.insert_after(heading, statement),
            None => self
                .insert_before(unit.body.first().map_or(unit.end, |first| first.first), statement),
        }
    }

    /// The lines of a unit, those of the procedures that it contains included.
    pub fn lines_of(unit: &Unit) -> impl Iterator<Item = LineId> + use<> {
        let first = unit.first.or(unit.body.first().map(|first| first.first)).unwrap_or(unit.end);
        (first.0..=unit.end.0).map(LineId)
    }

    /// Replaces each name outside quotes for which `change` has another.
    pub fn rename(&mut self, line: LineId, mut change: impl FnMut(&[u8]) -> Option<Vec<u8>>) {
        let old = self.text(line);
        let (mut new, mut copied) = (Vec::new(), 0);
        for (at, name) in names(old) {
            if let Some(other) = change(name) {
                new.extend([&old[copied..at], &other].concat());
                copied = at + name.len();
            }
        }
        if copied > 0 {
            new.extend(&old[copied..]);
            self.replace(line, new);
        }
    }

    /// Each statement to compile, with its label and the place of the line that it is on or beside.
    pub fn statements(&self) -> impl Iterator<Item = (Span, Option<u32>, &[u8])> {
        (0..).map(LineId).zip(&self.file.lines).flat_map(move |(id, line)| {
            let own = (line.kind == LineKind::Statement)
                .then(|| (line.label.map(|label| label.0), self.text(id)));
            let [before, after] = [&self.before, &self.after]
                .map(|added| added.get(&id).into_iter().flatten().map(|text| (None, &text[..])));
            let all = before.chain(own).chain(after).filter(|(_, text)| !text.is_empty());
            all.map(|(label, text)| (line.whole(), label, text))
        })
    }
}

/// The names in a statement that are outside quotes, with their offsets.
pub fn names(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let (mut at, mut quote) = (0, None);
    text.chunk_by(|&a, &b| is_name_byte(a) && is_name_byte(b)).filter_map(move |token| {
        at += token.len();
        match (quote, token) {
            (None, [open @ (b'\'' | b'"')]) => quote = Some(*open),
            (Some(open), [close]) if open == *close => quote = None,
            _ => {}
        }
        (quote.is_none() && is_name_byte(token[0])).then_some((at - token.len(), token))
    })
}
