! Neighbouring regions that must not fuse, temporaries that must stay, and copies that are no swap.
program near_miss_regions
  implicit none
  integer, parameter :: n = 40
  real(8) :: a(0:n + 1, 0:n + 1), b(0:n + 1, 0:n + 1), total
  real(8), dimension(0:n + 1, 0:n + 1) :: shifted, seen, lagged, partial
  integer :: i, j, step

  a = reshape([(mod(11*i, 37)/8d0, i = 1, size(a))], shape(a))
  b = 1
  lagged = 2
  partial = 3
  !$acc data copy(a, b) create(shifted, seen) copyin(lagged, partial)
  do step = 1, 3
    ! The second nest reads a neighbour.
    !$acc parallel loop collapse(2)
    do j = 1, n
      do i = 1, n
        shifted(i, j) = a(i, j) + step
      end do
    end do
    !$acc parallel loop collapse(2)
    do j = 1, n
      do i = 1, n
        b(i, j) = b(i, j) + shifted(max(i - 1, 1), j)
      end do
    end do
    total = 0
    ! The second nest needs the finished sum.
    !$acc parallel loop collapse(2) reduction(+:total)
    do j = 1, n
      do i = 1, n
        total = total + b(i, j)
      end do
    end do
    !$acc parallel loop collapse(2)
    do j = 1, n
      do i = 1, n
        b(i, j) = b(i, j)/total + lagged(i, j)
        lagged(i, j) = a(i, j)
        seen(i, j) = 2*b(i, j)
      end do
    end do
    !$acc update self(seen(:, 5))
    print '(es20.11)', seen(7, 5)
    ! Only some elements are refilled, so the others must survive the copy.
    !$acc parallel loop collapse(2)
    do j = 1, n
      do i = 1, n
        if (mod(i + j + step, 3) == 0) partial(i, j) = a(i - 1, j) + a(i, j + 1)
      end do
    end do
    !$acc parallel loop collapse(2)
    do j = 1, n
      do i = 1, n
        a(i, j) = partial(i, j)
      end do
    end do
  end do
  !$acc end data
  print '(2es20.11)', sum(a*b), sum(a(:, 1:n)*b(:, 2:))
end program
