! Six kinds of loop that the other programs lack, each over about n*n elements.
program kinds
  implicit none
  integer, parameter :: steps = 20, per_row = 12, cells = 65536, columns = 16
  integer :: n, m, step
  real(8) :: start
  n = size_argument(48)
  m = nint(real(n*n, 8)**(1d0/3))
  call stencil(m)
  call sparse(n*n/per_row)
  call deposit(n*n)
  call transposed(n)
  call long_columns(n*n/columns)
  call array_syntax(n)
contains
  include 'harness.inc'

  subroutine stencil(m)
    integer, intent(in) :: m
    real(8), allocatable :: u(:, :, :), v(:, :, :)
    integer :: i, j, k
    allocate (u(0:m + 1, 0:m + 1, 0:m + 1), v(0:m + 1, 0:m + 1, 0:m + 1), source=1d0)
    u(:, m/2, :) = 3
    !$acc data copyin(u) copy(v)
    do step = 0, steps
      if (step == 1) start = microseconds()
      !$acc parallel loop collapse(3)
      do k = 1, m
        do j = 1, m
          do i = 1, m
            v(i, j, k) = u(i - 1, j, k) + u(i + 1, j, k) + u(i, j - 1, k) + u(i, j + 1, k) &
                         + u(i, j, k - 1) + u(i, j, k + 1) - 5*u(i, j, k)
          end do
        end do
      end do
    end do
    call report('stencil_3d', start, steps)
    !$acc end data
    print '(es18.9)', weighted_sum(v, size(v))
  end subroutine

  subroutine sparse(rows)
    integer, intent(in) :: rows
    real(8), allocatable :: values(:), x(:), y(:)
    integer, allocatable :: first(:), column(:)
    real(8) :: total
    integer :: row, e
    allocate (values(rows*per_row), column(rows*per_row), first(rows + 1), x(rows), y(rows))
    do e = 1, rows*per_row
      values(e) = 1 + mod(e, 7)
      column(e) = 1 + mod((e - 1)/per_row + 5*mod(e - 1, per_row), rows)
    end do
    do row = 1, rows + 1
      first(row) = 1 + (row - 1)*per_row
    end do
    x = 0.5d0
    !$acc data copyin(values, column, first, x) copyout(y)
    do step = 0, steps
      if (step == 1) start = microseconds()
      !$acc parallel loop private(total)
      do row = 1, rows
        total = 0
        !$acc loop vector reduction(+:total)
        do e = first(row), first(row + 1) - 1
          total = total + values(e)*x(column(e))
        end do
        y(row) = total
      end do
    end do
    call report('sparse', start, steps)
    !$acc end data
    print '(es18.9)', weighted_sum(y, rows)
  end subroutine

  subroutine deposit(particles)
    integer, intent(in) :: particles
    real(8), allocatable :: position(:), density(:)
    real(8) :: weight
    integer :: p, cell
    allocate (position(particles), density(0:cells), source=0d0)
    do p = 1, particles
      position(p) = mod(p*7919_8, int(cells, 8)) + 0.25d0
    end do
    !$acc data copyin(position) copy(density)
    do step = 0, steps
      if (step == 1) start = microseconds()
      !$acc parallel loop private(cell, weight)
      do p = 1, particles
        cell = int(position(p))
        weight = position(p) - cell
        !$acc atomic
        density(cell) = density(cell) + (1 - weight)
        !$acc atomic
        density(cell + 1) = density(cell + 1) + weight
      end do
    end do
    call report('deposit', start, steps)
    !$acc end data
    print '(es18.9)', weighted_sum(density, size(density))
  end subroutine

  subroutine transposed(n)
    integer, intent(in) :: n
    real(8), allocatable :: a(:, :), b(:, :)
    integer :: i, j
    allocate (a(n, n), b(n, n), source=1d0)
    !$acc data copy(a) copyin(b)
    do step = 0, steps
      if (step == 1) start = microseconds()
      !$acc parallel loop gang
      do i = 1, n
        !$acc loop vector
        do j = 1, n
          a(i, j) = 0.5d0*a(i, j) + b(i, j)*i
        end do
      end do
    end do
    call report('transposed', start, steps)
    !$acc end data
    print '(es18.9)', weighted_sum(a, size(a))
  end subroutine

  subroutine array_syntax(n)
    integer, intent(in) :: n
    real(8), allocatable :: a(:, :), b(:, :), c(:, :)
    allocate (a(n, n), b(n, n), c(n, n), source=2d0)
    !$acc data copy(a, b) copyin(c)
    do step = 0, steps
      if (step == 1) start = microseconds()
      !$acc kernels
      a(2:n, :) = b(2:n, :) + 0.25d0*(c(1:n - 1, :) - c(2:n, :)/2)
      b(2:n, :) = max(a(2:n, :), 0.5d0*b(2:n, :))
      !$acc end kernels
    end do
    call report('array_syntax', start, steps)
    !$acc end data
    print '(es18.9)', weighted_sum(b, size(b))
  end subroutine

  subroutine long_columns(levels)
    integer, intent(in) :: levels
    real(8), allocatable :: q(:, :)
    real(8) :: total
    integer :: c, k
    allocate (q(levels, columns), source=1d0)
    q(1:levels/3, :) = 2
    !$acc data copy(q)
    do step = 0, steps
      if (step == 1) start = microseconds()
      !$acc parallel loop gang private(total)
      do c = 1, columns
        total = 0
        !$acc loop vector reduction(+:total)
        do k = 1, levels
          total = total + q(k, c)
        end do
        !$acc loop vector
        do k = 1, levels
          q(k, c) = q(k, c)*c/total
        end do
      end do
    end do
    call report('long_columns', start, steps)
    !$acc end data
    print '(es18.9)', weighted_sum(q, size(q))
  end subroutine
end program
