! Pins a kernel that reads what a kernel on another queue writes, after waiting for a third.
program wrong_queue
  implicit none
  integer, parameter :: n = 64
  real :: source(n), field(n)
  integer :: i
  source = 0.0
  !$acc data copyin(source) copyout(field)
  !$acc parallel loop async(1)
  do i = 1, n
    source(i) = i
  end do
  !$acc wait(3)
  !$acc parallel loop async(2)
  do i = 1, n
    field(i) = 2.0 * source(i)
  end do
  !$acc wait
  !$acc end data
  print '(f8.1)', sum(field)
end program
