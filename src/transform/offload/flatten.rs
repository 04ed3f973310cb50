//! Turns hand-flattened subscripts, such as `a(i + (j-1)*nx + (k-1)*nx*ny)`, back into `a(i,j,k)`.

use itertools::Itertools;

use super::{Offloader, Region, rewrite};
use crate::analysis::*;
use crate::ir::*;

/// A product of integer variables, in order, and its coefficient.
type Monomial = (Vec<VarId>, i64);

/// An integer expression as a sum of monomials, if it is one.
fn polynomial(program: &Program, expr: &Expr) -> Option<Vec<Monomial>> {
    const MOST_TERMS: usize = 32;
    let scaled = |terms: Vec<Monomial>, by: i64| {
        terms.into_iter().map(move |(factors, own)| (factors, own.wrapping_mul(by)))
    };
    let terms: Vec<Monomial> = match &expr.kind {
        ExprKind::Variable(variable) if is_plain_scalar(&program[*variable]) => {
            vec![(vec![*variable], 1)]
        }
        ExprKind::Integer(value) => vec![(Vec::new(), *value)],
        ExprKind::Value(operand) => polynomial(program, operand)?,
        ExprKind::Unary(UnaryOp::Negate, operand) => {
            scaled(polynomial(program, operand)?, -1).collect()
        }
        ExprKind::Binary(op, left, right) => {
            let (left, right) = (polynomial(program, left)?, polynomial(program, right)?);
            match op {
                BinaryOp::Add => [left, right].concat(),
                BinaryOp::Subtract => left.into_iter().chain(scaled(right, -1)).collect(),
                BinaryOp::Multiply => {
                    let product = |(a, x): &Monomial, (b, y): &Monomial| {
                        ([&a[..], b].concat(), x.wrapping_mul(*y))
                    };
                    left.iter().flat_map(|a| right.iter().map(move |b| product(a, b))).collect()
                }
                _ => return None,
            }
        }
        _ => return None,
    };
    let mut sum: Vec<Monomial> = Vec::new();
    for (mut factors, coefficient) in terms {
        factors.sort();
        match sum.iter_mut().find(|(known, _)| *known == factors) {
            Some((_, total)) => *total = total.wrapping_add(coefficient),
            None => sum.push((factors, coefficient)),
        }
    }
    sum.retain(|(_, coefficient)| *coefficient != 0);
    (sum.len() <= MOST_TERMS).then_some(sum)
}

/// A flattened subscript taken apart: the extents of all but the last dimension, and the indices.
struct Parts {
    extents: Vec<VarId>,
    indices: Vec<Expr>,
}

impl Offloader<'_> {
    /// Views each flattened array of an outermost loop in its true rank.
    pub(super) fn unflatten(&mut self, block: &mut Block, region: &mut Region) {
        for statement in block {
            if rewrite::counted(statement).is_some() {
                self.unflatten_nest(statement, region);
            } else {
                statement.blocks_mut(&mut |inner| self.unflatten(inner, region));
            }
        }
    }

    fn unflatten_nest(&mut self, nest: &mut Stmt, region: &mut Region) {
        let block = std::slice::from_mut(nest);
        // A flattened subscript holds a product, itself or through an integer that the nest sets.
        let (mut has_product, mut has_vector, mut sets_integer) = (false, false, false);
        walk_statements(block, &mut |statement| {
            sets_integer |= matches!(&statement.kind, StmtKind::Assign { target, .. } if matches!(target.ty, Type::Integer(_)));
        });
        walk_branches(block, &mut |expr| {
            if let ExprKind::Element(_, indices) = &expr.kind
                && let [only] = &indices[..]
            {
                has_vector = true;
                has_product |= only
                    .any(&mut |part| matches!(part.kind, ExprKind::Binary(BinaryOp::Multiply, ..)));
            }
        });
        if !(has_product || has_vector && sets_integer) {
            return;
        }
        let references = References::of(self.uses(), block);
        let by_root = references.outer().into_group_map_by(|one| one.designator.root());
        let mut arrays: Vec<VarId> = by_root.keys().flatten().copied().sorted().collect();
        // Array bounds must be known to start at 1, and the array must have no gaps.
        arrays.retain(|&array| {
            match (&self.program[array].shape, self.facts.allocated_bounds(array)) {
                (Shape::Explicit(bounds), _) => {
                    matches!(&bounds[..], [only] if only.lower.as_integer() == Some(1))
                }
                (_, bounds) => matches!(bounds, Some([only]) if only.lower.as_integer() == Some(1)),
            }
        });
        for array in arrays {
            let own = by_root[&Some(array)].iter().copied();
            let split = |reference: &Reference| match &reference.designator.kind {
                ExprKind::Element(_, indices) if !reference.is_open && !reference.is_atomic => {
                    self.take_apart(&indices[0], block, &references.varying)
                }
                _ => None,
            };
            let Some(parts) = own.map(split).collect::<Option<Vec<_>>>() else { continue };
            let mut mentions = 0;
            walk_expressions(block, &mut |expr, _| {
                mentions += usize::from(expr.kind == ExprKind::Variable(array))
            });
            if mentions != parts.len() || parts.iter().any(|one| one.extents != parts[0].extents) {
                continue;
            }
            let view = self.local_like(array, region.procedure);
            let bound = |upper| Bounds { lower: Expr::integer(1), upper };
            let uppers = parts[0]
                .extents
                .iter()
                .map(|&extent| Some(self.program.reference(extent)))
                .chain([None]);
            let shape = Shape::Explicit(uppers.map(bound).collect());
            self.program[view] = Variable {
                shape,
                storage: Storage::Alias,
                indirection: Indirection::Direct,
                ..self.program[view].clone()
            };
            let (viewed, whole) = (self.program.reference(view), self.program.reference(array));
            // References were collected in the order of this walk.
            let mut parts = parts.into_iter();
            walk_expressions_mut(block, &mut |expr, _| {
                if matches!(&expr.kind, ExprKind::Element(base, _) if **base == whole)
                    && let Some(Parts { indices, .. }) = parts.next()
                {
                    *expr = viewed.clone().element(indices);
                }
            });
            self.facts.bind(self.program, &[(view, whole.clone())]);
            region.members.insert(view, whole);
            let text = format!(
                "its flattened subscripts become {}D ones, which the loops keep within each extent",
                viewed.rank
            );
            self.remark(block[0].span, format!("array {}", self.name(array)), text);
        }
    }

    fn take_apart(&self, subscript: &Expr, nest: &[Stmt], varying: &Variables) -> Option<Parts> {
        let mut terms = polynomial(self.program, subscript)?;
        // The strides are the factors beside the indices: nothing, nx, nx*ny...
        let mut strides: Vec<(Vec<VarId>, VarId)> = Vec::new();
        for (factors, coefficient) in &terms {
            let (moving, stride): (Vec<VarId>, Vec<VarId>) =
                factors.iter().partition(|factor| varying.contains(factor));
            match moving[..] {
                [] => {}
                [index] if *coefficient == 1 => strides.push((stride, index)),
                _ => return None,
            }
        }
        strides.sort_by_key(|(stride, _)| stride.len());
        let mut parts = Parts { extents: Vec::new(), indices: Vec::new() };
        for (position, (stride, index)) in strides.iter().enumerate() {
            let shift = terms
                .extract_if(.., |(factors, _)| factors == stride)
                .map(|(_, shift)| shift)
                .sum::<i64>()
                + i64::from(position > 0);
            let own = self.program.reference(*index).offset(shift);
            if let Some((next, _)) = strides.get(position + 1) {
                let mut rest = next.clone();
                stride.iter().try_for_each(|factor| {
                    rest.iter().position(|other| other == factor).map(|at| _ = rest.remove(at))
                })?;
                let [extent] = rest[..] else { return None };
                self.stays_within(nest, *index, shift, extent).then_some(())?;
                parts.extents.push(extent);
            }
            parts.indices.push(own);
        }
        let is_whole = strides.len() > 1 && strides[0].0.is_empty() && terms.len() == strides.len();
        is_whole.then_some(parts)
    }

    /// Whether `index + shift` lies from 1 to `extent` wherever the nest uses it.
    fn stays_within(&self, nest: &[Stmt], index: VarId, shift: i64, extent: VarId) -> bool {
        let (mut is_within, mut is_counted) = (true, false);
        let uses = self.uses();
        walk_statements(nest, &mut |statement| {
            uses.in_statement(statement, &mut |designator, access| {
                is_within &=
                    designator.root() != Some(index) || uses.usage(access) != Usage::Written
            });
            if let Some((looped, range)) =
                rewrite::counted(statement).filter(|(_, range)| range.index == index)
            {
                let room =
                    Affine::distance(self.program, &self.program.reference(extent), &range.last);
                is_within &= range.step.is_none()
                    && self
                        .program
                        .constant_integer(&range.first)
                        .is_some_and(|first| first + shift >= 1)
                    && room.is_some_and(|room| room >= shift);
                is_counted |= !looped.body.is_empty();
            }
        });
        // Outside its loops the index may hold anything.
        let mut outside = nest.to_vec();
        outside.iter_mut().for_each(|statement| {
            statement.walk_mut(&mut |inner| {
                if rewrite::counted(inner).is_some_and(|(_, range)| range.index == index) {
                    inner.kind = StmtKind::Nothing;
                }
            })
        });
        is_within && is_counted && !uses.variables(&outside).contains_key(&index)
    }
}
