! Lower bounds travel by assignment, SOURCE=, move_alloc, arguments and constructors; array
! expressions must follow them.
module bounds
  implicit none
  type field
    integer, allocatable :: values(:)
  end type
contains
  subroutine make(array)
    integer, allocatable, intent(out) :: array(:)
    allocate (array(-1:1), source=[4, 5, 6])
  end subroutine
  subroutine double(array)
    integer, allocatable, intent(inout) :: array(:)
    array = 2 * array + [0, 1, 2]
  end subroutine
end module

program lower_bounds
  use bounds
  implicit none
  integer :: fixed(0:2) = [1, 2, 3]
  integer, allocatable :: plain(:), assigned(:), sourced(:), moved(:), made(:), spare(:)
  type(field) :: record
  plain = fixed + 0
  assigned = fixed
  allocate (sourced, source=assigned)
  allocate (spare(5:7), source=7)
  call move_alloc(spare, moved)
  call make(made)
  call double(made)
  record = field(made)
  print '(6i3)', lbound(plain), lbound(assigned), lbound(sourced), lbound(moved), lbound(made), lbound(record%values)
  plain = plain + assigned * sourced - moved + made * record%values
  print '(3i5)', plain
end program
