! Two more column computations, each as a call and inlined by hand: a recurrence over strided
! slices with an automatic array, and a blocked layout.
module shapes
  implicit none
contains
  include 'harness.inc'

  subroutine fall(q)
    !$acc routine seq
    real(8), intent(inout) :: q(:)
    real(8) :: above(size(q))
    integer :: k
    above(1) = q(1)
    do k = 2, size(q)
      above(k) = 0.5d0*(above(k - 1) + q(k))
    end do
    do k = size(q), 1, -1
      q(k) = q(k) - 0.01d0*above(size(q) + 1 - k)
    end do
  end subroutine

  subroutine mix(width, nz, q)
    !$acc routine vector
    integer, intent(in) :: width, nz
    real(8), intent(inout) :: q(width, nz)
    integer :: i, k
    do k = 2, nz
      !$acc loop vector
      do i = 1, width
        q(i, k) = 0.9d0*q(i, k) + 0.1d0*q(i, k - 1)
      end do
    end do
  end subroutine
end module

program call_or_inline
  use shapes
  implicit none
  integer, parameter :: steps = 20
  real(8), allocatable :: q(:, :, :), above(:)
  real(8) :: start
  integer :: n, nz, i, j, k, step
  n = size_argument(37)
  nz = 40 + command_argument_count()
  allocate (q(n, nz, n), above(nz), source=1d0)
  q(:, 3, :) = 2
  !$acc data copy(q)
  do step = 0, steps
    if (step == 1) start = microseconds()
    !$acc parallel loop collapse(2)
    do j = 1, n
      do i = 1, n
        call fall(q(i, :, j))
      end do
    end do
  end do
  call report('slices_call', start, steps)
  do step = 0, steps
    if (step == 1) start = microseconds()
    !$acc parallel loop collapse(2) private(above)
    do j = 1, n
      do i = 1, n
        above(1) = q(i, 1, j)
        do k = 2, nz
          above(k) = 0.5d0*(above(k - 1) + q(i, k, j))
        end do
        do k = nz, 1, -1
          q(i, k, j) = q(i, k, j) - 0.01d0*above(nz + 1 - k)
        end do
      end do
    end do
  end do
  call report('slices_inline', start, steps)
  do step = 0, steps
    if (step == 1) start = microseconds()
    !$acc parallel loop gang
    do j = 1, n
      call mix(n, nz, q(:, :, j))
    end do
  end do
  call report('blocked_call', start, steps)
  do step = 0, steps
    if (step == 1) start = microseconds()
    !$acc parallel loop collapse(2)
    do j = 1, n
      do i = 1, n
        do k = 2, nz
          q(i, k, j) = 0.9d0*q(i, k, j) + 0.1d0*q(i, k - 1, j)
        end do
      end do
    end do
  end do
  call report('blocked_inline', start, steps)
  !$acc end data
  print '(es18.9)', weighted_sum(q, size(q))
end program
