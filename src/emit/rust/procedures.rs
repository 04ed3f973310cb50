//! Functions: their signatures, and what happens on entry and on return.

use itertools::Itertools;

use super::facts::{Convention, is_plain};
use super::printer::{Binding, Form, Printer, Scope};
use super::symbols::Item;
use super::types::has_descriptor;
use crate::analysis::has_descriptors;
use crate::emit::Code;
use crate::ir::*;

impl Printer<'_> {
    pub fn procedure(&mut self, id: ProcId) {
        let (program, procedure) = (self.program, &self.program[id]);
        let mut locals = procedure.locals.clone();
        locals.retain(|local| Some(*local) != procedure.result);
        locals.extend(procedure.result);
        let mut items = locals.clone();
        items.retain(|&local| self.facts.is_module_item(program, local));
        self.scope = Scope::new(None);
        self.items(&items);
        self.code.blank();

        self.scope = Scope::new(Some(id));
        let captures = self.facts.captures(program, id);
        for &dummy in &procedure.dummies {
            let binding = self.dummy_binding(dummy);
            self.adopt(dummy, binding);
        }
        self.bind_locals(&locals);
        for &outer in &captures {
            let binding = self.capture_binding(outer);
            self.adopt(outer, binding);
        }
        self.bind_area_variables(&[&procedure.initialise, &procedure.body]);
        if procedure.declares.is_empty() && procedure.initialise.is_empty() {
            self.declare_late(&locals, &procedure.body, procedure.result);
        }
        let body = self.apart(|this| this.body(id));
        let entry = self.entry(&procedure.dummies, &locals);

        let dummies = procedure
            .dummies
            .iter()
            .map(|&dummy| (dummy, self.parameter_type(dummy)))
            .collect_vec();
        let captures =
            captures.iter().map(|&outer| (outer, self.capture_type(outer))).collect_vec();
        let parameters =
            dummies.iter().chain(&captures).map(|(id, ty)| self.parameter(*id, ty)).join(", ");
        let result = procedure.result.map(|result| format!(" -> {}", self.result_type(result)));
        let name = self.symbols.item(Item::Procedure(id)).1;
        let visibility =
            if procedure.host.is_some() || Some(id) == program.main { "" } else { "pub " };
        self.code.at(procedure.span);
        self.code.comments(&procedure.comments);
        self.code
            .open(format!("{visibility}fn {name}({parameters}){}", result.unwrap_or_default()));
        self.area_views("common::");
        entry.into_iter().for_each(|code| self.code.append(code));
        self.code.blank();
        self.code.append(body);
        self.code.close();
        self.code.blank();
        if self.facts.needs_adapter(id) {
            self.adapter(id);
        }
    }

    fn adopt(&mut self, variable: VarId, binding: Binding) {
        let bound = self.bind(variable, binding.form);
        (bound.is_reference, bound.is_optional) = (binding.is_reference, binding.is_optional);
    }

    /// They are declared first, so their names must be known before any other is chosen.
    pub fn bind_area_variables(&mut self, blocks: &[&Block]) {
        if self.program.areas.is_empty() {
            return;
        }
        for block in blocks {
            walk_expressions(block, &mut |expr, _| {
                if let ExprKind::Variable(id) = expr.kind
                    && matches!(self.program[id].storage, Storage::Area(..))
                    && !self.scope.bindings.contains_key(&id)
                {
                    self.bind_area_variable(id);
                }
            });
        }
    }

    fn body(&mut self, id: ProcId) {
        let procedure = &self.program[id];
        self.code.at(procedure.span);
        if Some(id) == self.program.main {
            if self.program.areas.values().any(|area| !area.initialise.is_empty()) {
                self.import("common");
                self.code.line("common::initialise();");
            }
            self.program.modules.iter().for_each(|(module, _)| self.start_module(module));
        }
        if !procedure.initialise.is_empty() {
            let flag = self.scope.names.claim("DATA");
            self.code.line(format!("static {flag}: FirstCall = FirstCall::new();"));
            self.code.open(format!("if {flag}.is_now()"));
            self.block(&procedure.initialise);
            self.code.close();
        }
        self.procedure_declares(id);
        let (mut statements, mut last_comments) = (&procedure.body[..], None);
        if let Some((last @ Stmt { kind: StmtKind::Return, .. }, rest)) = statements.split_last() {
            (statements, last_comments) = (rest, Some(&last.comments));
        }
        let mut last_value = None;
        if let Some((last @ Stmt { kind: StmtKind::Assign { target, value }, .. }, rest)) =
            statements.split_last()
            && procedure.result.is_some_and(|result| {
                target.kind == ExprKind::Variable(result) && self.scope.late.contains_key(&result)
            })
        {
            (statements, last_value) = (rest, Some((last, value)));
        }
        let must_stop = Some(id) == self.program.main && self.facts.has_finalisers;
        self.block_ending(statements, procedure.result.is_none() && !must_stop, |this| {
            last_comments.into_iter().for_each(|comments| this.code.comments(comments));
            if let Some((statement, value)) = last_value {
                this.code.at(statement.span);
                this.code.comments(&statement.comments);
                let value = this.value(value);
                this.code.line(value);
            } else if let Some(result) = this.result_value() {
                this.code.line(result);
            } else if must_stop {
                this.code.line(format!("{}();", this.builtin("stop")));
            }
        });
    }

    /// What the current function returns.
    pub fn result_value(&mut self) -> Option<String> {
        let result = self.program[self.scope.procedure?].result?;
        let (variable, Binding { name, form, .. }) = (&self.program[result], self.lookup(result)?);
        Some(match variable.ty {
            ty if form == Form::Object && is_plain(ty) => format!("{name}.get()"),
            _ if form != Form::Object || !self.is_boxed(result) => name,
            Type::Character => format!("Str::of(&{name})"),
            _ => format!("{name}.copy()"),
        })
    }

    /// The declarations, each after those that its bounds name.
    pub fn entry(&mut self, dummies: &[VarId], locals: &[VarId]) -> Vec<Code> {
        let mut pending =
            dummies.iter().chain(locals).copied().collect::<rustc_hash::FxHashSet<_>>();
        let mut order = Vec::new();
        for &variable in dummies.iter().chain(locals) {
            self.order_after_bounds(variable, &mut pending, &mut order);
        }
        // Backwards, since a declaration is what uses those before it.
        let declaration = |&id: &VarId| match self.program[id].storage {
            Storage::Dummy => self.apart(|this| this.commented_dummy(id)),
            _ => self.local(id),
        };
        let mut entry = order.iter().rev().map(declaration).collect_vec();
        entry.reverse();
        entry
    }

    fn order_after_bounds(
        &self,
        id: VarId,
        pending: &mut rustc_hash::FxHashSet<VarId>,
        order: &mut Vec<VarId>,
    ) {
        if !pending.remove(&id) {
            return;
        }
        let mut visit = |operand: &Expr, access| {
            operand.walk(access, &mut |expr, _| {
                if let ExprKind::Variable(named) = expr.kind {
                    self.order_after_bounds(named, pending, order);
                }
            });
        };
        self.program[id].operands(&mut visit);
        self.program[id].initial.iter().for_each(|initial| visit(initial, Access::Read));
        order.push(id);
    }

    /// What a dummy is once the function has started.
    fn dummy_binding(&self, id: VarId) -> Binding {
        let variable = &self.program[id];
        let is_optional = variable.attributes.optional;
        let (form, is_reference, is_optional) = match self.facts.convention(self.program, id) {
            Convention::Value if self.form(id) == Form::Value => (Form::Value, false, is_optional),
            Convention::Value => (Form::Object, is_optional, is_optional),
            Convention::Object if self.is_copied(id) => (Form::Object, is_optional, is_optional),
            Convention::Object | Convention::Untyped => (Form::Object, true, is_optional),
            Convention::Descriptor => (Form::Descriptor, true, is_optional),
            Convention::Array => {
                let is_as_passed = variable.shape == Shape::Scalar && !is_optional;
                (Form::Descriptor, is_as_passed, false)
            }
        };
        Binding { name: String::new(), form, is_reference, is_optional }
    }

    fn is_copied(&self, id: VarId) -> bool {
        let variable = &self.program[id];
        variable.attributes.value
            && (self.facts.effects.is_written(id) || variable.ty == Type::Character)
            && !matches!(variable.ty, Type::Procedure(_))
    }

    fn parameter(&self, id: VarId, ty: &str) -> String {
        let prefix = match () {
            _ if !self.scope.used.contains(&id) => "_",
            _ if self.scope.assigned.contains(&id) => "mut ",
            _ => "",
        };
        format!("{prefix}{}: {ty}", self.scope.bindings[&id].name)
    }

    fn commented_dummy(&mut self, id: VarId) {
        let variable = &self.program[id];
        if variable.comments.beside.is_some() && self.apart(|this| this.dummy(id)).is_empty() {
            return self.comments_alone(variable);
        }
        self.code.comments(&variable.comments);
        self.dummy(id);
    }

    /// Gives a dummy its declared bounds and length, and applies `value` and `intent(out)`.
    fn dummy(&mut self, id: VarId) {
        let variable = &self.program[id];
        self.code.at(variable.span);
        let Binding { name, form, is_optional, .. } = self.scope.bindings[&id].clone();
        let convention = self.facts.convention(self.program, id);
        let is_reset =
            variable.attributes.intent == Some(Intent::Out) && self.needs_reset(variable);
        if !is_reset && !self.scope.used.contains(&id) {
            return;
        }
        let rebind = |this: &mut Self, value: String| {
            if is_optional {
                this.code.line(format!("let {name} = {name}.map(|{name}| {value});"));
            } else {
                this.code.line(format!("let {name} = {value};"));
            }
        };
        let length =
            if convention == Convention::Descriptor { None } else { self.length(variable) };
        match convention {
            Convention::Array => self.array_dummy(id, &name, length),
            Convention::Value if form == Form::Object => {
                let (ty, value) = self.stored(id, form, name.clone());
                rebind(
                    self,
                    value.replacen(
                        &ty[..ty.find('<').unwrap_or(0)],
                        &ty.replacen('<', "::<", 1),
                        1,
                    ),
                );
            }
            Convention::Object if self.is_copied(id) => {
                let copy = match (variable.ty, length) {
                    (Type::Character, Some(length)) => format!("Str::padded({length}, {name})"),
                    (Type::Character, None) => format!("Str::of({name})"),
                    _ => format!("{name}.copy()"),
                };
                rebind(self, copy);
            }
            _ => length
                .into_iter()
                .for_each(|length| rebind(self, format!("{name}.with_length({length})"))),
        }
        if is_optional
            && form == Form::Object
            && (convention == Convention::Value || self.is_copied(id))
        {
            let is_wrapped = variable.ty == Type::Character
                || convention == Convention::Value && self.is_boxed(id);
            let borrow = if is_wrapped { "as_deref" } else { "as_ref" };
            self.code.line(format!("let {name} = {name}.{borrow}();"));
        }
        if is_reset {
            let reset = match variable.indirection {
                Indirection::Allocatable if is_optional => {
                    format!("{name}.inspect(|{name}| {name}.reset())")
                }
                Indirection::Allocatable => format!("{name}.reset()"),
                _ => {
                    format!("{}({})", self.builtin("reset"), self.data(&self.program.reference(id)))
                }
            };
            self.scope.used.insert(id);
            self.code.line(format!("{reset};"));
        }
    }

    fn needs_reset(&self, variable: &Variable) -> bool {
        match variable.indirection {
            Indirection::Allocatable => true,
            Indirection::Pointer => false,
            Indirection::Direct => {
                has_descriptors(self.program, variable.ty)
                    || self.has_finaliser(variable.ty)
                    || self.has_defaults(variable.ty)
            }
        }
    }

    fn has_defaults(&self, ty: Type) -> bool {
        let Type::Derived(id) = ty else { return false };
        self.program[id].members.iter().map(|&member| &self.program[member]).any(|member| {
            member.initial.is_some()
                || member.indirection == Indirection::Direct && self.has_defaults(member.ty)
        })
    }

    fn array_dummy(&mut self, id: VarId, name: &str, length: Option<String>) {
        let variable = &self.program[id];
        let mut actual = name.to_owned();
        if variable.attributes.optional {
            actual = format!("{}({name})", self.builtin("optional"));
        }
        let view = match &variable.shape {
            Shape::Explicit(bounds) => {
                if let Some(length) = length {
                    self.code.line(format!("let {name} = {actual}.with_length({length});"));
                    actual = name.to_owned();
                }
                let method = if self.facts.effects.is_written(id) { "shape_mut" } else { "shape" };
                let bounds = self.opened_if_old(id, bounds.clone());
                format!("{actual}.{method}({})", self.bounds(&bounds))
            }
            Shape::Assumed(lower) => format!("{actual}.rebase({})", self.subscripts(lower)),
            Shape::Scalar if variable.attributes.optional => {
                format!("{actual}.rebase::<i32, 0>([])")
            }
            Shape::AnyRank => {
                format!("{actual}.place().any_rank::<{}>()", self.element_type(variable.ty))
            }
            _ => return,
        };
        self.code.line(format!("let {name} = {view};"));
    }

    /// Before `a(*)` there was `a(1)`, in code that never uses the array as a whole.
    pub fn opened_if_old(&self, id: VarId, mut bounds: Vec<Bounds>) -> Vec<Bounds> {
        if let Some(last) = bounds.last_mut() {
            last.upper
                .take_if(|upper| upper.kind == ExprKind::Integer(1) && !self.is_used_whole(id));
        }
        bounds
    }

    fn is_used_whole(&self, id: VarId) -> bool {
        let Some(procedure) = self.scope.procedure else { return true };
        let mut whole_uses = 0;
        walk_expressions(&self.program[procedure].body, &mut |expr, access| match &expr.kind {
            ExprKind::Variable(used) if *used == id => {
                let is_sequence = matches!(access, Access::Argument(Some(callee), position)
                if self.program[callee].dummies.get(position).is_none_or(|&dummy| {
                    matches!(self.program[dummy].shape, Shape::Explicit(_) | Shape::Scalar)
                }));
                whole_uses += i32::from(!is_sequence && access != Access::Rebind);
            }
            ExprKind::Element(array, _) if array.kind == ExprKind::Variable(id) => whole_uses -= 1,
            _ => {}
        });
        whole_uses > 0
    }

    /// How an internal procedure receives a variable of its host.
    pub fn capture_binding(&self, outer: VarId) -> Binding {
        let variable = &self.program[outer];
        let mut binding = match variable.storage {
            Storage::Dummy => self.dummy_binding(outer),
            _ => Binding::new(String::new(), self.form(outer)),
        };
        binding.is_reference = binding.form != Form::Value;
        binding
    }

    fn capture_type(&mut self, outer: VarId) -> String {
        let (variable, binding) = (&self.program[outer], self.capture_binding(outer));
        let ty = match binding.form {
            Form::Value => self.value_type(variable.ty),
            _ if has_descriptor(variable) => format!("&{}", self.descriptor_type(variable)),
            _ => format!("&{}", self.object_type(variable.ty)),
        };
        if binding.is_optional { format!("Option<{ty}>") } else { ty }
    }
}
