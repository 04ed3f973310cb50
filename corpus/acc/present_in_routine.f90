! A device routine may assert that its arguments are present, as generated code often does.
module columns
  implicit none
contains
  subroutine integrate(n, column)
    !$acc routine seq
    integer, intent(in) :: n
    real, intent(inout) :: column(n)
    integer :: k
    !$acc data present(column)
    do k = 2, n
      column(k) = column(k) + column(k - 1)
    end do
    !$acc end data
  end subroutine
end module

program present_in_routine
  use columns
  implicit none
  real :: field(4, 3)
  integer :: j
  field = spread([1, 2, 3], 1, 4)
  !$acc parallel loop copy(field)
  do j = 1, 3
    call integrate(4, field(:, j))
  end do
  print '(12f5.1)', field
end program
