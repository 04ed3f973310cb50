//! Which values of scalars flow into, and out of, a stretch of code.

use rpds::HashTrieSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Uses;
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
        let mut walk = Walk { uses, flow: Flow::default(), at_jump: FxHashMap::default() };
        let mut defined = Some(Variables::default());
        walk.block(block, &mut defined);
        if let Some(label) = cycled {
            meet(&mut defined, walk.at_jump.remove(&label));
            walk.flow.cycles.retain(|other| *other != label);
        }
        Flow { defined: defined.unwrap_or_default(), ..walk.flow }
    }

    pub fn jumps(&self) -> bool {
        self.returns || !self.exits.is_empty() || !self.cycles.is_empty()
    }
}

/// What is certainly set at some point, or `None` if it cannot be reached.
type Defined = Option<Variables>;

fn meet(state: &mut Defined, other: Defined) {
    match (state.as_mut(), other) {
        (Some(own), Some(other)) => own.retain(|variable| other.contains(variable)),
        (None, other) => *state = other,
        (_, None) => {}
    }
}

struct Walk<'a> {
    uses: Uses<'a>,
    flow: Flow,
    at_jump: FxHashMap<LabelId, Variables>,
}

impl Walk<'_> {
    fn block(&mut self, block: &[Stmt], state: &mut Defined) {
        block.iter().for_each(|statement| self.statement(statement, state));
    }

    fn statement(&mut self, statement: &Stmt, state: &mut Defined) {
        let Some(defined) = state else { return };
        let (uses, mut set) = (self.uses, Vec::new());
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
            if is_output && designator.kind == ExprKind::Variable(root) && designator.rank == 0 {
                set.push(root);
            } else if !defined.contains(&root) {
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
        defined.extend(set);

        match &statement.kind {
            StmtKind::If { .. } | StmtKind::Select { .. } | StmtKind::SelectType { .. } => {
                let before = state.take();
                statement.blocks(&mut |arm| {
                    let mut inside = before.clone();
                    self.block(arm, &mut inside);
                    meet(state, inside);
                });
                if matches!(statement.kind, StmtKind::SelectType { .. }) {
                    meet(state, before);
                }
            }
            StmtKind::Loop(looped) => {
                if let LoopControl::Counted(range) = &looped.control {
                    defined.insert(range.index);
                }
                self.block(&looped.body, &mut state.clone());
                self.close(looped.label);
            }
            StmtKind::Block { label, variables, body } => {
                self.block(body, state);
                meet(state, label.and_then(|label| self.close(label)));
                for variable in variables {
                    self.flow.exposed.remove(variable);
                    state.as_mut().map(|defined| defined.remove(variable));
                }
            }
            StmtKind::Exit(label) | StmtKind::Cycle(label) => {
                let is_exit = matches!(statement.kind, StmtKind::Exit(_));
                if is_exit { &mut self.flow.exits } else { &mut self.flow.cycles }.push(*label);
                let mut known = self.at_jump.remove(label);
                meet(&mut known, state.take());
                self.at_jump.extend(known.map(|known| (*label, known)));
            }
            StmtKind::Return => {
                self.flow.returns = true;
                *state = None;
            }
            // A region may set only its own copies.
            StmtKind::Device(device) if matches!(**device, DeviceStmt::Compute(_)) => {
                statement.blocks(&mut |body| self.block(body, &mut state.clone()));
            }
            _ => statement.blocks(&mut |body| self.block(body, state)),
        }
    }

    fn close(&mut self, label: LabelId) -> Defined {
        self.flow.exits.retain(|other| *other != label);
        self.flow.cycles.retain(|other| *other != label);
        self.at_jump.remove(&label)
    }
}

/// The local variables whose values may still be read, at some point.
#[derive(Clone, Debug, Default)]
pub struct Live {
    /// Persistent, since a long procedure keeps one for each of its regions.
    here: HashTrieSet<VarId>,
    at_jump_targets: Vec<HashTrieSet<VarId>>,
}

impl Live {
    pub fn contains(&self, variable: VarId) -> bool {
        self.here.contains(&variable)
    }

    pub fn insert(&mut self, variable: VarId) {
        if !self.contains(variable) {
            self.here.insert_mut(variable);
        }
    }

    /// What is live after each statement that `is_wanted`, given what is after the block.
    pub fn after_each(
        &self,
        uses: Uses,
        block: &[Stmt],
        is_wanted: impl Fn(&Stmt) -> bool,
    ) -> Vec<Option<Self>> {
        let wanted: Vec<bool> = block.iter().map(is_wanted).collect();
        let first = wanted.iter().position(|&is| is).unwrap_or(block.len());
        let mut live = self.clone();
        let mut all = vec![None; block.len()];
        for position in (first..block.len()).rev() {
            all[position] = wanted[position].then(|| live.clone());
            if position > first {
                live.step_back(Flow::of(uses, &block[position..=position]));
            }
        }
        all
    }

    fn step_back(&mut self, flow: Flow) {
        for variable in &flow.defined {
            self.here.remove_mut(variable);
        }
        if flow.jumps() {
            self.at_jump_targets
                .clone()
                .iter()
                .flatten()
                .for_each(|&variable| self.insert(variable));
        }
        flow.exposed.into_iter().for_each(|variable| self.insert(variable));
    }

    /// What is live at the end of a statement's blocks, given what is after the statement.
    pub fn inside(&self, uses: Uses, statement: &Stmt) -> Self {
        let mut live = self.clone();
        if let StmtKind::Loop(looped) = &statement.kind {
            live.step_back(Flow {
                defined: Variables::default(),
                ..Flow::of(uses, std::slice::from_ref(statement))
            });
            if let LoopControl::Counted(range) = &looped.control
                && !self.contains(range.index)
            {
                live.here.remove_mut(&range.index);
            }
        }
        live.at_jump_targets.push(live.here.clone());
        live
    }
}
