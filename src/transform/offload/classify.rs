//! Decides which loops of a region are parallel. Afterwards exactly those are `Independent`, and
//! each lists all of its reductions.

use std::cell::LazyCell;

use super::{Offloader, Region, rewrite};
use crate::analysis::*;
use crate::ir::*;

/// The operator, if the block does nothing with a scalar but accumulate into it with one.
pub(super) fn reduction_pattern(block: &[Stmt], variable: VarId) -> Option<ReductionOp> {
    let mut found = None;
    accumulates(block, variable, &mut found).then_some(found).flatten()
}

fn accumulates(block: &[Stmt], variable: VarId, found: &mut Option<ReductionOp>) -> bool {
    block.iter().all(|statement| {
        if let Some(op) = accumulation(statement, variable) {
            return *found.get_or_insert(op) == op;
        }
        let mut is_clear =
            rewrite::counted(statement).is_none_or(|(_, range)| range.index != variable);
        match &statement.kind {
            StmtKind::Loop(looped) => match &looped.control {
                LoopControl::Counted(range) => {
                    range.operands(&mut |bound, _| is_clear &= !bound.mentions(variable))
                }
                LoopControl::While(condition) => is_clear &= !condition.mentions(variable),
                LoopControl::Forever => {}
            },
            _ => statement.operands(&mut |operand, _| is_clear &= !operand.mentions(variable)),
        }
        statement.blocks(&mut |inner| is_clear = is_clear && accumulates(inner, variable, found));
        is_clear
    })
}

fn accumulation(statement: &Stmt, variable: VarId) -> Option<ReductionOp> {
    let is_it = |expr: &Expr| expr.kind == ExprKind::Variable(variable);
    match &statement.kind {
        StmtKind::Assign { target, value } if is_it(target) => operator(value, variable).flatten(),
        // `if (x > top) top = x`
        StmtKind::If { arms, otherwise } if otherwise.is_empty() => {
            let [(Expr { kind: ExprKind::Binary(op, left, right), .. }, body)] = &arms[..] else {
                return None;
            };
            let StmtKind::Assign { target, value } = &body[rewrite::sole(body)?].kind else {
                return None;
            };
            let rises = match op {
                BinaryOp::Greater | BinaryOp::GreaterEqual => is_it(right),
                BinaryOp::Less | BinaryOp::LessEqual => is_it(left),
                _ => return None,
            };
            let compares = is_it(left) && **right == *value || is_it(right) && **left == *value;
            (is_it(target) && compares && !value.mentions(variable)).then_some(if rises {
                ReductionOp::Max
            } else {
                ReductionOp::Min
            })
        }
        _ => None,
    }
}

/// The one operator on the path from `value` down to its only mention of `variable`. The inner
/// `None` is the variable itself.
fn operator(value: &Expr, variable: VarId) -> Option<Option<ReductionOp>> {
    use ReductionOp::*;
    let is_logical = matches!(value.ty, Type::Logical(_));
    let (op, operands): (_, Vec<&Expr>) = match &value.kind {
        ExprKind::Variable(named) => return (*named == variable).then_some(None),
        ExprKind::Binary(op, left, right) => {
            let op = match op {
                BinaryOp::Subtract if !right.mentions(variable) => Add,
                BinaryOp::Add => Add,
                BinaryOp::Multiply => Multiply,
                BinaryOp::And => And,
                BinaryOp::Or => Or,
                BinaryOp::Equal if is_logical && left.ty == value.ty => Eqv,
                BinaryOp::NotEqual if is_logical && left.ty == value.ty => Neqv,
                _ => return None,
            };
            (op, vec![left, right])
        }
        ExprKind::Intrinsic(intrinsic, arguments) => {
            let op = match intrinsic {
                Intrinsic::Max => Max,
                Intrinsic::Min => Min,
                Intrinsic::Iand => BitAnd,
                Intrinsic::Ior => BitOr,
                Intrinsic::Ieor => BitXor,
                _ => return None,
            };
            (op, arguments.iter().flatten().collect())
        }
        // A real accumulator may take wider terms.
        ExprKind::Convert(inner)
            if matches!(
                (value.ty, inner.ty),
                (Type::Real(_), Type::Real(_)) | (Type::Integer(_), Type::Integer(_))
            ) =>
        {
            return operator(inner, variable);
        }
        _ => return None,
    };
    let mut mentioning = operands.into_iter().filter(|operand| operand.mentions(variable));
    let inner = operator(mentioning.next().filter(|_| mentioning.next().is_none())?, variable)?;
    inner.is_none_or(|inner| inner == op).then_some(Some(op))
}

/// The innermost loop of a tight nest.
pub(super) fn innermost(looped: &Loop) -> &Loop {
    let mut body = &looped.body;
    while let Some(StmtKind::Block { label: None, body: inner, .. }) =
        rewrite::sole(body).map(|at| &body[at].kind)
    {
        body = inner;
    }
    rewrite::sole(body)
        .and_then(|at| rewrite::counted(&body[at]))
        .map_or(looped, |(inner, _)| innermost(inner))
}

impl Offloader<'_> {
    pub(super) fn classify(
        &mut self,
        block: &mut Block,
        kind: &ComputeKind,
        region: &mut Region,
        live: &Live,
    ) {
        self.classify_within(block, kind, region, live, None);
    }

    /// `outer` holds the reductions of the parallel loop around the block, if there is one.
    fn classify_within(
        &mut self,
        block: &mut Block,
        kind: &ComputeKind,
        region: &mut Region,
        live: &Live,
        outer: Option<&[Reduction]>,
    ) {
        let is_loop = |statement: &Stmt| matches!(statement.kind, StmtKind::Loop(_));
        let lives = live.after_each(self.uses(), block, |one| rewrite::contains(one, is_loop));
        for (statement, live) in block.iter_mut().zip(lives) {
            let Some(live) = live else { continue };
            if outer.is_none() && rewrite::counted(statement).is_some() {
                self.privatise_gang_arrays(statement, region);
            }
            let mut own = None;
            if let StmtKind::Loop(looped) = &statement.kind {
                let verdict = self.judge(looped, kind, region, &live, outer);
                let is_implied =
                    looped.directive.as_ref().is_some_and(|directive| directive.implied);
                if let (Err(reason), Some((_, range)), false) =
                    (&verdict, rewrite::counted(statement), is_implied)
                {
                    self.remark(
                        statement.span,
                        format!("loop {}", self.name(range.index)),
                        format!("runs in order: {reason}"),
                    );
                }
                let looped = rewrite::as_loop(statement);
                let stated = looped.directive.take();
                own = verdict.ok();
                looped.directive = own.clone().map(|reductions| LoopDirective {
                    order: LoopOrder::Independent,
                    reductions,
                    // Only loops that the author marked are worth a team.
                    ..stated.unwrap_or(LoopDirective { implied: true, ..LoopDirective::default() })
                });
            }
            if !rewrite::holds(statement, is_loop) {
                continue;
            }
            let inside = live.inside(self.uses(), statement);
            statement.blocks_mut(&mut |inner| {
                self.classify_within(inner, kind, region, &inside, own.as_deref().or(outer))
            });
        }
    }

    /// The loop's reductions if it is parallel, or why it is not.
    fn judge(
        &self,
        looped: &Loop,
        kind: &ComputeKind,
        region: &Region,
        live: &Live,
        outer: Option<&[Reduction]>,
    ) -> Result<Vec<Reduction>, String> {
        let LoopControl::Counted(range) = &looped.control else {
            return Err("its trip count is not known".into());
        };
        let directive = looped
            .directive
            .clone()
            .unwrap_or(LoopDirective { order: LoopOrder::Auto, ..LoopDirective::default() });
        let is_asserted = match (directive.order, kind) {
            (_, ComputeKind::Serial) => return Err("it is in a serial construct".into()),
            (LoopOrder::Seq, _) => return Err("it is marked seq".into()),
            (LoopOrder::Unstated, ComputeKind::Kernels) | (LoopOrder::Auto, _) => false,
            _ => true,
        };
        let uses = self.uses();
        let flow = Flow::of_iteration(uses, looped);
        if flow.jumps() {
            return Err("a statement leaves it early".into());
        }
        let needs = if is_asserted { Needs::default() } else { uses.needs(&looped.body) };
        if needs.printing {
            return Err("it prints or stops".into());
        }
        if needs.addresses {
            return Err("it follows an address, which may lead anywhere".into());
        }
        let declared: Variables = rewrite::declared_in(&looped.body).into_iter().collect();
        let atomic = atomic_variables(&looped.body);
        let indices = LazyCell::new(|| rewrite::indices(&looped.body));
        let settled = LazyCell::new(|| Flow::of_iteration(uses, innermost(looped)).defined);
        let mut reductions = Vec::new();
        for (&variable, _) in uses
            .variables(&looped.body)
            .iter()
            .filter(|(variable, usage)| **usage == Usage::Written && !declared.contains(variable))
        {
            let mut stated = directive
                .reductions
                .iter()
                .filter(|reduction| reduction.variable.root() == Some(variable));
            if let Some(reduction) = stated.next() {
                let is_whole = matches!(&reduction.variable.kind, ExprKind::Variable(_))
                    || reduction
                        .variable
                        .parent()
                        .is_some_and(|array| array.parent().is_none() && array.rank > 0);
                if !is_whole
                    || matches!(self.program[variable].ty, Type::Derived(_) | Type::Class(_))
                {
                    return Err(format!(
                        "it reduces into a component of `{}`",
                        self.name(variable)
                    ));
                }
                reductions.push(reduction.clone());
                continue;
            }
            let inherited = outer
                .into_iter()
                .flatten()
                .find(|reduction| reduction.variable.root() == Some(variable));
            let inherited = inherited
                .map(|reduction| reduction.op)
                .or(region.reductions.get(&variable).copied());
            let is_scalar = is_plain_scalar(&self.program[variable]);
            let is_carried = flow.exposed.contains(&variable);
            let is_marked = looped.directive.is_some() || outer.is_none();
            let found = (is_scalar && is_carried && is_marked)
                .then(|| reduction_pattern(&looped.body, variable))
                .flatten();
            if let Some(op) = inherited
                .filter(|_| is_carried || !flow.defined.contains(&variable))
                .or(found.filter(|_| !atomic.contains(&variable)))
            {
                reductions.push(Reduction { op, variable: self.program.reference(variable) });
            } else if is_carried && self.saved.contains(&variable) {
                return Err(format!(
                    "each call goes on from the saved value of `{}`",
                    self.name(variable)
                ));
            } else if is_scalar && !is_asserted && !atomic.contains(&variable) {
                if is_carried {
                    return Err(format!(
                        "`{}` carries a value from one iteration to the next",
                        self.name(variable)
                    ));
                }
                if self.is_live(variable, live, region)
                    && !flow.defined.contains(&variable)
                    && !indices.contains(&variable)
                    && !settled.contains(&variable)
                    && !stores_one_constant(&looped.body, variable)
                {
                    return Err(format!(
                        "only some iterations set `{}`, which is used afterwards",
                        self.name(variable)
                    ));
                }
            }
        }
        if !is_asserted {
            let is_reduced = |reference: &&Reference| {
                reductions
                    .iter()
                    .any(|reduction| reduction.variable.root() == reference.designator.root())
            };
            let references = References::of(uses, &looped.body);
            let shared: Vec<_> =
                references.outer().filter(|reference| !is_reduced(reference)).collect();
            if let Some(reason) = self.dependence(range, &references, &shared) {
                return Err(reason);
            }
        }
        Ok(reductions)
    }

    /// Why the iterations of a loop over `range` with these references may not run at once.
    pub(super) fn dependence(
        &self,
        range: &Range,
        references: &References,
        shared: &[&Reference],
    ) -> Option<String> {
        let carrier = Carrier {
            program: self.program,
            facts: &self.facts,
            range,
            varying: &references.varying,
        };
        let writes: Vec<_> =
            shared.iter().copied().filter(|reference| reference.is_write).collect();
        let (write, other) = carrier.carried(&writes, shared)?;
        let [written, used] = [write, other].map(|reference| {
            reference.designator.root().map(|root| self.name(root)).unwrap_or_default()
        });
        let through = if written == used {
            String::new()
        } else {
            format!(" through `{used}`, which may be the same array")
        };
        Some(format!(
            "an iteration may write an element of `{written}` at line {} that another uses{through} at line {}",
            write.span.line, other.span.line
        ))
    }

    /// A gang's own array that a gang loop uses as scratch becomes each iteration's own. One that
    /// the loop fills element by element stays shared, as it is for the one gang that runs.
    fn privatise_gang_arrays(&mut self, statement: &mut Stmt, region: &Region) {
        let Some((looped, range)) = rewrite::counted(statement) else { return };
        let is_gang = |directive: &LoopDirective| {
            !directive.implied
                && directive.order != LoopOrder::Seq
                && (directive.gang || !directive.worker && !directive.vector)
        };
        if region.gang_arrays.is_empty() || !looped.directive.as_ref().is_some_and(is_gang) {
            return;
        }
        let references = References::of(self.uses(), &looped.body);
        let mut arrays: Vec<_> =
            region.gang_arrays.iter().map(|(&array, &keeps_value)| (array, keeps_value)).collect();
        arrays.sort();
        arrays.retain(|(array, _)| {
            let own: Vec<_> = references
                .outer()
                .filter(|reference| reference.designator.root() == Some(*array))
                .collect();
            !rewrite::reductions(looped).any(|(reduced, _)| reduced == *array)
                && self.dependence(range, &references, &own).is_some()
        });
        let span = statement.span;
        let mut looped = rewrite::as_loop(statement);
        while looped.directive.as_ref().is_some_and(|directive| directive.collapse > 1)
            && let Some(at) = rewrite::sole(&looped.body)
                .filter(|&at| rewrite::counted(&looped.body[at]).is_some())
        {
            looped = rewrite::as_loop(&mut looped.body[at]);
        }
        for (array, keeps_value) in arrays {
            let copy = self.local_like(array, region.procedure);
            rewrite::rename_one(self.program, &mut looped.body, array, copy);
            if keeps_value && let Shape::Explicit(bounds) = self.program[array].shape.clone() {
                let (target, value) = (self.program.reference(copy), self.program.reference(array));
                let element = |indices: Vec<Expr>| {
                    rewrite::assign(target.element(indices.clone()), value.element(indices), span)
                };
                looped.body.insert(
                    0,
                    rewrite::each_element(
                        self.program,
                        Owner::Procedure(region.procedure),
                        &bounds,
                        span,
                        element,
                    ),
                );
            }
            looped.body = rewrite::scoped(vec![copy], std::mem::take(&mut looped.body), span);
        }
    }
}

fn is_capture(statement: &Stmt) -> bool {
    matches!(
        super::device_statement(statement),
        Some(DeviceStmt::Atomic { kind: AtomicKind::Capture | AtomicKind::Read, .. })
    )
}

/// The variables that the block's atomic constructs update.
pub(super) fn atomic_variables(block: &[Stmt]) -> Variables {
    let mut found = Variables::default();
    walk_statements(block, &mut |statement| {
        if rewrite::is_atomic(statement) {
            statement.walk(&mut |inner| {
                if let StmtKind::Assign { target, value } = &inner.kind
                    && let ExprKind::Variable(variable) = target.kind
                    && (value.mentions(variable) || !is_capture(statement))
                {
                    found.insert(variable);
                }
            });
        }
    });
    found
}

/// Whether a scalar is a flag, to which the block gives one literal and nothing else.
fn stores_one_constant(block: &[Stmt], variable: VarId) -> bool {
    let (mut values, mut mentions) = (Vec::new(), 0);
    walk_expressions(block, &mut |expr, _| {
        mentions += usize::from(expr.kind == ExprKind::Variable(variable))
    });
    walk_statements(block, &mut |statement| {
        if let StmtKind::Assign { target, value } = &statement.kind
            && target.kind == ExprKind::Variable(variable)
            && matches!(value.kind, ExprKind::Integer(_) | ExprKind::Real(_) | ExprKind::Logical(_))
        {
            values.push(value.clone());
        }
    });
    values.len() == mentions && values.iter().all(|value| *value == values[0])
}
