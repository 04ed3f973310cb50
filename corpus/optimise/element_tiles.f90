! Spectral elements: loops over 4 by 4 points, each too short for a warp.
program element_tiles
  implicit none
  integer, parameter :: np = 4, nlev = 3
  integer :: elements, e, i, j, k, l
  real(8) :: derivative(np, np), weighted(np, np, nlev), total, largest
  real(8), allocatable :: q(:, :, :, :), slope(:, :, :, :), weight(:, :, :)

  elements = 41
  allocate (q(np, np, nlev, elements), slope(np, np, nlev, elements), weight(0:np - 1, np, elements))
  derivative = reshape([(cos(1d0*i), i = 1, np*np)], shape(derivative))
  q = reshape([(sin(0.1d0*i), i = 1, size(q))], shape(q))

  ! The contiguous index is not the innermost here.
  !$acc parallel loop collapse(3)
  do e = 1, elements
    do i = 0, np - 1
      do j = 1, np
        weight(i, j, e) = 1 + 0.1d0*i + 0.01d0*j*e
      end do
    end do
  end do

  !$acc parallel loop gang private(weighted, largest)
  do e = 1, elements
    largest = 0
    !$acc loop vector collapse(3) reduction(max:largest)
    do k = 1, nlev
      ! Each level has the same weights.
      do j = 1, np
        do i = 1, np
          weighted(i, j, k) = weight(i - 1, j, e)*q(i, j, k, e)
          if (weighted(i, j, k) < 0) cycle
          largest = max(largest, weighted(i, j, k))
        end do
      end do
    end do
    !$acc loop vector collapse(3) private(total)
    do k = 1, nlev
      do j = 1, np
        do i = 1, np
          total = 0
          do l = 1, np
            total = total + derivative(i, l)*weighted(l, j, k) - derivative(j, l)*weighted(i, l, k)
          end do
          slope(i, j, k, e) = total/(1 + largest)
        end do
      end do
    end do
  end do
  print '(3es20.11)', sum(slope*q), slope(2, 3, 1, 7), slope(4, 1, nlev, elements)
end program
