//! Procedures without explicit interfaces: external ones, and dummies declared `external`.

use rustc_hash::{FxHashMap, FxHashSet};

use super::argument::Actual;
use super::scope::Symbol;
use super::{Analyser, Checked};
use crate::ir::*;
use crate::source::Span;
use crate::syntax::ast;

#[derive(Default)]
pub(super) struct Externals {
    /// Definitions by linker symbol.
    pub defined: FxHashMap<Name, ProcId>,
    /// One foreign procedure for each way that a name is called.
    foreign: FxHashMap<Name, Vec<ProcId>>,
    /// Names declared with a type that turned out to be functions, and where.
    pub functions: FxHashMap<VarId, Span>,
    /// Functions declared `character(*)`, which take their result's length as a last argument.
    pub sized_by_caller: FxHashSet<ProcId>,
    pub statement_functions: FxHashSet<ProcId>,
    /// Interfaces that are inferred from their use, and whether one has been.
    inferred: FxHashMap<ProcId, bool>,
    /// Each procedure passed or pointed at, with the dummy or pointer that takes it.
    pub flows: Vec<(ProcId, VarId, Span)>,
}

pub(super) fn default_symbol(key: &str) -> Name {
    smol_str::format_smolstr!("{key}_")
}

impl<'a> Analyser<'a> {
    /// The definition that an interface body describes, or else the procedure itself.
    pub(super) fn definition_of(&self, id: ProcId) -> ProcId {
        let ProcedureKind::Foreign(symbol) = &self.program[id].kind else { return id };
        self.externals.defined.get(symbol).copied().unwrap_or(id)
    }

    pub(super) fn is_inferred(&self, interface: ProcId) -> bool {
        self.externals.inferred.contains_key(&interface)
    }

    /// An interface that says nothing yet, but perhaps its result.
    pub(super) fn implicit_interface(&mut self, name: &ast::Name, result: Option<VarId>) -> ProcId {
        let id = self.new_procedure(name, ProcedureKind::Interface);
        self.program[id].result = result.map(|result| self.copy_for(id, result));
        self.externals.inferred.insert(id, false);
        id
    }

    pub(super) fn interface_spec(
        &mut self,
        spec: &'a ast::ProcedureInterface,
        span: Span,
    ) -> Checked<ProcId> {
        let name = ast::Name::new("procedure", span);
        let result = match spec {
            ast::ProcedureInterface::Named(name) => return self.interface_named(name),
            ast::ProcedureInterface::Implicit => None,
            ast::ProcedureInterface::Returns(ty) => {
                let ty = self.type_spec(ty)?;
                Some(self.stand_in(&name, ty))
            }
        };
        Ok(self.implicit_interface(&name, result))
    }

    /// A variable that only records a function's type.
    pub(super) fn stand_in(
        &mut self,
        name: &ast::Name,
        (ty, length): (Type, Option<Length>),
    ) -> VarId {
        let variable = Variable::new(name.text.clone(), ty, self.here().owner, name.span);
        self.program.variables.alloc(Variable { length, ..variable })
    }

    /// The procedure with an explicit interface that a name stands for.
    pub(super) fn interface_named(&mut self, name: &ast::Name) -> Checked<ProcId> {
        let found = match self.lookup_specific(&name.key)? {
            Some(Symbol::Procedure(procedure)) => Some(Ok(self.definition_of(procedure))),
            Some(Symbol::Variable(variable)) => {
                match (self.program[variable].ty, self.program[variable].owner) {
                    (Type::Procedure(interface), _) => Some(Ok(interface)),
                    // Inside a function, its name is its result.
                    (_, Owner::Procedure(own)) => {
                        self.program[own].name.eq_ignore_ascii_case(&name.key).then_some(Ok(own))
                    }
                    _ => None,
                }
            }
            Some(Symbol::Intrinsic(_)) | None => self.intrinsic_wrapper(name),
            _ => None,
        };
        found.unwrap_or_else(|| {
            self.undeclared(name, "is not a procedure with an explicit interface")
        })
    }

    fn copy_for(&mut self, procedure: ProcId, variable: VarId) -> VarId {
        let copy =
            Variable { owner: Owner::Procedure(procedure), ..self.program[variable].clone() };
        self.program.variables.alloc(Variable { comments: Default::default(), ..copy })
    }

    /// The dummies that these arguments suggest.
    fn infer_dummies(&mut self, id: ProcId, actuals: &[Actual]) {
        for (position, Actual { value, span, by_value, .. }) in actuals.iter().enumerate() {
            let name = value.whole().map(|whole| self.program[whole].name.clone());
            let name =
                name.unwrap_or_else(|| smol_str::format_smolstr!("argument_{}", position + 1));
            let mut dummy = Variable::new(name, value.ty, Owner::Procedure(id), *span);
            dummy.storage = Storage::Dummy;
            dummy.attributes.value = *by_value;
            dummy.length = (value.ty == Type::Character).then_some(Length::Assumed);
            if value.rank > 0 {
                dummy.shape =
                    Shape::Explicit(vec![Bounds { lower: Expr::integer(1), upper: None }]);
            }
            let dummy = self.program.variables.alloc(dummy);
            self.program[id].dummies.push(dummy);
        }
    }

    /// Lets the first call through an implicit interface describe it.
    pub(super) fn infer_interface(
        &mut self,
        id: ProcId,
        name: &ast::Name,
        actuals: &[Actual],
        is_function: bool,
    ) -> Checked<()> {
        if self.externals.inferred.get(&id) != Some(&false) {
            return Ok(());
        }
        self.externals.inferred.insert(id, true);
        self.infer_dummies(id, actuals);
        if is_function && self.program[id].result.is_none() {
            let ty = self.implicit_type(name)?;
            let result = self.stand_in(name, ty);
            self.program[id].result = Some(self.copy_for(id, result));
        }
        Ok(())
    }

    /// The external procedure of this name, as these arguments call it.
    pub(super) fn external(
        &mut self,
        name: &ast::Name,
        result: Option<VarId>,
        actuals: &[Actual],
    ) -> Checked<ProcId> {
        let symbol = default_symbol(&name.text.to_lowercase());
        if let Some(&defined) = self.externals.defined.get(&symbol) {
            self.declare_heading(defined)?;
            return Ok(defined);
        }
        let is_alike = |id: &ProcId| {
            let Procedure { dummies, result: known, .. } = &self.program[*id];
            known.map(|known| self.program[known].ty)
                == result.map(|result| self.program[result].ty)
                && dummies.len() == actuals.len()
                && dummies.iter().zip(actuals).all(|(&dummy, actual)| {
                    let Variable { ty, shape, attributes, .. } = &self.program[dummy];
                    (*ty, shape.rank(), attributes.value)
                        == (actual.value.ty, actual.value.rank.min(1), actual.by_value)
                })
        };
        if let Some(known) =
            self.externals.foreign.get(&symbol).into_iter().flatten().copied().find(is_alike)
        {
            return Ok(known);
        }
        let id = self.new_procedure(name, ProcedureKind::Foreign(symbol.clone()));
        self.infer_dummies(id, actuals);
        self.program[id].result = result.map(|result| self.copy_for(id, result));
        self.externals.foreign.entry(symbol).or_default().push(id);
        Ok(id)
    }

    /// Turns a dummy that is called into a dummy procedure. `typed` if it is called as a function.
    pub(super) fn make_procedure(&mut self, dummy: VarId, name: &ast::Name, typed: bool) {
        let interface = self.implicit_interface(name, typed.then_some(dummy));
        let variable = &mut self.program[dummy];
        (variable.ty, variable.length) = (Type::Procedure(interface), None);
    }

    /// Gives each inferred interface the dummies of the procedures that reach it.
    pub(super) fn settle_externals(&mut self) {
        self.check_function_names();
        let flows = std::mem::take(&mut self.externals.flows);
        for &(_, dummy, _) in &flows {
            let Variable { name, span, ty, shape, .. } = &self.program[dummy];
            if !matches!(ty, Type::Procedure(_) | Type::Any) && *shape == Shape::Scalar {
                let name = ast::Name::new(name, *span);
                if self.is_referenced(dummy) {
                    let span =
                        flows.iter().find(|flow| flow.1 == dummy).map_or(name.span, |flow| flow.2);
                    let _ = self.fail::<()>(
                        "argument-mismatch",
                        span,
                        format!("`{}` takes data, not a procedure", name.text),
                    );
                }
                self.make_procedure(dummy, &name, false);
            }
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &(actual, dummy, _) in &flows {
                let Type::Procedure(interface) = self.program[dummy].ty else { continue };
                let known = |id| self.externals.inferred.get(&id).copied();
                // A described interface wins over one inferred from a call, and that over a blank one.
                let (from, to) = match (known(actual), known(interface)) {
                    (None, Some(_)) | (Some(true), Some(false)) => (actual, interface),
                    (Some(_), None) | (Some(false), Some(true)) => (interface, actual),
                    _ => continue,
                };
                match known(from) {
                    None => self.externals.inferred.remove(&to),
                    Some(_) => self.externals.inferred.insert(to, true),
                };
                self.adopt_interface(to, from);
                changed = true;
            }
        }
        let described: Vec<_> = self
            .program
            .procedures
            .iter()
            .map(|(id, _)| id)
            .filter(|&id| self.definition_of(id) != id)
            .collect();
        described.into_iter().for_each(|id| self.program[id].kind = ProcedureKind::Interface);
    }

    /// A scalar with subscripts looks like a function, until the same name is used as data.
    fn check_function_names(&mut self) {
        let (functions, mut both) = (&self.externals.functions, Vec::new());
        for procedure in self.program.procedures.values().filter(|_| !functions.is_empty()) {
            walk_expressions(&procedure.body, &mut |expr, _| {
                if let ExprKind::Variable(variable) = expr.kind {
                    both.extend(functions.get(&variable).map(|span| (variable, *span)));
                }
            });
        }
        for (variable, span) in both {
            let message = format!(
                "`{}` is a scalar variable, not an array or a function",
                self.program[variable].name
            );
            let _ = self.fail::<()>("not-an-array", span, message);
        }
    }

    fn is_referenced(&self, dummy: VarId) -> bool {
        let Owner::Procedure(owner) = self.program[dummy].owner else { return false };
        let mut found = false;
        walk_expressions(&self.program[owner].body, &mut |expr, _| {
            found |= expr.kind == ExprKind::Variable(dummy)
        });
        found
    }

    fn adopt_interface(&mut self, to: ProcId, from: ProcId) {
        let Procedure { dummies, result, .. } = &self.program[from];
        let (dummies, result) = (dummies.clone(), *result);
        // Calls that are already made pass as many arguments as they did.
        if !self.program[to].dummies.is_empty() && self.program[to].dummies.len() != dummies.len() {
            return;
        }
        self.program[to].dummies =
            dummies.into_iter().map(|dummy| self.copy_for(to, dummy)).collect();
        self.program[to].result = result.map(|result| self.copy_for(to, result));
    }
}
