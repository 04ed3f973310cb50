//! Turns compute regions and CUDA Fortran procedures into kernels and launches.
//!
//! A region runs as one gang: its statements keep their order, each outermost parallel loop nest
//! becomes a kernel, and scalars live on the host between kernels. The steps for one region are
//! `hoist`, `privatise`, `flatten`, `classify`, `fuse`, `split`, and for each `kernel`
//! `thread_copies`, `mapping`, `work_arrays`, `parameters` and `estimates`.

mod allocatables;
mod binding;
mod chevron;
mod classify;
mod coalesce;
mod columns;
mod estimates;
mod flatten;
mod functions;
mod fuse;
mod hoist;
mod kernel;
mod levels;
mod mapping;
mod outline;
mod packing;
mod parameters;
mod privatise;
mod rewrite;
mod scope;
mod split;
mod support;
mod switched_off;
mod temporaries;
mod thread_copies;
mod trips;
mod unread;
mod windows;
mod work_arrays;

use rustc_hash::{FxHashMap, FxHashSet};

pub use outline::{HoistedCall, hoisted_calls};

use crate::analysis::*;
use crate::diagnostic::{Diagnostic, Severity};
use crate::ir::*;
use crate::source::Span;

pub fn run(program: &mut Program) -> Vec<Diagnostic> {
    let has_device_code = |procedure: &Procedure| {
        matches!(procedure.target, Target::Global | Target::Device)
            || procedure.body.iter().any(launches)
    };
    if !program.procedures.values().any(has_device_code) {
        return Vec::new();
    }
    let mut offloader = Offloader::new(program);
    offloader.close_device_procedures();
    let hosts: Vec<_> = offloader
        .program
        .procedures
        .iter()
        .filter(|(_, procedure)| procedure.body.iter().any(launches))
        .map(|(id, _)| id)
        .collect();
    hosts.into_iter().for_each(|id| offloader.procedure(id));
    offloader.finish_device_procedures();
    offloader.explain_packing();
    offloader.diagnostics
}

fn device_statement(statement: &Stmt) -> Option<&DeviceStmt> {
    if let StmtKind::Device(device) = &statement.kind { Some(device) } else { None }
}

/// Whether a statement is or holds a compute region or a kernel call.
fn launches(statement: &Stmt) -> bool {
    rewrite::contains(statement, |inner| {
        matches!(device_statement(inner), Some(DeviceStmt::Compute(_) | DeviceStmt::Chevron { .. }))
    })
}

struct Offloader<'a> {
    program: &'a mut Program,
    effects: Effects,
    facts: StorageFacts,
    summaries: Summaries,
    /// The bodies of device procedures, with captured variables passed in each call.
    bodies: FxHashMap<ProcId, Block>,
    authored: FxHashMap<ProcId, KernelId>,
    /// Module variables that `declare` puts on the device.
    declared: Variables,
    /// Variables that internal procedures use.
    captured: Variables,
    /// The saved locals of device procedures.
    saved: Variables,
    /// Of the procedure at hand.
    census: temporaries::Census,
    diagnostics: Vec<Diagnostic>,
}

/// What is known of the compute region at hand.
struct Region {
    procedure: ProcId,
    span: Span,
    /// Scalars whose device copy the region uses, so that only kernels may touch them.
    on_device: Variables,
    /// The reductions of the whole construct.
    reductions: FxHashMap<VarId, ReductionOp>,
    /// Arrays that each gang has for itself, and whether they start with a value.
    gang_arrays: FxHashMap<VarId, bool>,
    /// The calls that were hoisted.
    hoisted: Vec<(Span, ProcId)>,
    /// The routines that were hoisted, by the places of their outermost statements.
    hoisted_from: FxHashMap<Span, Vec<ProcId>>,
    /// Components and flattened arrays that kernels take as arrays of their own, and what the
    /// host passes for each.
    members: FxHashMap<VarId, Expr>,
    /// The copy loops that may become an exchange of buffers, with `Launch::exchange` for each.
    exchanges: FxHashMap<LabelId, Vec<Expr>>,
}

impl Region {
    fn new(procedure: ProcId, span: Span) -> Self {
        Self {
            procedure,
            span,
            on_device: Variables::default(),
            reductions: FxHashMap::default(),
            gang_arrays: FxHashMap::default(),
            hoisted: Vec::new(),
            hoisted_from: FxHashMap::default(),
            members: FxHashMap::default(),
            exchanges: FxHashMap::default(),
        }
    }
}

impl<'a> Offloader<'a> {
    fn new(program: &'a mut Program) -> Self {
        let effects = Effects::of(program);
        let declared = program.modules.values().flat_map(|module| &module.declares);
        Self {
            facts: StorageFacts::of(program, &effects),
            declared: declared.filter_map(|clause| clause.data.root()).collect(),
            captured: program
                .procedures
                .iter()
                .flat_map(|(id, _)| effects.nonlocals(id))
                .copied()
                .collect(),
            effects,
            program,
            summaries: Summaries::default(),
            bodies: FxHashMap::default(),
            authored: FxHashMap::default(),
            saved: Variables::default(),
            census: FxHashMap::default(),
            diagnostics: Vec::new(),
        }
    }

    fn uses(&self) -> Uses<'_> {
        Uses { program: self.program, summaries: &self.summaries }
    }

    fn remark(&mut self, span: Span, subject: impl Into<String>, text: impl Into<String>) {
        let remark = Remark { span, subject: subject.into(), text: text.into() };
        if !self.program.remarks.iter().rev().take(64).any(|known| *known == remark) {
            self.program.remarks.push(remark);
        }
    }

    fn name(&self, variable: VarId) -> String {
        self.program[variable].name.to_lowercase()
    }

    /// Whether anything may read a scalar's value after the point that `live` describes.
    fn is_live(&self, variable: VarId, live: &Live, region: &Region) -> bool {
        let Variable { storage, attributes, owner, .. } = &self.program[variable];
        let is_result = matches!(owner, Owner::Procedure(owner) if self.program[*owner].result == Some(variable));
        let is_private = *storage == Storage::Local
            && !attributes.target
            && !is_result
            && !self.captured.contains(&variable);
        live.contains(variable)
            || region.on_device.contains(&variable)
            || !is_private && !attributes.value
    }

    /// A new local that is declared as `like` is, with its storage to be settled.
    fn local_like(&mut self, like: VarId, procedure: ProcId) -> VarId {
        let variable = Variable {
            owner: Owner::Procedure(procedure),
            storage: Storage::Local,
            space: Space::Host,
            attributes: Attributes { temporary: true, ..Attributes::default() },
            initial: None,
            comments: Default::default(),
            ..self.program[like].clone()
        };
        self.program.variables.alloc(variable)
    }

    fn temporary(&mut self, name: &str, ty: Type, region: &Region) -> VarId {
        let owner = Owner::Procedure(region.procedure);
        self.program.variables.alloc(Variable::temporary(name, ty, owner, region.span))
    }

    fn procedure(&mut self, id: ProcId) {
        let mut body = std::mem::take(&mut self.program[id].body);
        let scopes = std::iter::successors(Some(id), |&scope| self.program[scope].host);
        let declares = scopes.flat_map(|scope| &self.program[scope].declares);
        let mut visible: Vec<_> = declares.filter_map(|clause| clause.data.root()).collect();
        self.census = self.take_census(id, &body);
        self.host_block(&mut body, id, &Live::default(), &mut visible);
        self.program[id].body = body;
    }

    /// `visible` holds the variables in the data clauses around the block.
    fn host_block(
        &mut self,
        block: &mut Block,
        procedure: ProcId,
        live: &Live,
        visible: &mut Vec<VarId>,
    ) {
        let lives = live.after_each(self.uses(), block, launches);
        let mut statements = std::mem::take(block).into_iter().zip(lives).peekable();
        while let Some((mut statement, live)) = statements.next() {
            let Some(live) = live else {
                block.push(statement);
                continue;
            };
            match device_statement(&statement) {
                Some(DeviceStmt::Compute(_)) => {
                    let mut run = vec![(statement, live)];
                    while joins(&run[run.len() - 1].0)
                        && let Some((next, Some(live))) =
                            statements.next_if(|(next, _)| joins(next))
                    {
                        run.push((next, live));
                    }
                    block.extend(self.regions(run, procedure, visible));
                    continue;
                }
                Some(DeviceStmt::Chevron { .. }) => self.chevron(&mut statement),
                other => {
                    let before = visible.len();
                    if let Some(DeviceStmt::Data { clauses, .. }) = other {
                        visible.extend(clauses.iter().filter_map(|clause| clause.data.root()));
                    }
                    let inside = live.inside(self.uses(), &statement);
                    statement.blocks_mut(&mut |inner| {
                        self.host_block(inner, procedure, &inside, visible)
                    });
                    visible.truncate(before);
                }
            }
            block.push(statement);
        }
    }

    /// Lowers adjacent compute constructs together, so that their loops can fuse.
    fn regions(&mut self, run: Vec<(Stmt, Live)>, procedure: ProcId, visible: &[VarId]) -> Block {
        let span = run[0].0.span;
        let mut region = Region::new(procedure, span);
        let constructs: FxHashSet<_> = run.iter().map(|(statement, _)| statement.span).collect();
        let (mut body, mut clauses, mut fallback) = (Block::new(), Vec::new(), None);
        let (mut last_live, mut named) = (Live::default(), FxHashSet::default());
        let errors = self.diagnostics.len();
        for (statement, live) in run {
            let StmtKind::Device(device) = statement.kind else { continue };
            let DeviceStmt::Compute(mut compute) = *device else { continue };
            region.span = statement.span;
            if let Some(condition) = compute.control.condition.take() {
                fallback = Some((condition, self.host_version(&compute, &region)));
            }
            self.drop_switched_off(&mut compute.body);
            self.pass_captures(&mut compute.body);
            self.hoist_calls(&mut compute.body, &mut region);
            let mut own = self.privatise(&mut compute, &mut region, visible, &live);
            self.make_allocatables_automatic(&mut own, &[], procedure);
            self.check_support(&own, None, &region.hoisted);
            self.use_allocated_bounds(&mut own);
            self.unflatten(&mut own, &mut region);
            self.drop_unread_scalars(&mut own);
            self.classify(&mut own, &compute.kind, &mut region, &live);
            rewrite::lead_with(&mut own, statement.comments, statement.span);
            body.append(&mut own);
            // Only whole variables are in the clauses of more than one construct of a run.
            let (known, own) = (clauses.len(), compute.clauses.into_iter());
            clauses.extend(own.filter(|clause| !named.contains(&clause.data.root())));
            named.extend(clauses[known..].iter().map(|clause| clause.data.root()));
            region.reductions.clear();
            last_live = live;
        }
        if self.diagnostics[errors..].iter().any(|found| found.severity == Severity::Error) {
            return Block::new();
        }
        region.span = span;
        self.restructure(&mut body, &region, &last_live);
        self.drop_temporaries(&mut body, &constructs, &mut region);
        let mut lowered = self.split(body, &mut region, &last_live);
        self.spell_out_constants(&mut lowered, procedure);
        let mut comments = Default::default();
        if !clauses.is_empty() || fallback.is_some() {
            comments = lowered
                .first_mut()
                .map(|first| std::mem::take(&mut first.comments))
                .unwrap_or_default();
        }
        if !clauses.is_empty() {
            let data = DeviceStmt::Data {
                clauses,
                default_present: false,
                control: Control::default(),
                body: lowered,
            };
            lowered = vec![Stmt::new(StmtKind::Device(Box::new(data)), span)];
        }
        if let Some((condition, otherwise)) = fallback {
            lowered =
                vec![Stmt::new(StmtKind::If { arms: vec![(condition, lowered)], otherwise }, span)];
        }
        rewrite::lead_with(&mut lowered, comments, span);
        lowered
    }

    /// Device code may name the constants of the routines that were hoisted; host code may not.
    fn spell_out_constants(&self, block: &mut Block, procedure: ProcId) {
        let scopes: FxHashSet<_> =
            std::iter::successors(Some(procedure), |&scope| self.program[scope].host).collect();
        walk_expressions_mut(block, &mut |expr, _| self.spell_out(expr, &scopes));
    }

    fn spell_out(&self, expr: &mut Expr, scopes: &FxHashSet<ProcId>) {
        if let ExprKind::Variable(constant) = expr.kind
            && let Variable {
                storage: Storage::Constant,
                owner: Owner::Procedure(owner),
                initial: Some(value),
                ..
            } = &self.program[constant]
            && !scopes.contains(owner)
            && expr.rank == 0
        {
            *expr = value.clone();
            expr.walk_mut(Access::Read, &mut |inner, _| self.spell_out(inner, scopes));
        }
    }
}

/// Whether a statement is a compute construct that moves no data, and so can join its neighbours.
fn joins(statement: &Stmt) -> bool {
    matches!(device_statement(statement), Some(DeviceStmt::Compute(compute))
        if compute.control.condition.is_none()
            && compute.kind != ComputeKind::Serial
            && compute.clauses.iter().all(|clause| clause.action == DataAction::Present && clause.data.parent().is_none()))
}
