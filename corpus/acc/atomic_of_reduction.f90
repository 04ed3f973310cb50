! The value in an atomic update may come from array syntax.
program atomic_of_reduction
  implicit none
  integer :: weights(3, 100), bins(2), i
  weights = spread([(i, i = 1, 100)], 1, 3)
  bins = 0
  !$acc parallel loop copy(bins) copyin(weights)
  do i = 1, 100
    !$acc atomic update
    bins(mod(i, 2) + 1) = bins(mod(i, 2) + 1) + sum(weights(:, i) * [1, 2, 3])
  end do
  print '(2i8)', bins
end program
