//! What the host can tell of a kernel's sizes before it launches it.

use rustc_hash::FxHashMap;

use super::kernel::Outline;
use super::mapping::Plan;
use super::{Offloader, Region, rewrite};
use crate::analysis::*;
use crate::ir::*;

/// As a `Launch` takes them.
pub(super) struct Estimates {
    pub trips: Vec<Option<Expr>>,
    pub workspace: Vec<WorkArray>,
    pub team_space: Vec<WorkArray>,
}

impl Offloader<'_> {
    pub(super) fn estimates(&self, outline: &Outline, plan: &Plan, region: &Region) -> Estimates {
        let Outline { body, inner, footprint, .. } = outline;
        let written: Variables = footprint
            .variables
            .iter()
            .filter(|(_, usage)| **usage == Usage::Written)
            .map(|(variable, _)| *variable)
            .chain(inner.iter().copied())
            .collect();
        let values = single_values(body);
        let trips = plan
            .axes
            .iter()
            .map(|range| {
                let counts = super::trips::stand_ins(range, &plan.axes);
                counts.iter().find_map(|count| self.likely(count, &written, &values, region))
            })
            .collect();
        let trips = self.share_out_rows(trips, plan, body, &written);
        let is_team = |array: &&VarId| self.program[**array].space == Space::Shared;
        let extents = |arrays: &mut dyn Iterator<Item = &VarId>| {
            self.work_extents(arrays, &written, &values, region).unwrap_or_default()
        };
        let (mut workspace, mut team_space) = (Vec::new(), Vec::new());
        if footprint.needs.workspace && !self.calls_need_workspace(body) {
            let own = inner.iter().filter(|array| !is_team(array));
            workspace = extents(&mut own.filter(|array| is_automatic(self.program, **array)));
        }
        if footprint.needs.team_space {
            team_space = extents(&mut inner.iter().filter(is_team));
        }
        Estimates { trips, workspace, team_space }
    }

    fn calls_need_workspace(&self, body: &[Stmt]) -> bool {
        let mut found = false;
        walk_calls(body, &mut |call| {
            let summary = self.summaries.get(&self.program.interface(&call.callee));
            found |= summary.is_some_and(|summary| summary.footprint.needs.workspace);
        });
        found
    }

    /// An upper bound of an integer that the host can work out before the launch.
    fn at_most(
        &self,
        value: &Expr,
        written: &Variables,
        values: &FxHashMap<VarId, Expr>,
        is_known: &dyn Fn(&Expr) -> bool,
    ) -> Option<Expr> {
        let mut is_steady = true;
        Uses::designators(value, Access::Read, &mut |designator, access| {
            let is_inner = |root: VarId| {
                written.contains(&root)
                    && (access != Access::Inquire
                        || self.program[root].attributes.temporary
                        || self.program[root].storage == Storage::Alias)
            };
            is_steady &= !designator.root().is_some_and(is_inner);
        });
        if is_steady && is_known(value) {
            return Some(value.clone());
        }
        let bound = |operand: &Expr| self.at_most(operand, written, values, is_known);
        match &value.kind {
            ExprKind::Variable(variable) => {
                let mut rest = values.clone();
                self.at_most(&rest.remove(variable)?, written, &rest, is_known)
            }
            ExprKind::Intrinsic(Intrinsic::Min, arguments) => {
                arguments.iter().flatten().find_map(bound)
            }
            ExprKind::Intrinsic(Intrinsic::Max, arguments) => Some(Expr::intrinsic(
                Intrinsic::Max,
                arguments.iter().flatten().map(bound).collect::<Option<Vec<_>>>()?,
                value.ty,
            )),
            ExprKind::Binary(BinaryOp::Add, left, right) => {
                Some(bound(left)?.plus(bound(right)?).converted(value.ty))
            }
            ExprKind::Binary(BinaryOp::Subtract, left, right)
                if bound(right).as_ref() == Some(right) =>
            {
                Some(bound(left)?.minus((**right).clone()).converted(value.ty))
            }
            _ => None,
        }
    }

    /// A trip count as the host sees it. It only sizes the grid, so a stale value does no harm.
    fn likely(
        &self,
        count: &Expr,
        written: &Variables,
        values: &FxHashMap<VarId, Expr>,
        region: &Region,
    ) -> Option<Expr> {
        let mut count = count.clone();
        count.walk_mut(Access::Read, &mut |expr, _| {
            if let Some(path) = expr.whole().and_then(|whole| region.members.get(&whole)) {
                *expr = path.clone();
            }
        });
        let is_readable = |expr: &Expr| {
            let mut is_readable = true;
            expr.walk(Access::Read, &mut |part, access| match (
                &part.kind,
                part.whole().map(|whole| &self.program[whole]),
            ) {
                (_, Some(whole)) => {
                    is_readable &= !whole.attributes.optional
                        && (access == Access::Inquire && part.rank > 0
                            || whole.indirection == Indirection::Direct)
                }
                (ExprKind::Element(..) | ExprKind::Section(..) | ExprKind::Call(_), _) => {
                    is_readable = false
                }
                (ExprKind::Binary(BinaryOp::Divide, _, divisor), _) => {
                    is_readable &= self.program.constant_integer(divisor).is_some()
                        || self.is_known_to_host(divisor, region)
                }
                _ => {}
            });
            is_readable
        };
        self.at_most(&count, written, values, &is_readable)
    }

    /// Where each outer iteration takes its own stretch of one long array, as the rows of a sparse
    /// matrix do, the inner loop's likely trip count is the mean length of a stretch.
    fn share_out_rows(
        &self,
        mut trips: Vec<Option<Expr>>,
        plan: &Plan,
        body: &[Stmt],
        inner: &Variables,
    ) -> Vec<Option<Expr>> {
        let ([own @ None, Some(rows)], [range, _]) = (&mut trips[..], &plan.axes[..]) else {
            return trips;
        };
        let is_ragged = range.first.any(&mut |part| matches!(part.kind, ExprKind::Element(..)));
        walk_branches(body, &mut |expr| {
            if let ExprKind::Element(array, indices) = &expr.kind
                && let (ExprKind::Variable(variable), [index]) = (&array.kind, &indices[..])
                && let Variable {
                    storage: Storage::Local | Storage::Static | Storage::Dummy,
                    shape,
                    attributes,
                    ..
                } = &self.program[*variable]
                && is_ragged
                && index.kind == ExprKind::Variable(range.index)
                && !inner.contains(variable)
                && !attributes.optional
                && !matches!(shape, Shape::Explicit(bounds) if bounds[0].upper.is_none())
            {
                let rows = Expr::intrinsic(
                    Intrinsic::Max,
                    [rows.clone(), Expr::integer_of(1, rows.ty)],
                    rows.ty,
                );
                own.get_or_insert(
                    Expr::intrinsic(Intrinsic::Size, [(**array).clone()], Type::INTEGER).over(rows),
                );
            }
        });
        trips
    }

    /// The extents of these work arrays, if the host can tell them all.
    fn work_extents<'v>(
        &self,
        arrays: impl Iterator<Item = &'v VarId>,
        written: &Variables,
        values: &FxHashMap<VarId, Expr>,
        region: &Region,
    ) -> Option<Vec<WorkArray>> {
        let extent = |Bounds { lower, upper }: &Bounds| {
            let extent = upper.clone()?.minus(lower.clone()).offset(1);
            self.at_most(&extent, written, values, &|expr| self.is_known_to_host(expr, region))
        };
        let size = |&variable: &VarId| {
            let extents = match &self.program[variable].shape {
                Shape::Explicit(bounds) => bounds.iter().map(extent).collect::<Option<_>>()?,
                _ => Vec::new(),
            };
            Some(WorkArray { variable, extents })
        };
        arrays.map(size).collect()
    }
}

/// The integers that only one statement of the block assigns, with their values.
fn single_values(block: &[Stmt]) -> FxHashMap<VarId, Expr> {
    let (mut values, mut others) = (FxHashMap::default(), Vec::new());
    walk_statements(block, &mut |statement| {
        others.extend(rewrite::counted(statement).map(|(_, range)| range.index));
        match &statement.kind {
            StmtKind::Assign {
                target: Expr { kind: ExprKind::Variable(variable), ty: Type::Integer(_), .. },
                value,
            } => {
                others.extend(values.insert(*variable, value.clone()).map(|_| *variable));
            }
            StmtKind::Call(call) => {
                others.extend(call.arguments.iter().flatten().filter_map(Expr::root))
            }
            _ => {}
        }
    });
    others.iter().for_each(|variable| drop(values.remove(variable)));
    values
}
