! Work arrays that become scalars or the field itself, and a level loop that moves inside.
module falling
  implicit none
contains
  subroutine sediment(nz, q, rain)
    !$acc routine seq
    integer, intent(in) :: nz
    real(8), intent(inout) :: q(nz)
    real(8), intent(out) :: rain
    real(8) :: speed(nz), flux(0:nz)
    integer :: k
    flux(0) = 0
    do k = 1, nz
      speed(k) = min(0.9d0, 0.1d0*sqrt(q(k)))
    end do
    do k = 1, nz
      flux(k) = speed(k)*(q(k) + flux(k - 1))
    end do
    do k = 1, nz
      q(k) = q(k) + flux(k - 1) - flux(k)
    end do
    rain = flux(nz)
  end subroutine
end module

program carried_levels
  use falling
  implicit none
  integer :: nx, ny, nz, i, j, k
  real(8), allocatable :: q(:, :, :), rain(:, :), column(:)

  nx = 33
  ny = 7
  nz = 19
  allocate (q(nx, ny, nz), rain(nx, ny), column(nz))
  q = reshape([(1 + mod(5*i, 31)/7d0, i = 1, size(q))], shape(q))
  !$acc parallel loop collapse(2) private(column)
  do j = 1, ny
    do i = 1, nx
      do k = 1, nz
        column(nz + 1 - k) = q(i, j, k)
      end do
      call sediment(nz, column, rain(i, j))
      do k = 1, nz
        q(i, j, k) = column(nz + 1 - k)
      end do
    end do
  end do
  print '(2es20.11)', sum(rain), sum(q(:, :, 3)*rain)

  !$acc kernels
  do k = 2, nz
    do j = 1, ny
      do i = 1, nx
        q(i, j, k) = q(i, j, k) + 0.5d0*q(i, j, k - 1)
      end do
    end do
  end do
  !$acc end kernels
  print '(es20.11)', sum(q(:, :, nz)*rain)
end program
