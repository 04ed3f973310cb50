! Values that one iteration of a loop sets and later loops use. They have no value before it.
program value_from_one_level
  implicit none
  integer, parameter :: np = 4, chunk = 8
  integer :: n, levels, e, i, j, k
  real(8) :: matrix(np, np), held(np, np), scaled(np, np, chunk), base
  real(8), allocatable :: q(:, :, :, :), change(:, :, :, :)

  n = 50
  levels = 7
  allocate (q(np, np, chunk, n), change(np, np, chunk, n), source=0d0)
  matrix = reshape([(1 + 0.1d0*i, i = 1, np*np)], shape(matrix))
  q = reshape([(sin(0.3d0*i), i = 1, size(q))], shape(q))
  !$acc parallel loop private(held, scaled, base)
  do e = 1, n
    !$acc loop seq
    do k = 1, chunk
      do j = 1, np
        do i = 1, np
          if (k <= levels) scaled(i, j, k) = q(i, j, k, e)*q(j, i, k, e) + q(i, i, k, e)
          if (k == 1) held(i, j) = matrix(i, j)
        end do
      end do
      if (k == 2) base = q(1, 2, 3, e)
    end do
    !$acc loop seq
    do k = 1, chunk
      if (k > levels) cycle
      do j = 1, np
        do i = 1, np
          change(i, j, k, e) = base + scaled(1, j, k)*held(i, 1) - scaled(i, 4, k)*held(j, i)
        end do
      end do
    end do
  end do
  print '(2es20.11)', sum(change*q), change(2, 3, 4, n)
end program
