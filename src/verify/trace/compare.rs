//! Reads the records of both sides and finds the first that differs.

use std::collections::BTreeMap;
use std::path::Path;

use fortlift_rt::device::POISON;
use fortlift_rt::library::fortlift_trace::FIRST_BYTES;
use indexmap::IndexMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Element, Region, Variable};
use crate::verify::tolerance::Tolerance;

/// The cells along each side of the picture of an array.
const PICTURE_CELLS: i64 = 48;

/// Every `stride`th element of one variable, before or after one call of a region.
#[derive(Default, PartialEq)]
struct Record {
    element_bytes: usize,
    count: i64,
    stride: i64,
    /// The lower bound and extent of each dimension. Only the translation knows them.
    bounds: Vec<(i64, i64)>,
    data: Vec<u8>,
}

/// By point, call, and whether after the region; in the order of writing.
#[derive(Default, PartialEq)]
pub struct Trace(IndexMap<(u32, i64, bool), Record>);

impl Trace {
    /// A program that died may leave half a record, which is dropped.
    pub fn read(path: &Path) -> Self {
        let bytes = std::fs::read(path).unwrap_or_default();
        let mut rest = &bytes[..];
        let integer =
            |rest: &mut &[u8]| Some(i64::from_ne_bytes(rest.split_off(..8)?.try_into().ok()?));
        let records = std::iter::from_fn(|| {
            let [point, is_after, call, size, count, stride, rank] =
                std::iter::from_fn(|| integer(&mut rest)).next_array()?;
            let bounds = (0..rank)
                .map(|_| Some((integer(&mut rest)?, integer(&mut rest)?)))
                .collect::<Option<_>>()?;
            let length = (count + stride - 1).checked_div(stride)?.checked_mul(size)?;
            let data = rest.split_off(..usize::try_from(length).ok()?)?.to_vec();
            Some((
                (point as u32, call, is_after != 0),
                Record { element_bytes: size as usize, count, stride, bounds, data },
            ))
        });
        Self(records.collect())
    }

    /// Whether calls may have gone unrecorded, as they do once it is large.
    pub fn is_sampled(&self) -> bool {
        let has_gap = |&(point, call, is_after): &(u32, i64, bool)| {
            call > 1 && !self.0.contains_key(&(point, call - 1, is_after))
        };
        let bytes: usize = self.0.values().map(|record| record.data.len()).sum();
        bytes >= FIRST_BYTES || self.0.keys().any(has_gap)
    }
}

impl Record {
    /// The Fortran subscripts of the `sample`th recorded element.
    fn subscripts(&self, sample: usize) -> Vec<i64> {
        let mut rest = sample as i64 * self.stride;
        let subscript = |&(lower, extent): &(i64, i64)| {
            let offset = rest % extent.max(1);
            rest /= extent.max(1);
            lower + offset
        };
        self.bounds.iter().map(subscript).collect()
    }
}

impl Element {
    fn part_bytes(self, element_bytes: usize) -> usize {
        match self {
            Self::Single => 4,
            Self::Double => 8,
            Self::Integer | Self::Logical => element_bytes.max(1),
        }
    }

    fn integer(bytes: &[u8]) -> i128 {
        let unused = 128 - 8 * bytes.len().min(16) as u32;
        bytes.iter().rfold(0, |value, &byte| value << 8 | i128::from(byte)) << unused >> unused
    }

    fn real(self, bytes: &[u8]) -> Option<f64> {
        match self {
            Self::Single => Some(f32::from_ne_bytes(bytes.try_into().ok()?).into()),
            Self::Double => Some(f64::from_ne_bytes(bytes.try_into().ok()?)),
            Self::Integer | Self::Logical => None,
        }
    }

    fn show(self, bytes: &[u8]) -> String {
        match (self, self.real(bytes)) {
            (Self::Single, Some(value)) => format!("{:?}", value as f32),
            (_, Some(value)) => format!("{value:?}"),
            (Self::Logical, _) => {
                if Self::integer(bytes) == 0 { ".false." } else { ".true." }.to_owned()
            }
            _ => Self::integer(bytes).to_string(),
        }
    }

    /// How many representable numbers lie between two reals.
    fn ulps(self, a: &[u8], b: &[u8]) -> Option<u64> {
        let rank = |bytes: &[u8]| {
            let bits = Self::integer(bytes);
            if bits < 0 { -(bits + (1 << (8 * bytes.len() - 1))) } else { bits }
        };
        let is_number = |bytes| self.real(bytes).is_some_and(f64::is_finite);
        (is_number(a) && is_number(b)).then(|| rank(a).abs_diff(rank(b)) as u64)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Divergence {
    /// An index into the program's regions.
    pub region: usize,
    pub call: i64,
    pub variable: String,
    /// Of the first element that differs.
    pub subscripts: Vec<i64>,
    pub expected: String,
    pub found: String,
    pub ulps: Option<u64>,
    /// The value is the one that the cpu device puts into new memory.
    pub is_unset: bool,
    /// A tolerance that would accept it, if rounding alone moves the reference nearly as far.
    #[serde(default)]
    pub rounding_tolerance: Option<f64>,
    pub differing: usize,
    pub compared: usize,
    /// Where the differences lie along the first two dimensions: rows of counts.
    pub picture: Vec<Vec<u32>>,
}

impl Divergence {
    pub fn describe(&self) -> String {
        let Self { call, variable, subscripts, expected, found, differing, compared, .. } = self;
        let element = if subscripts.is_empty() {
            String::new()
        } else {
            format!("({})", subscripts.iter().join(","))
        };
        let ulps = self.ulps.map(|ulps| format!(", {ulps} ULPs apart")).unwrap_or_default();
        format!(
            "`{variable}` differs after call {call} of this region\n\
             {variable}{element} is {found}, and {expected} in the reference{ulps}\n\
             {differing} of {compared} values differ"
        )
    }
}

/// The comparison of one run's records with the reference's.
pub struct Comparison<'a> {
    pub regions: &'a [Region],
    pub tolerance: &'a Tolerance,
    pub reference: &'a Trace,
    /// Runs of the reference under other rounding, which show what rounding alone can change.
    pub perturbed: &'a [&'a Trace],
    /// A run of the reference with other clocks: what differs there is not compared.
    pub elsewhere: Option<&'a Trace>,
    /// Whether a region may have copied data that nothing wrote, as an unread halo is.
    pub may_copy_poison: &'a dyn Fn(&Region) -> bool,
}

impl Comparison<'_> {
    /// Gives the number of values compared in each region that was reached, and the first divergence.
    pub fn run(&self, translation: &Trace) -> (BTreeMap<usize, usize>, Option<Divergence>) {
        let regions = || self.regions.iter().enumerate();
        let variables = regions().flat_map(|(index, region)| {
            region.variables.iter().map(move |variable| (index, variable))
        });
        let points: BTreeMap<u32, _> =
            variables.flat_map(|found| found.1.points().map(move |point| (point, found))).collect();
        let markers: BTreeMap<u32, usize> =
            regions().filter_map(|(index, region)| Some((region.marker?, index))).collect();
        let mut counts: BTreeMap<usize, usize> =
            self.reference.0.keys().filter_map(|key| Some((*markers.get(&key.0)?, 0))).collect();
        for (&key @ (point, call, is_after), expected) in &self.reference.0 {
            // From here on, both sides can be right and differ.
            if markers.get(&point).is_some_and(|&index| self.regions[index].is_order_dependent) {
                break;
            }
            let (true, Some(&(index, variable)), Some(found)) =
                (is_after, points.get(&point), translation.0.get(&key))
            else {
                continue;
            };
            let is_timed = self.elsewhere.is_some_and(|other| {
                other.0.get(&key).is_none_or(|record| record.data != expected.data)
            });
            if is_timed {
                continue;
            }
            let before = [self.reference, translation].map(|side| {
                side.0.get(&(point, call, false)).map_or(&[][..], |record| &record.data)
            });
            match self.record(index, variable, key, [expected, found], before) {
                Ok(compared) => *counts.entry(index).or_default() += compared,
                Err(divergence) => {
                    *counts.entry(index).or_default() += divergence.compared;
                    return (counts, Some(*divergence));
                }
            }
        }
        (counts, None)
    }

    fn record(
        &self,
        region: usize,
        variable: &Variable,
        key: (u32, i64, bool),
        [expected, found]: [&Record; 2],
        [expected_before, found_before]: [&[u8]; 2],
    ) -> Result<usize, Box<Divergence>> {
        let Variable { element, array, point, .. } = variable;
        let name = &format!("{}{}", array.as_deref().unwrap_or(""), variable.name);
        let shown = match array {
            Some(array) => format!("{array}(lbound+{}){}", key.0 - point, variable.name),
            None => name.clone(),
        };
        let divergence = |subscripts, expected, found| Divergence {
            region,
            call: key.1,
            variable: shown.clone(),
            subscripts,
            expected,
            found,
            ulps: None,
            is_unset: false,
            rounding_tolerance: None,
            differing: 1,
            compared: 1,
            picture: Vec::new(),
        };
        if (expected.count, expected.element_bytes) != (found.count, found.element_bytes) {
            let size = |record: &Record| {
                format!("{} elements of {} bytes", record.count, record.element_bytes)
            };
            return Err(divergence(Vec::new(), size(expected), size(found)).into());
        }
        let size = element.part_bytes(expected.element_bytes);
        let part = |data, index: usize| <[u8]>::get(data, index * size..(index + 1) * size);
        let all = 0..expected.data.len() / size;
        let is_written =
            |&index: &usize| part(&expected.data, index) != part(expected_before, index);
        let real = |data, index| {
            part(data, index)
                .and_then(|bytes| element.real(bytes))
                .filter(|value| value.is_finite())
        };
        let magnitudes: Vec<f64> = all
            .clone()
            .filter(is_written)
            .filter_map(|index| real(&expected.data, index))
            .map(f64::abs)
            .collect();
        let typical = magnitudes.iter().sum::<f64>() / magnitudes.len().max(1) as f64;
        let perturbed = self.perturbed.iter().filter_map(|trace| trace.0.get(&key));
        let spread = perturbed
            .flat_map(|other| {
                all.clone().filter(is_written).filter_map(|index| {
                    Some((real(&other.data, index)? - real(&expected.data, index)?).abs())
                })
            })
            .fold(0.0, f64::max);
        let relative = self.tolerance.of_variable(name, *element == Element::Single);
        let may_copy_poison = (self.may_copy_poison)(&self.regions[region]);

        let (mut compared, mut wrong) = (0, Vec::new());
        for (index, (want, got)) in
            expected.data.chunks(size).zip(found.data.chunks(size)).enumerate()
        {
            let is_poison = got.iter().all(|&byte| byte == POISON);
            // What the region left alone counts only if both sides had the same there.
            let counts = if is_written(&index) {
                !(is_poison && may_copy_poison)
            } else {
                !is_poison && part(found_before, index) == Some(want)
            };
            let agrees = match (element.real(want), element.real(got)) {
                (Some(want), Some(got)) => {
                    Tolerance::accepts(want, got, relative * want.abs().max(typical), spread)
                }
                _ if *element == Element::Logical => {
                    (Element::integer(want) == 0) == (Element::integer(got) == 0)
                }
                _ => want == got,
            };
            compared += usize::from(counts);
            wrong.extend((counts && !agrees).then_some((index, want, got)));
        }
        let Some(&(first, want, got)) = wrong.first() else { return Ok(compared) };
        let subscripts = |index: usize| found.subscripts(index * size / found.element_bytes);
        let gap = |&(_, want, got): &(usize, &[u8], &[u8])| {
            let (want, got) = (element.real(want)?, element.real(got)?);
            Tolerance::near_rounding((want - got).abs(), want.abs().max(typical), spread)
        };
        let gaps: Option<Vec<f64>> = wrong.iter().map(gap).collect();
        Err(Box::new(Divergence {
            rounding_tolerance: gaps.and_then(|gaps| gaps.into_iter().reduce(f64::max)),
            ulps: element.ulps(want, got),
            is_unset: element.real(got).is_some() && got.iter().all(|&byte| byte == POISON),
            differing: wrong.len(),
            compared,
            picture: picture(&found.bounds, wrong.iter().map(|wrong| subscripts(wrong.0))),
            ..divergence(subscripts(first), element.show(want), element.show(got))
        }))
    }
}

fn picture(bounds: &[(i64, i64)], wrong: impl Iterator<Item = Vec<i64>>) -> Vec<Vec<u32>> {
    let cells = |dimension: usize| {
        bounds.get(dimension).map_or(1, |bounds| bounds.1.clamp(1, PICTURE_CELLS))
    };
    let mut rows = vec![vec![0; cells(0) as usize]; cells(1) as usize];
    for subscripts in wrong {
        let cell = |d: usize| {
            bounds.get(d).map_or(0, |&(lower, extent)| {
                ((subscripts[d] - lower) * cells(d) / extent.max(1)) as usize
            })
        };
        rows[cell(1)][cell(0)] += 1;
    }
    rows
}
