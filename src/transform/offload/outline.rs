//! Hoisting on its own, for the output that stays in Fortran.

use super::{Offloader, Region, device_statement};
use crate::ir::*;
use crate::source::Span;

/// A call in a compute region, and the statements that do its work in the caller's terms.
pub struct HoistedCall {
    pub caller: ProcId,
    pub span: Span,
    pub body: Block,
}

/// `program` is in normal form. A call that is left may have more arguments than dummies.
pub fn hoisted_calls(program: &mut Program) -> Vec<HoistedCall> {
    let mut calls = Vec::new();
    for (caller, procedure) in program.procedures.iter() {
        walk_statements(&procedure.body, &mut |statement| {
            if let Some(DeviceStmt::Compute(compute)) = device_statement(statement) {
                walk_statements(&compute.body, &mut |inner| {
                    if matches!(inner.kind, StmtKind::Call(_)) {
                        let body = vec![Stmt::new(inner.kind.clone(), inner.span)];
                        calls.push(HoistedCall { caller, span: inner.span, body });
                    }
                });
            }
        });
    }
    let mut offloader = Offloader::new(program);
    offloader.close_device_procedures();
    calls.retain_mut(|call| {
        let mut region = Region::new(call.caller, call.span);
        offloader.pass_captures(&mut call.body);
        offloader.hoist_calls(&mut call.body, &mut region);
        !region.hoisted.is_empty()
    });
    calls
}
