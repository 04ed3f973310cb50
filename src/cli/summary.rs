//! Work on many programs at once, and the table of its results.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::time::Instant;

use anyhow::Result;
use askama::Template;
use indicatif::{ProgressBar, ProgressStyle};
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::flags::ReportFlags;
use super::{Outcome, counted, guarded, html};
use crate::project::{Status, write};
use crate::report::Message;
use crate::verify::Verdict;
use crate::verify::bundle::Bundle;

/// What became of one program.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    pub status: Status,
    /// The size of its sources.
    pub lines: usize,
    pub seconds: f64,
    pub diagnostics: Vec<Message>,
    pub verdict: Option<Verdict>,
    /// The file of its main program, if its name does not tell.
    #[serde(default)]
    pub main: Option<String>,
}

/// What work that ran to its end has to say.
pub struct Done(pub Status, pub Vec<Message>, pub Option<Verdict>);

impl From<Verdict> for Done {
    fn from(verdict: Verdict) -> Self {
        Self(verdict.status, verdict.messages.clone(), Some(verdict))
    }
}

impl Entry {
    pub fn of(name: &str, lines: usize, work: impl FnOnce() -> Result<Done>) -> Self {
        let started = Instant::now();
        let Done(status, diagnostics, verdict) =
            guarded(work).unwrap_or_else(|stopped| Done(stopped.status, stopped.messages, None));
        Self {
            name: name.to_owned(),
            status,
            lines,
            seconds: started.elapsed().as_secs_f64(),
            diagnostics,
            verdict,
            main: None,
        }
    }

    pub fn word(&self) -> &'static str {
        match self.status {
            Status::Passed => "passed",
            Status::Failed => "failed",
            Status::Rejected => "rejected",
            Status::MissingTool => "unchecked",
            Status::Bug => "crashed",
        }
    }

    pub fn errors(&self) -> impl Iterator<Item = &Message> {
        self.diagnostics.iter().filter(|message| message.is_error())
    }

    pub fn cause(&self) -> String {
        self.errors().next().map(Message::brief).unwrap_or_default()
    }

    pub fn details(&self) -> String {
        self.errors().take(10).map(|message| message.render(false)).join("\n\n")
    }
}

/// One reason for failure, and all that it holds back.
#[derive(Default, Serialize)]
pub struct Blocker {
    pub cause: String,
    pub lines: usize,
    pub programs: Vec<String>,
}

fn blockers(entries: &[Entry]) -> Vec<Blocker> {
    let mut blockers = BTreeMap::<String, Blocker>::new();
    for entry in entries {
        // These name what is lacking, which is the same wherever it is met.
        let cause = |error: &Message| match &*error.code {
            "unsupported" | "missing-module" | "missing-include" | "missing-tool" => {
                error.message.lines().take(1).collect()
            }
            code => code.to_owned(),
        };
        for cause in entry.errors().map(cause).unique() {
            let blocker = blockers
                .entry(cause.clone())
                .or_insert_with(|| Blocker { cause, ..Blocker::default() });
            blocker.lines += entry.lines;
            blocker.programs.push(entry.name.clone());
        }
    }
    blockers
        .into_values()
        .sorted_by_key(|blocker| std::cmp::Reverse((blocker.lines, blocker.programs.len())))
        .collect()
}

/// Does `work` for every item in parallel, under a progress bar if stderr is a terminal.
pub fn each<T: Sync>(items: &[T], work: impl Fn(&T) -> Entry + Sync) -> Vec<Entry> {
    let style = ProgressStyle::with_template("{bar:40} {pos}/{len}, {eta} left  {wide_msg}");
    let bar =
        ProgressBar::new(items.len() as u64).with_style(style.expect("the template is valid"));
    let entries = items.par_iter().with_max_len(1).map(|item| {
        let entry = work(item);
        bar.set_message(format!("{} {}", entry.name, entry.word()));
        bar.inc(1);
        entry
    });
    let entries = entries.collect();
    bar.finish_and_clear();
    entries
}

pub fn parse_shard(text: &str) -> Result<(usize, usize), String> {
    let parts =
        text.split_once('/').and_then(|(part, parts)| part.parse().ok().zip(parts.parse().ok()));
    parts
        .filter(|(part, parts)| part < parts)
        .ok_or_else(|| "expected K/N with K below N, such as 0/4".to_owned())
}

/// The names of the chosen programs of a bundle.
pub fn select(
    bundle: &Bundle,
    program: Option<&str>,
    shard: Option<(usize, usize)>,
) -> Result<Vec<String>> {
    let (part, parts) = shard.unwrap_or((0, 1));
    match program {
        Some(name) => Ok(vec![name.to_owned()]),
        None => Ok(bundle.names()?.into_iter().skip(part).step_by(parts).collect()),
    }
}

#[derive(Template)]
#[template(path = "report/junit.xml")]
struct JUnit<'a> {
    entries: &'a [Entry],
}

impl JUnit<'_> {
    fn count(&self, failed: bool) -> usize {
        let counts = |entry: &&Entry| {
            entry.status != Status::Passed && (entry.status == Status::Failed) == failed
        };
        self.entries.iter().filter(counts).count()
    }
}

impl ReportFlags {
    pub fn write_junit(&self, entries: &[Entry]) -> Result<()> {
        let Some(path) = &self.junit else { return Ok(()) };
        // XML has no way to write most control characters.
        let text = JUnit { entries }
            .render()?
            .replace(|letter: char| letter.is_control() && !"\n\t".contains(letter), "\u{fffd}");
        write(path, text + "\n")
    }
}

/// The status is that of a failed verification if there is one, and otherwise the worst.
pub fn outcome(entries: Vec<Entry>, reports: &ReportFlags) -> Result<Outcome> {
    let blockers = blockers(&entries);
    reports.write_junit(&entries)?;
    if let Some(path) = &reports.html {
        write(path, html::batch(&entries, &blockers)?)?;
    }
    let mut text = String::new();
    let width = entries.iter().map(|entry| entry.name.len()).max().unwrap_or(0);
    for entry in &entries {
        writeln!(
            text,
            "{}",
            format!(
                "{:9}  {:width$}  {:5.1} s  {}",
                entry.word(),
                entry.name,
                entry.seconds,
                entry.main.clone().filter(|_| entry.cause().is_empty()).unwrap_or(entry.cause())
            )
            .trim_end()
        )?;
    }
    if !blockers.is_empty() {
        writeln!(text, "\n   lines  programs  held back by")?;
    }
    for Blocker { cause, lines, programs } in &blockers {
        writeln!(text, "{lines:8}  {:8}  {cause}", programs.len())?;
    }
    let counts =
        entries.iter().sorted_by_key(|entry| entry.status).map(Entry::word).dedup_with_count();
    let devices = entries.iter().filter_map(|entry| {
        Some(&entry.verdict.as_ref().filter(|verdict| !verdict.regions.is_empty())?.device)
    });
    let devices =
        devices.unique().map(|device| format!("; kernels ran on the {device} device")).join("");
    writeln!(
        text,
        "\n{}: {}{devices}",
        counted(entries.len(), "program"),
        counts.map(|(count, word)| format!("{count} {word}")).join(", ")
    )?;
    let worst = entries
        .iter()
        .map(|entry| entry.status)
        .max_by_key(|&status| (status == Status::Failed, status));
    let messages = if let [only] = &entries[..] { only.diagnostics.clone() } else { Vec::new() };
    Ok(Outcome::new(worst.unwrap_or(Status::Passed), messages)
        .with_text(text)
        .with("programs", entries)
        .with("blockers", blockers))
}
