//! Finds the allocatable arrays whose lower bounds are always 1, so that subscripts need no offsets.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::walk_calls;
use crate::ir::*;

struct Origins<'p> {
    program: &'p Program,
    /// Arrays that may start elsewhere.
    shifted: FxHashSet<VarId>,
    /// The arrays that may take their bounds from each.
    heirs: FxHashMap<VarId, Vec<VarId>>,
}

fn is_allocatable_array(variable: &Variable) -> bool {
    variable.indirection == Indirection::Allocatable && variable.shape.rank() > 0
}

pub(super) fn mark(program: &mut Program) {
    // Without a main program, code that is not here may allocate anything.
    if program.main.is_none() || !program.variables.values().any(is_allocatable_array) {
        return;
    }
    let mut origins =
        Origins { program, shifted: FxHashSet::default(), heirs: FxHashMap::default() };
    for procedure in program.procedures.values() {
        walk_statements(&procedure.body, &mut |statement| origins.statement(statement));
        walk_calls(&procedure.body, &mut |call| origins.call(call));
        walk_expressions(&procedure.body, &mut |expr, _| origins.expression(expr));
    }
    for derived in program.types.values() {
        derived.bindings.iter().for_each(|(_, bound)| origins.lose_track_of(*bound));
    }
    let Origins { mut shifted, heirs, .. } = origins;
    let mut pending: Vec<_> = shifted.iter().copied().collect();
    while let Some(array) = pending.pop() {
        pending
            .extend(heirs.get(&array).into_iter().flatten().filter(|&&heir| shifted.insert(heir)));
    }
    let is_ours = |owner| {
        let module = match owner {
            Owner::Module(module) => module,
            Owner::Procedure(procedure) => program[procedure].module,
            Owner::Type(derived) => program[derived].module,
        };
        matches!(program[module].kind, ModuleKind::Module | ModuleKind::File)
    };
    let arrays = program.variables.iter().filter(|(id, variable)| {
        is_allocatable_array(variable) && is_ours(variable.owner) && !shifted.contains(id)
    });
    for id in arrays.map(|(id, _)| id).collect::<Vec<_>>() {
        program[id].attributes.starts_at_one = true;
    }
}

impl Origins<'_> {
    fn allocatable(&self, expr: &Expr) -> Option<VarId> {
        expr.whole().filter(|&whole| is_allocatable_array(&self.program[whole]))
    }

    /// `heir` may get the bounds of `model`.
    fn inherit(&mut self, heir: VarId, model: &Expr) {
        let shapes = Shapes { program: self.program, is_stable: &|_| false };
        let starts_at_one =
            |dimension| self.program.constant_integer(&shapes.lower(model, dimension)) == Some(1);
        let is_pointer_result = matches!(&model.kind, ExprKind::Call(call) if self.program[self.program.interface(&call.callee)].result
            .is_some_and(|result| self.program[result].indirection == Indirection::Pointer));
        match self.allocatable(model) {
            Some(other) => self.heirs.entry(other).or_default().push(heir),
            None if !is_pointer_result && (0..model.rank.into()).all(starts_at_one) => {}
            None => drop(self.shifted.insert(heir)),
        }
    }

    /// Any caller may reach this procedure.
    fn lose_track_of(&mut self, procedure: ProcId) {
        self.shifted.extend(&self.program[procedure].dummies);
    }

    fn statement(&mut self, statement: &Stmt) {
        match &statement.kind {
            StmtKind::Assign { target, value } => {
                let model = value.bounds_model().unwrap_or(value);
                self.allocatable(target).into_iter().for_each(|array| self.inherit(array, model))
            }
            StmtKind::IntrinsicCall(Intrinsic::MoveAlloc, arguments) => {
                if let [Some(from), Some(to)] = &arguments[..] {
                    self.allocatable(to).into_iter().for_each(|array| self.inherit(array, from));
                }
            }
            StmtKind::Allocate(allocate) => {
                for (object, bounds) in &allocate.objects {
                    let Some(array) = self.allocatable(object) else { continue };
                    match allocate.source.as_ref().or(allocate.mold.as_ref()) {
                        Some(model) if bounds.is_empty() => self.inherit(array, model),
                        _ if bounds.iter().all(|bounds| {
                            self.program.constant_integer(&bounds.lower) == Some(1)
                        }) => {}
                        _ => drop(self.shifted.insert(array)),
                    }
                }
            }
            _ => {}
        }
    }

    fn call(&mut self, call: &Call) {
        let callee = &self.program[self.program.interface(&call.callee)];
        let is_known =
            matches!(call.callee, Callee::Direct(_)) && callee.kind == ProcedureKind::Defined;
        for (&dummy, actual) in callee.dummies.iter().zip(&call.arguments) {
            let Some(actual) = actual else { continue };
            if matches!(callee.kind, ProcedureKind::Foreign(_)) {
                self.lose_members(actual.ty);
            }
            if let Some(array) = self
                .allocatable(actual)
                .filter(|_| self.program[dummy].indirection == Indirection::Allocatable)
            {
                self.inherit(dummy, actual);
                self.inherit(array, &self.program.reference(dummy));
                self.shifted.extend((!is_known).then_some(array));
            }
        }
    }

    fn lose_members(&mut self, ty: Type) {
        if let Type::Derived(derived) | Type::Class(Some(derived)) = ty {
            for &member in &self.program[derived].members {
                if self.shifted.insert(member) {
                    self.lose_members(self.program[member].ty);
                }
            }
        }
    }

    fn expression(&mut self, expr: &Expr) {
        match (&expr.kind, expr.ty) {
            (ExprKind::Procedure(procedure), _) => self.lose_track_of(*procedure),
            (ExprKind::StructureConstructor(values), Type::Derived(derived)) => {
                for (&member, value) in self.program[derived].members.iter().zip(values) {
                    value.iter().for_each(|value| self.inherit(member, value));
                }
            }
            _ => {}
        }
    }
}
