//! The first pass: what the declarations of a scope say about each name.

use std::rc::Rc;

use super::Analyser;
use super::declare::{Draft, Role};
use super::scope::{Generic, Symbol};
use crate::ir::*;
use crate::source::{Comments, Span};
use crate::syntax::ast::{self, Attribute, Declaration};

/// Adds the comments of a line that has no place of its own.
pub(super) fn join(comments: &mut Comments, more: &Comments) {
    comments.above.extend(more.above.iter().flatten().chain(&more.beside).cloned().map(Some));
}

impl<'a> Analyser<'a> {
    /// Takes in the declarations of a body. Gives the other statements, and the comments of
    /// declarations that have no variable or type to stay with.
    pub(super) fn collect(&mut self, body: &'a [ast::Stmt]) -> (Vec<&'a ast::Stmt>, Comments) {
        let (mut rest, mut loose) = (Vec::new(), Comments::default());
        for statement in body {
            match &statement.kind {
                ast::StmtKind::Declare(declaration) => {
                    if !self.collect_declaration(declaration, statement) {
                        join(&mut loose, &statement.comments);
                    }
                }
                _ => {
                    self.collect_executable(statement);
                    rest.push(statement);
                }
            }
        }
        (rest, loose)
    }

    /// DATA may stand inside a construct, and is still a declaration of the scope around it. So is
    /// a CALL of a dummy that nothing else declares.
    fn collect_executable(&mut self, statement: &'a ast::Stmt) {
        let mut inner_scope_ends = ast::LineId::default();
        ast::each_statement([statement], &mut |inner| match &inner.kind {
            ast::StmtKind::Block { .. } => inner_scope_ends = inner_scope_ends.max(inner.last),
            ast::StmtKind::Declare(declaration)
                if inner.first > inner_scope_ends
                    && matches!(**declaration, Declaration::Data(_)) =>
            {
                self.here_mut().later.push((inner.span, declaration));
            }
            ast::StmtKind::Call { procedure, .. } => {
                if let ast::ExprKind::Name(name) = &procedure.kind
                    && self.implicit_rule(&name.key).is_none()
                    && let Some(draft) = self.own_draft(&name.key)
                    && draft.role == Role::Dummy
                    && draft.ty.is_none()
                    && draft.interface.is_none()
                {
                    draft.is_external = true;
                }
            }
            _ => {}
        });
    }

    /// Declares by the implicit rules the variables that a module only mentions, since its users
    /// may name them before anything in the module does.
    pub(super) fn collect_mentioned(&mut self, body: &'a [ast::Stmt]) {
        fn data_names<'a>(objects: &'a [ast::Expr], names: &mut Vec<&'a ast::Name>) {
            for object in objects {
                match &object.kind {
                    ast::ExprKind::ImpliedDo(inner, _) => data_names(inner, names),
                    _ => names.extend(super::designator::root_name(object)),
                }
            }
        }
        let mut names = Vec::new();
        for statement in body {
            let ast::StmtKind::Declare(declaration) = &statement.kind else { continue };
            match &**declaration {
                Declaration::Access { names: listed, .. } => {
                    names.extend(listed.iter().filter(|name| !name.key.contains('(')))
                }
                Declaration::Namelist(groups) => {
                    names.extend(groups.iter().flat_map(|(_, members)| members))
                }
                Declaration::Data(sets) => {
                    sets.iter().for_each(|set| data_names(&set.objects, &mut names))
                }
                _ => {}
            }
        }
        for name in names {
            if self.implicit_rule(&name.key).is_some()
                && !self.is_incomplete()
                && self.find(&name.key).is_none()
            {
                self.draft(name);
            }
        }
    }

    /// The draft of a name in the current scope, new if need be.
    pub(super) fn draft(&mut self, name: &ast::Name) -> usize {
        let known = match self.here().symbols.get(&name.key) {
            Some(Symbol::Generic(generic)) => generic.shadowed.as_ref(),
            other => other,
        };
        if let Some(&Symbol::Draft(draft)) = known
            && self.names.drafts[draft].scope == self.scope
        {
            return draft;
        }
        let draft = self.names.drafts.len();
        self.names.drafts.push(Draft::new(name.clone(), self.scope));
        self.here_mut().drafts.push(draft);
        self.define(&name.key, Symbol::Draft(draft));
        draft
    }

    pub(super) fn draft_mut(&mut self, name: &ast::Name) -> &mut Draft<'a> {
        let draft = self.draft(name);
        &mut self.names.drafts[draft]
    }

    /// Says whether the statement's comments found a place.
    fn collect_declaration(
        &mut self,
        declaration: &'a Declaration,
        statement: &'a ast::Stmt,
    ) -> bool {
        let span = statement.span;
        match declaration {
            Declaration::Use(used) => self.collect_use(used),
            Declaration::Import(_) => {}
            Declaration::ImplicitNone => self.here_mut().implicit_none = true,
            Declaration::Implicit(rules) => {
                let rules = rules
                    .iter()
                    .flat_map(|(ty, ranges)| ranges.iter().map(move |range| (ty, *range)));
                self.here_mut().implicit.extend(rules);
            }
            Declaration::Variables { ty, attributes, entities } => {
                for entity in entities {
                    self.collect_entity(entity, attributes);
                    let draft = self.draft_mut(&entity.name);
                    let first = std::mem::replace(&mut draft.name, entity.name.clone()).span;
                    if draft.ty.replace(ty).is_some() {
                        self.duplicate(&entity.name, first);
                    }
                }
                if entities.iter().any(has_data) {
                    self.here_mut().later.push((span, declaration));
                }
                if let Some(first) = entities.first() {
                    self.draft_mut(&first.name).comments = Some(&statement.comments);
                    return true;
                }
            }
            Declaration::Attributes { attributes, entities, .. } => {
                let is_hint = |attribute| {
                    matches!(attribute, &Attribute::Volatile | &Attribute::Asynchronous)
                };
                for entity in entities {
                    // These two may be given to a variable of another scope.
                    if !attributes.first().is_some_and(is_hint)
                        || self.here().symbols.contains_key(&entity.name.key)
                            && matches!(self.here().symbols[&entity.name.key], Symbol::Draft(d) if self.names.drafts[d].scope == self.scope)
                    {
                        self.collect_entity(entity, attributes);
                    }
                }
            }
            Declaration::SaveAll => self.here_mut().save_all = true,
            Declaration::Access { public, names } if names.is_empty() => {
                self.here_mut().private_by_default = !public;
            }
            Declaration::Access { public, names } => {
                self.here_mut()
                    .is_public
                    .extend(names.iter().map(|name| (name.key.clone(), *public)));
            }
            Declaration::Common(blocks) => {
                for entity in blocks.iter().flat_map(|(_, entities)| entities) {
                    self.collect_entity(entity, &[]);
                }
                self.here_mut().later.push((span, declaration));
            }
            Declaration::Equivalence(sets) => {
                for name in sets.iter().flatten().filter_map(super::designator::root_name) {
                    self.draft(name);
                }
                self.here_mut().later.push((span, declaration));
            }
            Declaration::Data(_) | Declaration::AccDeclare(_) => {
                self.here_mut().later.push((span, declaration))
            }
            Declaration::Namelist(groups) => {
                groups.iter().for_each(|(name, members)| self.collect_namelist(name, members))
            }
            Declaration::CrayPointers(pairs) => {
                for (pointer, pointee) in pairs {
                    self.draft_mut(pointer).is_cray_pointer = true;
                    self.collect_entity(pointee, &[]);
                    self.draft_mut(&pointee.name).cray_pointer = Some(pointer);
                }
            }
            Declaration::Enum(enumerators) => {
                let mut previous = None;
                for ast::Commented { item, comments } in enumerators {
                    self.collect_entity(item, &[Attribute::Parameter]);
                    let draft = self.draft(&item.name);
                    self.names.drafts[draft].enumerator = Some(previous.replace(draft));
                    self.names.drafts[draft].comments = Some(comments);
                }
            }
            Declaration::Type(definition) => {
                self.collect_type(definition, &statement.comments);
                return true;
            }
            Declaration::Interface(interface) => self.collect_interface(interface),
            Declaration::AccRoutine { name, clauses } => {
                self.collect_routine(name.as_ref(), clauses, span)
            }
            Declaration::IgnoreTkr(names) if names.is_empty() => {
                for draft in self.here().drafts.clone() {
                    self.names.drafts[draft].is_unchecked = true;
                }
            }
            Declaration::IgnoreTkr(names) => {
                names.iter().for_each(|name| self.draft_mut(name).is_unchecked = true)
            }
        }
        false
    }

    fn collect_entity(&mut self, entity: &'a ast::Entity, attributes: &'a [Attribute]) {
        for attribute in attributes {
            if let Attribute::Public | Attribute::Private = attribute {
                let is_public = matches!(attribute, Attribute::Public);
                self.here_mut().is_public.insert(entity.name.key.clone(), is_public);
            }
        }
        self.draft_mut(&entity.name).add(entity, attributes);
    }

    fn collect_namelist(&mut self, name: &ast::Name, members: &[ast::Name]) {
        let (scope, earlier) = (self.scope, self.find_in(self.scope, &name.key));
        // Out of the table, the list has one owner and grows in place.
        self.here_mut().symbols.remove(&name.key);
        let mut all =
            if let Some(Symbol::Namelist(_, all)) = earlier { all } else { Rc::default() };
        Rc::make_mut(&mut all).extend(members.iter().map(|member| (scope, member.clone())));
        self.here_mut().symbols.insert(name.key.clone(), Symbol::Namelist(name.text.clone(), all));
    }

    fn collect_interface(&mut self, interface: &'a ast::Interface) {
        for body in &interface.bodies {
            let procedure = self.collect_interface_body(body, interface.is_abstract);
            self.draft_mut(&body.name).interface = Some(procedure);
        }
        if let Some(name) = &interface.name {
            let names = interface.bodies.iter().map(|body| &body.name).chain(&interface.procedures);
            let specifics = names.map(|name| (self.scope, name.clone())).collect();
            self.define(&name.key, Symbol::Generic(Rc::new(Generic { specifics, shadowed: None })));
        }
    }

    fn collect_routine(
        &mut self,
        name: Option<&'a ast::Name>,
        clauses: &'a [ast::Clause],
        span: Span,
    ) {
        let mut level = Level::Seq;
        for clause in clauses {
            match clause.kind {
                ast::ClauseKind::Gang { .. } => level = Level::Gang,
                ast::ClauseKind::Worker(_) => level = Level::Worker,
                ast::ClauseKind::Vector(_) => level = Level::Vector,
                _ => {}
            }
        }
        let bound = clauses.iter().find_map(|clause| match &clause.kind {
            ast::ClauseKind::Bind(other) => Some(other),
            _ => None,
        });
        self.definitions.routines.push(super::procedure::Routine {
            scope: self.scope,
            name,
            level,
            bound,
            span,
        });
    }
}

fn has_data(entity: &ast::Entity) -> bool {
    matches!(entity.initial.as_deref(), Some(ast::Initial::Data(_)))
}
