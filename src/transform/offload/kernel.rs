//! Makes one kernel, and the statement that launches it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::classify::{atomic_variables, innermost};
use super::mapping::{Plan, find_loop};
use super::{Offloader, Region, rewrite};
use crate::analysis::*;
use crate::ir::*;

/// Larger records travel by reference.
const LARGEST_RECORD_VALUE: i64 = 256;

impl Offloader<'_> {
    /// `body` is one parallel loop if `is_nest`, and else runs on one thread.
    pub(super) fn kernel(
        &mut self,
        mut body: Block,
        is_nest: bool,
        region: &mut Region,
        live: &Live,
    ) -> Stmt {
        let (span, comments) = (body[0].span, std::mem::take(&mut body[0].comments));
        let (mut hoisted, mut seen) = (Vec::new(), FxHashSet::default());
        walk_statements(&body, &mut |statement| {
            let owners = region.hoisted_from.get(&statement.span).into_iter().flatten();
            hoisted.extend(owners.copied().find(|&callee| seen.insert(callee)));
        });
        let exchange = rewrite::counted(&body[0])
            .and_then(|(looped, _)| region.exchanges.remove(&looped.label))
            .filter(|_| is_nest)
            .unwrap_or_default();
        self.name_members(&mut body, region);
        let mut plan = Plan { mapping: Mapping::Serial, nest: Vec::new(), axes: Vec::new() };
        let mut reductions = Vec::new();
        let mut private = Variables::default();
        if is_nest {
            reductions = self.separate_partials(&mut body, region);
            self.separate_last_values(&mut body, region, live, &reductions, &mut private);
            plan = self.map_loops(&mut body);
        }
        self.shrink_work_arrays(&mut body, region, live);

        let uses = self.uses();
        let mut footprint = uses.footprint(&body);
        for reduction in &reductions {
            footprint.variables.insert(reduction.result, Usage::Written);
            self.program[reduction.partial].operands(&mut |bound, access| {
                Uses::designators(bound, access, &mut |designator, access| {
                    uses.note(&mut footprint, designator, access)
                });
            });
            uses.note_local(&mut footprint.needs, reduction.partial);
        }
        let is_viewed = |variable: &VarId| {
            region.members.contains_key(variable)
                && matches!(self.program[*variable].shape, Shape::Explicit(_))
        };
        let views: Vec<_> = footprint.variables.keys().copied().filter(is_viewed).collect();
        for &view in &views {
            self.program[view]
                .operands(&mut |bound, access| uses.note(&mut footprint, bound, access));
        }
        let flow = Flow::of(uses, &body);
        let partials = reductions.iter().map(|reduction| reduction.partial);
        let arrays: Vec<_> = rewrite::declared_in(&body).into_iter().chain(partials).collect();
        let inner: Variables = arrays.iter().copied().collect();
        let atomic = atomic_variables(&body);
        let (sizes, walked) = (self.sizes(&body), self.walked_arrays(&body));
        let (mut parameters, mut locals) = (Vec::new(), Vec::new());
        for (&variable, &usage) in
            footprint.variables.iter().filter(|(variable, _)| !inner.contains(variable))
        {
            let declared = &self.program[variable];
            let is_written = usage == Usage::Written;
            let is_result = reductions.iter().any(|reduction| reduction.result == variable);
            let is_kept = || {
                self.is_live(variable, live, region) && !private.contains(&variable)
                    || is_nest && atomic.contains(&variable)
            };
            let passing = match declared.shape {
                Shape::Scalar if is_result => Passing::Result,
                Shape::Scalar if is_plain_scalar(declared) => {
                    if is_written && is_kept()
                        || region.on_device.contains(&variable) && !private.contains(&variable)
                    {
                        Passing::Reference
                    } else if is_written && !flow.exposed.contains(&variable) {
                        locals.push(variable);
                        continue;
                    } else if sizes.contains(&variable) && !is_written {
                        Passing::Size
                    } else {
                        Passing::Value
                    }
                }
                Shape::Scalar if !is_written && self.is_small_record(variable) => Passing::Value,
                Shape::Scalar => Passing::Reference,
                _ if views.contains(&variable) => Passing::Sequence,
                _ => Passing::Array,
            };
            parameters.push(Parameter {
                is_walked: walked.contains(&variable),
                ..self.parameter(variable, passing, usage, &footprint)
            });
        }
        parameters.sort_by_key(|parameter| {
            matches!(parameter.passing, Passing::Array | Passing::Sequence) as u8
                + 2 * matches!(parameter.passing, Passing::Result) as u8
        });

        let written: Variables = footprint
            .variables
            .iter()
            .filter(|(_, usage)| **usage == Usage::Written)
            .map(|(variable, _)| *variable)
            .chain(inner)
            .collect();
        let values = single_values(&body);
        let trips = plan
            .axes
            .iter()
            .map(|range| self.likely(&rewrite::trip_count(range), &written, &values, region))
            .collect();
        let trips = self.share_out_rows(trips, &plan, &body, &written);
        let mut calls_need_space = false;
        walk_calls(&body, &mut |call| {
            calls_need_space |= self
                .summaries
                .get(&self.program.interface(&call.callee))
                .is_some_and(|summary| summary.footprint.needs.workspace);
        });
        let is_team = |array: &VarId| self.program[*array].space == Space::Shared;
        let of_thread =
            arrays.iter().filter(|array| !is_team(array) && is_automatic(self.program, **array));
        let workspace = self
            .work_extents(of_thread, &written, &values, region)
            .filter(|_| footprint.needs.workspace && !calls_need_space)
            .unwrap_or_default();
        let team_space = self
            .work_extents(arrays.iter().filter(|array| is_team(array)), &written, &values, region)
            .filter(|_| footprint.needs.team_space)
            .unwrap_or_default();

        let operand = |parameter: &Parameter| {
            let actual = region
                .members
                .get(&parameter.variable)
                .cloned()
                .unwrap_or_else(|| self.program.reference(parameter.variable));
            (
                actual,
                if matches!(parameter.passing, Passing::Value | Passing::Size) {
                    Access::Read
                } else {
                    Access::Address
                },
            )
        };
        let operands = parameters.iter().map(operand).collect();
        self.explain_data(&parameters, &arrays, region, span);
        self.narrow_scopes(&mut body, locals);
        self.check_own_pointers(&body);
        let name = self.kernel_name(&plan, &hoisted, &parameters, region);
        let module = self.program[region.procedure].module;
        let kernel = Kernel {
            name,
            module,
            span,
            comments: comments.clone(),
            parameters,
            mapping: plan.mapping,
            body,
            reductions,
            hoisted,
            needs: footprint.needs,
        };
        let launch = Launch {
            kernel: self.program.kernels.alloc(kernel),
            operands,
            extent: Extent::Trips(trips),
            workspace,
            team_space,
            exchange,
        };
        Stmt { kind: StmtKind::Device(Box::new(DeviceStmt::Launch(launch))), span, comments }
    }

    fn is_small_record(&self, variable: VarId) -> bool {
        let declared = &self.program[variable];
        matches!(declared.ty, Type::Derived(_))
            && declared.indirection == Indirection::Direct
            && !declared.attributes.optional
            && !has_descriptors(self.program, declared.ty)
            && !self.effects.is_mapped(variable)
            && element_bytes(self.program, variable) <= LARGEST_RECORD_VALUE
    }

    /// Passes `grid%u` as an array of its own, so that the kernel need not load its descriptor.
    fn name_members(&mut self, body: &mut Block, region: &mut Region) {
        let inner = rewrite::declared_in(body);
        let is_fixed_path = |program: &Program, expr: &Expr| {
            let is_plain = |part: &Expr| {
                let is_there = |whole: VarId| {
                    program[whole].indirection == Indirection::Direct
                        && !program[whole].attributes.optional
                };
                part.rank == 0 && part.whole().is_some_and(is_there)
            };
            matches!(expr.kind, ExprKind::Member(_, member) if program[member].indirection != Indirection::Direct)
                && expr.rank > 0
                && expr.root().is_some_and(|root| !inner.contains(&root))
                && std::iter::successors(expr.parent(), |part| part.parent()).all(is_plain)
        };
        let mut paths: Vec<Expr> = Vec::new();
        walk_branches(body, &mut |expr| {
            if is_fixed_path(self.program, expr) && !paths.contains(expr) {
                paths.push(expr.clone());
            }
        });
        if paths.is_empty() {
            return;
        }
        let mut names = Vec::new();
        for path in &paths {
            let parts: Vec<_> = std::iter::successors(Some(path), |part| part.parent())
                .filter_map(Expr::whole)
                .collect();
            let variable = self.local_like(parts[0], region.procedure);
            self.program[variable].name = parts
                .iter()
                .rev()
                .map(|&part| self.name(part))
                .collect::<Vec<_>>()
                .join("%")
                .into();
            self.program[variable].storage = Storage::Alias;
            region.members.insert(variable, path.clone());
            names.push((variable, path.clone()));
        }
        self.facts.bind(self.program, &names);
        rewrite::edit_expressions(self.program, body, &mut |program, operand, access| {
            operand.walk_mut(access, &mut |expr, _| {
                if let Some((variable, _)) = names
                    .iter()
                    .find(|(_, path)| matches!(expr.kind, ExprKind::Member(..)) && path == expr)
                {
                    *expr = program.reference(*variable);
                }
            });
        });
    }

    /// Each thread accumulates into a copy of its own.
    fn separate_partials(&mut self, body: &mut Block, region: &Region) -> Vec<KernelReduction> {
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
    fn separate_last_values(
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

    fn walked_arrays(&self, body: &[Stmt]) -> Variables {
        let mut arrays = Variables::default();
        walk_statements(body, &mut |statement| {
            let Some((looped, range)) = rewrite::counted(statement) else { return };
            let is_in_thread =
                looped.directive.as_ref().is_none_or(|directive| directive.axis.is_none());
            if is_in_thread
                && rewrite::constant_trips(self.program, range).is_some_and(|trips| trips >= 8)
            {
                walk_branches(&looped.body, &mut |expr| {
                    if let ExprKind::Element(array, indices) = &expr.kind
                        && indices[0].mentions(range.index)
                    {
                        arrays.extend(array.whole());
                    }
                });
            }
        });
        arrays
    }

    /// The integers that bound work arrays, views, and the loops inside a thread.
    fn sizes(&self, body: &[Stmt]) -> Variables {
        let mut sizes = Variables::default();
        let mut note = |bound: &Expr, access| {
            Uses::designators(bound, access, &mut |designator, _| {
                sizes
                    .extend(designator.root().filter(|_| matches!(designator.ty, Type::Integer(_))))
            });
        };
        rewrite::declared_in(body)
            .into_iter()
            .for_each(|variable| self.program[variable].operands(&mut note));
        walk_statements(body, &mut |statement| {
            if let Some((looped, range)) = rewrite::counted(statement)
                && looped.directive.as_ref().is_none_or(|directive| directive.axis.is_none())
            {
                range.operands(&mut note);
            }
        });
        sizes
    }

    /// An upper bound of an integer that the host can work out before the launch.
    fn at_most(
        &self,
        value: &Expr,
        written: &Variables,
        values: &FxHashMap<VarId, Expr>,
        is_known: &dyn Fn(&Expr) -> bool,
    ) -> Option<Expr> {
        let mut is_steady = true;
        Uses::designators(value, Access::Read, &mut |designator, access| {
            let is_inner = |root: VarId| {
                written.contains(&root)
                    && (access != Access::Inquire
                        || self.program[root].attributes.temporary
                        || self.program[root].storage == Storage::Alias)
            };
            is_steady &= !designator.root().is_some_and(is_inner);
        });
        if is_steady && is_known(value) {
            return Some(value.clone());
        }
        let bound = |operand: &Expr| self.at_most(operand, written, values, is_known);
        match &value.kind {
            ExprKind::Variable(variable) => {
                let mut rest = values.clone();
                self.at_most(&rest.remove(variable)?, written, &rest, is_known)
            }
            ExprKind::Intrinsic(Intrinsic::Min, arguments) => {
                arguments.iter().flatten().find_map(bound)
            }
            ExprKind::Intrinsic(Intrinsic::Max, arguments) => Some(Expr::intrinsic(
                Intrinsic::Max,
                arguments.iter().flatten().map(bound).collect::<Option<Vec<_>>>()?,
                value.ty,
            )),
            ExprKind::Binary(BinaryOp::Add, left, right) => {
                Some(bound(left)?.plus(bound(right)?).converted(value.ty))
            }
            ExprKind::Binary(BinaryOp::Subtract, left, right)
                if bound(right).as_ref() == Some(right) =>
            {
                Some(bound(left)?.minus((**right).clone()).converted(value.ty))
            }
            _ => None,
        }
    }

    /// A trip count as the host sees it. It only sizes the grid, so a stale value does no harm.
    fn likely(
        &self,
        count: &Expr,
        written: &Variables,
        values: &FxHashMap<VarId, Expr>,
        region: &Region,
    ) -> Option<Expr> {
        let mut count = count.clone();
        count.walk_mut(Access::Read, &mut |expr, _| {
            if let Some(path) = expr.whole().and_then(|whole| region.members.get(&whole)) {
                *expr = path.clone();
            }
        });
        let is_readable = |expr: &Expr| {
            let mut is_readable = true;
            expr.walk(Access::Read, &mut |part, access| match (
                &part.kind,
                part.whole().map(|whole| &self.program[whole]),
            ) {
                (_, Some(whole)) => {
                    is_readable &= !whole.attributes.optional
                        && (access == Access::Inquire && part.rank > 0
                            || whole.indirection == Indirection::Direct)
                }
                (ExprKind::Element(..) | ExprKind::Section(..) | ExprKind::Call(_), _) => {
                    is_readable = false
                }
                (ExprKind::Binary(BinaryOp::Divide, _, divisor), _) => {
                    is_readable &= self.program.constant_integer(divisor).is_some()
                        || self.is_known_to_host(divisor, region)
                }
                _ => {}
            });
            is_readable
        };
        self.at_most(&count, written, values, &is_readable)
    }

    /// Where each outer iteration takes its own stretch of one long array, as the rows of a sparse
    /// matrix do, the inner loop's likely trip count is the mean length of a stretch.
    fn share_out_rows(
        &self,
        mut trips: Vec<Option<Expr>>,
        plan: &Plan,
        body: &[Stmt],
        inner: &Variables,
    ) -> Vec<Option<Expr>> {
        let ([own @ None, Some(rows)], [range, _]) = (&mut trips[..], &plan.axes[..]) else {
            return trips;
        };
        let is_ragged = range.first.any(&mut |part| matches!(part.kind, ExprKind::Element(..)));
        walk_branches(body, &mut |expr| {
            if let ExprKind::Element(array, indices) = &expr.kind
                && let (ExprKind::Variable(variable), [index]) = (&array.kind, &indices[..])
                && let Variable {
                    storage: Storage::Local | Storage::Static | Storage::Dummy,
                    shape,
                    attributes,
                    ..
                } = &self.program[*variable]
                && is_ragged
                && index.kind == ExprKind::Variable(range.index)
                && !inner.contains(variable)
                && !attributes.optional
                && !matches!(shape, Shape::Explicit(bounds) if bounds[0].upper.is_none())
            {
                let rows = Expr::intrinsic(
                    Intrinsic::Max,
                    [rows.clone(), Expr::integer_of(1, rows.ty)],
                    rows.ty,
                );
                own.get_or_insert(
                    Expr::intrinsic(Intrinsic::Size, [(**array).clone()], Type::INTEGER).over(rows),
                );
            }
        });
        trips
    }

    /// The extents of these work arrays, if the host can tell them all.
    fn work_extents<'v>(
        &self,
        arrays: impl Iterator<Item = &'v VarId>,
        written: &Variables,
        values: &FxHashMap<VarId, Expr>,
        region: &Region,
    ) -> Option<Vec<WorkArray>> {
        let extent = |Bounds { lower, upper }: &Bounds| {
            let extent = upper.clone()?.minus(lower.clone()).offset(1);
            self.at_most(&extent, written, values, &|expr| self.is_known_to_host(expr, region))
        };
        let size = |&variable: &VarId| {
            let extents = match &self.program[variable].shape {
                Shape::Explicit(bounds) => bounds.iter().map(extent).collect::<Option<_>>()?,
                _ => Vec::new(),
            };
            Some(WorkArray { variable, extents })
        };
        arrays.map(size).collect()
    }

    /// `fill_column_ij` for a hoisted routine, and else the procedure and what the kernel computes.
    fn kernel_name(
        &self,
        plan: &Plan,
        hoisted: &[ProcId],
        parameters: &[Parameter],
        region: &Region,
    ) -> Name {
        if let Some(&routine) = hoisted.first().filter(|_| !plan.nest.is_empty()) {
            let indices: Vec<_> =
                plan.nest.iter().rev().map(|one| self.name(one.range.index)).collect();
            let separator = if indices.iter().all(|index| index.len() == 1) { "" } else { "_" };
            return format!("{}_{}", self.program[routine].name, indices.join(separator)).into();
        }
        let writes = |parameter: &&Parameter| {
            parameter.usage == Usage::Written
                || parameter.members.iter().any(|(_, is_written)| *is_written)
        };
        let mut written = parameters.iter().filter(writes);
        let array = written.clone().find(|one| one.passing == Passing::Array).or(written.next());
        let product = array
            .map_or("kernel", |parameter| parameter.label.rsplit('%').next().unwrap_or_default());
        format!("{}_{product}", self.program[region.procedure].name).into()
    }

    fn explain_data(
        &mut self,
        parameters: &[Parameter],
        arrays: &[VarId],
        region: &Region,
        span: crate::source::Span,
    ) {
        for parameter in parameters.iter().filter(|parameter| parameter.usage != Usage::Inquired) {
            let root = region
                .members
                .get(&parameter.variable)
                .and_then(Expr::root)
                .unwrap_or(parameter.variable);
            let Variable { storage, space, .. } = self.program[root];
            let subject = format!("array {}", parameter.label);
            if parameter.passing == Passing::Array
                && space == Space::Host
                && !self.effects.is_mapped(root)
                && root == parameter.variable
            {
                let text = match storage {
                    Storage::Area(..) => {
                        "no directive maps it, and it is in COMMON or EQUIVALENCE, so each launch copies it"
                    }
                    _ => {
                        "unless a directive has mapped it, it is copied in when first used and back when the host next uses it"
                    }
                };
                self.remark(span, &subject, text);
            }
            if !parameter.members.is_empty() {
                let members: Vec<_> = parameter
                    .members
                    .iter()
                    .map(|(member, _)| format!("`{}`", self.name(*member)))
                    .collect();
                self.remark(
                    span,
                    subject,
                    format!("its deep copy takes only {}", members.join(", ")),
                );
            }
        }
        for &array in arrays {
            let Variable {
                shape: Shape::Explicit(_), storage: Storage::Local, space, span, ..
            } = self.program[array]
            else {
                continue;
            };
            let text = match space {
                Space::Shared => {
                    "belongs to a team, in shared memory where it fits and else in pooled scratch"
                }
                _ if is_automatic(self.program, array) => {
                    "is on each thread's workspace, interleaved so that access is coalesced"
                }
                _ => "is each thread's own, in registers where its loops unroll",
            };
            self.remark(span, format!("array {}", self.name(array)), text);
        }
    }
}

/// The integers that only one statement of the block assigns, with their values.
fn single_values(block: &[Stmt]) -> FxHashMap<VarId, Expr> {
    let (mut values, mut others) = (FxHashMap::default(), Vec::new());
    walk_statements(block, &mut |statement| {
        others.extend(rewrite::counted(statement).map(|(_, range)| range.index));
        match &statement.kind {
            StmtKind::Assign {
                target: Expr { kind: ExprKind::Variable(variable), ty: Type::Integer(_), .. },
                value,
            } => {
                others.extend(values.insert(*variable, value.clone()).map(|_| *variable));
            }
            StmtKind::Call(call) => {
                others.extend(call.arguments.iter().flatten().filter_map(Expr::root))
            }
            _ => {}
        }
    });
    others.iter().for_each(|variable| drop(values.remove(variable)));
    values
}
