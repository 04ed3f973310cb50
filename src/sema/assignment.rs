//! Intrinsic and defined assignment.

use super::argument::Actual;
use super::expr::{operand, parenthesised};
use super::types::{common_type, record_type};
use super::{Analyser, Checked, Key};
use crate::ir::*;
use crate::source::Span;

const ASSIGNMENT: Key = Key::new_static("assignment(=)");

impl Analyser<'_> {
    pub(super) fn assignment(
        &mut self,
        target: Expr,
        value: Expr,
        span: Span,
    ) -> Checked<StmtKind> {
        let is_intrinsic = common_type(target.ty, value.ty).is_some()
            && (value.rank == 0 || value.rank == target.rank);
        if !is_intrinsic {
            let actuals = [target.clone(), parenthesised_if_aliased(&target, value.clone())]
                .map(|v| Actual::new(v, span));
            if let Some(call) = self.defined(&ASSIGNMENT, &actuals, span)? {
                return Ok(StmtKind::Call(call));
            }
        }
        self.check_definable(&target, span)?;
        let takes_bounds = value.rank > 0 && self.indirection(&target) == Indirection::Allocatable;
        let value = if takes_bounds { without_bounds_if_converted(value) } else { operand(value) };
        let value = self.assignable(value, target.ty, span)?;
        if value.rank > 0 && target.rank == 0 {
            return self.fail("shape-mismatch", span, "an array cannot be assigned to a scalar");
        }
        self.conformable([&target, &value], span)?;
        if let Type::Derived(derived) = target.ty
            && self.has_assigned_member(derived)
        {
            return self.assign_records(derived, target, value, span);
        }
        Ok(StmtKind::Assign { target, value })
    }

    /// Whether a member has an assignment of its own, which intrinsic assignment of the whole uses.
    fn has_assigned_member(&self, derived: TypeId) -> bool {
        self.program[derived].members.iter().any(|&member| {
            let Variable { ty, indirection, .. } = self.program[member];
            indirection == Indirection::Direct
                && record_type(ty).is_some_and(|inner| {
                    !self.bindings(ty, &ASSIGNMENT).is_empty() || self.has_assigned_member(inner)
                })
        })
    }

    /// Intrinsic assignment spelled out, so that members can use their own.
    fn assign_records(
        &mut self,
        derived: TypeId,
        target: Expr,
        value: Expr,
        span: Span,
    ) -> Checked<StmtKind> {
        let statement = |kind| Stmt::new(kind, span);
        let when = |condition, kind| {
            statement(StmtKind::If {
                arms: vec![(condition, vec![statement(kind)])],
                otherwise: Vec::new(),
            })
        };
        let ask = |inquiry, array: &Expr, dimension: u8| {
            Expr::intrinsic(
                inquiry,
                [array.clone(), Expr::integer((dimension + 1).into())],
                Type::INTEGER,
            )
        };
        let value = if target.rank > 0 { parenthesised_if_aliased(&target, value) } else { value };
        let (source, place) =
            (self.alias("source", &value, span), self.alias("records", &target, span));
        let (mut from, mut to) = (self.program.reference(source), self.program.reference(place));
        let mut body = Vec::new();
        if self.indirection(&target) == Indirection::Allocatable && value.rank == target.rank {
            let is_allocated =
                Expr::intrinsic(Intrinsic::Allocated, [target.clone()], Type::LOGICAL);
            let differs = |d| {
                Expr::binary(
                    BinaryOp::NotEqual,
                    ask(Intrinsic::Size, &target, d),
                    ask(Intrinsic::Size, &from, d),
                )
            };
            if let Some(differs) =
                (0..target.rank).map(differs).reduce(|a, b| Expr::binary(BinaryOp::Or, a, b))
            {
                let free = StmtKind::Deallocate {
                    objects: vec![target.clone()],
                    status: None,
                    message: None,
                };
                body.push(when(is_allocated.clone(), when(differs, free).kind));
            }
            let (objects, mold) = (vec![(target.clone(), Vec::new())], Some(from.clone()));
            let allocate = Allocate {
                objects,
                mold,
                dynamic_type: None,
                length: None,
                source: None,
                status: None,
                message: None,
            };
            body.push(when(is_allocated.inverted(), StmtKind::Allocate(Box::new(allocate))));
        }
        let ranges = (0..target.rank).map(|d| Range {
            index: self.temporary("offset", Type::INTEGER, span),
            first: Expr::integer(0),
            last: ask(Intrinsic::Size, &to, d).offset(-1),
            step: None,
        });
        let ranges: Vec<_> = ranges.collect();
        for array in [&mut from, &mut to].into_iter().filter(|array| array.rank > 0) {
            let index = |(d, range): (u8, &Range)| {
                ask(Intrinsic::Lbound, array, d).plus(self.program.reference(range.index))
            };
            *array = array.clone().element((0..).zip(&ranges).map(index).collect());
        }
        let mut nest = self.memberwise(derived, to, from, span)?;
        for range in ranges {
            let (label, control) = (
                self.program.labels.alloc(Label::default()),
                LoopControl::Counted(Box::new(range)),
            );
            nest = vec![statement(StmtKind::Loop(Box::new(Loop {
                label,
                control,
                body: nest,
                directive: None,
            })))];
        }
        body.push(statement(StmtKind::Associate { aliases: vec![(place, target)], body: nest }));
        Ok(StmtKind::Associate { aliases: vec![(source, value)], body })
    }

    fn memberwise(
        &mut self,
        derived: TypeId,
        target: Expr,
        value: Expr,
        span: Span,
    ) -> Checked<Block> {
        let mut body = Vec::new();
        for member in self.program[derived].members.clone() {
            let to = self.program.member(target.clone(), member);
            let from = self.program.member(value.clone(), member);
            let kind = match self.program[member].indirection {
                Indirection::Pointer => {
                    StmtKind::PointerAssign { pointer: to, bounds: Vec::new(), target: from }
                }
                Indirection::Direct => self.assignment(to, from, span)?,
                Indirection::Allocatable => {
                    let allocated = |object: &Expr| {
                        Expr::intrinsic(Intrinsic::Allocated, [object.clone()], Type::LOGICAL)
                    };
                    let free = StmtKind::Deallocate {
                        objects: vec![to.clone()],
                        status: None,
                        message: None,
                    };
                    let arms = [
                        (allocated(&from), StmtKind::Assign { target: to.clone(), value: from }),
                        (allocated(&to), free),
                    ];
                    let arms =
                        arms.map(|(condition, kind)| (condition, vec![Stmt::new(kind, span)]));
                    StmtKind::If { arms: arms.into(), otherwise: Vec::new() }
                }
            };
            body.push(Stmt::new(kind, span));
        }
        Ok(body)
    }
}

/// The right side of a defined assignment is a value, which matters if the left side overlaps it.
fn parenthesised_if_aliased(target: &Expr, value: Expr) -> Expr {
    if value.root() == target.root() { parenthesised(value) } else { value }
}

/// An array keeps its bounds through the conversion that assignment makes, but not through `real`
/// and its kin.
fn without_bounds_if_converted(mut value: Expr) -> Expr {
    if let ExprKind::Convert(inner) = &mut value.kind {
        **inner = parenthesised(inner.take());
    }
    value
}
