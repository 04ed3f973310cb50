//! Reduces the full IR to its normal form.

use crate::diagnostic::Diagnostic;
use crate::ir::Program;

pub fn run(_program: &mut Program) -> Vec<Diagnostic> {
    Vec::new()
}
