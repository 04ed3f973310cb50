//! The values of constant expressions.

mod array;
mod scalar;

use std::rc::Rc;

use rustc_hash::FxHashMap;

pub(super) use scalar::from_bytes;

use super::{Analyser, Checked};
use crate::ir::*;
use crate::source::Span;
use crate::syntax::ast;

/// The most elements that a constant array may have.
pub(super) const MOST_ELEMENTS: usize = 1 << 22;

/// Literals, or constructors of records, in array element order. A scalar has an empty shape.
#[derive(Clone, Debug)]
pub(super) struct Constant {
    pub shape: Vec<usize>,
    pub items: Vec<Expr>,
}

impl Constant {
    fn scalar(value: Expr) -> Self {
        Self { shape: Vec::new(), items: vec![value] }
    }

    fn list(items: Vec<Expr>) -> Self {
        Self { shape: vec![items.len()], items }
    }

    /// The element at this position; a scalar is at every position.
    fn at(&self, position: usize) -> Option<&Expr> {
        self.items.get(if self.shape.is_empty() { 0 } else { position })
    }

    fn integers(&self) -> Option<Vec<i64>> {
        self.items.iter().map(Expr::as_integer).collect()
    }

    /// The form that `Variable::initial` takes.
    pub fn to_expr(&self, ty: Type) -> Expr {
        if self.shape.is_empty() {
            self.items[0].clone()
        } else {
            Expr::list(self.items.clone(), ty)
        }
    }

    pub fn broadcast(self, shape: Vec<usize>) -> Self {
        match element_count(&shape) {
            Some(count) if self.shape.is_empty() => {
                Self { items: vec![self.items[0].clone(); count], shape }
            }
            _ => self,
        }
    }
}

fn element_count(shape: &[usize]) -> Option<usize> {
    shape
        .iter()
        .try_fold(1usize, |count, &extent| count.checked_mul(extent))
        .filter(|&count| count <= MOST_ELEMENTS)
}

/// The lower bound and extent of each dimension, if all are constant.
pub(super) fn constant_bounds(program: &Program, variable: VarId) -> Option<Vec<(i64, usize)>> {
    match &program[variable].shape {
        Shape::Scalar => Some(Vec::new()),
        Shape::Explicit(bounds) => {
            let dimension = |Bounds { lower, upper }: &Bounds| {
                let (lower, upper) =
                    (program.constant_integer(lower)?, program.constant_integer(upper.as_ref()?)?);
                Some((lower, upper.checked_sub(lower)?.saturating_add(1).max(0) as usize))
            };
            bounds.iter().map(dimension).collect()
        }
        _ => None,
    }
}

/// Pads or cuts constant text to the length of a variable.
pub(super) fn fit(program: &Program, value: &mut Expr, variable: VarId) {
    if let (ExprKind::Text(text), Some(Length::Explicit(length))) =
        (&mut value.kind, &program[variable].length)
        && let Some(length) = program.constant_integer(length)
    {
        text.resize(length as usize, b' ');
    }
}

pub(super) struct Folder<'p> {
    program: &'p Program,
    values: &'p FxHashMap<VarId, Rc<Constant>>,
    /// The indices of the implied loops that are being run.
    indices: Vec<(VarId, i64)>,
}

impl Folder<'_> {
    fn shapes(&self) -> Shapes<'_> {
        Shapes { program: self.program, is_stable: &|_| false }
    }

    pub fn scalar(&mut self, expr: &Expr) -> Option<Expr> {
        self.fold(expr).filter(|value| value.shape.is_empty()).map(|value| value.items[0].clone())
    }

    pub fn integer(&mut self, expr: &Expr) -> Option<i64> {
        self.scalar(expr)?.as_integer()
    }

    fn fold(&mut self, expr: &Expr) -> Option<Rc<Constant>> {
        use ExprKind::*;
        let value = match &expr.kind {
            Integer(_) | Real(_) | Complex(..) | Logical(_) | Text(_) | Null | Procedure(_) => {
                Constant::scalar(expr.clone())
            }
            Variable(variable) => match self.indices.iter().rfind(|(index, _)| index == variable) {
                Some((_, value)) => Constant::scalar(Expr::integer_of(*value, expr.ty)),
                None => {
                    return self
                        .values
                        .get(variable)
                        .filter(|value| value.shape.len() == usize::from(expr.rank))
                        .cloned();
                }
            },
            Value(inner) => return self.fold(inner),
            Element(array, _) | Section(array, _) => {
                let (whole, (offsets, shape)) = (self.fold(array)?, self.offsets(expr)?);
                Constant {
                    shape,
                    items: offsets
                        .into_iter()
                        .map(|at| whole.items.get(at).cloned())
                        .collect::<Option<_>>()?,
                }
            }
            Member(record, member) => self.member(record, *member)?,
            ArrayConstructor(items, length) => {
                let mut values = Vec::new();
                self.each_item(items, &mut |folder, item| {
                    values.extend_from_slice(&folder.fold(item)?.items);
                    (values.len() <= MOST_ELEMENTS).then_some(())
                })?;
                let length = match length {
                    Some(length) => Some(self.integer(length)?.max(0) as usize),
                    None => values.iter().filter_map(scalar::text).map(<[u8]>::len).max(),
                };
                for value in &mut values {
                    if let (Text(text), Some(length)) = (&mut value.kind, length) {
                        text.resize(length, b' ');
                    }
                }
                Constant::list(values)
            }
            StructureConstructor(values) => {
                let members = &self.program[super::types::record_type(expr.ty)?].members;
                let values = values.iter().zip(members).map(|(value, &member)| {
                    let Some(value) = value else { return Some(None) };
                    let mut value = Rc::unwrap_or_clone(self.fold(value)?);
                    value.items.iter_mut().for_each(|item| fit(self.program, item, member));
                    Some(Some(value.to_expr(self.program[member].ty)))
                });
                Constant::scalar(Expr::scalar(
                    StructureConstructor(values.collect::<Option<_>>()?),
                    expr.ty,
                ))
            }
            Intrinsic(intrinsic, _) if intrinsic.class() == IntrinsicClass::Inquiry => {
                self.inquiry(*intrinsic, expr)?
            }
            Intrinsic(intrinsic, _) if intrinsic.class() != IntrinsicClass::Elemental => {
                self.transformed(*intrinsic, expr)?
            }
            Call(_) | Geometry(..) => return None,
            Intrinsic(..) | Unary(..) | Binary(..) | Convert(_) | Substring(..)
            | ComplexPart(..) => self.elementwise(expr)?,
        };
        Some(Rc::new(value))
    }

    fn elementwise(&mut self, expr: &Expr) -> Option<Constant> {
        let mut operands = Some(Vec::new());
        expr.operands(Access::Read, &mut |operand, _| {
            operands = operands.take().and_then(|mut known: Vec<_>| {
                known.push(self.fold(operand)?);
                Some(known)
            });
        });
        let operands = operands?;
        let shape = operands
            .iter()
            .map(|operand| &operand.shape)
            .find(|shape| !shape.is_empty())
            .cloned()
            .unwrap_or_default();
        let items = (0..element_count(&shape)?).map(|position| {
            let values =
                operands.iter().map(|operand| operand.at(position)).collect::<Option<Vec<_>>>()?;
            scalar::apply(expr, &values)
        });
        Some(Constant { items: items.collect::<Option<_>>()?, shape })
    }

    fn member(&mut self, record: &Expr, member: VarId) -> Option<Constant> {
        let records = self.fold(record)?;
        let position = self.program[super::types::record_type(record.ty)?]
            .members
            .iter()
            .position(|known| *known == member)?;
        let declared = &self.program[member];
        let mut values = Vec::new();
        for record in &records.items {
            let ExprKind::StructureConstructor(members) = &record.kind else { return None };
            let value =
                match (members[position].as_ref().or(declared.initial.as_ref()), declared.ty) {
                    (Some(value), _) => Rc::unwrap_or_clone(self.fold(value)?),
                    (None, Type::Derived(inner)) => {
                        let defaults = vec![None; self.program[inner].members.len()];
                        Constant::scalar(Expr::scalar(
                            ExprKind::StructureConstructor(defaults),
                            declared.ty,
                        ))
                    }
                    (None, _) => return None,
                };
            values.push(value);
        }
        let shape: Vec<_> =
            constant_bounds(self.program, member)?.into_iter().map(|(_, extent)| extent).collect();
        match (records.shape.is_empty(), shape.is_empty()) {
            (true, _) => {
                Some(Constant { items: values.pop()?.broadcast(shape.clone()).items, shape })
            }
            (false, true) => Some(Constant {
                shape: records.shape.clone(),
                items: values.into_iter().flat_map(|v| v.items).collect(),
            }),
            (false, false) => None,
        }
    }

    /// Visits the items of a list, running its implied loops.
    pub fn each_item(
        &mut self,
        items: &[ListItem],
        visit: &mut dyn FnMut(&mut Self, &Expr) -> Option<()>,
    ) -> Option<()> {
        for item in items {
            match item {
                ListItem::Value(value) => visit(self, value)?,
                ListItem::ImpliedDo(range, inner) => {
                    let step = range.step.as_ref().map_or(Some(1), |step| self.integer(step))?;
                    for index in
                        steps(self.integer(&range.first)?, self.integer(&range.last)?, step)?
                    {
                        self.indices.push((range.index, index));
                        let outcome = self.each_item(inner, visit);
                        self.indices.pop();
                        outcome?;
                    }
                }
            }
        }
        Some(())
    }

    /// Where the elements that a variable, an element or a section names lie in its array, and
    /// their shape.
    pub fn offsets(&mut self, designator: &Expr) -> Option<(Vec<usize>, Vec<usize>)> {
        let all = Subscript::Range { first: None, last: None, step: None };
        let (array, subscripts) = match &designator.kind {
            ExprKind::Element(array, indices) => {
                (&**array, indices.iter().cloned().map(Subscript::Index).collect())
            }
            ExprKind::Section(array, subscripts) => (&**array, subscripts.to_vec()),
            _ => (designator, vec![all; self.program[designator.whole()?].shape.rank().into()]),
        };
        let (mut offsets, mut shape, mut stride) = (vec![0], Vec::new(), 1);
        for (subscript, (lower, extent)) in
            subscripts.iter().zip(constant_bounds(self.program, array.whole()?)?)
        {
            let indices = match subscript {
                Subscript::Index(index) => self.fold(index)?.integers()?,
                Subscript::Range { first, last, step } => {
                    let mut or = |bound: &Option<Expr>, default| {
                        bound.as_ref().map_or(Some(default), |bound| self.integer(bound))
                    };
                    steps(or(first, lower)?, or(last, lower + extent as i64 - 1)?, or(step, 1)?)?
                        .collect()
                }
            };
            if !matches!(subscript, Subscript::Index(index) if index.rank == 0) {
                shape.push(indices.len());
            }
            element_count(&shape)?;
            let positions = indices
                .iter()
                .map(|index| usize::try_from(index - lower).ok().filter(|&at| at < extent));
            let positions = positions.collect::<Option<Vec<_>>>()?;
            offsets = positions
                .iter()
                .flat_map(|at| offsets.iter().map(move |inner| inner + at * stride))
                .collect();
            stride *= extent;
        }
        Some((offsets, shape))
    }
}

fn steps(first: i64, last: i64, step: i64) -> Option<impl Iterator<Item = i64>> {
    let trips = last.checked_sub(first)?.checked_add(step)?.checked_div(step)?;
    (trips <= MOST_ELEMENTS as i64).then(|| (0..trips).map(move |trip| first + trip * step))
}

impl<'a> Analyser<'a> {
    pub(super) fn folder(&self) -> Folder<'_> {
        Folder { program: &self.program, values: &self.values, indices: Vec::new() }
    }

    pub(super) fn fold_scalar(&self, expr: &Expr) -> Option<Expr> {
        self.folder().scalar(expr)
    }

    pub(super) fn constant(&mut self, expr: &Expr, span: Span) -> Checked<Constant> {
        if let Some(value) = self.folder().fold(expr) {
            return Ok(Rc::unwrap_or_clone(value));
        }
        let mut culprit = None;
        expr.walk(Access::Read, &mut |inner, access| match inner.kind {
            ExprKind::Variable(variable)
                if access != Access::Inquire
                    && self.program[variable].storage != Storage::Constant =>
            {
                let is_index = self.scopes[self.unit_scope()].indices.contains(&variable);
                culprit = culprit.or((!is_index).then_some(variable));
            }
            _ => {}
        });
        let message = match culprit {
            Some(variable) => format!(
                "a constant is needed here, but `{}` is a variable",
                self.program[variable].name
            ),
            None => {
                "a constant is needed here, but this expression has no value before the run".into()
            }
        };
        self.fail("not-constant", span, message)
    }

    pub(super) fn integer_value(&mut self, expr: &Expr, span: Span) -> Checked<i64> {
        if let Some(value) = self.program.constant_integer(expr) {
            return Ok(value);
        }
        match self.constant(expr, span)?.to_expr(expr.ty).as_integer() {
            Some(value) => Ok(value),
            None => self.mismatch(span, "a scalar integer", expr),
        }
    }

    pub(super) fn constant_integer(&mut self, source: &'a ast::Expr) -> Checked<i64> {
        let expr = self.expr(source)?;
        self.integer_value(&expr, source.span)
    }
}
