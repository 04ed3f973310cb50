//! Intrinsic procedures under their Fortran names, and what DO loops count with.

mod arrays;
mod counting;
mod numbers;
mod random;
mod reductions;
mod strings;
mod system;

pub use arrays::*;
pub use counting::*;
pub use numbers::*;
pub use random::*;
pub use reductions::*;
pub use strings::*;
pub use system::*;
