//! One launch: from the host's variables to a kernel's arguments.

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

use super::backend::{Address, Arguments, Attribute, Geometry, Space};
use super::grid::{self, Machine};
use super::kernel::{Kernel, Mapping, Parameter, Passing, Usage};
use super::mirror::Mirror;
use super::operands::{Operands, stand_in};
use super::residence::Datum;
use super::{Device, HostThread, device, fail, here, printing};
use crate::memory::{Category, Data, Dim, Int, Place};

/// `cudaErrorInvalidValue` and `cudaErrorInvalidConfiguration`
const INVALID_VALUE: i32 = 1;
const INVALID_CONFIGURATION: i32 = 9;
/// The bytes of work arrays that a thread gets when the host cannot tell what it needs.
const GUESSED_WORKSPACE: u64 = 64 << 10;
const LARGEST_LOCAL_WORKSPACE: u64 = 32 << 10;
const LARGEST_SHARED_SPACE: u64 = 16 << 10;
/// The most memory for one launch's work arrays, which keeps their offsets within 32 bits.
const WORKSPACE_BUDGET: u64 = (1 << 31) - 1;
/// The grid `*`.
const FILLING: i64 = i64::MIN;
const RESULT_BYTES: usize = 16;

#[must_use]
pub struct Launch {
    kernel: &'static Kernel,
    trips: [Option<u64>; 3],
    chevrons: [[i64; 3]; 2],
    shared_bytes: i64,
    workspace: Option<u64>,
    team_space: Option<u64>,
}

macro_rules! launch_settings {
    ($($(#[$about:meta])* $name:ident($launch:ident, $value:ident) $store:block)*) => {
        impl Launch {$(
            $(#[$about])*
            pub fn $name(mut self, value: impl Int) -> Self {
                let ($launch, $value) = (&mut self, value.wide().max(0) as u64);
                $store;
                self
            }
        )*}

        impl Kernel {$(
            $(#[$about])*
            pub fn $name(&'static self, value: impl Int) -> Launch {
                self.prepare().$name(value)
            }
        )*}
    };
}

launch_settings! {
    /// The likely trip count of the loop along x, or along lanes.
    along_x(launch, count) { launch.trips[0] = Some(count) }
    along_y(launch, count) { launch.trips[1] = Some(count) }
    along_z(launch, count) { launch.trips[2] = Some(count) }
    /// The bytes of dynamic shared memory.
    shared_bytes(launch, bytes) { launch.shared_bytes = bytes as i64 }
}

macro_rules! work_arrays {
    ($($(#[$about:meta])* $name:ident => $total:ident;)*) => {$(
        impl Launch {
            $(#[$about])*
            pub fn $name<T>(mut self, names: &[&str], extents: &[impl Int]) -> Self {
                let count: u64 = extents.iter().map(|extent| extent.wide().max(0) as u64).product();
                // Each array starts on a multiple of 16 bytes.
                let each = count * size_of::<T>() as u64 + 16;
                *self.$total.get_or_insert(0) += names.len() as u64 * each;
                self
            }
        }

        impl Kernel {
            $(#[$about])*
            pub fn $name<T>(&'static self, names: &[&str], extents: &[impl Int]) -> Launch {
                self.prepare().$name::<T>(names, extents)
            }
        }
    )*};
}

work_arrays! {
    /// Makes room for work arrays of these extents in each thread.
    work => workspace;
    /// The same, for arrays that a team shares.
    team_work => team_space;
}

impl Arguments {
    /// Those of a launch on contiguous arrays, for asking about a kernel.
    pub(super) fn typical(kernel: &Kernel) -> Self {
        let length = |parameter: &Parameter| match parameter.passing {
            Passing::Array(rank) | Passing::Sequence(rank) => 2 + 3 * rank as u16,
            _ => 1,
        };
        let lengths: Vec<_> = kernel.parameters.iter().map(length).collect();
        let words = vec![
            1;
            usize::from(lengths.iter().sum::<u16>())
                + if kernel.has_workspace { 2 } else { 0 }
        ];
        let workspace = if kernel.has_workspace { Space::Pooled } else { Space::Unused };
        Self {
            is_alone: vec![false; lengths.len()],
            words,
            lengths,
            is_narrow: true,
            workspace,
            team_space: Space::Unused,
        }
    }
}

impl Kernel {
    pub(crate) fn resources(
        &'static self,
        threads: i32,
        shared_bytes: i64,
    ) -> super::backend::Resources {
        let geometry = Geometry {
            grid: [1; 3],
            block: [threads.clamp(1, 1024) as u32, 1, 1],
            team: 1,
            shared_bytes: shared_bytes as u32,
            crowd: 0,
        };
        device().backend.resources(self, &geometry)
    }

    fn prepare(&'static self) -> Launch {
        Launch {
            kernel: self,
            trips: [None; 3],
            chevrons: [[1; 3]; 2],
            shared_bytes: 0,
            workspace: None,
            team_space: None,
        }
    }

    /// `<<<grid, block>>>`, each an integer or a `dim3`.
    pub fn chevrons(&'static self, grid: &dyn Data, block: &dyn Data) -> Launch {
        Launch { chevrons: [extents(grid), extents(block)], ..self.prepare() }
    }

    #[track_caller]
    pub fn launch(&'static self, operands: &[&dyn Data]) {
        self.prepare().launch(operands);
    }
}

fn extents(value: &dyn Data) -> [i64; 3] {
    let place = value.place().for_reading();
    // SAFETY: it is an integer of its size, or a `dim3` of three default integers.
    unsafe {
        match (place.info.category, place.element_bytes) {
            (Category::Derived, _) => (*place.base.cast::<[i32; 3]>()).map(i64::from),
            (_, 8) => [*place.base.cast::<i64>(), 1, 1],
            (_, 4) => [i64::from(*place.base.cast::<i32>()), 1, 1],
            (_, 2) => [i64::from(*place.base.cast::<i16>()), 1, 1],
            _ => [i64::from(*place.base.cast::<i8>()), 1, 1],
        }
    }
}

/// The arguments so far, and what they touch.
struct Binding {
    arguments: Arguments,
    operands: Operands,
    /// The device bytes of each parameter.
    reaches: Vec<Range<Address>>,
    /// Where reductions into host variables go.
    results: Vec<Place>,
}

/// The last launch's lists, whose memory the next one takes over.
static SPARE: HostThread<Cell<Option<(Arguments, Vec<Range<Address>>)>>> =
    HostThread(Cell::new(None));

thread_local! {
    /// Mapped memory for the results of reductions.
    static RESULTS: *mut u8 = device().backend.allocate_mapped(RESULT_BYTES * super::backend::MOST_REDUCTIONS);
    static MACHINE: Machine = {
        let ask = |attribute| device().backend.attribute(attribute) as u64;
        let multiprocessors = ask(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
        let threads = ask(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
        Machine { multiprocessors, resident_threads: multiprocessors * threads }
    };
    static TOTAL_MEMORY: u64 = device().backend.memory().1 as u64;
}

impl Launch {
    /// Starts the kernel, with one operand for each of its parameters.
    #[track_caller]
    pub fn launch(self, operands: &[&dyn Data]) {
        here();
        self.start(operands, Operands::mirror);
    }

    /// `locate` finds the mirror for each operand.
    pub(super) fn start(
        self,
        operands: &[&dyn Data],
        locate: fn(&mut Operands, &Datum, Usage, &str) -> Rc<Mirror>,
    ) {
        let (device, kernel) = (device(), self.kernel);
        assert_eq!(operands.len(), kernel.parameters.len(), "operands of {}", kernel.name);
        let workspace = capacity(kernel.has_workspace, self.workspace);
        let team_space = capacity(kernel.has_team_space, self.team_space);
        let Some(geometry) = self.remembered_geometry(device, workspace, team_space) else {
            return;
        };

        let mut binding = Binding::recycled();
        for (parameter, operand) in kernel.parameters.iter().zip(operands) {
            let before = binding.arguments.words.len();
            let reach = binding.bind(parameter, &mut Datum::unmeasured(operand.place()), locate);
            binding.arguments.lengths.push((binding.arguments.words.len() - before) as u16);
            binding.reaches.push(reach);
        }
        let mut pooled = Vec::new();
        pooled.extend(kernel.uses_addresses.then(|| binding.operands.send_address_table()));
        binding.operands.attach();
        binding.find_aliases(kernel);
        let Binding { mut arguments, operands, results, reaches } = binding;

        let mut provide = |capacity: u64, owners: u64, space: Space| {
            let bytes = if space == Space::Pooled { (capacity * owners) as usize } else { 0 };
            let memory = (bytes > 0).then(|| {
                let memory = device.take_memory(bytes);
                let memory = memory.unwrap_or_else(|| fail("out of device memory for work arrays"));
                pooled.push((memory, bytes));
                memory
            });
            arguments.words.extend([memory.unwrap_or(0), capacity]);
            arguments.is_narrow &= bytes < 1 << 31;
            space
        };
        let teams = geometry.threads() / u64::from(geometry.team);
        let spaces = (
            workspace.map(|bytes| provide(bytes, geometry.threads(), thread_space(device, bytes))),
            team_space.map(|bytes| provide(bytes, teams, shared_space(device, bytes, &geometry))),
        );
        arguments.workspace = spaces.0.unwrap_or_default();
        arguments.team_space = spaces.1.unwrap_or_default();

        if device.checks.is_some() {
            device.wait();
        }
        device.before_own_work();
        let started = device.checks.map(|checks| checks.launching(kernel));
        // SAFETY: `bind` followed the description, which was generated with the kernel.
        unsafe { device.backend.launch(kernel, &geometry, &arguments) };
        if let Some((checks, started)) = device.checks.zip(started) {
            device.wait();
            checks.launched(kernel, started);
        }
        pooled.into_iter().for_each(|(memory, bytes)| device.return_memory(memory, bytes));
        if kernel.prints {
            printing::expect_output();
        }
        drop(operands);
        SPARE.set(Some((arguments, reaches)));
        if !results.is_empty() {
            device.wait();
            for (slot, result) in results.iter().enumerate() {
                // SAFETY: the slot holds a value of the result's type.
                unsafe { result.base.copy_from(result_slot(slot), result.element_bytes) };
            }
        }
    }

    /// A kernel is mostly launched as it was the last time.
    fn remembered_geometry(
        &self,
        device: &Device,
        workspace: Option<u64>,
        team_space: Option<u64>,
    ) -> Option<Geometry> {
        let [x, y, z] = self.trips;
        let sizes = [x, y, z, workspace, team_space];
        match self.kernel.last_geometry.get() {
            Some((same, geometry)) if same == sizes && self.kernel.mapping != Mapping::Authored => {
                Some(geometry)
            }
            _ => self
                .geometry(device, workspace, team_space)
                .inspect(|&geometry| self.kernel.last_geometry.set(Some((sizes, geometry)))),
        }
    }

    /// `None`, with the error kept for `cudaGetLastError`, when the author's is not valid.
    fn geometry(
        &self,
        device: &Device,
        workspace: Option<u64>,
        team_space: Option<u64>,
    ) -> Option<Geometry> {
        if self.kernel.mapping == Mapping::Authored {
            let [mut grid, block] = self.chevrons;
            if grid[0] == FILLING {
                // One block on each multiprocessor can always run at once, whatever the variant.
                grid[0] = MACHINE.with(|machine| machine.multiprocessors) as i64;
            }
            let fits = |extents: [i64; 3], limits: [i64; 3]| {
                extents.iter().zip(limits).all(|(extent, limit)| (1..=limit).contains(extent))
            };
            let most_shared = || {
                let most = Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN;
                i64::from(device.backend.attribute(most))
            };
            let error = if !fits(grid, [i32::MAX.into(), 65535, 65535])
                || !fits(block, [1024, 1024, 64])
                || block.iter().product::<i64>() > 1024
            {
                INVALID_CONFIGURATION
            } else if self.shared_bytes > 0 && self.shared_bytes > most_shared() {
                INVALID_VALUE
            } else {
                let [grid, block] = [grid, block].map(|all| all.map(|extent| extent as u32));
                let shared_bytes = self.shared_bytes as u32;
                return Some(Geometry { grid, block, team: 1, shared_bytes, crowd: 0 });
            };
            device.last_error.set(error);
            return None;
        }
        if !device.backend.is_gpu() {
            return Some(grid::sequential(self.kernel));
        }
        let pooled = workspace.filter(|&bytes| thread_space(device, bytes) == Space::Pooled);
        let most = |bytes: Option<u64>| bytes.map_or(u64::MAX, |bytes| WORKSPACE_BUDGET / bytes);
        let machine = MACHINE.with(|machine| *machine);
        let geometry = grid::choose(self.kernel, self.trips, machine, most(pooled));
        let is_pooled = |bytes: &u64| shared_space(device, *bytes, &geometry) == Space::Pooled;
        Some(match team_space.filter(is_pooled) {
            Some(bytes) => {
                let threads = most(Some(bytes)).saturating_mul(geometry.team.into());
                grid::choose(self.kernel, self.trips, machine, threads.min(most(pooled)))
            }
            None => geometry,
        })
    }
}

fn capacity(is_needed: bool, known: Option<u64>) -> Option<u64> {
    let chosen = || std::env::var("FORTLIFT_WORKSPACE").ok()?.parse().ok();
    is_needed
        .then(|| known.or_else(chosen).unwrap_or(GUESSED_WORKSPACE).max(1).next_multiple_of(16))
}

/// Local memory is the quickest, but the driver reserves it for every thread that could run.
fn thread_space(device: &Device, bytes: u64) -> Space {
    let rounded = bytes.next_multiple_of(bytes.next_power_of_two().div_ceil(4));
    let reserved = || rounded * MACHINE.with(|machine| machine.resident_threads);
    let is_local = device.backend.is_gpu()
        && rounded <= LARGEST_LOCAL_WORKSPACE
        && reserved() <= TOTAL_MEMORY.with(|total| total / 8);
    if is_local { Space::Local(rounded as u32) } else { Space::Pooled }
}

fn shared_space(device: &Device, bytes: u64, geometry: &Geometry) -> Space {
    let rounded = bytes.next_power_of_two();
    let of_block = rounded * u64::from(geometry.block_threads() / geometry.team);
    match geometry.team {
        1 => thread_space(device, bytes),
        _ if device.backend.is_gpu() && of_block <= LARGEST_SHARED_SPACE => {
            Space::Shared(rounded as u32)
        }
        _ => Space::Pooled,
    }
}

fn result_slot(slot: usize) -> *mut u8 {
    RESULTS.with(|results| results.wrapping_add(slot * RESULT_BYTES))
}

impl Binding {
    fn recycled() -> Self {
        let (mut arguments, mut reaches) = SPARE.take().unwrap_or_default();
        arguments.words.clear();
        arguments.lengths.clear();
        arguments.is_alone.clear();
        arguments.is_narrow = true;
        reaches.clear();
        Self { arguments, operands: Operands::default(), reaches, results: Vec::new() }
    }

    /// Adds a parameter's words, and gives the device bytes that it reaches.
    fn bind(
        &mut self,
        parameter: &'static Parameter,
        datum: &mut Datum,
        locate: fn(&mut Operands, &Datum, Usage, &str) -> Rc<Mirror>,
    ) -> Range<Address> {
        let (words, place) = (&mut self.arguments.words, &mut datum.place);
        let rank = match parameter.passing {
            Passing::Value | Passing::Size => {
                if place.base.is_null() {
                    fail(format_args!(
                        "`{}` is absent, unallocated or not associated",
                        parameter.name
                    ));
                }
                if let Some(owner) = &place.owner {
                    owner.before_host_read();
                }
                // SAFETY: a scalar has one element.
                let bytes = unsafe { std::slice::from_raw_parts(place.base, place.element_bytes) };
                words.extend(bytes.chunks(8).map(|chunk| {
                    chunk.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
                }));
                return 0..0;
            }
            Passing::Array(rank) => Some(rank),
            Passing::Sequence(rank) => {
                *place = as_sequence(place.clone(), rank, parameter.name);
                Some(rank)
            }
            _ => None,
        };
        let (base, first) = (place.base as usize, words.len());
        words.push(stand_in(base));
        if let Some(rank) = rank {
            self.push_shape(place, rank, parameter.name);
        }
        if parameter.usage == Usage::Inquired || !datum.measure() {
            return 0..0;
        }
        let is_host_result = parameter.passing == Passing::Result
            && datum.hooked().is_none()
            && datum.residence().find(&datum.range).is_none();
        if is_host_result {
            let slot = result_slot(self.results.len());
            // SAFETY: a reduction's type fits a slot, and no kernel is using the slots.
            unsafe { slot.copy_from(datum.place.base, datum.place.element_bytes) };
            self.arguments.words[first] = slot as Address;
            self.results.push(datum.place.clone());
            return 0..0;
        }
        let mirror = locate(&mut self.operands, datum, parameter.usage, parameter.name);
        self.arguments.words[first] = mirror.address_of(base);
        let start = mirror.address_of(datum.range.start.max(mirror.host.start));
        let reach = start..mirror.address_of(datum.range.end.min(mirror.host.end));
        self.operands.follow(datum, mirror, parameter.members);
        reach
    }

    fn push_shape(&mut self, place: &Place, rank: usize, name: &str) {
        let Arguments { words, is_narrow, .. } = &mut self.arguments;
        let bytes = place.element_bytes.max(1) as i64;
        let is_contiguous = place.is_contiguous();
        words.push(is_contiguous.into());
        let (mut span, mut packed) = (0i64, 1);
        for &Dim { lower, extent, stride } in &place.dims[..rank] {
            if !is_contiguous && stride % bytes != 0 {
                fail(format_args!(
                    "the elements of `{name}` are not a whole number of elements apart"
                ));
            }
            let stride = if is_contiguous { packed } else { stride / bytes };
            packed *= extent;
            span += (lower.abs() + extent) * stride.abs();
            words.extend([lower, extent, stride].map(|value| value as u64));
        }
        *is_narrow &= span < i64::from(i32::MAX / 2);
    }

    fn find_aliases(&mut self, kernel: &Kernel) {
        let reaches_further =
            kernel.uses_addresses || kernel.parameters.iter().any(|one| !one.members.is_empty());
        self.arguments.is_narrow &= !reaches_further || device().pool.borrow().largest < 1 << 31;
        let shares_stores = kernel.cooperates || matches!(kernel.mapping, Mapping::Teams { .. });
        let all = || kernel.parameters.iter().zip(&self.reaches).enumerate();
        let is_alone = all().map(|(position, (parameter, reach))| {
            let writes = parameter.usage.writes();
            let clashes = all().any(|(other, (rival, theirs))| {
                theirs.start < reach.end
                    && reach.start < theirs.end
                    && other != position
                    && (writes || rival.usage.writes())
            });
            !(clashes || reaches_further || writes && shares_stores)
        });
        self.arguments.is_alone.extend(is_alone);
    }
}

/// An actual argument as an explicit-shape dummy of this rank takes it.
pub(crate) fn as_sequence(mut place: Place, rank: usize, name: &str) -> Place {
    if place.rank == rank && !place.is_contiguous() || place.base.is_null() {
        return place;
    }
    let mut stride = place.element_bytes as i64;
    let mut extent = place.count() as i64;
    if place.rank == 0 {
        // An element passes the rest of its array.
        place.owner = place.allocation();
        let end = place.owner.as_ref().map(|owner| owner.start as i64 + owner.bytes as i64);
        extent = end.map_or(1, |end| (end - place.base as i64) / stride.max(1));
    } else if place.rank == 1 {
        stride = place.dims[0].stride;
    } else if !place.is_contiguous() {
        fail(format_args!("a section with gaps is passed to `{name}`, which has another rank"));
    }
    place.rank = rank;
    place.dims.fill(Dim { lower: 1, extent: 1, stride: stride * extent });
    place.dims[0] = Dim { lower: 1, extent, stride };
    place
}
