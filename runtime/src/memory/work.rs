//! Private work arrays.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::ops::{Deref, RangeInclusive};

use super::array::{Parts, dims_of};
use super::{Array, Data, Header, Int, Place, Scalar, View};
use crate::failure::fail;

/// A local array that no pointer or device refers to. It has no count, and the optimiser sees that
/// nothing else is stored where it is.
pub struct Work<T, const R: usize> {
    array: Array<T, R>,
    layout: Layout,
}

impl<T: Scalar, const R: usize> Work<T, R> {
    #[inline]
    #[track_caller]
    pub fn new<I: Int>(bounds: [RangeInclusive<I>; R]) -> Self {
        let (mut dims, mut bytes, mut axis) = (dims_of(bounds), size_of::<T>() as i64, 0);
        while axis < R {
            dims[axis].stride = bytes;
            bytes = bytes.saturating_mul(dims[axis].extent);
            axis += 1;
        }
        let Ok(layout) = Layout::from_size_align(bytes.max(16) as usize, 16) else {
            out_of_memory()
        };
        // SAFETY: the layout's size is not zero.
        let base = unsafe { alloc_zeroed(layout) };
        if base.is_null() {
            out_of_memory();
        }
        let header = Header { base, element_bytes: size_of::<T>(), info: T::INFO, ..Header::NULL };
        Self { array: Array::from_parts(Parts { header, dims }), layout }
    }

    #[inline]
    pub fn read(&self) -> View<T, R> {
        self.write()
    }

    #[inline]
    pub fn write(&self) -> View<T, R> {
        self.array.write().contiguous()
    }
}

#[cold]
#[track_caller]
fn out_of_memory() -> ! {
    fail("out of memory for an array")
}

impl<T, const R: usize> Drop for Work<T, R> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: `new` allocated it with this layout.
        unsafe { dealloc(self.array.parts().header.base, self.layout) };
    }
}

impl<T, const R: usize> Deref for Work<T, R> {
    type Target = Array<T, R>;

    #[inline(always)]
    fn deref(&self) -> &Array<T, R> {
        &self.array
    }
}

impl<T: Scalar, const R: usize> Data for Work<T, R> {
    fn place(&self) -> Place {
        self.array.place()
    }
}
