//! The `cublas` module: BLAS's calling sequences, on a handle of its own.
#![expect(clippy::too_many_arguments, reason = "these are BLAS's")]

use std::cell::Cell;

use super::cublas_v2::*;
use crate::failure::fail;
use crate::memory::{Data, Text, Var};

thread_local! {
    static HANDLE: Cell<i64> = const { Cell::new(0) };
}

#[track_caller]
fn handle() -> Var<i64> {
    let handle = Var::new(HANDLE.get());
    if handle.get() == 0 {
        succeed(cublas_create(&handle));
        HANDLE.set(handle.get());
    }
    handle
}

#[track_caller]
fn succeed(status: i32) {
    if status != 0 {
        fail(format_args!("cuBLAS failed with status {status}"));
    }
}

fn operation(letter: &Text) -> i32 {
    let letter = letter.bytes().first().map(u8::to_ascii_lowercase);
    b"ntc".iter().position(|known| Some(*known) == letter).map_or(-1, |position| position as i32)
}

#[track_caller]
pub fn cublas_init() -> i32 {
    handle();
    0
}

#[track_caller]
pub fn cublas_shutdown() -> i32 {
    let status = cublas_destroy(&handle());
    HANDLE.set(0);
    status
}

#[track_caller]
pub fn blas_gemm(
    ta: &Text,
    tb: &Text,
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
) {
    succeed(cublas_gemm(
        &handle(),
        operation(ta),
        operation(tb),
        m,
        n,
        k,
        alpha,
        a,
        lda,
        b,
        ldb,
        beta,
        c,
        ldc,
    ));
}

#[track_caller]
pub fn blas_gemv(
    trans: &Text,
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
) {
    succeed(cublas_gemv(&handle(), operation(trans), m, n, alpha, a, lda, x, incx, beta, y, incy));
}

#[track_caller]
pub fn blas_axpy(n: i32, alpha: &dyn Data, x: &dyn Data, incx: i32, y: &dyn Data, incy: i32) {
    succeed(cublas_axpy(&handle(), n, alpha, x, incx, y, incy));
}

#[track_caller]
pub fn blas_scal(n: i32, alpha: &dyn Data, x: &dyn Data, incx: i32) {
    succeed(cublas_scal(&handle(), n, alpha, x, incx));
}

macro_rules! real_functions {
    ($($ty:ty: $dot:ident, $norm:ident;)*) => {$(
        #[track_caller]
        pub fn $dot(n: i32, x: &dyn Data, incx: i32, y: &dyn Data, incy: i32) -> $ty {
            let result = Var::<$ty>::new(0.0);
            succeed(cublas_dot(&handle(), n, x, incx, y, incy, &result));
            result.get()
        }

        #[track_caller]
        pub fn $norm(n: i32, x: &dyn Data, incx: i32) -> $ty {
            let result = Var::<$ty>::new(0.0);
            succeed(cublas_nrm2(&handle(), n, x, incx, &result));
            result.get()
        }
    )*};
}
real_functions! {
    f32: cublas_sdot, cublas_snrm2;
    f64: cublas_ddot, cublas_dnrm2;
}
