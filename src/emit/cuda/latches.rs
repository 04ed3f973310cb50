//! Finds the variables that keep a value from one chosen iteration of a loop, as in
//! `if (k == 1) first = a(k)`. They must start with a value: NVIDIA's assembler moves a register's
//! only assignment out of its loop, condition and all, and so loses it.

use rustc_hash::FxHashMap;

use crate::analysis::{Uses, Variables, constant_count};
use crate::ir::*;

/// A larger array stays in memory, unless its subscripts plainly become constants.
const LARGEST_IN_REGISTERS: i64 = 128;

pub(super) fn latches(program: &Program, body: &[Stmt]) -> Variables {
    let mut search = Search {
        program,
        depths: FxHashMap::default(),
        loops: Vec::new(),
        found: Variables::default(),
    };
    search.block(body, 0);
    search.found
}

struct Search<'a> {
    program: &'a Program,
    /// How many loops are around each variable's declaration.
    depths: FxHashMap<VarId, usize>,
    /// The indices of the loops around the statement at hand.
    loops: Vec<Option<VarId>>,
    found: Variables,
}

impl Search<'_> {
    /// `chosen` of the loops are around the block's innermost condition.
    fn is_latch(&self, designator: &Expr, access: Access, chosen: usize) -> Option<VarId> {
        let root = designator.root()?;
        let is_small =
            || constant_count(self.program, root).is_none_or(|count| count <= LARGEST_IN_REGISTERS);
        let is_latch = match access {
            Access::Write => {
                let around =
                    self.loops.get(self.depths.get(&root).copied().unwrap_or(0)..chosen)?;
                let repeats =
                    |index: &Option<VarId>| index.is_none_or(|index| !designator.mentions(index));
                let is_computed = |part: &Expr| {
                    part.whole().is_some_and(|own| {
                        own != root
                            && self.program[own].storage != Storage::Constant
                            && !self.loops.contains(&Some(own))
                    })
                };
                !around.is_empty()
                    && (is_small()
                        || around.iter().any(repeats)
                            && !designator.any(&mut |part| is_computed(part)))
            }
            // The callee may have such a loop.
            Access::Argument(Some(callee), position) => {
                let dummy = *self.program[callee].dummies.get(position)?;
                self.program[dummy].attributes.intent != Some(Intent::In) && is_small()
            }
            _ => false,
        };
        is_latch.then_some(root)
    }

    fn block(&mut self, block: &[Stmt], mut chosen: usize) {
        let depth = self.loops.len();
        for statement in block {
            statement.operands(&mut |operand, access| {
                let mut whole =
                    |expr: &Expr, access| self.found.extend(self.is_latch(expr, access, chosen));
                Uses::designators(operand, access, &mut whole)
            });
            match &statement.kind {
                StmtKind::Loop(looped) => {
                    let index = if let LoopControl::Counted(range) = &looped.control {
                        Some(range.index)
                    } else {
                        None
                    };
                    self.loops.push(index);
                    self.block(&looped.body, chosen);
                    self.loops.pop();
                }
                StmtKind::Block { variables, body, .. } => {
                    self.depths.extend(variables.iter().map(|&variable| (variable, depth)));
                    self.block(body, chosen);
                }
                StmtKind::Associate { body, .. } => self.block(body, chosen),
                _ => statement.blocks(&mut |arm| self.block(arm, depth)),
            }
            if chosen < depth && !matches!(statement.kind, StmtKind::Assign { .. }) {
                statement.walk(&mut |inner| {
                    if matches!(inner.kind, StmtKind::Cycle(_) | StmtKind::Exit(_)) {
                        chosen = depth;
                    }
                });
            }
        }
    }
}
