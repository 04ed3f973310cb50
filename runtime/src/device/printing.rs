//! Prints what kernels have written to their buffer, in the format of `print.cuh`.

use std::cell::Cell;

use super::backend::PRINT_CAPACITY;
use super::device;

thread_local! {
    static IS_EXPECTED: Cell<bool> = const { Cell::new(false) };
}

pub(super) fn expect_output() {
    IS_EXPECTED.set(true);
}

/// After a kernel has failed, the buffer is out of reach.
pub(super) fn abandon_output() {
    IS_EXPECTED.set(false);
}

/// Waits for kernels that print. Call before host output and before the program ends.
#[inline]
pub(crate) fn flush_output() {
    if IS_EXPECTED.replace(false) {
        replay(&fetch());
    }
}

#[cold]
fn fetch() -> Vec<u8> {
    let (device, context) = (device(), device().backend.context());
    let mut length = [0; 4];
    // SAFETY: the first counter is the buffer's length, and each target outlives its wait.
    unsafe {
        device.download(length.as_mut_ptr(), context.counters, 4);
        device.upload(context.counters, [0; 4].as_ptr(), 4);
        device.wait();
        let mut buffer = vec![0; PRINT_CAPACITY.min(u32::from_le_bytes(length) as usize)];
        device.download(buffer.as_mut_ptr(), context.printed, buffer.len());
        device.wait();
        buffer
    }
}

fn replay(_buffer: &[u8]) {
    super::fail("output from kernels is not supported")
}
