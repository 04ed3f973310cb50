//! Runs both sides and decides.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use fortlift_rt::device::nvrtc;
use itertools::Itertools;

use super::execute::{Ending, Execution, Watch};
use super::findings::Findings;
use super::output::Expected;
use super::trace::{Comparison, Divergence, Region, Trace};
use super::{Prepared, Reference, RegionReport, RegionVerdict, Verdict, files};
use crate::diagnostic::Severity;
use crate::project::device::Device;
use crate::project::{Status, Stopped, read};
use crate::report::{Message, Position};

const ORIGINAL_AT_FAULT: &str =
    "the fault is in the original program: a GPU build by any compiler may show it";

/// Past this, checks cost more than compiling the kernels again without them.
const SHORT_RUN: Duration = Duration::from_secs(3);
/// A translation that takes this many times as long as the reference is taken to be stuck.
const STUCK: u32 = 300;

/// The runs of the reference.
pub struct Baseline {
    pub plain: Execution,
    elsewhere: Option<Execution>,
    perturbed: Vec<Execution>,
}

/// What one comparison of the two sides found.
struct Differences {
    messages: Vec<Message>,
    divergence: Option<Divergence>,
    /// How many values were compared, by region.
    compared: BTreeMap<usize, usize>,
}

fn unverified(what: String) -> Stopped {
    let message = Message::error("no-reference", Position::default(), what);
    let hint = "name another compiler with `--reference`, or give its output with `--recorded`";
    Stopped { status: Status::MissingTool, messages: vec![message.with_hint(hint)] }
}

/// Why the output cannot be compared, if one side merely ran out of time.
fn cut_short(reference: &Execution, translation: &Execution) -> Option<Message> {
    let (side, run) = if reference.is_cut_short() {
        ("reference", reference)
    } else if translation.is_cut_short() && translation.took < STUCK * reference.took {
        ("translation", translation)
    } else {
        return None;
    };
    let text = format!(
        "the {side} {}, so the output is not verified\nWhat the regions wrote until then agrees",
        run.ending
    );
    let message = Message::error("unfinished", Position::default(), text);
    Some(message.with_hint("verify a smaller case, or allow more with `--timeout`"))
}

impl Prepared {
    pub fn require_reference(&self) -> Result<()> {
        match &self.plan.reference {
            Reference::Refused(log) => Err(unverified(format!(
                "the reference does not compile, so nothing can be verified\n{log}"
            ))
            .into()),
            _ => Ok(()),
        }
    }

    /// Runs the reference. Fails, rather than passes, if there is none to compare with.
    pub fn baseline(&self) -> Result<Baseline> {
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
            Err(unverified(format!(
                "the reference {}, so nothing was verified{}",
                plain.ending,
                plain.last_words()
            )))?;
        }
        Ok(Baseline { plain, elsewhere: None, perturbed: Vec::new() })
    }

    pub fn verify(&self, device: Device) -> Result<Verdict> {
        self.judge(self.baseline(), device)
    }

    pub fn judge(&self, baseline: Result<Baseline>, device: Device) -> Result<Verdict> {
        let plan = &self.plan;
        let gpu = if plan.kernels.is_empty() { None } else { device.probe()? };
        let mut messages = self.compile_kernels()?;
        let on =
            [("FORTLIFT_DEVICE", if gpu.is_some() { Device::Gpu } else { Device::Cpu }.word())];
        let translation = self.execute(files::TRANSLATION, Watch::Everything, &on)?;
        // With the same checks, the recorder's kernels are already compiled.
        let watch = if translation.took < SHORT_RUN { Watch::Everything } else { Watch::Values };
        let recorder =
            plan.records_apart.then(|| self.execute(files::RECORDER, watch, &on)).transpose()?;
        let findings = Findings::parse(&translation.findings, plan);
        let blame = |cause: &Message| cause.clone().with_hint(ORIGINAL_AT_FAULT);
        messages.extend(findings.faults.iter().chain(&plan.faults).map(blame));

        let may_copy_poison = |region: &Region| {
            let is_inside = |at: &Position| {
                at.file == region.position.file
                    && (region.position.line..=region.last_line).contains(&at.line)
            };
            gpu.is_some()
                || findings
                    .suspicions
                    .iter()
                    .any(|found| is_inside(&found.position) || region.kernel.is_some())
        };
        let mut differences =
            Differences { messages: Vec::new(), divergence: None, compared: BTreeMap::new() };
        let (mut is_widened, mut unfinished) = (false, None);
        match baseline {
            // A fault such as a subscript out of bounds is what kills the reference too.
            Err(_) if !findings.faults.is_empty() => {}
            baseline => {
                let mut baseline = baseline?;
                unfinished = cut_short(&baseline.plain, &translation);
                let compare = |baseline: &Baseline| {
                    self.compare(baseline, &translation, recorder.as_ref(), &may_copy_poison)
                };
                let variant = |name| {
                    self.execute(files::REFERENCE, Watch::Values, &[("FORTLIFT_VARIANT", name)])
                };
                differences = compare(&baseline);
                if !differences.messages.is_empty() && baseline.plain.asked {
                    baseline.elsewhere = Some(variant("elsewhere")?);
                    differences = compare(&baseline);
                }
                if !differences.messages.is_empty()
                    && plan.reference == Reference::Gfortran
                    && (translation.ending == baseline.plain.ending || unfinished.is_some())
                {
                    baseline.perturbed = vec![variant("up")?, variant("down")?];
                    differences = compare(&baseline);
                    is_widened = differences.messages.is_empty();
                }
            }
        }
        if !differences.messages.is_empty() {
            const SHOWN_CAUSES: usize = 3;
            messages.extend(findings.suspicions.iter().take(SHOWN_CAUSES).map(blame));
            if messages.is_empty() {
                let is_unset = differences.divergence.as_ref().is_some_and(|found| found.is_unset);
                let hint = match gpu {
                    Some(_) => "`--device cpu` also looks for faults in the original program",
                    None if is_unset => {
                        "new device memory holds this NaN: the program uses device data that it never set"
                    }
                    None => {
                        "no fault was found in the original: suspect the translation, unless the program relies on separate device memory"
                    }
                };
                differences.messages[0].hint.get_or_insert_with(|| hint.to_owned());
            }
        }
        messages.append(&mut differences.messages);
        let status = match unfinished {
            _ if !messages.is_empty() => Status::Failed,
            Some(_) => Status::MissingTool,
            None => Status::Passed,
        };
        messages.extend(unfinished.filter(|_| status != Status::Failed));
        let regions = plan
            .regions
            .iter()
            .enumerate()
            .map(|(index, region)| report(index, region, &findings, &differences))
            .collect_vec();
        if status == Status::Passed {
            let unreached =
                regions.iter().filter(|region| region.verdict == RegionVerdict::NotReached);
            messages.extend(unreached.map(|region| {
                Message::new(
                    Severity::Warning,
                    "not-reached",
                    region.position.clone(),
                    "this input never reaches this region, so it is not verified",
                )
            }));
        }
        let note = |note: &Message| Message { severity: Severity::Note, ..note.clone() };
        messages.extend(findings.notes.iter().map(note));
        messages.extend(plan.warnings.iter().cloned());
        Ok(Verdict {
            status,
            device: gpu.map_or_else(|| "cpu".to_owned(), |name| format!("gpu ({name})")),
            reference: plan.reference.to_string(),
            is_widened,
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
            self.plan.kernels.iter().filter_map(|(path, text)| nvrtc::check(path, text).err());
        Ok(refusals.map(|log| Message::error("nvrtc", Position::default(), log)).collect())
    }

    fn compare(
        &self,
        baseline: &Baseline,
        translation: &Execution,
        recorder: Option<&Execution>,
        may_copy_poison: &dyn Fn(&Region) -> bool,
    ) -> Differences {
        let (plan, reference) = (&self.plan, &baseline.plain);
        let comparison = Comparison {
            regions: &plan.regions,
            tolerance: &plan.tolerance,
            reference: &reference.trace,
            perturbed: &baseline.perturbed.iter().map(|run| &run.trace).collect_vec(),
            elsewhere: baseline.elsewhere.as_ref().map(|run| &run.trace),
            may_copy_poison,
        };
        let (compared, divergence) = comparison.run(&recorder.unwrap_or(translation).trace);
        let located = |found: &Divergence| {
            Message::error(
                "divergence",
                plan.regions[found.region].position.clone(),
                found.describe(),
            )
        };
        let mut messages: Vec<Message> = divergence.iter().map(located).collect();
        let is_partial = cut_short(reference, translation).is_some();
        let has_crashed = translation.ending != Ending::Success && !translation.is_cut_short();
        if translation.ending != reference.ending && (!is_partial || has_crashed) {
            messages.push(self.ending_differs(translation, reference));
        }
        if is_partial
            || translation.is_cut_short()
            || (has_crashed && reference.ending == Ending::Success)
        {
            return Differences { messages, divergence, compared };
        }
        let differs = |what: &str, of: &dyn Fn(&Execution) -> Option<&[u8]>| {
            let difference = match (of(reference), of(translation)) {
                (Some(reference), Some(found)) => Expected {
                    reference,
                    elsewhere: baseline.elsewhere.as_ref().and_then(of),
                    perturbed: baseline.perturbed.iter().filter_map(of).collect(),
                    tolerance: &plan.tolerance,
                    ignore: &plan.ignore,
                }
                .difference(found)?,
                (Some(_), None) => "only the reference wrote it".to_owned(),
                (None, _) => "only the translation wrote it".to_owned(),
            };
            Some(Message::error(
                "output-differs",
                Position::default(),
                format!("{what} differs: {difference}"),
            ))
        };
        messages.extend(differs("the output", &|run| Some(&run.stdout)));
        if plan.reference != Reference::Recorded {
            let names = reference.files.keys().merge(translation.files.keys()).dedup();
            messages.extend(names.filter_map(|name| {
                differs(&format!("the file `{name}`"), &|run| {
                    run.files.get(name).map(|data| &data[..])
                })
            }));
        }
        Differences { messages, divergence, compared }
    }

    /// Points at the line of a run-time error, if the translation reported one.
    fn ending_differs(&self, translation: &Execution, reference: &Execution) -> Message {
        let located = translation.stderr.lines().find_map(|line| {
            let (place, error) = line.split_once(": error: ")?;
            let (file, line) = place.rsplit_once(':')?;
            Some((self.plan.position(file, line.parse().ok()?), error))
        });
        let endings = format!(
            "the translation {}, and the reference {}",
            translation.ending, reference.ending
        );
        match located {
            Some((position, error)) => {
                Message::error("run-time-error", position, format!("{error}\n{endings}"))
                    .with_hint("gfortran does not check for this: unless a wrong value led here, the fault is in the original program")
            }
            None => Message::error(
                "status-differs",
                Position::default(),
                endings + &translation.last_words() + &reference.last_words(),
            ),
        }
    }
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
        None if kernels.is_empty() => RegionVerdict::NotReached,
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
