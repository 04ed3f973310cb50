//! Calls from a Fortran program into a partial translation.
//!
//! The translation's main program is a loop that serves calls. It runs on a thread of its own, in
//! turns with the caller, and values pass between them through one queue of bytes.

use std::collections::VecDeque;
use std::io::Read;
use std::slice;
use std::sync::{Condvar, Mutex, MutexGuard, Once, PoisonError};

use crate::failure::fail;
use crate::memory::Data;

struct Exchange {
    bytes: VecDeque<u8>,
    /// The procedure that the caller waits for.
    call: Option<i32>,
    is_serving: bool,
}

static EXCHANGE: Mutex<Exchange> =
    Mutex::new(Exchange { bytes: VecDeque::new(), call: None, is_serving: false });
static TURN: Condvar = Condvar::new();

fn exchange() -> MutexGuard<'static, Exchange> {
    EXCHANGE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Has `main` serve one call, and waits for it.
pub fn call(main: fn(), number: i32) {
    static START: Once = Once::new();
    START.call_once(|| drop(std::thread::spawn(main)));
    let mut exchange = exchange();
    exchange.call = Some(number);
    TURN.notify_all();
    drop(TURN.wait_while(exchange, |exchange| exchange.call.is_some()));
}

/// Ends the call being served, and waits for another.
pub fn fortlift_next_call() -> i32 {
    crate::device::flush_output();
    crate::io::flush_all();
    let mut exchange = exchange();
    if std::mem::replace(&mut exchange.is_serving, true) {
        exchange.call = None;
        TURN.notify_all();
    }
    let turn = TURN.wait_while(exchange, |exchange| exchange.call.is_none());
    turn.unwrap_or_else(PoisonError::into_inner).call.unwrap_or_default()
}

#[track_caller]
pub fn fortlift_send(value: &dyn Data) {
    let place = value.place().for_reading();
    // SAFETY: each address is that of a live element of this size.
    place.for_each(|element| unsafe { fortlift_bridge_put(element, place.element_bytes) });
}

#[track_caller]
pub fn fortlift_receive(value: &dyn Data) {
    let place = value.place().for_writing();
    // SAFETY: each address is that of a live element of this size.
    place.for_each(|element| unsafe { fortlift_bridge_take(element, place.element_bytes) });
}

/// # Safety
/// `address` points to `bytes` bytes that can be read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fortlift_bridge_put(address: *const u8, bytes: usize) {
    // SAFETY: the caller's promise.
    exchange().bytes.extend(unsafe { slice::from_raw_parts(address, bytes) });
}

/// # Safety
/// `address` points to `bytes` bytes that can be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fortlift_bridge_take(address: *mut u8, bytes: usize) {
    // SAFETY: the caller's promise.
    let taken = exchange().bytes.read_exact(unsafe { slice::from_raw_parts_mut(address, bytes) });
    if taken.is_err() {
        fail("the Fortran and the translated library were not generated together");
    }
}
