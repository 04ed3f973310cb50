//! Fetches the bookkeeping of the next records' members into the cache. A deep copy, by hand or
//! by a launch, visits one member after another, and would else wait for memory at each.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use super::HostThread;
use crate::memory::{Allocation, Header};

/// How many records ahead a member's mirror is fetched. Its allocation goes twice as far ahead.
const AHEAD: usize = 3;

/// The array of records that held the latest member in a clause.
static RECORDS: HostThread<RefCell<Weak<Allocation>>> = HostThread(RefCell::new(Weak::new()));

#[inline]
fn touch<T>(value: *const T) {
    #[cfg(target_arch = "x86_64")]
    for line in (0..size_of::<T>() + 64).step_by(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // The counts of an `Rc` lie just before its value.
        let address = value.cast::<i8>().wrapping_sub(16).wrapping_add(line);
        // SAFETY: a prefetch of any address is harmless.
        unsafe { _mm_prefetch(address, _MM_HINT_T0) };
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = value;
}

/// # Safety
/// A descriptor must be at `descriptor`, and at every `stride` bytes on, up to `end`.
#[inline]
pub(super) unsafe fn members_after(descriptor: usize, stride: usize, end: usize) {
    let (near, far) = (descriptor + AHEAD * stride, descriptor + 2 * AHEAD * stride);
    if far + size_of::<Header>() > end {
        return;
    }
    // SAFETY: the caller's promise. A descriptor keeps its owner alive.
    unsafe {
        touch((*(far as *const Header)).owner);
        if let Some(owner) = (*(near as *const Header)).owner.as_ref() {
            owner.residence.mapped.borrow().iter().for_each(|mirror| touch(Rc::as_ptr(mirror)));
            owner.residence.managed.borrow().iter().for_each(|mirror| touch(Rc::as_ptr(mirror)));
        }
    }
}

/// For a clause on the allocatable or pointer whose descriptor this is.
#[inline]
pub(super) fn after_clause(descriptor: *const Header) {
    let address = descriptor as usize;
    let holds =
        |records: &Rc<Allocation>| address.wrapping_sub(records.start as usize) < records.bytes;
    let known = RECORDS.borrow().upgrade().filter(holds);
    let Some(records) = known.or_else(|| {
        Allocation::containing(descriptor.cast())
            .inspect(|found| _ = RECORDS.replace(Rc::downgrade(found)))
    }) else {
        return;
    };
    if !records.info.links.is_empty() {
        // SAFETY: the allocation is an array of one type, which has a descriptor at this offset.
        unsafe {
            members_after(address, records.info.bytes, records.start as usize + records.bytes)
        };
    }
}
