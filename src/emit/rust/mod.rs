//! Prints host code as Rust.
