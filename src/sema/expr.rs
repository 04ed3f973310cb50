//! Expressions in general, and literals.

use super::scope::Symbol;
use super::types::{common_type, kind_of, truth};
use super::{Analyser, Checked};
use crate::ir::*;
use crate::source::Span;
use crate::syntax::ast::{self, ExprKind as Syntax, Wide};

impl<'a> Analyser<'a> {
    /// A value.
    pub(super) fn expr(&mut self, source: &'a ast::Expr) -> Checked<Expr> {
        let span = source.span;
        match &source.kind {
            Syntax::Integer(value, kind) => self.integer_literal(value.0, kind.as_deref(), span),
            Syntax::Real(literal, kind) => self.real_literal(literal, kind.as_deref(), span),
            Syntax::Complex(re, im) => self.complex_literal(re, im, span),
            Syntax::Logical(value, kind) => {
                Ok(Expr::logical(*value).converted(self.with_kind(Type::LOGICAL, kind.as_deref())?))
            }
            Syntax::Text(text, kind) => {
                self.with_kind(Type::Character, kind.as_deref())?;
                Ok(Expr::text(text.to_vec()))
            }
            Syntax::Hollerith(text) => Ok(Expr::text(text.clone())),
            &Syntax::Boz(Wide(bits)) => {
                self.expr_for(source, Type::Integer(if bits >> 32 == 0 { 4 } else { 8 }))
            }
            Syntax::Name(name) => self.name(name),
            Syntax::Apply(base, arguments) => self.apply(base, arguments, span),
            Syntax::Member(base, name) => self.member(base, name),
            Syntax::Unary(op, operand) => self.unary(*op, operand, span),
            Syntax::Binary(op, left, right) => self.binary(*op, left, right, span),
            Syntax::DefinedUnary(name, operand) => self.named_operator(name, &[operand]),
            Syntax::DefinedBinary(name, left, right) => self.named_operator(name, &[left, right]),
            Syntax::Parentheses(inner) => Ok(parenthesised(self.expr(inner)?)),
            Syntax::Array(ty, items) => self.array_constructor(ty.as_deref(), items, span),
            Syntax::ImpliedDo(..) => {
                self.fail("syntax", span, "an implied loop is not allowed here")
            }
            Syntax::Range { .. } => {
                self.fail("syntax", span, "a range is allowed only as a subscript")
            }
            Syntax::Star | Syntax::AlternateReturn(_) => {
                self.fail("syntax", span, "`*` is not allowed here")
            }
        }
    }

    /// A value for a destination of this type, from which a BOZ literal takes its own.
    pub(super) fn expr_for(&mut self, source: &'a ast::Expr, ty: Type) -> Checked<Expr> {
        match source.kind {
            Syntax::Boz(bits) if kind_of(ty).is_some() => {
                Ok(super::constant::from_bytes(&{ bits.0 }.to_le_bytes(), ty))
            }
            _ => self.expr(source),
        }
    }

    /// A value or a procedure.
    pub(super) fn actual(&mut self, source: &'a ast::Expr) -> Checked<Expr> {
        let Syntax::Name(name) = &source.kind else { return self.expr(source) };
        let procedure = match self.lookup_specific(&name.key)? {
            Some(Symbol::Procedure(procedure)) => self.definition_of(procedure),
            Some(Symbol::External(_, result)) => self.external(name, result, &[])?,
            Some(Symbol::Intrinsic(_)) => match self.intrinsic_wrapper(name) {
                Some(wrapper) => wrapper?,
                None => {
                    return self
                        .unsupported(name.span, format!("passing the intrinsic `{}`", name.text));
                }
            },
            _ => return self.name(name),
        };
        self.declare_heading(procedure)?;
        if self.externals.sized_by_caller.contains(&procedure) {
            return self.unsupported(name.span, "a `character(*)` function as an argument");
        }
        self.need(procedure);
        Ok(Expr::scalar(ExprKind::Procedure(procedure), Type::Procedure(procedure)))
    }

    pub(super) fn scalar(&mut self, source: &'a ast::Expr) -> Checked<Expr> {
        let expr = self.expr(source)?;
        if expr.rank > 0 { self.mismatch(source.span, "a scalar", &expr) } else { Ok(expr) }
    }

    /// An integer of any rank. Old programs give reals, which are truncated.
    pub(super) fn integers(&mut self, source: &'a ast::Expr) -> Checked<Expr> {
        let expr = operand(self.expr(source)?);
        match expr.ty {
            Type::Integer(_) => Ok(expr),
            Type::Real(_) => Ok(expr.converted(self.integer())),
            _ => self.mismatch(source.span, "an integer", &expr),
        }
    }

    pub(super) fn scalar_integer(&mut self, source: &'a ast::Expr) -> Checked<Expr> {
        let expr = self.integers(source)?;
        if expr.rank > 0 { self.mismatch(source.span, "a scalar", &expr) } else { Ok(expr) }
    }

    /// A logical of any rank.
    pub(super) fn mask(&mut self, source: &'a ast::Expr) -> Checked<Expr> {
        let expr = operand(self.expr(source)?);
        match expr.ty {
            Type::Logical(_) => Ok(expr),
            Type::Integer(_) => Ok(truth(expr)),
            _ => self.mismatch(source.span, "a logical", &expr),
        }
    }

    pub(super) fn condition(&mut self, source: &'a ast::Expr) -> Checked<Expr> {
        let expr = self.mask(source)?;
        if expr.rank > 0 { self.mismatch(source.span, "a scalar logical", &expr) } else { Ok(expr) }
    }

    fn integer_literal(
        &mut self,
        value: i128,
        kind: Option<&'a ast::Expr>,
        span: Span,
    ) -> Checked<Expr> {
        let ty = self.with_kind(self.integer(), kind)?;
        let fits = |ty| value < 1 << (8 * kind_of(ty).unwrap_or(8) - 1);
        // nvfortran widens a literal that has no kind.
        match [ty, Type::Integer(8)]
            .into_iter()
            .take(if kind.is_some() { 1 } else { 2 })
            .find(|&ty| fits(ty))
        {
            Some(ty) => Ok(Expr::integer_of(value as i64, ty)),
            None => self.fail("out-of-range", span, format!("{value} is too large for its kind")),
        }
    }

    /// The most negative integer of a kind, whose magnitude alone is out of range.
    pub(super) fn least_integer(&mut self, magnitude: &'a ast::Expr) -> Checked<Option<Expr>> {
        let &Syntax::Integer(Wide(value), ref kind) = &magnitude.kind else { return Ok(None) };
        let ty = self.with_kind(self.integer(), kind.as_deref())?;
        let is_least = value == 1 << (8 * kind_of(ty).unwrap_or(8) - 1);
        Ok(is_least.then(|| Expr::integer_of(-value as i64, ty)))
    }

    fn real_literal(
        &mut self,
        literal: &ast::RealLiteral,
        kind: Option<&'a ast::Expr>,
        span: Span,
    ) -> Checked<Expr> {
        let ty = match literal.exponent_kind {
            4 => self.with_kind(self.real(), kind)?,
            kind => self.of_kind(self.real(), kind.into(), span)?,
        };
        let value = match ty {
            Type::Real(4) => literal.digits.parse::<f32>().map(f64::from),
            _ => literal.digits.parse::<f64>(),
        };
        match value {
            Ok(value) if value.is_finite() => Ok(Expr::scalar(ExprKind::Real(value), ty)),
            _ => self.fail(
                "out-of-range",
                span,
                format!("{} is too large for its kind", literal.digits),
            ),
        }
    }

    fn complex_literal(
        &mut self,
        re: &'a ast::Expr,
        im: &'a ast::Expr,
        span: Span,
    ) -> Checked<Expr> {
        let (re, im) = (self.scalar(re)?, self.scalar(im)?);
        let kind = match common_type(re.ty, im.ty) {
            Some(Type::Real(kind)) => kind,
            Some(Type::Integer(_)) => self.options.real_kind,
            _ => return self.mismatch(span, "two real or integer parts", &re),
        };
        let parts = [re, im].map(|part| part.converted(Type::Real(kind)));
        let value = Expr::intrinsic(Intrinsic::Cmplx, parts, Type::Complex(kind));
        Ok(self.fold_scalar(&value).unwrap_or(value))
    }

    /// Checks that the arrays among these have one shape, as far as that is known. Gives the rank.
    pub(super) fn conformable<'e>(
        &mut self,
        values: impl IntoIterator<Item = &'e Expr>,
        span: Span,
    ) -> Checked<u8> {
        let mut arrays = values.into_iter().filter(|value| value.rank > 0);
        let Some(first) = arrays.next() else { return Ok(0) };
        for other in arrays {
            if other.rank != first.rank {
                let message = format!(
                    "an array of rank {} does not conform with one of rank {}",
                    first.rank, other.rank
                );
                return self.fail("shape-mismatch", span, message);
            }
            for dimension in 0..usize::from(first.rank) {
                if let Some(a) = self.constant_extent(first, dimension)
                    && let Some(b) = self.constant_extent(other, dimension)
                    && a != b
                {
                    let message = format!(
                        "the arrays have {a} and {b} elements along dimension {}",
                        dimension + 1
                    );
                    return self.fail("shape-mismatch", span, message);
                }
            }
        }
        Ok(first.rank)
    }

    pub(super) fn constant_extent(&self, array: &Expr, dimension: usize) -> Option<i64> {
        Some(self.fold_scalar(&self.shapes().extent(array, dimension)?)?.as_integer()?.max(0))
    }
}

pub(super) fn parenthesised(expr: Expr) -> Expr {
    let (ty, rank) = (expr.ty, expr.rank);
    if expr.is_designator() {
        Expr { kind: ExprKind::Value(Box::new(expr)), ty, rank }
    } else {
        expr
    }
}

/// Drops parentheses around an operand, which is read in any case.
pub(super) fn operand(expr: Expr) -> Expr {
    match expr.kind {
        ExprKind::Value(inner) => *inner,
        _ => expr,
    }
}
