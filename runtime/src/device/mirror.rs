//! A device copy of a stretch of host memory.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use super::backend::Address;
use super::{device, fail};
use crate::memory::{Dim, Header, Place, TypeInfo};

pub(crate) struct Mirror {
    pub(crate) host: Range<usize>,
    address: Cell<Address>,
    /// Whether its memory is the pool's rather than another mirror's.
    pub(super) owns_memory: bool,
    pub(super) structured: Cell<u32>,
    pub(super) dynamic: Cell<u32>,
    /// The batch that last took an upload, and the host addresses that those span.
    queued: Cell<(u64, usize, usize)>,
    pub(super) links: RefCell<super::deep_copy::Links>,
}

/// Keeps every element as aligned on the device as it is on the host.
const ALIGNMENT: usize = 8;

impl Mirror {
    pub(super) fn new(host: Range<usize>, info: &TypeInfo, name: impl Fn() -> String) -> Self {
        let padding = host.start % ALIGNMENT;
        let Some(block) = device().take_memory(padding + host.len()) else {
            let (bytes, free) = (host.len(), device().backend.memory().0);
            fail(format_args!(
                "out of device memory: {} needs {bytes} bytes, and {free} are free",
                name()
            ))
        };
        let mut mirror = Self::over(host, block + padding as Address);
        mirror.owns_memory = true;
        if !device().backend.is_gpu() || device().checks.is_some() {
            // A download from the block's last owner may not have left yet.
            device().send_downloads();
            // SAFETY: the block holds the mirror.
            unsafe { device().backend.poison(mirror.address.get(), mirror.host.len()) };
        }
        device().checks.inspect(|checks| checks.created(&mirror, info, name()));
        mirror
    }

    /// A mirror in memory that something else owns.
    pub(super) fn over(host: Range<usize>, address: Address) -> Self {
        Self {
            host,
            address: Cell::new(address),
            owns_memory: false,
            structured: Cell::new(0),
            dynamic: Cell::new(0),
            queued: Cell::default(),
            links: RefCell::default(),
        }
    }

    pub(super) fn can_swap_with(&self, other: &Self) -> bool {
        let is_alike = self.host.len() == other.host.len()
            && self.host.start % ALIGNMENT == other.host.start % ALIGNMENT;
        is_alike && self.owns_memory && other.owns_memory && !std::ptr::eq(self, other)
    }

    pub(super) fn swap_with(&self, other: &Self) {
        device().send();
        device().epoch.set(device().epoch.get() + 1);
        device().checks.inspect(|checks| checks.swapped(self.address.get(), other.address.get()));
        self.address.swap(&other.address);
    }

    pub(super) fn covers(&self, range: &Range<usize>) -> bool {
        self.host.start <= range.start && range.end <= self.host.end
    }

    pub(super) fn overlaps(&self, range: &Range<usize>) -> bool {
        self.host.start < range.end && range.start < self.host.end
    }

    /// Where a host address would be on the device, even one outside the mirror.
    pub(super) fn address_of(&self, host: usize) -> Address {
        self.address.get().wrapping_add(host.wrapping_sub(self.host.start) as Address)
    }

    /// Call before queueing uploads into `range`: a batch must not write any byte twice.
    #[inline]
    pub(super) fn claim(&self, range: &Range<usize>) {
        let (batch, start, end) = self.queued.get();
        let is_same_batch = batch == device().batch();
        let (start, end) = if is_same_batch && (range.end <= start || end <= range.start) {
            (start.min(range.start), end.max(range.end))
        } else {
            if is_same_batch {
                device().send();
            }
            (range.start, range.end)
        };
        self.queued.set((batch, start, end));
    }

    /// Starts the batch if that writes to it, so that the next copy can read from it.
    #[inline]
    pub(super) fn settle(&self) {
        if self.queued.get().0 == device().batch() {
            device().send();
        }
    }

    /// Call after queueing them.
    #[inline]
    pub(super) fn note_batch(&self) {
        let (_, start, end) = self.queued.get();
        self.queued.set((device().batch(), start, end));
    }

    /// Sends the part of `place` that it holds. The host's copy must be current.
    pub(super) fn upload(&self, place: &Place) {
        let range = place.byte_range();
        self.claim(&range);
        self.for_each_run(place, |start, bytes| {
            // SAFETY: the run lies in both copies, and `claim` has made way.
            unsafe { device().upload(self.address_of(start), start as *const u8, bytes) }
        });
        self.note_batch();
        if !place.info.links.is_empty() {
            self.forget_descriptors(range);
        }
    }

    /// Fetches the part of `place` that it holds, by the next wait. Descriptors never come back,
    /// so no device address reaches the host.
    pub(super) fn download(&self, place: &Place) {
        let fetch = |start: usize, bytes: usize| {
            device().checks.inspect(|checks| checks.downloaded(self.address_of(start), bytes));
            // SAFETY: the run lies in both copies, and the caller keeps the host's until it lands.
            unsafe { device().download(start as *mut u8, self.address_of(start), bytes) }
        };
        if place.info.links.is_empty() {
            return self.for_each_run(place, fetch);
        }
        for record in place.addresses().map(|record| record as usize) {
            let end = record + place.element_bytes;
            if !self.covers(&(record..end)) {
                continue;
            }
            let gaps =
                place.info.links.iter().map(|link| (link.offset, descriptor_bytes(link.rank)));
            let mut start = record;
            for (offset, bytes) in gaps.chain([(place.element_bytes, 0)]) {
                if record + offset > start {
                    fetch(start, record + offset - start);
                }
                start = record + offset + bytes;
            }
        }
    }

    #[inline]
    fn for_each_run(&self, place: &Place, mut visit: impl FnMut(usize, usize)) {
        let mut clipped = |start: usize, bytes: usize| {
            let (start, end) = (start.max(self.host.start), (start + bytes).min(self.host.end));
            if start < end {
                visit(start, end - start);
            }
        };
        let depth = contiguous_depth(place);
        if depth == place.rank {
            return clipped(place.base as usize, place.count() * place.element_bytes);
        }
        let runs = runs(place, depth);
        runs.addresses().for_each(|start| clipped(start as usize, runs.element_bytes));
    }
}

impl Drop for Mirror {
    fn drop(&mut self) {
        let device = device();
        device.epoch.set(device.epoch.get() + 1);
        self.settle();
        if self.owns_memory {
            device.checks.inspect(|checks| checks.freed(self.address.get()));
            let padding = self.host.start % ALIGNMENT;
            device
                .return_memory(self.address.get() - padding as Address, padding + self.host.len());
        }
    }
}

pub(super) fn descriptor_bytes(rank: usize) -> usize {
    size_of::<Header>() + rank * size_of::<Dim>()
}

/// How many leading dimensions lie without gaps.
#[inline]
pub(super) fn contiguous_depth(place: &Place) -> usize {
    let mut expected = place.element_bytes as i64;
    let is_next = |dim: &&Dim| {
        let follows = dim.stride == expected || dim.extent == 1;
        expected *= dim.extent;
        follows
    };
    place.dims().iter().take_while(is_next).count()
}

/// The same bytes, with the first `depth` dimensions merged into each element.
pub(super) fn runs(place: &Place, depth: usize) -> Place {
    let merged: i64 = place.dims[..depth].iter().map(|dim| dim.extent).product();
    let mut runs = Place::scalar(place.base, place.element_bytes * merged as usize, place.info);
    runs.rank = place.rank - depth;
    runs.dims[..runs.rank].copy_from_slice(&place.dims()[depth..]);
    runs
}
