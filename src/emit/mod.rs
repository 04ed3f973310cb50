//! IR to text.

mod code;
pub mod cuda;
pub mod fortran;
mod names;
pub mod rust;
mod wrap;

pub use code::{Code, Printed};
pub use names::{Namer, camel_case, snake_case};

use crate::ir::Program;
use crate::source::{Sources, Span};

/// A file of the translated project, at a path such as `src/main.rs` or `kernels/physics.cu`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GeneratedFile {
    pub path: String,
    pub text: String,
    /// From each line on, counted from 1, the Fortran that it translates.
    pub origins: Vec<(u32, Span)>,
}

impl GeneratedFile {
    /// A file that translates no particular lines.
    pub fn new(path: impl Into<String>, text: impl Into<String>) -> Self {
        Self { path: path.into(), text: text.into(), origins: Vec::new() }
    }

    /// The Fortran behind one of its lines.
    pub fn origin(&self, line: u32) -> Option<Span> {
        let after = self.origins.partition_point(|&(first, _)| first <= line);
        Some(self.origins[after.checked_sub(1)?].1)
    }
}

/// The Rust and CUDA C++ sources of a program in normal form.
pub fn project(program: &Program, sources: &Sources) -> Vec<GeneratedFile> {
    let kernels = cuda::files(program, sources);
    let host = rust::files(program, sources, !kernels.files.is_empty()).into_iter().map(|file| {
        let positions = if file.path == "src/source_map.rs" { &kernels.positions[..] } else { "" };
        GeneratedFile { path: file.path, text: file.text + positions, origins: file.origins }
    });
    host.chain(kernels.files).collect()
}
