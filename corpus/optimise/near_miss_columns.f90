! Column code on which hoisting, fusion or demotion would be wrong if done blindly.
module tricky
  implicit none
  integer, parameter :: nz = 12
contains
  ! Each column needs the finished column to its left.
  subroutine from_left(left, own)
    !$acc routine seq
    real(8), intent(in) :: left(nz)
    real(8), intent(inout) :: own(nz)
    own = own + 0.5d0*left
  end subroutine

  ! The second loop runs the other way, and the last reads a level ahead.
  subroutine other_bounds(t)
    !$acc routine seq
    real(8), intent(inout) :: t(nz)
    real(8) :: flux(nz), ahead(nz)
    integer :: k
    do k = 1, nz
      flux(k) = t(k)*k
    end do
    do k = nz, 2, -1
      t(k) = t(k) + flux(k)
    end do
    do k = 1, nz
      ahead(k) = t(k)/3
    end do
    do k = 1, nz
      t(k) = t(k) - ahead(min(k + 1, nz))
    end do
  end subroutine

  ! A work array is subscripted by another.
  subroutine nested_subscript(t)
    !$acc routine seq
    real(8), intent(inout) :: t(nz)
    real(8) :: copy(nz)
    integer :: source(nz), k
    do k = 1, nz
      source(k) = 1 + mod(5*k, nz)
      copy(k) = t(k)
    end do
    do k = 1, nz
      t(k) = copy(source(k)) + source(source(k))
    end do
  end subroutine

  ! Called with one column as both arguments.
  subroutine aliased(a, b)
    !$acc routine seq
    real(8) :: a(nz), b(nz), held(nz)
    integer :: k
    do k = 1, nz
      held(k) = a(k)
    end do
    do k = 1, nz
      b(nz + 1 - k) = 2*held(k)
    end do
  end subroutine

  subroutine numbered(t)
    !$acc routine seq
    real(8), intent(inout) :: t(nz)
    integer, save :: calls = 0
    calls = calls + 1
    t(1) = t(1) + calls
  end subroutine
end module

program near_miss_columns
  use tricky
  implicit none
  integer, parameter :: nx = 9, ny = 5
  real(8) :: t(nx, ny, nz), column(nz)
  integer :: i, j, k

  t = reshape([(1 + mod(7*i, 13)/4d0, i = 1, size(t))], shape(t))
  !$acc kernels
  do j = 1, ny
    do i = 2, nx
      call from_left(t(i - 1, j, :), t(i, j, :))
    end do
  end do
  !$acc end kernels
  call show('left')

  !$acc parallel loop collapse(2)
  do j = 1, ny
    do i = 1, nx
      call other_bounds(t(i, j, :))
      call nested_subscript(t(i, j, :))
      call aliased(t(i, j, :), t(i, j, :))
    end do
  end do
  call show('work')

  !$acc parallel loop collapse(2)
  do j = 1, ny
    do i = 1, nx
      call numbered(t(i, j, :))
    end do
  end do
  call show('saved')

  ! Only some columns are scattered back, so the copy must stay.
  !$acc parallel loop collapse(2) private(column)
  do j = 1, ny
    do i = 1, nx
      do k = 1, nz
        column(k) = t(i, j, k)
      end do
      do k = 2, nz
        column(k) = column(k) + column(k - 1)/2
      end do
      if (mod(i + j, 3) == 0) cycle
      do k = 1, nz
        t(i, j, k) = column(k)
      end do
    end do
  end do
  call show('scatter')
contains
  subroutine show(label)
    character(*), intent(in) :: label
    print '(a,es20.11)', label, sum(t*reshape([(1 + mod(k, 17), k = 1, size(t))], shape(t)))
  end subroutine
end program
