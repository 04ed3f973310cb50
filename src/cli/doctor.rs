//! `doctor`

use std::fmt::Write;
use std::process::Command;

use anyhow::Result;
use clap::Args;
use fortlift_rt::device::{cache_folder, gpu_name, nvrtc};
use serde::Serialize;

use super::Outcome;
use crate::project::{Status, create_folder, tools};

/// Show what is installed, and how to get what is missing.
#[derive(Args)]
pub struct Doctor {}

#[derive(Serialize)]
struct Finding {
    name: &'static str,
    needed_for: &'static str,
    required: bool,
    found: Option<String>,
    remedy: String,
}

fn version(mut tool: Command) -> Option<String> {
    let answer = tools::ask(tool.arg("--version")).ok()?;
    answer.lines().next().map(str::to_owned)
}

impl Doctor {
    pub(super) fn execute(self) -> Result<Outcome> {
        let cache = cache_folder();
        let is_writable = create_folder(&cache).is_ok() && tempfile::tempfile_in(&cache).is_ok();
        let gpu = gpu_name();
        let packages = |debian: &str, conda: &str| {
            format!(
                "apt-get install {debian}, or without root: conda install -c conda-forge {conda}"
            )
        };
        let rust = || "install Rust from https://rustup.rs".to_owned();
        let findings = [
            ("rustc", "run, verify, bundle", true, version(tools::rustc()), rust()),
            ("cargo", "building the runtime", true, version(tools::cargo()), rust()),
            (
                "gfortran",
                "the reference of verify",
                true,
                version(tools::gfortran()),
                packages("gfortran", "gfortran"),
            ),
            ("C++", "the cpu device", true, version(tools::cxx()), packages("g++", "cxx-compiler")),
            (
                "NVRTC",
                "the gpu device, and verify",
                true,
                nvrtc::version().ok().map(|(major, minor)| format!("{major}.{minor}")),
                nvrtc::remedy(),
            ),
            (
                "GPU",
                "the gpu device",
                gpu.is_err(),
                gpu.clone().ok().flatten(),
                gpu.err().unwrap_or_else(|| {
                    "kernels run on the cpu device until NVIDIA's driver finds a GPU".to_owned()
                }),
            ),
            (
                "MPI",
                "programs that use MPI",
                false,
                version(tools::mpirun()),
                packages("openmpi-bin libopenmpi-dev", "openmpi"),
            ),
            (
                "Slurm",
                "batch --slurm",
                false,
                version(Command::new("sbatch")),
                "use a login node of the cluster".to_owned(),
            ),
            (
                "cache",
                "built programs",
                true,
                is_writable.then(|| cache.display().to_string()),
                "set FORTLIFT_CACHE to a folder that can be written".to_owned(),
            ),
        ]
        .map(|(name, needed_for, required, found, remedy)| Finding {
            name,
            needed_for,
            required,
            found,
            remedy,
        });
        let mut text = String::new();
        for Finding { name, needed_for, required, found, remedy } in &findings {
            match found {
                Some(found) => writeln!(text, "ok       {name:9} {found}")?,
                None => {
                    let state = if *required { "MISSING" } else { "absent" };
                    writeln!(
                        text,
                        "{state:8} {name:9} needed for {needed_for}\n{:19}{remedy}",
                        ""
                    )?;
                }
            }
        }
        let is_ready = findings.iter().all(|finding| finding.found.is_some() || !finding.required);
        let status = if is_ready { Status::Passed } else { Status::MissingTool };
        Ok(Outcome::new(status, Vec::new()).with_text(text).with("tools", findings))
    }
}
