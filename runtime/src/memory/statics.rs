//! Storage that stays put: module and saved variables, boxed scalars, and COMMON.

use std::cell::LazyCell;
use std::ops::{Deref, RangeInclusive};

use super::array::dims_of;
use super::{Array, Data, Dim, Element, Int, Object, Place, Text};
use crate::failure::fail;

/// A module variable or a saved local, made on first use.
pub struct Global<T>(LazyCell<T>);

// SAFETY: a translated program has one host thread.
unsafe impl<T> Sync for Global<T> {}

impl<T> Global<T> {
    pub const fn new(make: fn() -> T) -> Self {
        Self(LazyCell::new(make))
    }
}

impl<T> Deref for Global<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Data> Data for Global<T> {
    fn place(&self) -> Place {
        T::place(self)
    }
}

/// Declares module or saved variables: `globals! { pub STEP: Var<i32> = Var::new(1); }`. One with no
/// value starts as zero, unallocated or disassociated.
#[macro_export]
macro_rules! globals {
    ($($(#[$about:meta])* $visibility:vis $name:ident: $ty:ty $(= $value:expr)?;)*) => {$(
        $(#[$about])*
        $visibility static $name: $crate::memory::Global<$ty> =
            $crate::memory::Global::new(|| $crate::globals!(@start $($value)?));
    )*};
    (@start) => { ::core::default::Default::default() };
    (@start $value:expr) => { $value };
}

/// A scalar or a record that a pointer or a device may refer to. It is always valid on the host.
pub struct Boxed<T: ?Sized>(Array<T, 0>);

impl<T: Element + ?Sized> Boxed<T> {
    pub fn new<O: Object<Element = T> + Data + ?Sized>(value: &O) -> Self {
        Self::holding(value.place().duplicate())
    }

    fn holding(place: Place) -> Self {
        let place = place.listed();
        place.owner.iter().for_each(|owner| owner.pins.set(1));
        Self(Array::from_place(place))
    }
}

/// A record with its default values.
impl<T: Element> Default for Boxed<T> {
    fn default() -> Self {
        Self::holding(Place::new(T::INFO, T::INFO.bytes, &[]))
    }
}

impl<T: super::Scalar> Boxed<T> {
    pub fn of(value: T::Value) -> Self {
        Self::new(&super::Var::<T>::new(value))
    }
}

impl<T: Element + ?Sized> Deref for Boxed<T> {
    type Target = T::Object;

    #[inline]
    fn deref(&self) -> &T::Object {
        self.0.peek_target()
    }
}

impl<T: Element + ?Sized> Data for Boxed<T> {
    fn place(&self) -> Place {
        self.0.place()
    }
}

/// A COMMON block, or the storage of equivalenced variables. It is always valid on the host.
pub struct Area(Place);

impl Area {
    pub fn new(bytes: usize) -> Self {
        let all = Dim { lower: 1, extent: bytes as i64, stride: 0 };
        let place = Place::new(i8::INFO, 1, &[all]).listed();
        place.owner.iter().for_each(|owner| owner.pins.set(1));
        Self(place)
    }

    /// A COMMON block that outside code may have too, under this linker symbol.
    pub fn shared(symbol: &std::ffi::CStr, bytes: usize) -> Self {
        // SAFETY: every unit that declares a named block gives it the same size.
        crate::bridge::find_symbol(symbol)
            .map_or_else(|| Self::new(bytes), |start| unsafe { Self::at(start, bytes) })
    }

    /// Storage that outside code owns.
    ///
    /// # Safety
    /// That many bytes must be at `start` for the rest of the run.
    pub unsafe fn at(start: *mut u8, bytes: usize) -> Self {
        let mut place = Place { rank: 1, ..Place::scalar(start, 1, i8::INFO) };
        place.dims[0] = Dim { lower: 1, extent: bytes as i64, stride: 1 };
        Self(place)
    }

    #[track_caller]
    fn view(&self, offset: usize, mut place: Place, dims: &[Dim]) -> Place {
        let mut stride = place.element_bytes as i64;
        for (own, dim) in place.dims.iter_mut().zip(dims) {
            *own = Dim { stride, ..*dim };
            stride *= dim.extent;
        }
        if offset + stride as usize > self.0.count() {
            fail("a variable reaches past the end of its COMMON block");
        }
        let base = self.0.base.wrapping_add(offset);
        Place { base, owner: self.0.owner.clone(), rank: dims.len(), ..place }
    }

    /// The scalar at a byte offset.
    #[inline]
    #[track_caller]
    pub fn scalar<T: Element>(&self, offset: usize) -> &T::Object {
        assert!(offset + T::INFO.bytes <= self.0.dims[0].extent as usize);
        // SAFETY: it lies inside the area, and any bytes are a value of a type that COMMON holds.
        unsafe { &*T::object(self.0.base.add(offset), T::INFO.bytes) }
    }

    /// The pointer whose descriptor is at a byte offset.
    pub fn pointer<T: ?Sized, const R: usize>(&self, offset: usize) -> &super::Pointer<T, R> {
        assert!(
            offset + size_of::<super::Pointer<T, R>>() <= self.0.count()
                && offset.is_multiple_of(8)
        );
        // SAFETY: it lies inside the area, starts as zeros, and every unit declares it alike.
        unsafe { &*self.0.base.add(offset).cast() }
    }

    #[track_caller]
    pub fn text(&self, offset: usize, length: usize) -> &Text {
        // SAFETY: these are the bytes of the area.
        let all = unsafe { &*Text::object(self.0.base, self.0.count()) };
        all.substring(offset as i64 + 1, (offset + length) as i64)
    }

    #[track_caller]
    pub fn array<T: Element, const R: usize>(
        &self,
        offset: usize,
        bounds: [RangeInclusive<impl Int>; R],
    ) -> Array<T, R> {
        let element = Place::scalar(self.0.base, T::INFO.bytes, T::INFO);
        Array::from_place(self.view(offset, element, &dims_of(bounds)))
    }

    #[track_caller]
    pub fn texts<const R: usize>(
        &self,
        offset: usize,
        length: usize,
        bounds: [RangeInclusive<impl Int>; R],
    ) -> Array<Text, R> {
        let element = Place::scalar(self.0.base, length, Text::INFO);
        Array::from_place(self.view(offset, element, &dims_of(bounds)))
    }
}

/// Guards DATA statements that run once.
#[derive(Default)]
pub struct FirstCall(std::sync::atomic::AtomicBool);

impl FirstCall {
    pub const fn new() -> Self {
        Self(std::sync::atomic::AtomicBool::new(false))
    }

    /// True the first time only.
    pub fn is_now(&self) -> bool {
        use std::sync::atomic::Ordering::Relaxed;
        !self.0.load(Relaxed) && !self.0.swap(true, Relaxed)
    }
}
