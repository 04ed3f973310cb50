//! The `cublas_v2` module.
#![expect(clippy::too_many_arguments, reason = "these are BLAS's")]

use super::device_memory::word;
use super::nvidia::{Nvidia, call, handle, letter, on_device};
use crate::device::Operands;
use crate::failure::fail;
use crate::memory::{Data, Dim, Element, Place};

static CUBLAS: Nvidia = Nvidia::new("cuBLAS", "libcublas.so", &[13, 12]);

/// The routine for the one type that these arguments have.
#[track_caller]
fn routine(name: &str, arguments: &[&dyn Data]) -> String {
    let letters: Vec<_> = arguments.iter().map(|argument| letter(&argument.place())).collect();
    if letters.iter().any(|other| *other != letters[0]) {
        fail(format_args!("the arguments of {name} differ in type"));
    }
    format!("cublas{}{name}_v2", letters[0])
}

#[track_caller]
fn scalar(data: &dyn Data) -> *mut u8 {
    data.place().for_reading().base
}

#[track_caller]
pub fn cublas_create(created: &dyn Data) -> i32 {
    let created = word(created);
    call!(CUBLAS, "cublasCreate_v2", created: *mut i64)
}

#[track_caller]
pub fn cublas_destroy(own: &dyn Data) -> i32 {
    let own = handle(own);
    call!(CUBLAS, "cublasDestroy_v2", own: i64)
}

#[track_caller]
pub fn cublas_set_math_mode(own: &dyn Data, mode: i32) -> i32 {
    let own = handle(own);
    call!(CUBLAS, "cublasSetMathMode", own: i64, mode: i32)
}

/// Every stream is the default one.
pub fn cublas_set_stream(_handle: &dyn Data, _stream: i64) -> i32 {
    0
}

#[track_caller]
pub fn cublas_gemm(
    own: &dyn Data,
    ta: i32,
    tb: i32,
    m: i32,
    n: i32,
    k: i32,
    alpha: &dyn Data,
    a: &dyn Data,
    lda: i32,
    b: &dyn Data,
    ldb: i32,
    beta: &dyn Data,
    c: &dyn Data,
    ldc: i32,
) -> i32 {
    let (name, own, all) =
        (routine("gemm", &[a, b, c, alpha, beta]), handle(own), &mut Operands::default());
    let (alpha, beta, a, b, c) = (
        scalar(alpha),
        scalar(beta),
        on_device(all, a, false),
        on_device(all, b, false),
        on_device(all, c, true),
    );
    call!(CUBLAS, name, own: i64, ta: i32, tb: i32, m: i32, n: i32, k: i32, alpha: *mut u8, a: u64, lda: i32, b: u64, ldb: i32, beta: *mut u8, c: u64, ldc: i32)
}

#[track_caller]
pub fn cublas_gemv(
    own: &dyn Data,
    trans: i32,
    m: i32,
    n: i32,
    alpha: &dyn Data,
    a: &dyn Data,
    lda: i32,
    x: &dyn Data,
    incx: i32,
    beta: &dyn Data,
    y: &dyn Data,
    incy: i32,
) -> i32 {
    let (name, own, all) =
        (routine("gemv", &[a, x, y, alpha, beta]), handle(own), &mut Operands::default());
    let (alpha, beta, a, x, y) = (
        scalar(alpha),
        scalar(beta),
        on_device(all, a, false),
        on_device(all, x, false),
        on_device(all, y, true),
    );
    call!(CUBLAS, name, own: i64, trans: i32, m: i32, n: i32, alpha: *mut u8, a: u64, lda: i32, x: u64, incx: i32, beta: *mut u8, y: u64, incy: i32)
}

#[track_caller]
pub fn cublas_axpy(
    own: &dyn Data,
    n: i32,
    alpha: &dyn Data,
    x: &dyn Data,
    incx: i32,
    y: &dyn Data,
    incy: i32,
) -> i32 {
    let (name, own, all) = (routine("axpy", &[x, y, alpha]), handle(own), &mut Operands::default());
    let (alpha, x, y) = (scalar(alpha), on_device(all, x, false), on_device(all, y, true));
    call!(CUBLAS, name, own: i64, n: i32, alpha: *mut u8, x: u64, incx: i32, y: u64, incy: i32)
}

#[track_caller]
pub fn cublas_scal(own: &dyn Data, n: i32, alpha: &dyn Data, x: &dyn Data, incx: i32) -> i32 {
    let (name, own, all) = (routine("scal", &[x, alpha]), handle(own), &mut Operands::default());
    let (alpha, x) = (scalar(alpha), on_device(all, x, true));
    call!(CUBLAS, name, own: i64, n: i32, alpha: *mut u8, x: u64, incx: i32)
}

#[track_caller]
pub fn cublas_dot(
    own: &dyn Data,
    n: i32,
    x: &dyn Data,
    incx: i32,
    y: &dyn Data,
    incy: i32,
    result: &dyn Data,
) -> i32 {
    let (name, own, all) = (routine("dot", &[x, y, result]), handle(own), &mut Operands::default());
    let (result, x, y) =
        (result.place().for_writing().base, on_device(all, x, false), on_device(all, y, false));
    call!(CUBLAS, name, own: i64, n: i32, x: u64, incx: i32, y: u64, incy: i32, result: *mut u8)
}

#[track_caller]
pub fn cublas_nrm2(own: &dyn Data, n: i32, x: &dyn Data, incx: i32, result: &dyn Data) -> i32 {
    let (name, own, all) = (routine("nrm2", &[x, result]), handle(own), &mut Operands::default());
    let (result, x) = (result.place().for_writing().base, on_device(all, x, false));
    call!(CUBLAS, name, own: i64, n: i32, x: u64, incx: i32, result: *mut u8)
}

/// `matrices` is an array of `c_devptr`.
#[track_caller]
pub fn cublas_getrf_batched(
    own: &dyn Data,
    n: i32,
    matrices: &dyn Data,
    lda: i32,
    pivots: &dyn Data,
    info: &dyn Data,
    batch: i32,
) -> i32 {
    let (own, all, pointers) =
        (handle(own), &mut Operands::default(), matrices.place().for_reading());
    let mut name = String::new();
    let address = |pointer: *mut u8| {
        let matrix = super::device_memory::pointee(&pointers.element(pointer));
        let info = matrix.owner.as_ref().map_or(matrix.info, |owner| owner.info);
        name =
            format!("cublas{}getrfBatched", letter(&Place::scalar(matrix.base, info.bytes, info)));
        on_device(all, &matrix, true)
    };
    let mut addresses: Vec<u64> =
        pointers.addresses().take(batch.max(0) as usize).map(address).collect();
    if addresses.is_empty() {
        return 0;
    }
    let mut table = Place { rank: 1, ..Place::scalar(addresses.as_mut_ptr().cast(), 8, i64::INFO) };
    table.dims[0] = Dim { lower: 1, extent: addresses.len() as i64, stride: 8 };
    let (table, pivots, info) =
        (on_device(all, &table, false), on_device(all, pivots, true), on_device(all, info, true));
    call!(CUBLAS, name, own: i64, n: i32, table: u64, lda: i32, pivots: u64, info: u64, batch: i32)
}
