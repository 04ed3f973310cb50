! Pins a device read of a declared module scalar that the host has changed since its update.
module clock
  implicit none
  real :: dt
  !$acc declare create(dt)
contains
  real function advanced(x)
    !$acc routine seq
    real, intent(in) :: x
    advanced = x + dt
  end function
end module

program stale_declared_scalar
  use clock
  implicit none
  real :: x(16)
  integer :: i
  x = 0.0
  dt = 1.0
  !$acc update device(dt)
  dt = 0.5
  !$acc parallel loop copy(x)
  do i = 1, 16
    x(i) = advanced(x(i))
  end do
  print '(f6.1)', sum(x)
end program
