C     A CHARACTER*(*) function takes its length from each caller, DATA
C     fills a large array, and a case is a constant made from a real.
      PROGRAM SIZES
      PARAMETER (SCALE = 2.5, N = SCALE * 2)
      CHARACTER*3 TITLE
      INTEGER*1 BIG(6000000)
      DATA BIG /6000000*7/
      WRITE (*,'(3A,I2)') '[', TITLE(N), ']', BIG(5999999)
      CALL WIDE
      SELECT CASE (5)
      CASE (N)
         CALL SHOW(0)
      END SELECT
      END

      SUBROUTINE WIDE
      CHARACTER*8 TITLE
      WRITE (*,'(3A)') '[', TITLE(1), ']'
      END

      CHARACTER*(*) FUNCTION TITLE(K)
      TITLE = CHAR(48 + K) // 'LEVEL'
      END

      SUBROUTINE SHOW(K)
      WRITE (*,'(I2)') K
      END
