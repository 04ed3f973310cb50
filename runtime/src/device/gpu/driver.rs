//! Finding the CUDA driver and its GPU, and reporting what the driver refuses.

use std::cell::Cell;
use std::ffi::CStr;

use cudarc::driver::{result, sys};

use crate::bridge::launcher::local_rank;
use crate::device::{HostThread, Kernel, SITE, fail};
use crate::failure::{Site, fail_at};

const OLDEST_DRIVER: i32 = 12000;

/// As CUDA numbers it, if a driver is installed.
pub(in crate::device) fn driver_version() -> Option<i32> {
    let mut version = 0;
    // SAFETY: the driver's initialisers have no preconditions, and it writes one integer.
    unsafe { sys::is_culib_present() && sys::cuDriverGetVersion(&mut version).result().is_ok() }
        .then_some(version)
}

/// This process's GPU: the ranks on a node take the visible ones in turn.
pub(super) fn chosen_device() -> Result<Option<sys::CUdevice>, String> {
    let Some(version) = driver_version() else { return Ok(None) };
    let device = match result::init() {
        Err(result::DriverError(
            sys::CUresult::CUDA_ERROR_NO_DEVICE | sys::CUresult::CUDA_ERROR_STUB_LIBRARY,
        )) => return Ok(None),
        started => started
            .and_then(|()| result::device::get_count())
            .and_then(|count| result::device::get(local_rank().unwrap_or(0) as i32 % count.max(1)))
            .map_err(|error| format!("the CUDA driver failed: {}", describe(error)))?,
    };
    if version < OLDEST_DRIVER {
        return Err(format!(
            "the driver is for CUDA {}, and 12 or later is needed",
            version / 1000
        ));
    }
    Ok(Some(device))
}

/// The name of this process's GPU, `None` without one, or why one that is present does not work.
pub fn gpu_name() -> Result<Option<String>, String> {
    chosen_device()?.map(|device| result::device::get_name(device).map_err(describe)).transpose()
}

pub(super) fn describe(error: result::DriverError) -> String {
    error.error_string().map_or(format!("{:?}", error.0), |text| text.to_string_lossy().into())
}

/// The launches since the last wait, any of which a failure may be due to.
#[derive(Clone, Copy)]
struct Running {
    latest: &'static Kernel,
    site: Site,
    is_only: bool,
    /// Where kernels leave the reason.
    failure: *const u8,
}

static RUNNING: HostThread<Cell<Option<Running>>> = HostThread(Cell::new(None));

pub(super) fn note_launch(latest: &'static Kernel, failure: *const u8) {
    let is_only = RUNNING.get().is_none();
    RUNNING.set(Some(Running { latest, site: SITE.get(), is_only, failure }));
}

pub(super) fn note_idle() {
    RUNNING.set(None);
}

/// Ends the program unless the driver has done what it was asked to.
#[inline]
pub(super) fn succeed(status: sys::CUresult, action: &str) {
    if let Err(error) = status.result() {
        report(error, action);
    }
}

#[cold]
fn report(error: result::DriverError, action: &str) -> ! {
    crate::device::printing::abandon_output();
    let Some(Running { latest, site, is_only, failure }) = RUNNING.take() else {
        fail(format_args!("the GPU failed to {action}: {}", describe(error)))
    };
    // SAFETY: kernels leave the last byte zero.
    let reason = unsafe { CStr::from_ptr(failure.cast()) }.to_string_lossy();
    let reason = if reason.is_empty() { describe(error) } else { reason.into() };
    let earlier = if is_only { "" } else { ", or one launched before it," };
    fail_at(site, format_args!("kernel `{}`{earlier} failed: {reason}", latest.name))
}
