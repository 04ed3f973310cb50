! Column routines that allocate their own work arrays. No kernel uses the device heap.
module columns
  implicit none
contains
  ! The size differs from column to column, and the lower bound is 0.
  subroutine products_of_sums(n, x)
    !$acc routine seq
    integer, intent(in) :: n
    real, intent(inout) :: x(n)
    real, allocatable :: running(:), pairs(:, :)
    integer :: k, status
    allocate(running(0:n), pairs(n, 2), stat=status)
    if (status /= 0) return
    running(0) = 0
    do k = 1, n
      running(k) = running(k - 1) + x(k)
    end do
    pairs(:, 1) = running(1:)
    pairs(:, 2) = running(:n - 1)
    x = pairs(:, 1) * pairs(:, 2) + size(running) + lbound(running, 1)
    deallocate(running)
    if (allocated(pairs)) deallocate(pairs)
  end subroutine

  ! Allocation by assignment.
  subroutine reverse_doubled(x)
    !$acc routine seq
    real, intent(inout) :: x(:)
    real, allocatable :: doubled(:)
    doubled = 2 * x
    x = doubled(size(doubled):1:-1)
  end subroutine
end module

program local_allocatables
  use columns
  implicit none
  real :: a(7, 9)
  integer :: j
  a = 1
  !$acc parallel loop
  do j = 1, 9
    call products_of_sums(7 - mod(j, 3), a(:, j))
    call reverse_doubled(a(:, j))
  end do
  print '(7f7.1)', a(:, 1:3)
end program
