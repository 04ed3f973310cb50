//! Compares what the two sides print and write.

use bstr::ByteSlice;
use itertools::{EitherOrBoth, Itertools};
use nom::branch::alt;
use nom::character::complete::{char, digit0, digit1, one_of};
use nom::combinator::{opt, recognize};
use nom::{IResult, Parser};

use super::tolerance::Tolerance;

/// A word, a sign of punctuation or a number. Blanks only separate.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Token<'a> {
    text: &'a str,
    /// For a real: its value, and that of one in its last digit.
    real: Option<(f64, f64)>,
}

fn real(text: &str) -> IResult<&str, (f64, f64)> {
    let sign = || opt(one_of("+-"));
    // Fortran drops the letter of an exponent of three digits.
    let bare = recognize((
        one_of("+-"),
        nom::bytes::complete::take_while_m_n(3, 3, |digit: char| digit.is_ascii_digit()),
    ));
    let exponent = alt(((one_of("eEdD"), recognize((sign(), digit1))).map(|parts| parts.1), bare));
    (recognize((sign(), digit0)), char('.'), digit0, opt(exponent))
        .map_opt(|(whole, _, fraction, exponent): (&str, _, &str, _)| {
            let exponent: i32 = exponent.unwrap_or("0").parse().ok()?;
            let value = format!("{whole}.{fraction}e{exponent}").parse().ok()?;
            Some((value, 10f64.powf(f64::from(exponent) - fraction.len() as f64)))
        })
        .parse(text)
}

fn tokens(mut line: &str) -> Vec<Token<'_>> {
    std::iter::from_fn(|| {
        line = line.trim_start();
        let first = line.chars().next()?;
        let word = line.find(|letter: char| !letter.is_alphanumeric()).unwrap_or(line.len());
        let (length, real) = match real(line) {
            Ok((rest, real)) => (line.len() - rest.len(), Some(real)),
            Err(_) => (word.max(first.len_utf8()), None),
        };
        let text;
        (text, line) = line.split_at(length);
        Some(Token { text, real })
    })
    .collect()
}

/// One stream or file, as each run of the reference left it.
pub struct Expected<'a> {
    pub reference: &'a [u8],
    /// With other clocks and another GPU: what differs there is not compared.
    pub elsewhere: Option<&'a [u8]>,
    /// With other rounding.
    pub perturbed: Vec<&'a [u8]>,
    pub tolerance: &'a Tolerance,
    /// Lines that hold any of these are left out.
    pub ignore: &'a [String],
}

impl Expected<'_> {
    /// Describes the first difference.
    pub fn difference(&self, found: &[u8]) -> Option<String> {
        if found == self.reference {
            None
        } else if self.reference.contains(&0) {
            self.binary_difference(found)
        } else {
            self.text_difference(found)
        }
    }

    fn lines(&self, text: &[u8]) -> Vec<(usize, String)> {
        let all = (1..).zip(text.lines().map(|line| line.to_str_lossy().into_owned()));
        all.filter(|(_, line)| !self.ignore.iter().any(|words| line.contains(words))).collect()
    }

    fn text_difference(&self, found: &[u8]) -> Option<String> {
        let (expected, found) = (self.lines(self.reference), self.lines(found));
        // A run that printed other lines cannot be laid beside the reference.
        let aligned =
            |text: &&[u8]| Some(self.lines(text)).filter(|lines| lines.len() == expected.len());
        let elsewhere = self.elsewhere.as_ref().and_then(aligned);
        let perturbed: Vec<_> = self.perturbed.iter().filter_map(aligned).collect();
        expected.iter().zip_longest(&found).enumerate().find_map(|(index, pair)| match pair {
            EitherOrBoth::Left((number, want)) => {
                Some(format!("it ends before line {number}\nreference: {want}"))
            }
            EitherOrBoth::Right((number, got)) => {
                Some(format!("line {number} is not in the reference\ntranslation: {got}"))
            }
            EitherOrBoth::Both((_, want), (_, got)) if want == got => None,
            EitherOrBoth::Both((number, want), (_, got)) => {
                let elsewhere = elsewhere.as_ref().map(|lines| tokens(&lines[index].1));
                let perturbed: Vec<_> =
                    perturbed.iter().map(|lines| tokens(&lines[index].1)).collect();
                let agrees =
                    self.line_agrees(&tokens(want), &tokens(got), elsewhere.as_deref(), &perturbed);
                (!agrees)
                    .then(|| format!("at line {number}\ntranslation: {got}\nreference:   {want}"))
            }
        })
    }

    fn line_agrees(
        &self,
        want: &[Token],
        got: &[Token],
        elsewhere: Option<&[Token]>,
        perturbed: &[Vec<Token>],
    ) -> bool {
        let agrees = |at: usize, found: &Token| match (want[at].real, found.real) {
            (Some((expected, unit)), Some((found, _))) => {
                let others = perturbed
                    .iter()
                    .filter(|other| other.len() == want.len())
                    .filter_map(|other| other[at].real);
                // Directed rounding moves the last printed digit by itself.
                let spread = others
                    .map(|(other, its_unit)| (other - expected).abs() - unit.min(its_unit))
                    .fold(0.0, f64::max);
                // A zero in an exponent format says nothing about the size of its last digit.
                let unit = if expected == 0.0 && want[at].text.contains(['E', 'e', 'D']) {
                    0.0
                } else {
                    unit
                };
                Tolerance::accepts(
                    expected,
                    found,
                    1.001 * unit + self.tolerance.of_output() * expected.abs(),
                    spread,
                )
            }
            _ => want[at].text == found.text,
        };
        let other = elsewhere.unwrap_or(want);
        if other.len() == want.len() && got.len() == want.len() {
            return got
                .iter()
                .enumerate()
                .all(|(at, found)| other[at] != want[at] || agrees(at, found));
        }
        if other == want {
            return false;
        }
        // A timing or a name has changed the shape of the line: its steady ends must agree.
        let head = want.iter().zip(other).take_while(|(a, b)| a == b).count();
        let tail = want[head..]
            .iter()
            .rev()
            .zip(other[head..].iter().rev())
            .take_while(|(a, b)| a == b)
            .count();
        got.len() >= head + tail
            && (0..head).all(|at| agrees(at, &got[at]))
            && (1..=tail).all(|back| agrees(want.len() - back, &got[got.len() - back]))
    }

    /// An unformatted file does not say where its reals are, so each word that differs must be
    /// part of a real that agrees, at some alignment. Small integers never look like one.
    fn binary_difference(&self, found: &[u8]) -> Option<String> {
        let reference = self.reference;
        if found.len() != reference.len() {
            return Some(format!(
                "it has {} bytes, and {} in the reference",
                found.len(),
                reference.len()
            ));
        }
        let single = |data: &[u8], at: usize| {
            Some(f32::from_ne_bytes(*data.get(at..)?.first_chunk()?))
                .filter(|value| !value.is_subnormal())
                .map(f64::from)
        };
        let double = |data: &[u8], at: usize| {
            Some(f64::from_ne_bytes(*data.get(at..)?.first_chunk()?))
                .filter(|value| !value.is_subnormal())
        };
        let agrees = |read: &dyn Fn(&[u8], usize) -> Option<f64>, at: usize, relative: f64| {
            read(reference, at).zip(read(found, at)).is_some_and(|(want, got)| {
                let others = self.perturbed.iter().filter_map(|other| read(other, at));
                let spread = others
                    .map(|other| (other - want).abs())
                    .filter(|gap| gap.is_finite())
                    .fold(0.0, f64::max);
                want.is_finite() && Tolerance::accepts(want, got, relative * want.abs(), spread)
            })
        };
        let relative = |is_single| self.tolerance.of_variable("", is_single);
        let is_wrong = |&at: &usize| {
            let word = at / 4 * 4;
            reference[at] != found[at]
                && self
                    .elsewhere
                    .is_none_or(|other| other.get(word..word + 4) == reference.get(word..word + 4))
                && !agrees(&double, word, relative(false))
                && !(word >= 4 && agrees(&double, word - 4, relative(false)))
                && !(self.tolerance.has_single && agrees(&single, word, relative(true)))
        };
        (0..found.len()).find(is_wrong).map(|at| format!("at byte {at}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn differs(reference: &str, found: &str, elsewhere: Option<&str>, perturbed: &[&str]) -> bool {
        let expected = Expected {
            reference: reference.as_bytes(),
            elsewhere: elsewhere.map(str::as_bytes),
            perturbed: perturbed.iter().map(|text| text.as_bytes()).collect(),
            tolerance: &Tolerance::default(),
            ignore: &["host".to_owned()],
        };
        expected.difference(found.as_bytes()).is_some()
    }

    #[test]
    fn reals_have_a_tolerance_and_nothing_else_has() {
        assert!(!differs("x= 1.25,-0.00", "x= 1.26, 0.00", None, &[]));
        assert!(!differs("0.10000000000000001", "0.10000000000000003", None, &[]));
        assert!(!differs("0.1000-100", "0.1001-100", None, &[]));
        assert!(!differs("host a\n1", "host b\n1", None, &[]));
        for (reference, found) in [
            ("1.25", "1.27"),
            ("0.10000000000000001", "0.10000000149011612"),
            ("0.000E+00", "1.000E-04"),
            ("1.0", "NaN"),
            ("100000", "100001"),
            ("ok", "OK"),
            ("1\n2", "1"),
            ("1", "1\n2"),
        ] {
            assert!(differs(reference, found, None, &[]), "{reference} and {found}");
        }
    }

    #[test]
    fn only_the_timings_of_a_line_are_excused() {
        let elsewhere = Some("took 1.310 s, sum 42");
        assert!(!differs("took 0.000 s, sum 42", "took 7.000 s, sum 42", elsewhere, &[]));
        assert!(!differs("took 0.000 s, sum 42", "took ***** s, sum 42", elsewhere, &[]));
        assert!(differs("took 0.000 s, sum 42", "took 7.000 s, sum 43", elsewhere, &[]));
        assert!(differs("took 0.000 s, sum 42", "took ***** s, sum 43", elsewhere, &[]));
    }

    #[test]
    fn a_residual_may_move_as_far_as_rounding_moves_it() {
        assert!(!differs("1.10E-16", "3.30E-16", None, &["2.20E-16"]));
        assert!(differs("1.10E-16", "3.30E-12", None, &["2.20E-16"]));
    }
}
