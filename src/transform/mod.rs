//! IR to IR.

pub mod export;
pub mod normalize;
pub mod offload;
