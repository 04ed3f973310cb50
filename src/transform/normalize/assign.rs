//! Assignment, and calls of elemental subroutines.

use super::Lowerer;
use super::steps::{Axis, Order};
use super::value::has_vector_subscript;
use crate::ir::*;

/// The host assigns a list of at most this many scalars one by one, or half as many literals.
const LONGEST_UNROLLED: usize = 8;

impl Lowerer<'_> {
    pub(super) fn assign(&mut self, mut target: Expr, mut value: Expr) {
        if let (ExprKind::Value(inner), 0) = (&mut value.kind, target.rank) {
            value = inner.take();
        }
        if target.rank == 0
            && self.needs_loops(&value)
            && self.is_own_scalar(&target)
            && !self.reads(&value, &target)
        {
            return self.compute(&target, value);
        }
        let is_whole = !self.on_device
            && !has_vector_subscript(&target)
            && self.is_direct(&value)
            && !self.is_short_list(&target, &value);
        if target.rank == 0 || is_whole {
            self.value(&mut value);
            self.operands(&mut target);
            return self.emit(StmtKind::Assign { target, value });
        }
        self.assign_elements(target, value, None);
    }

    /// Whether no other thread can see a variable while it holds a partial result.
    fn is_own_scalar(&self, target: &Expr) -> bool {
        let ExprKind::Variable(variable) = target.kind else { return false };
        let Variable { storage, space, indirection, .. } = &self.program[variable];
        (*storage, *space, *indirection) == (Storage::Local, Space::Host, Indirection::Direct)
    }

    fn is_short_list(&self, target: &Expr, value: &Expr) -> bool {
        let ExprKind::ArrayConstructor(items, None) = &value.kind else { return false };
        let all = |test: fn(&Expr) -> bool| {
            items.iter().all(|item| matches!(item, ListItem::Value(item) if test(item)))
        };
        let is_table = all(|item| matches!(item.kind, ExprKind::Integer(_) | ExprKind::Real(_)));
        items.len() <= if is_table { LONGEST_UNROLLED / 2 } else { LONGEST_UNROLLED }
            && all(|item| item.rank == 0)
            && value.ty == target.ty
            && value.ty != Type::Character
            && !self.reallocates(target)
            && !self.reads(value, target)
    }

    /// Compute regions and CUDA Fortran kernels never reallocate.
    fn reallocates(&self, target: &Expr) -> bool {
        let is_allocatable = target
            .whole()
            .is_some_and(|whole| self.program[whole].indirection == Indirection::Allocatable);
        is_allocatable
            && !self.in_region
            && !matches!(self.program[self.procedure].target, Target::Global | Target::Device)
    }

    /// Assigns the elements that a prepared mask selects, or all.
    pub(super) fn assign_elements(
        &mut self,
        mut target: Expr,
        mut value: Expr,
        mask: Option<&Expr>,
    ) {
        let reallocates = mask.is_none() && value.rank > 0 && self.reallocates(&target);
        let is_deferred = |whole: VarId| {
            self.program[whole].length == Some(Length::Deferred)
                || matches!(self.program[whole].ty, Type::Class(_))
        };
        if reallocates && target.whole().is_some_and(is_deferred) {
            if self.on_device {
                return self.unsupported(
                    "assignment to an array of deferred length or type in device code",
                );
            }
            self.value(&mut value);
            self.operands(&mut target);
            return self.emit(StmtKind::Assign { target, value });
        }
        let targets = [target.clone()];
        self.prepare_subscripts(&mut target, &targets);
        if mask.is_none() && self.fills_target(&target, &value) {
            return self.fill_target(target, value, reallocates);
        }
        let is_computed = value.rank > 0
            && !self.is_streamed(&value)
            && (!self.is_direct(&value) || self.is_short_list(&target, &value));
        if is_computed && mask.is_none() && !reallocates && self.can_compute_into(&target, &value) {
            return self.compute(&target, value);
        }
        self.prepare(&mut value, &targets);
        let keeps_shape = !reallocates || self.streams_whole(&value, &target);
        if self.conflicts(&value, &target, true) || !keeps_shape && self.reads(&value, &target) {
            let axes = match value.bounds_model().filter(|_| reallocates) {
                Some(model) => self.own_axes(model),
                None => self.extents(&value).into_iter().map(Axis::of_extent).collect(),
            };
            let temporary = self.array_temporary("values", &value, axes);
            self.store(&temporary, &value, mask);
            return match mask {
                Some(_) => self.store(&target, &temporary, mask),
                None => self.assign(target, temporary),
            };
        }
        if !keeps_shape {
            self.conform(&target, &value);
        }
        self.store(&target, &value, mask);
    }

    /// Reallocates the target unless it has the shape of the value.
    pub(super) fn conform(&mut self, target: &Expr, value: &Expr) {
        let mut arguments = vec![target.clone()];
        arguments.extend(self.extents(value).into_iter().map(Expr::unclamped));
        if let Some(model) = value.bounds_model() {
            let lower: Vec<_> = self.own_axes(model).into_iter().map(|axis| axis.first).collect();
            if lower.iter().any(|lower| self.program.constant_integer(lower) != Some(1)) {
                arguments.extend(lower);
            }
        }
        self.lower(StmtKind::IntrinsicCall(
            Intrinsic::Conform,
            arguments.into_iter().map(Some).collect(),
        ));
    }

    fn can_compute_into(&self, target: &Expr, value: &Expr) -> bool {
        !matches!(value.kind, ExprKind::Call(_))
            && target.ty == value.ty
            && target.ty != Type::Character
            && !self.reads(value, target)
    }

    /// Whether the target is an elemental operand of the value, which then has its shape.
    fn streams_whole(&self, value: &Expr, target: &Expr) -> bool {
        let mut found = value == target;
        if self.program.is_elemental(value) {
            value.operands(Access::Read, &mut |operand, _| {
                found = found || self.streams_whole(operand, target)
            });
        }
        found
    }

    pub(super) fn is_elemental_call(&self, call: &Call) -> bool {
        self.program[self.program.interface(&call.callee)].elemental
            && call.arguments.iter().flatten().any(|argument| argument.rank > 0)
    }

    /// The arguments that an elemental subroutine may change.
    pub(super) fn outputs(&self, call: &Call) -> Vec<Expr> {
        let dummies = &self.program[self.program.interface(&call.callee)].dummies;
        let is_output = |dummy: VarId| {
            matches!(self.program[dummy].attributes.intent, Some(Intent::Out | Intent::InOut))
        };
        dummies
            .iter()
            .zip(&call.arguments)
            .filter(|(dummy, _)| is_output(**dummy))
            .filter_map(|(_, actual)| actual.clone())
            .collect()
    }

    pub(super) fn elemental_call(&mut self, mut call: Call, mask: Option<&Expr>) {
        let outputs = self.outputs(&call);
        let mut arrays = Vec::new();
        call.operands_mut(&mut |argument, _| {
            if argument.is_designator() && (argument.rank == 0 || outputs.contains(argument)) {
                self.prepare_subscripts(argument, &outputs);
            } else {
                self.prepare(argument, &outputs);
                if outputs.iter().any(|output| self.conflicts(argument, output, true)) {
                    *argument = self.temporary_of(argument.take());
                }
            }
            arrays.extend((argument.rank > 0).then(|| argument.clone()));
        });
        let Some(first) = arrays.iter().min_by_key(|array| self.may_be_absent(array)) else {
            return;
        };
        let axes = self.axes(first);
        let order = if self.program[self.program.interface(&call.callee)].pure {
            Order::Independent
        } else {
            Order::Sequential
        };
        self.nest(&axes, order, |this, at| {
            let condition = mask.map(|mask| this.element(mask, at));
            call.operands_mut(&mut |argument, _| *argument = this.element(argument, at));
            this.guarded(condition, |this| this.lower(StmtKind::Call(call)));
        });
    }

    /// An array that may be absent or unallocated, and that a statement passes to an optional dummy of an elemental procedure.
    pub(super) fn doubtful_array(&self, statement: &Stmt) -> Option<Expr> {
        self.facts.has_optional_elementals.then_some(())?;
        let in_call = |call: &Call| {
            let callee = &self.program[self.program.interface(&call.callee)];
            let passed =
                callee.dummies.iter().zip(&call.arguments).filter(|(dummy, _)| {
                    callee.elemental && self.program[**dummy].attributes.optional
                });
            let mut passed = passed.filter_map(|(_, actual)| actual.as_ref());
            let may_be_null = |actual: &Expr| {
                actual
                    .whole()
                    .is_some_and(|whole| self.program[whole].indirection != Indirection::Direct)
                    && !self.known_present.contains(actual)
            };
            passed
                .find(|actual| {
                    actual.rank > 0 && (self.may_be_absent(actual) || may_be_null(actual))
                })
                .cloned()
        };
        let mut found =
            if let StmtKind::Call(call) = &statement.kind { in_call(call) } else { None };
        statement.operands(&mut |operand, access| {
            operand.walk(access, &mut |expr, _| {
                if let ExprKind::Call(call) = &expr.kind {
                    found = found.take().or_else(|| in_call(call));
                }
            });
        });
        found
    }

    /// Lowers a statement once for an array that is present, and once for one that is absent.
    pub(super) fn by_presence(&mut self, statement: Stmt, array: Expr) {
        let mut without = statement.clone();
        let omit = |call: &mut Call| {
            let callee = &self.program[self.program.interface(&call.callee)];
            for (dummy, actual) in callee.dummies.iter().zip(&mut call.arguments) {
                actual
                    .take_if(|actual| *actual == array && self.program[*dummy].attributes.optional);
            }
        };
        if let StmtKind::Call(call) = &mut without.kind {
            omit(call);
        }
        without.operands_mut(&mut |operand, access| {
            operand.walk_mut(access, &mut |expr, _| {
                if let ExprKind::Call(call) = &mut expr.kind {
                    omit(call);
                }
            });
        });
        let is_present = Expr::intrinsic(Intrinsic::Present, [array.clone()], Type::LOGICAL);
        let with = |this: &mut Self| {
            this.known_present.push(array);
            this.lower(statement.kind);
            this.known_present.pop();
        };
        self.either(is_present, with, |this| this.lower(without.kind));
    }
}
