//! Statements and constructs.

use super::{
    Argument, Chevrons, Declaration, Directive, DoRange, Expr, Heading, Label, LineId, Name,
    TypeSpec,
};
use crate::source::{Comments, Span};

pub type Block = Vec<Stmt>;

#[derive(Clone, Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    /// The first line of the statement, or of a construct's opening statement.
    pub span: Span,
    /// The label of `end do` is on a `Continue` that ends the (innermost) loop's body. The label
    /// of any other construct's `end` is on a `Continue` after the construct.
    pub label: Option<Label>,
    pub comments: Comments,
    pub first: LineId,
    /// A construct's closing line.
    pub last: LineId,
}

#[derive(Clone, Debug)]
pub enum StmtKind {
    Declare(Box<Declaration>),
    /// The text of a FORMAT statement, parentheses included.
    Format(Vec<u8>),
    Entry(Name, Box<Heading>),

    /// `continue`; also carries labels and comments that have no statement of their own.
    Continue,
    Assign {
        target: Expr,
        value: Expr,
    },
    /// With bounds, `pointer` is an `Apply` whose arguments are ranges.
    PointerAssign {
        pointer: Expr,
        target: Expr,
    },
    /// `procedure` is a `Name` or a `Member`.
    Call {
        procedure: Expr,
        chevrons: Option<Box<Chevrons>>,
        arguments: Vec<Argument>,
    },
    /// A one-line `if` is one arm of one statement, whose `first` is this statement's.
    If {
        name: Option<Name>,
        arms: Vec<(Expr, Block)>,
        otherwise: Option<Block>,
    },
    Do(Box<Do>),
    SelectCase {
        name: Option<Name>,
        selector: Expr,
        cases: Vec<Case>,
    },
    /// `select type` or `select rank`.
    SelectType {
        name: Option<Name>,
        alias: Option<Name>,
        selector: Expr,
        arms: Vec<TypeArm>,
    },
    /// An arm without a mask is the last `elsewhere`.
    Where(Vec<(Option<Expr>, Block)>),
    Forall(Box<Concurrent>, Block),
    /// The body opens with its declarations.
    Block {
        name: Option<Name>,
        body: Block,
    },
    Associate {
        name: Option<Name>,
        aliases: Vec<(Name, Expr)>,
        body: Block,
    },
    Exit(Option<Name>),
    Cycle(Option<Name>),
    /// The expression picks an alternate return.
    Return(Option<Expr>),
    Stop {
        code: Option<Expr>,
        error: bool,
    },
    Pause(Option<Expr>),
    Goto(Label),
    ComputedGoto(Vec<Label>, Expr),
    /// The list may be empty.
    AssignedGoto(Name, Vec<Label>),
    /// `assign 10 to k`
    AssignLabel(Label, Name),
    /// Negative, zero, positive.
    ArithmeticIf(Expr, [Label; 3]),
    /// An array's bounds are the arguments of an `Apply`. Options are `stat`, `errmsg`, `source`,
    /// `mold`, `pinned` and `stream`; the parser does not check their names.
    Allocate {
        ty: Option<Box<TypeSpec>>,
        objects: Vec<Expr>,
        options: Vec<(Name, Expr)>,
    },
    Deallocate {
        objects: Vec<Expr>,
        options: Vec<(Name, Expr)>,
    },
    Nullify(Vec<Expr>),
    Io(Box<Io>),
    Directive(Box<Directive>),
}

#[derive(Clone, Debug)]
pub struct Do {
    pub name: Option<Name>,
    pub control: DoControl,
    pub body: Block,
}

#[derive(Clone, Debug)]
pub enum DoControl {
    Counted(DoRange),
    While(Expr),
    Forever,
    Concurrent(Concurrent),
}

/// The header of `forall` or `do concurrent`.
#[derive(Clone, Debug)]
pub struct Concurrent {
    pub index_type: Option<TypeSpec>,
    pub ranges: Vec<DoRange>,
    pub mask: Option<Expr>,
    pub local: Vec<Name>,
    pub local_init: Vec<Name>,
    pub shared: Vec<Name>,
    pub reductions: Vec<(super::ReductionOp, Vec<Expr>)>,
}

#[derive(Clone, Debug)]
pub struct Case {
    /// Values and `Range`s; empty for `case default`.
    pub values: Vec<Expr>,
    pub span: Span,
    pub body: Block,
}

#[derive(Clone, Debug)]
pub struct TypeArm {
    pub guard: TypeGuard,
    pub span: Span,
    pub body: Block,
}

#[derive(Clone, Debug)]
pub enum TypeGuard {
    TypeIs(TypeSpec),
    ClassIs(Name),
    /// An arm of `select rank`.
    Rank(Expr),
    Default,
}

#[derive(Clone, Debug)]
pub struct Io {
    pub verb: IoVerb,
    /// Every specifier has its keyword: a positional first one is `unit` and a second is `fmt`
    /// (which may name a namelist). `print f` and `read f` have `unit=*` and `fmt=f`. A label is an
    /// `Integer`. The parser does not check the keywords.
    pub specifiers: Vec<(Name, Expr)>,
    pub items: Vec<Expr>,
}

/// `print` is `Write`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IoVerb {
    Read,
    Write,
    Open,
    Close,
    Inquire,
    Rewind,
    Backspace,
    Endfile,
    Flush,
    Wait,
}

macro_rules! blocks {
    ($each:ident, $list:ident, $iter:ident $(, $mutable:tt)?) => {
        /// Visits the blocks directly inside this statement, in source order.
        pub fn $each<'a>(&'a $($mutable)? self, visit: &mut dyn FnMut(&'a $($mutable)? Block)) {
            match self {
                Self::If { arms, otherwise, .. } => {
                    arms.$iter().map(|(_, body)| body).chain(otherwise).for_each(visit)
                }
                Self::Do(construct) => visit(&$($mutable)? construct.body),
                Self::SelectCase { cases, .. } => cases.$iter().for_each(|Case { body, .. }| visit(body)),
                Self::SelectType { arms, .. } => arms.$iter().for_each(|TypeArm { body, .. }| visit(body)),
                Self::Where(arms) => arms.$iter().for_each(|(_, body)| visit(body)),
                Self::Forall(_, body) | Self::Block { body, .. } | Self::Associate { body, .. } => visit(body),
                Self::Directive(directive) => visit(&$($mutable)? directive.body),
                _ => {}
            }
        }

        pub fn $list(&$($mutable)? self) -> Vec<&$($mutable)? Block> {
            let mut blocks = Vec::new();
            self.$each(&mut |block| blocks.push(block));
            blocks
        }
    };
}

impl StmtKind {
    blocks!(each_block, blocks, iter);
    blocks!(each_block_mut, blocks_mut, iter_mut, mut);
}
