//! Makes one loop of a tile's short loops, such as those over the points of a spectral element.
//! Each alone would leave most of a warp idle.

use super::{Offloader, fuse, rewrite};
use crate::analysis::*;
use crate::ir::*;

/// The longest side of a tile.
const LONGEST_SIDE: i64 = 16;
/// A contiguous side longer than this does well enough alone.
const LONGEST_ROW: i64 = 12;
const FEWEST_POINTS: i64 = 16;

impl Offloader<'_> {
    /// Coalesces the tiles of a nest that are contiguous in memory and repeat many times, and has
    /// `references` follow.
    pub(super) fn coalesce_tiles(
        &mut self,
        block: &mut Block,
        references: &mut References,
        repeats: bool,
    ) {
        for statement in block.iter_mut().filter(|one| rewrite::holds(one, rewrite::is_parallel)) {
            if repeats && self.coalesce(statement, references).is_some() {
                continue;
            }
            let is_long = rewrite::counted(statement).is_some_and(|(_, range)| {
                rewrite::constant_trips(self.program, range)
                    .is_none_or(|trips| trips > LONGEST_SIDE)
            });
            statement.blocks_mut(&mut |inner| {
                self.coalesce_tiles(inner, references, repeats || is_long)
            });
        }
    }

    fn coalesce(&mut self, statement: &mut Stmt, references: &mut References) -> Option<()> {
        let side = |(looped, range): &(&Loop, &Range)| {
            let is_marked = looped.directive.as_ref().is_some_and(|directive| !directive.implied);
            let is_plain = is_marked
                && range.step.is_none()
                && self.program.constant_integer(&range.first).is_some();
            let trips = rewrite::constant_trips(self.program, range)?;
            (is_plain && (2..=LONGEST_SIDE).contains(&trips)).then(|| ((*range).clone(), trips))
        };
        rewrite::counted(statement)
            .filter(|_| rewrite::is_parallel(statement))
            .as_ref()
            .and_then(side)?;
        let levels = fuse::levels(statement);
        let mut sides: Vec<_> = levels.iter().rev().map(side).collect::<Option<_>>()?;
        let (outer, inner) = (levels[0].0, levels[levels.len() - 1].0);
        let points: i64 = sides.iter().map(|(_, trips)| trips).product();
        let gain = |range: &Range| contiguity(self.program, references, range.index);
        let fastest = (0..sides.len()).rev().max_by_key(|&at| gain(&sides[at].0))?;
        let reduces_alike = |(looped, _): &(&Loop, &Range)| {
            rewrite::reductions(looped).eq(rewrite::reductions(outer))
        };
        if sides.len() < 2
            || points < FEWEST_POINTS
            || sides[fastest].1 > LONGEST_ROW
            || gain(&sides[fastest].0) == 0
            || !levels.iter().all(reduces_alike)
            || Flow::of_iteration(self.uses(), inner).jumps()
        {
            return None;
        }
        sides[..=fastest].rotate_right(1);

        let (span, contiguous) = (statement.span, sides[0].0.index);
        let point =
            Variable::temporary("point", Type::INTEGER, self.program[contiguous].owner, span);
        let point = self.program.variables.alloc(point);
        let (mut body, mut stride) = (Block::new(), 1);
        for (Range { index, first, .. }, trips) in &sides {
            let mut place = self.program.reference(point).over(Expr::integer(stride));
            stride *= trips;
            if stride < points {
                place =
                    Expr::intrinsic(Intrinsic::Mod, [place, Expr::integer(*trips)], Type::INTEGER);
            }
            let index = self.program.reference(*index);
            let value = first.clone().plus(place).converted(index.ty);
            body.push(rewrite::assign(index, value, span));
        }
        let mut own = inner.body.clone();
        let mut level = &*statement;
        while let Some((looped, _)) =
            rewrite::counted(level).filter(|(own, _)| own.label != inner.label)
        {
            for between in looped.body.iter().rev() {
                rewrite::lead_with(&mut own, between.comments.clone(), between.span);
            }
            level = &looped.body[rewrite::sole(&looped.body)?];
        }
        body.append(&mut own);
        let label = inner.label;
        let names: Vec<_> = sides.iter().map(|(range, _)| self.name(range.index)).collect();
        let text = format!(
            "runs over every ({}) at once, since each loop alone is too short for a warp",
            names.join(", ")
        );
        self.remark(span, "loop point", text);

        let (first, last) = (Expr::integer(0), Expr::integer(points - 1));
        let looped = rewrite::as_loop(statement);
        looped.control =
            LoopControl::Counted(Box::new(Range { index: point, first, last, step: None }));
        looped.label = label;
        looped.body = body;
        references.inherit_contiguity(self.program, point, contiguous);
        Some(())
    }
}
