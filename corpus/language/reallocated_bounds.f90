! The bounds that an allocatable takes from the right side of an assignment.
module copying
  implicit none
contains
  ! Compiled for the host and for the device.
  subroutine copy(from, to)
    !$acc routine seq
    real, intent(in) :: from(-1:)
    real, allocatable, intent(inout) :: to(:)
    to = from
  end subroutine
end module

program reallocated_bounds
  use copying
  implicit none
  integer :: counts(0:2) = [1, 2, 3]
  real :: x(4:6) = [4, 5, 6]
  real, allocatable :: a(:), b(:), c(:), d(:), e(:), f(:)

  call copy(x, a)
  x = -x
  !$acc serial copy(a) copyin(x)
  call copy(x, a)
  !$acc end serial
  print *, lbound(a), a(-1)

  b = counts
  c = real(counts)
  d = (x)
  e = real(x)
  f = +x
  print *, lbound(b), lbound(c), lbound(d), lbound(e), lbound(f), b(0)
end program
