//! Input and output statements.

use super::scope::{Symbol, suggest};
use super::types::record_type;
use super::{Analyser, Checked};
use crate::diagnostic::Diagnostic;
use crate::ir::*;
use crate::source::Span;
use crate::syntax::ast::{self, ExprKind as Syntax};

const INTEGER_SPECIFIERS: &str = "rec pos recl iostat size newunit number nextrec id iolength";
const LOGICAL_SPECIFIERS: &str = "exist opened named pending";
const END_OF_FILE: i64 = -1;
const END_OF_RECORD: i64 = -2;

/// The verb, the specifiers that it reads and those that it writes, beside `unit`, `iostat`,
/// `iomsg` and `err`.
fn specifiers(verb: ast::IoVerb) -> (IoVerb, &'static str, &'static str) {
    match verb {
        ast::IoVerb::Read => (
            IoVerb::Read,
            "fmt nml end eor advance rec pos blank decimal pad round asynchronous",
            "size id",
        ),
        ast::IoVerb::Write => {
            (IoVerb::Write, "fmt nml advance rec pos decimal delim round sign asynchronous", "id")
        }
        ast::IoVerb::Open => (
            IoVerb::Open,
            "file status access form recl blank position action delim pad decimal encoding round sign asynchronous convert",
            "newunit",
        ),
        ast::IoVerb::Close => (IoVerb::Close, "status", ""),
        ast::IoVerb::Inquire => (
            IoVerb::Inquire,
            "file id",
            "exist opened number named name access sequential direct stream form formatted unformatted recl nextrec \
             blank position action read write readwrite delim pad pos size decimal encoding round sign asynchronous \
             pending convert iolength",
        ),
        ast::IoVerb::Rewind => (IoVerb::Rewind, "", ""),
        ast::IoVerb::Backspace => (IoVerb::Backspace, "", ""),
        ast::IoVerb::Endfile => (IoVerb::Endfile, "", ""),
        ast::IoVerb::Wait => (IoVerb::Flush, "id end eor", ""),
        ast::IoVerb::Flush => (IoVerb::Flush, "", ""),
    }
}

fn lists(words: &str, key: &str) -> bool {
    words.split(' ').any(|word| word == key)
}

fn specifier_type(key: &str) -> Type {
    match key {
        _ if lists(INTEGER_SPECIFIERS, key) => Type::INTEGER,
        _ if lists(LOGICAL_SPECIFIERS, key) => Type::LOGICAL,
        _ => Type::Character,
    }
}

/// A statement with nothing but its unit.
pub(super) fn bare(verb: IoVerb, unit: Option<Expr>) -> Io {
    Io {
        verb,
        unit,
        format: Format::None,
        options: Vec::new(),
        results: Vec::new(),
        handles: Handled::default(),
        items: Vec::new(),
    }
}

impl<'a> Analyser<'a> {
    pub(super) fn io(
        &mut self,
        source: &'a ast::Io,
        span: Span,
        after: &mut Block,
    ) -> Checked<StmtKind> {
        let (verb, read, written) = specifiers(source.verb);
        let (mut io, mut branches) = (bare(verb, None), Vec::new());
        let checked = self.each(&source.specifiers, |this, (name, value)| {
            let key = name.key.as_str();
            let is_written = lists(written, key) || lists("iostat iomsg", key);
            if !is_written && !lists(read, key) && !lists("unit err", key) {
                let diagnostic = Diagnostic::error(
                    "unknown-specifier",
                    name.span,
                    format!("`{}` is not a specifier of this statement", name.text),
                );
                return this.report(suggest(
                    diagnostic,
                    key,
                    read.split(' ').chain(written.split(' ')).chain(["unit", "iostat", "iomsg"]),
                ));
            }
            match (key, &value.kind) {
                ("unit", _) => io.unit = this.unit(value, verb)?,
                ("fmt" | "nml", _) => io.format = this.format(value)?,
                ("err" | "end" | "eor", &Syntax::Integer(ast::Wide(label), _)) => {
                    branches.push((key, ast::Label { value: label as u32, span: value.span }))
                }
                ("err" | "end" | "eor", _) => {
                    return this.fail(
                        "invalid-label",
                        value.span,
                        format!("`{key}` takes a label"),
                    );
                }
                _ if is_written => {
                    io.results.push((name.key.clone(), this.result_of(value, specifier_type(key))?))
                }
                _ if specifier_type(key) == Type::INTEGER => {
                    io.options.push((name.key.clone(), this.scalar_integer(value)?))
                }
                _ => match this.scalar(value)? {
                    text if text.ty == Type::Character => io.options.push((name.key.clone(), text)),
                    other => return this.mismatch(value.span, "a character", &other),
                },
            }
            Ok(())
        });
        io.items = self.io_items(&source.items, &io)?;
        checked?;
        self.check_namelist_members(&io, span)?;
        if self.in_device_code() {
            self.check_device_output(&io, span)?;
        }
        if matches!(source.verb, ast::IoVerb::Wait) {
            // Transfers are never asynchronous, so there is nothing to wait for.
            let Some((_, target)) = io.results.into_iter().find(|(key, _)| key == "iostat") else {
                return Ok(StmtKind::Nothing);
            };
            return Ok(StmtKind::Assign { value: Expr::integer_of(0, target.ty), target });
        }
        self.handle_conditions(&mut io, branches, span, after)?;
        match &io.format {
            Format::Explicit(variable) if variable.ty != Type::Character => {
                Ok(self.by_assigned_format(variable.clone(), io, span))
            }
            _ => Ok(StmtKind::Io(Box::new(io))),
        }
    }

    fn check_device_output(&mut self, io: &Io, span: Span) -> Checked<()> {
        if io.only_prints(&self.program) {
            return Ok(());
        }
        let message =
            "device code can only print to the terminal; other input and output needs the host";
        self.report(
            Diagnostic::error("io-in-device-code", span, message)
                .with_hint("move this statement out of the kernel"),
        )
    }

    fn handle_conditions(
        &mut self,
        io: &mut Io,
        branches: Vec<(&str, ast::Label)>,
        span: Span,
        after: &mut Block,
    ) -> Checked<()> {
        let given =
            io.results.iter().find(|(key, _)| key == "iostat").map(|(_, status)| status.clone());
        let handles = |key| given.is_some() || branches.iter().any(|(known, _)| *known == key);
        io.handles = Handled {
            error: handles("err"),
            end_of_file: handles("end"),
            end_of_record: handles("eor"),
        };
        if branches.is_empty() {
            return Ok(());
        }
        let status = given.unwrap_or_else(|| {
            let status = self.temporary("iostat", Type::INTEGER, span);
            io.results.push(("iostat".into(), self.program.reference(status)));
            self.program.reference(status)
        });
        let arms = self.each(branches, |this, (key, label)| {
            let (op, value) = match key {
                "end" => (BinaryOp::Equal, END_OF_FILE),
                "eor" => (BinaryOp::Equal, END_OF_RECORD),
                _ => (BinaryOp::Greater, 0),
            };
            Ok((
                Expr::binary(op, status.clone(), Expr::integer_of(value, status.ty)),
                this.jump(label, span)?,
            ))
        })?;
        after.push(Stmt::new(StmtKind::If { arms, otherwise: Vec::new() }, span));
        Ok(())
    }

    fn unit(&mut self, source: &'a ast::Expr, verb: IoVerb) -> Checked<Option<Expr>> {
        if matches!(source.kind, Syntax::Star) {
            return Ok(None);
        }
        let unit = self.expr(source)?;
        match (unit.ty, verb) {
            (Type::Integer(_), _) if unit.rank == 0 => {}
            (Type::Character, IoVerb::Read) => {}
            (Type::Character, IoVerb::Write) => self.check_definable(&unit, source.span)?,
            _ => return self.mismatch(source.span, "a unit number or a character variable", &unit),
        }
        Ok(Some(unit))
    }

    /// An integer in `Format::Explicit` is a variable that holds an assigned label.
    fn format(&mut self, source: &'a ast::Expr) -> Checked<Format> {
        match &source.kind {
            Syntax::Star => return Ok(Format::List),
            &Syntax::Integer(ast::Wide(label), _) => {
                return match self.body.format(label as u32) {
                    Some(text) => Ok(Format::Explicit(Expr::text(text))),
                    None => self.fail(
                        "invalid-label",
                        source.span,
                        format!("no FORMAT statement has the label {label}"),
                    ),
                };
            }
            Syntax::Name(name) => {
                if let Some(Symbol::Namelist(group, members)) = self.lookup(&name.key)? {
                    let members = self.each(members.iter(), |this, (scope, name)| {
                        this.within(*scope, |this| this.variable(name))
                    })?;
                    return Ok(Format::Namelist(group, members));
                }
            }
            _ => {}
        }
        let format = self.expr(source)?;
        match format.ty {
            Type::Character if format.rank == 0 => Ok(Format::Explicit(format)),
            Type::Integer(_) if format.rank == 0 && !self.body.assigned(true).is_empty() => {
                Ok(Format::Explicit(format))
            }
            _ if format.rank > 0 => {
                // The bytes of an array, run together.
                let each = self.shapes().length(&format).filter(|_| format.ty == Type::Character);
                let each = each
                    .or(self.type_layout(format.ty).map(|(bytes, _)| Expr::integer(bytes as i64)));
                let count = Expr::intrinsic(Intrinsic::Size, [format.clone()], Type::INTEGER);
                let length = count.times(each.ok_or(super::Reported)?).converted(Type::INTEGER);
                let mold =
                    Expr::intrinsic(Intrinsic::Repeat, [Expr::text(" "), length], Type::Character);
                Ok(Format::Explicit(Expr::intrinsic(
                    Intrinsic::Transfer,
                    [format, mold],
                    Type::Character,
                )))
            }
            _ => self.mismatch(source.span, "a format", &format),
        }
    }

    fn by_assigned_format(&self, selector: Expr, io: Io, span: Span) -> StmtKind {
        let cases = self.body.assigned(true).into_iter().filter_map(|label| {
            let format = Format::Explicit(Expr::text(self.body.format(label.value)?));
            let statement = Stmt::new(StmtKind::Io(Box::new(Io { format, ..io.clone() })), span);
            Some((
                vec![CaseValue::One(Expr::integer_of(label.value.into(), selector.ty))],
                vec![statement],
            ))
        });
        let stop = StmtKind::Stop {
            code: Some(Expr::text("the variable holds no format label")),
            error: true,
        };
        StmtKind::Select { cases: cases.collect(), selector, default: vec![Stmt::new(stop, span)] }
    }

    fn io_items(&mut self, sources: &'a [ast::Expr], io: &Io) -> Checked<Vec<ListItem>> {
        let items = self.each(sources, |this, source| {
            if let Syntax::ImpliedDo(inner, range) = &source.kind {
                let index = this.variable(&range.index)?;
                return Ok(vec![ListItem::ImpliedDo(
                    Box::new(this.counted(index, range)?),
                    this.io_items(inner, io)?,
                )]);
            }
            let item = super::expr::operand(this.expr(source)?);
            if io.verb == IoVerb::Read {
                this.check_definable(&item, source.span)?;
            }
            if record_type(item.ty).is_some() {
                return this.record_items(io, item, source.span);
            } else if super::types::kind_of(item.ty).is_none() {
                return this.mismatch(source.span, "data", &item);
            }
            Ok(vec![ListItem::Value(item)])
        });
        items.map(|items| items.into_iter().flatten().collect())
    }
}
