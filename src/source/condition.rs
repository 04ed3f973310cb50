//! The value of an `#if` line, after macro expansion.

use bstr::ByteSlice;

use super::macros::{Macros, word_length};

const MAX_DEPTH: usize = 200;

/// Each operator with its precedence; one that starts another comes after it.
#[rustfmt::skip]
const OPERATORS: [(&str, u8); 19] = [
    ("||", 2), ("&&", 3), ("==", 7), ("!=", 7), ("<=", 8), (">=", 8), ("<<", 9), (">>", 9),
    ("?", 1), ("|", 4), ("^", 5), ("&", 6), ("<", 8), (">", 8),
    ("+", 10), ("-", 10), ("*", 11), ("/", 11), ("%", 11),
];

pub fn evaluate(text: &[u8], macros: &Macros) -> Result<bool, String> {
    let mut condition = Condition { text, macros };
    let value = condition.binary(0, 0)?;
    match condition.text.trim_ascii() {
        [] => Ok(value.ok_or("division by zero in `#if`")? != 0),
        rest => Err(format!("unexpected `{}` in `#if`", rest.as_bstr())),
    }
}

struct Condition<'a> {
    text: &'a [u8],
    macros: &'a Macros,
}

/// `None` comes from a division by zero, which is harmless in a branch that is not taken.
type Value = Option<i64>;

impl<'a> Condition<'a> {
    fn eat(&mut self, token: &str) -> bool {
        let rest = self.text.trim_ascii_start().strip_prefix(token.as_bytes());
        rest.inspect(|rest| self.text = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<(), String> {
        self.eat(token).then_some(()).ok_or_else(|| format!("expected `{token}` in `#if`"))
    }

    fn word(&mut self) -> &'a [u8] {
        let text = self.text.trim_ascii_start();
        let (word, rest) = text.split_at(word_length(text));
        self.text = rest;
        word
    }

    fn binary(&mut self, above: u8, depth: usize) -> Result<Value, String> {
        let mut left = self.operand(depth + 1)?;
        loop {
            let text = self.text.trim_ascii_start();
            let next = OPERATORS.iter().find(|(token, _)| text.starts_with(token.as_bytes()));
            let Some(&(token, level)) = next.filter(|(_, level)| *level > above) else {
                return Ok(left);
            };
            self.eat(token);
            left = if token == "?" {
                let then = self.binary(0, depth + 1)?;
                self.expect(":")?;
                let otherwise = self.binary(0, depth + 1)?;
                left.and_then(|test| if test != 0 { then } else { otherwise })
            } else {
                let right = self.binary(level, depth + 1)?;
                left.and_then(|left| apply(token, left, right))
            };
        }
    }

    fn operand(&mut self, depth: usize) -> Result<Value, String> {
        if depth > MAX_DEPTH {
            return Err(format!("`#if` nests more than {MAX_DEPTH} deep"));
        }
        if self.eat("(") {
            let value = self.binary(0, depth)?;
            return self.expect(")").map(|()| value);
        }
        if let Some(sign) = ["!", "-", "~", "+"].into_iter().find(|sign| self.eat(sign)) {
            return Ok(self.operand(depth + 1)?.map(|value| match sign {
                "!" => i64::from(value == 0),
                "-" => value.wrapping_neg(),
                "~" => !value,
                _ => value,
            }));
        }
        match self.word() {
            [] => Err("expected a value in `#if`".into()),
            b"defined" => {
                let parenthesised = self.eat("(");
                let name = self.word();
                if parenthesised {
                    self.expect(")")?;
                }
                Ok(Some(self.macros.is_defined(name).into()))
            }
            word @ [b'0'..=b'9', ..] => {
                let word = word.to_str_lossy().to_lowercase();
                let digits = word.trim_end_matches(['u', 'l']);
                let value = match digits.strip_prefix("0x") {
                    Some(digits) => i64::from_str_radix(digits, 16),
                    None => {
                        i64::from_str_radix(digits, if digits.starts_with('0') { 8 } else { 10 })
                    }
                };
                value.map(Some).map_err(|_| format!("`{word}` is not an integer"))
            }
            _ => Ok(Some(0)),
        }
    }
}

fn apply(operator: &str, left: i64, right: Value) -> Value {
    Some(match operator {
        "||" => (left != 0 || right? != 0).into(),
        "&&" => (left != 0 && right? != 0).into(),
        "==" => (left == right?).into(),
        "!=" => (left != right?).into(),
        "<=" => (left <= right?).into(),
        ">=" => (left >= right?).into(),
        "<" => (left < right?).into(),
        ">" => (left > right?).into(),
        "<<" => left.wrapping_shl(right? as u32),
        ">>" => left.wrapping_shr(right? as u32),
        "|" => left | right?,
        "^" => left ^ right?,
        "&" => left & right?,
        "+" => left.wrapping_add(right?),
        "-" => left.wrapping_sub(right?),
        "*" => left.wrapping_mul(right?),
        "/" => left.checked_div(right?)?,
        _ => left.checked_rem(right?)?,
    })
}
