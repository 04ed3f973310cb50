C     The headers that compilers supply in place of modules.
      PROGRAM HEADERS
      IMPLICIT NONE
      INCLUDE 'openacc_lib.h'
      INCLUDE 'omp_lib.h'
      REAL A(3)
      A = 1
      CALL ACC_COPYIN(A)
!$ACC KERNELS PRESENT(A)
      A = A + 1
!$ACC END KERNELS
      CALL ACC_COPYOUT(A)
      PRINT '(3F4.1, I2)', A, OMP_GET_THREAD_NUM()
      END
