//! The results of a function's entry points, which share storage even if their types differ.

use crate::ir::*;

/// Lays the results of other types that this entry point uses over its own.
pub(super) fn share_results(program: &mut Program, id: ProcId) {
    let Some(result) = program[id].result else { return };

    let mut others = program[id].locals.clone();
    others.retain(|&local| program[local].attributes.overlays_result);
    if others.is_empty() {
        return;
    }
    let mut used = Vec::new();
    for (inner, procedure) in program.procedures.iter() {
        if inner == id || procedure.host == Some(id) {
            walk_expressions(&procedure.body, &mut |expr, _| {
                used.extend(others.iter().filter(|&&other| expr.kind == ExprKind::Variable(other)))
            });
        }
    }
    if used.is_empty() {
        return;
    }
    let (name, bytes) = (program[id].name.clone(), size_of::<[f64; 2]>());
    let area =
        program.areas.alloc(StorageArea { name, bytes, is_common: false, initialise: Vec::new() });
    for variable in used.into_iter().chain([result]) {
        program[variable].storage = Storage::Area(area, 0);
    }
    return_a_copy(program, id, result);
}

/// Makes `shared` an ordinary local, which is copied to a new result on every return.
fn return_a_copy(program: &mut Program, id: ProcId, shared: VarId) {
    let span = program[id].span;
    let (name, comments) = ("result".into(), Default::default());
    let result = Variable { name, comments, storage: Storage::Local, ..program[shared].clone() };
    let result = program.variables.alloc(result);
    let label = program.labels.alloc(Label::default());
    let mut body = std::mem::take(&mut program[id].body);
    for statement in &mut body {
        statement.walk_mut(&mut |statement| {
            if statement.kind == StmtKind::Return {
                statement.kind = StmtKind::Exit(label);
            }
        });
    }
    let work = StmtKind::Block { label: Some(label), variables: Vec::new(), body };
    let copy =
        StmtKind::Assign { target: program.reference(result), value: program.reference(shared) };
    let procedure = &mut program[id];
    procedure.body = vec![Stmt::new(work, span), Stmt::new(copy, span)];
    procedure.result = Some(result);
    if !procedure.locals.contains(&shared) {
        procedure.locals.push(shared);
    }
}
