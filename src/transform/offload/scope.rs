//! Declares each scalar of device code in the smallest blocks that hold its values.

use itertools::Itertools;

use super::{Offloader, device_statement, rewrite};
use crate::analysis::*;
use crate::ir::*;

impl Offloader<'_> {
    /// Places `scalars`, which nothing declares yet, and those that the body's blocks declare.
    pub(super) fn narrow_scopes(&self, body: &mut Block, mut scalars: Vec<VarId>) {
        // One that its block may read unset would else seem to be carried around the outer loops.
        let mut confined = Variables::default();
        walk_statements(body, &mut |statement| {
            if let Some((looped, _)) = rewrite::counted(statement)
                && let [Stmt { kind: StmtKind::Block { variables, body, .. }, .. }] =
                    &looped.body[..]
                && variables.iter().any(|&variable| is_plain_scalar(&self.program[variable]))
            {
                let exposed = Flow::of(self.uses(), body).exposed;
                confined.extend(variables.iter().filter(|variable| exposed.contains(variable)));
            }
        });
        let stays = |variable: VarId| {
            let declared = &self.program[variable];
            !is_plain_scalar(declared)
                || confined.contains(&variable)
                || declared.space == Space::Shared
                || declared.storage != Storage::Local
                || declared.attributes.volatile
        };
        let used = self.uses().variables(body);
        let is_needed = |variable: VarId| {
            used.contains_key(&variable) || self.program[variable].space == Space::Shared
        };
        rewrite::dissolve(body, &|variable| stays(variable) && is_needed(variable), &mut scalars);
        scalars.sort();
        scalars.dedup();
        self.place(body, scalars);
    }

    /// `candidates` are sorted.
    fn place(&self, block: &mut Block, candidates: Vec<VarId>) {
        if candidates.is_empty() {
            return;
        }
        let (uses, is_candidate) =
            (self.uses(), |one: &VarId| candidates.binary_search(one).is_ok());
        let mut here = Variables::default();
        // The candidates that each inner block uses, in the order of the blocks.
        let mut inside: Vec<Vec<VarId>> = Vec::new();
        for statement in block.iter() {
            uses.in_statement(statement, &mut |designator, _| {
                here.extend(designator.root().filter(is_candidate))
            });
            let index = rewrite::counted(statement).map(|(_, range)| range.index);
            if let StmtKind::Loop(looped) = &statement.kind {
                here.extend(rewrite::reductions(looped).map(|(variable, _)| variable));
            }
            statement.blocks(&mut |inner| {
                let used = uses.variables(inner).into_keys();
                let used: Vec<_> =
                    used.filter(|one| Some(*one) != index && is_candidate(one)).sorted().collect();
                if matches!(device_statement(statement), Some(DeviceStmt::Atomic { .. })) {
                    here.extend(&used);
                } else if !used.is_empty() {
                    let exposed = Flow::of(uses, inner).exposed;
                    here.extend(used.iter().filter(|variable| exposed.contains(variable)));
                }
                inside.push(used);
            });
        }
        let mut inside = inside.into_iter();
        for statement in block.iter_mut() {
            if let StmtKind::Device(device) = &mut statement.kind
                && let DeviceStmt::Leader { shared, .. } = &mut **device
            {
                shared.retain(|variable| here.contains(variable) || !is_candidate(variable));
            }
            statement.blocks_mut(&mut |inner| {
                let mut used = inside.next().unwrap_or_default();
                used.retain(|variable| !here.contains(variable));
                self.place(inner, used);
            });
        }
        let declared: Vec<_> =
            candidates.into_iter().filter(|variable| here.contains(variable)).collect();
        let span = block.first().map(|first| first.span).unwrap_or_default();
        *block = rewrite::scoped(declared, std::mem::take(block), span);
    }
}
