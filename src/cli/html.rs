//! The self-contained HTML reports.

use anyhow::Result;
use askama::Template;

use super::summary::{Blocker, Entry};
use super::verify::Verified;
use crate::project::Status;
use crate::source::Span;
use crate::verify::Verdict;

#[derive(Template)]
#[template(path = "report/batch.html")]
struct BatchPage<'a> {
    entries: &'a [Entry],
    blockers: &'a [Blocker],
    passed: usize,
}

pub fn batch(entries: &[Entry], blockers: &[Blocker]) -> Result<String> {
    let passed = entries.iter().filter(|entry| entry.status == Status::Passed).count();
    Ok(BatchPage { entries, blockers, passed }.render()?)
}

#[derive(Template)]
#[template(path = "report/program.html")]
struct ProgramPage<'a> {
    name: &'a str,
    verdict: &'a Verdict,
    panes: [Pane<'a>; 3],
}

struct Pane<'a> {
    title: &'a str,
    listings: Vec<Listing<'a>>,
}

struct Listing<'a> {
    path: &'a str,
    lines: Vec<Line<'a>>,
}

struct Line<'a> {
    text: &'a str,
    /// The `file:line` of the Fortran that it is or comes from.
    from: Option<String>,
    is_faulty: bool,
}

pub fn program(
    Verified { name, verdict, fortran, generated, sources }: &Verified,
) -> Result<String> {
    let errors = verdict.messages.iter().filter(|message| message.is_error());
    let faulty: Vec<String> =
        errors.map(|error| format!("{}:{}", error.position.file, error.position.line)).collect();
    let listing = |path, text, origin: &dyn Fn(u32) -> Option<String>| {
        let line = |(number, text)| {
            let from = origin(number);
            Line { text, is_faulty: from.as_ref().is_some_and(|from| faulty.contains(from)), from }
        };
        Listing { path, lines: (1..).zip(str::lines(text)).map(line).collect() }
    };
    let place = |span: Span| format!("{}:{}", sources.path(span.file), span.line);
    let translated = |title, extension| {
        let shown = generated
            .iter()
            .filter(|file| file.path.ends_with(extension) && !file.path.ends_with("source_map.rs"));
        Pane {
            title,
            listings: shown
                .map(|file| {
                    listing(&file.path, &file.text, &|number| file.origin(number).map(place))
                })
                .collect(),
        }
    };
    let original = fortran
        .iter()
        .map(|(path, text)| listing(path, text, &|number| Some(format!("{path}:{number}"))));
    let panes = [
        Pane { title: "Fortran", listings: original.collect() },
        translated("CUDA C++", ".cu"),
        translated("Rust", ".rs"),
    ];
    Ok(ProgramPage { name, verdict, panes }.render()?)
}
