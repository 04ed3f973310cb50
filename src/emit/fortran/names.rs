//! What hoisted statements may call each thing, at the place of the call.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::Printed;
use crate::ir::*;
use crate::syntax::ast::{Attribute, Commented, Declaration, File, UnitKind};
use crate::transform::offload::HoistedCall;

/// Each module with a name that it defines and does not keep private, in lower case.
pub type Public = FxHashSet<(String, String)>;

/// Whether the attributes say `public`, if they say either.
fn access(attributes: &[Attribute]) -> Option<bool> {
    attributes.iter().find_map(|attribute| match attribute {
        Attribute::Public => Some(true),
        Attribute::Private => Some(false),
        _ => None,
    })
}

pub fn public_names(files: &[File]) -> Public {
    let mut public = Public::default();
    for module in files
        .iter()
        .flat_map(|file| &file.units)
        .filter(|unit| matches!(unit.kind, UnitKind::Module))
    {
        let (mut default, mut stated) = (true, FxHashMap::default());
        let mut defined: Vec<_> =
            module.contains.iter().map(|procedure| &procedure.name.key).collect();
        for declaration in module.body.iter().filter_map(|stmt| stmt.declaration()) {
            match declaration {
                Declaration::Access { public, names } if names.is_empty() => default = *public,
                Declaration::Access { public, names } => {
                    stated.extend(names.iter().map(|name| (&name.key, *public)))
                }
                Declaration::Variables { attributes, entities, .. }
                | Declaration::Attributes { attributes, entities, .. } => {
                    for name in entities.iter().map(|entity| &entity.name.key) {
                        defined.push(name);
                        stated.extend(access(attributes).map(|is_public| (name, is_public)));
                    }
                }
                Declaration::Type(definition) => {
                    for Commented { item, .. } in &definition.components {
                        let is_open =
                            access(&item.attributes).unwrap_or(!definition.private_components);
                        let members =
                            item.entities.iter().filter(|_| is_open).map(|entity| {
                                format!("{}%{}", definition.name.key, entity.name.key)
                            });
                        public.extend(members.map(|member| (module.name.key.to_string(), member)));
                    }
                }
                _ => {}
            }
        }
        let visible = defined.into_iter().filter(|name| *stated.get(name).unwrap_or(&default));
        public.extend(visible.map(|name| (module.name.key.to_string(), name.to_string())));
    }
    public
}

pub struct Names<'a> {
    /// Before hoisting, which gives some variables other owners.
    original: &'a Program,
    program: &'a Program,
    public: &'a Public,
    /// The caller, and then its hosts.
    scopes: Vec<ProcId>,
    /// What the caller's scopes declare.
    declared: FxHashSet<String>,
    /// Names that a new one must not hide.
    taken: FxHashSet<String>,
    locals: FxHashMap<VarId, String>,
    /// The local name of each name of each module.
    imports: BTreeMap<(String, String), String>,
}

impl<'a> Names<'a> {
    pub fn new(
        original: &'a Program,
        program: &'a Program,
        public: &'a Public,
        call: &HoistedCall,
    ) -> Self {
        let scopes: Vec<ProcId> =
            std::iter::successors(Some(call.caller), |&scope| program[scope].host).collect();
        let variables = scopes
            .iter()
            .map(|&scope| &original[scope])
            .flat_map(|scope| scope.dummies.iter().chain(&scope.locals).chain(&scope.result));
        let declared: FxHashSet<String> =
            variables.map(|&id| original[id].name.to_lowercase()).collect();
        // A new name may hide any that the statements do not use.
        let (mut taken, mut inner) = (FxHashSet::default(), FxHashSet::default());
        walk_statements(&call.body, &mut |stmt| {
            if let StmtKind::Block { variables, .. } = &stmt.kind {
                inner.extend(variables.iter().copied());
            }
        });
        let own_module = program[call.caller].module;
        let mut note = |expr: &Expr, _| match &expr.kind {
            ExprKind::Variable(id)
                if !inner.contains(id)
                    && !matches!(program[*id].owner, Owner::Module(module) if module != own_module) =>
            {
                taken.insert(program[*id].name.to_lowercase());
            }
            _ => {}
        };
        walk_expressions(&call.body, &mut note);
        inner.iter().for_each(|&id| {
            program[id].operands(&mut |bound, access| bound.walk(access, &mut note))
        });
        taken.extend(
            program[own_module].procedures.iter().map(|&id| program[id].name.to_lowercase()),
        );
        Self {
            original,
            program,
            public,
            scopes,
            declared,
            taken,
            locals: FxHashMap::default(),
            imports: BTreeMap::new(),
        }
    }

    pub fn fresh(&mut self, wanted: &str) -> String {
        let candidates = std::iter::once(wanted.to_owned())
            .chain((2..).map(|number| format!("{wanted}_{number}")));
        let is_free = |name: &String| {
            Intrinsic::named(&name.to_lowercase()).is_none()
                && !["int", "real", "logical"].contains(&&*name.to_lowercase())
        };
        candidates
            .filter(is_free)
            .find(|name| self.taken.insert(name.to_lowercase()))
            .unwrap_or_default()
    }

    pub fn declare(&mut self, id: VarId) -> String {
        let name = self.fresh(&self.program[id].name);
        self.locals.insert(id, name.clone());
        name
    }

    pub fn use_statements(&self) -> Vec<String> {
        let mut modules = BTreeMap::<&str, BTreeSet<String>>::new();
        for ((module, name), local) in &self.imports {
            modules.entry(module).or_default().insert(if local == name {
                name.clone()
            } else {
                format!("{local} => {name}")
            });
        }
        modules
            .into_iter()
            .map(|(module, names)| {
                format!("use {module}, only: {}", Vec::from_iter(names).join(", "))
            })
            .collect()
    }

    fn of_module(&mut self, module: ModuleId, name: &str) -> Printed<String> {
        let (key, module_name) = (name.to_lowercase(), self.program[module].name.to_lowercase());
        let is_own = module == self.program[self.scopes[0]].module;
        if is_own && !self.declared.contains(&key) {
            return Ok(name.to_owned());
        }
        if is_own || !self.public.contains(&(module_name.clone(), key)) {
            return Err(format!("`{name}` cannot be named here"));
        }
        let import = (module_name, name.to_owned());
        if !self.imports.contains_key(&import) {
            let local = self.fresh(name);
            self.imports.insert(import.clone(), local);
        }
        Ok(self.imports[&import].clone())
    }

    pub fn variable(&mut self, id: VarId) -> Printed<String> {
        if let Some(name) = self.locals.get(&id) {
            return Ok(name.clone());
        }
        let is_authors = (id.into_raw().into_u32() as usize) < self.original.variables.len()
            && !self.original[id].attributes.temporary;
        let name = &self.program[id].name;
        match is_authors.then(|| self.original[id].owner) {
            Some(Owner::Module(module)) => self.of_module(module, name),
            Some(Owner::Procedure(owner)) if self.scopes.contains(&owner) => Ok(name.to_string()),
            _ => Err(format!("`{name}` cannot be named here")),
        }
    }

    pub fn is_public_member(&self, member: VarId) -> bool {
        let Owner::Type(owner) = self.program[member].owner else { return false };
        let DerivedType { name, module, .. } = &self.program[owner];
        let key = (
            self.program[*module].name.to_lowercase(),
            format!("{name}%{}", self.program[member].name).to_lowercase(),
        );
        *module == self.program[self.scopes[0]].module || self.public.contains(&key)
    }

    pub fn procedure(&mut self, id: ProcId) -> Printed<String> {
        let Procedure { name, host, module, .. } = &self.program[id];
        match host {
            Some(host) if self.scopes.contains(host) => Ok(name.to_string()),
            None if self.program[*module].kind == ModuleKind::Module => {
                self.of_module(*module, name)
            }
            _ => Err(format!("`{name}` has no interface here")),
        }
    }

    pub fn intrinsic<'n>(&self, name: &'n str) -> Printed<&'n str> {
        if self.declared.contains(name) {
            Err(format!("a variable hides the intrinsic `{name}`"))
        } else {
            Ok(name)
        }
    }
}
