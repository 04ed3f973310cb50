//! The GPU, through the CUDA driver.

use cudarc::driver::{result, sys};

/// The name of the first GPU, `None` without one, or why one that is present does not work.
pub fn gpu_name() -> Result<Option<String>, String> {
    // SAFETY: the driver's initialisers have no preconditions.
    if !unsafe { sys::is_culib_present() } {
        return Ok(None);
    }
    match result::init() {
        Err(result::DriverError(
            sys::CUresult::CUDA_ERROR_NO_DEVICE | sys::CUresult::CUDA_ERROR_STUB_LIBRARY,
        )) => Ok(None),
        started => started
            .and_then(|()| result::device::get(0))
            .and_then(result::device::get_name)
            .map(Some)
            .map_err(|error| format!("the CUDA driver failed: {error}")),
    }
}
