//! FORALL. Each statement gets loops of its own, and reads copies of whatever it may overwrite.
//! Where a copy cannot stand in, since a function or a pointer does the reading, all values are
//! worked out before the first is stored.

use super::Lowerer;
use super::overlap::{path, subscripts};
use super::steps::{Axis, Order};
use crate::ir::*;

/// The headers around a statement, outermost first.
type Headers = Vec<(Vec<Range>, Option<Expr>)>;

fn targets(statement: &Stmt) -> Vec<Expr> {
    let mut targets = Vec::new();
    statement.walk(&mut |inner| match &inner.kind {
        StmtKind::Assign { target, .. } | StmtKind::PointerAssign { pointer: target, .. } => {
            targets.push(target.clone())
        }
        StmtKind::Call(call) => targets.extend(call.arguments[0].clone()),
        _ => {}
    });
    targets
}

/// Whether a read and a write can meet only within one iteration.
fn is_same_iteration(read: &Expr, target: &Expr, indices: &[VarId]) -> bool {
    let scalars = |designator| -> Vec<Subscript> {
        path(designator).into_iter().filter_map(subscripts).flatten().collect()
    };
    let pins = |index: VarId, subscript: &Expr| {
        let rest = subscript.clone().minus(Expr::scalar(ExprKind::Variable(index), subscript.ty));
        subscript.rank == 0 && indices.iter().all(|&any| !rest.mentions(any))
    };
    let members = |designator| -> Vec<VarId> {
        path(designator).into_iter().filter_map(Expr::whole).collect()
    };
    let pairs: Vec<_> = scalars(read).into_iter().zip(scalars(target)).collect();
    let is_pinned = |&index: &VarId| {
        pairs.iter().any(|(a, b)| {
            a == b && matches!(a, Subscript::Index(subscript) if pins(index, subscript))
        })
    };
    read == target || members(read) == members(target) && indices.iter().all(is_pinned)
}

impl Lowerer<'_> {
    pub(super) fn forall(&mut self, ranges: Vec<Range>, mask: Option<Expr>, body: Block) {
        self.forall_within(Vec::new(), ranges, mask, body);
    }

    fn forall_within(
        &mut self,
        mut headers: Headers,
        mut ranges: Vec<Range>,
        mut mask: Option<Expr>,
        body: Block,
    ) {
        let written: Vec<_> = body.iter().flat_map(targets).collect();
        let outer = headers.iter().flat_map(|(ranges, _)| ranges);
        let indices: Vec<_> = outer.chain(&ranges).map(|range| range.index).collect();
        let mut copies = Vec::new();
        for range in &mut ranges {
            range.operands_mut(&mut |bound, _| match headers.is_empty() {
                true => self.prepare(bound, &written),
                false => self.protect(bound, &written, &indices, false, &mut copies),
            });
        }
        if let Some(mask) = &mut mask {
            if headers.is_empty() && self.reads_unseen(mask, &written, &indices) {
                *mask = self.held_mask(&ranges, mask.take());
            }
            self.protect(mask, &written, &indices, written.len() == 1, &mut copies);
        }
        headers.push((ranges, mask));
        for statement in body {
            self.commented(&statement, |this| match statement.kind.clone() {
                StmtKind::Nothing => {}
                StmtKind::Forall { ranges, mask, body } => {
                    this.forall_within(headers.clone(), ranges, mask, body)
                }
                _ => this.forall_statement(&headers, &indices, statement.clone()),
            });
        }
    }

    fn forall_statement(&mut self, headers: &Headers, indices: &[VarId], mut statement: Stmt) {
        let (written, mut copies) = (targets(&statement), Vec::new());
        if let StmtKind::Assign { target, value } = &mut statement.kind
            && self.reads_unseen(value, &written, indices)
        {
            self.protect_within(target, &written, indices, false, &mut copies);
            return self.assign_in_two_passes(headers, indices, target, value);
        }
        let is_pointer = matches!(statement.kind, StmtKind::PointerAssign { .. });
        statement.walk_mut(&mut |inner| {
            inner.operands_mut(&mut |operand, access| match access {
                Access::Read | Access::Argument(_, 1..) => {
                    self.protect(operand, &written, indices, true, &mut copies)
                }
                Access::Address
                    if path(operand).into_iter().any(|part| {
                        written.iter().any(|pointer| {
                            part.whole().is_some() && part.whole() == pointer.whole()
                        })
                    }) =>
                {
                    self.protect(operand, &written, indices, true, &mut copies)
                }
                _ => self.protect_within(operand, &written, indices, true, &mut copies),
            });
        });
        if !copies.is_empty() && (written.len() > 1 || is_pointer) {
            self.unsupported("a `forall` whose pointer assignment or `where` construct reads what other iterations write");
        }
        self.run_headers(headers, Order::Independent, &mut |this| {
            this.lower(statement.kind.clone())
        });
    }

    fn run_headers(
        &mut self,
        headers: &[(Vec<Range>, Option<Expr>)],
        order: Order,
        body: &mut dyn FnMut(&mut Self),
    ) {
        let Some(((ranges, mask), inner)) = headers.split_first() else { return body(self) };
        let mut ranges = ranges.clone();
        ranges.iter_mut().for_each(|range| range.operands_mut(&mut |bound, _| self.value(bound)));
        self.loops(ranges, order.clone(), |this| {
            this.guarded(mask.clone(), |this| this.run_headers(inner, order, body))
        });
    }

    /// Whether an expression may read what is written in a way that no copy can stand in for.
    fn reads_unseen(&self, expr: &Expr, written: &[Expr], indices: &[VarId]) -> bool {
        let is_roaming = |part: &Expr| {
            part.whole()
                .is_some_and(|whole| self.program[whole].indirection == Indirection::Pointer)
                && indices.iter().any(|&index| part.mentions(index))
        };
        written.iter().any(|target| {
            let mut found = self.calls_reader_of(expr, target);
            self.each_read(expr, &mut |read| {
                found |= path(read).into_iter().any(is_roaming)
                    && self.may_overlap(read, target, indices)
                    && !is_same_iteration(read, target, indices)
            });
            found
        })
    }

    /// Evaluates a mask for every iteration, and gives the element that holds each.
    fn held_mask(&mut self, ranges: &[Range], mask: Expr) -> Expr {
        let axis = |Range { first, last, .. }: &Range| {
            let end = |which| Expr::intrinsic(which, [first.clone(), last.clone()], first.ty);
            Axis { first: end(Intrinsic::Min), last: end(Intrinsic::Max) }
        };
        let held = self.array_temporary("mask", &mask, ranges.iter().map(axis).collect());
        let held =
            held.element(ranges.iter().map(|range| self.program.reference(range.index)).collect());
        self.run_headers(&[(ranges.to_vec(), None)], Order::Independent, &mut |this| {
            this.set(&held, mask.clone())
        });
        held
    }

    fn assign_in_two_passes(
        &mut self,
        headers: &Headers,
        indices: &[VarId],
        target: &Expr,
        value: &Expr,
    ) {
        let length =
            self.shapes(|shapes| shapes.length(target)).filter(|_| target.ty == Type::Character);
        if length.is_some_and(|length| indices.iter().any(|&index| length.mentions(index))) {
            return self.unsupported("a `forall` that assigns text of varying length, which a function or a pointer may read");
        }
        let count = self.scalar_temporary("count", Type::Integer(8));
        let each_element = |this: &mut Self, array: &Expr, visit: &dyn Fn(&mut Self, Expr)| {
            this.set(&count, Expr::integer_of(0, count.ty));
            this.run_headers(headers, Order::Sequential, &mut |this| {
                let (mut array, mut shaped) = (array.clone(), target.clone());
                let mut axes = Vec::new();
                if target.rank > 0 {
                    this.prepare(&mut array, &[]);
                    this.prepare(&mut shaped, &[]);
                    axes = this.axes(&shaped);
                }
                this.nest(&axes, Order::Sequential, |this, at| {
                    this.set(&count, count.clone().offset(1));
                    let element = this.element(&array, at);
                    visit(this, element);
                });
            });
        };
        each_element(self, target, &|_, _| {});
        let values = self.array_temporary("values", target, vec![Axis::of_extent(count.clone())]);
        let held = values.element(vec![count.clone()]);
        each_element(self, value, &|this, element| this.set(&held, element));
        each_element(self, target, &|this, element| this.set(&element, held.clone()));
    }

    /// Redirects to copies the reads of an expression that the writes could disturb. If
    /// `reads_first`, each iteration reads before it writes.
    fn protect(
        &mut self,
        expr: &mut Expr,
        written: &[Expr],
        indices: &[VarId],
        reads_first: bool,
        copies: &mut Vec<(Expr, Expr)>,
    ) {
        let disturbs = |target: &Expr| {
            self.may_overlap(expr, target, indices)
                && !(reads_first && is_same_iteration(expr, target, indices))
        };
        if self.reads_unseen(expr, written, indices) {
            return self.unsupported("a `forall` in which a function or a pointer reads what is assigned, other than for a value or the outermost mask,");
        } else if expr.is_designator() && written.iter().any(disturbs) {
            self.redirect(expr, indices, copies);
        }
        self.protect_within(expr, written, indices, reads_first, copies);
    }

    fn protect_within(
        &mut self,
        expr: &mut Expr,
        written: &[Expr],
        indices: &[VarId],
        reads_first: bool,
        copies: &mut Vec<(Expr, Expr)>,
    ) {
        let mut indices = indices.to_vec();
        if let ExprKind::ArrayConstructor(items, _) = &expr.kind {
            indices.extend(implied_indices(items));
        }
        let indices = &indices;
        expr.operands_mut(Access::Inquire, &mut |operand, access| match access {
            Access::Inquire => self.protect_within(operand, written, indices, reads_first, copies),
            _ => self.protect(operand, written, indices, reads_first, copies),
        });
    }

    /// Puts a copy in place of the longest part of a designator that is the same in all iterations.
    fn redirect(
        &mut self,
        designator: &mut Expr,
        indices: &[VarId],
        copies: &mut Vec<(Expr, Expr)>,
    ) {
        let is_varying = indices.iter().any(|&index| designator.mentions(index));
        if is_varying
            || designator.parent().is_some_and(|parent| parent.rank > 0)
                && matches!(designator.kind, ExprKind::Member(..))
        {
            let mut is_parent = true;
            return designator.operands_mut(Access::Read, &mut |parent, _| {
                if std::mem::take(&mut is_parent) {
                    self.redirect(parent, indices, copies);
                }
            });
        }
        if let Some((_, copy)) = copies.iter().find(|(original, _)| original == designator) {
            *designator = copy.clone();
            return;
        } else if designator.whole().is_some_and(|whole| self.is_assumed_size(whole)) {
            return self.unsupported(
                "a `forall` that reads and writes different elements of an assumed-size array",
            );
        }
        let axes = self.own_axes(designator);
        let name = designator
            .root()
            .map_or("old".into(), |root| format!("old_{}", self.program[root].name));
        let copy = self.array_temporary(&name, designator, axes);
        self.set(&copy, designator.clone());
        copies.push((std::mem::replace(designator, copy.clone()), copy));
    }
}
