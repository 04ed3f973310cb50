//! Arrays of a known rank, and their elements.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::{Deref, RangeInclusive};

use super::descriptor::release;
use super::{Allocation, Data, Descriptor, Dim, Element, Header, Int, Object, Place, Scalar};
use super::{Sequence, Text};
use crate::failure::{fail, fail_on_variable};

/// A descriptor's fields.
#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct Parts<const R: usize> {
    pub header: Header,
    pub dims: [Dim; R],
}

impl<const R: usize> Parts<R> {
    // Indexing and `while` keep this quick in unoptimised builds too.
    #[inline]
    #[track_caller]
    fn address<I: Int>(&self, index: [I; R]) -> *mut u8 {
        if R == 0 && self.header.base.is_null() {
            not_there();
        }
        let (mut offset, mut axis) = (0, 0);
        while axis < R {
            let Dim { lower, extent, stride } = self.dims[axis];
            let position = index[axis].wide() - lower;
            if position as u64 >= extent as u64 {
                out_of_bounds(self.header.base as usize == 0, axis, position, lower, extent);
            }
            offset += position * stride;
            axis += 1;
        }
        // SAFETY: subscripts within the bounds give an element of the same storage.
        unsafe { self.header.base.offset(offset as isize) }
    }
}

#[cold]
#[track_caller]
pub(super) fn not_there() -> ! {
    fail_on_variable(|name| format!("{name} is not allocated, associated or present"))
}

#[cold]
#[inline(never)]
#[track_caller]
pub(super) fn out_of_bounds(
    is_missing: bool,
    axis: usize,
    position: i64,
    lower: i64,
    extent: i64,
) -> ! {
    if is_missing {
        not_there();
    }
    let (index, dim, upper) = (position.wrapping_add(lower), axis + 1, lower + extent - 1);
    fail_on_variable(|name| {
        format!("subscript {index} in dimension {dim} of {name} is outside {lower}:{upper}")
    })
}

#[inline]
pub(super) fn dims_of<I: Int, const R: usize>(bounds: [RangeInclusive<I>; R]) -> [Dim; R] {
    let mut dims = [Dim::default(); R];
    let mut axis = 0;
    while axis < R {
        let (lower, upper) = (bounds[axis].start().wide(), bounds[axis].end().wide());
        dims[axis] = Dim { lower, extent: (upper - lower + 1).max(0), stride: 0 };
        axis += 1;
    }
    dims
}

/// A descriptor of rank `R` over counted storage. Cloning it shares the elements.
///
/// Each access brings the data to the host if a device has it. A loop does that once, through
/// [`read`](Self::read) or [`write`](Self::write).
#[repr(C)]
pub struct Array<T: ?Sized, const R: usize> {
    parts: Cell<Parts<R>>,
    element: PhantomData<*const T>,
}

/// A polymorphic scalar, which knows its dynamic type.
pub type Class<T> = Array<T, 0>;

impl<T: ?Sized, const R: usize> Array<T, R> {
    /// Takes over the count in `parts`.
    #[inline(always)]
    pub(super) fn from_parts(parts: Parts<R>) -> Self {
        Self { parts: Cell::new(parts), element: PhantomData }
    }

    #[inline(always)]
    pub(super) fn parts(&self) -> &Parts<R> {
        // SAFETY: callers let go of the reference before anything rebinds the descriptor.
        unsafe { &*(self as *const Self as *const Parts<R>) }
    }

    #[inline(always)]
    pub(super) fn shared_parts(&self) -> Parts<R> {
        Parts { header: self.parts().header.retained(), dims: self.parts().dims }
    }

    #[inline(always)]
    fn owner(&self) -> Option<&Allocation> {
        let owner = self.parts().header.owner;
        // SAFETY: the descriptor holds a count of its owner.
        if owner as usize == 0 { None } else { Some(unsafe { &*owner }) }
    }

    /// The array at `place`, which must have this type and rank.
    pub(crate) fn from_place(place: Place) -> Self {
        let array = Self::default();
        array.overwrite(place);
        array
    }
}

impl<T: Element + ?Sized, const R: usize> Array<T, R> {
    /// An array of zeros or default values.
    #[track_caller]
    pub fn new<I: Int>(bounds: [RangeInclusive<I>; R]) -> Self {
        Self::from_place(Place::new(T::INFO, T::INFO.bytes, &dims_of(bounds)).listed())
    }

    /// A cheaper `new`, for an array whose elements no pointer or device will look up by address.
    #[inline]
    #[track_caller]
    pub fn work<I: Int>(bounds: [RangeInclusive<I>; R]) -> Self {
        Self::from_place(Place::new(T::INFO, T::INFO.bytes, &dims_of(bounds)))
    }

    /// The descriptor of any data of this type and rank.
    #[track_caller]
    pub fn over(data: &dyn Data) -> Self {
        let place = data.place();
        if !place.base.is_null() && place.rank != R {
            fail(format_args!("data of rank {} is used as data of rank {R}", place.rank));
        }
        Self::from_place(place)
    }

    /// A descriptor of its own for the same elements, which knows their owner.
    pub fn alias(&self) -> Self {
        let mut alias = self.clone();
        if self.is_present() && self.owner().is_none() {
            let place = self.place();
            alias = Self::from_place(Place { owner: place.allocation(), ..place });
        }
        alias
    }

    /// The values in another numeric or logical type.
    #[track_caller]
    pub fn converted<U: Element>(&self) -> Array<U, R> {
        Array::from_place(crate::intrinsics::convert(self.place(), U::INFO))
    }

    /// A copy of the elements, with the same bounds.
    #[track_caller]
    pub fn copy(&self) -> Self {
        Self::from_place(self.place().duplicate().listed())
    }

    /// Sets the initial value, in array element order or from a scalar.
    #[track_caller]
    pub fn holding(self, values: &dyn Data) -> Self {
        self.place().assign(&super::dummy::laid_out_as(values.place(), &self.place()));
        self
    }

    /// Brings the data to the host and keeps it there while the result lives.
    #[inline]
    #[track_caller]
    pub fn read(&self) -> View<T, R> {
        if let Some(owner) = self.owner() {
            owner.before_host_read();
            owner.pins.set(owner.pins.get() + 1);
        }
        View(self.clone())
    }

    /// As `read`, for data that may also be written. It is not exclusive.
    #[inline]
    #[track_caller]
    pub fn write(&self) -> View<T, R> {
        if let Some(owner) = self.owner() {
            owner.before_host_write();
            owner.pins.set(owner.pins.get() + 1);
        }
        View(self.clone())
    }

    /// An element, wherever its current value is: for its address or its descriptor members.
    #[inline]
    #[track_caller]
    pub fn peek<I: Int>(&self, index: [I; R]) -> &T::Object {
        let parts = self.parts();
        // SAFETY: the address is that of an element, which the descriptor keeps alive.
        unsafe { &*T::object(parts.address(index), parts.header.element_bytes) }
    }

    /// An element to read.
    #[inline]
    #[track_caller]
    pub fn at<I: Int>(&self, index: [I; R]) -> &T::Object {
        if let Some(owner) = self.owner() {
            owner.before_host_read();
        }
        self.peek(index)
    }

    /// An element to write.
    #[inline]
    #[track_caller]
    pub fn at_mut<I: Int>(&self, index: [I; R]) -> &T::Object {
        if let Some(owner) = self.owner() {
            owner.before_host_write();
        }
        self.peek(index)
    }

    /// The descriptor of one element, which keeps its dynamic type and its owner.
    #[track_caller]
    pub fn element<I: Int>(&self, index: [I; R]) -> Array<T, 0> {
        let base = self.parts().address(index);
        let header = Header { base, ..self.parts().header.retained() };
        Array::from_parts(Parts { header, dims: [] })
    }

    /// The same part of every element, as in `cells%mass` or `names(:)(1:3)`.
    pub fn project<U: Object + ?Sized>(
        &self,
        part: impl FnOnce(&T::Object) -> &U,
    ) -> Array<U::Element, R> {
        let mut parts = self.shared_parts();
        let header = &mut parts.header;
        if !header.base.is_null() {
            // An empty array has no element to measure the part in.
            let spare = (self.size_i64() == 0).then(|| self.place().like(&[]));
            let sample = spare.as_ref().map_or(header.base, |spare| spare.base);
            // SAFETY: the sample is an element, and `part` only takes an address inside it.
            let inner = part(unsafe { &*T::object(sample, header.element_bytes) });
            let offset = inner as *const U as *const u8 as usize - sample as usize;
            header.base = header.base.wrapping_add(offset);
            header.element_bytes = size_of_val(inner);
            header.info = <U::Element>::INFO;
        }
        Array::from_parts(parts)
    }

    /// The same data with the declared type `U`, which its dynamic type must be or extend.
    #[track_caller]
    pub fn cast<U: Element + ?Sized>(&self) -> Array<U, R> {
        if self.is_present() && !U::INFO.is(super::Unlimited::INFO) && !self.extends::<U>() {
            fail(format_args!("a {} is used as a {}", self.place().info.name, U::INFO.name));
        }
        Array::from_parts(self.shared_parts())
    }

    /// The part of polymorphic data that has its declared type.
    pub fn declared(&self) -> Self {
        let mut parts = self.shared_parts();
        (parts.header.info, parts.header.element_bytes) = (T::INFO, T::INFO.bytes);
        Self::from_parts(parts)
    }
}

impl<const R: usize> Array<Text, R> {
    /// An array of blank strings.
    #[track_caller]
    pub fn blank<I: Int>(length: impl Int, bounds: [RangeInclusive<I>; R]) -> Self {
        let place = Place::new(Text::INFO, length.wide().max(0) as usize, &dims_of(bounds));
        place.assign(&super::text("").place());
        Self::from_place(place.listed())
    }
}

impl Array<Text, 1> {
    /// Contiguous strings as one.
    #[track_caller]
    pub fn joined_text(&self) -> &Text {
        let place = self.place().for_writing();
        let count = if place.is_contiguous() { place.count() } else { 1 };
        // SAFETY: that many strings follow each other, and the descriptor keeps them alive.
        unsafe { &*Text::object(place.base, count * place.element_bytes) }
    }
}

impl<T: Scalar> Array<T, 1> {
    /// `[a, b, c]`
    pub fn of(values: &[T::Value]) -> Self {
        let array = Self::work([1..=values.len() as i64]);
        let base = array.parts().header.base.cast::<T>();
        for (index, value) in values.iter().enumerate() {
            // SAFETY: the new array has one element for each value.
            unsafe { base.add(index).write(T::store(*value)) };
        }
        array
    }
}

impl<T: Element + ?Sized> Array<T, 1> {
    /// An array constructor: the elements of the items, one after another. Characters take the
    /// length of the first item.
    #[track_caller]
    pub fn joined(items: &[&dyn Data]) -> Self {
        let length = items.first().map_or(0, |item| item.place().element_bytes);
        Self::padded(if T::INFO.is(Text::INFO) { length } else { T::INFO.bytes } as i64, items)
    }

    /// `joined`, for characters of a given length.
    #[track_caller]
    pub fn padded(length: impl Int, items: &[&dyn Data]) -> Self {
        Self::from_place(join(T::INFO, length.wide().max(0) as usize, items))
    }
}

#[track_caller]
fn join(info: &'static super::TypeInfo, element_bytes: usize, items: &[&dyn Data]) -> Place {
    let extent = items.iter().map(|item| item.place().count() as i64).sum();
    let joined = Place::new(info, element_bytes, &[Dim { lower: 1, extent, stride: 0 }]);
    let mut targets = joined.addresses();
    for item in items {
        let item = item.place().for_reading();
        for (value, target) in item.addresses().zip(&mut targets) {
            // SAFETY: both are elements of this type.
            unsafe { joined.store(target, value, item.element_bytes) };
        }
    }
    joined
}

impl<T: Scalar, const R: usize> Array<T, R> {
    #[inline]
    #[track_caller]
    pub fn get<I: Int>(&self, index: [I; R]) -> T::Value {
        self.at(index).get()
    }

    #[inline]
    #[track_caller]
    pub fn set<I: Int>(&self, index: [I; R], value: T::Value) {
        self.at_mut(index).set(value);
    }
}

impl<T: Element + ?Sized> Array<T, 0> {
    /// The scalar, to read.
    #[inline]
    #[track_caller]
    pub fn target(&self) -> &T::Object {
        self.at::<i32>([])
    }

    /// The scalar, to write.
    #[inline]
    #[track_caller]
    pub fn target_mut(&self) -> &T::Object {
        self.at_mut::<i32>([])
    }

    /// The scalar, wherever its current value is.
    #[track_caller]
    pub fn peek_target(&self) -> &T::Object {
        self.peek::<i32>([])
    }
}

/// Unallocated, disassociated or absent.
impl<T: ?Sized, const R: usize> Default for Array<T, R> {
    #[inline]
    fn default() -> Self {
        Self::from_parts(Parts { header: Header::NULL, dims: [Dim::default(); R] })
    }
}

impl<T: ?Sized, const R: usize> Clone for Array<T, R> {
    #[inline]
    fn clone(&self) -> Self {
        Self::from_parts(self.shared_parts())
    }
}

impl<T: ?Sized, const R: usize> Drop for Array<T, R> {
    #[inline]
    fn drop(&mut self) {
        release(self.parts().header.owner);
    }
}

impl<T: ?Sized, const R: usize> Deref for Array<T, R> {
    type Target = Sequence<T>;

    #[inline(always)]
    fn deref(&self) -> &Sequence<T> {
        // SAFETY: an array is a descriptor of rank `R`, and a sequence is a descriptor.
        unsafe {
            let descriptor = Descriptor::at(self as *const Self as *const u8, R);
            &*(descriptor as *const Descriptor as *const Sequence<T>)
        }
    }
}

impl<T: Element + ?Sized, const R: usize> Data for Array<T, R> {
    fn place(&self) -> Place {
        self.describe(T::INFO)
    }
}

/// An array that is pinned to the host, so that an access checks only its subscripts.
pub struct View<T: ?Sized, const R: usize>(Array<T, R>);

impl<T: Element + ?Sized, const R: usize> View<T, R> {
    #[inline]
    #[track_caller]
    pub fn at<I: Int>(&self, index: [I; R]) -> &T::Object {
        self.0.peek(index)
    }

    #[inline]
    #[track_caller]
    pub fn at_mut<I: Int>(&self, index: [I; R]) -> &T::Object {
        self.0.peek(index)
    }
}

impl<T: Element + ?Sized, const R: usize> View<T, R> {
    /// For an array that is contiguous, which makes loops over it faster.
    #[inline]
    pub fn dense(self) -> Self {
        assert!(
            R == 0
                || T::SCALAR_BYTES == 0
                || !self.is_present()
                || self.0.parts().dims[0].stride == T::SCALAR_BYTES as i64
        );
        self.contiguous()
    }

    /// Tells the optimiser that the first stride is one element, as it is in contiguous storage.
    #[inline(always)]
    pub(super) fn contiguous(mut self) -> Self {
        if R > 0 && T::SCALAR_BYTES > 0 {
            self.0.parts.get_mut().dims[0].stride = T::SCALAR_BYTES as i64;
        }
        self
    }
}

impl<T: Scalar, const R: usize> View<T, R> {
    #[inline]
    #[track_caller]
    pub fn get<I: Int>(&self, index: [I; R]) -> T::Value {
        // SAFETY: the address is that of an element.
        unsafe { *(self.0.parts().address(index) as *const T) }.load()
    }

    #[inline]
    #[track_caller]
    pub fn set<I: Int>(&self, index: [I; R], value: T::Value) {
        // SAFETY: the address is that of an element, and elements are only ever shared as cells.
        unsafe { *(self.0.parts().address(index) as *mut T) = T::store(value) };
    }
}

impl<T: ?Sized, const R: usize> Deref for View<T, R> {
    type Target = Array<T, R>;

    #[inline(always)]
    fn deref(&self) -> &Array<T, R> {
        &self.0
    }
}

impl<T: ?Sized, const R: usize> Drop for View<T, R> {
    #[inline]
    fn drop(&mut self) {
        if let Some(owner) = self.0.owner() {
            owner.pins.set(owner.pins.get() - 1);
        }
    }
}

impl<T: Element + ?Sized, const R: usize> Data for View<T, R> {
    fn place(&self) -> Place {
        self.0.place()
    }
}
