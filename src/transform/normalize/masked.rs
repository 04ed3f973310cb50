//! WHERE.

use super::Lowerer;
use super::steps::{Axis, Order, Position, Step};
use crate::ir::*;

type Arms = Vec<(Option<Expr>, Block)>;

impl Lowerer<'_> {
    pub(super) fn masked(&mut self, arms: Arms) {
        let mut whole = Stmt::new(StmtKind::Where(arms), self.span);
        let (mut targets, mut has_calls) = (Vec::new(), false);
        whole.walk(&mut |statement| match &statement.kind {
            StmtKind::Assign { target, .. } => targets.push(target.clone()),
            StmtKind::Call(_) => has_calls = true,
            _ => {}
        });
        // One loop will do if nothing is read out of step. Scalars of the first mask can be held.
        let (mut is_fusible, mut is_first) = (!has_calls, true);
        whole.walk(&mut |statement| {
            statement.operands(&mut |operand, _| {
                let holds_scalars = std::mem::take(&mut is_first) || targets.len() == 1;
                is_fusible &=
                    !targets.iter().any(|target| self.conflicts(operand, target, holds_scalars));
            });
        });
        if is_fusible {
            whole.walk_mut(&mut |statement| {
                statement.operands_mut(&mut |operand, _| self.prepare(operand, &targets))
            });
        }
        let StmtKind::Where(arms) = whole.kind else { return };
        match arms[0].0.as_ref().filter(|_| is_fusible) {
            Some(mask) => {
                let axes = self.axes(mask);
                self.nest(&axes, Order::Independent, |this, at| this.fused(&arms, at));
            }
            None => self.staged(arms, None),
        }
    }

    fn fused(&mut self, arms: &[(Option<Expr>, Block)], at: &[Position]) {
        let Some(((mask, body), rest)) = arms.split_first() else { return };
        let then = |this: &mut Self| {
            for statement in body {
                this.commented(statement, |this| match &statement.kind {
                    StmtKind::Assign { target, value } => this.store_element(target, value, at),
                    StmtKind::Where(inner) => this.fused(inner, at),
                    _ => {}
                });
            }
        };
        match mask {
            Some(mask) => {
                let condition = self.element(mask, at);
                self.either(condition, then, |this| this.fused(rest, at));
            }
            None => then(self),
        }
    }

    /// Runs `work` in place of a statement, keeping its position and comments.
    pub(super) fn commented(&mut self, statement: &Stmt, work: impl FnOnce(&mut Self)) {
        self.span = statement.span;
        let mut block = self.scoped(work);
        if block.is_empty() {
            block.push(Stmt::new(StmtKind::Nothing, statement.span));
        }
        block[0].comments = statement.comments.clone();
        self.steps.extend(block.into_iter().map(Step::Run));
    }

    /// Keeps each mask in an array, and runs the statements one after another.
    fn staged(&mut self, arms: Arms, mut pending: Option<Expr>) {
        let count = arms.len();
        for (number, (mask, body)) in arms.into_iter().enumerate() {
            let mut chosen = pending.clone();
            if let Some(mut mask) = mask {
                self.prepare(&mut mask, &[]);
                let axes: Vec<_> = self.extents(&mask).into_iter().map(Axis::of_extent).collect();
                let held = self.array_temporary("mask", &mask, axes.clone());
                if pending.is_some() {
                    self.store(&held, &Expr::logical(false).converted(mask.ty), None);
                }
                self.store(&held, &mask, pending.as_ref());
                if number + 1 < count {
                    let rest = held.clone().inverted();
                    pending = Some(match pending {
                        Some(pending) => {
                            Expr::binary(BinaryOp::And, pending.converted(rest.ty), rest)
                        }
                        None => rest,
                    });
                }
                chosen = Some(held);
            }
            for statement in body {
                self.commented(&statement, |this| match statement.kind.clone() {
                    StmtKind::Assign { target, value } => {
                        this.assign_elements(target, value, chosen.as_ref())
                    }
                    StmtKind::Call(call) => this.elemental_call(call, chosen.as_ref()),
                    StmtKind::Where(inner) => this.staged(inner, chosen.clone()),
                    _ => {}
                });
            }
        }
    }
}
