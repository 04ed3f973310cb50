//! Input and output statements, as chains of calls on the runtime's `io::Statement`.

use itertools::Itertools;

use super::designators::{Use, without_colons};
use super::facts::is_plain;
use super::printer::{Binding, Form, Printer};
use crate::ir::*;

impl Printer<'_> {
    pub fn io(&mut self, io: &Io) {
        let mut chain = self.io_start(io);
        for (keyword, value) in &io.options {
            chain += &format!(".with({:?}, {})", keyword.as_str(), self.io_value(value));
        }
        for (keyword, result) in &io.results {
            chain +=
                &format!(".giving({:?}, {})", keyword.as_str(), self.data_for(result, Use::Write));
        }
        let Handled { error, end_of_file, end_of_record } = io.handles;
        let is_handled = error || end_of_file || end_of_record;
        match (error, end_of_file, end_of_record) {
            (true, true, true) if io.results.iter().any(|(keyword, _)| keyword == "iostat") => {}
            _ => {
                let methods = [
                    (error, ".on_error()"),
                    (end_of_file, ".on_end()"),
                    (end_of_record, ".on_eor()"),
                ];
                chain.extend(
                    methods.iter().filter(|(is_set, _)| *is_set).map(|(_, method)| *method),
                );
            }
        }
        if let Format::Namelist(_, members) = &io.format {
            for &member in members {
                let usage = if io.verb == IoVerb::Read { Use::Write } else { Use::Read };
                let data = self.data_for(&self.program.reference(member), usage);
                chain += &format!(".member({:?}, {data})", self.program[member].name.as_str());
            }
        }
        if io.items.iter().all(|item| matches!(item, ListItem::Value(_))) {
            chain += &self.io_items(io, &io.items);
            return self.code.line(chain + ".end();");
        }
        let statement = self.temporary("statement");
        let (start, rest) = self.split_start(&chain, io);
        self.code.line(format!("let mut {statement} = {start};"));
        if !rest.is_empty() {
            self.code.line(format!("{statement}{rest};"));
        }
        self.io_list(io, &statement, &io.items, is_handled);
        self.code.line(format!("{statement}.end();"));
    }

    /// The call that makes the statement, and the calls on it.
    fn split_start<'c>(&mut self, chain: &'c str, io: &Io) -> (&'c str, &'c str) {
        let length = self.io_maker(io).len();
        chain.split_at(length)
    }

    fn io_maker(&mut self, io: &Io) -> String {
        let verb = format!("{:?}", io.verb).to_lowercase();
        match (&io.unit, io.verb) {
            (Some(unit), IoVerb::Read) if unit.ty == Type::Character => {
                format!("io::read_text({})", self.readable_data(unit))
            }
            (Some(unit), _) if unit.ty == Type::Character => {
                format!("io::write_text({})", self.data_for(unit, Use::Write))
            }
            (Some(unit), _) => format!("io::{verb}({})", self.integer_as(unit, Type::INTEGER)),
            (None, IoVerb::Write) => "io::print()".to_owned(),
            (None, IoVerb::Read) => "io::read(io::INPUT)".to_owned(),
            (None, _) => format!("io::{verb}(None)"),
        }
    }

    fn io_start(&mut self, io: &Io) -> String {
        let maker = self.io_maker(io);
        match &io.format {
            Format::None => maker,
            Format::List if io.unit.is_none() && io.verb == IoVerb::Write => maker,
            Format::List => maker + ".list()",
            Format::Explicit(format) => format!("{maker}.format({})", self.io_value(format)),
            Format::Namelist(name, _) => format!("{maker}.namelist({:?})", name.as_str()),
        }
    }

    /// `impl Data` to read: a plain value, or a reference to anything else.
    fn io_value(&mut self, value: &Expr) -> String {
        if value.rank == 0 && is_plain(value.ty) && !matches!(value.ty, Type::Logical(1 | 2 | 8)) {
            return self.typed(value);
        }
        if let Some(Binding { name, form: Form::Literal, .. }) = self.whole_binding(value) {
            return name;
        }
        match &value.kind {
            ExprKind::Text(bytes) if std::str::from_utf8(bytes).is_ok() => {
                super::expressions::text_literal(bytes)
            }
            _ if value.rank == 0 && value.ty == Type::Character && !self.is_descriptor(value) => {
                let path = self.object(value, Use::Read);
                if value.is_designator() || value.parent().is_some() {
                    path.borrowed()
                } else {
                    path.text
                }
            }
            _ if value.rank == 0
                && self.whole_binding(value).is_some_and(|binding| binding.is_optional) =>
            {
                self.object(value, Use::Read).text
            }
            _ => {
                let value = without_colons(value);
                let data = self.readable_data(value);
                // A value that the statement has just made needs no borrow.
                let is_made =
                    data.ends_with([')', ']']) && (value.rank > 0 || !value.is_designator());
                data.strip_prefix('&').filter(|_| is_made).unwrap_or(&data).to_owned()
            }
        }
    }

    fn io_items(&mut self, io: &Io, items: &[ListItem]) -> String {
        let mut calls = String::new();
        for item in items {
            let ListItem::Value(value) = item else { continue };
            calls += &match value.ty {
                Type::Any => self.defined_item(value),
                _ if io.verb == IoVerb::Read => {
                    format!(".get({})", self.data_for(value, Use::Write))
                }
                Type::Logical(_) if value.rank == 0 && io.format == Format::List => {
                    format!(".put({})", self.value(value))
                }
                _ => format!(".put({})", self.io_value(value)),
            };
        }
        calls
    }

    fn defined_item(&mut self, item: &Expr) -> String {
        let Some(Expr { kind: ExprKind::Call(call), .. }) = item.argument("call") else {
            return self.unprintable("an item without a type");
        };
        let status = ["unit", "iostat", "iomsg"].into_iter().filter_map(|name| item.argument(name));
        let status = status.map(|variable| self.object(variable, Use::Write).borrowed()).join(", ");
        let format = match item.argument("iotype").zip(item.argument("v_list")) {
            Some((name, values)) => {
                format!("Some((&{}, &{}))", self.rebindable(name), self.rebindable(values))
            }
            None => "None".to_owned(),
        };
        format!(".defined(({status}), {format}, || {})", self.call(call))
    }

    fn io_list(&mut self, io: &Io, statement: &str, items: &[ListItem], is_handled: bool) {
        let is_value = |item: &ListItem| matches!(item, ListItem::Value(_));
        for run in items.chunk_by(|one, next| is_value(one) && is_value(next)) {
            let ListItem::ImpliedDo(range, inner) = &run[0] else {
                let calls = self.io_items(io, run);
                self.code.line(format!("{statement}{calls};"));
                continue;
            };
            self.counted(range, |this| {
                this.io_list(io, statement, inner, is_handled);
                if is_handled {
                    this.code.open(format!("if {statement}.has_failed()"));
                    this.code.line("break;");
                    this.code.close();
                }
            });
        }
    }
}
