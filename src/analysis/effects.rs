//! What procedures do to variables, followed through calls.

use std::collections::BTreeSet;
use std::marker::PhantomData;

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use la_arena::{Arena, Idx};
use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::call_statement;
use super::walk_calls;
use crate::ir::*;

/// The library modules whose procedures never touch a device.
const HOST_LIBRARIES: [&str; 4] = ["iso_", "ieee_", "omp_", "extensions"];

pub struct Effects {
    written: Spread<Variable>,
    addressed: Spread<Variable>,
    mapped: Spread<Variable>,
    launches: Spread<Procedure>,
    rebinds: Spread<Procedure>,
    indirect: FxHashSet<ProcId>,
    /// Variables that are given to `loc`, and pointers that are aimed at a bare address.
    pub(super) untyped: FxHashSet<VarId>,
    nonlocals: FxHashMap<ProcId, Vec<VarId>>,
    /// Whether any variable has a CUDA Fortran memory attribute.
    has_spaces: bool,
}

/// Actual arguments, each with its callee and its dummy.
type Passed = Vec<(VarId, ProcId, VarId)>;

/// A set of handles, of which a program has many and a set holds a good part.
struct Handles<T>(FixedBitSet, PhantomData<T>);

fn number<T>(id: Idx<T>) -> usize {
    id.into_raw().into_u32() as usize
}

impl<T> Handles<T> {
    fn insert(&mut self, id: Idx<T>) {
        self.0.insert(number(id));
    }

    fn extend(&mut self, ids: impl IntoIterator<Item = Idx<T>>) {
        self.0.extend(ids.into_iter().map(number));
    }

    fn contains(&self, id: Idx<T>) -> bool {
        self.0.contains(number(id))
    }
}

/// A property that spreads along edges.
struct Spread<T> {
    holds: Handles<T>,
    implies: Vec<(usize, usize)>,
}

impl<T> Spread<T> {
    fn over(all: &Arena<T>) -> Self {
        let holds = Handles(FixedBitSet::with_capacity(all.len()), PhantomData);
        Self { holds, implies: Vec::new() }
    }

    fn link(&mut self, from: Idx<T>, to: Idx<T>) {
        self.implies.push((number(from), number(to)));
    }

    fn settle(&mut self) {
        let (holds, mut edges) = (&mut self.holds.0, std::mem::take(&mut self.implies));
        edges.retain(|&(_, to)| !holds.contains(to));
        edges.sort_unstable();
        let mut pending: Vec<_> =
            edges.iter().map(|edge| edge.0).filter(|&from| holds.contains(from)).dedup().collect();
        while let Some(from) = pending.pop() {
            let own = &edges[edges.partition_point(|edge| edge.0 < from)..];
            let next = own.iter().take_while(|edge| edge.0 == from).map(|edge| edge.1);
            pending.extend(next.filter(|&to| !holds.put(to)));
        }
    }
}

impl Effects {
    pub fn of(program: &Program) -> Self {
        let mut effects = Self {
            written: Spread::over(&program.variables),
            addressed: Spread::over(&program.variables),
            mapped: Spread::over(&program.variables),
            launches: Spread::over(&program.procedures),
            rebinds: Spread::over(&program.procedures),
            indirect: FxHashSet::default(),
            untyped: FxHashSet::default(),
            nonlocals: nonlocals(program),
            has_spaces: false,
        };
        for (id, variable) in program.variables.iter() {
            effects.has_spaces |= variable.space != Space::Host;
            if !matches!(variable.space, Space::Host | Space::Pinned) {
                effects.mapped.holds.insert(id);
            }
            if variable.attributes.target {
                effects.addressed.holds.insert(id);
            }
        }
        for (_, derived) in program.types.iter() {
            effects.indirect.extend(derived.bindings.iter().map(|(_, procedure)| *procedure));
            effects.indirect.extend(&derived.finalisers);
        }
        let module_declares = program.modules.values().flat_map(|module| &module.declares);
        let local_declares = program.procedures.values().flat_map(|procedure| &procedure.declares);
        let declared = module_declares.chain(local_declares);
        effects.mapped.holds.extend(declared.filter_map(|clause| clause.data.root()));

        let mut passed = Vec::new();
        for (id, procedure) in program.procedures.iter() {
            effects.scan(program, id, procedure, &mut passed);
        }
        effects.launches.settle();
        effects.rebinds.settle();
        // A scalar with a device copy is found by its address in the procedures that launch.
        for (actual, callee, dummy) in passed {
            if effects.may_launch(callee) && !program[dummy].attributes.value {
                effects.mapped.link(actual, dummy);
            }
        }
        effects.mapped.settle();
        effects.addressed.holds.0.union_with(&effects.mapped.holds.0);
        effects.addressed.settle();
        effects.written.settle();
        effects
    }

    /// Whether any statement may change the variable, itself or through an argument or alias.
    pub fn is_written(&self, variable: VarId) -> bool {
        self.written.holds.contains(variable)
    }

    /// Whether a pointer or a device may refer to the variable, so that it needs an allocation.
    pub fn is_addressed(&self, variable: VarId) -> bool {
        self.addressed.holds.contains(variable)
    }

    /// Whether the variable may have a device copy that outlives one region.
    pub fn is_mapped(&self, variable: VarId) -> bool {
        self.mapped.holds.contains(variable)
    }

    /// Whether the procedure may be called through a binding, a dummy or a pointer.
    pub fn is_indirect(&self, procedure: ProcId) -> bool {
        self.indirect.contains(&procedure)
    }

    /// The variables of its host that an internal procedure uses, or its callees do.
    pub fn nonlocals(&self, procedure: ProcId) -> &[VarId] {
        self.nonlocals.get(&procedure).map_or(&[], Vec::as_slice)
    }

    /// Whether a call may launch a kernel or move data.
    pub fn may_launch(&self, procedure: ProcId) -> bool {
        self.launches.holds.contains(procedure)
    }

    /// Whether a call may allocate, free or re-point anything that the caller can see.
    pub fn may_rebind(&self, procedure: ProcId) -> bool {
        self.rebinds.holds.contains(procedure)
    }

    fn scan(&mut self, program: &Program, id: ProcId, procedure: &Procedure, passed: &mut Passed) {
        let library = &program[procedure.module].name;
        let is_host_library = HOST_LIBRARIES.iter().any(|prefix| library.starts_with(prefix));
        let is_opaque = match procedure.kind {
            ProcedureKind::Defined => !procedure.declares.is_empty(),
            ProcedureKind::Library => !is_host_library,
            ProcedureKind::Interface | ProcedureKind::Foreign(_) => !procedure.pure,
        };
        if is_opaque {
            self.launches.holds.insert(id);
        }
        for &dummy in &procedure.dummies {
            let Variable { attributes, indirection, ty, .. } = &program[dummy];
            let is_input = attributes.value || attributes.intent == Some(Intent::In);
            let has_body = procedure.kind == ProcedureKind::Defined;
            let is_reset = attributes.intent == Some(Intent::Out)
                && (*indirection != Indirection::Direct || has_descriptors(program, *ty));
            if !has_body && !is_input || is_reset {
                self.written.holds.insert(dummy);
            }
            if is_reset || !has_body && !is_input && *indirection != Indirection::Direct {
                self.rebinds.holds.insert(id);
            }
            if *ty == Type::Any && !is_host_library {
                self.mapped.holds.insert(dummy);
            }
        }

        for block in [&procedure.initialise, &procedure.body] {
            walk_statements(block, &mut |statement| self.statement(program, id, statement, passed));
        }
    }

    fn call(&mut self, program: &Program, caller: ProcId, call: &Call, passed: &mut Passed) {
        let callee = program.interface(&call.callee);
        let is_direct = matches!(call.callee, Callee::Direct(_));
        self.launches.link(callee, caller);
        self.rebinds.link(callee, caller);
        if !is_direct && !program[callee].pure {
            self.launches.holds.insert(caller);
            self.rebinds.holds.insert(caller);
        }
        for (position, actual) in call.arguments.iter().enumerate() {
            let Some(root) = actual.as_ref().and_then(Expr::root) else { continue };
            let Some(&dummy) = program[callee].dummies.get(position) else {
                self.written.holds.insert(root);
                continue;
            };
            let Variable { attributes, ty, .. } = &program[dummy];
            if attributes.value {
                continue;
            }
            self.written.link(dummy, root);
            self.addressed.link(dummy, root);
            passed.push((root, callee, dummy));
            if *ty == Type::Any && self.is_device_library(program, callee) {
                self.mapped.holds.insert(root);
            }
            if !is_direct {
                if attributes.intent != Some(Intent::In) {
                    self.written.holds.insert(root);
                }
                if program[root].shape.rank() > 0 || has_descriptors(program, program[root].ty) {
                    self.addressed.holds.insert(root);
                }
            }
        }
    }

    fn is_device_library(&self, program: &Program, procedure: ProcId) -> bool {
        let library = &program[program[procedure].module].name;
        !HOST_LIBRARIES.iter().any(|prefix| library.starts_with(prefix))
    }

    fn statement(&mut self, program: &Program, id: ProcId, statement: &Stmt, passed: &mut Passed) {
        call_statement(statement).into_iter().for_each(|call| self.call(program, id, call, passed));
        let mut is_binding = false;
        match &statement.kind {
            StmtKind::Loop(looped) => {
                if let LoopControl::Counted(range) = &looped.control {
                    self.written.holds.insert(range.index);
                }
            }
            StmtKind::Forall { ranges, .. } => {
                self.written.holds.extend(ranges.iter().map(|range| range.index));
            }
            StmtKind::Associate { aliases, .. } => {
                is_binding = true;
                aliases.iter().for_each(|(alias, target)| self.alias(*alias, target));
            }
            StmtKind::SelectType { selector, arms } => {
                is_binding = true;
                arms.iter().for_each(|arm| self.alias(arm.alias, selector));
            }
            StmtKind::Assign { target, .. } => {
                let reallocates = target
                    .whole()
                    .is_some_and(|whole| program[whole].indirection == Indirection::Allocatable)
                    || has_descriptors(program, target.ty);
                if reallocates {
                    self.rebind(program, id, target);
                }
            }
            StmtKind::Io(io) => {
                if let (IoVerb::Read, Format::Namelist(_, members)) = (io.verb, &io.format) {
                    self.written.holds.extend(members.iter().copied());
                }
                self.written.holds.extend(implied_indices(&io.items));
            }
            StmtKind::Device(device) => self.device(program, id, device),
            StmtKind::IntrinsicCall(Intrinsic::PointAt, arguments) => {
                self.untyped.extend(arguments[0].as_ref().and_then(Expr::whole));
            }
            _ => {}
        }
        let is_directive = matches!(statement.kind, StmtKind::Device(_));
        statement.operands(&mut |operand, access| {
            let access = if is_binding { Access::Read } else { access };
            if access == Access::Rebind {
                self.rebind(program, id, operand);
            }
            operand.walk(access, &mut |expr, access| match &expr.kind {
                ExprKind::Call(call) => self.call(program, id, call, passed),
                ExprKind::Procedure(procedure) => drop(self.indirect.insert(*procedure)),
                ExprKind::ArrayConstructor(items, _) => {
                    self.written.holds.extend(implied_indices(items))
                }
                ExprKind::Intrinsic(Intrinsic::Loc, arguments) => {
                    self.untyped.extend(arguments[0].as_ref().and_then(Expr::root));
                }
                ExprKind::Variable(variable) => {
                    use Access::*;
                    if matches!(access, Write | Update | Rebind | Address) {
                        self.written.holds.insert(*variable);
                    }
                    if access == Address && !is_directive {
                        self.addressed.holds.insert(*variable);
                    }
                    if self.has_spaces && program[*variable].space != Space::Host {
                        self.launches.holds.insert(id);
                    }
                }
                _ => {}
            });
        });
    }

    fn device(&mut self, program: &Program, id: ProcId, device: &DeviceStmt) {
        if !matches!(device, DeviceStmt::Atomic { .. }) {
            self.launches.holds.insert(id);
        }
        match device {
            DeviceStmt::Data { clauses, .. } | DeviceStmt::Move { clauses, .. } => {
                self.map(program, clauses);
            }
            DeviceStmt::HostData { variables, .. } => {
                self.mapped.holds.extend(variables.iter().filter_map(Expr::root));
            }
            DeviceStmt::Compute(Compute { clauses, body, .. }) => {
                self.map(program, clauses);
                walk_expressions(body, &mut |expr, _| {
                    if let ExprKind::Variable(variable) = expr.kind
                        && (expr.rank > 0 || matches!(expr.ty, Type::Derived(_) | Type::Class(_)))
                        && program[variable].storage != Storage::Constant
                    {
                        self.addressed.holds.insert(variable);
                    }
                });
            }
            DeviceStmt::Launch(launch) => {
                let data = launch.operands.iter().filter(|(_, access)| *access == Access::Address);
                self.addressed.holds.extend(data.filter_map(|(operand, _)| operand.root()));
            }
            _ => {}
        }
    }

    /// A clause on a component's target leaves the record itself unmapped.
    fn map(&mut self, program: &Program, clauses: &[DataClause]) {
        let is_link = |part: &Expr| matches!(part.kind, ExprKind::Member(_, member) if program[member].indirection != Indirection::Direct);
        for DataClause { data, .. } in clauses {
            if !std::iter::successors(Some(data), |part| part.parent()).any(is_link) {
                self.mapped.holds.extend(data.root());
            }
        }
    }

    fn alias(&mut self, alias: VarId, target: &Expr) {
        if let Some(root) = target.root() {
            self.written.link(alias, root);
            self.addressed.link(alias, root);
            self.mapped.link(root, alias);
        }
    }

    fn rebind(&mut self, program: &Program, id: ProcId, object: &Expr) {
        let is_private = object.whole().is_some_and(|whole| {
            let variable = &program[whole];
            variable.owner == Owner::Procedure(id)
                && variable.storage == Storage::Local
                && variable.indirection == Indirection::Allocatable
        });
        if !is_private {
            self.rebinds.holds.insert(id);
        }
    }
}

/// Whether a value of this type holds allocatable or pointer members.
pub fn has_descriptors(program: &Program, ty: Type) -> bool {
    match ty {
        Type::Class(_) => true,
        Type::Derived(derived) => program[derived].members.iter().any(|&member| {
            program[member].indirection != Indirection::Direct
                || has_descriptors(program, program[member].ty)
        }),
        _ => false,
    }
}

fn nonlocals(program: &Program) -> FxHashMap<ProcId, Vec<VarId>> {
    let mut used: FxHashMap<ProcId, BTreeSet<VarId>> = FxHashMap::default();
    let mut uses = Vec::new();
    let is_outer = |id: ProcId, variable: VarId| {
        let Variable { owner, storage, .. } = &program[variable];
        matches!(owner, Owner::Procedure(owner) if *owner != id) && *storage != Storage::Constant
    };
    for (id, procedure) in program.procedures.iter().filter(|(_, inner)| inner.host.is_some()) {
        let mut named = BTreeSet::new();
        let mut declared = [&procedure.dummies[..], &procedure.locals].concat();
        declared.extend(procedure.result);
        walk_statements(&procedure.body, &mut |statement| match &statement.kind {
            StmtKind::Block { variables, .. } => declared.extend(variables),
            StmtKind::Loop(looped) => {
                if let LoopControl::Counted(range) = &looped.control {
                    named.insert(range.index);
                }
            }
            StmtKind::Io(io) => {
                if let Format::Namelist(_, members) = &io.format {
                    named.extend(members);
                }
                named.extend(implied_indices(&io.items));
            }
            _ => {}
        });
        let mut note = |expr: &Expr, _| match &expr.kind {
            ExprKind::Variable(variable) => drop(named.insert(*variable)),
            ExprKind::Procedure(callee) => uses.push((id, *callee)),
            ExprKind::Call(call) => uses.push((id, program.interface(&call.callee))),
            _ => {}
        };
        walk_expressions(&procedure.body, &mut note);
        for variable in declared {
            program[variable].operands(&mut |bound, access| bound.walk(access, &mut note));
        }
        procedure.declares.iter().for_each(|clause| clause.data.walk(Access::Read, &mut note));
        walk_calls(&procedure.body, &mut |call| uses.push((id, program.interface(&call.callee))));
        // Allocating text evaluates its declared length.
        for variable in named.clone() {
            if let Variable {
                length: Some(Length::Explicit(length)),
                indirection: Indirection::Allocatable | Indirection::Pointer,
                ..
            } = &program[variable]
            {
                length.walk(Access::Read, &mut |part, _| named.extend(part.root()));
            }
        }
        named.retain(|&variable| is_outer(id, variable));
        used.insert(id, named);
    }
    uses.retain(|(user, callee)| user != callee && program[*callee].host.is_some());
    let users = uses.into_iter().map(|(user, callee)| (callee, user)).unique().into_group_map();
    let mut pending: Vec<_> = used
        .iter()
        .flat_map(|(&id, own)| own.iter().map(move |&variable| (id, variable)))
        .collect();
    while let Some((callee, variable)) = pending.pop() {
        for &user in users.get(&callee).into_iter().flatten() {
            if is_outer(user, variable) && used.entry(user).or_default().insert(variable) {
                pending.push((user, variable));
            }
        }
    }
    used.into_iter().map(|(id, variables)| (id, variables.into_iter().collect())).collect()
}
