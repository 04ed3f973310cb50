//! Where the current value of an allocation is. These are all the hooks that host code calls.

use std::cell::Cell;

use crate::memory::{Allocation, Place};

#[derive(Default)]
pub struct Residence {
    host_is_stale: Cell<bool>,
    device_is_current: Cell<bool>,
}

impl Allocation {
    /// Call before the host reads any of it.
    #[inline]
    pub(crate) fn before_host_read(&self) {
        self.residence.host_is_stale.set(false);
    }

    /// Call before the host writes, or reads and writes, any of it.
    #[inline]
    pub(crate) fn before_host_write(&self) {
        self.residence.device_is_current.set(false);
    }

    /// Call first when it is dropped or deallocated.
    pub(crate) fn release_device_copies(&self) {}
}

/// Copies between arrays of one shape and type if the device has a part in it. Says whether it did.
pub(crate) fn try_assign(_target: &Place, _source: &Place) -> bool {
    false
}

/// Stores one element's bytes throughout `target` if it is on the device. Says whether it did.
pub(crate) fn try_fill(_target: &Place, _value: &[u8]) -> bool {
    false
}

/// Waits for kernels that print. Call before host output and before the program ends.
pub(crate) fn flush_output() {}

/// Reduces a whole array on the device if that is where it is current. `name` is `sum`, `product`,
/// `maxval`, `minval`, `count`, `any` or `all`. Says whether it did.
pub(crate) fn try_reduce(_name: &str, _array: &Place, _result: &mut [u8]) -> bool {
    false
}

/// Waits for the device and reports a failed kernel. Call when the program ends normally.
pub fn finish() {}
