//! Reduces the full IR to its normal form.
//!
//! Jumps become blocks and loops, polymorphism that cannot vary is removed, and array syntax
//! becomes loops, with temporaries only where the two sides of an assignment may overlap.

mod assign;
mod classes;
mod elements;
mod entries;
mod forall;
mod jumps;
mod lengths;
mod lists;
mod masked;
mod origins;
mod overlap;
mod reduce;
mod results;
mod steps;
mod value;

use std::mem::take;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{Effects, device_procedures};
use crate::diagnostic::Diagnostic;
use crate::ir::*;
use crate::source::Span;
use steps::Step;

pub fn run(program: &mut Program) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    let is_defined = |(id, procedure): (ProcId, &Procedure)| {
        (procedure.kind == ProcedureKind::Defined).then_some(id)
    };
    let procedures: Vec<_> = program.procedures.iter().filter_map(is_defined).collect();
    procedures.iter().for_each(|&id| jumps::structure(program, id, &mut diagnostics));
    procedures.iter().for_each(|&id| entries::share_results(program, id));
    classes::narrow(program);
    origins::mark(program);
    lengths::pass(program, &procedures, &mut diagnostics);

    let (effects, on_device) = (Effects::of(program), device_procedures(program));
    let fills_argument = results::candidates(program, &effects, &on_device);
    let has_optional_elementals = program.procedures.values().any(|procedure| {
        procedure.elemental
            && procedure.dummies.iter().any(|&dummy| program[dummy].attributes.optional)
    });
    let facts = Facts { effects, on_device, fills_argument, has_optional_elementals };
    for &id in &procedures {
        let body = take(&mut program[id].body);
        let body = Lowerer::new(program, &facts, &mut diagnostics, id).block(body);
        program[id].body = body;
    }
    // Callers read declarations as they were written, so these change last.
    for &id in &procedures {
        Lowerer::new(program, &facts, &mut diagnostics, id).declarations();
    }
    results::convert(program, &facts.fills_argument);
    diagnostics.dedup();
    diagnostics
}

struct Facts {
    effects: Effects,
    on_device: FxHashSet<ProcId>,
    /// Array functions that become subroutines.
    fills_argument: FxHashSet<ProcId>,
    has_optional_elementals: bool,
}

/// Lowers the array syntax of one procedure.
struct Lowerer<'p> {
    program: &'p mut Program,
    facts: &'p Facts,
    diagnostics: &'p mut Vec<Diagnostic>,
    procedure: ProcId,
    on_device: bool,
    in_region: bool,
    span: Span,
    /// What the current statement has become so far.
    steps: Vec<Step>,
    /// The indices of generated loops that are free for another.
    free_indices: Vec<VarId>,
    open_loops: usize,
    /// Optional arrays whose presence is already tested.
    known_present: Vec<Expr>,
    /// The designator behind each alias in scope.
    selectors: FxHashMap<VarId, Expr>,
}

impl<'p> Lowerer<'p> {
    fn new(
        program: &'p mut Program,
        facts: &'p Facts,
        diagnostics: &'p mut Vec<Diagnostic>,
        procedure: ProcId,
    ) -> Self {
        Self {
            on_device: facts.on_device.contains(&procedure),
            in_region: false,
            span: program[procedure].span,
            steps: Vec::new(),
            free_indices: Vec::new(),
            open_loops: 0,
            known_present: Vec::new(),
            selectors: FxHashMap::default(),
            program,
            facts,
            diagnostics,
            procedure,
        }
    }

    fn unsupported(&mut self, construct: impl std::fmt::Display) {
        self.diagnostics.push(Diagnostic::unsupported(self.span, construct));
    }

    fn shapes<T>(&self, ask: impl FnOnce(&Shapes) -> T) -> T {
        let is_stable = |variable: VarId| {
            matches!(
                self.program[variable].storage,
                Storage::Local | Storage::Dummy | Storage::Static
            ) && !self.facts.effects.is_written(variable)
                && !self.facts.effects.is_addressed(variable)
        };
        ask(&Shapes { program: self.program, is_stable: &is_stable })
    }

    fn block(&mut self, block: Block) -> Block {
        let mut lowered = Vec::with_capacity(block.len());
        for Stmt { kind, span, comments } in block {
            self.span = span;
            let start = lowered.len();
            self.scoped_into(&mut lowered, |this| this.lower(kind));
            if lowered.len() == start {
                lowered.push(Stmt::new(StmtKind::Nothing, span));
            }
            lowered[start].comments = comments;
        }
        lowered
    }

    /// Adds the normal form of a statement to the steps.
    fn lower(&mut self, kind: StmtKind) {
        let span = self.span;
        let mut statement = Stmt::new(kind, span);
        if let Some(array) = self.doubtful_array(&statement) {
            return self.by_presence(statement, array);
        }
        match statement.kind {
            StmtKind::Assign { target, value } => return self.assign(target, value),
            StmtKind::Where(arms) => return self.masked(arms),
            StmtKind::Forall { ranges, mask, body } => return self.forall(ranges, mask, body),
            StmtKind::If { arms, otherwise } => return self.conditional(arms, otherwise),
            StmtKind::Call(call) if self.is_elemental_call(&call) => {
                return self.elemental_call(call, None);
            }
            StmtKind::Io(ref mut io) => self.io(io),
            // An atomic construct holds nothing but its assignments, so other work goes before it.
            StmtKind::Device(ref device) if matches!(**device, DeviceStmt::Atomic { .. }) => {
                statement.walk_mut(&mut |inner| {
                    inner.operands_mut(&mut |operand, _| self.value(operand))
                });
            }
            StmtKind::Loop(ref mut looped) if matches!(looped.control, LoopControl::While(_)) => {
                self.while_condition(looped)
            }
            StmtKind::Block { ref variables, .. } => {
                variables.iter().for_each(|&variable| self.bounds(variable, Self::value))
            }
            _ => statement.operands_mut(&mut |operand, _| self.value(operand)),
        }
        match &statement.kind {
            StmtKind::Associate { aliases, .. } => self.selectors.extend(aliases.iter().cloned()),
            StmtKind::SelectType { selector, arms } => {
                self.selectors.extend(arms.iter().map(|arm| (arm.alias, selector.clone())))
            }
            _ => {}
        }
        let outer = (self.on_device, self.in_region);
        if matches!(&statement.kind, StmtKind::Device(device) if matches!(**device, DeviceStmt::Compute(_)))
        {
            (self.on_device, self.in_region) = (true, true);
        }
        statement.blocks_mut(&mut |block| *block = self.block(take(block)));
        ((self.on_device, self.in_region), self.span) = (outer, span);

        self.steps.push(Step::Run(statement));
    }

    /// A later condition that needs statements of its own moves into the `else` of those before.
    fn conditional(&mut self, arms: Vec<(Expr, Block)>, mut otherwise: Block) {
        let (span, mut lowered, mut rest) =
            (self.span, Vec::with_capacity(arms.len()), arms.into_iter());
        while let Some((mut condition, body)) = rest.next() {
            self.span = span;
            if lowered.is_empty() {
                self.value(&mut condition);
            } else if !self.value_in_place(&mut condition) {
                let arms = [(condition, body)].into_iter().chain(rest).collect();
                otherwise = vec![Stmt::new(StmtKind::If { arms, otherwise }, span)];
                break;
            }
            lowered.push((condition, self.block(body)));
        }
        let otherwise = self.block(otherwise);
        self.span = span;
        self.emit(StmtKind::If { arms: lowered, otherwise });
    }

    fn while_condition(&mut self, looped: &mut Loop) {
        if let LoopControl::While(condition) = &mut looped.control
            && !self.value_in_place(condition)
        {
            let arms = vec![(
                condition.take().inverted(),
                vec![Stmt::new(StmtKind::Exit(looped.label), self.span)],
            )];
            looped
                .body
                .insert(0, Stmt::new(StmtKind::If { arms, otherwise: Vec::new() }, self.span));
            looped.control = LoopControl::Forever;
        }
    }

    fn bounds(&mut self, variable: VarId, lower: fn(&mut Self, &mut Expr)) {
        let mut has_arrays = false;
        self.program[variable]
            .operands(&mut |bound, _| has_arrays |= bound.any(&mut |part| part.rank > 0));
        if has_arrays {
            let mut declared = self.program[variable].clone();
            declared.operands_mut(&mut |bound, _| lower(self, bound));
            self.program[variable] = declared;
        }
    }

    fn declarations(&mut self) {
        let Procedure { dummies, result, locals, .. } = &self.program[self.procedure];
        let variables: Vec<_> = dummies.iter().chain(result).chain(locals).copied().collect();
        for variable in variables {
            self.span = self.program[variable].span;
            self.bounds(variable, Self::value_or_outline);
        }
    }
}
