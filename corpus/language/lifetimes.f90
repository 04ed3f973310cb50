! Results that own memory, defaults that come back, and calls that must happen once.
module shapes
  implicit none
  integer :: calls = 0, hidden = 7
  integer, target :: origin = 5
  type box
    integer, allocatable :: items(:)
    integer, pointer :: link => null()
    integer, pointer :: start => origin
  end type
  type, abstract :: scalable
  contains
    procedure(scaled_by), deferred :: scaled
    generic :: operator(*) => scaled
  end type
  type, extends(scalable) :: line
    integer :: length = 2
  contains
    procedure :: scaled => scaled_line
  end type
  type, extends(line) :: doubled
  contains
    procedure :: scaled => scaled_twice
  end type
  interface
    function scaled_by(this, factor)
      import scalable
      class(scalable), intent(in) :: this
      integer, intent(in) :: factor
      class(scalable), allocatable :: scaled_by
    end function
  end interface
contains
  function packed(n)
    integer, intent(in) :: n
    type(box), allocatable :: packed
    packed = box([n, n + 1])
  end function

  function scaled_line(this, factor) result(new)
    class(line), intent(in) :: this
    integer, intent(in) :: factor
    class(scalable), allocatable :: new
    new = line(this%length * factor)
  end function

  function scaled_twice(this, factor) result(new)
    class(doubled), intent(in) :: this
    integer, intent(in) :: factor
    class(scalable), allocatable :: new
    new = line(2 * this%length * factor)
  end function

  subroutine show(shape)
    class(scalable), intent(in) :: shape
    select type (shape)
    type is (line)
      print *, shape%length
    end select
  end subroutine

  subroutine clear(b)
    type(box), intent(out) :: b
  end subroutine

  integer function next()
    calls = calls + 1
    next = calls
  end function

  elemental integer function plus(a, b)
    integer, intent(in) :: a
    integer, intent(in), optional :: b
    plus = a
    if (present(b)) plus = a + b
  end function
end module

subroutine renaming()
  use shapes
  use shapes, only: seen => hidden
  hidden = 1.5
  print *, seen, hidden
end subroutine

program lifetimes
  use shapes
  implicit none
  type pair
    integer :: a, b
  end type
  type(pair) :: pairs(3) = [pair(1, 2), pair(3, 4), pair(5, 6)]
  type(box), allocatable :: b
  class(scalable), allocatable :: shape
  character(5), allocatable :: word
  integer, allocatable :: missing(:)

  allocate (b, source=packed(3))
  print *, b%items, b%start
  b%link => origin
  call clear(b)
  print *, associated(b%link), len(word), plus([1, 2], missing)

  shape = doubled()
  call show(shape * 3)

  print *, pairs(next())
  print *, merge_bits(1, 2, next()), calls
  call renaming()
end program
