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

use std::collections::BTreeSet;
use std::ops::Deref;
use std::sync::Arc;

use smol_str::{SmolStr, StrExt};

use crate::source::{Comments, FileId, Line, Span};

#[derive(Clone, Debug, Default)]
pub struct File {
    pub id: FileId,
    /// The file is CUDA Fortran by its extension or by option.
    pub cuda: bool,
    pub units: Vec<Unit>,
    /// The first occurrence of each spelling of each name, in no order.
    pub names: Vec<Name>,
    pub has_data_directives: bool,
    /// What a [`LineId`] indexes, for tools that rewrite text: translation itself lets them go.
    /// Their comments have moved into the tree.
    pub lines: Vec<Line>,
}

/// One occurrence of a name. It derefs to its spelling, which the others in its file share.
#[derive(Clone, Debug, PartialEq)]
pub struct Name {
    spelling: Arc<Spelling>,
    pub span: Span,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Spelling {
    /// As spelled here.
    pub text: SmolStr,
    /// In lower case, for look-up.
    pub key: SmolStr,
}

impl Name {
    pub fn new(text: &str, span: Span) -> Self {
        let spelling = Spelling { text: text.into(), key: text.to_ascii_lowercase_smolstr() };
        Self { spelling: Arc::new(spelling), span }
    }

    /// The same name at another place.
    pub fn at(&self, span: Span) -> Self {
        Self { spelling: self.spelling.clone(), span }
    }
}

impl Deref for Name {
    type Target = Spelling;

    fn deref(&self) -> &Spelling {
        &self.spelling
    }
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

impl File {
    /// Its units, the procedures that they contain and their interface bodies, at any depth.
    pub fn all_units(&self) -> Vec<&Unit> {
        let (mut all, mut pending) = (Vec::new(), self.units.iter().rev().collect::<Vec<_>>());
        while let Some(unit) = pending.pop() {
            all.push(unit);
            pending.extend(unit.contains.iter().rev());
            unit.each_declaration(&mut |declaration| {
                if let Declaration::Interface(interface) = declaration {
                    pending.extend(&interface.bodies);
                }
            });
        }
        all
    }

    /// The lower-case names of the modules and submodules that it uses or extends.
    pub fn used_modules(&self) -> BTreeSet<&str> {
        let mut used = BTreeSet::new();
        for unit in self.all_units() {
            if let UnitKind::Submodule { ancestor, parent } = &unit.kind {
                used.insert(&*parent.as_ref().unwrap_or(ancestor).key);
            }
            unit.each_declaration(&mut |declaration| {
                if let Declaration::Use(statement) = declaration {
                    used.insert(&*statement.module.key);
                }
            });
        }
        used
    }
}

impl Unit {
    /// The declarations of its body, those in `block` constructs too, in source order.
    pub fn each_declaration<'a>(&'a self, visit: &mut dyn FnMut(&'a Declaration)) {
        each_statement(&self.body, &mut |stmt| {
            stmt.declaration().into_iter().for_each(&mut *visit)
        });
    }

    /// The statements of its body at any depth, in source order.
    pub fn statements(&self) -> impl Iterator<Item = &Stmt> {
        let mut pending: Vec<&Stmt> = self.body.iter().rev().collect();
        std::iter::from_fn(move || {
            let stmt = pending.pop()?;
            pending.extend(stmt.kind.blocks().into_iter().flatten().rev());
            Some(stmt)
        })
    }
}

/// Every statement of a block, at any depth, in source order.
pub fn each_statement<'a>(
    block: impl IntoIterator<Item = &'a Stmt>,
    visit: &mut dyn FnMut(&'a Stmt),
) {
    for stmt in block {
        visit(stmt);
        stmt.kind.each_block(&mut |inner| each_statement(inner.as_slice(), visit));
    }
}

impl Stmt {
    pub fn declaration(&self) -> Option<&Declaration> {
        if let StmtKind::Declare(declaration) = &self.kind { Some(declaration) } else { None }
    }
}
