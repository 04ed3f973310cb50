//! Reals as text: F, E, D, ES, EN and G editing.

use std::io::Write;

use super::format::{Field, Letter};
use super::options::Modes;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rounding {
    /// Ties go to the even digit.
    #[default]
    Nearest,
    /// Ties go away from zero.
    Compatible,
    Up,
    Down,
    Zero,
}

/// Enough digits for any double exactly.
const EXACT_DIGITS: usize = 770;

/// `0.DIGITS × 10^exponent`. Zero has no digits, and missing digits are zeros.
struct Decimal {
    digits: Vec<u8>,
    exponent: i64,
}

impl Decimal {
    /// To nearest, with `count` digits.
    fn nearest(value: f64, count: usize) -> Self {
        let mut digits = Vec::with_capacity(32);
        if value == 0.0 {
            return Self { digits, exponent: 0 };
        }
        let _ = write!(digits, "{:.*e}", count.clamp(1, EXACT_DIGITS) - 1, value.abs());
        let mark = digits.iter().rposition(|byte| *byte == b'e').unwrap_or(digits.len());
        let exponent =
            std::str::from_utf8(&digits[mark + 1..]).ok().and_then(|text| text.parse().ok());
        digits.truncate(mark);
        digits.retain(|byte| *byte != b'.');
        Self { digits, exponent: exponent.unwrap_or(0) + 1 }
    }

    fn significant(value: f64, count: usize, rounding: Rounding) -> Self {
        match rounding {
            Rounding::Nearest => Self::nearest(value, count),
            _ => Self::nearest(value, EXACT_DIGITS).cut(count as i64, rounding, value < 0.0),
        }
    }

    /// With `places` digits after the point.
    fn fixed(value: f64, places: i64, rounding: Rounding) -> Self {
        if rounding != Rounding::Nearest || !(0..=EXACT_DIGITS as i64).contains(&places) {
            let exact = Self::nearest(value, EXACT_DIGITS);
            let count = exact.exponent + places;
            return exact.cut(count, rounding, value < 0.0);
        }
        let mut digits = Vec::with_capacity(32);
        let _ = write!(digits, "{:.*}", places as usize, value.abs());
        digits.retain(|byte| *byte != b'.');
        digits.drain(..digits.iter().take_while(|digit| **digit == b'0').count());
        Self { exponent: if digits.is_empty() { 0 } else { digits.len() as i64 - places }, digits }
    }

    /// Rounds exact digits to the first `count`, which may be none or fewer.
    fn cut(mut self, count: i64, rounding: Rounding, is_negative: bool) -> Self {
        let kept = count.clamp(0, self.digits.len() as i64) as usize;
        let is_nonzero = |digits: &[u8]| digits.iter().any(|digit| *digit != b'0');
        let (is_inexact, next) = (is_nonzero(&self.digits[kept..]), self.digit(count));
        let is_raised = is_inexact
            && match rounding {
                Rounding::Zero => false,
                Rounding::Up => !is_negative,
                Rounding::Down => is_negative,
                Rounding::Compatible => next >= b'5',
                Rounding::Nearest if next == b'5' => {
                    is_nonzero(&self.digits[kept + 1..]) || self.digit(count - 1) % 2 == 1
                }
                Rounding::Nearest => next > b'5',
            };
        self.digits.truncate(kept);
        if is_raised {
            while self.digits.pop_if(|digit| *digit == b'9').is_some() {}
            match self.digits.last_mut() {
                Some(last) => *last += 1,
                None => {
                    (self.digits, self.exponent) = (vec![b'1'], self.exponent + 1 - count.min(0))
                }
            }
        }
        if self.digits.is_empty() {
            self.exponent = 0;
        }
        self
    }

    fn digit(&self, index: i64) -> u8 {
        usize::try_from(index)
            .ok()
            .and_then(|index| self.digits.get(index))
            .copied()
            .unwrap_or(b'0')
    }
}

/// One real in one field, appended to `out`.
pub struct Editor<'a> {
    pub value: f64,
    pub modes: Modes,
    pub out: &'a mut Vec<u8>,
}

/// Pads what follows `start` on the left to `width`, or fills the field with stars if it is too
/// long. A width of 0 takes anything.
pub fn justify(out: &mut Vec<u8>, start: usize, width: usize) {
    let length = out.len() - start;
    if width > length {
        out.resize(start + width, b' ');
        out[start..].rotate_right(width - length);
    } else if width > 0 && length > width {
        stars(out, start, width);
    }
}

fn stars(out: &mut Vec<u8>, start: usize, width: usize) {
    out.truncate(start);
    out.resize(start + width.max(1), b'*');
}

impl Editor<'_> {
    /// `size` is the real's, which decides the widths that a format leaves out. False if the scale
    /// factor does not suit the field.
    pub fn edit(&mut self, field: Field, size: usize) -> bool {
        let (width, digits) = match (field.width, field.digits) {
            (Some(0), None) if field.letter == Letter::G => (0, if size == 4 { 9 } else { 17 }),
            (Some(0), Some(0)) if field.letter != Letter::F => (0, if size == 4 { 9 } else { 17 }),
            (Some(width), digits) => (width, digits.unwrap_or(0)),
            (None, _) => {
                if size == 4 {
                    (15, 7)
                } else {
                    (25, 16)
                }
            }
        };
        match field.letter {
            _ if !self.value.is_finite() => self.special(width),
            Letter::F => self.fixed(width, digits, self.modes.scale.into(), width == 0),
            Letter::G => {
                let is_shifted = field.digits.is_none() && width == 0 && self.modes.scale > 0;
                return self.general(
                    width,
                    digits,
                    field.exponent,
                    digits - usize::from(is_shifted),
                );
            }
            letter => return self.scientific(letter, width, digits, field.exponent),
        }
        true
    }

    /// As list-directed output and namelists have it. `is_part` is for half of a complex number.
    pub fn listed(&mut self, size: usize, is_part: bool) {
        let (width, digits, exponent) = if size == 4 { (16, 9, 2) } else { (25, 17, 3) };
        let start = self.out.len();
        self.modes.scale = 1;
        if self.value.is_finite() {
            self.general(
                width + usize::from(is_part),
                digits,
                Some(exponent),
                digits - usize::from(!is_part),
            );
        } else {
            self.special(if is_part { 0 } else { width });
        }
        if is_part {
            let text = self.out.split_off(start);
            self.out.extend_from_slice(text.trim_ascii());
        }
    }

    fn sign(&mut self) {
        if self.value.is_sign_negative() {
            self.out.push(b'-');
        } else if self.modes.shows_plus {
            self.out.push(b'+');
        }
    }

    fn special(&mut self, width: usize) {
        let start = self.out.len();
        if self.value.is_nan() {
            self.out.extend_from_slice(b"NaN");
        } else {
            self.modes.shows_plus &= width != 3;
            self.sign();
            let has_room = width >= self.out.len() - start + 8;
            self.out.extend_from_slice(if has_room { b"Infinity" } else { b"Inf" });
        }
        justify(self.out, start, width);
    }

    /// The digits at positions `first..end` of `decimal`, with the point before `point`. Gives the
    /// place of an optional zero before the point.
    fn mantissa(&mut self, decimal: &Decimal, first: i64, point: i64, end: i64) -> Option<usize> {
        self.sign();
        let zero = (first >= point).then_some(self.out.len());
        self.out.extend((first..point).map(|index| decimal.digit(index)));
        self.out.push(self.modes.point());
        self.out.extend((point..end).map(|index| decimal.digit(index)));
        zero
    }

    fn fixed(&mut self, width: usize, places: usize, scale: i64, is_minimal: bool) {
        let start = self.out.len();
        let decimal = Decimal::fixed(self.value, places as i64 + scale, self.modes.rounding);
        let point = if decimal.digits.is_empty() { 0 } else { decimal.exponent + scale };
        let zero = self.mantissa(&decimal, 0, point, point + places as i64);
        let has_room = self.out.len() - start < width || width == 0 && !is_minimal;
        if let Some(zero) = zero.filter(|_| has_room || places == 0) {
            self.out.insert(zero, b'0');
        }
        justify(self.out, start, width);
    }

    fn scientific(
        &mut self,
        letter: Letter,
        width: usize,
        digits: usize,
        exponent_digits: Option<usize>,
    ) -> bool {
        let (start, digits, scale) = (self.out.len(), digits as i64, i64::from(self.modes.scale));
        let round =
            |count: i64| Decimal::significant(self.value, count as usize, self.modes.rounding);
        let engineering = |decimal: &Decimal| {
            if decimal.digits.is_empty() { 1 } else { (decimal.exponent - 1).rem_euclid(3) + 1 }
        };
        let (decimal, point, end) = match letter {
            Letter::Es => (round(digits + 1), 1, digits + 1),
            Letter::En => {
                let decimal =
                    round(engineering(&Decimal::nearest(self.value, EXACT_DIGITS)) + digits);
                let point = engineering(&decimal);
                (decimal, point, point + digits)
            }
            _ if scale <= -digits || scale > digits + 1 => return false,
            _ if scale <= 0 => (round(digits + scale), scale, digits + scale),
            _ => (round(digits + 1), scale, digits + 1),
        };
        let is_zero = decimal.digits.is_empty();
        let exponent = if is_zero { 0 } else { decimal.exponent - point };
        let zero = self.mantissa(&decimal, 0, point, end);
        let needed = exponent.unsigned_abs().checked_ilog10().unwrap_or(0) as usize + 1;
        let (has_letter, shown) = match exponent_digits {
            Some(0) => (true, needed),
            Some(shown) => (true, shown),
            None if width == 0 => (true, needed),
            None => (needed <= 2, needed.clamp(2, 3)),
        };
        if needed > shown {
            stars(self.out, start, width);
            return true;
        }
        if width > 0 || exponent != 0 {
            self.out.extend(has_letter.then_some(if letter == Letter::D { b'D' } else { b'E' }));
            self.out.push(if exponent < 0 { b'-' } else { b'+' });
            self.out.extend(std::iter::repeat_n(b'0', shown - needed));
            let _ = write!(self.out, "{}", exponent.unsigned_abs());
        }
        if let Some(zero) = zero.filter(|_| {
            width == 0 && exponent_digits.is_none_or(|shown| shown == 0)
                || self.out.len() - start < width
        }) {
            self.out.insert(zero, b'0');
        }
        justify(self.out, start, width);
        true
    }

    /// F editing if that shows `digits` digits, and else E editing with `e_digits`.
    fn general(
        &mut self,
        width: usize,
        digits: usize,
        exponent: Option<usize>,
        e_digits: usize,
    ) -> bool {
        let decimal = Decimal::significant(self.value, digits, self.modes.rounding);
        let before = if decimal.digits.is_empty() { 1 } else { decimal.exponent };
        if digits == 0 || !(0..=digits as i64).contains(&before) {
            return self.scientific(Letter::E, width, e_digits, exponent);
        }
        let (start, blanks) =
            (self.out.len(), if width == 0 { 0 } else { exponent.unwrap_or(2) + 2 });
        let zero = self.mantissa(&decimal, 0, before, digits as i64);
        if let Some(zero) = zero.filter(|_| width == 0 || self.out.len() - start + blanks < width) {
            self.out.insert(zero, b'0');
        }
        self.out.extend(std::iter::repeat_n(b' ', blanks));
        justify(self.out, start, width);
        true
    }
}
