//! Starting a translated program on a device.

use std::env;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::build::add_library_path;
use super::config::Run;
use super::{Stopped, tools};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Device {
    Auto,
    Gpu,
    Cpu,
}

impl Device {
    /// As `FORTLIFT_DEVICE` spells it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Gpu => "gpu",
            Self::Cpu => "cpu",
        }
    }

    /// The name of the GPU that kernels will run on, or `None` for the cpu device. Fails if the
    /// device or its compiler is missing.
    pub fn probe(self) -> Result<Option<String>> {
        let gpu = if self == Self::Cpu {
            None
        } else {
            fortlift_rt::device::gpu_name().map_err(Stopped::missing)?
        };
        match (&gpu, self) {
            (Some(_), _) => drop(fortlift_rt::device::nvrtc::version().map_err(Stopped::missing)?),
            (None, Self::Gpu) => {
                Err(Stopped::missing("there is no GPU; `--device cpu` needs none"))?
            }
            (None, _) => drop(tools::ask(tools::cxx().arg("--version"))?),
        }
        Ok(gpu)
    }
}

/// Only rank 0 records its regions. Slurm's variable comes last, as an `mpirun` inside a job hands
/// the job's own value to every rank.
const ONE_TRACE: &str = "[ \"${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-${PMIX_RANK:-${PALS_RANKID:-\
    ${SLURM_PROCID:-0}}}}}\" = 0 ] || unset FORTLIFT_TRACE";

/// The command that starts `executable` with these environment variables. Its shared libraries are
/// in `libraries`.
pub fn launcher(
    executable: &Path,
    libraries: &Path,
    run: &Run,
    variables: &[(&str, &OsStr)],
) -> Result<Command> {
    let mut program = Command::new(std::path::absolute(executable)?);
    program.args(&run.arguments).envs(variables.iter().copied());
    add_library_path(&mut program, libraries)?;
    Ok(match run.ranks {
        None => program,
        Some(ranks) => on_ranks(&program, ranks),
    })
}

/// Open MPI gives ranks on other nodes none of its environment, so a shell sets theirs.
fn on_ranks(program: &Command, ranks: impl ToString) -> Command {
    let inherited = env::vars_os().filter(|(name, _)| name.as_bytes().starts_with(b"FORTLIFT_"));
    let own = program.get_envs().filter_map(|(name, value)| Some((name.into(), value?.into())));
    let settings = inherited.chain(own).map(|(name, value)| {
        shell_words::quote(&format!("{}={}", name.display(), value.display())).into_owned()
    });
    let script = format!("export {}; {ONE_TRACE}; exec \"$0\" \"$@\"", settings.format(" "));
    let mut command = tools::mpirun();
    command.args(["-n", &ranks.to_string(), "sh", "-c", &script]);
    command.arg(program.get_program()).args(program.get_args());
    command
}
