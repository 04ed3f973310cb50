//! Array functions that device code calls. They become subroutines that fill their caller's array.

use rustc_hash::FxHashSet;

use super::Lowerer;
use super::steps::Axis;
use crate::analysis::Effects;
use crate::ir::*;

/// The array functions of device code for which every caller can work out the result's size.
pub(super) fn candidates(
    program: &Program,
    effects: &Effects,
    on_device: &FxHashSet<ProcId>,
) -> FxHashSet<ProcId> {
    let has_explicit_result = |id: &ProcId| {
        program[*id]
            .result
            .is_some_and(|result| matches!(program[result].shape, Shape::Explicit(_)))
    };
    let mut found: FxHashSet<_> = on_device
        .iter()
        .copied()
        .filter(|id| has_explicit_result(id) && !is_passed(program, effects, *id))
        .collect();
    if found.is_empty() {
        return found;
    }
    let shapes = Shapes { program, is_stable: &|_| false };
    for procedure in program.procedures.values() {
        walk_expressions(&procedure.body, &mut |expr, _| match &expr.kind {
            ExprKind::Call(call)
                if !matches!(call.callee, Callee::Direct(_))
                    || expr.rank > 0 && shapes.size(expr).is_none() =>
            {
                found.remove(&program.interface(&call.callee));
            }
            ExprKind::Procedure(passed) => drop(found.remove(passed)),
            _ => {}
        });
    }
    found
}

/// Whether a procedure is a binding that an extension could reach by dispatch.
fn is_passed(program: &Program, effects: &Effects, id: ProcId) -> bool {
    let is_polymorphic = |&dummy: &VarId| matches!(program[dummy].ty, Type::Class(_));
    let overrides = || {
        program
            .types
            .values()
            .any(|ty| ty.parent.is_some() && ty.bindings.iter().any(|(_, bound)| *bound == id))
    };
    effects.is_indirect(id) && (program[id].dummies.iter().any(is_polymorphic) || overrides())
}

pub(super) fn convert(program: &mut Program, functions: &FxHashSet<ProcId>) {
    for &id in functions {
        let Some(result) = program[id].result.take() else { continue };
        program[id].dummies.push(result);
        program[result].storage = Storage::Dummy;
        program[result].attributes.intent = Some(Intent::Out);
    }
}

impl Lowerer<'_> {
    pub(super) fn fills_argument(&self, call: &Call) -> bool {
        matches!(call.callee, Callee::Direct(callee) if self.facts.fills_argument.contains(&callee))
    }

    pub(super) fn result_temporary(&mut self, mut value: Expr) -> Expr {
        value.operands_mut(Access::Read, &mut |argument, _| match argument.is_designator()
            || argument.rank > 0
        {
            true => self.value(argument),
            false => self.prepare(argument, &[]),
        });
        let axes = self.extents(&value).into_iter().map(Axis::of_extent).collect();
        let result = self.array_temporary("result", &value, axes);
        if let ExprKind::Call(mut call) = value.kind {
            call.arguments.push(Some(result.clone()));
            self.emit(StmtKind::Call(*call));
        }
        result
    }
}
