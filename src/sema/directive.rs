//! OpenACC and `!$cuf` directives.

use super::{Analyser, Checked};
use crate::diagnostic::{Diagnostic, Severity};
use crate::ir::*;
use crate::source::Span;
use crate::syntax::ast::{self, ClauseKind, DirectiveKind};

/// `async` without an argument.
const DEFAULT_QUEUE: i64 = -1;

/// The clauses of one directive.
#[derive(Default)]
pub(super) struct Clauses {
    pub data: Vec<DataClause>,
    firstprivate: Vec<Expr>,
    use_device: Vec<Expr>,
    /// With `private` and `reduction`, whatever the directive.
    looping: LoopDirective,
    control: Control,
    num_gangs: Vec<Expr>,
    device_number: Option<Expr>,
    default_async: Option<Expr>,
    default_present: bool,
    default_none: bool,
    finalize: bool,
    if_present: bool,
}

fn data_action(action: ast::DataAction) -> DataAction {
    match action {
        ast::DataAction::Copy => DataAction::Copy,
        ast::DataAction::CopyIn => DataAction::CopyIn,
        ast::DataAction::CopyOut { zero } => DataAction::CopyOut { zero },
        ast::DataAction::Create { zero } => DataAction::Create { zero },
        ast::DataAction::NoCreate => DataAction::NoCreate,
        ast::DataAction::Present => DataAction::Present,
        ast::DataAction::DevicePtr => DataAction::DevicePtr,
        ast::DataAction::DeviceResident => DataAction::DeviceResident,
        ast::DataAction::Link => DataAction::Link,
        ast::DataAction::Attach => DataAction::Attach,
        ast::DataAction::Detach => DataAction::Detach,
        ast::DataAction::Delete => DataAction::Delete,
        ast::DataAction::UpdateHost => DataAction::UpdateHost,
        ast::DataAction::UpdateDevice => DataAction::UpdateDevice,
    }
}

/// The operator, and whether it applies to a type.
fn reduction_op(op: ast::ReductionOp, ty: Type) -> (ReductionOp, bool) {
    let (is_integer, is_logical) = (matches!(ty, Type::Integer(_)), matches!(ty, Type::Logical(_)));
    let is_ordered = is_integer || matches!(ty, Type::Real(_));
    match op {
        ast::ReductionOp::Add => (ReductionOp::Add, super::types::is_numeric(ty)),
        ast::ReductionOp::Multiply => (ReductionOp::Multiply, super::types::is_numeric(ty)),
        ast::ReductionOp::Max => (ReductionOp::Max, is_ordered),
        ast::ReductionOp::Min => (ReductionOp::Min, is_ordered),
        ast::ReductionOp::BitAnd => (ReductionOp::BitAnd, is_integer),
        ast::ReductionOp::BitOr => (ReductionOp::BitOr, is_integer),
        ast::ReductionOp::BitXor => (ReductionOp::BitXor, is_integer),
        ast::ReductionOp::And => (ReductionOp::And, is_logical),
        ast::ReductionOp::Or => (ReductionOp::Or, is_logical),
        ast::ReductionOp::Eqv => (ReductionOp::Eqv, is_logical),
        ast::ReductionOp::Neqv => (ReductionOp::Neqv, is_logical),
    }
}

fn compute_kind(kind: ast::ComputeKind) -> ComputeKind {
    match kind {
        ast::ComputeKind::Parallel => ComputeKind::Parallel,
        ast::ComputeKind::Kernels => ComputeKind::Kernels,
        ast::ComputeKind::Serial => ComputeKind::Serial,
    }
}

impl<'a> Analyser<'a> {
    /// `before` takes the label of a loop that the directive stands on.
    pub(super) fn directive(
        &mut self,
        source: &'a ast::Directive,
        span: Span,
        before: &mut Block,
    ) -> Checked<StmtKind> {
        let is_for_devices = matches!(
            source.kind,
            DirectiveKind::Loop | DirectiveKind::Atomic(_) | DirectiveKind::Hint(_)
        );
        if self.in_device_code() && !is_for_devices && !self.may_run_on_host() {
            return self.unsupported(span, "a compute or data directive inside device code");
        }
        // An error in a clause is reported, and the body is still checked.
        let checked = self.clauses(&source.clauses);
        let outcome = checked.as_ref().map(drop).map_err(|reported| *reported);
        let mut clauses = checked.unwrap_or_default();
        let moves =
            |kind, Clauses { data, control, .. }| DeviceStmt::Move { kind, clauses: data, control };
        let configure =
            |kind, Clauses { device_number, default_async, control, .. }| DeviceStmt::Configure {
                kind,
                device_number,
                default_async,
                condition: control.condition,
            };
        let statement = match &source.kind {
            DirectiveKind::Compute(kind) => {
                self.region(compute_kind(*kind), clauses, |this| Ok(this.block(&source.body)))?
            }
            DirectiveKind::ComputeLoop(kind) => {
                let directive = std::mem::take(&mut clauses.looping);
                self.region(compute_kind(*kind), clauses, |this| {
                    this.directed_loop(&source.body, directive, before)
                })?
            }
            DirectiveKind::CufKernel { depth, chevrons } => {
                let mut directive = std::mem::take(&mut clauses.looping);
                directive.order = LoopOrder::Independent;
                directive.collapse = self.maybe(depth.as_ref(), Self::loop_count)?.unwrap_or(1);
                let stream = self.maybe(
                    chevrons.as_ref().and_then(|chevrons| chevrons.stream.as_ref()),
                    Self::scalar_integer,
                )?;
                self.each(
                    chevrons.iter().flat_map(|chevrons| [&chevrons.grid, &chevrons.block]),
                    Self::hint,
                )?;
                self.region(ComputeKind::Cuf { stream }, clauses, |this| {
                    this.directed_loop(&source.body, directive, before)
                })?
            }
            DirectiveKind::Loop => {
                let body = self.directed_loop(&source.body, clauses.looping, before)?;
                before.extend(body);
                return outcome.map(|()| StmtKind::Nothing);
            }
            // All data is present to code that already runs on the device.
            DirectiveKind::Data
                if self.in_routine()
                    && clauses.data.iter().all(|clause| clause.action == DataAction::Present) =>
            {
                let body = self.block(&source.body);
                return outcome.map(|()| StmtKind::Block {
                    label: None,
                    variables: Vec::new(),
                    body,
                });
            }
            DirectiveKind::Data => {
                let pointers =
                    clauses.data.iter().filter(|clause| clause.action == DataAction::DevicePtr);
                let outer = (self.body.in_data_clauses.len(), self.body.default_none);
                self.body
                    .in_data_clauses
                    .extend(clauses.data.iter().filter_map(|clause| clause.data.root()));
                self.body.default_none = self.has_default_none(&clauses);
                let body = self.with_device_data(
                    pointers.map(|clause| clause.data.clone()).collect(),
                    &source.body,
                );
                self.body.in_data_clauses.truncate(outer.0);
                self.body.default_none = outer.1;
                DeviceStmt::Data {
                    clauses: clauses.data,
                    default_present: clauses.default_present,
                    control: clauses.control,
                    body,
                }
            }
            DirectiveKind::HostData => {
                let body = self.with_device_data(clauses.use_device.clone(), &source.body);
                DeviceStmt::HostData {
                    variables: clauses.use_device,
                    if_present: clauses.if_present,
                    condition: clauses.control.condition,
                    body,
                }
            }
            DirectiveKind::EnterData => moves(MoveKind::Enter, clauses),
            DirectiveKind::ExitData => {
                moves(MoveKind::Exit { finalize: clauses.finalize }, clauses)
            }
            DirectiveKind::Update => {
                moves(MoveKind::Update { if_present: clauses.if_present }, clauses)
            }
            DirectiveKind::Wait => DeviceStmt::Wait(clauses.control),
            DirectiveKind::Init => configure(ConfigureKind::Init, clauses),
            DirectiveKind::Shutdown => configure(ConfigureKind::Shutdown, clauses),
            DirectiveKind::Set => configure(ConfigureKind::Set, clauses),
            DirectiveKind::Atomic(kind) => self.atomic(*kind, &source.body, span)?,
            DirectiveKind::Hint(items) => {
                return self.each(items, Self::expr).map(|_| StmtKind::Nothing);
            }
        };
        outcome.map(|()| StmtKind::Device(Box::new(statement)))
    }

    fn has_default_none(&self, clauses: &Clauses) -> bool {
        clauses.default_none || self.body.default_none && !clauses.default_present
    }

    /// nvfortran reads `create(a(n, m))` as `create(a(:n, :m))`, and programs rely on it. Elements
    /// that are records, and those of `update`, keep the standard's meaning.
    fn up_to_element(&mut self, data: Expr, action: DataAction, span: Span) -> Expr {
        let is_update = matches!(action, DataAction::UpdateHost | DataAction::UpdateDevice);
        match data.kind {
            ExprKind::Element(array, indices)
                if data.rank == 0 && !is_update && !matches!(data.ty, Type::Derived(_)) =>
            {
                let message =
                    "an element in a data clause stands for the array up to it, as under nvfortran";
                let warning =
                    Diagnostic::new(Severity::Warning, "element-in-clause", span, message);
                self.diagnostics
                    .push(warning.with_hint("write `a(:n)`, or `a(n:n)` for one element"));
                let up_to = |last| Subscript::Range { first: None, last: Some(last), step: None };
                let rank = indices.len() as u8;
                let kind = ExprKind::Section(array, indices.into_iter().map(up_to).collect());
                Expr { kind, rank, ty: data.ty }
            }
            _ => data,
        }
    }

    /// A loop with no directive.
    pub(super) fn plain_loop(&mut self, source: &'a ast::Do, span: Span) -> Checked<StmtKind> {
        let is_pure = |id| {
            let Procedure { pure, elemental, .. } = self.program[id];
            pure || elemental
        };
        let may_launch = matches!(source.control, ast::DoControl::Concurrent(_))
            && !(self.in_device_code()
                || self.in_routine()
                || self.procedure().is_some_and(is_pure));
        if may_launch && self.options.is_stdpar {
            let region = self.region(ComputeKind::Parallel, Clauses::default(), |this| {
                Ok(vec![Stmt::new(
                    this.do_loop(source, Some(LoopDirective::default()), span)?,
                    span,
                )])
            })?;
            return Ok(StmtKind::Device(Box::new(region)));
        } else if may_launch && self.has_data_directives {
            let message =
                "`do concurrent` outside a compute region runs on the host, with the host's data";
            let warning = Diagnostic::new(Severity::Warning, "not-stdpar", span, message);
            self.diagnostics
                .push(warning.with_hint("pass `--stdpar` if the program is built with `-stdpar`"));
        }
        self.do_loop(source, None, span)
    }

    fn in_routine(&self) -> bool {
        self.procedure().is_some_and(|id| matches!(self.program[id].target, Target::Routine(_)))
    }

    fn may_run_on_host(&self) -> bool {
        !self.body.in_region
            && self.procedure().is_some_and(|id| self.program[id].target == Target::HostDevice)
    }

    fn with_device_data(&mut self, data: Vec<Expr>, body: &'a ast::Block) -> Block {
        let outer = self.body.device_data.len();
        self.body.device_data.extend(data);
        let body = self.block(body);
        self.body.device_data.truncate(outer);
        body
    }

    fn region(
        &mut self,
        kind: ComputeKind,
        clauses: Clauses,
        body: impl FnOnce(&mut Self) -> Checked<Block>,
    ) -> Checked<DeviceStmt> {
        self.body.in_region = true;
        let body = body(self);
        self.body.in_region = false;
        let is_strict = self.has_default_none(&clauses) && !matches!(kind, ComputeKind::Cuf { .. });
        let Clauses {
            data,
            firstprivate,
            looping: LoopDirective { private, reductions, .. },
            control,
            num_gangs,
            default_present,
            ..
        } = clauses;
        let region = Compute {
            kind,
            clauses: data,
            private,
            firstprivate,
            reductions,
            default_present,
            num_gangs,
            control,
            body: body?,
        };
        if is_strict {
            self.require_clauses(&region);
        }
        Ok(DeviceStmt::Compute(region))
    }

    fn directed_loop(
        &mut self,
        body: &'a ast::Block,
        directive: LoopDirective,
        before: &mut Block,
    ) -> Checked<Block> {
        let mut directive = Some(directive);
        let mut block = Vec::with_capacity(body.len());
        for statement in body {
            match &statement.kind {
                ast::StmtKind::Do(looped) => {
                    self.place_label(statement, before);
                    let kind = self.do_loop(looped, directive.take(), statement.span)?;
                    block.push(Stmt {
                        kind,
                        span: statement.span,
                        comments: statement.comments.clone(),
                    });
                }
                _ => block.extend(self.block([statement])),
            }
        }
        Ok(block)
    }

    fn atomic(
        &mut self,
        kind: ast::AtomicKind,
        source: &'a ast::Block,
        span: Span,
    ) -> Checked<DeviceStmt> {
        let kind = match kind {
            ast::AtomicKind::Read => AtomicKind::Read,
            ast::AtomicKind::Write => AtomicKind::Write,
            ast::AtomicKind::Update => AtomicKind::Update,
            ast::AtomicKind::Capture => AtomicKind::Capture,
        };
        let body = self.block(source);
        let is_allowed = |statement: &Stmt| match &statement.kind {
            StmtKind::Assign { target, .. } => {
                target.rank == 0 && super::types::kind_of(target.ty).is_some()
            }
            kind => *kind == StmtKind::Nothing,
        };
        if !body.iter().all(is_allowed) {
            return self.fail(
                "invalid-directive",
                span,
                "`atomic` applies to assignments of scalars of intrinsic type",
            );
        }
        Ok(DeviceStmt::Atomic { kind, body })
    }

    pub(super) fn clauses(&mut self, sources: &'a [ast::Clause]) -> Checked<Clauses> {
        let mut clauses = Clauses::default();
        self.each(sources, |this, clause| this.clause(&clause.kind, &mut clauses)).map(|_| clauses)
    }

    fn clause(&mut self, clause: &'a ClauseKind, all: &mut Clauses) -> Checked<()> {
        let mut require = |condition: Expr| {
            all.control.condition = Some(match all.control.condition.take() {
                Some(other) => {
                    super::operator::operation(BinaryOp::And, other, condition, Type::LOGICAL)
                }
                None => condition,
            });
        };
        match clause {
            ClauseKind::If(condition) => require(self.condition(condition)?),
            ClauseKind::OnSelf(condition) => require(
                self.maybe(condition.as_ref(), Self::condition)?
                    .unwrap_or(Expr::logical(true))
                    .inverted(),
            ),
            ClauseKind::Data(action, items) => {
                let action = data_action(*action);
                let mapped = self.each(items, |this, item| {
                    let all = this.data_items(std::slice::from_ref(item))?.into_iter();
                    let (ast::DataItem::Designator(ast::Expr { span, .. })
                    | ast::DataItem::Common(ast::Name { span, .. })) = item;
                    Ok(all.map(|data| this.up_to_element(data, action, *span)).collect::<Vec<_>>())
                })?;
                all.data
                    .extend(mapped.into_iter().flatten().map(|data| DataClause { action, data }));
            }
            ClauseKind::Private(items) => all.looping.private.extend(self.data_items(items)?),
            ClauseKind::FirstPrivate(items) => all.firstprivate.extend(self.data_items(items)?),
            ClauseKind::UseDevice(items) => all.use_device.extend(self.data_items(items)?),
            ClauseKind::Reduction(op, variables) => {
                all.looping.reductions.extend(self.reductions(*op, variables)?)
            }
            ClauseKind::Async(queue) => {
                all.control.queue = Some(
                    self.maybe(queue.as_ref(), Self::scalar_integer)?
                        .unwrap_or(Expr::integer(DEFAULT_QUEUE)),
                );
            }
            ClauseKind::Wait { device_number, queues } => {
                self.each(device_number, Self::hint)?;
                all.control
                    .wait
                    .get_or_insert_default()
                    .extend(self.each(queues, Self::scalar_integer)?);
            }
            ClauseKind::DefaultPresent => all.default_present = true,
            ClauseKind::NumGangs(counts) => {
                all.num_gangs = self.each(counts, Self::scalar_integer)?
            }
            ClauseKind::NumWorkers(size) | ClauseKind::VectorLength(size) => self.hint(size)?,
            ClauseKind::Collapse { depth, .. } => all.looping.collapse = self.loop_count(depth)?,
            ClauseKind::Tile(sizes) => {
                all.looping.collapse =
                    all.looping.collapse.max(self.each(sizes, Self::hint)?.len() as u8)
            }
            ClauseKind::Gang { sizes, dim } => {
                all.looping.gang = self.each(sizes.iter().chain(dim), Self::hint).map(|_| true)?
            }
            ClauseKind::Worker(size) => {
                all.looping.worker = self.each(size, Self::hint).map(|_| true)?
            }
            ClauseKind::Vector(size) => {
                all.looping.vector = self.each(size, Self::hint).map(|_| true)?
            }
            ClauseKind::Seq => all.looping.order = LoopOrder::Seq,
            ClauseKind::Independent => all.looping.order = LoopOrder::Independent,
            ClauseKind::Auto => all.looping.order = LoopOrder::Auto,
            ClauseKind::Finalize => all.finalize = true,
            ClauseKind::IfPresent => all.if_present = true,
            ClauseKind::DeviceNum(number) => all.device_number = Some(self.scalar_integer(number)?),
            ClauseKind::DefaultAsync(queue) => {
                all.default_async = Some(self.scalar_integer(queue)?)
            }
            ClauseKind::DefaultNone => all.default_none = true,
            ClauseKind::NoHost
            | ClauseKind::ShortLoop
            | ClauseKind::Bind(_)
            | ClauseKind::DeviceType(_) => {}
        }
        Ok(())
    }

    /// Checks a size that only tunes the mapping.
    fn hint(&mut self, size: &'a ast::Expr) -> Checked<()> {
        match &size.kind {
            ast::ExprKind::Star => Ok(()),
            ast::ExprKind::Array(_, sizes) => self.each(sizes, Self::hint).map(drop),
            _ => self.scalar(size).map(drop),
        }
    }

    fn loop_count(&mut self, source: &'a ast::Expr) -> Checked<u8> {
        match self.constant_integer(source)? {
            count @ 1..=15 => Ok(count as u8),
            count => self.fail(
                "out-of-range",
                source.span,
                format!("a directive covers from 1 to 15 loops, not {count}"),
            ),
        }
    }

    /// Named constants need no copy, and are left out.
    fn data_items(&mut self, items: &'a [ast::DataItem]) -> Checked<Vec<Expr>> {
        let items = self.each(items, |this, item| match item {
            ast::DataItem::Common(name) => this.common_members(name),
            ast::DataItem::Designator(source) => {
                let data = this.expr(source)?;
                match data.root() {
                    Some(root) if this.program[root].storage == Storage::Constant => Ok(Vec::new()),
                    Some(_) => Ok(vec![data]),
                    None => this.fail(
                        "not-a-variable",
                        source.span,
                        "a clause takes variables, and this is not one",
                    ),
                }
            }
        })?;
        Ok(items.concat())
    }

    pub(super) fn reductions(
        &mut self,
        op: ast::ReductionOp,
        variables: &'a [ast::Expr],
    ) -> Checked<Vec<Reduction>> {
        self.each(variables, |this, source| {
            let variable = this.definable(source)?;
            this.reductions_of(op, variable, source.span)
        })
        .map(|reductions| reductions.concat())
    }

    /// A record is reduced member by member.
    fn reductions_of(
        &mut self,
        op: ast::ReductionOp,
        variable: Expr,
        span: Span,
    ) -> Checked<Vec<Reduction>> {
        match (reduction_op(op, variable.ty), variable.ty) {
            ((op, true), _) => Ok(vec![Reduction { op, variable }]),
            (_, Type::Derived(derived)) if variable.rank == 0 => {
                let members = self.program[derived].members.clone();
                Ok(self
                    .each(members, |this, member| {
                        this.reductions_of(op, this.program.member(variable.clone(), member), span)
                    })?
                    .concat())
            }
            _ => self.mismatch(span, "a variable that this reduction applies to", &variable),
        }
    }
}
