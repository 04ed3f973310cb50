//! Runs the original program beside its translation, and names the first thing that differs.
//!
//! `prepare` builds both sides into a folder, and `judge` needs nothing but that folder. A bundle
//! is many such folders with the libraries that they share.

pub mod bundle;
mod differences;
mod execute;
mod findings;
mod inputs;
mod judge;
mod output;
mod prepare;
mod queues;
mod reference;
pub mod round_trip;
mod tolerance;
mod trace;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use execute::{Ending, Watch};
pub use findings::KernelRun;
pub use prepare::Staging;
pub use trace::Divergence;

use crate::project::Status;
use crate::project::config::Run;
use crate::report::{Message, Position};

/// The faults of the original that a user may declare harmless, and the junk that they may leave.
pub const ALLOWABLE: [&str; 5] =
    ["out-of-bounds", "race", "missing-barrier", "missing-wait", "divergence"];

/// What the folder of a prepared program holds.
pub mod files {
    pub const PLAN: &str = "plan.json";
    pub const TRANSLATION: &str = "translation";
    /// The translation that records its values, where that has to be a separate program.
    pub const RECORDER: &str = "recorder";
    pub const REFERENCE: &str = "reference";
    pub const RECORDED: &str = "recorded";
    pub const INPUTS: &str = "inputs";
    pub const STDIN: &str = "stdin";
}

/// A program whose two sides are built.
pub struct Prepared {
    pub plan: Plan,
    pub folder: PathBuf,
    /// The folder of the shared libraries that they need.
    pub libraries: PathBuf,
}

/// All that the comparison needs to know of a program.
#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub name: String,
    reference: Reference,
    pub run: Run,
    /// Where among its inputs the program runs.
    working_folder: PathBuf,
    pub timeout: Option<u64>,
    ignore: Vec<String>,
    allow: Vec<String>,
    tolerance: tolerance::Tolerance,
    regions: Vec<trace::Region>,
    /// The text of each `.cu` file, by path.
    pub kernels: BTreeMap<String, String>,
    /// The text of each Fortran file, by path.
    pub fortran: BTreeMap<String, String>,
    /// Faults that the text itself shows.
    faults: Vec<Message>,
    warnings: Vec<Message>,
    pub reads_stdin: bool,
    records_apart: bool,
}

#[derive(PartialEq, Serialize, Deserialize)]
enum Reference {
    Gfortran,
    Command(String),
    Recorded,
    /// With the compiler's errors.
    Refused(String),
}

impl std::fmt::Display for Reference {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Gfortran => write!(out, "gfortran"),
            Self::Command(command) => write!(out, "`{command}`"),
            Self::Recorded => write!(out, "the recorded output"),
            Self::Refused(_) => write!(out, "a reference that does not compile"),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Verdict {
    pub status: Status,
    /// `cpu`, or `gpu` with its name.
    pub device: String,
    pub reference: String,
    /// Some reals agree only as closely as the reference agrees with itself under other rounding.
    pub is_widened: bool,
    /// The run was so long that only some calls of its regions were compared.
    #[serde(default)]
    pub is_sampled: bool,
    pub regions: Vec<RegionReport>,
    pub divergence: Option<Divergence>,
    #[serde(skip)]
    pub messages: Vec<Message>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RegionReport {
    #[serde(flatten)]
    pub position: Position,
    pub last_line: u32,
    pub verdict: RegionVerdict,
    pub values_compared: usize,
    pub kernels: Vec<KernelRun>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RegionVerdict {
    /// What it wrote was compared.
    Agrees,
    /// It is checked only through what the program prints and writes.
    Ran,
    NotReached,
    Wrong,
}

impl RegionVerdict {
    pub fn words(self) -> &'static str {
        match self {
            Self::Agrees => "agrees",
            Self::Ran => "ran",
            Self::NotReached => "not reached",
            Self::Wrong => "WRONG",
        }
    }
}
