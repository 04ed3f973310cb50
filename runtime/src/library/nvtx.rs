//! The `nvtx` module. As in NVTX itself, a range does nothing when no library is there to take it.

use std::ffi::{CString, c_char};
use std::sync::LazyLock;

use libloading::{Library, Symbol};

use super::nvidia::handle;
use crate::memory::{Data, Text};

static NVTX: LazyLock<Option<Library>> = LazyLock::new(|| {
    // SAFETY: the initialisers of NVIDIA's libraries have no preconditions.
    ["libnvtx3interop.so.1", "libnvToolsExt.so.1"]
        .into_iter()
        .find_map(|name| unsafe { Library::new(name) }.ok())
});

/// # Safety
/// `F` must be the function's type.
unsafe fn function<F>(name: &str) -> Option<Symbol<'static, F>> {
    // SAFETY: the caller's promise.
    unsafe { NVTX.as_ref()?.get(name.as_bytes()).ok() }
}

fn c_string(name: &Text) -> CString {
    CString::new(name.to_trimmed_string().replace('\0', "")).unwrap_or_default()
}

pub fn nvtx_start_range(name: &Text, _colour: Option<i32>) {
    // SAFETY: this is the function's type, and the string outlives the call.
    unsafe {
        function::<unsafe extern "C" fn(*const c_char) -> i32>("nvtxRangePushA")
            .map(|push| push(c_string(name).as_ptr()))
    };
}

pub fn nvtx_end_range() {
    // SAFETY: this is the function's type.
    unsafe { function::<unsafe extern "C" fn() -> i32>("nvtxRangePop").map(|pop| pop()) };
}

pub fn nvtx_open_range(name: &Text) -> i64 {
    // SAFETY: this is the function's type, and the string outlives the call.
    unsafe {
        function::<unsafe extern "C" fn(*const c_char) -> i64>("nvtxRangeStartA")
            .map_or(0, |start| start(c_string(name).as_ptr()))
    }
}

pub fn nvtx_range_end(range: &dyn Data) {
    // SAFETY: this is the function's type.
    unsafe { function::<unsafe extern "C" fn(i64)>("nvtxRangeEnd").map(|end| end(handle(range))) };
}
