//! Arguments that stand for a stretch of memory, for the OpenACC and CUDA libraries.
//!
//! A device address is the host address of the data that it mirrors. So memory from `acc_malloc`
//! or `cudaMalloc` is an ordinary allocation whose home is the device.

use std::cell::RefCell;
use std::mem::ManuallyDrop;

use crate::failure::fail;
use crate::memory::{Allocation, Category, Data, Dim, Element, Place};

thread_local! {
    static ALLOCATED: ManuallyDrop<RefCell<Vec<Place>>> = ManuallyDrop::default();
}

/// The 8 bytes of a `c_ptr`, a `c_devptr` or a handle.
pub(super) fn word(data: &dyn Data) -> *mut i64 {
    let place = data.place().for_writing();
    assert_eq!(place.element_bytes, 8, "a handle or an address is needed here");
    place.base.cast()
}

pub(super) fn is_address(place: &Place) -> bool {
    let name = place.info.name.to_lowercase().replace('_', "");
    place.info.category == Category::Derived
        && place.rank == 0
        && matches!(&name[..], "cptr" | "cdevptr")
}

/// The data itself, or for a `c_ptr` or `c_devptr`, the byte that it points at.
pub(super) fn pointee(data: &dyn Data) -> Place {
    let mut place = data.place();
    if is_address(&place) {
        // SAFETY: both types hold one address.
        place = Place::scalar(unsafe { *place.for_reading().base.cast() }, 1, i8::INFO);
    }
    place.owner = place.owner.or_else(|| Allocation::containing(place.base));
    place
}

/// Rows of `width` elements, `pitch` elements apart, from the first element of `place` on.
/// `None` if they would leave its allocation.
pub(super) fn rows(place: &Place, width: i64, pitch: i64, height: i64) -> Option<Place> {
    let bytes = place.element_bytes as i64;
    let stride = if place.rank == 1 { place.dims[0].stride } else { bytes };
    let mut rows = Place { rank: 2, descriptor: std::ptr::null(), ..place.clone() };
    rows.dims[0] = Dim { lower: 1, extent: width, stride };
    rows.dims[1] = Dim { lower: 1, extent: height, stride: pitch * stride };
    let is_valid = !place.base.is_null()
        && (0..=pitch).contains(&width)
        && height >= 0
        && (place.rank < 2 || place.is_contiguous());
    let fits = |owner: &std::rc::Rc<Allocation>| {
        let range = rows.byte_range();
        range.start >= owner.start as usize && range.end <= owner.start as usize + owner.bytes
    };
    (is_valid && place.owner.as_ref().is_none_or(fits)).then_some(rows)
}

/// So many bytes from the start of `data` on, as elements where they are a whole number of those.
#[track_caller]
pub(super) fn stretch(data: &dyn Data, bytes: i64) -> Place {
    let mut place = pointee(data);
    if place.base.is_null() {
        return place;
    }
    if bytes % place.element_bytes.max(1) as i64 != 0 {
        place = Place { owner: place.owner, ..Place::scalar(place.base, 1, i8::INFO) };
    }
    let count = bytes / place.element_bytes.max(1) as i64;
    match rows(&Place { rank: 0, ..place }, count, count, 1) {
        Some(stretch) => stretch,
        None => fail(format_args!("{bytes} bytes reach past the end of the array")),
    }
}

/// The address of new device memory, or 0 when there is not enough.
#[track_caller]
pub(super) fn allocate(bytes: i64) -> i64 {
    let all = [Dim { lower: 1, extent: bytes, stride: 0 }];
    let fits = bytes > 0 && (bytes as usize) < crate::device::free_memory();
    let Some(place) = fits.then(|| Place::try_new(i8::INFO, 1, &all)).flatten() else { return 0 };
    let (address, place) = (place.base as i64, place.listed());
    crate::device::reside_undefined(&place);
    crate::device::address_is_taken(&place);
    ALLOCATED.with(|all| all.borrow_mut().push(place));
    address
}

/// Says whether `allocate` gave this memory.
pub(super) fn free(data: &dyn Data) -> bool {
    let base = pointee(data).base;
    let freed: Vec<_> =
        ALLOCATED.with(|all| all.borrow_mut().extract_if(.., |place| place.base == base).collect());
    freed.iter().flat_map(|place| &place.owner).for_each(|owner| owner.release_device_copies());
    base.is_null() || !freed.is_empty()
}
