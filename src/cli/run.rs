//! `run`

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::flags::{ReportFlags, RunFlags, SourceFlags};
use super::summary::{self, Done, Entry};
use super::{Outcome, print_messages};
use crate::project::build::{Profile, Runtime};
use crate::project::device::{Device, launcher};
use crate::project::{Job, Status, Stopped, config};
use crate::report::{Message, Position};
use crate::verify::bundle::Bundle;
use crate::verify::{Ending, Prepared, Watch, files};

/// Translate, build and run. Stdin, stdout, working folder and exit status are the program's.
#[derive(Args)]
#[command(
    after_help = "Examples:\n  fortlift run jacobi.f90\n  fortlift run src/ -DNX=400 --device gpu -- input.nml"
)]
pub struct Run {
    /// Do not optimise the host code: it builds faster and runs slower.
    #[arg(long, env = "FORTLIFT_QUICK", value_parser = clap::builder::FalseyValueParser::new())]
    quick: bool,
    #[command(flatten)]
    sources: SourceFlags,
    #[command(flatten)]
    run: RunFlags,
}

impl Run {
    pub(super) fn execute(self) -> Result<Outcome> {
        if let Some(bundle) = self.sources.bundle()? {
            return self.bundle(&bundle);
        }
        let mut config = self.sources.config()?;
        self.run.apply(&mut config.run);
        let job = Job::single(config)?;
        job.require_whole()?;
        let translation = job.translate()?;
        ensure!(translation.program.main.is_some(), "the sources hold no main program");
        print_messages(&job.warnings_of(&translation.session))?;
        if !translation.program.kernels.is_empty() {
            self.run.device.probe()?;
        }
        let runtime = Runtime::get()?;
        let profile = if self.quick { Profile::Quick } else { Profile::Optimised };
        let executable =
            runtime.link(&translation.files(), profile, &job.link_flags(&translation.program)?)?;
        start(
            &executable,
            &runtime.folder,
            &job.config.run,
            job.config.run.stdin.as_deref(),
            self.run.device,
        )
    }

    /// One program runs as it would from source. Several run apart, and their statuses are listed.
    fn bundle(self, bundle: &Bundle) -> Result<Outcome> {
        let program = |name: &str| {
            let mut prepared = bundle.program(name)?;
            self.run.apply(&mut prepared.plan.run);
            if !prepared.plan.kernels.is_empty() {
                self.run.device.probe()?;
            }
            anyhow::Ok(prepared)
        };
        let names = summary::select(bundle, self.sources.program.as_deref(), None)?;
        if let [name] = &names[..] {
            let Prepared { plan, folder, libraries } = program(name)?;
            let stdin = Some(folder.join(files::STDIN)).filter(|path| path.exists());
            let executable = folder.join(files::TRANSLATION);
            return start(&executable, &libraries, &plan.run, stdin.as_deref(), self.run.device);
        }
        let entries = summary::each(&names, |name| {
            Entry::of(name, 0, || {
                let run = program(name)?.execute(
                    files::TRANSLATION,
                    Watch::Nothing,
                    &[("FORTLIFT_DEVICE", self.run.device.word())],
                )?;
                if run.ending == Ending::Success {
                    return Ok(Done(Status::Passed, Vec::new(), None));
                }
                let said = run
                    .stderr
                    .lines()
                    .next_back()
                    .map(|line| format!(": {line}"))
                    .unwrap_or_default();
                let error = Message::error(
                    "exit-status",
                    Position::default(),
                    format!("it {}{said}", run.ending),
                );
                Ok(Done(Status::Failed, vec![error], None))
            })
        });
        summary::outcome(entries, &ReportFlags::default())
    }
}

/// Turns this process into the program.
fn start(
    executable: &Path,
    libraries: &Path,
    run: &config::Run,
    stdin: Option<&Path>,
    device: Device,
) -> Result<Outcome> {
    let variables = [("FORTLIFT_DEVICE", device.word().as_ref())];
    let mut command = launcher(executable, libraries, run, &variables)?;
    if let Some(path) = stdin {
        command.stdin(File::open(path).with_context(|| format!("cannot read {}", path.display()))?);
    }
    let error = command.exec();
    Err(Stopped::missing(format!("cannot run `{}`: {error}", command.get_program().display()))
        .into())
}
