! Pins each form of dummy argument, absent and present, passed on, captured by an internal
! procedure, and reached through a procedure pointer.
module forms
  implicit none
  type base
    integer :: id = 1
  end type base
  type, extends(base) :: child
    real, allocatable :: w(:)
  end type child
contains
  subroutine inner(n, x, s, r, a, e, p, b, c, flag)
    integer, optional, value :: n
    real, optional :: x
    character(3), optional :: s
    type(base), optional, intent(in) :: r
    real, optional :: a(0:), e(2,*)
    real, optional, pointer :: p(:)
    real, optional, allocatable, intent(out) :: b(:)
    class(base), optional :: c
    logical, optional, intent(in) :: flag
    print '(10l2)', present(n), present(x), present(s), present(r), present(a), present(e), &
      present(p), present(b), present(c), present(flag)
    if (present(n)) n = n + 1
    call report
    if (present(b)) allocate (b(2:3), source=5.0)
  contains
    subroutine report
      if (present(n)) print *, n
      if (present(x)) x = x + 1
      if (present(s)) print *, s, len(s)
      if (present(r)) print *, r
      if (present(a)) print *, lbound(a), a
      if (present(e)) e(2,2) = -e(1,2)
      if (present(p)) p => p(2:)
      if (present(c)) c%id = c%id * 2
      if (present(flag)) print *, flag
    end subroutine
  end subroutine

  subroutine outer(n, x, s, r, a, p, b, c, flag)
    integer, optional, intent(in) :: n
    real, optional :: x, a(:)
    character(*), optional :: s
    class(base), optional :: r
    real, optional, pointer :: p(:)
    real, optional, allocatable :: b(:)
    type(child), optional :: c
    logical, optional :: flag
    if (present(n)) then
      call inner(n, x, s, r, a, a, p, b, c, flag)
    else
      call inner(x=x, s=s, a=a, p=p, b=b, c=c, flag=flag)
    end if
  end subroutine

  function shifted(first) result(v)
    integer, intent(in) :: first
    integer, allocatable :: v(:)
    integer :: k
    allocate (v(first:first + 2))
    do k = first, first + 2
      v(k) = k
      if (k == 6) return
    end do
  end function

  function pick(a, k) result(p)
    real, target :: a(:)
    integer, intent(in) :: k
    real, pointer :: p
    p => a(k)
  end function

  subroutine describe(any, ranked)
    class(*), intent(in) :: any
    real, intent(in) :: ranked(..)
    select type (any)
    type is (integer)
      print *, 'integer', any, rank(ranked), size(ranked)
    type is (character(*))
      print *, 'text ', any, shape(ranked)
    class is (base)
      print *, 'base', any%id
    end select
  end subroutine
end module forms

program dummies
  use forms
  implicit none
  real, target :: a(8) = [1, 2, 3, 4, 5, 6, 7, 8]
  real :: x = 0
  real, pointer :: p(:), none => null()
  real, allocatable :: b(:), never(:)
  integer, allocatable :: v(:)
  type(child) :: c, many(2)
  procedure(outer), pointer :: indirect
  character(2) :: words(3) = ['ab', 'cd', 'ef']
  p => a
  call outer()
  call outer(1, x, 'abcdef', c, a(::2), p, b, c, x > 0)
  print *, x, a, size(p), lbound(b), b, c%id
  call inner(x=none, a=never, c=many(2))
  indirect => outer
  call indirect(x=x, s=words(2) // 'z', b=b, flag=.true.)
  v = shifted(4)
  print *, lbound(v), v, pick(a, 3) + 1, many%id
  call describe(3, x)
  call describe(words(1), reshape(a, [2, 4]))
  call describe(c, a)
  c%w = a(:2)
  many = c
  associate (w => many(2)%w, id => many%id, first => many(1)%w(1), twice => 2 * x)
    w = w + twice
    id = [4, 5]
    first = -1
  end associate
  print *, many(1)%w, many(2)%w, c%w, many%id
  call rejoin(words)
  call overwrite(trim(words(1)), pick(a, 2), b)
  print *, words, a(2), complex_of(1.0), complex_of(1.0, 2.0)
contains
  subroutine overwrite(old, element, ranked)
    character(*), intent(in) :: old
    real, intent(out) :: element
    real, intent(in) :: ranked(..)
    words(1) = ''
    words(2) = old
    element = lbound(ranked, 1)
  end subroutine
  complex function complex_of(re, im)
    real, intent(in) :: re
    real, intent(in), optional :: im
    complex_of = cmplx(re, im)
  end function
  subroutine rejoin(pieces)
    character(3) :: pieces(2)
    print *, pieces(2), pieces(:)(2:2)
  end subroutine
end program dummies
