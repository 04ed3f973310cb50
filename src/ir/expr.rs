//! Typed expressions. They hold no positions, so equal expressions compare equal.

use super::{Intrinsic, Name, ProcId, Type, VarId};

/// Sema makes every conversion explicit, so the operands of a binary operator have one type
/// (but an integer exponent stays an integer), and a value has the type of its destination.
///
/// In normal form an expression of rank above 0 is a designator without vector subscripts.
/// Outside device code it may also be a constructor of scalars, or a call of a function or a
/// transformational intrinsic, whose array arguments are again of these kinds.
#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    pub rank: u8,
}

/// Most stages spend their time fetching these from memory. Only `Element` is over 24 bytes, which
/// leaves the tag no word of its own.
#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    Integer(i64),
    /// Already rounded to the expression's kind.
    Real(f64),
    Complex(f64, f64),
    Logical(bool),
    Text(Vec<u8>),
    /// `null()`
    Null,
    /// A procedure as an actual argument or a pointer target.
    Procedure(ProcId),

    /// Named constants stay variables, so that the output keeps their names. A pointer or an
    /// allocatable stands for its target unless the context takes the descriptor.
    Variable(VarId),
    Element(Box<Expr>, Vec<Expr>),
    Section(Box<Expr>, Box<[Subscript]>),
    /// `record%member`. Either side may be the array.
    Member(Box<Expr>, VarId),
    Substring(Box<Expr>, Option<Box<Expr>>, Option<Box<Expr>>),
    /// `z%re` or `z%im`
    ComplexPart(Box<Expr>, Part),

    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// A parenthesised designator, which is a value. Other parentheses are the tree's shape.
    Value(Box<Expr>),
    /// To the expression's type; `int`, `real`, `dble` and their kin are this too.
    Convert(Box<Expr>),
    Call(Box<Call>),
    /// Arguments in the order of the table, without `kind` and without trailing absent ones.
    Intrinsic(Intrinsic, Box<[Option<Expr>]>),
    /// Rank 1. For characters, the length that the items are padded to, if one was given.
    ArrayConstructor(Box<[ListItem]>, Option<Box<Expr>>),
    /// One value for each member; `None` keeps the default.
    StructureConstructor(Vec<Option<Expr>>),
    /// `threadIdx%x` and its kin, counted from 1. The axis is 0, 1 or 2.
    Geometry(Geometry, u8),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Subscript {
    /// A scalar, or (full form only) a vector.
    Index(Expr),
    Range {
        first: Option<Expr>,
        last: Option<Expr>,
        step: Option<Expr>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Real,
    Imaginary,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Geometry {
    ThreadIdx,
    BlockIdx,
    BlockDim,
    GridDim,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Negate,
    Not,
}

/// `.eqv.` and `.neqv.` are `Equal` and `NotEqual` on logicals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    Concat,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    And,
    Or,
}

/// Generics, keywords, defined operators and the passed object are already resolved.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub callee: Callee,
    /// One for each dummy. An array element given to an array dummy is sequence association.
    /// Across an implicit interface a type may differ from the dummy's.
    pub arguments: Vec<Option<Expr>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Callee {
    Direct(ProcId),
    /// A dummy procedure or a procedure pointer, of type `Procedure`.
    Indirect(Expr),
    /// The binding `name` of the dynamic type of `object`; `declared` is the declared type's.
    Bound {
        object: Expr,
        name: Name,
        declared: ProcId,
    },
}

/// An item of an array constructor or an I/O list.
#[derive(Clone, Debug, PartialEq)]
pub enum ListItem {
    Value(Expr),
    ImpliedDo(Box<Range>, Vec<ListItem>),
}

/// The control of a counted loop. The bounds have the type of the index.
#[derive(Clone, Debug, PartialEq)]
pub struct Range {
    pub index: VarId,
    pub first: Expr,
    pub last: Expr,
    pub step: Option<Expr>,
}
