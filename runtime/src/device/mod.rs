//! The devices, and the data on them.

mod residence;

pub use residence::*;
