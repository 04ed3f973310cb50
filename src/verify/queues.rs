//! Finds missing and wrong `wait`s.
//!
//! Neither side of a verification reorders queues, so no run can show these. They are found in the
//! text instead, and only where certain: within one procedure, for constant queue numbers, and for
//! data that surely overlaps. Anything that might wait is taken to do so.

use crate::analysis::{Effects, walk_calls};
use crate::diagnostic::Diagnostic;
use crate::ir::*;
use crate::source::Span;

/// `acc_async_sync`, which also stands for no `async` clause.
const SYNCHRONOUS: i64 = -2;

/// An asynchronous write that nothing has waited for.
#[derive(Clone, PartialEq)]
struct Pending {
    queue: i64,
    span: Span,
    data: Expr,
    /// The loops around a kernel's store; `None` for a copy to the host.
    loops: Option<Vec<Range>>,
}

pub fn missing_waits(program: &Program) -> Vec<Diagnostic> {
    let mut finder = Finder { program, effects: Effects::of(program), found: Vec::new() };
    program
        .procedures
        .values()
        .for_each(|procedure| finder.block(&procedure.body, &mut Vec::new()));
    finder.found
}

struct Finder<'a> {
    program: &'a Program,
    effects: Effects,
    found: Vec<Diagnostic>,
}

/// Whether `part` is `whole` or lies in it.
fn is_within(part: &Expr, whole: &Expr) -> bool {
    std::iter::successors(Some(part), |part| part.parent()).any(|outer| outer == whole)
}

impl Finder<'_> {
    fn block(&mut self, block: &[Stmt], pending: &mut Vec<Pending>) {
        for stmt in block {
            match &stmt.kind {
                StmtKind::Device(device) => self.directive(device, stmt.span, pending),
                StmtKind::Label(_) | StmtKind::Goto(_) | StmtKind::Exit(_) | StmtKind::Cycle(_) => {
                    pending.clear()
                }
                _ => self.host(stmt, pending),
            }
        }
    }

    fn host(&mut self, stmt: &Stmt, pending: &mut Vec<Pending>) {
        let mut may_wait = false;
        if !pending.is_empty() {
            walk_calls(std::slice::from_ref(stmt), &mut |call| {
                may_wait |= !matches!(call.callee, Callee::Direct(callee)
                    if self.program[callee].kind == ProcedureKind::Defined && !self.effects.may_launch(callee));
            });
        }
        if may_wait {
            pending.clear();
        }
        stmt.operands(&mut |operand, access| {
            operand.walk(access, &mut |used, access| {
                if matches!(access, Access::Read | Access::Update | Access::Write)
                    && used.is_designator()
                {
                    self.report(pending, stmt.span, "the host uses", |other| {
                        other.loops.is_none() && is_within(used, &other.data)
                    });
                }
            });
        });
        // What a branch or a loop starts is not certain to be pending after it.
        stmt.blocks(&mut |inner| {
            let mut inside = pending.clone();
            self.block(inner, &mut inside);
            pending.retain(|other| inside.contains(other));
        });
    }

    /// Reports and forgets the first pending write that `conflicts`.
    fn report(
        &mut self,
        pending: &mut Vec<Pending>,
        span: Span,
        action: &str,
        conflicts: impl Fn(&Pending) -> bool,
    ) {
        let Some(index) = pending.iter().position(conflicts) else { return };
        let Pending { queue, span: started, data, .. } = pending.remove(index);
        let name = data.root().map_or("", |root| &self.program[root].name);
        let queue =
            if queue < 0 { "the default queue".to_owned() } else { format!("queue {queue}") };
        let mut error = Diagnostic::error(
            "missing-wait",
            span,
            format!("{action} `{name}` with no `wait` for {queue}"),
        );
        error.related.push((started, "this may still be writing it".to_owned()));
        self.found.push(error);
    }

    /// Applies the `wait` clause, and gives the queue if it is known and the work is sure to run.
    fn start(&self, control: &Control, pending: &mut Vec<Pending>) -> Option<i64> {
        let number = |queue: &Expr| match &queue.kind {
            ExprKind::Convert(narrow) => self.program.constant_integer(narrow),
            _ => self.program.constant_integer(queue),
        };
        if let Some(awaited) = &control.wait {
            let may_be_awaited = |queue: i64| {
                awaited.is_empty()
                    || queue < 0
                    || awaited.iter().any(|one| number(one).is_none_or(|one| one == queue))
            };
            pending.retain(|other| !may_be_awaited(other.queue));
        }
        control
            .queue
            .as_ref()
            .map_or(Some(SYNCHRONOUS), number)
            .filter(|_| control.condition.is_none())
    }

    fn directive(&mut self, device: &DeviceStmt, span: Span, pending: &mut Vec<Pending>) {
        match device {
            DeviceStmt::Wait(control) => {
                self.start(control, pending);
            }
            DeviceStmt::Data { body, control, .. } => {
                self.start(control, pending);
                self.block(body, pending);
            }
            DeviceStmt::Move { clauses, control, .. } => {
                let Some(queue) = self.start(control, pending) else { return pending.clear() };
                for DataClause { data, .. } in
                    clauses.iter().filter(|clause| clause.action == DataAction::UpdateHost)
                {
                    self.report(pending, span, "this copies", |other| {
                        is_apart(other, queue)
                            && other.loops.is_some()
                            && is_within(&other.data, data)
                    });
                    pending.extend((queue != SYNCHRONOUS).then(|| Pending {
                        queue,
                        span,
                        data: data.clone(),
                        loops: None,
                    }));
                }
            }
            DeviceStmt::Compute(compute) => {
                let Some(queue) = self.start(&compute.control, pending) else {
                    return pending.clear();
                };
                let mut stores = Vec::new();
                self.kernel(&compute.body, &mut Vec::new(), (queue, span), pending, &mut stores);
                pending.extend(stores.into_iter().filter(|_| queue != SYNCHRONOUS));
            }
            _ => pending.clear(),
        }
    }

    /// Two kernels surely meet if they name the same element inside the same loops.
    fn kernel(
        &mut self,
        block: &[Stmt],
        loops: &mut Vec<Range>,
        (queue, span): (i64, Span),
        pending: &mut Vec<Pending>,
        stores: &mut Vec<Pending>,
    ) {
        for stmt in block {
            match &stmt.kind {
                StmtKind::Loop(looped) => {
                    if let LoopControl::Counted(range) = &looped.control {
                        loops.push((**range).clone());
                        self.kernel(&looped.body, loops, (queue, span), pending, stores);
                        loops.pop();
                    }
                }
                StmtKind::Assign { target, value } => {
                    for (operand, access) in [(value, Access::Read), (target, Access::Write)] {
                        operand.walk(access, &mut |used, _| {
                            let meets = |other: &Pending| {
                                is_apart(other, queue)
                                    && other.data == *used
                                    && other.loops.as_ref() == Some(loops)
                            };
                            self.report(pending, stmt.span, "this kernel uses", meets);
                        });
                    }
                    if self.is_steady(target, loops) {
                        stores.push(Pending {
                            queue,
                            span,
                            data: target.clone(),
                            loops: Some(loops.clone()),
                        });
                    }
                }
                _ => {}
            }
        }
    }

    /// Whether a store to a shared array names the same elements whenever its loops run.
    fn is_steady(&self, target: &Expr, loops: &[Range]) -> bool {
        let varies = |expr: &Expr| {
            expr.any(&mut |part| {
                matches!(part.kind, ExprKind::Variable(id)
                    if part.rank == 0 && self.effects.is_written(id) && loops.iter().all(|range| range.index != id))
            })
        };
        let is_indexed =
            |range: &Range| target.any(&mut |part| part.kind == ExprKind::Variable(range.index));
        target.root().is_some_and(|root| self.effects.is_mapped(root))
            && matches!(target.kind, ExprKind::Element(..))
            && !varies(target)
            && loops
                .iter()
                .all(|range| is_indexed(range) && !varies(&range.first) && !varies(&range.last))
    }
}

/// Whether `other` is surely on another queue. The default queue may be any.
fn is_apart(other: &Pending, queue: i64) -> bool {
    other.queue != queue && (queue == SYNCHRONOUS || (queue >= 0 && other.queue >= 0))
}
