//! One block of host storage.

use std::cell::Cell;
use std::rc::Rc;

use super::TypeInfo;
use crate::device::Residence;

/// Storage that descriptors share by counting. It owns its device copies.
///
/// Whatever a pointer or a device may refer to lives in one: every array that is not a private
/// work array, each module's variables, COMMON, and each scalar whose address matters.
pub struct Allocation {
    pub(crate) start: *mut u8,
    pub(crate) bytes: usize,
    pub(crate) info: &'static TypeInfo,
    /// Live guards through which the host may read or write with no further check. Boxed scalars
    /// and module variables are pinned for life. A launch leaves pinned data valid on the host.
    pub(crate) pins: Cell<u32>,
    pub(crate) residence: Residence,
}

impl Allocation {
    /// The live allocation that holds `address`.
    pub fn containing(_address: *const u8) -> Option<Rc<Self>> {
        None
    }
}
