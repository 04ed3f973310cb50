//! Bringing an expression to normal form.

use super::Lowerer;
use super::steps::Axis;
use crate::ir::*;

pub(super) fn has_vector_subscript(designator: &Expr) -> bool {
    let subscripts =
        designator.ranked_part().and_then(|(_, subscripts)| subscripts).unwrap_or_default();
    subscripts
        .iter()
        .any(|subscript| matches!(subscript, Subscript::Index(index) if index.rank > 0))
}

pub(super) fn has_implied_do(items: &[ListItem]) -> bool {
    items.iter().any(|item| matches!(item, ListItem::ImpliedDo(..)))
}

impl Lowerer<'_> {
    /// Whether the top of an array expression is as normal form allows here.
    pub(super) fn is_direct(&self, expr: &Expr) -> bool {
        match &expr.kind {
            _ if expr.rank == 0 => true,
            ExprKind::Null => true,
            _ if expr.is_designator() => !has_vector_subscript(expr),
            _ if self.on_device || self.program.is_elemental(expr) => false,
            ExprKind::ArrayConstructor(items, _) => !has_implied_do(items),
            ExprKind::Call(call) => !self.fills_argument(call),
            _ => !self.needs_loops(expr),
        }
    }

    /// Whether an intrinsic is computed by loops here, and not by the runtime.
    pub(super) fn needs_loops(&self, call: &Expr) -> bool {
        use Intrinsic::*;
        let ExprKind::Intrinsic(intrinsic, arguments) = &call.kind else { return false };
        let is_reduction =
            intrinsic.class() == IntrinsicClass::Reduction || *intrinsic == DotProduct;
        if self.on_device {
            return is_reduction || matches!(intrinsic, Maxloc | Minloc | Findloc);
        }
        let has_fixed_dim = call.rank == 0
            || call.argument("dim").and_then(|dim| self.program.constant_integer(dim)).is_some();
        // The runtime takes care over the scaling of `norm2`, and compares text.
        let is_simple =
            is_reduction && *intrinsic != Norm2 && call.ty != Type::Character && has_fixed_dim;
        is_simple && !arguments.iter().flatten().all(|argument| self.is_direct(argument))
    }

    pub(super) fn value(&mut self, expr: &mut Expr) {
        if let ExprKind::Intrinsic(intrinsic, _) = expr.kind {
            if intrinsic.class() == IntrinsicClass::Inquiry {
                self.answer(intrinsic, expr);
            } else if expr.rank == 0 && self.needs_loops(expr) {
                let result = self.scalar_temporary(intrinsic.name(), expr.ty);
                return self.compute(&result.clone(), std::mem::replace(expr, result));
            }
        }
        if self.is_direct(expr) {
            self.operands(expr);
        } else {
            *expr = self.temporary_of(expr.take());
        }
    }

    pub(super) fn operands(&mut self, expr: &mut Expr) {
        let is_part = expr.parent().is_some();
        let mut is_first = true;
        expr.operands_mut(Access::Read, &mut |operand, _| {
            let is_parent = std::mem::take(&mut is_first) && is_part;
            match operand.kind {
                _ if is_parent && operand.is_designator() => self.operands(operand),
                ExprKind::Variable(_) | ExprKind::Integer(_) | ExprKind::Real(_) => {}
                _ => self.value(operand),
            }
        });
    }

    /// Brings an expression to normal form if that takes no statements.
    pub(super) fn value_in_place(&mut self, expr: &mut Expr) -> bool {
        if !expr.any(&mut |part| part.rank > 0) {
            return true;
        }
        let (mut lowered, start) = (expr.clone(), self.steps.len());
        self.value(&mut lowered);
        let is_enough = self.steps.drain(start..).len() == 0;
        if is_enough {
            *expr = lowered;
        }
        is_enough
    }

    /// For places where no statement can go: what needs statements moves into an internal function.
    pub(super) fn value_or_outline(&mut self, expr: &mut Expr) {
        if self.value_in_place(expr) {
            return;
        } else if self.on_device && expr.rank > 0 {
            return self.unsupported("an array expression inside an implied loop of device code");
        }
        let host = &self.program[self.procedure];
        let (module, target) =
            (host.module, if host.target == Target::Global { Target::Device } else { host.target });
        let function = self.program.procedures.alloc(Procedure {
            name: "evaluate".into(),
            span: self.span,
            comments: Default::default(),
            module,
            host: Some(self.procedure),
            kind: ProcedureKind::Defined,
            target,
            dummies: Vec::new(),
            result: None,
            locals: Vec::new(),
            initialise: Vec::new(),
            declares: Vec::new(),
            body: Vec::new(),
            elemental: false,
            pure: false,
        });
        let mut inner = Lowerer::new(self.program, self.facts, self.diagnostics, function);
        inner.on_device = self.on_device;
        let mut result = inner.new_variable("value", expr.ty);
        result.length = (expr.ty == Type::Character).then_some(Length::Deferred);
        if expr.rank > 0 || expr.ty == Type::Character {
            result.indirection = Indirection::Allocatable;
            result.shape = if expr.rank > 0 { Shape::Deferred(expr.rank) } else { Shape::Scalar };
        }
        let result = inner.program.variables.alloc(result);
        let call = ExprKind::Call(Box::new(Call {
            callee: Callee::Direct(function),
            arguments: Vec::new(),
        }));
        let value = std::mem::replace(expr, Expr { kind: call, ty: expr.ty, rank: expr.rank });
        let body = inner.scoped(|inner| inner.assign(inner.program.reference(result), value));
        (self.program[function].body, self.program[function].result) = (body, Some(result));
        let procedures = &mut self.program.modules[module].procedures;
        let after = procedures
            .iter()
            .position(|&known| known == self.procedure)
            .map_or(procedures.len(), |host| host + 1);
        procedures.insert(after, function);
    }

    /// Answers an inquiry about an expression without evaluating it, and one about all dimensions
    /// by a list.
    fn answer(&mut self, inquiry: Intrinsic, call: &mut Expr) {
        use Intrinsic::*;
        let (ty, dim) =
            (call.ty, call.argument("dim").map(|dim| self.program.constant_integer(dim)));
        let is_list = call.rank > 0;
        let ExprKind::Intrinsic(_, arguments) = &mut call.kind else { return };
        let Some(subject) = arguments[0].as_mut() else { return };
        let is_plain = subject.is_designator() && !has_vector_subscript(subject);
        if is_list
            && subject
                .whole()
                .is_none_or(|whole| self.program[whole].shape != crate::ir::Shape::AnyRank)
        {
            let has_extents = self.shapes(|shapes| shapes.size(subject)).is_some();
            if !has_extents
                || subject.any(&mut |part| part.rank == 0 && matches!(part.kind, ExprKind::Call(_)))
            {
                self.prepare(subject, &[]);
            }
            let asked = if inquiry == Shape { Size } else { inquiry };
            let along =
                |dim: u8| Expr::intrinsic(asked, [subject.clone(), Expr::integer(dim.into())], ty);
            *call = Expr::list((1..=subject.rank).map(along), ty);
            return;
        }
        let answer = self.shapes(|shapes| match (inquiry, dim) {
            (Huge | Tiny | Epsilon, _) => None,
            // What is not allocated has no length of its own.
            (Len, _)
                if subject.whole().is_some_and(|whole| {
                    self.program[whole].indirection != Indirection::Direct
                }) =>
            {
                shapes.length(subject).filter(|length| length.argument("string") != Some(subject))
            }
            _ if is_plain => None,
            (Rank, _) => Some(Expr::integer(subject.rank.into())),
            (Len, _) if subject.rank > 0 => shapes.length(subject),
            (Size, None) => shapes.size(subject),
            (Size | Ubound, Some(dim)) => {
                Some(shapes.extent(subject, dim? as usize - 1)?.clamped())
            }
            (Lbound, _) => Some(Expr::integer(1)),
            _ => None,
        });
        if let Some(answer) = answer {
            *call = answer.converted(ty);
            self.value(call);
        } else if matches!(inquiry, Huge | Tiny | Epsilon) && !is_plain {
            *subject = Expr::integer(0).converted(ty);
        }
    }

    /// Evaluates an array expression into a new array.
    pub(super) fn temporary_of(&mut self, mut value: Expr) -> Expr {
        if !self.is_streamed(&value) {
            return self.computed_temporary(value);
        }
        self.prepare(&mut value, &[]);
        let axes = self.extents(&value).into_iter().map(Axis::of_extent).collect();
        let temporary = self.array_temporary("values", &value, axes);
        self.store(&temporary, &value, None);
        temporary
    }
}
