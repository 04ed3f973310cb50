//! Facts about the IR. Nothing here changes it.

mod calls;
mod effects;

pub use calls::{device_procedures, walk_calls};
pub use effects::{Effects, has_descriptors};
