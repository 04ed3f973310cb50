! cuBLAS with BLAS's own calling sequences, and those of cublas_v2 under their _v2 names.
module cublas
  use, intrinsic :: cuda_types, only: cublasHandle
  use, intrinsic :: cublas_v2, only: CUBLAS_STATUS_SUCCESS, CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C, &
    cublasCreate, cublasDestroy, cublasSetMathMode, cublasSetStream, &
    cublasSgemm_v2, cublasDgemm_v2, cublasCgemm_v2, cublasZgemm_v2, &
    cublasSgemv_v2, cublasDgemv_v2, cublasCgemv_v2, cublasZgemv_v2, &
    cublasSaxpy_v2, cublasDaxpy_v2, cublasCaxpy_v2, cublasZaxpy_v2, &
    cublasSscal_v2, cublasDscal_v2, cublasCscal_v2, cublasZscal_v2, &
    cublasSdot_v2, cublasDdot_v2, &
    cublasSnrm2_v2, cublasDnrm2_v2, &
    cublasSgetrfBatched, cublasDgetrfBatched, cublasCgetrfBatched, cublasZgetrfBatched
  implicit none

  interface
    integer function cublasInit()
    end function
    integer function cublasShutdown()
    end function
    subroutine blas_gemm(transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
      character(*), intent(in) :: transa, transb
      integer, value :: m, n, k, lda, ldb, ldc
      type(*), dimension(..), intent(in) :: alpha, a, b, beta
      type(*), dimension(..) :: c
    end subroutine
    subroutine blas_gemv(trans, m, n, alpha, a, lda, x, incx, beta, y, incy)
      character(*), intent(in) :: trans
      integer, value :: m, n, lda, incx, incy
      type(*), dimension(..), intent(in) :: alpha, a, x, beta
      type(*), dimension(..) :: y
    end subroutine
    subroutine blas_axpy(n, alpha, x, incx, y, incy)
      integer, value :: n, incx, incy
      type(*), dimension(..), intent(in) :: alpha, x
      type(*), dimension(..) :: y
    end subroutine
    subroutine blas_scal(n, alpha, x, incx)
      integer, value :: n, incx
      type(*), dimension(..), intent(in) :: alpha
      type(*), dimension(..) :: x
    end subroutine
    real function cublasSdot(n, x, incx, y, incy)
      integer, value :: n, incx, incy
      type(*), dimension(..), intent(in) :: x, y
    end function
    real function cublasSnrm2(n, x, incx)
      integer, value :: n, incx
      type(*), dimension(..), intent(in) :: x
    end function
    real(8) function cublasDdot(n, x, incx, y, incy)
      integer, value :: n, incx, incy
      type(*), dimension(..), intent(in) :: x, y
    end function
    real(8) function cublasDnrm2(n, x, incx)
      integer, value :: n, incx
      type(*), dimension(..), intent(in) :: x
    end function
  end interface

  interface cublasSgemm
    procedure blas_gemm
  end interface
  interface sgemm
    procedure blas_gemm
  end interface
  interface cublasDgemm
    procedure blas_gemm
  end interface
  interface dgemm
    procedure blas_gemm
  end interface
  interface cublasCgemm
    procedure blas_gemm
  end interface
  interface cgemm
    procedure blas_gemm
  end interface
  interface cublasZgemm
    procedure blas_gemm
  end interface
  interface zgemm
    procedure blas_gemm
  end interface
  interface cublasSgemv
    procedure blas_gemv
  end interface
  interface sgemv
    procedure blas_gemv
  end interface
  interface cublasDgemv
    procedure blas_gemv
  end interface
  interface dgemv
    procedure blas_gemv
  end interface
  interface cublasCgemv
    procedure blas_gemv
  end interface
  interface cgemv
    procedure blas_gemv
  end interface
  interface cublasZgemv
    procedure blas_gemv
  end interface
  interface zgemv
    procedure blas_gemv
  end interface
  interface cublasSaxpy
    procedure blas_axpy
  end interface
  interface saxpy
    procedure blas_axpy
  end interface
  interface cublasDaxpy
    procedure blas_axpy
  end interface
  interface daxpy
    procedure blas_axpy
  end interface
  interface cublasCaxpy
    procedure blas_axpy
  end interface
  interface caxpy
    procedure blas_axpy
  end interface
  interface cublasZaxpy
    procedure blas_axpy
  end interface
  interface zaxpy
    procedure blas_axpy
  end interface
  interface cublasSscal
    procedure blas_scal
  end interface
  interface sscal
    procedure blas_scal
  end interface
  interface cublasDscal
    procedure blas_scal
  end interface
  interface dscal
    procedure blas_scal
  end interface
  interface cublasCscal
    procedure blas_scal
  end interface
  interface cscal
    procedure blas_scal
  end interface
  interface cublasZscal
    procedure blas_scal
  end interface
  interface zscal
    procedure blas_scal
  end interface
  interface sdot
    procedure cublasSdot
  end interface
  interface snrm2
    procedure cublasSnrm2
  end interface
  interface ddot
    procedure cublasDdot
  end interface
  interface dnrm2
    procedure cublasDnrm2
  end interface
end module
