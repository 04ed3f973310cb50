//! What differs between the runs of the two sides.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;

use super::execute::{Ending, Execution, Watch};
use super::output::Expected;
use super::trace::{Comparison, Divergence, Region};
use super::{Prepared, Reference, files};
use crate::report::{Message, Position};

/// A translation that takes this many times as long as the reference is taken to be stuck.
const STUCK: u32 = 300;

pub const MORE_TIME: &str = "verify a smaller case, or allow more with `--timeout`";

/// The runs of the reference.
struct Baseline {
    plain: Execution,
    elsewhere: Option<Execution>,
    perturbed: Vec<Execution>,
}

/// The runs of the translation.
pub struct Subject<'a> {
    pub translation: &'a Execution,
    pub recorder: Option<&'a Execution>,
    /// Whether a region may have copied data that nothing wrote, as an unread halo is.
    pub may_copy_poison: &'a dyn Fn(&Region) -> bool,
}

#[derive(Default)]
pub struct Differences {
    pub messages: Vec<Message>,
    /// A divergence that the user lets pass.
    pub allowed: Vec<Message>,
    pub divergence: Option<Divergence>,
    /// How many values were compared, by region.
    pub compared: BTreeMap<usize, usize>,
    /// They agree only as closely as the reference does with itself under other rounding.
    pub is_widened: bool,
    /// The reference recorded so much that it left out some calls.
    pub is_sampled: bool,
    /// The translation stopped where the reference went on.
    pub has_crashed: bool,
    /// Why the output was not compared.
    pub unfinished: Option<Message>,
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
    Some(message.with_hint(MORE_TIME))
}

impl Prepared {
    /// Where the sides differ, the reference runs again to show what is not the program's to decide.
    pub(super) fn differences(&self, plain: Execution, subject: &Subject) -> Result<Differences> {
        let variant =
            |name| self.execute(files::REFERENCE, Watch::Values, &[("FORTLIFT_VARIANT", name)]);
        let unfinished = cut_short(&plain, subject.translation);
        let ends_alike = subject.translation.ending == plain.ending || unfinished.is_some();
        let mut baseline = Baseline { plain, elsewhere: None, perturbed: Vec::new() };
        let mut found = self.compare(&baseline, subject);
        if !found.messages.is_empty() && baseline.plain.asked {
            baseline.elsewhere = Some(variant("elsewhere")?);
            found = self.compare(&baseline, subject);
        }
        if !found.messages.is_empty() && self.plan.reference == Reference::Gfortran && ends_alike {
            let (up, down) = rayon::join(|| variant("up"), || variant("down"));
            baseline.perturbed = vec![up?, down?];
            found = self.compare(&baseline, subject);
            found.is_widened = found.messages.is_empty();
        }
        let is_sampled = baseline.plain.trace.is_sampled();
        Ok(Differences { unfinished, is_sampled, has_crashed: !ends_alike, ..found })
    }

    fn compare(&self, baseline: &Baseline, subject: &Subject) -> Differences {
        let Subject { translation, recorder, may_copy_poison } = *subject;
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
        let (allowed, mut messages) = (divergence.iter().map(located))
            .partition::<Vec<_>, _>(|message| plan.allow.contains(&message.code));
        let divergence = divergence.filter(|_| allowed.is_empty());
        let is_partial = cut_short(reference, translation).is_some();
        let has_crashed = translation.ending != Ending::Success && !translation.is_cut_short();
        if translation.ending != reference.ending && (!is_partial || has_crashed) {
            messages.push(self.ending_differs(translation, reference));
        }
        if is_partial
            || translation.is_cut_short()
            || (has_crashed && reference.ending == Ending::Success)
        {
            return Differences {
                messages,
                allowed,
                divergence,
                compared,
                ..Differences::default()
            };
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
        Differences { messages, allowed, divergence, compared, ..Differences::default() }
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
