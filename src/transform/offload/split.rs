//! Divides a region between kernels and the host code that launches them.

use super::{Offloader, Region, rewrite};
use crate::analysis::*;
use crate::ir::*;

/// A constant-size nest of at most this many iterations is not worth a kernel of its own.
const FEWEST_TRIPS: i64 = 8;

impl Offloader<'_> {
    pub(super) fn split(&mut self, block: Block, region: &mut Region, live: &Live) -> Block {
        let lives = live.after_each(self.uses(), &block, |_| true);
        let (mut lowered, mut serial) = (Block::new(), Block::new());
        let mut live_before = Live::default();
        for (mut statement, live) in block.into_iter().zip(lives.into_iter().flatten()) {
            let is_nest = self.is_worth_a_kernel(&statement);
            let steers = !is_nest
                && (rewrite::contains(&statement, |inner| {
                    self.is_worth_a_kernel(inner) || is_host_copy(inner)
                }) || jumps(std::slice::from_ref(&statement)))
                && self.can_steer(&statement, region);
            if !(is_nest || steers || serial.is_empty() && self.suits_host(&statement, region)) {
                serial.push(statement);
                live_before = live;
                continue;
            }
            if !serial.is_empty() {
                lowered.push(self.kernel(std::mem::take(&mut serial), false, region, &live_before));
            }
            if is_nest {
                lowered.push(self.kernel(vec![statement], true, region, &live));
                continue;
            }
            if steers {
                let span = statement.span;
                let (temporaries, before) = self.fetch_controls(&mut statement, region);
                if !before.is_empty() {
                    let read = Flow::of(self.uses(), std::slice::from_ref(&statement)).exposed;
                    let fetched = live.inside(self.uses(), &statement).with(read);
                    let before = self.split(before, region, &fetched);
                    self.steer(&mut statement, region, &live);
                    lowered.extend(rewrite::scoped(
                        temporaries,
                        before.into_iter().chain([statement]).collect(),
                        span,
                    ));
                    continue;
                }
                self.steer(&mut statement, region, &live);
                lowered.extend(rewrite::scoped(temporaries, vec![statement], span));
                continue;
            }
            lowered.push(statement);
        }
        if !serial.is_empty() {
            lowered.push(self.kernel(serial, false, region, &live_before));
        }
        lowered
    }

    fn steer(&mut self, statement: &mut Stmt, region: &mut Region, live: &Live) {
        let inside = live.inside(self.uses(), statement);
        statement
            .blocks_mut(&mut |inner| *inner = self.split(std::mem::take(inner), region, &inside));
        match &mut statement.kind {
            StmtKind::Loop(looped) => looped.directive = None,
            StmtKind::Block { variables, body, .. } if !variables.is_empty() => {
                let used = self.uses().variables(body);
                variables.retain(|variable| used.contains_key(variable));
                let scopes = std::iter::successors(Some(region.procedure), |&scope| {
                    self.program[scope].host
                })
                .collect();
                for &variable in variables.iter() {
                    let mut shape = self.program[variable].shape.clone();
                    rewrite::bounds_mut(&mut shape).into_iter().for_each(|bound| {
                        bound.walk_mut(Access::Read, &mut |part, _| self.spell_out(part, &scopes))
                    });
                    self.program[variable].shape = shape;
                }
            }
            _ => {}
        }
    }

    fn is_worth_a_kernel(&self, statement: &Stmt) -> bool {
        let Some((looped, range)) =
            rewrite::counted(statement).filter(|_| rewrite::is_parallel(statement))
        else {
            return false;
        };
        let is_marked = looped.directive.as_ref().is_some_and(|directive| !directive.implied);
        let has_loop = looped
            .body
            .iter()
            .any(|inner| rewrite::contains(inner, |inner| matches!(inner.kind, StmtKind::Loop(_))));
        is_marked
            || has_loop
            || rewrite::constant_trips(self.program, range).is_none_or(|trips| trips > FEWEST_TRIPS)
    }

    /// Whether the host can evaluate an expression from the scalars that it holds.
    pub(super) fn is_known_to_host(&self, expr: &Expr, region: &Region) -> bool {
        match &expr.kind {
            ExprKind::Variable(variable) => {
                let declared = &self.program[*variable];
                is_plain_scalar(declared) && !region.on_device.contains(variable)
            }
            ExprKind::Intrinsic(inquiry, arguments)
                if inquiry.class() == IntrinsicClass::Inquiry =>
            {
                let is_own = |variable: VarId| {
                    self.program[variable].storage != Storage::Constant
                        && !region.members.contains_key(&variable)
                };
                arguments.iter().flatten().all(|argument| match argument.kind {
                    ExprKind::Variable(variable) => is_own(variable) || argument.rank == 0,
                    _ => self.is_known_to_host(argument, region),
                })
            }
            ExprKind::Intrinsic(intrinsic, _) if intrinsic.class() != IntrinsicClass::Elemental => {
                false
            }
            ExprKind::Call(_) | ExprKind::Geometry(..) | ExprKind::Text(_) => false,
            _ if expr.is_designator() => false,
            _ => {
                let mut is_known = true;
                expr.operands(Access::Read, &mut |operand, _| {
                    is_known &= self.is_known_to_host(operand, region)
                });
                is_known
            }
        }
    }

    /// Whether a statement works only on scalars that the host holds.
    fn suits_host(&self, statement: &Stmt, region: &Region) -> bool {
        is_host_copy(statement)
            || !rewrite::contains(statement, |inner| {
                let mut is_known = match &inner.kind {
                    StmtKind::Nothing
                    | StmtKind::Assign { .. }
                    | StmtKind::If { .. }
                    | StmtKind::Select { .. } => true,
                    StmtKind::Block { variables, .. } => {
                        variables.iter().all(|&variable| is_plain_scalar(&self.program[variable]))
                    }
                    _ => false,
                };
                inner
                    .operands(&mut |operand, _| is_known &= self.is_known_to_host(operand, region));
                !is_known
            })
    }

    /// Whether the host can run a construct itself, launching kernels for what is inside.
    fn can_steer(&self, statement: &Stmt, region: &Region) -> bool {
        let mut is_known = true;
        let mut bounds = |variable: VarId| {
            self.program[variable]
                .operands(&mut |bound, _| is_known &= self.is_known_to_host(bound, region))
        };
        match &statement.kind {
            StmtKind::Block { variables, .. } => {
                variables.iter().for_each(|&variable| bounds(variable))
            }
            // A view has no form on the host, and must not be left by a jump from a kernel.
            StmtKind::Associate { .. } => return false,
            _ => {}
        }
        is_known || jumps(std::slice::from_ref(statement))
    }

    /// Moves what only the device can evaluate out of a construct's own expressions. Gives the new
    /// variables, and the statements that must set them first.
    fn fetch_controls(&mut self, statement: &mut Stmt, region: &Region) -> (Vec<VarId>, Block) {
        let span = statement.span;
        let (mut temporaries, mut before) = (Vec::new(), Block::new());
        let mut fetch = |this: &mut Self, value: &mut Expr, before: &mut Block| {
            if !this.is_known_to_host(value, region) {
                let variable = this.temporary(
                    if matches!(value.ty, Type::Logical(_)) { "condition" } else { "control" },
                    value.ty,
                    region,
                );
                temporaries.push(variable);
                let fetched = this.program.reference(variable);
                before.push(rewrite::assign(
                    fetched.clone(),
                    std::mem::replace(value, fetched),
                    span,
                ));
            }
        };
        match &mut statement.kind {
            StmtKind::If { arms, otherwise } => {
                if arms
                    .iter()
                    .skip(1)
                    .any(|(condition, _)| !self.is_known_to_host(condition, region))
                {
                    let rest = StmtKind::If {
                        arms: arms.split_off(1),
                        otherwise: std::mem::take(otherwise),
                    };
                    *otherwise = vec![Stmt::new(rest, span)];
                }
                fetch(self, &mut arms[0].0, &mut before);
            }
            StmtKind::Select { selector, .. } => fetch(self, selector, &mut before),
            StmtKind::Loop(looped) => match &mut looped.control {
                LoopControl::Counted(range) => {
                    range.operands_mut(&mut |bound, _| fetch(self, bound, &mut before));
                    if region.on_device.contains(&range.index) {
                        let index = self.local_like(range.index, region.procedure);
                        rewrite::rename_one(
                            self.program,
                            &mut looped.body,
                            std::mem::replace(&mut range.index, index),
                            index,
                        );
                        temporaries.push(index);
                    }
                }
                LoopControl::While(condition) if !self.is_known_to_host(condition, region) => {
                    let leave = vec![Stmt::new(StmtKind::Exit(looped.label), span)];
                    let test = StmtKind::If {
                        arms: vec![(condition.take().inverted(), leave)],
                        otherwise: Block::new(),
                    };
                    looped.body.insert(0, Stmt::new(test, span));
                    looped.control = LoopControl::Forever;
                }
                _ => {}
            },
            _ => {}
        }
        (temporaries, before)
    }
}

/// The copy that starts a firstprivate array: the only whole-array assignment in a region.
fn is_host_copy(statement: &Stmt) -> bool {
    matches!(&statement.kind, StmtKind::Assign { target, .. } if target.rank > 0)
}
