//! Names, types and constants: syntax trees to the IR.

use crate::diagnostic::Diagnostic;
use crate::ir::Program;
use crate::source::Sources;
use crate::syntax::ast;

/// The kinds of entities and literals that state none, as `-r8` and `-i8` change them.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub real_kind: u8,
    pub integer_kind: u8,
}

impl Default for Options {
    fn default() -> Self {
        Self { real_kind: 4, integer_kind: 4 }
    }
}

/// After an error the program is incomplete, and no later stage may see it.
pub fn analyse(_: &[ast::File], _: &mut Sources, _: &Options) -> (Program, Vec<Diagnostic>) {
    (Program::default(), Vec::new())
}
