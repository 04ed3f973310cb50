//! The hoisted program as Fortran with OpenACC, for people who stay on their compiler.
//!
//! Each hoisted call is replaced by the routine's statements, indexed for the caller's arrays.
//! Every other byte of the file stays.

mod expressions;
mod names;
mod statements;

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use self::names::Names;
use self::statements::Printer;
use crate::diagnostic::{Diagnostic, Severity};
use crate::ir::Program;
use crate::source::{Form, LineKind, Sources};
use crate::syntax::ast::{self, File};
use crate::transform::offload::{HoistedCall, hoisted_calls};

/// Why a call stays as it is.
type Printed<T> = Result<T, String>;

/// The new text of each of `files`, and a warning for each call that could not be rewritten.
/// `program` is in normal form.
pub fn files(
    files: &[File],
    program: &Program,
    sources: &Sources,
    real_kind: u8,
) -> (Vec<Vec<u8>>, Vec<Diagnostic>) {
    let mut hoisted = program.clone();
    let calls = hoisted_calls(&mut hoisted);
    let calls: FxHashMap<_, &HoistedCall> =
        calls.iter().map(|call| ((call.span.file, call.span.line), call)).collect();
    let public = names::public_names(files);
    let mut warnings = Vec::new();
    let mut rewrite = |file: &File| {
        let mut lines: Vec<Vec<u8>> =
            sources.text(file.id).lines_with_terminator().map(<[u8]>::to_vec).collect();
        let statements = file.all_units().into_iter().flat_map(|unit| unit.statements());
        for stmt in statements.filter(|stmt| matches!(stmt.kind, ast::StmtKind::Call { .. })) {
            let Some(call) = calls.get(&(stmt.span.file, stmt.span.line)) else { continue };
            let names = Names::new(program, &hoisted, &public, call);
            if let Err(why) =
                replace(file, stmt, Printer::new(&hoisted, names, real_kind), call, &mut lines)
            {
                warnings.push(Diagnostic::new(
                    Severity::Warning,
                    "stays-a-call",
                    stmt.span,
                    format!("this stays a call in Fortran: {why}"),
                ));
            }
        }
        lines.concat()
    };
    (files.iter().map(&mut rewrite).collect(), warnings)
}

/// Puts the hoisted statements on the call's first line, and empties its others.
fn replace(
    file: &File,
    stmt: &ast::Stmt,
    mut printer: Printer,
    call: &HoistedCall,
    lines: &mut [Vec<u8>],
) -> Printed<()> {
    let index = stmt.first.0 as usize;
    let line = &file.lines[index];
    let (first, last) = (line.whole(), line.last_part());
    let is_beside = |other: usize| {
        let ends = file
            .lines
            .get(other)
            .filter(|other| other.kind != LineKind::EndOfFile)
            .map(|other| [other.whole(), other.last_part()]);
        ends.into_iter()
            .flatten()
            .any(|end| end.file == first.file && (first.line..=last.line).contains(&end.line))
    };
    let is_alone = line.label.is_none()
        && line.text.trim_ascii().to_ascii_lowercase().starts_with(b"call")
        && !is_beside(index + 1)
        && !is_beside(index.wrapping_sub(1));
    if first.file != file.id || last.file != file.id || !is_alone {
        return Err("it shares its line, has a label or is in an included file".to_owned());
    }
    let old = &mut lines[first.line as usize - 1..last.line as usize];
    if old.iter().any(|text| text.trim_ascii().starts_with(b"#")) {
        return Err("the preprocessor chooses its arguments".to_owned());
    }
    let statements = printer.call(&call.body)?;
    let ending = if old[0].ends_with(b"\r\n") { "\r\n" } else { "\n" };
    let indent = usize::from(first.column) - 1;
    let mut text = Vec::new();
    for original in old.iter_mut().map(std::mem::take) {
        let mark =
            if line.form == Form::Fixed { "!".to_owned() } else { format!("{:indent$}! ", "") };
        let kept = if line.form == Form::Fixed {
            original.trim_ascii_end()
        } else {
            original.trim_ascii()
        };
        text.extend([mark.as_bytes(), kept, ending.as_bytes()].concat());
    }
    // The call that stays as a comment already names the routine.
    for (depth, statement) in statements
        .into_iter()
        .skip_while(|(_, text)| text.starts_with("! ") && !text[2..].contains(' '))
    {
        for part in lay_out(&statement, indent + 2 * depth, line.form) {
            text.extend([part.trim_end(), ending].concat().bytes());
        }
    }
    old[0] = text;
    Ok(())
}

/// The physical lines of one statement, directive or comment.
fn lay_out(statement: &str, indent: usize, form: Form) -> Vec<String> {
    let (sentinel, mut rest) =
        statement.strip_prefix("!$acc ").map_or(("", statement), |rest| ("!$acc", rest));
    let pad = " ".repeat(indent.min(40));
    if rest.starts_with('!') {
        return vec![if form == Form::Fixed { rest.to_owned() } else { pad + rest }];
    }
    let mut lines: Vec<String> = Vec::new();
    loop {
        let (start, width) = match (form, lines.is_empty()) {
            (Form::Fixed, is_first) => (
                format!(
                    "{sentinel:5}{}{}",
                    if is_first { ' ' } else { '&' },
                    pad.get(6..).unwrap_or("")
                ),
                72,
            ),
            (Form::Free, true) => {
                (format!("{pad}{sentinel}{}", if sentinel.is_empty() { "" } else { " " }), 98)
            }
            (Form::Free, false) => {
                (format!("{pad}{sentinel}{}& ", if sentinel.is_empty() { "  " } else { "" }), 98)
            }
        };
        if start.len() + rest.len() <= width {
            lines.push(start + rest);
            return lines;
        }
        // Printed statements hold no character constants, so any blank can end a line.
        let room = width - start.len();
        let cut = rest[..room].rfind(' ').or_else(|| rest.find(' ')).unwrap_or(rest.len());
        let mark = if form == Form::Free && cut < rest.len() { " &" } else { "" };
        lines.push(format!("{start}{}{mark}", &rest[..cut]));
        rest = rest[cut..].trim_start();
        if rest.is_empty() {
            return lines;
        }
    }
}
