//! IR to text.

mod code;
pub mod cuda;
mod names;
pub mod rust;
mod wrap;

pub use code::{Code, Printed};
pub use names::{Namer, camel_case, snake_case};

/// A file of the translated project, at a path such as `src/main.rs` or `kernels/physics.cu`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GeneratedFile {
    pub path: String,
    pub text: String,
}

/// The program's own files.
pub fn project(
    program: &crate::ir::Program,
    sources: &crate::source::Sources,
) -> Vec<GeneratedFile> {
    cuda::files(program, sources)
}
