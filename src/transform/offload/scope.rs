//! Declares each scalar of device code in the smallest blocks that hold its values.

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

    fn place(&self, block: &mut Block, candidates: Vec<VarId>) {
        if candidates.is_empty() {
            return;
        }
        let uses = self.uses();
        let mut here = Variables::default();
        let mut inside: Vec<Vec<Usages>> = Vec::new();
        for statement in block.iter() {
            uses.in_statement(statement, &mut |designator, _| here.extend(designator.root()));
            let index = rewrite::counted(statement).map(|(_, range)| range.index);
            if let StmtKind::Loop(looped) = &statement.kind {
                here.extend(rewrite::reductions(looped).map(|(variable, _)| variable));
            }
            let mut own = Vec::new();
            statement.blocks(&mut |inner| {
                let mut variables = uses.variables(inner);
                index.map(|index| variables.swap_remove(&index));
                let exposed = Flow::of(uses, inner).exposed;
                let is_atomic =
                    matches!(device_statement(statement), Some(DeviceStmt::Atomic { .. }));
                here.extend(
                    variables.keys().filter(|variable| is_atomic || exposed.contains(variable)),
                );
                own.push(variables);
            });
            inside.push(own);
        }
        for (statement, own) in block.iter_mut().zip(inside) {
            let mut own = own.into_iter();
            if let StmtKind::Device(device) = &mut statement.kind
                && let DeviceStmt::Leader { shared, .. } = &mut **device
            {
                shared.retain(|variable| here.contains(variable) || !candidates.contains(variable));
            }
            statement.blocks_mut(&mut |inner| {
                let used = own.next().unwrap_or_default();
                self.place(
                    inner,
                    candidates
                        .iter()
                        .copied()
                        .filter(|variable| used.contains_key(variable) && !here.contains(variable))
                        .collect(),
                );
            });
        }
        let declared: Vec<_> =
            candidates.into_iter().filter(|variable| here.contains(variable)).collect();
        let span = block.first().map(|first| first.span).unwrap_or_default();
        *block = rewrite::scoped(declared, std::mem::take(block), span);
    }
}
