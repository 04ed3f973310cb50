//! Which loops inside a thread are unrolled, and what they load ahead.

use super::printer::Printer;
use crate::analysis::{Affine, constant_count, is_automatic};
use crate::ir::*;

/// A loop over a thread's own arrays unrolls, so that they can be registers, up to this many
/// statements in all.
const LARGEST_UNROLLED: i64 = 640;
/// Larger arrays would not fit the registers anyway.
const LARGEST_IN_REGISTERS: i64 = 96;

/// More streams than this would crowd the registers.
const MOST_LOADED_AHEAD: usize = 4;

impl Printer<'_> {
    /// At the top of an unrolled loop that divides, loads what later iterations are sure to read.
    pub(super) fn load_ahead(&mut self, range: &Range, body: &[Stmt]) {
        let assignments =
            body.iter().filter(|statement| statement.kind != StmtKind::Nothing).map(|statement| {
                match &statement.kind {
                    StmtKind::Assign { target, value } => Some((target, value)),
                    _ => None,
                }
            });
        let Some(assignments) =
            assignments.collect::<Option<Vec<_>>>().filter(|_| self.unrolls(range, body))
        else {
            return;
        };
        let index = self.program.reference(range.index);
        let is_set = |part: &Expr| assignments.iter().any(|(target, _)| *target == part);
        let is_fixed = |subscript: &Expr| {
            !subscript.any(&mut |part| {
                *part == index
                    || is_set(part)
                    || matches!(part.kind, ExprKind::Element(..) | ExprKind::Call(_))
            })
        };
        let (mut divides, mut elements) = (false, Vec::new());
        for (_, value) in assignments.iter().filter(|(_, value)| {
            !value.any(&mut |part| matches!(part.kind, ExprKind::Intrinsic(Intrinsic::Merge, _)))
        }) {
            value.walk(Access::Read, &mut |part, _| match (&part.kind, part.ty) {
                (ExprKind::Binary(BinaryOp::Divide, ..), Type::Real(_)) => divides = true,
                (ExprKind::Element(array, subscripts), Type::Real(_)) => {
                    let is_field = matches!(array.kind, ExprKind::Variable(array) if !self.scope.locals.contains(&array) && self.program[array].storage != Storage::Constant);
                    // A contiguous column arrives a cache line at a time anyway.
let is_column = subscripts[1..].contains(&index) && subscripts.iter().all(|subscript| *subscript == index || is_fixed(subscript));
                    elements.extend((is_field && is_column && !elements.contains(part)).then(|| part.clone()));
                }
                _ => {}
            });
        }
        if divides && (1..=MOST_LOADED_AHEAD).contains(&elements.len()) {
            let step = range.step.clone().unwrap_or_else(|| Expr::integer(1));
            let (control, ty) =
                (self.list([&index, &range.first, &range.last, &step]), self.type_name(index.ty));
            let (index, elements) = (self.value(&index), self.list(&elements));
            let [ahead, early] = ["load_ahead", "load_early"].map(|name| self.builtin(name));
            self.code
                .line(format!("{ahead}({control}, [&]({ty} {index}) {{ {early}({elements}); }});"));
        }
    }

    pub(super) fn unrolls(&self, range: &Range, body: &[Stmt]) -> bool {
        let program = self.program;
        let step = range.step.as_ref().map_or(Some(1), |step| program.constant_integer(step));
        let Some(trips) = Affine::distance(program, &range.last, &range.first)
            .zip(step)
            .and_then(|(span, step)| (span + step).checked_div(step))
        else {
            return false;
        };
        let (mut size, mut indexes_local) = (0, false);
        walk_statements(body, &mut |statement| {
            size += if matches!(statement.kind, StmtKind::Loop(_)) { 8 } else { 1 }
        });
        walk_expressions(body, &mut |expr, _| {
            if let ExprKind::Element(array, indices) = &expr.kind
                && let ExprKind::Variable(array) = array.kind
            {
                let is_own = self.scope.locals.contains(&array)
                    && program[array].space != Space::Shared
                    && !is_automatic(program, array);
                indexes_local |= is_own
                    && constant_count(program, array)
                        .is_some_and(|count| count <= LARGEST_IN_REGISTERS)
                    && indices.iter().any(|index| index.mentions(range.index));
            }
        });
        indexes_local && trips > 1 && trips.saturating_mul(size) <= LARGEST_UNROLLED
    }
}
