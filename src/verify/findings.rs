//! What the device reports when `FORTLIFT_CHECK` names a file.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Plan;
use crate::report::{Message, Position};

/// What one kernel did.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KernelRun {
    pub name: String,
    pub file: String,
    pub line: u32,
    pub launches: u64,
    pub microseconds: f64,
    /// The bytes copied for it, in both directions.
    pub bytes: u64,
}

#[derive(Default)]
pub struct Findings {
    /// Errors whatever the results: a race, a subscript out of bounds.
    pub faults: Vec<Message>,
    /// Often harmless, but the likely cause if the results differ: a read of stale data.
    pub suspicions: Vec<Message>,
    /// Limits that the checks met.
    pub notes: Vec<Message>,
    pub kernels: Vec<KernelRun>,
}

impl Plan {
    pub(super) fn position(&self, file: &str, line: u32) -> Position {
        Position::of_line(file, self.fortran.get(file).map_or("", |text| text), line)
    }
}

impl Findings {
    /// Reads lines of tab-separated fields.
    pub fn parse(text: &str, plan: &Plan) -> Self {
        let mut findings = Self::default();
        for record in text.lines().unique() {
            let fields: Vec<&str> = record.split('\t').collect();
            let [kind, name, file, line, rest @ ..] = &fields[..] else { continue };
            let line = line.parse().unwrap_or(0);
            let number = |index: usize| {
                rest.get(index).and_then(|field| field.parse::<f64>().ok()).unwrap_or(0.0)
            };
            let message = || Message::error(name, plan.position(file, line), rest.join(" "));
            match *kind {
                "fault" => findings.faults.push(message()),
                "suspicion" => findings.suspicions.push(message()),
                "note" => findings.notes.push(message()),
                "ran" => findings.kernels.push(KernelRun {
                    name: (*name).to_owned(),
                    file: (*file).to_owned(),
                    line,
                    launches: number(0) as u64,
                    microseconds: number(1),
                    bytes: number(2) as u64,
                }),
                _ => {}
            }
        }
        // A kernel's totals are written as they grow, so the last counts.
        findings.kernels =
            findings.kernels.into_iter().rev().unique_by(|run| run.name.clone()).collect();
        findings.kernels.reverse();
        findings
    }
}
