//! NVIDIA's numerical libraries, opened on first use. They work on the default stream, as kernels do.

use std::ffi::c_void;
use std::sync::OnceLock;

use super::device_memory::{pointee, word};
use crate::device::{self, Operands, here, missing};
use crate::failure::fail;
use crate::memory::{Category, Data, Place};

pub(super) struct Nvidia {
    title: &'static str,
    /// The file's name, then the major versions to try.
    stem: &'static str,
    versions: &'static [i32],
    library: OnceLock<libloading::Library>,
}

impl Nvidia {
    pub(super) const fn new(
        title: &'static str,
        stem: &'static str,
        versions: &'static [i32],
    ) -> Self {
        Self { title, stem, versions, library: OnceLock::new() }
    }

    /// A function of the library, once all earlier work has been started.
    #[track_caller]
    pub(super) fn function(&self, name: &str) -> *const c_void {
        here();
        if !device::device().backend.is_gpu() {
            missing(format_args!("this program calls {}, which needs a GPU", self.title));
        }
        let library = self.library.get_or_init(|| {
            device::open_library(self.stem, self.versions, None, None).unwrap_or_else(|| {
                missing(format_args!(
                    "{} was not found: set CUDA_HOME, or add the folder of {} to LD_LIBRARY_PATH",
                    self.title, self.stem
                ))
            })
        });
        device::device().before_work();
        // SAFETY: only the symbol's address is taken.
        let found = unsafe { library.get::<*const c_void>(name.as_bytes()) };
        *found.unwrap_or_else(|_| {
            fail(format_args!("{} has no {name} for these arguments' type", self.title))
        })
    }
}

/// Calls a function that returns a status, with arguments of exactly its C types.
macro_rules! call {
    ($library:ident, $name:expr $(, $argument:ident: $ty:ty)*) => {{
        let function = $library.function(&$name);
        // SAFETY: the library's header declares the function so, and each address is live.
        unsafe { std::mem::transmute::<*const std::ffi::c_void, unsafe extern "C" fn($($ty),*) -> i32>(function)($($argument),*) }
    }};
}
pub(super) use call;

pub(super) fn handle(data: &dyn Data) -> i64 {
    // SAFETY: a handle is one word.
    unsafe { *word(data) }
}

/// The device address of an argument, which reaches to the end of its array.
#[track_caller]
pub(crate) fn on_device(operands: &mut Operands, data: &dyn Data, is_written: bool) -> u64 {
    here();
    let place = pointee(data);
    if !place.is_contiguous() {
        fail("a section with gaps is passed to a CUDA library");
    }
    operands.address(
        device::as_sequence(place, 1, "the library"),
        is_written,
        "a library's argument",
    )
}

/// BLAS's letter for a type.
#[track_caller]
pub(super) fn letter(place: &Place) -> char {
    match (place.info.category, place.element_bytes) {
        (Category::Real, 4) => 'S',
        (Category::Real, _) => 'D',
        (Category::Complex, 8) => 'C',
        (Category::Complex, _) => 'Z',
        _ => fail("this argument must be real or complex"),
    }
}
