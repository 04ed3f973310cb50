//! `review`

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use diffy::{DiffOptions, PatchFormatter};
use itertools::Itertools;

use super::flags::SourceFlags;
use super::translate::{fortran_of, obstacle, output_of};
use super::{Outcome, counted};
use crate::project::output::Change;
use crate::project::{Job, Status, skeleton};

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
        let (support, mut own): (Vec<_>, Vec<_>) = changes.into_iter().partition(is_support);

        let files = translation.files();
        let comes_from = |change: &Change, path: &str| {
            let mut origins =
                files.iter().filter(|file| file.path == change.path).flat_map(|file| &file.origins);
            origins.any(|(_, span)| translation.session.sources.path(span.file) == path)
        };
        let edited: Vec<&String> = before
            .keys()
            .merge(after.keys())
            .dedup()
            .filter(|path| before.get(*path) != after.get(*path))
            .collect();
        let mut groups = Vec::new();
        for path in edited {
            let caused: Vec<Change> =
                own.extract_if(.., |change| comes_from(change, path)).collect();
            groups.push((diff(path, before.get(path), after.get(path)), caused));
        }
        groups.push((String::new(), own));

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
