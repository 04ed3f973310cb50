//! Reductions and the other intrinsics whose results are computed whole, as loops.

use super::Lowerer;
use super::steps::{Axis, Order, Position};
use crate::ir::*;

fn constant(value: i64, ty: Type) -> Expr {
    match ty {
        Type::Logical(_) => Expr::logical(value != 0).converted(ty),
        _ => Expr::integer(value).converted(ty),
    }
}

/// The operator of a reduction, and its result for no elements.
fn operator(intrinsic: Intrinsic, ty: Type) -> (ReductionOp, Expr) {
    use Intrinsic::*;
    let huge = || Expr::intrinsic(Huge, [constant(0, ty)], ty);
    match (intrinsic, ty) {
        (All, _) => (ReductionOp::And, constant(1, ty)),
        (Any, _) => (ReductionOp::Or, constant(0, ty)),
        (Parity, _) => (ReductionOp::Neqv, constant(0, ty)),
        (Iall, _) => (ReductionOp::BitAnd, constant(-1, ty)),
        (Iany, _) => (ReductionOp::BitOr, constant(0, ty)),
        (Iparity, _) => (ReductionOp::BitXor, constant(0, ty)),
        (Product, _) => (ReductionOp::Multiply, constant(1, ty)),
        (Minval, _) => (ReductionOp::Min, huge()),
        (Maxval, Type::Integer(_)) => (ReductionOp::Max, Expr::intrinsic(Not, [huge()], ty)),
        (Maxval, _) => {
            (ReductionOp::Max, Expr::scalar(ExprKind::Unary(UnaryOp::Negate, Box::new(huge())), ty))
        }
        _ => (ReductionOp::Add, constant(0, ty)),
    }
}

fn combine(op: ReductionOp, total: Expr, term: Expr) -> Expr {
    let ty = total.ty;
    let call = |intrinsic, operands: [Expr; 2]| Expr::intrinsic(intrinsic, operands, ty);
    match op {
        ReductionOp::Add => Expr::binary(BinaryOp::Add, total, term),
        ReductionOp::Multiply => Expr::binary(BinaryOp::Multiply, total, term),
        ReductionOp::And => Expr::binary(BinaryOp::And, total, term),
        ReductionOp::Or => Expr::binary(BinaryOp::Or, total, term),
        ReductionOp::Eqv => Expr::binary(BinaryOp::Equal, total, term).converted(ty),
        ReductionOp::Neqv => Expr::binary(BinaryOp::NotEqual, total, term).converted(ty),
        ReductionOp::Max => call(Intrinsic::Max, [total, term]),
        ReductionOp::Min => call(Intrinsic::Min, [total, term]),
        ReductionOp::BitAnd => call(Intrinsic::Iand, [total, term]),
        ReductionOp::BitOr => call(Intrinsic::Ior, [total, term]),
        ReductionOp::BitXor => call(Intrinsic::Ieor, [total, term]),
    }
}

/// How `dot_product` and `matmul` multiply and add in a type.
fn product(left: Expr, right: Expr) -> (Intrinsic, Expr) {
    match left.ty {
        Type::Logical(_) => (Intrinsic::Any, Expr::binary(BinaryOp::And, left, right)),
        _ => (Intrinsic::Sum, Expr::binary(BinaryOp::Multiply, left, right)),
    }
}

impl Lowerer<'_> {
    /// Evaluates into a new array an expression that is not streamed.
    pub(super) fn computed_temporary(&mut self, mut value: Expr) -> Expr {
        if let ExprKind::Intrinsic(intrinsic, _) = value.kind {
            if intrinsic.class() == IntrinsicClass::Inquiry {
                self.value(&mut value);
                return value;
            }
            value.operands_mut(Access::Read, &mut |operand, _| self.prepare(operand, &[]));
        }
        let extents = match (&mut value.kind, self.on_device) {
            (ExprKind::ArrayConstructor(..), _) => return self.list_temporary(value),
            (ExprKind::Call(call), _) if self.fills_argument(call) => {
                return self.result_temporary(value);
            }
            (ExprKind::Call(_), _) => {
                self.unsupported("in device code, a function whose array result has a size that its caller cannot work out");
                return value;
            }
            (ExprKind::Intrinsic(Intrinsic::Pack, arguments), _) if arguments.len() == 2 => {
                let mask = arguments[1].clone().filter(|mask| mask.rank > 0);
                let mut count = Expr::intrinsic(Intrinsic::Count, mask.clone(), Type::INTEGER);
                if mask.is_none() {
                    count = self.known(None, "size");
                }
                self.value(&mut count);
                vec![count]
            }
            _ => self.extents(&value),
        };
        let name = if let ExprKind::Intrinsic(intrinsic, _) = value.kind {
            intrinsic.name()
        } else {
            "values"
        };
        let temporary =
            self.array_temporary(name, &value, extents.into_iter().map(Axis::of_extent).collect());
        self.compute(&temporary, value);
        temporary
    }

    /// Evaluates an expression that is not streamed into a prepared target that it does not read.
    pub(super) fn compute(&mut self, target: &Expr, mut call: Expr) {
        use Intrinsic::*;
        let ExprKind::Intrinsic(intrinsic, _) = call.kind else { return self.fill(target, call) };
        if intrinsic.class() == IntrinsicClass::Inquiry {
            self.value(&mut call);
            return self.assign(target.clone(), call);
        }
        call.operands_mut(Access::Read, &mut |operand, _| self.prepare(operand, &[]));
        let ExprKind::Intrinsic(_, arguments) = &call.kind else { return };
        let mut given = arguments.iter().flatten().cloned();
        let (Some(first), second) = (given.next(), given.next()) else { return };
        let dimension = self
            .dimension(&call)
            .or((first.rank == 1).then_some(0))
            .filter(|_| first.ty != Type::Character);
        match (intrinsic, second, dimension) {
            (DotProduct, Some(second), _) => {
                let first = if let Type::Complex(_) = first.ty {
                    Expr::intrinsic(Conjg, [first], call.ty)
                } else {
                    first
                };
                let (sum, terms) = product(first, second);
                self.compute(target, Expr::intrinsic(sum, [terms], call.ty));
            }
            (Matmul, Some(second), _) => self.matrix_product(target, &first, &second),
            (Eoshift, Some(shift), Some(dimension)) => {
                self.end_off_shift(target, &call, &first, &shift, dimension)
            }
            (Pack | Unpack, Some(mask), _) => self.packing(target, &call, &first, &mask),
            (Maxloc | Minloc | Findloc, _, Some(dimension)) => {
                self.location(target, &call, &first, dimension)
            }
            (_, _, Some(dimension)) if intrinsic.class() == IntrinsicClass::Reduction => {
                self.reduction(intrinsic, target, &call, &first, dimension)
            }
            _ => self.unsupported(format!("this form of `{}` in device code", intrinsic.name())),
        }
    }

    /// Loops over the result of an intrinsic with `dim`, or runs once without. `line` gets the
    /// place for one result, the axes to combine, and the way to make a position from theirs.
    fn each_line(
        &mut self,
        target: &Expr,
        array: &Expr,
        along: Option<usize>,
        line: impl FnOnce(&mut Self, Expr, &[Axis], &dyn Fn(&[Position]) -> Vec<Position>),
    ) {
        let mut axes = self.axes(array);
        let Some(dimension) = along.filter(|_| array.rank > 1) else {
            return line(self, target.clone(), &axes, &|at| at.to_vec());
        };
        let inner = axes.remove(dimension);
        self.nest(&axes, Order::Independent, |this, outer| {
            let place = this.element(target, outer);
            line(this, place, &[inner], &|at| {
                [&outer[..dimension], at, &outer[dimension..]].concat()
            });
        });
    }

    fn reduction(
        &mut self,
        intrinsic: Intrinsic,
        target: &Expr,
        call: &Expr,
        array: &Expr,
        dimension: usize,
    ) {
        let mask = call.argument("mask").filter(|_| intrinsic.position("mask") != Some(0));
        self.each_line(
            target,
            array,
            call.argument("dim").map(|_| dimension),
            |this, place, axes, position| {
                this.accumulate(intrinsic, &place, axes, |this, at| {
                    let at = position(at);
                    (this.element(array, &at), mask.map(|mask| this.selects(mask, &at)))
                });
            },
        );
    }

    /// An element of a mask that may be an absent optional argument.
    fn selects(&mut self, mask: &Expr, at: &[Position]) -> Expr {
        let element = self.element(mask, at);
        if !self.may_be_absent(mask) {
            return element;
        }
        let is_absent = Expr::intrinsic(Intrinsic::Present, [mask.clone()], element.ty).inverted();
        Expr::binary(BinaryOp::Or, is_absent, element)
    }

    /// Combines into `place` the terms over the axes, each under its condition.
    fn accumulate(
        &mut self,
        intrinsic: Intrinsic,
        place: &Expr,
        axes: &[Axis],
        term: impl FnOnce(&mut Self, &[Position]) -> (Expr, Option<Expr>),
    ) {
        let ty = place.ty;
        let total = if matches!(place.kind, ExprKind::Variable(_)) {
            place.clone()
        } else {
            self.scalar_temporary("total", ty)
        };
        let (op, start) = operator(intrinsic, ty);
        self.set(&total, start);
        self.nest(axes, Order::Reducing(Reduction { op, variable: total.clone() }), |this, at| {
            let (term, condition) = match (intrinsic, term(this, at)) {
                (Intrinsic::Count, (mask, _)) => (constant(1, ty), Some(mask)),
                (Intrinsic::Norm2, (x, _)) => {
                    (Expr::binary(BinaryOp::Power, x, Expr::integer(2)), None)
                }
                (_, other) => other,
            };
            this.guarded(condition, |this| this.set(&total, combine(op, total.clone(), term)));
        });
        if intrinsic == Intrinsic::Norm2 {
            self.set(place, Expr::intrinsic(Intrinsic::Sqrt, [total], ty));
        } else if total != *place {
            self.set(place, total);
        }
    }

    fn matrix_product(&mut self, target: &Expr, left: &Expr, right: &Expr) {
        let (outer, inner, rows) =
            (self.axes(target), self.axes(right), usize::from(left.rank) - 1);
        let sum = if let Type::Logical(_) = left.ty { Intrinsic::Any } else { Intrinsic::Sum };
        self.nest(&outer, Order::Independent, |this, at| {
            let place = this.element(target, at);
            this.accumulate(sum, &place, &inner[..1], |this, k| {
                let (left, right) = (
                    this.element(left, &[&at[..rows], k].concat()),
                    this.element(right, &[k, &at[rows..]].concat()),
                );
                (product(left, right).1, None)
            });
        });
    }

    fn location(&mut self, target: &Expr, call: &Expr, array: &Expr, dimension: usize) {
        use BinaryOp::*;
        let (ty, is_back) = (call.ty, call.argument("back").cloned());
        self.each_line(
            target,
            array,
            call.argument("dim").map(|_| dimension),
            |this, place, axes, position| {
                let found: Vec<_> =
                    axes.iter().map(|_| this.scalar_temporary("found", ty)).collect();
                let best = match call.argument("value") {
                    Some(value) => value.clone(),
                    None => this.scalar_temporary("best", array.ty),
                };
                found.iter().for_each(|index| this.set(index, constant(0, ty)));
                let is_search = call.argument("value").is_some();
                if !is_search {
                    this.set(&best, constant(0, array.ty));
                }
                this.nest(axes, Order::Sequential, |this, at| {
                    let whole = position(at);
                    let (x, mask) = (
                        this.element(array, &whole),
                        call.argument("mask").map(|mask| this.selects(mask, &whole)),
                    );
                    let (is_first, is_same) = (
                        Expr::binary(Equal, found[0].clone(), constant(0, ty)),
                        Expr::binary(Equal, x.clone(), best.clone()),
                    );
                    let is_back = is_back.map(|back| back.converted(Type::LOGICAL));
                    let beats = if matches!(call.kind, ExprKind::Intrinsic(Intrinsic::Maxloc, _)) {
                        Greater
                    } else {
                        Less
                    };
                    let is_taken = if is_search {
                        Expr::binary(
                            And,
                            is_same,
                            is_back
                                .into_iter()
                                .fold(is_first, |first, back| Expr::binary(Or, first, back)),
                        )
                    } else {
                        let is_better = Expr::binary(
                            Or,
                            is_first,
                            Expr::binary(beats, x.clone(), best.clone()),
                        );
                        is_back.into_iter().fold(is_better, |better, back| {
                            Expr::binary(Or, better, Expr::binary(And, back, is_same.clone()))
                        })
                    };
                    this.guarded(mask, |this| {
                        this.guarded(Some(is_taken), |this| {
                            if !is_search {
                                this.set(&best, x);
                            }
                            found.iter().zip(at).for_each(|(index, at)| {
                                this.set(index, at.offset().offset(1).converted(ty))
                            });
                        });
                    });
                });
                match place.rank {
                    0 => this.set(&place, found[0].clone()),
                    _ => this.fill(&place, Expr::list(found, ty)),
                }
            },
        );
    }

    fn end_off_shift(
        &mut self,
        target: &Expr,
        call: &Expr,
        array: &Expr,
        shift: &Expr,
        dimension: usize,
    ) {
        let (axes, extent) = (self.axes(target), self.extent(array, dimension));
        let boundary = call.argument("boundary").cloned().unwrap_or_else(|| constant(0, array.ty));
        self.nest(&axes, Order::Independent, |this, at| {
            let mut source = at.to_vec();
            let from = source.remove(dimension).offset().plus(this.element(shift, &source));
            let (place, boundary) = (this.element(target, at), this.element(&boundary, &source));
            let is_inside = Expr::binary(
                BinaryOp::And,
                Expr::binary(BinaryOp::GreaterEqual, from.clone(), constant(0, from.ty)),
                Expr::binary(BinaryOp::Less, from.clone(), extent.converted(from.ty)),
            );
            source.insert(dimension, Position::at_offset(from));
            let inside = this.element(array, &source);
            this.either(
                is_inside,
                |this| this.set(&place, inside),
                |this| this.set(&place, boundary),
            );
        });
    }

    /// `pack` and `unpack`
    fn packing(&mut self, target: &Expr, call: &Expr, first: &Expr, mask: &Expr) {
        let field = call.argument("field");
        if let Some(start) = field.or(call.argument("vector").filter(|_| field.is_none())) {
            self.store(target, start, None);
        }
        let count = self.scalar_temporary("count", Type::INTEGER);
        self.set(&count, Expr::integer(0));
        let (axes, next) = (
            self.axes(if field.is_some() { mask } else { first }),
            [Position::at_offset(count.clone())],
        );
        self.nest(&axes, Order::Sequential, |this, at| {
            let (to, from) = if field.is_some() { (at, &next[..]) } else { (&next[..], at) };
            let (condition, place, value) =
                (this.element(mask, at), this.element(target, to), this.element(first, from));
            this.guarded(Some(condition), |this| {
                this.set(&place, value);
                this.set(&count, count.clone().offset(1));
            });
        });
    }
}
