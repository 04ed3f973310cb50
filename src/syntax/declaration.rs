//! Specification statements.

use nom::Parser;
use nom::branch::alt;
use nom::combinator::{opt, peek};
use nom::multi::{many0, many1};
use nom::sequence::{delimited, preceded, terminated};

use super::ast::{
    ArraySpec, Attribute, BinaryOp, Bind, Binding, DataSet, DataValue, Declaration, Dimension,
    Entity, Expr, ExprKind, GenericName, Initial, Intent, Length, Name, ProcedureInterface,
    TypeDefinition, TypeKind, TypeSpec, Upper, Use, UseItem, Wide,
};
use super::cursor::{
    Cursor, Parsed, after, end_of_line, equals, keyword, list, name, one_of, optional,
    optional_list, parenthesised, skip_name, symbol,
};
use super::expr::{
    at_keyword, data_constant, designator, dotted, expr, integer, list_item, operator,
};
use super::item::Item;

type Statement = fn(Cursor) -> Parsed<Item>;

pub fn specification(input: Cursor) -> Parsed<Item> {
    const STATEMENTS: &[(&str, Statement)] = &[
        ("use", |input| use_statement.map(Declaration::Use).map(Item::from).parse(input)),
        ("implicit none", |input| {
            opt(parenthesised(optional_list(name)))
                .map(|_| Declaration::ImplicitNone.into())
                .parse(input)
        }),
        ("implicit", |input| {
            list(implicit).map(Declaration::Implicit).map(Item::from).parse(input)
        }),
        ("import", import),
        ("parameter", parameter),
        ("dimension", |input| attribute_statement(input, Vec::new())),
        ("attributes", |input| {
            let (input, attributes) = parenthesised(list(attribute)).parse(input)?;
            attribute_statement(input, attributes)
        }),
        ("public", |input| access(input, true)),
        ("private", |input| access(input, false)),
        ("common", common),
        ("equivalence", |input| {
            list(parenthesised(list(designator)))
                .map(Declaration::Equivalence)
                .map(Item::from)
                .parse(input)
        }),
        ("data", data),
        ("namelist", namelist),
        ("interface", |input| {
            opt(generic_name).map(|name| Item::Interface { name, is_abstract: false }).parse(input)
        }),
        ("abstract interface", |input| {
            Ok((input, Item::Interface { name: None, is_abstract: true }))
        }),
        ("enumerator", |input| {
            preceded(optional("::"), list(entity)).map(Item::Enumerators).parse(input)
        }),
        ("enum", |input| (symbol(","), bind).map(|_| Item::Enum).parse(input)),
        ("sequence", |input| Ok((input, Item::Sequence))),
        ("codimension", |input| input.unsupported("a coarray")),
        ("structure", |input| input.unsupported("a DEC `structure`")),
        ("record", |input| input.unsupported("a DEC `record`")),
    ];
    if let Some((rest, statement)) = input.eat_any(STATEMENTS) {
        return statement(rest);
    }
    if let Some(rest) = input.eat_keyword("type").filter(|rest| !rest.at("(")) {
        return type_definition(rest);
    }
    if let Some(rest) = input.eat_keyword("pointer").filter(|rest| rest.at("(")) {
        let pair = parenthesised((name, preceded(symbol(","), entity)));
        return list(pair).map(Declaration::CrayPointers).map(Item::from).parse(rest);
    }
    match opt(type_spec).parse(input)? {
        (rest, Some(ty)) => variables(rest, ty),
        (_, None) => match attribute(input)? {
            (rest, Attribute::Save) if rest.rest.is_empty() => {
                Ok((rest, Declaration::SaveAll.into()))
            }
            (rest, attribute) => attribute_statement(rest, vec![attribute]),
        },
    }
}

fn variables(input: Cursor, ty: TypeSpec) -> Parsed<Item> {
    let has_colons = input.top_level().any(|(at, _)| input.rest[at..].starts_with(b"::"));
    let (input, attributes) = if has_colons {
        let attributes = opt(preceded(symbol(","), list(attribute))).map(Option::unwrap_or_default);
        terminated(attributes, symbol("::")).parse(input)?
    } else {
        (optional(",")(input)?.0, Vec::new())
    };
    let (input, entities) = list(initialised_entity).parse(input)?;
    Ok((input, Declaration::Variables { ty, attributes, entities }.into()))
}

/// The type of a declaration.
pub fn type_spec(input: Cursor) -> Parsed<TypeSpec> {
    let (end, kind) = if let Some(rest) = input.eat_keyword("type") {
        let intrinsic = terminated(intrinsic_type, peek(symbol(")")));
        parenthesised(alt((
            symbol("*").map(|()| TypeKind::Any),
            intrinsic,
            type_name.map(TypeKind::Derived),
        )))
        .parse(rest)?
    } else if let Some(rest) = input.eat_keyword("class") {
        parenthesised(symbol("*").map(|()| None).or(type_name.map(Some)))
            .map(TypeKind::Class)
            .parse(rest)?
    } else if let Some(rest) = input.eat_keyword("procedure") {
        let returns = terminated(|input| Cursor::nested(input, type_spec), peek(symbol(")")));
        let interface = returns.map(|ty| ProcedureInterface::Returns(Box::new(ty)));
        parenthesised(opt(interface.or(name.map(ProcedureInterface::Named))))
            .map(|interface| TypeKind::Procedure(interface.unwrap_or(ProcedureInterface::Implicit)))
            .parse(rest)?
    } else {
        intrinsic_type(input)?
    };
    Ok((end, TypeSpec { kind, span: input.span_to(end) }))
}

fn type_name(input: Cursor) -> Parsed<Name> {
    match name(input)? {
        (rest, _) if rest.at("(") => input.unsupported("a parameterised derived type"),
        found => Ok(found),
    }
}

/// An intrinsic type or the name of a derived one, followed by `closer`.
pub fn bare_type<'a>(input: Cursor<'a>, closer: &'static str) -> Parsed<'a, TypeSpec> {
    let intrinsic = terminated(intrinsic_type, peek(symbol(closer)));
    let (end, kind) = intrinsic.or(type_name.map(TypeKind::Derived)).parse(input)?;
    Ok((end, TypeSpec { kind, span: input.span_to(end) }))
}

/// The `type ::` that may open an array constructor, an `allocate` or a `forall` header.
pub fn leading_type(input: Cursor) -> Parsed<Option<TypeSpec>> {
    let mut first_item = input.top_level().take_while(|&(_, byte)| byte != b',' && byte != b'=');
    if skip_name(input).is_none() || !first_item.any(|(at, _)| input.rest[at..].starts_with(b"::"))
    {
        return Ok((input, None));
    }
    terminated(|input| bare_type(input, "::"), symbol("::")).map(Some).parse(input)
}

fn type_keyword(input: Cursor) -> Parsed<TypeKind> {
    const TYPES: [(&str, TypeKind); 7] = [
        ("integer", TypeKind::Integer(None)),
        ("real", TypeKind::Real(None)),
        ("logical", TypeKind::Logical(None)),
        ("character", TypeKind::Character { length: None, kind: None }),
        ("double precision", TypeKind::DoublePrecision),
        ("double complex", TypeKind::DoubleComplex),
        ("complex", TypeKind::Complex(None)),
    ];
    if let Some(rest) = input.eat_keyword("byte") {
        let one = Expr { kind: ExprKind::Integer(Wide(1), None), span: input.span_to(rest) };
        return Ok((rest, TypeKind::Integer(Some(one))));
    }
    one_of("a type", &TYPES)(input)
}

fn intrinsic_type(input: Cursor) -> Parsed<TypeKind> {
    let (mut input, mut ty) = type_keyword(input)?;
    match (&mut ty, input.peek()) {
        (_, b'*') => (input, ()) = star_size(input, &mut ty)?,
        (TypeKind::Character { length, kind }, b'(') => {
            for position in 0..2 {
                input = input.skip(1);
                let mut is_kind = position == 1 && kind.is_none();
                if at_keyword(input) {
                    let names = [("kind", true), ("len", false)];
                    (input, is_kind) =
                        terminated(one_of("`len` or `kind`", &names), equals).parse(input)?;
                }
                if is_kind {
                    (input, *kind) = expr.map(Some).parse(input)?;
                } else {
                    (input, *length) = length_value.map(Some).parse(input)?;
                }
                if !input.at(",") {
                    break;
                }
            }
            (input, ()) = symbol(")")(input)?;
        }
        (
            TypeKind::Integer(kind)
            | TypeKind::Real(kind)
            | TypeKind::Complex(kind)
            | TypeKind::Logical(kind),
            b'(',
        ) => {
            let value = preceded(opt((keyword("kind"), equals)), expr);
            (input, *kind) = parenthesised(value).map(Some).parse(input)?;
        }
        _ => {}
    }
    Ok((input, ty))
}

/// Applies the `*8` of `real*8` to its type.
pub fn star_size<'a>(input: Cursor<'a>, ty: &mut TypeKind) -> Parsed<'a, ()> {
    let parts = if matches!(ty, TypeKind::Complex(_)) { 2 } else { 1 };
    match ty {
        TypeKind::Character { length, .. } => {
            star_length.map(|found| *length = Some(found)).parse(input)
        }
        TypeKind::Integer(kind)
        | TypeKind::Real(kind)
        | TypeKind::Complex(kind)
        | TypeKind::Logical(kind) => {
            let (rest, mut size) = integer(input.skip(1))?;
            if let ExprKind::Integer(bytes, _) = &mut size.kind {
                *bytes = Wide(bytes.0 / parts);
            }
            *kind = Some(size);
            Ok((rest, ()))
        }
        _ => input.expected("a name"),
    }
}

fn length_value(input: Cursor) -> Parsed<Length> {
    alt((
        symbol("*").map(|()| Length::Assumed),
        symbol(":").map(|()| Length::Deferred),
        expr.map(|value| Length::Explicit(Box::new(value))),
    ))
    .parse(input)
}

fn star_length(input: Cursor) -> Parsed<Length> {
    let digits = integer.map(|value| Length::Explicit(Box::new(value)));
    preceded(symbol("*"), parenthesised(length_value).or(digits)).parse(input)
}

pub fn bind(input: Cursor) -> Parsed<Bind> {
    let label = after(",", preceded((keyword("name"), equals), expr));
    preceded(keyword("bind"), parenthesised(preceded(keyword("c"), label)))
        .map(|name| Bind { name })
        .parse(input)
}

fn attribute(input: Cursor) -> Parsed<Attribute> {
    const PLAIN: &[(&str, Attribute)] = &[
        ("allocatable", Attribute::Allocatable),
        ("parameter", Attribute::Parameter),
        ("pointer", Attribute::Pointer),
        ("optional", Attribute::Optional),
        ("target", Attribute::Target),
        ("value", Attribute::Value),
        ("save", Attribute::Save),
        ("static", Attribute::Save),
        ("public", Attribute::Public),
        ("private", Attribute::Private),
        ("protected", Attribute::Protected),
        ("external", Attribute::External),
        ("intrinsic", Attribute::Intrinsic),
        ("contiguous", Attribute::Contiguous),
        ("asynchronous", Attribute::Asynchronous),
        ("automatic", Attribute::Automatic),
        ("volatile", Attribute::Volatile),
        ("nopass", Attribute::NoPass),
        ("deferred", Attribute::Deferred),
        ("non_overridable", Attribute::NonOverridable),
        ("device", Attribute::Device),
        ("managed", Attribute::Managed),
        ("unified", Attribute::Managed),
        ("constant", Attribute::Constant),
        ("shared", Attribute::Shared),
        ("pinned", Attribute::Pinned),
        ("texture", Attribute::Texture),
    ];
    if let Some(rest) = input.eat_keyword("intent") {
        let intents = [("in out", Intent::InOut), ("in", Intent::In), ("out", Intent::Out)];
        parenthesised(one_of("`in`, `out` or `inout`", &intents)).map(Attribute::Intent).parse(rest)
    } else if let Some(rest) = input.eat_keyword("dimension") {
        array_spec.map(Attribute::Dimension).parse(rest)
    } else if let Some(rest) = input.eat_keyword("pass") {
        opt(parenthesised(name)).map(Attribute::Pass).parse(rest)
    } else if input.eat_keyword("bind").is_some() {
        bind.map(Attribute::Bind).parse(input)
    } else if input.eat_keyword("codimension").is_some() {
        input.unsupported("a coarray")
    } else {
        one_of("an attribute", PLAIN)(input)
    }
}

fn array_spec(input: Cursor) -> Parsed<ArraySpec> {
    let any_rank = symbol("..").map(|()| ArraySpec::AnyRank);
    parenthesised(any_rank.or(list(dimension).map(ArraySpec::Dimensions))).parse(input)
}

fn dimension(input: Cursor) -> Parsed<Dimension> {
    let bound =
        |input| symbol("*").map(|()| Upper::Star).or(expr.map(Upper::Explicit)).parse(input);
    let (input, lower) = match opt(bound).parse(input)? {
        (rest, Some(Upper::Explicit(lower))) if rest.at(":") => (rest, Some(lower)),
        (rest, Some(upper)) => return Ok((rest, Dimension { lower: None, upper })),
        (rest, None) if rest.at(":") => (rest, None),
        (rest, None) => return rest.expected("an array bound"),
    };
    let (input, upper) = opt(bound).parse(input.skip(1))?;
    Ok((input, Dimension { lower, upper: upper.unwrap_or(Upper::Open) }))
}

fn entity(input: Cursor) -> Parsed<Entity> {
    let (mut input, name) = name(input)?;
    let mut entity = Entity { name, shape: None, length: None, initial: None };
    loop {
        match input.peek() {
            b'(' if entity.shape.is_none() => {
                (input, entity.shape) = array_spec.map(Some).parse(input)?
            }
            b'*' if entity.length.is_none() => {
                (input, entity.length) = star_length.map(Some).parse(input)?
            }
            b'[' => return input.unsupported("a coarray"),
            b'=' => {
                let target = preceded(symbol("=>"), expr).map(Initial::Target);
                let value = preceded(equals, expr).map(Initial::Value);
                let (input, initial) = target.or(value).parse(input)?;
                return Ok((input, Entity { initial: Some(Box::new(initial)), ..entity }));
            }
            _ => return Ok((input, entity)),
        }
    }
}

fn initialised_entity(input: Cursor) -> Parsed<Entity> {
    let (mut input, mut entity) = entity(input)?;
    if input.at("/") {
        (input, entity.initial) =
            data_values.map(|values| Some(Box::new(Initial::Data(values)))).parse(input)?;
    }
    Ok((input, entity))
}

/// `/name/`
pub fn block_name(input: Cursor) -> Parsed<Name> {
    delimited(symbol("/"), name, symbol("/")).parse(input)
}

fn attribute_statement(input: Cursor, attributes: Vec<Attribute>) -> Parsed<Item> {
    let (mut entities, mut commons) = (Vec::new(), Vec::new());
    let item =
        block_name.map(|name| commons.push(name)).or(entity.map(|found| entities.push(found)));
    let (input, _) = preceded(optional("::"), list(item)).parse(input)?;
    Ok((input, Declaration::Attributes { attributes, entities, commons }.into()))
}

fn parameter(input: Cursor) -> Parsed<Item> {
    let (input, entities) = parenthesised(list(entity)).or(list(entity)).parse(input)?;
    let attributes = vec![Attribute::Parameter];
    Ok((input, Declaration::Attributes { attributes, entities, commons: Vec::new() }.into()))
}

fn access(input: Cursor, public: bool) -> Parsed<Item> {
    preceded(optional("::"), optional_list(generic_name))
        .map(|names| Declaration::Access { public, names }.into())
        .parse(input)
}

fn import(input: Cursor) -> Parsed<Item> {
    let only = (symbol(","), keyword("only"), symbol(":")).map(drop);
    let all = (symbol(","), keyword("all")).map(drop);
    preceded(alt((only, all, optional("::"))), optional_list(name))
        .map(|names| Declaration::Import(names).into())
        .parse(input)
}

pub fn generic_name(input: Cursor) -> Parsed<GenericName> {
    let (rest, word) = name(input)?;
    let Some(inside) = rest.eat("(") else { return Ok((rest, word)) };
    let (rest, inside) = match &*word.key {
        "assignment" => (symbol("=")(inside)?.0, "=".to_owned()),
        "read" | "write" => name.map(|form| form.key.to_string()).parse(inside)?,
        "operator" => match (operator(inside), dotted(inside)) {
            (Some((rest, operator)), _) => (rest, spelling(operator).to_owned()),
            (None, Some((rest, word))) => (rest, format!(".{}.", word.to_ascii_lowercase())),
            (None, None) => return inside.expected("an operator"),
        },
        _ => return Ok((rest, word)),
    };
    let (end, ()) = symbol(")")(rest)?;
    Ok((end, Name::new(&format!("{}({inside})", word.key), input.span_to(end))))
}

fn spelling(operator: BinaryOp) -> &'static str {
    match operator {
        BinaryOp::Add => "+",
        BinaryOp::Subtract => "-",
        BinaryOp::Multiply => "*",
        BinaryOp::Divide => "/",
        BinaryOp::Power => "**",
        BinaryOp::Concat => "//",
        BinaryOp::Equal => "==",
        BinaryOp::NotEqual => "/=",
        BinaryOp::Less => "<",
        BinaryOp::LessEqual => "<=",
        BinaryOp::Greater => ">",
        BinaryOp::GreaterEqual => ">=",
        BinaryOp::And => ".and.",
        BinaryOp::Or => ".or.",
        BinaryOp::Eqv => ".eqv.",
        BinaryOp::Neqv => ".neqv.",
    }
}

fn use_statement(input: Cursor) -> Parsed<Use> {
    let natures = [("intrinsic", true), ("non_intrinsic", false)];
    let nature = after(",", one_of("`intrinsic` or `non_intrinsic`", &natures));
    let only = opt((symbol(","), keyword("only"), symbol(":")));
    let item = (generic_name, after("=>", generic_name)).map(|pair| match pair {
        (local, Some(name)) => UseItem { local: Some(local), name },
        (name, None) => UseItem { local: None, name },
    });
    (nature, optional("::"), name, only, optional(","), optional_list(item))
        .map(|(intrinsic, (), module, only, (), items)| Use {
            module,
            intrinsic,
            only: only.is_some(),
            items,
        })
        .parse(input)
}

fn implicit(input: Cursor) -> Parsed<(TypeSpec, Vec<(u8, u8)>)> {
    fn letter(input: Cursor) -> Parsed<u8> {
        match input.peek().to_ascii_lowercase() {
            letter @ b'a'..=b'z' => Ok((input.skip(1), letter)),
            _ => input.expected("a letter"),
        }
    }
    fn letters(input: Cursor) -> Parsed<Vec<(u8, u8)>> {
        let range =
            (letter, after("-", letter)).map(|(first, last)| (first, last.unwrap_or(first)));
        parenthesised(list(range)).parse(input)
    }
    // In `real (a-h)` the parentheses hold letters, not a kind.
    let plain = |input| {
        let (end, kind) = type_keyword(input)?;
        Ok((end, TypeSpec { kind, span: input.span_to(end) }))
    };
    (type_spec, letters).or((plain, letters)).parse(input)
}

fn common(input: Cursor) -> Parsed<Item> {
    let heading = opt(delimited(symbol("/"), opt(name), symbol("/"))).map(Option::flatten);
    many1(terminated((heading, list(entity)), optional(",")))
        .map(|blocks| Declaration::Common(blocks).into())
        .parse(input)
}

fn namelist(input: Cursor) -> Parsed<Item> {
    many1(terminated((block_name, list(name)), optional(",")))
        .map(|groups| Declaration::Namelist(groups).into())
        .parse(input)
}

fn data(input: Cursor) -> Parsed<Item> {
    // An object is never a quotient, so a designator must not be read as an expression.
    let object = designator.or(list_item);
    let set = (list(object), data_values).map(|(objects, values)| DataSet { objects, values });
    many1(terminated(set, optional(","))).map(|sets| Declaration::Data(sets).into()).parse(input)
}

fn data_values(input: Cursor) -> Parsed<Vec<DataValue>> {
    let value = (data_constant, after("*", data_constant)).map(|pair| match pair {
        (repeat, Some(value)) => DataValue { repeat: Some(repeat), value },
        (value, None) => DataValue { repeat: None, value },
    });
    delimited(symbol("/"), list(value), symbol("/")).parse(input)
}

fn type_definition(mut input: Cursor) -> Parsed<Item> {
    let (mut extends, mut public, mut is_abstract, mut is_bound) = (None, None, false, false);
    while let Some(rest) = input.eat(",") {
        (input, ()) = alt((
            preceded(keyword("extends"), parenthesised(name)).map(|name| extends = Some(name)),
            keyword("abstract").map(|()| is_abstract = true),
            bind.map(|_| is_bound = true),
            one_of("an attribute of a type", &ACCESS).map(|access| public = Some(access)),
        ))
        .parse(rest)?;
    }
    let (input, name) = delimited(optional("::"), type_name, end_of_line).parse(input)?;
    let definition = TypeDefinition {
        name,
        extends,
        public,
        is_abstract,
        bind: is_bound,
        sequence: false,
        private_components: false,
        private_bindings: false,
        components: Vec::new(),
        bindings: Vec::new(),
    };
    Ok((input, Item::Type(Box::new(definition))))
}

const ACCESS: [(&str, bool); 2] = [("public", true), ("private", false)];

/// A line after the `contains` of a type.
pub fn binding(input: Cursor) -> Parsed<Binding> {
    let specific = (
        opt(parenthesised(name)),
        many0(preceded(symbol(","), attribute)),
        preceded(optional("::"), list((name, after("=>", name)))),
    );
    let generic = (
        after(",", one_of("`public` or `private`", &ACCESS)),
        preceded(symbol("::"), generic_name),
        preceded(symbol("=>"), list(name)),
    );
    alt((
        preceded(keyword("procedure"), specific).map(|(interface, attributes, names)| {
            Binding::Specific { interface, attributes, names }
        }),
        preceded(keyword("generic"), generic).map(|(public, name, specifics)| Binding::Generic {
            public,
            name,
            specifics,
        }),
        preceded((keyword("final"), optional("::")), list(name)).map(Binding::Final),
    ))
    .parse(input)
}
