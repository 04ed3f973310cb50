//! Finds the variables that keep a value from one chosen iteration of a loop, as in
//! `if (k == 1) first = a(k)`. They must start with a value: NVIDIA's assembler moves a register's
//! only assignment out of its loop, condition and all, and so loses it.

use rustc_hash::FxHashMap;

use crate::analysis::{Variables, constant_count};
use crate::ir::*;

/// Larger arrays stay in memory.
const LARGEST_IN_REGISTERS: i64 = 128;

pub(super) fn latches(program: &Program, body: &[Stmt]) -> Variables {
    let mut search = Search { program, depths: FxHashMap::default(), found: Variables::default() };
    search.block(body, 0, 0);
    search.found.retain(|&variable| {
        constant_count(program, variable).is_none_or(|count| count <= LARGEST_IN_REGISTERS)
    });
    search.found
}

struct Search<'a> {
    program: &'a Program,
    /// How many loops are around each variable's declaration.
    depths: FxHashMap<VarId, usize>,
    found: Variables,
}

impl Search<'_> {
    /// `depth` loops are around the block, and `chosen` of them around its innermost condition.
    fn block(&mut self, block: &[Stmt], depth: usize, mut chosen: usize) {
        for statement in block {
            statement.operands(&mut |operand, access| {
                operand.walk(access, &mut |expr, access| {
                    let Some(root) = expr.root() else { return };
                    let is_latch = match access {
                        Access::Write => chosen > self.depths.get(&root).copied().unwrap_or(0),
                        // The callee may have such a loop.
                        Access::Argument(Some(callee), position) => {
                            let dummy = self.program[callee].dummies.get(position);
                            dummy.is_some_and(|&dummy| {
                                self.program[dummy].attributes.intent != Some(Intent::In)
                            })
                        }
                        _ => false,
                    };
                    self.found.extend(is_latch.then_some(root));
                })
            });
            match &statement.kind {
                StmtKind::Loop(looped) => self.block(&looped.body, depth + 1, chosen),
                StmtKind::Block { variables, body, .. } => {
                    self.depths.extend(variables.iter().map(|&variable| (variable, depth)));
                    self.block(body, depth, chosen);
                }
                StmtKind::Associate { body, .. } => self.block(body, depth, chosen),
                _ => statement.blocks(&mut |arm| self.block(arm, depth, depth)),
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
