//! GOTO, as labelled blocks and loops.
//!
//! Within one block, a forward jump leaves a `Block` that ends at its label, and a backward jump
//! cycles a loop that starts at its label. Where a jump enters such a loop in the middle, a loop
//! around a `Select` on the next label takes their place.

use std::mem::take;
use std::slice::{from_mut, from_ref};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::diagnostic::Diagnostic;
use crate::ir::*;
use crate::source::{Comments, Span};

/// Nested conditions read better than a labelled block for at most this many jumps.
const MOST_NESTED: usize = 2;

pub(super) fn structure(
    program: &mut Program,
    procedure: ProcId,
    diagnostics: &mut Vec<Diagnostic>,
) {
    let (mut has_labels, mut has_entries) = (false, false);
    walk_statements(&program[procedure].body, &mut |statement| {
        if let StmtKind::Label(label) = statement.kind {
            has_labels = true;
            has_entries |= program[label]
                .name
                .as_ref()
                .is_some_and(|name| !name.starts_with(|c: char| c.is_ascii_digit()));
        }
    });
    if !has_labels {
        return;
    }
    let mut body = take(&mut program[procedure].body);
    // Each entry point has a copy of the whole body, so there a dead comment lives elsewhere.
    let mut wanted = targets(&body);
    while prune(&mut body, &wanted, !has_entries) {
        wanted = targets(&body);
    }
    let mut structurer = Structurer { program, procedure, wanted };
    structurer.block(&mut body, Some(StmtKind::Return));
    walk_statements(&body, &mut |statement| {
        if matches!(statement.kind, StmtKind::Goto(_)) {
            diagnostics.push(Diagnostic::unsupported(
                statement.span,
                "a jump into a construct from outside it",
            ));
        }
    });
    program[procedure].body = body;
}

/// How many jumps each label has among these statements.
fn targets(statements: &[Stmt]) -> FxHashMap<LabelId, usize> {
    let mut found = FxHashMap::default();
    for statement in statements {
        statement.walk(&mut |inner| {
            if let StmtKind::Goto(label) = inner.kind {
                *found.entry(label).or_default() += 1;
            }
        });
    }
    found
}

fn count(statements: &[Stmt], kind: &StmtKind) -> usize {
    let mut found = 0;
    walk_statements(statements, &mut |statement| found += usize::from(statement.kind == *kind));
    found
}

fn replace(statements: &mut [Stmt], old: &StmtKind, new: &StmtKind) {
    for statement in statements {
        statement.walk_mut(&mut |inner| {
            if inner.kind == *old {
                inner.kind = new.clone();
            }
        });
    }
}

fn is_idle(statement: &Stmt) -> bool {
    matches!(statement.kind, StmtKind::Nothing | StmtKind::Label(_))
}

fn never_continues(statement: &Stmt) -> bool {
    use StmtKind::*;
    matches!(statement.kind, Goto(_) | Return | Stop { .. } | Exit(_) | Cycle(_))
}

/// Makes a statement do nothing. Says whether it still has comments to carry.
fn silence(statement: &mut Stmt) -> bool {
    let mut comments = Comments::default();
    statement.walk(&mut |inner| {
        comments.above.extend(
            inner.comments.above.iter().flatten().chain(&inner.comments.beside).cloned().map(Some),
        );
    });
    *statement = Stmt { kind: StmtKind::Nothing, span: statement.span, comments };
    !statement.comments.above.is_empty()
}

/// Removes labels that nothing jumps to and statements that nothing reaches. Says whether any
/// jump went with them.
fn prune(block: &mut Block, wanted: &FxHashMap<LabelId, usize>, keeps_comments: bool) -> bool {
    let (mut is_reached, mut lost_jump) = (true, false);
    block.retain_mut(|statement| {
        if !is_reached {
            statement.walk(&mut |inner| {
                is_reached |=
                    matches!(inner.kind, StmtKind::Label(label) if wanted.contains_key(&label))
            });
        }
        if !is_reached {
            lost_jump |= !targets(from_ref(statement)).is_empty();
            return keeps_comments && silence(statement);
        }
        is_reached = !never_continues(statement);
        statement.blocks_mut(&mut |inner| lost_jump |= prune(inner, wanted, keeps_comments));
        !matches!(statement.kind, StmtKind::Label(label) if !wanted.contains_key(&label))
    });
    lost_jump
}

/// A statement with the labels that it jumps to.
struct Item {
    statement: Stmt,
    jumps: FxHashSet<LabelId>,
}

impl Item {
    fn label(&self) -> Option<LabelId> {
        if let StmtKind::Label(label) = self.statement.kind { Some(label) } else { None }
    }
}

struct Structurer<'p> {
    program: &'p mut Program,
    procedure: ProcId,
    /// How many jumps to each label remain.
    wanted: FxHashMap<LabelId, usize>,
}

impl Structurer<'_> {
    /// Replaces the jumps to each label for which `with` has something else.
    fn resolve(&mut self, statements: &mut [Stmt], with: &dyn Fn(LabelId) -> Option<StmtKind>) {
        for statement in statements {
            statement.walk_mut(&mut |inner| {
                if let StmtKind::Goto(label) = inner.kind
                    && let Some(kind) = with(label)
                {
                    inner.kind = kind;
                    self.wanted.entry(label).and_modify(|left| *left -= 1);
                }
            });
        }
    }

    /// `at_end` is what a jump to the end of the block amounts to. Gives the labels at the end
    /// that jumps from outside still want, as happens when loops share their last statement.
    fn block(&mut self, block: &mut Block, at_end: Option<StmtKind>) -> Vec<LabelId> {
        let mut statements = Vec::with_capacity(block.len());
        for mut statement in take(block) {
            let (span, mut shared) = (statement.span, Vec::new());
            let at_end = if let StmtKind::Loop(looped) = &statement.kind {
                Some(StmtKind::Cycle(looped.label))
            } else {
                None
            };
            statement.blocks_mut(&mut |inner| shared.extend(self.block(inner, at_end.clone())));
            statements.push(statement);
            statements
                .extend(shared.into_iter().map(|label| Stmt::new(StmtKind::Label(label), span)));
        }
        self.pull_arms(&mut statements);
        let (mut last_labels, mut next) = (Vec::new(), at_end);
        let (mut is_last, mut shortcuts) = (true, FxHashMap::default());
        for statement in statements.iter().rev() {
            let kind = match &statement.kind {
                jump @ StmtKind::Goto(label) => shortcuts.get(label).unwrap_or(jump),
                other => other,
            };
            match *kind {
                StmtKind::Label(label) => {
                    last_labels.extend(is_last.then_some(label));
                    shortcuts.extend(next.clone().map(|next| (label, next)));
                }
                StmtKind::Nothing => {}
                StmtKind::Return => (next, is_last) = (Some(StmtKind::Return), false),
                _ => (next, is_last) = (None, false),
            }
        }
        if !shortcuts.is_empty() {
            self.resolve(&mut statements, &|label| shortcuts.get(&label).cloned());
        }
        *block =
            match statements.iter().any(|statement| matches!(statement.kind, StmtKind::Label(_))) {
                true => {
                    let item = |statement| Item {
                        jumps: targets(from_ref(&statement)).into_keys().collect(),
                        statement,
                    };
                    self.sequence(statements.into_iter().map(item).collect())
                }
                false => statements,
            };
        last_labels.retain(|label| self.wanted.get(label).is_some_and(|left| *left > 0));
        last_labels
    }

    /// Moves into an arm of `if` or `select` the statements that only its jump reaches, when they
    /// end in a jump of their own.
    fn pull_arms(&mut self, statements: &mut Block) {
        let (mut chooser, mut position) = (None::<usize>, 0);
        while position < statements.len() {
            let is_cut_off = || {
                statements[..position]
                    .iter()
                    .rfind(|earlier| earlier.kind != StmtKind::Nothing)
                    .is_some_and(never_continues)
            };
            if let (&StmtKind::Label(label), Some(chooser)) = (&statements[position].kind, chooser)
                && self.wanted.get(&label) == Some(&1)
                && is_cut_off()
            {
                let rest = &statements[position + 1..];
                let end = rest.iter().position(|later| {
                    never_continues(later) || matches!(later.kind, StmtKind::Label(_))
                });
                let (before, after) = statements.split_at_mut(position);
                let mut arm = None;
                before[chooser].blocks_mut(&mut |body| {
                    if body.last().is_some_and(|last| last.kind == StmtKind::Goto(label)) {
                        arm = Some(body);
                    }
                });
                if let Some((arm, end)) =
                    arm.zip(end.filter(|&end| never_continues(&after[end + 1])))
                {
                    arm.pop_if(|jump| !silence(jump));
                    arm.extend_from_slice(&after[1..=end + 1]);
                    statements.drain(position..=position + end + 1);
                    self.wanted.remove(&label);
                    continue;
                }
            }
            match &statements[position].kind {
                StmtKind::If { arms, .. } if arms.len() > 1 => chooser = Some(position),
                StmtKind::Select { .. } => chooser = Some(position),
                _ => {}
            }
            position += 1;
        }
    }

    /// Splits the items into runs that no jump crosses, and structures each.
    fn sequence(&mut self, items: Vec<Item>) -> Block {
        let places: FxHashMap<_, _> = items
            .iter()
            .enumerate()
            .filter_map(|(place, item)| Some((item.label()?, place)))
            .collect();
        // For each item, the end of the longest jump that starts to cover there.
        let mut reach = vec![0; items.len()];
        for (source, item) in items.iter().enumerate() {
            for &place in item.jumps.iter().filter_map(|label| places.get(label)) {
                let (start, end) =
                    if place > source { (source, place) } else { (place, source + 1) };
                reach[start] = reach[start].max(end);
            }
        }
        let (mut out, mut items, mut start) =
            (Vec::new(), std::collections::VecDeque::from(items), 0);
        while start < reach.len() {
            let (mut end, mut covered) = (reach[start], start);
            while covered < end {
                end = end.max(reach[covered]);
                covered += 1;
            }
            if end <= start {
                out.extend(
                    items
                        .pop_front()
                        .filter(|item| item.label().is_none())
                        .map(|item| item.statement),
                );
                start += 1;
                continue;
            }
            let run = items.drain(..end - start).collect();
            out.extend(self.run(run, items.front().and_then(Item::label)));
            start = end;
        }
        out
    }

    fn retarget(&mut self, items: &mut [Item], label: LabelId, with: &StmtKind) {
        for item in items {
            if item.jumps.remove(&label) {
                self.resolve(from_mut(&mut item.statement), &|own| {
                    (own == label).then(|| with.clone())
                });
            }
        }
    }

    fn copy_of(&mut self, label: LabelId) -> LabelId {
        self.program.labels.alloc(self.program[label].clone())
    }

    /// A run that jumps hold together, with the label that follows it.
    fn run(&mut self, mut items: Vec<Item>, after: Option<LabelId>) -> Block {
        let span = items[0].statement.span;
        let is_target = |label: &LabelId| items.iter().any(|item| item.jumps.contains(label));
        if let Some(after) = after.filter(is_target) {
            let label = self.copy_of(after);
            self.retarget(&mut items, after, &StmtKind::Exit(label));
            return leave(self.sequence(items), label);
        } else if let Some(head) = items[0].label().filter(is_target) {
            let label = self.copy_of(head);
            self.retarget(&mut items, head, &StmtKind::Cycle(label));
            return vec![repeat(self.sequence(items), label, span)];
        }
        self.dispatch(items, span)
    }

    /// A loop that picks the next part by its number.
    fn dispatch(&mut self, mut items: Vec<Item>, span: Span) -> Block {
        let owner = Owner::Procedure(self.procedure);
        let variable = Variable::temporary("next_part", Type::INTEGER, owner, span);
        let variable = self.program.variables.alloc(variable);
        let (next, label) = (
            self.program.reference(variable),
            self.program.labels.alloc(Label { name: Some("parts".into()) }),
        );
        let choose = |part: usize| {
            Stmt::new(
                StmtKind::Assign { target: next.clone(), value: Expr::integer(part as i64) },
                span,
            )
        };
        let numbers: FxHashMap<_, _> = items.iter().filter_map(Item::label).zip(1..).collect();
        let go_to_part = |target| {
            let body =
                vec![choose(*numbers.get(&target)?), Stmt::new(StmtKind::Cycle(label), span)];
            Some(StmtKind::Block { label: None, variables: Vec::new(), body })
        };
        items.iter_mut().for_each(|item| self.resolve(from_mut(&mut item.statement), &go_to_part));
        let mut parts = vec![Vec::new()];
        for item in items {
            match (item.label(), parts.last_mut()) {
                (None, Some(part)) => part.push(item.statement),
                _ => parts.push(Vec::new()),
            }
        }
        let mut default = parts.pop().unwrap_or_default();
        finish(&mut default, Stmt::new(StmtKind::Exit(label), span));
        let cases = parts.into_iter().enumerate().map(|(part, mut body)| {
            finish(&mut body, choose(part + 1));
            (vec![CaseValue::One(Expr::integer(part as i64))], body)
        });
        let body = vec![Stmt::new(
            StmtKind::Select { selector: next.clone(), cases: cases.collect(), default },
            span,
        )];
        let looped = Loop { label, control: LoopControl::Forever, body, directive: None };
        let body = vec![choose(0), Stmt::new(StmtKind::Loop(Box::new(looped)), span)];
        vec![Stmt::new(StmtKind::Block { label: None, variables: vec![variable], body }, span)]
    }
}

fn last_active(block: &mut [Stmt]) -> Option<&mut Stmt> {
    block.iter_mut().rfind(|statement| !is_idle(statement))
}

/// Ends a block with a statement, unless its end is never reached.
fn finish(block: &mut Block, statement: Stmt) {
    let is_ended = last_active(block).is_some_and(|last| match &last.kind {
        StmtKind::Block { label: None, body, .. } => body.last().is_some_and(never_continues),
        _ => never_continues(last),
    });
    block.extend((!is_ended).then_some(statement));
}

/// The condition of `if (condition) kind`.
fn guard_of<'s>(statement: &'s mut Stmt, kind: &StmtKind) -> Option<(&'s mut Expr, &'s mut Stmt)> {
    let StmtKind::If { arms, otherwise } = &mut statement.kind else { return None };
    let ([(condition, body)], []) = (&mut arms[..], &otherwise[..]) else { return None };
    let [only] = &mut body[..] else { return None };
    (only.kind == *kind).then_some((condition, only))
}

/// A loop that runs its body once, and again at each `Cycle`.
fn repeat(mut body: Block, label: LabelId, span: Span) -> Stmt {
    let (cycle, exit) = (StmtKind::Cycle(label), StmtKind::Exit(label));
    if let Some(last) = last_active(&mut body).filter(|last| last.kind == cycle) {
        last.kind = StmtKind::Nothing;
    } else if let Some((condition, jump)) =
        last_active(&mut body).and_then(|last| guard_of(last, &cycle))
    {
        (*condition, jump.kind) = (condition.take().inverted(), exit);
    } else {
        finish(&mut body, Stmt::new(exit, span));
    }
    Stmt::new(
        StmtKind::Loop(Box::new(Loop {
            label,
            control: LoopControl::Forever,
            body,
            directive: None,
        })),
        span,
    )
}

/// The statements that `Exit(label)` skips the rest of, with a labelled block only if need be.
fn leave(mut body: Block, label: LabelId) -> Block {
    let exit = StmtKind::Exit(label);
    let may_nest = count(&body, &exit) <= MOST_NESTED;
    fall_through(&mut body, label, may_nest);
    if let Some(first) = body.iter().position(|statement| count(from_ref(statement), &exit) > 0) {
        let (span, inner) = (body[first].span, body.split_off(first));
        body.push(Stmt::new(
            StmtKind::Block { label: Some(label), variables: Vec::new(), body: inner },
            span,
        ));
    }
    body
}

/// Rewrites exits from a block whose end is the label's end, where plainer control flow can.
fn fall_through(block: &mut Block, label: LabelId, may_nest: bool) {
    let exit = StmtKind::Exit(label);
    let ends_in_exit = |statement: &Stmt| {
        matches!(&statement.kind, StmtKind::If { arms, otherwise }
            if otherwise.is_empty() && arms.iter().all(|(_, body)| body.iter().rfind(|inner| !is_idle(inner)).is_some_and(|last| last.kind == exit)))
    };
    if let Some(position) = block.iter().position(ends_in_exit).filter(|_| may_nest) {
        let rest = block.split_off(position + 1);
        if let StmtKind::If { otherwise, .. } = &mut block[position].kind {
            *otherwise = rest;
        }
    }
    let Some(last) = last_active(block) else { return };
    match &mut last.kind {
        kind if *kind == exit => *kind = StmtKind::Nothing,
        StmtKind::Loop(looped) => {
            let own = StmtKind::Exit(looped.label);
            replace(&mut looped.body, &exit, &own);
            if looped.control == LoopControl::Forever
                && let Some((condition, _)) =
                    looped.body.first_mut().and_then(|first| guard_of(first, &own))
            {
                looped.control = LoopControl::While(condition.take().inverted());
                silence(&mut looped.body[0]);
            }
        }
        StmtKind::Device(_) => {}
        _ => last.blocks_mut(&mut |inner| fall_through(inner, label, may_nest)),
    }
    if let StmtKind::If { arms, otherwise } = &mut last.kind
        && let [(condition, body)] = &mut arms[..]
        && body.iter().all(is_idle)
        && !otherwise.is_empty()
    {
        *condition = condition.take().inverted();
        body.append(otherwise);
    }
    block.retain(|statement| {
        statement.kind != StmtKind::Nothing || statement.comments != Comments::default()
    });
}
