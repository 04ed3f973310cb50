//! Whether what an expression reads may be what an assignment writes.

use rustc_hash::FxHashSet;

use super::Lowerer;
use crate::ir::*;

/// The steps of a designator, from its variable on.
pub(super) fn path(designator: &Expr) -> Vec<&Expr> {
    let mut path: Vec<_> = std::iter::successors(Some(designator), |part| part.parent()).collect();
    path.reverse();
    path
}

/// The subscripts that a step applies, if it is an element or a section.
pub(super) fn subscripts(step: &Expr) -> Option<Vec<Subscript>> {
    match &step.kind {
        ExprKind::Element(_, indices) => {
            Some(indices.iter().cloned().map(Subscript::Index).collect())
        }
        ExprKind::Section(_, subscripts) => Some(subscripts.to_vec()),
        _ => None,
    }
}

impl Lowerer<'_> {
    /// Whether evaluating an expression may read any of a target.
    pub(super) fn reads(&self, expr: &Expr, target: &Expr) -> bool {
        let mut found = false;
        self.each_read(expr, &mut |read| found = found || self.may_overlap(read, target, &[]));
        // An allocatable may be about to get new bounds.
        let is_reshaped = target
            .whole()
            .filter(|&whole| self.program[whole].indirection == Indirection::Allocatable);
        found
            || self.calls_reader_of(expr, target)
            || is_reshaped.is_some_and(|whole| {
                expr.any(&mut |part| part.whole() == Some(whole) && part == target)
            })
    }

    /// Each outermost designator whose data an expression reads.
    pub(super) fn each_read<'e>(&self, expr: &'e Expr, visit: &mut dyn FnMut(&'e Expr)) {
        if expr.is_designator() {
            visit(expr);
        }
        self.reads_within(expr, visit);
    }

    fn reads_within<'e>(&self, expr: &'e Expr, visit: &mut dyn FnMut(&'e Expr)) {
        expr.operands(Access::Inquire, &mut |operand, access| match access {
            Access::Inquire => self.reads_within(operand, visit),
            _ => self.each_read(operand, visit),
        });
    }

    /// Whether a function in the expression may reach the target other than as an argument.
    pub(super) fn calls_reader_of(&self, expr: &Expr, target: &Expr) -> bool {
        let target = self.underlying(target);
        let Some(root) = target.root() else { return false };
        expr.any(&mut |part| {
            let ExprKind::Call(call) = &part.kind else { return false };
            let Variable { storage, owner, .. } = &self.program[root];
            let is_in_area = matches!(storage, Storage::Area(..));
            match call.callee {
                Callee::Direct(callee) if !is_in_area => {
                    self.facts.effects.nonlocals(callee).contains(&root)
                        || (matches!(owner, Owner::Module(_)) || self.is_pointed_at(target))
                            && self.may_reach(callee, target, &mut FxHashSet::default())
                }
                _ => true,
            }
        })
    }

    /// Whether a pointer may lead to a designator's data.
    fn is_pointed_at(&self, designator: &Expr) -> bool {
        path(designator).into_iter().filter_map(Expr::whole).any(|part| {
            self.program[part].attributes.target
                || self.program[part].indirection == Indirection::Pointer
        })
    }

    /// Whether a procedure, or one that it calls, may name a target or follow a pointer to it.
    fn may_reach(&self, procedure: ProcId, target: &Expr, seen: &mut FxHashSet<ProcId>) -> bool {
        if !seen.insert(procedure) {
            return false;
        }
        let is_exposed = self.is_pointed_at(target);
        let is_a_way = |id: VarId| {
            let Variable { indirection, attributes, owner, .. } = &self.program[id];
            Some(id) == target.root()
                || is_exposed
                    && (*indirection == Indirection::Pointer
                        || attributes.target && *owner != Owner::Procedure(procedure))
        };
        let (body, mut found) = (&self.program[procedure].body, procedure == self.procedure);
        walk_expressions(body, &mut |expr, _| found |= expr.whole().is_some_and(is_a_way));
        crate::analysis::walk_calls(body, &mut |call| {
            found = found
                || match call.callee {
                    Callee::Direct(callee) => self.may_reach(callee, target, seen),
                    _ => true,
                }
        });
        found
    }

    /// The designator itself or, for part of an alias, all that the alias names.
    fn underlying<'e>(&'e self, designator: &'e Expr) -> &'e Expr {
        match designator.root().and_then(|root| self.selectors.get(&root)) {
            Some(selector) if selector.is_designator() => self.underlying(selector),
            _ => designator,
        }
    }

    /// Whether two designators may share storage. The variables in `varying` may have different
    /// values in each.
    pub(super) fn may_overlap(&self, a: &Expr, b: &Expr, varying: &[VarId]) -> bool {
        let (own_a, own_b) = (a, b);
        let is_shared = a.root() == b.root();
        let (a, b) = if is_shared { (a, b) } else { (self.underlying(a), self.underlying(b)) };
        let (path_a, path_b) = (path(a), path(b));
        let (Some(root_a), Some(root_b)) = (a.root(), b.root()) else { return false };
        // An alias's subscripts had their values when it was made, so only members tell there.
        let is_apart = |(x, y): (&&Expr, &&Expr)| match (&x.kind, &y.kind) {
            (ExprKind::Variable(x), ExprKind::Variable(y))
            | (ExprKind::Member(_, x), ExprKind::Member(_, y)) => x != y,
            _ => is_shared && self.are_apart(x, y, varying),
        };
        let Some(fork) = path_a.iter().zip(&path_b).position(is_apart) else { return true };
        let declared = |steps: &[&Expr]| -> Vec<&Variable> {
            steps.iter().filter_map(|step| step.whole()).map(|whole| &self.program[whole]).collect()
        };
        let roams = |steps: &[&Expr], own: &Expr| {
            let is_roaming = |part: &&Variable| {
                part.indirection == Indirection::Pointer
                    || part.storage == Storage::Dummy && part.attributes.target
            };
            declared(&steps[fork..]).iter().any(is_roaming)
                || !is_shared && declared(&path(own)).iter().any(is_roaming)
        };
        let is_target = |steps: &[&Expr]| {
            declared(steps)
                .iter()
                .any(|part| part.attributes.target || part.indirection == Indirection::Pointer)
        };
        let is_record = |ty| matches!(ty, Type::Derived(_) | Type::Class(_) | Type::Complex(_));
        let may_hold_same = own_a.ty == own_b.ty || is_record(own_a.ty) || is_record(own_b.ty);
        let (roams_a, roams_b) = (roams(&path_a, own_a), roams(&path_b, own_b));
        match (&self.program[root_a], &self.program[root_b]) {
            (
                Variable { storage: Storage::Area(x, _), .. },
                Variable { storage: Storage::Area(y, _), .. },
            ) if root_a != root_b => x == y && self.share_bytes(root_a, root_b),
            (Variable { space: Space::Shared, .. }, Variable { space: Space::Shared, .. })
                if root_a != root_b =>
            {
                self.is_assumed_size(root_a) && self.is_assumed_size(root_b)
            }
            _ => {
                may_hold_same
                    && (roams_a && (roams_b || is_target(&path_b)) || roams_b && is_target(&path_a))
            }
        }
    }

    pub(super) fn is_assumed_size(&self, variable: VarId) -> bool {
        matches!(&self.program[variable].shape, Shape::Explicit(bounds) if bounds.iter().any(|bounds| bounds.upper.is_none()))
    }

    fn share_bytes(&self, a: VarId, b: VarId) -> bool {
        let span = |variable: VarId| {
            let Variable { storage: Storage::Area(_, offset), ty, .. } = self.program[variable]
            else {
                return None;
            };
            let each = match ty {
                Type::Integer(kind) | Type::Real(kind) | Type::Logical(kind) => kind,
                Type::Complex(kind) => 2 * kind,
                _ => return None,
            };
            let count = self.program.constant_integer(
                &self.shapes(|shapes| shapes.size(&self.program.reference(variable)))?,
            )?;
            Some(offset..offset + usize::from(each) * count as usize)
        };
        span(a).zip(span(b)).is_none_or(|(a, b)| a.start < b.end && b.start < a.end)
    }

    /// Whether two elements or sections of one array have no element in common.
    fn are_apart(&self, a: &Expr, b: &Expr, varying: &[VarId]) -> bool {
        let (Some(a), Some(b)) = (subscripts(a), subscripts(b)) else { return false };
        let ends = |subscript: Subscript| match subscript {
            Subscript::Index(index) if index.rank == 0 => (Some(index.clone()), Some(index)),
            Subscript::Range { first, last, step: None } => (first, last),
            _ => (None, None),
        };
        let is_below = |last: &Option<Expr>, first: &Option<Expr>| {
            let (Some(last), Some(first)) = (last, first) else { return false };
            varying.iter().all(|&index| !last.mentions(index) && !first.mentions(index))
                && self
                    .program
                    .constant_integer(&first.clone().minus(last.clone()))
                    .is_some_and(|gap| gap > 0)
        };
        a.into_iter()
            .map(ends)
            .zip(b.into_iter().map(ends))
            .any(|(a, b)| is_below(&a.1, &b.0) || is_below(&b.1, &a.0))
    }

    /// Whether two array designators, wherever they share storage, reach it at the same position.
    fn is_in_step(&self, a: &Expr, b: &Expr) -> bool {
        let (Some((array_a, subscripts_a)), Some((array_b, subscripts_b))) =
            (a.ranked_part(), b.ranked_part())
        else {
            return false;
        };
        let ranged = |subscripts: Option<&[Subscript]>| -> Vec<bool> {
            subscripts.map_or(vec![true; array_a.rank.into()], |given| {
                given.iter().map(|s| matches!(s, Subscript::Range { .. })).collect()
            })
        };
        let start = |designator, dimension| {
            self.shapes(|shapes| shapes.triplet(designator, dimension))
                .map(|(first, _, step)| (first, step))
        };
        array_a == array_b
            && ranged(subscripts_a) == ranged(subscripts_b)
            && (0..a.rank.into()).all(|dimension| {
                start(a, dimension).is_some_and(|own| Some(own) == start(b, dimension))
            })
    }

    /// Whether storing the elements of `target` in any order could change an element of `expr`
    /// before it is read. Scalars count only if they are not to be held.
    pub(super) fn conflicts(&self, expr: &Expr, target: &Expr, holds_scalars: bool) -> bool {
        if expr.rank == 0 {
            return !holds_scalars && self.reads(expr, target);
        } else if expr.is_designator() {
            let mut found = self.may_overlap(expr, target, &[]) && !self.is_in_step(expr, target);
            self.reads_within(expr, &mut |read| {
                found = found
                    || (read.rank > 0 || !holds_scalars) && self.may_overlap(read, target, &[])
            });
            return found;
        } else if !self.program.is_elemental(expr) {
            return self.reads(expr, target);
        }
        let mut found =
            matches!(expr.kind, ExprKind::Call(_)) && self.calls_reader_of(expr, target);
        expr.operands(Access::Read, &mut |operand, _| {
            found = found || self.conflicts(operand, target, holds_scalars)
        });
        found
    }
}
