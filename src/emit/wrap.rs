//! Breaks a long line of Rust or C++ at its brackets, commas and weakest operators.

use pretty::{Arena, DocAllocator, DocBuilder};

pub const WIDTH: usize = 100;

/// The places at which a line may break, loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Break {
    Semicolon,
    Comma,
    Choice,
    Or,
    And,
    Comparison,
    Sum,
    Product,
    Method,
    Never,
}

impl Break {
    /// What `text` starts with. The printers put one space on each side of a binary operator.
    fn starting(text: &[u8]) -> Self {
        match text {
            [b' ', b'?' | b':', b' ', ..] => Self::Choice,
            [b' ', b'|', b'|', b' ', ..] => Self::Or,
            [b' ', b'&', b'&', b' ', ..] => Self::And,
            [b' ', b'=' | b'!' | b'<' | b'>', b'=', b' ', ..] | [b' ', b'<' | b'>', b' ', ..] => {
                Self::Comparison
            }
            [b' ', b'+' | b'-', b' ', ..] => Self::Sum,
            [b' ', b'*' | b'/' | b'%', b' ', ..] => Self::Product,
            [b';', b' ', ..] => Self::Semicolon,
            [b',', b' ', ..] => Self::Comma,
            [b'.', ..] => Self::Method,
            _ => Self::Never,
        }
    }
}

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
    let mut broken = String::with_capacity(2 * text.len());
    breaker
        .expression(0, text.len())
        .render_fmt(width, &mut broken)
        .expect("a string takes any text");
    broken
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

    /// The loosest kind of break in a range that is no looser than `from`, and where it occurs.
    fn loosest(&self, start: usize, end: usize, from: Break) -> (Break, Vec<usize>) {
        let (mut loosest, mut cuts) = (Break::Never, Vec::new());
        for at in self.positions(start, end) {
            let kind = Break::starting(&self.text.as_bytes()[at..end]);
            if kind == Break::Never || kind < from || kind > loosest {
                continue;
            } else if kind < loosest {
                cuts.clear();
            }
            loosest = kind;
            cuts.push(at);
        }
        (loosest, cuts)
    }

    /// The ranges between `cuts`, each of which drops `gap` bytes.
    fn pieces(
        start: usize,
        end: usize,
        cuts: &[usize],
        gap: usize,
    ) -> impl Iterator<Item = (usize, usize)> + Clone {
        let starts = [start].into_iter().chain(cuts.iter().map(move |cut| cut + gap));
        starts.zip(cuts.iter().copied().chain([end]))
    }

    /// A range, broken at the loosest places in it that are no looser than `from`.
    fn range(&self, start: usize, end: usize, from: Break) -> Doc<'a> {
        match self.loosest(start, end, from) {
            (Break::Semicolon | Break::Comma, cuts) => self.list(start, end, &cuts),
            (Break::Method | Break::Never, cuts) => self.chain(start, end, cuts),
            (_, cuts) => self.operation(start, end, &cuts),
        }
    }

    fn expression(&self, start: usize, end: usize) -> Doc<'a> {
        self.range(start, end, Break::Choice)
    }

    fn list(&self, start: usize, end: usize, separators: &[usize]) -> Doc<'a> {
        let cuts: Vec<_> = separators.iter().map(|at| at + 1).collect();
        let items = Self::pieces(start, end, &cuts, 1);
        let fills = items.clone().all(|(start, end)| end - start <= SHORT_ITEM);
        let gap = if fills { self.arena.softline() } else { self.arena.line() };
        self.arena.intersperse(items.map(|(start, end)| self.expression(start, end)), gap).group()
    }

    fn operation(&self, start: usize, end: usize, cuts: &[usize]) -> Doc<'a> {
        let mut operands =
            Self::pieces(start, end, cuts, 1).map(|(start, end)| self.expression(start, end));
        let first = operands.next().unwrap_or_else(|| self.arena.nil());
        let rest = operands.map(|operand| self.arena.line().append(operand).group());
        first.append(self.arena.concat(rest).nest(self.indent))
    }

    /// A long run of method calls breaks between them.
    fn chain(&self, start: usize, end: usize, mut cuts: Vec<usize>) -> Doc<'a> {
        let bytes = self.text.as_bytes();
        cuts.retain(|&at| {
            at > start && bytes[at - 1] == b')' && !self.text[at..].starts_with("..")
        });
        let is_call = |at: &usize| {
            self.text[at + 1..]
                .trim_start_matches(|c: char| c.is_alphanumeric() || c == '_')
                .starts_with(['(', ':'])
        };
        cuts.retain(is_call);
        // Short calls after a long one stay on its last line.
        if cuts.len() < 2 || cuts[0] - start > (end - cuts[0]).max(LONG_CALL) {
            return self.brackets(start, end);
        }
        let mut calls =
            Self::pieces(start, end, &cuts, 0).map(|(start, end)| self.brackets(start, end));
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
                edge()
                    .append(self.range(first, last, Break::Semicolon))
                    .nest(self.indent)
                    .append(edge())
                    .group()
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
