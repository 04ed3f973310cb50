//! From all that is said about a name to a variable or a procedure.

use std::rc::Rc;

use super::allocation::Pointee;
use super::constant::constant_bounds;
use super::scope::{ScopeId, ScopeKind, Symbol};
use super::{Analyser, Checked, Reported};
use crate::ir::*;
use crate::source::Comments;
use crate::syntax::ast::{self, Attribute, Declaration};

/// The declarations of one name, as written.
#[derive(Clone)]
pub(super) struct Draft<'a> {
    pub name: ast::Name,
    pub scope: ScopeId,
    pub state: State,
    pub role: Role,
    pub comments: Option<&'a Comments>,
    pub ty: Option<&'a ast::TypeSpec>,
    pub shape: Option<&'a ast::ArraySpec>,
    length: Option<&'a ast::Length>,
    initial: Option<&'a ast::Initial>,
    attributes: Attributes,
    indirection: Indirection,
    space: Space,
    is_constant: bool,
    is_saved: bool,
    pub is_external: bool,
    is_intrinsic: bool,
    pub is_unchecked: bool,
    pub is_cray_pointer: bool,
    /// For a Cray pointee, its pointer.
    pub cray_pointer: Option<&'a ast::Name>,
    /// For an enumerator, the draft of the one before it.
    pub enumerator: Option<Option<usize>>,
    /// Its interface body.
    pub interface: Option<ProcId>,
}

#[derive(Clone)]
pub(super) enum State {
    Waiting,
    Resolving,
    Resolved(Symbol),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Local,
    Dummy,
    Result,
    /// A dummy of another entry point, which this one must not use.
    OtherDummy,
    Component(TypeId),
}

impl<'a> Draft<'a> {
    pub fn new(name: ast::Name, scope: ScopeId) -> Self {
        Self {
            name,
            scope,
            state: State::Waiting,
            role: Role::Local,
            comments: None,
            ty: None,
            shape: None,
            length: None,
            initial: None,
            attributes: Attributes::default(),
            indirection: Indirection::Direct,
            space: Space::Host,
            is_constant: false,
            is_saved: false,
            is_external: false,
            is_intrinsic: false,
            is_unchecked: false,
            is_cray_pointer: false,
            cray_pointer: None,
            enumerator: None,
            interface: None,
        }
    }

    pub fn add(&mut self, entity: &'a ast::Entity, attributes: &'a [Attribute]) {
        for attribute in attributes {
            match attribute {
                Attribute::Allocatable => self.indirection = Indirection::Allocatable,
                Attribute::Pointer => self.indirection = Indirection::Pointer,
                Attribute::Contiguous => self.attributes.contiguous = true,
                Attribute::Optional => self.attributes.optional = true,
                Attribute::Target => self.attributes.target = true,
                Attribute::Value => self.attributes.value = true,
                Attribute::Volatile => self.attributes.volatile = true,
                Attribute::Intent(ast::Intent::In) => self.attributes.intent = Some(Intent::In),
                Attribute::Intent(ast::Intent::Out) => self.attributes.intent = Some(Intent::Out),
                Attribute::Intent(ast::Intent::InOut) => {
                    self.attributes.intent = Some(Intent::InOut)
                }
                Attribute::Dimension(shape) => self.shape = Some(shape),
                Attribute::External => self.is_external = true,
                Attribute::Intrinsic => self.is_intrinsic = true,
                Attribute::Parameter => self.is_constant = true,
                Attribute::Save => self.is_saved = true,
                Attribute::Device => self.space = Space::Device,
                Attribute::Managed => self.space = Space::Managed,
                Attribute::Constant => self.space = Space::Constant,
                Attribute::Shared => self.space = Space::Shared,
                Attribute::Pinned => self.space = Space::Pinned,
                Attribute::Texture => self.space = Space::Texture,
                Attribute::Asynchronous | Attribute::Automatic | Attribute::Bind(_) => {}
                Attribute::Private | Attribute::Protected | Attribute::Public => {}
                Attribute::Pass(_)
                | Attribute::NoPass
                | Attribute::Deferred
                | Attribute::NonOverridable => {}
            }
        }
        self.shape = entity.shape.as_ref().or(self.shape);
        self.length = entity.length.as_ref().or(self.length);
        self.initial = entity.initial.as_deref().or(self.initial);
    }

    fn is_procedure(&self) -> bool {
        let is_declared = self.ty.is_some_and(|ty| matches!(ty.kind, ast::TypeKind::Procedure(_)));
        self.is_external || self.interface.is_some() || is_declared
    }
}

impl<'a> Analyser<'a> {
    pub(super) fn resolve_draft(&mut self, id: usize) -> Checked<Symbol> {
        let draft = &mut self.names.drafts[id];
        match &draft.state {
            State::Resolved(Symbol::Failed) => return Err(Reported),
            State::Resolved(symbol) => return Ok(symbol.clone()),
            State::Resolving => {
                let name = draft.name.clone();
                let message = format!("the declaration of `{}` depends on itself", name.text);
                return self.fail("circular-declaration", name.span, message);
            }
            State::Waiting => draft.state = State::Resolving,
        }
        let draft = draft.clone();
        let symbol = self.within(draft.scope, |this| this.symbol_of(id, &draft));
        self.names.drafts[id].state = State::Resolved(symbol.clone().unwrap_or(Symbol::Failed));
        symbol
    }

    fn symbol_of(&mut self, id: usize, draft: &Draft<'a>) -> Checked<Symbol> {
        if draft.is_intrinsic {
            return Ok(Symbol::Intrinsic(draft.name.key.clone()));
        }
        if draft.is_procedure()
            && draft.role == Role::Local
            && draft.indirection == Indirection::Direct
        {
            return self.external_symbol(draft);
        }
        let variable = self.new_variable(draft)?;
        // The initial value may ask about the variable itself, as in `huge(x)`.
        self.names.drafts[id].state = State::Resolved(Symbol::Variable(variable));
        self.initialise(variable, draft)?;
        if !matches!(draft.role, Role::Dummy | Role::Result) {
            self.here_mut().variables.push(variable);
        }
        Ok(Symbol::Variable(variable))
    }

    fn external_symbol(&mut self, draft: &Draft<'a>) -> Checked<Symbol> {
        let name = draft.name.text.clone();
        match (draft.interface, draft.ty.map(|ty| &ty.kind)) {
            (Some(interface), _) => Ok(Symbol::Procedure(interface)),
            (_, Some(ast::TypeKind::Procedure(ast::ProcedureInterface::Named(interface)))) => {
                let interface = self.interface_named(interface)?;
                self.declare_heading(interface)?;
                let kind = ProcedureKind::Foreign(super::external::default_symbol(&draft.name.key));
                let Procedure { dummies, result, elemental, pure, .. } =
                    self.program[interface].clone();
                let id = self.new_procedure(&draft.name, kind);
                self.program[id] =
                    Procedure { dummies, result, elemental, pure, ..self.program[id].clone() };
                Ok(Symbol::Procedure(id))
            }
            _ => Ok(Symbol::External(name, self.declared_result(draft)?)),
        }
    }

    /// A stand-in for the result of a procedure that is declared only by its type.
    fn declared_result(&mut self, draft: &Draft<'a>) -> Checked<Option<VarId>> {
        let ty = match draft.ty.map(|ty| &ty.kind) {
            Some(ast::TypeKind::Procedure(ast::ProcedureInterface::Returns(ty))) => Some(&**ty),
            Some(ast::TypeKind::Procedure(_)) => None,
            _ => draft.ty,
        };
        let result =
            Draft { ty, length: draft.length, ..Draft::new(draft.name.clone(), draft.scope) };
        self.maybe(ty, |this, _| this.new_variable(&result))
    }

    fn draft_type(&mut self, draft: &Draft<'a>) -> Checked<(Type, Option<Length>)> {
        if let Some(interface) = draft.interface {
            self.program[interface].kind = ProcedureKind::Interface;
            return Ok((Type::Procedure(interface), None));
        }
        if draft.is_external {
            let result = self.declared_result(draft)?;
            return Ok((Type::Procedure(self.implicit_interface(&draft.name, result)), None));
        }
        let (ty, length) = match draft.ty {
            _ if draft.is_cray_pointer => (Type::Integer(8), None),
            _ if draft.enumerator.is_some() => (Type::INTEGER, None),
            Some(spec) if matches!(draft.role, Role::Component(_)) => {
                self.shallow_type_spec(spec)?
            }
            Some(spec) => self.type_spec(spec)?,
            None => self.implicit_type(&draft.name)?,
        };
        match (ty, draft.length) {
            (Type::Character, Some(length)) => Ok((ty, Some(self.length(length)?))),
            (_, Some(ast::Length::Explicit(bytes))) => {
                let kind = self.constant_integer(bytes)?
                    / if matches!(ty, Type::Complex(_)) { 2 } else { 1 };
                Ok((self.of_kind(ty, kind, bytes.span)?, None))
            }
            _ => Ok((ty, length)),
        }
    }

    pub(super) fn new_variable(&mut self, draft: &Draft<'a>) -> Checked<VarId> {
        let (ty, length) = self.draft_type(draft)?;
        let name = &draft.name;
        let mut variable = Variable::new(name.text.clone(), ty, self.here().owner, name.span);
        variable.comments = draft.comments.cloned().unwrap_or_default();
        variable.length = length;
        variable.indirection = draft.indirection;
        variable.space = draft.space;
        variable.attributes = draft.attributes;
        let is_unbound = draft.role == Role::OtherDummy
            && (draft.shape.is_some() || matches!(ty, Type::Procedure(_) | Type::Class(_)));
        if is_unbound || draft.cray_pointer.is_some() {
            variable.indirection = Indirection::Pointer;
        }
        variable.shape = self.shape(draft, variable.indirection)?;
        variable.storage = self.storage(draft, &variable);
        match draft.role {
            Role::Component(derived) => variable.owner = Owner::Type(derived),
            Role::OtherDummy => {
                variable.attributes = Attributes::default();
                variable.length = variable.length.map(|_| Length::Explicit(Expr::integer(0)));
            }
            Role::Dummy => {
                let in_kernel =
                    self.procedure().is_some_and(|p| self.program[p].target == Target::Global);
                if in_kernel && variable.space == Space::Host && !variable.attributes.value {
                    variable.space = Space::Device;
                }
            }
            Role::Local if draft.attributes.intent.is_some() || draft.attributes.optional => {
                let message =
                    format!("`{}` is declared like a dummy argument but is not one", name.text);
                return self.fail("invalid-declaration", name.span, message);
            }
            Role::Local | Role::Result => {}
        }
        let id = self.program.variables.alloc(variable);
        if draft.is_unchecked {
            self.unchecked.insert(id);
        }
        if let Some(pointer) = draft.cray_pointer {
            self.pointees.insert(id, Pointee { scope: self.scope, pointer, shape: draft.shape });
        }
        Ok(id)
    }

    fn storage(&self, draft: &Draft, variable: &Variable) -> Storage {
        let scope = self.here();
        let is_main = self.procedure().is_some() && self.procedure() == self.program.main;
        let mut is_automatic = false;
        variable.operands(&mut |bound, _| {
            is_automatic |= self.program.constant_integer(bound).is_none()
        });
        let is_saved =
            draft.is_saved || scope.save_all && !is_automatic && variable.space != Space::Shared;
        match draft.role {
            Role::Component(_) => Storage::Component,
            Role::Dummy => Storage::Dummy,
            Role::Result | Role::OtherDummy => Storage::Local,
            Role::Local if draft.is_constant => Storage::Constant,
            Role::Local if scope.kind == ScopeKind::Module || draft.initial.is_some() => {
                Storage::Static
            }
            Role::Local if is_saved && !(is_main && scope.kind == ScopeKind::Procedure) => {
                Storage::Static
            }
            Role::Local => Storage::Local,
        }
    }

    fn shape(&mut self, draft: &Draft<'a>, indirection: Indirection) -> Checked<Shape> {
        let dimensions = match draft.shape {
            None => return Ok(Shape::Scalar),
            Some(ast::ArraySpec::AnyRank)
                if indirection != Indirection::Direct
                    && self.here().kind == ScopeKind::Procedure =>
            {
                return self
                    .unsupported(draft.name.span, "an allocatable or a pointer of assumed rank");
            }
            Some(ast::ArraySpec::AnyRank) => return Ok(Shape::AnyRank),
            Some(ast::ArraySpec::Dimensions(dimensions)) => dimensions,
        };
        let (text, span) = (&draft.name.text, &draft.name.span);
        let is_open = |dimension: &ast::Dimension| matches!(dimension.upper, ast::Upper::Open);
        let is_deferred = dimensions.iter().all(is_open);
        if dimensions.len() > 15 {
            return self.fail(
                "invalid-declaration",
                *span,
                format!("`{text}` has more than 15 dimensions"),
            );
        }
        if indirection != Indirection::Direct {
            if !is_deferred && indirection == draft.indirection {
                let message =
                    format!("`{text}` is allocatable or a pointer, so each dimension must be `:`");
                return self.fail("invalid-declaration", *span, message);
            }
            return Ok(Shape::Deferred(dimensions.len() as u8));
        }
        let bounds = self.bounds(dimensions)?;
        if is_deferred && draft.role == Role::Dummy {
            return Ok(Shape::Assumed(bounds.into_iter().map(|bounds| bounds.lower).collect()));
        }
        let may_end_open = draft.role == Role::Dummy || draft.space == Space::Shared;
        let sized = &bounds[..bounds.len() - usize::from(may_end_open)];
        if dimensions.iter().any(is_open)
            || !draft.is_constant && sized.iter().any(|b| b.upper.is_none())
        {
            let message =
                format!("`{text}` needs explicit bounds, or to be allocatable or a pointer");
            return self.fail("invalid-declaration", *span, message);
        }
        Ok(Shape::Explicit(bounds))
    }

    pub(super) fn bounds(&mut self, dimensions: &'a [ast::Dimension]) -> Checked<Vec<Bounds>> {
        self.each(dimensions, |this, ast::Dimension { lower, upper }| {
            let lower =
                this.maybe(lower.as_ref(), Self::specification)?.unwrap_or(Expr::integer(1));
            let upper = match upper {
                ast::Upper::Explicit(upper) => Some(this.specification(upper)?),
                ast::Upper::Open | ast::Upper::Star => None,
            };
            Ok(Bounds { lower, upper })
        })
    }

    /// A bound or a length. If it is constant, `Program::constant_integer` gives its value.
    pub(super) fn specification(&mut self, source: &'a ast::Expr) -> Checked<Expr> {
        let expr = self.scalar_integer(source)?;
        if self.program.constant_integer(&expr).is_some() {
            return Ok(expr);
        }
        Ok(self.fold_scalar(&expr).unwrap_or(expr))
    }

    pub(super) fn initialise(&mut self, variable: VarId, draft: &Draft<'a>) -> Checked<()> {
        let ty = self.program[variable].ty;
        let (value, span) = match (draft.initial, draft.enumerator) {
            (Some(ast::Initial::Value(value)), _) => (self.expr_for(value, ty)?, value.span),
            (Some(ast::Initial::Target(target)), _) => {
                let value = self.actual(target)?;
                if value.kind != ExprKind::Null {
                    return self.initial_target(variable, value, target.span);
                }
                self.program[variable].initial = Some(Expr { ty, ..value });
                return Ok(());
            }
            (None, Some(None)) => (Expr::integer(0), draft.name.span),
            (None, Some(Some(previous))) => {
                let Symbol::Variable(previous) = self.resolve_draft(previous)? else {
                    return Err(Reported);
                };
                let previous = self.program.reference(previous);
                (self.fold_scalar(&previous).ok_or(Reported)?.offset(1), draft.name.span)
            }
            (None, None) if draft.is_constant => {
                let message = format!("the constant `{}` has no value", draft.name.text);
                return self.fail("invalid-declaration", draft.name.span, message);
            }
            (Some(ast::Initial::Data(_)) | None, _) => return Ok(()),
        };
        let value = self.assignable(value, ty, span)?;
        let mut constant = self.constant(&value, span)?;
        let declared = &mut self.program[variable];
        if let Shape::Explicit(bounds) = &mut declared.shape {
            for (Bounds { lower, upper }, &extent) in bounds.iter_mut().zip(&constant.shape) {
                upper.get_or_insert_with(|| lower.clone().offset(extent as i64 - 1));
            }
        }
        if declared.length == Some(Length::Assumed) {
            let length = self.shapes().length(constant.items.first().unwrap_or(&value));
            self.program[variable].length =
                Some(Length::Explicit(length.unwrap_or(Expr::integer(0))));
        }
        let extents = constant_bounds(&self.program, variable)
            .map(|b| b.iter().map(|b| b.1).collect::<Vec<_>>());
        let Some(extents) =
            extents.filter(|extents| constant.shape.is_empty() || *extents == constant.shape)
        else {
            let message =
                format!("the initial value of `{}` does not have its shape", draft.name.text);
            return self.fail("shape-mismatch", span, message);
        };
        constant
            .items
            .iter_mut()
            .for_each(|item| super::constant::fit(&self.program, item, variable));
        self.program[variable].initial = {
            let folded = constant.to_expr(ty);
            Some(if self.reads_well(&value, &folded) { value } else { folded })
        };
        if draft.is_constant {
            self.values.insert(variable, Rc::new(constant.broadcast(extents)));
        }
        Ok(())
    }

    /// Whether a constant expression can stay as written, for any back end to evaluate ahead.
    fn reads_well(&self, formula: &Expr, value: &Expr) -> bool {
        is_plain_arithmetic(&self.program, formula, &mut { LONGEST_FORMULA })
            && self.program.constant_integer(formula) == value.as_integer()
    }

    /// Resolves all that the current scope declares. Gives its `!$acc declare` clauses.
    pub(super) fn complete_scope(&mut self) -> Vec<DataClause> {
        for position in 0..self.here().drafts.len() {
            let _ = self.resolve_draft(self.here().drafts[position]);
        }
        for position in 0..self.here().types.len() {
            let derived = self.representative(self.here().types[position]);
            self.complete_type(derived);
        }
        let _ = self.associate_storage();
        let _ = self.data_statements();
        let mut declares = Vec::new();
        for (_, declaration) in self.here().later.clone() {
            if let Declaration::AccDeclare(clauses) = declaration {
                declares
                    .extend(self.clauses(clauses).map(|clauses| clauses.data).unwrap_or_default());
            }
        }
        declares
    }
}

/// The most operations, those behind named constants included, that an initial value keeps.
const LONGEST_FORMULA: usize = 64;

/// Whether a formula has only the four operations, and few enough of them.
fn is_plain_arithmetic(program: &Program, value: &Expr, budget: &mut usize) -> bool {
    use BinaryOp::*;
    !value.any(&mut |expr| {
        *budget = budget.saturating_sub(1);
        let is_plain = *budget > 0
            && match expr.kind {
                ExprKind::Variable(constant) => program[constant]
                    .initial
                    .as_ref()
                    .is_some_and(|value| is_plain_arithmetic(program, value, budget)),
                ExprKind::Integer(_)
                | ExprKind::Real(_)
                | ExprKind::Unary(..)
                | ExprKind::Convert(_) => true,
                ExprKind::Binary(op, ..) => matches!(op, Add | Subtract | Multiply | Divide),
                _ => false,
            };
        !is_plain || expr.rank > 0 || !matches!(expr.ty, Type::Integer(_) | Type::Real(_))
    })
}
