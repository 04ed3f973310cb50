//! What the gpu and the cpu device each provide.

use super::Kernel;

/// An address in device memory.
pub(crate) type Address = u64;

/// What every kernel is given. `Context` in `platform.cuh` has the same layout.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Context {
    pub failure: *mut u8,
    pub counters: Address,
    pub printed: Address,
    pub partials: Address,
}

/// Fresh memory holds this on the cpu device and under `verify`. It makes reals NaN.
pub const POISON: u8 = 0xff;
/// Where the start and length of the table of addresses lie, after the counters.
pub(super) const ADDRESS_TABLE: Address = 16;
pub(super) const FAILURE_CAPACITY: usize = 256;
pub(super) const PRINT_CAPACITY: usize = 8 << 20;
/// For all of a kernel's reductions together. Each block has two mailboxes of 32 bytes for each.
pub(super) const MOST_REDUCING_BLOCKS: u64 = 1 << 16;
pub(super) const MOST_REDUCTIONS: usize = 4096;

impl Context {
    pub(super) fn new(allocate: impl Fn(usize) -> Address, failure: *mut u8) -> Self {
        Self {
            failure,
            counters: allocate(ADDRESS_TABLE as usize + 16),
            printed: allocate(PRINT_CAPACITY),
            partials: allocate(64 * MOST_REDUCING_BLOCKS as usize),
        }
    }
}

/// One of several copies that may run at once. `Segment` in `builtin.cu` has the same layout.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Segment {
    pub to: Address,
    pub from: Address,
    pub bytes: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Geometry {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub team: u32,
    pub shared_bytes: u32,
    /// The most threads that one multiprocessor need hold at once, or 0 for all that it can.
    pub crowd: u32,
}

impl Geometry {
    pub fn block_threads(&self) -> u32 {
        self.block.iter().product()
    }

    pub fn threads(&self) -> u64 {
        self.grid.iter().chain(&self.block).map(|&extent| u64::from(extent)).product()
    }
}

/// Where a launch keeps run-time-sized work arrays.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Space {
    #[default]
    Unused,
    /// This many bytes of each thread's local memory.
    Local(u32),
    /// This many bytes for each team, in the block's shared memory.
    Shared(u32),
    /// Pooled device memory, whose address and bytes for each owner end the launch's words.
    Pooled,
}

/// A launch's arguments, laid out as `entry.cuh` reads them.
#[derive(Default)]
pub(crate) struct Arguments {
    pub words: Vec<u64>,
    /// For each parameter, the number of its words.
    pub lengths: Vec<u16>,
    /// For each parameter, whether nothing else reaches data that it or the other writes.
    pub is_alone: Vec<bool>,
    /// Whether every offset fits 32 bits.
    pub is_narrow: bool,
    pub workspace: Space,
    pub team_space: Space,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Resources {
    pub blocks_per_multiprocessor: i32,
    pub registers: i32,
    pub local_bytes: i32,
    pub shared_bytes: i32,
    pub constant_bytes: i32,
}

/// A property of the device, by its number in the CUDA driver.
pub(crate) type Attribute = cudarc::driver::sys::CUdevice_attribute;

pub(crate) trait Backend {
    fn is_gpu(&self) -> bool;
    fn name(&self) -> String;
    /// As CUDA numbers it; 0 for the cpu device.
    fn driver_version(&self) -> i32;
    fn attribute(&self, attribute: Attribute) -> i32;
    /// Free and total bytes.
    fn memory(&self) -> (usize, usize);
    fn context(&self) -> Context;

    fn allocate(&self, bytes: usize) -> Option<Address>;
    fn free(&self, address: Address, bytes: usize);
    /// Host memory that kernels reach at the same address. It is never freed.
    fn allocate_mapped(&self, bytes: usize) -> *mut u8;
    /// Page-locks host memory, or releases it when `bytes` is 0.
    fn page_lock(&self, _start: *mut u8, _bytes: usize) {}

    /// # Safety
    /// The range must be device memory.
    unsafe fn poison(&self, address: Address, bytes: usize);

    /// Copies between any two kinds of memory, after all earlier work. With `waits`, the host's
    /// part is over on return.
    ///
    /// # Safety
    /// Both ranges must be valid until the copy is over.
    unsafe fn copy(&self, segment: Segment, waits: bool);

    /// # Safety
    /// The table must lie in mapped memory, and its ranges in mapped or device memory.
    unsafe fn copy_segments(&self, table: &[Segment]);

    /// # Safety
    /// The arguments must be what the kernel's parameters describe.
    unsafe fn launch(&self, kernel: &'static Kernel, geometry: &Geometry, arguments: &Arguments);
    /// Starts any launches that it is holding back.
    fn flush(&self) {}
    fn synchronise(&self);
    /// What a CUDA Fortran kernel uses when it is compiled for blocks like these.
    fn resources(&self, kernel: &'static Kernel, geometry: &Geometry) -> Resources;

    /// Marks the present point of the stream. `reuse` is a mark that is no longer wanted.
    fn mark(&self, reuse: Option<u64>) -> u64;
    fn milliseconds_between(&self, start: u64, end: u64) -> f32;
}
