//! `review`

use std::collections::HashMap;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use diffy::{DiffOptions, PatchFormatter};
use itertools::Itertools;

use super::flags::SourceFlags;
use super::translate::{fortran_of, obstacle, output_of};
use super::{Outcome, counted};
use crate::emit::GeneratedFile;
use crate::project::output::Change;
use crate::project::{Job, Status, Translation, skeleton};

/// Show each change to the Fortran with what it changes in the project, to accept or reject.
#[derive(Args)]
#[command(
    after_help = "Examples:\n  fortlift review src/ -o model-rs\n  fortlift review src/ -o model-rs --reject > changes.diff"
)]
pub struct Review {
    /// The project's folder.
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Accept every change without asking.
    #[arg(long)]
    accept: bool,
    /// Only show the changes.
    #[arg(long, conflicts_with = "accept")]
    reject: bool,
    #[command(flatten)]
    sources: SourceFlags,
}

fn diff<T: AsRef<[u8]>>(path: &str, old: Option<&T>, new: Option<&T>) -> String {
    let [old, new] = [old, new].map(|text| String::from_utf8_lossy(text.map_or(&[], T::as_ref)));
    let mut options = DiffOptions::new();
    options.set_original_filename(format!("a/{path}")).set_modified_filename(format!("b/{path}"));
    let patch = options.create_patch(&old, &new);
    PatchFormatter::new().with_color().fmt_patch(&patch).to_string()
}

/// Files that only follow the others, and that nobody reads.
fn is_support(change: &Change) -> bool {
    change.path.starts_with("runtime/")
        || ["src/source_map.rs", "kernels/fortlift.cuh"].contains(&&*change.path)
}

/// For each generated file, the first of the `edited` sources, which are sorted, that it translates.
fn causes<'a>(translation: &Translation, edited: &[&'a String]) -> HashMap<String, &'a String> {
    let cause = |file: GeneratedFile| {
        let sources = file.origins.iter().map(|(_, span)| span.file).dedup();
        let paths = sources.map(|source| translation.session.sources.path(source));
        let first =
            paths.filter_map(|path| edited.binary_search_by(|one| one.as_str().cmp(path)).ok());
        Some((file.path, edited[first.min()?]))
    };
    translation.files().into_iter().filter_map(cause).collect()
}

/// The questions and the diffs go to stderr, so that stdout holds only the result.
fn ask(question: &str) -> Result<bool> {
    eprint!("{question} [y/N] ");
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    Ok(matches!(&*answer.trim().to_lowercase(), "y" | "yes"))
}

impl Review {
    pub(super) fn execute(self) -> Result<Outcome> {
        let job = Job::single(self.sources.config()?)?;
        let output = output_of(self.output, &job)?;
        let before = output.fortran()?;
        ensure!(
            !before.is_empty(),
            "{} holds no translation yet: run `fortlift translate`",
            output.folder.display()
        );
        let translation = job.translate()?;
        let after = fortran_of(&job, &translation);
        let changes = output.changes(skeleton::project(&job, &translation)?)?;
        let obstacles: Vec<_> =
            changes.iter().filter_map(|change| obstacle(change, &output.folder)).collect();
        let (support, own): (Vec<_>, Vec<_>) = changes.into_iter().partition(is_support);

        let edited: Vec<&String> = before
            .keys()
            .merge(after.keys())
            .dedup()
            .filter(|path| before.get(*path) != after.get(*path))
            .collect();
        let causes = if own.is_empty() { HashMap::new() } else { causes(&translation, &edited) };
        let mut caused =
            own.into_iter().into_group_map_by(|change| causes.get(&change.path).copied());
        let groups = edited.iter().copied().map(Some).chain([None]).map(|cause| {
            let shown = cause.map(|path| diff(path, before.get(path), after.get(path)));
            (shown.unwrap_or_default(), caused.remove(&cause).unwrap_or_default())
        });

        let (mut text, mut accepted, mut rejected) = (String::new(), Vec::new(), Vec::new());
        for (mut shown, caused) in groups {
            for change in caused.iter().filter(|change| change.is_visible()) {
                shown += &diff(&change.path, change.current.as_ref(), change.next.as_ref());
            }
            let is_blocked = caused.iter().any(|change| change.obstacle.is_some());
            let accepts = if self.accept || self.reject {
                text += &shown;
                self.accept
            } else {
                write!(anstream::stderr(), "{shown}")?;
                caused.is_empty() || (!is_blocked && ask("Accept?")?)
            };
            if accepts && !is_blocked { accepted.extend(caused) } else { rejected.extend(caused) }
        }
        let is_whole = rejected.is_empty() && !self.reject;
        for change in support {
            if is_whole && change.obstacle.is_none() {
                accepted.push(change)
            } else {
                rejected.push(change)
            }
        }
        output.apply(&accepted, is_whole.then_some(&after))?;
        text += &format!(
            "{} accepted, {} still out of date\n",
            counted(accepted.len(), "file"),
            rejected.len()
        );
        let paths =
            |changes: &[Change]| changes.iter().map(|change| change.path.clone()).collect_vec();
        let status = if rejected.is_empty() { Status::Passed } else { Status::Failed };
        Ok(Outcome::new(status, obstacles)
            .with_text(text)
            .with("accepted", paths(&accepted))
            .with("rejected", paths(&rejected)))
    }
}
