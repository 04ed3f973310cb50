//! Who calls whom.

use rustc_hash::FxHashSet;

use crate::ir::*;

/// Every call of a subroutine, function or kernel in a block.
pub fn walk_calls(block: &[Stmt], visit: &mut dyn FnMut(&Call)) {
    walk_statements(block, &mut |statement| calls_of(statement, visit));
}

/// The calls of one statement itself.
pub fn calls_of(statement: &Stmt, visit: &mut dyn FnMut(&Call)) {
    statement.operands(&mut |operand, _| {
        operand.walk_branches(&mut |expr| {
            if let ExprKind::Call(call) = &expr.kind {
                visit(call);
            }
        });
    });
    call_statement(statement).into_iter().for_each(visit);
}

/// The call that a statement is.
pub(super) fn call_statement(statement: &Stmt) -> Option<&Call> {
    match &statement.kind {
        StmtKind::Call(call) => Some(call),
        StmtKind::Device(device) => match &**device {
            DeviceStmt::Chevron { call, .. } => Some(call),
            _ => None,
        },
        _ => None,
    }
}

/// The procedures that may run on a device: CUDA Fortran's, and all that they or a compute
/// region call, with or without `!$acc routine`. A bound call counts as its declared binding.
pub fn device_procedures(program: &Program) -> FxHashSet<ProcId> {
    let mut pending = Vec::new();
    let callees = |block: &[Stmt], pending: &mut Vec<ProcId>| {
        walk_calls(block, &mut |call| pending.push(program.interface(&call.callee)));
    };
    for (id, procedure) in program.procedures.iter() {
        if matches!(procedure.target, Target::Global | Target::Device) {
            pending.push(id);
        }
        walk_statements(&procedure.body, &mut |statement| {
            if let StmtKind::Device(device) = &statement.kind
                && let DeviceStmt::Compute(compute) = &**device
            {
                callees(&compute.body, &mut pending);
            }
        });
    }
    let mut found = FxHashSet::default();
    while let Some(id) = pending.pop() {
        if program[id].kind == ProcedureKind::Defined && found.insert(id) {
            callees(&program[id].body, &mut pending);
        }
    }
    found
}
