//! Device statements, and the points at which host code tells the device about its data.
//!
//! The runtime keeps all device work in order, so `async` and `wait` clauses and streams need no
//! code, and it attaches components at each launch, so `attach` and `detach` need none either.

use indexmap::IndexMap;
use itertools::Itertools;

use super::facts::is_plain;
use super::printer::Printer;
use crate::analysis::element_bytes;
use crate::emit::cuda::static_name;
use crate::ir::*;

impl Printer<'_> {
    pub fn device_statement(&mut self, statement: &DeviceStmt, is_last: bool) {
        match statement {
            DeviceStmt::Atomic { body, .. } => self.inline(body, is_last),
            DeviceStmt::Data { clauses, control, body, .. } => {
                let clauses = self.clauses(clauses.iter());
                self.region("data", clauses, control.condition.as_ref(), body, is_last);
            }
            DeviceStmt::HostData { variables, if_present, condition, body } => {
                let used = variables
                    .iter()
                    .map(|variable| DataClause {
                        action: DataAction::Present,
                        data: variable.clone(),
                    })
                    .collect_vec();
                let clauses = self.clauses(used.iter()).replace(".present(", ".use_device(");
                let option = if *if_present && !clauses.is_empty() { ".if_present()" } else { "" };
                self.region(
                    "host_data",
                    format!("{option}{clauses}"),
                    condition.as_ref(),
                    body,
                    is_last,
                );
            }
            DeviceStmt::Move { kind, clauses, control } => {
                let directive = match kind {
                    MoveKind::Enter => "enter()",
                    MoveKind::Exit { finalize: false } => "exit()",
                    MoveKind::Exit { finalize: true } => "exit().finalize()",
                    MoveKind::Update { if_present: false } => "update()",
                    MoveKind::Update { if_present: true } => "update().if_present()",
                };
                // A variable that is also deleted must be copied out first.
                let clauses = self.clauses(clauses.iter().sorted_by_key(|clause| {
                    matches!(clause.action, DataAction::Delete | DataAction::Create { .. })
                }));
                if !clauses.is_empty() {
                    self.when(control.condition.as_ref(), |_| {
                        vec![format!("device::{directive}{clauses};")]
                    });
                }
            }
            DeviceStmt::Wait(Control { queue: Some(_), .. }) => {}
            DeviceStmt::Wait(control) => {
                self.when(control.condition.as_ref(), |_| vec!["device::wait();".into()])
            }
            DeviceStmt::Configure { kind, device_number, default_async, condition } => {
                self.when(condition.as_ref(), |this| {
                    let mut calls = device_number
                        .iter()
                        .map(|number| format!("device::select({});", this.typed(number)))
                        .collect_vec();
                    let queue = default_async
                        .iter()
                        .map(|queue| this.value(&queue.clone().converted(Type::INTEGER)));
                    calls.extend(queue.map(|queue| {
                        format!("rt::library::openacc::acc_set_default_async({queue});")
                    }));
                    calls.extend(match kind {
                        ConfigureKind::Init => Some("device::init();".into()),
                        ConfigureKind::Shutdown => Some("device::wait();".into()),
                        ConfigureKind::Set => None,
                    });
                    calls
                })
            }
            DeviceStmt::Launch(launch) => self.launch(launch),
            DeviceStmt::Compute(_) | DeviceStmt::Chevron { .. } | DeviceStmt::Leader { .. } => {
                self.code.line(self.unprintable("a region that was not offloaded") + ";");
            }
        }
    }

    fn when(&mut self, condition: Option<&Expr>, lines: impl FnOnce(&mut Self) -> Vec<String>) {
        let lines = lines(self);
        let condition =
            condition.filter(|_| !lines.is_empty()).map(|condition| self.condition(condition));
        condition.iter().for_each(|condition| self.code.open(format!("if {condition}")));
        lines.into_iter().for_each(|line| self.code.line(line));
        condition.iter().for_each(|_| self.code.close());
    }

    /// A directive whose guard lasts while `body` runs.
    fn region(
        &mut self,
        directive: &str,
        clauses: String,
        condition: Option<&Expr>,
        body: &[Stmt],
        is_last: bool,
    ) {
        if clauses.is_empty() {
            return self.inline(body, is_last);
        }
        let mut guard = format!("device::{directive}(){clauses}");
        if let Some(condition) = condition {
            guard = format!("({}).then(|| {guard})", self.value(condition));
        }
        self.braced(is_last, |this| {
            this.code.line(format!("let _{directive} = {guard};"));
            this.block(body);
        });
    }

    /// A method call for each clause that acts.
    fn clauses<'c>(&mut self, clauses: impl Iterator<Item = &'c DataClause>) -> String {
        let mut calls = String::new();
        for DataClause { action, data } in clauses {
            let method = match action {
                DataAction::Copy => "copy",
                DataAction::CopyIn | DataAction::Link => "copy_in",
                DataAction::CopyOut { zero: false } => "copy_out",
                DataAction::CopyOut { zero: true } => "copy_out_zeroed",
                DataAction::Create { zero: false } | DataAction::DeviceResident => "create",
                DataAction::Create { zero: true } => "create_zeroed",
                DataAction::NoCreate => "no_create",
                DataAction::Present => "present",
                DataAction::Delete => "delete",
                DataAction::UpdateHost => "host",
                DataAction::UpdateDevice => "device",
                DataAction::DevicePtr | DataAction::Attach | DataAction::Detach => continue,
            };
            let mut wholes = std::iter::successors(Some(data), |part| part.parent())
                .filter_map(Expr::whole)
                .map(|whole| &self.program[whole]);
            if wholes.any(|whole| {
                whole.storage == Storage::Constant
                    || !matches!(whole.space, Space::Host | Space::Pinned)
            }) {
                continue;
            }
            calls += &format!(".{method}({})", self.part_if_present(data));
        }
        calls
    }

    /// A clause on a part of an absent argument does nothing.
    fn part_if_present(&mut self, data: &Expr) -> String {
        let text = self.data(data);
        let Some(root) = data
            .root()
            .filter(|&root| self.program[root].attributes.optional && data.parent().is_some())
        else {
            return text;
        };
        let is_present = self.operand(&Expr::intrinsic(
            Intrinsic::Present,
            [self.program.reference(root)],
            Type::LOGICAL,
        ));
        format!("&{is_present}.then(|| Data::place({text}))")
    }

    fn launch(
        &mut self,
        Launch { kernel, operands, extent, workspace, team_space, exchange }: &Launch,
    ) {
        self.import("kernels");
        let mut settings = Vec::new();
        let mut text = format!("kernels::{}", static_name(&self.program[*kernel]));
        match extent {
            Extent::Trips(trips) => {
                settings.extend(["along_x", "along_y", "along_z"].into_iter().zip(trips))
            }
            Extent::Chevrons(chevrons) => {
                text += &format!(
                    ".chevrons({}, {})",
                    self.readable_data(&chevrons.grid),
                    self.readable_data(&chevrons.block)
                );
                settings.extend(
                    (chevrons.shared_bytes.as_ref().and_then(Expr::as_integer) != Some(0))
                        .then_some(("shared_bytes", &chevrons.shared_bytes)),
                );
            }
        }
        for (method, value) in
            settings.into_iter().filter_map(|(method, value)| Some((method, value.as_ref()?)))
        {
            text += &format!(".{method}({})", self.typed(value));
        }
        text += &self.work_arrays("work", workspace);
        text += &self.work_arrays("team_work", team_space);
        let operands = operands.iter().map(|(operand, _)| self.data(operand)).join(", ");
        let arrays = exchange.iter().map(|array| self.data(array)).join(", ");
        exchange.first().inspect(|_| self.code.open(format!("if !device::exchange({arrays})")));
        self.code.line(format!("{text}.launch(&[{operands}]);"));
        exchange.first().inspect(|_| self.code.close());
    }

    /// A method call for each group of arrays of one type and size.
    fn work_arrays(&mut self, method: &str, arrays: &[WorkArray]) -> String {
        let mut groups = IndexMap::<_, Vec<_>>::new();
        for WorkArray { variable, extents } in arrays {
            let Variable { name, ty, .. } = &self.program[*variable];
            let element = match is_plain(*ty) {
                true => self.element_type(*ty),
                false => format!("[u8; {}]", element_bytes(self.program, *variable)),
            };
            let extents = extents.iter().map(|extent| extent.clone().unclamped()).collect_vec();
            let extents = if extents.is_empty() { "[1]".into() } else { self.subscripts(&extents) };
            groups.entry((element, extents)).or_default().push(name.to_ascii_lowercase());
        }
        let call =
            |((element, extents), names)| format!(".{method}::<{element}>(&{names:?}, &{extents})");
        groups.into_iter().map(call).collect()
    }

    /// At the start of the main program, once for each module.
    pub fn start_module(&mut self, module: ModuleId) {
        let Module { variables, declares, .. } = &self.program[module];
        variables.iter().for_each(|&variable| self.after_declaration(variable));
        let lasting = declares
            .iter()
            .filter(|clause| !self.follows_allocation(clause))
            .map(|clause| self.with_initial_value(clause))
            .collect_vec();
        let clauses = self.clauses(lasting.iter());
        if !clauses.is_empty() {
            self.code.line(format!("device::data(){clauses}.keep();"));
        }
    }

    /// Static device data starts with the value that its declaration gives.
    fn with_initial_value(&self, clause: &DataClause) -> DataClause {
        let is_static = clause.data.root().is_some_and(|root| {
            matches!(self.program[root].storage, Storage::Static | Storage::Area(..))
        });
        let is_created =
            matches!(clause.action, DataAction::Create { .. } | DataAction::DeviceResident);
        DataClause {
            action: if is_static && is_created { DataAction::CopyIn } else { clause.action },
            data: clause.data.clone(),
        }
    }

    /// Whether a `declare` clause gives a variable a device copy at each ALLOCATE.
    fn follows_allocation(&self, clause: &DataClause) -> bool {
        let is_lasting = matches!(
            clause.action,
            DataAction::Create { .. }
                | DataAction::DeviceResident
                | DataAction::CopyIn
                | DataAction::Link
        );
        is_lasting
            && clause.data.root().is_some_and(|root| {
                self.program[root].indirection != Indirection::Direct
                    && self.program[root].storage != Storage::Dummy
            })
    }

    /// At the start of a procedure, after its declarations.
    pub fn procedure_declares(&mut self, procedure: ProcId) {
        let program = self.program;
        let is_static = |clause: &DataClause| {
            let is_created =
                matches!(clause.action, DataAction::Create { .. } | DataAction::DeviceResident);
            is_created
                && clause.data.root().is_some_and(|root| {
                    matches!(program[root].storage, Storage::Static | Storage::Area(..))
                })
        };
        let declares =
            program[procedure].declares.iter().filter(|clause| !self.follows_allocation(clause));
        let (lasting, scoped): (Vec<_>, Vec<_>) = declares.partition(|clause| is_static(clause));
        let lasting =
            lasting.into_iter().map(|clause| self.with_initial_value(clause)).collect_vec();
        for (clauses, before, after) in [
            (self.clauses(lasting.iter()), "", ".keep()"),
            (self.clauses(scoped.into_iter()), "let _declared = ", ""),
        ] {
            if !clauses.is_empty() && matches!(program[procedure].target, Target::Host) {
                self.code.line(format!("{before}device::data(){clauses}{after};"));
            }
        }
    }

    /// After the declaration of a local or saved variable, on each entry to its scope.
    pub fn after_declaration(&mut self, variable: VarId) {
        let declared = &self.program[variable];
        if declared.indirection == Indirection::Direct
            && matches!(declared.storage, Storage::Local | Storage::Static)
        {
            self.place_in_its_space(
                &self.program.reference(variable),
                declared.storage == Storage::Local && declared.initial.is_none(),
            );
        }
    }

    fn place_in_its_space(&mut self, object: &Expr, is_undefined: bool) {
        let Some(whole) = object.whole().filter(|_| object.rank > 0) else { return };
        let call = match self.program[whole].space {
            Space::Device | Space::Constant
                if is_undefined && !matches!(object.ty, Type::Derived(_) | Type::Class(_)) =>
            {
                "reside_undefined"
            }
            Space::Device | Space::Constant => "reside",
            Space::Pinned => "page_lock",
            _ => return,
        };
        let data = self.data(object);
        self.code.line(format!("device::{call}({data});"));
    }

    pub fn after_allocate(&mut self, object: &Expr) {
        self.place_in_its_space(object, true);
        self.follow_allocation(object);
    }

    /// After an assignment that may reallocate.
    pub fn after_reallocation(&mut self, object: &Expr) {
        self.place_in_its_space(object, false);
        self.follow_allocation(object);
    }

    fn follow_allocation(&mut self, object: &Expr) {
        let ExprKind::Variable(variable) = object.kind else { return };
        let declares = match self.program[variable].owner {
            Owner::Module(module) => &self.program[module].declares,
            Owner::Procedure(procedure) => &self.program[procedure].declares,
            Owner::Type(_) => return,
        };
        if declares
            .iter()
            .any(|clause| clause.data.root() == Some(variable) && self.follows_allocation(clause))
        {
            let data = self.data(object);
            self.code.line(format!("device::data().create({data}).keep();"));
        }
    }
}
