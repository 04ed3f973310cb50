C     Procedures passed through implicit interfaces, intrinsics among
C     them, and passed on by a routine that never calls them.
      PROGRAM PASSED
      EXTERNAL SQUARE, FILL
      INTRINSIC SQRT, DABS
      DOUBLE PRECISION TWICE
      REAL A(4)
      WRITE (*,'(2F8.3)') RELAY(SQUARE, 3.0), RELAY(SQRT, 16.0)
      WRITE (*,'(F8.3)') TWICE(DABS, -2.5D0)
      CALL APPLY(FILL, A, 4)
      WRITE (*,'(4F5.1)') A
      END

      FUNCTION RELAY(F, X)
      EXTERNAL F
      RELAY = VALUE(F, X)
      END

      FUNCTION VALUE(G, X)
      VALUE = G(X) + 1.0
      END

      DOUBLE PRECISION FUNCTION TWICE(F, X)
      DOUBLE PRECISION F, X
      TWICE = 2 * F(X)
      END

      FUNCTION SQUARE(X)
      SQUARE = X * X
      END

      SUBROUTINE APPLY(S, A, N)
      REAL A(N)
      A(1) = -1.0
      CALL S(A(2), N - 1)
      END

      SUBROUTINE FILL(A, N)
      REAL A(*)
      DO 10 I = 1, N
   10 A(I) = I
      END
