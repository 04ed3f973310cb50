//! SELECT CASE, SELECT TYPE and SELECT RANK.

use std::cmp::Reverse;

use super::scope::Symbol;
use super::types::{common_type, record_type};
use super::{Analyser, Checked};
use crate::ir::*;
use crate::source::Span;
use crate::syntax::ast::{self, ExprKind as Syntax};

impl<'a> Analyser<'a> {
    pub(super) fn select_case(
        &mut self,
        name: Option<&ast::Name>,
        selector: &'a ast::Expr,
        sources: &'a [ast::Case],
        span: Span,
    ) -> Checked<StmtKind> {
        let selector = super::expr::operand(self.scalar(selector)?);
        if !matches!(selector.ty, Type::Integer(_) | Type::Logical(_) | Type::Character) {
            return self.mismatch(span, "an integer, a logical or a character", &selector);
        }
        let ty = selector.ty;
        let value = |this: &mut Self, source: &'a ast::Expr| {
            let value = this.scalar(source)?;
            if common_type(ty, value.ty)
                .is_none_or(|common| std::mem::discriminant(&common) != std::mem::discriminant(&ty))
            {
                return this.mismatch(source.span, &this.type_name(ty), &value);
            }
            let folded = this.constant(&value, source.span)?.to_expr(value.ty);
            Ok(if matches!(value.kind, ExprKind::Variable(_)) && value.ty == ty {
                value
            } else {
                folded.converted(ty)
            })
        };
        self.named(name, span, |this| {
            let cases = this.each(sources, |this, case| {
                let values = this.each(&case.values, |this, source| match &source.kind {
                    Syntax::Range { first, last, .. } => Ok(CaseValue::Between(
                        this.maybe(first.as_deref(), value)?,
                        this.maybe(last.as_deref(), value)?,
                    )),
                    _ => value(this, source).map(CaseValue::One),
                });
                let body = this.block(&case.body);
                Ok((values?, body))
            })?;
            Ok(choice(selector, cases))
        })
    }

    pub(super) fn select_type(
        &mut self,
        name: Option<&ast::Name>,
        alias: Option<&'a ast::Name>,
        source: &'a ast::Expr,
        arms: &'a [ast::TypeArm],
        span: Span,
    ) -> Checked<StmtKind> {
        let selector = self.expr(source)?;
        let alias = alias.or(super::designator::root_name(source));
        if let Some(alias) = alias
            && selector.whole().is_some_and(|whole| self.program[whole].shape == Shape::AnyRank)
        {
            return self.named(name, span, |this| this.select_rank(alias, selector, arms));
        }
        let Some(alias) = alias.filter(|_| matches!(selector.ty, Type::Class(_))) else {
            return self.mismatch(source.span, "a polymorphic variable", &selector);
        };
        self.named(name, span, |this| {
            let mut arms = this.each(arms, |this, arm| {
                let guard = match &arm.guard {
                    ast::TypeGuard::TypeIs(spec) => TypeGuard::Is(this.type_spec(spec)?.0),
                    ast::TypeGuard::ClassIs(name) => {
                        TypeGuard::Extends(Type::Class(Some(this.type_named(name)?)))
                    }
                    ast::TypeGuard::Default => TypeGuard::Default,
                    ast::TypeGuard::Rank(_) => {
                        return this.mismatch(source.span, "a variable of assumed rank", &selector);
                    }
                };
                let ty = if let TypeGuard::Is(ty) | TypeGuard::Extends(ty) = guard {
                    ty
                } else {
                    selector.ty
                };
                record_type(ty).into_iter().for_each(|derived| this.complete_type(derived));
                if !this.is_compatible(selector.ty, ty) {
                    let message = format!(
                        "a {} is never a {}",
                        this.type_name(selector.ty),
                        this.type_name(ty)
                    );
                    return this.fail("type-mismatch", arm.span, message);
                }
                this.in_construct(|this| {
                    let variable =
                        this.alias(&alias.text, &Expr { ty, ..selector.clone() }, arm.span);
                    this.define(&alias.key, Symbol::Variable(variable));
                    Ok(TypeArm { guard, alias: variable, body: this.block(&arm.body) })
                })
            })?;
            arms.sort_by_key(|arm| match arm.guard {
                TypeGuard::Is(_) => Reverse(usize::MAX),
                TypeGuard::Extends(ty) => Reverse(
                    std::iter::successors(record_type(ty), |&ty| this.program[ty].parent).count(),
                ),
                TypeGuard::Default => Reverse(0),
            });
            Ok(StmtKind::SelectType { selector, arms })
        })
    }

    /// A choice on `rank(selector)`, in each arm of which the alias is a section of that rank.
    fn select_rank(
        &mut self,
        alias: &ast::Name,
        selector: Expr,
        arms: &'a [ast::TypeArm],
    ) -> Checked<StmtKind> {
        let arms = self.each(arms, |this, arm| {
            let rank = match &arm.guard {
                ast::TypeGuard::Rank(ast::Expr { kind: Syntax::Star, .. }) => {
                    return this.unsupported(arm.span, "`rank (*)`");
                }
                ast::TypeGuard::Rank(rank) => Some(this.constant_integer(rank)?),
                ast::TypeGuard::Default => None,
                _ => {
                    return this.fail(
                        "misplaced-statement",
                        arm.span,
                        "`select rank` takes ranks, not types",
                    );
                }
            };
            let body = this.in_construct(|this| {
                let Some(rank) = rank else {
                    this.here_mut().symbols.extend(
                        selector.root().map(|whole| (alias.key.clone(), Symbol::Variable(whole))),
                    );
                    return Ok(this.block(&arm.body));
                };
                if !(0..=15).contains(&rank) {
                    return this.fail("out-of-range", arm.span, "a rank is from 0 to 15");
                }
                let all =
                    vec![Subscript::Range { first: None, last: None, step: None }; rank as usize];
                let kind = ExprKind::Section(Box::new(selector.clone()), all.into());
                let section = Expr { kind, ty: selector.ty, rank: rank as u8 };
                let variable = this.alias(&alias.text, &section, arm.span);
                this.define(&alias.key, Symbol::Variable(variable));
                let kind = StmtKind::Associate {
                    aliases: vec![(variable, section)],
                    body: this.block(&arm.body),
                };
                Ok(vec![Stmt::new(kind, arm.span)])
            })?;
            Ok((rank.map(|rank| CaseValue::One(Expr::integer(rank))).into_iter().collect(), body))
        })?;
        Ok(choice(Expr::intrinsic(Intrinsic::Rank, [selector], Type::INTEGER), arms))
    }
}

/// The case without values is the default.
fn choice(selector: Expr, mut cases: Vec<(Vec<CaseValue>, Block)>) -> StmtKind {
    let default =
        cases.extract_if(.., |(values, _)| values.is_empty()).flat_map(|(_, body)| body).collect();
    StmtKind::Select { selector, cases, default }
}
