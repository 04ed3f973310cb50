//! The array descriptors of gfortran and of `ISO_Fortran_binding.h`.

use crate::memory::{Category, Dim, MAX_RANK, Place, TypeInfo};

/// gfortran's own, since GCC 8. Each dimension is a stride in elements and two bounds.
#[repr(C)]
pub struct Gfortran {
    base: *mut u8,
    offset: i64,
    element_bytes: usize,
    version: i32,
    rank: i8,
    category: i8,
    attribute: i16,
    span: i64,
    dims: [[i64; 3]; MAX_RANK],
}

/// `CFI_cdesc_t` as gfortran lays it out. Each dimension is a lower bound, an extent and a stride.
#[repr(C)]
pub struct Standard {
    base: *mut u8,
    element_bytes: usize,
    version: i32,
    rank: i8,
    attribute: i8,
    ty: i16,
    dims: [Dim; MAX_RANK],
}

impl Gfortran {
    /// Every stride of `place` must be a whole number of elements.
    pub fn of(place: &Place) -> Self {
        let size = place.element_bytes as i64;
        let dims = place.dims.map(|dim| [dim.stride.checked_div(size).unwrap_or(1), 1, dim.extent]);
        let category = match place.info.category {
            Category::Integer => 1,
            Category::Logical => 2,
            Category::Real => 3,
            Category::Complex => 4,
            Category::Character => 6,
            Category::Derived | Category::Procedure => 5,
        };
        let offset = -dims[..place.rank].iter().map(|[stride, ..]| stride).sum::<i64>();
        let (base, element_bytes, rank) = (place.base, place.element_bytes, place.rank as i8);
        Self {
            base,
            offset,
            element_bytes,
            version: 0,
            rank,
            category,
            attribute: 0,
            span: size,
            dims,
        }
    }

    /// # Safety
    /// `this` must be a descriptor with as many dimensions as its rank, of data of this type.
    pub unsafe fn place(this: *const Self, info: &'static TypeInfo) -> Place {
        // SAFETY: the caller's promise. No reference is made, as the later dimensions are not there.
        unsafe {
            let mut place = Place::scalar((*this).base, (*this).element_bytes, info);
            place.rank = ((*this).rank as usize).min(MAX_RANK);
            for axis in 0..place.rank {
                let [stride, lower, upper] = (*this).dims[axis];
                let stride = if stride == 0 { 1 } else { stride } * place.element_bytes as i64;
                place.dims[axis] = Dim { lower, extent: (upper - lower + 1).max(0), stride };
            }
            place
        }
    }
}

impl Standard {
    pub fn of(place: &Place) -> Self {
        let size = place.element_bytes as i16;
        let ty = match place.info.category {
            Category::Integer => 1 + (size << 8),
            Category::Logical => 2 + (size << 8),
            Category::Real => 3 + (size << 8),
            Category::Complex => 4 + (size << 7),
            Category::Character => 5 + (1 << 8),
            Category::Derived | Category::Procedure => 6,
        };
        let (base, element_bytes, rank) = (place.base, place.element_bytes, place.rank as i8);
        Self {
            base,
            element_bytes,
            version: 1,
            rank,
            attribute: 2,
            ty,
            dims: place.dims.map(|dim| Dim { lower: 0, ..dim }),
        }
    }

    /// # Safety
    /// As for [`Gfortran::place`].
    pub unsafe fn place(this: *const Self, info: &'static TypeInfo) -> Place {
        // SAFETY: the caller's promise. No reference is made, as the later dimensions are not there.
        unsafe {
            let mut place = Place::scalar((*this).base, (*this).element_bytes, info);
            place.rank = ((*this).rank as usize).min(MAX_RANK);
            (0..place.rank).for_each(|axis| place.dims[axis] = (*this).dims[axis]);
            place
        }
    }
}
