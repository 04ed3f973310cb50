C     Results that share storage with those of other entry points.
      INTEGER FUNCTION IBITSF(X)
      REAL X, SAME
      ENTRY SAME(X)
      SAME = X
      IF (X .GT. 0) RETURN
      IBITSF = 0
      END

      PROGRAM SHARED
      PRINT *, IBITSF(1.0), SAME(2.0), SAME(-2.0)
      END
