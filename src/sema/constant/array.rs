//! Inquiries, reductions and transformational intrinsics in constant expressions.

use std::cmp::Ordering;
use std::rc::Rc;

use super::scalar::{binary, compare, from_bytes, intrinsic_value, text, to_bytes, trimmed};
use super::{Constant, Folder, constant_bounds, element_count};
use crate::ir::*;
use crate::sema::types::zero;

/// The indices, from 0, of the element at this position.
fn indices_of(mut position: usize, shape: &[usize]) -> Vec<usize> {
    let index = |&extent: &usize| {
        let index = position % extent;
        position /= extent;
        index
    };
    shape.iter().map(index).collect()
}

fn position_of(indices: &[usize], shape: &[usize]) -> usize {
    indices.iter().zip(shape).rev().fold(0, |position, (index, extent)| position * extent + index)
}

fn tabulate(
    shape: Vec<usize>,
    mut element: impl FnMut(Vec<usize>) -> Option<Expr>,
) -> Option<Constant> {
    let items = (0..element_count(&shape)?).map(|position| element(indices_of(position, &shape)));
    Some(Constant { items: items.collect::<Option<_>>()?, shape })
}

fn is_true(value: &Expr) -> bool {
    value.kind == ExprKind::Logical(true)
}

fn huge(ty: Type) -> Option<Expr> {
    let kind = match ty {
        Type::Integer(kind) => ExprKind::Integer(i64::MAX >> (64 - 8 * kind)),
        Type::Real(kind) => ExprKind::Real(if kind == 4 { f32::MAX.into() } else { f64::MAX }),
        _ => return None,
    };
    Some(Expr::scalar(kind, ty))
}

fn reduce<'e>(
    intrinsic: Intrinsic,
    ty: Type,
    mut values: impl Iterator<Item = &'e Expr>,
) -> Option<Expr> {
    use Intrinsic::*;
    let combine = |how, a: Expr, b: &Expr| Some(Expr::scalar(intrinsic_value(how, &[&a, b])?, ty));
    match intrinsic {
        All => Some(Expr::logical(values.all(is_true)).converted(ty)),
        Any => Some(Expr::logical(values.any(is_true)).converted(ty)),
        Parity => Some(
            Expr::logical(values.filter(|value| is_true(value)).count() % 2 == 1).converted(ty),
        ),
        Count => Some(Expr::integer_of(values.filter(|value| is_true(value)).count() as i64, ty)),
        Sum => values.try_fold(zero(ty)?, |sum, value| binary(BinaryOp::Add, &sum, value)),
        Product => values.try_fold(Expr::integer(1).converted(ty), |all, value| {
            binary(BinaryOp::Multiply, &all, value)
        }),
        Norm2 => values.try_fold(zero(ty)?, |norm, value| combine(Hypot, norm, value)),
        Iall => values.try_fold(Expr::integer_of(-1, ty), |all, value| combine(Iand, all, value)),
        Iany => values.try_fold(zero(ty)?, |any, value| combine(Ior, any, value)),
        Iparity => values.try_fold(zero(ty)?, |odd, value| combine(Ieor, odd, value)),
        Maxval | Minval => match values.next() {
            Some(first) => values.try_fold(first.clone(), |best, value| {
                combine(if intrinsic == Maxval { Max } else { Min }, best, value)
            }),
            None if intrinsic == Minval => huge(ty),
            None => binary(BinaryOp::Subtract, &Expr::integer(-1).converted(ty), &huge(ty)?),
        },
        _ => None,
    }
}

impl Folder<'_> {
    pub(super) fn inquiry(&mut self, intrinsic: Intrinsic, call: &Expr) -> Option<Constant> {
        use Intrinsic::*;
        let ExprKind::Intrinsic(_, arguments) = &call.kind else { return None };
        let subject = arguments[0].as_ref()?;
        let real = |single: f32, double| {
            let value = if call.ty == Type::Real(4) { single.into() } else { double };
            Some(Constant::scalar(Expr::scalar(ExprKind::Real(value), call.ty)))
        };
        if subject
            .whole()
            .is_some_and(|whole| self.program[whole].shape == crate::ir::Shape::AnyRank)
        {
            return None;
        }
        let dimensions = match call.argument("dim") {
            Some(dim) => vec![
                usize::try_from(self.integer(dim)? - 1)
                    .ok()
                    .filter(|&dim| dim < subject.rank.into())?,
            ],
            None => (0..subject.rank.into()).collect(),
        };
        let values = match intrinsic {
            Huge => return huge(call.ty).map(Constant::scalar),
            Epsilon => return real(f32::EPSILON, f64::EPSILON),
            Tiny => return real(f32::MIN_POSITIVE, f64::MIN_POSITIVE),
            Rank => vec![subject.rank.into()],
            Len => {
                match self.shapes().length(subject).and_then(|length| self.answer(&length, call)) {
                    Some(length) => vec![length],
                    None => vec![text(self.fold(subject)?.items.first()?)?.len() as i64],
                }
            }
            Size | Lbound | Ubound | Shape => dimensions
                .into_iter()
                .map(|dimension| self.along(intrinsic, subject, dimension, call))
                .collect::<Option<_>>()?,
            _ => return None,
        };
        Some(match call.rank {
            0 => Constant::scalar(Expr::integer_of(
                values.into_iter().try_fold(1, i64::checked_mul)?,
                call.ty,
            )),
            _ => Constant::list(
                values.into_iter().map(|value| Expr::integer_of(value, call.ty)).collect(),
            ),
        })
    }

    /// The value of what `Shapes` answered, unless it only asks the running program in turn.
    fn answer(&mut self, answer: &Expr, question: &Expr) -> Option<i64> {
        let mut asks_again = |expr: &Expr| match &expr.kind {
            ExprKind::Intrinsic(asked, arguments) if asked.class() == IntrinsicClass::Inquiry => {
                let whole = arguments[0].as_ref().and_then(Expr::whole);
                whole.is_some_and(|whole| {
                    question.any(&mut |part| part.whole() == Some(whole)) && {
                        let is_fixed = constant_bounds(self.program, whole).is_some();
                        !is_fixed || *asked == Intrinsic::Len && !self.values.contains_key(&whole)
                    }
                })
            }
            _ => false,
        };
        if answer.any(&mut asks_again) { None } else { self.integer(answer) }
    }

    fn along(
        &mut self,
        intrinsic: Intrinsic,
        subject: &Expr,
        dimension: usize,
        question: &Expr,
    ) -> Option<i64> {
        let extent = match self.shapes().extent(subject, dimension) {
            Some(extent) => self.answer(&extent, question).map(|extent| extent.max(0)),
            None => self.fold(subject).map(|value| value.shape[dimension] as i64),
        };
        let lower = self.shapes().lower(subject, dimension);
        let lower = if extent == Some(0) { Some(1) } else { self.answer(&lower, question) };
        match intrinsic {
            Intrinsic::Lbound => lower,
            Intrinsic::Ubound => Some(lower? + extent? - 1),
            _ => extent,
        }
    }

    pub(super) fn transformed(&mut self, intrinsic: Intrinsic, call: &Expr) -> Option<Constant> {
        use Intrinsic::*;
        let ExprKind::Intrinsic(_, arguments) = &call.kind else { return None };
        if intrinsic == Transfer {
            return self.transfer(call);
        }
        let values = arguments.iter().map(|argument| {
            argument.as_ref().map_or(Some(None), |value| self.fold(value).map(Some))
        });
        let values: Vec<Option<Rc<Constant>>> = values.collect::<Option<_>>()?;
        let get = |keyword| values.get(intrinsic.position(keyword)?)?.as_deref();
        let integer = |keyword| get(keyword)?.items.first()?.as_integer();
        let (first, ty) = (values.first()?.as_deref()?, call.ty);
        let element = |array: &Constant, indices: &[usize]| {
            array.at(position_of(indices, &array.shape)).cloned()
        };
        let dim = integer("dim").map(|dim| (dim - 1) as usize);
        if dim.is_some_and(|dim| dim >= first.shape.len() + usize::from(intrinsic == Spread)) {
            return None;
        }
        match intrinsic {
            Trim => Some(Constant::scalar(Expr::text(trimmed(text(&first.items[0])?)))),
            Repeat => {
                let (string, count) =
                    (text(&first.items[0])?, integer("ncopies")?.try_into().ok()?);
                element_count(&[string.len(), count])
                    .map(|_| Constant::scalar(Expr::text(string.repeat(count))))
            }
            Transpose => {
                tabulate(vec![first.shape[1], first.shape[0]], |at| element(first, &[at[1], at[0]]))
            }
            Reshape => {
                let shape: Vec<_> = get("shape")?
                    .integers()?
                    .into_iter()
                    .map(|extent| extent.max(0) as usize)
                    .collect();
                let order = get("order")
                    .map_or(Some((1..=shape.len() as i64).collect()), Constant::integers)?;
                let permuted = |list: &[usize]| {
                    order
                        .iter()
                        .map(|&d| list.get(d as usize - 1).copied())
                        .collect::<Option<Vec<_>>>()
                };
                let source_shape = permuted(&shape)?;
                tabulate(shape, |at| {
                    let position = position_of(&permuted(&at)?, &source_shape);
                    let padding =
                        || get("pad")?.items.iter().cycle().nth(position - first.items.len());
                    first.items.get(position).or_else(padding).cloned()
                })
            }
            Spread => {
                let mut shape = first.shape.clone();
                shape.insert(dim?, integer("ncopies")?.max(0) as usize);
                tabulate(shape, |mut at| {
                    at.remove(dim?);
                    element(first, &at)
                })
            }
            Cshift | Eoshift => tabulate(first.shape.clone(), |mut at| {
                let (dim, mut others) = (dim.unwrap_or(0), at.clone());
                let extent = first.shape[dim] as i64;
                let index =
                    others.remove(dim) as i64 + element(get("shift")?, &others)?.as_integer()?;
                at[dim] = index.rem_euclid(extent) as usize;
                match get("boundary") {
                    _ if intrinsic == Cshift || (0..extent).contains(&index) => element(first, &at),
                    Some(boundary) => element(boundary, &others),
                    None => zero(ty),
                }
            }),
            Pack => {
                let kept = first.items.iter().enumerate().filter(|(at, _)| {
                    get("mask").and_then(|mask| mask.at(*at)).is_some_and(is_true)
                });
                let mut items: Vec<_> = kept.map(|(_, item)| item.clone()).collect();
                items.extend(
                    get("vector")
                        .into_iter()
                        .flat_map(|vector| &vector.items)
                        .skip(items.len())
                        .cloned(),
                );
                Some(Constant::list(items))
            }
            Unpack => {
                let (mask, mut next) = (get("mask")?, first.items.iter());
                tabulate(mask.shape.clone(), |at| {
                    if is_true(&element(mask, &at)?) {
                        next.next().cloned()
                    } else {
                        element(get("field")?, &at)
                    }
                })
            }
            DotProduct | Matmul => {
                let (add, multiply) = match ty {
                    Type::Logical(_) => (BinaryOp::Or, BinaryOp::And),
                    _ => (BinaryOp::Add, BinaryOp::Multiply),
                };
                let (second, outer) = (values[1].as_deref()?, first.shape.len() - 1);
                tabulate([&first.shape[..outer], &second.shape[1..]].concat(), |at| {
                    (0..second.shape[0]).try_fold(zero(ty)?, |sum, k| {
                        let mut left = element(first, &[&at[..outer], &[k]].concat())?;
                        if let (DotProduct, ExprKind::Complex(_, im)) = (intrinsic, &mut left.kind)
                        {
                            *im = -*im;
                        }
                        let product = binary(
                            multiply,
                            &left,
                            &element(second, &[&[k], &at[outer..]].concat())?,
                        )?;
                        binary(add, &sum, &product)
                    })
                })
            }
            _ => {
                let mask = get("mask").filter(|_| intrinsic.position("mask") != Some(0));
                let chosen = |position: &usize| {
                    mask.is_none_or(|mask| mask.at(*position).is_some_and(is_true))
                };
                let back = get("back").is_some_and(|back| is_true(&back.items[0]));
                let locate = |line: Vec<usize>| {
                    locate(intrinsic, first, line.into_iter().filter(chosen), get("value"), back)
                };
                let is_location = matches!(intrinsic, Maxloc | Minloc | Findloc);
                if is_location && dim.is_none() {
                    let found = locate((0..first.items.len()).collect())
                        .map(|position| indices_of(position, &first.shape));
                    return tabulate(vec![first.shape.len()], |at| {
                        Some(Expr::integer_of(
                            found.as_ref().map_or(0, |found| found[at[0]] as i64 + 1),
                            ty,
                        ))
                    });
                }
                let mut shape = first.shape.clone();
                let extent = dim.map(|dim| shape.remove(dim));
                tabulate(if dim.is_some() { shape } else { Vec::new() }, |at| {
                    let line: Vec<_> = match dim.zip(extent) {
                        Some((dim, extent)) => (0..extent)
                            .map(|k| {
                                position_of(&[&at[..dim], &[k], &at[dim..]].concat(), &first.shape)
                            })
                            .collect(),
                        None => (0..first.items.len()).collect(),
                    };
                    if is_location {
                        let index = locate(line).zip(dim).map_or(0, |(position, dim)| {
                            indices_of(position, &first.shape)[dim] + 1
                        });
                        return Some(Expr::integer_of(index as i64, ty));
                    }
                    reduce(
                        intrinsic,
                        ty,
                        line.into_iter().filter(chosen).map(|position| &first.items[position]),
                    )
                })
            }
        }
    }

    fn transfer(&mut self, call: &Expr) -> Option<Constant> {
        let source = self.fold(call.argument("source")?)?;
        let mut bytes = source.items.iter().map(to_bytes).collect::<Option<Vec<_>>>()?.concat();
        let each = match call.ty {
            Type::Character => {
                self.integer(&self.shapes().length(call.argument("mold")?)?)? as usize
            }
            ty => to_bytes(&zero(ty)?)?.len(),
        };
        let count = match call.argument("size") {
            Some(size) => self.integer(size)?.max(0) as usize,
            None if call.rank == 0 => 1,
            None => bytes.len().div_ceil(each.max(1)),
        };
        bytes.resize(element_count(&[count, each])?, 0);
        let items = (0..count).map(|at| from_bytes(&bytes[at * each..][..each], call.ty)).collect();
        Some(Constant { shape: if call.rank == 0 { Vec::new() } else { vec![count] }, items })
    }
}

/// The position that `maxloc`, `minloc` or `findloc` picks among these.
fn locate(
    intrinsic: Intrinsic,
    array: &Constant,
    positions: impl Iterator<Item = usize>,
    value: Option<&Constant>,
    back: bool,
) -> Option<usize> {
    let mut positions: Vec<_> = positions.collect();
    if back {
        positions.reverse();
    }
    let better =
        Some(if intrinsic == Intrinsic::Maxloc { Ordering::Greater } else { Ordering::Less });
    match value {
        Some(value) => positions
            .into_iter()
            .find(|&at| compare(&array.items[at], &value.items[0]) == Some(Ordering::Equal)),
        None => positions.into_iter().reduce(|best, at| {
            if compare(&array.items[at], &array.items[best]) == better { at } else { best }
        }),
    }
}
