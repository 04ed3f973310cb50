//! The `nvtx` module. As in NVTX itself, a range does nothing when no library is there to take it.

use std::ffi::{CString, c_char, c_void};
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

/// Defines a C function of NVTX for programs that declare it themselves, as most older ones do.
macro_rules! exported {
    ($name:ident($($argument:ident: $type:ty)?)) => {
        /// # Safety
        /// The argument must be as NVTX requires.
        // SAFETY: the symbol is NVTX's own, with its type and its meaning.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($argument: $type)?) -> i32 {
            // SAFETY: this is the function's type, and the caller answers for the argument.
            unsafe {
                function::<unsafe extern "C" fn($($type)?) -> i32>(stringify!($name))
                    .map_or(0, |real| real($($argument)?))
            }
        }
    };
}
exported!(nvtxRangePushA(name: *const c_char));
exported!(nvtxRangePushEx(event: *const c_void));
exported!(nvtxRangePop());

/// The symbols of those functions.
pub const C_FUNCTIONS: [&str; 3] = ["nvtxRangePushA", "nvtxRangePushEx", "nvtxRangePop"];

pub fn nvtx_start_range(name: &Text, _colour: Option<i32>) {
    // SAFETY: the string outlives the call.
    unsafe { nvtxRangePushA(c_string(name).as_ptr()) };
}

pub fn nvtx_end_range() {
    // SAFETY: it takes no argument.
    unsafe { nvtxRangePop() };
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
