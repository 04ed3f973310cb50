//! Makes the local allocatable arrays of device code automatic, so that no kernel needs a heap.

use super::binding::Slice;
use super::{Offloader, rewrite};
use crate::analysis::*;
use crate::ir::*;

/// The bounds that a statement itself gives to `array`.
fn allocation(statement: &Stmt, array: VarId) -> Option<Vec<Bounds>> {
    let is_it = |object: &Expr| object.kind == ExprKind::Variable(array);
    match &statement.kind {
        StmtKind::Allocate(allocate) => {
            allocate.objects.iter().find(|(object, _)| is_it(object)).map(|(_, all)| all.clone())
        }
        StmtKind::IntrinsicCall(Intrinsic::Conform, arguments) => {
            let given: Vec<_> = arguments.iter().flatten().collect();
            let (target, rest) = given.split_first().filter(|(target, _)| is_it(target))?;
            let (extents, lower) = rest.split_at(target.rank.into());
            let bounds = extents.iter().enumerate().map(|(dimension, &extent)| {
                let lower = lower.get(dimension).map_or(Expr::integer(1), |&lower| lower.clone());
                Bounds { upper: Some(extent.clone().plus(lower.clone()).offset(-1)), lower }
            });
            Some(bounds.collect())
        }
        _ => None,
    }
}

impl Offloader<'_> {
    /// Converts those that the body's blocks declare, and those among a procedure's `locals`.
    pub(super) fn make_allocatables_automatic(
        &mut self,
        body: &mut Block,
        locals: &[VarId],
        procedure: ProcId,
    ) {
        for statement in body.iter_mut() {
            statement.walk_mut(&mut |inner| {
                if let StmtKind::Block { variables, body, .. } = &mut inner.kind {
                    for old in std::mem::take(variables) {
                        variables.extend(self.convert(body, old, procedure).unwrap_or(vec![old]));
                    }
                }
            });
        }
        let new = locals.iter().filter_map(|&old| self.convert(body, old, procedure));
        let new = new.flatten().collect();
        *body = rewrite::scoped(new, std::mem::take(body), self.program[procedure].span);
    }

    /// Gives what the scope of `old` must declare in its place.
    fn convert(&mut self, scope: &mut Block, old: VarId, procedure: ProcId) -> Option<Vec<VarId>> {
        let mut bounds = self.sole_shape(scope, old)?;
        let is_steady = self.is_steady_in(scope, &bounds);
        let place = if is_steady { None } else { Some(self.place_of_allocation(scope, old)?) };
        let new = self.local_like(old, procedure);
        let Variable { name, owner, span, .. } = self.program[new].clone();
        let scalar = |program: &mut Program, suffix: &str, ty: Type| {
            program.variables.alloc(Variable::temporary(
                format!("{name}_{suffix}"),
                ty,
                owner,
                span,
            ))
        };
        let flag = scalar(self.program, "is_allocated", Type::LOGICAL);
        let mut declared = vec![flag];
        match place {
            None => declared.push(new),
            Some((block, at)) => {
                let mut rest = block.split_off(at);
                for Bounds { lower, upper } in &mut bounds {
                    for bound in [lower].into_iter().chain(upper) {
                        if self.program.constant_integer(bound).is_none() {
                            declared.push(scalar(self.program, "bound", bound.ty));
                            let held = self.program.reference(declared[declared.len() - 1]);
                            let value = std::mem::replace(bound, held.clone());
                            block.push(rewrite::assign(held, value, span));
                        }
                    }
                }
                block.append(&mut rewrite::scoped(vec![new], std::mem::take(&mut rest), span));
            }
        }
        self.program[new].indirection = Indirection::Direct;
        self.program[new].shape = Shape::Explicit(bounds.clone());
        rewrite::rename_one(self.program, scope, old, new);
        let flag = self.answer_inquiries(scope, new, flag, &bounds).then_some(flag);
        self.drop_allocations(scope, new, flag, &bounds);
        match flag {
            Some(flag) => {
                let flag = self.program.reference(flag);
                scope.insert(0, rewrite::assign(flag, Expr::logical(false), span));
            }
            None => _ = declared.remove(0),
        }
        let text = "is allocated with one shape only, so it becomes an automatic array";
        self.remark(span, format!("array {}", self.name(new)), text);
        Some(declared)
    }

    /// The bounds of a local allocatable, if every ALLOCATE gives the same and only its own scope
    /// asks about or changes its status.
    fn sole_shape(&self, scope: &[Stmt], array: VarId) -> Option<Vec<Bounds>> {
        let Variable { indirection, storage, shape, ty, .. } = &self.program[array];
        let mut is_possible = (*indirection, *storage)
            == (Indirection::Allocatable, Storage::Local)
            && *ty != Type::Character
            && !has_descriptors(self.program, *ty);
        if !is_possible || shape.rank() == 0 {
            return None;
        }
        let (uses, mut first) = (self.uses(), None);
        walk_statements(scope, &mut |statement| {
            let own = allocation(statement, array);
            if let (StmtKind::Allocate(allocate), Some(own)) = (&statement.kind, &own) {
                is_possible &= first.as_ref().is_none_or(|first| first == own)
                    && allocate.source.as_ref().is_none_or(|source| source.rank == 0)
                    && !own.is_empty();
            }
            let is_known = own.is_some() || matches!(statement.kind, StmtKind::Deallocate { .. });
            first = first.take().or(own);
            uses.in_statement(statement, &mut |designator, access| {
                is_possible &= designator.kind != ExprKind::Variable(array)
                    || match access {
                        Access::Rebind => is_known,
                        Access::Argument(callee, position) => {
                            callee.and_then(|callee| uses.parameter(callee, position)).is_some_and(
                                |dummy| self.program[dummy].indirection == Indirection::Direct,
                            )
                        }
                        _ => true,
                    };
            });
        });
        first.filter(|_| is_possible)
    }

    /// Whether bounds can be evaluated when a scope starts, with the value they have throughout.
    fn is_steady_in(&self, scope: &[Stmt], bounds: &[Bounds]) -> bool {
        let references = References::of(self.uses(), scope);
        let mut is_steady = true;
        let mut check = |part: &Expr, access| {
            is_steady &= match &part.kind {
                ExprKind::Variable(variable) => {
                    let Variable { attributes, indirection, .. } = &self.program[*variable];
                    let changes = match access {
                        Access::Inquire => &references.declared,
                        _ => &references.varying,
                    };
                    *indirection == Indirection::Direct
                        && !attributes.optional
                        && !changes.contains(variable)
                }
                ExprKind::Binary(BinaryOp::Divide, _, divisor) => {
                    self.program.constant_integer(divisor).is_some()
                }
                ExprKind::Call(_) => false,
                _ => !part.is_designator(),
            }
        };
        for bounds in bounds {
            bounds.operands(&mut |bound, access| bound.walk(access, &mut check));
        }
        is_steady
    }

    /// The block and position of an array's only allocation, if all its uses follow in that block.
    fn place_of_allocation<'b>(
        &self,
        block: &'b mut Block,
        array: VarId,
    ) -> Option<(&'b mut Block, usize)> {
        let is_user = |part: &[Stmt]| self.uses().variables(part).contains_key(&array);
        let at = (0..block.len()).find(|&at| is_user(&block[at..=at]))?;
        if allocation(&block[at], array).is_some() {
            let is_another = |inner: &Stmt| {
                matches!(inner.kind, StmtKind::Allocate(_)) && allocation(inner, array).is_some()
            };
            let is_only = !block[at + 1..].iter().any(|later| rewrite::contains(later, is_another));
            return is_only.then_some((block, at));
        }
        if is_user(&block[at + 1..]) || is_user(&[rewrite::heading(&block[at])]) {
            return None;
        }
        let mut users = Vec::new();
        block[at].blocks_mut(&mut |inner| users.extend(is_user(inner).then_some(inner)));
        self.place_of_allocation(users.pop().filter(|_| users.is_empty())?, array)
    }

    /// Replaces questions about an array's bounds and status. Says whether `flag` is now used.
    fn answer_inquiries(
        &mut self,
        scope: &mut Block,
        array: VarId,
        flag: VarId,
        bounds: &[Bounds],
    ) -> bool {
        let whole =
            Slice { array: self.program.reference(array), slots: vec![], bounds: bounds.into() };
        let mut is_asked = false;
        rewrite::edit_expressions(self.program, scope, &mut |program, operand, access| {
            operand.walk_mut(access, &mut |expr, _| {
                let ExprKind::Intrinsic(inquiry, arguments) = &expr.kind else { return };
                let [Some(subject), rest @ ..] = &arguments[..] else { return };
                let dimension =
                    rest.iter().flatten().next().map(|one| program.constant_integer(one));
                let answer = match (inquiry, dimension) {
                    _ if *subject != whole.array => None,
                    (Intrinsic::Allocated, _) => {
                        is_asked = true;
                        Some(program.reference(flag))
                    }
                    (Intrinsic::Size, None)
                    | (Intrinsic::Size | Intrinsic::Lbound | Intrinsic::Ubound, Some(Some(_))) => {
                        whole.inquire(program, *inquiry, dimension.flatten())
                    }
                    _ => None,
                };
                if let Some(answer) = answer {
                    *expr = answer.converted(expr.ty);
                }
            });
        });
        is_asked
    }

    /// Leaves of each ALLOCATE and DEALLOCATE of `array` only what else it does.
    fn drop_allocations(
        &mut self,
        block: &mut Block,
        array: VarId,
        flag: Option<VarId>,
        bounds: &[Bounds],
    ) {
        let whole = self.program.reference(array);
        for mut statement in std::mem::take(block) {
            statement.blocks_mut(&mut |inner| self.drop_allocations(inner, array, flag, bounds));
            let (span, own) = (statement.span, allocation(&statement, array));
            let (is_spent, status, source) = match &mut statement.kind {
                StmtKind::Allocate(allocate) if own.is_some() => {
                    allocate.objects.retain(|(object, _)| *object != whole);
                    (allocate.objects.is_empty(), allocate.status.clone(), allocate.source.clone())
                }
                StmtKind::Deallocate { objects, status, .. } if objects.contains(&whole) => {
                    objects.retain(|object| *object != whole);
                    (objects.is_empty(), status.clone(), None)
                }
                // An assignment that may ask for another shape keeps its check.
                _ if own.is_some() => (own.as_deref() == Some(bounds), None, None),
                _ => {
                    block.push(statement);
                    continue;
                }
            };
            if is_spent {
                statement.kind = StmtKind::Nothing;
            }
            block.push(statement);
            let status = status.filter(|_| is_spent).map(|to| (Expr::integer_of(0, to.ty), to));
            let flag =
                flag.map(|flag| (Expr::logical(own.is_some()), self.program.reference(flag)));
            block.extend(
                status.into_iter().chain(flag).map(|(value, to)| rewrite::assign(to, value, span)),
            );
            block.extend(source.map(|value| {
                let fill = |indices| rewrite::assign(whole.clone().element(indices), value, span);
                let owner = self.program[array].owner;
                rewrite::each_element(self.program, owner, bounds, span, fill)
            }));
        }
    }
}
