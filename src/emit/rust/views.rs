//! What a loop takes once, before it starts: guards for its arrays, and module scalars' values.

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::designators::Use;
use super::facts::is_plain;
use super::printer::{Binding, Form, Printer};
use crate::analysis::{has_descriptors, walk_calls};
use crate::ir::*;

/// What a loop does.
#[derive(Default)]
struct Survey {
    /// The arrays whose elements it uses, by their path of members, and whether it writes them.
    arrays: IndexMap<Vec<VarId>, (Expr, bool)>,
    /// How many places read each scalar.
    scalars: IndexMap<VarId, i32>,
    /// How many places write each variable.
    written: FxHashMap<VarId, u32>,
    /// How many places use each array as a whole, and not just for an element or a bound.
    whole_uses: FxHashMap<VarId, i32>,
    /// What it allocates, points elsewhere or declares.
    rebound: FxHashSet<VarId>,
    may_launch: bool,
    may_rebind: bool,
    may_write_anything: bool,
}

impl Printer<'_> {
    pub fn may_launch(&self, call: &Call) -> bool {
        match call.callee {
            Callee::Direct(callee) => self.facts.effects.may_launch(callee),
            _ => !self.program[self.program.interface(&call.callee)].pure,
        }
    }

    pub fn may_rebind(&self, call: &Call) -> bool {
        match call.callee {
            Callee::Direct(callee) => self.facts.effects.may_rebind(callee),
            _ => true,
        }
    }

    /// `is_last` says that the enclosing block ends with the loop, and so will end the guards.
    pub fn guarded_loop(&mut self, statement: &Stmt, is_last: bool) {
        let StmtKind::Loop(looped) = &statement.kind else { return };
        let survey = self.survey(statement);
        let (mut lines, mut views, mut scalars) = (Vec::new(), Vec::new(), Vec::new());
        for (path, (array, is_written)) in &survey.arrays {
            if let Some(name) = self.view_name(&survey, path, array) {
                let dense =
                    if self.needs_density_hint(path[path.len() - 1]) { ".dense()" } else { "" };
                let guard = if *is_written { "write" } else { "read" };
                lines.push(format!(
                    "let {name} = {}.{guard}(){dense};",
                    self.descriptor(array, Use::Peek)
                ));
                views.push((path[path.len() - 1], array.clone(), name));
            }
        }
        for &scalar in survey.scalars.keys() {
            if self.is_invariant(&survey, scalar) {
                let value = self.value(&self.program.reference(scalar));
                let suffix = if self.scope.bindings.contains_key(&scalar) { "_value" } else { "" };
                let name = self.temporary(&format!("{}{suffix}", self.program[scalar].name));
                lines.push(format!("let {name} = {value};"));
                scalars.push((
                    scalar,
                    self.scope.bindings.insert(scalar, Binding::new(name, Form::Value)),
                ));
            }
        }
        let is_nested = !views.is_empty() && !is_last;
        if is_nested {
            self.code.open("");
        }
        lines.into_iter().for_each(|line| self.code.line(line));
        for (whole, array, name) in &views {
            self.scope.views.entry(*whole).or_default().push((array.clone(), name.clone()));
        }
        let outer = std::mem::replace(&mut self.scope.writes_in_loop, survey.written);
        self.bare_loop(looped);
        self.scope.writes_in_loop = outer;
        views
            .iter()
            .for_each(|(whole, ..)| drop(self.scope.views.get_mut(whole).and_then(Vec::pop)));
        for (scalar, outer) in scalars {
            self.scope.bindings.remove(&scalar);
            self.scope.bindings.extend(outer.map(|outer| (scalar, outer)));
        }
        if is_nested {
            self.code.close();
        }
    }

    /// Whether it is contiguous, and its Rust type does not say so.
    fn needs_density_hint(&self, id: VarId) -> bool {
        let Variable { shape, ty, storage, owner, .. } = &self.program[id];
        let is_own = self.scope.procedure.map(Owner::Procedure) == Some(*owner);
        let is_known = is_own && *storage == Storage::Dummy
            || self.is_work_array(id) && (is_own || self.facts.is_module_item(self.program, id));
        matches!(shape, Shape::Explicit(_))
            && is_plain(*ty)
            && *storage != Storage::Alias
            && !is_known
    }

    /// The name for a guard, if the array may have one and has none yet.
    fn view_name(&mut self, survey: &Survey, path: &[VarId], array: &Expr) -> Option<String> {
        let (root, whole) = (path[0], path[path.len() - 1]);
        let is_fixed = |id: &VarId| self.program[*id].indirection == Indirection::Direct;
        let is_viewed = self
            .scope
            .views
            .get(&whole)
            .is_some_and(|views| views.iter().any(|(viewed, _)| viewed == array));
        let may_change = path.iter().any(|id| survey.rebound.contains(id))
            || survey.may_rebind && !is_fixed(&whole);
        if survey.may_launch || is_viewed || may_change || self.is_inline(array) {
            return None;
        }
        // Taking the guard must not fail, since the loop may never use it.
        let is_in_scope = self.scope.bindings.contains_key(&root)
            || self.facts.is_module_item(self.program, root);
        let is_optional =
            self.program[root].attributes.optional && (path.len() > 1 || !is_fixed(&root));
        if !is_in_scope || is_optional || !path[..path.len() - 1].iter().all(is_fixed) {
            return None;
        }
        let is_result =
            self.scope.procedure.is_some_and(|id| self.program[id].result == Some(root));
        let local = self
            .scope
            .bindings
            .get(&whole)
            .filter(|binding| !binding.name.starts_with(|c: char| c.is_ascii_uppercase()));
        // The guard hides the array's own name if it can stand for the array throughout the loop.
        let needs_only_elements =
            survey.whole_uses.get(&whole) == Some(&0) && !self.facts.is_captured(whole);
        Some(match local {
            Some(binding) if is_fixed(&whole) && !is_result && !binding.is_reference => {
                binding.name.clone()
            }
            Some(binding) if !is_result && needs_only_elements => binding.name.clone(),
            Some(binding) => self.temporary(&format!("{}_view", binding.name)),
            None => self.temporary(&self.program[whole].name),
        })
    }

    fn is_invariant(&self, survey: &Survey, id: VarId) -> bool {
        let variable = &self.program[id];
        let is_alias = |&other: &VarId| {
            let Variable { storage, ty, shape, indirection, .. } = &self.program[other];
            let is_beside = matches!((storage, variable.storage), (Storage::Area(one, _), Storage::Area(other, _)) if *one == other);
            other == id
                || is_beside
                || *ty == variable.ty
                    && *shape == Shape::Scalar
                    && (matches!(storage, Storage::Dummy | Storage::Alias)
                        || *indirection == Indirection::Pointer)
        };
        !survey.may_launch
            && !survey.may_write_anything
            && match self.scope.bindings.get(&id) {
                Some(binding) => {
                    binding.form == Form::Object && matches!(variable.storage, Storage::Area(..))
                }
                None => self.facts.is_module_item(self.program, id),
            }
            && self.form(id) == Form::Object
            && !variable.attributes.target
            && !variable.attributes.volatile
            && !survey.written.keys().any(is_alias)
    }

    fn survey(&self, statement: &Stmt) -> Survey {
        let block = std::slice::from_ref(statement);
        let mut survey = Survey::default();
        walk_calls(block, &mut |call| {
            survey.may_launch |= self.may_launch(call);
            survey.may_rebind |= self.may_rebind(call);
            survey.may_write_anything |= !self.program[self.program.interface(&call.callee)].pure;
        });
        walk_statements(block, &mut |statement| self.survey_statement(statement, &mut survey));
        if survey.may_launch {
            return survey;
        }
        walk_expressions(block, &mut |expr, access| self.survey_use(expr, access, &mut survey));
        // The bounds of a counted loop are evaluated once anyway.
        if let StmtKind::Loop(looped) = &statement.kind
            && let LoopControl::Counted(range) = &looped.control
        {
            range.operands(&mut |bound, access| {
                bound.walk(access, &mut |expr, _| {
                    if let ExprKind::Variable(id) = expr.kind {
                        survey.scalars.entry(id).and_modify(|reads| *reads -= 1);
                    }
                })
            });
            survey.scalars.retain(|_, reads| *reads > 0);
        }
        survey
    }

    fn survey_use(&self, expr: &Expr, access: Access, survey: &mut Survey) {
        let is_written = match access {
            Access::Read | Access::Inquire => false,
            Access::Argument(Some(callee), position) => self.program[callee]
                .dummies
                .get(position)
                .is_none_or(|&dummy| self.facts.effects.is_written(dummy)),
            _ => true,
        };
        let mut count_whole = |array: &Expr, change: i32| {
            if let (ExprKind::Variable(id), 1..) = (&array.kind, array.rank) {
                *survey.whole_uses.entry(*id).or_default() += change;
            }
        };
        match &expr.kind {
            ExprKind::Element(array, _) => count_whole(array, -1),
            ExprKind::Intrinsic(Intrinsic::Size | Intrinsic::Lbound | Intrinsic::Ubound, all) => {
                all[0].iter().for_each(|array| count_whole(array, -1))
            }
            _ => count_whole(expr, 1),
        }
        match &expr.kind {
            ExprKind::Element(array, _) if access != Access::Inquire => {
                if let Some(path) = member_path(array) {
                    let entry = survey.arrays.entry(path);
                    entry.or_insert_with(|| ((**array).clone(), false)).1 |= is_written;
                }
            }
            ExprKind::Variable(id) if is_written => *survey.written.entry(*id).or_default() += 1,
            ExprKind::Variable(id) if expr.rank == 0 && is_plain(expr.ty) => {
                *survey.scalars.entry(*id).or_default() += 1
            }
            _ => {}
        }
    }

    fn survey_statement(&self, statement: &Stmt, survey: &mut Survey) {
        match &statement.kind {
            StmtKind::Device(device) => {
                survey.may_launch |= !matches!(**device, DeviceStmt::Atomic { .. })
            }
            StmtKind::Block { variables, .. } => survey.rebound.extend(variables),
            StmtKind::Io(io) => {
                survey.may_write_anything = true;
                if let Format::Namelist(_, members) = &io.format {
                    members.iter().for_each(|&id| *survey.whole_uses.entry(id).or_default() += 1);
                }
            }
            StmtKind::Loop(looped) => {
                if let LoopControl::Counted(range) = &looped.control {
                    *survey.written.entry(range.index).or_default() += 1;
                }
            }
            StmtKind::Assign { target, .. } => {
                survey.may_rebind |= has_descriptors(self.program, target.ty);
                let whole = target
                    .whole()
                    .filter(|&whole| self.program[whole].indirection == Indirection::Allocatable);
                survey.rebound.extend(whole);
            }
            _ => {}
        }
        statement.operands(&mut |operand, access| {
            if access == Access::Rebind {
                survey.rebound.extend(operand.whole());
            }
            // The runtime gives whole-array work on device data to the device.
            let mut note = |expr: &Expr| {
                let is_device =
                    |id: VarId| !matches!(self.program[id].space, Space::Host | Space::Pinned);
                survey.may_launch |= expr.rank > 0
                    && (expr.root().is_some_and(is_device) || expr.whole().is_some_and(is_device));
            };
            note(operand);
            operand.walk(access, &mut |expr, _| {
                if let ExprKind::Intrinsic(intrinsic, arguments) = &expr.kind
                    && intrinsic.class() == IntrinsicClass::Reduction
                {
                    arguments.iter().flatten().for_each(&mut note);
                }
            });
        });
    }
}

/// The variable and the members of `a%b%c`.
fn member_path(array: &Expr) -> Option<Vec<VarId>> {
    match &array.kind {
        ExprKind::Variable(id) => Some(vec![*id]),
        ExprKind::Member(record, member) if record.rank == 0 => {
            let mut path = member_path(record)?;
            path.push(*member);
            Some(path)
        }
        _ => None,
    }
}
