//! `run`

use std::fs::File;
use std::os::unix::process::CommandExt;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::flags::{RunFlags, SourceFlags};
use super::{Outcome, print_messages};
use crate::project::build::{Profile, Runtime};
use crate::project::device::launcher;
use crate::project::{Job, Stopped};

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
    /// Returns only if the program could not start.
    pub(super) fn execute(self) -> Result<Outcome> {
        let mut config = self.sources.config()?;
        self.run.apply(&mut config.run);
        let job = Job::single(config)?;
        let translation = job.translate()?;
        ensure!(translation.program.main.is_some(), "the sources hold no main program");
        print_messages(&translation.warnings())?;
        if !translation.program.kernels.is_empty() {
            self.run.device.probe()?;
        }
        let runtime = Runtime::get()?;
        let profile = if self.quick { Profile::Quick } else { Profile::Optimised };
        let executable = runtime.link(&translation.files(), profile, &job.config.link_flags()?)?;
        let mut command = launcher(&executable, &runtime.folder, &job.config.run)?;
        if let Some(path) = &job.config.run.stdin {
            command.stdin(
                File::open(path).with_context(|| format!("cannot read {}", path.display()))?,
            );
        }
        let error = command.env("FORTLIFT_DEVICE", self.run.device.word()).exec();
        Err(Stopped::missing(format!("cannot run `{}`: {error}", command.get_program().display()))
            .into())
    }
}
