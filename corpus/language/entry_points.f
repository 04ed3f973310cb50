C     Function entries share a result, saved data and COMMON; a dummy
C     array belongs to one entry only.
      PROGRAM POINTS
      REAL V(3)
      COMMON /COUNTS/ NCALLS
      DATA V /1.0, 2.0, 4.0/
      NCALLS = 0
      A = TOTAL(V, 3)
      B = SCALED(2.0)
      K = ITIMES()
      WRITE (*,'(2F6.1,2I3)') A, B, K, NCALLS
      END

      FUNCTION TOTAL(X, N)
      REAL X(N), WEIGHT(20)
      COMMON /COUNTS/ NCALLS
      SAVE LAST
      REAL LAST
      DATA WEIGHT(2) /10.0/
      LAST = 0.0
      DO 10 I = 1, N
   10 LAST = LAST + X(I)
      TOTAL = LAST
      GO TO 20
C     The last total again, scaled.
      ENTRY SCALED(F)
      TOTAL = F * LAST + WEIGHT(2)
   20 NCALLS = NCALLS + 1
      RETURN
      ENTRY ITIMES()
      ITIMES = NCALLS
      END
