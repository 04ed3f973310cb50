! One routine for arrays of every rank.
program any_rank
  implicit none
  real :: s = 1, v(0:2) = [1, 2, 3], m(2, 2) = 2, c(1, 1, 1) = 0
  call double(s)
  call double(v(::2))
  call double(m)
  call double(c)
  print *, s, v, m
  call describe(m)
contains
  subroutine describe(anything)
    type(*), intent(in) :: anything(:, :)
    print *, size(anything), ubound(anything, 2)
  end subroutine

  subroutine double(x)
    real, intent(inout) :: x(..)
    select rank (x)
    rank (0)
      x = 2 * x
    rank (1)
      x = 2 * x
      print *, lbound(x), x(2)
    rank (2)
      x(:, 1) = 2 * x(:, 2)
    rank default
      print *, 'left alone:', rank(x), shape(x)
    end select
  end subroutine
end program
