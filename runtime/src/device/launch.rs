//! One launch: its geometry, and room for its work arrays.

use super::backend::{Arguments, Attribute, Geometry, Space};
use super::binding::{Binding, Locate};
use super::grid::{self, Machine};
use super::kernel::{Kernel, Mapping, Parameter, Passing};

use super::{Device, device, fail, here, printing};
use crate::memory::{Category, Data, Int};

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

thread_local! {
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
        self.start(operands, None);
    }

    pub(super) fn start(self, operands: &[&dyn Data], locate: Locate) {
        let (device, kernel) = (device(), self.kernel);
        assert_eq!(operands.len(), kernel.parameters.len(), "operands of {}", kernel.name);
        let workspace = capacity(kernel.has_workspace, self.workspace);
        let team_space = capacity(kernel.has_team_space, self.team_space);
        let Some(geometry) = self.remembered_geometry(device, workspace, team_space) else {
            return;
        };

        let mut binding = Binding::recycled();
        let mut pooled = Vec::new();
        binding.fill(kernel, operands, locate, &mut pooled);
        let arguments = &mut binding.arguments;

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
        unsafe { device.backend.launch(kernel, &geometry, arguments) };
        if let Some((checks, started)) = device.checks.zip(started) {
            device.wait();
            checks.launched(kernel, started);
        }
        pooled.into_iter().for_each(|(memory, bytes)| device.return_memory(memory, bytes));
        if kernel.prints {
            printing::expect_output();
        }
        binding.finish();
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
