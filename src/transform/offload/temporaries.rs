//! Arrays that only pass results from one loop nest to the next. After fusion their stores go; and
//! a loop that copies one back becomes an exchange of two buffers.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::classify::innermost;
use super::fuse::levels;
use super::mapping::find_loop;
use super::{Offloader, Region, device_statement, rewrite};
use crate::analysis::*;
use crate::ir::*;
use crate::source::Span;

/// For each local array whose values the host never sees, the compute constructs that use it.
pub(super) type Census = FxHashMap<VarId, Vec<Span>>;

impl Offloader<'_> {
    pub(super) fn take_census(&self, procedure: ProcId, body: &[Stmt]) -> Census {
        let is_own = |local: &&VarId| {
            let Variable { storage, shape, indirection, attributes, space, .. } =
                &self.program[**local];
            *storage == Storage::Local
                && shape.rank() > 0
                && *indirection != Indirection::Pointer
                && !attributes.target
                && *space == Space::Host
                && !self.captured.contains(local)
        };
        let mut census: Census = self.program[procedure]
            .locals
            .iter()
            .filter(is_own)
            .map(|&local| (local, Vec::new()))
            .collect();
        forget_returned(&self.program[procedure].declares, &mut census);
        self.count_uses(body, &mut census);
        census
    }

    fn count_uses(&self, block: &[Stmt], census: &mut Census) {
        for statement in block {
            if census.is_empty() {
                return;
            }
            match device_statement(statement) {
                Some(DeviceStmt::Compute(compute)) => {
                    forget_returned(&compute.clauses, census);
                    compute
                        .firstprivate
                        .iter()
                        .filter_map(Expr::root)
                        .for_each(|root| _ = census.remove(&root));
                    for variable in self.uses().variables(&compute.body).keys() {
                        if let Some(regions) = census.get_mut(variable) {
                            regions.push(statement.span)
                        }
                    }
                    continue;
                }
                Some(DeviceStmt::Data { clauses, .. } | DeviceStmt::Move { clauses, .. }) => {
                    forget_returned(clauses, census)
                }
                _ => statement.operands(&mut |operand, access| {
                    let is_allocation = matches!(
                        statement.kind,
                        StmtKind::Allocate(_) | StmtKind::Deallocate { .. }
                    );
                    Uses::designators(operand, access, &mut |designator, access| {
                        if !(matches!(access, Access::Write | Access::Inquire)
                            || access == Access::Rebind && is_allocation)
                        {
                            designator.root().map(|root| census.remove(&root));
                        }
                    });
                }),
            }
            if let StmtKind::Io(io) = &statement.kind
                && let Format::Namelist(_, members) = &io.format
            {
                members.iter().for_each(|member| _ = census.remove(member));
            }
            statement.blocks(&mut |inner| self.count_uses(inner, census));
        }
    }

    /// `constructs` are those that `body` was made from.
    pub(super) fn drop_temporaries(
        &mut self,
        body: &mut Block,
        constructs: &FxHashSet<Span>,
        region: &mut Region,
    ) {
        if self.census.is_empty() {
            return;
        }
        let used = self.uses().variables(body).into_keys();
        let is_confined = |array: &VarId| {
            self.census
                .get(array)
                .is_some_and(|users| users.iter().all(|user| constructs.contains(user)))
        };
        self.drop_from(body, used.filter(is_confined).collect(), region);
    }

    /// Nothing outside `block` uses `arrays`.
    fn drop_from(&mut self, block: &mut Block, arrays: Vec<VarId>, region: &mut Region) {
        if arrays.is_empty() {
            return;
        }
        let users = self.users(&arrays, block.iter().map(std::slice::from_ref));
        let mut deeper: BTreeMap<usize, Vec<VarId>> = BTreeMap::new();
        for array in arrays {
            match users[&array][..] {
                [at] if rewrite::is_parallel(&block[at]) => {
                    self.make_scalar(&mut block[at], array, region)
                }
                [at] => deeper.entry(at).or_default().push(array),
                [producer, copy] => _ = self.plan_exchange(&block[producer..=copy], array, region),
                _ => {}
            }
        }
        for (at, arrays) in deeper {
            let heading = [rewrite::heading(&block[at])];
            let mut parts = vec![&heading[..]];
            block[at].blocks(&mut |inner| parts.push(inner));
            let (users, mut part) = (self.users(&arrays, parts), 0);
            block[at].blocks_mut(&mut |inner| {
                part += 1;
                let own = arrays.iter().copied().filter(|array| users[array] == [part]);
                self.drop_from(inner, own.collect(), region);
            });
        }
    }

    /// For each of `arrays`, the positions of the parts that use it.
    pub(super) fn users<'b>(
        &self,
        arrays: &[VarId],
        parts: impl IntoIterator<Item = &'b [Stmt]>,
    ) -> FxHashMap<VarId, Vec<usize>> {
        let mut users: FxHashMap<_, _> = arrays.iter().map(|&array| (array, Vec::new())).collect();
        for (at, part) in parts.into_iter().enumerate() {
            for variable in self.uses().variables(part).keys() {
                users.get_mut(variable).into_iter().for_each(|own| own.push(at));
            }
        }
        users
    }

    fn make_scalar(&mut self, nest: &mut Stmt, array: VarId, region: &Region) {
        let Some((label, body, scalar, _)) = self.as_scalar(nest, array, region) else { return };
        let span = nest.span;
        let text = "becomes a scalar: each element is read only by the iteration that writes it";
        self.remark(span, format!("array {}", self.name(array)), text);
        if let Some(statement) = find_loop(std::slice::from_mut(nest), label) {
            rewrite::as_loop(statement).body = rewrite::scoped(vec![scalar], body, span);
        }
    }

    /// If each iteration of a nest writes one element of `array` before it reads it, and uses no
    /// other: the innermost loop, its body with a scalar in that place, the scalar, and the
    /// element if every iteration writes it.
    fn as_scalar(
        &mut self,
        nest: &Stmt,
        array: VarId,
        region: &Region,
    ) -> Option<(LabelId, Block, VarId, Option<Expr>)> {
        let mut inner = innermost(rewrite::counted(nest)?.0).clone();
        let count = |block: &[Stmt]| {
            let mut mentions = 0;
            walk_expressions(block, &mut |expr, _| {
                mentions += usize::from(expr.kind == ExprKind::Variable(array))
            });
            mentions
        };
        let references = References::of(self.uses(), &inner.body);
        let mut elements = Vec::new();
        walk_expressions(&inner.body, &mut |expr, _| {
            elements.extend(matches!(&expr.kind, ExprKind::Element(base, _) if base.kind == ExprKind::Variable(array)).then(|| expr.clone()));
        });
        let element = elements.first()?.clone();
        let varies = |part: &Expr| {
            part.whole().is_some_and(|whole| whole != array && references.varying.contains(&whole))
                || matches!(part.kind, ExprKind::Call(_))
        };
        let is_open = references.all.iter().any(|reference| {
            reference.is_atomic || reference.is_open && reference.designator.root() == Some(array)
        });
        let is_plain = !matches!(element.ty, Type::Derived(_) | Type::Class(_) | Type::Character);
        if elements.len() != count(std::slice::from_ref(nest))
            || elements.iter().any(|other| *other != element)
            || element.any(&mut |part| varies(part))
            || is_open
            || !is_plain
        {
            return None;
        }
        let scalar = self.temporary(&self.program[array].name.clone(), element.ty, region);
        let reference = self.program.reference(scalar);
        walk_expressions_mut(&mut inner.body, &mut |expr, _| {
            if *expr == element {
                *expr = reference.clone();
            }
        });
        let flow = Flow::of_iteration(self.uses(), &inner);
        let always = (flow.defined.contains(&scalar) && !flow.jumps()).then_some(element);
        (!flow.exposed.contains(&scalar)).then_some((inner.label, inner.body, scalar, always))
    }

    /// `part` starts with a nest that fills a box of `array`, and ends with one that only copies
    /// that box to another array. Nothing reads `array` again before it is refilled.
    fn plan_exchange(&mut self, part: &[Stmt], array: VarId, region: &mut Region) -> Option<()> {
        let (producer, copy) = (&part[0], &part[part.len() - 1]);
        let (ours, theirs) = (levels(producer), levels(copy));
        let (last, _) = theirs
            .last()
            .filter(|_| rewrite::is_parallel(producer) && rewrite::is_parallel(copy))?;
        let StmtKind::Assign { target, value } = &last.body[rewrite::sole(&last.body)?].kind else {
            return None;
        };
        let (ExprKind::Element(whole, indices), ExprKind::Element(source, same)) =
            (&target.kind, &value.kind)
        else {
            return None;
        };
        let (label, _, _, element) = self.as_scalar(producer, array, region)?;
        let ExprKind::Element(_, filled) = element?.kind else { return None };
        let range_of = |levels: &[(&Loop, &Range)], index: &Expr| {
            levels
                .iter()
                .map(|(_, range)| (*range).clone())
                .find(|range| index.kind == ExprKind::Variable(range.index) && range.step.is_none())
        };
        let varying = References::varying(self.uses(), part);
        let mut subscripts = Vec::new();
        for (position, (copied, filled)) in indices.iter().zip(&filled).enumerate() {
            let (range, written) = (range_of(&theirs, copied)?, range_of(&ours, filled)?);
            let is_steady = |bound: &Expr| {
                self.is_known_to_host(bound, region)
                    && !varying.iter().any(|&variable| {
                        is_plain_scalar(&self.program[variable]) && bound.mentions(variable)
                    })
            };
            let is_alike = self.is_same_range(&range, &written)
                && is_steady(&range.first)
                && is_steady(&range.last)
                && !indices[..position].contains(copied);
            subscripts.push(is_alike.then_some(Subscript::Range {
                first: Some(range.first),
                last: Some(range.last),
                step: None,
            })?);
        }
        let is_box = [ours.len(), theirs.len()] == [indices.len(); 2]
            && indices.len() <= 3
            && ours[ours.len() - 1].0.label == label
            && (0..filled.len()).all(|position| !filled[..position].contains(&filled[position]));
        let is_own = whole.parent().is_none()
            && whole.root().is_some_and(|root| {
                root != array
                    && !region.members.contains_key(&root)
                    && self.program[root].storage != Storage::Alias
            });
        if !is_box
            || !is_own
            || source.kind != ExprKind::Variable(array)
            || indices != same
            || jumps(part)
        {
            return None;
        }
        let text = "becomes an exchange of the two arrays' device buffers, whenever they have one shape and it copies most of them";
        self.remark(copy.span, format!("loop {}", self.name(theirs[0].1.index)), text);
        let part = Expr { kind: ExprKind::Section(whole.clone(), subscripts.into()), ..**whole };
        region
            .exchanges
            .insert(theirs[0].0.label, vec![(**whole).clone(), (**source).clone(), part]);
        Some(())
    }
}

fn forget_returned(clauses: &[DataClause], census: &mut Census) {
    use DataAction::*;
    let returned = clauses.iter().filter(|clause| {
        !matches!(
            clause.action,
            Create { .. } | Delete | Present | CopyIn | UpdateDevice | DeviceResident
        )
    });
    returned.filter_map(|clause| clause.data.root()).for_each(|root| _ = census.remove(&root));
}
