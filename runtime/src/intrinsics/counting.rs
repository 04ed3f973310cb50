//! The values of a DO loop's index. The trip count is fixed on entry.

use std::ops::Range;

use crate::failure::fail;
use crate::memory::{Int, Scalar, Var};

/// `do i = first, last`. A half-open range is what the optimiser handles best.
#[inline]
pub fn thru<I: Int>(first: I, last: I) -> Range<I> {
    first..last.successor()
}

pub struct Steps<I> {
    next: I,
    step: I,
    left: i64,
}

/// `do i = first, last, step`
#[inline]
#[track_caller]
pub fn stepping<I: Int>(first: I, last: I, step: I) -> Steps<I> {
    if step.wide() == 0 {
        fail("the step of this DO loop is zero");
    }
    let left = (last.wide() as i128 - first.wide() as i128 + step.wide() as i128)
        .clamp(-(i64::MAX as i128), i64::MAX as i128);
    Steps { next: first, step, left: left as i64 / step.wide() }
}

impl<I: Int> Iterator for Steps<I> {
    type Item = I;

    #[inline]
    fn next(&mut self) -> Option<I> {
        if self.left <= 0 {
            return None;
        }
        let current = self.next;
        self.next = I::narrow(current.wide().wrapping_add(self.step.wide()));
        self.left -= 1;
        Some(current)
    }
}

/// A loop whose index is used after it, and so is kept in its variable too.
#[inline]
#[track_caller]
pub fn counting<I: Int + Scalar<Value = I>>(
    index: &Var<I>,
    first: I,
    last: I,
    step: I,
) -> Counting<'_, I> {
    Counting { index, steps: stepping(first, last, step) }
}

pub struct Counting<'a, I> {
    index: &'a Var<I>,
    steps: Steps<I>,
}

impl<I: Int + Scalar<Value = I>> Iterator for Counting<'_, I> {
    type Item = I;

    #[inline]
    fn next(&mut self) -> Option<I> {
        self.index.set(self.steps.next);
        self.steps.next()
    }
}
