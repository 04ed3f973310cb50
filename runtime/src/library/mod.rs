//! The built-in Fortran modules, whose interfaces are in fortlift's `src/sema/library`.
//!
//! Procedure `cudaEventCreate` of module `cudafor` is `cudafor::cuda_event_create`, and type
//! `cudaEvent` is `cudafor::CudaEvent`, declared with [`record!`](crate::record), with members in
//! lower case. Named constants and procedures that have a Fortran body are translated, not
//! implemented here. The calling convention is that of generated procedures:
//!
//! | Dummy | Rust |
//! | --- | --- |
//! | numeric or logical scalar, `intent(in)` or `value` | `i32`, `f64`, `bool`, `Complex64`... |
//! | any other numeric or logical scalar | `&Var<i32>`, `&Var<Logical>` |
//! | character scalar | `&Text` |
//! | `type(t)` scalar | `&T` |
//! | assumed-shape, explicit-shape, assumed-size or assumed-rank array | `&Sequence<f64>` |
//! | allocatable, pointer | `&Allocatable<f64, 2>`, `&Pointer<f64, 2>` |
//! | `type(*)`, of any rank | `&dyn Data`, which has not been brought to the host |
//! | procedure | `&Procedure` |
//! | `optional` | `Option<...>` |
//!
//! A function returns a plain value, a `Str`, a record or an `Array`. Mark a procedure
//! `#[track_caller]` so that `failure::fail` names the Fortran line of the call.

pub mod cublas;
pub mod cublas_v2;
pub mod cudafor;
pub mod cufft;
pub mod curand;
mod device_memory;
pub mod extensions;
pub mod fortlift_bridge;
pub mod fortlift_trace;
pub(crate) mod nvidia;
pub mod nvtx;
pub mod openacc;
