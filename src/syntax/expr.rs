//! Expressions, by precedence climbing. No rule parses the same text twice.

use bstr::ByteSlice;
use nom::Parser;
use nom::combinator::opt;
use nom::sequence::{preceded, terminated};

use super::ast::{
    Argument, BinaryOp, DoRange, Expr, ExprKind, KindSuffix, Name, RealLiteral, UnaryOp, Wide,
};
use super::cursor::{
    Cursor, Parsed, after, equals, hollerith, label, list, name, optional_list, parenthesised,
    skip_name, symbol,
};
use super::declaration::leading_type;
use crate::diagnostic::Diagnostic;
use crate::source::is_name_byte;

/// The most operators or selectors in a row, which bounds the height of the tree.
const MAX_CHAIN: usize = 4096;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Any,
    Defined,
    Equivalence,
    Or,
    And,
    Not,
    Comparison,
    Concat,
    Sum,
    Product,
    Power,
}

fn level(operator: BinaryOp) -> Level {
    match operator {
        BinaryOp::Power => Level::Power,
        BinaryOp::Multiply | BinaryOp::Divide => Level::Product,
        BinaryOp::Add | BinaryOp::Subtract => Level::Sum,
        BinaryOp::Concat => Level::Concat,
        BinaryOp::And => Level::And,
        BinaryOp::Or => Level::Or,
        BinaryOp::Eqv | BinaryOp::Neqv => Level::Equivalence,
        _ => Level::Comparison,
    }
}

fn node<'a>(start: Cursor<'a>, end: Cursor<'a>, kind: ExprKind) -> Parsed<'a, Expr> {
    Ok((end, Expr { kind, span: start.span_to(end) }))
}

pub fn expr(input: Cursor) -> Parsed<Expr> {
    binary(input, Level::Any)
}

/// The letters of `.word.`, and what follows it.
pub fn dotted(input: Cursor<'_>) -> Option<(Cursor<'_>, &str)> {
    // In `0._wp .or.`, the underscore starts a kind.
    let word = input.eat(".").filter(|word| !word.at("_"))?;
    let length = word.count(|byte| byte.is_ascii_alphabetic() || byte == b'_');
    let after = word.skip(length).eat(".").filter(|_| length > 0)?;
    Some((after, word.rest[..length].to_str().ok()?))
}

/// An intrinsic binary operator.
pub fn operator(input: Cursor) -> Option<(Cursor, BinaryOp)> {
    let (length, operator) = match input.rest {
        [b'*', b'*', ..] => (2, BinaryOp::Power),
        [b'*', ..] => (1, BinaryOp::Multiply),
        [b'/', b'/', ..] => (2, BinaryOp::Concat),
        [b'/', b'=', ..] | [b'<', b'>', ..] => (2, BinaryOp::NotEqual),
        [b'/', ..] => (1, BinaryOp::Divide),
        [b'+', ..] => (1, BinaryOp::Add),
        [b'-', ..] => (1, BinaryOp::Subtract),
        [b'=', b'=', ..] => (2, BinaryOp::Equal),
        [b'<', b'=', ..] => (2, BinaryOp::LessEqual),
        [b'<', ..] => (1, BinaryOp::Less),
        [b'>', b'>', ..] => return None,
        [b'>', b'=', ..] => (2, BinaryOp::GreaterEqual),
        [b'>', ..] => (1, BinaryOp::Greater),
        _ => {
            let (after, word) = dotted(input)?;
            let operator = match &*word.to_ascii_lowercase() {
                "eq" => BinaryOp::Equal,
                "ne" => BinaryOp::NotEqual,
                "lt" => BinaryOp::Less,
                "le" => BinaryOp::LessEqual,
                "gt" => BinaryOp::Greater,
                "ge" => BinaryOp::GreaterEqual,
                "and" => BinaryOp::And,
                "or" => BinaryOp::Or,
                "eqv" => BinaryOp::Eqv,
                "neqv" | "xor" => BinaryOp::Neqv,
                _ => return None,
            };
            return Some((after, operator));
        }
    };
    Some((input.skip(length), operator))
}

fn too_long<T>(input: Cursor) -> Parsed<T> {
    let message = format!("this expression has more than {MAX_CHAIN} operations in a row");
    input.refuse(Diagnostic::error("limit", input.span_of_rest(), message))
}

/// An expression whose operators all bind tighter than `above`.
fn binary(start: Cursor, above: Level) -> Parsed<Expr> {
    let (mut input, mut left) = start.nested(|input| operand(input, above))?;
    for _ in 0..MAX_CHAIN {
        let kind;
        if let Some((next, operator)) = operator(input) {
            let closes_constructor = operator == BinaryOp::Divide && next.at(")");
            if level(operator) <= above || closes_constructor {
                return Ok((input, left));
            }
            let right;
            (input, right) = match operator {
                BinaryOp::Power => next.nested(|next| binary(next, Level::Product))?,
                _ => binary(next, level(operator))?,
            };
            kind = ExprKind::Binary(operator, Box::new(left), Box::new(right));
        } else if let Some((next, word)) = dotted(input).filter(|_| above < Level::Defined) {
            let (operator, right) =
                (Name::new(word, input.span_to(next)), binary(next, Level::Defined)?);
            input = right.0;
            kind = ExprKind::DefinedBinary(operator.into(), Box::new(left), Box::new(right.1));
        } else {
            return Ok((input, left));
        }
        left = Expr { kind, span: start.span_to(input) };
    }
    too_long(start)
}

/// A primary with its unary operators. As in gfortran, a sign may follow an operator: `a * -b`.
fn operand(input: Cursor, above: Level) -> Parsed<Expr> {
    let signed = if above > Level::Sum { Level::Product } else { Level::Sum };
    let (next, operator, level) = match (input.peek(), dotted(input)) {
        (b'-', _) => (input.skip(1), UnaryOp::Negate, signed),
        (b'+', _) => (input.skip(1), UnaryOp::Plus, signed),
        (_, None) => return primary(input),
        (_, Some((next, word))) => match &*word.to_ascii_lowercase() {
            "not" => (next, UnaryOp::Not, Level::Not),
            "true" | "false" => return primary(input),
            _ if operator(input).is_some() => return input.expected("an expression"),
            _ => {
                let (end, value) = binary(next, Level::Power)?;
                let operator = Name::new(word, input.span_to(next));
                return node(input, end, ExprKind::DefinedUnary(operator.into(), Box::new(value)));
            }
        },
    };
    let (end, value) = binary(next, level)?;
    node(input, end, ExprKind::Unary(operator, Box::new(value)))
}

pub fn primary(input: Cursor) -> Parsed<Expr> {
    match input.rest {
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => number(input),
        [b'\'' | b'"', ..] => text(input, input, None),
        [b'(', b'/', ..] => array(input, input.skip(2), "/"),
        [b'[', ..] => array(input, input.skip(1), "]"),
        [b'(', ..] => {
            let (next, first) = expr(input.skip(1))?;
            let (end, second) = terminated(after(",", expr), symbol(")")).parse(next)?;
            let kind = match second {
                Some(second) => ExprKind::Complex(Box::new(first), Box::new(second)),
                None => ExprKind::Parentheses(Box::new(first)),
            };
            node(input, end, kind)
        }
        [b'.', ..] => {
            let value = [(".true.", true), (".false.", false)]
                .into_iter()
                .find_map(|(word, value)| Some((input.eat_prefix(word)?, value)));
            let Some((next, value)) = value else { return input.expected("an expression") };
            let (end, kind) = kind_suffix(next.skip(0))?;
            node(input, end, ExprKind::Logical(value, kind))
        }
        [b'%', ..] => {
            let (next, word) = name(input.skip(1))?;
            let spelling =
                if word.key == "loc" { "loc".to_owned() } else { format!("%{}", word.key) };
            let (next, base) = node(input, next, ExprKind::Name(Name::new(&spelling, word.span)))?;
            selectors(input, next, base)
        }
        [radix, b'\'' | b'"', ..] if b"bozxBOZX".contains(radix) => {
            let (end, digits) = quoted(input.skip(1))?;
            boz(input, end, *radix, &digits)
        }
        _ if input.at_name() => match input.rest.split_at(input.count(is_name_byte)) {
            ([kind @ .., b'_'], [b'\'' | b'"', ..]) => {
                let quote = input.skip(kind.len() + 1);
                let kind = input.name_of(kind.len()).at(input.span_to(quote));
                text(
                    input,
                    quote,
                    Some(Box::new(Expr { span: kind.span, kind: ExprKind::Name(kind) })),
                )
            }
            _ => designator(input),
        },
        _ => input.expected("an expression"),
    }
}

pub fn bare_name(input: Cursor) -> Parsed<Expr> {
    name.map(|name| Expr { span: name.span, kind: ExprKind::Name(name) }).parse(input)
}

/// A name with its subscripts, arguments and components.
pub fn designator(input: Cursor) -> Parsed<Expr> {
    let (next, base) = bare_name(input)?;
    selectors(input, next, base)
}

fn selectors<'a>(start: Cursor<'a>, mut input: Cursor<'a>, mut base: Expr) -> Parsed<'a, Expr> {
    for _ in 0..MAX_CHAIN {
        let (next, kind) = match input.peek() {
            b'(' => arguments(input)
                .map(|(next, list)| (next, ExprKind::Apply(Box::new(base), list.into())))?,
            b'%' => name(input.skip(1))
                .map(|(next, name)| (next, ExprKind::Member(Box::new(base), name.into())))?,
            b'[' => return start.unsupported("a coarray"),
            _ => return Ok((input, base)),
        };
        (input, base) = node(start, next, kind)?;
    }
    too_long(start)
}

pub fn arguments(input: Cursor) -> Parsed<Vec<Argument>> {
    parenthesised(optional_list(argument)).parse(input)
}

/// Whether `name =` is next.
pub fn at_keyword(input: Cursor) -> bool {
    skip_name(input).is_some_and(|next| next.at("=") && !next.at("==") && !next.at("=>"))
}

pub fn argument(input: Cursor) -> Parsed<Argument> {
    let (input, keyword) = if at_keyword(input) {
        terminated(name, equals).map(Box::new).map(Some).parse(input)?
    } else {
        (input, None)
    };
    let (end, value) = match input.peek() {
        b'*' | b'&' if input.skip(1).peek().is_ascii_digit() => {
            let (end, label) = label(input.skip(1))?;
            node(input, end, ExprKind::AlternateReturn(label))?
        }
        b'*' => star_or_expr(input)?,
        _ => range_or_expr(input)?,
    };
    Ok((end, Argument { keyword, value }))
}

pub fn star_or_expr(input: Cursor) -> Parsed<Expr> {
    input.eat("*").map_or_else(|| expr(input), |end| node(input, end, ExprKind::Star))
}

/// `value`, or `first:last:step` with any part left out.
pub fn range_or_expr(input: Cursor) -> Parsed<Expr> {
    let (next, first) = if input.at(":") { (input, None) } else { expr.map(Some).parse(input)? };
    let first = match first {
        Some(value) if !next.at(":") => return Ok((next, value)),
        first => first.map(Box::new),
    };
    let next = next.skip(1);
    let (next, last) = match next.peek() {
        b':' | b',' | b')' => (next, None),
        _ => star_or_expr.map(Box::new).map(Some).parse(next)?,
    };
    let (end, step) = after(":", expr.map(Box::new)).parse(next)?;
    node(input, end, ExprKind::Range { first, last, step })
}

/// `index = first, last, step`, where `separator` stands for the commas.
pub fn do_range<'a>(separator: &'static str) -> impl Fn(Cursor<'a>) -> Parsed<'a, DoRange> {
    move |input| {
        (name, preceded(equals, expr), preceded(symbol(separator), expr), after(separator, expr))
            .map(|(index, first, last, step)| DoRange { index, first, last, step })
            .parse(input)
    }
}

/// An expression or an implied DO.
pub fn list_item(input: Cursor) -> Parsed<Expr> {
    let Some(inside) = input.eat("(").filter(|inside| !inside.at("/")) else { return expr(input) };
    if !inside.top_level().any(|(at, byte)| byte == b',' && at_keyword(inside.skip(at + 1))) {
        return expr(input);
    }
    let (mut next, mut items) = (inside, Vec::new());
    while !at_keyword(next) {
        let (after, item) = next.nested(|next| terminated(list_item, symbol(",")).parse(next))?;
        items.push(item);
        next = after;
    }
    let (end, range) = terminated(do_range(","), symbol(")")).parse(next)?;
    node(input, end, ExprKind::ImpliedDo(items.into(), Box::new(range)))
}

fn array<'a>(start: Cursor<'a>, inside: Cursor<'a>, close: &'static str) -> Parsed<'a, Expr> {
    let (next, ty) = leading_type(inside)?;
    let (next, items) =
        if next.at(close) { (next, Vec::new()) } else { list(list_item).parse(next)? };
    let (mut end, ()) = symbol(close)(next)?;
    if close == "/" {
        (end, ()) = symbol(")")(end)?;
    }
    node(start, end, ExprKind::Array(ty.map(Box::new), items.into()))
}

fn kind_suffix(input: Cursor) -> Parsed<KindSuffix> {
    after("_", integer.or(bare_name).map(Box::new)).parse(input)
}

/// Digits alone, as in `real*8`.
pub fn integer(input: Cursor) -> Parsed<Expr> {
    let digits = input.count(|byte| byte.is_ascii_digit());
    let end = input.skip(digits);
    match input.rest[..digits].to_str_lossy().parse() {
        Ok(value) => node(input, end, ExprKind::Integer(Wide(value), None)),
        Err(_) if digits == 0 => input.expected("an integer"),
        Err(_) => input.refuse(Diagnostic::error(
            "syntax",
            input.span_to(end),
            "this integer is too large",
        )),
    }
}

fn number(input: Cursor) -> Parsed<Expr> {
    let bytes = input.rest;
    if let Some((start, end)) = hollerith(bytes) {
        return node(input, input.skip(end), ExprKind::Hollerith(bytes[start..end].to_vec()));
    }
    let digits_end =
        |from: usize| from + bytes[from..].iter().take_while(|b| b.is_ascii_digit()).count();
    let whole = digits_end(0);
    let mut end = whole;
    if bytes.get(end) == Some(&b'.') && dotted(input.skip(end)).is_none() {
        end = digits_end(end + 1);
    }
    let (mantissa, mut exponent_kind) = (end, 4);
    if let [letter @ (b'e' | b'E' | b'd' | b'D' | b'q' | b'Q'), rest @ ..] = &bytes[end..]
        && let [b'+' | b'-', b'0'..=b'9', ..] | [b'0'..=b'9', ..] = rest
    {
        end = digits_end(end + 2);
        exponent_kind = match letter.to_ascii_lowercase() {
            b'd' => 8,
            b'q' => 16,
            _ => 4,
        };
    }
    if end == whole {
        let (next, mut value) = integer(input)?;
        if next.at("_'") || next.at("_\"") {
            return text(input, next.skip(1), Some(Box::new(value)));
        }
        let (end, suffix) = kind_suffix(next)?;
        if let ExprKind::Integer(_, kind) = &mut value.kind {
            *kind = suffix;
        }
        return node(input, end, value.kind);
    }
    let spelled = bytes[..end].iter().enumerate();
    let digits =
        spelled.map(|(at, &byte)| if at == mantissa { 'e' } else { char::from(byte) }).collect();
    let (end, kind) = kind_suffix(input.skip(end))?;
    node(input, end, ExprKind::Real(Box::new(RealLiteral { digits, exponent_kind }), kind))
}

fn quoted(input: Cursor) -> Parsed<Vec<u8>> {
    let (quote, mut at, mut text) = (input.peek(), 1, Vec::new());
    loop {
        let Some(length) = input.rest[at..].find_byte(quote) else {
            let message = "this character constant has no closing quote";
            return input.refuse(Diagnostic::error("syntax", input.span_of_rest(), message));
        };
        text.extend(&input.rest[at..at + length]);
        at += length + 1;
        if input.rest.get(at) != Some(&quote) {
            return Ok((input.skip(at), text));
        }
        text.push(quote);
        at += 1;
    }
}

fn text<'a>(start: Cursor<'a>, quote: Cursor<'a>, kind: KindSuffix) -> Parsed<'a, Expr> {
    let (next, text) = quoted(quote)?;
    if next.count(is_name_byte) == 1 && b"bozxBOZX".contains(&next.peek()) {
        return boz(start, next.skip(1), next.peek(), &text);
    }
    let (next, literal) = node(start, next, ExprKind::Text(text.into(), kind))?;
    match opt(arguments).parse(next)? {
        (end, Some(range)) => node(start, end, ExprKind::Apply(Box::new(literal), range.into())),
        (end, None) => Ok((end, literal)),
    }
}

fn boz<'a>(start: Cursor<'a>, end: Cursor<'a>, letter: u8, digits: &[u8]) -> Parsed<'a, Expr> {
    let radix = match letter.to_ascii_lowercase() {
        b'b' => 2,
        b'o' => 8,
        _ => 16,
    };
    match u128::from_str_radix(&digits.to_str_lossy(), radix) {
        Ok(value) => node(start, end, ExprKind::Boz(Wide(value))),
        Err(_) => {
            let message = format!("this is not a number of up to 128 bits in base {radix}");
            start.refuse(Diagnostic::error("syntax", start.span_to(end), message))
        }
    }
}

/// A constant of a DATA statement, where `/` and `*` are not operators.
pub fn data_constant(input: Cursor) -> Parsed<Expr> {
    let sign = match input.peek() {
        b'-' => UnaryOp::Negate,
        b'+' => UnaryOp::Plus,
        _ => return primary(input),
    };
    let (end, value) = primary(input.skip(1))?;
    node(input, end, ExprKind::Unary(sign, Box::new(value)))
}

/// `(a, *, b)` or a single size, in the chevrons of `!$cuf kernel`.
pub fn launch_size(input: Cursor) -> Parsed<Expr> {
    let is_list = input
        .eat("(")
        .is_some_and(|inside| inside.at("*") || inside.top_level().any(|(_, byte)| byte == b','));
    if !is_list {
        return star_or_expr(input);
    }
    let (end, sizes) = parenthesised(list(star_or_expr)).parse(input)?;
    node(input, end, ExprKind::Array(None, sizes.into()))
}
