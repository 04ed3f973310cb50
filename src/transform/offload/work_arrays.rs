//! Shrinks the work arrays of a kernel, to scalars where the loops that use them allow it.

use itertools::Itertools;

use super::{Offloader, Region, rewrite};
use crate::analysis::*;
use crate::ir::*;

impl Offloader<'_> {
    /// Fuses the loops inside a thread that share data, then demotes what that makes local.
    pub(super) fn shrink_work_arrays(&mut self, body: &mut Block, region: &Region, live: &Live) {
        let arrays =
            rewrite::declared_in(body).into_iter().any(|variable| self.is_work_array(variable));
        if arrays {
            self.merge_scopes(body);
            self.use_columns_in_place(body);
            self.fuse_thread_loops(body, &[], region, live);
        }
    }

    pub(super) fn is_work_array(&self, variable: VarId) -> bool {
        matches!(
            self.program[variable],
            Variable {
                shape: Shape::Explicit(_),
                storage: Storage::Local,
                space: Space::Host,
                initial: None,
                ..
            }
        )
    }

    /// Moves arrays of constant shape out to the enclosing scope, so that loops become neighbours.
    fn merge_scopes(&self, block: &mut Block) {
        let is_movable = |statement: &Stmt| {
            matches!(&statement.kind, StmtKind::Block { label: None, variables, .. }
            if variables.iter().all(|&variable| self.is_work_array(variable) && !is_automatic(self.program, variable)))
        };
        for statement in block.iter_mut() {
            statement.blocks_mut(&mut |inner| self.merge_scopes(inner));
            if let StmtKind::Block { variables, body, .. } = &mut statement.kind
                && let [inner] = &mut body[..]
                && is_movable(inner)
                && let StmtKind::Block { variables: more, body: inside, .. } = &mut inner.kind
            {
                variables.append(more);
                rewrite::lead_with(inside, std::mem::take(&mut inner.comments), inner.span);
                *body = std::mem::take(inside);
            }
        }
        if rewrite::sole(block).is_some() || !block.iter().any(is_movable) {
            return;
        }
        let (span, mut arrays, mut merged) = (block[0].span, Vec::new(), Block::new());
        for statement in std::mem::take(block) {
            match statement.kind {
                StmtKind::Block { variables, mut body, .. } if is_movable(&statement) => {
                    arrays.extend(variables);
                    rewrite::lead_with(&mut body, statement.comments, statement.span);
                    merged.append(&mut body);
                }
                _ => merged.push(statement),
            }
        }
        *block = rewrite::scoped(arrays, merged, span);
    }

    fn fuse_thread_loops(
        &mut self,
        block: &mut Block,
        arrays: &[VarId],
        region: &Region,
        live: &Live,
    ) {
        let is_loop = |statement: &Stmt| matches!(statement.kind, StmtKind::Loop(_));
        let holds_loop = |statement: &Stmt| rewrite::holds(statement, is_loop);
        let lives = live.after_each(self.uses(), block, holds_loop);
        for (statement, live) in block.iter_mut().zip(lives) {
            let inside = match live {
                Some(live) => live.inside(self.uses(), statement),
                // Only loops ask what is live.
                None if is_loop(statement) => Live::default(),
                None => continue,
            };
            let mut own = match &statement.kind {
                StmtKind::Block { variables, .. } => variables.clone(),
                _ => Vec::new(),
            };
            own.retain(|&variable| self.is_work_array(variable));
            statement.blocks_mut(&mut |inner| self.fuse_thread_loops(inner, &own, region, &inside));
        }
        self.fuse_levels(block, arrays, region, live);
        self.demote_work_arrays(block);
    }

    /// An array that only one loop uses, and only at that loop's index, loses that dimension.
    pub(super) fn demote_work_arrays(&mut self, block: &mut Block) {
        for statement in block.iter_mut() {
            let StmtKind::Block { variables, body, .. } = &mut statement.kind else { continue };
            let candidates: Vec<_> = variables
                .iter()
                .copied()
                .filter(|&variable| self.is_work_array(variable))
                .collect();
            for array in self.demote(body, candidates) {
                variables.retain(|variable| *variable != array);
            }
            self.keep_only_windows(body, variables);
        }
    }

    /// Gives the arrays that it has moved into loops of `block`.
    fn demote(&mut self, block: &mut Block, mut arrays: Vec<VarId>) -> Vec<VarId> {
        if arrays.is_empty() {
            return arrays;
        }
        let users = self.users(&arrays, block.iter().map(std::slice::from_ref));
        arrays.retain(|array| users[array].len() == 1);
        let mut by_user = arrays.into_iter().into_group_map_by(|array| users[array][0]);
        let mut moved = Vec::new();
        for (at, statement) in block.iter_mut().enumerate() {
            let Some(mut own) = by_user.remove(&at) else { continue };
            let heading = self.uses().variables(&[rewrite::heading(statement)]);
            own.retain(|array| !heading.contains_key(array));
            let span = statement.span;
            match &mut statement.kind {
                StmtKind::Block { body, .. } | StmtKind::Associate { body, .. } => {
                    moved.extend(self.demote(body, own))
                }
                StmtKind::Loop(looped) if !own.is_empty() => {
                    let LoopControl::Counted(range) = &looped.control else { continue };
                    let (index, mut inner) = (range.index, Vec::new());
                    let dimensions = self.indexed_dimensions(&looped.body, &own, index);
                    if dimensions.iter().all(Option::is_none) {
                        continue;
                    }
                    let varying = References::varying(self.uses(), &looped.body);
                    for (array, dimension) in own.into_iter().zip(dimensions) {
                        let mut is_steady = true;
                        self.program[array].operands(&mut |bound, _| {
                            is_steady &= !bound.any(&mut |part| {
                                part.rank == 0
                                    && part.whole().is_some_and(|whole| varying.contains(&whole))
                            })
                        });
                        inner.extend(
                            dimension.filter(|_| is_steady).map(|dimension| (array, dimension)),
                        );
                    }
                    self.drop_dimensions(&mut looped.body, &inner, index);
                    moved.extend(inner.iter().map(|(array, _)| *array));
                    looped.body = rewrite::scoped(
                        inner.into_iter().map(|(array, _)| array).collect(),
                        std::mem::take(&mut looped.body),
                        span,
                    );
                    self.demote_work_arrays(&mut looped.body);
                }
                _ => {}
            }
        }
        moved
    }

    /// For each array, a dimension that every use in the block subscripts by exactly `index`.
    fn indexed_dimensions(
        &self,
        block: &[Stmt],
        arrays: &[VarId],
        index: VarId,
    ) -> Vec<Option<usize>> {
        let uses = self.uses();
        let mut masks = vec![u32::MAX; arrays.len()];
        walk_statements(block, &mut |statement| {
            uses.in_statement(statement, &mut |designator, access| {
                let Some(at) = arrays.iter().position(|array| designator.root() == Some(*array))
                else {
                    return;
                };
                let takes_array = matches!(statement.kind, StmtKind::Associate { .. })
                    || uses.takes_array(access);
                let first = std::iter::successors(Some(designator), |part| part.parent())
                    .find(|part| part.parent().is_some_and(|parent| parent.parent().is_none()));
                masks[at] &= match first.map(|part| &part.kind) {
                    Some(ExprKind::Element(_, indices)) if !takes_array => indices
                        .iter()
                        .enumerate()
                        .map(|(position, own)| {
                            u32::from(own.kind == ExprKind::Variable(index)) << position
                        })
                        .sum(),
                    _ => 0,
                };
            });
        });
        masks
            .into_iter()
            .map(|mask| (mask != 0 && mask != u32::MAX).then(|| mask.trailing_zeros() as usize))
            .collect()
    }

    /// Says whether that leaves a scalar.
    pub(super) fn remove_dimension(&mut self, array: VarId, dimension: usize) -> bool {
        let shape = &mut self.program[array].shape;
        match shape {
            Shape::Explicit(bounds) if bounds.len() > 1 => _ = bounds.remove(dimension),
            _ => *shape = Shape::Scalar,
        }
        *shape == Shape::Scalar
    }

    fn drop_dimensions(&mut self, block: &mut Block, arrays: &[(VarId, usize)], index: VarId) {
        for &(array, dimension) in arrays {
            let text = demotion(self.remove_dimension(array, dimension), &self.name(index));
            self.remark(self.program[array].span, format!("array {}", self.name(array)), text);
        }
        rewrite::edit_expressions(self.program, block, &mut |program, operand, access| {
            operand.walk_mut(access, &mut |expr, _| {
                if let ExprKind::Element(base, indices) = &mut expr.kind
                    && let Some(&(array, dimension)) =
                        arrays.iter().find(|(array, _)| base.kind == ExprKind::Variable(*array))
                {
                    indices.remove(dimension);
                    **base = program.reference(array);
                    if indices.is_empty() {
                        *expr = base.take();
                    }
                }
            });
        });
    }
}

pub(super) fn demotion(is_scalar: bool, index: &str) -> String {
    let what = if is_scalar { "becomes a scalar" } else { "loses a dimension" };
    format!("{what}, since each iteration of loop {index} uses only its own part")
}
