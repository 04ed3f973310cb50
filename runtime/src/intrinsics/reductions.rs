//! Intrinsics that combine or search the elements of an array.
//!
//! The arguments are untyped, so that the loops are compiled here and not in every program.

use std::cmp::Ordering;

use super::strings::order;
use super::{Number, Ordered};
use crate::device::try_reduce;
use crate::failure::fail;
use crate::memory::{
    Array, Category, Complex32, Complex64, Data, Element, Place, Scalar, TypeInfo,
};

/// An optional argument of an intrinsic.
pub type Given<'a> = Option<&'a dyn Data>;

/// Evaluates `$body` with `$T` as the Rust type of a place's elements, among those listed.
macro_rules! with_type {
    ($place:expr, $T:ident in [$($ty:ty),*] => $body:expr) => {
        match $place.info {
            $(info if info.is(<$ty>::INFO) => {
                type $T = $ty;
                $body
            })*
            info => fail(format_args!("this intrinsic does not take data of type {}", info.name)),
        }
    };
}

#[track_caller]
pub(crate) fn given(argument: Given) -> Option<Place> {
    argument.map(|data| data.place()).filter(|place| !place.base.is_null()).map(Place::for_reading)
}

impl Place {
    /// The integer or the logical at `address`, which must be one of its elements.
    #[inline]
    pub(crate) fn integer_at(&self, address: *mut u8) -> i64 {
        // SAFETY: an element has `element_bytes` bytes.
        unsafe {
            match self.element_bytes {
                1 => address.cast::<i8>().read().into(),
                2 => address.cast::<i16>().read_unaligned().into(),
                4 => address.cast::<i32>().read_unaligned().into(),
                _ => address.cast::<i64>().read_unaligned(),
            }
        }
    }

    /// Stores a whole number, or a logical as 0 or 1, in an element of any kind.
    #[inline]
    pub(crate) fn set_integer_at(&self, address: *mut u8, value: i64) {
        if self.info.category == Category::Real {
            return self.set_real_at(address, value as f64);
        }
        // SAFETY: an element has `element_bytes` bytes, and the low ones come first.
        unsafe { address.copy_from(value.to_le_bytes().as_ptr(), self.element_bytes.min(8)) };
    }

    pub(crate) fn set_real_at(&self, address: *mut u8, value: f64) {
        // SAFETY: an element has `element_bytes` bytes.
        unsafe {
            match self.element_bytes {
                4 => address.cast::<f32>().write_unaligned(value as f32),
                _ => address.cast::<f64>().write_unaligned(value),
            }
        }
    }

    /// The value of a scalar integer or logical that is on the host.
    pub(crate) fn integer(&self) -> i64 {
        self.integer_at(self.base)
    }

    pub(crate) fn integers(&self) -> Vec<i64> {
        self.addresses().map(|address| self.integer_at(address)).collect()
    }

    /// The bytes of one of its elements.
    pub(crate) fn bytes_at(&self, address: *mut u8) -> &[u8] {
        // SAFETY: an element has `element_bytes` bytes.
        unsafe { std::slice::from_raw_parts(address, self.element_bytes) }
    }

    /// The axis that a `dim` argument names.
    #[track_caller]
    pub(super) fn axis(&self, dim: &Place, spare: usize) -> usize {
        let axis = (dim.integer() as usize).wrapping_sub(1);
        if axis >= self.rank + spare {
            fail("the dim argument is not between 1 and the array's rank");
        }
        axis
    }

    /// The array without `axis`, whose elements start the lanes along it.
    pub(super) fn without(&self, axis: usize) -> Place {
        let mut starts = self.clone();
        starts.dims.copy_within(axis + 1.., axis);
        starts.rank -= 1;
        starts
    }

    pub(super) fn lane(&self, axis: usize, start: *mut u8) -> Place {
        let mut lane = Place { rank: 1, ..Place::scalar(start, self.element_bytes, self.info) };
        lane.dims[0] = self.dims[axis];
        lane
    }

    /// A scalar or an array as an array of the shape of `model`.
    #[track_caller]
    pub(super) fn conformed(mut self, model: &Place) -> Place {
        if self.rank == 0 {
            (self.rank, self.dims) =
                (model.rank, model.dims.map(|dim| crate::memory::Dim { stride: 0, ..dim }));
        } else if self.extents() != model.extents() {
            fail(format_args!(
                "arguments of shapes {:?} and {:?} do not conform",
                self.extents(),
                model.extents()
            ));
        }
        self
    }
}

/// Visits the position and the address of each element that the mask lets through.
#[inline]
pub(super) fn for_each_selected(
    array: &Place,
    mask: Option<&Place>,
    mut visit: impl FnMut(usize, *mut u8),
) {
    let (mut position, mut flags) = (0, mask.map(|mask| (mask, mask.addresses())));
    array.for_each(|address| {
        if flags
            .as_mut()
            .is_none_or(|(mask, flags)| flags.next().is_some_and(|flag| mask.integer_at(flag) != 0))
        {
            visit(position, address);
        }
        position += 1;
    });
}

#[inline]
fn load<T: Copy>(address: *mut u8) -> T {
    // SAFETY: callers give the address of an element of type `T`.
    unsafe { address.cast::<T>().read_unaligned() }
}

#[inline]
fn store<T: Copy>(address: *mut u8, value: T) {
    // SAFETY: callers give the address of an element of type `T`.
    unsafe { address.cast::<T>().write_unaligned(value) }
}

#[inline]
fn fold<T: Copy, A: Copy>(
    array: &Place,
    mask: Option<&Place>,
    start: A,
    combine: impl Fn(A, T) -> A,
) -> A {
    let mut total = start;
    match mask {
        None => array.for_each(|address| total = combine(total, load(address))),
        Some(_) => {
            for_each_selected(array, mask, |_, address| total = combine(total, load(address)))
        }
    }
    total
}

/// The position and the address of the first, or the last, element that none beats. NaN never
/// wins unless all are NaN.
#[track_caller]
fn locate(
    array: &Place,
    mask: Option<&Place>,
    wanted: Ordering,
    back: bool,
) -> Option<(usize, *mut u8)> {
    #[inline]
    fn search<T: Copy>(
        (array, mask, wanted, back): (&Place, Option<&Place>, Ordering, bool),
        read: impl Fn(*mut u8) -> T,
        compare: impl Fn(T, T) -> Option<Ordering>,
    ) -> Option<(usize, *mut u8)> {
        let mut best: Option<(T, usize, *mut u8)> = None;
        for_each_selected(array, mask, |position, address| {
            let value = read(address);
            let wins = best.is_none_or(|(held, ..)| match compare(value, held) {
                Some(found) => found == wanted || back && found == Ordering::Equal,
                None => compare(value, value).is_some(),
            });
            if wins {
                best = Some((value, position, address));
            }
        });
        best.map(|(_, position, address)| (position, address))
    }
    let task = (array, mask, wanted, back);
    match array.info.category {
        Category::Character => {
            search(task, |address| array.bytes_at(address), |a, b| Some(order(a, b)))
        }
        Category::Integer => {
            search(task, |address| array.integer_at(address), |a, b| Some(a.cmp(&b)))
        }
        _ => {
            with_type!(array, T in [f32, f64] => search(task, load::<T>, |a, b| a.partial_cmp(&b)))
        }
    }
}

/// Combines the selected elements into the element of `result` at `out`.
#[track_caller]
fn combine(name: &str, array: &Place, mask: Option<&Place>, result: &Place, out: *mut u8) {
    let integers = |start: i64, step: fn(i64, i64) -> i64| {
        let mut total = start;
        for_each_selected(array, mask, |_, address| total = step(total, array.integer_at(address)));
        result.set_integer_at(out, total);
    };
    match (name, array.info.category) {
        ("sum", Category::Integer) => integers(0, i64::wrapping_add),
        ("product", Category::Integer) => integers(1, i64::wrapping_mul),
        ("sum", _) => with_type!(array, T in [f32, f64, Complex32, Complex64] => {
            store(out, fold(array, mask, <T as Number>::ZERO, |total, value: T| total + value));
        }),
        ("product", _) => with_type!(array, T in [f32, f64, Complex32, Complex64] => {
            store(out, fold(array, mask, <T as Number>::ONE, |total, value: T| total * value));
        }),
        ("norm2", _) => with_type!(array, T in [f32, f64] => {
            let step = |(scale, total): (T, T), value: T| match value.abs() {
                0.0 => (scale, total),
                size if size > scale => (size, 1.0 + total * (scale / size) * (scale / size)),
                size => (scale, total + (size / scale) * (size / scale)),
            };
            let (scale, total) = fold(array, mask, (1.0, 0.0), step);
            store(out, scale * total.sqrt());
        }),
        ("maxval" | "minval", category) => {
            let is_max = name == "maxval";
            match locate(
                array,
                mask,
                if is_max { Ordering::Greater } else { Ordering::Less },
                false,
            ) {
                // SAFETY: the result has the type of the array.
                Some((_, best)) => unsafe { out.copy_from(best, array.element_bytes) },
                // SAFETY: as above.
                None if category == Category::Character => unsafe {
                    out.write_bytes(if is_max { 0 } else { 255 }, array.element_bytes);
                },
                None => with_type!(array, T in [i8, i16, i32, i64, f32, f64] => {
                    store(out, if is_max { T::LOWEST } else { T::HUGE });
                }),
            }
        }
        ("count", _) => integers(0, |total, flag| total + i64::from(flag != 0)),
        ("any", _) => integers(0, |total, flag| total | i64::from(flag != 0)),
        ("all", _) => integers(1, |total, flag| total & i64::from(flag != 0)),
        ("parity", _) => integers(0, |total, flag| total ^ i64::from(flag != 0)),
        ("iall", _) => integers(-1, |total, value| total & value),
        ("iany", _) => integers(0, |total, value| total | value),
        _ => integers(0, |total, value| total ^ value),
    }
}

type Lane<'a> = &'a dyn Fn(&Place, Option<&Place>, &Place, *mut u8);

/// Makes one element of `info` from each lane along `dim`, or a scalar from the whole array.
#[track_caller]
fn along(
    array: &Place,
    dim: Option<Place>,
    mask: Given,
    info: &'static TypeInfo,
    each: Lane,
) -> Place {
    let mask = given(mask).map(|mask| mask.conformed(array));
    let bytes = if info.category == Category::Character { array.element_bytes } else { info.bytes };
    let model = Place::scalar(array.base, bytes, info);
    let Some(dim) = dim else {
        let result = model.like(&[]);
        each(array, mask.as_ref(), &result, result.base);
        return result;
    };
    let axis = array.axis(&dim, 0);
    let (starts, flags) = (array.without(axis), mask.as_ref().map(|mask| mask.without(axis)));
    let result = model.like(&starts.extents());
    let mut flags = flags.as_ref().map(Place::addresses);
    for (start, out) in starts.addresses().zip(result.addresses()) {
        let mask = mask.as_ref().zip(flags.as_mut().and_then(Iterator::next));
        let mask = mask.map(|(mask, start)| mask.lane(axis, start));
        each(&array.lane(axis, start), mask.as_ref(), &result, out);
    }
    result
}

#[track_caller]
fn reduce(name: &str, array: &dyn Data, dim: Given, mask: Given, info: &'static TypeInfo) -> Place {
    let each = |lane: &Place, mask: Option<&Place>, result: &Place, out| {
        combine(name, lane, mask, result, out)
    };
    along(&array.place().for_reading(), given(dim), mask, info, &each)
}

#[track_caller]
fn reduce_whole(name: &str, array: &dyn Data, result: Place) {
    let array = array.place();
    let is_offered = ["sum", "product", "maxval", "minval", "count", "any", "all"].contains(&name);
    // SAFETY: the result is one element that the caller lends.
    let bytes = unsafe { std::slice::from_raw_parts_mut(result.base, result.element_bytes) };
    if !(is_offered && array.count() > 0 && try_reduce(name, &array, bytes)) {
        combine(name, &array.for_reading(), None, &result, result.base);
    }
}

macro_rules! reductions {
    ($($name:ident $with:ident $($mask:ident)?;)*) => {$(
        #[track_caller]
        pub fn $name<T: Scalar>(array: &dyn Data) -> T::Value {
            let result = crate::memory::Var::<T>::default();
            reduce_whole(stringify!($name), array, result.place());
            result.get()
        }

        #[doc = concat!("`", stringify!($name), "` with its optional arguments.")]
        #[track_caller]
        pub fn $with<T: Element + ?Sized, const R: usize>(array: &dyn Data, dim: Given $(, $mask: Given)?) -> Array<T, R> {
            Array::from_place(reduce(stringify!($name), array, dim, None$(.or($mask))?, T::INFO))
        }
    )*};
}
reductions! {
    all all_with; any any_with; count count_with; parity parity_with; norm2 norm2_with;
    iall iall_with mask; iany iany_with mask; iparity iparity_with mask;
    maxval maxval_with mask; minval minval_with mask; product product_with mask; sum sum_with mask;
}

type Search<'a> = &'a dyn Fn(&Place, Option<&Place>) -> Option<usize>;

/// The subscripts, from 1, of what `search` finds in the whole array or in each lane.
#[track_caller]
fn location(
    array: &Place,
    dim: Given,
    mask: Given,
    info: &'static TypeInfo,
    search: Search,
) -> Place {
    if let Some(dim) = given(dim) {
        return along(array, Some(dim), mask, info, &|lane, mask, result, out| {
            result
                .set_integer_at(out, search(lane, mask).map_or(0, |position| position as i64 + 1));
        });
    }
    let result = Place::scalar(array.base, info.bytes, info).like(&[array.rank as i64]);
    if let Some(mut position) =
        search(array, given(mask).map(|mask| mask.conformed(array)).as_ref())
    {
        for (dim, out) in array.dims().iter().zip(result.addresses()) {
            result.set_integer_at(out, position as i64 % dim.extent + 1);
            position /= dim.extent as usize;
        }
    }
    result
}

#[track_caller]
fn extreme_location(
    array: &dyn Data,
    [dim, mask, back]: [Given; 3],
    wanted: Ordering,
    info: &'static TypeInfo,
) -> Place {
    let back = given(back).is_some_and(|back| back.integer() != 0);
    let search = |lane: &Place, mask: Option<&Place>| Some(locate(lane, mask, wanted, back)?.0);
    location(&array.place().for_reading(), dim, mask, info, &search)
}

#[track_caller]
pub fn maxloc<T: Element, const R: usize>(
    array: &dyn Data,
    dim: Given,
    mask: Given,
    back: Given,
) -> Array<T, R> {
    Array::from_place(extreme_location(array, [dim, mask, back], Ordering::Greater, T::INFO))
}

#[track_caller]
pub fn minloc<T: Element, const R: usize>(
    array: &dyn Data,
    dim: Given,
    mask: Given,
    back: Given,
) -> Array<T, R> {
    Array::from_place(extreme_location(array, [dim, mask, back], Ordering::Less, T::INFO))
}

#[track_caller]
pub fn findloc<T: Element, const R: usize>(
    array: &dyn Data,
    value: &dyn Data,
    dim: Given,
    mask: Given,
    back: Given,
) -> Array<T, R> {
    Array::from_place(value_location(array, value, [dim, mask, back], T::INFO))
}

#[track_caller]
fn value_location(
    array: &dyn Data,
    value: &dyn Data,
    [dim, mask, back]: [Given; 3],
    info: &'static TypeInfo,
) -> Place {
    let (array, value) = (array.place().for_reading(), value.place().for_reading());
    let back = given(back).is_some_and(|back| back.integer() != 0);
    let matches = |address| match (array.info.category, value.info.category) {
        (Category::Character, _) => {
            order(array.bytes_at(address), value.bytes_at(value.base)).is_eq()
        }
        (Category::Logical, _) => (array.integer_at(address) != 0) == (value.integer() != 0),
        (Category::Integer, Category::Integer) => array.integer_at(address) == value.integer(),
        _ => widest(&array, address) == widest(&value, value.base),
    };
    location(&array, dim, mask, info, &|lane, mask| {
        let mut found = None;
        for_each_selected(lane, mask, |position, address| {
            if (back || found.is_none()) && matches(address) {
                found = Some(position);
            }
        });
        found
    })
}

/// A numeric element as the widest type.
fn widest(place: &Place, address: *mut u8) -> Complex64 {
    match (place.info.category, place.element_bytes) {
        (Category::Real, 4) => f64::from(load::<f32>(address)).into(),
        (Category::Real, _) => load::<f64>(address).into(),
        (Category::Complex, 8) => super::complex64(load::<Complex32>(address)),
        (Category::Complex, _) => load(address),
        _ => (place.integer_at(address) as f64).into(),
    }
}

/// The elements in another numeric or logical type. Data of that type already is not copied.
#[track_caller]
pub(crate) fn convert(source: Place, info: &'static TypeInfo) -> Place {
    let source = source.for_reading();
    if source.info.is(info) {
        return source;
    }
    let result = Place::scalar(source.base, info.bytes, info).like(&source.extents());
    let is_whole = |info: &TypeInfo| matches!(info.category, Category::Integer | Category::Logical);
    for (from, to) in source.addresses().zip(result.addresses()) {
        match (info.category, info.bytes) {
            _ if is_whole(info) && is_whole(source.info) => {
                result.set_integer_at(to, source.integer_at(from))
            }
            (Category::Real, _) => result.set_real_at(to, widest(&source, from).re),
            (Category::Complex, 8) => store(to, super::complex32(widest(&source, from))),
            (Category::Complex, _) => store(to, widest(&source, from)),
            _ => result.set_integer_at(to, widest(&source, from).re as i64),
        }
    }
    result
}

/// `result(i, j) += a(i, k) * b(k, j)`, where each is a matrix.
#[track_caller]
fn multiply(a: &Place, b: &Place, result: &Place) {
    #[inline]
    fn loops<T: Copy>(a: &Place, b: &Place, result: &Place, step: impl Fn(T, T, T) -> T) {
        let at = |place: &Place, i: i64, j: i64| {
            place
                .base
                .wrapping_offset((i * place.dims[0].stride + j * place.dims[1].stride) as isize)
        };
        for j in 0..b.dims[1].extent {
            for k in 0..a.dims[1].extent {
                let factor = load::<T>(at(b, k, j));
                for i in 0..a.dims[0].extent {
                    store(
                        at(result, i, j),
                        step(load(at(result, i, j)), load(at(a, i, k)), factor),
                    );
                }
            }
        }
    }
    if a.dims[1].extent != b.dims[0].extent {
        fail(format_args!(
            "extents of {} and {} do not conform",
            a.dims[1].extent, b.dims[0].extent
        ));
    }
    let is_logical = result.info.category == Category::Logical;
    macro_rules! whole {
        ($T:ty) => {
            loops::<$T>(a, b, result, |total, a, b| {
                if is_logical {
                    total | <$T>::from(a != 0 && b != 0)
                } else {
                    total.wrapping_add(a.wrapping_mul(b))
                }
            })
        };
    }
    /// Smaller products are summed in order, as gfortran sums them.
    const SMALLEST_BLOCKED: i64 = 32;
    let [m, k, n] = [a.dims[0].extent, a.dims[1].extent, b.dims[1].extent];
    let bytes = result.element_bytes as i64;
    let steps = |of: &Place| [0, 1].map(|dimension| (of.dims[dimension].stride / bytes) as isize);
    let is_blocked = m.min(k).min(n) >= SMALLEST_BLOCKED
        && a.dims().iter().chain(b.dims()).all(|dim| dim.stride % bytes == 0);
    macro_rules! blocked {
        ($gemm:path) => {{
            let ([a0, a1], [b0, b1], [c0, c1]) = (steps(a), steps(b), steps(result));
            let [m, k, n] = [m, k, n].map(|extent| extent as usize);
            let (a, b, c) = (a.base.cast(), b.base.cast(), result.base.cast());
            // SAFETY: each place has these extents and strides, and the result is new.
            unsafe { $gemm(m, k, n, 1.0, a, a0, a1, b, b0, b1, 0.0, c, c0, c1) }
        }};
    }
    match (result.info.category, result.element_bytes) {
        (Category::Real, 4) if is_blocked => blocked!(matrixmultiply::sgemm),
        (Category::Real, 8) if is_blocked => blocked!(matrixmultiply::dgemm),
        (Category::Integer | Category::Logical, 1) => whole!(i8),
        (Category::Integer | Category::Logical, 2) => whole!(i16),
        (Category::Integer | Category::Logical, 4) => whole!(i32),
        (Category::Integer | Category::Logical, _) => whole!(i64),
        _ => with_type!(result, T in [f32, f64, Complex32, Complex64] => {
            loops::<T>(a, b, result, |total, a, b| total + a * b);
        }),
    }
}

#[track_caller]
fn matrix_product(a: Place, b: Place, info: &'static TypeInfo) -> Place {
    let (mut a, mut b) = (convert(a, info), convert(b, info));
    let single = crate::memory::Dim { lower: 1, extent: 1, stride: 0 };
    let (is_row, is_column) = (a.rank == 1, b.rank == 1);
    if is_row {
        (a.dims[0], a.dims[1]) = (single, a.dims[0]);
    }
    if is_column {
        b.dims[1] = single;
    }
    let result = a.like(&[a.dims[0].extent, b.dims[1].extent]);
    multiply(&a, &b, &result);
    let result = if is_column { result.without(1) } else { result };
    if is_row { result.without(0) } else { result }
}

#[track_caller]
pub fn matmul<T: Element, const R: usize>(matrix_a: &dyn Data, matrix_b: &dyn Data) -> Array<T, R> {
    Array::from_place(matrix_product(matrix_a.place(), matrix_b.place(), T::INFO))
}

#[track_caller]
pub fn dot_product<T: Scalar>(vector_a: &dyn Data, vector_b: &dyn Data) -> T::Value {
    let mut a = vector_a.place();
    if a.info.category == Category::Complex {
        a = a.duplicate();
        with_type!(a, Z in [Complex32, Complex64] => a.for_each(|z| store(z, load::<Z>(z).conj())));
    }
    Array::<T, 0>::from_place(matrix_product(a, vector_b.place(), T::INFO)).target().get()
}
