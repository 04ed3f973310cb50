//! OpenACC directives, CUDA Fortran launches, and the launches that they become.

use super::{Access, Block, Call, Expr, KernelId, VarId};

#[derive(Clone, Debug, PartialEq)]
pub enum DeviceStmt {
    /// A combined construct is a region around one loop. Its `reduction` and `private` clauses
    /// go to the loop.
    Compute(Compute),
    /// `data`
    Data { clauses: Vec<DataClause>, default_present: bool, control: Control, body: Block },
    /// `enter data`, `exit data` and `update`
    Move { kind: MoveKind, clauses: Vec<DataClause>, control: Control },
    /// `host_data use_device`. In the body, sema counts these variables as device data.
    HostData { variables: Vec<Expr>, if_present: bool, condition: Option<Expr>, body: Block },
    /// `wait`, whose queues are `Control::wait`
    Wait(Control),
    /// `init`, `shutdown` and `set`
    Configure {
        kind: ConfigureKind,
        device_number: Option<Expr>,
        default_async: Option<Expr>,
        condition: Option<Expr>,
    },
    /// One assignment, or two for `capture`.
    Atomic { kind: AtomicKind, body: Block },
    /// `call kernel<<<grid, block, shared_bytes, stream>>>(...)`
    Chevron { call: Call, geometry: Chevrons },
    /// Made by `transform::offload`.
    Launch(Launch),
    /// In a kernel: one thread of a team runs the body, then gives the others these scalars.
    Leader { body: Block, shared: Vec<VarId> },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Compute {
    pub kind: ComputeKind,
    pub clauses: Vec<DataClause>,
    pub private: Vec<Expr>,
    pub firstprivate: Vec<Expr>,
    pub reductions: Vec<Reduction>,
    pub default_present: bool,
    pub num_gangs: Vec<Expr>,
    /// `self(c)` joins the condition as `.not. c`.
    pub control: Control,
    pub body: Block,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ComputeKind {
    Parallel,
    Kernels,
    Serial,
    /// `!$cuf kernel do(n)`, whose loop is `independent` with `collapse` n.
    Cuf {
        stream: Option<Expr>,
    },
}

/// The `if`, `async` and `wait` clauses.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Control {
    pub condition: Option<Expr>,
    /// `async` without an argument is -1, `acc_async_noval`.
    pub queue: Option<Expr>,
    /// An empty list waits for every queue.
    pub wait: Option<Vec<Expr>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MoveKind {
    Enter,
    Exit { finalize: bool },
    Update { if_present: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConfigureKind {
    Init,
    Shutdown,
    Set,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomicKind {
    Read,
    Write,
    Update,
    Capture,
}

/// One designator of one clause. A COMMON block stands for its variables.
#[derive(Clone, Debug, PartialEq)]
pub struct DataClause {
    pub action: DataAction,
    pub data: Expr,
}

/// The `present_or_` and `p` spellings mean the same as the plain ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataAction {
    Copy,
    CopyIn,
    CopyOut { zero: bool },
    Create { zero: bool },
    NoCreate,
    Present,
    DevicePtr,
    DeviceResident,
    Link,
    Attach,
    Detach,
    Delete,
    UpdateHost,
    UpdateDevice,
}

/// Sizes such as `vector(128)` and the `cache` directive are tuning hints, which sema checks and
/// does not keep: the mapping is ours.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LoopDirective {
    pub gang: bool,
    pub worker: bool,
    pub vector: bool,
    pub order: LoopOrder,
    /// How many nested loops it covers, by `collapse` or `tile`. 0 and 1 both mean this one.
    pub collapse: u8,
    pub private: Vec<Expr>,
    pub reductions: Vec<Reduction>,
    /// From array syntax or `do concurrent`, not from `!$acc loop`.
    pub implied: bool,
    /// Set by `transform::offload` on a loop of a kernel whose iterations go to several threads.
    pub axis: Option<Axis>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    /// Consecutive threads take consecutive iterations.
    X,
    Y,
    Z,
    /// The threads of one team, which wait for each other after the loop.
    Lanes,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LoopOrder {
    /// Independent in `parallel` and in routines, `auto` in `kernels`.
    #[default]
    Unstated,
    Independent,
    Auto,
    Seq,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Seq,
    Vector,
    Worker,
    Gang,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reduction {
    pub op: ReductionOp,
    pub variable: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReductionOp {
    Add,
    Multiply,
    Max,
    Min,
    BitAnd,
    BitOr,
    BitXor,
    And,
    Or,
    Eqv,
    Neqv,
}

/// `grid` and `block` are integers or `dim3` values.
#[derive(Clone, Debug, PartialEq)]
pub struct Chevrons {
    pub grid: Expr,
    pub block: Expr,
    pub shared_bytes: Option<Expr>,
    pub stream: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Launch {
    pub kernel: KernelId,
    /// One for each parameter, with how the kernel uses it. An absent argument is `Null`.
    pub operands: Vec<(Expr, Access)>,
    pub extent: Extent,
    /// The run-time-sized work arrays of a thread. It is empty unless the host can size them all.
    pub workspace: Vec<WorkArray>,
    /// The same for the work arrays that a team shares.
    pub team_space: Vec<WorkArray>,
    /// For a kernel that only copies a box from an array that is then dead: the target, the source
    /// and the target's box. The two may swap buffers instead.
    pub exchange: Vec<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct WorkArray {
    pub variable: VarId,
    /// The most that each can be, on any thread.
    pub extents: Vec<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Extent {
    /// The likely trip counts along x, y and z. They only size the grid: any grid is correct.
    Trips(Vec<Option<Expr>>),
    Chevrons(Box<Chevrons>),
}

macro_rules! device_walks {
    ($operands:ident, $blocks:ident, $iter:ident $(, $mutable:tt)?) => {
        impl Control {
            fn $operands<'a>(&'a $($mutable)? self, visit: &mut dyn FnMut(&'a $($mutable)? Expr, Access)) {
                let Self { condition, queue, wait } = self;
                let values = [condition, queue].into_iter().flatten().chain(wait.$iter().flatten());
                values.for_each(|value| visit(value, Access::Read));
            }
        }

        impl Chevrons {
            fn $operands<'a>(&'a $($mutable)? self, visit: &mut dyn FnMut(&'a $($mutable)? Expr, Access)) {
                let Self { grid, block, shared_bytes, stream } = self;
                [grid, block].into_iter().chain(shared_bytes).chain(stream).for_each(|value| visit(value, Access::Read));
            }
        }

        impl DeviceStmt {
            pub(super) fn $operands<'a>(&'a $($mutable)? self, visit: &mut dyn FnMut(&'a $($mutable)? Expr, Access)) {
                use Access::*;
                match self {
                    Self::Compute(Compute { kind, clauses, private, firstprivate, reductions, num_gangs, control, .. }) => {
                        control.$operands(visit);
                        if let ComputeKind::Cuf { stream: Some(stream) } = kind {
                            visit(stream, Read);
                        }
                        clauses.$iter().for_each(|DataClause { data, .. }| visit(data, Address));
                        private.$iter().for_each(|variable| visit(variable, Inquire));
                        firstprivate.$iter().chain(num_gangs).for_each(|value| visit(value, Read));
                        reductions.$iter().for_each(|Reduction { variable, .. }| visit(variable, Update));
                    }
                    Self::Data { clauses, control, .. } | Self::Move { clauses, control, .. } => {
                        control.$operands(visit);
                        clauses.$iter().for_each(|DataClause { data, .. }| visit(data, Address));
                    }
                    Self::HostData { variables, condition, .. } => {
                        condition.$iter().for_each(|condition| visit(condition, Read));
                        variables.$iter().for_each(|variable| visit(variable, Address));
                    }
                    Self::Wait(control) => control.$operands(visit),
                    Self::Configure { device_number, default_async, condition, .. } => {
                        [device_number, default_async, condition].into_iter().flatten().for_each(|value| visit(value, Read));
                    }
                    Self::Atomic { .. } | Self::Leader { .. } => {}
                    Self::Chevron { call, geometry } => {
                        geometry.$operands(visit);
                        call.$operands(visit);
                    }
                    Self::Launch(Launch { operands, extent, workspace, team_space, exchange, .. }) => {
                        exchange.$iter().for_each(|array| visit(array, Address));
                        match extent {
                            Extent::Trips(trips) => trips.$iter().flatten().for_each(|count| visit(count, Read)),
                            Extent::Chevrons(geometry) => geometry.$operands(visit),
                        }
                        for array in [workspace, team_space].into_iter().flatten() {
                            array.extents.$iter().for_each(|extent| visit(extent, Read));
                        }
                        operands.$iter().for_each(|(operand, access)| visit(operand, *access));
                    }
                }
            }

            pub(super) fn $blocks<'a>(&'a $($mutable)? self, visit: &mut dyn FnMut(&'a $($mutable)? Block)) {
                match self {
                    Self::Compute(Compute { body, .. })
                    | Self::Data { body, .. }
                    | Self::HostData { body, .. }
                    | Self::Atomic { body, .. }
                    | Self::Leader { body, .. } => visit(body),
                    _ => {}
                }
            }
        }
    };
}
device_walks!(operands, blocks, iter);
device_walks!(operands_mut, blocks_mut, iter_mut, mut);
