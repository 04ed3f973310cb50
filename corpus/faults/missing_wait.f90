! Pins a host read of a result that an asynchronous update has not delivered yet.
program missing_wait
  implicit none
  integer, parameter :: n = 64
  real :: flux(n)
  integer :: i
  flux = 0.0
  !$acc data copyin(flux)
  !$acc parallel loop async(1)
  do i = 1, n
    flux(i) = 0.5 * i
  end do
  !$acc update self(flux) async(1)
  print '(f8.1)', sum(flux)
  !$acc wait
  !$acc end data
end program
