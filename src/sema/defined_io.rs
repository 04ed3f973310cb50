//! Records in the lists of READ and WRITE, and the procedures that programs define for them.

use super::argument::Actual;
use super::types::record_type;
use super::{Analyser, Checked, Key};
use crate::ir::*;
use crate::source::Span;

/// The length of the `iomsg` that a procedure gets, as in gfortran.
const MESSAGE_LENGTH: i64 = 256;

/// The generic name of the procedures that may transfer a statement's records.
fn generic_for(io: &Io) -> Option<Key> {
    let verb = match io.verb {
        IoVerb::Read => "read",
        IoVerb::Write => "write",
        _ => return None,
    };
    let form = match &io.format {
        Format::None => "unformatted",
        Format::Explicit(Expr { kind: ExprKind::Text(format), .. }) if !has_dt(format) => {
            return None;
        }
        _ => "formatted",
    };
    Some(smol_str::format_smolstr!("{verb}({form})"))
}

/// Whether a format has a `DT` outside its quotes.
fn has_dt(format: &[u8]) -> bool {
    let mut quote = None;
    let outside = format.iter().filter(|&&byte| {
        if matches!(byte, b'\'' | b'"') && quote.is_none_or(|open| open == byte) {
            quote = quote.xor(Some(byte));
        }
        quote.is_none() && byte != b' '
    });
    outside.copied().collect::<Vec<_>>().windows(2).any(|pair| pair.eq_ignore_ascii_case(b"dt"))
}

impl Analyser<'_> {
    /// What a record, or an array of them, becomes in a statement's list.
    pub(super) fn record_items(
        &mut self,
        io: &Io,
        item: Expr,
        span: Span,
    ) -> Checked<Vec<ListItem>> {
        let generic = generic_for(io);
        if let Some(generic) = &generic
            && self.has_defined_io(generic, item.ty, span)?
        {
            return self.defined_items(io, generic, item, span);
        }
        let is_whole = !matches!(item.ty, Type::Class(_))
            && !crate::analysis::has_descriptors(&self.program, item.ty);
        if !is_whole {
            let message = "a value that is polymorphic or has allocatable or pointer members cannot be read or written whole";
            return self.fail("type-mismatch", span, message);
        }
        Ok(vec![ListItem::Value(item)])
    }

    pub(super) fn check_namelist_members(&mut self, io: &Io, span: Span) -> Checked<()> {
        let (Format::Namelist(_, members), Some(generic)) = (&io.format, generic_for(io)) else {
            return Ok(());
        };
        for &member in members {
            if self.has_defined_io(&generic, self.program[member].ty, span)? {
                return self.unsupported(span, "user-defined input and output in a namelist");
            }
        }
        Ok(())
    }

    /// Whether a type, or a member at any depth, has a procedure of its own.
    fn has_defined_io(&mut self, generic: &Key, ty: Type, span: Span) -> Checked<bool> {
        let Some(derived) = record_type(ty) else { return Ok(false) };
        if self.is_defined_for(generic, ty, span)? {
            return Ok(true);
        }
        for member in self.program[derived].members.clone() {
            let Variable { ty, indirection, .. } = self.program[member];
            if indirection == Indirection::Direct && self.has_defined_io(generic, ty, span)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn is_defined_for(&mut self, generic: &Key, ty: Type, span: Span) -> Checked<bool> {
        if !self.bindings(ty, generic).is_empty() {
            return Ok(true);
        } else if self.generics(generic).is_empty() {
            return Ok(false);
        }
        let record = Variable::new("record", ty, self.here().owner, span);
        let values = [record].into_iter().chain(self.child_variables(generic, span));
        let values: Vec<_> = values.map(|value| self.program.variables.alloc(value)).collect();
        let actuals: Vec<_> =
            values.into_iter().map(|id| Actual::new(self.program.reference(id), span)).collect();
        Ok(self.resolve_generic(generic, &actuals)?.is_some())
    }

    /// The arguments that follow the record.
    fn child_variables(&self, generic: &Key, span: Span) -> Vec<Variable> {
        let new = |name: &str, ty| Variable::temporary(name, ty, self.here().owner, span);
        let indirection = Indirection::Allocatable;
        let mut all = vec![new("unit", Type::INTEGER)];
        if generic.ends_with("(formatted)") {
            let (length, shape) = (Some(Length::Deferred), Shape::Deferred(1));
            all.push(Variable { indirection, length, ..new("iotype", Type::Character) });
            all.push(Variable { indirection, shape, ..new("v_list", Type::INTEGER) });
        }
        let length = Some(Length::Explicit(Expr::integer(MESSAGE_LENGTH)));
        all.extend([
            new("iostat", Type::INTEGER),
            Variable { length, ..new("iomsg", Type::Character) },
        ]);
        all
    }

    fn defined_items(
        &mut self,
        io: &Io,
        generic: &Key,
        item: Expr,
        span: Span,
    ) -> Checked<Vec<ListItem>> {
        if item.rank > 0 {
            return self.defined_elements(io, generic, item, span);
        } else if self.is_defined_for(generic, item.ty, span)? {
            return Ok(vec![ListItem::Value(self.defined_transfer(generic, item, span)?)]);
        }
        let (Type::Derived(derived), true) = (item.ty, item.is_designator()) else {
            return self.unsupported(
                span,
                "a computed or polymorphic record whose members have user-defined output",
            );
        };
        let items = self.each(self.program[derived].members.clone(), |this, member| {
            let member = this.program.member(item.clone(), member);
            match record_type(member.ty) {
                Some(_) => this.record_items(io, member, span),
                None => Ok(vec![ListItem::Value(member)]),
            }
        })?;
        Ok(items.concat())
    }

    /// Implied loops over a whole array or a section.
    fn defined_elements(
        &mut self,
        io: &Io,
        generic: &Key,
        item: Expr,
        span: Span,
    ) -> Checked<Vec<ListItem>> {
        let triplets: Option<Vec<_>> =
            (0..item.rank.into()).map(|d| self.shapes().triplet(&item, d)).collect();
        let is_plain = item.is_whole_array() || matches!(item.kind, ExprKind::Section(..));
        let (Some(triplets), Some((array, subscripts)), true) =
            (triplets, item.ranked_part(), is_plain)
        else {
            return self.unsupported(span, "user-defined input and output of an array expression");
        };
        let range = |(first, last, step): (Expr, Expr, Expr)| {
            let [first, last, step] =
                [first, last, step].map(|bound| bound.converted(Type::INTEGER));
            Range { index: self.temporary("i", Type::INTEGER, span), first, last, step: Some(step) }
        };
        let ranges: Vec<_> = triplets.into_iter().map(range).collect();
        let mut running = ranges.iter().map(|range| self.program.reference(range.index));
        let indices = match subscripts {
            None => running.collect(),
            Some(subscripts) => subscripts
                .iter()
                .filter_map(|subscript| match subscript {
                    Subscript::Index(index) => Some(index.clone()),
                    Subscript::Range { .. } => running.next(),
                })
                .collect(),
        };
        let items = self.defined_items(io, generic, array.clone().element(indices), span)?;
        Ok(ranges
            .into_iter()
            .fold(items, |inner, range| vec![ListItem::ImpliedDo(Box::new(range), inner)]))
    }

    fn defined_transfer(&mut self, generic: &Key, record: Expr, span: Span) -> Checked<Expr> {
        let variables = self.child_variables(generic, span);
        let variables: Vec<_> =
            variables.into_iter().map(|variable| self.add_temporary(variable)).collect();
        let mut values: Vec<_> =
            variables.into_iter().map(|id| self.program.reference(id)).collect();
        let actuals = [record].into_iter().chain(values.clone());
        let actuals: Vec<_> = actuals.map(|value| Actual::new(value, span)).collect();
        let Some(call) = self.defined(generic, &actuals, span)? else {
            let message =
                format!("the procedure for `{generic}` does not have the standard arguments");
            return self.fail("argument-mismatch", span, message);
        };
        // `iostat` and `iomsg` come before what only a formatted transfer has.
        values[1..].rotate_right(2);
        values.insert(0, Expr::scalar(ExprKind::Call(Box::new(call)), Type::Any));
        Ok(Expr::intrinsic(Intrinsic::DefinedIo, values, Type::Any))
    }
}
