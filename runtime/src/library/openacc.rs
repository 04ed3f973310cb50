//! The `openacc` module. Queues keep one order, so each `_async` routine is its plain one.

use std::cell::Cell;

use super::device_memory::{self, pointee, stretch};
use crate::device::{self, current_bytes, store_staged};
use crate::failure::fail;
use crate::memory::{Data, Place, Text};

const DEVICE_DEFAULT: i32 = 1;
const DEVICE_HOST: i32 = 2;
const DEVICE_NOT_HOST: i32 = 3;
const DEVICE_NVIDIA: i32 = 4;
const DEVICE_CURRENT: i32 = 10;
const ASYNC_NOVAL: i32 = -1;
const ASYNC_DEFAULT: i32 = -3;

thread_local! {
    static DEFAULT_QUEUE: Cell<i32> = const { Cell::new(ASYNC_NOVAL) };
}

#[track_caller]
fn named(data: &dyn Data, bytes: Option<i64>) -> Place {
    match bytes {
        Some(bytes) => stretch(data, bytes),
        None => data.place(),
    }
}

macro_rules! data_routines {
    ($($plain:ident, $queued:ident: $($step:ident).+;)*) => {$(
        #[track_caller]
        pub fn $plain(data: &dyn Data, bytes: Option<i64>) {
            data_routines!(@ &named(data, bytes), $($step)+);
        }

        /// With two arguments, the second is the queue.
        #[track_caller]
        pub fn $queued(data: &dyn Data, bytes: Option<i64>, queue: Option<i64>) {
            $plain(data, queue.and(bytes));
        }
    )*};
    (@ $data:expr, $directive:ident $clause:ident) => { device::$directive().$clause($data) };
    (@ $data:expr, $directive:ident $option:ident $clause:ident) => { device::$directive().$option().$clause($data) };
}

data_routines! {
    acc_copyin, acc_copyin_async: enter.copy_in;
    acc_create, acc_create_async: enter.create;
    acc_copyout, acc_copyout_async: exit.copy_out;
    acc_copyout_finalize, acc_copyout_finalize_async: exit.finalize.copy_out;
    acc_delete, acc_delete_async: exit.delete;
    acc_delete_finalize, acc_delete_finalize_async: exit.finalize.delete;
    acc_update_device, acc_update_device_async: update.device;
    acc_update_self, acc_update_self_async: update.host;
}

#[track_caller]
pub fn acc_is_present(data: &dyn Data, bytes: Option<i64>) -> bool {
    let place = named(data, bytes.map(|bytes| bytes.max(1)));
    !place.base.is_null() && device::is_present(place)
}

#[track_caller]
pub fn acc_map_data(data: &dyn Data, memory: &dyn Data, bytes: i64) {
    device::enter().alias(&stretch(data, bytes), stretch(memory, bytes));
}

#[track_caller]
pub fn acc_unmap_data(data: &dyn Data) {
    device::exit().finalize().delete(&pointee(data));
}

#[track_caller]
pub fn acc_allocate_bytes(bytes: i64) -> i64 {
    device_memory::allocate(bytes)
}

#[track_caller]
pub fn acc_free(memory: &dyn Data) {
    if !device_memory::free(memory) {
        fail("acc_free was given memory that acc_malloc did not allocate");
    }
}

pub fn acc_mapped_address(data: &dyn Data) -> i64 {
    let place = pointee(data).listed();
    device::address_is_taken(&place);
    if device::is_present(Place { rank: 0, ..place.clone() }) { place.base as i64 } else { 0 }
}

fn as_bytes(place: Place) -> Place {
    let bytes = (place.count() * place.element_bytes) as i64;
    let first = Place {
        owner: place.owner,
        ..Place::scalar(place.base, 1, <i8 as crate::memory::Element>::INFO)
    };
    stretch(&first, bytes)
}

#[track_caller]
pub fn acc_memcpy_to_device(target: &dyn Data, source: &dyn Data, bytes: i64, _queue: Option<i32>) {
    let source = as_bytes(stretch(source, bytes)).for_reading();
    // SAFETY: it is this many contiguous bytes.
    store_staged(&as_bytes(stretch(target, bytes)), unsafe {
        std::slice::from_raw_parts(source.base, source.count())
    });
}

#[track_caller]
pub fn acc_memcpy_from_device(
    target: &dyn Data,
    source: &dyn Data,
    bytes: i64,
    _queue: Option<i32>,
) {
    let values = current_bytes(&as_bytes(stretch(source, bytes)));
    // SAFETY: it is this many contiguous bytes.
    unsafe {
        as_bytes(stretch(target, bytes)).for_writing().base.copy_from(values.as_ptr(), values.len())
    };
}

#[track_caller]
pub fn acc_memcpy_device(target: &dyn Data, source: &dyn Data, bytes: i64, _queue: Option<i32>) {
    store_staged(
        &as_bytes(stretch(target, bytes)),
        &current_bytes(&as_bytes(stretch(source, bytes))),
    );
}

#[track_caller]
pub fn acc_memcpy_d2d(
    target: &dyn Data,
    source: &dyn Data,
    bytes: i64,
    to: i32,
    from: i32,
    queue: Option<i32>,
) {
    device::select(to.max(from));
    acc_memcpy_device(target, source, bytes, queue);
}

/// Each launch attaches the components that it follows, so there is nothing to do ahead.
pub fn acc_attach(_pointer: &dyn Data, _queue: Option<i32>) {}

#[track_caller]
pub fn acc_wait(_queue: Option<i32>, _other: Option<i32>) {
    device::wait();
}

/// Waiting is one way to make the answer true, and ends any loop that polls.
#[track_caller]
pub fn acc_async_test(_queue: Option<i32>) -> bool {
    device::wait();
    true
}

pub fn acc_set_default_async(queue: i32) {
    DEFAULT_QUEUE.set(if queue == ASYNC_DEFAULT { ASYNC_NOVAL } else { queue });
}

pub fn acc_get_default_async() -> i32 {
    DEFAULT_QUEUE.get()
}

/// Every queue is the default stream.
pub fn acc_get_cuda_stream(_queue: i32) -> i64 {
    0
}

pub fn acc_set_cuda_stream(_queue: i32, _stream: i64) {}

fn is_ours(ty: i32) -> bool {
    matches!(ty, DEVICE_DEFAULT | DEVICE_NOT_HOST | DEVICE_NVIDIA | DEVICE_CURRENT)
}

#[track_caller]
pub fn acc_init(ty: i32) {
    if is_ours(ty) {
        device::init();
    }
}

#[track_caller]
pub fn acc_set_device_type(ty: i32) {
    if !is_ours(ty) {
        fail("regions can run only on the device that FORTLIFT_DEVICE chooses");
    }
}

#[track_caller]
pub fn acc_set_device_num(number: i32, _ty: i32) {
    device::select(number);
}

pub fn acc_get_num_devices(ty: i32) -> i32 {
    (is_ours(ty) || ty == DEVICE_HOST).into()
}

pub fn acc_get_device_type() -> i32 {
    DEVICE_NVIDIA
}

pub fn acc_get_device_num(ty: i32) -> i32 {
    acc_get_num_devices(ty) - 1
}

pub fn acc_on_device(ty: i32) -> bool {
    ty == DEVICE_HOST
}

pub fn acc_get_property(number: i32, ty: i32, property: i32) -> i64 {
    match property {
        1 if device::is_own_number(number.into()) && is_ours(ty) => {
            device::device().backend.memory().1 as i64
        }
        2 if device::is_own_number(number.into()) && is_ours(ty) => device::free_memory() as i64,
        _ => 0,
    }
}

pub fn acc_get_property_string(number: i32, ty: i32, property: i32, answer: &Text) {
    let backend = || &device::device().backend;
    let text = match property {
        _ if !device::is_own_number(number.into()) || !is_ours(ty) => String::new(),
        4 => backend().name(),
        5 => if backend().is_gpu() { "NVIDIA" } else { "fortlift" }.into(),
        6 => backend().driver_version().to_string(),
        _ => String::new(),
    };
    answer.store(text.as_bytes());
}
