//! Names, subscripts, substrings and members.

use super::scope::Symbol;
use super::types::record_type;
use super::{Analyser, Checked};
use crate::ir::*;
use crate::source::Span;
use crate::syntax::ast::{self, ExprKind as Syntax};

const WARP_SIZE: i64 = 32;

/// The name that a designator starts from.
pub(super) fn root_name(source: &ast::Expr) -> Option<&ast::Name> {
    match &source.kind {
        Syntax::Name(name) => Some(name),
        Syntax::Apply(base, _) | Syntax::Member(base, _) => root_name(base),
        _ => None,
    }
}

fn geometry(key: &str) -> Option<Geometry> {
    match key {
        "threadidx" => Some(Geometry::ThreadIdx),
        "blockidx" => Some(Geometry::BlockIdx),
        "blockdim" => Some(Geometry::BlockDim),
        "griddim" => Some(Geometry::GridDim),
        _ => None,
    }
}

pub(super) fn is_substring(arguments: &[ast::Argument]) -> bool {
    matches!(arguments, [ast::Argument { value: ast::Expr { kind: Syntax::Range { .. }, .. }, .. }])
}

impl<'a> Analyser<'a> {
    pub(super) fn name(&mut self, name: &ast::Name) -> Checked<Expr> {
        if self.here().cuda && self.in_device_code() && self.find(&name.key).is_none() {
            if name.key == "warpsize" {
                return Ok(Expr::integer(WARP_SIZE));
            } else if let Some(geometry) = geometry(&name.key) {
                let dim3 = self.type_named(&ast::Name::new("dim3", name.span))?;
                let axes = (0..3).map(|axis| {
                    Some(Expr::scalar(ExprKind::Geometry(geometry, axis), Type::INTEGER))
                });
                return Ok(Expr::scalar(
                    ExprKind::StructureConstructor(axes.collect()),
                    Type::Derived(dim3),
                ));
            }
        }
        // nvfortran calls CUDA's functions without parentheses too.
        if self.here().cuda
            && name.key.starts_with("cuda")
            && let symbol @ Some(Symbol::Procedure(_) | Symbol::Generic(_)) =
                self.lookup(&name.key)?
        {
            return self.function_reference(name, symbol, &[], name.span);
        }
        let variable = self.variable(name)?;
        self.note_pointee(variable);
        Ok(self.program.reference(variable))
    }

    /// `base(arguments)`
    pub(super) fn apply(
        &mut self,
        base: &'a ast::Expr,
        arguments: &'a [ast::Argument],
        span: Span,
    ) -> Checked<Expr> {
        let data = match &base.kind {
            Syntax::Name(name) => {
                let symbol = self.lookup(&name.key)?;
                let is_data = |variable: &Variable| {
                    variable.shape != Shape::Scalar
                        || variable.ty == Type::Character && is_substring(arguments)
                };
                match symbol {
                    Some(Symbol::Variable(variable)) if is_data(&self.program[variable]) => {
                        self.note_pointee(variable);
                        self.program.reference(variable)
                    }
                    None if is_substring(arguments) => self.name(name)?,
                    _ => return self.function_reference(name, symbol, arguments, span),
                }
            }
            Syntax::Member(record, name) => {
                let record = self.expr(record)?;
                if self.is_procedure_member(&record, name) {
                    let actuals = self.actuals(arguments)?;
                    let call = self.member_call(record, name, actuals)?;
                    return self.function_result(call, span);
                }
                self.select(record, name)?
            }
            _ => self.expr(base)?,
        };
        self.subscripted(data, arguments, span)
    }

    fn subscripted(
        &mut self,
        data: Expr,
        arguments: &'a [ast::Argument],
        span: Span,
    ) -> Checked<Expr> {
        let whole = data.whole().map(|whole| &self.program[whole]);
        let (name, rank) =
            whole.map_or((Name::default(), 0), |whole| (whole.name.clone(), whole.shape.rank()));
        if rank == 0 && data.ty == Type::Character && is_substring(arguments) {
            return self.substring(data, &arguments[0].value);
        } else if rank == 0 {
            let subject = if name.is_empty() { "this".into() } else { format!("`{name}`") };
            return self.fail("not-an-array", span, format!("{subject} is not an array"));
        } else if arguments.len() != usize::from(rank) {
            let message =
                format!("`{name}` has rank {rank} but is given {} subscripts", arguments.len());
            return self.fail("shape-mismatch", span, message);
        }
        let subscripts = self.each(arguments, |this, argument| this.subscript(&argument.value))?;
        let ranked = |subscript: &&Subscript| !matches!(subscript, Subscript::Index(index) if index.rank == 0);
        let (own, outer) = (
            subscripts.iter().filter(ranked).count() as u8,
            data.parent().map_or(0, |record| record.rank),
        );
        let ty = data.ty;
        if own > 0 && outer > 0 {
            return self.fail(
                "shape-mismatch",
                span,
                "only one part of a designator may be an array",
            );
        } else if own > 0 {
            return Ok(Expr {
                kind: ExprKind::Section(Box::new(data), subscripts.into()),
                ty,
                rank: own,
            });
        }
        // `collect` would reuse the subscripts' room, which is three times what these need.
        let mut indices = Vec::with_capacity(subscripts.len());
        indices.extend(subscripts.into_iter().filter_map(|subscript| match subscript {
            Subscript::Index(index) => Some(index),
            Subscript::Range { .. } => None,
        }));
        Ok(Expr { kind: ExprKind::Element(Box::new(data), indices), ty, rank: outer })
    }

    fn subscript(&mut self, source: &'a ast::Expr) -> Checked<Subscript> {
        if let Syntax::Range { first, last, step } = &source.kind {
            let [first, last, step] =
                [first, last, step].map(|bound| self.maybe(bound.as_deref(), Self::scalar_integer));
            return Ok(Subscript::Range { first: first?, last: last?, step: step? });
        }
        match self.integers(source)? {
            index if index.rank > 1 => self.mismatch(source.span, "a scalar or a vector", &index),
            index => Ok(Subscript::Index(index)),
        }
    }

    fn substring(&mut self, text: Expr, range: &'a ast::Expr) -> Checked<Expr> {
        let Subscript::Range { first, last, step: None } = self.subscript(range)? else {
            return self.fail("syntax", range.span, "a substring has no step");
        };
        let rank = text.rank;
        let kind = ExprKind::Substring(Box::new(text), first.map(Box::new), last.map(Box::new));
        Ok(Expr { kind, ty: Type::Character, rank })
    }

    /// `base%name`
    pub(super) fn member(&mut self, base: &'a ast::Expr, name: &ast::Name) -> Checked<Expr> {
        if let Syntax::Name(variable) = &base.kind
            && let Some(geometry) = geometry(&variable.key)
            && let Some(axis) = ["x", "y", "z"].iter().position(|axis| name.key == *axis)
            && self.here().cuda
            && self.in_device_code()
            && self.find(&variable.key).is_none()
        {
            return Ok(Expr::scalar(ExprKind::Geometry(geometry, axis as u8), Type::INTEGER));
        }
        let record = self.expr(base)?;
        self.select(record, name)
    }

    fn select(&mut self, record: Expr, name: &ast::Name) -> Checked<Expr> {
        let rank = record.rank;
        match (record_type(record.ty), record.ty, name.key.as_str()) {
            (Some(derived), ..) => {
                self.complete_type(derived);
                let Some(path) = self.member_path(derived, &name.key) else {
                    return self.no_member(derived, name);
                };
                Ok(path
                    .into_iter()
                    .fold(record, |record, member| self.program.member(record, member)))
            }
            (_, Type::Complex(kind), "re" | "im") => {
                let part = if name.key == "re" { Part::Real } else { Part::Imaginary };
                Ok(Expr {
                    kind: ExprKind::ComplexPart(Box::new(record), part),
                    ty: Type::Real(kind),
                    rank,
                })
            }
            (_, _, "kind" | "len") => self.intrinsic_function(
                name,
                &name.key,
                vec![super::argument::Actual::new(record, name.span)],
            ),
            _ => self.mismatch(
                name.span,
                &format!("a record with a member `{}`", name.text),
                &record,
            ),
        }
    }

    fn is_procedure_member(&mut self, record: &Expr, name: &ast::Name) -> bool {
        let Some(derived) = record_type(record.ty) else { return false };
        self.complete_type(derived);
        match self.member_path(derived, &name.key).and_then(|path| path.last().copied()) {
            Some(member) => matches!(self.program[member].ty, Type::Procedure(_)),
            None => true,
        }
    }

    /// A designator that a statement may change.
    pub(super) fn definable(&mut self, source: &'a ast::Expr) -> Checked<Expr> {
        let target = self.expr(source)?;
        self.check_definable(&target, source.span)?;
        Ok(target)
    }

    pub(super) fn check_definable(&mut self, target: &Expr, span: Span) -> Checked<()> {
        let Some(root) = target.root() else {
            return self.fail(
                "not-a-variable",
                span,
                "only a variable can be changed, and this is a value",
            );
        };
        let Variable { name, storage, attributes, .. } = &self.program[root];
        let through_pointer =
            self.parts(target).any(|part| part.indirection == Indirection::Pointer);
        if *storage == Storage::Constant {
            self.fail(
                "not-a-variable",
                span,
                format!("`{name}` is a constant and cannot be changed"),
            )
        } else if attributes.intent == Some(Intent::In) && !attributes.value && !through_pointer {
            self.fail(
                "not-a-variable",
                span,
                format!("`{name}` is `intent(in)` and cannot be changed"),
            )
        } else {
            Ok(())
        }
    }

    /// The variable and the members along a designator, last first.
    pub(super) fn parts<'e>(&'e self, designator: &'e Expr) -> impl Iterator<Item = &'e Variable> {
        let steps = std::iter::successors(Some(designator), |part| part.parent());
        steps.filter_map(Expr::whole).map(|variable| &self.program[variable])
    }

    pub(super) fn indirection(&self, designator: &Expr) -> Indirection {
        designator.whole().map_or(Indirection::Direct, |whole| self.program[whole].indirection)
    }

    /// Where the data lies in CUDA Fortran's terms.
    pub(super) fn space(&self, expr: &Expr) -> Space {
        let is_inside = |data: &Expr| data.root() == expr.root();
        if expr.is_designator() && self.body.device_data.iter().any(is_inside) {
            return Space::Device;
        }
        self.parts(expr)
            .map(|part| part.space)
            .find(|&space| space != Space::Host)
            .unwrap_or(Space::Host)
    }
}
