//! Intrinsic and defined operators.

use smol_str::format_smolstr;

use super::argument::Actual;
use super::expr::{operand, parenthesised};
use super::types::{common_type, is_numeric, truth};
use super::{Analyser, Checked, Key};
use crate::ir::*;
use crate::source::Span;
use crate::syntax::ast::{self, BinaryOp as Syntax};

fn translate(op: Syntax) -> (BinaryOp, &'static str) {
    match op {
        Syntax::Add => (BinaryOp::Add, "+"),
        Syntax::Subtract => (BinaryOp::Subtract, "-"),
        Syntax::Multiply => (BinaryOp::Multiply, "*"),
        Syntax::Divide => (BinaryOp::Divide, "/"),
        Syntax::Power => (BinaryOp::Power, "**"),
        Syntax::Concat => (BinaryOp::Concat, "//"),
        Syntax::Equal => (BinaryOp::Equal, "=="),
        Syntax::NotEqual => (BinaryOp::NotEqual, "/="),
        Syntax::Less => (BinaryOp::Less, "<"),
        Syntax::LessEqual => (BinaryOp::LessEqual, "<="),
        Syntax::Greater => (BinaryOp::Greater, ">"),
        Syntax::GreaterEqual => (BinaryOp::GreaterEqual, ">="),
        Syntax::And => (BinaryOp::And, ".and."),
        Syntax::Or => (BinaryOp::Or, ".or."),
        Syntax::Eqv => (BinaryOp::Equal, ".eqv."),
        Syntax::Neqv => (BinaryOp::NotEqual, ".neqv."),
    }
}

fn is_standard(op: Syntax, ty: Type) -> bool {
    use Syntax::*;
    match op {
        Add | Subtract | Multiply | Divide | Power => is_numeric(ty),
        Concat => ty == Type::Character,
        Equal | NotEqual => is_numeric(ty) || ty == Type::Character,
        Less | LessEqual | Greater | GreaterEqual => {
            matches!(ty, Type::Integer(_) | Type::Real(_) | Type::Character)
        }
        And | Or | Eqv | Neqv => matches!(ty, Type::Logical(_)),
    }
}

/// An intrinsic operation in the type `ty`.
pub(super) fn operation(op: BinaryOp, left: Expr, right: Expr, ty: Type) -> Expr {
    let keeps_exponent = op == BinaryOp::Power
        && matches!(right.ty, Type::Integer(_))
        && !matches!(ty, Type::Integer(_));
    let right = if keeps_exponent { operand(right) } else { operand(right).converted(ty) };
    Expr::binary(op, operand(left).converted(ty), right)
}

/// What nvfortran makes of logicals compared with `==`, and of integers under logical operators.
fn tolerated(op: Syntax, left: Expr, right: Expr) -> Option<Expr> {
    use Syntax::*;
    match (op, common_type(left.ty, right.ty)) {
        (Equal | NotEqual, Some(ty @ Type::Logical(_))) => {
            Some(operation(translate(op).0, left, right, ty))
        }
        (And | Or | Neqv, Some(ty @ Type::Integer(_))) => {
            let bitwise = match op {
                And => Intrinsic::Iand,
                Or => Intrinsic::Ior,
                _ => Intrinsic::Ieor,
            };
            Some(Expr::intrinsic(bitwise, [left.converted(ty), right.converted(ty)], ty))
        }
        (And | Or | Eqv | Neqv | Equal | NotEqual, None) => {
            let [left, right] = [left, right].map(|side| match side.ty {
                Type::Integer(_) => Some(truth(side)),
                Type::Logical(_) => Some(side),
                _ => None,
            });
            Some(operation(translate(op).0, left?, right?, Type::LOGICAL))
        }
        _ => None,
    }
}

impl<'a> Analyser<'a> {
    pub(super) fn unary(
        &mut self,
        op: ast::UnaryOp,
        source: &'a ast::Expr,
        span: Span,
    ) -> Checked<Expr> {
        if op == ast::UnaryOp::Negate
            && let Some(least) = self.least_integer(source)?
        {
            return Ok(least);
        }
        let value = self.expr(source)?;
        let (ty, rank) = (value.ty, value.rank);
        let applied =
            |op, value| Expr { kind: ExprKind::Unary(op, Box::new(operand(value))), ty, rank };
        let symbol = match (op, &value.kind) {
            (ast::UnaryOp::Plus, _) if is_numeric(ty) => return Ok(parenthesised(value)),
            (ast::UnaryOp::Negate, ExprKind::Integer(n)) => {
                return Ok(Expr::integer_of(n.wrapping_neg(), ty));
            }
            (ast::UnaryOp::Negate, ExprKind::Real(x)) => {
                return Ok(Expr::scalar(ExprKind::Real(-x), ty));
            }
            (ast::UnaryOp::Negate, _) if is_numeric(ty) => {
                return Ok(applied(UnaryOp::Negate, value));
            }
            (ast::UnaryOp::Not, _) if matches!(ty, Type::Logical(_)) => {
                return Ok(applied(UnaryOp::Not, value));
            }
            (ast::UnaryOp::Plus, _) => "+",
            (ast::UnaryOp::Negate, _) => "-",
            (ast::UnaryOp::Not, _) => ".not.",
        };
        let actuals = [Actual::new(value, span)];
        match self.defined_operator(symbol, &actuals, span)? {
            Some(call) => Ok(call),
            None if matches!(ty, Type::Integer(_)) => {
                Ok(Expr::intrinsic(Intrinsic::Not, actuals.map(|a| a.value), ty))
            }
            None => self.no_operator(symbol, &actuals, span),
        }
    }

    pub(super) fn binary(
        &mut self,
        op: Syntax,
        left: &'a ast::Expr,
        right: &'a ast::Expr,
        span: Span,
    ) -> Checked<Expr> {
        let (left, right) = (self.expr(left), self.expr(right));
        let (left, right) = (left?, right?);
        let (operator, symbol) = translate(op);
        let ty = common_type(left.ty, right.ty).filter(|&ty| is_standard(op, ty));
        let ranks_agree = left.rank == right.rank || left.rank.min(right.rank) == 0;
        if let Some(ty) = ty.filter(|_| ranks_agree) {
            self.conformable([&left, &right], span)?;
            return Ok(operation(operator, left, right, ty));
        }
        let actuals = [left, right].map(|value| Actual::new(value, span));
        if let Some(call) = self.defined_operator(symbol, &actuals, span)? {
            return Ok(call);
        }
        self.conformable(actuals.iter().map(|actual| &actual.value), span)?;
        match tolerated(op, actuals[0].value.clone(), actuals[1].value.clone()) {
            Some(value) => Ok(value),
            None => self.no_operator(symbol, &actuals, span),
        }
    }

    /// `.name.`
    pub(super) fn named_operator(
        &mut self,
        name: &ast::Name,
        operands: &[&'a ast::Expr],
    ) -> Checked<Expr> {
        let actuals =
            self.each(operands, |this, source| Ok(Actual::new(this.expr(source)?, source.span)))?;
        let symbol = format!(".{}.", name.key);
        match self.defined_operator(&symbol, &actuals, name.span)? {
            Some(call) => Ok(call),
            None => self.no_operator(&symbol, &actuals, name.span),
        }
    }

    fn no_operator(&mut self, symbol: &str, actuals: &[Actual], span: Span) -> Checked<Expr> {
        if self.is_incomplete() {
            return Err(super::Reported);
        }
        let operands =
            itertools::join(actuals.iter().map(|actual| self.describe(&actual.value)), " and ");
        self.fail("type-mismatch", span, format!("`{symbol}` is not defined for {operands}"))
    }

    fn defined_operator(
        &mut self,
        symbol: &str,
        actuals: &[Actual],
        span: Span,
    ) -> Checked<Option<Expr>> {
        let call = self.defined(&format_smolstr!("operator({symbol})"), actuals, span)?;
        self.maybe(call, |this, call| this.function_result(call, span))
    }

    /// The call that a generic interface or a generic binding gives for these operands.
    pub(super) fn defined(
        &mut self,
        key: &Key,
        actuals: &[Actual],
        span: Span,
    ) -> Checked<Option<Call>> {
        if let Some(procedure) = self.resolve_generic(key, actuals)? {
            return self.direct_call(procedure, actuals.to_vec(), span).map(Some);
        }
        for (position, object) in actuals.iter().enumerate() {
            for binding in self.bindings(object.value.ty, key) {
                self.declare_heading(binding.procedure)?;
                if self.pass_position(binding.procedure, &binding.pass) == Some(position)
                    && self.mismatch_cost(binding.procedure, actuals).is_some()
                {
                    return self
                        .bound_call(object.value.clone(), binding, actuals.to_vec(), span)
                        .map(Some);
                }
            }
        }
        Ok(None)
    }
}
