//! Gives a region and its loops variables of their own, and settles where each scalar lives.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::classify::reduction_pattern;
use super::{Offloader, Region, rewrite};
use crate::analysis::*;
use crate::diagnostic::{Diagnostic, Severity};
use crate::ir::*;
use crate::source::Span;

/// Each private variable's copy, in order.
type Copies = IndexMap<VarId, VarId, FxBuildHasher>;

impl Offloader<'_> {
    /// The region's body, inside the scope of its private variables.
    pub(super) fn privatise(
        &mut self,
        compute: &mut Compute,
        region: &mut Region,
        visible: &[VarId],
        live: &Live,
    ) -> Block {
        let mut body = std::mem::take(&mut compute.body);
        self.privatise_loops(&mut body, region);
        let used = self.uses().variables(&body);
        let declared: Variables = rewrite::declared_in(&body).into_iter().collect();
        let explicit: Variables =
            compute.private.iter().chain(&compute.firstprivate).filter_map(Expr::root).collect();
        let named: Variables =
            compute.clauses.iter().filter_map(|clause| clause.data.root()).collect();
        let copies_scalars = matches!(compute.kind, ComputeKind::Kernels);
        let mut reduced = Variables::default();
        for reduction in &compute.reductions {
            region.reductions.extend(reduction.variable.root().map(|root| (root, reduction.op)));
        }
        walk_statements(&body, &mut |statement| {
            if let StmtKind::Loop(looped) = &statement.kind {
                reduced.extend(rewrite::reductions(looped).map(|(variable, _)| variable));
            } else if rewrite::is_atomic(statement) {
                let written = self.uses().variables(std::slice::from_ref(statement)).into_iter();
                reduced.extend(
                    written
                        .filter(|(_, usage)| *usage == Usage::Written)
                        .map(|(variable, _)| variable),
                );
            }
        });
        let mut exposed = None;

        let mut firstprivate = std::mem::take(&mut compute.firstprivate);
        for (&variable, &usage) in &used {
            let declaration = &self.program[variable];
            if !is_plain_scalar(declaration)
                || declared.contains(&variable)
                || explicit.contains(&variable)
            {
                continue;
            }
            let is_written = usage == Usage::Written;
            let is_combined = is_written
                && exposed
                    .get_or_insert_with(|| Flow::of(self.uses(), &body).exposed)
                    .contains(&variable)
                && (reduced.contains(&variable) || reduction_pattern(&body, variable).is_some())
                || region.reductions.contains_key(&variable);
            let is_named = named.contains(&variable)
                || visible.contains(&variable)
                || self.declared.contains(&variable);
            if is_named
                || self.saved.contains(&variable) && is_written
                || (copies_scalars || is_combined) && self.effects.is_mapped(variable)
            {
                region.on_device.insert(variable);
            } else if is_written
                && !copies_scalars
                && !is_combined
                && declaration.space == Space::Host
                && self.is_live(variable, live, region)
            {
                firstprivate.push(self.program.reference(variable));
                self.warn_of_lost_result(&body, variable);
            }
        }
        // A kernel finds a scalar's device copy, or else copies it both ways, by itself.
        compute.clauses.retain(|DataClause { action, data }| {
            let is_scalar = matches!(data.kind, ExprKind::Variable(variable) if is_plain_scalar(&self.program[variable]));
            !(is_scalar && *action == DataAction::Copy || matches!(action, DataAction::DevicePtr | DataAction::Attach))
        });
        self.own_copies(body, &compute.private, &firstprivate, region)
    }

    /// A scalar that a region sets and never reads can only be meant for the code after it.
    fn warn_of_lost_result(&mut self, body: &[Stmt], variable: VarId) {
        let (mut store, mut is_read) = (None, false);
        walk_statements(body, &mut |statement| {
            self.uses().in_statement(statement, &mut |designator, access| {
                if designator.root() == Some(variable) {
                    is_read |= access != Access::Write;
                    store.get_or_insert(statement.span);
                }
            })
        });
        if let Some(span) = store.filter(|_| !is_read) {
            let name = self.name(variable);
            let message = format!(
                "this value of `{name}` never leaves the region: a scalar that no clause names is private to it"
            );
            let warning = Diagnostic::new(Severity::Warning, "lost-result", span, message);
            self.diagnostics.push(warning.with_hint(format!("add `copy({name})` or a reduction")));
        }
    }

    /// What runs when the `if` clause is false.
    pub(super) fn host_version(&mut self, compute: &Compute, region: &Region) -> Block {
        let mut scratch = Region::new(region.procedure, region.span);
        let mut body = compute.body.clone();
        let mut fresh = rustc_hash::FxHashMap::default();
        for old in rewrite::declared_in(&body) {
            fresh.insert(old, self.program.variables.alloc(self.program[old].clone()));
        }
        for statement in &mut body {
            statement.walk_mut(&mut |inner| match &mut inner.kind {
                StmtKind::Block { variables, .. } => {
                    variables.iter_mut().for_each(|variable| *variable = fresh[variable])
                }
                StmtKind::Associate { aliases, .. } => {
                    aliases.iter_mut().for_each(|(alias, _)| *alias = fresh[alias])
                }
                _ => {}
            });
        }
        rewrite::rename(self.program, &mut body, &|variable| fresh.get(&variable).copied());
        let pairs = rewrite::declared_in(&compute.body)
            .into_iter()
            .filter(|old| self.program[*old].storage == Storage::Alias);
        for old in pairs.collect::<Vec<_>>() {
            self.facts.bind(self.program, &[(fresh[&old], self.program.reference(old))]);
        }
        self.privatise_loops(&mut body, &scratch);
        self.own_copies(body, &compute.private, &compute.firstprivate, &mut scratch)
    }

    /// `body` with copies of the variables that it writes among `private` and `firstprivate`.
    fn own_copies(
        &mut self,
        body: Block,
        private: &[Expr],
        firstprivate: &[Expr],
        region: &mut Region,
    ) -> Block {
        if private.is_empty() && firstprivate.is_empty() {
            return body;
        }
        let used = self.uses().variables(&body);
        let exposed = Flow::of(self.uses(), &body).exposed;
        let (mut copies, mut entry) = (Copies::default(), Block::new());
        let items = private
            .iter()
            .map(|item| (item, false))
            .chain(firstprivate.iter().map(|item| (item, true)));
        for (item, keeps_value) in items {
            let Some(old) = item.root() else { continue };
            let is_array = self.program[old].shape.rank() > 0;
            // The host's value of a firstprivate array counts, even where a mirror has another.
            let is_needed = used.get(&old) == Some(&Usage::Written)
                || is_array && used.contains_key(&old) && self.effects.is_mapped(old);
            if !is_needed || copies.contains_key(&old) {
                continue;
            }
            let Some(new) = self.private_copy(item, &body, region.span, region) else { continue };
            copies.insert(old, new);
            let (target, value) = (self.program.reference(new), self.program.reference(old));
            if self.program[new].indirection != Indirection::Direct {
                let kind =
                    StmtKind::PointerAssign { pointer: target, bounds: vec![], target: value };
                entry.extend(keeps_value.then(|| Stmt::new(kind, region.span)));
                continue;
            }
            if is_array {
                region.gang_arrays.insert(new, keeps_value);
            }
            if is_array && keeps_value {
                let Shape::Explicit(bounds) = self.program[new].shape.clone() else { continue };
                let subscript = |Bounds { lower, upper }| Subscript::Range {
                    first: Some(lower),
                    last: upper,
                    step: None,
                };
                let value = Expr {
                    kind: ExprKind::Section(
                        Box::new(value),
                        bounds.into_iter().map(subscript).collect(),
                    ),
                    ..target
                };
                entry.push(rewrite::assign(target, value, region.span));
            } else if !is_array
                && exposed.contains(&old)
                && (keeps_value || is_plain_scalar(&self.program[old]))
            {
                entry.push(rewrite::assign(target, value, region.span));
            }
        }
        self.with_copies(copies, entry, body, region.span)
    }

    /// `entry`, and then `body` with the copies in place of the originals, in the copies' scope.
    fn with_copies(
        &mut self,
        copies: Copies,
        mut entry: Block,
        mut body: Block,
        span: Span,
    ) -> Block {
        if copies.is_empty() {
            return body;
        }
        rewrite::rename(self.program, &mut body, &|old| copies.get(&old).copied());
        entry.append(&mut body);
        rewrite::scoped(copies.into_values().collect(), entry, span)
    }

    fn privatise_loops(&mut self, block: &mut Block, region: &Region) {
        for statement in block {
            let span = statement.span;
            if let StmtKind::Loop(looped) = &mut statement.kind
                && let Some(directive) = &mut looped.directive
            {
                let private = std::mem::take(&mut directive.private);
                let inherited = LoopDirective {
                    collapse: directive.collapse.saturating_sub(1),
                    private,
                    ..directive.clone()
                };
                let is_loop = |inner: &&mut Stmt| {
                    rewrite::counted(inner).is_some_and(|(inner, _)| {
                        inner.directive.as_ref().is_none_or(|own| !own.implied)
                    })
                };
                let is_tight = rewrite::sole(&looped.body).is_some();
                match looped.body.iter_mut().find(is_loop).filter(|_| inherited.collapse > 0) {
                    Some(inner) if is_tight => rewrite::as_loop(inner).directive = Some(inherited),
                    inner => {
                        let private = inherited.private.clone();
                        if let Some(inner) = inner {
                            rewrite::as_loop(inner).directive = Some(LoopDirective {
                                private: Vec::new(),
                                order: LoopOrder::Auto,
                                ..inherited
                            });
                        }
                        self.privatise_iteration(looped, &private, span, region);
                    }
                }
            }
            statement.blocks_mut(&mut |inner| self.privatise_loops(inner, region));
        }
    }

    fn privatise_iteration(
        &mut self,
        looped: &mut Loop,
        private: &[Expr],
        span: Span,
        region: &Region,
    ) {
        if private.is_empty() {
            return;
        }
        let used = self.uses().variables(&looped.body);
        let exposed = Flow::of_iteration(self.uses(), looped).exposed;
        let is_sequential =
            looped.directive.as_ref().is_some_and(|directive| directive.order == LoopOrder::Seq);
        let (mut copies, mut entry) = (Copies::default(), Block::new());
        for item in private {
            // A scalar that the loop only reads keeps its value, as compilers let it.
            let Some(old) = item.root().filter(|old| used.get(old) == Some(&Usage::Written)) else {
                continue;
            };
            let is_carried = is_plain_scalar(&self.program[old]) && exposed.contains(&old);
            if is_carried && is_sequential
                || copies.contains_key(&old)
                || rewrite::reductions(looped).any(|(reduced, _)| reduced == old)
            {
                continue;
            }
            let Some(new) = self.private_copy(item, &looped.body, span, region) else { continue };
            copies.insert(old, new);
            if is_carried {
                entry.push(rewrite::assign(
                    self.program.reference(new),
                    self.program.reference(old),
                    span,
                ));
            }
        }
        looped.body = self.with_copies(copies, entry, std::mem::take(&mut looped.body), span);
    }

    /// A new variable with the shape of `item`, which is a whole variable or a section of one. It
    /// stays a pointer or an allocatable only if `body` points or allocates it.
    pub(super) fn private_copy(
        &mut self,
        item: &Expr,
        body: &[Stmt],
        span: Span,
        region: &Region,
    ) -> Option<VarId> {
        let (old, subscripts) = match &item.kind {
            ExprKind::Section(array, subscripts) if array.parent().is_none() => {
                (item.root()?, &subscripts[..])
            }
            _ => (item.root()?, &[][..]),
        };
        let Variable { ty, indirection, .. } = self.program[old];
        let (uses, mut is_rebound, mut is_followed) = (self.uses(), false, false);
        if indirection != Indirection::Direct || has_descriptors(self.program, ty) {
            walk_statements(body, &mut |statement| {
                uses.in_statement(statement, &mut |designator, access| {
                    if designator.root() == Some(old) {
                        is_rebound |= access == Access::Rebind && designator.parent().is_none();
                        is_followed |= uses.last_link(designator).is_some()
                            || has_descriptors(self.program, designator.ty);
                    }
                })
            });
        }
        if is_rebound {
            return Some(self.local_like(old, region.procedure));
        } else if is_followed {
            let construct = format!(
                "using a pointer or allocatable component of the private `{}`",
                self.program[old].name
            );
            self.diagnostics.push(Diagnostic::unsupported(span, construct));
            return None;
        }
        let whole = self.program.reference(old);
        let is_stable = |variable| !self.effects.is_written(variable);
        let extents = super::binding::Extents {
            shapes: Shapes { program: self.program, is_stable: &is_stable },
            facts: &self.facts,
            effects: &self.effects,
        };
        let bounds = |dimension: usize| {
            let (lower, upper) = extents.bounds(&whole, dimension);
            match subscripts.get(dimension) {
                Some(Subscript::Range { first, last, step: None }) => Bounds {
                    lower: first.clone().unwrap_or(lower),
                    upper: Some(last.clone().unwrap_or(upper)),
                },
                _ => Bounds { lower, upper: Some(upper) },
            }
        };
        let bounds: Vec<_> = (0..whole.rank.into()).map(bounds).collect();
        let new = self.local_like(old, region.procedure);
        self.program[new].shape =
            if bounds.is_empty() { Shape::Scalar } else { Shape::Explicit(bounds) };
        self.program[new].indirection = Indirection::Direct;
        Some(new)
    }
}
