//! What MPI needs beyond an ordinary call: buffers that it goes on using when the call has returned.
//!
//! Host data stays pinned to the host until its request completes. Inside `host_data` a host array
//! stands for its device copy only until the region ends, so there a non-blocking transfer gets a
//! buffer of its own, and a receive is delivered when its request completes. The library need not
//! know about CUDA.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::rc::{Rc, Weak};

use crate::device::store_staged;
use crate::memory::{Allocation, Dim, Place};

/// One argument of a non-blocking call.
pub enum Transfer {
    /// The library uses the data where it is.
    InPlace(Rc<Allocation>),
    /// It reads a copy.
    Sent { _buffer: Place },
    /// It fills a contiguous copy of a section.
    Packed { buffer: Place, target: Place },
    /// It fills a copy of device data, which started as `original`.
    Staged { buffer: Place, original: Box<Place>, target: Place },
}

impl Transfer {
    /// `None` for data that no device can take away.
    pub fn in_place(place: &Place) -> Option<Self> {
        let owner = place.allocation()?;
        owner.pins.set(owner.pins.get() + 1);
        Some(Self::InPlace(owner))
    }

    /// Gives the copy too.
    pub fn copied(target: Place, is_received: bool, is_staged: bool) -> (Self, Place) {
        let rank = target.rank;
        let target = if rank == 0 { onwards(target) } else { target };
        let buffer = target.duplicate();
        let copy = Place { rank, ..buffer.clone() };
        let transfer = match (is_received, is_staged) {
            (false, _) => Self::Sent { _buffer: buffer },
            (true, false) => Self::Packed { buffer, target },
            (true, true) => Self::Staged { original: Box::new(buffer.duplicate()), buffer, target },
        };
        (transfer, copy)
    }

    fn complete(&self) {
        match self {
            Self::InPlace(_) | Self::Sent { .. } => {}
            Self::Packed { buffer, target } => target.assign(buffer),
            Self::Staged { buffer, original, target } => deliver(buffer, original, target),
        }
    }
}

/// An element and all that follows it: the count and the datatype say how far a buffer goes.
fn onwards(mut element: Place) -> Place {
    if let Some(owner) = element.allocation() {
        let bytes = owner.start as usize + owner.bytes - element.base as usize;
        let (extent, stride) = (bytes / element.element_bytes.max(1), element.element_bytes);
        element.dims[0] = Dim { lower: 1, extent: extent as i64, stride: stride as i64 };
        (element.rank, element.owner) = (1, Some(owner));
    }
    element
}

impl Drop for Transfer {
    fn drop(&mut self) {
        if let Self::InPlace(owner) = self {
            owner.pins.set(owner.pins.get() - 1);
        }
    }
}

struct Pending {
    request: i32,
    transfers: Vec<Transfer>,
    /// The program has let go of the request, so only the reuse of its handle shows that it ended.
    is_freed: bool,
}

thread_local! {
    /// What is left at the end is not dropped, as the device may have gone by then.
    static PENDING: RefCell<ManuallyDrop<Vec<Pending>>> =
        const { RefCell::new(ManuallyDrop::new(Vec::new())) };
    static EXPOSED: RefCell<Vec<Weak<Allocation>>> = const { RefCell::new(Vec::new()) };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Send,
    /// A non-blocking receive or collective.
    Start,
    /// Later calls that do not name its data will use it: persistent requests and windows.
    Lasting,
    /// `mpi_get_address`, whose result may or may not be used to reach the data.
    Address,
    /// Completes the requests in the argument at this position.
    Completion(usize),
    /// Tells whether a request has completed, and leaves its handle alone.
    Status,
    Free,
    Clock,
    Abort,
    Other,
}

pub fn role(symbol: &str) -> Option<Role> {
    let name =
        symbol.get(4..).filter(|_| symbol[..4].eq_ignore_ascii_case("mpi_"))?.to_ascii_lowercase();
    let name = name.split("_f08").next().unwrap_or_default().trim_end_matches('_');
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    Some(match name {
        "wait" | "test" => Role::Completion(0),
        "waitall" | "waitany" | "waitsome" | "testall" | "testany" | "testsome" => {
            Role::Completion(1)
        }
        "request_get_status" => Role::Status,
        "request_free" => Role::Free,
        "wtime" => Role::Clock,
        "abort" => Role::Abort,
        "get_address" | "address" => Role::Address,
        "isend" | "issend" | "ibsend" | "irsend" | "rput" | "raccumulate" => Role::Send,
        "rget" | "rget_accumulate" => Role::Start,
        "win_create" | "win_attach" | "buffer_attach" | "put" | "get" | "accumulate"
        | "get_accumulate" | "fetch_and_op" | "compare_and_swap" => Role::Lasting,
        _ if name.ends_with("_init") || name.ends_with("_begin") => Role::Lasting,
        _ if starts(&["init", "info_", "intercomm_", "iprobe", "improbe", "is_"]) => Role::Other,
        _ if starts(&["file_iwrite"]) => Role::Send,
        _ if starts(&["i", "file_iread"]) => Role::Start,
        _ => Role::Other,
    })
}

/// Whether the procedure with this linker symbol reads its first argument after it has returned.
pub fn is_non_blocking(symbol: &str) -> bool {
    matches!(role(symbol), Some(Role::Send | Role::Start))
}

/// Keeps data valid on the host for as long as it exists.
pub fn expose(place: &Place) {
    let Some(owner) = place.allocation() else { return };
    EXPOSED.with_borrow_mut(|exposed| {
        exposed.retain(|other| other.strong_count() > 0);
        if !exposed.iter().any(|other| other.as_ptr() == Rc::as_ptr(&owner)) {
            owner.pins.set(owner.pins.get() + 1);
            exposed.push(Rc::downgrade(&owner));
        }
    });
}

/// The handles in an argument: integers, or types that hold one.
fn handles(argument: &Place) -> impl Iterator<Item = i32> {
    let addresses = argument.addresses().filter(|_| argument.element_bytes == 4);
    addresses.map(|address| argument.integer_at(address) as i32)
}

/// Records the transfers of a call that has just returned. Only its error code follows its request.
pub fn started(arguments: &[Place], transfers: Vec<Transfer>) {
    if let [.., request, _] = arguments
        && let Some(request) = handles(request).next()
    {
        PENDING.with_borrow_mut(|pending| {
            pending.retain(|old| !(old.is_freed && old.request == request));
            pending.push(Pending { request, transfers, is_freed: false });
        });
    }
}

/// The requests in an argument, unless none of them can matter.
pub fn requests(argument: &Place) -> Vec<i32> {
    if PENDING.with_borrow(|all| all.is_empty()) { Vec::new() } else { handles(argument).collect() }
}

/// Acts on a call that has just returned, which was given the requests `before`.
pub fn returned(role: Role, before: &[i32], arguments: &[Place]) {
    let position = |pending: &[Pending], request: i32| {
        pending.iter().rposition(|one| one.request == request && !one.is_freed)
    };
    let complete = |request: i32| {
        let done = PENDING.with_borrow_mut(|all| position(all, request).map(|at| all.remove(at)));
        done.iter().flat_map(|done| &done.transfers).for_each(Transfer::complete);
    };
    match (role, before, arguments) {
        // A request that completes is replaced by the null request.
        (Role::Completion(at), [_, ..], _) => {
            let changed =
                before.iter().zip(requests(&arguments[at])).filter(|(old, new)| *old != new);
            changed.for_each(|(&old, _)| complete(old));
        }
        (Role::Status, &[request, ..], [_, flag, ..]) if handles(flag).next() != Some(0) => {
            complete(request)
        }
        (Role::Free, &[request, ..], _) => PENDING.with_borrow_mut(|all| {
            position(all, request).into_iter().for_each(|at| all[at].is_freed = true)
        }),
        _ => {}
    }
}

/// Stores the runs of elements that changed. The rest of the array may be another receive's.
fn deliver(buffer: &Place, original: &Place, target: &Place) {
    let (size, item) = (buffer.element_bytes, |place| Place {
        element_bytes: buffer.count() * buffer.element_bytes,
        ..place
    });
    let (new, old) = (item(buffer.clone()), item(original.clone()));
    let (new, old) = (new.bytes_at(new.base), old.bytes_at(old.base));
    if !target.is_contiguous() {
        return store_staged(target, new);
    }
    let changed: Vec<bool> =
        new.chunks(size).zip(old.chunks(size)).map(|(new, old)| new != old).collect();
    let mut start = 0;
    for run in changed.chunk_by(bool::eq) {
        if run[0] {
            let mut part =
                Place { base: target.base.wrapping_add(start * size), rank: 1, ..target.clone() };
            part.dims[0] = Dim { lower: 1, extent: run.len() as i64, stride: size as i64 };
            store_staged(&part, &new[start * size..]);
        }
        start += run.len();
    }
}

#[cfg(test)]
mod tests {
    use super::{Role, role};

    #[test]
    fn every_binding_of_a_procedure_has_its_role() {
        for symbol in ["mpi_irecv_", "MPI_Irecv", "mpi_irecv_f08_", "mpi_irecv_f08ts_large_"] {
            assert_eq!(role(symbol), Some(Role::Start), "{symbol}");
        }
        for symbol in ["mpi_init_", "mpi_iprobe_", "mpi_info_set_", "mpi_get_count_f08_"] {
            assert_eq!(role(symbol), Some(Role::Other), "{symbol}");
        }
        assert_eq!(role("mpi_allreduce_init_f08_"), Some(Role::Lasting));
        assert_eq!(role("dgemm_"), None);
    }
}
