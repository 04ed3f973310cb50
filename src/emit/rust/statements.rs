//! Statements, other than loops, allocation and I/O.

use itertools::Itertools;

use super::designators::{Use, from_one, without_colons};
use super::expressions::{Binds, is_untyped};
use super::facts::is_plain;
use super::printer::{Binding, Form, Printer};
use crate::ir::*;

impl Printer<'_> {
    /// Statements, inside braces that the caller has opened.
    pub fn block(&mut self, block: &[Stmt]) {
        self.inline(block, true);
    }

    /// Statements without braces of their own. `is_last` says that the enclosing block ends too.
    pub fn inline(&mut self, block: &[Stmt], is_last: bool) {
        self.block_ending(block, is_last, |_| {});
    }

    /// Prints in a scope that ends afterwards, which the last statement of a block has already.
    pub fn braced(&mut self, is_last: bool, print: impl FnOnce(&mut Self)) {
        if is_last {
            return print(self);
        }
        self.code.open("");
        print(self);
        self.code.close();
    }

    /// `block`, with more to print while the variables that it declares are in scope.
    pub fn block_ending(&mut self, block: &[Stmt], is_closed: bool, end: impl FnOnce(&mut Self)) {
        let outer = self.scope.definitions.len();
        self.statements(block, is_closed);
        end(self);
        for (variable, line) in self.scope.definitions.split_off(outer) {
            self.scope.late.insert(variable, false);
            if self.scope.assigned.remove(&variable) {
                self.code.replace(line, "let ", "let mut ");
            }
        }
    }

    fn statements(&mut self, block: &[Stmt], is_closed: bool) {
        for (position, statement) in block.iter().enumerate() {
            let temporaries = self.scope.temporaries.len();
            self.code.at(statement.span);
            self.code.comments(&statement.comments);
            self.statement(statement, is_closed && position + 1 == block.len());
            self.code.end_comments();
            for name in self.scope.temporaries.split_off(temporaries) {
                self.scope.names.release(&name);
            }
        }
    }

    fn statement(&mut self, statement: &Stmt, is_last: bool) {
        match &statement.kind {
            StmtKind::Nothing => {}
            StmtKind::Assign { target, value } => self.assignment(target, value),
            StmtKind::PointerAssign { pointer, bounds, target } => {
                let receiver = self.rebindable(pointer);
                let call = self.pointing(pointer.ty, bounds, target);
                self.code.line(format!("{receiver}.{call};"));
            }
            StmtKind::Call(call) => {
                let call = self.call(call);
                self.code.line(if call.ends_with('}') { call } else { call + ";" });
            }
            StmtKind::IntrinsicCall(intrinsic, arguments) => {
                self.intrinsic_call(*intrinsic, arguments)
            }
            StmtKind::If { arms, otherwise } => {
                let arms = arms
                    .iter()
                    .map(|(condition, body)| (self.condition(condition), body))
                    .collect_vec();
                self.choice(arms, otherwise);
            }
            StmtKind::Select { selector, cases, default } => self.select(selector, cases, default),
            StmtKind::SelectType { selector, arms } => self.select_type(selector, arms),
            StmtKind::Loop(_) => self.guarded_loop(statement, is_last),
            StmtKind::Block { label: None, variables, body }
                if is_last || self.can_linger(variables) =>
            {
                self.scoped(variables, body, is_last)
            }
            StmtKind::Block { label, variables, body } => {
                let header = self.code.position();
                self.code.open("");
                self.jump_target(*label, false, header, |this| this.scoped(variables, body, true));
                self.code.close();
            }
            StmtKind::Associate { aliases, body } => {
                self.braced(is_last, |this| this.associate(aliases, body))
            }
            StmtKind::Exit(label) => self.jump("break", *label),
            StmtKind::Cycle(label) => self.jump("continue", *label),
            StmtKind::Return => {
                let result = self.result_value().map(|result| format!(" {result}"));
                self.code.line(format!("return{};", result.unwrap_or_default()));
            }
            StmtKind::Stop { code, error } => self.stop(code.as_ref(), *error),
            StmtKind::Allocate(allocate) => self.allocate(allocate),
            StmtKind::Deallocate { objects, status, message } => {
                self.deallocate(objects, status, message)
            }
            StmtKind::Io(io) => self.io(io),
            StmtKind::Device(device) => self.device_statement(device, is_last),
            StmtKind::Goto(_)
            | StmtKind::Label(_)
            | StmtKind::Where(_)
            | StmtKind::Forall { .. } => {
                self.code.line(self.unprintable("a statement that is not in normal form") + ";");
            }
        }
    }

    /// A value that a brace follows.
    pub fn condition(&mut self, expr: &Expr) -> String {
        self.term(expr, true).text
    }

    /// Whether these need no braces around their scope: they hold nothing, and hide nothing.
    fn can_linger(&self, variables: &[VarId]) -> bool {
        variables.iter().all(|&id| {
            let name = self.local_name(id);
            self.program[id].attributes.temporary
                && self.form(id) == Form::Value
                && self.module.is_none_or(|module| !self.symbols.declares(module, &name))
        })
    }

    fn scoped(&mut self, variables: &[VarId], body: &[Stmt], is_closed: bool) {
        self.bind_locals(variables);
        self.declare_late(variables, body, None);
        let body = self.apart(|this| this.inline(body, is_closed));
        self.entry(&[], variables).into_iter().for_each(|code| self.code.append(code));
        self.code.append(body);
        variables.iter().for_each(|&variable| self.unbind(variable));
    }

    /// Stores a Rust expression, of the type that `value` gives, in a scalar designator.
    pub fn assign_value(&mut self, target: &Expr, value: &str) {
        let line = match &target.kind {
            _ if target.ty == Type::Character => {
                format!("{}.set(&{value});", self.object(target, Use::Write))
            }
            _ if !is_plain(target.ty) => {
                format!("{}.assign(&{value});", self.object(target, Use::Write))
            }
            _ if !self.is_in_memory(target) => format!("{} = {value};", self.assignable(target)),
            ExprKind::Element(array, indices) => {
                format!(
                    "{}.set({}, {value});",
                    self.indexable(array, Use::Write),
                    self.subscripts(indices)
                )
            }
            _ => format!("{}.set({value});", self.object(target, Use::Write)),
        };
        self.code.line(line);
    }

    /// A plain variable or a part of one, on the left of `=`.
    fn assignable(&mut self, target: &Expr) -> String {
        self.scope.assigned.extend(target.root());
        match self.whole_binding(target) {
            Some(Binding { name, is_optional: true, .. }) => format!("*{name}.as_mut().given()"),
            _ => self.value(target),
        }
    }

    /// The assignment that declares a scalar.
    fn definition(&mut self, variable: VarId, value: &Expr) {
        let is_default = matches!(value.ty, Type::INTEGER | Type::Real(8));
        let ty = if is_untyped(value) && !is_default {
            format!(": {}", self.value_type(value.ty))
        } else {
            String::new()
        };
        let value = self.value(value);
        self.scope.late.insert(variable, true);
        self.scope.definitions.push((variable, self.code.position()));
        self.code.line(format!("let {}{ty} = {value};", self.scope.bindings[&variable].name));
    }

    fn assignment(&mut self, target: &Expr, value: &Expr) {
        if let ExprKind::Variable(variable) = target.kind
            && self.scope.late.get(&variable) == Some(&false)
        {
            return self.definition(variable, value);
        }
        let whole = target.whole().map(|whole| &self.program[whole]);
        if let Some(variable) = whole.filter(|whole| whole.indirection == Indirection::Allocatable)
            && (target.rank == value.rank)
        {
            let receiver = self.rebindable(target);
            let call = self.reassignment(variable, value);
            self.code.line(format!("{receiver}.{call};"));
            return self.after_reallocation(target);
        }
        if target.rank > 0 {
            let call = match value.rank {
                0 if is_plain(target.ty) && !self.is_on_device(value) => {
                    format!("fill({})", self.value(value))
                }
                _ => format!("assign({})", self.readable_data(without_colons(value))),
            };
            let array = self.descriptor(without_colons(target), Use::Write);
            return self.code.line(format!("{array}.{call};"));
        }
        if !is_plain(target.ty) {
            let (method, mut source) = match target.ty {
                Type::Character => ("set", self.text_argument(value)),
                _ => ("assign", self.reference(value)),
            };
            if self.is_held_by_address(target) && self.may_move_data(value) {
                let name = self.temporary("value");
                let copy = self.copy(value);
                self.code.line(format!("let {name} = {copy};"));
                source = format!("&{name}");
            }
            let target = self.object(target, Use::Write);
            return self.code.line(format!("{target}.{method}({source});"));
        }
        if let ExprKind::Binary(op, left, right) = &value.kind
            && let Some(symbol) = compound_symbol(*op, target.ty)
            && (**left == *target
                || **right == *target && matches!(op, BinaryOp::Add | BinaryOp::Multiply))
            && !self.is_in_memory(target)
        {
            let other = if **left == *target { right } else { left };
            let (target, other) = (self.assignable(target), self.value(other));
            return self.code.line(format!("{target} {symbol}= {other};"));
        }
        if let Some((extreme, next)) = self.running_extreme(target, value) {
            let line = if self.is_in_memory(target) {
                let target = self.object(target, Use::Write);
                format!("{target}.keep_{extreme}({});", self.value(next))
            } else {
                let call = self.apply(&format!("running_{extreme}"), &[target, next]).text;
                format!("{} = {call};", self.assignable(target))
            };
            return self.code.line(line);
        }
        let mut text = self.value(value);
        let receiver = if let ExprKind::Element(array, _) = &target.kind { array } else { target };
        if self.is_held_by_address(receiver) && self.may_move_data(value) {
            let name = self.temporary("value");
            self.code.line(format!("let {name} = {text};"));
            text = name;
        }
        self.assign_value(target, &text);
    }

    /// The name and the other argument of `x = max(x, next)`, if that is how a loop finds its
    /// greatest or least real.
    fn running_extreme<'e>(
        &self,
        target: &Expr,
        value: &'e Expr,
    ) -> Option<(&'static str, &'e Expr)> {
        let (ExprKind::Variable(id), Type::Real(_)) = (&target.kind, target.ty) else {
            return None;
        };
        let ExprKind::Intrinsic(extreme @ (Intrinsic::Max | Intrinsic::Min), arguments) =
            &value.kind
        else {
            return None;
        };
        let (first, second) = arguments.iter().flatten().collect_tuple()?;
        let next =
            if first == target { second } else { Some(first).filter(|_| second == target)? };
        (self.scope.writes_in_loop.get(id) == Some(&1) && !self.may_move_data(next))
            .then_some((extreme.name(), next))
    }

    fn is_on_device(&self, expr: &Expr) -> bool {
        expr.root().is_some_and(|root| self.program[root].space != Space::Host)
    }

    /// Whether it lies in storage that a call could free or move to a device.
    fn is_held_by_address(&self, designator: &Expr) -> bool {
        std::iter::successors(designator.parent(), |part| part.parent())
            .any(|whole| self.is_descriptor(whole))
    }

    /// Whether evaluating it may invalidate a reference to an element.
    fn may_move_data(&self, expr: &Expr) -> bool {
        let mut found = false;
        expr.walk(Access::Read, &mut |expr, _| {
            if let ExprKind::Call(call) = &expr.kind {
                found |= self.may_launch(call) || self.may_rebind(call);
            }
        });
        found
    }

    /// The method that assigns to a whole allocatable.
    fn reassignment(&mut self, variable: &Variable, value: &Expr) -> String {
        let is_rebased = matches!(value.kind, ExprKind::Call(_)) || self.is_projection(value);
        let data = match (variable.ty, value.ty) {
            (Type::Derived(_), Type::Class(_)) => {
                self.descriptor_as(value, variable.ty, Use::Read).borrowed()
            }
            _ if value.rank > 0 && is_rebased && !self.has_unit_bounds(value) => {
                format!("&{}", from_one(self.descriptor(value, Use::Read).text, value.rank))
            }
            _ => self.readable_data(value),
        };
        match self.length(variable) {
            Some(length) => format!("reassign_padded({length}, {data})"),
            None => format!("reassign({data})"),
        }
    }

    fn has_unit_bounds(&self, value: &Expr) -> bool {
        let ExprKind::Call(call) = &value.kind else { return false };
        let result = self.program[self.program.interface(&call.callee)].result;
        matches!(result.map(|result| &self.program[result].shape), Some(Shape::Explicit(bounds))
            if bounds.iter().all(|bounds| self.program.constant_integer(&bounds.lower) == Some(1)))
    }

    /// The method that aims a pointer of type `ty`.
    fn pointing(&mut self, ty: Type, bounds: &[Bounds], target: &Expr) -> String {
        let data = match (ty, target.ty) {
            _ if target.kind == ExprKind::Null => return "nullify()".to_owned(),
            (Type::Procedure(_), _) => self.procedure_value(target).borrowed(),
            (Type::Derived(_), Type::Class(_)) => {
                self.descriptor_as(target, ty, Use::Peek).borrowed()
            }
            _ if target.rank > 0 && self.is_projection(target) => {
                format!("&{}", from_one(self.descriptor(target, Use::Peek).text, target.rank))
            }
            _ => self.data(target),
        };
        match bounds.first() {
            None => format!("point_at({data})"),
            Some(Bounds { upper: Some(_), .. }) => {
                format!("remap({}, {data})", self.bounds(bounds))
            }
            Some(_) => {
                let lower = bounds.iter().map(|bounds| bounds.lower.clone()).collect_vec();
                format!("point_from({}, {data})", self.subscripts(&lower))
            }
        }
    }

    /// A structure constructor.
    pub fn structure(&mut self, ty: Type, values: &[Option<Expr>]) -> String {
        let (Type::Derived(id) | Type::Class(Some(id))) = ty else {
            return self.unprintable("a constructor");
        };
        let (name, members) = (self.element_type(ty), &self.program[id].members);
        let is_simple = |(&member, value): (&VarId, &Option<Expr>)| {
            value.is_some()
                && is_plain(self.program[member].ty)
                && !super::types::has_descriptor(&self.program[member])
        };
        if !members.is_empty()
            && members.len() == values.len()
            && members.iter().zip(values).all(is_simple)
        {
            if self.is_dim3(id) {
                let extents = values.iter().flatten().map(|value| self.value(value)).join(", ");
                return format!("{name}::of({extents})");
            }
            let field = |(&member, value): (&VarId, &Expr)| {
                format!("{}: Var::new({})", self.symbols.member(member), self.value(value))
            };
            return format!(
                "{name} {{ {} }}",
                members.iter().zip(values.iter().flatten()).map(field).join(", ")
            );
        }
        let record = self.temporary("new");
        let mut stores = Vec::new();
        for (&member, value) in members.iter().zip(values) {
            let (variable, Some(value)) = (&self.program[member], value) else { continue };
            let call = match variable.indirection {
                _ if value.kind == ExprKind::Null
                    && variable.initial.as_ref().is_none_or(|own| own.kind == value.kind) =>
                {
                    continue;
                }
                Indirection::Pointer => self.pointing(variable.ty, &[], value),
                Indirection::Allocatable => {
                    self.reassignment(variable, value).replacen("reassign(", "adopt(", 1)
                }
                Indirection::Direct if variable.shape != Shape::Scalar => {
                    format!("hold({})", self.readable_data(value))
                }
                Indirection::Direct if is_plain(variable.ty) => {
                    format!("set({})", self.value(value))
                }
                Indirection::Direct if variable.ty == Type::Character => {
                    format!("set({})", self.text_argument(value))
                }
                Indirection::Direct => format!("assign({})", self.reference(value)),
            };
            stores.push(format!("{record}.{}.{call};", self.symbols.member(member)));
        }
        self.scope.temporaries.retain(|temporary| *temporary != record);
        self.scope.names.release(&record);
        if stores.is_empty() {
            format!("{name}::new()")
        } else {
            format!("{name}::build(|{record}| {{ {} }})", stores.join(" "))
        }
    }

    fn choice(&mut self, arms: Vec<(String, &Block)>, otherwise: &Block) {
        if arms.is_empty() {
            return self.inline(otherwise, false);
        }
        for (position, (condition, body)) in arms.into_iter().enumerate() {
            if position == 0 {
                self.code.open(format!("if {condition}"));
            } else {
                body.first().into_iter().for_each(|first| self.code.at(first.span));
                self.code.reopen(format!("else if {condition}"));
            }
            self.block(body);
        }
        if !otherwise.is_empty() {
            self.code.reopen("else");
            self.block(otherwise);
        }
        self.code.close();
    }

    fn select(&mut self, selector: &Expr, cases: &[(Vec<CaseValue>, Block)], default: &Block) {
        if let Type::Integer(_) = selector.ty {
            return self.select_integer(selector, cases, default);
        }
        let is_named =
            selector.ty == Type::Character && matches!(selector.kind, ExprKind::Variable(_));
        let mut name = String::new();
        if !is_named {
            let value = self.typed(selector);
            name = self.temporary("selector");
            self.code.line(format!("let {name} = {value};"));
        }
        let mut test = |value: &Expr, symbol: &str| match selector.ty {
            _ if is_named => self.text_comparison(selector, symbol, value).text,
            Type::Character => format!("{name} {symbol} {}", self.text_argument(value)),
            _ if value.kind == ExprKind::Logical(true) => name.clone(),
            _ if value.kind == ExprKind::Logical(false) => format!("!{name}"),
            _ => format!("{name} {symbol} {}", self.term(value, false).within(Binds::Sum)),
        };
        let mut case = |value: &CaseValue| match value {
            CaseValue::One(value) => test(value, "=="),
            CaseValue::Between(low, high) => [(low, ">="), (high, "<=")]
                .iter()
                .filter_map(|(bound, symbol)| Some(test(bound.as_ref()?, symbol)))
                .join(" && "),
        };
        let arms = cases
            .iter()
            .map(|(values, body)| (values.iter().map(&mut case).join(" || "), body))
            .collect();
        self.choice(arms, default);
    }

    fn select_integer(
        &mut self,
        selector: &Expr,
        cases: &[(Vec<CaseValue>, Block)],
        default: &Block,
    ) {
        let header = format!("match {}", self.condition(selector));
        self.code.open(header);
        for (values, body) in cases {
            let pattern = |value: &CaseValue| match value {
                CaseValue::One(value) => Some(self.pattern(value, selector.ty)),
                CaseValue::Between(Some(low), Some(high))
                    if self.constant(low) > self.constant(high) =>
                {
                    None
                }
                CaseValue::Between(low, high) => {
                    let low =
                        low.as_ref().map(|low| self.pattern(low, selector.ty)).unwrap_or_default();
                    let high =
                        high.as_ref().map(|high| format!("={}", self.pattern(high, selector.ty)));
                    Some(format!("{low}..{}", high.unwrap_or_default()))
                }
            };
            let patterns = values.iter().filter_map(pattern).join(" | ");
            self.match_arm(if patterns.is_empty() { "_ if false" } else { &patterns }, body);
        }
        self.match_arm("_", default);
        self.code.close();
    }

    fn pattern(&mut self, value: &Expr, ty: Type) -> String {
        let is_named = value.ty == ty
            && self.whole_binding(value).is_some_and(|binding| binding.form == Form::Value);
        if is_named { self.value(value) } else { self.constant(value).to_string() }
    }

    fn match_arm(&mut self, pattern: &str, body: &Block) {
        if body.is_empty() {
            return self.code.line(format!("{pattern} => {{}}"));
        }
        self.code.open(format!("{pattern} =>"));
        self.block(body);
        self.code.close();
    }

    fn select_type(&mut self, selector: &Expr, arms: &[TypeArm]) {
        let (name, value) = (self.temporary("selector"), self.alias_descriptor(selector));
        self.code.line(format!("let {name} = {value};"));
        for (position, TypeArm { guard, alias, body }) in arms.iter().enumerate() {
            let test = match *guard {
                TypeGuard::Is(ty) => format!("if {name}.is::<{}>()", self.element_type(ty)),
                TypeGuard::Extends(ty) => {
                    format!("if {name}.extends::<{}>()", self.element_type(ty))
                }
                TypeGuard::Default => String::new(),
            };
            if position == 0 {
                self.code.open(test)
            } else {
                self.code.reopen(format!("else {test}").trim_end())
            }
            let bound = self.bind(*alias, Form::Descriptor).name.clone();
            let body = self.apart(|this| this.block(body));
            if self.scope.used.contains(alias) {
                let ty = self.element_type(self.program[*alias].ty);
                self.code.line(format!("let {bound} = {name}.cast::<{ty}>();"));
            }
            self.code.append(body);
            self.unbind(*alias);
            if *guard == TypeGuard::Default {
                break;
            }
        }
        if !arms.is_empty() {
            self.code.close();
        }
    }

    /// A descriptor of its own, which stays valid whatever the body does.
    fn alias_descriptor(&mut self, target: &Expr) -> String {
        let path = self.lasting_descriptor(target, Use::Peek);
        match target.kind {
            ExprKind::ArrayConstructor(..) | ExprKind::Intrinsic(..) if target.rank > 0 => {
                path.text
            }
            _ if !target.is_designator() && !self.is_descriptor(target) => format!("{path}.copy()"),
            _ if target.rank > 0 && (self.is_projection(target) || !target.is_designator()) => {
                from_one(format!("{path}.alias()"), target.rank)
            }
            _ => format!("{path}.alias()"),
        }
    }

    fn associate(&mut self, aliases: &[(VarId, Expr)], body: &[Stmt]) {
        let mut declarations = Vec::new();
        for (alias, target) in aliases {
            let is_direct = std::iter::successors(Some(target), |part| part.parent())
                .all(|part| !self.is_descriptor(part));
            let is_value = is_plain(target.ty)
                && target.rank == 0
                && !(target.is_designator() && self.is_in_memory(target));
            let (form, is_reference, value) = match () {
                _ if is_value && self.facts.needs_cell(*alias) => {
                    (Form::Object, false, self.object(target, Use::Read).text)
                }
                _ if is_value => (Form::Value, false, self.typed(target)),
                _ if !target.is_designator() && !self.is_descriptor(target) => {
                    (Form::Object, false, self.copy(target))
                }
                _ if !is_direct => (Form::Descriptor, false, self.alias_descriptor(target)),
                _ => {
                    let ty = self.object_type(target.ty);
                    (
                        Form::Object,
                        true,
                        format!("{}: &{ty}", self.object(target, Use::Write).borrowed()),
                    )
                }
            };
            declarations.push((*alias, form, is_reference, value));
        }
        for (alias, form, is_reference, _) in &declarations {
            self.bind(*alias, *form).is_reference = *is_reference;
        }
        let body = self.apart(|this| this.block(body));
        for (alias, _, is_reference, value) in declarations {
            let unused = if self.scope.used.contains(&alias) { "" } else { "_" };
            let mutable = if self.scope.assigned.contains(&alias) { "mut " } else { "" };
            let name = &self.scope.bindings[&alias].name;
            let (value, ty) = match value.rsplit_once(": ") {
                Some((value, ty)) if is_reference => (value, format!(": {ty}")),
                _ => (value.as_str(), String::new()),
            };
            self.code.line(format!("let {mutable}{unused}{name}{ty} = {value};"));
            self.unbind(alias);
        }
        self.code.append(body);
    }

    fn stop(&mut self, code: Option<&Expr>, is_error: bool) {
        let (suffix, argument) = match code {
            Some(message) if message.ty == Type::Character => {
                ("_with_message", self.reference(message))
            }
            Some(code) => ("_with_code", self.integer_as(code, Type::INTEGER)),
            None => ("", String::new()),
        };
        let function =
            self.builtin(&format!("{}stop{suffix}", if is_error { "error_" } else { "" }));
        self.code.line(format!("{function}({argument});"));
    }
}

fn compound_symbol(op: BinaryOp, ty: Type) -> Option<&'static str> {
    match op {
        BinaryOp::Add => Some("+"),
        BinaryOp::Subtract => Some("-"),
        BinaryOp::Multiply => Some("*"),
        BinaryOp::Divide if !matches!(ty, Type::Complex(_)) => Some("/"),
        _ => None,
    }
}
