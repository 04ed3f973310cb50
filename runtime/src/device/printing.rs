//! Prints what kernels have written to their buffer, in the format of `print.cuh`.

use std::cell::Cell;

use super::backend::PRINT_CAPACITY;
use super::device;
use crate::io;
use crate::memory::{Complex32, Complex64, Element, Logical1, Place, Text, text};

thread_local! {
    static IS_EXPECTED: Cell<bool> = const { Cell::new(false) };
}

pub(super) fn expect_output() {
    IS_EXPECTED.set(true);
}

/// After the GPU has failed, the buffer is out of reach.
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

fn replay(mut buffer: &[u8]) {
    let mut statement: Option<io::Statement> = None;
    while let Some((&[kind, a, b, c, d], rest)) = buffer.split_first_chunk() {
        let bytes;
        (bytes, buffer) = rest.split_at(u32::from_le_bytes([a, b, c, d]) as usize);
        let info = match (kind, bytes.len()) {
            (b'u', _) => {
                statement.take().iter_mut().for_each(io::Statement::end);
                statement = bytes.try_into().ok().map(i32::from_le_bytes).map(io::write);
                continue;
            }
            (b'f', 0) => {
                statement.as_mut().map(io::Statement::list);
                continue;
            }
            (b'f', _) => {
                statement.as_mut().map(|statement| statement.format(text(bytes)));
                continue;
            }
            (b'i', 1) => i8::INFO,
            (b'i', 2) => i16::INFO,
            (b'i', 4) => i32::INFO,
            (b'i', _) => i64::INFO,
            (b'r', 4) => f32::INFO,
            (b'r', _) => f64::INFO,
            (b'c', 8) => Complex32::INFO,
            (b'c', _) => Complex64::INFO,
            (b'l', _) => Logical1::INFO,
            _ => Text::INFO,
        };
        let mut aligned = vec![0u64; bytes.len().div_ceil(8)];
        // SAFETY: `aligned` has room for the item.
        unsafe { aligned.as_mut_ptr().cast::<u8>().copy_from(bytes.as_ptr(), bytes.len()) };
        let item = Place::scalar(aligned.as_mut_ptr().cast(), bytes.len(), info);
        statement.as_mut().map(|statement| statement.put(item));
    }
    statement.iter_mut().for_each(io::Statement::end);
}
