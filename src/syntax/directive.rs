//! OpenACC and CUDA Fortran directives.

use nom::Parser;
use nom::combinator::opt;
use nom::multi::many0;
use nom::sequence::{preceded, terminated};

use super::ast::{
    AtomicKind, Clause, ClauseKind, ComputeKind, DataAction, DataItem, Declaration, Directive,
    DirectiveKind, Expr, ExprKind, Name, ReductionOp, StmtKind,
};
use super::cursor::{
    Cursor, Parsed, Rule, keyword, list, name, one_of, optional, optional_list, parenthesised,
    symbol,
};
use super::declaration::block_name;
use super::expr::{designator, expr, star_or_expr};
use super::item::Item;
use super::statement::chevrons;
use crate::diagnostic::Diagnostic;

// Groups of clauses, in their plain spelling.
const DATA: &str = "copy copyin copyout create no_create present deviceptr attach";
const QUEUE: &str = "if async wait";
const COMPUTE: &str = "self default device_type";
const SIZES: &str = "num_gangs num_workers vector_length";
const PRIVATE: &str = "private firstprivate reduction";
const LOOP: &str =
    "collapse gang worker vector seq independent auto tile private reduction device_type shortloop";
const DECLARE: &str = "copy copyin copyout create present deviceptr device_resident link";
const ROUTINE: &str = "gang worker vector seq bind nohost device_type";

/// Each directive with the clauses that it allows; one that starts another comes after it.
#[rustfmt::skip]
const DIRECTIVES: &[(&str, DirectiveKind, &[&str])] = {
    use ComputeKind::{Kernels, Parallel, Serial};
    use DirectiveKind::{Atomic, Compute, ComputeLoop};
    &[
        ("parallel loop", ComputeLoop(Parallel), &[DATA, QUEUE, COMPUTE, SIZES, PRIVATE, LOOP]),
        ("kernels loop", ComputeLoop(Kernels), &[DATA, QUEUE, COMPUTE, SIZES, LOOP]),
        ("serial loop", ComputeLoop(Serial), &[DATA, QUEUE, COMPUTE, PRIVATE, LOOP]),
        ("parallel", Compute(Parallel), &[DATA, QUEUE, COMPUTE, SIZES, PRIVATE]),
        ("kernels", Compute(Kernels), &[DATA, QUEUE, COMPUTE, SIZES]),
        ("serial", Compute(Serial), &[DATA, QUEUE, COMPUTE, PRIVATE]),
        ("loop", DirectiveKind::Loop, &[LOOP]),
        ("data", DirectiveKind::Data, &[DATA, QUEUE, "default device_type"]),
        ("host_data", DirectiveKind::HostData, &["use_device if if_present"]),
        ("enter data", DirectiveKind::EnterData, &[QUEUE, "copyin create attach"]),
        ("exit data", DirectiveKind::ExitData, &[QUEUE, "copyout delete detach finalize"]),
        ("update", DirectiveKind::Update, &[QUEUE, "self host device if_present device_type"]),
        ("wait", DirectiveKind::Wait, &["async if"]),
        ("init", DirectiveKind::Init, &["device_type device_num if"]),
        ("shutdown", DirectiveKind::Shutdown, &["device_type device_num if"]),
        ("set", DirectiveKind::Set, &["default_async device_type device_num if"]),
        ("atomic read", Atomic(AtomicKind::Read), &["if"]),
        ("atomic write", Atomic(AtomicKind::Write), &["if"]),
        ("atomic capture", Atomic(AtomicKind::Capture), &["if"]),
        ("atomic update", Atomic(AtomicKind::Update), &["if"]),
        ("atomic", Atomic(AtomicKind::Update), &["if"]),
    ]
};

/// The words that name a directive.
pub fn spelling(kind: &DirectiveKind) -> &'static str {
    let same = |other: &DirectiveKind| match (kind, other) {
        (DirectiveKind::Compute(a), DirectiveKind::Compute(b))
        | (DirectiveKind::ComputeLoop(a), DirectiveKind::ComputeLoop(b)) => a == b,
        _ => std::mem::discriminant(kind) == std::mem::discriminant(other),
    };
    DIRECTIVES.iter().rev().find(|(_, other, _)| same(other)).map_or("cuf kernel", |entry| entry.0)
}

fn directive(kind: DirectiveKind, clauses: Vec<Clause>) -> Item {
    Item::Open(StmtKind::Directive(Box::new(Directive { kind, clauses, body: Vec::new() })))
}

/// What follows `!$acc`.
pub fn acc(input: Cursor) -> Parsed<Item> {
    if let Some(rest) = input.eat_keyword("routine") {
        let (rest, name) = opt(parenthesised(name)).parse(rest)?;
        let (rest, clauses) = clauses(rest, "routine", &[ROUTINE])?;
        return Ok((rest, Declaration::AccRoutine { name, clauses }.into()));
    }
    if let Some(rest) = input.eat_keyword("declare") {
        let (rest, clauses) = clauses(rest, "declare", &[DECLARE])?;
        return Ok((rest, Declaration::AccDeclare(clauses).into()));
    }
    if let Some(rest) = input.eat_keyword("compare") {
        let all = |item: &Expr| matches!(&item.kind, ExprKind::Name(name) if name.key == "all");
        return parenthesised(list(designator))
            .map(|items| DirectiveKind::Hint(items.into_iter().filter(|item| !all(item)).collect()))
            .map(|hint| directive(hint, Vec::new()))
            .parse(rest);
    }
    if let Some(rest) = input.eat_keyword("cache") {
        return parenthesised(preceded(modifier("readonly"), list(designator)))
            .map(|items| directive(DirectiveKind::Hint(items), Vec::new()))
            .parse(rest);
    }
    // nvfortran also takes `if` before the directive's name.
    let (input, early) = opt(preceded(keyword("if"), parenthesised(expr))).parse(input)?;
    let early = early.map(|test| Clause { span: test.span, kind: ClauseKind::If(test) });
    let closing = input.eat_prefix("end ");
    let start = closing.unwrap_or(input);
    let found = DIRECTIVES.iter().find_map(|entry| Some((start.eat_keyword(entry.0)?, entry)));
    let Some((rest, (words, kind, allowed))) = found else {
        let (_, word) = name(start)?;
        let known = DIRECTIVES.iter().map(|entry| entry.0).chain(["routine", "declare", "cache"]);
        let message = format!("unknown OpenACC directive `{}`", word.text);
        let error = Diagnostic::error("unknown-directive", word.span, message);
        return input.refuse(suggest(error, &word.key, known));
    };
    if closing.is_some() {
        return Ok((rest, Item::EndDirective(kind.clone())));
    }
    let (rest, own) = match kind {
        DirectiveKind::Wait => {
            wait.map(|kind| Some(Clause { kind, span: input.span_of_rest() })).parse(rest)?
        }
        _ => (rest, None),
    };
    if let Some(early) = early.as_ref().filter(|_| !each_clause(allowed).any(|word| word == "if")) {
        let message = format!("`if` is not a clause of `{words}`");
        return input.refuse(Diagnostic::error("unknown-clause", early.span, message));
    }
    let (rest, clauses) = clauses(rest, words, allowed)?;
    Ok((rest, directive(kind.clone(), own.into_iter().chain(early).chain(clauses).collect())))
}

/// What follows `!$cuf`.
pub fn cuf(input: Cursor) -> Parsed<Item> {
    let (rest, (depth, chevrons)) =
        preceded(keyword("kernel do"), (opt(parenthesised(expr)), opt(chevrons.map(Box::new))))
            .parse(input)?;
    let (rest, clauses) = clauses(rest, "cuf kernel", &["reduction reduce"])?;
    Ok((rest, directive(DirectiveKind::CufKernel { depth, chevrons }, clauses)))
}

/// What follows `!dir$`.
pub fn ignore_tkr(input: Cursor) -> Parsed<Item> {
    let letters = || opt(parenthesised(name));
    let dummy = terminated(preceded(letters(), name), optional(","));
    preceded(keyword("ignore_tkr"), terminated(many0(dummy), letters()))
        .map(|names| Declaration::IgnoreTkr(names).into())
        .parse(input)
}

fn suggest<'a>(error: Diagnostic, word: &str, known: impl Iterator<Item = &'a str>) -> Diagnostic {
    match known.map(|known| (strsim::damerau_levenshtein(word, known), known)).min() {
        Some((1..=2, nearest)) => error.with_hint(format!("did you mean `{nearest}`?")),
        _ => error,
    }
}

fn plain_spelling(word: &str) -> &str {
    match word {
        "pcopy" | "pcopyin" | "pcopyout" | "pcreate" => &word[1..],
        "dtype" => "device_type",
        _ => word.strip_prefix("present_or_").unwrap_or(word),
    }
}

fn each_clause<'a>(groups: &[&'a str]) -> impl Iterator<Item = &'a str> {
    groups.iter().flat_map(|group| group.split_ascii_whitespace())
}

fn clauses<'a>(
    mut input: Cursor<'a>,
    directive: &str,
    allowed: &[&str],
) -> Parsed<'a, Vec<Clause>> {
    let allowed = || each_clause(allowed);
    let selects = matches!(directive, "init" | "shutdown" | "set");
    // Clauses for all devices, for `device_type(*)`, for ours, and for others.
    let mut groups: [Vec<(Name, Clause)>; 4] = Default::default();
    let (mut group, mut names_ours) = (0, false);
    loop {
        (input, ()) = optional(",")(input)?;
        if input.rest.is_empty() {
            break;
        }
        let (rest, word) = name(input)?;
        let plain = plain_spelling(&word.key);
        if !allowed().any(|known| known == plain) {
            let message = format!("`{}` is not a clause of `{directive}`", word.text);
            return input.refuse(suggest(
                Diagnostic::error("unknown-clause", word.span, message),
                plain,
                allowed(),
            ));
        }
        let (rest, kind) = clause(rest, plain, directive)?;
        match kind {
            ClauseKind::DeviceType(names) if !selects => {
                let has = |key: &str| names.iter().any(|name| name.key == key);
                group = if has("nvidia") || has("acc_device_nvidia") {
                    2
                } else if has("*") {
                    1
                } else {
                    3
                };
                names_ours |= group == 2;
            }
            kind => groups[group].push((word, Clause { kind, span: input.span_to(rest) })),
        }
        input = rest;
    }
    let [mut general, any, ours, _] = groups;
    let specific = if names_ours { ours } else { any };
    general.retain(|(word, _)| specific.iter().all(|(other, _)| other.key != word.key));
    Ok((input, general.into_iter().chain(specific).map(|(_, clause)| clause).collect()))
}

/// Whether `word:` is there.
fn modifier<'a>(word: &'static str) -> impl Rule<'a, bool> {
    opt((keyword(word), symbol(":"))).map(|found| found.is_some())
}

fn data_items(input: Cursor) -> Parsed<Vec<DataItem>> {
    list(block_name.map(DataItem::Common).or(designator.map(DataItem::Designator))).parse(input)
}

fn clause<'a>(input: Cursor<'a>, word: &str, directive: &str) -> Parsed<'a, ClauseKind> {
    let value = || parenthesised(expr);
    let items = || parenthesised(data_items);
    let data = |action| items().map(|items| ClauseKind::Data(action, items)).parse(input);
    let modified = |word, action: fn(bool) -> DataAction| {
        parenthesised((modifier(word), data_items))
            .map(|(found, items)| ClauseKind::Data(action(found), items))
            .parse(input)
    };
    let size = |word| opt(parenthesised(preceded(modifier(word), expr)));
    match word {
        "copy" => data(DataAction::Copy),
        "copyin" => modified("readonly", |_| DataAction::CopyIn),
        "copyout" => modified("zero", |zero| DataAction::CopyOut { zero }),
        "create" => modified("zero", |zero| DataAction::Create { zero }),
        "no_create" => data(DataAction::NoCreate),
        "present" => data(DataAction::Present),
        "deviceptr" => data(DataAction::DevicePtr),
        "device_resident" => data(DataAction::DeviceResident),
        "link" => data(DataAction::Link),
        "attach" => data(DataAction::Attach),
        "detach" => data(DataAction::Detach),
        "delete" => data(DataAction::Delete),
        "device" => data(DataAction::UpdateDevice),
        "host" | "self" if directive == "update" => data(DataAction::UpdateHost),
        "self" => opt(value()).map(ClauseKind::OnSelf).parse(input),
        "private" => items().map(ClauseKind::Private).parse(input),
        "firstprivate" => items().map(ClauseKind::FirstPrivate).parse(input),
        "use_device" => items().map(ClauseKind::UseDevice).parse(input),
        "reduction" | "reduce" => {
            reduction.map(|(op, items)| ClauseKind::Reduction(op, items)).parse(input)
        }
        "if" => value().map(ClauseKind::If).parse(input),
        "async" => opt(value()).map(ClauseKind::Async).parse(input),
        "wait" => wait(input),
        "default" => {
            let defaults =
                [("none", ClauseKind::DefaultNone), ("present", ClauseKind::DefaultPresent)];
            parenthesised(one_of("`none` or `present`", &defaults)).parse(input)
        }
        "num_gangs" => parenthesised(list(expr)).map(ClauseKind::NumGangs).parse(input),
        "num_workers" => value().map(ClauseKind::NumWorkers).parse(input),
        "vector_length" => value().map(ClauseKind::VectorLength).parse(input),
        "collapse" => parenthesised((modifier("force"), expr))
            .map(|(force, depth)| ClauseKind::Collapse { depth, force })
            .parse(input),
        "tile" => parenthesised(list(star_or_expr)).map(ClauseKind::Tile).parse(input),
        "gang" => gang(input),
        "worker" => size("num").map(ClauseKind::Worker).parse(input),
        "vector" => size("length").map(ClauseKind::Vector).parse(input),
        "seq" => Ok((input, ClauseKind::Seq)),
        "independent" => Ok((input, ClauseKind::Independent)),
        "auto" => Ok((input, ClauseKind::Auto)),
        "finalize" => Ok((input, ClauseKind::Finalize)),
        "if_present" => Ok((input, ClauseKind::IfPresent)),
        "shortloop" => Ok((input, ClauseKind::ShortLoop)),
        "nohost" => Ok((input, ClauseKind::NoHost)),
        "bind" => value().map(ClauseKind::Bind).parse(input),
        "device_num" => value().map(ClauseKind::DeviceNum).parse(input),
        "default_async" => value().map(ClauseKind::DefaultAsync).parse(input),
        "device_type" => {
            let any = symbol("*").map(|()| Name::new("*", input.span_of_rest()));
            parenthesised(list(any.or(name))).map(ClauseKind::DeviceType).parse(input)
        }
        _ => input.expected("a clause"),
    }
}

fn gang(input: Cursor) -> Parsed<ClauseKind> {
    let (mut sizes, mut dim) = (Vec::new(), None);
    let dimension = preceded((keyword("dim"), symbol(":")), expr).map(|value| dim = Some(value));
    let size = preceded((modifier("num"), modifier("static")), star_or_expr)
        .map(|value| sizes.push(value));
    let (rest, _) = opt(parenthesised(list(dimension.or(size)))).parse(input)?;
    Ok((rest, ClauseKind::Gang { sizes, dim }))
}

fn wait(input: Cursor) -> Parsed<ClauseKind> {
    let device = opt(preceded((keyword("devnum"), symbol(":")), terminated(expr, optional(":"))));
    opt(parenthesised((device, preceded(modifier("queues"), optional_list(expr)))))
        .map(Option::unwrap_or_default)
        .map(|(device_number, queues)| ClauseKind::Wait { device_number, queues })
        .parse(input)
}

/// `(operator: variables)`
pub fn reduction(input: Cursor) -> Parsed<(ReductionOp, Vec<Expr>)> {
    const OPERATORS: [(&str, ReductionOp); 12] = [
        ("+", ReductionOp::Add),
        ("-", ReductionOp::Add),
        ("*", ReductionOp::Multiply),
        ("max", ReductionOp::Max),
        ("min", ReductionOp::Min),
        ("iand", ReductionOp::BitAnd),
        ("ior", ReductionOp::BitOr),
        ("ieor", ReductionOp::BitXor),
        (".and.", ReductionOp::And),
        (".or.", ReductionOp::Or),
        (".eqv.", ReductionOp::Eqv),
        (".neqv.", ReductionOp::Neqv),
    ];
    let operator = terminated(one_of("a reduction operator", &OPERATORS), symbol(":"));
    parenthesised((operator, list(designator))).parse(input)
}
