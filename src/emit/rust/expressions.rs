//! Numeric and logical values.

use std::fmt::Write;

use super::designators::Use;
use super::facts::is_plain;
use super::printer::{Binding, Form, Path, Printer};
use crate::ir::*;

/// Rust's operator precedence, loosest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Binds {
    Conditional,
    Or,
    And,
    Comparison,
    BitOr,
    BitXor,
    BitAnd,
    Sum,
    Product,
    Cast,
    Prefix,
    Atom,
}

pub struct Term {
    pub text: String,
    pub binds: Binds,
}

impl Term {
    pub fn atom(text: String) -> Self {
        Self { text, binds: Binds::Atom }
    }

    /// The text, in parentheses unless it binds at least this tightly.
    pub fn within(self, binds: Binds) -> String {
        if self.binds >= binds { self.text } else { format!("({})", self.text) }
    }

    pub fn cast(self, ty: &str) -> Self {
        Self { text: format!("{} as {ty}", self.within(Binds::Cast)), binds: Binds::Cast }
    }

    fn signed(text: String) -> Self {
        Self { binds: if text.starts_with('-') { Binds::Prefix } else { Binds::Atom }, text }
    }

    pub fn infix(left: Self, symbol: &str, binds: Binds, right: Self) -> Self {
        // `a as i32 < b` would start a list of type arguments.
        let ends_in_type = symbol == "<"
            && left.text.rsplit(' ').nth(1) == Some("as")
            && !left.text.ends_with(')');
        let is_chained = binds == Binds::Comparison && left.binds == binds;
        let is_bitwise = matches!(binds, Binds::BitOr | Binds::BitXor | Binds::BitAnd);
        let left = match () {
            _ if ends_in_type || is_chained => left.within(Binds::Atom),
            _ if is_bitwise && left.binds != binds => left.within(Binds::Cast),
            _ => left.within(binds),
        };
        let is_loose = right.binds <= binds || is_bitwise && right.binds < Binds::Cast;
        let right = if is_loose { right.within(Binds::Atom) } else { right.text };
        Self { text: format!("{left} {symbol} {right}"), binds }
    }
}

impl Printer<'_> {
    /// A scalar value, for a place that fixes its Rust type: a number or a `bool`, or else a `Str`
    /// or a record that is a copy.
    pub fn value(&mut self, expr: &Expr) -> String {
        self.term(expr, false).text
    }

    /// As `value`, where nothing else tells Rust its type.
    pub fn typed(&mut self, expr: &Expr) -> String {
        self.term(expr, true).text
    }

    /// As `typed`, to follow a prefix operator.
    pub fn operand(&mut self, expr: &Expr) -> String {
        self.term(expr, true).within(Binds::Prefix)
    }

    /// The one type that a list of subscripts or bounds is printed in.
    pub fn common_integer<'e>(&self, mut values: impl Iterator<Item = &'e Expr>) -> Type {
        let is_wide = |value: &Expr| match value.kind {
            ExprKind::Integer(literal) => i32::try_from(literal).is_err(),
            _ => value.ty == Type::Integer(8),
        };
        if values.any(is_wide) { Type::Integer(8) } else { Type::INTEGER }
    }

    /// An integer of any kind, converted, among others of type `ty`.
    pub fn integer_as(&mut self, expr: &Expr, ty: Type) -> String {
        match expr.kind {
            ExprKind::Integer(literal) if i32::try_from(literal).is_ok() => literal.to_string(),
            _ if expr.ty == ty => self.term(expr, true).within(Binds::Or),
            _ => self.conversion(expr, ty, true).text,
        }
    }

    /// `is_typed` puts a suffix on a literal that Rust would otherwise give the wrong type.
    pub fn term(&mut self, expr: &Expr, is_typed: bool) -> Term {
        match &expr.kind {
            _ if !is_plain(expr.ty) => Term::atom(self.copy(expr)),
            ExprKind::Integer(value) => self.integer_literal(*value, expr.ty, is_typed),
            ExprKind::Real(value) => real_literal(*value, expr.ty, is_typed),
            ExprKind::Complex(re, im) => {
                let [re, im] = [re, im].map(|part| real_literal(*part, expr.ty, false).text);
                Term::atom(format!("{}::new({re}, {im})", self.element_type(expr.ty)))
            }
            ExprKind::Logical(value) => Term::atom(value.to_string()),
            ExprKind::Variable(id) => match (self.lookup(*id), &self.program[*id].initial) {
                (Some(Binding { name, form: Form::Value, is_optional, .. }), _) => {
                    Term::atom(if is_optional { format!("{name}.given()") } else { name })
                }
                (None, Some(initial)) => self.term(initial, true),
                (None, None) => {
                    Term::atom(self.unprintable(format_args!("`{}` here", self.program[*id].name)))
                }
                _ => self.load(expr),
            },
            ExprKind::Element(array, indices) => {
                let (array, indices) = (self.indexable(array, Use::Read), self.subscripts(indices));
                Term::atom(format!("{array}.get({indices})"))
            }
            ExprKind::ComplexPart(whole, part) => {
                let field = if *part == Part::Real { "re" } else { "im" };
                Term::atom(format!("{}.{field}", self.term(whole, true).within(Binds::Atom)))
            }
            ExprKind::Member(..) => self.load(expr),
            ExprKind::Unary(op, operand) => self.unary(*op, operand, is_typed),
            ExprKind::Binary(op, left, right) => self.binary(*op, left, right, is_typed),
            ExprKind::Value(inner) => self.term(inner, is_typed),
            ExprKind::Convert(inner) => self.conversion(inner, expr.ty, is_typed),
            ExprKind::Call(_) if self.is_descriptor(expr) => self.load(expr),
            ExprKind::Call(call) => self.call_term(call, expr.ty),
            ExprKind::Intrinsic(intrinsic, arguments) => {
                self.intrinsic(*intrinsic, arguments, expr)
            }
            ExprKind::Geometry(..) => self.device_only("a thread index", expr.ty),
            ExprKind::Text(bytes) => {
                let (element, text) = (self.element_type(expr.ty), text_literal(bytes));
                Term::atom(format!("{}::<{element}>({text})", self.builtin("hollerith")))
            }
            other => Term::atom(self.unprintable(format_args!("{other:?} as a value"))),
        }
    }

    fn unary(&mut self, op: UnaryOp, operand: &Expr, is_typed: bool) -> Term {
        // Among reals the sign may stay on the first factor, where the author wrote it.
        if let ExprKind::Binary(inner @ (BinaryOp::Multiply | BinaryOp::Divide), left, right) =
            &operand.kind
            && matches!(operand.ty, Type::Real(_))
        {
            let left = self.unary(op, left, is_typed && is_untyped(right));
            let symbol = if *inner == BinaryOp::Multiply { "*" } else { "/" };
            return Term::infix(left, symbol, Binds::Product, self.term(right, false));
        }
        let symbol = if op == UnaryOp::Negate { '-' } else { '!' };
        let operand = self.term(operand, is_typed).within(Binds::Atom);
        Term { text: format!("{symbol}{operand}"), binds: Binds::Prefix }
    }

    fn load(&mut self, expr: &Expr) -> Term {
        Term::atom(format!("{}.get()", self.object(expr, Use::Read)))
    }

    pub fn device_only(&mut self, what: &str, ty: Type) -> Term {
        Term::atom(format!("{}::<{}>({what:?})", self.builtin("device_only"), self.value_type(ty)))
    }

    fn integer_literal(&mut self, value: i64, ty: Type, is_typed: bool) -> Term {
        let value = match ty {
            Type::Integer(kind @ 1..8) => (value << (64 - 8 * kind)) >> (64 - 8 * kind),
            _ => value,
        };
        let suffix = if is_typed && ty != Type::INTEGER {
            format!("_{}", self.element_type(ty))
        } else {
            String::new()
        };
        Term::signed(format!("{value}{suffix}"))
    }

    fn binary(&mut self, op: BinaryOp, left: &Expr, right: &Expr, is_typed: bool) -> Term {
        use BinaryOp::*;
        let (symbol, binds) = match op {
            Add => ("+", Binds::Sum),
            Subtract => ("-", Binds::Sum),
            Multiply => ("*", Binds::Product),
            Divide if !matches!(left.ty, Type::Complex(_)) => ("/", Binds::Product),
            Divide => return self.apply("divide", &[left, right]),
            Power if matches!(right.ty, Type::Integer(_)) => {
                let (base, exponent) = (self.typed(left), self.typed(right));
                return Term::atom(format!("{}({base}, {exponent})", self.builtin("powi")));
            }
            Power => return self.apply("pow", &[left, right]),
            Equal => ("==", Binds::Comparison),
            NotEqual => ("!=", Binds::Comparison),
            Less => ("<", Binds::Comparison),
            LessEqual => ("<=", Binds::Comparison),
            Greater => (">", Binds::Comparison),
            GreaterEqual => (">=", Binds::Comparison),
            And => ("&&", Binds::And),
            Or => ("||", Binds::Or),
            Concat => return Term::atom(self.unprintable("a concatenation as a number")),
        };
        if left.ty == Type::Character {
            return self.text_comparison(left, symbol, right);
        }
        self.infix(left, symbol, binds, right, is_typed || binds == Binds::Comparison)
    }

    /// Rust compares a reference only with a reference.
    pub fn text_comparison(&mut self, left: &Expr, symbol: &str, right: &Expr) -> Term {
        let (left, right) = (self.compared(left), self.text_operand(right, Self::compared));
        let right = if left.is_reference { right.borrowed() } else { right.text };
        Term { text: format!("{left} {symbol} {right}"), binds: Binds::Comparison }
    }

    /// Characters for a function that also takes a `&str`.
    pub fn text_argument(&mut self, text: &Expr) -> String {
        self.text_operand(text, |this, text| this.object(text, Use::Read)).borrowed()
    }

    fn text_operand(&mut self, text: &Expr, other: fn(&mut Self, &Expr) -> Path) -> Path {
        match (&text.kind, self.whole_binding(text)) {
            (ExprKind::Text(bytes), _) if std::str::from_utf8(bytes).is_ok() => {
                Path::reference(text_literal(bytes))
            }
            (_, Some(Binding { name, form: Form::Literal, .. })) => Path::reference(name),
            _ => other(self, text),
        }
    }

    fn compared(&mut self, text: &Expr) -> Path {
        let ExprKind::Substring(whole, first, Some(last)) = &text.kind else {
            return self.object(text, Use::Read);
        };
        let is_fixed = whole
            .whole()
            .is_none_or(|whole| matches!(self.program[whole].length, Some(Length::Explicit(_))));
        if is_fixed || first.as_ref() == Some(last) {
            return self.object(text, Use::Read);
        }
        let first = first.as_ref().map_or("1".to_owned(), |first| self.typed(first));
        let (whole, last) = (self.object(whole, Use::Read), self.typed(last));
        Path::reference(format!("{whole}.up_to({first}, {last})"))
    }

    pub fn infix(
        &mut self,
        left: &Expr,
        symbol: &str,
        binds: Binds,
        right: &Expr,
        is_typed: bool,
    ) -> Term {
        let left = self.term(left, is_typed && is_untyped(right));
        Term::infix(left, symbol, binds, self.term(right, false))
    }

    /// A runtime function whose arguments have one type.
    pub fn apply(&mut self, function: &str, arguments: &[&Expr]) -> Term {
        let mut is_typed = arguments.iter().all(|argument| is_untyped(argument));
        let arguments: Vec<_> = arguments
            .iter()
            .map(|argument| self.term(argument, std::mem::take(&mut is_typed)).text)
            .collect();
        Term::atom(format!("{}({})", self.builtin(function), arguments.join(", ")))
    }

    pub fn conversion(&mut self, from: &Expr, to: Type, is_typed: bool) -> Term {
        let target = self.element_type(to);
        match (&from.kind, from.ty, to) {
            (_, Type::Logical(_), Type::Logical(_)) => self.term(from, is_typed),
            _ if from.ty == to => self.term(from, is_typed),
            (ExprKind::Integer(value), _, Type::Integer(_)) => {
                self.integer_literal(*value, to, is_typed)
            }
            (ExprKind::Integer(value), _, Type::Real(_)) => {
                real_literal(*value as f64, to, is_typed)
            }
            (ExprKind::Text(_), ..) => self.term(&Expr { ty: to, ..from.clone() }, is_typed),
            (_, Type::Complex(_), Type::Complex(kind)) => Term::atom(format!(
                "{}({})",
                self.builtin(&format!("complex{}", kind * 8)),
                self.typed(from)
            )),
            (_, _, Type::Complex(kind)) => Term::atom(format!(
                "{target}::new({}, 0.0)",
                self.conversion(from, Type::Real(kind), false).text
            )),
            (_, Type::Complex(kind), _) => {
                let part = ExprKind::ComplexPart(Box::new(from.clone()), Part::Real);
                self.conversion(&Expr::scalar(part, Type::Real(kind)), to, is_typed)
            }
            (_, _, Type::Logical(_)) => Term::infix(
                self.term(from, true),
                "!=",
                Binds::Comparison,
                Term::atom("0".to_owned()),
            ),
            (_, Type::Logical(_), Type::Real(_)) => self.term(from, true).cast("i32").cast(&target),
            _ => self.term(from, true).cast(&target),
        }
    }
}

/// Whether it is made of literals alone, whose Rust type depends on where it stands.
pub fn is_untyped(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Integer(_) | ExprKind::Real(_) => true,
        ExprKind::Unary(_, inner) | ExprKind::Value(inner) => is_untyped(inner),
        ExprKind::Convert(inner) => {
            matches!(inner.kind, ExprKind::Integer(_)) || inner.ty == expr.ty && is_untyped(inner)
        }
        ExprKind::Binary(_, left, right) => is_untyped(right) && is_untyped(left),
        _ => false,
    }
}

fn real_literal(value: f64, ty: Type, is_typed: bool) -> Term {
    let is_single = matches!(ty, Type::Real(4) | Type::Complex(4));
    let (ty, value) = if is_single { ("f32", f64::from(value as f32)) } else { ("f64", value) };
    // `1.3` in a double-precision context is 1.2999999523162842, which no author would recognise.
    if !is_single && f64::from(value as f32) == value {
        let (short, long) = (format!("{:?}", value as f32), format!("{value:?}"));
        if short.len() <= 8 && long.len() > 16 {
            return Term::signed(short + "_f32").cast(ty);
        }
    }
    Term::signed(match value {
        f64::INFINITY => format!("{ty}::INFINITY"),
        f64::NEG_INFINITY => format!("{ty}::NEG_INFINITY"),
        _ if value.is_nan() => format!("{ty}::NAN"),
        _ if is_single => format!("{:?}{}", value as f32, if is_typed { "_f32" } else { "" }),
        _ => format!("{value:?}"),
    })
}

/// A string literal, or a byte string if it is not UTF-8.
pub fn text_literal(bytes: &[u8]) -> String {
    if let Ok(text) = std::str::from_utf8(bytes) {
        return format!("{text:?}");
    }
    let mut literal = "b\"".to_owned();
    for byte in bytes {
        let _ = write!(literal, "{}", byte.escape_ascii());
    }
    literal + "\""
}
