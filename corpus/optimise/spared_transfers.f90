! Regions that copy their data each step, with the host looking at it and changing it in between.
program spared_transfers
  implicit none
  integer, parameter :: n = 500
  integer :: a(n), b(n), i, step

  a = [(i, i = 1, n)]
  b = 1
  do step = 1, 8
    !$acc parallel loop copy(a) copyin(b)
    do i = 1, n
      a(i) = mod(3*a(i) + b(i), 1009)
    end do
    if (step == 3) b(7) = 100
    if (step == 4) print '(i8)', sum(a)
    if (step == 5) a(9) = -1
    if (step == 6) then
      ! The device's change is dropped, so the next step must start from the host's value.
      !$acc enter data copyin(a, b)
      !$acc parallel loop present(a, b)
      do i = 1, n
        if (i > n) b(i) = a(i)
      end do
      !$acc exit data delete(a, b)
    end if
  end do
  !$acc data copy(a)
  a(2) = 5
  !$acc update device(a)
  !$acc parallel loop
  do i = 1, n
    a(i) = a(i) + 1
  end do
  !$acc update self(a)
  print '(2i8)', a(1:2)
  !$acc end data
  print '(i12)', sum(a*[(i, i = 1, n)])
end program
