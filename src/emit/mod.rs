//! IR to text.

mod code;
pub mod cuda;
mod names;
pub mod rust;
mod wrap;

pub use code::{Code, Printed};
pub use names::{Namer, camel_case, snake_case};

use crate::ir::Program;
use crate::source::Sources;

/// A file of the translated project, at a path such as `src/main.rs` or `kernels/physics.cu`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GeneratedFile {
    pub path: String,
    pub text: String,
}

/// The Rust and CUDA C++ sources of a program in normal form.
pub fn project(program: &Program, sources: &Sources) -> Vec<GeneratedFile> {
    let kernels = cuda::files(program, sources);
    let has_kernels = kernels.iter().any(|file| file.path == "src/kernels.rs");
    let host = rust::files(program, sources, has_kernels).into_iter();
    host.map(|file| GeneratedFile { path: file.path, text: file.text }).chain(kernels).collect()
}
