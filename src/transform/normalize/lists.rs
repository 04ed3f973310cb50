//! Array constructors and the lists of input and output statements.

use itertools::Itertools;

use super::Lowerer;
use super::steps::{Axis, Order, Position};
use super::value::{has_implied_do, has_vector_subscript};
use crate::ir::*;

impl Lowerer<'_> {
    /// Evaluates the arrays outside implied loops whose size only that can tell.
    fn measure_items(&mut self, list: &mut Expr) {
        let ExprKind::ArrayConstructor(items, _) = &mut list.kind else { return };
        for item in items {
            match item {
                ListItem::Value(array) if array.rank > 0 => self.prepare(array, &[]),
                ListItem::ImpliedDo(range, _) => {
                    range.operands_mut(&mut |bound, _| self.prepare(bound, &[]))
                }
                ListItem::Value(_) => {}
            }
        }
    }

    pub(super) fn list_temporary(&mut self, mut list: Expr) -> Expr {
        self.measure_items(&mut list);
        let size =
            self.shapes(|shapes| shapes.extent(&list, 0)).filter(|size| !self.has_effects(size));
        if size.is_none() && !self.on_device {
            return self.grown(list);
        }
        let size = self.known(size, "size");
        let temporary = self.array_temporary("items", &list, vec![Axis::of_extent(size)]);
        self.fill(&temporary, list);
        temporary
    }

    /// Builds a list whose size depends on its own loops, by appending to it.
    fn grown(&mut self, list: Expr) -> Expr {
        let variable = self.like("items", &list);
        let items = self.declare(Variable {
            shape: Shape::Deferred(1),
            indirection: Indirection::Allocatable,
            ..variable
        });
        self.emit(StmtKind::IntrinsicCall(
            Intrinsic::Conform,
            vec![Some(items.clone()), Some(Expr::integer(0))],
        ));
        if let ExprKind::ArrayConstructor(sources, _) = list.kind {
            self.each_item(sources, &mut |this, item| {
                this.set(&items, Expr::list([items.clone(), item], list.ty))
            });
        }
        items
    }

    fn each_item(
        &mut self,
        items: impl IntoIterator<Item = ListItem>,
        visit: &mut dyn FnMut(&mut Self, Expr),
    ) {
        for item in items {
            match item {
                ListItem::Value(value) => visit(self, value),
                ListItem::ImpliedDo(mut range, inner) => {
                    range.operands_mut(&mut |bound, _| self.value(bound));
                    self.loops(vec![*range], Order::Sequential, |this| {
                        this.each_item(inner, visit)
                    });
                }
            }
        }
    }

    /// Stores the items of a constructor in a prepared target that they do not read.
    pub(super) fn fill(&mut self, target: &Expr, list: Expr) {
        let ExprKind::ArrayConstructor(items, _) = list.kind else { return };
        let is_scalar = |item: &ListItem| matches!(item, ListItem::Value(value) if value.rank == 0);
        if !has_implied_do(&items) && items.iter().all(is_scalar) {
            let mut offset = 0;
            return self.each_item(items, &mut |this, item| {
                let place = this.element(target, &[Position::at_offset(Expr::integer(offset))]);
                this.assign(place, item);
                offset += 1;
            });
        }
        let count = self.scalar_temporary("count", Type::INTEGER);
        self.set(&count, Expr::integer(0));
        let place = self.element(target, &[Position::at_offset(count.clone())]);
        self.each_item(items, &mut |this, mut item| {
            if item.rank > 0 {
                this.prepare(&mut item, &[]);
            }
            let axes = if item.rank > 0 { this.axes(&item) } else { Vec::new() };
            this.nest(&axes, Order::Sequential, |this, at| {
                let value = this.element(&item, at);
                this.set(&place, value);
                this.set(&count, count.clone().offset(1));
            });
        });
    }

    pub(super) fn io(&mut self, io: &mut Io) {
        let Io { verb, unit, format, options, results, items, .. } = io;
        let format = if let Format::Explicit(format) = format { Some(format) } else { None };
        let specifiers = options.iter_mut().chain(results).map(|(_, value)| value);
        unit.iter_mut().chain(format).chain(specifiers).for_each(|value| self.value(value));
        if self.on_device && *verb == IoVerb::Write {
            self.gather_implied_loops(items);
        }
        // What is read may be needed by the items after it, so nothing is evaluated ahead.
        *items = self.io_items(std::mem::take(items), *verb != IoVerb::Read, *verb == IoVerb::Read);
    }

    /// A kernel prints no loops, so one whose items have one type becomes an array.
    fn gather_implied_loops(&self, items: &mut [ListItem]) {
        let indices = implied_indices(items);
        let is_affected = |item: &ListItem| matches!(item, ListItem::Value(value) if indices.iter().any(|&index| value.mentions(index)));
        if items.iter().any(is_affected) {
            return;
        }
        for item in items.iter_mut().filter(|item| matches!(item, ListItem::ImpliedDo(..))) {
            let Some(ty) = self.sole_type(item) else { continue };
            let kind = ExprKind::ArrayConstructor([item.clone()].into(), None);
            let list = Expr { kind, ty, rank: 1 };
            if self.shapes(|shapes| shapes.extent(&list, 0)).is_some() && !self.has_effects(&list) {
                *item = ListItem::Value(list);
            }
        }
    }

    fn sole_type(&self, item: &ListItem) -> Option<Type> {
        match item {
            ListItem::Value(value) => {
                Some(value.ty).filter(|ty| !matches!(ty, Type::Character | Type::Derived(_)))
            }
            ListItem::ImpliedDo(_, inner) => {
                inner.iter().map(|item| self.sole_type(item)).all_equal_value().ok()?
            }
        }
    }

    /// `may_hoist` allows statements before the I/O statement.
    fn io_items(&mut self, items: Vec<ListItem>, may_hoist: bool, is_input: bool) -> Vec<ListItem> {
        let mut lowered = Vec::with_capacity(items.len());
        for item in items {
            match item {
                ListItem::ImpliedDo(mut range, inner) => {
                    range.operands_mut(&mut |bound, _| self.value_or_outline(bound));
                    lowered.push(ListItem::ImpliedDo(range, self.io_items(inner, false, is_input)));
                }
                ListItem::Value(value) => self.io_item(value, may_hoist, is_input, &mut lowered),
            }
        }
        lowered
    }

    fn io_item(
        &mut self,
        mut item: Expr,
        may_hoist: bool,
        is_input: bool,
        out: &mut Vec<ListItem>,
    ) {
        if matches!(item.kind, ExprKind::Intrinsic(Intrinsic::DefinedIo, _)) {
            item.operands_mut(Access::Read, &mut |operand, _| {
                operand.operands_mut(Access::Read, &mut |actual, _| self.value_or_outline(actual))
            });
            return out.push(ListItem::Value(item));
        }
        let record = if let Type::Derived(record) = item.ty { Some(record) } else { None };
        if may_hoist {
            self.value(&mut item);
            if record.is_some() && !item.is_designator() {
                self.hold(&mut item);
            } else if record.is_some() && self.has_effects(&item) {
                self.prepare_subscripts(&mut item, &[]);
            }
        } else if record.is_some() && self.has_effects(&item) {
            self.unsupported("a record whose subscript has side effects, inside an input list or an implied loop,");
        }
        if item.is_designator()
            && item.rank > 0
            && (record.is_some() || has_vector_subscript(&item))
        {
            let start = self.steps.len();
            self.prepare(&mut item, &[]);
            if !may_hoist && self.steps.len() > start {
                self.unsupported(
                    "a subscript of this form inside an input list or an implied loop",
                );
            }
            let axes = self.axes(&item);
            let (ranges, at) = self.open_axes(&axes);
            let element = ListItem::Value(self.element(&item, &at));
            let mut items = self.io_items(vec![element], false, is_input);
            for range in ranges {
                self.close_index(range.index);
                items = vec![ListItem::ImpliedDo(Box::new(range), items)];
            }
            return out.append(&mut items);
        }
        match record {
            Some(record) if item.is_designator() => {
                for member in self.program[record].members.clone() {
                    self.io_item(
                        self.program.member(item.clone(), member),
                        may_hoist,
                        is_input,
                        out,
                    );
                }
            }
            Some(_) => self.unsupported("a computed record inside an implied loop"),
            None if may_hoist => out.push(ListItem::Value(item)),
            None => {
                if is_input {
                    self.subscripts_or_outline(&mut item);
                } else {
                    self.value_or_outline(&mut item);
                }
                out.push(ListItem::Value(item));
            }
        }
    }

    fn subscripts_or_outline(&mut self, designator: &mut Expr) {
        designator.operands_mut(Access::Write, &mut |operand, access| match access {
            Access::Write => self.subscripts_or_outline(operand),
            _ => self.value_or_outline(operand),
        });
    }
}
