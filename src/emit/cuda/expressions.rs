//! Expressions, with only the parentheses and conversions that C++ needs.

use itertools::Itertools;

use super::declarations::is_pointer_form;
use super::printer::Printer;
use crate::ir::*;

/// How tightly an expression binds, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Binds {
    Choice,
    Or,
    And,
    Bits,
    Comparison,
    Sum,
    Product,
    Prefix,
    Atom,
}

pub(super) struct Term(String, Binds);

impl Term {
    fn within(self, binds: Binds) -> String {
        if self.1 < binds { format!("({})", self.0) } else { self.0 }
    }
}

fn atom(text: String) -> Term {
    Term(text, Binds::Atom)
}

fn signed(text: String) -> Term {
    let binds = if text.starts_with('-') { Binds::Prefix } else { Binds::Atom };
    Term(text, binds)
}

pub(super) fn text_literal(bytes: &[u8]) -> String {
    let escape = |&byte: &u8| match byte {
        b'"' | b'\\' => format!("\\{}", byte as char),
        b' '..=b'~' => (byte as char).into(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", bytes.iter().map(escape).collect::<String>())
}

/// What C++ itself converts to `ty` just as Fortran does, without the explicit conversion.
fn unconverted(expr: &Expr, is_arithmetic: bool) -> &Expr {
    let ExprKind::Convert(inner) = &expr.kind else { return expr };
    let is_implicit = match (inner.ty, expr.ty) {
        (Type::Integer(_), Type::Real(_)) => true,
        (Type::Integer(from), Type::Integer(to)) | (Type::Real(from), Type::Real(to)) => {
            from < to || !is_arithmetic && matches!(expr.ty, Type::Real(_))
        }
        _ => false,
    };
    if is_implicit { inner } else { expr }
}

impl Printer<'_> {
    pub(super) fn value(&mut self, expr: &Expr) -> String {
        self.term(expr).0
    }

    /// A value for a variable of its own type.
    pub(super) fn assigned(&mut self, expr: &Expr) -> String {
        self.value(unconverted(expr, false))
    }

    pub(super) fn operand(&mut self, expr: &Expr, binds: Binds) -> String {
        self.term(expr).within(binds)
    }

    pub(super) fn list<'e>(&mut self, values: impl IntoIterator<Item = &'e Expr>) -> String {
        values.into_iter().map(|value| self.value(value)).join(", ")
    }

    pub(super) fn is_variable(&self, expr: &Expr) -> bool {
        expr.root().is_some_and(|root| self.program[root].storage != Storage::Constant)
    }

    /// A whole variable or component without following it: a pointer, or an array.
    pub(super) fn descriptor(&mut self, expr: &Expr) -> String {
        match &expr.kind {
            ExprKind::Variable(variable) => self
                .variables
                .get(variable)
                .cloned()
                .unwrap_or_else(|| format!("undeclared_{}", self.program[*variable].name)),
            ExprKind::Member(record, member) if record.rank == 0 => {
                let is_followed = record.whole().is_some_and(|whole| {
                    matches!(record.kind, ExprKind::Variable(_))
                        && is_pointer_form(&self.program[whole])
                });
                let record = if is_followed {
                    self.descriptor(record) + "->"
                } else {
                    self.operand(record, Binds::Atom) + "."
                };
                record + &self.variables[member]
            }
            _ => self.value(expr),
        }
    }

    pub(super) fn address(&mut self, expr: &Expr) -> String {
        if expr.whole().is_some_and(|whole| is_pointer_form(&self.program[whole])) {
            return self.descriptor(expr);
        }
        let ty =
            expr.whole().map_or_else(|| self.type_name(expr.ty), |whole| self.element_type(whole));
        // It binds to a variable itself, and to a copy of anything else.
        let is_bool = matches!(expr.ty, Type::Logical(_)) && !self.is_variable(expr);
        let typed = if is_bool { format!("<{ty}>") } else { String::new() };
        format!("{}{typed}({})", self.builtin("address_of"), self.value(expr))
    }

    fn real(&self, value: f64, kind: u8) -> Term {
        let ty = self.type_name(Type::Real(kind));
        signed(match kind {
            _ if value.is_nan() => format!("{}<{ty}>()", self.builtin("not_a_number")),
            _ if value.is_infinite() => format!(
                "{}{}<{ty}>()",
                if value < 0.0 { "-" } else { "" },
                self.builtin("infinity")
            ),
            4 => format!("{:?}f", value as f32),
            _ => format!("{value:?}"),
        })
    }

    fn term(&mut self, expr: &Expr) -> Term {
        if let Some((_, name)) =
            self.scope.replaced.as_ref().filter(|(replaced, _)| replaced == expr)
        {
            return atom(name.clone());
        }
        match (&expr.kind, expr.ty) {
            (ExprKind::Integer(i64::MIN), _) => Term(format!("{}LL - 1", i64::MIN + 1), Binds::Sum),
            (ExprKind::Integer(value), Type::Integer(8)) => signed(format!("{value}LL")),
            (ExprKind::Integer(value), Type::Integer(4)) if *value > i32::MIN.into() => {
                signed(value.to_string())
            }
            (ExprKind::Integer(value), ty) => atom(format!("{}({value})", self.type_name(ty))),
            (ExprKind::Real(value), Type::Real(kind)) => self.real(*value, kind),
            (ExprKind::Complex(re, im), Type::Complex(kind)) => atom(format!(
                "{}({}, {})",
                self.type_name(expr.ty),
                self.real(*re, kind).0,
                self.real(*im, kind).0
            )),
            (ExprKind::Logical(value), _) => atom(value.to_string()),
            (ExprKind::Text(bytes), _) => atom(text_literal(bytes)),
            (ExprKind::Member(record, _) | ExprKind::ComplexPart(record, _), _)
                if record.rank > 0 =>
            {
                self.each(expr)
            }
            (ExprKind::Element(..), _) if expr.rank > 0 => self.each(expr),
            (ExprKind::Variable(whole) | ExprKind::Member(_, whole), ty) => {
                let is_followed = is_pointer_form(&self.program[*whole])
                    && (ty != Type::Character || self.program[*whole].storage != Storage::Dummy);
                let name = self.descriptor(expr);
                if is_followed { Term(format!("*{name}"), Binds::Prefix) } else { atom(name) }
            }
            (ExprKind::Element(array, indices), _) => {
                let indices =
                    indices.iter().map(|index| self.value(unconverted(index, true))).join(", ");
                atom(format!("{}({indices})", self.operand(array, Binds::Atom)))
            }
            (ExprKind::Section(array, subscripts), _) => atom(self.section(array, subscripts)),
            (ExprKind::Substring(text, first, last), _) => {
                let text = self.value(text);
                let first = first.as_ref().map_or("1".into(), |first| self.value(first));
                let last = last
                    .as_ref()
                    .map(|last| self.value(last))
                    .unwrap_or_else(|| format!("{}({text})", self.builtin("len")));
                atom(format!("{}({text}, {first}, {last})", self.builtin("substring")))
            }
            (ExprKind::ComplexPart(whole, part), _) => atom(
                self.operand(whole, Binds::Atom) + if *part == Part::Real { ".re" } else { ".im" },
            ),
            (ExprKind::Unary(op, operand), _) => {
                let operand = self.term(operand);
                let binds = if operand.0.starts_with('-') { Binds::Atom } else { Binds::Prefix };
                Term(
                    format!(
                        "{}{}",
                        if *op == UnaryOp::Not { "!" } else { "-" },
                        operand.within(binds)
                    ),
                    Binds::Prefix,
                )
            }
            (ExprKind::Binary(op, left, right), _) => self.binary(*op, left, right),
            (ExprKind::Value(inner), _) => self.term(inner),
            (ExprKind::Convert(inner), ty) => self.conversion(inner, ty),
            (ExprKind::Call(call), _) => atom(self.call(call)),
            (ExprKind::Intrinsic(intrinsic, arguments), ty) => {
                self.intrinsic(*intrinsic, arguments, ty)
            }
            (ExprKind::StructureConstructor(values), Type::Derived(id)) => {
                atom(self.constructor(id, values))
            }
            (ExprKind::Geometry(geometry, axis), _) => {
                let name = match geometry {
                    Geometry::ThreadIdx => "thread_idx",
                    Geometry::BlockIdx => "block_idx",
                    Geometry::BlockDim => "block_dim",
                    Geometry::GridDim => "grid_dim",
                };
                atom(format!("{name}.{}", ["x", "y", "z"][usize::from(*axis)]))
            }
            (ExprKind::Null, _) => atom("{}".into()),
            (other, _) => unreachable!("{other:?} is not in the normal form of device code"),
        }
    }

    /// A part of each record of an array.
    fn each(&mut self, expr: &Expr) -> Term {
        let is_array = |part: &&Expr| {
            matches!(&part.kind, ExprKind::Variable(_) | ExprKind::Section(..))
                || matches!(&part.kind, ExprKind::Member(record, _) if record.rank == 0)
        };
        let records =
            std::iter::successors(Some(expr), |part| part.parent()).find(is_array).unwrap_or(expr);
        let (array, name) = (self.value(records), self.lasting_name("record"));
        let mut picked = expr.clone();
        let one = Expr::scalar(ExprKind::Null, records.ty);
        picked.walk_mut(Access::Read, &mut |part, _| {
            if part == records {
                *part = one.clone();
            } else if let Some(parent) = part.parent() {
                let own = part.whole().map_or(0, |whole| self.program[whole].shape.rank());
                part.rank = if matches!(part.kind, ExprKind::Element(..)) {
                    0
                } else {
                    own.max(parent.rank)
                };
            }
        });
        let outer = self.scope.replaced.replace((one, name.clone()));
        let picked = self.value(&picked);
        self.scope.replaced = outer;
        atom(format!(
            "{}({array}, [&](auto& {name}) -> auto& {{ return {picked}; }})",
            self.builtin("each")
        ))
    }

    fn section(&mut self, array: &Expr, subscripts: &[Subscript]) -> String {
        let array = self.value(array);
        let subscript = |(position, subscript): (usize, &Subscript)| match subscript {
            Subscript::Index(index) => self.value(index),
            Subscript::Range { first: None, last: None, step: None } => self.builtin("all"),
            Subscript::Range { first, last, step } => {
                let mut bound = |given: &Option<Expr>, inquiry| match given {
                    Some(bound) => self.value(bound),
                    None => format!("{}({array}, {})", self.builtin(inquiry), position + 1),
                };
                let (first, last) = (bound(first, "lbound"), bound(last, "ubound"));
                format!(
                    "Range({first}, {last}{})",
                    step.as_ref().map(|step| format!(", {}", self.value(step))).unwrap_or_default()
                )
            }
        };
        let subscripts = subscripts.iter().enumerate().map(subscript).join(", ");
        format!("{}({array}, {subscripts})", self.builtin("section"))
    }

    fn infix(&mut self, left: &Expr, symbol: &str, binds: Binds, right: &Expr) -> Term {
        let (left, right) = (self.term(left), self.term(right));
        // Mixed logical and bitwise operators get parentheses even where C++ needs none.
        let least = match binds {
            Binds::Or if left.1 == Binds::And => Binds::Bits,
            Binds::Bits | Binds::Comparison => {
                if binds == Binds::Bits {
                    Binds::Prefix
                } else {
                    Binds::Sum
                }
            }
            _ => binds,
        };
        let right = match binds {
            Binds::Or | Binds::And => right.within(Binds::Bits),
            Binds::Sum => right.within(Binds::Product),
            Binds::Product => right.within(Binds::Prefix),
            _ => right.within(least),
        };
        Term(format!("{} {symbol} {right}", left.within(least)), binds)
    }

    fn binary(&mut self, op: BinaryOp, left: &Expr, right: &Expr) -> Term {
        use BinaryOp::*;
        let (symbol, binds) = match op {
            Power => return atom(format!("{}({})", self.builtin("pow"), self.list([left, right]))),
            Concat => {
                let pieces = self.list([left, right].into_iter().flat_map(joined_pieces));
                return atom(format!("{}({pieces})", self.builtin("join")));
            }
            Add => ("+", Binds::Sum),
            Subtract => ("-", Binds::Sum),
            Multiply => ("*", Binds::Product),
            Divide => ("/", Binds::Product),
            Equal => ("==", Binds::Comparison),
            NotEqual => ("!=", Binds::Comparison),
            Less => ("<", Binds::Comparison),
            LessEqual => ("<=", Binds::Comparison),
            Greater => (">", Binds::Comparison),
            GreaterEqual => (">=", Binds::Comparison),
            And => ("&&", Binds::And),
            Or => ("||", Binds::Or),
        };
        if left.ty == Type::Character {
            return Term(
                format!("{}({}) {symbol} 0", self.builtin("compare"), self.list([left, right])),
                binds,
            );
        }
        // One operand must keep the type of the operation.
        match unconverted(right, true) {
            bare if !std::ptr::eq(bare, right) => self.infix(left, symbol, binds, bare),
            _ => self.infix(unconverted(left, true), symbol, binds, right),
        }
    }

    fn conversion(&mut self, value: &Expr, to: Type) -> Term {
        match (value.ty, to) {
            (from, to) if from == to => self.term(value),
            (Type::Complex(from), Type::Real(to)) if from == to => {
                atom(self.operand(value, Binds::Atom) + ".re")
            }
            (Type::Complex(_), Type::Integer(_) | Type::Real(_)) => {
                atom(format!("{}({}.re)", self.type_name(to), self.operand(value, Binds::Atom)))
            }
            (Type::Integer(_), Type::Logical(_)) => {
                Term(format!("{} != 0", self.operand(value, Binds::Sum)), Binds::Comparison)
            }
            (Type::Logical(_), Type::Logical(_))
            | (Type::Character | Type::Derived(_) | Type::Class(_), _) => self.term(value),
            _ => atom(format!("{}({})", self.type_name(to), self.value(value))),
        }
    }

    pub(super) fn intrinsic_call(
        &mut self,
        intrinsic: Intrinsic,
        arguments: &[Option<Expr>],
    ) -> String {
        let name = self.builtin(intrinsic.name().trim_start_matches('_'));
        format!("{name}({})", self.list(arguments.iter().flatten()))
    }

    fn intrinsic(&mut self, intrinsic: Intrinsic, arguments: &[Option<Expr>], ty: Type) -> Term {
        use Intrinsic::*;
        let given: Vec<_> = arguments.iter().flatten().collect();
        let (name, result) = (self.builtin(intrinsic.name()), self.type_name(ty));
        match (intrinsic, &given[..]) {
            (Merge, [yes, no, mask]) => {
                let [mask, yes, no] =
                    [mask, yes, no].map(|operand| self.operand(operand, Binds::Or));
                Term(format!("{mask} ? {yes} : {no}"), Binds::Choice)
            }
            (Iand, [a, b]) => self.infix(a, "&", Binds::Bits, b),
            (Ior, [a, b]) => self.infix(a, "|", Binds::Bits, b),
            (Ieor, [a, b]) => self.infix(a, "^", Binds::Bits, b),
            (Mod, [a, b]) if matches!(ty, Type::Integer(_)) => {
                self.infix(a, "%", Binds::Product, b)
            }
            (Not, [bits]) => Term(format!("~{}", self.operand(bits, Binds::Prefix)), Binds::Prefix),
            (Cmplx, parts) => atom(format!("{result}({})", self.list(parts.iter().copied()))),
            (Huge | Tiny | Epsilon, _) => atom(format!("{name}<{result}>()")),
            (Transfer, [source, mold]) => {
                let result = mold.whole().map_or(result, |whole| self.element_type(whole));
                atom(format!("{name}<{result}>({})", self.value(source)))
            }
            (Loc, [scalar]) if scalar.rank == 0 => {
                atom(format!("{name}({})", self.address(scalar)))
            }
            (Present | Allocated | Associated, [subject]) => {
                atom(format!("{name}({})", self.descriptor(subject)))
            }
            (Associated, [pointer, target]) if pointer.rank == 0 => atom(format!(
                "{name}<{}>({}, {})",
                self.type_name(pointer.ty),
                self.descriptor(pointer),
                self.address(target)
            )),
            (Size | Lbound | Ubound | Nint | Floor | Ceiling, _) if ty != Type::INTEGER => {
                atom(format!("{name}<{result}>({})", self.list(given)))
            }
            (Aint | Anint | Iachar | Len | LenTrim, [first])
                if ty != first.ty && ty != Type::INTEGER =>
            {
                atom(format!("{result}({name}({}))", self.value(first)))
            }
            _ => atom(self.intrinsic_call(intrinsic, arguments)),
        }
    }
}
