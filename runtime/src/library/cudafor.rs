//! The `cudafor` module. Counts are elements, except through a `c_devptr`, where they are bytes.

use std::cell::Cell;

use super::device_memory::{self, is_address, pointee, rows, word};
use crate::device::{self, Attribute, Kernel, device, here, is_own_number};
use crate::memory::{Category, Data, Place, Text, Var};

const SUCCESS: i32 = 0;
const INVALID_VALUE: i32 = 1;
const MEMORY_ALLOCATION: i32 = 2;
const INVALID_DEVICE: i32 = 101;
const INVALID_HANDLE: i32 = 400;
/// The driver's attributes are numbered without gaps up to this one.
const LAST_ATTRIBUTE: i32 = 121;

thread_local! {
    static STREAMS: Cell<i64> = const { Cell::new(2) };
}

fn failed(code: i32) -> i32 {
    device().last_error.set(code);
    code
}

fn status(is_done: bool, code: i32) -> i32 {
    if is_done { SUCCESS } else { failed(code) }
}

fn answer<T: crate::memory::Scalar>(variable: &Var<T>, value: T::Value) -> i32 {
    variable.set(value);
    SUCCESS
}

pub fn cuda_get_device_count(count: &Var<i32>) -> i32 {
    answer(count, 1)
}

pub fn cuda_get_device(number: &Var<i32>) -> i32 {
    answer(number, 0)
}

pub fn cuda_set_device(number: i32) -> i32 {
    status(is_own_number(number.into()), INVALID_DEVICE)
}

#[track_caller]
pub fn cuda_device_synchronize() -> i32 {
    device::wait();
    SUCCESS
}

#[track_caller]
pub fn cuda_device_reset() -> i32 {
    cuda_device_synchronize()
}

pub fn cuda_device_get_attribute(value: &Var<i32>, attribute: i32, number: i32) -> i32 {
    let is_own = is_own_number(number.into());
    if !is_own || !(1..=LAST_ATTRIBUTE).contains(&attribute) {
        return failed(if is_own { INVALID_VALUE } else { INVALID_DEVICE });
    }
    // SAFETY: each of these numbers is a variant.
    answer(
        value,
        device().backend.attribute(unsafe { std::mem::transmute::<i32, Attribute>(attribute) }),
    )
}

pub fn cuda_device_can_access_peer(can: &Var<i32>, own: i32, peer: i32) -> i32 {
    can.set(0);
    status(own == 0 && peer == 0, INVALID_DEVICE)
}

pub fn cuda_device_name(name: &Text) {
    name.store(device().backend.name().as_bytes());
}

pub fn cuda_driver_get_version(version: &Var<i32>) -> i32 {
    answer(version, device().backend.driver_version())
}

pub fn cuda_runtime_get_version(version: &Var<i32>) -> i32 {
    answer(version, device::nvrtc::version().map_or(0, |(major, minor)| 1000 * major + 10 * minor))
}

pub fn cuda_mem_get_info(free: &Var<i64>, total: &Var<i64>) -> i32 {
    free.set(device::free_memory() as i64);
    answer(total, device().backend.memory().1 as i64)
}

pub fn cuda_get_last_error() -> i32 {
    device().last_error.take()
}

pub fn cuda_peek_at_last_error() -> i32 {
    device().last_error.get()
}

pub fn cuda_error_text(code: i32, text: &Text) {
    text.store(match code {
        SUCCESS => b"no error",
        INVALID_VALUE => b"invalid argument",
        MEMORY_ALLOCATION => b"out of memory",
        9 => b"invalid configuration argument",
        INVALID_DEVICE => b"invalid device ordinal",
        INVALID_HANDLE => b"invalid resource handle",
        _ => b"unrecognized error code",
    });
}

/// Streams differ only in name: all are the one stream.
pub fn cuda_stream_create(stream: &Var<i64>, _flags: Option<i32>, _priority: Option<i32>) -> i32 {
    STREAMS.set(STREAMS.get() + 1);
    answer(stream, STREAMS.get())
}

#[track_caller]
pub fn cuda_stream_synchronize(_stream: Option<i64>) -> i32 {
    cuda_device_synchronize()
}

pub fn cudafor_get_default_stream(_array: Option<&dyn Data>) -> i64 {
    0
}

/// For tuning hints, and for ordering that the one stream keeps anyway.
pub fn cuda_hint(
    _: Option<&dyn Data>,
    _: Option<&dyn Data>,
    _: Option<&dyn Data>,
    _: Option<&dyn Data>,
) -> i32 {
    SUCCESS
}

pub fn cuda_event_create(event: &dyn Data, _flags: Option<i32>) -> i32 {
    // SAFETY: an event is one word, which is 0 until it is recorded.
    unsafe { word(event).write(0) };
    SUCCESS
}

#[track_caller]
pub fn cuda_event_record(event: &dyn Data, _stream: Option<i64>) -> i32 {
    here();
    device().before_work();
    // SAFETY: an event is one word.
    let mark = unsafe { &mut *word(event) };
    *mark = device().backend.mark((*mark != 0).then_some(*mark as u64)) as i64;
    SUCCESS
}

#[track_caller]
pub fn cuda_event_synchronize(_event: &dyn Data) -> i32 {
    cuda_device_synchronize()
}

#[track_caller]
pub fn cuda_event_elapsed_time(time: &Var<f32>, start: &dyn Data, end: &dyn Data) -> i32 {
    here();
    // SAFETY: an event is one word.
    match unsafe { (*word(start) as u64, *word(end) as u64) } {
        (0, _) | (_, 0) => failed(INVALID_HANDLE),
        (start, end) => answer(time, device().backend.milliseconds_between(start, end)),
    }
}

#[track_caller]
pub fn cuda_memcpy(
    target: &dyn Data,
    source: &dyn Data,
    count: i64,
    kind: Option<i64>,
    stream: Option<i64>,
) -> i32 {
    cuda_memcpy2_d(target, count, source, count, count, 1, kind, stream)
}

#[track_caller]
pub fn cuda_memcpy_peer(
    target: &dyn Data,
    to: i32,
    source: &dyn Data,
    from: i32,
    count: i64,
    stream: Option<i64>,
) -> i32 {
    if (to, from) == (0, 0) {
        cuda_memcpy(target, source, count, None, stream)
    } else {
        failed(INVALID_DEVICE)
    }
}

#[track_caller]
#[expect(clippy::too_many_arguments, reason = "these are CUDA's")]
pub fn cuda_memcpy2_d(
    target: &dyn Data,
    target_pitch: i64,
    source: &dyn Data,
    source_pitch: i64,
    width: i64,
    height: i64,
    _kind: Option<i64>,
    _stream: Option<i64>,
) -> i32 {
    let counts_bytes = is_address(&source.place());
    let (mut target, mut source, mut unit) = (pointee(target), pointee(source), 1);
    // Between different types, counts are in the target's elements.
    if target.element_bytes != source.element_bytes {
        unit = if counts_bytes { 1 } else { target.element_bytes as i64 };
        for place in [&mut target, &mut source] {
            (place.rank, place.element_bytes, place.info) =
                (0, 1, <i8 as crate::memory::Element>::INFO);
        }
    }
    let [width, target_pitch, source_pitch] =
        [width, target_pitch, source_pitch].map(|count| count * unit);
    let ends =
        rows(&target, width, target_pitch, height).zip(rows(&source, width, source_pitch, height));
    let Some((target, source)) = ends else { return failed(INVALID_VALUE) };
    target.assign(&source);
    SUCCESS
}

#[track_caller]
pub fn cuda_memset(target: &dyn Data, value: &dyn Data, count: i64, _stream: Option<i64>) -> i32 {
    let (target, value) = (pointee(target), value.place().for_reading());
    let mut bytes = device::current_bytes(&value);
    // An integer may be of another kind, and zero is zero in every type.
    let is_zero = bytes.iter().all(|&byte| byte == 0);
    if is_zero
        || value.info.category == Category::Integer && target.info.category == Category::Integer
    {
        let sign = if bytes.last().is_some_and(|last| last & 0x80 != 0) { 0xff } else { 0 };
        bytes.resize(target.element_bytes, sign);
    } else if !value.info.is(target.info) {
        return failed(INVALID_VALUE);
    }
    let Some(elements) = rows(&target, count, count, 1) else { return failed(INVALID_VALUE) };
    elements.assign(&Place::scalar(bytes.as_mut_ptr(), bytes.len(), target.info));
    SUCCESS
}

#[track_caller]
pub fn cuda_malloc(address: &dyn Data, bytes: i64) -> i32 {
    if !is_address(&address.place()) {
        crate::failure::fail("cudaMalloc needs a type(c_devptr); use ALLOCATE for an array");
    }
    let memory = device_memory::allocate(bytes);
    // SAFETY: a `c_devptr` is one word.
    unsafe { word(address).write(memory) };
    status(memory != 0 || bytes == 0, MEMORY_ALLOCATION)
}

pub fn cuda_free(address: &dyn Data) -> i32 {
    status(device_memory::free(address), INVALID_VALUE)
}

pub fn cuda_occupancy_max_active_blocks_per_multiprocessor(
    blocks: &Var<i32>,
    kernel: &dyn Data,
    threads: i32,
    shared_bytes: i64,
) -> i32 {
    match Kernel::named_by(kernel) {
        Some(kernel) => {
            answer(blocks, kernel.resources(threads, shared_bytes).blocks_per_multiprocessor)
        }
        None => failed(INVALID_VALUE),
    }
}

pub fn cuda_kernel_resources(
    kernel: &dyn Data,
    registers: &Var<i32>,
    local: &Var<i64>,
    shared: &Var<i64>,
    constant: &Var<i64>,
) -> i32 {
    let Some(kernel) = Kernel::named_by(kernel) else { return failed(INVALID_VALUE) };
    let used = kernel.resources(256, 0);
    local.set(used.local_bytes.into());
    shared.set(used.shared_bytes.into());
    constant.set(used.constant_bytes.into());
    answer(registers, used.registers)
}
