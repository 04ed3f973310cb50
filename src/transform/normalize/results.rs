//! Array functions that run on the device, or use it, become subroutines that fill their caller's
//! array.
//!
//! On the host, compilers let `a = f(x)` build its result in `a`. Programs rely on that: the kernels
//! of `f` then write the device copy of `a`.

use rustc_hash::FxHashSet;

use super::Lowerer;
use super::steps::Axis;
use super::value::has_vector_subscript;
use crate::analysis::Effects;
use crate::ir::*;

/// Those for which every caller can work out the result's size.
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
    let mut found: FxHashSet<_> = (program.procedures.iter())
        .filter(|(id, function)| {
            on_device.contains(id)
                || function.kind == ProcedureKind::Defined && effects.may_launch(*id)
        })
        .map(|(id, _)| id)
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

    /// Whether an assignment can pass its target to the function, in place of a temporary.
    pub(super) fn fills_target(&self, target: &Expr, value: &Expr) -> bool {
        matches!(&value.kind, ExprKind::Call(call) if self.fills_argument(call))
            && !self.on_device
            && target.ty == value.ty
            && !matches!(target.ty, Type::Character | Type::Derived(_) | Type::Class(_))
            && !has_vector_subscript(target)
            && !self.reads(value, target)
    }

    pub(super) fn fill_target(&mut self, target: Expr, mut value: Expr, reallocates: bool) {
        self.prepare_arguments(&mut value);
        if reallocates {
            self.conform(&target, &value);
        }
        self.call_to_fill(value, target);
    }

    pub(super) fn result_temporary(&mut self, mut value: Expr) -> Expr {
        self.prepare_arguments(&mut value);
        let axes = self.extents(&value).into_iter().map(Axis::of_extent).collect();
        let result = self.array_temporary("result", &value, axes);
        self.call_to_fill(value, result.clone());
        result
    }

    fn prepare_arguments(&mut self, value: &mut Expr) {
        value.operands_mut(Access::Read, &mut |argument, _| match argument.is_designator()
            || argument.rank > 0
        {
            true => self.value(argument),
            false => self.prepare(argument, &[]),
        });
    }

    fn call_to_fill(&mut self, value: Expr, result: Expr) {
        if let ExprKind::Call(mut call) = value.kind {
            call.arguments.push(Some(result));
            self.emit(StmtKind::Call(*call));
        }
    }
}
