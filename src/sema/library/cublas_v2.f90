! cuBLAS with handles. Each routine takes its type from its arrays.
module cublas_v2
  use, intrinsic :: cuda_types, only: cublasHandle
  implicit none

  integer, parameter :: CUBLAS_STATUS_SUCCESS = 0, CUBLAS_OP_N = 0, CUBLAS_OP_T = 1, CUBLAS_OP_C = 2
  integer, parameter :: CUBLAS_DEFAULT_MATH = 0, CUBLAS_TENSOR_OP_MATH = 1, CUBLAS_TF32_TENSOR_OP_MATH = 3

  interface
    integer function cublasCreate(handle)
      type(*), dimension(..) :: handle
    end function
    integer function cublasDestroy(handle)
      type(*), dimension(..), intent(in) :: handle
    end function
    integer function cublasSetMathMode(handle, mode)
      type(*), dimension(..), intent(in) :: handle
      integer, value :: mode
    end function
    integer function cublasSetStream(handle, stream)
      type(*), dimension(..), intent(in) :: handle
      integer(8), value :: stream
    end function
    integer function cublas_gemm(handle, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
      type(*), dimension(..), intent(in) :: handle, alpha, a, b, beta
      integer, value :: transa, transb, m, n, k, lda, ldb, ldc
      type(*), dimension(..) :: c
    end function
    integer function cublas_gemv(handle, trans, m, n, alpha, a, lda, x, incx, beta, y, incy)
      type(*), dimension(..), intent(in) :: handle, alpha, a, x, beta
      integer, value :: trans, m, n, lda, incx, incy
      type(*), dimension(..) :: y
    end function
    integer function cublas_axpy(handle, n, alpha, x, incx, y, incy)
      type(*), dimension(..), intent(in) :: handle, alpha, x
      integer, value :: n, incx, incy
      type(*), dimension(..) :: y
    end function
    integer function cublas_scal(handle, n, alpha, x, incx)
      type(*), dimension(..), intent(in) :: handle, alpha
      integer, value :: n, incx
      type(*), dimension(..) :: x
    end function
    integer function cublas_dot(handle, n, x, incx, y, incy, result)
      type(*), dimension(..), intent(in) :: handle, x, y
      integer, value :: n, incx, incy
      type(*), dimension(..) :: result
    end function
    integer function cublas_nrm2(handle, n, x, incx, result)
      type(*), dimension(..), intent(in) :: handle, x
      integer, value :: n, incx
      type(*), dimension(..) :: result
    end function
    integer function cublas_getrfBatched(handle, n, a, lda, pivots, info, batch)
      type(*), dimension(..), intent(in) :: handle
      integer, value :: n, lda, batch
      type(*), dimension(..) :: a, pivots, info
    end function
  end interface

  interface cublasSgemm
    procedure cublas_gemm
  end interface
  interface cublasSgemm_v2
    procedure cublas_gemm
  end interface
  interface cublasDgemm
    procedure cublas_gemm
  end interface
  interface cublasDgemm_v2
    procedure cublas_gemm
  end interface
  interface cublasCgemm
    procedure cublas_gemm
  end interface
  interface cublasCgemm_v2
    procedure cublas_gemm
  end interface
  interface cublasZgemm
    procedure cublas_gemm
  end interface
  interface cublasZgemm_v2
    procedure cublas_gemm
  end interface
  interface cublasSgemv
    procedure cublas_gemv
  end interface
  interface cublasSgemv_v2
    procedure cublas_gemv
  end interface
  interface cublasDgemv
    procedure cublas_gemv
  end interface
  interface cublasDgemv_v2
    procedure cublas_gemv
  end interface
  interface cublasCgemv
    procedure cublas_gemv
  end interface
  interface cublasCgemv_v2
    procedure cublas_gemv
  end interface
  interface cublasZgemv
    procedure cublas_gemv
  end interface
  interface cublasZgemv_v2
    procedure cublas_gemv
  end interface
  interface cublasSaxpy
    procedure cublas_axpy
  end interface
  interface cublasSaxpy_v2
    procedure cublas_axpy
  end interface
  interface cublasDaxpy
    procedure cublas_axpy
  end interface
  interface cublasDaxpy_v2
    procedure cublas_axpy
  end interface
  interface cublasCaxpy
    procedure cublas_axpy
  end interface
  interface cublasCaxpy_v2
    procedure cublas_axpy
  end interface
  interface cublasZaxpy
    procedure cublas_axpy
  end interface
  interface cublasZaxpy_v2
    procedure cublas_axpy
  end interface
  interface cublasSscal
    procedure cublas_scal
  end interface
  interface cublasSscal_v2
    procedure cublas_scal
  end interface
  interface cublasDscal
    procedure cublas_scal
  end interface
  interface cublasDscal_v2
    procedure cublas_scal
  end interface
  interface cublasCscal
    procedure cublas_scal
  end interface
  interface cublasCscal_v2
    procedure cublas_scal
  end interface
  interface cublasZscal
    procedure cublas_scal
  end interface
  interface cublasZscal_v2
    procedure cublas_scal
  end interface
  interface cublasSdot
    procedure cublas_dot
  end interface
  interface cublasSdot_v2
    procedure cublas_dot
  end interface
  interface cublasDdot
    procedure cublas_dot
  end interface
  interface cublasDdot_v2
    procedure cublas_dot
  end interface
  interface cublasSnrm2
    procedure cublas_nrm2
  end interface
  interface cublasSnrm2_v2
    procedure cublas_nrm2
  end interface
  interface cublasDnrm2
    procedure cublas_nrm2
  end interface
  interface cublasDnrm2_v2
    procedure cublas_nrm2
  end interface
  interface cublasSgetrfBatched
    procedure cublas_getrfBatched
  end interface
  interface cublasDgetrfBatched
    procedure cublas_getrfBatched
  end interface
  interface cublasCgetrfBatched
    procedure cublas_getrfBatched
  end interface
  interface cublasZgetrfBatched
    procedure cublas_getrfBatched
  end interface
end module
