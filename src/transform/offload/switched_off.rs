//! Drops the output and the calls that a constant condition switches off in device code.
//!
//! Programs keep debugging code under `if (debug)` and count on the compiler to remove it, since a
//! device could not run it. The rest of such a branch stays, with its comments.

use super::Offloader;
use crate::ir::*;

/// The value of a condition that literals and named constants decide.
fn constant_truth(program: &Program, condition: &Expr) -> Option<bool> {
    use BinaryOp::*;
    let truth = |operand| constant_truth(program, operand);
    match &condition.kind {
        ExprKind::Logical(value) => Some(*value),
        ExprKind::Variable(id) if program[*id].storage == Storage::Constant => {
            truth(program[*id].initial.as_ref()?)
        }
        ExprKind::Convert(inner) | ExprKind::Value(inner) => truth(inner),
        ExprKind::Unary(UnaryOp::Not, inner) => Some(!truth(inner)?),
        ExprKind::Binary(op @ (And | Or), left, right) => {
            let (sides, decisive) = ([truth(left), truth(right)], Some(*op == Or));
            if sides.contains(&decisive) { decisive } else { sides[0].and(sides[1]) }
        }
        ExprKind::Binary(op, left, right) => {
            let order = program.constant_integer(left)?.cmp(&program.constant_integer(right)?);
            match op {
                Equal => Some(order.is_eq()),
                NotEqual => Some(order.is_ne()),
                Less => Some(order.is_lt()),
                LessEqual => Some(order.is_le()),
                Greater => Some(order.is_gt()),
                GreaterEqual => Some(order.is_ge()),
                _ => None,
            }
        }
        _ => None,
    }
}

impl Offloader<'_> {
    pub(super) fn drop_switched_off(&mut self, block: &mut Block) {
        let mut dropped = Vec::new();
        let mut clear = |branch: &mut Stmt| {
            branch.walk_mut(&mut |inner| {
                if matches!(inner.kind, StmtKind::Io(_) | StmtKind::Call(_)) {
                    inner.kind = StmtKind::Nothing;
                    dropped.push(inner.span);
                }
            })
        };
        for statement in block {
            statement.walk_mut(&mut |inner| {
                let StmtKind::If { arms, otherwise } = &mut inner.kind else { return };
                let mut is_decided = false;
                for (condition, body) in arms {
                    let truth = constant_truth(self.program, condition);
                    if is_decided || truth == Some(false) {
                        body.iter_mut().for_each(&mut clear);
                    }
                    is_decided |= truth == Some(true);
                }
                otherwise.iter_mut().filter(|_| is_decided).for_each(&mut clear);
            });
        }
        for span in dropped {
            self.remark(span, "statement", "is dropped: a constant condition switches it off");
        }
    }
}
