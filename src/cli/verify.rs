//! `verify`

use std::fmt::Write;
use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use clap::Args;

use super::flags::{ReportFlags, RunFlags, SourceFlags, VerifyFlags};
use super::summary::{self, Entry};
use super::{Outcome, counted, html};
use crate::emit::GeneratedFile;
use crate::project::build::Profile;
use crate::project::device::Device;
use crate::project::{Job, Status, write};
use crate::source::Sources;
use crate::verify::bundle::Bundle;
use crate::verify::{Prepared, Staging, Verdict, files, round_trip};

/// A reference that takes longer than this is worth an optimised translation.
const LONG_RUN: Duration = Duration::from_millis(250);

/// Run the original and its translation, and name the first thing that differs.
#[derive(Args)]
#[command(after_help = "Examples:
  fortlift verify jacobi.f90
  fortlift verify src/ --input deck.nml --tolerance qv=1e-9 --html report.html -- deck.nml
  fortlift verify src/ --project model-rs     Verify hand edits too
  BUNDLE/fortlift verify BUNDLE --device gpu  On a node with no compilers")]
pub struct Verify {
    /// Verify the files of this translated project, with their hand edits.
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// Verify the Fortran of `translate --emit fortran` instead, under gfortran.
    #[arg(long, conflicts_with = "project")]
    round_trip: bool,
    /// Take part K of N of a bundle's programs, counted from 0.
    #[arg(long, value_name = "K/N", value_parser = summary::parse_shard)]
    shard: Option<(usize, usize)>,
    #[command(flatten)]
    sources: SourceFlags,
    #[command(flatten)]
    run: RunFlags,
    #[command(flatten)]
    verify: VerifyFlags,
    #[command(flatten)]
    reports: ReportFlags,
}

/// The verdict on one program, with its Fortran and its translation.
pub(super) struct Verified {
    /// The stem of the main program's file.
    pub name: String,
    pub verdict: Verdict,
    pub fortran: std::collections::BTreeMap<String, String>,
    pub generated: Vec<GeneratedFile>,
    pub sources: Sources,
}

/// Keeps what was piped to us, for both sides to read.
fn take_stdin(job: &Job, prepared: &Prepared) -> Result<()> {
    if prepared.plan.reads_stdin
        && job.config.run.stdin.is_none()
        && !std::io::stdin().is_terminal()
    {
        let mut input = Vec::new();
        std::io::stdin().read_to_end(&mut input)?;
        write(&prepared.folder.join(files::STDIN), input)?;
    }
    Ok(())
}

pub(super) fn verify_job(
    job: &Job,
    project: Option<&Path>,
    device: Device,
    takes_stdin: bool,
) -> Result<Verified> {
    let scratch = tempfile::tempdir()?;
    let staging = Staging::new(job, project, scratch.path().to_owned())?;
    let prepared = &staging.prepared;
    if takes_stdin {
        take_stdin(job, prepared)?;
    }
    let baseline = prepared.baseline();
    let is_long = baseline.as_ref().is_ok_and(|baseline| baseline.took > LONG_RUN);
    staging.link(if is_long { Profile::Optimised } else { Profile::Quick })?;
    let verdict = prepared.judge(baseline, device)?;
    Ok(Verified {
        name: staging.name,
        verdict,
        fortran: staging.prepared.plan.fortran,
        generated: staging.shipped,
        sources: staging.sources,
    })
}

fn result(status: Status) -> &'static str {
    match status {
        Status::Passed => "agrees with",
        Status::MissingTool => "is only partly verified against",
        _ => "FAILED against",
    }
}

fn describe(name: &str, verdict: &Verdict) -> Result<String> {
    let mut text = String::new();
    for region in &verdict.regions {
        let place = format!("{}:{}", region.position.file, region.position.line);
        let launches = region.kernels.iter().map(|kernel| kernel.launches).sum::<u64>();
        let mut facts = Vec::new();
        facts.extend((launches > 0).then(|| format!("launches: {launches}")));
        let values = region.values_compared;
        facts.extend((values > 0).then(|| format!("compared: {}", counted(values, "value"))));
        let line = format!("  {:11}  {place}  {}", region.verdict.words(), facts.join(", "));
        writeln!(text, "{}", line.trim_end())?;
    }
    if verdict.is_sampled {
        writeln!(
            text,
            "  Past the first 16 MiB of values, only calls 1 to 4, 8, 16, 32 and so on are compared"
        )?;
    }
    if verdict.is_widened {
        writeln!(
            text,
            "  Some reals agree only as closely as the reference does with itself under other rounding"
        )?;
    }
    let result = result(verdict.status);
    writeln!(text, "{name} {result} {} on the {} device", verdict.reference, verdict.device)?;
    Ok(text)
}

impl Verify {
    pub(super) fn execute(self) -> Result<Outcome> {
        if let Some(bundle) = self.sources.bundle()? {
            return self.bundle(&bundle);
        }
        let mut config = self.sources.config()?;
        self.run.apply(&mut config.run);
        self.verify.apply(&mut config)?;
        let job = Job::single(config)?;
        if self.round_trip {
            let scratch = tempfile::tempdir()?;
            let prepared = round_trip::prepare(&job, scratch.path().to_owned())?;
            take_stdin(&job, &prepared)?;
            let verdict = prepared.verify(Device::Cpu)?;
            let result = result(verdict.status);
            let text = format!(
                "The hoisted Fortran of {} {result} the original, under gfortran\n",
                job.name
            );
            return Ok(Outcome::new(verdict.status, verdict.messages.clone())
                .with_text(text)
                .with("verdict", verdict));
        }
        let mut verified = None;
        let entry = Entry::of(&job.name, job.lines(), || {
            let done =
                verified.insert(verify_job(&job, self.project.as_deref(), self.run.device, true)?);
            Ok(done.verdict.clone().into())
        });
        self.reports.write_junit(std::slice::from_ref(&entry))?;
        let outcome = Outcome::new(entry.status, entry.diagnostics);
        let Some(verified) = verified else { return Ok(outcome) };
        if let Some(path) = &self.reports.html {
            write(path, html::program(&verified)?)?;
        }
        Ok(outcome
            .with_text(describe(&verified.name, &verified.verdict)?)
            .with("verdict", verified.verdict))
    }

    fn bundle(self, bundle: &Bundle) -> Result<Outcome> {
        let names = summary::select(bundle, self.sources.program.as_deref(), self.shard)?;
        let entries = summary::each(&names, |name| {
            Entry::of(name, 0, || {
                let mut prepared = bundle.program(name)?;
                self.run.apply(&mut prepared.plan.run);
                prepared.plan.timeout = self.verify.timeout.or(prepared.plan.timeout);
                Ok(prepared.verify(self.run.device)?.into())
            })
        });
        summary::outcome(entries, &self.reports)
    }
}
