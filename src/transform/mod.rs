//! IR to IR.

pub mod normalize;
pub mod offload;
