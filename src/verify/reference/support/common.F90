! What every rewritten program unit may use.
#define ANY type(*), dimension(..)
module fortlift_common
  use iso_c_binding
  implicit none

  integer :: fortlift_ignored

  ! nvfortran compares logicals with == and /=.
  interface operator(==)
    module procedure same
  end interface
  interface operator(/=)
    module procedure different
  end interface

  interface
    subroutine fortlift_trace_value(point, is_after, value) bind(c)
      import
      integer(c_int), value :: point, is_after
      ANY, intent(in) :: value
    end subroutine
    integer(c_int) function fortlift_elsewhere() bind(c)
      import
    end function
    real(c_double) function fortlift_seconds() bind(c)
      import
    end function
  end interface
contains
  elemental logical function same(a, b)
    logical, intent(in) :: a, b
    same = a .eqv. b
  end function

  elemental logical function different(a, b)
    logical, intent(in) :: a, b
    different = a .neqv. b
  end function
end module
