! Scalars that leave parallel loops, and host-side control that depends on device values.
module ledger
  implicit none
  type point
    real(8) :: x = 1.5d0, y(2) = 0
    character(4) :: tag = 'none'
  end type
  real(8) :: scratch
contains
  recursive integer function gcd(a, b) result(divisor)
    !$acc routine seq
    integer, value :: a, b
    divisor = a
    if (b /= 0) divisor = gcd(b, mod(a, b))
  end function
end module

program scalars_across_kernels
  use ledger
  implicit none
  integer, parameter :: n = 300
  real(8) :: a(n), last, error, scale, cube, v
  type(point) :: points(n), own
  integer :: i, sweeps, where_is, common_factor(n)
  logical :: found
  cube(v) = scale*v**3

  a = [(mod(17*i, 101)/10d0, i = 1, n)]
  found = .false.
  scale = 0.5d0
  !$acc kernels
  do i = 1, n
    last = a(i) + i
    scratch = cube(a(i))
    a(i) = last + scratch/100
    if (a(i) > 250) found = .true.
  end do
  !$acc end kernels
  print '(2f12.4,l2)', last, scratch, found

  !$acc kernels
  sweeps = 0
  error = maxval(a)
  do while (error > 1 .and. a(1) >= 0)
    a = a/2
    error = maxval(a)
    sweeps = sweeps + 1
    if (a(n) < 2) exit
  end do
  where_is = 0
  do i = 1, n
    if (a(i) > 0.9d0*error) where_is = i
  end do
  !$acc end kernels
  print '(2i6,f12.6)', sweeps, where_is, error

  !$acc parallel loop private(own)
  do i = 1, n
    own = point(y=[a(i), 2*a(i)])
    if (mod(i, 2) == 0) own%tag = 'ev'
    if (own%tag == 'ev') own%x = sum(own%y)
    points(i) = own
    associate (factor => common_factor(i), other => 3*i + 12)
      factor = gcd(i, other)
    end associate
  end do
  print '(f12.5,2(1x,a),i6)', sum(points%x), points(1:2)%tag, sum(common_factor)
end program
