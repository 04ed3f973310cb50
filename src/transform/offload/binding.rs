//! What a hoisted routine's dummy arguments stand for. A 1D dummy that receives a slice becomes
//! subscripts of the caller's own array, so nothing is copied.

use rustc_hash::FxHashMap;

use crate::analysis::{Affine, Effects, StorageFacts};
use crate::ir::*;

pub(super) enum Binding {
    /// Each reference is this expression.
    Same(Expr),
    Slice(Slice),
}

/// One subscript of the caller's array.
pub(super) enum Slot {
    Fixed(Expr),
    /// Takes the dummy's next subscript.
    Run {
        first: Expr,
        step: Expr,
    },
}

pub(super) struct Slice {
    pub(super) array: Expr,
    pub(super) slots: Vec<Slot>,
    /// The dummy's own bounds.
    pub(super) bounds: Vec<Bounds>,
}

pub(super) type Bindings = FxHashMap<VarId, Binding>;

impl Slice {
    fn subscripts(&self, own: Vec<Subscript>) -> Vec<Subscript> {
        let mut own = own.into_iter().zip(&self.bounds);
        let convert = |slot: &Slot| match (
            slot,
            matches!(slot, Slot::Run { .. }).then(|| own.next()).flatten(),
        ) {
            (Slot::Run { first, step }, Some((subscript, Bounds { lower, upper }))) => {
                let is_same = first == lower && step.as_integer() == Some(1);
                let index = |index: Expr| {
                    if is_same {
                        index
                    } else {
                        index.minus(lower.clone()).times(step.clone()).plus(first.clone())
                    }
                };
                match subscript {
                    Subscript::Index(own) => Subscript::Index(index(own)),
                    Subscript::Range { first: from, last: to, step: by } => {
                        let by = by.unwrap_or_else(|| Expr::integer(1)).times(step.clone());
                        Subscript::Range {
                            first: Some(index(from.unwrap_or_else(|| lower.clone()))),
                            last: to.or_else(|| upper.clone()).map(index),
                            step: (by.as_integer() != Some(1)).then_some(by),
                        }
                    }
                }
            }
            (Slot::Fixed(index) | Slot::Run { first: index, .. }, _) => {
                Subscript::Index(index.clone())
            }
        };
        self.slots.iter().map(convert).collect()
    }

    fn select(&self, own: Vec<Subscript>, like: &Expr) -> Expr {
        let (array, subscripts) = (Box::new(self.array.clone()), self.subscripts(own));
        let index =
            |subscript| if let Subscript::Index(index) = subscript { Some(index) } else { None };
        let kind = match like.rank {
            0 => ExprKind::Element(array, subscripts.into_iter().filter_map(index).collect()),
            _ => ExprKind::Section(array, subscripts.into()),
        };
        Expr { kind, ..*like }
    }

    pub(super) fn inquire(
        &self,
        program: &Program,
        inquiry: Intrinsic,
        dimension: Option<i64>,
    ) -> Option<Expr> {
        let extent = |bounds: &Bounds| {
            let extent = bounds.upper.clone()?.minus(bounds.lower.clone()).offset(1);
            Some(if program.constant_integer(&extent).is_some_and(|count| count >= 0) {
                extent
            } else {
                extent.clamped()
            })
        };
        let Some(dimension) = dimension else {
            return self
                .bounds
                .iter()
                .try_fold(Expr::integer(1), |size, bounds| Some(size.times(extent(bounds)?)));
        };
        let bounds = self.bounds.get(dimension as usize - 1)?;
        let answer = match inquiry {
            Intrinsic::Size => return extent(bounds),
            Intrinsic::Lbound => bounds.lower.clone(),
            _ => bounds.upper.clone()?,
        };
        // The bounds of an empty dimension are 1 and 0.
        let (true, Some(extent)) = (bounds.lower.as_integer() != Some(1), extent(bounds)) else {
            return Some(if inquiry == Intrinsic::Ubound { answer.clamped() } else { answer });
        };
        let empty = Expr::integer_of(i64::from(inquiry == Intrinsic::Lbound), answer.ty);
        Some(match program.constant_integer(&extent) {
            Some(0) => empty,
            Some(_) => answer,
            None => {
                let (zero, ty) = (Expr::integer_of(0, extent.ty), answer.ty);
                Expr::intrinsic(
                    Intrinsic::Merge,
                    [answer, empty, Expr::binary(BinaryOp::Greater, extent, zero)],
                    ty,
                )
            }
        })
    }
}

/// Rewrites an expression of the callee in the caller's terms.
pub(super) fn substitute(program: &Program, bindings: &Bindings, expr: &mut Expr) {
    let binding = |expr: &Expr| {
        if let ExprKind::Variable(variable) = expr.kind { bindings.get(&variable) } else { None }
    };
    let slice = |expr: &Expr| {
        if let Some(Binding::Slice(slice)) = binding(expr) { Some(slice) } else { None }
    };
    let like = Expr { kind: ExprKind::Null, ..*expr };
    let inner = |mut expr: Expr| {
        substitute(program, bindings, &mut expr);
        expr
    };
    let replacement = match &mut expr.kind {
        ExprKind::Variable(variable) => match bindings.get(variable) {
            Some(Binding::Same(value)) => Some(value.clone()),
            Some(Binding::Slice(slice)) => Some(slice.select(
                vec![Subscript::Range { first: None, last: None, step: None }; slice.bounds.len()],
                &like,
            )),
            None => None,
        },
        ExprKind::Element(array, indices) => slice(array).map(|slice| {
            slice.select(indices.drain(..).map(inner).map(Subscript::Index).collect(), &like)
        }),
        ExprKind::Section(array, subscripts) => slice(array).map(|slice| {
            let own = std::mem::take(subscripts).into_iter().map(|subscript| match subscript {
                Subscript::Index(index) => Subscript::Index(inner(index)),
                Subscript::Range { first, last, step } => Subscript::Range {
                    first: first.map(inner),
                    last: last.map(inner),
                    step: step.map(inner),
                },
            });
            slice.select(own.collect(), &like)
        }),
        ExprKind::Intrinsic(Intrinsic::Present, arguments) => {
            let is_optional = |value: &Expr| {
                value.whole().is_some_and(|whole| program[whole].attributes.optional)
            };
            match arguments[0].as_ref().and_then(binding) {
                Some(Binding::Same(value)) if is_optional(value) => None,
                bound => bound.map(|_| Expr::logical(true)),
            }
        }
        ExprKind::Intrinsic(
            inquiry @ (Intrinsic::Size | Intrinsic::Lbound | Intrinsic::Ubound),
            arguments,
        ) => {
            let dimension = arguments
                .get(1)
                .and_then(|dimension| program.constant_integer(dimension.as_ref()?));
            let answer = arguments[0]
                .as_ref()
                .and_then(slice)
                .and_then(|slice| slice.inquire(program, *inquiry, dimension));
            answer.map(|answer| answer.converted(like.ty))
        }
        _ => None,
    };
    match replacement {
        Some(replacement) => *expr = replacement,
        None => expr
            .operands_mut(Access::Read, &mut |operand, _| substitute(program, bindings, operand)),
    }
}

/// What is known of the caller's arrays.
pub(super) struct Extents<'a> {
    pub(super) shapes: Shapes<'a>,
    pub(super) facts: &'a StorageFacts,
    pub(super) effects: &'a Effects,
}

impl Extents<'_> {
    fn allocated(&self, whole: &Expr, dimension: usize) -> Option<&Bounds> {
        let ExprKind::Variable(array) = whole.kind else { return None };
        self.facts.allocated_bounds(array)?.get(dimension)
    }

    pub(super) fn bounds(&self, whole: &Expr, dimension: usize) -> (Expr, Expr) {
        // A scalar's device copy may differ from the value that the host allocated with.
        let is_mapped =
            &|part: &Expr| part.whole().is_some_and(|whole| self.effects.is_mapped(whole));
        let constant =
            |bound: &Expr| (!bound.any(&mut |part| is_mapped(part))).then(|| bound.clone());
        let allocated = self.allocated(whole, dimension);
        let lower = allocated.and_then(|bounds| constant(&bounds.lower));
        let upper = allocated.and_then(|bounds| constant(bounds.upper.as_ref()?));
        (
            lower.unwrap_or_else(|| self.shapes.lower(whole, dimension)),
            upper.unwrap_or_else(|| self.shapes.upper(whole, dimension)),
        )
    }

    /// Whether `first` and `extent` span exactly one dimension of an array.
    pub(super) fn spans(
        &self,
        whole: &Expr,
        dimension: usize,
        first: &Expr,
        extent: &Expr,
    ) -> bool {
        let is_same = |a: &Expr, b: &Expr| Affine::distance(self.shapes.program, a, b) == Some(0);
        let last = first.clone().plus(extent.clone()).offset(-1);
        let (lower, upper) = self.bounds(whole, dimension);
        let allocated = self.allocated(whole, dimension);
        (is_same(first, &lower) || allocated.is_some_and(|bounds| is_same(first, &bounds.lower)))
            && (is_same(&last, &upper)
                || allocated
                    .and_then(|bounds| bounds.upper.as_ref())
                    .is_some_and(|upper| is_same(&last, upper)))
    }

    /// The subscripts through which a dummy with this shape reaches `actual`, where those provably
    /// stay within the caller's dimensions. `shape` is in the caller's terms.
    pub(super) fn slice(&self, actual: &Expr, shape: &Shape) -> Option<Slice> {
        let rank = usize::from(shape.rank());
        let all = Subscript::Range { first: None, last: None, step: None };
        let (array, subscripts) = match &actual.kind {
            _ if actual.is_whole_array() => (actual, vec![all; actual.rank.into()]),
            ExprKind::Section(array, subscripts) => (&**array, subscripts.to_vec()),
            ExprKind::Element(array, indices) if actual.rank == 0 && indices.len() >= rank => {
                let from = |(position, index): (usize, &Expr)| match position < rank {
                    true => Subscript::Range { first: Some(index.clone()), last: None, step: None },
                    false => Subscript::Index(index.clone()),
                };
                (&**array, indices.iter().enumerate().map(from).collect())
            }
            _ => return None,
        };
        let (mut slots, mut bounds) = (Vec::new(), Vec::new());
        for (position, subscript) in subscripts.iter().enumerate() {
            let (first, last, step) = match subscript {
                Subscript::Index(index) => {
                    slots.push(Slot::Fixed(index.clone()));
                    continue;
                }
                Subscript::Range { first, last, step } => (first, last, step),
            };
            let (lower, upper) = self.bounds(array, position);
            let (first, step) =
                (first.clone().unwrap_or(lower), step.clone().unwrap_or_else(|| Expr::integer(1)));
            let extent = last
                .clone()
                .unwrap_or(upper)
                .minus(first.clone())
                .plus(step.clone())
                .over(step.clone());
            bounds.push(match shape {
                Shape::Assumed(lower) => {
                    let lower = lower.get(bounds.len())?.clone();
                    Bounds { upper: Some(extent.plus(lower.clone()).offset(-1)), lower }
                }
                Shape::Explicit(declared) => {
                    let own = declared.get(bounds.len())?;
                    let wanted =
                        own.upper.clone().map(|upper| upper.minus(own.lower.clone()).offset(1));
                    let spare = wanted
                        .as_ref()
                        .and_then(|wanted| Affine::distance(self.shapes.program, &extent, wanted));
                    let is_whole = last.is_none()
                        && step.as_integer() == Some(1)
                        && wanted
                            .is_some_and(|wanted| self.spans(array, position, &first, &wanted));
                    let is_last = bounds.len() + 1 == rank;
                    let fits = match (is_last, actual.rank) {
                        (false, 0) => is_whole,
                        (false, _) => is_whole || spare == Some(0),
                        (true, 0) => {
                            is_whole
                                || spare.is_some_and(|spare| spare >= 0)
                                || position + 1 == subscripts.len()
                        }
                        (true, _) => true,
                    };
                    fits.then(|| own.clone())?
                }
                _ => return None,
            });
            slots.push(Slot::Run { first, step });
        }
        (bounds.len() == rank).then(|| Slice { array: array.clone(), slots, bounds })
    }
}
