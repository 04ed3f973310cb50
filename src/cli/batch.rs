//! `batch` and `bundle`

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};

use super::flags::{ReportFlags, RunFlags, SourceFlags, VerifyFlags};
use super::summary::{self, Done, Entry};
use super::translate::{fortran_of, obstacle};
use super::verify::verify_job;
use super::{Outcome, slurm};
use crate::project::build::Profile;
use crate::project::output::Output;
use crate::project::{Job, Status, digest, skeleton, write};
use crate::verify::bundle;

/// The flags that say what the programs are and how they run.
#[derive(Args)]
struct Programs {
    #[command(flatten)]
    sources: SourceFlags,
    #[command(flatten)]
    run: RunFlags,
    #[command(flatten)]
    verify: VerifyFlags,
    #[command(flatten)]
    reports: ReportFlags,
}

impl Programs {
    fn jobs(&self) -> Result<Vec<Job>> {
        let mut config = self.sources.clone().config()?;
        self.run.apply(&mut config.run);
        self.verify.apply(&mut config)?;
        Job::each(config)
    }
}

/// Build both sides of every program now, to `verify` or `run` on a node with no compilers.
#[derive(Args)]
#[command(after_help = "Example:
  fortlift bundle tests/ -o bundle
  scp -r bundle gpu-node: && ssh gpu-node bundle/fortlift verify bundle --device gpu")]
pub struct Bundle {
    /// The bundle's folder. Programs are added to those that it holds.
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Do not optimise the host code: it builds faster and runs slower.
    #[arg(long)]
    quick: bool,
    #[command(flatten)]
    programs: Programs,
}

fn fill_bundle(folder: &Path, jobs: &[Job], profile: Profile) -> Result<Vec<Entry>> {
    let bundle = bundle::Bundle::create(folder)?;
    Ok(summary::each(jobs, |job| {
        Entry::of(&job.name, job.lines(), || {
            bundle.add(job, profile)?.prepared.require_reference()?;
            Ok(Done(Status::Passed, Vec::new(), None))
        })
    }))
}

impl Bundle {
    pub(super) fn execute(self) -> Result<Outcome> {
        let profile = if self.quick { Profile::Quick } else { Profile::Optimised };
        summary::outcome(
            fill_bundle(&self.output, &self.programs.jobs()?, profile)?,
            &self.programs.reports,
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Verb {
    Check,
    Translate,
    Verify,
}

/// Check, translate or verify every program of a source tree, and rank what holds them back.
#[derive(Args)]
#[command(after_help = "Examples:
  fortlift batch check src/
  fortlift batch verify tests/ -o results --junit results.xml
  fortlift batch verify tests/ -o /scratch/results --device gpu --slurm '--gpus=1 --partition=gpu'")]
pub struct Batch {
    #[arg(value_enum)]
    verb: Verb,
    /// Where results and translations go. A later batch redoes only what has changed.
    #[arg(short, long, value_name = "DIR", default_value = ".fortlift-batch")]
    output: PathBuf,
    /// Redo every program.
    #[arg(long)]
    fresh: bool,
    /// Verify in a Slurm job array, submitted with these flags. The nodes must see DIR.
    #[arg(long, value_name = "SBATCH_FLAGS", allow_hyphen_values = true)]
    slurm: Option<String>,
    /// The most tasks in the job array.
    #[arg(long, value_name = "N", default_value_t = 8, requires = "slurm")]
    tasks: usize,
    #[command(flatten)]
    programs: Programs,
}

/// A result on disk, with the digest of all that it depends on.
#[derive(Serialize, Deserialize)]
struct Saved {
    key: String,
    entry: Entry,
}

impl Batch {
    pub(super) fn execute(self) -> Result<Outcome> {
        anyhow::ensure!(
            self.slurm.is_none() || self.verb == Verb::Verify,
            "only `batch verify` runs on Slurm"
        );
        let tool = std::fs::metadata(std::env::current_exe()?)?;
        let setting = format!(
            "{:?} {:?} {:?} {}",
            self.verb,
            self.programs.run.device,
            tool.modified()?,
            tool.len()
        );
        let (mut entries, mut pending) = (Vec::new(), Vec::new());
        let mut mains = HashMap::new();
        for job in self.programs.jobs()? {
            if job.home.file_stem().is_some_and(|stem| *stem != *job.name) {
                mains.insert(job.name.clone(), job.home.display().to_string());
            }
            let key = digest([&setting, &job.fingerprint()?]);
            match self.saved(&job).filter(|saved| saved.key == key) {
                Some(saved) => entries.push(saved.entry),
                None => pending.push((job, key)),
            }
        }
        let reused = entries.len();
        if let Some(flags) = self.slurm.as_ref().filter(|_| !pending.is_empty()) {
            let done = self
                .on_slurm(flags, &pending.iter().map(|(job, _)| job.clone()).collect::<Vec<_>>())?;
            entries.extend(
                done.into_iter().zip(&pending).map(|(entry, (_, key))| self.save(key, entry)),
            );
        } else {
            entries.extend(summary::each(&pending, |(job, key)| {
                self.save(key, Entry::of(&job.name, job.lines(), || self.process(job)))
            }));
        }
        entries.iter_mut().for_each(|entry| entry.main = mains.remove(&entry.name));
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        let mut outcome = summary::outcome(entries, &self.programs.reports)?.with("reused", reused);
        if reused > 0 {
            outcome.text += &format!(
                "{reused} had not changed since an earlier batch; `--fresh` redoes them\n"
            );
        }
        Ok(outcome)
    }

    fn result_path(&self, name: &str) -> PathBuf {
        self.output.join(".results").join(format!("{name}.json"))
    }

    fn saved(&self, job: &Job) -> Option<Saved> {
        let saved: Saved =
            serde_json::from_slice(&std::fs::read(self.result_path(&job.name)).ok()?).ok()?;
        let is_lost = self.verb == Verb::Translate && !self.output.join(&job.name).exists();
        // A missing tool may be there by now.
        (!self.fresh && !is_lost && saved.entry.status != Status::MissingTool).then_some(saved)
    }

    /// Each result reaches the disk whole, as soon as it is known, so a kill loses only those under way.
    fn save(&self, key: &str, entry: Entry) -> Entry {
        let saved = Saved { key: key.to_owned(), entry };
        let stored = serde_json::to_vec(&saved)
            .map_err(anyhow::Error::from)
            .and_then(|json| write(&self.result_path(&saved.entry.name), json));
        match stored {
            Ok(()) => saved.entry,
            Err(error) => Entry::of(&saved.entry.name, saved.entry.lines, || Err(error)),
        }
    }

    fn process(&self, job: &Job) -> Result<Done> {
        if self.verb == Verb::Verify {
            return Ok(verify_job(job, None, self.programs.run.device, false)?.verdict.into());
        }
        let translation = job.translate()?;
        if self.verb == Verb::Translate {
            let output = Output { folder: self.output.join(&job.name) };
            let changes = output.changes(skeleton::project(job, &translation)?)?;
            let obstacles: Vec<_> =
                changes.iter().filter_map(|change| obstacle(change, &output.folder)).collect();
            if !obstacles.is_empty() {
                return Ok(Done(Status::Rejected, obstacles, None));
            }
            output.apply(&changes, Some(&fortran_of(job, &translation)))?;
        }
        Ok(Done(Status::Passed, job.warnings_of(&translation.session), None))
    }

    /// Builds here and verifies there. The results are in the order of `jobs`.
    fn on_slurm(&self, flags: &str, jobs: &[Job]) -> Result<Vec<Entry>> {
        crate::project::create_folder(&self.output)?;
        let folder = tempfile::Builder::new().prefix("slurm-").tempdir_in(&self.output)?;
        let bundle = folder.path().join("bundle");
        let mut entries = fill_bundle(&bundle, jobs, Profile::Optimised)?;
        let built = entries.iter().filter(|entry| entry.status == Status::Passed).count();
        if built > 0 {
            let flags = shell_words::split(flags).context("in the flags for sbatch")?;
            let mut verified = slurm::verify(
                &bundle,
                self.programs.run.device,
                built.min(self.tasks.max(1)),
                jobs.iter().filter_map(|job| job.config.run.ranks).max().unwrap_or(1),
                &flags,
            )?;
            for entry in entries.iter_mut().filter(|entry| entry.status == Status::Passed) {
                *entry = Entry { lines: entry.lines, ..verified.take(&entry.name) };
            }
        }
        Ok(entries)
    }
}
