//! Makes one kernel, and the statement that launches it.

use rustc_hash::FxHashSet;

use super::estimates::Estimates;
use super::mapping::Plan;
use super::{Offloader, Region, rewrite};
use crate::analysis::*;
use crate::ir::*;

/// A kernel whose body is settled.
pub(super) struct Outline<'a> {
    pub body: &'a [Stmt],
    pub is_nest: bool,
    /// The variables that it declares, and its partial reductions.
    pub inner: &'a [VarId],
    /// Loop indices, which each thread has for itself even if the host uses them later.
    pub private: Variables,
    pub reductions: &'a [KernelReduction],
    pub footprint: Footprint,
}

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

        let partials = reductions.iter().map(|reduction| reduction.partial);
        let inner: Vec<_> = rewrite::declared_in(&body).into_iter().chain(partials).collect();
        let footprint = self.kernel_footprint(&body, &reductions, region);
        let outline = Outline {
            body: &body,
            is_nest,
            inner: &inner,
            private,
            reductions: &reductions,
            footprint,
        };
        let (parameters, locals) = self.parameters(&outline, region, live);
        let Estimates { trips, workspace, team_space } = self.estimates(&outline, &plan, region);
        let needs = outline.footprint.needs;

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
        self.explain_data(&parameters, &inner, region, span);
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
            needs,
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
}
