//! Specification statements.

use super::{Bind, Clause, Expr, Name, Unit};
use crate::source::{Comments, Span};

#[derive(Clone, Debug)]
pub enum Declaration {
    Use(Use),
    /// An empty list imports everything.
    Import(Vec<Name>),
    /// `implicit none`, with or without `(type, external)`
    ImplicitNone,
    /// Each type with its inclusive ranges of lower-case letters.
    Implicit(Vec<(TypeSpec, Vec<(u8, u8)>)>),
    /// `real, save :: a(3) = 0`, and `procedure(f), pointer :: p => null()`.
    Variables {
        ty: TypeSpec,
        attributes: Vec<Attribute>,
        entities: Vec<Entity>,
    },
    /// `allocatable :: a(:)`, `intent(in) x`, `attributes(device) :: x`, `parameter (n = 3)`...
    /// `dimension a(3)` has no attribute, only shapes. COMMON blocks named in `save` and `bind`
    /// are in `commons`.
    Attributes {
        attributes: Vec<Attribute>,
        entities: Vec<Entity>,
        commons: Vec<Name>,
    },
    /// `save` with no list.
    SaveAll,
    /// `public` or `private`; with an empty list it sets the default.
    Access {
        public: bool,
        names: Vec<GenericName>,
    },
    /// Blank COMMON has no name.
    Common(Vec<(Option<Name>, Vec<Entity>)>),
    Equivalence(Vec<Vec<Expr>>),
    Data(Vec<DataSet>),
    Namelist(Vec<(Name, Vec<Name>)>),
    /// `pointer (address, pointee(n))`
    CrayPointers(Vec<(Name, Entity)>),
    /// `enum, bind(c)`; an enumerator's value is its `initial`.
    Enum(Vec<Commented<Entity>>),
    Type(Box<TypeDefinition>),
    Interface(Box<Interface>),
    /// `!$acc declare`
    AccDeclare(Vec<Clause>),
    /// `!$acc routine`. One written just before a procedure's first statement is moved inside it.
    AccRoutine {
        name: Option<Name>,
        clauses: Vec<Clause>,
    },
    /// `!dir$ ignore_tkr`; an empty list means every dummy.
    IgnoreTkr(Vec<Name>),
}

/// A part of a definition that had a source line of its own.
#[derive(Clone, Debug)]
pub struct Commented<T> {
    pub item: T,
    pub comments: Comments,
}

#[derive(Clone, Debug)]
pub struct Use {
    pub module: Name,
    /// `Some(true)` for `intrinsic`, `Some(false)` for `non_intrinsic`.
    pub intrinsic: Option<bool>,
    pub only: bool,
    pub items: Vec<UseItem>,
}

/// `name`, or `local => name`.
#[derive(Clone, Debug)]
pub struct UseItem {
    pub local: Option<GenericName>,
    pub name: GenericName,
}

/// A name or a generic specification. The key of the latter is canonical and cannot clash with a
/// name: `operator(+)`, `operator(==)` (for `.eq.` too), `operator(.and.)`, `operator(.cross.)`,
/// `assignment(=)`, `read(formatted)`.
pub type GenericName = Name;

#[derive(Clone, Debug)]
pub struct TypeSpec {
    pub kind: TypeKind,
    pub span: Span,
}

/// `real*8` is `Real` of the literal 8, `complex*16` is `Complex` of 8, `byte` is `Integer` of 1.
#[derive(Clone, Debug)]
pub enum TypeKind {
    Integer(Option<Expr>),
    Real(Option<Expr>),
    Complex(Option<Expr>),
    Logical(Option<Expr>),
    DoublePrecision,
    DoubleComplex,
    Character {
        length: Option<Length>,
        kind: Option<Expr>,
    },
    /// `type(name)`, or a bare name in `allocate`, `type is` and array constructors.
    Derived(Name),
    /// `class(name)`, or `class(*)` for `None`.
    Class(Option<Name>),
    /// `type(*)`
    Any,
    /// `procedure(interface)`
    Procedure(ProcedureInterface),
}

#[derive(Clone, Debug)]
pub enum ProcedureInterface {
    /// `procedure()`
    Implicit,
    Named(Name),
    /// `procedure(real)`
    Returns(Box<TypeSpec>),
}

#[derive(Clone, Debug)]
pub enum Length {
    Explicit(Box<Expr>),
    /// `*`
    Assumed,
    /// `:`
    Deferred,
}

#[derive(Clone, Debug)]
pub enum Attribute {
    Allocatable,
    Asynchronous,
    Bind(Bind),
    Contiguous,
    Dimension(ArraySpec),
    External,
    Intent(Intent),
    Intrinsic,
    Optional,
    Parameter,
    Pointer,
    Private,
    Protected,
    Public,
    /// `save` or `static`
    Save,
    Automatic,
    Target,
    Value,
    Volatile,
    /// `pass` or `pass(dummy)`, on a procedure component or a binding.
    Pass(Option<Name>),
    NoPass,
    Deferred,
    NonOverridable,
    Device,
    /// `managed` or `unified`
    Managed,
    Constant,
    Shared,
    Pinned,
    Texture,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    In,
    Out,
    InOut,
}

#[derive(Clone, Debug)]
pub enum ArraySpec {
    Dimensions(Vec<Dimension>),
    /// `(..)`
    AnyRank,
}

#[derive(Clone, Debug)]
pub struct Dimension {
    pub lower: Option<Expr>,
    pub upper: Upper,
}

#[derive(Clone, Debug)]
pub enum Upper {
    Explicit(Expr),
    /// Nothing after the colon.
    Open,
    Star,
}

/// `name(shape)*length = initial`
#[derive(Clone, Debug)]
pub struct Entity {
    pub name: Name,
    pub shape: Option<ArraySpec>,
    /// For a numeric type, as in `real x*8`, this is the size in bytes.
    pub length: Option<Length>,
    pub initial: Option<Box<Initial>>,
}

#[derive(Clone, Debug)]
pub enum Initial {
    Value(Expr),
    /// `=> target`
    Target(Expr),
    /// `/values/`, as in DATA.
    Data(Vec<DataValue>),
}

/// `objects /values/`; an object is a designator or an `ImpliedDo`.
#[derive(Clone, Debug)]
pub struct DataSet {
    pub objects: Vec<Expr>,
    pub values: Vec<DataValue>,
}

/// `repeat*value`
#[derive(Clone, Debug)]
pub struct DataValue {
    pub repeat: Option<Expr>,
    pub value: Expr,
}

/// Comments of lines that have no place here (`private`, `contains`, `end type`) join those of
/// the definition's own statement.
#[derive(Clone, Debug)]
pub struct TypeDefinition {
    pub name: Name,
    pub extends: Option<Name>,
    pub public: Option<bool>,
    pub is_abstract: bool,
    pub bind: bool,
    pub sequence: bool,
    pub private_components: bool,
    pub private_bindings: bool,
    pub components: Vec<Commented<Components>>,
    pub bindings: Vec<Commented<Binding>>,
}

#[derive(Clone, Debug)]
pub struct Components {
    pub ty: TypeSpec,
    pub attributes: Vec<Attribute>,
    pub entities: Vec<Entity>,
}

#[derive(Clone, Debug)]
pub enum Binding {
    /// `procedure(interface), attributes :: name => procedure, ...`
    Specific {
        interface: Option<Name>,
        attributes: Vec<Attribute>,
        names: Vec<(Name, Option<Name>)>,
    },
    Generic {
        public: Option<bool>,
        name: GenericName,
        specifics: Vec<Name>,
    },
    Final(Vec<Name>),
}

/// Comments of its `module procedure` and `end` lines join those of its own statement.
#[derive(Clone, Debug)]
pub struct Interface {
    pub name: Option<GenericName>,
    pub is_abstract: bool,
    pub bodies: Vec<Unit>,
    /// Named by `module procedure` or `procedure`.
    pub procedures: Vec<Name>,
}
