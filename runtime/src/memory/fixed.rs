//! Arrays of constant bounds inside a record.

use super::array::out_of_bounds;
use super::{Array, Data, Element, Inline, Int, Layout, Place, Scalar, Stored};

/// The type of an array member: `Fixed![f64; 0..=2, 1..=3]`.
#[macro_export]
macro_rules! Fixed {
    ($element:ty; $($lower:literal ..= $upper:literal),+) => {
        $crate::Fixed!(@nest $element, $crate::memory::fixed::One<$element>,
            { [$($lower),+].len() }; $($lower $upper;)+)
    };
    (@nest $element:ty, $inner:ty, $rank:tt; $lower:literal $upper:literal; $($rest:tt)*) => {
        $crate::Fixed!(@nest $element, $crate::memory::fixed::Axis<
            $inner, { $lower }, { $crate::memory::fixed::extent($lower, $upper) }>, $rank; $($rest)*)
    };
    (@nest $element:ty, $inner:ty, $rank:tt;) => {
        $crate::memory::fixed::FixedArray<$element, $inner, $rank>
    };
}

pub const fn extent(lower: i64, upper: i64) -> usize {
    if upper < lower { 0 } else { (upper - lower + 1) as usize }
}

/// Nested storage that spells out its bounds in its type.
pub trait Axes: 'static {
    const RANK: usize;
    /// The lower bound and the extent of the first `RANK` dimensions.
    const BOUNDS: [(i64, usize); super::MAX_RANK];
}

#[repr(transparent)]
pub struct One<T: Inline>(T::Storage);

#[repr(transparent)]
pub struct Axis<Inner, const LOWER: i64, const EXTENT: usize>([Inner; EXTENT]);

impl<T: Inline> Axes for One<T> {
    const RANK: usize = 0;
    const BOUNDS: [(i64, usize); super::MAX_RANK] = [(0, 0); super::MAX_RANK];
}

impl<Inner: Axes, const LOWER: i64, const EXTENT: usize> Axes for Axis<Inner, LOWER, EXTENT> {
    const RANK: usize = Inner::RANK + 1;
    const BOUNDS: [(i64, usize); super::MAX_RANK] = {
        let mut bounds = Inner::BOUNDS;
        bounds[Inner::RANK] = (LOWER, EXTENT);
        bounds
    };
}

/// What [`Fixed!`](crate::Fixed) names.
#[repr(transparent)]
pub struct FixedArray<T, A, const R: usize>(A, std::marker::PhantomData<T>);

type ObjectOf<T> = <<T as Inline>::Element as Element>::Object;

impl<T: Inline, A: Axes, const R: usize> FixedArray<T, A, R> {
    const ALL_BOUNDS: &'static [(i64, usize); super::MAX_RANK] = &A::BOUNDS;

    #[inline]
    #[track_caller]
    pub fn at<I: Int>(&self, index: [I; R]) -> &ObjectOf<T> {
        let (base, bytes) = (self as *const Self as *mut u8, size_of::<T::Storage>());
        let (mut offset, mut stride, mut axis) = (0, bytes, 0);
        while axis < R {
            let (lower, extent) = Self::ALL_BOUNDS[axis];
            let position = index[axis].wide() - lower;
            if position as usize >= extent {
                out_of_bounds(false, axis, position, lower, extent as i64);
            }
            offset += position as usize * stride;
            stride *= extent;
            axis += 1;
        }
        // SAFETY: subscripts within the bounds give an element of `self`.
        unsafe { &*<T::Element>::object(base.add(offset), bytes) }
    }

    /// A descriptor over the elements, for use while the record lives.
    pub fn array(&self) -> Array<T::Element, R> {
        Array::from_place(self.place())
    }

    /// Sets the default value, in array element order or from a scalar.
    pub fn hold(&self, values: &dyn Data) {
        self.array().holding(values);
    }
}

impl<T: Scalar + Inline<Element = T>, A: Axes, const R: usize> FixedArray<T, A, R> {
    #[inline]
    #[track_caller]
    pub fn get<I: Int>(&self, index: [I; R]) -> T::Value {
        self.at(index).get()
    }

    #[inline]
    #[track_caller]
    pub fn set<I: Int>(&self, index: [I; R], value: T::Value) {
        self.at(index).set(value);
    }
}

// SAFETY: it is its elements, in array element order.
unsafe impl<T: Inline, A: Axes, const R: usize> Stored for FixedArray<T, A, R> {
    const LAYOUT: Layout = Layout { bounds: Self::ALL_BOUNDS.split_at(R).0, ..T::Storage::LAYOUT };
}

impl<T: Inline, A: Axes, const R: usize> Data for FixedArray<T, A, R> {
    fn place(&self) -> Place {
        Place::inline(self as *const Self as *mut u8, &Self::LAYOUT, <T::Element>::INFO)
    }
}
