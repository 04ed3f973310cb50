//! Addresses in device code. A program's addresses are always the host's, so a kernel that follows
//! one looks it up in a table of the data whose address has been taken.

use std::rc::{Rc, Weak};

use super::backend::{ADDRESS_TABLE, Address};
use super::kernel::Usage;
use super::residence::{Datum, Lasting, push_weak};
use super::{Operands, device, fail};
use crate::memory::{Allocation, Place};

thread_local! {
    static ADDRESSED: Lasting<Vec<Weak<Allocation>>> = Lasting::default();
}

/// Lets kernels reach the allocation of `place` by address.
pub(crate) fn address_is_taken(place: &Place) {
    if let Some(owner) = &place.owner
        && !owner.residence.is_addressed.replace(true)
    {
        ADDRESSED.with(|all| push_weak(&mut all.borrow_mut(), owner));
    }
}

/// `loc` and its kin. Outside code may use the address at any time, so from here on the host's
/// copy of host data stays valid.
#[track_caller]
pub(crate) fn address_escapes(place: &Place) {
    address_is_taken(place);
    if let Some(owner) = &place.owner
        && !owner.residence.prefers_device.get()
        && !owner.residence.has_escaped.replace(true)
    {
        owner.before_host_write();
        owner.pins.set(owner.pins.get() + 1);
    }
}

impl Operands {
    /// Brings all addressed data to the device, and sends its table: `Stretch` in `addresses.cuh`,
    /// in order of host address. Gives the pooled block that holds the table.
    pub(super) fn send_address_table(&mut self) -> (Address, usize) {
        let owners: Vec<Rc<Allocation>> =
            ADDRESSED.with(|all| all.borrow().iter().filter_map(Weak::upgrade).collect());
        let mut table = Vec::new();
        for owner in owners {
            let Some(whole) = Datum::of(Place { owner: Some(owner.clone()), ..owner.whole() })
            else {
                continue;
            };
            let any = self.mirror(&whole, Usage::Written, "data whose address was taken");
            let mapped = owner.residence.mapped.borrow();
            let mirrors = if mapped.is_empty() { std::slice::from_ref(&any) } else { &mapped[..] };
            table.extend(mirrors.iter().map(|mirror| {
                let (start, bytes) = (mirror.host.start, mirror.host.len());
                [start as u64, bytes as u64, mirror.address_of(start)]
            }));
        }
        table.sort_unstable();
        let (device, bytes) = (device(), size_of_val(&table[..]));
        let block = device.take_memory(bytes.max(1));
        let block = block.unwrap_or_else(|| fail("out of device memory for a table of addresses"));
        let heading = [block, table.len() as u64];
        // SAFETY: the block holds the table, and the counters have room for its heading.
        unsafe {
            device.upload(block, table.as_ptr().cast(), bytes);
            let to = device.backend.context().counters + ADDRESS_TABLE;
            device.upload(to, heading.as_ptr().cast(), size_of_val(&heading));
        }
        (block, bytes.max(1))
    }
}
