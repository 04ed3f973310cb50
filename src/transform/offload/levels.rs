//! Fuses the loops inside a thread, so that a column's values pass between them in registers.
//!
//! Loops over different ranges become guarded parts of one loop over them all, and a loop whose
//! result another needs from a later level runs that many levels ahead.

use std::cell::Cell;
use std::ops::Range as Positions;

use itertools::Itertools;

use super::{Offloader, Region, device_statement, rewrite};
use crate::analysis::*;
use crate::ir::*;

/// Loops of at most this many iterations run over species or directions, not levels.
const LONGEST_SHORT_LOOP: i64 = 8;

/// A loop that joins a group is tested against each member, so a group stops at this many.
const MOST_FUSED: usize = 256;

/// Which loops may fuse.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    /// Any loops over levels, if a work array shrinks by it.
    Wide,
    /// Neighbours over one range that share data.
    Neighbours,
}

/// One statement of a block, and what it touches.
struct Step {
    /// With the comments before it.
    positions: Positions<usize>,
    exposed: Variables,
    written: Variables,
    references: Vec<Reference>,
    /// Whether nothing may move across it.
    is_barrier: bool,
    sweep: Option<Sweep>,
}

/// A loop that runs inside one thread, a level at a time.
struct Sweep {
    range: Range,
    direction: i64,
    label: LabelId,
    body: Block,
}

/// Steps on their way to being one loop, by their numbers.
#[derive(Default)]
struct Group {
    before: Vec<usize>,
    members: Vec<usize>,
    after: Vec<usize>,
    /// An earlier member, a later one, and the fewest levels that the first must be ahead by.
    leads: Vec<(usize, usize, i64)>,
}

/// A block whose loops are being fused.
struct Column<'a> {
    steps: Vec<Step>,
    /// Scalars whose last value in a step may be read after it, for each step.
    matters: Vec<Variables>,
    block: &'a [Stmt],
}

impl Offloader<'_> {
    /// `arrays` are the work arrays that the block is the scope of.
    pub(super) fn fuse_levels(
        &mut self,
        block: &mut Block,
        arrays: &[VarId],
        region: &Region,
        live: &Live,
    ) {
        for reach in [Reach::Wide, Reach::Neighbours] {
            let real = block.iter().filter(|statement| !rewrite::is_nothing(statement));
            let are_loops = real.map(|statement| rewrite::counted(statement).is_some());
            let has_pair = match reach {
                Reach::Wide => !arrays.is_empty() && are_loops.filter(|&is| is).count() > 1,
                Reach::Neighbours => are_loops.tuple_windows().any(|(a, b)| a && b),
            };
            if !has_pair {
                continue;
            }
            let mut column = self.column(block, reach, region, live);
            let (mut fused, mut next) = (Vec::new(), 0);
            while next < column.steps.len() {
                let group = self.gather(&mut column, next, reach);
                next = group.members.last().map_or(next, |last| *last) + 1;
                fused.extend(self.fused(&column, &group, arrays, reach));
            }
            for (positions, statements) in fused.into_iter().rev() {
                block.splice(positions, statements);
            }
        }
    }

    fn column<'a>(
        &self,
        block: &'a [Stmt],
        reach: Reach,
        region: &Region,
        live: &Live,
    ) -> Column<'a> {
        let (mut steps, mut start) = (Vec::new(), 0);
        for (position, statement) in block.iter().enumerate() {
            if !rewrite::is_nothing(statement) {
                steps.push(self.step(statement, start..position + 1));
                start = position + 1;
            }
        }
        let (mut matters, mut read_later) = (Vec::new(), Variables::default());
        for step in steps.iter_mut().rev() {
            let is_read = |variable: &VarId| {
                read_later.contains(variable) || self.is_live(*variable, live, region)
            };
            let own: Variables = step.written.iter().copied().filter(is_read).collect();
            if !step.is_barrier {
                step.sweep = self.sweep(&block[step.positions.end - 1], step, &own, reach);
            }
            matters.push(own);
            read_later.extend(&step.exposed);
        }
        matters.reverse();
        Column { steps, matters, block }
    }

    fn step(&self, statement: &Stmt, positions: Positions<usize>) -> Step {
        let (uses, alone) = (self.uses(), std::slice::from_ref(statement));
        let is_shared = |inner: &Stmt| {
            device_statement(inner).is_some()
                || rewrite::counted(inner).is_some_and(|(looped, _)| !looped.is_in_thread())
        };
        let (flow, references) = (Flow::of(uses, alone), References::of(uses, alone));
        let (needs, mut outer) = (uses.needs(alone), references.all);
        outer.retain(|own| {
            own.designator.root().is_none_or(|root| !references.declared.contains(&root))
        });
        Step {
            positions,
            is_barrier: flow.jumps()
                || needs.has_hidden_effects()
                || needs.cooperation
                || rewrite::contains(statement, is_shared),
            exposed: flow.exposed,
            references: outer,
            written: references.varying,
            sweep: None,
        }
    }

    /// The statement as a loop that can fuse, with any short loops around it moved inside.
    fn sweep(
        &self,
        statement: &Stmt,
        step: &Step,
        matters: &Variables,
        reach: Reach,
    ) -> Option<Sweep> {
        let (mut around, mut inner) = (Vec::new(), statement);
        while let Some((looped, range)) = rewrite::counted(inner)
            && reach == Reach::Wide
            && rewrite::constant_trips(self.program, range)
                .is_some_and(|trips| trips <= LONGEST_SHORT_LOOP)
        {
            around.push(inner);
            inner = &looped.body[rewrite::sole(&looped.body)?];
        }
        let (looped, range) = rewrite::counted(inner)?;
        let direction = rewrite::direction(self.program, range)?;
        let mut is_steady = !matters.contains(&range.index)
            && Flow::of_iteration(self.uses(), looped).exits.is_empty()
            && self.keeps_bounds(range, &step.written, &step.references);
        for variable in rewrite::declared_in(&looped.body) {
            self.program[variable]
                .operands(&mut |bound, _| is_steady &= !bound.mentions(range.index));
        }
        if !is_steady || !around.is_empty() && !self.interchanges(inner, step, matters) {
            return None;
        }
        let mut body = looped.body.clone();
        for (depth, outer) in around.iter().enumerate().rev() {
            let mut heading = rewrite::heading(outer);
            rewrite::as_loop(&mut heading).body = rewrite::without_cycles(body, looped.label);
            if depth == 0 {
                heading.comments = Default::default();
            }
            body = vec![heading];
        }
        Some(Sweep { range: range.clone(), direction, label: looped.label, body })
    }

    /// Whether a range stays the same in code that sets `written` and makes `references`.
    pub(super) fn keeps_bounds(
        &self,
        range: &Range,
        written: &Variables,
        references: &[Reference],
    ) -> bool {
        let mut is_steady = true;
        range.operands(&mut |bound, _| is_steady &= self.keeps_value(bound, written, references));
        is_steady
    }

    fn keeps_value(&self, value: &Expr, written: &Variables, references: &[Reference]) -> bool {
        let mut is_steady = rewrite::is_pure(value);
        Uses::designators(value, Access::Read, &mut |designator, access| {
            let changes = |other: &Reference| {
                other.is_write
                    && self.facts.may_overlap(self.program, designator, &other.designator)
            };
            is_steady &= access == Access::Inquire
                && !goes_through_pointer(self.program, designator)
                || !designator.root().is_some_and(|root| written.contains(&root))
                    && !references.iter().any(changes);
        });
        is_steady
    }

    /// Whether the levels of `inner` are independent throughout the loops around it.
    fn interchanges(&self, inner: &Stmt, step: &Step, matters: &Variables) -> bool {
        let Some((_, range)) = rewrite::counted(inner) else { return false };
        let carries = |variable: &VarId| {
            is_plain_scalar(&self.program[*variable])
                && (matters.contains(variable) || step.exposed.contains(variable))
        };
        !jumps(std::slice::from_ref(inner))
            && !step.written.iter().any(carries)
            && self.conflict(step, step, range.index, |distance| distance == 0).is_none()
    }

    /// An array that two steps use at a distance, in levels of `index`, that is not allowed.
    fn conflict(
        &self,
        early: &Step,
        late: &Step,
        index: VarId,
        is_allowed: impl Fn(i64) -> bool,
    ) -> Option<VarId> {
        // A stated step keeps the test from reasoning with these bounds.
        let one = Expr::integer(1);
        let range = Range { index, first: one.clone(), last: one.clone(), step: Some(one) };
        let varying = early.written.union(&late.written).copied().collect();
        let carrier =
            Carrier { program: self.program, facts: &self.facts, range: &range, varying: &varying };
        let [ours, theirs] = [early, late].map(|step| step.references.iter().collect::<Vec<_>>());
        carrier.conflict(&ours, &theirs, is_allowed)?.0.designator.root()
    }

    /// A scalar whose value depends on the order of two steps.
    fn shared_scalar(&self, column: &Column, early: usize, late: usize) -> Option<VarId> {
        let (a, b) = (&column.steps[early], &column.steps[late]);
        let ours = a
            .written
            .iter()
            .filter(|own| b.exposed.contains(own) || column.matters[late].contains(own));
        let theirs = b.written.iter().filter(|own| a.exposed.contains(own));
        ours.chain(theirs).copied().filter(|&own| is_plain_scalar(&self.program[own])).min()
    }

    /// Takes as many loops as can fuse with the one at `first`.
    fn gather(&mut self, column: &mut Column, first: usize, reach: Reach) -> Group {
        let mut group = Group::default();
        let Some(Sweep { range: Range { index, .. }, .. }) = column.steps[first].sweep else {
            return group;
        };
        group.members.push(first);
        for next in first + 1..column.steps.len() {
            let step = &column.steps[next];
            if step.sweep.is_none() && !step.is_barrier && reach == Reach::Wide {
                continue;
            }
            if group.members.len() == MOST_FUSED
                || self.join(column, &mut group, next, index, reach).is_none()
            {
                break;
            }
        }
        group
    }

    /// Adds a loop to the group, and puts the statements before it out of the way.
    fn join(
        &mut self,
        column: &mut Column,
        group: &mut Group,
        next: usize,
        index: VarId,
        reach: Reach,
    ) -> Option<()> {
        let (first, last) = (*group.members.first()?, *group.members.last()?);
        let [first_span, span] =
            [first, next].map(|at| column.block[column.steps[at].positions.end - 1].span);
        let (ours, theirs) =
            (column.steps[first].sweep.as_ref()?, column.steps[next].sweep.as_ref()?);
        let (direction, subject) = (ours.direction, format!("loop {}", self.name(index)));
        let is_near = |a, b| Affine::distance(self.program, a, b).is_some();
        let is_alike = match reach {
            Reach::Wide => {
                is_near(&ours.range.first, &theirs.range.first)
                    || is_near(&ours.range.last, &theirs.range.last)
            }
            Reach::Neighbours => self.is_same_range(&ours.range, &theirs.range),
        };
        let is_same_way = theirs.direction == direction;
        // The narrower reach comes last, so its reason is the one that stands.
        let refuse = |this: &mut Self, reason: String| {
            if reach == Reach::Neighbours {
                let text =
                    format!("is not fused with the loop at line {}: {reason}", first_span.line);
                this.remark(span, &subject, text);
            }
            None
        };
        let scalars = group.members.iter().filter_map(|&at| self.shared_scalar(column, at, next));
        if let Some(scalar) = scalars.min() {
            return refuse(self, format!("`{}` passes from one to the other", self.name(scalar)));
        }
        if !is_alike || !is_same_way {
            return refuse(self, "their ranges differ".to_owned());
        }
        self.use_index(&mut column.steps[next], index)?;

        let steps = &column.steps;
        let is_free = |early: usize, late: usize| {
            self.shared_scalar(column, early, late).is_none()
                && self.conflict(&steps[early], &steps[late], index, |_| false).is_none()
        };
        let (mut before, mut after) = (Vec::new(), group.after.clone());
        for between in last + 1..next {
            let rises = group.members.iter().chain(&after).all(|&early| is_free(early, between));
            if rises { &mut before } else { &mut after }.push(between);
        }
        if !after.iter().all(|&early| is_free(early, next)) {
            return None;
        }
        let (mut leads, mut shares_data) = (Vec::new(), false);
        for &early in &group.members {
            let lead = Cell::new(None);
            let is_allowed = |distance: i64| {
                lead.set(lead.get().max(Some(-distance * direction)));
                reach == Reach::Wide || distance * direction >= 0
            };
            if let Some(array) = self.conflict(&steps[early], &steps[next], index, is_allowed) {
                let name = self.name(array);
                return refuse(
                    self,
                    format!("another iteration of that one may use the same element of `{name}`"),
                );
            }
            leads.extend(lead.get().map(|lead| (early, next, lead)));
            shares_data |= steps[next].references.iter().any(|own| {
                let root = own.designator.root();
                steps[early].references.iter().any(|other| other.designator.root() == root)
            });
        }
        if !shares_data && reach == Reach::Neighbours {
            return None;
        }
        group.before.extend(before);
        group.after = after;
        group.members.push(next);
        group.leads.extend(leads);
        Some(())
    }

    /// Gives a loop another index, unless it has a use of its own for that variable.
    fn use_index(&self, step: &mut Step, index: VarId) -> Option<()> {
        let sweep = step.sweep.as_mut()?;
        let (old, new) = (sweep.range.index, self.program.reference(index));
        if old == index {
            return Some(());
        }
        if self.program[old].ty != new.ty
            || step.written.contains(&index)
            || step.exposed.contains(&index)
        {
            return None;
        }
        sweep.range.index = index;
        walk_expressions_mut(&mut sweep.body, &mut |expr, _| {
            if expr.kind == ExprKind::Variable(old) {
                *expr = new.clone();
            }
        });
        step.references.iter_mut().for_each(|own| own.designator.replace(old, &new));
        step.written.insert(index);
        Some(())
    }

    /// The statements that replace a group, unless they gain nothing.
    fn fused(
        &mut self,
        column: &Column,
        group: &Group,
        arrays: &[VarId],
        reach: Reach,
    ) -> Option<(Positions<usize>, Block)> {
        let [first, .., last] = group.members[..] else { return None };
        let Column { steps, block, .. } = column;
        let mut leads = vec![0; steps.len()];
        for &(early, late, lead) in group.leads.iter().rev() {
            leads[early] = leads[early].max(leads[late] + lead);
        }
        let originals = |numbers: &[usize]| {
            numbers.iter().flat_map(|&at| block[steps[at].positions.clone()].to_vec()).collect()
        };
        let mut statements: Block = originals(&group.before);
        statements.push(self.one_loop(column, &group.members, &leads)?);
        statements.append(&mut originals(&group.after));
        let positions = steps[first].positions.start..steps[last].positions.end;

        let is_passed = |array: &VarId| {
            let is_user = |at: &&usize| {
                steps[**at].references.iter().any(|own| own.designator.root() == Some(*array))
            };
            group.members.iter().filter(is_user).count() > 1
        };
        if reach == Reach::Wide {
            let passed: Vec<_> = arrays.iter().copied().filter(is_passed).collect();
            let whole = [&block[..positions.start], &statements, &block[positions.end..]].concat();
            if self.windows(&whole, &passed).is_empty() {
                return None;
            }
        }
        let span = |at: usize| block[steps[at].positions.end - 1].span;
        let subject = format!("loop {}", self.name(steps[first].sweep.as_ref()?.range.index));
        for &at in &group.members {
            if at != first {
                let text = format!("is fused with the loop at line {}", span(first).line);
                self.remark(span(at), &subject, text);
            }
            if leads[at] > 0 {
                let plural = if leads[at] == 1 { "" } else { "s" };
                let text = format!("runs {} level{plural} ahead of the loops after it", leads[at]);
                self.remark(span(at), &subject, text);
            }
        }
        Some((positions, statements))
    }

    fn one_loop(&mut self, column: &Column, members: &[usize], leads: &[i64]) -> Option<Stmt> {
        let Sweep { range, direction, .. } = column.steps[members[0]].sweep.as_ref()?;
        let index = self.program.reference(range.index);
        let mut parts: Vec<([Expr; 2], Block)> = Vec::new();
        for &at in members {
            let (step, ahead) = (&column.steps[at], leads[at] * direction);
            let sweep = step.sweep.as_ref()?;
            let mut body = rewrite::without_cycles(sweep.body.clone(), sweep.label);
            if ahead != 0 {
                walk_expressions_mut(&mut body, &mut |expr, _| advance(expr, &index, ahead));
            }
            for statement in column.block[step.positions.clone()].iter().rev() {
                rewrite::lead_with(&mut body, statement.comments.clone(), statement.span);
            }
            let ends = [&sweep.range.first, &sweep.range.last]
                .map(|end| if ahead == 0 { end.clone() } else { end.clone().offset(-ahead) });
            match parts.last_mut() {
                Some((same, earlier)) if *same == ends => earlier.append(&mut body),
                _ => parts.push((ends, body)),
            }
        }
        let [first, last] = [0, 1].map(|end| {
            let is_greatest = (end == 1) == (*direction > 0);
            self.extreme(parts.iter().map(|(ends, _)| &ends[end]), is_greatest)
        });
        let span = column.block[column.steps[members[0]].positions.end - 1].span;
        let mut body = Block::new();
        for (ends, mut part) in parts {
            let mut tests = [BinaryOp::GreaterEqual, BinaryOp::LessEqual];
            tests.rotate_left(usize::from(*direction < 0));
            let needed = itertools::izip!(tests, ends, [&first, &last])
                .filter(|(_, end, whole)| Affine::distance(self.program, end, whole) != Some(0))
                .map(|(test, end, _)| Expr::binary(test, index.clone(), end));
            match needed.reduce(|a, b| Expr::binary(BinaryOp::And, a, b)) {
                Some(guard) if !part.iter().all(rewrite::is_nothing) => {
                    let (span, comments) = (part[0].span, take_leading_comments(&mut part));
                    let kind = StmtKind::If { arms: vec![(guard, part)], otherwise: Block::new() };
                    body.push(Stmt { kind, span, comments });
                }
                _ => body.append(&mut part),
            }
        }
        let label = self.program.labels.alloc(Label::default());
        let control = LoopControl::Counted(Box::new(Range { first, last, ..range.clone() }));
        let looped = Loop { label, control, body, directive: None };
        Some(Stmt::new(StmtKind::Loop(Box::new(looped)), span))
    }

    /// The greatest or least of some integers.
    fn extreme<'e>(&self, values: impl Iterator<Item = &'e Expr>, is_greatest: bool) -> Expr {
        let mut rivals: Vec<Expr> = Vec::new();
        for value in values {
            let gap = |rival: &Expr| Affine::distance(self.program, value, rival);
            match rivals.iter_mut().find_map(|rival| Some((gap(rival)?, rival))) {
                Some((gap, rival)) if gap != 0 && (gap > 0) == is_greatest => {
                    *rival = value.clone()
                }
                Some(_) => {}
                None => rivals.push(value.clone()),
            }
        }
        let (choice, ty) =
            (if is_greatest { Intrinsic::Max } else { Intrinsic::Min }, rivals[0].ty);
        if rivals.len() == 1 { rivals.remove(0) } else { Expr::intrinsic(choice, rivals, ty) }
    }
}

/// One step of a walk, from the leaves up, that replaces `index` by `index + ahead`.
fn advance(expr: &mut Expr, index: &Expr, ahead: i64) {
    match &mut expr.kind {
        ExprKind::Element(_, indices) => {
            let moved = indices.iter_mut().filter(|own| own.any(&mut |part| part == index));
            moved.filter(|own| rewrite::is_pure(own)).for_each(|own| *own = own.take().offset(0));
        }
        kind if *kind == index.kind => *expr = index.clone().offset(ahead),
        _ => {}
    }
}

fn take_leading_comments(block: &mut Block) -> crate::source::Comments {
    crate::source::Comments { above: std::mem::take(&mut block[0].comments.above), beside: None }
}
