//! The GPU, through the CUDA driver.

use std::cell::{Cell, RefCell, RefMut};
use std::ffi::{CStr, CString, c_void};
use std::ptr::null_mut;

use cudarc::driver::{result, sys};
use rustc_hash::FxHashMap;

use super::backend::*;
use super::operations::COPY_SEGMENTS;
use super::variant::{Variant, entry_name};
use super::{Kernel, SITE, fail, missing, nvrtc};
use crate::failure::{Site, fail_at};

/// Dynamic shared memory past this size must be asked for.
const ORDINARY_SHARED_BYTES: u32 = 48 << 10;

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

pub(super) struct Gpu {
    device: sys::CUdevice,
    context: Context,
    compiled: RefCell<FxHashMap<usize, Vec<(Variant, sys::CUfunction)>>>,
    /// The latest of the program's launches, and how many have started since the last wait.
    running: Cell<Option<(&'static Kernel, Site, u32)>>,
}

fn expect(status: sys::CUresult, action: &str) {
    if let Err(error) = status.result() {
        fail(format_args!("the GPU failed to {action}: {}", describe(error)));
    }
}

fn describe(error: result::DriverError) -> String {
    error.error_string().map_or(format!("{:?}", error.0), |text| text.to_string_lossy().into())
}

fn allocate_mapped(bytes: usize) -> *mut u8 {
    let mut start = null_mut();
    // SAFETY: the driver writes one pointer.
    let status = unsafe { sys::cuMemHostAlloc(&mut start, bytes, sys::CU_MEMHOSTALLOC_DEVICEMAP) };
    expect(status, "lock host memory");
    start.cast()
}

impl Gpu {
    pub(super) fn start() -> Self {
        let device = result::device::get(0).unwrap_or_else(|error| missing(describe(error)));
        let mut context = null_mut();
        let failure;
        // SAFETY: each call gets live pointers, and the sizes that were allocated.
        let context = unsafe {
            expect(sys::cuDevicePrimaryCtxRetain(&mut context, device), "start");
            expect(sys::cuCtxSetCurrent(context), "start");
            failure = allocate_mapped(FAILURE_CAPACITY);
            failure.write_bytes(0, FAILURE_CAPACITY);
            let zeroed = |bytes: usize| {
                let mut address = 0;
                expect(sys::cuMemAlloc_v2(&mut address, bytes), "allocate");
                expect(sys::cuMemsetD8_v2(address, 0, bytes), "clear memory");
                address
            };
            Context::new(zeroed, failure)
        };
        Self { device, context, compiled: RefCell::default(), running: Cell::new(None) }
    }

    /// Reports a failure, which may be that of any kernel since the last wait.
    fn check(&self, status: sys::CUresult, action: &str) {
        let (Err(error), Some((kernel, site, count))) = (status.result(), self.running.take())
        else {
            return expect(status, action);
        };
        super::printing::abandon_output();
        // SAFETY: kernels leave the last byte zero.
        let reason = unsafe { CStr::from_ptr(self.context.failure.cast()) }.to_string_lossy();
        let reason = if reason.is_empty() { describe(error) } else { reason.into() };
        let earlier = if count > 1 { ", or one launched before it," } else { "" };
        fail_at(site, format_args!("kernel `{}`{earlier} failed: {reason}", kernel.name));
    }

    #[inline]
    fn succeed(&self, status: sys::CUresult, action: &str) {
        if status != sys::CUresult::CUDA_SUCCESS {
            self.check(status, action);
        }
    }

    fn compile(&self, kernel: &Kernel, source: &str) -> sys::CUfunction {
        let architecture = 10
            * self.attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
            + self.attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
        nvrtc::version().unwrap_or_else(|error| missing(error));
        let flags = std::env::var("FORTLIFT_NVRTC_FLAGS").unwrap_or_default();
        let flags: Vec<_> = flags.split_whitespace().map(String::from).collect();
        let cubin = nvrtc::cubin(kernel.file.name, source, architecture as u32, &flags);
        let cubin = cubin.unwrap_or_else(|log| fail(log));
        let name = CString::new(entry_name(kernel)).unwrap_or_default();
        let (mut module, mut function, mut global) = (null_mut(), null_mut(), 0);
        let context = std::ptr::from_ref(&self.context).cast();
        // SAFETY: the image is a cubin for this device, whose `fortlift_context` is a `Context`.
        unsafe {
            self.succeed(
                sys::cuModuleLoadData(&mut module, cubin.as_ptr().cast()),
                "load a kernel",
            );
            self.succeed(
                sys::cuModuleGetFunction(&mut function, module, name.as_ptr()),
                "find a kernel",
            );
            let symbol = c"fortlift_context".as_ptr();
            // A kernel that does not use the context may not have it.
            if sys::cuModuleGetGlobal_v2(&mut global, null_mut(), module, symbol).result().is_ok() {
                let status = sys::cuMemcpyHtoD_v2(global, context, size_of::<Context>());
                self.succeed(status, "load a kernel");
            }
        }
        function
    }

    /// The compiled form that suits these arguments.
    fn variant(
        &self,
        kernel: &'static Kernel,
        geometry: &Geometry,
        arguments: &Arguments,
    ) -> RefMut<'_, (Variant, sys::CUfunction)> {
        RefMut::map(self.compiled.borrow_mut(), |compiled| {
            let variants = compiled.entry(kernel.key()).or_default();
            let accepted =
                variants.iter().position(|(known, _)| known.accepts(geometry, arguments));
            let position = accepted.unwrap_or_else(|| {
                let earlier: Vec<_> = variants.iter().map(|(variant, _)| variant).collect();
                let variant = Variant::new(kernel, geometry, arguments, &earlier);
                let function = self.compile(kernel, &variant.source(kernel, arguments));
                variants.push((variant, function));
                variants.len() - 1
            });
            &mut variants[position]
        })
    }

    unsafe fn start_kernel(
        &self,
        kernel: &'static Kernel,
        geometry: &Geometry,
        arguments: &Arguments,
    ) {
        let found = self.variant(kernel, geometry, arguments);
        let (variant, function) = &*found;
        let pointer = |word: &u64| std::ptr::from_ref(word).cast_mut().cast::<c_void>();
        let mut pointers = Vec::with_capacity(arguments.words.len());
        pointers.extend(variant.passed(arguments).map(pointer));
        let Geometry { grid: [gx, gy, gz], block: [bx, by, bz], team, mut shared_bytes } =
            *geometry;
        if let Space::Shared(bytes) = arguments.team_space {
            shared_bytes = bytes * geometry.block_threads() / team;
        }
        // SAFETY: the entry point takes exactly the passed words; the rest is the caller's promise.
        let status = unsafe {
            if shared_bytes > ORDINARY_SHARED_BYTES / 2 {
                let most =
                    sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
                self.succeed(
                    sys::cuFuncSetAttribute(*function, most, shared_bytes as i32),
                    "reserve shared memory",
                );
            }
            let (stream, parameters) = (null_mut(), pointers.as_mut_ptr());
            if kernel.has_grid_barrier {
                sys::cuLaunchCooperativeKernel(
                    *function,
                    gx,
                    gy,
                    gz,
                    bx,
                    by,
                    bz,
                    shared_bytes,
                    stream,
                    parameters,
                )
            } else {
                sys::cuLaunchKernel(
                    *function,
                    gx,
                    gy,
                    gz,
                    bx,
                    by,
                    bz,
                    shared_bytes,
                    stream,
                    parameters,
                    null_mut(),
                )
            }
        };
        drop(found);
        self.succeed(status, "launch a kernel");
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
        let mut version = 0;
        // SAFETY: the driver writes one integer.
        self.succeed(unsafe { sys::cuDriverGetVersion(&mut version) }, "tell its version");
        version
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
            status => self.succeed(status, "allocate"),
        }
        Some(address)
    }

    fn free(&self, address: Address, _: usize) {
        // SAFETY: the pool frees each block once, after a wait.
        self.succeed(unsafe { sys::cuMemFree_v2(address) }, "free memory");
    }

    fn allocate_mapped(&self, bytes: usize) -> *mut u8 {
        allocate_mapped(bytes)
    }

    fn page_lock(&self, start: *mut u8, bytes: usize) {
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
        self.succeed(unsafe { sys::cuMemsetD8_v2(address, POISON, bytes) }, "set memory");
    }

    unsafe fn copy(&self, Segment { to, from, bytes }: Segment, waits: bool) {
        // SAFETY: the caller's promise. Addresses are unified, so the driver knows each kind.
        self.succeed(unsafe { sys::cuMemcpyAsync(to, from, bytes as usize, null_mut()) }, "copy");
        if waits {
            self.synchronise();
        }
    }

    unsafe fn copy_segments(&self, table: &[Segment]) {
        let geometry = Geometry {
            grid: [table.len().div_ceil(4) as u32, 1, 1],
            block: [128, 1, 1],
            team: 1,
            shared_bytes: 0,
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
        let count = self.running.get().map_or(0, |(.., count)| count);
        self.running.set(Some((kernel, SITE.get(), count.saturating_add(1))));
    }

    fn synchronise(&self) {
        // SAFETY: the null stream always exists.
        self.succeed(unsafe { sys::cuStreamSynchronize(null_mut()) }, "finish its work");
        self.running.set(None);
    }

    fn resources(&self, kernel: &'static Kernel, geometry: &Geometry) -> Resources {
        use sys::CUfunction_attribute::*;
        let function = self.variant(kernel, geometry, &Arguments::typical(kernel)).1;
        let (threads, shared) = (geometry.block_threads() as i32, geometry.shared_bytes);
        let mut blocks = 0;
        // SAFETY: the function is loaded, and the driver writes one integer each time.
        let ask = |attribute| unsafe {
            let mut value = 0;
            self.succeed(
                sys::cuFuncGetAttribute(&mut value, attribute, function),
                "describe a kernel",
            );
            value
        };
        // SAFETY: as above. A size that the kernel cannot have leaves room for no block.
        unsafe {
            if sys::cuFuncSetAttribute(
                function,
                CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                shared.max(ORDINARY_SHARED_BYTES / 2) as i32,
            )
            .result()
            .is_ok()
            {
                self.succeed(
                    sys::cuOccupancyMaxActiveBlocksPerMultiprocessor(
                        &mut blocks,
                        function,
                        threads,
                        shared as usize,
                    ),
                    "describe a kernel",
                );
            }
        }
        Resources {
            blocks_per_multiprocessor: blocks,
            registers: ask(CU_FUNC_ATTRIBUTE_NUM_REGS),
            local_bytes: ask(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
            shared_bytes: ask(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
            constant_bytes: ask(CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES),
        }
    }

    fn mark(&self, reuse: Option<u64>) -> u64 {
        let mut event = reuse.map_or(null_mut(), |mark| mark as sys::CUevent);
        // SAFETY: every mark is an event that this made, and none is ever destroyed.
        unsafe {
            if event.is_null() {
                self.succeed(sys::cuEventCreate(&mut event, 0), "create an event");
            }
            self.succeed(sys::cuEventRecord(event, null_mut()), "record an event");
        }
        event as u64
    }

    fn milliseconds_between(&self, start: u64, end: u64) -> f32 {
        self.synchronise();
        // SAFETY: both are recorded events.
        let time = unsafe { result::event::elapsed(start as _, end as _) };
        time.unwrap_or_else(|error| fail(describe(error)))
    }
}
