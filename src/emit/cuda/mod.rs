//! Prints kernels as CUDA C++.

use super::GeneratedFile;
use crate::ir::Program;
use crate::source::Sources;

pub fn files(_program: &Program, _sources: &Sources) -> Vec<GeneratedFile> {
    Vec::new()
}
