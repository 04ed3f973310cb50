! Array statements whose functions or pointers read the array that is being assigned.
module field
  implicit none
  integer :: u(5), grid(3, 3)
  integer, pointer :: view(:)
  type row
    integer, pointer :: p(:)
  end type
contains
  pure integer function left(i)
    integer, intent(in) :: i
    left = u(i - 1)
  end function

  pure function mirrored(j)
    integer, intent(in) :: j
    integer :: mirrored(3)
    mirrored = grid(:, 4 - j)
  end function

  elemental integer function through_view(i)
    integer, intent(in) :: i
    through_view = view(i)
  end function
end module

program hidden_reads
  use field
  implicit none
  integer, target :: own(5)
  integer :: w(5), i, j
  type(row) :: rows(2)

  u = [1, 2, 3, 4, 5]
  forall (i = 2:5) u(i) = left(i)
  print *, u

  forall (i = 2:5, left(i) < 3)
    u(i) = 9
    u(i) = u(i) + i
  end forall
  print *, u

  grid = reshape([(i, i = 1, 9)], [3, 3])
  forall (j = 1:3) grid(:, j) = mirrored(j)
  print *, grid

  w = [1, 2, 3, 4, 5]
  forall (i = 1:5) w(i) = opposite(i)
  print *, w

  own = w
  view => own
  own = through_view([1, 1, 2, 3, 4])
  print *, own

  rows(1)%p => own(1:2)
  rows(2)%p => own(4:5)
  forall (i = 1:2) rows(i)%p(1) = rows(3 - i)%p(1)
  print *, own
contains
  pure integer function opposite(i)
    integer, intent(in) :: i
    opposite = w(6 - i)
  end function
end program
