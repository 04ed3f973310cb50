//! The named things of a program, in arenas.

use std::ops::{Index, IndexMut};

use la_arena::{Arena, Idx};
use smol_str::SmolStr;

use super::{Block, DataClause, Expr, Kernel, Level, Remark};
use crate::source::{Comments, Span};

/// A Fortran name in the spelling of its declaration. Names need not be unique: handles are.
pub type Name = SmolStr;

pub type ModuleId = Idx<Module>;
pub type ProcId = Idx<Procedure>;
pub type VarId = Idx<Variable>;
pub type TypeId = Idx<DerivedType>;
pub type AreaId = Idx<StorageArea>;
pub type LabelId = Idx<Label>;
pub type KernelId = Idx<Kernel>;

#[derive(Clone, Debug, Default)]
pub struct Program {
    /// Each module comes after those that it uses.
    pub modules: Arena<Module>,
    pub procedures: Arena<Procedure>,
    pub variables: Arena<Variable>,
    pub types: Arena<DerivedType>,
    pub areas: Arena<StorageArea>,
    pub labels: Arena<Label>,
    /// Empty until `transform::offload`.
    pub kernels: Arena<Kernel>,
    /// The procedures that kernels call, as device code.
    pub device_functions: rustc_hash::FxHashMap<ProcId, Kernel>,
    pub remarks: Vec<Remark>,
    pub main: Option<ProcId>,
    /// The procedures that outside code may call, with their linker symbols.
    pub exports: Vec<(ProcId, Name)>,
    /// The storage that outside code may use, with its linker symbols.
    pub exported_areas: Vec<(AreaId, Name)>,
}

macro_rules! index_by_handle {
    ($($arena:ident: $entity:ty),*) => {$(
        impl Index<Idx<$entity>> for Program {
            type Output = $entity;
            fn index(&self, id: Idx<$entity>) -> &$entity {
                &self.$arena[id]
            }
        }
        impl IndexMut<Idx<$entity>> for Program {
            fn index_mut(&mut self, id: Idx<$entity>) -> &mut $entity {
                &mut self.$arena[id]
            }
        }
    )*};
}
index_by_handle!(modules: Module, procedures: Procedure, variables: Variable, types: DerivedType,
    areas: StorageArea, labels: Label, kernels: Kernel);

/// What becomes one `.rs` and one `.cu` file.
#[derive(Clone, Debug)]
pub struct Module {
    pub name: Name,
    pub kind: ModuleKind,
    pub span: Span,
    pub comments: Comments,
    pub variables: Vec<VarId>,
    pub types: Vec<TypeId>,
    /// Procedures with a body, in source order. Internal procedures follow their host.
    pub procedures: Vec<ProcId>,
    /// `!$acc declare` clauses, which hold for the whole run.
    pub declares: Vec<DataClause>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModuleKind {
    Module,
    /// The main program and external procedures of one file, named after the file.
    File,
    /// One of the interfaces in `src/sema/library`; the runtime module of that name implements
    /// its types and procedures.
    Library,
}

/// Kinds are bytes; a complex kind is that of each part. Lengths belong to variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Integer(u8),
    Real(u8),
    Complex(u8),
    Logical(u8),
    Character,
    Derived(TypeId),
    /// `class(t)`, or `class(*)` for `None`. In normal form, `class(t)` of a type that nothing
    /// extends is `Derived`.
    Class(Option<TypeId>),
    /// A dummy procedure or procedure pointer, with its interface.
    Procedure(ProcId),
    /// A library dummy declared `type(*)`, which takes data of any type.
    Any,
}

/// A variable, named constant, dummy argument, function result, associate name or component.
#[derive(Clone, Debug)]
pub struct Variable {
    pub name: Name,
    pub span: Span,
    pub comments: Comments,
    pub owner: Owner,
    pub ty: Type,
    pub shape: Shape,
    /// Set for characters only.
    pub length: Option<Length>,
    pub storage: Storage,
    pub indirection: Indirection,
    pub space: Space,
    pub attributes: Attributes,
    /// The value of a constant, the initial value of a static or a component's default, in the
    /// variable's type. A scalar fills an array; otherwise an array of any rank has a constructor
    /// of scalars in array element order.
    pub initial: Option<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Owner {
    Module(ModuleId),
    Procedure(ProcId),
    Type(TypeId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// Lives while its procedure or `Block` statement runs. The main program's variables are
    /// locals too.
    Local,
    Dummy,
    /// A module variable or a saved local.
    Static,
    /// COMMON or EQUIVALENCE: a view at a byte offset into shared storage.
    Area(AreaId, usize),
    Constant,
    Component,
    /// Bound by an `Associate` or `SelectType` statement.
    Alias,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Indirection {
    #[default]
    Direct,
    Allocatable,
    Pointer,
}

/// The CUDA Fortran memory attribute. Dummies of kernels are `Device` unless they are `value`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Space {
    #[default]
    Host,
    Pinned,
    Device,
    Managed,
    Constant,
    Shared,
    Texture,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    pub intent: Option<Intent>,
    pub optional: bool,
    pub value: bool,
    pub target: bool,
    pub contiguous: bool,
    pub volatile: bool,
    /// An allocatable or an alias whose lower bounds are known to be 1 throughout the run.
    pub starts_at_one: bool,
    /// The result of another entry point, whose type differs from that of the function's own.
    pub overlays_result: bool,
    /// Made by a transformation, not by the author.
    pub temporary: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    In,
    Out,
    InOut,
}

/// Bounds are evaluated once, on entry to the variable's scope.
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Scalar,
    /// Explicit shape, or assumed size when the last upper bound is missing.
    Explicit(Vec<Bounds>),
    /// Assumed shape, with its lower bounds.
    Assumed(Vec<Expr>),
    /// An allocatable, pointer or alias of this rank.
    Deferred(u8),
    /// A dummy declared `dimension(..)`.
    AnyRank,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Bounds {
    pub lower: Expr,
    pub upper: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Length {
    Explicit(Expr),
    Assumed,
    Deferred,
}

/// A COMMON block, or the storage of one set of equivalenced variables. Always static. A block
/// named `_linked_SYMBOL` is the variable of outside code with that linker symbol.
#[derive(Clone, Debug)]
pub struct StorageArea {
    pub name: Name,
    pub bytes: usize,
    pub is_common: bool,
    /// The initial values from DATA and BLOCK DATA, as assignments.
    pub initialise: Block,
}

#[derive(Clone, Debug)]
pub struct DerivedType {
    pub name: Name,
    pub span: Span,
    pub comments: Comments,
    pub module: ModuleId,
    /// An extension's first member is its parent component, and inherited members are reached
    /// through it.
    pub parent: Option<TypeId>,
    pub members: Vec<VarId>,
    /// Every specific binding, inherited ones too, by lower-case name. A deferred binding names
    /// its interface.
    pub bindings: Vec<(Name, ProcId)>,
    pub finalisers: Vec<ProcId>,
    pub is_abstract: bool,
}

#[derive(Clone, Debug)]
pub struct Procedure {
    pub name: Name,
    pub span: Span,
    /// The comments above the procedure and those that open it.
    pub comments: Comments,
    pub module: ModuleId,
    /// The procedure that contains this one, whose variables this one may name. Statement
    /// functions are internal procedures.
    pub host: Option<ProcId>,
    pub kind: ProcedureKind,
    pub target: Target,
    pub dummies: Vec<VarId>,
    pub result: Option<VarId>,
    /// Everything else that it declares outside `Block` statements; each comes after the
    /// variables that its bounds name.
    pub locals: Vec<VarId>,
    /// DATA statements that `Variable::initial` cannot express, as assignments that run once.
    pub initialise: Block,
    /// `!$acc declare` clauses, which hold while the procedure runs.
    pub declares: Vec<DataClause>,
    pub body: Block,
    pub elemental: bool,
    pub pure: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ProcedureKind {
    Defined,
    /// An abstract interface, or the one inferred for a dummy procedure. Calls of an external
    /// procedure resolve to its definition, never to an interface body.
    Interface,
    /// Implemented by the runtime, under the snake-case form of its name.
    Library,
    /// Declared but not among the sources, with its linker symbol.
    Foreign(Name),
}

/// Where the author says that a procedure runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Host,
    /// `!$acc routine`
    Routine(Level),
    /// `attributes(global)`
    Global,
    /// `attributes(device)`
    Device,
    /// `attributes(host,device)`
    HostDevice,
}

/// A statement label or a construct, as the target of a jump.
#[derive(Clone, Debug, Default)]
pub struct Label {
    /// The construct's name or the label's digits.
    pub name: Option<Name>,
}
