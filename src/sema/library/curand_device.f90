! cuRAND's XORWOW generator, for device code.
!
! Its five words advance by a linear map over GF(2). A jump of n steps is the polynomial x**n of
! that map, reduced by the map's characteristic polynomial; a sequence is 2**67 steps long.
module curand_device
  implicit none
  private
  public :: curandStateXORWOW, curand_init, curand
  public :: curand_uniform, curand_uniform_double, curand_normal, curand_normal_double

  type curandStateXORWOW
    integer(4) :: d, v(5)
    ! The second of a pair of normal deviates.
    logical(4) :: has_single, has_double
    real(4) :: single
    real(8) :: double
  end type

  integer(4), parameter :: weyl = 362437
contains
  attributes(device) subroutine advance(v)
    integer(4), intent(inout) :: v(5)
    integer(4) :: t, k
    t = ieor(v(1), shiftr(v(1), 2))
    do k = 1, 4
      v(k) = v(k + 1)
    end do
    v(5) = ieor(ieor(v(5), shiftl(v(5), 4)), ieor(t, shiftl(t, 1)))
  end subroutine

  ! Squares a polynomial.
  attributes(device) subroutine square(p)
    integer(4), intent(inout) :: p(5)
    integer(4) :: r(5), modulus(5), bit, k
    logical :: overflows
    modulus = [393217, 140574768, 401697, 255590453, 3854]
    r = 0
    do bit = 159, 0, -1
      overflows = r(5) < 0
      do k = 5, 2, -1
        r(k) = ior(shiftl(r(k), 1), shiftr(r(k - 1), 31))
      end do
      r(1) = shiftl(r(1), 1)
      if (overflows) r = ieor(r, modulus)
      if (btest(p(bit/32 + 1), mod(bit, 32))) r = ieor(r, p)
    end do
    p = r
  end subroutine

  ! Makes `times` jumps of the polynomial `p`, which it uses up.
  attributes(device) subroutine jump(v, p, times)
    integer(4), intent(inout) :: v(5), p(5)
    integer(8), value :: times
    integer(4) :: total(5), bit
    do while (times /= 0)
      if (btest(times, 0)) then
        total = 0
        do bit = 0, 159
          if (btest(p(bit/32 + 1), mod(bit, 32))) total = ieor(total, v)
          call advance(v)
        end do
        v = total
      end if
      times = shiftr(times, 1)
      call square(p)
    end do
  end subroutine

  ! The low half of a value, as a product of unsigned words leaves it.
  attributes(device) integer(4) function low(wide)
    integer(8), value :: wide
    low = int(shifta(shiftl(wide, 32), 32), 4)
  end function

  attributes(device) subroutine curand_init(seed, sequence, offset, state)
    integer(8), value :: seed, sequence, offset
    type(curandStateXORWOW), intent(out) :: state
    integer(8) :: t0, t1
    integer(4) :: v(5), p(5)
    t0 = low(1099087573_8*low(ieor(seed, 2865916745_8)))
    t1 = low(2591861531_8*low(ieor(shiftr(seed, 32), 4158451677_8)))
    v = [low(123456789 + t0), low(ieor(362436069_8, t0)), low(521288629 + t1), low(ieor(88675123_8, t1)), low(5783321 + t0)]
    p = [640239924, 2008793672, 445110992, -1828695340, -1803653678]
    call jump(v, p, sequence)
    p = [2, 0, 0, 0, 0]
    call jump(v, p, offset)
    state%v = v
    state%d = low(6615241 + t1 + t0 + int(weyl, 8)*low(offset))
    state%has_single = .false.
    state%has_double = .false.
  end subroutine

  attributes(device) integer(4) function curand(state)
    type(curandStateXORWOW), intent(inout) :: state
    call advance(state%v)
    state%d = low(int(state%d, 8) + weyl)
    curand = low(int(state%v(5), 8) + state%d)
  end function

  attributes(device) integer(8) function unsigned(state)
    type(curandStateXORWOW), intent(inout) :: state
    unsigned = iand(int(curand(state), 8), 4294967295_8)
  end function

  attributes(device) real(4) function curand_uniform(state)
    type(curandStateXORWOW), intent(inout) :: state
    curand_uniform = real(unsigned(state), 4)*2.0_4**(-32) + 2.0_4**(-33)
  end function

  attributes(device) real(8) function curand_uniform_double(state)
    type(curandStateXORWOW), intent(inout) :: state
    integer(8) :: first
    first = unsigned(state)
    curand_uniform_double = ieor(first, shiftl(unsigned(state), 21))*2.0_8**(-53) + 2.0_8**(-54)
  end function

  attributes(device) real(4) function curand_normal(state)
    type(curandStateXORWOW), intent(inout) :: state
    real(4) :: radius, angle
    curand_normal = state%single
    state%has_single = .not. state%has_single
    if (.not. state%has_single) return
    radius = sqrt(-2*log(curand_uniform(state)))
    angle = 8*atan(1.0_4)*curand_uniform(state)
    curand_normal = radius*sin(angle)
    state%single = radius*cos(angle)
  end function

  attributes(device) real(8) function curand_normal_double(state)
    type(curandStateXORWOW), intent(inout) :: state
    real(8) :: radius, angle
    curand_normal_double = state%double
    state%has_double = .not. state%has_double
    if (.not. state%has_double) return
    radius = sqrt(-2*log(curand_uniform_double(state)))
    angle = 8*atan(1.0_8)*curand_uniform_double(state)
    curand_normal_double = radius*sin(angle)
    state%double = radius*cos(angle)
  end function
end module
