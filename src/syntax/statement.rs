//! Executable statements, and the lines that open and divide constructs.

use nom::Parser;
use nom::branch::alt;
use nom::combinator::opt;
use nom::multi::many0;
use nom::sequence::{delimited, preceded, terminated};

use super::ast::{
    Chevrons, Concurrent, Do, DoControl, Expr, ExprKind, Heading, IoVerb, LineId, Name, Stmt,
    StmtKind, TypeGuard,
};
use super::cursor::{
    Cursor, Parsed, after, end_of_line, equals, keyword, label, list, name, optional,
    optional_list, parenthesised, skip_name, symbol,
};
use super::declaration::{bare_type, leading_type};
use super::directive::reduction;
use super::expr::{
    arguments, at_keyword, designator, do_range, expr, launch_size, range_or_expr, star_or_expr,
};
use super::io;
use super::item::{Item, signature};
use crate::diagnostic::Diagnostic;
use crate::source::Comments;

/// Fortran reserves no words, so this is decided first, from the shape of the line alone.
pub fn is_assignment(input: Cursor) -> bool {
    let mut next = skip_name(input);
    while let Some(rest) = next {
        next = match rest.peek() {
            b'(' | b'[' => rest.skip_brackets(),
            b'%' => skip_name(rest.skip(1)),
            // In fixed form only the comma tells `DO10I=1,5` from `DO10I=1.5`.
            b'=' => return !(input.is_fixed() && rest.top_level().any(|(_, byte)| byte == b',')),
            _ => None,
        };
    }
    false
}

pub fn assignment(input: Cursor) -> Parsed<StmtKind> {
    let (input, left) = designator(input)?;
    if let Some(rest) = input.eat("=>") {
        let (rest, target) = expr(rest)?;
        return Ok((rest, StmtKind::PointerAssign { pointer: left, target }));
    }
    let (rest, value) = preceded(equals, expr).parse(input)?;
    Ok((rest, StmtKind::Assign { target: left, value }))
}

pub fn skip_construct_name(input: Cursor) -> Option<Cursor> {
    skip_name(input).filter(|rest| !rest.at("::"))?.eat(":")
}

/// `name: do ...` and the like, if the line starts so.
pub fn named_construct(input: Cursor) -> Option<Parsed<Item>> {
    let start = skip_construct_name(input)?;
    Some((name(input)).and_then(|(_, given)| {
        let (rest, mut item) = executable(start)?;
        let (Item::Open(kind) | Item::OpenUntil(kind, _)) = &mut item else {
            return start.expected("a construct after its name");
        };
        match kind {
            StmtKind::Do(construct) => construct.name = Some(given),
            StmtKind::If { name, .. }
            | StmtKind::SelectCase { name, .. }
            | StmtKind::SelectType { name, .. }
            | StmtKind::Block { name, .. }
            | StmtKind::Associate { name, .. } => *name = Some(given),
            // Nothing can refer to the name of a `where` or a `forall`.
            _ => {}
        }
        Ok((rest, item))
    }))
}

type Statement = fn(Cursor) -> Parsed<Item>;

/// By first keyword; one that starts another comes after it.
const STATEMENTS: &[(&str, Statement)] = &[
    ("if", if_statement),
    ("call", call),
    ("do", do_statement),
    ("else if", |input| {
        terminated(condition, (keyword("then"), opt(name)))
            .map(|test| Item::Else(Some(test)))
            .parse(input)
    }),
    ("else where", |input| terminated(opt(condition), opt(name)).map(Item::ElseWhere).parse(input)),
    ("else", |input| opt(name).map(|_| Item::Else(None)).parse(input)),
    ("print", |input| io::short(input, IoVerb::Write)),
    ("write", |input| io::long(input, IoVerb::Write)),
    ("read", |input| io::long(input, IoVerb::Read)),
    ("open", |input| io::long(input, IoVerb::Open)),
    ("close", |input| io::long(input, IoVerb::Close)),
    ("inquire", |input| io::long(input, IoVerb::Inquire)),
    ("rewind", |input| io::long(input, IoVerb::Rewind)),
    ("back space", |input| io::long(input, IoVerb::Backspace)),
    ("end file", |input| io::long(input, IoVerb::Endfile)),
    ("flush", |input| io::long(input, IoVerb::Flush)),
    ("wait", |input| io::long(input, IoVerb::Wait)),
    ("format", format),
    ("continue", |input| Ok((input, Item::Simple(StmtKind::Continue)))),
    ("allocate", allocate),
    ("deallocate", |input| {
        let (rest, (objects, options)) = parenthesised(objects_and_options).parse(input)?;
        Ok((rest, Item::Simple(StmtKind::Deallocate { objects, options })))
    }),
    ("nullify", |input| {
        parenthesised(list(designator)).map(StmtKind::Nullify).map(Item::Simple).parse(input)
    }),
    ("return", |input| opt(expr).map(StmtKind::Return).map(Item::Simple).parse(input)),
    ("exit", |input| opt(name).map(StmtKind::Exit).map(Item::Simple).parse(input)),
    ("cycle", |input| opt(name).map(StmtKind::Cycle).map(Item::Simple).parse(input)),
    ("stop", |input| stop(input, false)),
    ("error stop", |input| stop(input, true)),
    ("pause", |input| opt(expr).map(StmtKind::Pause).map(Item::Simple).parse(input)),
    ("go to", |input| go_to.map(Item::Simple).parse(input)),
    ("assign", |input| {
        (label, preceded(keyword("to"), name))
            .map(|(label, variable)| Item::Simple(StmtKind::AssignLabel(label, variable)))
            .parse(input)
    }),
    ("select case", |input| {
        condition
            .map(|selector| {
                Item::Open(StmtKind::SelectCase { name: None, selector, cases: Vec::new() })
            })
            .parse(input)
    }),
    ("case default", |input| opt(name).map(|_| Item::Case(Vec::new())).parse(input)),
    ("case", |input| {
        terminated(parenthesised(list(range_or_expr)), opt(name)).map(Item::Case).parse(input)
    }),
    ("select type", select_by_guards),
    ("select rank", select_by_guards),
    ("rank default", |input| opt(name).map(|_| Item::Guard(TypeGuard::Default)).parse(input)),
    ("rank", |input| {
        terminated(parenthesised(star_or_expr), opt(name))
            .map(|rank| Item::Guard(TypeGuard::Rank(rank)))
            .parse(input)
    }),
    ("type is", |input| {
        terminated(parenthesised(|input| bare_type(input, ")")), opt(name))
            .map(|ty| Item::Guard(TypeGuard::TypeIs(ty)))
            .parse(input)
    }),
    ("class is", |input| {
        terminated(parenthesised(name), opt(name))
            .map(|ty| Item::Guard(TypeGuard::ClassIs(ty)))
            .parse(input)
    }),
    ("class default", |input| opt(name).map(|_| Item::Guard(TypeGuard::Default)).parse(input)),
    ("where", |input| {
        let (rest, mask) = condition(input)?;
        masked(rest, |body| StmtKind::Where(vec![(Some(mask), body)]))
    }),
    ("for all", |input| {
        let (rest, header) = concurrent(input)?;
        masked(rest, |body| StmtKind::Forall(Box::new(header), body))
    }),
    ("block", |input| Ok((input, Item::Open(StmtKind::Block { name: None, body: Vec::new() })))),
    ("associate", |input| {
        parenthesised(list((name, preceded(symbol("=>"), expr))))
            .map(|aliases| {
                Item::Open(StmtKind::Associate { name: None, aliases, body: Vec::new() })
            })
            .parse(input)
    }),
    ("entry", |input| {
        let mut heading = Box::<Heading>::default();
        let (rest, name) = signature(input, &mut heading)?;
        Ok((rest, Item::Simple(StmtKind::Entry(name, heading))))
    }),
    ("sync", image_control),
    ("critical", image_control),
    ("lock", image_control),
    ("unlock", image_control),
    ("event", image_control),
    ("form team", image_control),
    ("change team", image_control),
    ("fail image", image_control),
];

pub fn executable(input: Cursor) -> Parsed<Item> {
    let first = input.peek().to_ascii_lowercase();
    let mut candidates = STATEMENTS.iter().filter(|(words, _)| words.as_bytes()[0] == first);
    match candidates.find_map(|(words, statement)| Some((input.eat_keyword(words)?, statement))) {
        Some((rest, statement)) => statement(rest),
        None => input.expected("a statement"),
    }
}

fn select_by_guards(input: Cursor) -> Parsed<Item> {
    parenthesised((opt(terminated(name, symbol("=>"))), expr))
        .map(|(alias, selector)| {
            Item::Open(StmtKind::SelectType { name: None, alias, selector, arms: Vec::new() })
        })
        .parse(input)
}

fn image_control(input: Cursor) -> Parsed<Item> {
    input.unsupported("a coarray statement")
}

fn condition(input: Cursor) -> Parsed<Expr> {
    parenthesised(expr).parse(input)
}

/// The statement that a one-line `if`, `where` or `forall` controls. The nester sets its lines.
fn controlled(input: Cursor) -> Parsed<Vec<Stmt>> {
    let (rest, item) = input.nested(|input| {
        if is_assignment(input) {
            assignment.map(Item::Simple).parse(input)
        } else {
            executable(input)
        }
    })?;
    let span = input.span_to(rest);
    let Item::Simple(kind) = item else {
        let message = "a construct cannot be controlled by a one-line statement";
        return input.refuse(Diagnostic::error("syntax", span, message));
    };
    let (first, last) = (LineId::default(), LineId::default());
    Ok((rest, vec![Stmt { kind, span, label: None, comments: Comments::default(), first, last }]))
}

/// The construct that `make` builds, or its one-line form.
fn masked(input: Cursor, make: impl FnOnce(Vec<Stmt>) -> StmtKind) -> Parsed<Item> {
    if input.rest.is_empty() {
        return Ok((input, Item::Open(make(Vec::new()))));
    }
    let (rest, body) = controlled(input)?;
    Ok((rest, Item::Simple(make(body))))
}

fn if_statement(input: Cursor) -> Parsed<Item> {
    let (input, test) = condition(input)?;
    if input.peek().is_ascii_digit() {
        let next = || preceded(symbol(","), label);
        let (rest, labels) = (label, next(), next()).parse(input)?;
        return Ok((rest, Item::Simple(StmtKind::ArithmeticIf(test, labels.into()))));
    }
    let make = |body| StmtKind::If { name: None, arms: vec![(test, body)], otherwise: None };
    match input.eat_keyword("then") {
        Some(rest) if rest.rest.is_empty() => masked(rest, make),
        _ if input.rest.is_empty() => input.expected("`then` or a statement"),
        _ => masked(input, make),
    }
}

fn do_statement(input: Cursor) -> Parsed<Item> {
    let control = alt((
        end_of_line.map(|()| DoControl::Forever),
        preceded(keyword("while"), condition).map(DoControl::While),
        preceded(keyword("concurrent"), concurrent_loop).map(DoControl::Concurrent),
        do_range(",").map(DoControl::Counted),
    ));
    let (rest, (until, (), control)) = (opt(label), optional(","), control).parse(input)?;
    let kind = StmtKind::Do(Box::new(Do { name: None, control, body: Vec::new() }));
    Ok((
        rest,
        if let Some(label) = until { Item::OpenUntil(kind, label) } else { Item::Open(kind) },
    ))
}

fn concurrent(input: Cursor) -> Parsed<Concurrent> {
    parenthesised((leading_type, list(do_range(":")), after(",", expr)))
        .map(|(index_type, ranges, mask)| Concurrent {
            index_type,
            ranges,
            mask,
            local: Vec::new(),
            local_init: Vec::new(),
            shared: Vec::new(),
            reductions: Vec::new(),
        })
        .parse(input)
}

fn concurrent_loop(input: Cursor) -> Parsed<Concurrent> {
    let (input, mut header) = concurrent(input)?;
    let names = |word| preceded(keyword(word), parenthesised(list(name)));
    let (rest, _) = many0(alt((
        names("local_init").map(|names| header.local_init.extend(names)),
        names("local").map(|names| header.local.extend(names)),
        names("shared").map(|names| header.shared.extend(names)),
        preceded(keyword("reduce"), reduction).map(|found| header.reductions.push(found)),
        (keyword("default"), parenthesised(keyword("none"))).map(drop),
    )))
    .parse(input)?;
    Ok((rest, header))
}

pub fn chevrons(input: Cursor) -> Parsed<Chevrons> {
    let option = || {
        opt(preceded(symbol(","), |input| {
            if at_keyword(input) { input.expected("a size") } else { expr(input) }
        }))
    };
    let named = after(",", preceded((keyword("stream"), equals), expr));
    let inside = (launch_size, preceded(symbol(","), launch_size), option(), option(), named);
    delimited(symbol("<<<"), inside, symbol(">>>"))
        .map(|(grid, block, shared_bytes, stream, named)| Chevrons {
            grid,
            block,
            shared_bytes,
            stream: stream.or(named),
        })
        .parse(input)
}

fn call(input: Cursor) -> Parsed<Item> {
    let (rest, callee) = designator(input)?;
    let (rest, chevrons, procedure, arguments) = match callee.kind {
        ExprKind::Apply(procedure, arguments) => (rest, None, *procedure, arguments.into()),
        _ if rest.at("<<<") => {
            let (rest, (chevrons, arguments)) = (chevrons, opt(arguments)).parse(rest)?;
            (rest, Some(Box::new(chevrons)), callee, arguments.unwrap_or_default())
        }
        _ => (rest, None, callee, Vec::new()),
    };
    if matches!(procedure.kind, ExprKind::Apply(..)) {
        return input.refuse(Diagnostic::error(
            "syntax",
            procedure.span,
            "expected the name of a subroutine",
        ));
    }
    Ok((rest, Item::Simple(StmtKind::Call { procedure, chevrons, arguments })))
}

fn stop(input: Cursor, error: bool) -> Parsed<Item> {
    let (rest, code) = opt(expr).parse(input)?;
    if rest.at(",") {
        return rest.unsupported("`quiet=` on `stop`");
    }
    Ok((rest, Item::Simple(StmtKind::Stop { code, error })))
}

fn go_to(input: Cursor) -> Parsed<StmtKind> {
    let labels = || parenthesised(list(label));
    alt((
        (labels(), optional(","), expr)
            .map(|(labels, (), index)| StmtKind::ComputedGoto(labels, index)),
        (name, optional(","), opt(labels())).map(|(variable, (), labels)| {
            StmtKind::AssignedGoto(variable, labels.unwrap_or_default())
        }),
        label.map(StmtKind::Goto),
    ))
    .parse(input)
}

fn format(input: Cursor) -> Parsed<Item> {
    symbol("(")(input)?;
    let text = input.rest.trim_ascii_end();
    let end = input.skip(text.len());
    if !text.ends_with(b")") {
        return symbol(")").map(|()| Item::Invalid).parse(end);
    }
    Ok((end, Item::Simple(StmtKind::Format(text.to_vec()))))
}

type Options = Vec<(Name, Expr)>;

fn objects_and_options(input: Cursor) -> Parsed<(Vec<Expr>, Options)> {
    let object =
        |input| if at_keyword(input) { input.expected("a variable") } else { designator(input) };
    (list(object), optional(","), optional_list((name, preceded(equals, expr))))
        .map(|(objects, (), options)| (objects, options))
        .parse(input)
}

fn allocate(input: Cursor) -> Parsed<Item> {
    parenthesised((leading_type, objects_and_options))
        .map(|(ty, (objects, options))| {
            Item::Simple(StmtKind::Allocate { ty: ty.map(Box::new), objects, options })
        })
        .parse(input)
}
