//! Counted storage and the descriptors over it. Host and device share these layouts.
//!
//! | Fortran | Rust |
//! | --- | --- |
//! | a scalar in memory | [`Var`], or [`Boxed`] when its address matters |
//! | characters | [`Text`], held by a [`Str`] or inline as [`Chars`] |
//! | a derived type | a struct declared with [`record!`](crate::record) |
//! | an array | [`Array`], or [`Fixed!`](crate::Fixed) inside a record |
//! | `allocatable`, `pointer` | [`Allocatable`], [`Pointer`] |
//! | a module or saved variable | [`Global`] |
//! | COMMON, EQUIVALENCE | [`Area`] |
//!
//! Fortran lets any two names share storage, so everything here is written through `&`.
//! Subscripts and allocation status are checked. Lifetimes are Fortran's, not Rust's: a
//! descriptor over a local scalar or a record member must not outlive it, and a reference to an
//! element must not outlive the DEALLOCATE of its array.

mod allocation;
mod array;
mod descriptor;
mod dummy;
mod dynamic;
mod element;
pub mod fixed;
mod layout;
mod place;
mod procedure;
pub mod record;
mod section;
mod statics;
mod text;
mod value;
mod work;

pub use allocation::Allocation;
pub use array::{Array, Class, View};
pub use descriptor::{Descriptor, Sequence};
pub use dummy::{Optional, STAR, Shaped, optional, reinterpret};
pub use dynamic::{Allocatable, Extents, Pointer, allocation_message, allocation_status};
pub use element::*;
pub use layout::*;
pub use procedure::{Arguments, Procedure};
pub use record::Record;
pub use section::Subscript;
pub use statics::{Area, Boxed, FirstCall, Global};
pub use text::{Chars, Str, Text, text};
pub use value::{Finalised, finalise_on_exit, reset};
pub use work::Work;
