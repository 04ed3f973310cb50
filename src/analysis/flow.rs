//! Which values of scalars flow into, and out of, a stretch of code.

use rustc_hash::FxHashSet;

use super::Uses;
use super::recent::Recent;
use crate::ir::*;

pub type Variables = FxHashSet<VarId>;

#[derive(Clone, Debug, Default)]
pub struct Flow {
    /// May be read before they are set.
    pub exposed: Variables,
    /// Are set on every path to the end.
    pub defined: Variables,
    /// The constructs outside that it may leave or cycle.
    pub exits: Vec<LabelId>,
    pub cycles: Vec<LabelId>,
    pub returns: bool,
}

impl Flow {
    pub fn of(uses: Uses, block: &[Stmt]) -> Self {
        Self::of_body(uses, block, None)
    }

    /// One iteration of a loop, which may end by cycling.
    pub fn of_iteration(uses: Uses, looped: &Loop) -> Self {
        Self::of_body(uses, &looped.body, Some(looped.label))
    }

    fn of_body(uses: Uses, block: &[Stmt], cycled: Option<LabelId>) -> Self {
        let mut walk = Walk::new(uses);
        walk.labelled(block, cycled);
        walk.flow.cycles.retain(|other| Some(*other) != cycled);
        let defined = if walk.is_reached { walk.defined } else { Variables::default() };
        Flow { defined, ..walk.flow }
    }

    pub fn jumps(&self) -> bool {
        self.returns || !self.exits.is_empty() || !self.cycles.is_empty()
    }
}

/// Whether a block may return, or leave or cycle a construct outside it.
pub fn jumps(block: &[Stmt]) -> bool {
    let (mut inner, mut found) = (FxHashSet::default(), false);
    walk_statements(block, &mut |statement| match &statement.kind {
        StmtKind::Loop(looped) => _ = inner.insert(looped.label),
        StmtKind::Block { label, .. } => inner.extend(label),
        StmtKind::Exit(label) | StmtKind::Cycle(label) => found |= !inner.contains(label),
        StmtKind::Return => found = true,
        _ => {}
    });
    found
}

/// What all the paths to some point have set since they parted, or `None` if there is no path.
type Gained = Option<Vec<VarId>>;

/// Follows the paths through a block. A branch takes back what it has set, so nothing is copied.
pub(super) struct Walk<'a> {
    uses: Uses<'a>,
    flow: Flow,
    is_reached: bool,
    /// What is certainly set here, as a set and in order.
    defined: Variables,
    trail: Vec<VarId>,
    /// Variables that are defined or exposed already, so that reading them changes nothing.
    settled: Recent,
    /// The labelled blocks around here: the trail's length at their start, and the paths that jump
    /// to their end.
    open: Vec<(LabelId, usize, Gained)>,
}

/// Sets of this size spare most stretches of code any growth.
pub(super) const USUAL_VARIABLES: usize = 28;

impl<'a> Walk<'a> {
    pub(super) fn new(uses: Uses<'a>) -> Self {
        let set = || Variables::with_capacity_and_hasher(USUAL_VARIABLES, Default::default());
        let flow = Flow { exposed: set(), ..Flow::default() };
        let trail = Vec::with_capacity(USUAL_VARIABLES);
        Self {
            uses,
            flow,
            is_reached: true,
            defined: set(),
            trail,
            settled: Recent::new(),
            open: Vec::new(),
        }
    }

    /// Tells of each variable whether a statement may read its value, or else replaces it. Says
    /// whether the statement jumps, and is then ready for another.
    pub(super) fn alone(&mut self, statement: &Stmt, note: &mut dyn FnMut(VarId, bool)) -> bool {
        self.statement(statement);
        let mut flow = std::mem::take(&mut self.flow);
        let replaced =
            self.trail.iter().filter(|one| self.is_reached && !flow.exposed.contains(one));
        replaced.for_each(|&variable| note(variable, false));
        flow.exposed.drain().for_each(|variable| note(variable, true));
        self.settled = Recent::new();
        flow.exposed.shrink_to(USUAL_VARIABLES);
        self.go_back(0);
        self.flow.exposed = std::mem::take(&mut flow.exposed);
        flow.jumps()
    }

    fn define(&mut self, variable: VarId) {
        if self.defined.insert(variable) {
            self.trail.push(variable);
        }
    }

    /// Returns to the point at which the trail had this length.
    fn go_back(&mut self, start: usize) {
        for variable in self.trail.drain(start..) {
            self.defined.remove(&variable);
            self.settled.remove(variable);
        }
        self.is_reached = true;
    }

    /// Joins the path from `start` to here with `others`.
    fn meet(&self, start: usize, others: &mut Gained) {
        match others {
            _ if !self.is_reached => {}
            Some(gained) => gained.retain(|variable| self.defined.contains(variable)),
            None => *others = Some(self.trail[start..].to_vec()),
        }
    }

    fn resume(&mut self, start: usize, paths: Gained) {
        self.go_back(start);
        self.is_reached = paths.is_some();
        paths.into_iter().flatten().for_each(|variable| self.define(variable));
    }

    fn block(&mut self, block: &[Stmt]) {
        block.iter().for_each(|statement| self.statement(statement));
    }

    /// A block whose end is also reached by the jumps to `label`.
    fn labelled(&mut self, block: &[Stmt], label: Option<LabelId>) {
        self.open.extend(label.map(|label| (label, self.trail.len(), None)));
        self.block(block);
        if let Some((_, start, mut paths @ Some(_))) = label.and_then(|_| self.open.pop()) {
            self.meet(start, &mut paths);
            self.resume(start, paths);
        }
    }

    /// A block that may not run, or whose stores do not last.
    fn aside(&mut self, block: &[Stmt]) {
        let start = self.trail.len();
        self.block(block);
        self.go_back(start);
    }

    /// Notes what a statement's own expressions read and set.
    fn heading(&mut self, statement: &Stmt) {
        let (uses, defined, start) = (self.uses, &self.defined, self.trail.len());
        let mut note = |designator: &Expr, access| {
            let Some(root) = designator.root() else { return };
            let is_output = match access {
                Access::Argument(Some(callee), position) => {
                    uses.parameter(callee, position).is_some_and(|dummy| {
                        let attributes = uses.program[dummy].attributes;
                        attributes.intent == Some(Intent::Out)
                            && position < uses.program[callee].dummies.len()
                    })
                }
                _ => access == Access::Write,
            };
            if is_output && designator.parent().is_none() && designator.rank == 0 {
                self.trail.push(root);
            } else if self.settled.insert(root) && !defined.contains(&root) {
                self.flow.exposed.insert(root);
            }
        };
        match &statement.kind {
            // On the host, an alias may stand for a scalar throughout.
            StmtKind::Associate { aliases, .. } => {
                for (alias, target) in aliases {
                    uses.program[*alias]
                        .operands(&mut |bound, access| Uses::designators(bound, access, &mut note));
                    Uses::designators(target, Access::Read, &mut note);
                }
            }
            _ => uses.in_statement(statement, &mut note),
        }
        // A reduction starts from its variable's value, even if the loop only ever sets it.
        if let StmtKind::Loop(looped) = &statement.kind {
            let reductions = looped.directive.iter().flat_map(|directive| &directive.reductions);
            reductions.for_each(|reduction| note(&reduction.variable, Access::Read));
        }
        if let StmtKind::Io(io) = &statement.kind
            && let Format::Namelist(_, members) = &io.format
        {
            self.flow.exposed.extend(members.iter().filter(|member| !defined.contains(member)));
        }
        // What it sets counts only after all that it reads.
        for at in (start..self.trail.len()).rev() {
            if !self.defined.insert(self.trail[at]) {
                self.trail.swap_remove(at);
            }
        }
    }

    fn statement(&mut self, statement: &Stmt) {
        if !self.is_reached {
            return;
        }
        self.heading(statement);
        let start = self.trail.len();
        match &statement.kind {
            StmtKind::Assign { .. } => {}
            StmtKind::If { .. } | StmtKind::Select { .. } | StmtKind::SelectType { .. } => {
                let may_skip = matches!(statement.kind, StmtKind::SelectType { .. });
                let mut paths = may_skip.then(Vec::new);
                statement.blocks(&mut |arm| {
                    self.block(arm);
                    self.meet(start, &mut paths);
                    self.go_back(start);
                });
                self.resume(start, paths);
            }
            StmtKind::Loop(looped) => {
                if let LoopControl::Counted(range) = &looped.control {
                    self.define(range.index);
                }
                self.aside(&looped.body);
                self.close(looped.label);
            }
            StmtKind::Block { label, variables, body } => {
                self.labelled(body, *label);
                label.iter().for_each(|label| self.close(*label));
                let mut gained: Vec<_> = self.trail.split_off(start);
                for variable in variables {
                    self.flow.exposed.remove(variable);
                    self.defined.remove(variable);
                    self.settled.remove(*variable);
                }
                gained.retain(|variable| self.defined.contains(variable));
                self.trail.append(&mut gained);
            }
            StmtKind::Exit(label) | StmtKind::Cycle(label) => {
                let is_exit = matches!(statement.kind, StmtKind::Exit(_));
                let labels = if is_exit { &mut self.flow.exits } else { &mut self.flow.cycles };
                labels.extend((!labels.contains(label)).then_some(*label));
                if let Some(at) = self.open.iter().rposition(|(open, ..)| open == label) {
                    let mut paths = self.open[at].2.take();
                    self.meet(self.open[at].1, &mut paths);
                    self.open[at].2 = paths;
                }
                self.is_reached = false;
            }
            StmtKind::Return => (self.flow.returns, self.is_reached) = (true, false),
            // A region may set only its own copies.
            StmtKind::Device(device) if matches!(**device, DeviceStmt::Compute(_)) => {
                statement.blocks(&mut |body| self.aside(body));
            }
            _ => statement.blocks(&mut |body| self.block(body)),
        }
    }

    fn close(&mut self, label: LabelId) {
        self.flow.exits.retain(|other| *other != label);
        self.flow.cycles.retain(|other| *other != label);
    }
}
