! Regions that fuse, a temporary that vanishes, and a copy-back loop that becomes a swap.
program fused_and_swapped
  implicit none
  integer, parameter :: nx = 37, ny = 29, nz = 31
  real, allocatable :: u(:, :, :), next(:, :, :), rate(:, :, :)
  integer :: i, j, k, step

  allocate (u(0:nx, -1:ny, nz), next(0:nx, -1:ny, nz), rate(0:nx, -1:ny, nz))
  u = reshape([(mod(7*i, 23)/4.0, i = 1, size(u))], shape(u))
  do step = 1, 3
    !$acc parallel loop collapse(3)
    do k = 2, nz
      do j = 0, ny - 1
        do i = 1, nx - 1
          rate(i, j, k) = u(i - 1, j, k) + u(i + 1, j, k) + u(i, j - 1, k) + u(i, j + 1, k)
        end do
      end do
    end do
    !$acc parallel loop collapse(3)
    do k = 2, nz
      do j = 0, ny - 1
        do i = 1, nx - 1
          next(i, j, k) = 0.125*rate(i, j, k) + 0.5*u(i, j, k - 1)
        end do
      end do
    end do
    !$acc parallel loop collapse(3)
    do k = 2, nz
      do j = 0, ny - 1
        do i = 1, nx - 1
          u(i, j, k) = next(i, j, k)
        end do
      end do
    end do
    u(nx, :, :) = u(nx, :, :) + step
  end do
  print '(es13.4)', sum(u*reshape([(1d0 + mod(i, 13), i = 1, size(u))], shape(u)))
  print '(4f9.4)', u(0, -1, 1), u(nx, ny, nz), u(5, ny, 7), u(5, 6, 7)
end program
