//! `check`, `translate` and `explain`

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use clap::Args;
use itertools::Itertools;
use serde_json::json;

use super::flags::SourceFlags;
use super::{Outcome, counted};
use crate::pipeline::Input;
use crate::project::output::{Change, Files, Obstacle, Output};
use crate::project::{Job, Outside, Status, Translation, common_folder, skeleton};
use crate::report::{Message, Position};

/// Report what would not translate, and write nothing.
#[derive(Args)]
#[command(
    after_help = "Examples:\n  fortlift check model.F90 -DNX=100 -I include\n  fortlift check src/ --format json"
)]
pub struct Check {
    #[command(flatten)]
    sources: SourceFlags,
}

impl Check {
    pub(super) fn execute(self) -> Result<Outcome> {
        let job = Job::single(self.sources.config()?)?;
        let translation = job.translate()?;
        let kernels = translation.program.kernels.len();
        let mut text = format!(
            "{} can be translated, with {}\n",
            counted(job.inputs.len(), "file"),
            counted(kernels, "kernel")
        );
        let Outside { c_files, undefined } = job.outside(&translation.program);
        if !c_files.is_empty() {
            writeln!(
                text,
                "It calls C in {}",
                c_files.iter().map(|file| file.display()).join(", ")
            )?;
        }
        if !undefined.is_empty() && job.config.libraries.is_empty() {
            const SHOWN: usize = 12;
            let rest = if undefined.len() > SHOWN { ", ..." } else { "" };
            let names = undefined.iter().take(SHOWN).join(", ");
            writeln!(text, "It needs more sources, or libraries (`-l`), for {names}{rest}")?;
        }
        Ok(Outcome::new(Status::Passed, job.warnings_of(&translation.session))
            .with_text(text)
            .with("kernels", kernels)
            .with("outside", undefined))
    }
}

/// Write a Cargo project that builds without fortlift. Hand edits to an earlier one are kept.
#[derive(Args)]
#[command(
    after_help = "Examples:\n  fortlift translate src/ -o model-rs && cd model-rs && cargo run --release\n  fortlift translate src/ -o model-rs --check"
)]
pub struct Translate {
    /// The project's folder.
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// `fortran` writes the sources with their calls hoisted, and nothing else changed.
    #[arg(long, value_enum, default_value_t = Emit::Rust)]
    emit: Emit,
    /// Write nothing; fail if the project is not up to date.
    #[arg(long, conflicts_with_all = ["force", "mark_conflicts"])]
    check: bool,
    /// Overwrite files that fortlift did not write, and edits that cannot be merged.
    #[arg(long)]
    force: bool,
    /// Write edits that cannot be merged between conflict markers.
    #[arg(long, conflicts_with = "force")]
    mark_conflicts: bool,
    #[command(flatten)]
    sources: SourceFlags,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Emit {
    Rust,
    Fortran,
}

/// The hoisted sources, at their paths below the folder that holds them all.
fn hoisted_files(job: &Job) -> Result<(Files, Vec<Message>)> {
    let (hoisted, warnings) = job.hoisted()?;
    let paths: Vec<PathBuf> =
        job.inputs.iter().map(|input| Path::new(&input.path).canonicalize()).try_collect()?;
    let root = common_folder(paths.iter());
    let file = |(path, input): (&PathBuf, Input)| {
        Ok((path.strip_prefix(root)?.display().to_string(), input.text))
    };
    Ok((paths.iter().zip(hoisted.inputs).map(file).collect::<Result<_>>()?, warnings))
}

pub(super) fn output_of(flag: Option<PathBuf>, job: &Job) -> Result<Output> {
    let folder = flag.or_else(|| job.config.output.clone());
    Ok(Output { folder: folder.context("name the project's folder with `-o`")? })
}

/// The user's source files and what they include, by path.
pub(super) fn fortran_of(job: &Job, translation: &Translation) -> BTreeMap<String, String> {
    let sources = &translation.session.sources;
    let inputs: BTreeSet<&str> = job.inputs.iter().map(|input| &*input.path).collect();
    let is_users =
        |&file: &_| sources.included_at(file).is_some() || inputs.contains(sources.path(file));
    let text =
        |file| (sources.path(file).to_owned(), sources.text(file).to_str_lossy().into_owned());
    sources.files().filter(is_users).map(text).collect()
}

pub(super) fn obstacle(change: &Change, folder: &Path) -> Option<Message> {
    let path = folder.join(&change.path);
    let (path, at) =
        (path.display(), Position { file: path.display().to_string(), ..Position::default() });
    Some(match change.obstacle? {
        Obstacle::Foreign => {
            Message::error("foreign-file", at, format!("{path} was not written by fortlift"))
                .with_hint("choose another folder, or overwrite it with `--force`")
        }
        Obstacle::Orphaned => Message::error(
            "conflict",
            at,
            format!("{path} has hand edits but is no longer generated"),
        )
        .with_hint("move it elsewhere, or remove it with `--force`"),
        Obstacle::Conflict => {
            let text = format!(
                "hand edits to {path} conflict with the new translation\n{}",
                change.conflicts()
            );
            Message::error("conflict", at, text)
                .with_hint("`--mark-conflicts` writes both versions, and `--force` drops the edits")
        }
    })
}

impl Translate {
    pub(super) fn execute(self) -> Result<Outcome> {
        let job = Job::single(self.sources.config()?)?;
        let output = output_of(self.output, &job)?;
        let (mut changes, mut messages, fortran) = if self.emit == Emit::Fortran {
            let (files, warnings) = hoisted_files(&job)?;
            (output.changes(files)?, warnings, None)
        } else {
            let translation = job.translate()?;
            (
                output.changes(skeleton::project(&job, &translation)?)?,
                job.warnings_of(&translation.session),
                Some(fortran_of(&job, &translation)),
            )
        };
        let paths: Vec<String> = changes.iter().map(|change| change.path.clone()).collect();
        let folder = output.folder.display();
        if self.check && !paths.is_empty() {
            let text = format!("{folder} is out of date\n{}", paths.join("\n"));
            let stale = Message::error("stale", Position::default(), text);
            messages.insert(
                0,
                stale.with_hint(
                    "`fortlift review` shows the changes, and `fortlift translate` makes them",
                ),
            );
            return Ok(Outcome::new(Status::Failed, messages).with("changed", paths));
        }
        if self.force {
            changes
                .iter_mut()
                .filter(|change| change.obstacle.is_some())
                .for_each(Change::overwrite);
        }
        let obstacles: Vec<Message> =
            changes.iter().filter_map(|change| obstacle(change, &output.folder)).collect();
        let is_marked =
            |change: &Change| self.mark_conflicts && change.obstacle == Some(Obstacle::Conflict);
        if changes.iter().any(|change| change.obstacle.is_some() && !is_marked(change)) {
            return Ok(Outcome::new(Status::Rejected, obstacles).with_text("Nothing was written\n"));
        }
        if !self.check {
            output.apply(&changes, fortran.as_ref())?;
        }
        let status = if obstacles.is_empty() { Status::Passed } else { Status::Failed };
        let resolve = |conflict: Message| {
            conflict.with_hint("both versions are now in the file, between markers")
        };
        messages.splice(0..0, obstacles.into_iter().map(resolve));
        let text = match paths.len() {
            0 => format!("{folder} is up to date\n"),
            count => format!("Wrote {} in {folder}\n", counted(count, "file")),
        };
        Ok(Outcome::new(status, messages).with_text(text).with("changed", paths))
    }
}

/// Say what was done to each loop and array, and why or why not.
#[derive(Args)]
#[command(after_help = "Example:\n  fortlift explain physics.f90 driver.f90")]
pub struct Explain {
    #[command(flatten)]
    sources: SourceFlags,
}

impl Explain {
    pub(super) fn execute(self) -> Result<Outcome> {
        let job = Job::single(self.sources.config()?)?;
        let translation = job.translate()?;
        let remarks = translation
            .program
            .remarks
            .iter()
            .sorted_by_key(|remark| (remark.span.file, remark.span.line));
        let (mut text, mut listed, mut last) = (String::new(), Vec::new(), None);
        for remark in remarks.unique_by(|remark| (remark.span, &remark.subject, &remark.text)) {
            let Position { file, line, column, source, .. } =
                Position::of(remark.span, &translation.session.sources);
            let place = (remark.span.file, line);
            if last != Some(place) {
                let gap = if last.replace(place).is_some() { "\n" } else { "" };
                writeln!(text, "{gap}{file}:{line}: {}", source.trim())?;
            }
            writeln!(text, "    {}: {}", remark.subject, remark.text)?;
            listed.push(json!({"file": file, "line": line, "column": column, "subject": &*remark.subject, "text": remark.text}));
        }
        if listed.is_empty() {
            text.push_str("Nothing in this program runs on a device\n");
        }
        Ok(Outcome::new(Status::Passed, job.warnings_of(&translation.session))
            .with_text(text)
            .with("remarks", listed))
    }
}
