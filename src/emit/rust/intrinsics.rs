//! Intrinsic procedures. Most call the runtime function of the same name.

use itertools::Itertools;

use super::designators::Use;
use super::expressions::{Binds, Term};
use super::facts::is_plain;
use super::printer::{Binding, Path, Printer};
use crate::ir::Intrinsic::*;
use crate::ir::{Bounds, Expr, ExprKind, Intrinsic, IntrinsicClass, Storage, Type};

type Arguments<'e> = &'e [Option<Expr>];

fn given(arguments: Arguments<'_>, position: usize) -> Option<&Expr> {
    arguments.get(position)?.as_ref()
}

impl Printer<'_> {
    /// A numeric or logical scalar.
    pub fn intrinsic(&mut self, intrinsic: Intrinsic, arguments: Arguments, result: &Expr) -> Term {
        let all: Vec<&Expr> = arguments.iter().flatten().collect();
        match intrinsic.class() {
            IntrinsicClass::Elemental => self.elemental(intrinsic, arguments, &all, result.ty),
            IntrinsicClass::Inquiry => self.inquiry(intrinsic, &all, result.ty),
            IntrinsicClass::Device | IntrinsicClass::Subroutine => {
                self.device_only(intrinsic.name(), result.ty)
            }
            _ if intrinsic == CommandArgumentCount => {
                let count = self.apply(intrinsic.name(), &[]);
                self.converted(count, Type::INTEGER, result.ty)
            }
            _ if all.len() == 1 && intrinsic.class() == IntrinsicClass::Reduction
                || intrinsic == DotProduct =>
            {
                let (name, ty) = (self.builtin(intrinsic.name()), self.element_type(result.ty));
                Term::atom(format!(
                    "{name}::<{ty}>({})",
                    all.iter().map(|array| self.readable_data(array)).join(", ")
                ))
            }
            _ => Term::atom(format!(
                "{}.target().get()",
                self.array_intrinsic(intrinsic, arguments, result)
            )),
        }
    }

    fn converted(&mut self, term: Term, from: Type, to: Type) -> Term {
        if from == to || matches!(to, Type::Logical(_)) {
            term
        } else {
            term.cast(&self.element_type(to))
        }
    }

    fn elemental(
        &mut self,
        intrinsic: Intrinsic,
        arguments: Arguments,
        all: &[&Expr],
        ty: Type,
    ) -> Term {
        let (name, first) = (intrinsic.name(), all[0]);
        let (term, natural) = match intrinsic {
            Mod => return self.infix(first, "%", Binds::Product, all[1], true),
            Iand => return self.infix(first, "&", Binds::BitAnd, all[1], true),
            Ior => return self.infix(first, "|", Binds::BitOr, all[1], true),
            Ieor => return self.infix(first, "^", Binds::BitXor, all[1], true),
            Not if matches!(first.kind, ExprKind::Intrinsic(Huge, _)) => {
                return Term::atom(format!("{}::MIN", self.element_type(ty)));
            }
            Not => {
                let text = format!("!{}", self.term(first, true).within(Binds::Atom));
                return Term { text, binds: Binds::Prefix };
            }
            Aimag => {
                return Term::atom(format!("{}.im", self.term(first, true).within(Binds::Atom)));
            }
            Merge => {
                let (mask, yes, no) =
                    (self.condition(all[2]), self.typed(first), self.value(all[1]));
                return Term {
                    text: format!("if {mask} {{ {yes} }} else {{ {no} }}"),
                    binds: Binds::Conditional,
                };
            }
            Cmplx => {
                let (Some(imaginary), Type::Complex(kind)) = (all.get(1), ty) else {
                    return self.conversion(first, ty, true);
                };
                let [re, im] = [first, imaginary].map(|part| {
                    let value = self.conversion(part, Type::Real(kind), false).text;
                    match self.presence(part).filter(|_| !std::ptr::eq(part, first)) {
                        Some(present) => format!("if {present} {{ {value} }} else {{ 0.0 }}"),
                        None => value,
                    }
                });
                return Term::atom(format!("{}::new({re}, {im})", self.element_type(ty)));
            }
            Max | Min => return self.extreme(name, all),
            Abs if matches!(first.ty, Type::Complex(_)) => return self.apply("cabs", all),
            Nint | Floor | Ceiling if ty == Type::Integer(8) => {
                return self.apply(&format!("{name}_i64"), all);
            }
            Nint | Floor | Ceiling | Exponent | Leadz | Trailz | Popcnt => {
                (self.apply(name, all), Type::INTEGER)
            }
            Iachar | LenTrim => (
                Term::atom(format!("{}({})", self.builtin(name), self.reference(first))),
                Type::INTEGER,
            ),
            Index | Scan | Verify => {
                let back = given(arguments, 2)
                    .map_or("false".to_owned(), |back| self.value_or(back, "false"));
                let (string, other) = (self.reference(first), self.text_argument(all[1]));
                (
                    Term::atom(format!("{}({string}, {other}, {back})", self.builtin(name))),
                    Type::INTEGER,
                )
            }
            Aint | Anint => (self.apply(name, all), first.ty),
            _ => {
                let mut values = all.iter().map(|argument| self.typed(argument)).collect_vec();
                if let (Ishftc, 2, Type::Integer(kind)) = (intrinsic, all.len(), first.ty) {
                    values.push((u32::from(kind) * 8).to_string());
                }
                if all.iter().all(|argument| argument.ty == first.ty)
                    && matches!(first.ty, Type::Real(_))
                {
                    return self.apply(name, all);
                }
                return Term::atom(format!("{}({})", self.builtin(name), values.join(", ")));
            }
        };
        self.converted(term, natural, ty)
    }

    /// The value of what may be an absent optional dummy.
    fn value_or(&mut self, expr: &Expr, default: &str) -> String {
        match self.presence(expr) {
            Some(present) => {
                format!("if {present} {{ {} }} else {{ {default} }}", self.value(expr))
            }
            None => self.value(expr),
        }
    }

    /// The test of whether it is there, if it is an optional dummy.
    fn presence(&mut self, expr: &Expr) -> Option<String> {
        let ExprKind::Variable(id) = expr.kind else { return None };
        self.program[id]
            .attributes
            .optional
            .then(|| self.inquiry(Present, &[expr], Type::LOGICAL).text)
    }

    fn extreme(&mut self, name: &str, all: &[&Expr]) -> Term {
        let mut so_far = self.apply(name, &all[..2.min(all.len())]).text;
        for next in all.iter().skip(2) {
            let absent = self.value(all[0]);
            so_far = format!("{}({so_far}, {})", self.builtin(name), self.value_or(next, &absent));
        }
        Term::atom(so_far)
    }

    fn inquiry(&mut self, intrinsic: Intrinsic, all: &[&Expr], ty: Type) -> Term {
        let first = all[0];
        let wide = if ty == Type::Integer(8) { "_i64" } else { "" };
        let (text, natural) = match (intrinsic, all.get(1)) {
            (Present, _) => match self.whole_binding(first) {
                _ if first.ty == Type::Any => {
                    (format!("Data::place({}).if_present().is_some()", self.data(first)), ty)
                }
                Some(Binding { name, is_optional: true, .. }) => (format!("{name}.is_some()"), ty),
                _ if self.is_descriptor(first) => {
                    (format!("{}.is_present()", self.descriptor(first, Use::Peek)), ty)
                }
                _ => ("true".to_owned(), ty),
            },
            (Allocated, _) => (format!("{}.is_allocated()", self.descriptor(first, Use::Peek)), ty),
            (Associated, _) if first.kind == ExprKind::Null => ("false".to_owned(), ty),
            (Associated, target) => {
                let is_procedure = matches!(first.ty, Type::Procedure(_));
                let pointer = if is_procedure {
                    self.procedure_value(first)
                } else {
                    self.descriptor(first, Use::Peek)
                };
                let test = match target {
                    None => "is_associated()".to_owned(),
                    Some(Expr { kind: ExprKind::Null, .. }) => {
                        return Term::atom("false".to_owned());
                    }
                    Some(target) if is_procedure => {
                        format!("is_associated_with({})", self.procedure_value(target).borrowed())
                    }
                    Some(target) => format!("is_associated_with({})", self.data(target)),
                };
                (format!("{pointer}.{test}"), ty)
            }
            (Epsilon | Huge | Tiny, _) => {
                let constant = match intrinsic {
                    Epsilon => "EPSILON",
                    Huge => "MAX",
                    _ => "MIN_POSITIVE",
                };
                (format!("{}::{constant}", self.element_type(ty)), ty)
            }
            (Len, _) => (self.length_of(first), Type::INTEGER),
            (Loc | SameTypeAs | ExtendsTypeOf, _) => {
                let data = all.iter().map(|argument| self.data(argument)).join(", ");
                (format!("{}({data})", self.builtin(intrinsic.name())), Type::Integer(8))
            }
            (Rank, _) if first.ty == Type::Any => {
                (format!("{}({})", self.builtin("rank"), self.data(first)), Type::INTEGER)
            }
            (Rank | IsContiguous, _) => (
                format!("{}.{}()", self.descriptor(first, Use::Peek), intrinsic.name()),
                Type::INTEGER,
            ),
            (Size | Lbound | Ubound, dim) => {
                let array = self.bounded(first);
                let natural = if wide.is_empty() { Type::INTEGER } else { ty };
                let method = if intrinsic == Size { "extent" } else { intrinsic.name() };
                let Some(dim) = dim else {
                    return self.converted(
                        Term::atom(format!("{array}.size{wide}()")),
                        natural,
                        ty,
                    );
                };
                let one =
                    format!("{array}.{method}{wide}({})", self.integer_as(dim, Type::INTEGER));
                match self.presence(dim) {
                    Some(present) => {
                        let text =
                            format!("if {present} {{ {one} }} else {{ {array}.size{wide}() }}");
                        return self.converted(
                            Term { text, binds: Binds::Conditional },
                            natural,
                            ty,
                        );
                    }
                    None => (one, natural),
                }
            }
            _ => (self.unprintable(format_args!("a scalar `{}`", intrinsic.name())), ty),
        };
        self.converted(Term::atom(text), natural, ty)
    }

    /// An array whose bounds are asked for. Only a whole variable keeps its own.
    fn bounded(&mut self, array: &Expr) -> String {
        let path = self.descriptor(array, Use::Peek).text;
        let is_rebased = matches!(array.kind, ExprKind::Call(_)) || self.is_projection(array);
        if is_rebased { super::designators::from_one(path, array.rank) } else { path }
    }

    pub fn is_projection(&self, array: &Expr) -> bool {
        array.parent().is_some_and(|parent| parent.rank > 0)
            && !matches!(array.kind, ExprKind::Section(..))
    }

    /// `len` of a character scalar or array.
    pub fn length_of(&mut self, text: &Expr) -> String {
        let path = if self.is_descriptor(text) {
            self.descriptor(text, Use::Peek)
        } else {
            self.object(text, Use::Peek)
        };
        format!("{path}.length()")
    }

    /// A character or derived-type scalar.
    pub fn intrinsic_object(
        &mut self,
        intrinsic: Intrinsic,
        arguments: Arguments,
        result: &Expr,
    ) -> Path {
        let all: Vec<&Expr> = arguments.iter().flatten().collect();
        let values = |this: &mut Self| {
            let value = |argument: &&Expr| {
                if is_plain(argument.ty) { this.typed(argument) } else { this.reference(argument) }
            };
            all.iter().map(value).join(", ")
        };
        let name = self.builtin(intrinsic.name());
        match intrinsic {
            Trim => Path::reference(format!("{name}({})", values(self))),
            Achar | Adjustl | Adjustr | Repeat => Path::owned(format!("{name}({})", values(self))),
            Max | Min => Path::owned(format!(
                "{}(&[{}])",
                self.builtin(&format!("{}_text", intrinsic.name())),
                values(self)
            )),
            Merge => Path::reference(format!(
                "{name}::<{}>({})",
                self.element_type(result.ty),
                values(self)
            )),
            _ => Path::reference(format!(
                "{}.target()",
                self.array_intrinsic(intrinsic, arguments, result)
            )),
        }
    }

    /// An `Array`, of rank 0 for a scalar result.
    pub fn array_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        arguments: Arguments,
        result: &Expr,
    ) -> String {
        let element = self.element_type(result.ty);
        let name = match (intrinsic, given(arguments, 0)) {
            (Lbound | Ubound | Shape, Some(array)) => {
                let inquiry = if intrinsic == Shape { "extent" } else { intrinsic.name() };
                return format!(
                    "{}.each_dim::<{element}>(Descriptor::{inquiry}_i64)",
                    self.bounded(array)
                );
            }
            _ if intrinsic.class() == IntrinsicClass::Reduction => {
                format!("{}_with", intrinsic.name())
            }
            _ if intrinsic.class() == IntrinsicClass::Transformational => {
                intrinsic.name().to_owned()
            }
            _ => return self.unprintable(format_args!("`{}` of an array", intrinsic.name())),
        };
        let arguments = self.untyped_arguments(intrinsic, arguments);
        format!("{}::<{element}, {}>({arguments})", self.builtin(&name), result.rank)
    }

    /// One `&dyn Data` for each keyword, in an `Option` if it is optional.
    fn untyped_arguments(&mut self, intrinsic: Intrinsic, arguments: Arguments) -> String {
        let keywords =
            intrinsic.signature().split(' ').filter(|keyword| !["kind?", ""].contains(keyword));
        let argument = |(position, keyword): (usize, &str)| {
            let Some(actual) = given(arguments, position) else { return "None".to_owned() };
            let data = self
                .data_for(actual, if intrinsic.writes(position) { Use::Write } else { Use::Read });
            if keyword.ends_with('?') { format!("Some({data})") } else { data }
        };
        keywords.enumerate().map(argument).join(", ")
    }

    pub fn intrinsic_call(&mut self, intrinsic: Intrinsic, arguments: Arguments) {
        let all: Vec<&Expr> = arguments.iter().flatten().collect();
        let call = match intrinsic {
            _ if intrinsic.class() == IntrinsicClass::Device => {
                self.device_only(intrinsic.name(), Type::INTEGER).text
            }
            Exit => {
                let status = all
                    .first()
                    .map_or("0".to_owned(), |status| self.integer_as(status, Type::INTEGER));
                format!("{}({status})", self.builtin("exit"))
            }
            MoveAlloc => format!(
                "{}.move_to({})",
                self.rebindable(all[0]),
                self.rebindable(all[1]).borrowed()
            ),
            Conform => {
                let measures = all[1..].iter().copied().cloned().collect_vec();
                let (extents, lower) = measures.split_at(all[0].rank.into());
                let (array, extents) = (self.rebindable(all[0]), self.subscripts(extents));
                let length = all[0].whole().and_then(|whole| self.length(&self.program[whole]));
                match length {
                    None if lower.is_empty() => format!("{array}.conform({extents})"),
                    None => format!("{array}.conform_from({}, {extents})", self.subscripts(lower)),
                    Some(length) if lower.is_empty() => {
                        format!("{array}.conform_text({length}, [1; {}], {extents})", all[0].rank)
                    }
                    Some(length) => format!(
                        "{array}.conform_text({length}, {}, {extents})",
                        self.subscripts(lower)
                    ),
                }
            }
            PointAt => {
                let bounds = |(lower, upper): (&&Expr, &&Expr)| Bounds {
                    lower: (*lower).clone(),
                    upper: Some((*upper).clone()),
                };
                let mut bounds = all[2..].iter().tuples().map(bounds).collect_vec();
                if let ExprKind::Variable(id) = all[0].kind
                    && self.program[id].storage == Storage::Local
                    && !self.facts.is_captured(id)
                {
                    bounds = self.opened_if_old(id, bounds);
                }
                let bounds = self.bounds(&bounds);
                let (pointer, address) = (
                    self.rebindable(all[0]),
                    self.conversion(all[1], Type::Integer(8), false).text,
                );
                match all[0].whole().and_then(|whole| self.length(&self.program[whole])) {
                    _ if matches!(all[0].ty, Type::Procedure(_)) => {
                        format!("{pointer}.point_at_address({address})")
                    }
                    Some(length) => {
                        format!("{pointer}.point_at_text({address}, {length}, {bounds})")
                    }
                    None => format!("{pointer}.point_at_address({address}, {bounds})"),
                }
            }
            _ => format!(
                "{}({})",
                self.builtin(intrinsic.name()),
                self.untyped_arguments(intrinsic, arguments)
            ),
        };
        self.code.line(format!("{call};"));
        if intrinsic == Conform {
            self.after_allocate(all[0]);
        }
    }
}
