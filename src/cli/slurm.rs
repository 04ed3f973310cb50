//! Verifies a bundle in a Slurm job array.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use askama::Template;
use serde::Deserialize;

use super::summary::Entry;
use crate::project::device::Device;
use crate::project::{Stopped, tools, write};

#[derive(Template)]
#[template(path = "slurm.sh.txt")]
struct Script<'a> {
    device: &'a str,
    tasks: usize,
    /// `mpirun` starts no more ranks than the job has Slurm tasks.
    ranks: u32,
}

/// What the tasks reported.
pub struct Results {
    entries: BTreeMap<String, Entry>,
    /// What Slurm and the tasks wrote on stderr.
    log: String,
}

impl Results {
    /// A program whose task died or was cancelled is unchecked.
    pub fn take(&mut self, name: &str) -> Entry {
        let lost = || {
            Err(Stopped::missing(format!("its Slurm task ended without a result\n{}", self.log))
                .into())
        };
        self.entries.remove(name).unwrap_or_else(|| Entry::of(name, 0, lost))
    }
}

/// Submits the array and waits for it.
pub fn verify(
    bundle: &Path,
    device: Device,
    tasks: usize,
    ranks: u32,
    flags: &[String],
) -> Result<Results> {
    #[derive(Deserialize)]
    struct Report {
        programs: Vec<Entry>,
    }
    write(&bundle.join("job.sh"), Script { device: device.word(), tasks, ranks }.render()? + "\n")?;
    let mut sbatch = Command::new("sbatch");
    sbatch.current_dir(bundle).args(flags).args(["--wait", "job.sh"]);
    // It also fails when one task does, which leaves the results of the others good.
    let mut log = tools::output(&mut sbatch)?.err().unwrap_or_default();
    let mut entries = BTreeMap::new();
    for task in 0..tasks {
        let report = fs::read(bundle.join(format!("task-{task}.json"))).unwrap_or_default();
        match serde_json::from_slice::<Report>(&report) {
            Ok(report) => {
                entries.extend(report.programs.into_iter().map(|entry| (entry.name.clone(), entry)))
            }
            Err(_) => {
                log +=
                    &fs::read_to_string(bundle.join(format!("task-{task}.log"))).unwrap_or_default()
            }
        }
    }
    Ok(Results { entries, log })
}
