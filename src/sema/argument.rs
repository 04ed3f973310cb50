//! Matching actual arguments to dummies, and choosing among the specifics of a generic.

use super::scope::{Symbol, suggest};
use super::types::{common_type, is_numeric};
use super::{Analyser, Checked, Key};
use crate::diagnostic::Diagnostic;
use crate::ir::*;
use crate::source::Span;
use crate::syntax::ast;

#[derive(Clone)]
pub(super) struct Actual {
    pub keyword: Option<ast::Name>,
    pub value: Expr,
    pub span: Span,
    /// `%val`
    pub by_value: bool,
    /// A BOZ literal, whose type is not its own.
    pub is_bits: bool,
}

impl Actual {
    pub fn new(value: Expr, span: Span) -> Self {
        Self { keyword: None, value, span, by_value: false, is_bits: false }
    }
}

/// Why arguments cannot be put in the order of the dummies.
pub(super) enum Misfit {
    TooMany(usize),
    Unknown(usize),
    Twice(usize),
}

/// For each dummy, the position of its actual.
pub(super) fn arrange(
    count: usize,
    position_of: impl Fn(&str) -> Option<usize>,
    actuals: &[Actual],
) -> Result<Vec<Option<usize>>, Misfit> {
    let mut order = vec![None; count];
    for (given, actual) in actuals.iter().enumerate() {
        let position = match &actual.keyword {
            Some(keyword) => position_of(&keyword.key).ok_or(Misfit::Unknown(given))?,
            None => given,
        };
        if order.get_mut(position).ok_or(Misfit::TooMany(given))?.replace(given).is_some() {
            return Err(Misfit::Twice(given));
        }
    }
    Ok(order)
}

/// What counts against a specific of a generic. The one with the least in all is chosen.
mod cost {
    pub const ELEMENTAL: u32 = 1;
    pub const LOOSE_TYPE: u32 = 2;
    pub const NEAR_SPACE: u32 = 4;
    pub const CONVERTED: u32 = 32;
    pub const WRONG_SPACE: u32 = 1024;
}

impl<'a> Analyser<'a> {
    pub(super) fn actuals(
        &mut self,
        arguments: impl IntoIterator<Item = &'a ast::Argument>,
    ) -> Checked<Vec<Actual>> {
        self.each(arguments, |this, ast::Argument { keyword, value }| {
            let (source, by_value) = match &value.kind {
                ast::ExprKind::Apply(base, inner) => match (&base.kind, &inner[..]) {
                    (ast::ExprKind::Name(name), [only]) if name.key.starts_with('%') => {
                        (&only.value, name.key == "%val")
                    }
                    _ => (value, false),
                },
                _ => (value, false),
            };
            let is_bits = matches!(source.kind, ast::ExprKind::Boz(_));
            Ok(Actual {
                keyword: keyword.as_deref().cloned(),
                value: this.actual(source)?,
                span: value.span,
                by_value,
                is_bits,
            })
        })
    }

    fn arrange_for(
        &self,
        procedure: ProcId,
        actuals: &[Actual],
    ) -> Result<Vec<Option<usize>>, Misfit> {
        let dummies = &self.program[procedure].dummies;
        let position_of = |key: &str| {
            dummies.iter().position(|&dummy| self.program[dummy].name.eq_ignore_ascii_case(key))
        };
        arrange(dummies.len(), position_of, actuals)
    }

    pub(super) fn misfit<T>(
        &mut self,
        misfit: Misfit,
        name: &str,
        keywords: &[&str],
        actuals: &[Actual],
    ) -> Checked<T> {
        let (Misfit::TooMany(given) | Misfit::Unknown(given) | Misfit::Twice(given)) = misfit;
        let keyword = actuals[given].keyword.as_ref().map_or("", |keyword| &keyword.key);
        let message = match misfit {
            Misfit::TooMany(_) => format!(
                "`{name}` takes {} arguments but is given {}",
                keywords.len(),
                actuals.len()
            ),
            Misfit::Unknown(_) => format!("`{name}` has no argument named `{keyword}`"),
            Misfit::Twice(_) => format!("an argument of `{name}` is given twice"),
        };
        let diagnostic = Diagnostic::error("argument-mismatch", actuals[given].span, message);
        self.report(suggest(diagnostic, keyword, keywords.iter().copied()))
    }

    /// The arguments in the order of the dummies. Without an explicit interface, whose dummies the
    /// caller cannot see, types and ranks may differ as they do in old programs.
    pub(super) fn arguments(
        &mut self,
        procedure: ProcId,
        actuals: Vec<Actual>,
        is_explicit: bool,
        span: Span,
    ) -> Checked<Vec<Option<Expr>>> {
        let order = match self.arrange_for(procedure, &actuals) {
            Ok(order) => order,
            Err(misfit) => {
                let Procedure { name, dummies, .. } = &self.program[procedure];
                let keys: Vec<_> =
                    dummies.iter().map(|&dummy| self.program[dummy].name.to_lowercase()).collect();
                let keys: Vec<_> = keys.iter().map(String::as_str).collect();
                return self.misfit(misfit, &name.clone(), &keys, &actuals);
            }
        };
        let mut actuals: Vec<_> = actuals.into_iter().map(Some).collect();
        let arguments = self.each(order.into_iter().enumerate(), |this, (position, given)| {
            let dummy = this.program[procedure].dummies[position];
            match given.and_then(|given| actuals[given].take()) {
                Some(actual) => this.argument(procedure, dummy, actual, is_explicit),
                None if this.program[dummy].attributes.optional => Ok(None),
                None => {
                    let (callee, dummy) =
                        (&this.program[procedure].name, &this.program[dummy].name);
                    this.fail(
                        "argument-mismatch",
                        span,
                        format!("`{callee}` is given no argument for `{dummy}`"),
                    )
                }
            }
        })?;
        if self.program[procedure].elemental {
            self.conformable(arguments.iter().flatten(), span)?;
        }
        Ok(arguments)
    }

    fn argument(
        &mut self,
        procedure: ProcId,
        id: VarId,
        actual: Actual,
        is_explicit: bool,
    ) -> Checked<Option<Expr>> {
        let Actual { value, span, .. } = actual;
        let dummy = &self.program[id];
        let (ty, rank) = (dummy.ty, dummy.shape.rank());
        match value.ty {
            _ if value.kind == ExprKind::Null => {
                return Ok((dummy.indirection != Indirection::Direct
                    || !dummy.attributes.optional)
                    .then_some(Expr { ty, rank, ..value }));
            }
            Type::Procedure(actual) => {
                self.externals.flows.push((actual, id, span));
                return Ok(Some(value));
            }
            _ if self.unchecked.contains(&id) || self.is_inferred(procedure) => {
                return Ok(Some(value));
            }
            _ if self.is_convertible(procedure, dummy, &value) => {
                return Ok(Some(value.converted(ty)));
            }
            _ => {}
        }
        let is_sequence = matches!(dummy.shape, Shape::Explicit(_))
            && (value.rank > 0
                || value.ty == Type::Character
                || matches!(value.kind, ExprKind::Element(..)));
        let rank_fits = value.rank == rank
            || is_sequence
            || dummy.shape == Shape::AnyRank
            || self.program[procedure].elemental;
        let needs_descriptor = dummy.indirection == Indirection::Allocatable
            || dummy.indirection == Indirection::Pointer
                && dummy.attributes.intent != Some(Intent::In);
        let is_changed = matches!(dummy.attributes.intent, Some(Intent::Out | Intent::InOut));
        let is_constant =
            value.root().is_none_or(|root| self.program[root].storage == Storage::Constant);
        let complaint = if !self.is_compatible(ty, value.ty) || !rank_fits {
            let (wanted, found) =
                (self.describe(&self.program.reference(id)), self.describe(&value));
            format!("is {wanted} but is given {found}")
        } else if needs_descriptor
            && value.is_designator()
            && self.indirection(&value) != dummy.indirection
        {
            format!(
                "must be given {}",
                if dummy.indirection == Indirection::Pointer {
                    "a pointer"
                } else {
                    "an allocatable"
                }
            )
        } else if is_explicit
            && is_changed
            && is_constant
            && !matches!(value.kind, ExprKind::Call(_))
        {
            "may be changed, so it must be given a variable".into()
        } else {
            return Ok(Some(value));
        };
        let message =
            format!("argument `{}` of `{}` {complaint}", dummy.name, self.program[procedure].name);
        let is_plain = matches!(dummy.shape, Shape::Scalar | Shape::Explicit(_))
            && dummy.indirection == Indirection::Direct;
        if is_explicit || !is_plain || matches!(ty, Type::Procedure(_)) {
            let mut diagnostic = Diagnostic::error("argument-mismatch", span, message);
            diagnostic.related.push((dummy.span, "the dummy argument is declared here".into()));
            return self.report(diagnostic);
        }
        self.warn("argument-mismatch", span, message);
        // The dummy would read past a narrower value, so only the number itself can be meant.
        let is_narrow = is_constant
            && is_numeric(value.ty)
            && self.type_layout(value.ty) < self.type_layout(ty);
        Ok(Some(match rank {
            0 if is_narrow && is_numeric(ty) && value.rank == 0 => value.converted(ty),
            0 => self.first_element(value),
            _ => value,
        }))
    }

    /// What an array stands for when a scalar dummy takes it.
    fn first_element(&self, array: Expr) -> Expr {
        if !array.is_whole_array() {
            return array;
        }
        let indices = (0..array.rank.into())
            .map(|dimension| self.shapes().lower(&array, dimension))
            .collect();
        array.element(indices)
    }

    /// Library procedures take scalar inputs of any kind.
    fn is_convertible(&self, procedure: ProcId, dummy: &Variable, value: &Expr) -> bool {
        self.program[self.program[procedure].module].kind == ModuleKind::Library
            && (dummy.attributes.value || dummy.attributes.intent == Some(Intent::In))
            && dummy.shape == Shape::Scalar
            && value.rank == 0
            && std::mem::discriminant(&dummy.ty) == std::mem::discriminant(&value.ty)
            && common_type(dummy.ty, value.ty).is_some()
    }

    /// How badly a specific of a generic fits; `None` if it does not.
    pub(super) fn mismatch_cost(&self, procedure: ProcId, actuals: &[Actual]) -> Option<u32> {
        let Procedure { dummies, elemental, target, .. } = &self.program[procedure];
        let order = self.arrange_for(procedure, actuals).ok()?;
        let is_misplaced = match target {
            Target::Device => !self.in_device_code(),
            Target::Host => self.in_cuda_procedure(),
            _ => false,
        };
        let mut total =
            u32::from(*elemental) * cost::ELEMENTAL + u32::from(is_misplaced) * cost::WRONG_SPACE;
        for (&id, given) in dummies.iter().zip(order) {
            let dummy = &self.program[id];
            let Some(value) = given.map(|given| &actuals[given].value) else {
                dummy.attributes.optional.then_some(())?;
                continue;
            };
            total += self.space_cost(dummy, value);
            if self.unchecked.contains(&id) || value.kind == ExprKind::Null && value.ty == Type::Any
            {
                total += cost::LOOSE_TYPE;
                continue;
            }
            let takes_elements = dummy.ty == Type::Any && matches!(dummy.shape, Shape::Explicit(_));
            (value.rank == dummy.shape.rank()
                || dummy.shape == Shape::AnyRank
                || *elemental
                || takes_elements)
                .then_some(())?;
            (dummy.indirection != Indirection::Allocatable
                || self.indirection(value) == dummy.indirection)
                .then_some(())?;
            total += match (dummy.ty, value.ty) {
                (Type::Procedure(wanted), Type::Procedure(given)) => {
                    let result =
                        |id: ProcId| self.program[id].result.map(|result| self.program[result].ty);
                    if result(wanted) == result(given) { 0 } else { cost::CONVERTED }
                }
                (Type::Any | Type::Class(None), _) => cost::LOOSE_TYPE,
                (wanted, given) if self.is_compatible(wanted, given) => 0,
                _ => self.is_convertible(procedure, dummy, value).then_some(cost::CONVERTED)?,
            };
        }
        Some(total)
    }

    fn space_cost(&self, dummy: &Variable, value: &Expr) -> u32 {
        use Space::*;
        if dummy.attributes.value || self.in_device_code() {
            return 0;
        }
        match (dummy.space, self.space(value)) {
            (Host | Pinned, Host | Pinned) | (Managed, Managed) => 0,
            (Device | Constant | Texture, Device | Constant | Texture) => 0,
            (Device, Managed) => cost::NEAR_SPACE,
            (Host, Managed) => 2 * cost::NEAR_SPACE,
            _ => cost::WRONG_SPACE,
        }
    }

    /// The specific of a generic interface that fits these arguments best.
    pub(super) fn resolve_generic(
        &mut self,
        key: &Key,
        actuals: &[Actual],
    ) -> Checked<Option<ProcId>> {
        for generic in self.generics(key) {
            let mut best = None;
            for (scope, name) in &generic.specifics {
                let specific =
                    self.within(*scope, |this| match this.lookup_specific(&name.key)? {
                        Some(Symbol::Procedure(procedure)) => Ok(procedure),
                        _ => this.interface_named(name),
                    })?;
                self.declare_heading(specific)?;
                if let Some(cost) = self.mismatch_cost(specific, actuals)
                    && best.is_none_or(|(least, _)| cost < least)
                {
                    best = Some((cost, specific));
                }
            }
            // An intrinsic of the same name is better than a specific for another memory space.
            if let Some((cost, specific)) = best
                && (cost < cost::WRONG_SPACE || !self.is_intrinsic(key))
            {
                return Ok(Some(specific));
            }
        }
        Ok(None)
    }
}
