C     Results that share storage with those of other entry points.
      INTEGER FUNCTION IBITSF(X)
      REAL X, SAME
      ENTRY SAME(X)
      SAME = X
      IF (X .GT. 0) RETURN
      IBITSF = 0
      END

C     An entry point whose dummy has bounds from COMMON.
      SUBROUTINE FIRST(A)
      COMMON N
      REAL A(N)
      ENTRY LAST(A)
      PRINT *, A(N)
      END

      PROGRAM SHARED
      COMMON N
      N = 2
      CALL LAST([1.0, 2.0])
      PRINT *, IBITSF(1.0), SAME(2.0), SAME(-2.0)
      END
