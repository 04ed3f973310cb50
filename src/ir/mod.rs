//! The one typed IR. Host code, OpenACC regions, `!$cuf` loops and CUDA Fortran all lower to it.
//!
//! Sema builds the *full* form. `transform::normalize` reduces it to the *normal* form, which is
//! all that later stages see; whatever only the full form may hold says so.

mod arithmetic;
mod build;
mod device;
mod entity;
mod expr;
mod intrinsic;
mod io;
mod kernel;
mod shape;
mod stmt;
mod visit;

pub use arithmetic::{round, wrap};
pub use build::{implied_indices, joined_pieces};
pub use device::*;
pub use entity::*;
pub use expr::*;
pub use intrinsic::*;
pub use io::*;
pub use kernel::*;
pub use shape::Shapes;
pub use stmt::*;
pub use visit::*;
