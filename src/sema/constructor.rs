//! Array and structure constructors, and implied loops.

use super::argument::Actual;
use super::expr::operand;
use super::types::common_type;
use super::{Analyser, Checked};
use crate::ir::*;
use crate::source::Span;
use crate::syntax::ast;

fn each_value(items: &mut [ListItem], visit: &mut dyn FnMut(&mut Expr)) {
    for item in items {
        match item {
            ListItem::Value(value) => visit(value),
            ListItem::ImpliedDo(_, inner) => each_value(inner, visit),
        }
    }
}

impl<'a> Analyser<'a> {
    pub(super) fn array_constructor(
        &mut self,
        spec: Option<&'a ast::TypeSpec>,
        sources: &'a [ast::Expr],
        span: Span,
    ) -> Checked<Expr> {
        let spec = self.maybe(spec, Self::type_spec)?;
        let mut items = self.constructor_items(sources)?;
        let (ty, length) = match spec {
            Some((ty, Some(Length::Explicit(length)))) => (ty, Some(Box::new(length))),
            Some((ty, _)) => (ty, None),
            None => {
                // The standard wants one type; nvfortran takes the widest.
                let mut widest = None;
                each_value(&mut items, &mut |value| {
                    widest =
                        Some(widest.map_or(value.ty, |ty| common_type(ty, value.ty).unwrap_or(ty)));
                });
                match widest {
                    Some(Type::Class(Some(declared))) => (Type::Derived(declared), None),
                    Some(ty) => (ty, None),
                    None => {
                        return self.fail(
                            "syntax",
                            span,
                            "an empty array constructor needs a type",
                        );
                    }
                }
            }
        };
        let mut outcome = Ok(());
        each_value(&mut items, &mut |value| match self.assignable(value.take(), ty, span) {
            Ok(converted) => *value = converted,
            Err(reported) => outcome = Err(reported),
        });
        outcome.map(|()| Expr {
            kind: ExprKind::ArrayConstructor(items.into(), length),
            ty,
            rank: 1,
        })
    }

    fn constructor_items(&mut self, sources: &'a [ast::Expr]) -> Checked<Vec<ListItem>> {
        self.each(sources, |this, source| match &source.kind {
            ast::ExprKind::ImpliedDo(inner, range) => {
                let bounds = this.range_bounds(range)?;
                this.in_construct(|this| {
                    let index = this.scoped_index(&range.index, None)?;
                    Ok(ListItem::ImpliedDo(
                        Box::new(this.range_of(index, bounds)),
                        this.constructor_items(inner)?,
                    ))
                })
            }
            _ => Ok(ListItem::Value(operand(this.expr(source)?))),
        })
    }

    pub(super) fn range_bounds(
        &mut self,
        range: &'a ast::DoRange,
    ) -> Checked<(Expr, Expr, Option<Expr>)> {
        let (first, last) = (self.scalar_integer(&range.first), self.scalar_integer(&range.last));
        let step = self.maybe(range.step.as_ref(), Self::scalar_integer)?;
        if let Some(source) =
            range.step.as_ref().filter(|_| step.as_ref().and_then(Expr::as_integer) == Some(0))
        {
            return self.fail("out-of-range", source.span, "the step of a loop cannot be zero");
        }
        Ok((first?, last?, step))
    }

    pub(super) fn range_of(
        &self,
        index: VarId,
        (first, last, step): (Expr, Expr, Option<Expr>),
    ) -> Range {
        let ty = self.program[index].ty;
        Range {
            index,
            first: first.converted(ty),
            last: last.converted(ty),
            step: step.map(|step| step.converted(ty)),
        }
    }

    pub(super) fn structure_constructor(
        &mut self,
        derived: TypeId,
        actuals: Vec<Actual>,
        span: Span,
    ) -> Checked<Expr> {
        self.complete_type(derived);
        let mut value = self.blank_record(derived);
        let mut in_order = self.member_paths(derived).into_iter();
        for (position, Actual { keyword, value: given, span, .. }) in
            actuals.into_iter().enumerate()
        {
            let parent = self.program[derived]
                .parent
                .filter(|&parent| position == 0 && given.ty == Type::Derived(parent));
            let path = match (&keyword, parent) {
                (Some(keyword), _) => match self.member_path(derived, &keyword.key) {
                    Some(path) => Some(path),
                    None => return self.no_member(derived, keyword),
                },
                (None, Some(parent))
                    if self
                        .member_paths(parent)
                        .first()
                        .is_none_or(|path| !self.takes(path, &given)) =>
                {
                    in_order.by_ref().take(self.member_paths(parent).len()).for_each(drop);
                    Some(self.program[derived].members[..1].to_vec())
                }
                (None, _) => in_order.next(),
            };
            let Some(path) = path else {
                let message = format!("too many values for type `{}`", self.program[derived].name);
                return self.fail("argument-mismatch", span, message);
            };
            self.set_member(&mut value, &path, given, span)?;
        }
        self.check_complete(&value, span)?;
        Ok(value)
    }

    fn takes(&self, path: &[VarId], value: &Expr) -> bool {
        path.last().is_some_and(|&member| self.is_compatible(self.program[member].ty, value.ty))
    }

    fn blank_record(&self, derived: TypeId) -> Expr {
        let values = vec![None; self.program[derived].members.len()];
        Expr::scalar(ExprKind::StructureConstructor(values), Type::Derived(derived))
    }

    /// The path to each component in the order of a constructor: inherited ones first.
    fn member_paths(&self, derived: TypeId) -> Vec<Vec<VarId>> {
        let DerivedType { parent, members, .. } = &self.program[derived];
        let inherited = parent.iter().flat_map(|&parent| self.member_paths(parent));
        let own = members.iter().skip(parent.iter().len()).map(|&member| vec![member]);
        inherited.map(|path| [&members[..1], &path].concat()).chain(own).collect()
    }

    fn set_member(
        &mut self,
        record: &mut Expr,
        path: &[VarId],
        value: Expr,
        span: Span,
    ) -> Checked<()> {
        let (ExprKind::StructureConstructor(values), Type::Derived(derived), [member, rest @ ..]) =
            (&mut record.kind, record.ty, path)
        else {
            return self.fail("argument-mismatch", span, "this component is given twice");
        };
        let position =
            self.program[derived].members.iter().position(|known| known == member).unwrap_or(0);
        let Variable { ty, shape, indirection, .. } = &self.program[*member];
        let (ty, rank, indirection) = (*ty, shape.rank(), *indirection);
        if let (Type::Derived(parent), false) = (ty, rest.is_empty()) {
            let inner = values[position].get_or_insert_with(|| self.blank_record(parent));
            return self.set_member(inner, rest, value, span);
        }
        if value.rank != rank && value.rank > 0 {
            return self.mismatch(span, &format!("a value of rank {rank}"), &value);
        }
        if let Type::Procedure(actual) = value.ty {
            self.externals.flows.push((actual, *member, span));
        }
        let value = if indirection == Indirection::Pointer { value } else { operand(value) };
        values[position] = Some(self.assignable(value, ty, span)?);
        Ok(())
    }

    fn check_complete(&mut self, record: &Expr, span: Span) -> Checked<()> {
        let (ExprKind::StructureConstructor(values), Type::Derived(derived)) =
            (&record.kind, record.ty)
        else {
            return Ok(());
        };
        let missing = self.program[derived].members.iter().zip(values).find(|(member, value)| {
            let Variable { ty, initial, indirection, .. } = &self.program[**member];
            value.is_none()
                && initial.is_none()
                && *indirection == Indirection::Direct
                && !matches!(ty, Type::Derived(_))
        });
        match missing {
            Some((&member, _)) => {
                let message =
                    format!("the constructor gives no value for `{}`", self.program[member].name);
                self.fail("argument-mismatch", span, message)
            }
            None => Ok(()),
        }
    }
}
