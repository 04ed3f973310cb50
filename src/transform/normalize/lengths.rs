//! Allocatable and pointer dummies declared `character(*)`. An unallocated actual carries no
//! length, so each gets one more dummy that holds it.

use rustc_hash::FxHashMap;

use crate::diagnostic::Diagnostic;
use crate::ir::*;

pub(super) fn pass(
    program: &mut Program,
    procedures: &[ProcId],
    diagnostics: &mut Vec<Diagnostic>,
) {
    let mut positions: FxHashMap<ProcId, Vec<usize>> = FxHashMap::default();
    for &id in procedures {
        for position in 0..program[id].dummies.len() {
            let dummy = program[id].dummies[position];
            let Variable { name, span, length, indirection, .. } = &program[dummy];
            if *length == Some(Length::Assumed) && *indirection != Indirection::Direct {
                let mut length = Variable::new(
                    format!("{name}_length"),
                    Type::INTEGER,
                    Owner::Procedure(id),
                    *span,
                );
                (length.storage, length.attributes.intent) = (Storage::Dummy, Some(Intent::In));
                let length = program.variables.alloc(length);
                program[dummy].length = Some(Length::Explicit(program.reference(length)));
                program[id].dummies.push(length);
                positions.entry(id).or_default().push(position);
            }
        }
    }
    if positions.is_empty() {
        return;
    }
    let mut refuse = |program: &Program, id: ProcId| {
        let construct =
            "an indirect call of a procedure with an allocatable or pointer `character(*)` dummy";
        diagnostics.extend(
            positions
                .contains_key(&id)
                .then(|| Diagnostic::unsupported(program[id].span, construct)),
        );
    };
    for &id in procedures {
        let mut body = std::mem::take(&mut program[id].body);
        let mut extend = |call: &mut Call| match call.callee {
            Callee::Direct(callee) => {
                for &position in positions.get(&callee).into_iter().flatten() {
                    let declared = call.arguments[position]
                        .as_ref()
                        .and_then(Expr::whole)
                        .map(|actual| &program[actual].length);
                    call.arguments.push(Some(match declared {
                        Some(Some(Length::Explicit(length))) => {
                            length.clone().converted(Type::INTEGER)
                        }
                        _ => Expr::integer(0),
                    }));
                }
            }
            _ => refuse(program, program.interface(&call.callee)),
        };
        let mut passed = Vec::new();
        walk_expressions_mut(&mut body, &mut |expr, _| match &mut expr.kind {
            ExprKind::Call(call) => extend(call),
            ExprKind::Procedure(procedure) => passed.push(*procedure),
            _ => {}
        });
        for statement in &mut body {
            statement.walk_mut(&mut |inner| {
                if let StmtKind::Call(call) = &mut inner.kind {
                    extend(call);
                }
            });
        }
        passed.into_iter().for_each(|procedure| refuse(program, procedure));
        program[id].body = body;
    }
}
