//! Starting a translated program on a device.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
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

/// The command that starts `executable`, whose shared libraries are in `libraries`.
pub fn launcher(executable: &Path, libraries: &Path, run: &Run) -> Result<Command> {
    let executable = std::path::absolute(executable)?;
    let mut command = match run.ranks {
        None => Command::new(executable),
        Some(ranks) => {
            let mut command = tools::mpirun();
            command.arg("-n").arg(ranks.to_string()).arg(executable);
            command
        }
    };
    command.args(&run.arguments);
    add_library_path(&mut command, libraries)?;
    Ok(command)
}
