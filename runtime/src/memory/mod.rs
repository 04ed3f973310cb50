//! Counted storage and the descriptors over it. Host and device share these layouts.

mod allocation;
mod layout;

pub use allocation::Allocation;
pub use layout::{Category, Data, Dim, Header, Link, MAX_RANK, Place, TypeInfo};
