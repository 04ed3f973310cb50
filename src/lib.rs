//! Translates OpenACC and CUDA Fortran into CUDA C++ kernels and host Rust.
//!
//! The modules are the pipeline; `docs/architecture.md` is the map.

pub mod analysis;
pub mod cli;
pub mod diagnostic;
pub mod emit;
pub mod ir;
pub mod pipeline;
pub mod project;
pub mod report;
pub mod sema;
pub mod source;
pub mod syntax;
pub mod transform;
pub mod verify;

/// Translation makes many small, short-lived values, and spent a third of its time in the system
/// allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
