! Pins a recurrence under `parallel loop`, which asserts that there is none.
program carried_dependence
  implicit none
  integer, parameter :: n = 100
  real :: depth(n)
  integer :: k
  depth = 1.0
  !$acc parallel loop copy(depth)
  do k = 2, n
    depth(k) = depth(k - 1) + depth(k)
  end do
  print '(f8.1)', depth(2)
end program
