//! Allocation, pointer assignment and Cray pointers.

use super::scope::{ScopeId, Symbol};
use super::{Analyser, Checked, Reported};
use crate::ir::*;
use crate::source::Span;
use crate::syntax::ast::{self, ExprKind as Syntax};

/// A Cray pointee, which is a pointer that each statement aims anew.
#[derive(Clone, Copy)]
pub(super) struct Pointee<'a> {
    pub scope: ScopeId,
    pub pointer: &'a ast::Name,
    pub shape: Option<&'a ast::ArraySpec>,
}

fn option<'a>(options: &'a [(ast::Name, ast::Expr)], key: &str) -> Option<&'a ast::Expr> {
    options.iter().find(|(name, _)| name.key == key).map(|(_, value)| value)
}

impl<'a> Analyser<'a> {
    /// A designator, less the bounds that may follow it.
    fn with_bounds(&mut self, source: &'a ast::Expr) -> Checked<(Expr, &'a [ast::Argument])> {
        match &source.kind {
            Syntax::Apply(base, bounds) => Ok((self.expr(base)?, bounds)),
            _ => Ok((self.expr(source)?, &[])),
        }
    }

    fn given_bounds(
        &mut self,
        object: &Expr,
        sources: &'a [ast::Argument],
    ) -> Checked<Vec<Bounds>> {
        if let Some(first) = sources.first().filter(|_| sources.len() != usize::from(object.rank)) {
            let message = format!(
                "{} has rank {} but is given {} bounds",
                self.quoted(object),
                object.rank,
                sources.len()
            );
            return self.fail("shape-mismatch", first.value.span, message);
        }
        self.each(sources, |this, source| match &source.value.kind {
            Syntax::Range { first: Some(lower), last, step: None } => Ok(Bounds {
                lower: this.scalar_integer(lower)?,
                upper: this.maybe(last.as_deref(), Self::scalar_integer)?,
            }),
            _ => Ok(Bounds {
                lower: Expr::integer(1),
                upper: Some(this.scalar_integer(&source.value)?),
            }),
        })
    }

    fn quoted(&self, object: &Expr) -> String {
        object.whole().map_or("this".into(), |whole| format!("`{}`", self.program[whole].name))
    }

    fn check_allocatable(&mut self, object: &Expr, span: Span) -> Checked<()> {
        if self.indirection(object) == Indirection::Direct {
            return self.fail(
                "type-mismatch",
                span,
                format!("{} is neither allocatable nor a pointer", self.quoted(object)),
            );
        }
        Ok(())
    }

    /// Checks the keywords, and gives `stat` and `errmsg`.
    fn status_options(
        &mut self,
        options: &'a [(ast::Name, ast::Expr)],
        others: &[&str],
    ) -> Checked<(Option<Expr>, Option<Expr>)> {
        if let Some((name, _)) = options.iter().find(|(name, _)| {
            !["stat", "errmsg"].iter().chain(others).any(|known| name.key == *known)
        }) {
            return self.fail(
                "unknown-specifier",
                name.span,
                format!("`{}` is not an option of this statement", name.text),
            );
        }
        let status = self
            .maybe(option(options, "stat"), |this, source| this.result_of(source, Type::INTEGER))?;
        Ok((
            status,
            self.maybe(option(options, "errmsg"), |this, source| {
                this.result_of(source, Type::Character)
            })?,
        ))
    }

    /// A scalar variable that receives a value of this type, in any kind.
    pub(super) fn result_of(&mut self, source: &'a ast::Expr, ty: Type) -> Checked<Expr> {
        let variable = self.definable(source)?;
        if variable.rank > 0 || std::mem::discriminant(&variable.ty) != std::mem::discriminant(&ty)
        {
            return self.mismatch(
                source.span,
                &format!("a scalar {} variable", self.type_name(ty)),
                &variable,
            );
        }
        Ok(variable)
    }

    pub(super) fn allocate(
        &mut self,
        spec: Option<&'a ast::TypeSpec>,
        objects: &'a [ast::Expr],
        options: &'a [(ast::Name, ast::Expr)],
        after: &mut Block,
    ) -> Checked<StmtKind> {
        let (status, message) =
            self.status_options(options, &["source", "mold", "pinned", "stream"])?;
        let [source, mold] =
            ["source", "mold"].map(|key| self.maybe(option(options, key), Self::expr));
        let (mut source, mold) = (source?.map(super::expr::operand), mold?);
        self.maybe(option(options, "stream"), Self::scalar_integer)?;
        if let Some(pinned) = option(options, "pinned") {
            let target = self.result_of(pinned, Type::LOGICAL)?;
            let value = Expr::logical(true).converted(target.ty);
            after.push(Stmt::new(StmtKind::Assign { target, value }, pinned.span));
        }
        let (dynamic_type, length) = self.maybe(spec, Self::type_spec)?.unzip();
        let objects = self.each(objects, |this, given| {
            let (object, bounds) = this.with_bounds(given)?;
            this.check_allocatable(&object, given.span)?;
            let bounds = this.given_bounds(&object, bounds)?;
            let model = source.as_ref().or(mold.as_ref());
            if bounds.iter().any(|bounds| bounds.upper.is_none())
                || bounds.is_empty() && object.rank != model.map_or(0, |model| model.rank)
            {
                return this.fail(
                    "shape-mismatch",
                    given.span,
                    format!("{} needs bounds", this.quoted(&object)),
                );
            }
            if dynamic_type.is_some_and(|ty| !this.is_compatible(object.ty, ty)) {
                return this.mismatch(
                    given.span,
                    "an object of the type that the statement names",
                    &object,
                );
            }
            if let Some(value) = &mut source {
                *value = this.assignable(value.take(), object.ty, given.span)?;
            }
            Ok((object, bounds))
        })?;
        let length = match length.flatten() {
            Some(Length::Explicit(length)) => Some(length),
            _ => None,
        };
        let dynamic_type = dynamic_type
            .filter(|_| objects.iter().any(|(object, _)| matches!(object.ty, Type::Class(_))));
        Ok(StmtKind::Allocate(Box::new(Allocate {
            objects,
            dynamic_type,
            length,
            source,
            mold,
            status,
            message,
        })))
    }

    pub(super) fn deallocate(
        &mut self,
        objects: &'a [ast::Expr],
        options: &'a [(ast::Name, ast::Expr)],
    ) -> Checked<StmtKind> {
        let (status, message) = self.status_options(options, &[])?;
        let objects = self.each(objects, |this, source| {
            let object = this.expr(source)?;
            this.check_allocatable(&object, source.span).map(|()| object)
        })?;
        Ok(StmtKind::Deallocate { objects, status, message })
    }

    fn check_pointer(&mut self, pointer: &Expr, span: Span) -> Checked<()> {
        if self.indirection(pointer) != Indirection::Pointer {
            return self.fail(
                "type-mismatch",
                span,
                format!("{} is not a pointer", self.quoted(pointer)),
            );
        }
        Ok(())
    }

    pub(super) fn nullify(&mut self, source: &'a ast::Expr) -> Checked<Stmt> {
        let pointer = self.expr(source)?;
        self.check_pointer(&pointer, source.span)?;
        let target = Expr { kind: ExprKind::Null, ty: pointer.ty, rank: pointer.rank };
        Ok(Stmt::new(StmtKind::PointerAssign { pointer, bounds: Vec::new(), target }, source.span))
    }

    pub(super) fn pointer_assignment(
        &mut self,
        left: &'a ast::Expr,
        right: &'a ast::Expr,
    ) -> Checked<StmtKind> {
        let (pointer, bounds) = self.with_bounds(left)?;
        self.check_pointer(&pointer, left.span)?;
        if let (Type::Procedure(_), Syntax::Name(name)) = (pointer.ty, &right.kind)
            && self.find(&name.key).is_none()
            && self.is_intrinsic(&name.key)
        {
            self.define(&name.key, Symbol::Intrinsic(name.key.clone()));
        }
        let (bounds, mut target) = (self.given_bounds(&pointer, bounds)?, self.actual(right)?);
        let remaps = bounds.iter().any(|bounds| bounds.upper.is_some());
        if target.kind == ExprKind::Null {
            (target.ty, target.rank) = (pointer.ty, pointer.rank);
        } else if !self.is_compatible(pointer.ty, target.ty)
            || target.rank != pointer.rank && !remaps
        {
            return self.mismatch(right.span, &self.describe(&pointer), &target);
        } else if let (Type::Procedure(actual), Some(whole)) = (target.ty, pointer.whole()) {
            self.externals.flows.push((actual, whole, right.span));
        } else if !target.is_designator() && !matches!(target.kind, ExprKind::Call(_)) {
            return self.fail(
                "not-a-variable",
                right.span,
                "a pointer's target must be a variable or a pointer function",
            );
        }
        Ok(StmtKind::PointerAssign { pointer, bounds, target })
    }

    /// `pointer => target` in a declaration.
    pub(super) fn initial_target(
        &mut self,
        variable: VarId,
        target: Expr,
        span: Span,
    ) -> Checked<()> {
        if let ExprKind::Procedure(procedure) = target.kind {
            self.externals.flows.push((procedure, variable, span));
            self.program[variable].initial = Some(target);
            return Ok(());
        } else if self.program[variable].storage == Storage::Component {
            if !target
                .root()
                .is_some_and(|root| matches!(self.program[root].owner, Owner::Module(_)))
            {
                return self.unsupported(
                    span,
                    "a pointer component whose initial target is not in a module",
                );
            }
            self.program[variable].initial = Some(target);
            return Ok(());
        }
        let pointer = self.program.reference(variable);
        self.run_once(Stmt::new(
            StmtKind::PointerAssign { pointer, bounds: Vec::new(), target },
            span,
        ))
    }

    pub(super) fn note_pointee(&mut self, variable: VarId) {
        if self.pointees.contains_key(&variable) && !self.body.pointees.contains(&variable) {
            self.body.pointees.push(variable);
        }
    }

    /// Points a pointee at the address that its Cray pointer holds now.
    pub(super) fn aim(&mut self, variable: VarId, span: Span) -> Checked<Stmt> {
        let Pointee { scope, pointer, shape } = *self.pointees.get(&variable).ok_or(Reported)?;
        self.within(scope, |this| {
            let mut arguments =
                vec![Some(this.program.reference(variable)), Some(this.name(pointer)?)];
            if let Some(ast::ArraySpec::Dimensions(dimensions)) = shape {
                arguments.extend(this.bounds(dimensions)?.into_iter().flat_map(|bounds| {
                    [Some(bounds.lower), bounds.upper.or(Some(Expr::integer(i32::MAX.into())))]
                }));
            }
            Ok(Stmt::new(StmtKind::IntrinsicCall(Intrinsic::PointAt, arguments), span))
        })
    }
}
