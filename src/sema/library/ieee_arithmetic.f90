module ieee_arithmetic
  use ieee_exceptions
  implicit none

  type ieee_class_type
    integer :: code
  end type
  type(ieee_class_type), parameter :: ieee_other_value = ieee_class_type(0)
  type(ieee_class_type), parameter :: ieee_signaling_nan = ieee_class_type(1)
  type(ieee_class_type), parameter :: ieee_quiet_nan = ieee_class_type(2)
  type(ieee_class_type), parameter :: ieee_negative_inf = ieee_class_type(3)
  type(ieee_class_type), parameter :: ieee_negative_normal = ieee_class_type(4)
  type(ieee_class_type), parameter :: ieee_negative_denormal = ieee_class_type(5)
  type(ieee_class_type), parameter :: ieee_negative_zero = ieee_class_type(6)
  type(ieee_class_type), parameter :: ieee_positive_zero = ieee_class_type(7)
  type(ieee_class_type), parameter :: ieee_positive_denormal = ieee_class_type(8)
  type(ieee_class_type), parameter :: ieee_positive_normal = ieee_class_type(9)
  type(ieee_class_type), parameter :: ieee_positive_inf = ieee_class_type(10)
  type(ieee_class_type), parameter :: ieee_negative_subnormal = ieee_negative_denormal
  type(ieee_class_type), parameter :: ieee_positive_subnormal = ieee_positive_denormal

  intrinsic :: ieee_is_nan, ieee_is_finite, ieee_is_negative, ieee_is_normal, ieee_unordered
  intrinsic :: ieee_logb, ieee_next_after, ieee_rint, ieee_copy_sign, ieee_scalb, ieee_selected_real_kind
  intrinsic :: ieee_support_datatype, ieee_support_denormal, ieee_support_divide, ieee_support_inf
  intrinsic :: ieee_support_nan, ieee_support_sqrt, ieee_support_standard, ieee_support_subnormal

  interface ieee_value
    module procedure single_value, double_value
  end interface
  interface ieee_class
    module procedure single_class, double_class
  end interface
  interface operator(==)
    module procedure same_class
  end interface
  interface operator(/=)
    module procedure other_class
  end interface
  private :: single_value, double_value, single_class, double_class, same_class, other_class, class_of

contains

  elemental real(4) function single_value(x, class)
    real(4), intent(in) :: x
    type(ieee_class_type), intent(in) :: class
    single_value = real(double_value(0d0, class), 4)
    if (class%code == 5 .or. class%code == 8) single_value = sign(tiny(x) / 2, single_value)
  end function

  elemental real(8) function double_value(x, class)
    real(8), intent(in) :: x
    type(ieee_class_type), intent(in) :: class
    select case (class%code)
    case (1, 2)
      double_value = transfer(int(z'7FF8000000000000', 8), x)
    case (3, 10)
      double_value = transfer(int(z'7FF0000000000000', 8), x)
    case (4, 9)
      double_value = 42
    case (5, 8)
      double_value = tiny(x) / 2
    case default
      double_value = 0
    end select
    if (class%code >= 3 .and. class%code <= 6) double_value = -double_value
  end function

  elemental type(ieee_class_type) function single_class(x)
    real(4), intent(in) :: x
    single_class = class_of(real(x, 8), real(tiny(x), 8))
  end function

  elemental type(ieee_class_type) function double_class(x)
    real(8), intent(in) :: x
    double_class = class_of(x, tiny(x))
  end function

  pure type(ieee_class_type) function class_of(x, least_normal)
    real(8), intent(in) :: x, least_normal
    class_of%code = 7 + merge(1, 0, x /= 0) + merge(1, 0, abs(x) >= least_normal) + merge(1, 0, abs(x) > huge(x))
    if (sign(1d0, x) < 0) class_of%code = 13 - class_of%code
    if (isnan(x)) class_of%code = 2
  end function

  elemental logical function same_class(a, b)
    type(ieee_class_type), intent(in) :: a, b
    same_class = a%code == b%code
  end function

  elemental logical function other_class(a, b)
    type(ieee_class_type), intent(in) :: a, b
    other_class = a%code /= b%code
  end function
end module
