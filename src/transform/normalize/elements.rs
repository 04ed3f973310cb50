//! Reading an array expression one element at a time.

use super::Lowerer;
use super::steps::{Axis, Order, Position};
use crate::ir::*;

fn modulo(value: Expr, extent: Expr, how: Intrinsic) -> Expr {
    let ty = if extent.ty == Type::Integer(8) { extent.ty } else { value.ty };
    Expr::intrinsic(how, [value.converted(ty), extent.converted(ty)], ty)
}

/// The loop and the value of `[(value, i = first, last)]`.
fn sole_loop(expr: &Expr) -> Option<(&Range, &Expr)> {
    let ExprKind::ArrayConstructor(items, None) = &expr.kind else { return None };
    let [ListItem::ImpliedDo(range, inner)] = &items[..] else { return None };
    let [ListItem::Value(value)] = &inner[..] else { return None };
    (value.rank == 0 && value.ty != Type::Character).then_some((range, value))
}

impl Lowerer<'_> {
    /// The dimension that an intrinsic works along, from 0, if it is constant.
    pub(super) fn dimension(&self, call: &Expr) -> Option<usize> {
        call.argument("dim")
            .map_or(Some(1), |dim| self.program.constant_integer(dim))
            .map(|dim| dim as usize - 1)
    }

    pub(super) fn has_effects(&self, expr: &Expr) -> bool {
        expr.any(&mut |part| match &part.kind {
            ExprKind::Call(call) => !self.program[self.program.interface(&call.callee)].pure,
            ExprKind::Intrinsic(intrinsic, _) => intrinsic.class() == IntrinsicClass::Device,
            _ => false,
        })
    }

    /// Whether each element of an expression can be had from elements of its operands.
    pub(super) fn is_streamed(&self, expr: &Expr) -> bool {
        match &expr.kind {
            _ if expr.is_designator() || self.program.is_elemental(expr) => true,
            ExprKind::Intrinsic(Intrinsic::Transpose, _) => true,
            ExprKind::Intrinsic(Intrinsic::Spread | Intrinsic::Cshift, _) => {
                self.dimension(expr).is_some()
            }
            ExprKind::Intrinsic(Intrinsic::Reshape, arguments) => arguments.len() == 2,
            _ => sole_loop(expr).is_some_and(|(_, value)| !self.has_effects(value)),
        }
    }

    /// Evaluates now whatever must be evaluated once, so that `element` can read the rest. That
    /// includes the scalars that an assignment to one of `targets` could change.
    pub(super) fn prepare(&mut self, expr: &mut Expr, targets: &[Expr]) {
        if expr.rank == 0 {
            self.value(expr);
            let is_costly = expr.any(&mut |part| match &part.kind {
                ExprKind::Intrinsic(intrinsic, _) => !matches!(
                    intrinsic.class(),
                    IntrinsicClass::Elemental | IntrinsicClass::Inquiry
                ),
                kind => matches!(kind, ExprKind::Call(_)),
            });
            if is_costly || targets.iter().any(|target| self.reads(expr, target)) {
                self.hold(expr);
            }
        } else if expr.is_designator() {
            self.prepare_subscripts(expr, targets);
        } else if !self.is_streamed(expr) {
            self.value(expr);
            if !expr.is_designator() {
                self.hold(expr);
            }
        } else if let ExprKind::ArrayConstructor(items, _) = &mut expr.kind {
            if let [ListItem::ImpliedDo(range, _)] = &mut items[..] {
                range.operands_mut(&mut |bound, _| self.prepare(bound, targets));
            }
        } else {
            let is_reshape = matches!(expr.kind, ExprKind::Intrinsic(Intrinsic::Reshape, _));
            let mut position = 0;
            expr.operands_mut(Access::Read, &mut |operand, access| {
                position += 1;
                if is_reshape && position == 2 {
                    self.prepare_list(operand, targets);
                } else if matches!(access, Access::Argument(..))
                    && operand.is_designator()
                    && !targets.iter().any(|target| self.reads(operand, target))
                {
                    self.prepare_subscripts(operand, targets);
                } else {
                    self.prepare(operand, targets);
                }
            });
        }
    }

    /// Makes the items of a shape available to `Shapes::item`.
    fn prepare_list(&mut self, list: &mut Expr, targets: &[Expr]) {
        if list.is_whole_array()
            || self.shapes(|shapes| shapes.item(list, 0)).is_none()
            || self.has_effects(list)
        {
            if !list.is_whole_array() || targets.iter().any(|target| self.reads(list, target)) {
                *list = self.temporary_of(list.take());
            }
            return;
        }
        let items = (0..).map_while(|position| self.shapes(|shapes| shapes.item(list, position)));
        let mut items: Vec<_> = items.collect();
        items.iter_mut().for_each(|item| self.prepare(item, targets));
        *list = Expr::list(items, Type::INTEGER);
    }

    pub(super) fn prepare_subscripts(&mut self, designator: &mut Expr, targets: &[Expr]) {
        let mut is_parent = true;
        designator.operands_mut(Access::Read, &mut |operand, _| {
            if std::mem::take(&mut is_parent) {
                return self.prepare_subscripts(operand, targets);
            }
            self.prepare(operand, targets);
            if operand.rank > 0 && targets.iter().any(|target| self.reads(operand, target)) {
                *operand = self.temporary_of(operand.take());
            }
        });
    }

    pub(super) fn extent(&mut self, expr: &Expr, dimension: usize) -> Expr {
        let extent = self.shapes(|shapes| shapes.extent(expr, dimension));
        self.known(extent, "size")
    }

    pub(super) fn extents(&mut self, expr: &Expr) -> Vec<Expr> {
        (0..expr.rank.into()).map(|dimension| self.extent(expr, dimension)).collect()
    }

    /// Axes with the bounds that `lbound` and `ubound` give for an array.
    pub(super) fn own_axes(&mut self, array: &Expr) -> Vec<Axis> {
        let axis = |dimension| {
            let first = self.shapes(|shapes| shapes.lower(array, dimension));
            Axis { last: first.clone().plus(self.extent(array, dimension)).offset(-1), first }
        };
        (0..array.rank.into()).map(axis).collect()
    }

    /// Axes over a prepared expression: the subscripts of its first array, where that is possible.
    pub(super) fn axes(&mut self, expr: &Expr) -> Vec<Axis> {
        self.axes_like(expr, expr)
    }

    /// `axes`, given another array of the same shape, whose size may be better known.
    fn axes_like(&mut self, expr: &Expr, peer: &Expr) -> Vec<Axis> {
        if self.program.is_elemental(expr) {
            let mut arrays = Vec::new();
            expr.operands(Access::Read, &mut |operand, _| {
                arrays.extend((operand.rank > 0).then_some(operand))
            });
            if let Some(array) = arrays.into_iter().min_by_key(|array| self.may_be_absent(array)) {
                return self.axes_like(array, peer);
            }
        }
        let axis = |dimension| match (
            self.shapes(|shapes| shapes.triplet(expr, dimension)),
            sole_loop(expr),
        ) {
            (Some((first, last, step)), _) if step.as_integer() == Some(1) => {
                // Only an array of rank 1 is likely to outgrow 32 bits along one dimension.
                let is_vast = expr.rank == 1
                    && expr.is_whole_array()
                    && self.may_be_vast(expr)
                    && !self.has_narrow_size(peer);
                Axis { first, last: if is_vast { last.converted(Type::Integer(8)) } else { last } }
            }
            (_, Some((Range { first, last, step: None, .. }, _))) => {
                Axis { first: first.clone(), last: last.clone() }
            }
            _ => Axis::of_extent(self.extent(expr, dimension)),
        };
        (0..expr.rank.into()).map(axis).collect()
    }

    /// Whether the program counts the elements of an array of rank 1 in default integers.
    fn has_narrow_size(&self, array: &Expr) -> bool {
        self.shapes(|shapes| shapes.extent(array, 0)).is_some_and(|size| {
            !size.any(&mut |part| part.ty == Type::Integer(8) || part.argument("array").is_some())
        })
    }

    fn may_be_vast(&self, array: &Expr) -> bool {
        array.whole().is_some_and(|whole| {
            matches!(self.program[whole].shape, Shape::Assumed(_) | Shape::Deferred(_))
        })
    }

    pub(super) fn may_be_absent(&self, expr: &Expr) -> bool {
        matches!(expr.kind, ExprKind::Variable(variable) if self.program[variable].attributes.optional)
            && !self.known_present.contains(expr)
    }

    /// One element of a prepared expression.
    pub(super) fn element(&mut self, expr: &Expr, at: &[Position]) -> Expr {
        let mut element = expr.clone();
        self.pick(&mut element, at);
        element
    }

    fn pick(&mut self, expr: &mut Expr, at: &[Position]) {
        if expr.rank == 0 {
            return;
        } else if expr.is_designator() {
            return self.pick_part(expr, at);
        } else if self.program.is_elemental(expr) {
            expr.operands_mut(Access::Read, &mut |operand, _| self.pick(operand, at));
            expr.rank = 0;
            return;
        } else if let Some((range, value)) = sole_loop(expr) {
            let step = range.step.clone().unwrap_or(Expr::integer(1));
            let index =
                range.first.clone().plus(at[0].offset().times(step)).converted(range.first.ty);
            let mut value = value.clone();
            value.replace(range.index, &index);
            *expr = value;
            return;
        }
        let (mut at, dimension) = (at.to_vec(), self.dimension(expr).unwrap_or(0));
        let ExprKind::Intrinsic(intrinsic, arguments) = &expr.kind else { return };
        let Some(source) = &arguments[0] else { return };
        match (intrinsic, &arguments[arguments.len().min(2) - 1]) {
            (Intrinsic::Transpose, _) => at.reverse(),
            (Intrinsic::Spread, _) => drop(at.remove(dimension)),
            (Intrinsic::Cshift, Some(shift)) => {
                let along = at.remove(dimension).offset().plus(self.element(shift, &at));
                at.insert(
                    dimension,
                    Position::at_offset(modulo(
                        along,
                        self.extent(source, dimension),
                        Intrinsic::Modulo,
                    )),
                );
            }
            _ => at = self.reshaped(expr, source, &at),
        }
        *expr = self.element(source, &at);
    }

    /// The position in `source` of an element of its reshaped form.
    fn reshaped(&mut self, result: &Expr, source: &Expr, at: &[Position]) -> Vec<Position> {
        let extents = self.extents(result);
        let mut rest =
            at.iter().zip(extents).rev().fold(Expr::integer(0), |outer, (position, extent)| {
                position.offset().plus(outer.times(extent))
            });
        let (mut inner, mut positions) = (self.extents(source), Vec::new());
        inner.pop();
        for extent in inner {
            positions.push(Position::at_offset(modulo(
                rest.clone(),
                extent.clone(),
                Intrinsic::Mod,
            )));
            rest = rest.over(extent);
        }
        positions.push(Position::at_offset(rest));
        positions
    }

    fn pick_part(&mut self, designator: &mut Expr, at: &[Position]) {
        let index = |this: &Self, dimension: usize| {
            let (first, _, step) = this.shapes(|shapes| shapes.triplet(designator, dimension))?;
            Some(match (&at[dimension], step.as_integer()) {
                (Position { index, origin }, Some(1))
                    if *origin == first.clone().converted(origin.ty) =>
                {
                    index.clone()
                }
                (position, _) => position.offset().times(step).plus(first),
            })
        };
        if designator.is_whole_array() {
            let indices = (0..at.len()).filter_map(|dimension| index(self, dimension)).collect();
            *designator = designator.take().element(indices);
        } else if let ExprKind::Section(array, subscripts) = &designator.kind {
            let (mut dimension, mut indices) = (0, Vec::new());
            for subscript in subscripts {
                match subscript {
                    Subscript::Index(scalar) if scalar.rank == 0 => {
                        indices.push(scalar.clone());
                        continue;
                    }
                    Subscript::Index(vector) => {
                        indices.push(self.element(vector, &at[dimension..=dimension]))
                    }
                    Subscript::Range { .. } => indices.extend(index(self, dimension)),
                }
                dimension += 1;
            }
            *designator = (**array).clone().element(indices);
        } else {
            match &mut designator.kind {
                ExprKind::Element(member, _) => {
                    if let ExprKind::Member(records, _) = &mut member.kind {
                        self.pick_part(records, at);
                    }
                }
                ExprKind::Member(parent, _)
                | ExprKind::Substring(parent, ..)
                | ExprKind::ComplexPart(parent, _) => self.pick_part(parent, at),
                _ => {}
            }
            designator.rank = 0;
        }
    }

    /// Assigns element by element. Both sides are prepared, and do not overlap out of step.
    pub(super) fn store(&mut self, target: &Expr, value: &Expr, mask: Option<&Expr>) {
        let order = if self.has_effects(value) { Order::Sequential } else { Order::Independent };
        let axes = self.axes_like(target, value);
        self.nest(&axes, order, |this, at| {
            let condition = mask.map(|mask| this.element(mask, at));
            this.guarded(condition, |this| this.store_element(target, value, at));
        });
    }

    pub(super) fn store_element(&mut self, target: &Expr, value: &Expr, at: &[Position]) {
        let (target, value) = (self.element(target, at), self.element(value, at));
        self.assign(target, value);
    }
}
