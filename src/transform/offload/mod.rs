//! Turns compute regions and CUDA Fortran procedures into kernels and launches.

use crate::diagnostic::Diagnostic;
use crate::ir::Program;

pub fn run(_program: &mut Program) -> Vec<Diagnostic> {
    Vec::new()
}
