//! Statements.

use super::{
    Bounds, Call, DeviceStmt, Expr, Intrinsic, Io, LabelId, LoopDirective, Range, Type, VarId,
};
use crate::source::{Comments, Span};

pub type Block = Vec<Stmt>;

#[derive(Clone, Debug, PartialEq)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
    pub comments: Comments,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StmtKind {
    /// `continue`; also carries comments that have no statement below them.
    Nothing,
    /// Intrinsic assignment, which reallocates a whole allocatable. In normal form an array is
    /// assigned only outside device code, from a scalar or from an array of the same type that
    /// may overlap it.
    Assign {
        target: Expr,
        value: Expr,
    },
    /// `pointer(bounds) => target`; bounds with an upper bound remap the rank.
    PointerAssign {
        pointer: Expr,
        bounds: Vec<Bounds>,
        target: Expr,
    },
    Call(Call),
    IntrinsicCall(Intrinsic, Vec<Option<Expr>>),
    If {
        arms: Vec<(Expr, Block)>,
        otherwise: Block,
    },
    Select {
        selector: Expr,
        cases: Vec<(Vec<CaseValue>, Block)>,
        default: Block,
    },
    /// The first arm that matches runs: sema puts the most specific first.
    SelectType {
        selector: Expr,
        arms: Vec<TypeArm>,
    },
    Loop(Box<Loop>),
    /// A scope for variables, and what `Exit` leaves when it does not leave a loop.
    Block {
        label: Option<LabelId>,
        variables: Vec<VarId>,
        body: Block,
    },
    /// Each alias names a designator's storage, or holds any other expression's value.
    Associate {
        aliases: Vec<(VarId, Expr)>,
        body: Block,
    },
    Exit(LabelId),
    Cycle(LabelId),
    Return,
    Stop {
        code: Option<Expr>,
        error: bool,
    },
    Allocate(Box<Allocate>),
    Deallocate {
        objects: Vec<Expr>,
        status: Option<Expr>,
        message: Option<Expr>,
    },
    Io(Box<Io>),
    Device(Box<DeviceStmt>),

    /// Full form only. Computed and assigned GOTO, arithmetic IF, alternate returns and the
    /// branches of I/O statements are `If` or `Select` around `Goto`.
    Goto(LabelId),
    /// Full form only.
    Label(LabelId),
    /// Full form only. An arm without a mask is the last `elsewhere`.
    Where(Vec<(Option<Expr>, Block)>),
    /// Full form only.
    Forall {
        ranges: Vec<Range>,
        mask: Option<Expr>,
        body: Block,
    },
}

/// `do concurrent` is a nest of counted loops with `independent` set, its mask an `If`.
#[derive(Clone, Debug, PartialEq)]
pub struct Loop {
    pub label: LabelId,
    pub control: LoopControl,
    pub body: Block,
    /// Set by `!$acc loop`, by `do concurrent`, and on loops made from array syntax.
    pub directive: Option<LoopDirective>,
}

impl Loop {
    /// Once offloading has mapped the loops: whether one thread runs all of the iterations.
    pub fn is_in_thread(&self) -> bool {
        self.directive.as_ref().is_none_or(|directive| directive.axis.is_none())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum LoopControl {
    Counted(Box<Range>),
    While(Expr),
    Forever,
}

#[derive(Clone, Debug, PartialEq)]
pub enum CaseValue {
    One(Expr),
    Between(Option<Expr>, Option<Expr>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct TypeArm {
    pub guard: TypeGuard,
    pub alias: VarId,
    pub body: Block,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TypeGuard {
    Is(Type),
    Extends(Type),
    Default,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Allocate {
    /// Without bounds, an array takes those of `source` or `mold`.
    pub objects: Vec<(Expr, Vec<Bounds>)>,
    pub dynamic_type: Option<Type>,
    pub length: Option<Expr>,
    pub source: Option<Expr>,
    pub mold: Option<Expr>,
    pub status: Option<Expr>,
    pub message: Option<Expr>,
}
