//! `default(none)`: every variable of a compute construct must be in a clause.

use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use super::Analyser;
use crate::diagnostic::{Diagnostic, Severity};
use crate::ir::*;

impl Analyser<'_> {
    /// Reports the first use of each variable that no visible clause names.
    pub(super) fn require_clauses(&mut self, region: &Compute) {
        let mut covered = self.visible_variables(region);
        let mut missing = IndexSet::new();
        walk_statements(&region.body, &mut |statement| {
            statement.operands(&mut |operand, access| {
                operand.walk(access, &mut |expr, access| {
                    if let ExprKind::Variable(id) = expr.kind
                        && access != Access::Inquire
                        && needs_clause(&self.program[id])
                        && covered.insert(id)
                    {
                        missing.insert((id, statement.span));
                    }
                });
            });
        });
        for (id, span) in missing {
            let name = &self.program[id].name;
            let message =
                format!("`{name}` is in no clause, and the construct has `default(none)`");
            // nvfortran asks for no clause for a scalar.
            let is_scalar = self.program[id].shape == Shape::Scalar;
            let clause = if is_scalar { "firstprivate" } else { "copy" };
            let severity = if is_scalar { Severity::Warning } else { Severity::Error };
            let mut diagnostic = Diagnostic::new(severity, "missing-clause", span, message);
            diagnostic.hint = Some(format!("add a clause such as `{clause}({name})`"));
            self.diagnostics.push(diagnostic);
        }
    }

    /// What the clauses in and around a region name, and what is private to it anyway.
    fn visible_variables(&self, region: &Compute) -> FxHashSet<VarId> {
        let procedures = std::iter::successors(self.procedure(), |&id| self.program[id].host);
        let declared = procedures
            .flat_map(|id| &self.program[id].declares)
            .chain(self.program.modules.values().flat_map(|module| &module.declares));
        let named = declared
            .chain(&region.clauses)
            .map(|clause| &clause.data)
            .chain(region.private.iter().chain(&region.firstprivate))
            .chain(region.reductions.iter().map(|reduction| &reduction.variable));
        let mut found: FxHashSet<_> = named.filter_map(Expr::root).collect();
        found.extend(&self.body.in_data_clauses);
        walk_statements(&region.body, &mut |statement| match &statement.kind {
            StmtKind::Block { variables, .. } => found.extend(variables),
            StmtKind::Forall { ranges, .. } => found.extend(ranges.iter().map(|range| range.index)),
            StmtKind::Loop(looped) => {
                if let LoopControl::Counted(range) = &looped.control {
                    found.insert(range.index);
                }
                if let Some(LoopDirective { private, reductions, .. }) = &looped.directive {
                    let reduced = reductions.iter().map(|reduction| &reduction.variable);
                    found.extend(private.iter().chain(reduced).filter_map(Expr::root));
                }
            }
            _ => {}
        });
        walk_expressions(&region.body, &mut |expr, _| {
            if let ExprKind::ArrayConstructor(items, _) = &expr.kind {
                found.extend(implied_indices(items));
            }
        });
        found
    }
}

fn needs_clause(variable: &Variable) -> bool {
    !matches!(variable.storage, Storage::Constant | Storage::Alias)
        && !matches!(variable.ty, Type::Procedure(_))
        && matches!(variable.space, Space::Host | Space::Pinned)
        && !variable.attributes.temporary
}
