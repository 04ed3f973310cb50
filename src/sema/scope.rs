//! Scopes, and what a name means in each.

use std::rc::Rc;

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::declare::Draft;
use super::{Analyser, Checked, Key, Reported};
use crate::diagnostic::Diagnostic;
use crate::ir::*;
use crate::source::Span;
use crate::syntax::ast;

pub(super) type ScopeId = usize;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Symbol {
    /// Not yet resolved; `Analyser::lookup` never gives one.
    Draft(usize),
    Variable(VarId),
    /// A procedure with an explicit interface.
    Procedure(ProcId),
    /// A procedure known only by its name, and perhaps its result.
    External(Name, Option<VarId>),
    Intrinsic(Key),
    Generic(Rc<Generic>),
    Type(TypeId),
    Namelist(Name, Rc<Vec<(ScopeId, ast::Name)>>),
    /// Its declaration had an error.
    Failed,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Generic {
    /// Each name with the scope that gives it its meaning.
    pub specifics: Vec<(ScopeId, ast::Name)>,
    /// The type or the specific procedure of the same name.
    pub shadowed: Option<Symbol>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ScopeKind {
    Module,
    Procedure,
    Interface,
    /// A `block` or another construct that has names of its own.
    Construct,
}

pub(super) struct Scope<'a> {
    pub kind: ScopeKind,
    pub parent: Option<ScopeId>,
    pub module: ModuleId,
    pub owner: Owner,
    pub cuda: bool,
    pub symbols: FxHashMap<Key, Symbol>,
    pub drafts: Vec<usize>,
    pub types: Vec<TypeId>,
    /// The variables resolved so far, each after those that it names.
    pub variables: Vec<VarId>,
    /// Modules used without `only`, with the names that renaming hides.
    pub wildcards: Vec<(ScopeId, Vec<Key>)>,
    /// What `use` statements rename, which no other `use` of the same module brings in.
    pub renamed: Vec<(ScopeId, Key)>,
    /// The modules whose public names come through `wildcards`, at any remove.
    reach: FixedBitSet,
    /// Remembers searches of `wildcards`.
    found: FxHashMap<Key, Option<Symbol>>,
    /// `public` and `private`, by name.
    pub is_public: FxHashMap<Key, bool>,
    pub private_by_default: bool,
    pub implicit_none: bool,
    pub implicit: Vec<(&'a ast::TypeSpec, (u8, u8))>,
    pub save_all: bool,
    /// It uses a module that is missing, so any name may be declared.
    pub is_incomplete: bool,
    /// Declarations that need the variables resolved first.
    pub later: Vec<(Span, &'a ast::Declaration)>,
    /// The indices of implied loops, shared by name and type.
    pub indices: Vec<VarId>,
}

#[derive(Default)]
pub(super) struct Names<'a> {
    pub drafts: Vec<Draft<'a>>,
    pub modules: FxHashMap<Key, ScopeId>,
    /// The modules that declare each name, import it by name, rename it or state its access.
    mentions: FxHashMap<Key, Vec<ScopeId>>,
    /// How many undeclared names have been reported.
    undeclared: usize,
}

impl Symbol {
    /// The meaning of a name that is given two.
    pub fn merged(self, newer: Symbol) -> Symbol {
        let (mut generic, other) = match (self, newer) {
            (Symbol::Generic(generic), other) | (other, Symbol::Generic(generic)) => {
                (generic, other)
            }
            (_, newer) => return newer,
        };
        match other {
            Symbol::Generic(other) if Rc::ptr_eq(&generic, &other) => {}
            Symbol::Generic(other) => {
                let generic = Rc::make_mut(&mut generic);
                for specific in &other.specifics {
                    if !generic.specifics.contains(specific) {
                        generic.specifics.push(specific.clone());
                    }
                }
                generic.shadowed = generic.shadowed.take().or_else(|| other.shadowed.clone());
            }
            other => Rc::make_mut(&mut generic).shadowed = Some(other),
        }
        Symbol::Generic(generic)
    }
}

impl<'a> Analyser<'a> {
    pub(super) fn new_scope(
        &mut self,
        kind: ScopeKind,
        parent: Option<ScopeId>,
        module: ModuleId,
        owner: Owner,
    ) -> ScopeId {
        self.scopes.push(Scope {
            kind,
            parent,
            module,
            owner,
            cuda: parent.is_some_and(|parent| self.scopes[parent].cuda),
            symbols: Default::default(),
            drafts: Vec::new(),
            types: Vec::new(),
            variables: Vec::new(),
            wildcards: Vec::new(),
            renamed: Vec::new(),
            reach: FixedBitSet::new(),
            found: Default::default(),
            is_public: Default::default(),
            private_by_default: false,
            implicit_none: false,
            implicit: Vec::new(),
            save_all: false,
            is_incomplete: false,
            later: Vec::new(),
            indices: Vec::new(),
        });
        self.scopes.len() - 1
    }

    pub(super) fn here(&self) -> &Scope<'a> {
        &self.scopes[self.scope]
    }

    pub(super) fn here_mut(&mut self) -> &mut Scope<'a> {
        &mut self.scopes[self.scope]
    }

    pub(super) fn within<T>(&mut self, scope: ScopeId, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.scope, scope);
        let result = work(self);
        self.scope = outer;
        result
    }

    /// Runs `work` in a new scope for a construct's own names.
    pub(super) fn in_construct<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let &Scope { module, owner, .. } = self.here();
        let scope = self.new_scope(ScopeKind::Construct, Some(self.scope), module, owner);
        self.within(scope, work)
    }

    /// The current scope and those around it, innermost first.
    fn chain(&self) -> impl Iterator<Item = ScopeId> + '_ {
        std::iter::successors(Some(self.scope), |&scope| self.scopes[scope].parent)
    }

    /// The scope of the current procedure or module.
    pub(super) fn unit_scope(&self) -> ScopeId {
        let is_unit = |&scope: &ScopeId| self.scopes[scope].kind != ScopeKind::Construct;
        self.chain().find(is_unit).unwrap_or(self.scope)
    }

    pub(super) fn procedure(&self) -> Option<ProcId> {
        match self.here().owner {
            Owner::Procedure(procedure) => Some(procedure),
            _ => None,
        }
    }

    pub(super) fn define(&mut self, key: &Key, symbol: Symbol) {
        let symbols = &mut self.here_mut().symbols;
        let symbol = match symbols.remove(key) {
            Some(older) => older.merged(symbol),
            None => symbol,
        };
        symbols.insert(key.clone(), symbol);
    }

    /// What a scope declares or uses under this name, its host aside.
    pub(super) fn find_in(&mut self, scope: ScopeId, key: &Key) -> Option<Symbol> {
        let Scope { symbols, wildcards, reach, found, .. } = &self.scopes[scope];
        let mut symbol = symbols.get(key).cloned();
        let may_merge = |symbol: &Option<Symbol>| {
            matches!(symbol, None | Some(Symbol::Generic(_) | Symbol::Type(_)))
        };
        if wildcards.is_empty() || !may_merge(&symbol) {
            return symbol;
        }
        if let Some(known) = found.get(key) {
            return known.clone();
        }
        // A name that one module alone mentions needs no search of the modules in between.
        let Some(mentions) = self.names.mentions.get(key) else { return symbol };
        let is_reached = |module: &&ScopeId| reach.contains(self.module_number(**module));
        let is_hidden = wildcards.iter().any(|(_, hidden)| hidden.contains(key));
        let sources: Vec<_> = match mentions.iter().filter(is_reached).at_most_one() {
            Ok(None) => return symbol,
            Ok(Some(&only)) if !is_hidden => vec![only],
            _ => wildcards
                .iter()
                .filter(|(_, hidden)| !hidden.contains(key))
                .map(|(module, _)| *module)
                .collect(),
        };
        for module in sources {
            if may_merge(&symbol)
                && let Some(used) = self.exported(module, key)
            {
                symbol = Some(match symbol {
                    Some(own) => used.merged(own),
                    None => used,
                });
            }
        }
        if symbol.is_some() || self.scopes[scope].kind == ScopeKind::Module {
            self.scopes[scope].found.insert(key.clone(), symbol.clone());
        }
        symbol
    }

    fn module_number(&self, scope: ScopeId) -> usize {
        self.scopes[scope].module.into_raw().into_u32() as usize
    }

    /// Records a `use` without `only`.
    pub(super) fn use_all(&mut self, module: ScopeId) {
        let mut reach = std::mem::take(&mut self.here_mut().reach);
        reach.grow_and_insert(self.module_number(module));
        if !self.scopes[module].private_by_default {
            reach.union_with(&self.scopes[module].reach);
        }
        let scope = self.here_mut();
        scope.reach = reach;
        if scope.wildcards.iter().all(|(known, _)| *known != module) {
            scope.wildcards.push((module, Vec::new()));
        }
    }

    /// Keeps the names that have been renamed out of the `use` statements without `only`.
    pub(super) fn hide_renamed(&mut self) {
        let Scope { wildcards, renamed, .. } = self.here_mut();
        if renamed.is_empty() {
            return;
        }
        for (module, hidden) in wildcards {
            hidden.extend(renamed.extract_if(.., |(from, _)| from == module).map(|(_, key)| key));
        }
    }

    /// Makes the names of the module that has just been collected ready for its users.
    pub(super) fn index_module(&mut self) {
        self.here_mut().found.clear();
        let Scope { symbols, is_public, wildcards, .. } = &self.scopes[self.scope];
        let hidden = wildcards.iter().flat_map(|(_, hidden)| hidden);
        for key in symbols.keys().chain(is_public.keys()).chain(hidden) {
            let modules = self.names.mentions.entry(key.clone()).or_default();
            modules.extend((modules.last() != Some(&self.scope)).then_some(self.scope));
        }
    }

    pub(super) fn exported(&mut self, module: ScopeId, key: &Key) -> Option<Symbol> {
        let Scope { is_public, private_by_default, .. } = &self.scopes[module];
        let is_public = is_public.get(key).copied().unwrap_or(!private_by_default);
        if is_public { self.find_in(module, key) } else { None }
    }

    /// The meaning of a name here, perhaps as a draft.
    pub(super) fn find(&mut self, key: &Key) -> Option<Symbol> {
        let mut scope = Some(self.scope);
        while let Some(current) = scope {
            if let Some(symbol) = self.find_in(current, key) {
                return Some(symbol);
            }
            scope = self.scopes[current].parent;
        }
        let module = *self.names.modules.get("cudafor").filter(|_| self.in_cuda_procedure())?;
        self.exported(module, key)
    }

    /// The draft of a name that this scope or a host of it declares itself.
    pub(super) fn own_draft(&mut self, key: &Key) -> Option<&mut Draft<'a>> {
        let symbol = self.chain().find_map(|scope| self.scopes[scope].symbols.get(key))?;
        let &Symbol::Draft(draft) = symbol else { return None };
        Some(&mut self.names.drafts[draft])
    }

    /// Every generic of this name, innermost first: an inner one extends its host's.
    pub(super) fn generics(&mut self, key: &Key) -> Vec<Rc<Generic>> {
        let chain: Vec<_> = self.chain().collect();
        let mut symbols: Vec<_> = chain.into_iter().filter_map(|s| self.find_in(s, key)).collect();
        if symbols.is_empty() {
            symbols.extend(self.find(key));
        }
        let generics = symbols.into_iter().filter_map(|symbol| match symbol {
            Symbol::Generic(generic) => Some(generic),
            _ => None,
        });
        generics.collect()
    }

    pub(super) fn lookup(&mut self, key: &Key) -> Checked<Option<Symbol>> {
        let symbol = self.find(key);
        self.maybe(symbol, Self::resolved)
    }

    /// The meaning of a name, looking through a generic to the type or procedure that it hides.
    pub(super) fn lookup_specific(&mut self, key: &Key) -> Checked<Option<Symbol>> {
        match self.lookup(key)? {
            Some(Symbol::Generic(_)) => {
                let shadowed =
                    self.generics(key).iter().find_map(|generic| generic.shadowed.clone());
                self.maybe(shadowed, Self::resolved)
            }
            other => Ok(other),
        }
    }

    pub(super) fn resolved(&mut self, symbol: Symbol) -> Checked<Symbol> {
        match symbol {
            Symbol::Draft(draft) => self.resolve_draft(draft),
            Symbol::Type(derived) => Ok(Symbol::Type(self.representative(derived))),
            Symbol::Failed => Err(Reported),
            other => Ok(other),
        }
    }

    /// The type that the implicit rules give a name.
    pub(super) fn implicit_type(&mut self, name: &ast::Name) -> Checked<(Type, Option<Length>)> {
        match self.implicit_rule(&name.key) {
            Some(Some((scope, spec))) => self.within(scope, |this| this.type_spec(spec)),
            Some(None) if matches!(name.key.as_bytes()[0], b'i'..=b'n') => {
                Ok((self.integer(), None))
            }
            Some(None) => Ok((self.real(), None)),
            None => self.undeclared(name, "has no type: it is not declared"),
        }
    }

    /// `None` under `implicit none`, `Some(None)` for the default rule.
    pub(super) fn implicit_rule(&self, key: &Key) -> Option<Option<(ScopeId, &'a ast::TypeSpec)>> {
        let letter = key.as_bytes()[0];
        for id in self.chain() {
            let scope = &self.scopes[id];
            let rule =
                scope.implicit.iter().find(|(_, (from, to))| (*from..=*to).contains(&letter));
            if let Some((spec, _)) = rule {
                return Some(Some((id, spec)));
            } else if scope.implicit_none {
                return None;
            } else if scope.kind == ScopeKind::Interface {
                break;
            }
        }
        Some(None)
    }

    /// Whether a missing module, which is already reported, may be what declares a name.
    pub(super) fn is_incomplete(&self) -> bool {
        self.chain().any(|scope| self.scopes[scope].is_incomplete)
    }

    pub(super) fn undeclared<T>(&mut self, name: &ast::Name, complaint: &str) -> Checked<T> {
        if self.is_incomplete() {
            return Err(Reported);
        }
        /// A suggestion takes a search of every name in view, so only the first errors get one.
        const MOST_SUGGESTIONS: usize = 100;
        self.names.undeclared += 1;
        let mut visible: Vec<_> =
            self.chain().filter(|_| self.names.undeclared <= MOST_SUGGESTIONS).collect();
        let used = visible.iter().flat_map(|&scope| &self.scopes[scope].wildcards);
        visible.extend(used.map(|(module, _)| *module).collect::<Vec<_>>());
        let keys = visible.iter().flat_map(|&scope| self.scopes[scope].symbols.iter());
        let keys =
            keys.filter(|(_, symbol)| **symbol != Symbol::Failed).map(|(key, _)| key.as_str());
        let message = format!("`{}` {complaint}", name.text);
        let mut diagnostic = Diagnostic::error("undeclared-name", name.span, message);
        if self.preprocessed.contains(&name.span.file) && !name.text.contains(char::is_lowercase) {
            let hint = format!("if it is a macro, define it with `-D {}=...`", name.text);
            diagnostic = diagnostic.with_hint(hint);
        }
        let diagnostic = suggest(diagnostic, &name.key, keys);
        let unit = self.unit_scope();
        self.scopes[unit].symbols.entry(name.key.clone()).or_insert(Symbol::Failed);
        self.report(diagnostic)
    }

    /// Declares a variable that no statement declares, by the implicit rules.
    pub(super) fn implicit_variable(&mut self, name: &ast::Name) -> Checked<VarId> {
        if self.is_incomplete() {
            return Err(Reported);
        }
        let draft = self.within(self.unit_scope(), |this| this.draft(name));
        match self.resolve_draft(draft)? {
            Symbol::Variable(variable) => Ok(variable),
            _ => Err(Reported),
        }
    }

    /// The variable that a name must be.
    pub(super) fn variable(&mut self, name: &ast::Name) -> Checked<VarId> {
        match self.lookup(&name.key)? {
            Some(Symbol::Variable(variable)) => Ok(variable),
            None => self.implicit_variable(name),
            Some(_) => {
                self.fail("not-a-variable", name.span, format!("`{}` is not a variable", name.text))
            }
        }
    }

    /// A scalar of the current procedure that the author did not declare.
    pub(super) fn temporary(&mut self, name: &str, ty: Type, span: Span) -> VarId {
        self.add_temporary(Variable::temporary(name, ty, self.here().owner, span))
    }

    pub(super) fn add_temporary(&mut self, variable: Variable) -> VarId {
        let (variable, unit) = (self.program.variables.alloc(variable), self.unit_scope());
        self.scopes[unit].variables.push(variable);
        variable
    }

    /// Declares in the current scope the index of an implied loop, a `forall` or a `do concurrent`,
    /// which has the type of the outer variable of its name but is not that variable.
    pub(super) fn scoped_index(&mut self, name: &ast::Name, ty: Option<Type>) -> Checked<VarId> {
        let ty = match (ty, self.lookup(&name.key)?) {
            (Some(ty), _) => ty,
            (None, Some(Symbol::Variable(outer))) => self.program[outer].ty,
            (None, _) if self.implicit_rule(&name.key).is_none() => self.integer(),
            (None, _) => self.implicit_type(name)?.0,
        };
        if !matches!(ty, Type::Integer(_)) {
            return self.fail(
                "type-mismatch",
                name.span,
                format!("the index `{}` must be an integer", name.text),
            );
        }
        let unit = self.unit_scope();
        let in_use = self.find(&name.key);
        let known = self.scopes[unit].indices.iter().copied().find(|&index| {
            let variable = &self.program[index];
            variable.name == name.text
                && variable.ty == ty
                && in_use != Some(Symbol::Variable(index))
        });
        let index = known.unwrap_or_else(|| {
            let variable = Variable::new(name.text.clone(), ty, self.here().owner, name.span);
            let index = self.program.variables.alloc(variable);
            self.scopes[unit].indices.push(index);
            index
        });
        self.here_mut().symbols.insert(name.key.clone(), Symbol::Variable(index));
        Ok(index)
    }
}

/// Adds "did you mean" if one of the candidates is close to the word.
pub(super) fn suggest<'k>(
    diagnostic: Diagnostic,
    word: &str,
    candidates: impl IntoIterator<Item = &'k str>,
) -> Diagnostic {
    let scored =
        candidates.into_iter().filter(|candidate| candidate.len().abs_diff(word.len()) <= 2);
    let scored = scored.map(|candidate| (strsim::osa_distance(word, candidate), candidate));
    match scored.filter(|(distance, _)| (1..=word.len() / 3).contains(distance)).min() {
        Some((_, nearest)) => diagnostic.with_hint(format!("did you mean `{nearest}`?")),
        None => diagnostic,
    }
}
