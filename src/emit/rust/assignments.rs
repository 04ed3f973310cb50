//! Assignments, pointer assignments and structure constructors.

use itertools::Itertools;

use super::designators::{Use, from_one, without_colons};
use super::expressions::is_untyped;
use super::facts::is_plain;
use super::printer::{Binding, Printer};
use crate::ir::*;

impl Printer<'_> {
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

    pub fn assignment(&mut self, target: &Expr, value: &Expr) {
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
    pub fn pointing(&mut self, ty: Type, bounds: &[Bounds], target: &Expr) -> String {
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
