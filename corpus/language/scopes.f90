! Renaming, privacy, generics that merge across modules, submodules, and names that blocks, implied
! loops and FORALL keep to themselves.
module integers
  implicit none
  private
  public :: show, limit
  integer :: limit = 3, hidden = 99
  interface show
    module procedure show_integer
  end interface
contains
  subroutine show_integer(k)
    integer, intent(in) :: k
    print '(a, i3)', 'integer', k
  end subroutine
end module

! Nothing declares these but the implicit rules.
module mentioned
  public :: scale
  data kount /4/
contains
  subroutine rescale()
    scale = scale * kount
  end subroutine
end module

module reals
  implicit none
  interface show
    module subroutine show_real(x)
      real, intent(in) :: x
    end subroutine
  end interface
  interface abs
    module procedure text_length
  end interface
contains
  integer function text_length(text)
    character(*), intent(in) :: text
    text_length = len_trim(text)
  end function
end module

submodule (reals) printing
contains
  module procedure show_real
    print '(a, f5.1)', 'real', x
  end procedure
end submodule

program scopes
  use integers, top => limit
  use reals
  use mentioned
  scale = 0.5
  kount = kount + 1
  call rescale()
  call show(scale)
  limit = 7
  hidden = 1.5
  i = 100
  call show(top + limit)
  call show(hidden)
  call show(abs('four') + abs(-2))
  call show(sum([(i, i = 1, top)]) + i)
  outer: block
    real :: i(top)
    forall (k = 1:top) i(k) = k
    if (i(2) > 1) exit outer
    call show(-1)
  end block outer
  do concurrent (i = 1:2)
    limit = limit + 0
  end do
  call inner()
contains
  subroutine inner()
    call show(i)
  end subroutine
end program
