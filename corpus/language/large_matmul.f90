! Products large enough to be blocked, of sections with gaps and of a transpose.
program large_matmul
  implicit none
  real(8) :: a(80, 45), b(45, 37), c(40, 37)
  real :: s(33, 45)
  integer :: i, j
  a = reshape([(mod(7*i, 11), i = 1, size(a))], shape(a))
  b = reshape([(mod(5*i, 13), i = 1, size(b))], shape(b))
  c = matmul(a(80:2:-2, :), b)
  print *, all(c == reshape([((sum(a(82 - 2*i, :)*b(:, j)), i = 1, 40), j = 1, 37)], shape(c)))
  s = real(a(:33, :))
  print *, sum(matmul(transpose(s), s)), c(3, 5)
end program
