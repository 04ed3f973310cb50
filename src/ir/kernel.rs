//! What `transform::offload` makes for the device.

use super::{Block, ModuleId, Name, ProcId, ReductionOp, VarId};
use crate::source::{Comments, Span};

/// In a kernel's body, an `Associate` alias with a declared shape takes that shape as a dummy
/// argument would, and a scalar that no `Block` declares is declared by the loops that it counts.
#[derive(Clone, Debug)]
pub struct Kernel {
    pub name: Name,
    pub module: ModuleId,
    pub span: Span,
    pub comments: Comments,
    pub parameters: Vec<Parameter>,
    pub mapping: Mapping,
    pub body: Block,
    pub reductions: Vec<KernelReduction>,
    /// The routines that the region's loops were hoisted into.
    pub hoisted: Vec<ProcId>,
    pub needs: Needs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mapping {
    /// One thread.
    Serial,
    /// A thread for each iteration of the loops with an axis.
    Grid,
    /// A team for each iteration of the loops along y and z. Unless `prefers_lanes`, a team has
    /// one thread whenever those loops alone fill the device.
    Teams { prefers_lanes: bool },
    /// A CUDA Fortran kernel, which keeps its author's geometry, or a device function. The
    /// variables that it names from outside follow its dummies, as they do in each call.
    Authored(ProcId),
}

/// What a kernel, or a procedure that it calls, asks of its launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    pub workspace: bool,
    pub team_space: bool,
    /// Barriers, warp operations or fences: threads see each other's stores.
    pub cooperation: bool,
    /// A barrier of the whole grid.
    pub grid_barrier: bool,
    pub printing: bool,
    /// It takes or follows addresses.
    pub addresses: bool,
    /// Loops inside a thread, which gain from being compiled for the sizes at hand.
    pub sizes: bool,
}

impl Needs {
    /// Whether it does something that dependence analysis cannot see.
    pub fn has_hidden_effects(self) -> bool {
        self.printing || self.addresses
    }
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub variable: VarId,
    pub passing: Passing,
    pub usage: Usage,
    /// The allocatable and pointer components that the kernel follows, and whether it writes
    /// their targets.
    pub members: Vec<(VarId, bool)>,
    /// Whether each thread takes neighbouring values: the components of an element, or elements
    /// in a loop of constant length.
    pub is_walked: bool,
    /// The author's name for it, for messages.
    pub label: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    Value,
    /// An integer by value that bounds a work array or a thread's loop.
    Size,
    /// A scalar in device memory.
    Reference,
    /// A scalar that receives a reduction.
    Result,
    Array,
    /// An explicit-shape or assumed-size dummy, which takes a sequence of elements.
    Sequence,
}

/// What happens to a variable's own storage, apart from the targets of its components.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Usage {
    Inquired,
    Read,
    Written,
}

/// Each thread accumulates into `partial`, and the kernel ends by combining them into `result`.
#[derive(Clone, Copy, Debug)]
pub struct KernelReduction {
    pub op: ReductionOp,
    pub partial: VarId,
    pub result: VarId,
}

/// A decision about a loop, array or call, for `fortlift explain`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remark {
    pub span: Span,
    /// What was decided about: `loop i`, `array work`, `call diffuse`.
    pub subject: String,
    pub text: String,
}
