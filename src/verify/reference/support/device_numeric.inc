! The device intrinsics of one numeric TYPE, whose specific names NAME makes.
#define ATOMIC(stem, new) TYPE function NAME(stem)(mem, value) result(old); TYPE :: mem; class(*), intent(in) :: value; TYPE :: v; v = NAME(convert)(value); old = mem; mem = new; end function
#define SHUFFLE(stem, lane) TYPE function NAME(stem)(var, n, width) result(got); TYPE, intent(in) :: var; integer, intent(in) :: n; integer, intent(in), optional :: width; got = transfer(shuffle(transfer([var, var], 0_8), lane, n, width), var); end function
#define SYNCED(stem, plain) TYPE function NAME(stem)(mask, var, n, width); TYPE, intent(in) :: var; integer, intent(in) :: mask, n; integer, intent(in), optional :: width; NAME(stem) = NAME(plain)(var, n, width); end function

  TYPE function NAME(convert)(value) result(converted)
    class(*), intent(in) :: value
    select type (value)
    type is (integer(4)); converted = value
    type is (integer(8)); converted = value
    type is (real(4)); converted = value
    type is (real(8)); converted = value
    class default; error stop 'an atomic operation needs an integer or a real'
    end select
  end function

  ATOMIC(add, old + v)
  ATOMIC(sub, old - v)
  ATOMIC(max, max(old, v))
  ATOMIC(min, min(old, v))
  ATOMIC(exch, v)
#ifdef INTEGRAL
  ATOMIC(and, iand(old, v))
  ATOMIC(or, ior(old, v))
  ATOMIC(xor, ieor(old, v))
  ATOMIC(inc, merge(old - old, old + 1, bge(old, v)))
  ATOMIC(dec, merge(v, old - 1, old == 0 .or. bgt(old, v)))
#endif

  TYPE function NAME(cas)(mem, compare, value) result(old)
    TYPE :: mem
    class(*), intent(in) :: compare, value
    old = mem
    if (old == NAME(convert)(compare)) mem = NAME(convert)(value)
  end function

  SHUFFLE(shfl, 'at')
  SHUFFLE(up, 'up')
  SHUFFLE(down, 'down')
  SHUFFLE(across, 'xor')
  SYNCED(shfl_sync, shfl)
  SYNCED(up_sync, up)
  SYNCED(down_sync, down)
  SYNCED(across_sync, across)

  elemental TYPE function NAME(load)(mem)
    TYPE, intent(in) :: mem
    NAME(load) = mem
  end function

#ifndef INTEGRAL
#define MATH(stem, value) elemental TYPE function NAME(stem)(x); TYPE, intent(in) :: x; NAME(stem) = value; end function
  MATH(rsqrt, 1/sqrt(x))
  MATH(sinpi, sin(4*atan(1.0_16)*x))
  MATH(cospi, cos(4*atan(1.0_16)*x))
  MATH(sine, sin(x))
  MATH(cosine, cos(x))
  MATH(exponential, exp(x))
  MATH(logarithm, log(x))
  MATH(saturate, min(max(x, x - x), x - x + 1))

  elemental TYPE function NAME(divide)(x, y)
    TYPE, intent(in) :: x, y
    NAME(divide) = x/y
  end function

  elemental TYPE function NAME(fused)(x, y, z)
    TYPE, intent(in) :: x, y, z
    NAME(fused) = real(x, 16)*y + z
  end function

  elemental subroutine NAME(both)(x, s, c)
    TYPE, intent(in) :: x
    TYPE, intent(out) :: s, c
    s = sin(x)
    c = cos(x)
  end subroutine
#endif
#undef TYPE
#undef NAME
#undef INTEGRAL
