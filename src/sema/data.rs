//! DATA statements.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::constant::{Folder, MOST_ELEMENTS, constant_bounds, fit};
use super::types::zero;
use super::{Analyser, Checked, Reported};
use crate::ir::*;
use crate::source::Span;
use crate::syntax::ast::{self, Declaration};

/// The values of some elements of a variable, by position.
type Elements = BTreeMap<usize, Expr>;

/// One scalar that DATA sets.
enum Slot {
    Element(VarId, usize),
    /// A member or a substring, with constant subscripts.
    Part(Expr),
}

/// An array with at most this many unset elements for each set one gets a whole initial value.
const SPARSEST: usize = 4;

fn element_at(program: &Program, array: &Expr, mut position: usize) -> Option<Expr> {
    let indices = constant_bounds(program, array.whole()?)?.into_iter().map(|(lower, extent)| {
        let index = lower + (position % extent) as i64;
        position /= extent;
        Expr::integer(index)
    });
    let indices: Vec<_> = indices.collect();
    Some(if indices.is_empty() { array.clone() } else { array.clone().element(indices) })
}

/// The scalars that a designator names, in order.
fn parts(program: &Program, folder: &mut Folder, object: &Expr) -> Option<Vec<Expr>> {
    let array = match &object.kind {
        ExprKind::Substring(text, first, last) => {
            let mut fold = |bound: &Option<Box<Expr>>| {
                bound
                    .as_ref()
                    .map_or(Some(None), |bound| Some(Some(Box::new(folder.scalar(bound)?))))
            };
            let (first, last) = (fold(first)?, fold(last)?);
            let cut = |text| {
                Expr::scalar(
                    ExprKind::Substring(Box::new(text), first.clone(), last.clone()),
                    Type::Character,
                )
            };
            return Some(parts(program, folder, text)?.into_iter().map(cut).collect());
        }
        ExprKind::Element(array, _) | ExprKind::Section(array, _) => &**array,
        _ => object,
    };
    let wholes = match &array.kind {
        ExprKind::Member(record, member) => parts(program, folder, record)?
            .into_iter()
            .map(|record| program.member(record, *member))
            .collect(),
        ExprKind::Variable(_) => vec![array.clone()],
        _ => return None,
    };
    let (positions, _) = folder.offsets(object)?;
    wholes
        .iter()
        .flat_map(|whole| {
            positions.iter().map(move |&position| element_at(program, whole, position))
        })
        .collect()
}

impl<'a> Analyser<'a> {
    pub(super) fn data_statements(&mut self) -> Checked<()> {
        let mut set = IndexMap::new();
        let later = self.here().later.clone();
        let outcome = self.each(later, |this, (span, declaration)| match declaration {
            Declaration::Data(sets) => this.each(sets, |this, ast::DataSet { objects, values }| {
                let objects = this.data_objects(objects)?;
                this.data_set(&objects, values, span, &mut set)
            }),
            Declaration::Variables { entities, .. } => {
                this.each(entities, |this, entity| match entity.initial.as_deref() {
                    Some(ast::Initial::Data(values)) => {
                        let object = ListItem::Value(this.name(&entity.name)?);
                        this.data_set(&[object], values, span, &mut set)
                    }
                    _ => Ok(()),
                })
            }
            _ => Ok(Vec::new()),
        });
        self.each(set, |this, (variable, elements)| this.set_initial(variable, elements))
            .and(outcome)
            .map(drop)
    }

    fn data_objects(&mut self, sources: &'a [ast::Expr]) -> Checked<Vec<ListItem>> {
        self.each(sources, |this, source| {
            if let ast::ExprKind::ImpliedDo(inner, range) = &source.kind {
                let bounds = this.range_bounds(range)?;
                return this.in_construct(|this| {
                    let index = this.scoped_index(&range.index, None)?;
                    Ok(ListItem::ImpliedDo(
                        Box::new(this.range_of(index, bounds)),
                        this.data_objects(inner)?,
                    ))
                });
            }
            let object = this.definable(source)?;
            let root = &mut this.program[object.root().ok_or(Reported)?];
            match root.storage {
                Storage::Local => root.storage = Storage::Static,
                Storage::Static | Storage::Area(..) => {}
                _ => {
                    return this.fail(
                        "invalid-declaration",
                        source.span,
                        "DATA cannot set a dummy argument",
                    );
                }
            }
            Ok(ListItem::Value(object))
        })
    }

    fn slots(&self, objects: &[ListItem]) -> Option<Vec<Slot>> {
        let mut slots = Vec::new();
        self.folder().each_item(objects, &mut |folder, object| {
            let is_own = |array: &Expr| matches!(array.kind, ExprKind::Variable(_));
            match &object.kind {
                ExprKind::Element(array, _) | ExprKind::Section(array, _) if !is_own(array) => {}
                ExprKind::Variable(_) | ExprKind::Element(..) | ExprKind::Section(..) => {
                    let variable = object.root()?;
                    slots.extend(
                        folder
                            .offsets(object)?
                            .0
                            .into_iter()
                            .map(|position| Slot::Element(variable, position)),
                    );
                    return Some(());
                }
                _ => {}
            }
            slots.extend(parts(&self.program, folder, object)?.into_iter().map(Slot::Part));
            Some(())
        })?;
        Some(slots)
    }

    fn data_set(
        &mut self,
        objects: &[ListItem],
        values: &'a [ast::DataValue],
        span: Span,
        set: &mut IndexMap<VarId, Elements>,
    ) -> Checked<()> {
        if let ([ListItem::Value(pointer)], [_]) = (objects, values)
            && self.indirection(pointer) == Indirection::Pointer
        {
            return match self.actual(&values[0].value)? {
                Expr { kind: ExprKind::Null, .. } => Ok(()),
                target => self.initial_target(pointer.whole().ok_or(Reported)?, target, span),
            };
        }
        if objects.len() == values.len() && self.fill_wholes(objects, values)? {
            return Ok(());
        }
        let Some(slots) = self.slots(objects) else {
            let message = format!(
                "the objects of DATA need constant subscripts in bounds, and at most {MOST_ELEMENTS} elements"
            );
            return self.fail("not-constant", span, message);
        };
        let (count, mut slots) = (slots.len(), slots.into_iter());
        for ast::DataValue { repeat, value: source } in values {
            let repeat = self.maybe(repeat.as_ref(), Self::constant_integer)?.unwrap_or(1);
            let mut last: Option<Expr> = None;
            for _ in 0..repeat {
                let Some(slot) = slots.next() else {
                    self.warn(
                        "data-count",
                        source.span,
                        format!("DATA has more values than its {count} objects"),
                    );
                    return Ok(());
                };
                let ty = match &slot {
                    Slot::Element(variable, _) => self.program[*variable].ty,
                    Slot::Part(part) => part.ty,
                };
                let mut value = match last.take().filter(|last| last.ty == ty) {
                    Some(value) => value,
                    None => self.data_value(source, ty)?,
                };
                last = Some(value.clone());
                match slot {
                    Slot::Element(variable, position) => {
                        fit(&self.program, &mut value, variable);
                        // Of two values for one element, gfortran keeps the first.
                        set.entry(variable).or_default().entry(position).or_insert(value);
                    }
                    Slot::Part(target) => self.initialise_part(target, value, span)?,
                }
            }
        }
        if slots.len() > 0 {
            self.warn(
                "data-count",
                span,
                format!("DATA has values for {} of its {count} objects", count - slots.len()),
            );
        }
        Ok(())
    }

    /// Takes `a, b /n*0, m*1/` without counting out the elements, if each value fills an array.
    fn fill_wholes(&mut self, objects: &[ListItem], values: &'a [ast::DataValue]) -> Checked<bool> {
        let mut arrays = Vec::new();
        for (object, ast::DataValue { repeat, .. }) in objects.iter().zip(values) {
            let (
                ListItem::Value(array @ Expr { kind: ExprKind::Variable(variable), .. }),
                Some(repeat),
            ) = (object, repeat)
            else {
                return Ok(false);
            };
            let size =
                self.shapes().size(array).and_then(|size| self.fold_scalar(&size)?.as_integer());
            if size != Some(self.constant_integer(repeat)?) {
                return Ok(false);
            }
            arrays.push(*variable);
        }
        for (array, ast::DataValue { value, .. }) in arrays.into_iter().zip(values) {
            let mut value = self.data_value(value, self.program[array].ty)?;
            fit(&self.program, &mut value, array);
            self.fill(array, value)?;
        }
        Ok(true)
    }

    fn fill(&mut self, variable: VarId, value: Expr) -> Checked<()> {
        match self.program[variable] {
            Variable { storage: Storage::Area(..), span, .. } => {
                self.initialise_part(self.program.reference(variable), value, span)?
            }
            _ => self.program[variable].initial = Some(value),
        }
        Ok(())
    }

    fn data_value(&mut self, source: &'a ast::Expr, ty: Type) -> Checked<Expr> {
        let value = self.expr_for(source, ty)?;
        let value = self.constant(&value, source.span)?.to_expr(value.ty);
        if value.rank > 0 {
            return self.mismatch(source.span, "a scalar", &value);
        }
        let value = self.assignable(value, ty, source.span)?;
        Ok(self.constant(&value, source.span)?.to_expr(ty))
    }

    fn initialise_part(&mut self, target: Expr, value: Expr, span: Span) -> Checked<()> {
        let storage = target.root().map(|root| self.program[root].storage);
        let statement = Stmt::new(StmtKind::Assign { target, value }, span);
        match storage {
            Some(Storage::Area(area, _)) => self.program[area].initialise.push(statement),
            _ => self.run_once(statement)?,
        }
        Ok(())
    }

    /// Has a statement run before the first use of the current scope's variables.
    pub(super) fn run_once(&mut self, statement: Stmt) -> Checked<()> {
        match self.procedure().filter(|_| !self.body.has_entries).or(self.program.main) {
            Some(procedure) => self.program[procedure].initialise.push(statement),
            None => {
                return self.unsupported(
                    statement.span,
                    "this form of initial value, where there is no main program,",
                );
            }
        }
        Ok(())
    }

    pub(super) fn set_initial(&mut self, variable: VarId, elements: Elements) -> Checked<()> {
        let &Variable { ty, span, storage, .. } = &self.program[variable];
        let whole = self.program.reference(variable);
        let size: usize = constant_bounds(&self.program, variable)
            .ok_or(Reported)?
            .iter()
            .map(|(_, extent)| extent)
            .product();
        let uniform = elements.values().next().filter(|&first| {
            elements.len() == size && elements.values().all(|value| value == first)
        });
        let mut filler = zero(ty);
        filler.iter_mut().for_each(|blank| fit(&self.program, blank, variable));
        let is_dense =
            elements.len() == size || filler.is_some() && size <= elements.len() * (SPARSEST + 1);
        let listed = || {
            Expr::list(
                (0..size)
                    .filter_map(|position| elements.get(&position).or(filler.as_ref()).cloned()),
                ty,
            )
        };
        match (storage, uniform.cloned()) {
            (_, Some(value)) => return self.fill(variable, value),
            (Storage::Area(..), None) if whole.rank == 1 && elements.len() == size => {
                return self.initialise_part(whole, listed(), span);
            }

            (Storage::Static, None) if is_dense => self.program[variable].initial = Some(listed()),
            _ => {
                for (position, value) in elements {
                    let target = element_at(&self.program, &whole, position).ok_or(Reported)?;
                    self.initialise_part(target, value, span)?;
                }
            }
        }
        Ok(())
    }
}
