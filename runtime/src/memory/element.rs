//! The types of elements, and the scalars in memory that hold them.

use std::cell::Cell;

pub use num_complex::{Complex, Complex32, Complex64};

use super::{Category, Data, Layout, Place, TypeInfo};

/// A Fortran type, as the `T` of `Array<T, R>`.
///
/// # Safety
/// `INFO` must describe `Object`, for which all zero bytes must be a value.
pub unsafe trait Element: 'static {
    /// One element in memory.
    type Object: ?Sized + Object<Element = Self>;
    const INFO: &'static TypeInfo;
    /// The size of a number or a logical. For other types it is 0, as their descriptors decide.
    const SCALAR_BYTES: usize = 0;

    fn object(address: *mut u8, element_bytes: usize) -> *const Self::Object;
}

/// A Fortran scalar in memory: a [`Var`], [`Text`](super::Text) or a record.
pub trait Object: 'static {
    type Element: ?Sized + Element;
}

/// What a record can hold inline.
///
/// # Safety
/// `LAYOUT` must describe the type, for which all zero bytes must be a value.
pub unsafe trait Stored: 'static {
    const LAYOUT: Layout;
}

/// A type whose elements have one size, so that a record can hold an array of them.
pub trait Inline: 'static {
    type Element: ?Sized + Element;
    type Storage: Stored;
}

/// A numeric or logical type, whose values are plain Rust values.
pub trait Scalar: Element<Object = Var<Self>> + Copy + Default {
    type Value: Copy;

    fn load(self) -> Self::Value;
    fn store(value: Self::Value) -> Self;
}

/// An integer of any kind, as a subscript, a bound or a count.
pub trait Int: Copy {
    fn wide(self) -> i64;
    /// Wraps, as conversions between integer kinds do.
    fn narrow(value: i64) -> Self;
    /// One more, if the kind has room.
    fn successor(self) -> Self;
}

/// A numeric or logical variable that more than one name may refer to.
#[repr(transparent)]
#[derive(Default)]
pub struct Var<T>(Cell<T>);

impl<T: Scalar> Var<T> {
    #[inline]
    pub fn new(value: T::Value) -> Self {
        Self(Cell::new(T::store(value)))
    }

    #[inline]
    pub fn get(&self) -> T::Value {
        self.0.get().load()
    }

    #[inline]
    pub fn set(&self, value: T::Value) {
        self.0.set(T::store(value));
    }
}

impl<T> Var<Complex<T>> {
    /// `z%re`
    pub fn re(&self) -> &Var<T> {
        // SAFETY: `Complex` is `repr(C)`, with the real part first.
        unsafe { &*self.0.as_ptr().cast() }
    }

    /// `z%im`
    pub fn im(&self) -> &Var<T> {
        // SAFETY: `Complex` is `repr(C)`, with the imaginary part second.
        unsafe { &*self.0.as_ptr().cast::<Var<T>>().add(1) }
    }
}

impl<T: Scalar> Object for Var<T> {
    type Element = T;
}

// SAFETY: a `Var` is its number, and zero is a number.
unsafe impl<T: Scalar> Stored for Var<T> {
    const LAYOUT: Layout = Layout::inline(T::INFO, size_of::<T>());
}

impl<T: Scalar> Data for Var<T> {
    fn place(&self) -> Place {
        Place::scalar(self.0.as_ptr().cast(), size_of::<T>(), T::INFO)
    }
}

macro_rules! elements {
    ($($ty:ty: $category:ident $name:literal),*) => {$(
        // SAFETY: the description has the type's size, and zero is a value.
        unsafe impl Element for $ty {
            type Object = Var<Self>;
            const SCALAR_BYTES: usize = size_of::<Self>();
            const INFO: &'static TypeInfo = {
                static INFO: TypeInfo =
                    TypeInfo::intrinsic($name, Category::$category, size_of::<$ty>());
                &INFO
            };

            #[inline(always)]
            fn object(address: *mut u8, _: usize) -> *const Var<Self> {
                address as *const Var<Self>
            }
        }

        impl Inline for $ty {
            type Element = Self;
            type Storage = Var<Self>;
        }

        /// A value is data that may only be read.
        impl Data for $ty {
            fn place(&self) -> Place {
                Place::scalar(self as *const Self as *mut u8, size_of::<Self>(), Self::INFO)
            }
        }
    )*};
}

macro_rules! numbers {
    ($($ty:ty: $category:ident $name:literal),*) => {$(
        elements!($ty: $category $name);

        impl Scalar for $ty {
            type Value = Self;

            #[inline(always)]
            fn load(self) -> Self {
                self
            }

            #[inline(always)]
            fn store(value: Self) -> Self {
                value
            }
        }
    )*};
}
numbers!(i8: Integer "integer(1)", i16: Integer "integer(2)", i32: Integer "integer(4)",
    i64: Integer "integer(8)", f32: Real "real(4)", f64: Real "real(8)",
    Complex32: Complex "complex(4)", Complex64: Complex "complex(8)");

macro_rules! integers_and_logicals {
    ($($integer:ty, $logical:ident $name:literal;)*) => {$(
        impl Int for $integer {
            #[inline(always)]
            fn wide(self) -> i64 {
                self as i64
            }

            #[inline(always)]
            fn narrow(value: i64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn successor(self) -> Self {
                self.saturating_add(1)
            }
        }

        #[doc = concat!("`", $name, "` in memory. Its value is a `bool`.")]
        #[repr(transparent)]
        #[derive(Clone, Copy, Debug, Default)]
        pub struct $logical($integer);

        elements!($logical: Logical $name);

        impl Scalar for $logical {
            type Value = bool;

            #[inline(always)]
            fn load(self) -> bool {
                self.0 != 0
            }

            #[inline(always)]
            fn store(value: bool) -> Self {
                Self(value as $integer)
            }
        }

        impl From<bool> for $logical {
            fn from(value: bool) -> Self {
                Self::store(value)
            }
        }
    )*};
}
integers_and_logicals! {
    i8, Logical1 "logical(1)";
    i16, Logical2 "logical(2)";
    i32, Logical "logical(4)";
    i64, Logical8 "logical(8)";
}

/// A default logical, only for reading.
impl Data for bool {
    fn place(&self) -> Place {
        if *self { &Logical(1) } else { &Logical(0) }.place()
    }
}

/// An array constructor, only for reading.
impl<T: Scalar, const N: usize> Data for [T; N] {
    fn place(&self) -> Place {
        let mut place = Place::scalar(self.as_ptr() as *mut u8, size_of::<T>(), T::INFO);
        place.rank = 1;
        place.dims[0] = super::Dim { lower: 1, extent: N as i64, stride: size_of::<T>() as i64 };
        place
    }
}

/// The declared type of `class(*)`.
pub struct Unlimited;

// SAFETY: it has no bytes.
unsafe impl Element for Unlimited {
    type Object = Self;
    const INFO: &'static TypeInfo = {
        static INFO: TypeInfo = TypeInfo::intrinsic("class(*)", Category::Derived, 0);
        &INFO
    };

    fn object(address: *mut u8, _: usize) -> *const Self {
        address as *const Self
    }
}

impl Object for Unlimited {
    type Element = Self;
}
