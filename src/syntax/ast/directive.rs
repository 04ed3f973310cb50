//! OpenACC and CUDA Fortran directives.

use super::{Block, Expr, Name};
use crate::source::Span;

/// The parser has checked that each clause is one that its directive allows.
#[derive(Clone, Debug)]
pub struct Directive {
    pub kind: DirectiveKind,
    /// Clauses under a `device_type` for other devices than ours are left out.
    pub clauses: Vec<Clause>,
    /// A region's statements; exactly one `Do` for the loop forms; the one or two statements of
    /// `atomic`; empty for the rest.
    pub body: Block,
}

#[derive(Clone, Debug)]
pub enum DirectiveKind {
    Compute(ComputeKind),
    /// `parallel loop`, `kernels loop` or `serial loop`
    ComputeLoop(ComputeKind),
    Loop,
    Data,
    HostData,
    EnterData,
    ExitData,
    Update,
    /// Its queues are a `Wait` clause, which is always there.
    Wait,
    Init,
    Shutdown,
    Set,
    Atomic(AtomicKind),
    /// `cache`, or the `compare` of nvfortran's PCAST.
    Hint(Vec<Expr>),
    /// `!$cuf kernel do(depth) <<<...>>>`, which may have `Reduction` clauses. Its grid and block
    /// may be `Star` or an `Array` of expressions and stars.
    CufKernel {
        depth: Option<Expr>,
        chevrons: Option<Box<Chevrons>>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ComputeKind {
    Parallel,
    Kernels,
    Serial,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomicKind {
    Read,
    Write,
    Update,
    Capture,
}

/// `<<<grid, block, shared_bytes, stream>>>`
#[derive(Clone, Debug)]
pub struct Chevrons {
    pub grid: Expr,
    pub block: Expr,
    pub shared_bytes: Option<Expr>,
    pub stream: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Clause {
    pub kind: ClauseKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ClauseKind {
    Data(DataAction, Vec<DataItem>),
    Private(Vec<DataItem>),
    FirstPrivate(Vec<DataItem>),
    UseDevice(Vec<DataItem>),
    Reduction(ReductionOp, Vec<Expr>),
    If(Expr),
    /// `self` on a compute construct. On `update` it is `Data(UpdateHost, ..)`.
    OnSelf(Option<Expr>),
    Async(Option<Expr>),
    /// An empty list waits for every queue.
    Wait {
        device_number: Option<Expr>,
        queues: Vec<Expr>,
    },
    DefaultNone,
    DefaultPresent,
    NumGangs(Vec<Expr>),
    NumWorkers(Expr),
    VectorLength(Expr),
    Collapse {
        depth: Expr,
        force: bool,
    },
    /// Sizes may be `Star`.
    Tile(Vec<Expr>),
    /// With the values of `num:` and `static:` (which may be `Star`), and of `dim:`.
    Gang {
        sizes: Vec<Expr>,
        dim: Option<Expr>,
    },
    Worker(Option<Expr>),
    Vector(Option<Expr>),
    Seq,
    Independent,
    Auto,
    Finalize,
    IfPresent,
    NoHost,
    /// nvfortran's promise that the trip count is small.
    ShortLoop,
    /// A `Name` or a `Text`.
    Bind(Expr),
    DeviceNum(Expr),
    DefaultAsync(Expr),
    /// Only on `init`, `shutdown` and `set`.
    DeviceType(Vec<Name>),
}

/// The `present_or_` and `p` spellings are the plain ones, and `readonly:` is not kept.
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

#[derive(Clone, Debug)]
pub enum DataItem {
    Designator(Expr),
    /// `/name/`
    Common(Name),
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
