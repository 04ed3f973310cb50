! Functions in subscripts and scalar operands run once, and array expressions work in places where
! no statement can go: loop conditions, later conditions, bounds and implied loops.
module counted
  implicit none
  integer :: calls = 0
  real :: shared(4) = [1, 2, 3, 4]
contains
  integer function next()
    calls = calls + 1
    next = calls
  end function
  elemental real function relative(x)
    real, intent(in) :: x
    relative = x / shared(2)
  end function
  subroutine positives(x)
    real, intent(in) :: x(:)
    real :: kept(count(x > 0))
    kept = pack(x, x > 0)
    print '(9f6.1)', kept
  end subroutine
  elemental subroutine clip(x, top)
    real, intent(inout) :: x
    real, intent(in), optional :: top
    if (present(top)) x = min(x, top)
  end subroutine
  elemental real function shifted(x, by)
    real, intent(in) :: x
    real, intent(in), optional :: by
    shifted = x
    if (present(by)) shifted = x + by
  end function
  subroutine adjust(x, tops)
    real, intent(inout) :: x(:)
    real, intent(in), optional :: tops(:)
    call clip(x, tops)
    x = shifted(x, tops)
  end subroutine
end module

program evaluation_order
  use counted
  implicit none
  real :: a(4, 3), v(4)
  integer :: i, order(3), n
  character(12) :: line = '2 7 8'
  character(:), allocatable :: words(:)
  a = 1
  a(:, next()) = 2 * a(:, 3)
  a(:, 2) = a(:, 1) + next()
  print '(i2, 12f5.1)', calls, a
  shared = relative(shared)
  print '(4f5.1)', shared
  v = [3, -1, 8, -2]
  do while (any(v > 1))
    v = v / 2
  end do
  if (all(v > 0)) then
    print '(a)', 'all'
  else if (sum(v * v) > 1) then
    call positives(v)
  end if
  print '(3f7.1)', (sum(a(:, i) * v), i = 1, 3)
  print '(8f6.1)', (a(:, i) - v, i = 1, 2)
  order = [3, 1, 2]
  read (line, *) n, v(order(:n))
  call adjust(v)
  call adjust(v, [1.0, 2.0, 3.0, 4.0])
  print '(4f6.2)', v
  words = ['ab', 'cd']
  words = words // '!'
  words = [character(4) :: words, (repeat('x', i), i = 1, 2)]
  print '(4(a, 1x))', words
end program
