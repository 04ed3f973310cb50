//! Trip counts of loops whose bounds change from one iteration of an outer loop to the next.

use super::rewrite;
use crate::ir::*;

/// Trip counts that may stand for that of `range` in sizing a grid, the closest first. `nest` is
/// the parallel loops, whose indices the host does not have.
pub(super) fn stand_ins(range: &Range, nest: &[Range]) -> Vec<Expr> {
    let mut widest = range.clone();
    // A loop over one colour of a chequerboard.
    widest.first.walk_mut(Access::Read, &mut |part, _| {
        if matches!(part.kind, ExprKind::Intrinsic(Intrinsic::Mod | Intrinsic::Modulo, _)) {
            *part = Expr::integer_of(0, part.ty);
        }
    });
    // A triangle. An index in both bounds is a block's start.
    for outer in nest.iter().filter(|outer| outer.step.is_none() && range.step.is_none()) {
        match [&range.first, &range.last].map(|bound| bound.mentions(outer.index)) {
            [true, false] => widest.first.replace(outer.index, &outer.first),
            [false, true] => widest.last.replace(outer.index, &outer.last),
            _ => {}
        }
    }
    // A block that the end of the array may cut short.
    let lasts = match &range.last.kind {
        ExprKind::Intrinsic(Intrinsic::Min, choices) => &choices[..],
        _ => &[],
    };
    let blocks = lasts.iter().flatten().map(|last| Range { last: last.clone(), ..range.clone() });
    [range.clone(), widest].into_iter().chain(blocks).map(|one| rewrite::trip_count(&one)).collect()
}
