//! Intrinsics that rearrange elements of any type.

use super::reductions::{Given, for_each_selected, given};
use crate::failure::fail;
use crate::memory::{Array, Category, Data, Dim, Element, Place, text};

#[track_caller]
fn read(data: &dyn Data) -> Place {
    data.place().for_reading()
}

/// Assigns elements of the type of `result`, for as long as both lists last.
fn copy(
    result: &Place,
    targets: impl Iterator<Item = *mut u8>,
    values: impl Iterator<Item = *mut u8>,
) {
    for (value, target) in values.zip(targets) {
        // SAFETY: callers give elements of `result`, and values of the same type and length.
        unsafe { result.store(target, value, result.element_bytes) };
    }
}

/// A copy with lower bounds of 1.
#[track_caller]
fn value_of(array: &Place) -> Place {
    let result = array.like(&array.extents());
    result.assign(array);
    result
}

macro_rules! typed {
    ($($name:ident $untyped:ident($($argument:ident: $ty:ty),*);)*) => {$(
        #[track_caller]
        pub fn $name<T: Element + ?Sized, const R: usize>($($argument: $ty),*) -> Array<T, R> {
            Array::from_place($untyped($($argument),*))
        }
    )*};
}
typed! {
    cshift rotated(array: &dyn Data, shift: &dyn Data, dim: Given);
    eoshift shifted(array: &dyn Data, shift: &dyn Data, boundary: Given, dim: Given);
    pack packed(array: &dyn Data, mask: &dyn Data, vector: Given);
    reshape reshaped(source: &dyn Data, shape: &dyn Data, pad: Given, order: Given);
    spread repeated(source: &dyn Data, dim: &dyn Data, ncopies: &dyn Data);
    transpose transposed(matrix: &dyn Data);
    unpack unpacked(vector: &dyn Data, mask: &dyn Data, field: &dyn Data);
}

/// Fills each lane from position `i + shift`, or where that is outside, from the boundary or round
/// the other end.
#[track_caller]
fn shift_lanes(array: Place, shift: Place, boundary: Option<Place>, dim: Given) -> Place {
    let axis = given(dim).map_or(0, |dim| array.axis(&dim, 0));
    let result = array.like(&array.extents());
    let (starts, outs) = (array.without(axis), result.without(axis));
    let (shift, boundary) =
        (shift.conformed(&starts), boundary.map(|boundary| boundary.conformed(&starts)));
    let mut boundaries = boundary.as_ref().map(Place::addresses);
    let Dim { extent, stride, .. } = array.dims[axis];
    for ((start, out), by) in starts.addresses().zip(outs.addresses()).zip(shift.integers()) {
        let boundary = boundaries.as_mut().and_then(Iterator::next);
        let value = |position: i64| match boundary {
            Some(boundary) if !(0..extent).contains(&(position + by)) => boundary,
            _ => start.wrapping_offset(((position + by).rem_euclid(extent) * stride) as isize),
        };
        copy(&result, result.lane(axis, out).addresses(), (0..extent).map(value));
    }
    result
}

#[track_caller]
fn rotated(array: &dyn Data, shift: &dyn Data, dim: Given) -> Place {
    shift_lanes(read(array), read(shift), None, dim)
}

#[track_caller]
fn shifted(array: &dyn Data, shift: &dyn Data, boundary: Given, dim: Given) -> Place {
    let (array, boundary) = (read(array), given(boundary));
    let own = array.like(&boundary.as_ref().map(Place::extents).unwrap_or_default());
    match boundary {
        Some(boundary) => own.assign(&boundary),
        None if array.info.category == Category::Character => own.assign(&text("").place()),
        None => {}
    }
    shift_lanes(array, read(shift), Some(own), dim)
}

#[track_caller]
fn packed(array: &dyn Data, mask: &dyn Data, vector: Given) -> Place {
    let (array, mut selected) = (read(array), Vec::new());
    for_each_selected(&array, Some(&read(mask).conformed(&array)), |_, address| {
        selected.push(address)
    });
    let result = given(vector)
        .map_or_else(|| array.like(&[selected.len() as i64]), |vector| value_of(&vector));
    copy(&result, result.addresses(), selected.into_iter());
    result
}

#[track_caller]
fn unpacked(vector: &dyn Data, mask: &dyn Data, field: &dyn Data) -> Place {
    let (vector, mask, mut selected) = (read(vector), read(mask), Vec::new());
    let result = vector.like(&mask.extents());
    result.assign(&field.place());
    for_each_selected(&result, Some(&mask), |_, address| selected.push(address));
    copy(&result, selected.into_iter(), vector.addresses());
    result
}

#[track_caller]
fn reshaped(source: &dyn Data, shape: &dyn Data, pad: Given, order: Given) -> Place {
    let (source, pad) = (read(source), given(pad).filter(|pad| pad.count() > 0));
    let result = source.like(&read(shape).integers());
    if pad.is_none() && source.count() < result.count() {
        fail(format_args!("`reshape` has {} elements for {}", source.count(), result.count()));
    }
    let mut permuted = result.clone();
    for (own, dim) in
        permuted.dims.iter_mut().zip(given(order).map(|order| order.integers()).unwrap_or_default())
    {
        match result.dims().get((dim as usize).wrapping_sub(1)) {
            Some(dim) => *own = *dim,
            None => fail("the order of `reshape` is not a permutation"),
        }
    }
    let padding = pad.iter().flat_map(|pad| pad.addresses().cycle());
    copy(&result, permuted.addresses(), source.addresses().chain(padding).take(result.count()));
    result
}

#[track_caller]
fn repeated(source: &dyn Data, dim: &dyn Data, ncopies: &dyn Data) -> Place {
    let mut source = read(source);
    let axis = source.axis(&read(dim), 1);
    source.dims.copy_within(axis..source.rank, axis + 1);
    source.dims[axis] = Dim { lower: 1, extent: read(ncopies).integer().max(0), stride: 0 };
    source.rank += 1;
    value_of(&source)
}

#[track_caller]
fn transposed(matrix: &dyn Data) -> Place {
    let mut matrix = read(matrix);
    matrix.dims.swap(0, 1);
    value_of(&matrix)
}

#[track_caller]
pub fn transfer<T: Element + ?Sized, const R: usize>(
    source: &dyn Data,
    mold: &dyn Data,
    size: Given,
) -> Array<T, R> {
    Array::from_place(transferred(read(source), mold.place(), size, R))
}

#[track_caller]
fn transferred(source: Place, mold: Place, size: Given, rank: usize) -> Place {
    let mut bytes = Vec::with_capacity(source.count() * source.element_bytes);
    source.for_each(|address| bytes.extend_from_slice(source.bytes_at(address)));
    let count = given(size)
        .map_or(bytes.len().div_ceil(mold.element_bytes.max(1)) as i64, |size| size.integer());
    let result = mold.like(&[count][..rank]);
    if !mold.info.links.is_empty() {
        fail("`transfer` to a type with allocatable or pointer members is not supported");
    }
    // SAFETY: the result is contiguous, and neither side is overrun.
    unsafe {
        result
            .base
            .copy_from(bytes.as_ptr(), bytes.len().min(result.count() * result.element_bytes))
    };
    result
}

/// The address of the data.
#[track_caller]
pub fn loc(x: &dyn Data) -> i64 {
    let place = x.place();
    crate::device::address_escapes(&place);
    place.base as i64
}

pub fn rank(a: &dyn Data) -> i32 {
    a.place().rank as i32
}

pub fn same_type_as(a: &dyn Data, b: &dyn Data) -> bool {
    a.place().info.is(b.place().info)
}

pub fn extends_type_of(a: &dyn Data, mold: &dyn Data) -> bool {
    let mold = mold.place().info;
    mold.is(crate::memory::Unlimited::INFO) || a.place().info.is_or_extends(mold)
}
