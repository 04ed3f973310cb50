//! Procedures: their scopes, headings, entry points and bodies.

use rustc_hash::FxHashMap;

use super::collect::join;
use super::declare::{Role, State};
use super::external::default_symbol;
use super::scope::{ScopeId, ScopeKind, Symbol};
use super::stmt::Body;
use super::types::kind_of;
use super::{Analyser, Checked};
use crate::diagnostic::Diagnostic;
use crate::ir::*;
use crate::source::Span;
use crate::syntax::ast::{self, UnitKind};

#[derive(Default)]
pub(super) struct Definitions<'a> {
    all: FxHashMap<ProcId, Definition<'a>>,
    /// The procedures directly in each scope, in source order.
    contained: FxHashMap<ScopeId, Vec<ProcId>>,
    pub routines: Vec<Routine<'a>>,
    /// `!$acc routine bind`: what the device calls in place of a procedure.
    pub on_device: FxHashMap<ProcId, ProcId>,
    /// Library procedures with bodies that the program calls.
    needed: Vec<ProcId>,
    pub has_cycle: bool,
}

struct Definition<'a> {
    scope: ScopeId,
    unit: &'a ast::Unit,
    /// An entry point's differ from the unit's.
    name: &'a ast::Name,
    heading: Option<&'a ast::Heading>,
    statements: Vec<&'a ast::Stmt>,
    /// For an entry point, the procedure that it enters.
    primary: Option<ProcId>,
    has_entries: bool,
    declared: Option<Checked<()>>,
    is_lowered: bool,
}

/// An `!$acc routine` directive.
pub(super) struct Routine<'a> {
    pub scope: ScopeId,
    pub name: Option<&'a ast::Name>,
    pub level: Level,
    pub bound: Option<&'a ast::Expr>,
    pub span: Span,
}

fn heading_of(unit: &ast::Unit) -> Option<&ast::Heading> {
    match &unit.kind {
        UnitKind::Subroutine(heading) | UnitKind::Function(heading) => Some(heading),
        _ => None,
    }
}

fn entries(unit: &ast::Unit) -> impl Iterator<Item = (&ast::Name, &ast::Heading)> {
    unit.body.iter().filter_map(|statement| match &statement.kind {
        ast::StmtKind::Entry(name, heading) => Some((name, &**heading)),
        _ => None,
    })
}

impl<'a> Analyser<'a> {
    pub(super) fn new_procedure(&mut self, name: &ast::Name, kind: ProcedureKind) -> ProcId {
        self.program.procedures.alloc(Procedure {
            name: name.text.clone(),
            span: name.span,
            comments: Default::default(),
            module: self.here().module,
            host: self.procedure().filter(|_| kind == ProcedureKind::Defined),
            kind,
            target: Target::Host,
            dummies: Vec::new(),
            result: None,
            locals: Vec::new(),
            initialise: Vec::new(),
            declares: Vec::new(),
            body: Vec::new(),
            elemental: false,
            pure: false,
        })
    }

    pub(super) fn collect_contained(&mut self, units: &'a [ast::Unit]) {
        units.iter().for_each(|unit| self.collect_procedure(unit));
    }

    pub(super) fn collect_procedure(&mut self, unit: &'a ast::Unit) {
        let is_abridged = matches!(unit.kind, UnitKind::ModuleProcedure);
        // A separate module procedure takes over the handle of its interface.
        let is_separate = is_abridged || heading_of(unit).is_some_and(|heading| heading.module);
        let interface = is_separate.then(|| self.known_procedure(&unit.name.key)).flatten();
        let interface = interface.filter(|&id| self.program[id].kind != ProcedureKind::Defined);
        if is_abridged && interface.is_none() {
            let _ = self.undeclared::<()>(&unit.name, "has no interface in the parent module");
            return;
        }
        let id =
            interface.unwrap_or_else(|| self.new_procedure(&unit.name, ProcedureKind::Defined));
        (self.program[id].kind, self.program[id].module) =
            (ProcedureKind::Defined, self.here().module);
        let heading_unit = match unit.kind {
            UnitKind::ModuleProcedure => self.definitions.all[&id].unit,
            _ => unit,
        };
        match unit.kind {
            UnitKind::Program => {
                if let Some(first) = self.program.main.replace(id) {
                    let message = format!("`{}` is a second main program", unit.name.text);
                    let mut diagnostic =
                        Diagnostic::error("duplicate-definition", unit.name.span, message);
                    diagnostic.related.push((self.program[first].span, "the first is here".into()));
                    self.diagnostics.push(diagnostic);
                }
            }
            UnitKind::BlockData => {}
            _ if interface.is_some() => {}
            _ => self.publish(id, &unit.name, heading_of(unit)),
        }
        self.open(id, unit, heading_unit, None);
        self.definitions.contained.entry(self.scope).or_default().push(id);
        for (name, heading) in entries(unit) {
            let entry = self.new_procedure(name, ProcedureKind::Defined);
            self.publish(entry, name, Some(heading));
            self.open(entry, unit, unit, Some((id, name, heading)));
            self.definitions.contained.entry(self.scope).or_default().push(entry);
        }
    }

    /// Makes a procedure known to its callers.
    fn publish(&mut self, id: ProcId, name: &'a ast::Name, heading: Option<&'a ast::Heading>) {
        let is_external =
            self.procedure().is_none() && self.program[self.here().module].kind == ModuleKind::File;
        let first = if is_external {
            self.externals.defined.insert(default_symbol(&name.key), id)
        } else {
            let known = self.here().symbols.get(&name.key).cloned();
            self.define(&name.key, Symbol::Procedure(id));
            match known {
                Some(Symbol::Procedure(first))
                    if self.program[first].module == self.here().module =>
                {
                    Some(first)
                }
                _ => None,
            }
        };
        if let Some(first) = first {
            self.duplicate(name, self.program[first].span);
        }
        let module = &self.program[self.here().module];
        if self.procedure().is_none() && module.kind != ModuleKind::Library {
            let symbol = match is_external || heading.is_some_and(|heading| heading.bind.is_some())
            {
                true => linker_symbol(name, heading),
                false => format!("__{}_MOD_{}", module.name.to_lowercase(), name.key).into(),
            };
            self.program.exports.push((id, symbol));
        }
        if heading.is_some_and(|heading| heading.bind.is_some()) {
            self.externals.defined.insert(linker_symbol(name, heading), id);
        }
    }

    pub(super) fn collect_interface_body(
        &mut self,
        unit: &'a ast::Unit,
        is_abstract: bool,
    ) -> ProcId {
        let kind = match self.program[self.here().module].kind {
            _ if is_abstract => ProcedureKind::Interface,
            ModuleKind::Library => ProcedureKind::Library,
            _ => ProcedureKind::Foreign(linker_symbol(&unit.name, heading_of(unit))),
        };
        let id = self.new_procedure(&unit.name, kind);
        self.open(id, unit, unit, None);
        id
    }

    /// Collects the scope of a procedure, or of one of its entry points.
    fn open(
        &mut self,
        id: ProcId,
        unit: &'a ast::Unit,
        heading_unit: &'a ast::Unit,
        entry: Option<(ProcId, &'a ast::Name, &'a ast::Heading)>,
    ) {
        let is_defined = self.program[id].kind == ProcedureKind::Defined;
        let kind = if is_defined { ScopeKind::Procedure } else { ScopeKind::Interface };
        let scope =
            self.new_scope(kind, Some(self.scope), self.here().module, Owner::Procedure(id));
        let outer = std::mem::replace(&mut self.scope, scope);
        let own = heading_of(heading_unit);
        let (name, heading) =
            entry.map_or((&unit.name, own), |(_, name, heading)| (name, Some(heading)));
        if let Some(own) = own {
            let procedure = &mut self.program[id];
            procedure.elemental = own.elemental;
            procedure.pure = (own.pure || own.elemental) && !own.impure;
            procedure.target = match own.target {
                ast::CudaTarget::Host => Target::Host,
                ast::CudaTarget::Global => Target::Global,
                ast::CudaTarget::Device => Target::Device,
                ast::CudaTarget::HostDevice => Target::HostDevice,
            };
            let is_function = matches!(heading_unit.kind, UnitKind::Function(_));
            for (other_name, other) in [(&unit.name, own)].into_iter().chain(entries(unit)) {
                for dummy in other.dummies.iter().flatten() {
                    self.draft_mut(dummy).role = Role::OtherDummy;
                }
                if is_function {
                    self.draft_mut(other.result.as_ref().unwrap_or(other_name)).ty =
                        other.result_type.as_ref();
                }
            }
            let heading = heading.unwrap_or(own);
            for dummy in heading.dummies.iter().flatten() {
                self.draft_mut(dummy).role = Role::Dummy;
            }
            if is_function {
                self.draft_mut(heading.result.as_ref().unwrap_or(name)).role = Role::Result;
            }
            if (!is_function || heading.result.is_some())
                && self.program[self.here().module].kind == ModuleKind::File
            {
                self.here_mut().symbols.entry(name.key.clone()).or_insert(Symbol::Procedure(id));
            }
        }
        if !std::ptr::eq(unit, heading_unit) {
            self.collect(&heading_unit.body);
        }
        let (statements, loose) = self.collect(&unit.body);
        if entry.is_none() {
            self.program[id].comments = unit.comments.clone();
            join(&mut self.program[id].comments, &loose);
        }
        let (primary, has_entries) =
            (entry.map(|(primary, ..)| primary), entries(unit).next().is_some());
        let definition = Definition {
            scope,
            unit: heading_unit,
            name,
            heading,
            statements,
            primary,
            has_entries,
            declared: None,
            is_lowered: !is_defined,
        };
        self.definitions.all.insert(id, definition);
        self.collect_contained(&unit.contains);
        self.scope = outer;
    }

    pub(super) fn apply_routine_directives(&mut self) {
        for Routine { scope, name, level, bound, span } in
            std::mem::take(&mut self.definitions.routines)
        {
            self.scope = scope;
            let own = self.procedure();
            let names_itself = |name: &&ast::Name| {
                own.is_some_and(|own| self.program[own].name.eq_ignore_ascii_case(&name.key))
            };
            let named = match name.filter(|name| !names_itself(name)) {
                Some(name) => self.known_procedure(&name.key),
                None if own.is_none() => {
                    let message = "`!$acc routine` outside a procedure must name one";
                    self.fail("invalid-directive", span, message).ok()
                }
                None => own,
            };
            let Some(named) = named else { continue };
            let definition = self.definition_of(named);
            for procedure in [named, definition] {
                if self.program[procedure].target == Target::Host {
                    self.program[procedure].target = Target::Routine(level);
                }
            }
            let Some(bound) = bound else { continue };
            let key = match &bound.kind {
                ast::ExprKind::Name(name) => name.key.clone(),
                ast::ExprKind::Text(text, _) => String::from_utf8_lossy(text).to_lowercase().into(),
                _ => continue,
            };
            match self.known_procedure(&key).or_else(|| self.externals.defined.get(&key).copied()) {
                Some(other) => {
                    self.definitions.on_device.insert(definition, self.definition_of(other));
                }
                None => {
                    let construct = format!("`bind` to `{key}`, which is not among the sources,");
                    self.diagnostics.push(Diagnostic::unsupported(bound.span, construct));
                }
            }
        }
    }

    /// The procedure of this name, without resolving any declaration.
    fn known_procedure(&mut self, key: &super::Key) -> Option<ProcId> {
        let symbol = match self.find(key) {
            Some(Symbol::Generic(generic)) => generic.shadowed.clone(),
            other => other,
        };
        let declared = match symbol {
            Some(Symbol::Procedure(procedure)) => Some(procedure),
            Some(Symbol::Draft(draft)) => self.names.drafts[draft].interface,
            _ => None,
        };
        declared.or_else(|| self.externals.defined.get(&default_symbol(key)).copied())
    }

    /// Resolves the dummies and the result, which is all that a caller needs.
    pub(super) fn declare_heading(&mut self, id: ProcId) -> Checked<()> {
        let Some(definition) = self.definitions.all.get_mut(&id) else { return Ok(()) };
        if let Some(outcome) = definition.declared {
            return outcome;
        }
        definition.declared = Some(Ok(()));
        let &mut Definition { scope, unit, name, heading: Some(heading), .. } = definition else {
            return Ok(());
        };
        let outcome = self.within(scope, |this| {
            this.program[id].dummies =
                this.each(heading.dummies.iter().flatten(), Self::variable)?;
            if let UnitKind::Function(_) = unit.kind {
                let result = this.variable(heading.result.as_ref().unwrap_or(name))?;
                this.program[id].result = Some(result);
                if this.program[result].length == Some(Length::Assumed) {
                    let mut length = Variable::new(
                        "result_length",
                        Type::INTEGER,
                        Owner::Procedure(id),
                        name.span,
                    );
                    (length.storage, length.attributes.intent) = (Storage::Dummy, Some(Intent::In));
                    let length = this.program.variables.alloc(length);
                    this.program[result].length =
                        Some(Length::Explicit(this.program.reference(length)));
                    this.program[id].dummies.push(length);
                    this.externals.sized_by_caller.insert(id);
                }
            } else if heading.dummies.iter().any(Option::is_none) {
                let result = Variable::new(
                    "alternate_return",
                    Type::INTEGER,
                    Owner::Procedure(id),
                    name.span,
                );
                this.program[id].result = Some(this.program.variables.alloc(result));
            }
            Ok(())
        });
        self.definitions.all.entry(id).and_modify(|definition| definition.declared = Some(outcome));
        outcome
    }

    /// Whether the author wrote a function: alternate returns give a subroutine a result too.
    pub(super) fn is_function(&self, id: ProcId) -> bool {
        match self.definitions.all.get(&id) {
            Some(definition) => matches!(definition.unit.kind, UnitKind::Function(_)),
            None => self.program[id].result.is_some(),
        }
    }

    pub(super) fn in_recursive_procedure(&self) -> bool {
        let definition = self.procedure().and_then(|id| self.definitions.all.get(&id));
        definition
            .and_then(|definition| heading_of(definition.unit))
            .is_some_and(|heading| heading.recursive)
    }

    /// Notes a call, so that a library procedure's body is lowered if it has one.
    pub(super) fn need(&mut self, id: ProcId) {
        if self.program[self.program[id].module].kind == ModuleKind::Library {
            self.definitions.needed.push(id);
        }
    }

    pub(super) fn lower_contained(&mut self, scope: ScopeId) {
        for id in self.definitions.contained.remove(&scope).unwrap_or_default() {
            self.lower_procedure(id);
        }
    }

    fn lower_procedure(&mut self, id: ProcId) {
        let Some(definition) = self.definitions.all.get_mut(&id).filter(|d| !d.is_lowered) else {
            return;
        };
        definition.is_lowered = true;
        let statements = std::mem::take(&mut definition.statements);
        let &mut Definition { scope, unit, name, primary, has_entries, .. } = definition;
        let (module, is_block_data) =
            (self.program[id].module, matches!(unit.kind, UnitKind::BlockData));
        if !is_block_data {
            self.program[module].procedures.push(id);
        }
        let _ = self.declare_heading(id);
        self.scope = scope;
        self.body = Body::new(&statements, primary.map(|_| name), has_entries);
        if let Some(primary) = primary {
            self.share_statics(id, primary);
        }
        if has_entries {
            self.share_result(id, unit);
        }
        self.program[id].declares = self.complete_scope();
        self.program[id].body = self.procedure_body(id, &statements);
        self.lower_contained(scope);

        let mut locals = std::mem::take(&mut self.scopes[scope].variables);
        locals.retain(|local| !self.externals.functions.contains_key(local));
        if is_block_data || has_entries {
            let is_shared = |local: &mut VarId| self.program[*local].storage != Storage::Local;
            for shared in locals.extract_if(.., is_shared).collect::<Vec<_>>() {
                self.program[shared].owner = Owner::Module(module);
                self.program[module].variables.push(shared);
            }
        }
        if is_block_data {
            let comments = std::mem::take(&mut self.program[id].comments);
            join(&mut self.program[module].comments, &comments);
            self.program[id].kind = ProcedureKind::Interface;
        }
        locals.append(&mut self.scopes[scope].indices);
        self.program[id].locals = locals;
    }

    /// Gives an entry point the saved variables and constants of its procedure.
    fn share_statics(&mut self, id: ProcId, primary: ProcId) {
        let symbols = self.scopes[self.definitions.all[&primary].scope].symbols.clone();
        for (key, symbol) in symbols {
            if let Ok(Symbol::Variable(variable)) = self.resolved(symbol)
                && matches!(self.program[variable].owner, Owner::Module(_))
            {
                if let Some(&Symbol::Draft(draft)) = self.here().symbols.get(&key) {
                    let shared = State::Resolved(Symbol::Variable(variable));
                    // The heading may have named it already, in a dummy's bounds.
                    if let State::Resolved(Symbol::Variable(own)) =
                        std::mem::replace(&mut self.names.drafts[draft].state, shared)
                    {
                        let (shared, Procedure { dummies, result, .. }) =
                            (self.program.reference(variable), self.program[id].clone());
                        for declared in dummies.into_iter().chain(result) {
                            self.program[declared]
                                .operands_mut(&mut |bound, _| bound.replace(own, &shared));
                        }
                    }
                }
                self.here_mut().symbols.insert(key, Symbol::Variable(variable));
            }
        }
        self.here_mut().later.retain(|(_, later)| matches!(later, ast::Declaration::AccDeclare(_)));
    }

    /// The results of a function's entry points are one variable where their types agree, and
    /// otherwise share storage.
    fn share_result(&mut self, id: ProcId, unit: &'a ast::Unit) {
        let (UnitKind::Function(own), Some(result)) = (&unit.kind, self.program[id].result) else {
            return;
        };
        for (name, heading) in [(&unit.name, &**own)].into_iter().chain(entries(unit)) {
            let name = heading.result.as_ref().unwrap_or(name);
            let Ok(other) = self.variable(name) else { continue };
            let is_scalar = |id: VarId| {
                let Variable { ty, shape, indirection, .. } = &self.program[id];
                kind_of(*ty).is_some()
                    && *ty != Type::Character
                    && *shape == Shape::Scalar
                    && *indirection == Indirection::Direct
            };
            if self.program[other].ty == self.program[result].ty {
                self.here_mut().symbols.insert(name.key.clone(), Symbol::Variable(result));
            } else if own.recursive {
                let _ = self.unsupported::<()>(
                    name.span,
                    "a recursive function whose entry points differ in type",
                );
            } else if is_scalar(other) && is_scalar(result) {
                self.program[other].attributes.overlays_result = true;
            }
        }
    }

    /// Defines `name(dummies) = value` as an internal function, if that is what it is.
    pub(super) fn statement_function(&mut self, statement: &'a ast::Stmt) -> Checked<bool> {
        let ast::StmtKind::Assign { target, value } = &statement.kind else { return Ok(false) };
        let ast::ExprKind::Apply(base, arguments) = &target.kind else { return Ok(false) };
        let ast::ExprKind::Name(name) = &base.kind else { return Ok(false) };
        let dummies = arguments.iter().map(|argument| match &argument.value.kind {
            ast::ExprKind::Name(dummy) => Some(dummy),
            _ => None,
        });
        let Some(dummies) = dummies.collect::<Option<Vec<_>>>() else { return Ok(false) };
        let is_own = self.here().symbols.contains_key(&name.key);
        match self.lookup(&name.key)? {
            Some(Symbol::Variable(declared)) if self.program[declared].shape == Shape::Scalar => {
                self.externals.functions.extend(is_own.then_some((declared, name.span)));
            }
            None if !self.is_incomplete() => {}
            _ => return Ok(false),
        }
        let id = self.new_procedure(name, ProcedureKind::Defined);
        let own = |this: &mut Self, name: &ast::Name, storage| {
            let (ty, length) = match this.lookup(&name.key)? {
                Some(Symbol::Variable(outer)) => {
                    (this.program[outer].ty, this.program[outer].length.clone())
                }
                _ => this.implicit_type(name)?,
            };
            let mut variable =
                Variable::new(name.text.clone(), ty, Owner::Procedure(id), name.span);
            (variable.length, variable.storage) = (length, storage);
            variable.attributes.intent = (storage == Storage::Dummy).then_some(Intent::In);
            // Text is padded to the dummy's length.
            variable.attributes.value = storage == Storage::Dummy && ty == Type::Character;
            Ok(this.program.variables.alloc(variable))
        };
        let result = own(self, name, Storage::Local)?;
        let variables = self.each(&dummies, |this, dummy| own(this, dummy, Storage::Dummy))?;
        let module = self.here().module;
        let scope =
            self.new_scope(ScopeKind::Procedure, Some(self.scope), module, Owner::Procedure(id));
        let named = dummies
            .iter()
            .zip(&variables)
            .map(|(name, &v)| (name.key.clone(), Symbol::Variable(v)));
        self.scopes[scope].symbols.extend(named);
        self.program[id].target = match self.in_cuda_procedure() {
            true => Target::Device,
            false => Target::Host,
        };
        self.scopes[scope].kind = ScopeKind::Construct;
        let value = self.within(scope, |this| this.expr(value))?;
        let target = self.program.reference(result);
        let value = self.assignable(value, target.ty, statement.span)?;
        let pure = self.is_pure(&value);
        let procedure = &mut self.program[id];
        (procedure.dummies, procedure.result, procedure.pure) = (variables, Some(result), pure);
        procedure.comments = statement.comments.clone();
        procedure.body = vec![Stmt::new(StmtKind::Assign { target, value }, statement.span)];
        self.program[module].procedures.push(id);
        self.externals.statement_functions.insert(id);
        self.here_mut().symbols.insert(name.key.clone(), Symbol::Procedure(id));
        Ok(true)
    }

    fn is_pure(&self, value: &Expr) -> bool {
        !value.any(&mut |expr| {
            matches!(&expr.kind, ExprKind::Call(call) if !self.program[self.program.interface(&call.callee)].pure)
        })
    }

    /// Lowers the library procedures that the program calls, and settles all interfaces.
    pub(super) fn finish_procedures(&mut self) {
        while let Some(id) = self.definitions.needed.pop() {
            self.lower_procedure(id);
        }
        let all: Vec<_> = self.program.procedures.iter().map(|(id, _)| id).collect();
        for id in all {
            if self.program[self.program[id].module].kind != ModuleKind::Library {
                let known = self.diagnostics.len();
                if self.declare_heading(id).is_err()
                    && matches!(self.program[id].kind, ProcedureKind::Foreign(_))
                {
                    // An interface that nothing calls may describe what cannot be translated.
                    let found = self.diagnostics.split_off(known);
                    self.diagnostics
                        .extend(found.into_iter().filter(|found| found.code != "unsupported"));
                    self.program[id].kind = ProcedureKind::Interface;
                }
            } else if self.definitions.all.get(&id).is_some_and(|definition| !definition.is_lowered)
            {
                self.program[id].kind = ProcedureKind::Interface;
            }
        }
        self.settle_externals();
    }

    pub(super) fn in_cuda_procedure(&self) -> bool {
        self.procedure().is_some_and(|id| {
            matches!(self.program[id].target, Target::Global | Target::Device | Target::HostDevice)
        })
    }
}

fn linker_symbol(name: &ast::Name, heading: Option<&ast::Heading>) -> Name {
    match heading.and_then(|heading| heading.bind.as_ref()) {
        Some(ast::Bind { name: Some(ast::Expr { kind: ast::ExprKind::Text(text, _), .. }) }) => {
            String::from_utf8_lossy(text).trim().into()
        }
        Some(_) => name.key.clone(),
        None => default_symbol(&name.key),
    }
}
