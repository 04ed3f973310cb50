//! The syntax tree: what the author wrote, with blocks nested and nothing resolved.
//!
//! Every comment is in exactly one [`Comments`]. Those of an `end`, `else` or `case` line move to
//! the construct's own statement or to a `Continue` in the nearest block.

mod declaration;
mod directive;
mod expr;
mod stmt;

pub use declaration::*;
pub use directive::*;
pub use expr::*;
pub use stmt::*;

use smol_str::SmolStr;

use crate::source::{Comments, FileId, Line, Span};

#[derive(Clone, Debug, Default)]
pub struct File {
    pub id: FileId,
    /// The file is CUDA Fortran by its extension or by option.
    pub cuda: bool,
    pub units: Vec<Unit>,
    /// What a [`LineId`] indexes. Their comments have moved into the tree.
    pub lines: Vec<Line>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Name {
    /// As spelled here.
    pub text: SmolStr,
    /// In lower case, for look-up.
    pub key: SmolStr,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label {
    pub value: u32,
    pub span: Span,
}

/// The position of a statement among the logical lines of its file, for tools that rewrite text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LineId(pub u32);

/// A program unit, a contained procedure or an interface body.
#[derive(Clone, Debug)]
pub struct Unit {
    pub kind: UnitKind,
    /// `main` and `block_data` stand in where the source gives no name.
    pub name: Name,
    /// The comments above and beside its first statement.
    pub comments: Comments,
    /// Declarations and executable statements, in source order. A statement function is an
    /// `Assign` here, since only the declarations can tell. Comments above `contains` and `end`
    /// are on a last `Continue`, in modules and interface bodies too.
    pub body: Block,
    pub contains: Vec<Unit>,
    /// `None` for a main program without a `program` statement.
    pub first: Option<LineId>,
    pub contains_line: Option<LineId>,
    pub end: LineId,
}

#[derive(Clone, Debug)]
pub enum UnitKind {
    Program,
    Module,
    Submodule {
        ancestor: Name,
        parent: Option<Name>,
    },
    BlockData,
    Subroutine(Box<Heading>),
    Function(Box<Heading>),
    /// `module procedure name`, which takes its heading from an interface.
    ModuleProcedure,
}

/// The rest of a `subroutine`, `function` or `entry` statement.
#[derive(Clone, Debug, Default)]
pub struct Heading {
    /// `None` is the `*` of an alternate return.
    pub dummies: Vec<Option<Name>>,
    pub result: Option<Name>,
    pub result_type: Option<TypeSpec>,
    pub bind: Option<Bind>,
    pub recursive: bool,
    pub pure: bool,
    pub impure: bool,
    pub elemental: bool,
    /// The `module` prefix of a separate module procedure.
    pub module: bool,
    pub target: CudaTarget,
}

/// The `attributes(...)` prefix. `launch_bounds` and `cluster_dims` are tuning hints, not kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CudaTarget {
    #[default]
    Host,
    /// `global` or `grid_global`
    Global,
    Device,
    HostDevice,
}

/// `bind(c)` or `bind(c, name=...)`
#[derive(Clone, Debug, Default)]
pub struct Bind {
    pub name: Option<Expr>,
}
