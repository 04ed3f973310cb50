//! Expressions.

use smol_str::SmolStr;

use super::{Label, Name, TypeSpec};
use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    /// The whole expression, or the part of it on its first line.
    pub span: Span,
}

/// The `_kind` of a literal: an `Integer` or a `Name`.
pub type KindSuffix = Option<Box<Expr>>;

/// A 128-bit value that does not raise the alignment, and with it the size, of every expression.
#[derive(Clone, Copy, Debug)]
#[repr(Rust, packed(8))]
pub struct Wide<T: Copy>(pub T);

/// Trees are most of a translation's memory, so no variant is over 24 bytes.
#[derive(Clone, Debug)]
pub enum ExprKind {
    /// Never negative: a sign is a `Unary`.
    Integer(Wide<i128>, KindSuffix),
    Real(Box<RealLiteral>, KindSuffix),
    /// `(re, im)`
    Complex(Box<Expr>, Box<Expr>),
    Logical(bool, KindSuffix),
    /// Doubled quotes are already single.
    Text(Box<[u8]>, KindSuffix),
    Hollerith(Vec<u8>),
    /// `z'ff'`, `b'01'`, `o'17'` or `'ff'x`
    Boz(Wide<u128>),
    Name(Name),
    /// `base(...)`: an element, section, substring, function call or structure constructor.
    Apply(Box<Expr>, Box<[Argument]>),
    /// `base%name`
    Member(Box<Expr>, Box<Name>),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// `.name. operand`; the name is without its dots.
    DefinedUnary(Box<Name>, Box<Expr>),
    DefinedBinary(Box<Name>, Box<Expr>, Box<Expr>),
    Parentheses(Box<Expr>),
    /// `[type :: items]` or `(/ items /)`
    Array(Option<Box<TypeSpec>>, Box<[Expr]>),

    /// `(items, i = 1, n)`, only in array constructors, I/O lists and DATA objects.
    ImpliedDo(Box<[Expr]>, Box<DoRange>),
    /// `first:last:step`, only as an argument or a case value.
    Range {
        first: Option<Box<Expr>>,
        last: Option<Box<Expr>>,
        step: Option<Box<Expr>>,
    },
    /// `*`, only as an argument: of an I/O statement, a clause or `!$cuf` chevrons.
    Star,
    /// `*10` or `&10`, only as an argument of `call`.
    AlternateReturn(Label),
}

#[derive(Clone, Debug)]
pub struct RealLiteral {
    /// Ready for `str::parse`: any exponent letter has become `e`.
    pub digits: SmolStr,
    /// 4 for `e` or no exponent (the default kind), 8 for `d`, 16 for `q`.
    pub exponent_kind: u8,
}

/// `%val(x)` and `%ref(x)` are applications of the names `%val` and `%ref`; `%loc` is `loc`.
#[derive(Clone, Debug)]
pub struct Argument {
    pub keyword: Option<Box<Name>>,
    pub value: Expr,
}

/// `index = first, last, step`, or `index = first:last:step` in `forall` and `do concurrent`.
#[derive(Clone, Debug)]
pub struct DoRange {
    pub index: Name,
    pub first: Expr,
    pub last: Expr,
    pub step: Option<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Plus,
    Negate,
    Not,
}

/// Both spellings of a comparison are one operator, and `.xor.` is `Neqv`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
    Eqv,
    Neqv,
}
