//! Names, types and constants: syntax trees to the IR.
//!
//! A first pass collects what each scope says about each name. Names are then resolved on demand,
//! so that declarations may come in any order, and last the statements are lowered.

mod allocation;
mod argument;
mod assignment;
mod call;
mod collect;
mod constant;
mod construct;
mod constructor;
mod data;
mod declare;
mod default_none;
mod defined_io;
mod derived;
mod designator;
mod directive;
mod expr;
mod external;
mod intrinsic;
mod io;
mod modules;
mod operator;
mod procedure;
mod scope;
mod select;
mod stmt;
mod storage;
mod types;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use crate::diagnostic::{Diagnostic, Severity};
use crate::ir::*;
use crate::source::{FileId, Sources, Span, expects_macros};
use crate::syntax::ast;
use scope::{Scope, ScopeId};

/// What compiler flags change in a program's meaning.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The kinds of entities and literals that state none, as `-r8` and `-i8` change them.
    pub real_kind: u8,
    pub integer_kind: u8,
    /// Whether kernels may be given host data, as under `-gpu=managed` and `-gpu=unified`.
    pub is_managed: bool,
    /// Whether `do concurrent` is a compute region by itself, as under `-stdpar`.
    pub is_stdpar: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { real_kind: 4, integer_kind: 4, is_managed: false, is_stdpar: false }
    }
}

/// After an error the program is incomplete, and no later stage may see it.
pub fn analyse(
    files: &[&ast::File],
    sources: &mut Sources,
    options: &Options,
) -> (Program, Vec<Diagnostic>) {
    let (libraries, diagnostics) = modules::parse_libraries(files, sources);
    let mut analyser = Analyser {
        program: Program::default(),
        diagnostics,
        options: *options,
        has_data_directives: files.iter().any(|file| file.has_data_directives),
        preprocessed: sources.files().filter(|&file| expects_macros(sources.path(file))).collect(),
        scopes: Vec::new(),
        scope: 0,
        names: Default::default(),
        definitions: Default::default(),
        externals: Default::default(),
        derived: Default::default(),
        commons: Default::default(),
        values: Default::default(),
        unchecked: Default::default(),
        pointees: Default::default(),
        body: Default::default(),
    };
    analyser.analyse_all(files, &libraries.iter().collect::<Vec<_>>(), sources);
    let Analyser { program, mut diagnostics, .. } = analyser;
    diagnostics.sort_by_key(|diagnostic| (diagnostic.severity, diagnostic.span));
    diagnostics.dedup();
    (program, diagnostics)
}

/// A failure whose diagnostic is already recorded.
#[derive(Clone, Copy, Debug)]
struct Reported;

type Checked<T> = Result<T, Reported>;

/// A name in lower case.
type Key = SmolStr;

struct Analyser<'a> {
    program: Program,
    diagnostics: Vec<Diagnostic>,
    options: Options,
    has_data_directives: bool,
    /// The files whose extension says that they use macros.
    preprocessed: FxHashSet<FileId>,
    scopes: Vec<Scope<'a>>,
    /// Where names are being looked up.
    scope: ScopeId,
    names: scope::Names<'a>,
    definitions: procedure::Definitions<'a>,
    externals: external::Externals,
    derived: derived::Types<'a>,
    commons: FxHashMap<Key, AreaId>,
    /// The values of named constants.
    values: FxHashMap<VarId, Rc<constant::Constant>>,
    /// Dummies under `ignore_tkr`.
    unchecked: FxHashSet<VarId>,
    pointees: FxHashMap<VarId, allocation::Pointee<'a>>,
    body: stmt::Body<'a>,
}

impl Analyser<'_> {
    fn report<T>(&mut self, diagnostic: Diagnostic) -> Checked<T> {
        self.diagnostics.push(diagnostic);
        Err(Reported)
    }

    fn fail<T>(
        &mut self,
        code: &'static str,
        span: Span,
        message: impl Into<String>,
    ) -> Checked<T> {
        self.report(Diagnostic::error(code, span, message))
    }

    fn unsupported<T>(&mut self, span: Span, construct: impl std::fmt::Display) -> Checked<T> {
        self.report(Diagnostic::unsupported(span, construct))
    }

    fn warn(&mut self, code: &'static str, span: Span, message: impl Into<String>) {
        self.diagnostics.push(Diagnostic::new(Severity::Warning, code, span, message));
    }

    /// Checks every item, so that one error does not hide the next.
    fn each<I: IntoIterator, T>(
        &mut self,
        items: I,
        mut check: impl FnMut(&mut Self, I::Item) -> Checked<T>,
    ) -> Checked<Vec<T>> {
        let (items, mut outcome) = (items.into_iter(), Ok(()));
        // Most of these lists end up in the IR, where spare capacity would be a good part of it.
        let mut checked = Vec::with_capacity(items.size_hint().0);
        for item in items {
            match check(self, item) {
                Ok(value) => checked.push(value),
                Err(reported) => outcome = Err(reported),
            }
        }
        outcome.map(|()| checked)
    }

    fn maybe<I, T>(
        &mut self,
        item: Option<I>,
        check: impl FnOnce(&mut Self, I) -> Checked<T>,
    ) -> Checked<Option<T>> {
        item.map(|item| check(self, item)).transpose()
    }

    /// Shapes in terms of constants and inquiries alone.
    fn shapes(&self) -> Shapes<'_> {
        Shapes { program: &self.program, is_stable: &|_| false }
    }
}
