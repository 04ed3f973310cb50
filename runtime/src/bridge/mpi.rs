//! What MPI needs beyond an ordinary call: device buffers that a request goes on using.
//!
//! Inside `host_data` a host array stands for its device copy only until the region ends. So a
//! non-blocking transfer gets a buffer of its own, and a receive is delivered when its request
//! completes. The library need not know about CUDA.

use std::cell::RefCell;

use crate::device::store_staged;
use crate::memory::{Dim, Place};

/// One device argument of a non-blocking call.
pub struct Transfer {
    pub buffer: Place,
    /// If it is received: where the data belongs, and what the buffer held at first.
    delivery: Option<(Place, Place)>,
}

impl Transfer {
    pub fn new(staged: Place, is_received: bool) -> Self {
        let buffer = staged.duplicate();
        Self { delivery: is_received.then(|| (staged, buffer.duplicate())), buffer }
    }
}

struct Pending {
    request: i32,
    transfers: Vec<Transfer>,
}

thread_local! {
    static PENDING: RefCell<Vec<Pending>> = const { RefCell::new(Vec::new()) };
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Send,
    /// A non-blocking receive or collective.
    Start,
    Persistent,
    /// Completes the requests in the argument at this position.
    Completion(usize),
    Clock,
    Abort,
    Other,
}

pub fn role(symbol: &str) -> Option<Role> {
    let name =
        symbol.get(4..).filter(|_| symbol[..4].eq_ignore_ascii_case("mpi_"))?.to_ascii_lowercase();
    Some(match name.trim_end_matches('_').trim_end_matches("_f08ts").trim_end_matches("_f08") {
        "isend" | "issend" | "ibsend" | "irsend" => Role::Send,
        "wait" | "test" => Role::Completion(0),
        "waitall" | "waitany" | "waitsome" | "testall" | "testany" | "testsome" => {
            Role::Completion(1)
        }
        "wtime" => Role::Clock,
        "abort" => Role::Abort,
        other if other.ends_with("_init") => Role::Persistent,
        other if other.starts_with('i') => Role::Start,
        _ => Role::Other,
    })
}

/// The handles in an argument: integers, or types that hold one.
fn handles(arguments: &[Place], position: usize) -> Vec<i32> {
    let Some(requests) = arguments.get(position).filter(|place| place.element_bytes == 4) else {
        return Vec::new();
    };
    requests.addresses().map(|address| requests.integer_at(address) as i32).collect()
}

/// Records the transfers of a call that has just returned. Only its error code follows its request.
pub fn started(arguments: &[Place], transfers: Vec<Transfer>) {
    if let Some(&request) = handles(arguments, arguments.len().saturating_sub(2)).first() {
        PENDING.with_borrow_mut(|pending| pending.push(Pending { request, transfers }));
    }
}

pub fn requests(argument: &Place) -> Vec<i32> {
    if PENDING.with_borrow(Vec::is_empty) {
        Vec::new()
    } else {
        handles(std::slice::from_ref(argument), 0)
    }
}

/// A request that completes is replaced by the null request.
pub fn deliver_completed(before: &[i32], argument: &Place) {
    for (&old, _) in before.iter().zip(requests(argument)).filter(|(old, new)| *old != new) {
        let done = PENDING.with_borrow_mut(|pending| {
            Some(pending.remove(pending.iter().position(|one| one.request == old)?))
        });
        for Transfer { buffer, delivery } in done.into_iter().flat_map(|done| done.transfers) {
            delivery.inspect(|(target, original)| deliver(&buffer, original, target));
        }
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
