//! Allocatables and pointers.

use std::cell::Cell;
use std::ops::{Deref, RangeInclusive};
use std::rc::Rc;

use super::array::{dims_of, not_there};
use super::{Array, Data, Descriptor, Dim, Element, Int, Layout, Place, Stored, Text, TypeInfo};
use crate::failure::{fail, fail_on_variable};

/// Why ALLOCATE or DEALLOCATE failed.
#[derive(Clone, Copy)]
enum Refusal {
    Allocated,
    NoMemory,
    Unallocated,
}

thread_local! {
    /// Whether a `stat=` is waiting, and what it will get.
    static STATUS: Cell<(bool, Option<Refusal>)> = const { Cell::new((false, None)) };
}

/// Runs ALLOCATE or DEALLOCATE under `stat=`, and gives gfortran's status.
pub fn allocation_status(statement: impl FnOnce()) -> i32 {
    STATUS.set((true, None));
    statement();
    let refusal = STATUS.get().1;
    STATUS.set((false, refusal));
    match refusal {
        None => 0,
        Some(Refusal::Unallocated) => 1,
        Some(_) => 5014,
    }
}

pub(super) fn was_refused() -> bool {
    matches!(STATUS.get(), (true, Some(_)))
}

/// The bounds of an array, as in `[1..=n, 0..=m]`, or `()` for a scalar.
pub trait Extents<const R: usize> {
    fn dims(self) -> [Dim; R];
}

impl<I: Int, const R: usize> Extents<R> for [RangeInclusive<I>; R] {
    fn dims(self) -> [Dim; R] {
        dims_of(self)
    }
}

impl Extents<0> for () {
    fn dims(self) -> [Dim; 0] {
        []
    }
}

/// Sets `errmsg=` if the last `allocation_status` was not 0.
pub fn allocation_message(message: &Text) {
    match STATUS.get().1 {
        None => {}
        Some(Refusal::Unallocated) => message.store(b"Attempt to deallocate an unallocated object"),
        Some(Refusal::Allocated) => message.store(b"Attempt to allocate an allocated object"),
        Some(Refusal::NoMemory) => message.store(b"Allocation would exceed memory limit"),
    }
}

#[track_caller]
fn refuse(refusal: Refusal) {
    if STATUS.get().0 {
        return STATUS.set((true, Some(refusal)));
    }
    fail_on_variable(|name| match refusal {
        Refusal::Allocated => format!("{name} is already allocated"),
        Refusal::NoMemory => format!("out of memory for {name}"),
        Refusal::Unallocated => format!("{name} cannot be deallocated, as it is not allocated"),
    })
}

impl Descriptor {
    #[track_caller]
    fn create(&self, info: &'static TypeInfo, bytes: usize, dims: &[Dim], is_pointer: bool) {
        if !is_pointer && self.is_present() {
            return refuse(Refusal::Allocated);
        }
        let Some(place) = Place::try_new(info, bytes, dims) else {
            return refuse(Refusal::NoMemory);
        };
        if let (Some(owner), true) = (&place.owner, is_pointer) {
            owner.awaits_deallocate.set(true);
            std::mem::forget(Rc::clone(owner));
        }
        self.bind(place.listed());
    }

    fn has_extents(&self, dims: &[Dim]) -> bool {
        self.is_present()
            && self.dims.iter().zip(dims).all(|(own, dim)| own.get().extent == dim.extent)
    }

    /// Assignment that reallocates. `fixed` is the type and size that the elements must keep.
    #[track_caller]
    fn reassign(&self, source: Place, fixed: Option<(&'static TypeInfo, usize)>) {
        if source.base.is_null() {
            fail("the right side of this assignment is not allocated or associated");
        }
        let (info, bytes) = fixed.unwrap_or((source.info, source.element_bytes));
        let old = self.describe(info);
        let is_spread = source.rank < old.rank;
        if is_spread && !self.is_present() {
            not_there();
        }
        let dims = if is_spread { old.dims() } else { source.dims() };
        if self.has_extents(dims) && old.info.is(info) && old.element_bytes == bytes {
            return old.assign(&source);
        }
        if self.is_present() && old.is_room_for(&source) {
            let mut kept = old;
            kept.dims[0] = Dim { stride: bytes as i64, ..source.dims[0] };
            kept.assign(&source);
            return self.bind(kept);
        }
        let new = Place::new(info, bytes, dims).listed();
        new.assign(&source);
        self.bind(new);
        old.owner.iter().for_each(|owner| owner.empty());
    }

    fn aim(&self, mut target: Place) {
        if target.base.is_null() {
            return self.clear();
        }
        target.owner = target.allocation();
        self.bind(target);
    }

    /// Views contiguous or rank-1 data with other bounds.
    #[track_caller]
    fn remap(&self, mut target: Place, dims: &[Dim], is_checked: bool) {
        let wanted: i64 = dims.iter().map(|dim| dim.extent).product();
        if is_checked && !target.base.is_null() && wanted as usize > target.count() {
            fail(format_args!("{wanted} elements are mapped onto a target of {}", target.count()));
        }
        let mut stride =
            if target.rank == 1 { target.dims[0].stride } else { target.element_bytes as i64 };
        target.rank = dims.len();
        for (own, dim) in target.dims.iter_mut().zip(dims) {
            *own = Dim { stride, ..*dim };
            stride = stride.wrapping_mul(dim.extent);
        }
        self.aim(target);
    }
}

macro_rules! dynamic_variables {
    ($($(#[$doc:meta])* $name:ident, is_pointer: $is_pointer:literal;)*) => {$(
        $(#[$doc])*
        #[repr(transparent)]
        pub struct $name<T: ?Sized, const R: usize>(Array<T, R>);

        impl<T: Element + ?Sized, const R: usize> $name<T, R> {
            pub fn new() -> Self {
                Self(Array::default())
            }

            #[track_caller]
            pub fn allocate(&self, bounds: impl Extents<R>) {
                self.allocate_as::<T>(bounds);
            }

            /// `allocate(U :: ...)`
            #[track_caller]
            pub fn allocate_as<U: Element + ?Sized>(&self, bounds: impl Extents<R>) {
                self.create(U::INFO, U::INFO.bytes, &bounds.dims(), $is_pointer);
            }

            /// Allocates blank characters.
            #[track_caller]
            pub fn allocate_text(&self, length: impl Int, bounds: impl Extents<R>) {
                let was_there = !$is_pointer && self.is_present();
                self.create(Text::INFO, length.wide().max(0) as usize, &bounds.dims(), $is_pointer);
                if !was_there && self.is_present() {
                    self.assign(&super::text(""));
                }
            }

            /// Allocates with the dynamic type and the length of `mold`.
            #[track_caller]
            pub fn allocate_like(&self, mold: &dyn Data, bounds: impl Extents<R>) {
                let mold = mold.place();
                self.create(mold.info, mold.element_bytes, &bounds.dims(), $is_pointer);
            }
        }

        impl<T: ?Sized, const R: usize> Default for $name<T, R> {
            fn default() -> Self {
                Self(Array::default())
            }
        }

        impl<T: ?Sized, const R: usize> Deref for $name<T, R> {
            type Target = Array<T, R>;

            #[inline(always)]
            fn deref(&self) -> &Array<T, R> {
                &self.0
            }
        }

        impl<T: Element + ?Sized, const R: usize> Data for $name<T, R> {
            fn place(&self) -> Place {
                self.whole(T::INFO)
            }
        }

        // SAFETY: it is a descriptor of this rank, and a null one is all zeros.
        unsafe impl<T: ?Sized + 'static, const R: usize> Stored for $name<T, R> {
            const LAYOUT: Layout = Layout::descriptor(R, !$is_pointer);
        }
    )*};
}
dynamic_variables! {
    /// An allocatable array or, at rank 0, scalar. It is deallocated when it is dropped.
    Allocatable, is_pointer: false;
    /// A pointer to an array or, at rank 0, a scalar.
    Pointer, is_pointer: true;
}

impl<T: Element + ?Sized, const R: usize> Array<T, R> {
    /// The bounds, for an ALLOCATE with `source=` or `mold=`.
    pub fn bounds(&self) -> [RangeInclusive<i64>; R] {
        self.parts().dims.map(|dim| dim.lower..=dim.lower + dim.extent - 1)
    }
}

impl<T: Element + ?Sized, const R: usize> Allocatable<T, R> {
    pub fn is_allocated(&self) -> bool {
        self.is_present()
    }

    #[inline]
    #[track_caller]
    pub fn read(&self) -> super::View<T, R> {
        self.0.read().contiguous()
    }

    #[inline]
    #[track_caller]
    pub fn write(&self) -> super::View<T, R> {
        self.0.write().contiguous()
    }

    #[track_caller]
    pub fn deallocate(&self) {
        if self.is_present() { self.free() } else { refuse(Refusal::Unallocated) }
    }

    /// Deallocates it if it is allocated, as `intent(out)` does.
    pub fn reset(&self) {
        self.free();
    }

    /// Assignment, which takes the shape, length and dynamic type of the value.
    #[track_caller]
    pub fn reassign(&self, value: &dyn Data) {
        Descriptor::reassign(self, value.place(), None);
    }

    /// `reassign` in a structure constructor, where the value may be unallocated.
    #[track_caller]
    pub fn adopt(&self, value: &dyn Data) {
        if !value.place().base.is_null() {
            self.reassign(value);
        }
    }

    /// `reassign`, for characters of a declared length.
    #[track_caller]
    pub fn reassign_padded(&self, length: impl Int, value: &dyn Data) {
        let fixed = (Text::INFO, length.wide().max(0) as usize);
        Descriptor::reassign(self, value.place(), Some(fixed));
    }

    /// Gives it these extents, from 1, unless it has them already.
    #[track_caller]
    pub fn conform<I: Int>(&self, extents: [I; R]) {
        self.conform_from([1; R], extents);
    }

    /// `conform`, from these lower bounds.
    #[track_caller]
    pub fn conform_from(&self, lower: [impl Int; R], extents: [impl Int; R]) {
        self.conform_text(self.place().element_bytes as i64, lower, extents);
    }

    /// `conform_from`, for characters of this length.
    #[track_caller]
    pub fn conform_text(&self, length: impl Int, lower: [impl Int; R], extents: [impl Int; R]) {
        let dim =
            |d: usize| Dim { lower: lower[d].wide(), extent: extents[d].wide().max(0), stride: 0 };
        let dims: [Dim; R] = std::array::from_fn(dim);
        let bytes = length.wide().max(0) as usize;
        if !self.has_extents(&dims) || self.length() as usize != bytes {
            let info = self.place().info;
            self.free();
            self.create(info, bytes, &dims, false);
        }
    }

    /// `move_alloc(self, to)`
    pub fn move_to<U: Element + ?Sized>(&self, to: &Allocatable<U, R>) {
        let moved = self.place();
        self.clear();
        to.free();
        to.aim(moved);
    }
}

impl<T: ?Sized, const R: usize> Drop for Allocatable<T, R> {
    fn drop(&mut self) {
        self.free();
    }
}

impl<T: Element + ?Sized, const R: usize> Pointer<T, R> {
    /// A pointer to `target`.
    pub fn to(target: &dyn Data) -> Self {
        let pointer = Self::new();
        pointer.point_at(target);
        pointer
    }

    pub fn is_associated(&self) -> bool {
        self.is_present()
    }

    /// `associated(self, target)`
    pub fn is_associated_with(&self, target: &dyn Data) -> bool {
        let (own, other) = (self.place(), target.place());
        let same =
            |(a, b): (&Dim, &Dim)| a.extent == b.extent && (a.extent == 1 || a.stride == b.stride);
        let is_blank = own.info.category == super::Category::Character && own.element_bytes == 0;
        own.count() > 0
            && !is_blank
            && own.base == other.base
            && own.dims().iter().zip(other.dims()).all(same)
    }

    pub fn nullify(&self) {
        self.clear();
    }

    /// `self => target`
    pub fn point_at(&self, target: &dyn Data) {
        self.aim(target.place());
    }

    /// `self(lower:) => target`
    pub fn point_from<I: Int>(&self, lower: [I; R], target: &dyn Data) {
        let mut target = target.place();
        target.dims.iter_mut().zip(lower).for_each(|(dim, lower)| dim.lower = lower.wide());
        self.aim(target);
    }

    /// `self(lower:upper) => target`
    #[track_caller]
    pub fn remap(&self, bounds: impl Extents<R>, target: &dyn Data) {
        Descriptor::remap(self, target.place(), &bounds.dims(), true);
    }

    /// Points at an address that `loc` or C gave. As in C, nothing checks it.
    pub fn point_at_address(&self, address: i64, bounds: impl Extents<R>) {
        self.point_at_text(address, T::INFO.bytes as i64, bounds);
    }

    /// `point_at_address`, for characters of this length.
    pub fn point_at_text(&self, address: i64, length: impl Int, bounds: impl Extents<R>) {
        let target = Place::scalar(address as *mut u8, length.wide().max(0) as usize, T::INFO);
        Descriptor::remap(self, target, &bounds.dims(), false);
    }

    #[track_caller]
    pub fn deallocate(&self) {
        let place = self.place();
        match place.owner.filter(|owner| owner.start == place.base) {
            Some(owner) if owner.awaits_deallocate.replace(false) => {
                super::descriptor::release(Rc::as_ptr(&owner));
                drop(owner);
                self.free();
            }
            _ => refuse(Refusal::Unallocated),
        }
    }
}
