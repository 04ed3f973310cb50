! A translated program never halts on an exception and keeps no flags, so only the calls that
! agree with that are here.
module ieee_exceptions
  implicit none

  type ieee_flag_type
    integer :: code
  end type
  type(ieee_flag_type), parameter :: ieee_invalid = ieee_flag_type(1), ieee_overflow = ieee_flag_type(2)
  type(ieee_flag_type), parameter :: ieee_divide_by_zero = ieee_flag_type(3)
  type(ieee_flag_type), parameter :: ieee_underflow = ieee_flag_type(4), ieee_inexact = ieee_flag_type(5)
  type(ieee_flag_type), parameter :: ieee_usual(3) = [ieee_overflow, ieee_divide_by_zero, ieee_invalid]
  type(ieee_flag_type), parameter :: ieee_all(5) = [ieee_usual, ieee_underflow, ieee_inexact]

contains

  pure logical function ieee_support_halting(flag)
    type(ieee_flag_type), intent(in) :: flag
    ieee_support_halting = .false.
  end function

  elemental subroutine ieee_get_halting_mode(flag, halting)
    type(ieee_flag_type), intent(in) :: flag
    logical, intent(out) :: halting
    halting = .false.
  end subroutine

  impure elemental subroutine ieee_set_halting_mode(flag, halting)
    type(ieee_flag_type), intent(in) :: flag
    logical, intent(in) :: halting
    if (halting) error stop 'halting on a floating-point exception is not supported'
  end subroutine
end module
