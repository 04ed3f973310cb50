//! Walking and copying data whose type is known only at run time.

use std::ptr::{null, null_mut};
use std::rc::Rc;

use super::{Allocation, Category, Dim, Element, MAX_RANK, Member, Place, TypeInfo};
use super::{Unlimited, value};
use crate::device::{try_assign, try_fill};
use crate::failure::fail;

impl Place {
    pub fn absent() -> Self {
        Self::scalar(null_mut(), 0, Unlimited::INFO)
    }

    #[inline]
    pub fn scalar(base: *mut u8, element_bytes: usize, info: &'static TypeInfo) -> Self {
        let dims = [Dim::default(); MAX_RANK];
        Self { base, owner: None, element_bytes, info, rank: 0, dims, descriptor: null() }
    }

    /// New contiguous storage with default values, for the bounds of `dims`. `None` when there is
    /// not enough memory.
    pub(crate) fn try_new(
        info: &'static TypeInfo,
        element_bytes: usize,
        dims: &[Dim],
    ) -> Option<Self> {
        let mut place = Self::scalar(null_mut(), element_bytes, info);
        place.rank = dims.len();
        let mut stride = element_bytes as i64;
        for (own, dim) in place.dims.iter_mut().zip(dims) {
            *own = Dim { stride, ..*dim };
            stride = stride.checked_mul(dim.extent)?;
        }
        let owner = Allocation::new(stride as usize, info)?;
        place.base = owner.start;
        place.owner = Some(owner);
        if value::has_defaults(info) {
            // SAFETY: each is a zeroed value of this type.
            place.for_each(|element| unsafe { value::initialise(element, info) });
        }
        Some(place)
    }

    #[track_caller]
    pub(crate) fn new(info: &'static TypeInfo, element_bytes: usize, dims: &[Dim]) -> Self {
        match Self::try_new(info, element_bytes, dims) {
            Some(place) => place,
            None => fail("out of memory for an array"),
        }
    }

    /// New storage for this type, with these extents and lower bounds of 1.
    #[track_caller]
    pub(crate) fn like(&self, extents: &[i64]) -> Self {
        let dim = |&extent: &i64| Dim { lower: 1, extent: extent.max(0), stride: 0 };
        Self::new(self.info, self.element_bytes, &extents.iter().map(dim).collect::<Vec<_>>())
    }

    /// A contiguous copy with the same bounds.
    #[track_caller]
    pub(crate) fn duplicate(&self) -> Self {
        let copy = Self::new(self.info, self.element_bytes, self.dims());
        copy.assign(self);
        copy
    }

    pub(crate) fn listed(self) -> Self {
        self.owner.iter().for_each(Allocation::list);
        self
    }

    #[inline]
    pub fn dims(&self) -> &[Dim] {
        &self.dims[..self.rank]
    }

    pub fn extents(&self) -> Vec<i64> {
        self.dims().iter().map(|dim| dim.extent).collect()
    }

    /// The number of elements.
    #[inline]
    pub fn count(&self) -> usize {
        if self.base.is_null() {
            return 0;
        }
        self.dims().iter().map(|dim| dim.extent as usize).product()
    }

    #[inline]
    pub fn is_contiguous(&self) -> bool {
        is_contiguous(self.element_bytes, self.dims().iter().copied())
    }

    /// The addresses from its lowest byte to just past its highest.
    #[inline]
    pub fn byte_range(&self) -> std::ops::Range<usize> {
        let base = self.base as usize;
        if self.count() == 0 {
            return base..base;
        }
        let reaches = self.dims().iter().map(|dim| (dim.extent - 1) * dim.stride);
        let (below, above) = reaches
            .fold((0, 0), |(below, above), reach| (below + reach.min(0), above + reach.max(0)));
        base - (-below) as usize..base + above as usize + self.element_bytes
    }

    /// The allocation that it lies in.
    pub fn allocation(&self) -> Option<Rc<Allocation>> {
        self.owner.clone().or_else(|| Allocation::containing(self.base))
    }

    /// Brings the data to the host, to be read.
    #[track_caller]
    pub(crate) fn for_reading(self) -> Self {
        self.prepare(false);
        self
    }

    /// Brings the data to the host, to be written.
    #[track_caller]
    pub(crate) fn for_writing(self) -> Self {
        self.prepare(true);
        self
    }

    #[track_caller]
    fn prepare(&self, is_write: bool) {
        match &self.owner {
            _ if self.base.is_null() => fail("the data is not allocated, associated or present"),
            Some(owner) if is_write => owner.before_host_write(),
            Some(owner) => owner.before_host_read(),
            None => {}
        }
    }

    /// Visits the address of each element, in array element order.
    #[inline]
    pub(crate) fn for_each(&self, mut visit: impl FnMut(*mut u8)) {
        let Dim { extent, stride, .. } = self.row();
        for row in self.rows() {
            for index in 0..extent {
                visit(row.wrapping_offset((index * stride) as isize));
            }
        }
    }

    fn row(&self) -> Dim {
        let single = Dim { lower: 1, extent: 1, stride: self.element_bytes as i64 };
        self.dims().first().copied().unwrap_or(single)
    }

    /// The address of each run along the first dimension.
    fn rows(&self) -> Addresses<'_> {
        let left = self.count().checked_div(self.row().extent as usize).unwrap_or(0);
        let dims = self.dims().get(1..).unwrap_or(&[]);
        Addresses { next: self.base, dims, position: [0; MAX_RANK], left }
    }

    /// The address of each element, in array element order.
    pub(crate) fn addresses(&self) -> Addresses<'_> {
        Addresses {
            next: self.base,
            dims: self.dims(),
            position: [0; MAX_RANK],
            left: self.count(),
        }
    }

    /// The element at `address`.
    pub(crate) fn element(&self, address: *mut u8) -> Self {
        Self { owner: self.owner.clone(), ..Self::scalar(address, self.element_bytes, self.info) }
    }

    /// Each element, in array element order.
    pub fn elements(&self) -> Vec<Self> {
        self.addresses().map(|address| self.element(address)).collect()
    }

    /// A member of this record. A descriptor member stands for its target.
    pub(crate) fn member(&self, member: &Member) -> Self {
        let address = self.base.wrapping_add(member.offset);
        let layout = &member.layout;
        let Some(info) = layout.info else {
            // SAFETY: the layout says that a descriptor of this rank is there.
            return unsafe { super::Descriptor::at(address, layout.rank) }.whole(Unlimited::INFO);
        };
        Self { owner: self.owner.clone(), ..Self::inline(address, layout, info) }
    }

    pub(super) fn inline(base: *mut u8, layout: &super::Layout, info: &'static TypeInfo) -> Self {
        let mut place = Self::scalar(base, layout.element_bytes, info);
        place.rank = layout.bounds.len();
        let mut stride = layout.element_bytes as i64;
        for (dim, &(lower, extent)) in place.dims.iter_mut().zip(layout.bounds) {
            *dim = Dim { lower, extent: extent as i64, stride };
            stride *= extent as i64;
        }
        place
    }

    /// Intrinsic assignment from an array of the same shape, which may overlap, or from a scalar.
    #[track_caller]
    pub(crate) fn assign(&self, source: &Place) {
        if self.base.is_null() || source.base.is_null() {
            fail("an array in this assignment is not allocated or associated");
        }
        if source.rank == 0 && self.rank > 0 {
            return self.fill(source);
        }
        if !self.dims().iter().map(|dim| dim.extent).eq(source.dims().iter().map(|dim| dim.extent))
        {
            if self.count() == 0 && source.count() == 0 {
                return;
            }
            let (left, right) = (self.extents(), source.extents());
            fail(format_args!("an array of shape {right:?} is assigned to one of shape {left:?}"));
        }
        let is_plain = self.info.links.is_empty() && self.element_bytes == source.element_bytes;
        if self.count() == 0 || is_plain && try_assign(self, source) {
            return;
        }
        source.prepare(false);
        self.prepare(true);
        if is_plain && self.is_contiguous() && source.is_contiguous() {
            // SAFETY: both hold this many bytes, and `copy` allows overlap.
            return unsafe { source.base.copy_to(self.base, self.count() * self.element_bytes) };
        }
        let (own, other) = (self.byte_range(), source.byte_range());
        if self.rank > 0 && own.start < other.end && other.start < own.end {
            let copy = Self::new(source.info, source.element_bytes, source.dims());
            copy.copy_elements(source);
            self.copy_elements(&copy);
        } else {
            self.copy_elements(source);
        }
    }

    #[track_caller]
    fn fill(&self, value: &Place) {
        value.prepare(false);
        if self.info.links.is_empty() && self.element_bytes == value.element_bytes {
            // SAFETY: the scalar holds one element.
            let bytes = unsafe { std::slice::from_raw_parts(value.base, value.element_bytes) };
            if self.count() == 0 || try_fill(self, bytes) {
                return;
            }
        }
        self.prepare(true);
        let is_inside = self.byte_range().contains(&(value.base as usize));
        let mut repeated = if is_inside { value.duplicate() } else { value.clone() };
        repeated.rank = self.rank;
        repeated.dims = self.dims.map(|dim| Dim { stride: 0, ..dim });
        self.copy_elements(&repeated);
    }

    /// Copies between places of one shape that are on the host and do not overlap.
    fn copy_elements(&self, source: &Place) {
        let (to, from) = (self.row(), source.row());
        let is_plain = self.info.links.is_empty() && self.element_bytes == source.element_bytes;
        for (target, value) in self.rows().zip(source.rows()) {
            // SAFETY: each row has `extent` elements at its stride.
            unsafe {
                match self.element_bytes {
                    4 if is_plain => copy_row::<4>(target, to, value, from),
                    8 if is_plain => copy_row::<8>(target, to, value, from),
                    _ => (0..to.extent).for_each(|index| {
                        let target = target.offset((index * to.stride) as isize);
                        let value = value.offset((index * from.stride) as isize);
                        self.store(target, value, source.element_bytes);
                    }),
                }
            }
        }
    }

    /// Assigns one element of this type, padding characters.
    ///
    /// # Safety
    /// `target` must be one of its elements, and `value` one of the same type of `value_bytes`.
    pub(crate) unsafe fn store(&self, target: *mut u8, value: *const u8, value_bytes: usize) {
        let shared = self.element_bytes.min(value_bytes);
        // SAFETY: the caller's promise.
        unsafe {
            if !self.info.links.is_empty() {
                return value::assign_record(target, value, self.info);
            }
            value.copy_to(target, shared);
            if self.info.category == Category::Character {
                target.add(shared).write_bytes(b' ', self.element_bytes - shared);
            }
        }
    }
}

unsafe fn copy_row<const N: usize>(target: *mut u8, to: Dim, value: *const u8, from: Dim) {
    let (target, value) = (target.cast::<[u8; N]>(), value.cast::<[u8; N]>());
    // SAFETY: the caller gives rows of `extent` elements of `N` bytes, which do not overlap.
    unsafe {
        if to.stride == N as i64 && from.stride == 0 {
            return std::slice::from_raw_parts_mut(target, to.extent as usize).fill(*value);
        }
        for index in 0..to.extent {
            *target.byte_offset((index * to.stride) as isize) =
                *value.byte_offset((index * from.stride) as isize);
        }
    }
}

#[inline]
pub(super) fn is_contiguous(element_bytes: usize, dims: impl Iterator<Item = Dim>) -> bool {
    let (mut expected, mut has_gap) = (element_bytes as i64, false);
    for dim in dims {
        has_gap |= dim.extent > 1 && dim.stride != expected;
        expected = expected.wrapping_mul(dim.extent);
    }
    !has_gap || expected == 0
}

#[derive(Clone)]
pub(crate) struct Addresses<'a> {
    next: *mut u8,
    dims: &'a [Dim],
    position: [i64; MAX_RANK],
    left: usize,
}

impl Iterator for Addresses<'_> {
    type Item = *mut u8;

    #[inline]
    fn next(&mut self) -> Option<*mut u8> {
        self.left = self.left.checked_sub(1)?;
        let current = self.next;
        for (dim, position) in self.dims.iter().zip(&mut self.position) {
            *position += 1;
            self.next = self.next.wrapping_offset(dim.stride as isize);
            if *position < dim.extent {
                break;
            }
            *position = 0;
            self.next = self.next.wrapping_offset(-(dim.extent * dim.stride) as isize);
        }
        Some(current)
    }
}
