//! The devices, and the data on them.

mod cache;
mod gpu;
pub mod nvrtc;
mod residence;

pub use cache::cache_folder;
pub use gpu::gpu_name;
pub use residence::*;
