//! Chooses the geometry of a launch from its trip counts.

use std::sync::LazyLock;

use super::backend::{Geometry, MOST_REDUCING_BLOCKS};
use super::kernel::{Kernel, Mapping, Passing};

/// What the geometry depends on.
#[derive(Clone, Copy)]
pub(super) struct Machine {
    pub(super) multiprocessors: u64,
    /// The most threads that run at once.
    pub(super) resident_threads: u64,
}

/// Along x, few enough blocks that a thread's number and stride fit 32 bits with their sign.
const LARGEST_GRID: [u64; 3] = [1 << 20, 65535, 65535];
const DEEPEST_BLOCK: u64 = 64;
/// With no more threads than this on a multiprocessor, each must keep many loads in flight.
const SPARSE_THREADS: u64 = 512;

/// `FORTLIFT_TEAM`, which overrides the choice of team size.
static FORCED_TEAM: LazyLock<Option<u64>> = LazyLock::new(|| {
    let text = std::env::var("FORTLIFT_TEAM").ok()?;
    let size = text.parse().ok().filter(|size: &u64| size.is_power_of_two() && *size <= 1024);
    Some(size.unwrap_or_else(|| super::fail("FORTLIFT_TEAM must be a power of two up to 1024")))
});

/// The cpu device runs a kernel's loops in order, on one team.
pub(super) fn sequential(kernel: &Kernel) -> Geometry {
    let is_team = matches!(kernel.mapping, Mapping::Teams { .. });
    let team = if is_team { forced_team() } else { 1 };
    Geometry { grid: [1; 3], block: [team, 1, 1], team, ..Geometry::default() }
}

pub(super) fn forced_team() -> u32 {
    FORCED_TEAM.unwrap_or(1) as u32
}

/// `most_threads` limits the grid, for kernels that keep memory for each thread.
pub(super) fn choose(
    kernel: &Kernel,
    trips: [Option<u64>; 3],
    machine: Machine,
    most_threads: u64,
) -> Geometry {
    let (axes, prefers_lanes) = match kernel.mapping {
        Mapping::Teams { axes, prefers_lanes } => (axes + 1, Some(prefers_lanes)),
        Mapping::Grid(axes) => (axes, None),
        Mapping::Authored => (0, None),
    };
    // Where the host cannot tell a count, guess so that the grid fills the device.
    let guess = |axis: usize| match (axis, axes) {
        (0, 1) => machine.resident_threads,
        (0, _) => 128,
        _ => 1024,
    };
    let mut counts = [1; 3];
    for (axis, count) in counts.iter_mut().enumerate().take(axes) {
        *count = trips[axis].unwrap_or_else(|| guess(axis)).clamp(1, 1 << 40);
    }
    let total = |counts: [u64; 3]| counts.iter().fold(1u64, |all, &one| all.saturating_mul(one));

    let team = prefers_lanes.map_or(1, |prefers| team_size(counts, prefers, machine));
    if prefers_lanes.is_some() {
        counts[0] = team;
    }
    let mut threads = if kernel.has_thread_loops && !kernel.is_tiled { 128 } else { 256 };
    while threads > 32 && total(counts) < threads * machine.multiprocessors {
        threads /= 2;
    }
    let width = match prefers_lanes {
        Some(_) if team > 32 => {
            threads = team;
            team
        }
        Some(_) => team,
        None if kernel.is_tiled => row_width(counts[0], 32),
        None => row_width(counts[0], threads),
    };
    let mut height = counts[1].next_power_of_two().min(threads / width);
    let depth = counts[2].next_power_of_two().min(threads / width / height).min(DEEPEST_BLOCK);
    let mut block = [width, height, depth];
    // Reductions need whole warps. A team's width is fixed, and one thread must stay one.
    let short = (32 / total(block)).max(1);
    match (prefers_lanes, axes) {
        (Some(_), _) => height *= short,
        (None, 1..) => block[0] *= short,
        (None, 0) => {}
    }
    block[1] = height;

    let mut grid = [0, 1, 2].map(|axis| counts[axis].div_ceil(block[axis]).min(LARGEST_GRID[axis]));
    let mut most_blocks = (most_threads / total(block)).max(1);
    let resident = machine.resident_threads / total(block);
    // Threads that do little gain from several iterations each, which along y are neighbours.
    let arrays =
        kernel.parameters.iter().filter(|one| matches!(one.passing, Passing::Array(_))).count();
    if kernel.reduces {
        let wanted = if grid[1] > 1 { total(grid) / 8 } else { 0 };
        let results = kernel
            .parameters
            .iter()
            .filter(|one| one.passing != Passing::Value && one.usage.writes())
            .count();
        most_blocks = most_blocks
            .min(wanted.max(2 * resident))
            .min(MOST_REDUCING_BLOCKS / results.max(1) as u64);
    } else if !kernel.has_thread_loops && arrays < 3 {
        most_blocks = most_blocks.min((total(grid) / 4).max(4 * resident));
    }
    for axis in [1, 2, 0] {
        let others = total(grid) / grid[axis];
        let allowed = (most_blocks / others).clamp(1, grid[axis]);
        // The fewest blocks that need no more passes.
        grid[axis] = grid[axis].div_ceil(grid[axis].div_ceil(allowed));
    }
    let has_loops = kernel.has_thread_loops || prefers_lanes.is_some();
    let crowd = total(grid).div_ceil(machine.multiprocessors) * total(block);
    let is_sparse = has_loops && crowd <= SPARSE_THREADS.max(total(block));
    let full = machine.resident_threads / machine.multiprocessors;
    Geometry {
        crowd: match () {
            () if is_sparse => crowd.next_power_of_two().max(256),
            // Its loads mostly hit the cache, so half the threads will do.
            () if kernel.is_tiled => full / 2,
            () if kernel.is_light => full,
            () => 0,
        } as u32,
        grid: grid.map(|extent| extent as u32),
        block: block.map(|extent| extent as u32),
        team: team as u32,
        shared_bytes: 0,
    }
}

/// The widest row of a block that leaves few threads idle.
fn row_width(count: u64, threads: u64) -> u64 {
    let mut width = count.next_power_of_two().min(threads);
    while width > 32 && count.next_multiple_of(width) > count + count / 8 {
        width /= 2;
    }
    width
}

fn team_size(counts: [u64; 3], prefers_lanes: bool, machine: Machine) -> u64 {
    let teams = counts[1].saturating_mul(counts[2]);
    let to_fill = (machine.resident_threads / 2 / teams).max(1).next_power_of_two();
    let wanted = match (prefers_lanes, to_fill) {
        // With teams to spare, each lane takes at least two iterations.
        (true, _) => to_fill.max(1 << (counts[0] / 2).clamp(1, 32).ilog2()),
        (false, ..=8) => 1,
        // The smaller the teams, the more of a warp's loads are neighbours.
        (false, ..=32) => to_fill / 4,
        (false, _) => to_fill,
    };
    FORCED_TEAM.unwrap_or(wanted.min(counts[0].next_power_of_two()).min(1024))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::KernelFile;

    static FILE: KernelFile = KernelFile { name: "", text: "", kernels: &[], lines: &[] };
    const MACHINE: Machine = Machine { multiprocessors: 132, resident_threads: 132 * 2048 };

    #[test]
    fn every_geometry_is_one_that_the_device_and_reductions_accept() {
        let counts = [None, Some(0), Some(1), Some(3), Some(201), Some(70_000), Some(1 << 33)];
        let plain = || Kernel::new(&FILE, "", &[]).reduces();
        let kernels =
            [plain().grid(1), plain().grid(3), plain().teams(1, true), plain().teams(2, false)];
        for kernel in &kernels {
            for (x, y, z) in
                counts.iter().flat_map(|x| counts.map(|y| counts.map(|z| (*x, y, z)))).flatten()
            {
                let geometry = choose(kernel, [x, y, z], MACHINE, u64::MAX);
                let threads = geometry.block_threads();
                assert!(threads.is_multiple_of(32) && threads <= 1024 && geometry.block[2] <= 64);
                assert!(
                    (1..=MOST_REDUCING_BLOCKS).contains(&(geometry.threads() / u64::from(threads)))
                );
                if let Mapping::Teams { .. } = kernel.mapping {
                    assert_eq!((geometry.block[0], geometry.grid[0]), (geometry.team, 1));
                    assert!(geometry.team <= 32 || threads == geometry.team);
                }
            }
        }
    }

    #[test]
    fn threads_along_a_very_long_loop_are_numbered_in_31_bits() {
        let kernel = Kernel::new(&FILE, "", &[]).grid(1).thread_loops();
        for count in [i32::MAX as u64, 1 << 33] {
            assert!(
                choose(&kernel, [Some(count), None, None], MACHINE, u64::MAX).threads() <= 1 << 30
            );
        }
    }

    #[test]
    fn few_long_columns_get_teams_and_many_get_threads() {
        let kernel = Kernel::new(&FILE, "", &[]).teams(1, false);
        let team = |levels, columns| {
            choose(&kernel, [Some(levels), Some(columns), None], MACHINE, u64::MAX).team
        };
        assert_eq!((team(1 << 20, 16), team(100, 1 << 20)), (1024, 1));
    }
}
