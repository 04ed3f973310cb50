//! Prints host code as Rust.
//!
//! `facts` decides how each variable is stored and `symbols` names the items. The other files are
//! methods of one [`Printer`](printer::Printer), by the kind of thing that they print.

mod allocation;
mod arguments;
mod assignments;
mod bindings;
mod branches;
mod calls;
mod definitions;
mod designators;
mod device;
mod expressions;
mod facts;
mod files;
mod foreign;
mod intrinsics;
mod io;
mod loops;
mod printer;
mod procedures;
mod statements;
mod symbols;
mod types;
mod variables;
mod views;

pub use files::{RustFile, files};
