//! The descriptions of kernels that a translation's `kernels.rs` holds.

use std::cell::Cell;

use super::HostThread;
use super::backend::Geometry;
use crate::memory::{Category, Data, Place, TypeInfo};

/// One `.cu` file.
pub struct KernelFile {
    pub name: &'static str,
    pub text: &'static str,
    pub kernels: &'static [&'static Kernel],
    /// From each line of `text` on: the Fortran file and line.
    pub lines: &'static [(u32, &'static str, u32)],
}

impl KernelFile {
    pub(super) fn fortran_position(&self, line: u32) -> Option<(&'static str, u32)> {
        let after = self.lines.partition_point(|&(first, ..)| first <= line);
        self.lines.get(after.checked_sub(1)?).map(|&(_, file, line)| (file, line))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mapping {
    /// Loops along this many axes; none for a single thread.
    Grid(usize),
    /// Loops along lanes, inside loops along this many axes.
    Teams {
        axes: usize,
        prefers_lanes: bool,
    },
    Authored,
}

type Sizes = [Option<u64>; 5];

pub struct Kernel {
    pub(super) file: &'static KernelFile,
    pub(super) name: &'static str,
    pub(super) parameters: &'static [Parameter],
    pub(super) mapping: Mapping,
    pub(super) reduces: bool,
    pub(super) cooperates: bool,
    pub(super) has_grid_barrier: bool,
    pub(super) prints: bool,
    pub(super) uses_addresses: bool,
    pub(super) has_thread_loops: bool,
    pub(super) is_tiled: bool,
    /// Whether it needs so few registers that it should be held to those of a full device.
    pub(super) is_light: bool,
    pub(super) has_workspace: bool,
    pub(super) has_team_space: bool,
    /// With the trip counts and work space that it was chosen for.
    pub(super) last_geometry: HostThread<Cell<Option<(Sizes, Geometry)>>>,
}

impl Kernel {
    /// A kernel of one thread.
    pub const fn new(
        file: &'static KernelFile,
        name: &'static str,
        parameters: &'static [Parameter],
    ) -> Self {
        Self {
            file,
            name,
            parameters,
            mapping: Mapping::Grid(0),
            reduces: false,
            cooperates: false,
            has_grid_barrier: false,
            prints: false,
            uses_addresses: false,
            has_thread_loops: false,
            is_tiled: false,
            is_light: false,
            has_workspace: false,
            has_team_space: false,
            last_geometry: HostThread(Cell::new(None)),
        }
    }

    /// Its loops run along this many of x, y and z.
    pub const fn grid(self, axes: usize) -> Self {
        Self { mapping: Mapping::Grid(axes), ..self }
    }

    /// Teams share loops along lanes, inside loops along this many of y and z.
    pub const fn teams(self, axes: usize, prefers_lanes: bool) -> Self {
        Self { mapping: Mapping::Teams { axes, prefers_lanes }, ..self }
    }

    /// Each launch gives its own geometry.
    pub const fn authored(self) -> Self {
        Self { mapping: Mapping::Authored, ..self }
    }

    pub const fn reduces(self) -> Self {
        Self { reduces: true, ..self }
    }

    /// Its threads wait for each other, or see each other's stores.
    pub const fn cooperates(self) -> Self {
        Self { cooperates: true, ..self }
    }

    pub const fn grid_barrier(self) -> Self {
        Self { has_grid_barrier: true, ..self }
    }

    pub const fn prints(self) -> Self {
        Self { prints: true, ..self }
    }

    /// It takes or follows addresses, and so may reach any data whose address was taken.
    pub const fn uses_addresses(self) -> Self {
        Self { uses_addresses: true, ..self }
    }

    /// Each thread runs loops of its own, so it is compiled for the sizes at hand.
    pub const fn thread_loops(self) -> Self {
        Self { has_thread_loops: true, ..self }
    }

    /// Threads that are neighbours along y load the same elements, so blocks span both axes.
    pub const fn tiled(self) -> Self {
        Self { is_tiled: true, ..self }
    }

    /// A `Workspace` follows its parameters.
    pub const fn workspace(self) -> Self {
        Self { has_workspace: true, ..self }
    }

    /// A `TeamSpace` comes last.
    pub const fn team_space(self) -> Self {
        Self { has_team_space: true, ..self }
    }

    pub(super) const fn light(self) -> Self {
        Self { is_light: true, ..self }
    }

    pub(super) fn key(&'static self) -> usize {
        std::ptr::from_ref(self) as usize
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Passing {
    Value,
    Size,
    Reference,
    /// A scalar that may be absent, unallocated or disassociated.
    Pointer,
    Result,
    Array(usize),
    Sequence(usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Usage {
    Inquired,
    Read,
    Written,
    /// Every byte is written and none is read.
    Overwritten,
}

impl Usage {
    pub(super) fn writes(self) -> bool {
        matches!(self, Self::Written | Self::Overwritten)
    }
}

#[derive(Clone, Copy)]
pub struct Parameter {
    pub(super) name: &'static str,
    pub(super) passing: Passing,
    pub(super) usage: Usage,
    pub(super) members: &'static [Member],
    pub(super) is_walked: bool,
}

impl Parameter {
    const fn new(name: &'static str, passing: Passing) -> Self {
        Self { name, passing, usage: Usage::Read, members: &[], is_walked: false }
    }

    pub const fn value(name: &'static str) -> Self {
        Self::new(name, Passing::Value)
    }

    /// An integer by value that the kernel may be compiled for.
    pub const fn size(name: &'static str) -> Self {
        Self::new(name, Passing::Size)
    }

    pub const fn reference(name: &'static str) -> Self {
        Self::new(name, Passing::Reference)
    }

    /// A scalar that may be absent, unallocated or disassociated.
    pub const fn pointer(name: &'static str) -> Self {
        Self::new(name, Passing::Pointer)
    }

    /// A scalar that receives a reduction.
    pub const fn result(name: &'static str) -> Self {
        Self::new(name, Passing::Result).written()
    }

    pub const fn array(name: &'static str, rank: usize) -> Self {
        Self::new(name, Passing::Array(rank))
    }

    /// An explicit-shape or assumed-size dummy.
    pub const fn sequence(name: &'static str, rank: usize) -> Self {
        Self::new(name, Passing::Sequence(rank))
    }

    pub const fn written(self) -> Self {
        Self { usage: Usage::Written, ..self }
    }

    /// Each thread takes neighbouring values of it, so loads of several at once pay.
    pub const fn walked(self) -> Self {
        Self { is_walked: true, ..self }
    }

    /// Only its bounds and status are used.
    pub const fn inquired(self) -> Self {
        Self { usage: Usage::Inquired, ..self }
    }

    /// The deep copy: the components whose targets travel with it, at any depth.
    pub const fn with(self, members: &'static [Member]) -> Self {
        Self { members, ..self }
    }
}

/// An allocatable or pointer component that a kernel follows.
#[derive(Clone, Copy)]
pub struct Member {
    pub(super) name: &'static str,
    pub(super) usage: Usage,
}

impl Member {
    pub const fn read(name: &'static str) -> Self {
        Self { name, usage: Usage::Read }
    }

    pub const fn written(name: &'static str) -> Self {
        Self { name, usage: Usage::Written }
    }
}

/// A kernel as the argument of a CUDA routine.
impl Data for Kernel {
    fn place(&self) -> Place {
        Place::scalar(std::ptr::from_ref(self).cast_mut().cast(), 0, &KERNEL)
    }
}

static KERNEL: TypeInfo = TypeInfo::intrinsic("kernel", Category::Procedure, 0);

impl Kernel {
    pub(crate) fn named_by(data: &dyn Data) -> Option<&'static Self> {
        let place = data.place();
        // SAFETY: only a kernel has this type, and kernels are statics.
        place.info.is(&KERNEL).then(|| unsafe { &*place.base.cast() })
    }
}
