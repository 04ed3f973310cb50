//! What nvfortran takes and gfortran does not, apart from CUDA Fortran.

use bstr::ByteSlice;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::cuda::split_after_parentheses;
use crate::analysis::walk_calls;
use crate::ir::{self, ModuleKind, Program};
use crate::source::is_name_byte;
use crate::syntax::ast::{Concurrent, Declaration, DoControl, ExprKind, Stmt, StmtKind};
use crate::syntax::draft::{Draft, names};

/// Functions that programs declare as external, or with another kind, and gfortran has built in.
const BUILT_IN: [&str; 7] = ["rand", "irand", "etime", "dtime", "second", "secnds", "system"];

pub fn rewrite(drafts: &mut [Draft], program: &Program) {
    let is_library = |call: &ir::Call| {
        program[program[program.interface(&call.callee)].module].kind == ModuleKind::Library
    };
    // The built-in functions that are called, and the lines that assign what a library returns.
    let (mut called, mut assigned) = (FxHashSet::<&str>::default(), FxHashSet::default());
    for procedure in program.procedures.values() {
        walk_calls(&procedure.body, &mut |call| {
            let name = &*program[program.interface(&call.callee)].name;
            called.extend(BUILT_IN.iter().filter(|known| **known == name && is_library(call)));
        });
        ir::walk_statements(&procedure.body, &mut |stmt| {
            if let ir::StmtKind::Assign { value, .. } = &stmt.kind
                && matches!(&value.kind, ir::ExprKind::Call(call) if is_library(call))
            {
                assigned.insert((stmt.span.file, stmt.span.line));
            }
        });
    }
    for draft in drafts {
        for unit in draft.file.all_units() {
            let calls = |draft: &Draft, name: &str| {
                Draft::lines_of(unit).map(|line| draft.text(line)).any(|text| {
                    names(text).any(|(at, found)| {
                        found.eq_ignore_ascii_case(name.as_bytes())
                            && text[at + found.len()..].trim_ascii_start().starts_with(b"(")
                    })
                })
            };
            for stmt in unit.statements() {
                if let Some(text) = with_typed_boz(draft.text(stmt.first)) {
                    draft.replace(stmt.first, text);
                }
                if let Some(text) = with_pointer_kind(draft.text(stmt.first)) {
                    draft.replace(stmt.first, text);
                }
                match &stmt.kind {
                    StmtKind::Call { .. }
                        if assigned.contains(&(stmt.span.file, stmt.span.line)) =>
                    {
                        draft.replace(stmt.first, as_assignment(draft.text(stmt.first)));
                    }
                    StmtKind::Assign { value, .. } => {
                        if let ExprKind::Name(name) = &value.kind
                            && assigned.contains(&(stmt.span.file, stmt.span.line))
                            && name.key.starts_with("cuda")
                        {
                            draft.replace(stmt.first, [draft.text(stmt.first), b"()"].concat());
                        }
                    }
                    StmtKind::Do(looped) => {
                        if let DoControl::Concurrent(header) = &looped.control {
                            plain_concurrent(draft, stmt, header);
                        }
                    }
                    StmtKind::Declare(declaration) => {
                        // A compiler's header is read as a `use`, which gfortran wants first.
                        if let Declaration::Use(used) = &**declaration
                            && stmt.span.file != draft.file.id
                            && ["openacc", "omp_lib"].contains(&&*used.module.key)
                        {
                            draft.add_use(unit, draft.text(stmt.first).to_str_lossy().into_owned());
                            draft.replace(stmt.first, "");
                        }
                        let (Declaration::Variables { entities, .. }
                        | Declaration::Attributes { entities, .. }) = &**declaration
                        else {
                            continue;
                        };
                        for entity in entities.iter().filter(|entity| entity.shape.is_none()) {
                            let key = &*entity.name.key;
                            if called.contains(key) && calls(draft, key) {
                                draft.rename(stmt.first, |name| {
                                    name.eq_ignore_ascii_case(key.as_bytes())
                                        .then(|| format!("fortlift_{key}").into())
                                });
                            }
                        }
                    }
                    _ => {}
                }
            }
        }
    }
}

/// `call f` becomes `fortlift_ignored = f()`, after any one-line `if`.
fn as_assignment(text: &[u8]) -> Vec<u8> {
    let starts_call = |&(at, name): &(usize, &[u8])| {
        name.to_ascii_lowercase().starts_with(b"call")
            && matches!(text[..at].trim_ascii().last(), None | Some(b')'))
    };
    let Some((at, _)) = names(text).find(starts_call) else { return text.to_vec() };
    let callee = text[at + "call".len()..].trim();
    let brackets: &[u8] = if callee.iter().copied().all(is_name_byte) { b"()" } else { b"" };
    [&text[..at], b"fortlift_ignored = ", callee, brackets].concat()
}

/// Drops the locality of `do concurrent`, which iterations in order can do without, and declares
/// its indices in a block around it.
fn plain_concurrent(draft: &mut Draft, stmt: &Stmt, header: &Concurrent) {
    let text = draft.text(stmt.first).to_vec();
    let text = if header.local_init.is_empty() { split_after_parentheses(&text).0 } else { &text };
    let typed = text.split_once_str("::").filter(|_| header.index_type.is_some());
    let Some(((start, ty), ranges)) =
        typed.and_then(|(start, ranges)| Some((start.split_once_str("(")?, ranges)))
    else {
        return draft.replace(stmt.first, text);
    };
    let indices = header.ranges.iter().map(|range| &range.index.key).join(",");
    draft.insert_before(stmt.first, [b"block; ", ty, b" :: ", indices.as_bytes()].concat());
    draft.replace(stmt.first, [start, b"(", ranges].concat());
    draft.insert_after(stmt.last, "end block");
}

/// Puts `int()` around each BOZ constant that is an item of an array constructor.
fn with_typed_boz(text: &[u8]) -> Option<Vec<u8>> {
    let (mut typed, mut copied) = (Vec::new(), 0);
    for (at, name) in
        names(text).filter(|(_, name)| matches!(name, [b'z' | b'Z' | b'o' | b'O' | b'b' | b'B']))
    {
        let [quote @ (b'\'' | b'"'), digits @ ..] = &text[at + name.len()..] else { continue };
        let mut depth = 0;
        let open = text[..at].iter().rposition(|byte| {
            depth += i32::from(b")]".contains(byte)) - i32::from(b"([".contains(byte));
            depth < 0
        });
        if open.is_some_and(|open| matches!(text[open..], [b'[', ..] | [b'(', b'/', ..])) {
            let end = at + 3 + digits.find_byte(*quote)?;
            typed.extend([&text[copied..at], b"int(", &text[at..end], b")"].concat());
            copied = end;
        }
    }
    (copied > 0).then(|| [&typed, &text[copied..]].concat())
}

/// Writes `int_ptr_kind()` as its value.
fn with_pointer_kind(text: &[u8]) -> Option<Vec<u8>> {
    let (at, name) = names(text).find(|(_, name)| name.eq_ignore_ascii_case(b"int_ptr_kind"))?;
    let rest =
        text[at + name.len()..].trim_ascii().strip_prefix(b"(")?.trim_ascii().strip_prefix(b")")?;
    Some([&text[..at], b"8", &with_pointer_kind(rest).unwrap_or_else(|| rest.to_vec())].concat())
}
