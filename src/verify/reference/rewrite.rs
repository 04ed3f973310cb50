//! The text that gfortran compiles: the logical lines of each file, with a few changed.

use std::io::Write;

use rustc_hash::FxHashMap;

use super::{Original, cuda, generics};
use crate::source::{LineKind, Sources, is_name_byte};
use crate::syntax::ast::{File, LineId, Unit};
use crate::verify::trace::Site;

/// One file being rewritten.
pub struct Draft<'a> {
    pub file: &'a File,
    before: FxHashMap<LineId, Vec<Vec<u8>>>,
    after: FxHashMap<LineId, Vec<Vec<u8>>>,
    replaced: FxHashMap<LineId, Vec<u8>>,
}

impl Draft<'_> {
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

    /// The text is valid in both forms. Line markers make gfortran's errors name the original.
    fn print(&self, sources: &Sources) -> std::io::Result<Vec<u8>> {
        let mut out = Vec::new();
        for (id, line) in (0..).map(LineId).zip(&self.file.lines) {
            let span = line.whole();
            let own = (line.kind == LineKind::Statement).then(|| (line.label, self.text(id)));
            let added =
                |lines: &'_ FxHashMap<_, Vec<Vec<u8>>>| lines.get(&id).cloned().unwrap_or_default();
            let (before, after) = (added(&self.before), added(&self.after));
            let unlabelled = |text| (None, Vec::as_slice(text));
            for (label, text) in
                before.iter().map(unlabelled).chain(own).chain(after.iter().map(unlabelled))
            {
                writeln!(out, "# {} {:?}", span.line, sources.path(span.file))?;
                write!(out, "{:5} ", label.map(|label| label.0.to_string()).unwrap_or_default())?;
                out.write_all(text)?;
                writeln!(out)?;
            }
        }
        Ok(out)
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

/// The text of each file, with the calls that record what `sites` write.
pub fn files(original: &Original, sites: &[Site]) -> Vec<Vec<u8>> {
    let blank = |file| Draft {
        file,
        before: Default::default(),
        after: Default::default(),
        replaced: Default::default(),
    };
    let mut drafts: Vec<Draft> = original.files.iter().map(blank).collect();
    for draft in &mut drafts {
        for unit in &draft.file.units {
            let statement =
                "use fortlift_common, only: fortlift_trace_value, operator(==), operator(/=)";
            draft.add_use(unit, statement.to_owned());
        }
    }
    generics::separate(&mut drafts, original.program);
    cuda::rewrite(&mut drafts);
    for site in sites {
        site.calls(false).for_each(|call| drafts[site.file].insert_before(site.first, call));
        site.calls(true).for_each(|call| drafts[site.file].insert_after(site.last, call));
    }
    drafts
        .iter()
        .map(|draft| draft.print(original.sources).expect("a Vec takes any write"))
        .collect()
}
