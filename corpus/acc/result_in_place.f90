! A host function whose kernel fills its result. The result is the caller's array, on the device.
module grid
  implicit none
contains
  function midpoints(n, edges)
    integer, intent(in) :: n
    real, intent(in) :: edges(n + 1)
    real :: midpoints(n)
    integer :: k
    !$acc parallel loop copyin(edges) copyout(midpoints)
    do k = 1, n
      midpoints(k) = (edges(k) + edges(k + 1)) / 2
    end do
  end function

  function centres(n, edges)
    integer, intent(in) :: n
    real, intent(in) :: edges(n + 1)
    real :: centres(n)
    centres = midpoints(n, edges)
  end function
end module

program result_in_place
  use grid
  implicit none
  real :: edges(5), mapped(4), doubled(4), table(2, 4)
  real, allocatable :: grown(:)
  integer :: k
  edges = [0, 1, 3, 7, 15]

  !$acc data create(mapped) copyout(doubled)
  mapped = centres(4, edges)
  !$acc parallel loop
  do k = 1, 4
    doubled(k) = 2 * mapped(k)
  end do
  !$acc end data

  grown = centres(3, edges)
  table(1, :) = centres(4, edges)
  ! These two need a temporary.
  table(2, :) = 1 + centres(4, edges)
  edges(2:) = centres(4, edges)
  print '(4f6.1)', doubled, transpose(table), edges(2:), grown
end program
