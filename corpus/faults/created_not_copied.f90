! Pins a device read of an array that was created where it should have been copied in.
program created_not_copied
  implicit none
  integer, parameter :: n = 32
  real(8) :: albedo(n), absorbed(n)
  integer :: i
  albedo = 0.3d0
  !$acc data create(albedo) copyout(absorbed)
  !$acc parallel loop
  do i = 1, n
    absorbed(i) = 340d0 * (1 - albedo(i))
  end do
  !$acc end data
  print '(f10.1)', sum(absorbed)
end program
