//! Hoists a region's loops into the routines that it calls, by putting a copy of each routine's
//! body in place of the call. Every caller gets its own copy, indexed for its own layout.

use super::binding::{Binding, Bindings, Extents, Slot, substitute};
use super::{Offloader, Region, rewrite};
use crate::analysis::*;
use crate::ir::*;
use crate::source::Span;

/// Past this many statements in one region, calls stay calls.
const LARGEST_REGION: usize = 20_000;

/// What must be set up before a hoisted body runs.
#[derive(Default)]
struct Entry {
    bindings: Bindings,
    temporaries: Vec<VarId>,
    assignments: Block,
    views: Vec<(VarId, Expr)>,
    /// The caller's variables that the routine may change.
    changed: Variables,
    /// The dummies that cannot become subscripts of the caller's array.
    viewed: Variables,
    span: Span,
}

impl Offloader<'_> {
    pub(super) fn hoist_calls(&mut self, body: &mut Block, region: &mut Region) {
        let mut size = rewrite::count_statements(body);
        self.hoist_in(body, region, &mut size);
        rewrite::dissolve(body, &|_| true, &mut Vec::new());
    }

    fn hoist_in(&mut self, block: &mut Block, region: &mut Region, size: &mut usize) {
        for statement in block {
            match &statement.kind {
                StmtKind::Call(call @ Call { callee: Callee::Direct(callee), .. })
                    if self.bodies.contains_key(callee) =>
                {
                    let subject = format!("call {}", self.program[*callee].name);
                    *size += rewrite::count_statements(&self.bodies[callee]);
                    let obstacle = self
                        .obstacle(*callee, call)
                        .or((*size > LARGEST_REGION).then_some("the kernel would grow too large"));
                    if let Some(obstacle) = obstacle {
                        self.remark(
                            statement.span,
                            subject,
                            format!("stays a call of a device function: {obstacle}"),
                        );
                    } else {
                        self.remark(
                            statement.span,
                            subject,
                            "the caller's loops are hoisted into it",
                        );
                        self.note_hoisted(statement.span, *callee, region);
                        let note = format!(" {}", self.program[*callee].name.to_lowercase());
                        statement.kind =
                            self.expand(*callee, &call.clone(), statement.span, region);
                        statement.comments.above.push(Some(note));
                    }
                }
                StmtKind::Associate { .. } => self.resolve_associate(statement, region),
                _ => {}
            }
            statement.blocks_mut(&mut |inner| self.hoist_in(inner, region, size));
        }
    }

    fn note_hoisted(&self, call: Span, callee: ProcId, region: &mut Region) {
        region.hoisted.push((call, callee));
        let spans = self.bodies[&callee].iter().map(|statement| statement.span);
        for span in spans.filter(|span| span.file == self.program[callee].span.file) {
            let owners = region.hoisted_from.entry(span).or_default();
            owners.extend((!owners.contains(&callee)).then_some(callee));
        }
    }

    fn obstacle(&self, callee: ProcId, call: &Call) -> Option<&'static str> {
        let Procedure { dummies, locals, initialise, .. } = &self.program[callee];
        let is_odd = |&variable: &VarId| {
            matches!(
                self.program[variable].ty,
                Type::Character | Type::Procedure(_) | Type::Class(_)
            )
        };
        let is_unlike = |(&dummy, actual): (&VarId, &Option<Expr>)| match actual {
            Some(actual) => {
                let may_be_absent =
                    actual.root().is_some_and(|root| self.program[root].attributes.optional)
                        || actual.whole().is_some_and(|whole| {
                            self.program[whole].indirection != Indirection::Direct
                        });
                let Variable { ty, attributes, shape, .. } = &self.program[dummy];
                actual.ty != *ty
                    || attributes.optional && may_be_absent
                    || shape.rank() > 0 && !actual.is_designator()
                    || *shape == Shape::Scalar
                        && (actual.rank > 0
                            || attributes.value && !is_plain_scalar(&self.program[dummy]))
            }
            None => true,
        };
        if self.summaries[&callee].is_recursive {
            Some("it is recursive")
        } else if dummies.iter().any(is_odd)
            || !initialise.is_empty()
            || locals.iter().any(|&local| self.program[local].space == Space::Shared)
        {
            Some("it has character, procedure or polymorphic dummies, or static data of its own")
        } else if dummies.iter().zip(&call.arguments).any(is_unlike) {
            Some("an argument may be absent, or differs from its dummy in kind")
        } else {
            None
        }
    }

    fn expand(&mut self, callee: ProcId, call: &Call, span: Span, region: &Region) -> StmtKind {
        let mut body = self.bodies[&callee].clone();
        let Procedure { dummies, locals, .. } = &self.program[callee];
        let (dummies, locals) = (dummies.clone(), locals.clone());
        let Summary { captures, footprint, .. } = self.summaries[&callee].clone();
        let usage = |dummy: &VarId| footprint.variables.get(dummy).copied();
        let mut entry = Entry { span, viewed: self.needing_own_bounds(&body), ..Entry::default() };
        let parameters = dummies.iter().chain(&captures).copied();
        let mut pairs: Vec<_> = parameters.zip(call.arguments.iter().flatten().cloned()).collect();
        for (dummy, actual) in &pairs {
            if usage(dummy) == Some(Usage::Written) && !self.program[*dummy].attributes.value {
                entry.changed.extend(actual.root());
            }
        }
        // Bounds name scalars, and may ask about the shapes of assumed-shape arrays.
        pairs.sort_by_key(|(dummy, _)| match self.program[*dummy].shape {
            _ if self.program[*dummy].owner != Owner::Procedure(callee) => 0,
            Shape::Scalar | Shape::Deferred(_) => 0,
            Shape::Assumed(_) => 1,
            _ => 2,
        });
        for (dummy, mut actual) in pairs.into_iter().filter(|(dummy, _)| usage(dummy).is_some()) {
            let declared = self.program[dummy].clone();
            let is_written = usage(&dummy) == Some(Usage::Written);
            let binding = if declared.owner != Owner::Procedure(callee) {
                Binding::Same(actual)
            } else if matches!(declared.shape, Shape::Explicit(_) | Shape::Assumed(_)) {
                self.pin_subscripts(&mut actual, &mut entry, region);
                let mut shape = declared.shape;
                for bound in rewrite::bounds_mut(&mut shape) {
                    substitute(self.program, &entry.bindings, bound);
                    self.pin(bound, &declared.name, &mut entry, region);
                }
                self.bind_array(dummy, actual, shape, &mut entry, region)
            } else if actual.is_designator()
                && !(declared.attributes.value && (is_written || !self.is_steady(&actual, &entry)))
            {
                self.pin_subscripts(&mut actual, &mut entry, region);
                Binding::Same(actual)
            } else if is_written || !self.is_steady(&actual, &entry) {
                Binding::Same(self.hold(actual, &declared.name, &mut entry, region))
            } else {
                Binding::Same(actual)
            };
            entry.bindings.insert(dummy, binding);
        }

        let is_used = |local: &VarId| {
            usage(local).is_some() && self.program[*local].storage == Storage::Local
        };
        let locals: Vec<_> = locals.into_iter().filter(is_used).collect();
        let label =
            self.program.labels.alloc(Label { name: Some(self.program[callee].name.clone()) });
        body =
            vec![Stmt::new(StmtKind::Block { label: Some(label), variables: locals, body }, span)];
        self.renew(&mut body, label, &mut entry.bindings, region);
        self.enter(entry, body)
    }

    /// Gives a copied body variables and labels of its own, and ends it where the routine returns.
    fn renew(&mut self, body: &mut Block, end: LabelId, bindings: &mut Bindings, region: &Region) {
        let mut fresh = rustc_hash::FxHashMap::default();
        for old in rewrite::declared_in(body) {
            let new = self.local_like(old, region.procedure);
            self.program[new].storage = self.program[old].storage;
            self.program[new].initial = self.program[old].initial.clone();
            self.program[new].attributes.temporary = self.program[old].attributes.temporary;
            bindings.insert(old, Binding::Same(self.program.reference(new)));
            fresh.insert(old, new);
        }
        let mut labels = rustc_hash::FxHashMap::from_iter([(end, end)]);
        let mut relabel = |label: &mut LabelId, program: &mut Program| {
            *label = *labels
                .entry(*label)
                .or_insert_with(|| program.labels.alloc(program[*label].clone()));
        };
        body[0].walk_mut(&mut |statement| match &mut statement.kind {
            StmtKind::Block { label, variables, .. } => {
                variables.iter_mut().for_each(|variable| *variable = fresh[variable]);
                label.iter_mut().for_each(|label| relabel(label, self.program));
            }
            StmtKind::Associate { aliases, .. } => {
                aliases.iter_mut().for_each(|(alias, _)| *alias = fresh[alias])
            }
            StmtKind::Loop(looped) => {
                relabel(&mut looped.label, self.program);
                if let Some(directive @ LoopDirective { order: LoopOrder::Unstated, .. }) =
                    &mut looped.directive
                {
                    directive.order = LoopOrder::Independent;
                }
                if let LoopControl::Counted(range) = &mut looped.control
                    && let Some(Binding::Same(Expr { kind: ExprKind::Variable(index), .. })) =
                        bindings.get(&range.index)
                {
                    range.index = *index;
                }
            }
            StmtKind::Exit(label) | StmtKind::Cycle(label) => relabel(label, self.program),
            StmtKind::Return => statement.kind = StmtKind::Exit(end),
            _ => {}
        });
        if let StmtKind::Block { body, .. } = &mut body[0].kind
            && let Some(last) = body.iter_mut().rfind(|statement| !rewrite::is_nothing(statement))
            && last.kind == StmtKind::Exit(end)
        {
            last.kind = StmtKind::Nothing;
        }
    }

    /// The body in the caller's terms, after what its entry sets up.
    fn enter(&mut self, entry: Entry, mut body: Block) -> StmtKind {
        let Entry { bindings, temporaries, mut assignments, views, span, .. } = entry;
        rewrite::edit_expressions(self.program, &mut body, &mut |program, expr, _| {
            substitute(program, &bindings, expr)
        });
        if !views.is_empty() {
            self.facts.bind(self.program, &views);
            body = vec![Stmt::new(StmtKind::Associate { aliases: views, body }, span)];
        }
        assignments.append(&mut body);
        StmtKind::Block { label: None, variables: temporaries, body: assignments }
    }

    /// An author's ASSOCIATE binds its names as a call does.
    fn resolve_associate(&mut self, statement: &mut Stmt, region: &Region) {
        let StmtKind::Associate { aliases, body } = &mut statement.kind else { return };
        if aliases.iter().any(|(alias, target)| {
            !matches!(self.program[*alias].shape, Shape::Scalar | Shape::Deferred(_))
                || target.ty == Type::Character
        }) {
            return;
        }
        let footprint = self.uses().footprint(body);
        let written = footprint
            .variables
            .iter()
            .filter(|(_, usage)| **usage == Usage::Written)
            .map(|(variable, _)| *variable);
        let mut entry =
            Entry { changed: written.collect(), span: statement.span, ..Entry::default() };
        entry.viewed = self.needing_own_bounds(body);
        let through_aliases: Vec<_> = aliases
            .iter()
            .filter(|(alias, _)| entry.changed.contains(alias))
            .filter_map(|(_, target)| target.root())
            .collect();
        entry.changed.extend(through_aliases);
        for (alias, mut target) in std::mem::take(aliases) {
            self.pin_subscripts(&mut target, &mut entry, region);
            let binding = if !target.is_designator() {
                Binding::Same(self.hold(
                    target,
                    &self.program[alias].name.clone(),
                    &mut entry,
                    region,
                ))
            } else if target.rank == 0 || target.is_whole_array() {
                Binding::Same(target)
            } else {
                let shape = Shape::Assumed(vec![Expr::integer(1); target.rank.into()]);
                self.bind_array(alias, target, shape, &mut entry, region)
            };
            entry.bindings.insert(alias, binding);
        }
        let body = std::mem::take(body);
        statement.kind = self.enter(entry, body);
    }

    fn bind_array(
        &mut self,
        dummy: VarId,
        actual: Expr,
        shape: Shape,
        entry: &mut Entry,
        region: &Region,
    ) -> Binding {
        let is_stable = |variable| {
            !self.effects.is_written(variable) && !self.program[variable].attributes.temporary
        };
        let extents = Extents {
            shapes: Shapes { program: self.program, is_stable: &is_stable },
            facts: &self.facts,
            effects: &self.effects,
        };
        let slice = extents.slice(&actual, &shape).filter(|_| !entry.viewed.contains(&dummy));
        let (name, root) =
            (self.name(dummy), actual.root().map(|root| self.name(root)).unwrap_or_default());
        if let Some(slice) = slice {
            if slice.slots.iter().any(|slot| matches!(slot, Slot::Fixed(_))) {
                let (from, to) = (slice.bounds.len(), slice.slots.len());
                self.remark(
                    entry.span,
                    format!("array {name}"),
                    format!("its {from}D subscripts become {to}D ones of `{root}`, with no copy"),
                );
            }
            return Binding::Slice(slice);
        }
        self.remark(
            entry.span,
            format!("array {name}"),
            format!("is a view of `{root}` with the dummy's own bounds, with no copy"),
        );
        let view = self.local_like(dummy, region.procedure);
        self.program[view].storage = Storage::Alias;
        self.program[view].shape = shape;
        entry.views.push((view, actual));
        Binding::Same(self.program.reference(view))
    }

    /// The arrays that the body uses in a way that subscripts of another array cannot express.
    fn needing_own_bounds(&self, body: &[Stmt]) -> Variables {
        let (uses, mut found) = (self.uses(), Variables::default());
        walk_statements(body, &mut |statement| {
            let binds = matches!(
                statement.kind,
                StmtKind::Associate { .. } | StmtKind::PointerAssign { .. }
            );
            uses.in_statement(statement, &mut |designator, access| {
                let is_needed = match access {
                    Access::Argument(Some(callee), position) => {
                        let is_captured = position >= self.program[callee].dummies.len();
                        is_captured || uses.takes_array(access) && designator.rank == 0
                    }
                    _ => binds && designator.parent().is_none(),
                };
                found.extend(is_needed.then(|| designator.root()).flatten());
            });
        });
        walk_branches(body, &mut |expr| {
            if let ExprKind::Intrinsic(
                Intrinsic::Size | Intrinsic::Lbound | Intrinsic::Ubound,
                arguments,
            ) = &expr.kind
                && let [Some(subject), Some(dimension)] = &arguments[..]
                && self.program.constant_integer(dimension).is_none()
            {
                found.extend(subject.whole());
            }
        });
        found
    }

    /// Whether a value is cheap, and stays the same while the routine runs.
    fn is_steady(&self, value: &Expr, entry: &Entry) -> bool {
        match &value.kind {
            ExprKind::Variable(variable) => !entry.changed.contains(variable),
            ExprKind::Intrinsic(inquiry, arguments)
                if inquiry.class() == IntrinsicClass::Inquiry =>
            {
                arguments.iter().flatten().all(|argument| {
                    !argument.any(&mut |part| {
                        part.rank == 0
                            && part.whole().is_some_and(|whole| entry.changed.contains(&whole))
                    })
                })
            }
            ExprKind::Member(record, _) => self.is_steady(record, entry),
            ExprKind::Element(..) | ExprKind::Call(_) | ExprKind::StructureConstructor(_) => false,
            ExprKind::Binary(..) | ExprKind::Intrinsic(..)
                if !matches!(value.ty, Type::Integer(_)) =>
            {
                false
            }
            ExprKind::Intrinsic(intrinsic, _) if intrinsic.class() != IntrinsicClass::Elemental => {
                false
            }
            _ => {
                let mut is_steady = true;
                value.operands(Access::Read, &mut |operand, _| {
                    is_steady &= self.is_steady(operand, entry)
                });
                is_steady
            }
        }
    }

    fn hold(&mut self, value: Expr, name: &str, entry: &mut Entry, region: &Region) -> Expr {
        let variable = self.temporary(name, value.ty, region);
        entry.temporaries.push(variable);
        entry.assignments.push(rewrite::assign(
            self.program.reference(variable),
            value,
            entry.span,
        ));
        self.program.reference(variable)
    }

    fn pin(&mut self, value: &mut Expr, name: &str, entry: &mut Entry, region: &Region) {
        if !self.is_steady(value, entry) {
            *value = self.hold(value.take(), &format!("{name}_at"), entry, region);
        }
    }

    /// Evaluates a designator's subscripts once, as a call would.
    fn pin_subscripts(&mut self, designator: &mut Expr, entry: &mut Entry, region: &Region) {
        let Some(name) = designator.root().map(|root| self.name(root)) else { return };
        let mut is_parent = true;
        designator.operands_mut(
            Access::Read,
            &mut |operand, _| match std::mem::take(&mut is_parent) {
                true => self.pin_subscripts(operand, entry, region),
                false => self.pin(operand, &name, entry, region),
            },
        );
    }
}
