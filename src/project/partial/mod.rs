//! Translating some procedures of a program, into a library that the rest still calls.
//!
//! Both sides keep every declaration. On the Fortran side the statements of a translated
//! procedure become a stub, which sends copies of its arguments and of the module variables, and
//! receives what changed. The code that does so is generated as Fortran, for both sides.

mod bridge;
mod marshal;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, ensure};
use bstr::ByteSlice;
use itertools::Itertools;

use self::bridge::{Additions, Bridge};
use self::marshal::Side;
use super::{Job, Stopped, Translation, read_include};
use crate::emit::GeneratedFile;
use crate::ir::{ModuleKind, Program};
use crate::pipeline::Session;
use crate::source::{Form, Sources};
use crate::syntax::ast::{File, LineId, StmtKind, Unit, UnitKind};
use crate::syntax::draft::{Draft, names};
use crate::syntax::parse_text;

const BRIDGE: &str = include_str!("../../../templates/project/fortlift_bridge.f90");
const ENTRY: &str = include_str!("../../../templates/project/entry.rs.txt");

pub(super) fn translate(job: &Job) -> Result<Translation> {
    let mut session = Session::default();
    let options = job.config.sema_options()?;
    let only: Vec<String> = job.config.only.iter().map(|name| name.to_lowercase()).collect();
    let mut files =
        session.parse(&job.inputs, &read_include).ok_or_else(|| Stopped::rejecting(&session))?;
    keep_needed_units(&mut files, &only)?;
    let program = session.analyse(&files, &options).ok_or_else(|| Stopped::rejecting(&session))?;
    let wanted = program.procedures.iter().filter(|(_, procedure)| {
        let module = &program[procedure.module];
        let is_chosen = |name: &str| only.contains(&name.to_lowercase());
        let is_named = is_chosen(&procedure.name)
            || (module.kind == ModuleKind::Module && is_chosen(&module.name));
        is_named && procedure.host.is_none() && unit_at(&files, procedure.span).is_some()
    });
    let mut found = Vec::new();
    let bridge = Bridge::new(&program, wanted.map(|(id, _)| id).collect(), &mut found);
    session.diagnostics.clear();
    session
        .record(found)
        .filter(|()| !bridge.served.is_empty())
        .ok_or_else(|| nothing_to_call(&session))?;
    let callers = fortran_side(&files, &program, &bridge, &session.sources);
    add_translated_side(&mut files, &bridge, &mut session.sources);
    let program = session.analyse(&files, &options).and_then(|full| session.transform(full));
    let program = program.ok_or_else(|| Stopped::rejecting(&session))?;
    Ok(Translation { session, program, callers })
}

fn nothing_to_call(session: &Session) -> Stopped {
    let mut stopped = Stopped::rejecting(session);
    if !stopped.messages.iter().any(|message| message.is_error()) {
        stopped.messages.splice(
            0..0,
            Stopped::of(anyhow::anyhow!("`only` names no procedure that Fortran could call"))
                .messages,
        );
    }
    stopped
}

/// Turns the translated program into the library that `callers` link.
pub(super) fn library(
    mut files: Vec<GeneratedFile>,
    callers: &[GeneratedFile],
) -> Vec<GeneratedFile> {
    for file in &mut files {
        match &*file.path {
            "src/main.rs" => {
                (file.path, file.text) = ("src/lib.rs".to_owned(), format!("{}{ENTRY}", file.text))
            }
            "src/source_map.rs" => {
                file.text = file
                    .text
                    .replace("\"src/main.rs\"", "\"src/lib.rs\"")
                    .replace("\"main.rs\"", "\"lib.rs\"")
            }
            _ => {}
        }
    }
    files.extend_from_slice(callers);
    files
}

/// Drops the units that the chosen ones do not need, so that nothing in them can be an obstacle.
fn keep_needed_units(files: &mut [File], only: &[String]) -> Result<()> {
    let units = files.iter().flat_map(|file| file.units.iter().map(move |unit| (file, unit)));
    let units = units.filter(|(_, unit)| !matches!(unit.kind, UnitKind::Program)).collect_vec();
    let mut pending = Vec::new();
    for name in only {
        let holds = |unit: &Unit| {
            unit.name.key == name
                || (matches!(unit.kind, UnitKind::Module)
                    && unit.contains.iter().any(|inner| inner.name.key == name))
        };
        let before = pending.len();
        pending.extend(units.iter().filter(|(_, unit)| holds(unit)));
        ensure!(pending.len() > before, "the sources hold no module or procedure `{name}`");
    }
    let mut needed = BTreeSet::new();
    while let Some(&(file, unit)) = pending.pop() {
        if needed.insert(unit.name.key.clone()) {
            let lines = Draft::lines_of(unit).map(|line| &file.lines[line.0 as usize].text);
            let words: BTreeSet<String> = lines
                .flat_map(|text| names(text))
                .map(|(_, word)| word.to_str_lossy().to_lowercase())
                .collect();
            // In fixed form a keyword and a name are one word.
            let is_named = |name: &str| {
                ["", "call", "use", "external"]
                    .iter()
                    .any(|keyword| words.contains(&format!("{keyword}{name}")))
            };
            let completes = |other: &Unit| matches!(&other.kind, UnitKind::Submodule { ancestor, .. } if ancestor.key == unit.name.key);
            pending.extend(
                units.iter().filter(|(_, other)| is_named(&other.name.key) || completes(other)),
            );
        }
    }
    files.iter_mut().for_each(|file| file.units.retain(|unit| needed.contains(&unit.name.key)));
    Ok(())
}

/// The module procedure or external subroutine that is named at `span`, with its file's index.
fn unit_at(files: &[File], span: crate::source::Span) -> Option<(usize, &Unit)> {
    let units = files.iter().enumerate().flat_map(|(index, file)| {
        let callable = file.units.iter().flat_map(|unit| match unit.kind {
            UnitKind::Module => &unit.contains[..],
            UnitKind::Subroutine(_) => std::slice::from_ref(unit),
            _ => &[],
        });
        callable.map(move |unit| (index, unit))
    });
    let has_one_entry =
        |unit: &Unit| !unit.body.iter().any(|stmt| matches!(stmt.kind, StmtKind::Entry(..)));
    units.into_iter().find(|(_, unit)| {
        (unit.name.span.file, unit.name.span.line) == (span.file, span.line) && has_one_entry(unit)
    })
}

fn public_statement(additions: &Additions, module: &str) -> Option<String> {
    Some(format!("public :: {}", additions.get(module)?.keys().join(", ")))
}

fn add_translated_side(files: &mut Vec<File>, bridge: &Bridge, sources: &mut Sources) {
    let additions = bridge.additions(Side::Translated);
    let text_of = |module: &str| {
        additions.get(module).into_iter().flat_map(|added| added.values().flatten()).join("\n")
    };
    for module in files.iter_mut().flat_map(|file| &mut file.units) {
        if let Some(public) = public_statement(&additions, &module.name.key) {
            let text = format!("module m\n{public}\ncontains\n{}\nend", text_of(&module.name.key));
            let added = parse_text("<bridge>", &text, sources).0.units.swap_remove(0);
            module.body.extend(added.body);
            module.contains.extend(added.contains);
        }
    }
    files.push(
        parse_text("<bridge>", &format!("{}\n{}", text_of(""), bridge.main().join("\n")), sources)
            .0,
    );
}

/// The bridge's module, and a replacement for each file that has changed.
fn fortran_side(
    files: &[File],
    program: &Program,
    bridge: &Bridge,
    sources: &Sources,
) -> Vec<GeneratedFile> {
    let mut drafts = files.iter().map(Draft::new).collect_vec();
    let mut changed = BTreeSet::new();
    for (number, &id) in bridge.served.iter().enumerate() {
        let Some((index, unit)) = unit_at(files, program[id].span) else { continue };
        for stmt in unit.body.iter().filter(|stmt| stmt.declaration().is_none()) {
            let lines = (stmt.first.0..=stmt.last.0)
                .map(LineId)
                .filter(|&line| line < unit.contains_line.unwrap_or(unit.end));
            lines.for_each(|line| drafts[index].replace(line, ""));
        }
        bridge.stub(number).into_iter().for_each(|line| {
            drafts[index].insert_before(unit.contains_line.unwrap_or(unit.end), line)
        });
        changed.insert(index);
    }
    let additions = bridge.additions(Side::Fortran);
    for (index, module) in files
        .iter()
        .enumerate()
        .flat_map(|(index, file)| file.units.iter().map(move |unit| (index, unit)))
    {
        if let Some(public) = public_statement(&additions, &module.name.key) {
            drafts[index].insert_before(module.contains_line.unwrap_or(module.end), public);
            let contains = module.contains_line.is_none().then(|| "contains".to_owned());
            for line in contains.iter().chain(additions[&*module.name.key].values().flatten()) {
                drafts[index].insert_before(module.end, line.clone());
            }
            changed.insert(index);
        }
    }
    let replacement = |index: usize| {
        let original = Path::new(sources.path(files[index].id));
        let form = files[index].lines.last().map_or(Form::Free, |line| line.form);
        let name = original.with_extension(if form == Form::Fixed { "f" } else { "f90" });
        let text = format!(
            "! Generated by fortlift. Compile this in place of {}.\n{}",
            original.display(),
            print(&drafts[index], form)
        );
        GeneratedFile::new(
            format!("fortran/{}", name.file_name().unwrap_or_default().display()),
            text,
        )
    };
    let bridge = GeneratedFile::new("fortran/fortlift_bridge.f90", BRIDGE);
    changed.into_iter().map(replacement).chain([bridge]).collect()
}

/// Within the standard's line length, so that the user's flags do not matter.
fn print(draft: &Draft, form: Form) -> String {
    let (width, continuation) =
        if form == Form::Fixed { (66, "\n     &") } else { (120, "&\n     &") };
    let statement = |(_, label, text): (_, Option<u32>, &[u8])| {
        let letters = text.trim_ascii().chars().collect_vec();
        let parts = letters.chunks(width).map(String::from_iter).join(continuation);
        format!("{:5} {parts}\n", label.map(|label| label.to_string()).unwrap_or_default())
    };
    draft.statements().map(statement).collect()
}
