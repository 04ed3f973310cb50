//! The cpu device: the same `.cu` text, built by the system's C++ compiler, with memory of its own.

use std::alloc::{Layout, alloc, alloc_zeroed, dealloc};
use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_char};
use std::fmt::Write;
use std::path::Path;
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use rustc_hash::FxHashMap;

use super::backend::*;
use super::cache::built_file;
use super::checks::{self, Checks};
use super::fibres::{self, Vote};
use super::kernel::Mapping;
use super::nvrtc::HEADER;
use super::{Kernel, KernelFile, fail, grid, missing};

/// The running thread and the runtime's services. `Thread` in `platform.cuh` has the same layout.
#[repr(C)]
pub(super) struct Thread {
    pub(super) index: [u32; 3],
    block: [u32; 3],
    block_extent: [u32; 3],
    grid_extent: [u32; 3],
    shared: *mut u8,
    pub(super) line: u32,
    fail: extern "C" fn(*const c_char),
    barrier: extern "C" fn(bool) -> u64,
    exchange: extern "C" fn(u32, u64, i32) -> *const Vote,
    note: extern "C" fn(i32),
    access: extern "C" fn(usize, usize, bool),
    out_of_bounds: extern "C" fn(usize, i32, i64, i64, i64),
}

pub(super) type Entry = unsafe extern "C" fn(*const u64);

const SHARED_BYTES: usize = 227 << 10;
const MEMORY_BYTES: usize = 16 << 30;

pub(super) struct Cpu {
    context: Context,
    thread: *mut Thread,
    /// By kernel, and whether its loads and stores are watched.
    entries: RefCell<FxHashMap<(usize, bool), Entry>>,
    checks: Option<&'static Checks>,
    started: Instant,
    allocated: Cell<usize>,
}

fn layout(bytes: usize) -> Option<Layout> {
    Layout::from_size_align(bytes.max(1), 16).ok()
}

fn zeroed(bytes: usize) -> *mut u8 {
    // SAFETY: the layout's size is not zero.
    let start = layout(bytes).map(|layout| unsafe { alloc_zeroed(layout) });
    start.filter(|start| !start.is_null()).unwrap_or_else(|| fail("out of memory"))
}

extern "C" fn kernel_fails(reason: *const c_char) {
    // SAFETY: kernels pass string literals.
    let reason = unsafe { CStr::from_ptr(reason) }.to_string_lossy();
    super::printing::abandon_output();
    fail(format_args!("a kernel failed: {reason}"))
}

impl Cpu {
    pub(super) fn start(checks: Option<&'static Checks>) -> Self {
        let thread = Box::into_raw(Box::new(Thread {
            index: [0; 3],
            block: [0; 3],
            block_extent: [1; 3],
            grid_extent: [1; 3],
            shared: zeroed(SHARED_BYTES),
            line: 0,
            fail: kernel_fails,
            barrier: fibres::barrier,
            exchange: fibres::exchange,
            note: checks::note,
            access: checks::access,
            out_of_bounds: checks::out_of_bounds,
        }));
        checks.inspect(|checks| checks.observe(thread));
        let context = Context::new(|bytes| zeroed(bytes) as Address, zeroed(FAILURE_CAPACITY));
        Self {
            context,
            thread,
            entries: RefCell::default(),
            checks,
            started: Instant::now(),
            allocated: Cell::new(0),
        }
    }

    fn entry(&self, kernel: &'static Kernel) -> Entry {
        let key = (kernel.key(), self.checks.is_some_and(Checks::watches_accesses));
        if !self.entries.borrow().contains_key(&key) {
            self.load(kernel.file, key.1).unwrap_or_else(|error| fail(error));
        }
        self.entries.borrow()[&key]
    }

    fn load(&self, file: &KernelFile, is_watched: bool) -> Result<(), String> {
        let mut source = format!("{HEADER}\n#line 1 \"{}\"\n", file.name);
        source += &file.text.replace("#include \"fortlift.cuh\"", "");
        for (number, kernel) in file.kernels.iter().enumerate() {
            let call =
                format!("fortlift::entry::call(fortlift::translated::{}, words)", kernel.name);
            let _ = writeln!(
                source,
                "extern \"C\" void entry{number}(const fortlift::Word* words) {{ {call}; }}"
            );
        }
        let team = format!("-DFORTLIFT_TEAM={}", grid::forced_team());
        let mut flags = vec!["-std=c++20", "-O1", "-fPIC", "-w", "-fwrapv", "-ffp-contract=off"];
        flags.extend(["-fno-strict-aliasing", "-fno-exceptions", "-fno-math-errno", &team]);
        flags.extend(self.checks.map(|_| "-DFORTLIFT_CHECK"));
        flags.extend(["-DFORTLIFT_WATCH", "-fsanitize=thread"].iter().filter(|_| is_watched));
        let key = [env::consts::ARCH, &flags.join(" "), &source];
        let library = built_file(&key, "so", |path| build(file.name, &source, &flags, path))?;
        // SAFETY: this is the library just built, whose symbols have the types in `platform.cuh`.
        // It stays loaded for the rest of the run.
        unsafe {
            let library = libloading::Library::new(library).map_err(|error| error.to_string())?;
            let symbol = |name: &str| {
                let found = library.get::<*mut u8>(name.as_bytes());
                found.map(|address| *address).map_err(|error| error.to_string())
            };
            symbol("fortlift_context")?.cast::<Context>().write(self.context);
            symbol("fortlift_thread")?.cast::<*mut Thread>().write(self.thread);
            for (number, kernel) in file.kernels.iter().enumerate() {
                let entry =
                    std::mem::transmute::<*mut u8, Entry>(symbol(&format!("entry{number}"))?);
                self.entries.borrow_mut().insert((kernel.key(), is_watched), entry);
            }
            std::mem::forget(library);
        }
        Ok(())
    }
}

/// Links in a second step, which leaves out the sanitiser's own library.
fn build(name: &str, source: &str, flags: &[&str], library: &Path) -> Result<(), String> {
    let (text, object) = (library.with_extension("cc"), library.with_extension("o"));
    fs::write(&text, source)
        .map_err(|error| format!("cannot write {}: {error}", text.display()))?;
    let compiler = env::var_os("CXX").unwrap_or("c++".into());
    let run = |flags: &[&str], from: &Path, to: &Path| {
        let output = Command::new(&compiler).args(flags).arg(from).arg("-o").arg(to).output();
        let output = output.unwrap_or_else(|error| {
            missing(format_args!(
                "the cpu device needs a C++ compiler, and {} cannot run: {error}",
                compiler.display()
            ))
        });
        let _ = fs::remove_file(from);
        let log = String::from_utf8_lossy(&output.stderr);
        output.status.success().then_some(()).ok_or(format!("cannot compile {name}:\n{log}"))
    };
    run(&[flags, &["-c"]].concat(), &text, &object)?;
    run(&["-shared", "-Wl,-Bsymbolic"], &object, library)
}

/// Each point of a box, with x varying fastest.
pub(super) fn points([width, height, depth]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    (0..depth).flat_map(move |z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z])))
}

impl Backend for Cpu {
    fn is_gpu(&self) -> bool {
        false
    }

    fn name(&self) -> String {
        "fortlift cpu device".into()
    }

    fn driver_version(&self) -> i32 {
        0
    }

    /// The limits that it enforces, and else those of one multiprocessor of a recent GPU.
    fn attribute(&self, attribute: Attribute) -> i32 {
        use cudarc::driver::sys::CUdevice_attribute::*;
        match attribute {
            CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK
            | CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X
            | CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y => 1024,
            CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z => 64,
            CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X => i32::MAX,
            CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y | CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z => 65535,
            CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK => 48 << 10,
            CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
            | CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR => SHARED_BYTES as i32,
            CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY
            | CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK => 64 << 10,
            CU_DEVICE_ATTRIBUTE_WARP_SIZE => 32,
            CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR => 2048,
            CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR => 8,
            CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT
            | CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO
            | CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY => 1,
            _ => 0,
        }
    }

    fn memory(&self) -> (usize, usize) {
        (MEMORY_BYTES - self.allocated.get(), MEMORY_BYTES)
    }

    fn context(&self) -> Context {
        self.context
    }

    fn allocate(&self, bytes: usize) -> Option<Address> {
        // SAFETY: the layout's size is not zero.
        let start = unsafe { alloc(layout(bytes).filter(|_| bytes <= self.memory().0)?) };
        self.allocated.set(self.allocated.get() + if start.is_null() { 0 } else { bytes });
        (!start.is_null()).then_some(start as Address)
    }

    fn free(&self, address: Address, bytes: usize) {
        self.allocated.set(self.allocated.get() - bytes);
        // SAFETY: `allocate` made it with this layout.
        layout(bytes).inspect(|layout| unsafe { dealloc(address as *mut u8, *layout) });
    }

    fn allocate_mapped(&self, bytes: usize) -> *mut u8 {
        zeroed(bytes)
    }

    unsafe fn poison(&self, address: Address, bytes: usize) {
        // SAFETY: the caller's promise.
        unsafe { (address as *mut u8).write_bytes(POISON, bytes) };
    }

    unsafe fn copy(&self, Segment { to, from, bytes }: Segment, _: bool) {
        // SAFETY: the caller's promise.
        unsafe { (to as *mut u8).copy_from(from as *const u8, bytes as usize) };
    }

    unsafe fn copy_segments(&self, table: &[Segment]) {
        // Backwards, so that a batch which relies on its order goes wrong here as on a GPU.
        // SAFETY: the caller's promise.
        table.iter().rev().for_each(|segment| unsafe { self.copy(*segment, false) });
    }

    unsafe fn launch(&self, kernel: &'static Kernel, geometry: &Geometry, arguments: &Arguments) {
        let (entry, thread) = (self.entry(kernel), self.thread);
        let waits = geometry.team > 1 || kernel.cooperates && kernel.mapping == Mapping::Authored;
        // Each thread has a stretch of the workspace, whose address and size follow the parameters.
        let space = arguments.lengths.iter().map(|&length| usize::from(length)).sum::<usize>();
        let words_of = |number: usize| {
            let mut words = arguments.words.clone();
            if kernel.has_workspace {
                words[space] += words[space + 1] * number as u64;
            }
            words
        };
        // SAFETY: only this and the kernel use `thread`, never at once. The rest is the caller's.
        unsafe {
            ((*thread).grid_extent, (*thread).block_extent) = (geometry.grid, geometry.block);
            for block in points(geometry.grid) {
                (*thread).block = block;
                self.checks.inspect(|checks| checks.block_starts());
                if waits {
                    fibres::run_block(thread, geometry.block, entry, &words_of, self.checks);
                    continue;
                }
                for (number, index) in points(geometry.block).enumerate() {
                    (*thread).index = index;
                    self.checks.inspect(|checks| checks.thread_runs(number, 0..0));
                    entry(arguments.words.as_ptr());
                }
            }
        }
    }

    fn synchronise(&self) {}

    fn resources(&self, _: &'static Kernel, _: &Geometry) -> Resources {
        Resources { blocks_per_multiprocessor: 1, ..Resources::default() }
    }

    fn mark(&self, _: Option<u64>) -> u64 {
        1 + self.started.elapsed().as_nanos() as u64
    }

    fn milliseconds_between(&self, start: u64, end: u64) -> f32 {
        (end as i64 - start as i64) as f32 / 1e6
    }
}
