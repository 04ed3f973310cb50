//! Fuses and interchanges loops, where dependence analysis shows that this changes no value.

use super::{Offloader, Region, rewrite};
use crate::analysis::*;
use crate::ir::*;

/// Fusing past this many statements costs more in registers than it saves in traffic.
const LARGEST_FUSED: usize = 120;

impl Offloader<'_> {
    /// Restructures a classified region so that it needs few kernels and few work arrays.
    pub(super) fn restructure(&mut self, body: &mut Block, region: &Region, live: &Live) {
        let mut scalars = Vec::new();
        let is_kept = |variable: VarId| {
            !is_plain_scalar(&self.program[variable])
                || self.program[variable].storage != Storage::Local
        };
        rewrite::dissolve(body, &is_kept, &mut scalars);
        self.restructure_block(body, region, live, false);
        *body = rewrite::scoped(scalars, std::mem::take(body), region.span);
    }

    /// Ends loops over whole arrays at the bounds that those were allocated with, so that loops
    /// over arrays of one shape are seen to match.
    pub(super) fn use_allocated_bounds(&self, body: &mut Block) {
        let allocated = |range: &Range| {
            let ExprKind::Intrinsic(Intrinsic::Size | Intrinsic::Ubound, arguments) =
                &range.last.kind
            else {
                return None;
            };
            let [Some(Expr { kind: ExprKind::Variable(array), .. }), Some(dimension)] =
                &arguments[..]
            else {
                return None;
            };
            let bounds = self
                .facts
                .allocated_bounds(*array)?
                .get(self.program.constant_integer(dimension)? as usize - 1)?;
            let upper = bounds.upper.clone().filter(|upper| {
                !upper.any(&mut |part| {
                    part.whole().is_some_and(|whole| self.effects.is_mapped(whole))
                })
            })?;
            // A negative bound gives no trips, just as the size 0 does.
            let is_from_one = bounds.lower.as_integer() == Some(1)
                && range.step.is_none()
                && range.first.as_integer().is_some_and(|first| first >= 1);
            is_from_one.then(|| upper.converted(range.last.ty))
        };
        for statement in body {
            statement.walk_mut(&mut |inner| {
                if let StmtKind::Loop(looped) = &mut inner.kind
                    && let LoopControl::Counted(range) = &mut looped.control
                    && let Some(last) = allocated(range)
                {
                    range.last = last;
                }
            });
        }
    }

    fn restructure_block(
        &mut self,
        block: &mut Block,
        region: &Region,
        live: &Live,
        is_in_nest: bool,
    ) {
        if !is_in_nest {
            self.fuse_nests(block, region, live);
        }
        let lives = live.after_each(self.uses(), block, |statement| {
            rewrite::contains(statement, rewrite::is_parallel)
        });
        for (position, live) in lives.into_iter().enumerate() {
            let Some(live) = live else { continue };
            if !is_in_nest
                && !rewrite::is_parallel(&block[position])
                && rewrite::counted(&block[position]).is_some()
            {
                self.lift_parallel_loop(block, position..position + 1, region, &live, None);
            }
            let statement = &mut block[position];
            let is_parallel = rewrite::is_parallel(statement);
            let inside = match rewrite::holds(statement, rewrite::is_parallel) {
                true => live.inside(self.uses(), statement),
                false => live,
            };
            if is_parallel {
                self.lift_contiguous_loop(statement, region, &inside);
            }
            statement.blocks_mut(&mut |inner| {
                self.restructure_block(inner, region, &inside, is_in_nest || is_parallel)
            });
        }
        if is_in_nest {
            self.demote_work_arrays(block);
        }
    }

    /// In a parallel loop's body, brings the contiguous inner loop to the outside of all the rest,
    /// as a blocked layout needs: one thread then follows one column through every level.
    fn lift_contiguous_loop(
        &mut self,
        outer: &mut Stmt,
        region: &Region,
        live: &Live,
    ) -> Option<()> {
        loose_nest(&mut rewrite::as_loop(outer).body)?;
        let nest = &References::of(self.uses(), std::slice::from_ref(outer));
        let outer_gain = contiguity(self.program, nest, rewrite::counted(outer)?.1.index);
        let (block, last) = loose_nest(&mut rewrite::as_loop(outer).body)?;
        let mut best: Option<(u64, Range)> = None;
        walk_statements(block, &mut |statement| {
            if let Some((_, range)) =
                rewrite::counted(statement).filter(|_| rewrite::is_parallel(statement))
            {
                let gain = contiguity(self.program, nest, range.index);
                if gain > best.as_ref().map_or(outer_gain, |(most, _)| *most) {
                    best = Some((gain, range.clone()));
                }
            }
        });
        let (_, range) = best?;
        let is_over_range = |statement: &Stmt| {
            rewrite::is_parallel(statement)
                && rewrite::counted(statement)
                    .is_some_and(|(_, own)| self.is_same_range(own, &range))
        };
        let first = block.iter().position(|one| rewrite::contains(one, is_over_range))?;
        if first == last && is_over_range(&block[first]) {
            return None;
        }
        self.lift_parallel_loop(block, first..last + 1, region, live, Some(range))
    }

    pub(super) fn is_same_range(&self, a: &Range, b: &Range) -> bool {
        let is_same =
            |a: &Expr, b: &Expr| a.ty == b.ty && Affine::distance(self.program, a, b) == Some(0);
        let steps = match (&a.step, &b.step) {
            (Some(a), Some(b)) => is_same(a, b),
            (a, b) => a.is_none() && b.is_none(),
        };
        steps && is_same(&a.first, &b.first) && is_same(&a.last, &b.last)
    }

    /// Replaces some statements by one parallel loop over `range` (or that of their first parallel
    /// loop), around them all with their own loops over that range taken out.
    fn lift_parallel_loop(
        &mut self,
        block: &mut Block,
        part: std::ops::Range<usize>,
        region: &Region,
        live: &Live,
        mut range: Option<Range>,
    ) -> Option<()> {
        let original = &block[part.clone()];
        let mut heading = None;
        walk_statements(original, &mut |statement| {
            if let Some((_, own)) = rewrite::counted(statement)
                .filter(|_| heading.is_none() && rewrite::is_parallel(statement))
                && self.is_same_range(own, range.get_or_insert_with(|| own.clone()))
            {
                heading = Some(rewrite::heading(statement));
            }
        });
        let (mut heading, mut range) = (heading?, range?);
        let uses = self.uses();
        let (before, flow) = (References::of(uses, original), Flow::of(uses, original));
        let mut is_steady = !flow.jumps() && !uses.needs(original).has_hidden_effects();
        range.operands(&mut |bound, _| {
            is_steady &= !bound.any(&mut |part| {
                part.whole().is_some_and(|whole| before.varying.contains(&whole) && part.rank == 0)
                    || matches!(part.kind, ExprKind::Element(..) | ExprKind::Call(_))
            })
        });
        // Each column must start from the same scalars, and leave none behind.
        let is_private = |variable: &VarId| {
            !is_plain_scalar(&self.program[*variable])
                || before.declared.contains(variable)
                || !flow.exposed.contains(variable) && !self.is_live(*variable, live, region)
        };
        if !is_steady || !before.varying.iter().all(is_private) {
            return None;
        }
        let mut body = original.to_vec();
        let index = self.local_like(range.index, region.procedure);
        self.strip(&mut body, &range, index)?;
        range.index = index;
        let after = References::of(self.uses(), &body);
        let subject = format!("loop {}", self.name(index));
        // Arrays declared inside would become each column's own, so they too must keep columns apart.
        let is_inner_array = |reference: &&Reference| {
            reference.designator.root().is_some_and(|root| {
                after.declared.contains(&root)
                    && !is_each_iterations_own(&block[part.clone()], root)
            })
        };
        let shared: Vec<_> = after.outer().chain(after.all.iter().filter(is_inner_array)).collect();
        if let Some(reason) = self.dependence(&range, &after, &shared) {
            self.remark(
                heading.span,
                subject,
                format!("is not moved outside the statements around it: {reason}"),
            );
            return None;
        }
        self.remark(heading.span, subject, "is moved outside the statements and loops around it, since its iterations stay independent");
        let looped = rewrite::as_loop(&mut heading);
        looped.label = self.program.labels.alloc(Label::default());
        (looped.body, looped.control) = (body, LoopControl::Counted(Box::new(range)));
        heading.comments = Default::default();
        block[part.start] = heading;
        block[part.start + 1..part.end]
            .iter_mut()
            .for_each(|statement| *statement = Stmt::new(StmtKind::Nothing, statement.span));
        Some(())
    }

    /// Takes out the parallel loops over `range`. `None` if what lies outside them stores to memory.
    fn strip(&mut self, block: &mut Block, range: &Range, index: VarId) -> Option<()> {
        for mut statement in std::mem::take(block) {
            match rewrite::counted(&statement) {
                Some((looped, own))
                    if rewrite::is_parallel(&statement) && self.is_same_range(own, range) =>
                {
                    let (old, label) = (own.index, looped.label);
                    let declares_array =
                        rewrite::declared_in(&looped.body).into_iter().any(|variable| {
                            let mut mentions = false;
                            self.program[variable]
                                .operands(&mut |bound, _| mentions |= bound.mentions(old));
                            mentions
                        });
                    if rewrite::reductions(looped).next().is_some() || declares_array {
                        return None;
                    }
                    let mut body = std::mem::take(&mut rewrite::as_loop(&mut statement).body);
                    rewrite::rename_one(self.program, &mut body, old, index);
                    body = rewrite::without_cycles(body, label);
                    rewrite::lead_with(&mut body, statement.comments, statement.span);
                    block.append(&mut body);
                }
                _ => {
                    let heading = [rewrite::heading(&statement)];
                    let is_alias = matches!(statement.kind, StmtKind::Associate { .. });
                    let mut outcome = (is_alias
                        || References::of(self.uses(), &heading)
                            .all
                            .iter()
                            .all(|reference| !reference.is_write))
                    .then_some(());
                    outcome = outcome.filter(|()| !rewrite::is_atomic(&statement));
                    statement.blocks_mut(&mut |inner| {
                        outcome = outcome.and_then(|()| self.strip(inner, range, index))
                    });
                    block.push(outcome.map(|()| statement)?);
                }
            }
        }
        Some(())
    }

    /// Fuses neighbouring nests of the same shape into one kernel.
    fn fuse_nests(&mut self, block: &mut Block, region: &Region, live: &Live) {
        let lives = live.after_each(self.uses(), block, rewrite::is_parallel);
        for (mut statement, live) in std::mem::take(block).into_iter().zip(lives) {
            let previous = block
                .iter_mut()
                .rfind(|earlier| !rewrite::is_nothing(earlier))
                .filter(|earlier| rewrite::is_parallel(earlier));
            if let (Some(previous), Some(live)) = (previous, live)
                && rewrite::count_statements(std::slice::from_ref(previous))
                    + rewrite::count_statements(std::slice::from_ref(&statement))
                    <= LARGEST_FUSED
                && self.try_fuse(previous, &mut statement, &|this, variable| {
                    this.is_live(variable, &live, region)
                })
            {
                continue;
            }
            block.push(statement);
        }
    }

    /// Moves the body of `second` to the end of `first`'s, if that is legal. Both are tight
    /// parallel nests, which must match level by level and stay parallel.
    fn try_fuse(
        &mut self,
        first: &mut Stmt,
        second: &mut Stmt,
        is_live: &dyn Fn(&Self, VarId) -> bool,
    ) -> bool {
        let (ours, theirs) = (levels(first), levels(second));
        if ours.len() != theirs.len() || ours.is_empty() {
            return false;
        }
        if !ours.iter().zip(&theirs).all(|(a, b)| self.is_same_range(a.1, b.1)) {
            let text = format!(
                "is not fused: its bounds differ from those of the loop at line {}",
                first.span.line
            );
            self.remark(second.span, format!("loop {}", self.name(theirs[0].1.index)), text);
            return false;
        }
        let depth = ours.len();
        let pairs: Vec<_> = theirs.iter().zip(&ours).map(|(b, a)| (b.1.index, a.1.index)).collect();
        let (early, late) = (ours[depth - 1].0, theirs[depth - 1].0);
        let uses = self.uses();
        let (early_flow, late_flow) = (Flow::of(uses, &early.body), Flow::of_iteration(uses, late));
        let (early_used, late_used) = (uses.footprint(&early.body), uses.footprint(&late.body));
        let has_loops = early_used.needs.sizes || late_used.needs.sizes;
        let mut has_own_bounds = false;
        for variable in rewrite::declared_in(&late.body) {
            self.program[variable].operands(&mut |bound, _| {
                has_own_bounds |= pairs.iter().any(|(old, new)| old != new && bound.mentions(*old))
            });
        }
        let renames_cleanly = pairs.iter().all(|&(old, new)| {
            old == new
                || !is_live(self, old)
                    && !is_live(self, new)
                    && (!late_used.variables.contains_key(&new)
                        || pairs.iter().any(|pair| pair.0 == new))
        });
        if early_flow.jumps()
            || late_flow.jumps()
            || early_used.needs.has_hidden_effects()
            || late_used.needs.has_hidden_effects()
            || has_own_bounds
            || !renames_cleanly
            || has_loops
        {
            return false;
        }
        let mut moved = late.body.clone();
        let (late_label, early_label) = (late.label, early.label);
        rewrite::rename(self.program, &mut moved, &|variable| {
            pairs.iter().find(|(old, _)| *old == variable).map(|(_, new)| *new)
        });
        let uses = self.uses();
        let (a, b) = (References::of(uses, &early.body), References::of(uses, &moved));

        let is_scalar = |variable: &&VarId| is_plain_scalar(&self.program[**variable]);
        let is_index =
            |variable: &VarId| pairs.iter().any(|(old, new)| variable == old || variable == new);
        let is_bound = |variable: VarId| {
            let mut found = false;
            ours.iter().for_each(|(_, range)| {
                range.operands(&mut |bound, _| found |= bound.mentions(variable))
            });
            found
        };
        let passes_scalar = a
            .varying
            .iter()
            .filter(is_scalar)
            .any(|variable| late_flow.exposed.contains(variable) && !is_index(variable))
            || b.varying.iter().filter(is_scalar).any(|variable| {
                early_flow.exposed.contains(variable)
                    || a.varying.contains(variable) && is_live(self, *variable)
            });
        let is_reduced = |variable: &VarId| {
            ours.iter()
                .chain(&theirs)
                .any(|(looped, _)| rewrite::reductions(looped).any(|(own, _)| own == *variable))
        };
        let shares_reduction = early_used
            .variables
            .keys()
            .any(|variable| is_reduced(variable) && late_used.variables.contains_key(variable));
        let varying: Variables = a.varying.union(&b.varying).copied().collect();
        if passes_scalar || shares_reduction || varying.iter().any(|&variable| is_bound(variable)) {
            return false;
        }
        let (early_references, late_references): (Vec<_>, Vec<_>) =
            (a.outer().collect(), b.outer().collect());
        let subject = format!("loop {}", self.name(theirs[0].1.index));
        for (level, (_, range)) in ours.iter().enumerate() {
            let varying: Variables = varying
                .iter()
                .copied()
                .chain(ours[level + 1..].iter().map(|(_, inner)| inner.index))
                .collect();
            let carrier =
                Carrier { program: self.program, facts: &self.facts, range, varying: &varying };
            if let Some((early, _)) =
                carrier.conflict(&early_references, &late_references, |distance| distance == 0)
            {
                let name = early.designator.root().map(|root| self.name(root)).unwrap_or_default();
                let text = format!(
                    "is not fused with the loop at line {}: another iteration of that one may use the same element of `{name}`",
                    first.span.line
                );
                self.remark(second.span, subject, text);
                return false;
            }
        }
        self.remark(
            second.span,
            subject,
            format!("is fused with the loop at line {}", first.span.line),
        );
        let added: Vec<_> = theirs
            .iter()
            .map(|(looped, _)| {
                looped.directive.clone().map(|directive| directive.reductions).unwrap_or_default()
            })
            .collect();
        moved.iter_mut().for_each(|statement| {
            statement.walk_mut(&mut |inner| {
                if inner.kind == StmtKind::Cycle(late_label) {
                    inner.kind = StmtKind::Cycle(early_label);
                }
            })
        });
        rewrite::lead_with(&mut moved, std::mem::take(&mut second.comments), second.span);
        let mut looped = rewrite::as_loop(first);
        for (level, reductions) in added.into_iter().enumerate() {
            if let Some(directive) = &mut looped.directive {
                directive.reductions.extend(reductions);
            }
            if let Some(at) = rewrite::sole(&looped.body).filter(|_| level + 1 < depth) {
                looped = rewrite::as_loop(&mut looped.body[at]);
            }
        }
        looped.body.append(&mut moved);
        true
    }
}

/// The levels of a tight parallel nest.
pub(super) fn levels(statement: &Stmt) -> Vec<(&Loop, &Range)> {
    let inner = |(looped, _): &(&Loop, &Range)| {
        let looped: &Loop = looped;
        rewrite::sole(&looped.body).filter(|&at| rewrite::is_parallel(&looped.body[at]))
    };
    let mut all: Vec<_> = rewrite::counted(statement).into_iter().collect();
    while let Some(&last) = all.last()
        && let Some(next) = inner(&last).and_then(|at| rewrite::counted(&last.0.body[at]))
    {
        all.push(next);
    }
    all
}

/// Whether a parallel loop among these statements declares the array, for each iteration.
fn is_each_iterations_own(block: &[Stmt], array: VarId) -> bool {
    let declares = |statement: &Stmt| {
        rewrite::is_parallel(statement)
            && rewrite::declared_in(std::slice::from_ref(statement)).contains(&array)
    };
    block.iter().any(|statement| rewrite::contains(statement, declares))
}

/// What a loop's body comes to inside its scopes, with the position of its last statement, if that
/// has parallel loops but is not just one. A tight nest needs no reordering: any of its loops can
/// run along x.
fn loose_nest(block: &mut Block) -> Option<(&mut Block, usize)> {
    let first = block.iter().position(|one| rewrite::contains(one, rewrite::is_parallel))?;
    let last = block.iter().rposition(|statement| !rewrite::is_nothing(statement))?;
    match &block[first].kind {
        _ if first < last => Some((block, last)),
        StmtKind::Block { label: None, .. } | StmtKind::Associate { .. } => {
            let mut body = None;
            block[first].blocks_mut(&mut |inner| body = Some(inner));
            loose_nest(body?)
        }
        _ => (!rewrite::is_parallel(&block[first])).then_some((block, last)),
    }
}
