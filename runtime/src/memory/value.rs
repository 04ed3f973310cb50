//! The life of a derived-type value: default values, deep copy, finalisation and release.

use super::{Data, Descriptor, Link, Place, TypeInfo, Unlimited};
use crate::memory::Element;

pub(super) fn has_defaults(info: &TypeInfo) -> bool {
    let mut nested = info.members.iter().filter_map(|member| member.layout.info);
    info.initialise.is_some() || nested.any(has_defaults)
}

fn has_finaliser(info: &TypeInfo) -> bool {
    let mut nested = info.members.iter().filter_map(|member| member.layout.info);
    info.finalise.is_some() || nested.any(has_finaliser)
}

/// Stores the default values.
///
/// # Safety
/// `record` must be a value of this type.
pub(super) unsafe fn initialise(record: *mut u8, info: &TypeInfo) {
    for member in info.members {
        let Some(inner) = member.layout.info.filter(|inner| has_defaults(inner)) else { continue };
        for index in 0..member.layout.count() {
            // SAFETY: the layout puts a value of the inner type there.
            unsafe { initialise(record.add(member.offset + index * inner.bytes), inner) };
        }
    }
    if let Some(own) = info.initialise {
        // SAFETY: the caller's promise.
        unsafe { own(record) };
    }
}

unsafe fn descriptor<'a>(record: *mut u8, link: &Link) -> &'a Descriptor {
    // SAFETY: the caller gives a link of the record's own type.
    unsafe { Descriptor::at(record.add(link.offset), link.rank) }
}

/// Deallocates the allocatable members and nullifies the pointers.
///
/// # Safety
/// `record` must be a value of this type.
pub(super) unsafe fn release_links(record: *mut u8, info: &TypeInfo) {
    for link in info.links {
        // SAFETY: the caller's promise.
        let member = unsafe { descriptor(record, link) };
        if link.is_allocatable { member.free() } else { member.clear() }
    }
}

/// Intrinsic assignment: allocatable members are copied, and pointers share their targets.
///
/// # Safety
/// Both must be values of this type. The source may be owned by the target.
pub(super) unsafe fn assign_record(target: *mut u8, source: *const u8, info: &TypeInfo) {
    if std::ptr::eq(target, source) {
        return;
    }
    let mut staging = vec![0u64; info.bytes.div_ceil(8)];
    let copy = staging.as_mut_ptr().cast::<u8>();
    // SAFETY: `copy` has the size and alignment of the type. Its descriptors get counts of their
    // own before the target gives up its old ones.
    unsafe {
        source.copy_to(copy, info.bytes);
        for link in info.links {
            let member = descriptor(copy, link);
            let shared = member.describe(Unlimited::INFO);
            // A null descriptor must not learn a type.
            if !shared.base.is_null() {
                member.overwrite(if link.is_allocatable {
                    shared.duplicate().listed()
                } else {
                    shared
                });
            }
        }
        release_links(target, info);
        copy.copy_to(target, info.bytes);
    }
}

/// Calls the final procedures of the data, then of its members, then of its parent.
pub(super) fn finalise(place: &Place) {
    let info = place.info;
    if place.base.is_null() || !has_finaliser(info) {
        return;
    }
    if let Some(own) = info.finalise {
        own(place);
    }
    for member in &info.members[usize::from(info.extends)..] {
        if member.layout.info.is_some_and(has_finaliser) {
            place.for_each(|record| finalise(&place.element(record).member(member)));
        }
    }
    if let Some(parent) = info.parent() {
        finalise(&Place { info: parent, element_bytes: parent.bytes, ..place.clone() });
    }
}

/// What `intent(out)` does to a dummy of derived type.
pub fn reset(data: &dyn Data) {
    let place = data.place();
    let info = place.info;
    finalise(&place);
    if place.base.is_null() || info.links.is_empty() && !has_defaults(info) {
        return;
    }
    place.for_writing().for_each(|record| {
        // SAFETY: each element is a value of this type.
        unsafe {
            for link in info.links.iter().filter(|link| link.is_allocatable) {
                descriptor(record, link).free();
            }
            initialise(record, info);
        }
    });
}

/// Finalises a local variable when it is dropped.
pub struct Finalised(Place);

pub fn finalise_on_exit(data: &dyn Data) -> Finalised {
    Finalised(data.place())
}

impl Drop for Finalised {
    fn drop(&mut self) {
        finalise(&self.0);
    }
}
