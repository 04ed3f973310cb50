//! Removes work arrays that are only copies of a column.

use rustc_hash::FxHashMap;

use super::{Offloader, rewrite};
use crate::analysis::*;
use crate::ir::*;

/// For each array, the positions in a block of the statements that use it.
type Users = FxHashMap<VarId, Vec<usize>>;

/// A statement `work(±k + c) = field(...)`, or its reverse, in a loop over all of `work`.
struct ColumnCopy {
    /// The field's element for `work(slot)`, in terms of the variable `index` standing for `slot`.
    element: Expr,
    index: VarId,
    /// Where the statement is in its loop.
    position: usize,
}

impl Offloader<'_> {
    /// Gather, compute, scatter becomes computing on the field itself.
    pub(super) fn use_columns_in_place(&mut self, block: &mut Block) {
        for statement in block.iter_mut() {
            statement.blocks_mut(&mut |inner| self.use_columns_in_place(inner));
            if let StmtKind::Block { variables, body, .. } = &mut statement.kind {
                let mut users = self.element_users(body, variables);
                for array in variables.clone() {
                    if users
                        .get(&array)
                        .filter(|_| self.program[array].shape.rank() == 1)
                        .and_then(|own| self.replace_by_field(body, array, own))
                        .is_some()
                    {
                        variables.retain(|other| *other != array);
                        users = self.element_users(body, variables);
                    }
                }
            }
        }
    }

    /// For those of `arrays` that a block uses only element by element, the statements that do.
    pub(super) fn element_users(&self, block: &[Stmt], arrays: &[VarId]) -> Users {
        let columns = arrays.iter().filter(|array| self.is_work_array(**array));
        let (uses, mut users) = (self.uses(), Users::from_iter(columns.map(|&one| (one, vec![]))));
        for (at, outer) in block.iter().enumerate() {
            if users.is_empty() {
                break;
            }
            outer.walk(&mut |statement| {
                let is_shared = match &statement.kind {
                    StmtKind::Associate { aliases, .. } => {
                        aliases.iter().any(|(alias, _)| self.program[*alias].shape != Shape::Scalar)
                    }
                    StmtKind::Device(_) => {
                        let used = uses.variables(std::slice::from_ref(statement));
                        users.retain(|array, _| !used.contains_key(array));
                        false
                    }
                    _ => false,
                };
                uses.in_statement(statement, &mut |designator, access| {
                    let Some(array) = designator.root() else { return };
                    let Some(own) = users.get_mut(&array) else { return };
                    let is_element =
                        designator.parent().is_some_and(|base| base.parent().is_none())
                            && matches!(designator.kind, ExprKind::Element(..));
                    if is_shared
                        || !is_element
                        || uses.takes_array(access)
                        || uses.usage(access) == Usage::Inquired
                    {
                        users.remove(&array);
                    } else if own.last() != Some(&at) {
                        own.push(at);
                    }
                });
            });
        }
        users
    }

    fn column_copy(&self, statement: &Stmt, array: VarId, is_gather: bool) -> Option<ColumnCopy> {
        let is_copy = |inner: &Stmt| {
            let StmtKind::Assign { target, value } = &inner.kind else { return false };
            value.is_designator() && (if is_gather { target } else { value }).root() == Some(array)
        };
        let (looped, range) = rewrite::counted(statement).filter(|(looped, range)| {
            range.step.is_none()
                && looped.body.iter().any(is_copy)
                && looped.is_in_thread()
                && !jumps(&looped.body)
        })?;
        let [position] = self.element_users(&looped.body, &[array]).get(&array)?[..] else {
            return None;
        };
        let StmtKind::Assign { target, value } = &looped.body[position].kind else { return None };
        let (work, field) = if is_gather { (target, value) } else { (value, target) };
        let (ExprKind::Element(base, slots), ExprKind::Element(..)) = (&work.kind, &field.kind)
        else {
            return None;
        };
        let Shape::Explicit(bounds) = &self.program[array].shape else { return None };
        let (index, slot) = (self.program.reference(range.index), &slots[0]);
        let sign = Affine::of(self.program, slot).coefficient(range.index);
        let shift = slot.clone().minus(index.clone().times(Expr::integer(sign)));
        let is_at = |bound: &Expr, end: &Expr| {
            let slot = bound.clone().times(Expr::integer(sign)).plus(shift.clone());
            Affine::distance(self.program, &slot, end) == Some(0)
        };
        let (low, high) =
            if sign > 0 { (&range.first, &range.last) } else { (&range.last, &range.first) };
        let covers = sign.abs() == 1
            && !shift.mentions(range.index)
            && is_at(low, &bounds[0].lower)
            && is_at(high, bounds[0].upper.as_ref()?);
        let mut element = field.clone();
        element.replace(range.index, &index.minus(shift).times(Expr::integer(sign)));
        let ExprKind::Element(_, indices) = &mut element.kind else { return None };
        indices.iter_mut().for_each(|index| *index = index.take().offset(0));
        // Distinct slots must be distinct elements.
        let is_one_to_one = indices.iter().filter(|own| own.mentions(range.index)).count() == 1
            && indices.iter().any(|own| {
                let form = Affine::of(self.program, own);
                form.coefficient(range.index) != 0
                    && form.terms.iter().filter(|(term, _)| term.mentions(range.index)).count() == 1
            });
        let is_plain = base.kind == ExprKind::Variable(array)
            && !field.mentions(array)
            && field.parent().is_some_and(|whole| !whole.mentions(range.index));
        (covers && is_one_to_one && is_plain).then_some(ColumnCopy {
            element,
            index: range.index,
            position,
        })
    }

    fn replace_by_field(&mut self, block: &mut Block, array: VarId, users: &[usize]) -> Option<()> {
        /// A column that is contiguous in the field, and used more often, is better off copied.
        const MOST_UNCOALESCED_USES: usize = 10;
        let (&first, &last) = (users.first()?, users.last()?);
        let gather = self.column_copy(&block[first], array, true)?;
        let is_same = |scatter: &ColumnCopy| {
            let mut element = scatter.element.clone();
            element.replace(scatter.index, &self.program.reference(gather.index));
            element == gather.element
        };
        let scatter = self
            .column_copy(&block[last], array, false)
            .filter(|scatter| last > first && is_same(scatter));

        let mut rest = block[first..=last].to_vec();
        rewrite::as_loop(&mut rest[0]).body.remove(gather.position);
        scatter.iter().for_each(|scatter| {
            _ = rewrite::as_loop(&mut rest[last - first]).body.remove(scatter.position)
        });
        let references = References::of(self.uses(), &rest);
        let own: Vec<_> = references
            .all
            .iter()
            .filter(|reference| reference.designator.root() == Some(array))
            .collect();
        let is_written = own.iter().any(|reference| reference.is_write);
        let disturbs = |reference: &Reference| {
            (is_written || reference.is_write)
                && self.facts.may_overlap(self.program, &reference.designator, &gather.element)
        };
        let field = gather.element.root()?;
        let varies = gather.element.any(&mut |part| {
            matches!(part.kind, ExprKind::Call(_))
                || part.whole().is_some_and(|whole| {
                    whole != gather.index && whole != field && references.varying.contains(&whole)
                })
        });
        let is_contiguous = matches!(&gather.element.kind, ExprKind::Element(_, indices) if indices[0].mentions(gather.index));
        if references.all.iter().any(disturbs)
            || varies
            || is_written && (scatter.is_none() || jumps(&rest))
            || is_contiguous && own.len() > MOST_UNCOALESCED_USES
        {
            return None;
        }
        rewrite::edit_expressions(self.program, &mut rest, &mut |_, operand, access| {
            operand.walk_mut(access, &mut |expr, _| {
                if let ExprKind::Element(base, slots) = &expr.kind
                    && base.kind == ExprKind::Variable(array)
                    && let ExprKind::Element(whole, indices) = &gather.element.kind
                {
                    let at_slot = |index: &Expr| {
                        let mut index = index.clone();
                        if index.mentions(gather.index) {
                            index.replace(gather.index, &slots[0]);
                            index = index.offset(0);
                        }
                        index
                    };
                    *expr = (**whole).clone().element(indices.iter().map(at_slot).collect());
                }
            });
        });
        for statement in &mut rest {
            let is_empty = rewrite::counted(statement).is_some_and(|(looped, range)| {
                looped.body.is_empty()
                    && !Flow::of(self.uses(), &block[first + 1..]).exposed.contains(&range.index)
                    && !Flow::of(self.uses(), &block[last + 1..]).exposed.contains(&range.index)
            });
            if is_empty {
                statement.kind = StmtKind::Nothing;
            }
        }
        block.splice(first..=last, rest);
        let text = format!(
            "is only a copy of a column of `{}`, which is used in its place",
            self.name(field)
        );
        self.remark(self.program[array].span, format!("array {}", self.name(array)), text);
        Some(())
    }
}
