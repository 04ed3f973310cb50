//! Where one loop uses a work array only near its own level, keeps just those levels, in registers.

use std::cmp::Ordering;

use rustc_hash::FxHashMap;

use super::{Offloader, rewrite};
use crate::analysis::*;
use crate::ir::*;

const MOST_LEVELS: i64 = 5;
/// Of one array, in all its levels.
const MOST_ELEMENTS: i64 = 64;

/// The levels of an array that a loop needs at once.
pub(super) struct Window {
    array: VarId,
    /// Where the loop is in its block.
    position: usize,
    dimension: usize,
    /// How far the newest level is ahead of the index, in the loop's direction.
    newest: i64,
    levels: i64,
    /// Whether the newest level has a value before the loop.
    is_preset: bool,
}

/// The subscripts of each use of an array, with the position of its statement.
type Subscripts = Vec<(usize, Vec<Expr>)>;

impl Offloader<'_> {
    /// Finds the windows of those of `arrays` that have one. The block must be their scope.
    pub(super) fn windows(&self, block: &[Stmt], arrays: &[VarId]) -> Vec<Window> {
        let users = self.element_users(block, arrays);
        if users.is_empty() {
            return Vec::new();
        }
        let mut subscripts: FxHashMap<VarId, Subscripts> = FxHashMap::default();
        for (position, outer) in block.iter().enumerate() {
            outer.walk(&mut |statement| {
                self.uses().in_statement(statement, &mut |designator, _| {
                    if let ExprKind::Element(base, indices) = &designator.kind
                        && let Some(array) = base.whole().filter(|array| users.contains_key(array))
                    {
                        subscripts.entry(array).or_default().push((position, indices.clone()));
                    }
                })
            });
        }
        let changed = std::cell::LazyCell::new(|| References::of(self.uses(), block));
        let is_steady = |range: &Range| self.keeps_bounds(range, &changed.varying, &changed.all);
        let window = |&array: &VarId| {
            let own = subscripts.get(&array)?;
            let rank = usize::from(self.program[array].shape.rank());
            (0..rank).find_map(|dimension| self.window(block, array, dimension, own, &is_steady))
        };
        arrays.iter().filter_map(window).collect()
    }

    fn window(
        &self,
        block: &[Stmt],
        array: VarId,
        dimension: usize,
        subscripts: &Subscripts,
        is_steady: &dyn Fn(&Range) -> bool,
    ) -> Option<Window> {
        let (position, looped, range) = subscripts.iter().find_map(|(position, indices)| {
            let (looped, range) = rewrite::counted(&block[*position])?;
            indices[dimension].mentions(range.index).then_some((*position, looped, range))
        })?;
        let ahead = |(at, indices): &(usize, Vec<Expr>)| {
            let side = at.cmp(&position);
            Some((side, iterations_ahead(self.program, &indices[dimension], range, side)?))
        };
        let uses: Vec<_> = subscripts.iter().map(ahead).collect::<Option<_>>()?;
        let newest = uses.iter().filter(|(at, _)| at.is_eq()).map(|(_, ahead)| *ahead).max()?;
        let levels = newest - uses.iter().map(|(_, ahead)| *ahead).min()? + 1;
        // After a loop that never ran, only the last of the older levels is sure to be where the
        // code that follows looks.
        let exists = |&(at, ahead): &(Ordering, i64)| {
            at.is_le() && ahead <= newest || ahead < newest && levels == 2
        };
        let mut elements = levels;
        let Shape::Explicit(bounds) = &self.program[array].shape else { return None };
        for (_, Bounds { lower, upper }) in bounds.iter().enumerate().filter(|b| b.0 != dimension) {
            let [lower, upper] = [lower, upper.as_ref()?].map(|b| self.program.constant_integer(b));
            elements = elements.saturating_mul(upper? - lower? + 1);
        }
        let is_possible = levels <= MOST_LEVELS
            && elements <= MOST_ELEMENTS
            && looped.is_in_thread()
            && uses.iter().all(exists)
            && (uses.iter().all(|(at, _)| at.is_eq()) || is_steady(range))
            && !jumps(&looped.body);
        let is_preset = uses.contains(&(Ordering::Less, newest));
        is_possible.then_some(Window { array, position, dimension, newest, levels, is_preset })
    }

    /// Gives each level of a window a variable. The array itself becomes the newest, which its
    /// loop declares if it can, and the older ones join `variables`.
    pub(super) fn keep_only_windows(&mut self, block: &mut Block, variables: &mut Vec<VarId>) {
        let mut slots = FxHashMap::default();
        let windows = self.windows(block, variables);
        for window in &windows {
            let Some((_, range)) = rewrite::counted(&block[window.position]) else { continue };
            let own = self.level_variables(window, range.index);
            variables.retain(|other| *other != window.array || window.is_preset);
            variables.extend(&own[1..]);
            slots.insert(window.array, (window, range.clone(), own));
        }
        for position in (0..block.len()).filter(|_| !windows.is_empty()) {
            let to_slot = |program: &Program, expr: &mut Expr| {
                if let ExprKind::Element(base, indices) = &mut expr.kind
                    && let Some((window, range, own)) = base.whole().and_then(|a| slots.get(&a))
                    && let (level, side) =
                        (indices.remove(window.dimension), position.cmp(&window.position))
                    && let Some(ahead) = iterations_ahead(program, &level, range, side)
                {
                    **base = program.reference(own[(window.newest - ahead) as usize]);
                    if indices.is_empty() {
                        *expr = base.take();
                    }
                }
            };
            let statement = &mut block[position..=position];
            rewrite::edit_expressions(self.program, statement, &mut |program, operand, access| {
                operand.walk_mut(access, &mut |expr, _| to_slot(program, expr))
            });
        }
        for (position, statement) in block.iter_mut().enumerate() {
            let own: Vec<_> = windows.iter().filter(|one| one.position == position).collect();
            if own.is_empty() {
                continue;
            }
            let span = statement.span;
            let looped = rewrite::as_loop(statement);
            let mut newest: Vec<_> =
                own.iter().filter(|window| !window.is_preset).map(|window| window.array).collect();
            if let [Stmt { kind: StmtKind::Block { label: None, variables, body }, .. }] =
                &mut looped.body[..]
            {
                newest.append(variables);
                looped.body = std::mem::take(body);
            }
            for pair in own.iter().flat_map(|window| slots[&window.array].2.windows(2).rev()) {
                looped.body.push(self.copy_level(pair[1], pair[0], span));
                looped.directive = None;
            }
            looped.body = rewrite::scoped(newest, std::mem::take(&mut looped.body), span);
        }
    }

    /// The newest first.
    fn level_variables(&mut self, window: &Window, index: VarId) -> Vec<VarId> {
        let (array, levels) = (window.array, window.levels);
        let is_scalar = self.remove_dimension(array, window.dimension);
        let index = self.name(index);
        let text = match levels {
            1 => super::work_arrays::demotion(is_scalar, &index),
            2 if is_scalar => {
                format!("becomes two scalars, since loop {index} needs only the level before")
            }
            _ => format!("keeps {levels} levels, since loop {index} needs no more at once"),
        };
        self.remark(self.program[array].span, format!("array {}", self.name(array)), text);
        let older = (1..levels).map(|age| {
            let number = if age == 1 { String::new() } else { age.to_string() };
            let name = format!("{}_before{number}", self.program[array].name).into();
            let comments = Default::default();
            self.program.variables.alloc(Variable { name, comments, ..self.program[array].clone() })
        });
        [array].into_iter().chain(older).collect()
    }

    fn copy_level(&mut self, to: VarId, from: VarId, span: crate::source::Span) -> Stmt {
        let [target, value] = [to, from].map(|variable| self.program.reference(variable));
        let Variable { shape: Shape::Explicit(bounds), owner, .. } = self.program[to].clone()
        else {
            return rewrite::assign(target, value, span);
        };
        rewrite::each_element(self.program, owner, &bounds, span, |indices| {
            rewrite::assign(target.element(indices.clone()), value.element(indices), span)
        })
    }
}

/// How many iterations a subscript is ahead of the loop's index. Before the loop that counts from
/// its first iteration, and after it from the one that would come next.
fn iterations_ahead(
    program: &Program,
    subscript: &Expr,
    range: &Range,
    side: Ordering,
) -> Option<i64> {
    let direction = rewrite::direction(program, range)?;
    let from = |origin| Some(Affine::distance(program, subscript, origin)? * direction);
    match side {
        Ordering::Less => from(&range.first),
        Ordering::Equal => from(&program.reference(range.index)),
        Ordering::Greater => Some(from(&range.last)? - 1),
    }
}
