//! Derived types, their components and their bindings.

use rustc_hash::FxHashMap;

use super::constant::constant_bounds;
use super::declare::{Draft, Role};
use super::scope::{ScopeId, Symbol, suggest};
use super::types::record_type;
use super::{Analyser, Checked, Key};
use crate::diagnostic::Diagnostic;
use crate::ir::*;
use crate::source::Comments;
use crate::syntax::ast::{self, Attribute};

#[derive(Default)]
pub(super) struct Types<'a> {
    waiting: FxHashMap<TypeId, (ScopeId, &'a ast::TypeDefinition)>,
    /// Each type's own members, by key.
    members: FxHashMap<(TypeId, Key), VarId>,
    /// How bindings and procedure components take their object, inherited ones aside.
    passes: FxHashMap<(TypeId, Key), Pass>,
    generics: FxHashMap<(TypeId, Key), Vec<Key>>,
    /// Sequence and `bind(c)` types, each with the definition that stands for it once that is known.
    repeatable: FxHashMap<TypeId, Option<TypeId>>,
    /// The distinct ones among those, by key.
    distinct: FxHashMap<Key, Vec<TypeId>>,
}

/// Which dummy receives the object of a call.
#[derive(Clone, PartialEq)]
pub(super) enum Pass {
    First,
    Named(Key),
    Nothing,
}

impl Pass {
    fn of(attributes: &[Attribute]) -> Self {
        let stated = attributes.iter().find_map(|attribute| match attribute {
            Attribute::NoPass => Some(Self::Nothing),
            Attribute::Pass(Some(dummy)) => Some(Self::Named(dummy.key.clone())),
            _ => None,
        });
        stated.unwrap_or(Self::First)
    }
}

/// A specific binding of a type.
#[derive(Clone)]
pub(super) struct Binding {
    pub name: Key,
    pub procedure: ProcId,
    pub pass: Pass,
}

impl<'a> Analyser<'a> {
    pub(super) fn collect_type(
        &mut self,
        definition: &'a ast::TypeDefinition,
        comments: &Comments,
    ) {
        let name = &definition.name;
        if let Some(public) = definition.public {
            self.here_mut().is_public.insert(name.key.clone(), public);
        }

        let module = self.here().module;
        let derived = self.program.types.alloc(DerivedType {
            name: name.text.clone(),
            span: name.span,
            comments: comments.clone(),
            module,
            parent: None,
            members: Vec::new(),
            bindings: Vec::new(),
            finalisers: Vec::new(),
            is_abstract: definition.is_abstract,
        });
        if definition.sequence || definition.bind {
            self.derived.repeatable.insert(derived, None);
        }
        self.program[module].types.push(derived);
        self.derived.waiting.insert(derived, (self.scope, definition));
        self.here_mut().types.push(derived);
        self.define(&name.key, Symbol::Type(derived));
    }

    /// Sequence types with one name and like members are one type, as when an include file
    /// defines it in each procedure. Gives the definition that stands for all.
    pub(super) fn representative(&mut self, derived: TypeId) -> TypeId {
        match self.derived.repeatable.get_mut(&derived) {
            None => return derived,
            Some(Some(known)) => return *known,
            Some(unknown) => *unknown = Some(derived),
        }
        // One whose members are being resolved is named by them already.
        if !self.derived.waiting.contains_key(&derived) {
            return derived;
        }
        self.complete_type(derived);
        let key = Key::from(self.program[derived].name.to_lowercase());
        let mut known = self.derived.distinct.get(&key).into_iter().flatten().copied();
        let Some(twin) = known.find(|&other| self.are_alike(derived, other)) else {
            self.derived.distinct.entry(key).or_default().push(derived);
            return derived;
        };
        let module = self.program[derived].module;
        self.program[module].types.retain(|&own| own != derived);
        self.derived.repeatable.insert(derived, Some(twin));
        twin
    }

    fn are_alike(&self, a: TypeId, b: TypeId) -> bool {
        let outline = |own: TypeId| {
            self.program[own].members.iter().map(move |&id| {
                let member = &self.program[id];
                let ty = Some(member.ty).filter(|&ty| ty != Type::Derived(own));
                let size = (
                    member.shape.rank(),
                    constant_bounds(&self.program, id),
                    self.element_layout(member),
                );
                (member.name.to_lowercase(), ty, size, member.indirection, &member.initial)
            })
        };
        outline(a).eq(outline(b))
    }

    pub(super) fn complete_type(&mut self, derived: TypeId) {
        let Some((scope, definition)) = self.derived.waiting.remove(&derived) else { return };
        self.within(scope, |this| {
            if let Some(parent) = &definition.extends {
                let _ = this.inherit(derived, parent);
            }
            for ast::Commented { item, comments } in &definition.components {
                for (position, entity) in item.entities.iter().enumerate() {
                    let comments = (position == 0).then_some(comments);
                    let _ = this.component(derived, item, entity, comments);
                }
            }
            for ast::Commented { item, comments } in &definition.bindings {
                super::collect::join(&mut this.program[derived].comments, comments);
                let _ = this.binding(derived, item);
            }
        });
        for position in 0..self.program[derived].members.len() {
            let member = self.program[derived].members[position];
            if let Some(inner) = record_type(self.program[member].ty) {
                self.complete_type(inner);
                if self.program[member].indirection == Indirection::Direct
                    && self.holds(inner, derived)
                {
                    let Variable { name, span, .. } = &self.program[member];
                    let message = format!(
                        "`{name}` makes a type contain itself; make it a pointer or allocatable"
                    );
                    let _ = self.fail::<()>("circular-declaration", *span, message);
                    self.program[member].indirection = Indirection::Pointer;
                }
            }
        }
    }

    /// Whether a value of type `outer` is or directly contains one of type `inner`.
    fn holds(&self, outer: TypeId, inner: TypeId) -> bool {
        let mut seen = vec![outer];
        let mut next = 0;
        while let Some(&ty) = seen.get(next) {
            for member in self.program[ty].members.iter().map(|&member| &self.program[member]) {
                if let (Type::Derived(held), Indirection::Direct) = (member.ty, member.indirection)
                    && !seen.contains(&held)
                {
                    seen.push(held);
                }
            }
            next += 1;
        }
        seen.contains(&inner)
    }

    fn add_member(&mut self, derived: TypeId, key: &Key, member: VarId) {
        self.program[derived].members.push(member);
        self.derived.members.insert((derived, key.clone()), member);
    }

    fn inherit(&mut self, derived: TypeId, name: &ast::Name) -> Checked<()> {
        let parent = self.type_named(name)?;
        self.complete_type(parent);
        if self.program.extends(parent, derived) {
            return self.fail(
                "circular-declaration",
                name.span,
                format!("`{}` extends itself", name.text),
            );
        }
        let mut member = Variable::new(
            name.text.clone(),
            Type::Derived(parent),
            Owner::Type(derived),
            name.span,
        );
        member.storage = Storage::Component;
        let member = self.program.variables.alloc(member);
        self.add_member(derived, &name.key, member);
        self.program[derived].parent = Some(parent);
        self.program[derived].bindings = self.program[parent].bindings.clone();
        Ok(())
    }

    fn component(
        &mut self,
        derived: TypeId,
        line: &'a ast::Components,
        entity: &'a ast::Entity,
        comments: Option<&'a Comments>,
    ) -> Checked<()> {
        if let Some(&first) = self.derived.members.get(&(derived, entity.name.key.clone())) {
            self.duplicate(&entity.name, self.program[first].span);
        }
        let mut draft = Draft::new(entity.name.clone(), self.scope);
        draft.add(entity, &line.attributes);
        (draft.ty, draft.role, draft.comments) =
            (Some(&line.ty), Role::Component(derived), comments);
        let member = self.new_variable(&draft)?;
        self.add_member(derived, &entity.name.key, member);
        if let Type::Procedure(_) = self.program[member].ty {
            self.derived
                .passes
                .insert((derived, entity.name.key.clone()), Pass::of(&line.attributes));
        }
        self.initialise(member, &draft)
    }

    fn binding(&mut self, derived: TypeId, binding: &'a ast::Binding) -> Checked<()> {
        match binding {
            ast::Binding::Specific { interface, attributes, names } => {
                for (name, target) in names {
                    let procedure = self
                        .interface_named(interface.as_ref().or(target.as_ref()).unwrap_or(name))?;
                    let bindings = &mut self.program[derived].bindings;
                    match bindings.iter_mut().find(|(known, _)| *known == name.key) {
                        Some((_, overridden)) => *overridden = procedure,
                        None => bindings.push((name.key.clone(), procedure)),
                    }
                    self.derived.passes.insert((derived, name.key.clone()), Pass::of(attributes));
                }
            }
            ast::Binding::Generic { name, specifics, .. } => {
                let known = self.derived.generics.entry((derived, name.key.clone())).or_default();
                known.extend(specifics.iter().map(|specific| specific.key.clone()));
            }
            ast::Binding::Final(names) => {
                let finalisers = self.each(names, Self::interface_named)?;
                self.program[derived].finalisers.extend(finalisers);
            }
        }
        Ok(())
    }

    fn ancestry(&self, derived: TypeId) -> impl Iterator<Item = TypeId> + '_ {
        std::iter::successors(Some(derived), |&ty| self.program[ty].parent)
    }

    /// The members that lead to a component: parent components first, if it is inherited.
    pub(super) fn member_path(&self, derived: TypeId, key: &Key) -> Option<Vec<VarId>> {
        let mut path = Vec::new();
        for ty in self.ancestry(derived) {
            if let Some(&member) = self.derived.members.get(&(ty, key.clone())) {
                path.push(member);
                return Some(path);
            }
            path.extend(self.program[ty].members.first());
        }
        None
    }

    pub(super) fn no_member<T>(&mut self, derived: TypeId, name: &ast::Name) -> Checked<T> {
        if self.is_incomplete() {
            return Err(super::Reported);
        }
        let members = self.ancestry(derived).flat_map(|ty| &self.program[ty].members);
        let mut known: Vec<_> =
            members.map(|&member| self.program[member].name.to_lowercase()).collect();
        known.extend(self.program[derived].bindings.iter().map(|(name, _)| name.to_string()));
        let message =
            format!("type `{}` has no member `{}`", self.program[derived].name, name.text);
        let diagnostic = Diagnostic::error("unknown-member", name.span, message);
        self.report(suggest(diagnostic, &name.key, known.iter().map(String::as_str)))
    }

    pub(super) fn pass(&self, derived: TypeId, key: &Key) -> Pass {
        let stated =
            self.ancestry(derived).find_map(|ty| self.derived.passes.get(&(ty, key.clone())));
        stated.cloned().unwrap_or(Pass::First)
    }

    /// The specific bindings that a name or an operator stands for in a type.
    pub(super) fn bindings(&self, ty: Type, key: &Key) -> Vec<Binding> {
        let Some(derived) = record_type(ty).filter(|&ty| !self.program[ty].bindings.is_empty())
        else {
            return Vec::new();
        };
        let generics =
            self.ancestry(derived).filter_map(|ty| self.derived.generics.get(&(ty, key.clone())));
        let bindings = generics.flatten().chain([key]).filter_map(|name| {
            let (_, procedure) =
                self.program[derived].bindings.iter().find(|(known, _)| known == name)?;
            Some(Binding {
                name: name.clone(),
                procedure: *procedure,
                pass: self.pass(derived, name),
            })
        });
        bindings.collect()
    }
}
