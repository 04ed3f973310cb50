//! A copy from one array to another, done by swapping their device buffers.

use super::kernel::Usage;
use super::operations::OUTSIDE_COPIES;
use super::residence::Datum;
use super::{Operands, here};
use crate::memory::{Data, Dim, Place};

/// Gives `part` of `target` the values that `source` has there, and leaves `source` undefined.
/// Says whether it did: the arrays must be alike, and `part` most of them.
#[track_caller]
pub fn exchange(target: &dyn Data, source: &dyn Data, part: &dyn Data) -> bool {
    here();
    swap(target.place(), source.place(), &part.place()).is_some()
}

#[track_caller]
fn swap(target: Place, source: Place, part: &Place) -> Option<()> {
    let outside = target.count().checked_sub(part.count())?;
    let kernel = &OUTSIDE_COPIES[[4, 8].iter().position(|&bytes| bytes == target.element_bytes)?];
    if target.dims() != source.dims() || !target.is_contiguous() || outside > target.count() / 4 {
        return None;
    }
    let (to, from) = (Datum::of(target)?, Datum::of(source)?);
    to.hooked().and(from.hooked())?;
    let mut operands = Operands::default();
    let own = operands.mirror(&to, Usage::Written, "the array");
    let other = operands.mirror(&from, Usage::Written, "the array");
    if own.host != to.range || other.host != from.range || !own.can_swap_with(&other) {
        return None;
    }
    let as_box = |place: &Place| {
        let mut whole = Place { rank: 3, ..place.clone() };
        whole.dims[place.rank..3].fill(Dim { lower: 1, extent: 1, stride: to.range.len() as i64 });
        whole.dims.iter_mut().for_each(|dim| dim.lower = 1);
        whole
    };
    let (old, mut inside) = (as_box(&to.place), as_box(part));
    let mut offset = part.base as i64 - old.base as i64;
    for (own, outer) in inside.dims.iter_mut().zip(old.dims()).rev() {
        (own.lower, offset) = (offset / outer.stride + 1, offset % outer.stride);
    }
    if outside > 0 {
        kernel.along_x(outside as i64).launch(&[&old, &as_box(&from.place), &inside]);
    }
    own.swap_with(&other);
    Some(())
}
