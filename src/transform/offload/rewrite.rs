//! Small edits and queries on blocks that the steps of offloading share.

use rustc_hash::FxHashSet;

use super::device_statement;
use crate::ir::*;
use crate::source::{Comments, Span};

pub(super) fn contains(statement: &Stmt, test: impl Fn(&Stmt) -> bool) -> bool {
    fn search(statement: &Stmt, test: &impl Fn(&Stmt) -> bool) -> bool {
        let mut found = test(statement);
        statement
            .blocks(&mut |block| found = found || block.iter().any(|inner| search(inner, test)));
        found
    }
    search(statement, &test)
}

/// Whether any statement inside this one passes the test.
pub(super) fn holds(statement: &Stmt, test: impl Fn(&Stmt) -> bool) -> bool {
    contains(statement, |inner| !std::ptr::eq(inner, statement) && test(inner))
}

pub(super) fn count_statements(block: &[Stmt]) -> usize {
    let mut count = 0;
    walk_statements(block, &mut |_| count += 1);
    count
}

pub(super) fn counted(statement: &Stmt) -> Option<(&Loop, &Range)> {
    let StmtKind::Loop(looped) = &statement.kind else { return None };
    let LoopControl::Counted(range) = &looped.control else { return None };
    Some((looped, range))
}

pub(super) fn as_loop(statement: &mut Stmt) -> &mut Loop {
    match &mut statement.kind {
        StmtKind::Loop(looped) => looped,
        _ => unreachable!("the caller has seen a loop"),
    }
}

/// After `classify`: whether this is a loop whose iterations may run at once.
pub(super) fn is_parallel(statement: &Stmt) -> bool {
    let directive = counted(statement).and_then(|(looped, _)| looped.directive.as_ref());
    directive.is_some_and(|directive| directive.order == LoopOrder::Independent)
}

/// The step, if it is 1 or -1.
pub(super) fn direction(program: &Program, range: &Range) -> Option<i64> {
    let step = range.step.as_ref().map_or(Some(1), |step| program.constant_integer(step));
    step.filter(|step| step.abs() == 1)
}

/// Whether evaluating it more or less often changes nothing.
pub(super) fn is_pure(expr: &Expr) -> bool {
    !expr.any(&mut |part| match part.kind {
        ExprKind::Intrinsic(intrinsic, _) => intrinsic.class() == IntrinsicClass::Device,
        _ => matches!(part.kind, ExprKind::Call(_)),
    })
}

/// The body of the loop `label` as statements that can stand without that loop.
pub(super) fn without_cycles(mut body: Block, label: LabelId) -> Block {
    let mut cycle = None;
    for statement in &mut body {
        statement.walk_mut(&mut |inner| {
            if inner.kind == StmtKind::Cycle(label) {
                (inner.kind, cycle) = (StmtKind::Exit(label), Some(inner.span));
            }
        })
    }
    let Some(span) = cycle else { return body };
    vec![Stmt::new(StmtKind::Block { label: Some(label), variables: Vec::new(), body }, span)]
}

pub(super) fn reductions(looped: &Loop) -> impl Iterator<Item = (VarId, ReductionOp)> {
    let all = looped.directive.iter().flat_map(|directive| &directive.reductions);
    all.filter_map(|reduction| Some((reduction.variable.root()?, reduction.op)))
}

pub(super) fn trip_count(range: &Range) -> Expr {
    let step = range.step.clone().unwrap_or_else(|| Expr::integer(1));
    range.last.clone().minus(range.first.clone()).plus(step.clone()).over(step)
}

pub(super) fn constant_trips(program: &Program, range: &Range) -> Option<i64> {
    let step = range.step.as_ref().map_or(Some(1), |step| program.constant_integer(step))?;
    (crate::analysis::Affine::distance(program, &range.last, &range.first)? + step)
        .checked_div(step)
}

pub(super) fn is_nothing(statement: &Stmt) -> bool {
    matches!(statement.kind, StmtKind::Nothing)
}

/// The position of the block's only statement that does something.
pub(super) fn sole(block: &[Stmt]) -> Option<usize> {
    let mut real = block.iter().enumerate().filter(|(_, statement)| !is_nothing(statement));
    real.next().filter(|_| real.next().is_none()).map(|(position, _)| position)
}

pub(super) fn assign(target: Expr, value: Expr, span: Span) -> Stmt {
    Stmt::new(StmtKind::Assign { target, value }, span)
}

/// `body` in the scope of `variables`.
pub(super) fn scoped(variables: Vec<VarId>, body: Block, span: Span) -> Block {
    if variables.is_empty() {
        return body;
    }
    vec![Stmt::new(StmtKind::Block { label: None, variables, body }, span)]
}

/// Puts comments before those of the block's first statement.
pub(super) fn lead_with(block: &mut Block, comments: Comments, span: Span) {
    lead_from(block, 0, comments, span);
}

fn lead_from(block: &mut Block, start: usize, comments: Comments, span: Span) {
    let mut above = comments.above;
    above.extend(comments.beside.map(Some));
    match block.get_mut(start) {
        _ if above.is_empty() => {}
        Some(first) => drop(first.comments.above.splice(0..0, above)),
        None => block.push(Stmt {
            kind: StmtKind::Nothing,
            span,
            comments: Comments { above, beside: None },
        }),
    }
}

pub(super) fn declared_in(block: &[Stmt]) -> Vec<VarId> {
    let mut declared = Vec::new();
    walk_statements(block, &mut |statement| match &statement.kind {
        StmtKind::Block { variables, .. } => declared.extend(variables),
        StmtKind::Associate { aliases, .. } => {
            declared.extend(aliases.iter().map(|(alias, _)| *alias))
        }
        _ => {}
    });
    declared
}

pub(super) fn bounds_mut(shape: &mut Shape) -> Vec<&mut Expr> {
    match shape {
        Shape::Explicit(bounds) => bounds
            .iter_mut()
            .flat_map(|Bounds { lower, upper }| [lower].into_iter().chain(upper))
            .collect(),
        Shape::Assumed(lower) => lower.iter_mut().collect(),
        _ => Vec::new(),
    }
}

/// Edits each whole expression of a block, and the bounds that the block declares.
pub(super) fn edit_expressions(
    program: &mut Program,
    block: &mut [Stmt],
    edit: &mut dyn FnMut(&Program, &mut Expr, Access),
) {
    for variable in declared_in(block) {
        if matches!(program[variable].shape, Shape::Scalar | Shape::Deferred(_)) {
            continue;
        }
        let mut shape = program[variable].shape.clone();
        bounds_mut(&mut shape).into_iter().for_each(|bound| edit(program, bound, Access::Read));
        program[variable].shape = shape;
    }
    for statement in block {
        statement.walk_mut(&mut |inner| {
            inner.operands_mut(&mut |operand, access| edit(program, operand, access))
        });
    }
}

/// Replaces variables throughout a block, loop indices too.
pub(super) fn rename(
    program: &mut Program,
    block: &mut [Stmt],
    new: &dyn Fn(VarId) -> Option<VarId>,
) {
    let replace = |variable: &mut VarId| *variable = new(*variable).unwrap_or(*variable);
    edit_expressions(program, block, &mut |_, operand, access| {
        operand.walk_mut(access, &mut |expr, _| {
            if let ExprKind::Variable(variable) = &mut expr.kind {
                replace(variable);
            }
        });
    });
    for statement in block {
        statement.walk_mut(&mut |inner| {
            if let StmtKind::Loop(looped) = &mut inner.kind
                && let LoopControl::Counted(range) = &mut looped.control
            {
                replace(&mut range.index);
            }
        });
    }
}

pub(super) fn rename_one(program: &mut Program, block: &mut [Stmt], old: VarId, new: VarId) {
    rename(program, block, &|variable| (variable == old).then_some(new));
}

/// The indices of a block's loops, at any depth.
pub(super) fn indices(block: &[Stmt]) -> FxHashSet<VarId> {
    let mut indices = FxHashSet::default();
    walk_statements(block, &mut |one| indices.extend(counted(one).map(|(_, range)| range.index)));
    indices
}

pub(super) fn is_atomic(statement: &Stmt) -> bool {
    matches!(device_statement(statement), Some(DeviceStmt::Atomic { .. }))
}

/// Dissolves `Block` statements that nothing leaves and that declare only variables which `keeps`
/// rejects. Those variables are taken from the other blocks too, and are given back.
pub(super) fn dissolve(block: &mut Block, keeps: &dyn Fn(VarId) -> bool, freed: &mut Vec<VarId>) {
    let mut left = FxHashSet::default();
    walk_statements(block, &mut |statement| {
        if let StmtKind::Exit(label) = statement.kind {
            left.insert(label);
        }
    });
    Dissolver { left, keeps, freed }.within(block);
}

struct Dissolver<'a> {
    left: FxHashSet<LabelId>,
    keeps: &'a dyn Fn(VarId) -> bool,
    freed: &'a mut Vec<VarId>,
}

impl Dissolver<'_> {
    fn within(&mut self, block: &mut Block) {
        if block.iter().any(|statement| matches!(statement.kind, StmtKind::Block { .. })) {
            let statements = std::mem::replace(block, Block::with_capacity(block.len()));
            return self.pour(statements, block);
        }
        block
            .iter_mut()
            .for_each(|statement| statement.blocks_mut(&mut |inner| self.within(inner)));
    }

    /// Each statement moves once, however deep the blocks nest.
    fn pour(&mut self, statements: Block, into: &mut Block) {
        for mut statement in statements {
            let StmtKind::Block { label, variables, body } = &mut statement.kind else {
                statement.blocks_mut(&mut |inner| self.within(inner));
                into.push(statement);
                continue;
            };
            let freed: Vec<_> = variables.extract_if(.., |one| !(self.keeps)(*one)).collect();
            label.take_if(|label| !self.left.contains(label));
            if label.is_none() && variables.is_empty() {
                let start = into.len();
                self.pour(std::mem::take(body), into);
                lead_from(into, start, statement.comments, statement.span);
            } else {
                self.within(body);
                into.push(statement);
            }
            self.freed.extend(freed);
        }
    }
}

/// Loops over every element of `shape`, around the statement that `make` gives for the indices.
pub(super) fn each_element(
    program: &mut Program,
    owner: Owner,
    bounds: &[Bounds],
    span: Span,
    make: impl FnOnce(Vec<Expr>) -> Stmt,
) -> Stmt {
    let mut new_index = |position: usize| {
        let name = ["i", "j", "k", "l", "m", "n", "o"][position % 7];
        program.variables.alloc(Variable::temporary(name, Type::INTEGER, owner, span))
    };
    let indices: Vec<_> = (0..bounds.len()).map(&mut new_index).collect();
    let mut statement = make(indices.iter().map(|&index| program.reference(index)).collect());
    for (&index, Bounds { lower, upper }) in indices.iter().zip(bounds) {
        let [first, last] = [lower, upper.as_ref().unwrap_or(lower)]
            .map(|bound| bound.clone().converted(Type::INTEGER));
        let looped = Loop {
            label: program.labels.alloc(Label::default()),
            control: LoopControl::Counted(Box::new(Range { index, first, last, step: None })),
            body: vec![statement],
            directive: Some(LoopDirective {
                order: LoopOrder::Independent,
                implied: true,
                ..LoopDirective::default()
            }),
        };
        statement = Stmt::new(StmtKind::Loop(Box::new(looped)), span);
    }
    Stmt::new(StmtKind::Block { label: None, variables: indices, body: vec![statement] }, span)
}

/// A statement with its own expressions, and none of the statements inside it.
pub(super) fn heading(statement: &Stmt) -> Stmt {
    let kind = match &statement.kind {
        StmtKind::Loop(looped) => {
            let Loop { label, control, directive, .. } = &**looped;
            let (control, directive) = (control.clone(), directive.clone());
            StmtKind::Loop(Box::new(Loop { label: *label, control, directive, body: Block::new() }))
        }
        StmtKind::Block { label, variables, .. } => {
            StmtKind::Block { label: *label, variables: variables.clone(), body: Block::new() }
        }
        other => other.clone(),
    };
    let mut heading = Stmt { kind, span: statement.span, comments: statement.comments.clone() };
    heading.blocks_mut(&mut |inner| inner.clear());
    heading
}
