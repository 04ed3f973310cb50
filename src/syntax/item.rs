//! What one line can be, and the lines that open and close program units.

use nom::Parser;
use nom::branch::alt;
use nom::combinator::opt;
use nom::sequence::{preceded, terminated};

use super::ast::{
    Binding, CudaTarget, Declaration, DirectiveKind, Entity, Expr, GenericName, Heading, Label,
    Name, StmtKind, TypeDefinition, TypeGuard, UnitKind,
};
use super::cursor::{
    Cursor, Names, Parsed, Scan, after, end_of_line, keyword, list, name, one_of, optional,
    optional_list, parenthesised, symbol,
};
use super::declaration::{self, bind, generic_name, type_spec};
use super::expr::arguments;
use super::{directive, statement};
use crate::diagnostic::Diagnostic;
use crate::source::{Line, LineKind};

#[allow(clippy::large_enum_variant, reason = "only one is alive at a time")]
pub enum Item {
    /// A statement that is complete.
    Simple(StmtKind),
    /// The first line of a construct or of a directive's region; its blocks are still empty.
    Open(StmtKind),
    /// `do 10 ...`
    OpenUntil(StmtKind, Label),
    /// `else if`, or `else` without a condition.
    Else(Option<Expr>),
    ElseWhere(Option<Expr>),
    Case(Vec<Expr>),
    Guard(TypeGuard),
    End(Closes, Option<Name>),
    EndDirective(DirectiveKind),
    Unit(UnitKind, Name),
    Contains,
    Type(Box<TypeDefinition>),
    Sequence,
    Binding(Binding),
    Interface {
        name: Option<GenericName>,
        is_abstract: bool,
    },
    Procedures(Vec<Name>),
    Enum,
    Enumerators(Vec<Entity>),
    /// A line that has been reported.
    Invalid,
    EndOfFile,
}

impl From<Declaration> for Item {
    fn from(declaration: Declaration) -> Self {
        Self::Simple(StmtKind::Declare(Box::new(declaration)))
    }
}

/// What an `end` statement closes.
#[derive(Clone, Copy, PartialEq)]
pub enum Closes {
    /// With its keyword, which is empty for a bare `end`.
    Unit(&'static str),
    Construct(&'static str),
}

/// Where a line stands. Some lines read differently from place to place.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// Outside any unit.
    File,
    /// After the `contains` of a unit.
    Procedures,
    Interface,
    /// After the `contains` of a type.
    Bindings,
    Body,
}

pub fn parse(line: &Line, place: Place, names: &Names) -> Result<Item, Diagnostic> {
    let scan = Scan::new(line, names);
    let input = scan.start();
    let parsed = match line.kind {
        LineKind::Statement => fortran(input, place),
        LineKind::Acc => directive::acc(input),
        LineKind::Cuf => directive::cuf(input),
        LineKind::IgnoreTkr => directive::ignore_tkr(input),
        LineKind::EndOfFile => return Ok(Item::EndOfFile),
    };
    let whole = parsed.and_then(|(rest, item)| end_of_line(rest).map(|_| item));
    whole.map_err(|_| scan.diagnostic())
}

fn fortran(input: Cursor, place: Place) -> Parsed<Item> {
    if statement::is_assignment(input) {
        return statement::assignment.map(Item::Simple).parse(input);
    }
    if let Some(construct) = statement::named_construct(input) {
        return construct;
    }
    let placed = match place {
        Place::File => alt((procedure, program_unit)).parse(input),
        Place::Procedures => alt((procedure, module_procedure)).parse(input),
        Place::Interface => alt((procedure_list, procedure)).parse(input),
        Place::Bindings => declaration::binding.map(Item::Binding).parse(input),
        Place::Body => Err(nom::Err::Error(super::cursor::Mismatch)),
    };
    if !matches!(placed, Err(nom::Err::Error(_))) {
        return placed;
    }
    // A heading in a body is an error, which the nester can explain.
    let whole = |rule: fn(Cursor) -> Parsed<Item>| terminated(rule, end_of_line);
    alt((
        whole(statement::executable),
        whole(end),
        whole(declaration::specification),
        whole(procedure),
        keyword("contains").map(|()| Item::Contains),
        |input| Cursor::expected(input, "a statement"),
    ))
    .parse(input)
}

/// What a line that did not parse most likely opens, so that its `end` is not an error too.
pub fn likely_closer(line: &Line, names: &Names) -> Option<Closes> {
    let scan = Scan::new(line, names);
    let input = scan.start();
    if line.kind != LineKind::Statement || statement::is_assignment(input) {
        return None;
    }
    let input = statement::skip_construct_name(input).unwrap_or(input);
    let ends_in_then = line.text.trim_ascii_end().to_ascii_lowercase().ends_with(b"then");
    let (rest, word) =
        input.eat_any(&["if", "do", "select", "associate", "type"].map(|word| (word, word)))?;
    let opens = match word {
        "if" => ends_in_then,
        "do" => !rest.peek().is_ascii_digit(),
        "type" => !rest.at("(") && rest.eat_keyword("is").is_none(),
        _ => true,
    };
    opens.then_some(Closes::Construct(word))
}

fn end(input: Cursor) -> Parsed<Item> {
    const UNITS: [&str; 7] =
        ["subroutine", "function", "module", "program", "submodule", "procedure", "block data"];
    const CONSTRUCTS: [&str; 10] = [
        "do",
        "if",
        "select",
        "where",
        "forall",
        "associate",
        "block",
        "type",
        "interface",
        "enum",
    ];
    let Some(rest) = input.eat_prefix("end ") else { return input.expected("a statement") };
    let closers = UNITS.map(|word| (word, Closes::Unit(word)));
    let constructs = CONSTRUCTS.map(|word| (word, Closes::Construct(word)));
    match rest.eat_any(&closers).or_else(|| rest.eat_any(&constructs)) {
        Some((rest, closes)) => opt(generic_name).map(|name| Item::End(closes, name)).parse(rest),
        None => Ok((rest, Item::End(Closes::Unit(""), None))),
    }
}

fn program_unit(input: Cursor) -> Parsed<Item> {
    let parents = parenthesised((name, after(":", name)));
    let unnamed = || Name::new("block_data", input.span_of_rest());
    alt((
        preceded(keyword("program"), name).map(|name| Item::Unit(UnitKind::Program, name)),
        preceded(keyword("module"), name).map(|name| Item::Unit(UnitKind::Module, name)),
        preceded(keyword("submodule"), (parents, name)).map(|((ancestor, parent), name)| {
            Item::Unit(UnitKind::Submodule { ancestor, parent }, name)
        }),
        preceded(keyword("block data"), opt(name))
            .map(|name| Item::Unit(UnitKind::BlockData, name.unwrap_or_else(unnamed))),
    ))
    .parse(input)
}

fn module_procedure(input: Cursor) -> Parsed<Item> {
    preceded(keyword("module procedure"), name)
        .map(|name| Item::Unit(UnitKind::ModuleProcedure, name))
        .parse(input)
}

fn procedure_list(input: Cursor) -> Parsed<Item> {
    let opening = (keyword("module procedure").or(keyword("procedure")), optional("::"));
    preceded(opening, list(name)).map(Item::Procedures).parse(input)
}

/// A `subroutine` or `function` statement.
fn procedure(mut input: Cursor) -> Parsed<Item> {
    let mut heading = Box::<Heading>::default();
    loop {
        if let Some(rest) = input.eat_keyword("subroutine") {
            let (rest, name) = signature(rest, &mut heading)?;
            return Ok((rest, Item::Unit(UnitKind::Subroutine(heading), name)));
        }
        if let Some(rest) = input.eat_keyword("function") {
            let (rest, name) = signature(rest, &mut heading)?;
            return Ok((rest, Item::Unit(UnitKind::Function(heading), name)));
        }
        (input, ()) = prefix(input, &mut heading)?;
    }
}

fn prefix<'a>(input: Cursor<'a>, heading: &mut Heading) -> Parsed<'a, ()> {
    let flags = [
        ("recursive", &mut heading.recursive),
        ("non_recursive", &mut false),
        ("pure", &mut heading.pure),
        ("impure", &mut heading.impure),
        ("elemental", &mut heading.elemental),
        ("module", &mut heading.module),
    ];
    for (word, flag) in flags {
        if let Some(rest) = input.eat_keyword(word) {
            *flag = true;
            return Ok((rest, ()));
        }
    }
    if let Some(rest) = input.eat_keyword("attributes") {
        let targets = [
            ("host", CudaTarget::Host),
            ("device", CudaTarget::Device),
            ("global", CudaTarget::Global),
            ("grid_global", CudaTarget::Global),
        ];
        let (rest, found) =
            parenthesised(list(one_of("`global`, `device` or `host`", &targets))).parse(rest)?;
        let both = found.contains(&CudaTarget::Host) && found.contains(&CudaTarget::Device);
        heading.target = if both { CudaTarget::HostDevice } else { found[0] };
        return Ok((rest, ()));
    }
    if let Some((rest, ())) = input.eat_any(&[("launch_bounds", ()), ("cluster_dims", ())]) {
        return arguments.map(drop).parse(rest);
    }
    if heading.result_type.is_some() {
        return input.expected("`function`");
    }
    let (rest, ty) = type_spec(input)?;
    heading.result_type = Some(ty);
    Ok((rest, ()))
}

/// The name, dummies and suffixes of a procedure or an `entry`.
pub fn signature<'a>(input: Cursor<'a>, heading: &mut Heading) -> Parsed<'a, Name> {
    let (mut input, procedure) = name(input)?;
    // The old `real function f*8(x)`.
    if let Some(ty) = heading.result_type.as_mut().filter(|_| input.at("*")) {
        (input, ()) = declaration::star_size(input, &mut ty.kind)?;
    }
    if input.at("(") {
        let dummy = symbol("*").map(|()| None).or(name.map(Some));
        (input, heading.dummies) = parenthesised(optional_list(dummy)).parse(input)?;
    }
    loop {
        if let Some(rest) = input.eat_keyword("result") {
            (input, heading.result) = parenthesised(name).map(Some).parse(rest)?;
        } else if input.eat_keyword("bind").is_some() {
            (input, heading.bind) = bind.map(Some).parse(input)?;
        } else {
            return end_of_line(input).map(|(rest, ())| (rest, procedure));
        }
    }
}
