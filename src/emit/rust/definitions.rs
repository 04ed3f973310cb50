//! The scalars that can be declared where they are assigned: `let flux = ...`.

use rustc_hash::FxHashSet;

use crate::ir::*;

/// Those of `candidates` whose every use follows an assignment in the same or an enclosing block.
/// `result` is read by each RETURN and at the end.
pub fn declared_by_assignment(
    program: &Program,
    candidates: FxHashSet<VarId>,
    body: &[Stmt],
    result: Option<VarId>,
) -> FxHashSet<VarId> {
    let mut walk = Walk { program, candidates, defined: FxHashSet::default(), result };
    walk.statements(body);
    walk.uses(result);
    walk.candidates
}

struct Walk<'p> {
    program: &'p Program,
    candidates: FxHashSet<VarId>,
    defined: FxHashSet<VarId>,
    result: Option<VarId>,
}

impl Walk<'_> {
    fn uses(&mut self, variable: Option<VarId>) {
        if let Some(variable) = variable.filter(|variable| !self.defined.contains(variable)) {
            self.candidates.remove(&variable);
        }
    }

    fn expression(&mut self, expr: &Expr) {
        expr.walk(Access::Read, &mut |expr, _| {
            if let ExprKind::Variable(variable) = expr.kind {
                self.uses(Some(variable));
            }
        });
    }

    /// Gives the variables that the statements define, which stay defined.
    fn statements(&mut self, block: &[Stmt]) -> Vec<VarId> {
        let mut own = Vec::new();
        for statement in block {
            match &statement.kind {
                StmtKind::Assign {
                    target: Expr { kind: ExprKind::Variable(variable), .. },
                    value,
                } => {
                    self.expression(value);
                    own.extend(self.defined.insert(*variable).then_some(*variable));
                    continue;
                }
                StmtKind::Return => self.uses(self.result),
                StmtKind::Block { variables, .. } => {
                    let program = self.program;
                    variables.iter().for_each(|&local| {
                        program[local].operands(&mut |bound, _| self.expression(bound))
                    });
                }
                _ => {}
            }
            statement.operands(&mut |operand, _| self.expression(operand));
            statement.blocks(&mut |inner| {
                for variable in self.statements(inner) {
                    self.defined.remove(&variable);
                }
            });
        }
        own
    }
}
