C     ASSIGN for jumps and formats, Hollerith data, a real DO index, a
C     loop entered at its test, and a jump to a shared loop end.
      PROGRAM LABELS
      INTEGER WORD(2), FORM(2)
      DATA WORD /4HFORT, 4HRAN /, FORM /4H(1X,, 4H2A4)/
      ASSIGN 20 TO NEXT
      ASSIGN 900 TO IFMT
   10 GO TO NEXT, (20, 30)
   20 WRITE (*,IFMT) 1
      ASSIGN 30 TO NEXT
      ASSIGN 910 TO IFMT
      GO TO 10
   30 WRITE (*,IFMT) 2
      WRITE (*,FORM) WORD
      S = 0.0
      DO 40 X = 0.5, 2.0, 0.5
         IF (X .EQ. 1.0) CYCLE
         S = S + X
   40 CONTINUE
      WRITE (*,'(2F5.1)') S, X
      N = 0
      GO TO 60
   50 N = N + 3
   60 IF (N .LT. 10) GO TO 50
      M = 0
      DO 70 I = 1, 3
      DO 70 J = 1, 3
         IF (J .EQ. I) GO TO 70
         M = M + 10 * I + J
   70 CONTINUE
      WRITE (*,'(2I5)') N, M
C     With no answer on its input, PAUSE ends the run.
      PAUSE 7
      WRITE (*,*) 'NOT REACHED'
  900 FORMAT (' FIRST', I2)
  910 FORMAT (' SECOND', I2)
      END
