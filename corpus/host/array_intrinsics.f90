! Pins the array intrinsics with dim, mask and back, on empty arrays, NaN and characters.
program intrinsics
  implicit none
  integer :: m(2,3), none(0), ios
  real :: x(4), zero
  complex :: z(2)
  character(len=3) :: names(3)
  integer, allocatable :: a(:)
  character(len=50) :: message
  m = reshape([4, 9, 2, 9, 7, 1], [2, 3])
  print *, sum(m, 1), product(m, 2), maxval(m, 2, m < 9), minval(m, mask=m > 1)
  print *, maxloc(m), maxloc(m, back=.true.), minloc(m, 2), findloc(m, 9, dim=1), findloc(m, 5)
  print *, count(m > 3, 2), any(m == 7, 1), all(m > 1, 2), parity(m > 3), iall(m), iany(m), iparity(m)
  print *, maxval(none), minval(none), maxloc(none), sum(none), product(none)
  print *, cshift(m, [1, -1], 2), eoshift(m, 1, -1), eoshift(m, -1, dim=2)
  print *, pack(m, m > 4, [0, 0, 0, -1, -2]), unpack([1, 2, 3], m > 4, 0)
  print *, spread([1, 2], 1, 2), transpose(m), reshape(m, [2, 4], [0], [2, 1])
  print *, matmul(m, [1, 2, 3]), matmul([1, 2], m), matmul(m, transpose(m))
  zero = 0
  x = [zero / zero, 3.0, -4.0, 3.0]
  print *, maxval(x), minloc(x), norm2(x(2:3)), maxloc(x(1:1)), maxval(x(2:1))
  z = [(1.0, 2.0), (3.0, -1.0)]
  print *, dot_product(z, z), sum(z), z(1) / z(2), z(1)**3, sqrt(z(2))
  names = ['pb ', 'ab ', 'pba']
  print *, maxval(names), minval(names), minloc(names), findloc(names, 'pb'), eoshift(names, 1)
  print *, transfer(1.0, 0), transfer('abcde', [0_2]), transfer([6513249], names(1))
  print *, ishftc(m(1,2), -2, 4), ibits(m(2,1), 1, 3), leadz(m(1,1)), modulo(-m(1,3), 3), spacing(x(2))
  allocate (a(2), stat=ios)
  allocate (a(3), stat=ios, errmsg=message)
  print *, ios /= 0, size(a), trim(message)
end program intrinsics
