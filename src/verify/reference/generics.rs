//! Generics whose specific procedures differ only by memory space, which gfortran cannot see.
//!
//! The specifics that take device data move to a generic of their own, and so do their calls.

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::walk_calls;
use crate::ir::{self, Callee, Program, Space};
use crate::syntax::ast::{Declaration, Interface, LineId, Stmt};
use crate::syntax::draft::Draft;

const SUFFIX: &str = "_on_device";

pub fn separate(drafts: &mut [Draft], program: &Program) {
    let takes_device_data = |procedure: &&ir::Procedure| {
        procedure.dummies.iter().any(|&dummy| program[dummy].space == Space::Device)
    };
    let on_device: FxHashSet<String> = program
        .procedures
        .values()
        .filter(takes_device_data)
        .map(|found| found.name.to_lowercase())
        .collect();
    // Each specific that has moved, with its generic.
    let mut moved = FxHashMap::default();
    for draft in drafts.iter_mut() {
        for stmt in draft.file.all_units().into_iter().flat_map(|unit| &unit.body) {
            if let Some(Declaration::Interface(interface)) = stmt.declaration() {
                moved.extend(split(draft, interface, stmt, &on_device));
            }
        }
    }
    if moved.is_empty() {
        return;
    }
    let mut calls = FxHashSet::default();
    for procedure in program.procedures.values() {
        ir::walk_statements(&procedure.body, &mut |stmt| {
            let mut alone = stmt.clone();
            alone.blocks_mut(&mut Vec::clear);
            walk_calls(&[alone], &mut |call| {
                if let Callee::Direct(callee) = call.callee {
                    calls.extend(
                        moved
                            .get(&program[callee].name.to_lowercase())
                            .map(|generic| (stmt.span.file, stmt.span.line, generic)),
                    );
                }
            });
        });
    }
    for draft in drafts {
        for stmt in draft.file.all_units().into_iter().flat_map(|unit| unit.statements()) {
            let lists_names = matches!(
                stmt.declaration(),
                Some(Declaration::Use(_) | Declaration::Access { .. })
            );
            draft.rename(stmt.first, |name| {
                let generic = name.to_str_lossy().to_lowercase();
                if lists_names && moved.values().any(|other| *other == generic) {
                    return Some(format!("{generic}, {generic}{SUFFIX}").into());
                }
                calls
                    .contains(&(stmt.span.file, stmt.span.line, &generic))
                    .then(|| format!("{generic}{SUFFIX}").into())
            });
        }
    }
}

/// Splits one interface if it is mixed, and gives the specifics that moved, with its name.
fn split(
    draft: &mut Draft,
    interface: &Interface,
    stmt: &Stmt,
    on_device: &FxHashSet<String>,
) -> Vec<(String, String)> {
    let Some(generic) =
        interface.name.as_ref().map(|name| &name.key).filter(|key| !key.contains('('))
    else {
        return Vec::new();
    };
    let specifics =
        interface.procedures.iter().chain(interface.bodies.iter().map(|body| &body.name));
    let (device, host): (Vec<_>, Vec<_>) =
        specifics.map(|name| &*name.key).partition(|name| on_device.contains(*name));
    if device.is_empty() || host.is_empty() {
        return Vec::new();
    }
    let switch = |suffix: &str| format!("end interface; interface {generic}{suffix}");
    let in_bodies: FxHashSet<LineId> = interface.bodies.iter().flat_map(Draft::lines_of).collect();
    for line in (stmt.first.0 + 1..stmt.last.0).map(LineId).filter(|line| !in_bodies.contains(line))
    {
        draft.replace(line, "");
    }
    for name in &interface.procedures {
        let suffix = if device.contains(&&*name.key) { SUFFIX } else { "" };
        draft.insert_after(
            stmt.first,
            format!("{}; procedure {}; {}", switch(suffix), name.key, switch("")),
        );
    }
    for body in interface.bodies.iter().filter(|body| device.contains(&&*body.name.key)) {
        draft.insert_before(body.first.unwrap_or(body.end), switch(SUFFIX));
        draft.insert_after(body.end, switch(""));
    }
    device.into_iter().map(|specific| (specific.to_owned(), generic.to_string())).collect()
}
