//! Where the current value of an allocation is, and the hooks that host code calls.
//!
//! Mirrors that directives make behave as OpenACC says. Any other data that a kernel uses gets one
//! *managed* mirror of its whole allocation, which stays current until the host touches the data.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::{Rc, Weak};

use super::kernel::Usage;
use super::mirror::Mirror;
use super::{checks, device, here};
use crate::memory::{Allocation, Dim, Place};

/// The managed mirror is newer than the host.
pub(super) const HOST_STALE: u8 = 1;
/// A download has not landed yet.
const ARRIVING: u8 = 2;
/// Inside `host_data`, the host's array stands for a mirror.
const STAGED: u8 = 4;
/// The checks want to hear of host reads.
const SUSPECT: u8 = 8;
/// The managed mirror is current.
pub(super) const DEVICE_CURRENT: u8 = 16;
/// It holds descriptors whose device copies are taken to be current.
const WATCHED: u8 = 32;
/// A directive's mirror of all of it has the host's value.
pub(super) const PRISTINE: u8 = 64;

/// Stale allocations up to this size all come home when the host reads one.
const SMALL: usize = 16 << 10;

#[derive(Default)]
pub struct Residence {
    state: Cell<u8>,
    /// CUDA Fortran device data, which assignments and reductions leave on the device.
    pub(super) prefers_device: Cell<bool>,
    is_page_locked: Cell<bool>,
    pub(super) has_escaped: Cell<bool>,
    pub(super) is_addressed: Cell<bool>,
    /// Made by directives. The most recently named is last.
    pub(super) mapped: RefCell<smallvec::SmallVec<[Rc<Mirror>; 1]>>,
    pub(super) managed: RefCell<Option<Rc<Mirror>>>,
    /// Whether the managed mirror is only left over from a directive, and may be evicted.
    pub(super) is_retained: Cell<bool>,
    pub(super) is_a_retainer: Cell<bool>,
}

/// One variable of a `host_data` region.
struct Staged {
    place: Place,
    mirror: Rc<Mirror>,
    /// The host's own value, while the device's takes its place.
    saved: Option<Place>,
    is_written: bool,
}

/// Thread-locals that outlive the program's variables.
pub(super) type Lasting<T> = std::mem::ManuallyDrop<RefCell<T>>;

thread_local! {
    static SMALL_AND_STALE: Lasting<Vec<Weak<Allocation>>> = Lasting::default();
    static STAGING: Lasting<Vec<Staged>> = Lasting::default();
    /// Holds the mirrors of data in no allocation, such as a constant given as an argument.
    static UNOWNED: &'static Residence = Box::leak(Box::default());
}

impl Residence {
    #[inline]
    pub(super) fn has(&self, flags: u8) -> bool {
        self.state.get() & flags != 0
    }

    #[inline]
    pub(super) fn set(&self, flags: u8) {
        self.state.set(self.state.get() | flags);
    }

    #[inline]
    pub(super) fn clear(&self, flags: u8) {
        self.state.set(self.state.get() & !flags);
    }

    /// Whether the device may have a part in host code's array operations.
    #[inline]
    pub(super) fn is_managed(&self) -> bool {
        self.has(DEVICE_CURRENT) || self.prefers_device.get()
    }

    pub(super) fn arrived(&self) {
        self.clear(ARRIVING);
    }

    pub(super) fn watch(&self) {
        self.set(WATCHED);
    }

    pub(super) fn suspect(&self) {
        self.set(SUSPECT);
    }

    /// The directive's mirror that covers `range`, or else one that overlaps it.
    #[inline]
    pub(super) fn find(&self, range: &Range<usize>) -> Option<Rc<Mirror>> {
        let mapped = self.mapped.borrow();
        let covering = mapped.iter().rfind(|mirror| mirror.covers(range));
        covering.or_else(|| mapped.iter().rfind(|mirror| mirror.overlaps(range))).cloned()
    }
}

/// Some data, with the allocation that holds it.
#[derive(Clone)]
pub(crate) struct Datum {
    pub(crate) place: Place,
    pub(crate) range: Range<usize>,
    /// Whether it is every byte of its allocation.
    pub(super) is_whole: bool,
}

impl Datum {
    /// `None` when it has no bytes.
    #[inline]
    pub(crate) fn of(place: Place) -> Option<Self> {
        let mut datum = Self::unmeasured(place);
        datum.measure().then_some(datum)
    }

    #[inline(always)]
    pub(super) fn unmeasured(place: Place) -> Self {
        Self { place, range: 0..0, is_whole: false }
    }

    /// Finds its bytes and their allocation, in place. Says whether it has any.
    #[inline]
    pub(super) fn measure(&mut self) -> bool {
        self.range = self.place.byte_range();
        if self.range.is_empty() {
            return false;
        }
        if self.place.owner.is_none() {
            self.place.owner = Allocation::containing(self.place.base);
        }
        if let Some(owner) = &self.place.owner {
            // An assumed-size array is rounded up to a whole last subscript.
            self.range.end = self.range.end.min(owner.start as usize + owner.bytes);
            self.is_whole = owner.bytes == self.range.len() && self.place.is_contiguous();
        }
        true
    }

    #[inline]
    pub(super) fn residence(&self) -> &Residence {
        self.place.owner.as_ref().map_or_else(|| UNOWNED.with(|all| *all), |owner| &owner.residence)
    }

    /// Its allocation, if every host access to that goes through a hook.
    #[inline]
    pub(super) fn hooked(&self) -> Option<&Rc<Allocation>> {
        self.place.owner.as_ref().filter(|owner| owner.pins.get() == 0)
    }

    pub(super) fn is_newer_on_device(&self) -> bool {
        self.residence().has(HOST_STALE)
    }

    pub(super) fn is_current_on_device(&self) -> bool {
        self.hooked().is_some() && self.residence().has(DEVICE_CURRENT)
    }

    /// Whether kernels have used it with no directive, as in a program for managed memory.
    pub(super) fn is_managed(&self) -> bool {
        self.residence().managed.borrow().is_some() && !self.residence().is_retained.get()
    }

    pub(super) fn prefers_device(&self) -> bool {
        self.hooked().is_some() && self.residence().prefers_device.get()
    }

    /// Sends the host's value to a mirror.
    #[inline]
    pub(super) fn upload_to(&self, mirror: &Mirror) {
        if self.is_pristine() {
            return;
        }
        if !self.copy_from_managed(mirror) {
            if let Some(owner) = &self.place.owner
                && owner.residence.has(HOST_STALE | ARRIVING)
            {
                owner.fetch();
            }
            mirror.upload(&self.place);
        }
        self.note_copied(mirror);
    }

    /// Fetches a mirror's value. Says whether the host must wait before it goes on.
    #[inline]
    #[must_use]
    pub(super) fn download_from(&self, mirror: &Mirror) -> bool {
        if self.is_pristine() {
            return false;
        }
        if let Some(owner) = &self.place.owner
            && owner.residence.has(DEVICE_CURRENT)
        {
            owner.fetch();
            owner.host_has_changed();
        }
        mirror.download(&self.place);
        self.note_copied(mirror);
        self.hooked().map(Allocation::expect_arrival).is_none()
    }

    /// Ends any `host_data` staging, so that the mirror is current.
    #[inline]
    pub(super) fn unstage(&self) {
        if self.residence().has(STAGED) {
            STAGING.with(|staging| {
                let mut staging = staging.borrow_mut();
                let same = staging.iter_mut().filter(|staged| staged.mirror.overlaps(&self.range));
                same.for_each(Staged::unload);
            });
        }
    }
}

impl Allocation {
    /// Call before the host reads any of it.
    #[inline]
    #[track_caller]
    pub(crate) fn before_host_read(&self) {
        if self.residence.has(HOST_STALE | ARRIVING | STAGED | SUSPECT) {
            self.host_arrives(false);
        }
    }

    /// Call before the host writes, or reads and writes, any of it.
    #[inline]
    #[track_caller]
    pub(crate) fn before_host_write(&self) {
        if self.residence.state.get() != 0 {
            self.host_arrives(true);
        }
    }

    #[cold]
    #[track_caller]
    fn host_arrives(&self, writes: bool) {
        self.fetch();
        if writes {
            self.host_has_changed();
        }
        if self.residence.has(STAGED) {
            let whole = self.start as usize..self.start as usize + self.bytes;
            STAGING.with(|staging| {
                let mut staging = staging.borrow_mut();
                let own = staging.iter_mut().filter(|staged| staged.mirror.overlaps(&whole));
                own.for_each(|staged| staged.load(writes));
            });
        } else if let Some(checks) = device().checks.filter(|_| self.residence.has(SUSPECT)) {
            self.residence.clear(SUSPECT);
            let site = here();
            self.residence.mapped.borrow().iter().for_each(|mirror| checks.host_uses(mirror, site));
        }
    }

    fn host_has_changed(&self) {
        self.residence.clear(PRISTINE);
        if self.residence.has(DEVICE_CURRENT | WATCHED) {
            device().epoch.set(device().epoch.get() + 1);
            self.residence.clear(DEVICE_CURRENT | WATCHED);
        }
    }

    /// Makes the host's copy current.
    fn fetch(&self) {
        if self.residence.has(HOST_STALE) && self.bytes <= SMALL {
            let others = SMALL_AND_STALE.with(|all| all.take());
            for other in others.iter().filter_map(Weak::upgrade) {
                if other.start_fetch() {
                    other.expect_arrival();
                }
            }
        }
        if self.start_fetch() || self.residence.has(ARRIVING) {
            device().wait();
        }
    }

    fn start_fetch(&self) -> bool {
        let managed = self.residence.managed.borrow().clone();
        let Some(mirror) = managed.filter(|_| self.residence.has(HOST_STALE)) else { return false };
        self.residence.clear(HOST_STALE);
        device().epoch.set(device().epoch.get() + 1);
        mirror.download(&self.whole());
        true
    }

    #[inline]
    fn expect_arrival(self: &Rc<Self>) {
        if !self.residence.has(ARRIVING) {
            self.residence.set(ARRIVING);
            device().expect_arrival(self.clone());
        }
    }

    pub(super) fn whole(&self) -> Place {
        let element_bytes = if self.info.links.is_empty() { 1 } else { self.info.bytes };
        let mut place = Place::scalar(self.start, element_bytes, self.info);
        let extent = (self.bytes / element_bytes) as i64;
        (place.rank, place.dims[0]) = (1, Dim { lower: 1, extent, stride: element_bytes as i64 });
        place
    }

    /// The common case of `Operands::mirror`, from the allocation alone: where `address` is in a
    /// directive's mirror of all of an array of numbers.
    #[inline]
    pub(super) fn mapped_address(&self, address: usize, usage: Usage) -> Option<u64> {
        let mapped = self.residence.mapped.borrow();
        let [mirror] = &mapped[..] else { return None };
        if mirror.host.len() != self.bytes
            || !self.info.links.is_empty()
            || self.residence.has(STAGED)
            || device().checks.is_some()
        {
            return None;
        }
        if usage.writes() {
            self.residence.clear(PRISTINE);
        }
        Some(mirror.address_of(address))
    }

    /// Its managed mirror, whose content may be out of date.
    pub(super) fn managed(&self, name: impl Fn() -> String) -> Rc<Mirror> {
        let kept = self.residence.managed.borrow().clone();
        kept.unwrap_or_else(|| {
            let mirror = Rc::new(Mirror::new(self.whole().byte_range(), self.info, name));
            self.residence.managed.replace(Some(mirror.clone()));
            mirror
        })
    }

    /// Its managed mirror, made current for this use of `datum`. It must not be pinned.
    pub(super) fn manage(
        self: &Rc<Self>,
        datum: &Datum,
        usage: Usage,
        name: impl Fn() -> String,
    ) -> Rc<Mirror> {
        let mirror = self.managed(name);
        if !self.residence.has(DEVICE_CURRENT) {
            self.fetch();
            if usage != Usage::Overwritten || !datum.is_whole {
                mirror.upload(&self.whole());
            }
            self.residence.set(DEVICE_CURRENT);
        }
        self.residence.is_retained.set(false);
        if usage.writes() {
            self.residence.clear(PRISTINE);
            self.make_host_stale();
        }
        mirror
    }

    #[inline]
    pub(super) fn make_host_stale(self: &Rc<Self>) {
        if !self.residence.has(HOST_STALE)
            && self.bytes <= SMALL
            && !self.residence.prefers_device.get()
        {
            SMALL_AND_STALE.with(|all| push_weak(&mut all.borrow_mut(), self));
        }
        self.residence.set(HOST_STALE);
    }

    /// The host may change it unseen, so its managed mirror proves nothing.
    pub(super) fn distrust_mirror(&self) {
        self.fetch();
        self.host_has_changed();
    }

    pub(super) fn page_lock(&self) {
        if !self.residence.is_page_locked.replace(true) {
            device().backend.page_lock(self.start, self.bytes);
        }
    }

    /// Call first when it is dropped or deallocated.
    #[inline]
    pub(crate) fn release_device_copies(&self) {
        let residence = &self.residence;
        if residence.is_page_locked.take() {
            device().backend.page_lock(self.start, 0);
        }
        residence.clear(!ARRIVING);
        residence.is_retained.set(false);
        drop((residence.mapped.take(), residence.managed.take()));
    }
}

impl Staged {
    fn load(&mut self, writes: bool) {
        self.is_written |= writes;
        if self.saved.is_none() {
            let place = Place { owner: None, ..self.place.clone() };
            self.saved = Some(place.duplicate());
            checks::staging(|| self.mirror.download(&place));
            device().wait();
        }
    }

    fn unload(&mut self) {
        if let Some(saved) = self.saved.take() {
            let place = Place { owner: None, ..self.place.clone() };
            if std::mem::take(&mut self.is_written) {
                checks::staging(|| self.mirror.upload(&place));
            }
            for (own, kept) in place.addresses().zip(saved.addresses()) {
                // SAFETY: both are elements of one type, which has no descriptors.
                unsafe { own.copy_from_nonoverlapping(kept, place.element_bytes) };
            }
        }
    }
}

/// Lets the host's array stand for `mirror` until the matching `end_staging`. Kernels and CUDA
/// libraries find the mirror anyway; the data moves only if host code, such as MPI, touches it.
pub(super) fn begin_staging(datum: Datum, mirror: Rc<Mirror>) {
    let is_hooked = datum.hooked().is_some();
    datum.residence().set(STAGED);
    datum.residence().clear(PRISTINE);
    datum.place.owner.iter().for_each(|owner| owner.distrust_mirror());
    let mut staged = Staged { place: datum.place, mirror, saved: None, is_written: false };
    if !is_hooked {
        staged.load(true);
    }
    STAGING.with(|staging| staging.borrow_mut().push(staged));
}

pub(super) fn end_staging() {
    let Some(mut staged) = STAGING.with(|staging| staging.borrow_mut().pop()) else { return };
    staged.unload();
    let Some(datum) = Datum::of(staged.place) else { return };
    let owner = |place: &Place| place.owner.as_ref().map(Rc::as_ptr);
    let is_sibling = |other: &Staged| owner(&other.place) == owner(&datum.place);
    if !STAGING.with(|staging| staging.borrow().iter().any(is_sibling)) {
        datum.residence().clear(STAGED);
    }
}

/// Whether `place` stands for its device copy, inside `host_data`.
pub fn is_staged(place: &Place) -> bool {
    Datum::of(place.clone()).is_some_and(|datum| {
        datum.residence().has(STAGED) && datum.residence().find(&datum.range).is_some()
    })
}

/// Adds to a list, and clears it of the dead before it grows.
pub(super) fn push_weak(list: &mut Vec<Weak<Allocation>>, allocation: &Rc<Allocation>) {
    if list.len() == list.capacity() {
        list.retain(|other| other.strong_count() > 0);
        list.reserve(list.len());
    }
    list.push(Rc::downgrade(allocation));
}
