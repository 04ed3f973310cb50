//! Input and output statements.

use nom::Parser;
use nom::sequence::preceded;

use super::ast::{Argument, Expr, ExprKind, Io, IoVerb, Name, StmtKind};
use super::cursor::{Cursor, Parsed, list, optional, optional_list, parenthesised};
use super::expr::{argument, expr, list_item, star_or_expr};
use super::item::Item;
use crate::diagnostic::Diagnostic;

fn statement(verb: IoVerb, specifiers: Vec<(Name, Expr)>, items: Vec<Expr>) -> Item {
    Item::Simple(StmtKind::Io(Box::new(Io { verb, specifiers, items })))
}

fn specifier(keyword: &str, value: Expr) -> (Name, Expr) {
    (Name::new(keyword, value.span), value)
}

fn items(input: Cursor) -> Parsed<Vec<Expr>> {
    preceded(optional(","), optional_list(list_item)).parse(input)
}

/// What follows `print`, or a `read` that has only a format.
pub fn short(input: Cursor, verb: IoVerb) -> Parsed<Item> {
    let (rest, (format, items)) = (star_or_expr, items).parse(input)?;
    let unit = Expr { kind: ExprKind::Star, span: format.span };
    Ok((rest, statement(verb, vec![specifier("unit", unit), specifier("fmt", format)], items)))
}

/// What follows any other verb.
pub fn long(input: Cursor, verb: IoVerb) -> Parsed<Item> {
    match verb {
        IoVerb::Read if !input.at("(") => return short(input, verb),
        IoVerb::Rewind | IoVerb::Backspace | IoVerb::Endfile | IoVerb::Flush if !input.at("(") => {
            return expr
                .map(|unit| statement(verb, vec![specifier("unit", unit)], Vec::new()))
                .parse(input);
        }
        _ => {}
    }
    let (rest, arguments) = parenthesised(list(argument)).parse(input)?;
    let mut specifiers = Vec::new();
    for (position, Argument { keyword, value }) in arguments.into_iter().enumerate() {
        specifiers.push(match (keyword, ["unit", "fmt"].get(position)) {
            // DEC's spelling, which nvfortran takes.
            (Some(keyword), _) if verb == IoVerb::Open && keyword.key == "name" => {
                specifier("file", value)
            }
            (Some(keyword), _) => (*keyword, value),
            (None, Some(keyword)) => specifier(keyword, value),
            (None, None) => {
                let message = "this specifier needs a keyword";
                return input.refuse(Diagnostic::error("syntax", value.span, message));
            }
        });
    }
    let has_items = matches!(verb, IoVerb::Read | IoVerb::Write | IoVerb::Inquire);
    let (rest, items) = if has_items { items(rest)? } else { (rest, Vec::new()) };
    Ok((rest, statement(verb, specifiers, items)))
}
