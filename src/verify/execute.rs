//! Runs one side in a scratch folder of its own.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::Result;
use bstr::ByteSlice;
use rustix::process::{Pid, Signal, kill_process};
use wait_timeout::ChildExt;

use super::inputs::copy_tree;
use super::trace::Trace;
use super::{Prepared, files};
use crate::project::device::launcher;
use crate::project::{Stopped, create_folder, read};

const DEFAULT_TIMEOUT: u64 = 300;
const GRACE: Duration = Duration::from_secs(5);
const MAX_GIBIBYTES: u64 = 4;

/// All that one run did.
#[derive(Default)]
pub struct Execution {
    pub ending: Ending,
    pub stdout: Vec<u8>,
    pub stderr: String,
    /// What its folder held at the end, inputs included.
    pub files: BTreeMap<String, Vec<u8>>,
    pub trace: Trace,
    /// What the device's checks wrote.
    pub findings: String,
    /// Whether the reference asked for the time or about the GPU.
    pub asked: bool,
    pub took: Duration,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Ending {
    #[default]
    Success,
    Status(i32),
    Signal(i32),
    /// Stopped after this many seconds.
    Timeout(u64),
    /// Stopped for writing too much.
    Flood,
}

impl From<ExitStatus> for Ending {
    fn from(status: ExitStatus) -> Self {
        match status.code() {
            Some(0) => Self::Success,
            Some(code) => Self::Status(code),
            None => Self::Signal(status.signal().unwrap_or(0)),
        }
    }
}

impl std::fmt::Display for Ending {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Success => write!(out, "ended with status 0"),
            Self::Status(code) => write!(out, "ended with status {code}"),
            Self::Signal(signal) => write!(out, "was killed by signal {signal}"),
            Self::Flood => write!(out, "wrote more than {MAX_GIBIBYTES} GiB"),
            Self::Timeout(seconds) => write!(out, "did not end within {seconds} s"),
        }
    }
}

impl Execution {
    pub fn is_cut_short(&self) -> bool {
        matches!(self.ending, Ending::Timeout(_))
    }

    /// The tool or device without which the runtime stopped it.
    pub fn lacks(&self) -> Option<&str> {
        let said = self.stderr.lines().find_map(|line| line.strip_prefix("fortlift: error: "));
        said.filter(|_| self.ending == Ending::Status(3))
    }

    /// The end of its stderr, or else of its stdout, to go under a message.
    pub fn last_words(&self) -> String {
        let text =
            if self.stderr.is_empty() { self.stdout.to_str_lossy() } else { (&self.stderr).into() };
        let lines: Vec<&str> = text.lines().filter(|line| !line.is_empty()).collect();
        lines[lines.len().saturating_sub(12)..].iter().flat_map(|line| ["\n", line]).collect()
    }
}

/// What a run is asked to write down.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Watch {
    Nothing,
    /// What its regions write.
    Values,
    /// That, which kernels ran, and on the cpu device, at many times the cost, the program's faults.
    Everything,
}

impl Prepared {
    /// Runs the executable `name` of this program.
    pub fn execute(
        &self,
        name: &str,
        watch: Watch,
        variables: &[(&str, &str)],
    ) -> Result<Execution> {
        let scratch = tempfile::tempdir()?;
        let at = |name: &str| scratch.path().join(name);
        let working_folder = at("work").join(&self.plan.working_folder);
        create_folder(&working_folder)?;
        let (inputs, stdin) = (self.folder.join(files::INPUTS), self.folder.join(files::STDIN));
        if inputs.exists() {
            copy_tree(&inputs, &at("work"))?;
        }
        let cache = std::path::absolute(fortlift_rt::device::cache_folder())?;
        let [trace, asked, findings] = ["trace", "asked", "findings"].map(at);
        let mut settings: Vec<(&str, &OsStr)> = vec![
            ("FORTLIFT_CACHE", cache.as_ref()),
            ("FORTLIFT_SEED", "1".as_ref()),
            // Otherwise `mpi_abort` or a crash would lose the end of the reference's output.
            ("GFORTRAN_UNBUFFERED_PRECONNECTED", "y".as_ref()),
        ];
        settings.extend(variables.iter().map(|(name, value)| (*name, value.as_ref())));
        if watch >= Watch::Values {
            settings
                .extend([("FORTLIFT_TRACE", trace.as_ref()), ("FORTLIFT_ASKED", asked.as_ref())]);
        }
        if watch == Watch::Everything {
            settings.push(("FORTLIFT_CHECK", findings.as_ref()));
        }
        let mut command =
            launcher(&self.folder.join(name), &self.libraries, &self.plan.run, &settings)?;
        command
            .current_dir(working_folder)
            .stdout(File::create(at("stdout"))?)
            .stderr(File::create(at("stderr"))?);
        command.stdin(if stdin.exists() { File::open(stdin)?.into() } else { Stdio::null() });
        let started = Instant::now();
        let mut child = command.spawn().map_err(|error| {
            Stopped::missing(format!("cannot run `{}`: {error}", command.get_program().display()))
        })?;
        let ending =
            wait(&mut child, scratch.path(), self.plan.timeout.unwrap_or(DEFAULT_TIMEOUT))?;
        if ending == Ending::Flood {
            return Ok(Execution { ending, ..Execution::default() });
        }
        let text = |name: &str| fs::read(at(name)).unwrap_or_default().to_str_lossy().into_owned();
        Ok(Execution {
            ending,
            took: started.elapsed(),
            stdout: read(&at("stdout"))?,
            stderr: text("stderr"),
            files: contents(&at("work"))?,
            trace: Trace::read(&trace),
            findings: text("findings"),
            asked: asked.exists(),
        })
    }
}

/// Waits for `child`, but stops it after `seconds`, or when it has put too much into `folder`.
fn wait(child: &mut Child, folder: &Path, seconds: u64) -> Result<Ending> {
    let size = || -> u64 {
        let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
        entries.filter_map(|entry| Some(entry.metadata().ok()?.len())).sum()
    };
    let (inputs, mut ending) = (size(), Ending::Timeout(seconds));
    for _ in 0..seconds {
        if let Some(status) = child.wait_timeout(Duration::from_secs(1))? {
            return Ok(status.into());
        }
        if size() > inputs + (MAX_GIBIBYTES << 30) {
            ending = Ending::Flood;
            break;
        }
    }
    // A launcher stops its ranks only if it is asked to end.
    kill_process(Pid::from_child(child), Signal::TERM)?;
    if child.wait_timeout(GRACE)?.is_none() {
        child.kill()?;
    }
    child.wait()?;
    Ok(ending)
}

fn contents(folder: &Path) -> Result<BTreeMap<String, Vec<u8>>> {
    let entries = walkdir::WalkDir::new(folder)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    entries
        .map(|entry| {
            Ok((entry.path().strip_prefix(folder)?.display().to_string(), read(entry.path())?))
        })
        .collect()
}
