//! Deep copy. Before a launch, each descriptor that the kernel follows is given the host's bounds
//! and its target's device address. So every attach is implied, and none is ever out of date.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::device;
use super::kernel::Member;
use super::mirror::{Mirror, descriptor_bytes};
use super::operands::{Operands, stand_in};
use super::residence::Datum;
use crate::memory::{Allocation, Dim, Header, Link, MAX_RANK, Place};

/// What a mirror of records knows about its descriptors.
#[derive(Default)]
pub(super) struct Links {
    /// At each descriptor's offset, the words that the device holds; all ones where unknown.
    sent: Vec<u64>,
    /// Walks that need no repeating while the epoch lasts.
    walked: Vec<(*const Member, Range<usize>)>,
    epoch: u64,
}

#[derive(Default)]
pub(super) struct Walk {
    visited: FxHashSet<(usize, usize, *const Member)>,
    /// Descriptors to send once every record has been: a mirror and its host ranges.
    patches: Vec<(Rc<Mirror>, Vec<Range<usize>>)>,
    repeatable: Vec<(Rc<Mirror>, *const Member, Range<usize>)>,
    roots: Vec<(Datum, Rc<Mirror>, &'static [Member])>,
}

impl Mirror {
    /// The host's own descriptors have just overwritten those in `range`.
    pub(super) fn forget_descriptors(&self, range: Range<usize>) {
        let mut links = self.links.borrow_mut();
        let start = range.start.saturating_sub(self.host.start) / 8;
        let end = ((range.end - self.host.start) / 8).min(links.sent.len());
        links.sent.get_mut(start..end).unwrap_or_default().fill(!0);
        if !links.walked.is_empty() || self.structured.get() + self.dynamic.get() > 0 {
            device().epoch.set(device().epoch.get() + 1);
        }
    }

    fn was_walked(&self, members: &[Member], range: &Range<usize>) -> bool {
        let links = self.links.borrow();
        links.epoch == device().epoch.get()
            && links.walked.contains(&(members.as_ptr(), range.clone()))
    }
}

/// What a descriptor in host memory points at.
///
/// # Safety
/// A descriptor of this rank must be at `address`.
unsafe fn target(address: usize, rank: usize) -> Option<Place> {
    // SAFETY: the caller's promise. A descriptor holds one count of its owner.
    unsafe {
        let header = *(address as *const Header);
        let mut place = Place::scalar(header.base, header.element_bytes, header.info.as_ref()?);
        let dims = (address + size_of::<Header>()) as *const Dim;
        place.rank = rank;
        place.dims[..rank].copy_from_slice(std::slice::from_raw_parts(dims, rank));
        if !header.base.is_null() && !header.owner.is_null() {
            Rc::<Allocation>::increment_strong_count(header.owner);
            place.owner = Some(Rc::from_raw(header.owner));
        }
        Some(place)
    }
}

impl Operands {
    /// Has `attach` follow these members from the records of `datum`.
    pub(super) fn follow(&mut self, datum: &Datum, mirror: Rc<Mirror>, members: &'static [Member]) {
        if !members.is_empty() {
            self.walk.roots.push((datum.clone(), mirror, members));
        }
    }

    /// Brings the followed members to the device, and points the device's descriptors at them.
    pub(super) fn attach(&mut self) {
        if self.walk.roots.is_empty() {
            return;
        }
        let unhooked = self.unhooked;
        let mut pending = std::mem::take(&mut self.walk.roots);
        let mut roots = pending.len();
        let mut is_repeatable = true;
        while let Some((datum, mirror, members)) = pending.pop() {
            let key = (datum.range.start, datum.range.end, members.as_ptr());
            let is_root = pending.len() < roots;
            roots = roots.min(pending.len());
            if mirror.was_walked(members, &datum.range) && datum.hooked().is_some()
                || !self.walk.visited.insert(key)
            {
                continue;
            }
            if datum.hooked().is_some() {
                datum.residence().watch();
                self.walk.repeatable.push((mirror.clone(), key.2, datum.range.clone()));
            } else {
                is_repeatable &= is_root;
            }
            self.attach_records(&datum, mirror, members, &mut pending);
        }
        self.send_patches();
        if is_repeatable && self.unhooked == unhooked {
            for (mirror, members, range) in self.walk.repeatable.drain(..) {
                let mut links = mirror.links.borrow_mut();
                if std::mem::replace(&mut links.epoch, device().epoch.get()) != links.epoch {
                    links.walked.clear();
                }
                links.walked.push((members, range));
            }
        }
    }

    fn attach_records(
        &mut self,
        records: &Datum,
        mirror: Rc<Mirror>,
        members: &'static [Member],
        pending: &mut Vec<(Datum, Rc<Mirror>, &'static [Member])>,
    ) {
        let followed = |link: &'static Link| {
            Some((link, members.iter().find(|member| member.name == link.name)?))
        };
        let followed: Vec<_> = records.place.info.links.iter().filter_map(followed).collect();
        let mut changed: Vec<Range<usize>> = Vec::new();
        let is_contiguous = records.place.is_contiguous();
        for record in records.place.addresses() {
            for (link, member) in &followed {
                let start = record as usize + link.offset;
                let range = start..start + descriptor_bytes(link.rank);
                if !mirror.covers(&range) {
                    continue;
                }
                let mut words = [0; 4 + 3 * MAX_RANK];
                let words = &mut words[..range.len() / 8];
                // SAFETY: the type's description says that a descriptor of this rank is there.
                let owner = unsafe {
                    words.copy_from_slice(std::slice::from_raw_parts(start as _, words.len()));
                    if is_contiguous {
                        super::prefetch::members_after(
                            start,
                            records.place.element_bytes,
                            records.range.end,
                        );
                    }
                    (*(start as *const Header)).owner.as_ref()
                };
                let base = words[0] as usize;
                let known = owner
                    .filter(|_| base != 0)
                    .and_then(|owner| owner.mapped_address(base, member.usage));
                words[0] = known.unwrap_or_else(|| {
                    // SAFETY: as above.
                    let Some(datum) = unsafe { target(start, link.rank) }.and_then(Datum::of)
                    else {
                        return stand_in(base);
                    };
                    let own = self.mirror(&datum, member.usage, member.name);
                    let address = own.address_of(base);
                    if !datum.place.info.links.is_empty() {
                        pending.push((datum, own, members));
                    }
                    address
                });
                let sent = &mut mirror.links.borrow_mut().sent;
                sent.resize(mirror.host.len() / 8, !0);
                let sent = &mut sent[(start - mirror.host.start) / 8..][..words.len()];
                if sent != words {
                    sent.copy_from_slice(words);
                    match changed.last_mut() {
                        Some(last) if last.end == start => last.end = range.end,
                        _ => changed.push(range),
                    }
                }
            }
        }
        if !changed.is_empty() {
            self.walk.patches.push((mirror, changed));
        }
    }

    fn send_patches(&mut self) {
        for (mirror, ranges) in self.walk.patches.drain(..) {
            mirror.claim(&mirror.host);
            let links = mirror.links.borrow();
            for range in ranges {
                let words = &links.sent[(range.start - mirror.host.start) / 8..];
                let to = mirror.address_of(range.start);
                // SAFETY: `sent` spans the mirror, and `claim` has made way.
                unsafe { device().upload(to, words.as_ptr().cast(), range.len()) };
            }
            mirror.note_batch();
        }
    }
}
