//! IR to text.

pub mod cuda;
pub mod rust;

/// A file of the translated project, at a path such as `src/main.rs` or `kernels/physics.cu`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GeneratedFile {
    pub path: String,
    pub text: String,
}
