//! Argument association: how a dummy array sees its actual argument.

use std::ops::{Deref, RangeInclusive};

use super::array::{Parts, dims_of};
use super::{Array, Data, Descriptor, Dim, Element, Header, Int, Place, Sequence, Text, Unlimited};

/// The `*` of an assumed-size array, as an upper bound.
pub const STAR: i32 = i32::MAX;

/// An optional dummy that is not an array.
pub trait Optional<T> {
    /// Its value, which must be present.
    fn given(self) -> T;
}

impl<T> Optional<T> for Option<T> {
    #[inline]
    #[track_caller]
    fn given(self) -> T {
        match self {
            Some(value) => value,
            None => super::array::not_there(),
        }
    }
}

/// An optional dummy array, which is an array with no elements when it is absent.
pub fn optional<T: Element + ?Sized>(actual: Option<&Sequence<T>>) -> &Sequence<T> {
    #[repr(align(8))]
    struct Zeros([u8; size_of::<Header>()]);
    thread_local!(static ABSENT: std::cell::UnsafeCell<Zeros> =
        const { std::cell::UnsafeCell::new(Zeros([0; size_of::<Header>()])) });
    actual.unwrap_or_else(|| {
        // SAFETY: a null header is all zeros, and this one lives as long as the thread.
        unsafe {
            let absent = Descriptor::at(ABSENT.with(|zeros| (*zeros.get()).0.as_ptr()), 0);
            &*(absent as *const Descriptor as *const Sequence<T>)
        }
    })
}

/// The bytes of any data as elements of another type, as an implicit interface allows.
pub fn reinterpret<T: Element + ?Sized>(data: &dyn Data) -> Array<T, 1> {
    let mut place = data.place();
    let bytes = place.byte_range().end.saturating_sub(place.base as usize);
    (place.info, place.element_bytes, place.rank) = (T::INFO, T::INFO.bytes, 1);
    let extent = (bytes / T::INFO.bytes.max(1)) as i64;
    place.dims[0] = Dim { lower: 1, extent, stride: T::INFO.bytes as i64 };
    Array::from_place(place)
}

/// A list of values, with the shape of `model`. A scalar stays one.
pub(super) fn laid_out_as(mut values: Place, model: &Place) -> Place {
    if values.rank == 1 && values.count() == model.count() {
        let mut stride = values.dims[0].stride;
        values.rank = model.rank;
        for (own, dim) in values.dims.iter_mut().zip(model.dims()) {
            *own = Dim { stride, ..*dim };
            stride *= dim.extent;
        }
    }
    values
}

impl<T: Element + ?Sized, const R: usize> Array<T, R> {
    /// The rest of the array from one element on: that element as the actual for an array dummy.
    #[track_caller]
    pub fn starting_at<I: Int>(&self, index: [I; R]) -> Array<T, 1> {
        let Parts { header, dims } = self.parts();
        let (mut offset, mut end) = (0, header.element_bytes as i64);
        for (dim, index) in dims.iter().zip(index) {
            offset += (index.wide() - dim.lower) * dim.stride;
            end += ((dim.extent - 1) * dim.stride).max(0);
        }
        // Old code passes the element just past the end for an empty array.
        let is_inside = (0..end).contains(&offset) && self.size_i64() > 0;
        let stride = header.element_bytes as i64;
        let extent = if is_inside { (end - offset) / stride.max(1) } else { 0 };
        let base =
            if is_inside { header.base.wrapping_offset(offset as isize) } else { header.base };
        let header = Header { base, ..header.retained() };
        Array::from_parts(Parts { header, dims: [Dim { lower: 1, extent, stride }] })
    }
}

impl<T: Element + ?Sized> Sequence<T> {
    /// An assumed-shape dummy with these lower bounds.
    #[inline]
    pub fn rebase<I: Int, const R: usize>(&self, lower: [I; R]) -> Array<T, R> {
        let mut dims = [Dim::default(); R];
        if self.dims.len() == R {
            let mut axis = 0;
            while axis < R {
                dims[axis] = Dim { lower: lower[axis].wide(), ..self.dims[axis].get() };
                axis += 1;
            }
        }
        Array::from_parts(Parts { header: self.header.get().retained(), dims })
    }

    /// An explicit-shape or assumed-size dummy that is only read. It never reaches past the
    /// storage of the actual argument by a whole last subscript.
    #[inline]
    pub fn shape<I: Int, const R: usize>(&self, bounds: [RangeInclusive<I>; R]) -> Shaped<T, R> {
        self.shaped(bounds, false)
    }

    /// As `shape`, for a dummy that may be written.
    #[inline]
    pub fn shape_mut<I: Int, const R: usize>(
        &self,
        bounds: [RangeInclusive<I>; R],
    ) -> Shaped<T, R> {
        self.shaped(bounds, true)
    }

    #[inline]
    fn shaped<I: Int, const R: usize>(
        &self,
        bounds: [RangeInclusive<I>; R],
        is_written: bool,
    ) -> Shaped<T, R> {
        let is_open = bounds[R - 1].end().wide() == i64::from(STAR);
        let (header, room, packing) = self.storage(is_open, is_written);
        let mut dims = dims_of(bounds);
        let element_bytes =
            if T::SCALAR_BYTES > 0 { T::SCALAR_BYTES } else { header.element_bytes };
        let (mut before, mut axis) = (1, 0);
        while axis < R {
            dims[axis].stride = before * element_bytes as i64;
            if axis == R - 1 && (is_open || before * dims[axis].extent > room) {
                dims[axis].extent = if before == 0 { 0 } else { (room + before - 1) / before };
            }
            before *= dims[axis].extent;
            axis += 1;
        }
        Shaped { array: Array::from_parts(Parts { header, dims }), _packing: packing }
    }
}

impl Sequence<Text> {
    /// The same characters, cut into strings of the dummy's length.
    pub fn with_length(&self, length: impl Int) -> Shaped<Text, 1> {
        let (header, count, packing) = self.storage(true, true);
        let stride = length.wide().max(0);
        let extent = (count * header.element_bytes as i64).checked_div(stride).unwrap_or(count);
        let header = Header { element_bytes: stride as usize, ..header };
        let dims = [Dim { lower: 1, extent, stride }];
        Shaped { array: Array::from_parts(Parts { header, dims }), _packing: packing }
    }
}

impl Descriptor {
    /// A counted header for the elements in contiguous storage, and how many may be used.
    fn storage(&self, is_open: bool, is_written: bool) -> (Header, i64, Option<Box<Packing>>) {
        let header = self.header.get();
        if header.base.is_null() {
            return (header, 0, None);
        }
        let mut room = self.size_i64();
        if !self.is_contiguous() {
            let actual = self.describe(Unlimited::INFO);
            let copy = actual.duplicate().listed();
            let packing = is_written.then(|| Box::new(Packing { actual, copy: copy.clone() }));
            return (Header::of(copy), room, packing);
        }
        // SAFETY: the descriptor holds a count of its owner.
        if let (Some(owner), false) = (unsafe { header.owner.as_ref() }, is_open) {
            let left = (owner.start as usize + owner.bytes).saturating_sub(header.base as usize);
            if owner.info.links.is_empty() && header.element_bytes > 0 {
                room = room.max((left / header.element_bytes) as i64);
            }
        }
        (header.retained(), room, None)
    }
}

/// The contiguous copy of an actual argument that has gaps, which goes back when it is dropped.
struct Packing {
    actual: Place,
    copy: Place,
}

impl Drop for Packing {
    fn drop(&mut self) {
        self.actual.assign(&self.copy);
    }
}

/// An explicit-shape or assumed-size dummy.
pub struct Shaped<T: ?Sized, const R: usize> {
    array: Array<T, R>,
    _packing: Option<Box<Packing>>,
}

impl<T: Element + ?Sized, const R: usize> Shaped<T, R> {
    #[inline]
    #[track_caller]
    pub fn read(&self) -> super::View<T, R> {
        self.array.read().contiguous()
    }

    #[inline]
    #[track_caller]
    pub fn write(&self) -> super::View<T, R> {
        self.array.write().contiguous()
    }
}

impl<T: ?Sized, const R: usize> Deref for Shaped<T, R> {
    type Target = Array<T, R>;

    #[inline(always)]
    fn deref(&self) -> &Array<T, R> {
        &self.array
    }
}

impl<T: Element + ?Sized, const R: usize> Data for Shaped<T, R> {
    fn place(&self) -> Place {
        self.array.place()
    }
}
