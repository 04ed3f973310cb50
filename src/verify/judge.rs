//! Runs both sides and decides.

use std::time::Duration;

use anyhow::Result;
use fortlift_rt::device::nvrtc;
use itertools::Itertools;
use rayon::prelude::*;

use super::differences::{Differences, MORE_TIME, Subject};
use super::execute::{Ending, Execution, Watch};
use super::findings::Findings;
use super::trace::{Region, Trace};
use super::{ALLOWABLE, Prepared, Reference, RegionReport, RegionVerdict, Verdict, files};
use crate::diagnostic::Severity;
use crate::project::device::Device;
use crate::project::{Status, Stopped, read};
use crate::report::{Message, Position};

/// Past this, checks cost more than compiling the kernels again without them.
const SHORT_RUN: Duration = Duration::from_secs(3);

const OTHER_REFERENCE: &str =
    "name another compiler with `--reference`, or give its output with `--recorded`";

fn unverified(what: String, hint: &str) -> Stopped {
    let message = Message::error("no-reference", Position::default(), what);
    Stopped { status: Status::MissingTool, messages: vec![message.with_hint(hint)] }
}

impl Prepared {
    pub fn require_reference(&self) -> Result<()> {
        match &self.plan.reference {
            Reference::Refused(log) => {
                let what =
                    format!("the reference does not compile, so nothing can be verified\n{log}");
                Err(unverified(what, OTHER_REFERENCE).into())
            }
            _ => Ok(()),
        }
    }

    /// Runs the reference. Fails, rather than passes, if there is none to compare with.
    pub fn baseline(&self) -> Result<Execution> {
        self.require_reference()?;
        let plain = match &self.plan.reference {
            Reference::Recorded => Execution {
                stdout: read(&self.folder.join(files::RECORDED))?,
                ..Execution::default()
            },
            _ => self.execute(files::REFERENCE, Watch::Values, &[])?,
        };
        if matches!(plain.ending, Ending::Signal(_) | Ending::Flood)
            || (plain.is_cut_short() && plain.trace == Trace::default())
        {
            let (ending, last_words) = (plain.ending, plain.last_words());
            let what = format!("the reference {ending}, so nothing was verified{last_words}");
            Err(unverified(what, if plain.is_cut_short() { MORE_TIME } else { OTHER_REFERENCE }))?;
        }
        Ok(plain)
    }

    pub fn verify(&self, device: Device) -> Result<Verdict> {
        self.judge(self.baseline(), device)
    }

    pub fn judge(&self, baseline: Result<Execution>, device: Device) -> Result<Verdict> {
        let plan = &self.plan;
        let gpu = if plan.kernels.is_empty() { None } else { device.probe()? };
        let mut messages = self.compile_kernels()?;
        let on =
            [("FORTLIFT_DEVICE", if gpu.is_some() { Device::Gpu } else { Device::Cpu }.word())];
        let mut translation = self.execute(files::TRANSLATION, Watch::Everything, &on)?;
        if let Some(what) = translation.lacks() {
            Err(Stopped::missing(what))?;
        }
        let mut findings = Findings::parse(&translation.findings, plan);
        findings.faults.extend(plan.faults.iter().cloned());
        let allowed =
            findings.faults.extract_if(.., |fault| plan.allow.contains(&fault.code)).collect_vec();
        messages.extend(findings.faults.iter().map(blame));

        // The checks stop a program at its first subscript out of bounds.
        let must_rerun = allowed.iter().any(|fault| fault.code == "out-of-bounds");
        // With the same checks, the recorder's kernels are already compiled.
        let is_cheap = translation.took < SHORT_RUN && !must_rerun;
        let watch = if is_cheap { Watch::Everything } else { Watch::Values };
        if must_rerun {
            translation = self.execute(files::TRANSLATION, watch, &on)?;
        }
        let recorder =
            plan.records_apart.then(|| self.execute(files::RECORDER, watch, &on)).transpose()?;
        let may_copy_poison = |region: &Region| {
            let is_inside = |at: &Position| {
                at.file == region.position.file
                    && (region.position.line..=region.last_line).contains(&at.line)
            };
            gpu.is_some()
                || must_rerun
                || findings
                    .suspicions
                    .iter()
                    .any(|found| is_inside(&found.position) || region.kernel.is_some())
        };
        let subject = Subject {
            translation: &translation,
            recorder: recorder.as_ref(),
            may_copy_poison: &may_copy_poison,
        };
        let mut differences = match baseline {
            // A fault such as a subscript out of bounds is what kills the reference too.
            Err(_) if !findings.faults.is_empty() => Differences::default(),
            baseline => self.differences(baseline?, &subject)?,
        };
        if !differences.messages.is_empty() {
            const SHOWN_CAUSES: usize = 3;
            messages.extend(findings.suspicions.iter().take(SHOWN_CAUSES).map(blame));
            if messages.is_empty() {
                let hint = advice(&differences, gpu.is_some(), !allowed.is_empty());
                differences.messages[0].hint.get_or_insert(hint);
            }
        }
        messages.append(&mut differences.messages);
        let regions = (plan.regions.iter().enumerate())
            .map(|(index, region)| report(index, region, &findings, &differences))
            .collect_vec();
        let gap = differences.unfinished.take().or_else(|| nothing_ran(&regions, &translation));
        let status = match gap {
            _ if !messages.is_empty() => Status::Failed,
            Some(gap) => {
                messages.push(gap);
                Status::MissingTool
            }
            None => Status::Passed,
        };
        if status == Status::Passed && translation.ending != Ending::Success {
            let text = format!("each side {}{}", translation.ending, translation.last_words());
            messages.push(Message::new(
                Severity::Warning,
                "exit-status",
                Position::default(),
                text,
            ));
        }
        messages.extend(unreached(&regions).filter(|_| status == Status::Passed));
        let as_a = |severity| move |message| Message { severity, ..message };
        messages
            .extend(allowed.into_iter().chain(differences.allowed).map(as_a(Severity::Warning)));
        messages.extend(findings.notes.into_iter().map(as_a(Severity::Note)));
        messages.extend(plan.warnings.iter().cloned());
        Ok(Verdict {
            status,
            device: gpu.map_or_else(|| "cpu".to_owned(), |name| format!("gpu ({name})")),
            reference: plan.reference.to_string(),
            is_widened: differences.is_widened,
            is_sampled: differences.is_sampled,
            regions,
            divergence: differences.divergence,
            messages,
        })
    }

    /// Proves that NVRTC takes every kernel, whichever device runs them.
    fn compile_kernels(&self) -> Result<Vec<Message>> {
        if !self.plan.kernels.is_empty() {
            nvrtc::version().map_err(Stopped::missing)?;
        }
        let refusals =
            self.plan.kernels.par_iter().filter_map(|(path, text)| nvrtc::check(path, text).err());
        Ok(refusals.map(|log| Message::error("nvrtc", Position::default(), log)).collect())
    }
}

fn blame(cause: &Message) -> Message {
    let mut hint =
        "the fault is in the original program: a GPU build by any compiler may show it".to_owned();
    if ALLOWABLE.contains(&&*cause.code) {
        hint += &format!("; if it is harmless, `--allow {}` goes past it", cause.code);
    }
    cause.clone().with_hint(hint)
}

/// What to do about a difference that no fault explains.
fn advice(differences: &Differences, is_gpu: bool, has_allowed: bool) -> String {
    if let Some(tolerance) = differences.divergence.as_ref().and_then(|it| it.rounding_tolerance) {
        return format!(
            "rounding alone moves the reference nearly as far, as it does a solver's residual; \
             `--tolerance {tolerance:.0e}` accepts that"
        );
    }
    let advice = if has_allowed {
        "the fault that `--allow` let pass may be the cause; if it spoils only cells that nothing \
         uses, `--allow divergence` leaves the output and files to decide"
    } else if is_gpu {
        "`--device cpu` also looks for faults in the original program"
    } else if differences.divergence.as_ref().is_some_and(|found| found.is_unset) {
        "new device memory holds this NaN: the program uses device data that it never set"
    } else {
        "no fault was found in the original: suspect the translation, unless the program relies on separate device memory"
    };
    advice.to_owned()
}

/// Two sides that both stop for want of an argument or a file agree, and prove nothing.
fn nothing_ran(regions: &[RegionReport], translation: &Execution) -> Option<Message> {
    let first = regions.first()?;
    regions.iter().all(|region| region.verdict == RegionVerdict::NotReached).then(|| {
        let text = format!(
            "no region ran, so none is verified\nEach side {}{}",
            translation.ending,
            translation.last_words()
        );
        Message::error("not-reached", first.position.clone(), text)
            .with_hint("give the program its arguments after `--`, and its files with `--input`")
    })
}

fn unreached(regions: &[RegionReport]) -> Option<Message> {
    let mut all = regions.iter().filter(|region| region.verdict == RegionVerdict::NotReached);
    let position = all.next()?.position.clone();
    let text = match all.count() {
        0 => "this input never reaches this region, so it is not verified".to_owned(),
        others => format!(
            "this input never reaches this region and {others} more, so they are not verified"
        ),
    };
    Some(Message::new(Severity::Warning, "not-reached", position, text))
}

fn report(
    index: usize,
    region: &Region,
    findings: &Findings,
    differences: &Differences,
) -> RegionReport {
    let is_inside = |file: &str, line: u32| {
        (file == region.position.file && (region.position.line..=region.last_line).contains(&line))
            || region
                .kernel
                .as_ref()
                .is_some_and(|kernel| (&*kernel.file, kernel.line) == (file, line))
    };
    let kernels: Vec<_> =
        findings.kernels.iter().filter(|run| is_inside(&run.file, run.line)).cloned().collect();
    let compared = differences.compared.get(&index).copied();
    let is_faulty =
        findings.faults.iter().any(|fault| is_inside(&fault.position.file, fault.position.line));
    let verdict = match compared {
        _ if is_faulty
            || differences.divergence.as_ref().is_some_and(|found| found.region == index) =>
        {
            RegionVerdict::Wrong
        }
        Some(1..) => RegionVerdict::Agrees,
        _ if kernels.is_empty() && (compared.is_none() || differences.has_crashed) => {
            RegionVerdict::NotReached
        }
        _ => RegionVerdict::Ran,
    };
    RegionReport {
        position: region.position.clone(),
        last_line: region.last_line,
        verdict,
        values_compared: compared.unwrap_or(0),
        kernels,
    }
}
