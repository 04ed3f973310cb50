//! Which variables may still be read after some point.

use std::rc::Rc;

use super::flow::Walk;
use super::{Flow, Uses, Variables};
use crate::ir::*;

/// The local variables whose values may still be read, at some point. A long procedure has many
/// points and many variables, so a point only says how it differs from one further out.
#[derive(Clone, Debug, Default)]
pub struct Live(Option<Rc<(Live, Step)>>);

#[derive(Debug)]
enum Step {
    /// From the end of a block back to after its statement at this position.
    Back(Rc<Statements>, usize),
    /// From after a statement to the end of its blocks. A loop's next iterations come in between.
    Into(Option<(Flow, Option<VarId>)>),
    Reading(Variables),
}

/// What the statements of a block do, by their positions.
#[derive(Debug, Default)]
struct Statements {
    /// Whether the statement may read the variable's value, or else replaces it. Sorted.
    uses: Vec<(VarId, usize, bool)>,
    jumps: Vec<usize>,
}

impl Live {
    pub fn contains(&self, variable: VarId) -> bool {
        self.state(variable).0
    }

    /// Whether a variable is live here, and whether it is wherever a jump from here may lead.
    fn state(&self, variable: VarId) -> (bool, bool) {
        let Some((outer, step)) = self.0.as_deref() else { return (false, false) };
        let (here, at_targets) = outer.state(variable);
        match step {
            Step::Back(statements, after) => {
                let Statements { uses, jumps } = &**statements;
                let next = uses.partition_point(|&(one, at, _)| (one, at) <= (variable, *after));
                let next = uses.get(next).filter(|(one, ..)| *one == variable);
                let (until, is_read) = next.map_or((usize::MAX, here), |&(_, at, is)| (at, is));
                let jump = jumps.get(jumps.partition_point(|at| at <= after));
                (is_read || at_targets && jump.is_some_and(|&at| at <= until), at_targets)
            }
            Step::Into(iterations) => {
                let is_read = iterations.as_ref().is_some_and(|(flow, index)| {
                    *index != Some(variable)
                        && (flow.exposed.contains(&variable) || flow.jumps() && at_targets)
                });
                (here || is_read, here || is_read || at_targets)
            }
            Step::Reading(variables) => (here || variables.contains(&variable), at_targets),
        }
    }

    fn then(&self, step: Step) -> Self {
        Self(Some(Rc::new((self.clone(), step))))
    }

    /// The same with these variables live too.
    pub fn with(&self, variables: Variables) -> Self {
        self.then(Step::Reading(variables))
    }

    /// What is live after each statement that `is_wanted`, given what is after the block.
    pub fn after_each(
        &self,
        uses: Uses,
        block: &[Stmt],
        is_wanted: impl Fn(&Stmt) -> bool,
    ) -> Vec<Option<Self>> {
        let mut all: Vec<_> =
            block.iter().map(|one| is_wanted(one).then(|| self.clone())).collect();
        let Some(first) = all.iter().position(Option::is_some).filter(|at| at + 1 < block.len())
        else {
            return all;
        };
        let (mut walk, mut statements) = (Walk::new(uses), Statements::default());
        for (at, statement) in block.iter().enumerate().skip(first + 1) {
            if walk.alone(statement, &mut |one, is_read| statements.uses.push((one, at, is_read))) {
                statements.jumps.push(at);
            }
        }
        statements.uses.sort_unstable();
        let statements = Rc::new(statements);
        for (at, live) in all.iter_mut().enumerate().filter(|(_, live)| live.is_some()) {
            *live = Some(self.then(Step::Back(statements.clone(), at)));
        }
        all
    }

    /// What is live at the end of a statement's blocks, given what is after the statement.
    pub fn inside(&self, uses: Uses, statement: &Stmt) -> Self {
        let StmtKind::Loop(looped) = &statement.kind else { return self.then(Step::Into(None)) };
        let index = match &looped.control {
            LoopControl::Counted(range) => Some(range.index),
            _ => None,
        };
        self.then(Step::Into(Some((Flow::of(uses, std::slice::from_ref(statement)), index))))
    }
}
