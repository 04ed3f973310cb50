! Named constants built from intrinsics, constructors, sections and records.
module constants
  implicit none
  integer, parameter :: wp = selected_real_kind(12, 200), long = selected_int_kind(12)
  real(wp), parameter :: pi = 4 * atan(1.0_wp), turn = 2 * pi, tolerance = sqrt(epsilon(tolerance))
  integer :: i
  integer, parameter :: squares(*) = [(i * i, i = 1, 6)]
  integer, parameter :: grid(2, 3) = reshape(squares, [2, 3], order=[2, 1])
  integer, parameter :: sums(3) = sum(grid, dim=1), peak(2) = maxloc(grid)
  integer, parameter :: evens(count(mod(squares, 2) == 0)) = pack(squares, mod(squares, 2) == 0)
  character(*), parameter :: names(2) = [character(5) :: 'rho', 'theta'], title = trim(names(1)) // '-' // names(2)(:2)
  type point
    real :: x = 1, y = 2
    character(3) :: tag = 'p'
  end type
  type(point), parameter :: corners(2) = [point(y=5), point(3, 4, 'long')]
  real, parameter :: heights(2) = corners%y
  enum, bind(c)
    enumerator :: north, east = 4, south
  end enum
end module

program constant_expressions
  use constants
  implicit none
  real :: work(size(evens) + len(title), squares(2))
  integer :: digits_wanted
  digits_wanted = 7
  print '(3i3, 2es24.16)', wp, long, selected_real_kind(digits_wanted), turn, tolerance
  print '(20i4)', grid, sums, peak, evens, shape(work), north, south
  print '(a, 2f5.1, 2(1x, a))', title, heights, corners%tag
  print *, -2147483647 - 1, huge(1_long), transfer(1.0, 1), and(digits_wanted > 1, digits_wanted > 9)
  print *, tolerance < 0._wp .or. tolerance > 1._wp, bits(1.0_wp), bits(1_2)
contains
  integer function bits(anything)
    class(*), intent(in) :: anything
    bits = storage_size(anything)
  end function
end program
