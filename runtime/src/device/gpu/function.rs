//! A kernel's machine code, loaded on the GPU.

use std::cell::Cell;
use std::ffi::CString;
use std::ptr::null_mut;

use cudarc::driver::sys::{self, CUfunction_attribute::*};

use super::driver::succeed;
use super::variant::entry_name;
use crate::device::backend::{Context, Geometry, Resources};
use crate::device::{Kernel, fail, missing, nvrtc};

pub(super) struct Function {
    pub(super) handle: sys::CUfunction,
    /// The dynamic shared memory that a launch may have. More must be asked for.
    shared_limit: Cell<u32>,
}

impl Function {
    pub(super) fn load(
        kernel: &Kernel,
        source: &str,
        architecture: u32,
        context: &Context,
    ) -> Self {
        nvrtc::supports(architecture).unwrap_or_else(|error| missing(error));
        let flags = std::env::var("FORTLIFT_NVRTC_FLAGS").unwrap_or_default();
        let flags: Vec<_> = flags.split_whitespace().map(String::from).collect();
        let cubin = nvrtc::cubin(kernel.file.name, source, architecture, &flags);
        let cubin = cubin.unwrap_or_else(|log| fail(log));
        let name = CString::new(entry_name(kernel)).unwrap_or_default();
        let (mut module, mut handle, mut global) = (null_mut(), null_mut(), 0);
        // SAFETY: the image is a cubin for this device, whose `fortlift_context` is a `Context`.
        unsafe {
            succeed(sys::cuModuleLoadData(&mut module, cubin.as_ptr().cast()), "load a kernel");
            succeed(sys::cuModuleGetFunction(&mut handle, module, name.as_ptr()), "find a kernel");
            let symbol = c"fortlift_context".as_ptr();
            // A kernel that does not use the context may not have it.
            if sys::cuModuleGetGlobal_v2(&mut global, null_mut(), module, symbol).result().is_ok() {
                let context = std::ptr::from_ref(context).cast();
                succeed(
                    sys::cuMemcpyHtoD_v2(global, context, size_of::<Context>()),
                    "load a kernel",
                );
            }
        }
        Self { handle, shared_limit: Cell::new(0) }
    }

    /// Lets launches have this much dynamic shared memory. With the kernel's static part, any
    /// amount may pass the 48 KiB that need no asking.
    pub(super) fn allow_shared(&self, bytes: u32) -> sys::CUresult {
        if bytes <= self.shared_limit.get() {
            return sys::CUresult::CUDA_SUCCESS;
        }
        let limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the function is loaded.
        let status = unsafe { sys::cuFuncSetAttribute(self.handle, limit, bytes as i32) };
        if status == sys::CUresult::CUDA_SUCCESS {
            self.shared_limit.set(bytes);
        }
        status
    }

    pub(super) fn resources(&self, geometry: &Geometry) -> Resources {
        let (threads, shared) = (geometry.block_threads() as i32, geometry.shared_bytes);
        let ask = |attribute| {
            let mut value = 0;
            // SAFETY: the function is loaded, and the driver writes one integer.
            let status = unsafe { sys::cuFuncGetAttribute(&mut value, attribute, self.handle) };
            succeed(status, "describe a kernel");
            value
        };
        // A size that the kernel cannot have leaves room for no block.
        let mut blocks = 0;
        if self.allow_shared(shared).result().is_ok() {
            let most = sys::cuOccupancyMaxActiveBlocksPerMultiprocessor;
            // SAFETY: as above.
            let status = unsafe { most(&mut blocks, self.handle, threads, shared as usize) };
            succeed(status, "describe a kernel");
        }
        Resources {
            blocks_per_multiprocessor: blocks,
            registers: ask(CU_FUNC_ATTRIBUTE_NUM_REGS),
            local_bytes: ask(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
            shared_bytes: ask(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
            constant_bytes: ask(CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES),
        }
    }
}
