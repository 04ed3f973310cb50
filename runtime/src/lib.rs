//! All that a program translated by fortlift links: arrays, I/O, intrinsics and devices.
//!
//! A translated program has one host thread, and so has this crate's state.

pub mod device;
pub mod failure;
pub mod memory;
