//! Gives each thread of a nest its own copy of the scalars that the nest reduces or leaves behind.

use super::classify::{atomic_variables, innermost};
use super::mapping::find_loop;
use super::{Offloader, Region, rewrite};
use crate::analysis::*;
use crate::ir::*;

impl Offloader<'_> {
    /// Each thread accumulates into a copy of its own.
    pub(super) fn separate_partials(
        &mut self,
        body: &mut Block,
        region: &Region,
    ) -> Vec<KernelReduction> {
        let stated = rewrite::as_loop(&mut body[0])
            .directive
            .clone()
            .map(|directive| directive.reductions)
            .unwrap_or_default();
        let mut reductions = Vec::new();
        for Reduction { op, variable } in stated {
            let Some(result) = variable.root() else { continue };
            let Some(partial) =
                self.private_copy(&self.program.reference(result), body, body[0].span, region)
            else {
                continue;
            };
            rewrite::rename_one(self.program, body, result, partial);
            reductions.push(KernelReduction { op, partial, result });
        }
        reductions
    }

    /// A scalar that each iteration sets for itself, but that is used after the nest, gets a
    /// private copy. The last iteration stores its value, or where only some set it, each of those.
    pub(super) fn separate_last_values(
        &mut self,
        body: &mut Block,
        region: &Region,
        live: &Live,
        reductions: &[KernelReduction],
        private: &mut Variables,
    ) {
        let uses = self.uses();
        let Some((top, range)) = rewrite::counted(&body[0]) else { return };
        let (span, exposed) = (body[0].span, Flow::of_iteration(uses, top).exposed);
        let declared: Variables = rewrite::declared_in(body).into_iter().collect();
        let (atomic, indices) = (atomic_variables(body), rewrite::indices(&top.body));
        let mut kept = Vec::new();
        for (&variable, &usage) in &uses.variables(body) {
            let is_own = usage == Usage::Written
                && is_plain_scalar(&self.program[variable])
                && !declared.contains(&variable)
                && !reductions.iter().any(|reduction| reduction.partial == variable);
            if !is_own || atomic.contains(&variable) {
                continue;
            }
            if variable == range.index
                || indices.contains(&variable) && !exposed.contains(&variable)
            {
                private.insert(variable);
            } else if !exposed.contains(&variable) && self.is_live(variable, live, region) {
                kept.push(variable);
            }
        }
        if kept.is_empty() {
            return;
        }
        let mut ranges = Vec::new();
        let last = innermost(top);
        let mut is_inside = true;
        body[0].walk(&mut |statement| {
            if let Some((looped, range)) = rewrite::counted(statement).filter(|_| is_inside) {
                ranges.push(range.clone());
                is_inside = looped.label != last.label;
            }
        });
        let (label, flow) = (last.label, Flow::of_iteration(uses, last));
        let cycles = last.body.iter().any(|statement| {
            rewrite::contains(statement, |inner| inner.kind == StmtKind::Cycle(label))
        });
        for variable in kept {
            let copy = self.local_like(variable, region.procedure);
            rewrite::rename_one(self.program, body, variable, copy);
            let store = rewrite::assign(
                self.program.reference(variable),
                self.program.reference(copy),
                span,
            );
            let is_last = ranges.iter().map(|range| {
                let index = self.program.reference(range.index);
                let last = match &range.step {
                    Some(step) => rewrite::trip_count(range)
                        .offset(-1)
                        .times(step.clone())
                        .plus(range.first.clone())
                        .converted(index.ty),
                    None => range.last.clone(),
                };
                Expr::binary(BinaryOp::Equal, index, last)
            });
            match (is_last.reduce(|a, b| Expr::binary(BinaryOp::And, a, b)), find_loop(body, label))
            {
                (Some(is_last), Some(last))
                    if flow.defined.contains(&variable) && !cycles && !flow.jumps() =>
                {
                    let test = StmtKind::If {
                        arms: vec![(is_last, vec![store])],
                        otherwise: Block::new(),
                    };
                    rewrite::as_loop(last).body.push(Stmt::new(test, span));
                }
                _ => self.store_after_each_write(body, copy, &store),
            }
        }
    }

    fn store_after_each_write(&self, block: &mut Block, copy: VarId, store: &Stmt) {
        for mut statement in std::mem::take(block) {
            let mut writes = rewrite::is_atomic(&statement)
                && self.uses().variables(std::slice::from_ref(&statement)).get(&copy)
                    == Some(&Usage::Written);
            self.uses().in_statement(&statement, &mut |designator, access| {
                writes |=
                    designator.root() == Some(copy) && self.uses().usage(access) == Usage::Written;
            });
            if !writes {
                statement.blocks_mut(&mut |inner| self.store_after_each_write(inner, copy, store));
            }
            let span = statement.span;
            block.push(statement);
            block.extend(writes.then(|| Stmt { span, ..store.clone() }));
        }
    }
}
