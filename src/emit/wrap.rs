//! Breaks a long line of Rust or C++ at its brackets, commas and weakest operators.

use pretty::{Arena, DocAllocator, DocBuilder};

pub const WIDTH: usize = 100;

/// Binary operators, loosest first. The printers put one space on each side.
const OPERATORS: [&[&str]; 6] = [
    &[" ? ", " : "],
    &[" || "],
    &[" && "],
    &[" == ", " != ", " < ", " <= ", " > ", " >= "],
    &[" + ", " - "],
    &[" * ", " / ", " % "],
];

/// Items up to this length fill their lines rather than taking one each.
const SHORT_ITEM: usize = 24;
const LONG_CALL: usize = 60;

type Doc<'a> = DocBuilder<'a, Arena<'a>>;

struct Breaker<'a> {
    arena: &'a Arena<'a>,
    text: &'a str,
    /// For each byte, the next one at the same depth: past a whole bracket or literal.
    next: Vec<usize>,
    indent: isize,
}

pub fn wrap(text: &str, width: usize, indent: usize) -> String {
    let arena = Arena::new();
    let breaker =
        Breaker { arena: &arena, text, next: skips(text.as_bytes()), indent: indent as isize };
    breaker.expression(0, text.len(), 0).pretty(width).to_string()
}

fn skips(text: &[u8]) -> Vec<usize> {
    let mut next: Vec<usize> = (1..=text.len()).collect();
    let (mut open, mut at) = (Vec::<usize>::new(), 0);
    while at < text.len() {
        match text[at] {
            b'"' => {
                let start = at;
                at += 1;
                while at < text.len() && text[at] != b'"' {
                    at += if text[at] == b'\\' { 2 } else { 1 };
                }
                next[start] = (at + 1).min(text.len());
            }
            // A character literal, as against a label.
            b'\'' if text.get(at + 2) == Some(&b'\'') => {
                next[at] = at + 3;
                at += 2;
            }
            b'(' | b'[' | b'{' => open.push(at),
            b')' | b']' | b'}' => {
                while open.pop_if(|start| text[*start] == b'<').is_some() {}
                open.pop().into_iter().for_each(|start| next[start] = at + 1);
            }
            b'<' if at > 0 && !b" <".contains(&text[at - 1]) => open.push(at),
            b'>' => {
                let start = open.pop_if(|start| text[*start] == b'<');
                start.into_iter().for_each(|start| next[start] = at + 1);
            }
            _ => {}
        }
        at += 1;
    }
    next
}

impl<'a> Breaker<'a> {
    /// The positions in a range that are outside every bracket and literal.
    fn positions(&self, start: usize, end: usize) -> impl Iterator<Item = usize> {
        let first = Some(start).filter(|start| *start < end);
        std::iter::successors(first, move |at| Some(self.next[*at]).filter(|next| *next < end))
    }

    fn find(&self, start: usize, end: usize, patterns: &[&str]) -> Vec<usize> {
        let rest = |at: usize| &self.text.as_bytes()[at..end];
        // These are too short to be worth a call of `memcmp`.
        let starts =
            |text: &[u8], word: &str| word.bytes().eq(text.iter().copied().take(word.len()));
        let matches = |at: &usize| patterns.iter().any(|word| starts(rest(*at), word));
        self.positions(start, end).filter(matches).collect()
    }

    /// The ranges between `cuts`, each of which drops `gap` bytes.
    fn pieces(start: usize, end: usize, cuts: &[usize], gap: usize) -> Vec<(usize, usize)> {
        let starts = [start].into_iter().chain(cuts.iter().map(|cut| cut + gap));
        starts.zip(cuts.iter().copied().chain([end])).collect()
    }

    fn list(&self, start: usize, end: usize) -> Doc<'a> {
        for separator in ["; ", ", "] {
            let cuts: Vec<_> =
                self.find(start, end, &[separator]).iter().map(|at| at + 1).collect();
            if !cuts.is_empty() {
                let items = Self::pieces(start, end, &cuts, 1);
                let fills = items.iter().all(|(start, end)| end - start <= SHORT_ITEM);
                let gap = if fills { self.arena.softline() } else { self.arena.line() };
                let items = items.into_iter().map(|(start, end)| self.expression(start, end, 0));
                return self.arena.intersperse(items, gap).group();
            }
        }
        self.expression(start, end, 0)
    }

    fn expression(&self, start: usize, end: usize, level: usize) -> Doc<'a> {
        let Some(operators) = OPERATORS.get(level) else { return self.chain(start, end) };
        let cuts = self.find(start, end, operators);
        if cuts.is_empty() {
            return self.expression(start, end, level + 1);
        }
        let mut operands = Self::pieces(start, end, &cuts, 1)
            .into_iter()
            .map(|(start, end)| self.expression(start, end, level + 1));
        let first = operands.next().unwrap_or_else(|| self.arena.nil());
        let rest = operands.map(|operand| self.arena.line().append(operand).group());
        first.append(self.arena.concat(rest).nest(self.indent))
    }

    /// A long run of method calls breaks between them.
    fn chain(&self, start: usize, end: usize) -> Doc<'a> {
        let bytes = self.text.as_bytes();
        let mut cuts = self.find(start, end, &["."]);
        cuts.retain(|&at| {
            at > start && bytes[at - 1] == b')' && !self.text[at..].starts_with("..")
        });
        let is_call = |at: &usize| {
            self.text[at + 1..]
                .trim_start_matches(|c: char| c.is_alphanumeric() || c == '_')
                .starts_with('(')
        };
        cuts.retain(is_call);
        // Short calls after a long one stay on its last line.
        if cuts.len() < 2 || cuts[0] - start > (end - cuts[0]).max(LONG_CALL) {
            return self.brackets(start, end);
        }
        let mut calls = Self::pieces(start, end, &cuts, 0)
            .into_iter()
            .map(|(start, end)| self.brackets(start, end));
        let first = calls.next().unwrap_or_else(|| self.arena.nil());
        let rest = calls.map(|call| self.arena.line_().append(call));
        first.append(self.arena.concat(rest).nest(self.indent)).group()
    }

    /// Only a bracket with much in it breaks, so that subscripts stay whole.
    fn brackets(&self, start: usize, end: usize) -> Doc<'a> {
        let (bytes, mut doc, mut done) = (self.text.as_bytes(), self.arena.nil(), start);
        for at in self.positions(start, end) {
            let close = self.next[at] - 1;
            if !b"([{".contains(&bytes[at]) || close <= at + SHORT_ITEM {
                continue;
            }
            let is_padded = bytes[at + 1] == b' ' && bytes[close - 1] == b' ';
            let (first, last) = (at + 1 + usize::from(is_padded), close - usize::from(is_padded));
            let edge = || if is_padded { self.arena.line() } else { self.arena.line_() };
            // A sole list, as in `f(&[...])`, shares the lines of its parentheses.
            let sole = first + usize::from(bytes[first] == b'&');
            let inner = if bytes[sole] == b'[' && self.next[sole] == last {
                self.brackets(first, last)
            } else {
                edge().append(self.list(first, last)).nest(self.indent).append(edge()).group()
            };
            doc = doc.append(&self.text[done..=at]).append(inner);
            done = close;
        }
        doc.append(&self.text[done..end])
    }
}

#[cfg(test)]
mod tests {
    use super::wrap;

    #[test]
    fn breaks_at_the_weakest_operator_and_never_in_a_literal() {
        let line = r#"total.set([i, j], alpha * first.get([i, j]) + beta * length("a + b, c"));"#;
        let broken = "total.set(\n  [i, j],\n  alpha * first.get([i, j])\n    + beta * length(\"a + b, c\")\n);";
        assert_eq!(wrap(line, 36, 2), broken);
    }
}
