//! The devices, and the data on them.
//!
//! All work goes to one in-order stream, and the host waits only when it observes something. That
//! is a valid schedule for every `async` queue and CUDA stream.

mod addresses;
mod backend;
mod binding;
mod cache;
mod checks;
mod cpu;
mod deep_copy;
mod directives;
mod exchange;
mod fibres;
mod gpu;
mod grid;
mod kernel;
mod launch;
mod mirror;
pub mod nvrtc;
mod operands;
mod operations;
mod pool;
mod prefetch;
mod printing;
mod residence;
mod retention;
mod toolkit;
mod transfer;

use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::panic::Location;

pub(crate) use addresses::{address_escapes, address_is_taken};
pub use backend::POISON;
pub(crate) use backend::{Attribute, Backend};
pub(crate) use binding::as_sequence;
pub use cache::cache_folder;
pub use directives::*;
pub use exchange::exchange;
pub use gpu::gpu_name;
pub use kernel::{Kernel, KernelFile, Member, Parameter};
pub use launch::Launch;
pub(crate) use operands::Operands;
pub use operations::*;
pub(crate) use pool::free_memory;
pub(crate) use printing::flush_output;
pub use residence::*;
pub(crate) use toolkit::open_library;

use crate::failure::{Site, fail_at};

/// The chosen device and all that is under way on it.
pub(crate) struct Device {
    pub(crate) backend: Box<dyn Backend>,
    pool: RefCell<pool::Pool>,
    transfers: RefCell<transfer::Transfers>,
    checks: Option<&'static checks::Checks>,
    /// Whether redundant transfers are spared. The cpu device's checks watch every one.
    retains: bool,
    /// Advances whenever a descriptor on the device may have gone out of date.
    epoch: Cell<u64>,
    /// The error that `cudaGetLastError` will give.
    pub(crate) last_error: Cell<i32>,
}

/// A static that is quicker to reach than a thread-local.
struct HostThread<T>(T);

// SAFETY: a translated program has one host thread.
unsafe impl<T> Sync for HostThread<T> {}

impl<T> std::ops::Deref for HostThread<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0
    }
}

static STARTED: HostThread<Cell<Option<&'static Device>>> = HostThread(Cell::new(None));
/// The directive or launch in progress, or else the latest.
static SITE: HostThread<Cell<Site>> = HostThread(Cell::new(Location::caller()));

/// Starts the device on first use.
#[inline]
pub(crate) fn device() -> &'static Device {
    STARTED.get().unwrap_or_else(start)
}

#[cold]
fn start() -> &'static Device {
    let choice = std::env::var("FORTLIFT_DEVICE").unwrap_or_else(|_| "auto".into());
    let has_gpu = || gpu_name().unwrap_or_else(|error| missing(error)).is_some();
    let is_gpu = match choice.as_str() {
        "cpu" => false,
        "gpu" if has_gpu() => true,
        "gpu" => missing("no GPU was found"),
        "auto" if has_gpu() => true,
        "auto" => {
            eprintln!("fortlift: no GPU was found, so kernels run on the cpu device");
            false
        }
        other => fail(format_args!("FORTLIFT_DEVICE is `{other}`, not auto, gpu or cpu")),
    };
    let checks = checks::Checks::requested(!is_gpu);
    let backend: Box<dyn Backend> =
        if is_gpu { Box::new(gpu::Gpu::start()) } else { Box::new(cpu::Cpu::start(checks)) };
    let device = Box::leak(Box::new(Device {
        pool: RefCell::default(),
        transfers: RefCell::new(transfer::Transfers::new(&*backend)),
        backend,
        checks,
        retains: is_gpu || checks.is_none(),
        epoch: Cell::new(0),
        last_error: Cell::new(0),
    }));
    STARTED.set(Some(device));
    device
}

/// Notes the caller's line as the place to report failures at.
#[inline]
#[track_caller]
pub(crate) fn here() -> Site {
    SITE.set(Location::caller());
    Location::caller()
}

#[cold]
pub(crate) fn fail(message: impl Display) -> ! {
    fail_at(SITE.get(), message)
}

/// Ends the program for want of a tool or a device.
#[cold]
pub(crate) fn missing(message: impl Display) -> ! {
    crate::io::flush_all();
    eprintln!("fortlift: error: {message}");
    std::process::exit(3)
}

/// Waits for the device and reports a failed kernel. It starts no device.
pub fn finish() {
    if let Some(device) = STARTED.get() {
        device.wait();
        flush_output();
    }
}
