//! Intrinsics and operators of characters.

use std::cmp::Ordering;

use crate::failure::fail;
use crate::memory::{Int, Scalar, Str, Text, reinterpret, text};

/// `a // b // c`
pub fn concat(pieces: &[&Text]) -> Str {
    pieces.iter().flat_map(|piece| piece.bytes()).copied().collect()
}

pub(crate) fn order(a: &[u8], b: &[u8]) -> Ordering {
    let shared = a.len().min(b.len());
    let against_blanks =
        |rest: &[u8]| rest.iter().find(|byte| **byte != b' ').unwrap_or(&b' ').cmp(&b' ');
    let start = a[..shared].cmp(&b[..shared]);
    start
        .then_with(|| against_blanks(&a[shared..]))
        .then_with(|| against_blanks(&b[shared..]).reverse())
}

pub fn len_trim(string: &Text) -> i32 {
    string.bytes().iter().rposition(|byte| *byte != b' ').map_or(0, |last| last as i32 + 1)
}

pub fn trim(string: &Text) -> &Text {
    string.with_length(len_trim(string))
}

pub fn adjustl(string: &Text) -> Str {
    let blanks = string.bytes().iter().take_while(|byte| **byte == b' ').count();
    Str::padded(string.length(), string.substring_from(blanks as i64 + 1))
}

pub fn adjustr(string: &Text) -> Str {
    concat(&[&Str::blank(string.length() - len_trim(string)), trim(string)])
}

pub fn achar(i: impl Int) -> Str {
    Str::of(text(&[i.wide() as u8]))
}

pub fn iachar(c: &Text) -> i32 {
    c.bytes().first().copied().map_or(0, i32::from)
}

#[track_caller]
pub fn repeat(string: &Text, ncopies: impl Int) -> Str {
    match usize::try_from(ncopies.wide()) {
        Ok(count) => string.bytes().repeat(count).into_iter().collect(),
        Err(_) => fail("`repeat` is asked for a negative number of copies"),
    }
}

/// The first or the last of `count` positions that matches, from 1, or 0.
fn position(count: usize, back: bool, matches: impl FnMut(&usize) -> bool) -> i32 {
    if back { (0..count).rfind(matches) } else { (0..count).find(matches) }
        .map_or(0, |at| at as i32 + 1)
}

pub fn index(string: &Text, substring: &(impl AsRef<Text> + ?Sized), back: bool) -> i32 {
    let (string, substring) = (string.bytes(), substring.as_ref().bytes());
    position((string.len() + 1).saturating_sub(substring.len()), back, |at| {
        string[*at..].starts_with(substring)
    })
}

pub fn scan(string: &Text, set: &(impl AsRef<Text> + ?Sized), back: bool) -> i32 {
    let set = set.as_ref();
    position(string.bytes().len(), back, |at| set.bytes().contains(&string.bytes()[*at]))
}

pub fn verify(string: &Text, set: &(impl AsRef<Text> + ?Sized), back: bool) -> i32 {
    let set = set.as_ref();
    position(string.bytes().len(), back, |at| !set.bytes().contains(&string.bytes()[*at]))
}

fn extreme(values: &[&Text], wanted: Ordering) -> Str {
    let length = values.iter().map(|value| value.length()).max().unwrap_or(0);
    let better = |best: &'_ Text, next: &'_ Text| order(next.bytes(), best.bytes()) == wanted;
    let best =
        values.iter().copied().reduce(|best, next| if better(best, next) { next } else { best });
    Str::padded(length, best.unwrap_or(text("")))
}

pub fn max_text(values: &[&Text]) -> Str {
    extreme(values, Ordering::Greater)
}

pub fn min_text(values: &[&Text]) -> Str {
    extreme(values, Ordering::Less)
}

/// `merge` of characters or records.
pub fn merge<'a, T: ?Sized>(tsource: &'a T, fsource: &'a T, mask: bool) -> &'a T {
    if mask { tsource } else { fsource }
}

/// Characters as the bytes of a number.
pub fn hollerith<T: Scalar>(characters: impl AsRef<[u8]>) -> T::Value {
    let padded = Str::padded(size_of::<T>() as i64, text(characters.as_ref()));
    reinterpret::<T>(&padded).get([1])
}
