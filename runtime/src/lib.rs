//! All that a program translated by fortlift links: arrays, I/O, intrinsics and devices.
//!
//! A translated program has one host thread, and so has this crate's state.

pub mod bridge;
pub mod device;
pub mod failure;
pub mod intrinsics;
pub mod io;
pub mod library;
pub mod memory;
pub mod program;

/// What generated code names without a path.
pub mod prelude {
    pub use crate::intrinsics::*;
    pub use crate::memory::{
        Allocatable, Area, Arguments, Array, Boxed, Chars, Class, Complex, Complex32, Complex64,
        Data, Descriptor, FirstCall, Global, Logical, Logical1, Logical2, Logical8, Optional as _,
        Place, Pointer, Procedure, Record, STAR, Sequence, Str, Text, Unlimited, Var, Work,
        allocation_message, allocation_status, finalise_on_exit, optional, reinterpret, reset,
        text,
    };
    pub use crate::program::*;
    pub use crate::{self as rt, Fixed, device, globals, io, record, s};
}
