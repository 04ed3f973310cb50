//! Maps a nest's parallel loops to threads. Directives say only what is parallel: consecutive
//! threads go to the index that is contiguous in memory, whatever `gang` and `vector` say.

use std::cell::LazyCell;

use super::{Offloader, rewrite};
use crate::analysis::*;
use crate::ir::*;

/// An inner loop this short, and not the contiguous one, stays inside each thread.
const SHORT_LOOP: i64 = 64;
/// Loops this short may run in every thread, or in a team's leader alone.
const TRIVIAL_LOOP: i64 = 32;
/// A loop this short would leave most of a warp idle.
const TINY_LOOP: i64 = 8;
/// A constant loop longer than this may be worth a team when the outer loops are short.
const LONG_LOOP: i64 = 256;

/// A parallel loop that threads can share.
#[derive(Clone)]
pub(super) struct Spread {
    pub(super) label: LabelId,
    pub(super) range: Range,
    gain: u64,
    is_marked: bool,
    /// How often it runs, or `i64::MAX` if only the launch can tell.
    trips: i64,
}

impl Spread {
    /// How well it suits a team: first that it is not tiny, then that it is contiguous.
    fn merit(&self) -> (bool, u64) {
        (self.trips > TINY_LOOP, self.gain)
    }
}

pub(super) struct Plan {
    pub(super) mapping: Mapping,
    /// The loops that each thread or team runs its share of, outermost first.
    pub(super) nest: Vec<Spread>,
    /// The loops along x (or lanes), y and z.
    pub(super) axes: Vec<Range>,
}

pub(super) fn find_loop(block: &mut [Stmt], label: LabelId) -> Option<&mut Stmt> {
    block.iter_mut().find_map(|statement| {
        if rewrite::counted(statement).is_some_and(|(looped, _)| looped.label == label) {
            return Some(statement);
        }
        let mut found = None;
        statement.blocks_mut(&mut |inner| {
            if found.is_none() {
                found = find_loop(inner, label);
            }
        });
        found
    })
}

fn set_axis(statement: &mut Stmt, axis: Axis) {
    rewrite::as_loop(statement)
        .directive
        .iter_mut()
        .for_each(|directive| directive.axis = Some(axis));
}

fn is_lanes(statement: &Stmt) -> bool {
    let directive = rewrite::counted(statement).and_then(|(looped, _)| looped.directive.as_ref());
    directive.is_some_and(|directive| directive.axis == Some(Axis::Lanes))
}

impl Offloader<'_> {
    /// `body` is one parallel loop.
    pub(super) fn map_loops(&mut self, body: &mut Block) -> Plan {
        let mut references = References::of(self.uses(), body);
        self.coalesce_tiles(body, &mut references, false);
        let Some((top, _)) = rewrite::counted(&body[0]) else {
            unreachable!("a nest starts with a loop")
        };
        let reduced: Vec<_> = rewrite::reductions(top).collect();
        let mut nest = vec![self.spread(&body[0], &references)];
        let mut inner = top;
        while let Some(next) = self.next_in_nest(inner, &references, &reduced) {
            nest.push(self.spread(next, &references));
            inner = rewrite::counted(next).map_or(inner, |(looped, _)| looped);
        }
        let best =
            |loops: &[Spread]| (0..loops.len()).max_by_key(|&at| loops[at].gain).unwrap_or(0);
        let is_short = |one: &Spread| one.trips <= SHORT_LOOP;
        while nest.len() > 1
            && best(&nest) + 1 < nest.len()
            && is_short(&nest[nest.len() - 1])
            && !nest[..nest.len() - 1].iter().all(is_short)
        {
            nest.pop();
        }
        let label = nest[nest.len() - 1].label;
        let gain = nest[best(&nest)].gain;

        let mut mapping = Mapping::Grid;
        let mut axes = Vec::new();
        let has_array_reduction =
            reduced.iter().any(|(variable, _)| self.program[*variable].shape.rank() > 0);
        // Each thread of a team would have to follow the leader's pointers.
        let has_pointer = references.declared.iter().any(|&variable| {
            self.program[variable].indirection == Indirection::Pointer
                && self.program[variable].storage == Storage::Local
        });
        if let Some(statement) = find_loop(body, label).filter(|last| {
            !has_array_reduction && !has_pointer && rewrite::holds(last, rewrite::is_parallel)
        }) {
            let mut team_body = rewrite::as_loop(statement).body.clone();
            let live =
                Live::default().with(reduced.iter().map(|(variable, _)| *variable).collect());
            let mut lanes = Vec::new();
            self.choose_lanes(&mut team_body, &references, &live, &mut lanes);
            let is_long = |one: &Spread| one.is_marked && one.trips > LONG_LOOP;
            let prefers_lanes = lanes.iter().any(|one| one.gain > gain && one.trips > TINY_LOOP);
            if (prefers_lanes || lanes.iter().any(is_long))
                && self.give_to_leader(&mut team_body, &references).is_some()
            {
                self.share_with_team(&team_body);
                rewrite::as_loop(statement).body = team_body;
                mapping = Mapping::Teams { prefers_lanes };
                axes.extend(
                    lanes.iter().max_by_key(|one| one.merit()).map(|one| one.range.clone()),
                );
            }
        }

        // The contiguous loop first, then the longest, and of equals the innermost.
        let mut order: Vec<_> = (0..nest.len()).rev().collect();
        let first = best(&nest);
        order.sort_by_key(|&at| (at != first, nest[at].trips < TINY_LOOP));
        for (at, axis) in
            order.into_iter().zip([Axis::X, Axis::Y, Axis::Z].into_iter().skip(axes.len()))
        {
            find_loop(body, nest[at].label)
                .into_iter()
                .for_each(|statement| set_axis(statement, axis));
            axes.push(nest[at].range.clone());
        }
        self.explain_mapping(body, mapping, &references);
        Plan { mapping, nest, axes }
    }

    fn spread(&self, statement: &Stmt, references: &References) -> Spread {
        let Some((looped, range)) = rewrite::counted(statement) else {
            unreachable!("parallel loops are counted")
        };
        let is_marked = looped.directive.as_ref().is_some_and(|directive| !directive.implied);
        Spread {
            label: looped.label,
            range: range.clone(),
            gain: contiguity(self.program, references, range.index),
            is_marked,
            trips: rewrite::constant_trips(self.program, range).unwrap_or(i64::MAX),
        }
    }

    /// The parallel loop inside `outer` that can join its nest: every thread can repeat what comes
    /// before it, and nothing comes after it.
    fn next_in_nest<'b>(
        &self,
        outer: &'b Loop,
        nest: &References,
        reduced: &[(VarId, ReductionOp)],
    ) -> Option<&'b Stmt> {
        let uses = self.uses();
        let (mut block, mut before) = (&outer.body, Block::new());
        let next = loop {
            let at = block.iter().rposition(|statement| !rewrite::is_nothing(statement))?;
            before.extend_from_slice(&block[..at]);
            let mut heading = rewrite::heading(&block[at]);
            block = match &block[at].kind {
                StmtKind::Block { body, .. } | StmtKind::Associate { body, .. } => body,
                StmtKind::If { arms, otherwise } if arms.len() == 1 && otherwise.is_empty() => {
                    &arms[0].1
                }
                _ if rewrite::is_parallel(&block[at]) => {
                    rewrite::as_loop(&mut heading).directive = None;
                    before.push(heading);
                    break &block[at];
                }
                _ => return None,
            };
            // An alias touches nothing by itself.
            before.extend((!matches!(heading.kind, StmtKind::Associate { .. })).then_some(heading));
        };
        let (inner, range) = rewrite::counted(next)?;
        let (early, footprint) = (References::of(uses, &before), uses.footprint(&before));
        let late = LazyCell::new(|| References::of(uses, &inner.body));
        let is_own = |reference: &Reference| {
            reference.designator.root().is_some_and(|root| {
                nest.declared.contains(&root) && self.program[root].storage == Storage::Local
            })
        };
        let is_safe = |reference: &Reference| {
            let is_rewritten = |other: &Reference| {
                other.is_write
                    && self.facts.may_overlap(
                        self.program,
                        &reference.designator,
                        &other.designator,
                    )
            };
            is_own(reference) || !reference.is_write && !late.outer().any(is_rewritten)
        };
        // Every thread would have a whole copy of a work array that the inner loop shares out.
        let is_work_array =
            |root: &VarId| nest.declared.contains(root) && is_automatic(self.program, *root);
        let shares_work_array = nest.declared.iter().any(is_work_array)
            && late
                .outer()
                .filter_map(|one| one.designator.root())
                .any(|root| is_work_array(&root));
        // An earlier loop over the same range is better fused with this one than repeated.
        let is_twin = |statement: &Stmt| {
            rewrite::counted(statement).is_some_and(|(_, own)| self.is_same_range(own, range))
        };
        let is_brief = !before[..before.len() - 1].iter().any(|statement| {
            self.has_long_loop(statement) || rewrite::contains(statement, is_twin)
        });
        let is_pure = !footprint.needs.has_hidden_effects()
            && !before.iter().any(|statement| rewrite::contains(statement, rewrite::is_atomic));
        let keeps_reductions =
            reduced.iter().all(|(variable, _)| !footprint.variables.contains_key(variable))
                && rewrite::reductions(inner).all(|reduction| reduced.contains(&reduction))
                && reduced.iter().all(|reduction| {
                    !late.varying.contains(&reduction.0)
                        || rewrite::reductions(inner).any(|own| own == *reduction)
                });
        (early.all.iter().all(is_safe)
            && !shares_work_array
            && is_brief
            && is_pure
            && keeps_reductions)
            .then_some(next)
    }

    fn has_long_loop(&self, statement: &Stmt) -> bool {
        let mut calls_loop = false;
        walk_calls(std::slice::from_ref(statement), &mut |call| {
            calls_loop |= self
                .summaries
                .get(&self.program.interface(&call.callee))
                .is_some_and(|summary| summary.footprint.needs.sizes);
        });
        calls_loop
            || rewrite::contains(statement, |inner| {
                let trips = rewrite::counted(inner)
                    .and_then(|(_, range)| rewrite::constant_trips(self.program, range));
                matches!(inner.kind, StmtKind::Loop(_))
                    && trips.is_none_or(|trips| trips > TRIVIAL_LOOP)
            })
    }

    /// Marks the inner loops that a team would share: in each nest, the most contiguous.
    fn choose_lanes(
        &self,
        block: &mut Block,
        references: &References,
        live: &Live,
        chosen: &mut Vec<Spread>,
    ) {
        let lives = live.after_each(self.uses(), block, |statement| {
            rewrite::contains(statement, rewrite::is_parallel)
        });
        for (statement, live) in block.iter_mut().zip(lives) {
            let Some(live) = live else { continue };
            let before = chosen.len();
            let own = (rewrite::is_parallel(statement) && self.suits_lanes(statement, &live))
                .then(|| self.spread(statement, references));
            let directive = rewrite::counted(statement).and_then(|(own, _)| own.directive.as_ref());
            let is_vector = directive.is_some_and(|directive| directive.vector);
            let mut best_inside = (false, 0);
            statement.blocks(&mut |inner| {
                walk_statements(inner, &mut |inner| {
                    if rewrite::is_parallel(inner) {
                        let inner = self.spread(inner, references);
                        // Array syntax of unknown length inside a `vector` loop is likely short.
                        if inner.is_marked || !is_vector || inner.trips < i64::MAX {
                            best_inside = best_inside.max(inner.merit());
                        }
                    }
                });
            });
            if own.as_ref().is_none_or(|own| own.merit() < best_inside)
                && rewrite::holds(statement, rewrite::is_parallel)
            {
                let inside = live.inside(self.uses(), statement);
                statement
                    .blocks_mut(&mut |inner| self.choose_lanes(inner, references, &inside, chosen));
            }
            if let Some(own) = own.filter(|_| chosen.len() == before) {
                set_axis(statement, Axis::Lanes);
                chosen.push(own);
            }
        }
    }

    /// Whether no scalar but a reduction's has to leave the loop.
    fn suits_lanes(&self, statement: &Stmt, live: &Live) -> bool {
        let Some((looped, _)) = rewrite::counted(statement) else { return false };
        let used = self.uses().variables(std::slice::from_ref(statement));
        let reduced: Variables =
            rewrite::reductions(looped).map(|(variable, _)| variable).collect();
        let escapes = |(variable, usage): (&VarId, &Usage)| {
            *usage == Usage::Written
                && is_plain_scalar(&self.program[*variable])
                && live.contains(*variable)
                && !reduced.contains(variable)
        };
        reduced.iter().all(|&variable| is_plain_scalar(&self.program[variable]))
            && !used.iter().any(escapes)
    }

    /// Has one thread of the team run the statements between its loops that store to memory.
    /// `None` if the team would then spend its time waiting.
    fn give_to_leader(&self, block: &mut Block, nest: &References) -> Option<()> {
        let mut run = Block::new();
        for mut statement in std::mem::take(block) {
            if !jumps(std::slice::from_ref(&statement)) && !rewrite::contains(&statement, is_lanes)
            {
                run.push(statement);
                continue;
            }
            block.extend(self.led(std::mem::take(&mut run), nest)?);
            if !matches!(statement.kind, StmtKind::Associate { .. })
                && self.has_effects(&rewrite::heading(&statement), nest, true)
            {
                return None;
            }
            let mut outcome = Some(());
            if !is_lanes(&statement) {
                statement.blocks_mut(&mut |inner| {
                    outcome = outcome.and_then(|()| self.give_to_leader(inner, nest))
                });
            }
            block.push(outcome.map(|()| statement)?);
        }
        block.extend(self.led(run, nest)?);
        Some(())
    }

    /// Whether a statement does more than set the thread's own scalars.
    fn has_effects(&self, statement: &Stmt, nest: &References, is_heading: bool) -> bool {
        let block = std::slice::from_ref(statement);
        let references = References::of(self.uses(), block);
        let is_shared = |variable: &VarId| {
            !is_heading
                && !nest.declared.contains(variable)
                && self.program[*variable].storage != Storage::Local
        };
        references.outer().any(|reference| reference.is_write)
            || references.varying.iter().any(is_shared)
            || self.uses().needs(block).has_hidden_effects()
            || rewrite::contains(statement, rewrite::is_atomic)
    }

    fn led(&self, mut run: Block, nest: &References) -> Option<Block> {
        if run.iter().any(|statement| self.has_long_loop(statement)) {
            return None;
        }
        let has_effects = |statement: &Stmt| self.has_effects(statement, nest, false);
        let (Some(first), Some(last)) =
            (run.iter().position(has_effects), run.iter().rposition(has_effects))
        else {
            return Some(run);
        };
        let body: Block = run.drain(first..=last).collect();
        let inner = rewrite::declared_in(&body);
        let written = self.uses().variables(&body).into_iter().filter(|(variable, usage)| {
            *usage == Usage::Written
                && is_plain_scalar(&self.program[*variable])
                && !inner.contains(variable)
        });
        let (span, shared) = (body[0].span, written.map(|(variable, _)| variable).collect());
        run.insert(
            first,
            Stmt::new(StmtKind::Device(Box::new(DeviceStmt::Leader { body, shared })), span),
        );
        Some(run)
    }

    /// Arrays and records that are declared around a team's loops belong to the whole team.
    fn share_with_team(&mut self, block: &[Stmt]) {
        for statement in block.iter().filter(|statement| {
            !is_lanes(statement) && super::device_statement(statement).is_none()
        }) {
            if let StmtKind::Block { variables, .. } = &statement.kind
                && (rewrite::contains(statement, is_lanes)
                    || jumps(std::slice::from_ref(statement)))
            {
                for &variable in variables {
                    let declared = &mut self.program[variable];
                    if !is_plain_scalar(declared)
                        && declared.indirection == Indirection::Direct
                        && declared.storage == Storage::Local
                    {
                        (declared.space, declared.attributes.temporary) = (Space::Shared, true);
                    }
                }
            }
            statement.blocks(&mut |inner| self.share_with_team(inner));
        }
    }

    fn explain_mapping(&mut self, body: &[Stmt], mapping: Mapping, references: &References) {
        let mut remarks = Vec::new();
        walk_statements(body, &mut |statement| {
            let Some((looped, range)) =
                rewrite::counted(statement).filter(|_| rewrite::is_parallel(statement))
            else {
                return;
            };
            let is_contiguous = contiguity(self.program, references, range.index) > 0;
            let unit = if mapping == Mapping::Grid { "thread" } else { "team" };
            let mut text = match (looped.directive.as_ref().and_then(|directive| directive.axis), mapping) {
                (Some(Axis::X), _) if is_contiguous => "runs on consecutive threads, since its index is contiguous in memory".into(),
                (Some(Axis::Lanes), Mapping::Teams { prefers_lanes: true }) => "is shared by a team of threads, since its index is contiguous in memory".into(),
                (Some(Axis::Lanes), _) => "is shared by a team of threads when the outer loops are too short to fill the device".into(),
                (Some(_), _) => format!("runs in parallel, an iteration for each {unit}"),
                (None, _) => "is independent, but runs inside each thread: the other loops give better parallelism".to_owned(),
            };
            let reduced: Vec<_> = rewrite::reductions(looped)
                .map(|(variable, _)| format!("`{}`", self.name(variable)))
                .collect();
            if !reduced.is_empty() {
                text += &format!("; it reduces {}", reduced.join(", "));
            }
            remarks.push((statement.span, format!("loop {}", self.name(range.index)), text));
        });
        remarks.into_iter().for_each(|(span, subject, text)| self.remark(span, subject, text));
    }
}
