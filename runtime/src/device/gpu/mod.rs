//! The GPU, through the CUDA driver.

mod driver;
mod function;
mod launches;
mod variant;

use std::cell::{RefCell, RefMut};
use std::ptr::null_mut;

use cudarc::driver::{result, sys};
use rustc_hash::FxHashMap;

pub(super) use driver::driver_version;
pub use driver::gpu_name;
use driver::{describe, succeed};
use function::Function;
pub(super) use variant::Variant;

use super::backend::*;
use super::operations::COPY_SEGMENTS;
use super::{Kernel, fail, missing};

pub(super) struct Gpu {
    device: sys::CUdevice,
    context: Context,
    compiled: RefCell<FxHashMap<usize, Vec<(Variant, Function)>>>,
    launches: RefCell<launches::Launches>,
}

fn allocate_mapped(bytes: usize) -> *mut u8 {
    let mut start = null_mut();
    // SAFETY: the driver writes one pointer.
    let status = unsafe { sys::cuMemHostAlloc(&mut start, bytes, sys::CU_MEMHOSTALLOC_DEVICEMAP) };
    succeed(status, "lock host memory");
    start.cast()
}

impl Gpu {
    pub(super) fn start() -> Self {
        let device = driver::chosen_device().unwrap_or_else(|error| missing(error));
        let device = device.unwrap_or_else(|| missing("no GPU was found"));
        let mut context = null_mut();
        let failure;
        // SAFETY: each call gets live pointers, and the sizes that were allocated.
        let context = unsafe {
            succeed(sys::cuDevicePrimaryCtxRetain(&mut context, device), "start");
            succeed(sys::cuCtxSetCurrent(context), "start");
            failure = allocate_mapped(FAILURE_CAPACITY);
            failure.write_bytes(0, FAILURE_CAPACITY);
            let zeroed = |bytes: usize| {
                let mut address = 0;
                succeed(sys::cuMemAlloc_v2(&mut address, bytes), "allocate");
                succeed(sys::cuMemsetD8_v2(address, 0, bytes), "clear memory");
                address
            };
            Context::new(zeroed, failure)
        };
        Self { device, context, compiled: RefCell::default(), launches: RefCell::default() }
    }

    fn architecture(&self) -> u32 {
        let major = self.attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
        (10 * major + self.attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR))
            as u32
    }

    /// The one stream, once all earlier launches are on it.
    fn stream(&self) -> sys::CUstream {
        self.flush();
        null_mut()
    }

    /// The compiled form that suits these arguments.
    fn variant(
        &self,
        kernel: &'static Kernel,
        geometry: &Geometry,
        arguments: &Arguments,
    ) -> RefMut<'_, (Variant, Function)> {
        RefMut::map(self.compiled.borrow_mut(), |compiled| {
            let variants = compiled.entry(kernel.key()).or_default();
            let accepted =
                variants.iter().position(|(known, _)| known.accepts(geometry, arguments));
            let position = accepted.unwrap_or_else(|| {
                let earlier: Vec<_> = variants.iter().map(|(variant, _)| variant).collect();
                let variant = Variant::new(kernel, geometry, arguments, &earlier);
                let source = variant.source(kernel, arguments);
                let function = Function::load(kernel, &source, self.architecture(), &self.context);
                variants.push((variant, function));
                variants.len() - 1
            });
            &mut variants[position]
        })
    }

    /// # Safety
    /// As for `Backend::launch`.
    unsafe fn start_kernel(
        &self,
        kernel: &'static Kernel,
        geometry: &Geometry,
        arguments: &Arguments,
    ) {
        let found = self.variant(kernel, geometry, arguments);
        let (variant, function) = &*found;
        let mut geometry = *geometry;
        if let Space::Shared(bytes) = arguments.team_space {
            geometry.shared_bytes = bytes * geometry.block_threads() / geometry.team;
        }
        succeed(function.allow_shared(geometry.shared_bytes), "reserve shared memory");
        let words = variant.passed(arguments);
        // SAFETY: the entry point takes exactly the passed words; the rest is the caller's promise.
        unsafe {
            if kernel.has_grid_barrier {
                self.flush();
                launches::launch_together(function.handle, geometry, &words.collect::<Vec<_>>());
            } else {
                self.launches.borrow_mut().push(function.handle, geometry, words);
            }
        }
    }
}

impl Backend for Gpu {
    fn is_gpu(&self) -> bool {
        true
    }

    fn name(&self) -> String {
        result::device::get_name(self.device).unwrap_or_else(|error| fail(describe(error)))
    }

    fn driver_version(&self) -> i32 {
        driver_version().unwrap_or(0)
    }

    fn attribute(&self, attribute: Attribute) -> i32 {
        // SAFETY: the device is one that the driver gave.
        let value = unsafe { result::device::get_attribute(self.device, attribute) };
        value.unwrap_or_else(|error| fail(describe(error)))
    }

    fn memory(&self) -> (usize, usize) {
        result::mem_get_info().unwrap_or_else(|error| fail(describe(error)))
    }

    fn context(&self) -> Context {
        self.context
    }

    fn allocate(&self, bytes: usize) -> Option<Address> {
        let mut address = 0;
        // SAFETY: the driver writes one address.
        match unsafe { sys::cuMemAlloc_v2(&mut address, bytes) } {
            sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY => return None,
            status => succeed(status, "allocate"),
        }
        Some(address)
    }

    fn free(&self, address: Address, _: usize) {
        self.flush();
        // SAFETY: the pool frees each block once, after a wait.
        succeed(unsafe { sys::cuMemFree_v2(address) }, "free memory");
    }

    fn allocate_mapped(&self, bytes: usize) -> *mut u8 {
        allocate_mapped(bytes)
    }

    fn page_lock(&self, start: *mut u8, bytes: usize) {
        self.flush();
        // SAFETY: the allocation releases the lock before it is freed. Memory that cannot be
        // locked still copies, only more slowly, so a refusal is no error.
        unsafe {
            match bytes {
                0 => sys::cuMemHostUnregister(start.cast()),
                _ => sys::cuMemHostRegister_v2(start.cast(), bytes, 0),
            }
        };
    }

    unsafe fn poison(&self, address: Address, bytes: usize) {
        // SAFETY: the caller's promise.
        succeed(
            unsafe { sys::cuMemsetD8Async(address, POISON, bytes, self.stream()) },
            "set memory",
        );
    }

    unsafe fn copy(&self, Segment { to, from, bytes }: Segment, waits: bool) {
        // SAFETY: the caller's promise. Addresses are unified, so the driver knows each kind.
        succeed(unsafe { sys::cuMemcpyAsync(to, from, bytes as usize, self.stream()) }, "copy");
        if waits {
            self.synchronise();
        }
    }

    unsafe fn copy_segments(&self, table: &[Segment]) {
        let geometry = Geometry {
            grid: [table.len().div_ceil(4) as u32, 1, 1],
            block: [128, 1, 1],
            team: 1,
            ..Geometry::default()
        };
        let arguments = Arguments {
            words: vec![table.as_ptr() as u64, table.len() as u64],
            lengths: vec![1, 1],
            is_alone: vec![false; 2],
            ..Arguments::default()
        };
        // SAFETY: these are the kernel's parameters; the rest is the caller's promise.
        unsafe {
            match table {
                [only] => self.copy(*only, false),
                _ => self.start_kernel(&COPY_SEGMENTS, &geometry, &arguments),
            }
        }
    }

    unsafe fn launch(&self, kernel: &'static Kernel, geometry: &Geometry, arguments: &Arguments) {
        // SAFETY: the caller's promise.
        unsafe { self.start_kernel(kernel, geometry, arguments) };
        driver::note_launch(kernel, self.context.failure);
    }

    fn flush(&self) {
        self.launches.borrow_mut().flush();
    }

    fn synchronise(&self) {
        // SAFETY: the null stream always exists.
        succeed(unsafe { sys::cuStreamSynchronize(self.stream()) }, "finish its work");
        driver::note_idle();
    }

    fn resources(&self, kernel: &'static Kernel, geometry: &Geometry) -> Resources {
        self.variant(kernel, geometry, &Arguments::typical(kernel)).1.resources(geometry)
    }

    fn mark(&self, reuse: Option<u64>) -> u64 {
        let mut event = reuse.map_or(null_mut(), |mark| mark as sys::CUevent);
        // SAFETY: every mark is an event that this made, and none is ever destroyed.
        unsafe {
            if event.is_null() {
                succeed(sys::cuEventCreate(&mut event, 0), "create an event");
            }
            succeed(sys::cuEventRecord(event, self.stream()), "record an event");
        }
        event as u64
    }

    fn milliseconds_between(&self, start: u64, end: u64) -> f32 {
        self.synchronise();
        type Elapsed = unsafe extern "C" fn(*mut f32, u64, u64) -> sys::CUresult;
        let mut time = 0.0;
        // SAFETY: that is the function's type, and both are recorded events. cudarc binds only the
        // form that drivers have had since CUDA 12.8.
        unsafe {
            let elapsed = sys::culib().get::<Elapsed>(b"cuEventElapsedTime");
            let elapsed = elapsed.unwrap_or_else(|error| fail(error));
            succeed(elapsed(&mut time, start, end), "time an event");
        }
        time
    }
}
