//! What a name with subscripts and components stands for in namelist input.

use super::error::{BAD_VALUE, Outcome, error};
use super::namelist::{Members, take_name};
use crate::memory::{Category, Dim, Place};

/// Why a subscript is wrong.
enum Fault {
    Character,
    Null,
    Triplet,
    Range,
    Outside,
}

/// The data that a designator names, in order. The messages are gfortran's.
pub fn resolve(designator: &[u8], members: &Members) -> Outcome<Vec<Place>> {
    let (name, mut rest) = take_name(designator);
    let mut path = lower_case(name);
    let unknown =
        |path: &str| error(BAD_VALUE, format!("Cannot match namelist object name {path}"));
    let Some((_, whole)) =
        members.iter().find(|(own, _)| name.eq_ignore_ascii_case(own.as_bytes()))
    else {
        return unknown(&lower_case(designator));
    };
    let (mut places, mut is_selected) = (vec![whole.clone()], false);
    while let Some((&first, after)) = rest.trim_ascii_start().split_first() {
        if first == b'%' {
            if places.iter().any(|place| place.info.category != Category::Derived) {
                return error(BAD_VALUE, format!("Attempt to get derived component for {path}"));
            }
            let (name, after) = take_name(after);
            path = format!("{path}%{}", lower_case(name));
            let records = places.iter().flat_map(Place::elements);
            let Some(found) = records.map(|record| member(&record, name)).collect() else {
                return unknown(&path);
            };
            (places, rest, is_selected) = (found, after, false);
        } else {
            let Some(close) = after.iter().position(|byte| *byte == b')') else {
                return unknown(&path);
            };
            let (subscripts, is_last) = (lower_case(&after[..close]), close + 1 == after.len());
            let mut selected = Vec::new();
            for place in &places {
                if place.rank == 0 || is_selected {
                    selected.push(substring(place, &subscripts, &path)?);
                } else if places.len() > 1 && subscripts.contains(':') {
                    let message = format!(
                        "Multiple sub-objects with non-zero rank in namelist object {path}"
                    );
                    return error(BAD_VALUE, message);
                } else {
                    selected.extend(section(place, &subscripts, is_last, &path)?);
                }
            }
            (places, rest, is_selected) = (selected, &after[close + 1..], true);
        }
    }
    Ok(places)
}

pub fn lower_case(text: &[u8]) -> String {
    String::from_utf8_lossy(text).to_lowercase()
}

fn member(record: &Place, name: &[u8]) -> Option<Place> {
    let members = record.info.members;
    match members.iter().find(|member| name.eq_ignore_ascii_case(member.name.as_bytes())) {
        Some(own) => Some(record.member(own)),
        None => member(&record.member(members.first().filter(|_| record.info.extends)?), name),
    }
}

/// `first:last:step` within `dim`, as the dimension that it selects and the offset of its start.
fn range(subscript: &str, dim: Dim) -> Result<(Dim, isize), Fault> {
    let parts: Vec<_> = subscript.split(':').map(str::trim).collect();
    match parts[..] {
        [""] => return Err(Fault::Null),
        [_, _, ""] | [_, _, _, _, ..] => return Err(Fault::Triplet),
        _ => {}
    }
    let number = |index: usize, default: i64| match parts.get(index) {
        None | Some(&"") => Ok(default),
        Some(text) => text.parse::<i32>().map(i64::from).map_err(|_| Fault::Character),
    };
    let (upper, first) = (dim.lower + dim.extent - 1, number(0, dim.lower)?);
    let (last, step) = (number(1, if parts.len() == 1 { first } else { upper })?, number(2, 1)?);
    if ![first, last].iter().all(|index| (dim.lower..=upper).contains(index)) {
        return Err(Fault::Outside);
    } else if step == 0 || (last - first) * step < 0 {
        return Err(Fault::Range);
    }
    let selected = Dim { lower: 1, extent: (last - first) / step + 1, stride: dim.stride * step };
    Ok((selected, ((first - dim.lower) * dim.stride) as isize))
}

fn refuse<T>(what: &str, path: &str) -> Outcome<T> {
    error(BAD_VALUE, format!("{what} for namelist variable {path}"))
}

/// As an extension, values that follow one element go on to the elements after it.
fn section(array: &Place, subscripts: &str, is_last: bool, path: &str) -> Outcome<Vec<Place>> {
    let mut section = array.clone();
    if subscripts.split(',').count() != array.rank {
        return refuse("Bad number of index fields", path);
    }
    for (number, (dim, subscript)) in (1..).zip(section.dims.iter_mut().zip(subscripts.split(',')))
    {
        let (selected, offset) = range(subscript, *dim).or_else(|fault| match fault {
            Fault::Character => refuse("Bad character in index", path),
            Fault::Null => refuse("Null index field", path),
            Fault::Triplet => refuse("Bad index triplet", path),
            Fault::Range => refuse(&format!("Bad range in index {number}"), path),
            Fault::Outside => refuse(&format!("Index {number} out of range"), path),
        })?;
        (*dim, section.base) = (selected, section.base.wrapping_offset(offset));
    }
    if subscripts.contains(':') || !is_last {
        return Ok(vec![section]);
    }
    let onwards = array.addresses().skip_while(|address| *address != section.base);
    Ok(onwards.map(|address| array.element(address)).collect())
}

fn substring(strings: &Place, subscripts: &str, path: &str) -> Outcome<Place> {
    if strings.info.category != Category::Character {
        let message = format!("Qualifier for a scalar or non-character namelist object {path}");
        return error(BAD_VALUE, message);
    }
    let whole = Dim { lower: 1, extent: strings.element_bytes as i64, stride: 1 };
    match (range(subscripts, whole), subscripts.matches(':').count()) {
        (Err(Fault::Character), _) => refuse("Bad character in substring qualifier", path),
        (_, 0) => refuse("Missing colon in substring qualifier", path),
        (_, 2..) => refuse("Step not allowed in substring qualifier", path),
        (Err(_), _) => refuse("Substring out of range", path),
        (Ok((part, offset)), _) => Ok(Place {
            base: strings.base.wrapping_offset(offset),
            element_bytes: part.extent as usize,
            ..strings.clone()
        }),
    }
}
