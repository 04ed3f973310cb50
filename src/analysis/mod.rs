//! Facts about the IR. Nothing here changes it.

mod bridges;
mod calls;
mod dependence;
mod effects;
mod flow;
mod live;
mod recent;
mod storage;
mod uses;

pub use bridges::{bridge_obstacle, check_bridges, is_c_symbol, takes_device_address};
pub use calls::{calls_of, device_procedures, walk_calls};
pub use dependence::*;
pub use effects::{Effects, has_descriptors};
pub use flow::*;
pub use live::Live;
pub use storage::*;
pub use uses::*;
