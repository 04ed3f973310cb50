//! Descriptors of any rank. What is written here is compiled once, not once for each array type.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr::{null, null_mut};
use std::rc::Rc;

use super::{Allocation, Data, Dim, Element, Header, Int, Place, Scalar, TypeInfo, value};
use crate::failure::fail;

impl Header {
    pub(super) const NULL: Self =
        Self { base: null_mut(), owner: null(), element_bytes: 0, info: null() };

    /// The header of `place`, which takes over its count.
    pub(super) fn of(place: Place) -> Self {
        let owner = place.owner.map_or(null(), Rc::into_raw);
        Self { base: place.base, owner, element_bytes: place.element_bytes, info: place.info }
    }

    /// Another count for a copy of this header.
    #[inline]
    pub(super) fn retained(self) -> Self {
        if !self.owner.is_null() {
            // SAFETY: a header's owner comes from `Rc::into_raw` and holds a count.
            unsafe { Rc::increment_strong_count(self.owner) };
        }
        self
    }
}

/// Gives up a header's count.
pub(super) fn release(owner: *const Allocation) {
    if !owner.is_null() {
        // SAFETY: a header's owner comes from `Rc::into_raw`, and the caller forgets the header.
        unsafe { Rc::decrement_strong_count(owner) };
    }
}

/// An array of any type and rank.
#[repr(C)]
pub struct Descriptor {
    pub(super) header: Cell<Header>,
    pub(super) dims: [Cell<Dim>],
}

impl Descriptor {
    /// # Safety
    /// A descriptor of this rank must be at `address` for as long as the result is used.
    #[inline(always)]
    pub(crate) unsafe fn at<'a>(address: *const u8, rank: usize) -> &'a Self {
        // SAFETY: the caller's promise. The slice's length becomes that of `dims`.
        unsafe { &*(std::ptr::slice_from_raw_parts(address, rank) as *const Self) }
    }

    /// Where the data is. `declared` is the type of data that is not there.
    #[inline]
    pub(crate) fn describe(&self, declared: &'static TypeInfo) -> Place {
        let header = self.header.get().retained();
        // SAFETY: a header's type is null or static.
        let info = unsafe { header.info.as_ref() }.unwrap_or(declared);
        let bytes = if header.info.is_null() { declared.bytes } else { header.element_bytes };
        let mut place = Place::scalar(header.base, bytes, info);
        // SAFETY: `retained` made the count that this takes over.
        place.owner = (!header.owner.is_null()).then(|| unsafe { Rc::from_raw(header.owner) });
        place.rank = self.dims.len();
        place.dims.iter_mut().zip(&self.dims).for_each(|(dim, own)| *dim = own.get());
        place
    }

    /// `describe`, for an allocatable or a pointer.
    #[inline]
    pub(crate) fn whole(&self, declared: &'static TypeInfo) -> Place {
        let mut place = self.describe(declared);
        place.descriptor = self.header.as_ptr();
        place
    }

    /// Describes `place` from now on, without giving up the old count.
    pub(super) fn overwrite(&self, place: Place) {
        self.dims.iter().zip(place.dims).for_each(|(own, dim)| own.set(dim));
        self.header.set(Header::of(place));
    }

    /// Describes `place` from now on.
    pub(crate) fn bind(&self, place: Place) {
        let old = self.header.get().owner;
        self.overwrite(place);
        release(old);
    }

    pub(super) fn clear(&self) {
        self.dims.iter().for_each(|dim| dim.set(Dim::default()));
        release(self.header.replace(Header::NULL).owner);
    }

    /// Finalises and deallocates the data, if there is any.
    pub(super) fn free(&self) {
        if self.is_present() {
            let place = self.describe(super::Unlimited::INFO);
            value::finalise(&place);
            self.clear();
            place.owner.iter().filter(|owner| Rc::strong_count(owner) > 1).for_each(|o| o.empty());
        }
    }

    /// Whether it is allocated, associated or present.
    #[inline]
    pub fn is_present(&self) -> bool {
        !self.header.get().base.is_null()
    }

    pub fn rank(&self) -> i32 {
        self.dims.len() as i32
    }

    #[inline]
    pub fn size(&self) -> i32 {
        self.size_i64() as i32
    }

    #[inline]
    pub fn size_i64(&self) -> i64 {
        self.dims.iter().map(|dim| dim.get().extent).product()
    }

    #[inline]
    #[track_caller]
    fn dim(&self, dim: i32) -> Dim {
        match self.dims.get((dim as usize).wrapping_sub(1)) {
            Some(dim) => dim.get(),
            None => fail("the dim argument is not between 1 and the array's rank"),
        }
    }

    /// `size(array, dim)`
    #[inline]
    #[track_caller]
    pub fn extent(&self, dim: i32) -> i32 {
        self.dim(dim).extent as i32
    }

    #[inline]
    #[track_caller]
    pub fn extent_i64(&self, dim: i32) -> i64 {
        self.dim(dim).extent
    }

    #[inline]
    #[track_caller]
    pub fn lbound(&self, dim: i32) -> i32 {
        self.lbound_i64(dim) as i32
    }

    #[inline]
    #[track_caller]
    pub fn lbound_i64(&self, dim: i32) -> i64 {
        let dim = self.dim(dim);
        if dim.extent == 0 { 1 } else { dim.lower }
    }

    #[inline]
    #[track_caller]
    pub fn ubound(&self, dim: i32) -> i32 {
        self.ubound_i64(dim) as i32
    }

    #[inline]
    #[track_caller]
    pub fn ubound_i64(&self, dim: i32) -> i64 {
        self.lbound_i64(dim) + self.dim(dim).extent - 1
    }

    /// `len` of its characters.
    pub fn length(&self) -> i32 {
        self.header.get().element_bytes as i32
    }

    #[inline]
    pub fn is_contiguous(&self) -> bool {
        let dims = self.dims.iter().map(Cell::get);
        super::place::is_contiguous(self.header.get().element_bytes, dims)
    }
}

/// An array of any rank: what an explicit-shape, assumed-size or assumed-rank dummy receives.
#[repr(transparent)]
pub struct Sequence<T: ?Sized> {
    element: PhantomData<*const T>,
    descriptor: Descriptor,
}

impl<T: ?Sized> Deref for Sequence<T> {
    type Target = Descriptor;

    #[inline(always)]
    fn deref(&self) -> &Descriptor {
        &self.descriptor
    }
}

impl<T: Element + ?Sized> Data for Sequence<T> {
    fn place(&self) -> Place {
        self.describe(T::INFO)
    }
}

impl<T: Element + ?Sized> Sequence<T> {
    /// Copies an array of the same shape, which may overlap this one, or spreads a scalar.
    #[track_caller]
    pub fn assign(&self, source: &dyn Data) {
        self.place().assign(&source.place());
    }

    /// `source=`, for what ALLOCATE has just made, unless that failed under `stat=`.
    #[track_caller]
    pub fn initialise_from(&self, source: &dyn Data) {
        if !super::dynamic::was_refused() {
            self.assign(source);
        }
    }

    /// `Some` if it is allocated, associated or present: the actual for an optional dummy.
    pub fn if_present(&self) -> Option<&Self> {
        self.is_present().then_some(self)
    }

    /// Whether the dynamic type is `U`: `type is`.
    pub fn is<U: Element + ?Sized>(&self) -> bool {
        self.place().info.is(U::INFO)
    }

    /// Whether the dynamic type is `U` or an extension of it: `class is`.
    pub fn extends<U: Element + ?Sized>(&self) -> bool {
        // SAFETY: a header's type is null or static.
        unsafe { self.header.get().info.as_ref() }.unwrap_or(T::INFO).is_or_extends(U::INFO)
    }

    /// `lbound(array)`, `ubound(array)` or `shape(array)`, given the inquiry for one dimension.
    pub fn each_dim<I: Int + Scalar<Value = I>>(
        &self,
        inquiry: fn(&Descriptor, i32) -> i64,
    ) -> super::Array<I, 1> {
        let values: Vec<I> = (1..=self.rank()).map(|dim| I::narrow(inquiry(self, dim))).collect();
        super::Array::of(&values)
    }
}

impl<T: Scalar> Sequence<T> {
    #[track_caller]
    pub fn fill(&self, value: T::Value) {
        self.assign(&super::Var::<T>::new(value));
    }

    /// The values, in array element order.
    #[track_caller]
    pub fn to_vec(&self) -> Vec<T::Value> {
        let place = self.place().for_reading();
        // SAFETY: each address is that of a `T` on the host.
        place.addresses().map(|address| unsafe { *address.cast::<T>() }.load()).collect()
    }
}
