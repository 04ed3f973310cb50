//! Array sections.

use std::ops::{RangeFrom, RangeFull, RangeInclusive, RangeToInclusive};

use super::array::{Parts, out_of_bounds};
use super::{Array, Dim, Element, Header, Int};
use crate::failure::fail;

#[derive(Clone, Copy, Debug)]
pub enum Subscript {
    Index(i64),
    Range { first: Option<i64>, last: Option<i64>, step: i64 },
}

/// The subscripts of a section: `s![i, .., 2..=n, ..=m; 2]` is `(i, :, 2:n, :m:2)`.
#[macro_export]
macro_rules! s {
    ($($subscript:expr $(; $step:expr)?),* $(,)?) => {
        [$($crate::memory::Subscript::from($subscript)$(.by($step))?),*]
    };
}

impl Subscript {
    #[inline]
    pub fn by(self, step: impl Int) -> Self {
        match self {
            Self::Range { first, last, .. } => Self::Range { first, last, step: step.wide() },
            index => index,
        }
    }
}

impl From<RangeFull> for Subscript {
    #[inline]
    fn from(_: RangeFull) -> Self {
        Self::Range { first: None, last: None, step: 1 }
    }
}

impl<I: Int> From<I> for Subscript {
    #[inline]
    fn from(index: I) -> Self {
        Self::Index(index.wide())
    }
}

impl<I: Int> From<RangeInclusive<I>> for Subscript {
    #[inline]
    fn from(range: RangeInclusive<I>) -> Self {
        Self::Range { first: Some(range.start().wide()), last: Some(range.end().wide()), step: 1 }
    }
}

impl<I: Int> From<RangeFrom<I>> for Subscript {
    #[inline]
    fn from(range: RangeFrom<I>) -> Self {
        Self::Range { first: Some(range.start.wide()), last: None, step: 1 }
    }
}

impl<I: Int> From<RangeToInclusive<I>> for Subscript {
    #[inline]
    fn from(range: RangeToInclusive<I>) -> Self {
        Self::Range { first: None, last: Some(range.end.wide()), step: 1 }
    }
}

impl<T: Element + ?Sized, const R: usize> Array<T, R> {
    /// A section of rank `S`, with lower bounds of 1.
    #[inline]
    #[track_caller]
    pub fn section<const S: usize>(&self, subscripts: [Subscript; R]) -> Array<T, S> {
        self.select(subscripts, true)
    }

    /// A section as a data clause names it. Compilers do not check these bounds, and programs
    /// rely on that, so a range is cut to the array.
    #[track_caller]
    pub fn clipped_section<const S: usize>(&self, subscripts: [Subscript; R]) -> Array<T, S> {
        self.select(subscripts, false)
    }

    #[inline]
    #[track_caller]
    fn select<const S: usize>(&self, subscripts: [Subscript; R], is_checked: bool) -> Array<T, S> {
        let Parts { header, dims: whole } = self.parts();
        let mut dims = [Dim::default(); S];
        let base = select(header.base, whole, &subscripts, &mut dims, is_checked);
        Array::from_parts(Parts { header: Header { base, ..header.retained() }, dims })
    }
}

#[track_caller]
fn select(
    base: *mut u8,
    whole: &[Dim],
    subscripts: &[Subscript],
    section: &mut [Dim],
    is_checked: bool,
) -> *mut u8 {
    if base.is_null() {
        return base;
    }
    let (mut offset, mut kept, mut outside) = (0i64, 0, None);
    for (axis, (dim, subscript)) in whole.iter().zip(subscripts).enumerate() {
        let (first, last) = match *subscript {
            Subscript::Index(index) => (index, index),
            Subscript::Range { step: 0, .. } => fail("a section has a stride of zero"),
            Subscript::Range { first, last, step } => {
                let upper = dim.lower + dim.extent - 1;
                let (mut first, mut last) = (first.unwrap_or(dim.lower), last.unwrap_or(upper));
                if !is_checked && step == 1 {
                    (first, last) = (first.max(dim.lower), last.min(upper));
                }
                let span = last - first + step;
                let extent = if step == 1 { span } else { span / step }.max(0);
                section[kept] = Dim { lower: 1, extent, stride: dim.stride * step };
                kept += 1;
                (first, first + (extent - 1) * step)
            }
        };
        for position in [last - dim.lower, first - dim.lower] {
            if position as u64 >= dim.extent as u64 {
                outside = Some((axis, position));
            }
        }
        offset = offset.wrapping_add((first - dim.lower).wrapping_mul(dim.stride));
    }
    assert_eq!(kept, section.len(), "a section has one dimension for each range");
    match outside {
        None => base.wrapping_offset(offset as isize),
        Some(_) if section.iter().any(|dim| dim.extent == 0) => base,
        Some((axis, position)) => {
            out_of_bounds(false, axis, position, whole[axis].lower, whole[axis].extent)
        }
    }
}
