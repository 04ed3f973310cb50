//! Numbers and logicals from text.

use super::item::Item;
use super::options::Modes;

pub enum Refusal {
    Malformed,
    Overflow,
}

/// The characters that count, with blanks dropped or made zeros.
fn significant(text: &[u8], modes: Modes) -> impl Iterator<Item = u8> {
    let rest = text.trim_ascii_start().iter();
    rest.filter_map(
        move |&byte| if byte == b' ' { modes.blanks_are_zeros.then_some(b'0') } else { Some(byte) },
    )
}

/// Stores an integer. In a base other than 10 it is a pattern of bits.
pub fn integer(text: &[u8], base: u32, modes: Modes, item: Item) -> Result<(), Refusal> {
    let mut characters = significant(text, modes).peekable();
    let sign = characters.next_if(|first| b"+-".contains(first));
    if sign.is_some() && characters.peek().is_none() {
        return Err(Refusal::Malformed);
    }
    let (is_negative, bits) = (sign == Some(b'-'), 8 * item.size.clamp(1, 8));
    let largest =
        if base == 10 { (1 << (bits - 1)) - u128::from(!is_negative) } else { (1 << bits) - 1 };
    let mut magnitude = 0u128;
    for character in characters {
        let digit = char::from(character).to_digit(base).ok_or(Refusal::Malformed)?;
        magnitude = magnitude * u128::from(base) + u128::from(digit);
        if magnitude > largest {
            return Err(Refusal::Overflow);
        }
    }
    item.set_integer(if is_negative {
        (magnitude as i64).wrapping_neg()
    } else {
        magnitude as i64
    });
    Ok(())
}

/// Stores a real. `places` digits follow the point if the text has none.
pub fn real(text: &[u8], places: usize, modes: Modes, item: Item) -> Result<(), Refusal> {
    let mut characters = significant(text, modes).peekable();
    let mut number = String::with_capacity(text.len() + 8);
    number.extend(characters.next_if(|first| b"+-".contains(first)).map(char::from));
    if characters.peek().is_none() {
        number = "0".to_owned();
    } else if characters.peek().is_some_and(|first| b"iInN".contains(first)) {
        number.extend(
            text.iter()
                .take_while(|byte| **byte != b'(')
                .filter(|byte| byte.is_ascii_alphabetic())
                .map(|byte| char::from(*byte)),
        );
    } else {
        number.push('0');
        let mut has_point = false;
        while let Some(next) =
            characters.next_if(|next| next.is_ascii_digit() || *next == modes.point() && !has_point)
        {
            has_point |= !next.is_ascii_digit();
            number.push(if next.is_ascii_digit() { next.into() } else { '.' });
        }
        let has_letter = characters.next_if(|next| b"eEdDqQ".contains(next)).is_some();
        let sign = characters.next_if(|next| b"+-".contains(next));
        if (has_letter || sign.is_some()) && characters.peek().is_none() {
            return Err(Refusal::Malformed);
        }
        let mut exponent = 0i64;
        for character in characters {
            let digit = char::from(character).to_digit(10).filter(|_| has_letter || sign.is_some());
            exponent = (exponent * 10 + i64::from(digit.ok_or(Refusal::Malformed)?)).min(1 << 40);
        }
        if exponent >= 10000 {
            return Err(Refusal::Malformed);
        }
        let exponent = match sign {
            Some(b'-') => -exponent,
            None if !has_letter => -i64::from(modes.scale),
            _ => exponent,
        };
        let exponent = exponent - if has_point { 0 } else { places as i64 };
        if exponent != 0 {
            number = format!("{number}e{exponent}");
        }
    }
    match item.size {
        4 => item.store(&number.parse::<f32>().map_err(|_| Refusal::Malformed)?.to_ne_bytes()),
        _ => item.store(&number.parse::<f64>().map_err(|_| Refusal::Malformed)?.to_ne_bytes()),
    }
    Ok(())
}

pub fn logical(text: &[u8], item: Item) -> Result<(), Refusal> {
    let text = text.trim_ascii_start();
    match text.strip_prefix(b".").unwrap_or(text).first() {
        Some(b't' | b'T') => item.set_integer(1),
        Some(b'f' | b'F') => item.set_integer(0),
        _ => return Err(Refusal::Malformed),
    }
    Ok(())
}
