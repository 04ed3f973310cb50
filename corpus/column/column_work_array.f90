! A vector routine with a private work array, called from a collapsed (i,j) loop.
module ramps
  implicit none
  integer, parameter :: nx = 33, ny = 19, nz = 14
contains
  subroutine fill_ramp(i, j, field)
    !$acc routine vector
    integer, intent(in) :: i, j
    real, intent(out) :: field(nx, nz, ny)
    real :: ramp(nz)
    integer :: k
    do k = 1, nz
      ramp(k) = 0.5*k*i - j
    end do
    do k = 1, nz
      field(i, k, j) = ramp(k)*abs(ramp(k))
    end do
  end subroutine
end module

program column_work_array
  use ramps
  implicit none
  real :: field(nx, nz, ny)
  integer :: i, j
  !$acc parallel loop collapse(2) copyout(field)
  do j = 1, ny
    do i = 1, nx
      call fill_ramp(i, j, field)
    end do
  end do
  print '(3f12.2)', field(1, 1, 1), field(20, 5, 11), field(nx, nz, ny)
end program
