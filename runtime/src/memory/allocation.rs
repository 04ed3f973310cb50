//! One block of host storage.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::rc::{Rc, Weak};

use super::{TypeInfo, value};
use crate::device::Residence;

/// The most that the system allocator gives while still mapping zero pages lazily.
const ALIGNMENT: usize = 16;

thread_local! {
    /// The listed allocations, by start address.
    static LISTED: ManuallyDrop<RefCell<BTreeMap<usize, Weak<Allocation>>>> =
        const { ManuallyDrop::new(RefCell::new(BTreeMap::new())) };
}

/// Storage that descriptors share by counting. It owns its device copies.
///
/// Whatever a pointer or a device may refer to lives in one: every array, COMMON, and each scalar
/// or record whose address matters.
pub struct Allocation {
    pub(crate) start: *mut u8,
    pub(crate) bytes: usize,
    pub(crate) info: &'static TypeInfo,
    /// Live guards through which the host may read or write with no further check. Boxed scalars
    /// and COMMON are pinned for life. A launch leaves pinned data valid on the host.
    pub(crate) pins: Cell<u32>,
    pub(crate) residence: Residence,
    is_listed: Cell<bool>,
    /// Made by ALLOCATE of a pointer, which holds one count until DEALLOCATE.
    pub(super) awaits_deallocate: Cell<bool>,
}

impl Allocation {
    /// Zeroed storage, which `containing` does not find until it is listed.
    pub(crate) fn new(bytes: usize, info: &'static TypeInfo) -> Option<Rc<Self>> {
        // SAFETY: the layout's size is not zero.
        let start = unsafe { alloc_zeroed(Self::layout(bytes)?) };
        (!start.is_null()).then(|| {
            Rc::new(Self {
                start,
                bytes,
                info,
                pins: Cell::new(0),
                residence: Residence::default(),
                is_listed: Cell::new(false),
                awaits_deallocate: Cell::new(false),
            })
        })
    }

    fn layout(bytes: usize) -> Option<Layout> {
        Layout::from_size_align(bytes.max(ALIGNMENT), ALIGNMENT).ok()
    }

    /// Lets `containing` find it.
    pub(crate) fn list(self: &Rc<Self>) {
        if !self.is_listed.replace(true) {
            LISTED.with(|all| all.borrow_mut().insert(self.start as usize, Rc::downgrade(self)));
        }
    }

    /// The live allocation that holds `address`. Private work arrays are not found.
    pub fn containing(address: *const u8) -> Option<Rc<Self>> {
        let address = address as usize;
        let below = LISTED.with(|all| all.borrow().range(..=address).next_back()?.1.upgrade())?;
        (address - (below.start as usize) < below.bytes.max(1)).then_some(below)
    }

    /// Frees its device copies and what its elements own. The bytes stay, for dangling pointers.
    pub(super) fn empty(&self) {
        self.release_device_copies();
        if !self.info.links.is_empty() {
            for offset in (0..self.bytes).step_by(self.info.bytes) {
                // SAFETY: the storage is a whole number of values of this type.
                unsafe { value::release_links(self.start.add(offset), self.info) };
            }
        }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.empty();
        if self.is_listed.get() {
            LISTED.with(|all| all.borrow_mut().remove(&(self.start as usize)));
        }
        if let Some(layout) = Self::layout(self.bytes) {
            // SAFETY: `new` allocated it with this layout, and no descriptor counts it any more.
            unsafe { dealloc(self.start, layout) };
        }
    }
}
