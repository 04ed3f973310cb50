! A member's own assignment runs when its record is assigned, and bound operators dispatch.
module tracked
  implicit none
  type counter
    integer :: copies = 0
  contains
    procedure :: copy, plus
    procedure, pass(self) :: added_to
    generic :: assignment(=) => copy
    generic :: operator(+) => plus, added_to
  end type
  type, extends(counter) :: doubler
  contains
    procedure :: plus => twice
  end type
  type holder
    type(counter) :: inner
    real, allocatable :: values(:)
  end type
contains
  elemental subroutine copy(to, from)
    class(counter), intent(inout) :: to
    class(counter), intent(in) :: from
    to%copies = from%copies + 1
  end subroutine
  integer function plus(self, k)
    class(counter), intent(in) :: self
    integer, intent(in) :: k
    plus = self%copies + k
  end function
  integer function added_to(k, self)
    integer, intent(in) :: k
    class(counter), intent(in) :: self
    added_to = 100 * k + self%copies
  end function
  integer function twice(self, k)
    class(doubler), intent(in) :: self
    integer, intent(in) :: k
    twice = 2 * (self%copies + k)
  end function
end module

program defined_assignment
  use tracked
  implicit none
  type(holder) :: a, b, many(2), more(2)
  type(counter) :: row(3)
  class(counter), allocatable :: any
  a%values = [1.0, 2.0]
  b = a
  a = b
  row%copies = [10, 20, 30]
  row(2:) = row(:2)
  many = a
  more = many
  allocate (any, source=doubler(4))
  print '(9i4)', a%inner%copies, size(b%values), row%copies, more%inner%copies, any + 1, 2 + any
end program
