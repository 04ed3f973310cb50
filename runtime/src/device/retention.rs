//! Spares the transfers whose outcome the device already holds.
//!
//! When a directive releases the mirror of a whole array, and the host's value is or is to become
//! that mirror's, it stays on as the managed mirror. A later `copyin` then moves nothing across the
//! bus unless the host has changed the array, and a `copyout` happens when the host next looks.

use std::rc::{Rc, Weak};

use super::mirror::Mirror;
use super::residence::{DEVICE_CURRENT, Datum, HOST_STALE, PRISTINE};
use super::{HostThread, device};
use crate::memory::Allocation;

/// Every allocation that has had a mirror retained.
static RETAINERS: HostThread<std::cell::RefCell<Vec<Weak<Allocation>>>> =
    HostThread(std::cell::RefCell::new(Vec::new()));

impl Datum {
    /// Its allocation, if it is all of one whose every change is seen.
    #[inline]
    fn sole_owner(&self) -> Option<&Rc<Allocation>> {
        self.hooked().filter(|_| self.is_whole && device().retains)
    }

    /// The managed mirror, for a directive to take over, unless it alone holds the host's value.
    #[inline]
    pub(super) fn take_managed(&self) -> Option<Rc<Mirror>> {
        let residence =
            &self.sole_owner().filter(|owner| !owner.residence.has(HOST_STALE))?.residence;
        let mirror = residence.managed.take()?;
        if residence.has(DEVICE_CURRENT) {
            residence.clear(DEVICE_CURRENT);
            residence.set(PRISTINE);
        }
        residence.is_retained.set(false);
        Some(mirror)
    }

    /// Whether the host's value is known to be its directive's mirror's.
    #[inline]
    pub(super) fn is_pristine(&self) -> bool {
        self.residence().has(PRISTINE)
    }

    /// Call when all of it has just been copied to or from `mirror`.
    #[inline]
    pub(super) fn note_copied(&self, mirror: &Mirror) {
        if let Some(owner) = self.sole_owner().filter(|_| mirror.owns_memory) {
            owner.residence.set(PRISTINE);
            device().epoch.set(device().epoch.get() + 1);
        }
    }

    /// Sends its value from the managed mirror, if only that has it. Says whether it did.
    #[inline]
    pub(super) fn copy_from_managed(&self, mirror: &Mirror) -> bool {
        let Some(owner) = self
            .sole_owner()
            .filter(|owner| owner.residence.has(HOST_STALE) && owner.info.links.is_empty())
        else {
            return false;
        };
        let managed = owner.managed(String::new);
        managed.settle();
        mirror.claim(&self.range);
        let (to, from) =
            (mirror.address_of(self.range.start), managed.address_of(self.range.start));
        // SAFETY: both mirrors span the allocation, and neither has another copy in this batch.
        unsafe { device().copy_across(to, from, self.range.len()) };
        mirror.note_batch();
        managed.note_batch();
        true
    }

    /// Keeps a mirror that its last directive is releasing. Says whether it did, in which case the
    /// copy out, if one is wanted, is taken care of.
    #[inline]
    pub(super) fn retain(&self, mirror: &Rc<Mirror>, copies_out: bool) -> bool {
        let Some(owner) =
            self.sole_owner().filter(|_| mirror.owns_memory && mirror.host == self.range)
        else {
            return false;
        };
        let residence = &owner.residence;
        let is_pristine = residence.has(PRISTINE);
        if !(is_pristine || copies_out && owner.info.links.is_empty()) {
            return false;
        }
        residence.managed.replace(Some(mirror.clone()));
        residence.set(DEVICE_CURRENT);
        residence.is_retained.set(true);
        if !is_pristine {
            owner.make_host_stale();
        }
        if !residence.is_a_retainer.replace(true) {
            super::residence::push_weak(&mut RETAINERS.0.borrow_mut(), owner);
        }
        true
    }
}

fn retainers() -> Vec<Rc<Allocation>> {
    RETAINERS
        .0
        .borrow()
        .iter()
        .filter_map(Weak::upgrade)
        .filter(|owner| owner.residence.is_retained.get())
        .collect()
}

pub(super) fn retained_bytes() -> usize {
    retainers().iter().map(|owner| owner.bytes).sum()
}

/// Brings retained data home and frees its memory, for when the device is full.
pub(super) fn evict() {
    for owner in retainers() {
        owner.distrust_mirror();
        owner.residence.is_retained.set(false);
        owner.residence.managed.take();
    }
}
