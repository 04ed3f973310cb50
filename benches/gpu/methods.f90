! Six numerical methods as their authors would write them, each over about n*n elements.
module column_physics
  implicit none
contains
  subroutine condense(nz, t, q, rain)
    !$acc routine seq
    integer, intent(in) :: nz
    real(8), intent(inout) :: t(:), q(:)
    real(8), intent(out) :: rain
    real(8) :: saturated(nz), excess(nz), flux(0:nz)
    integer :: k
    do k = 1, nz
      saturated(k) = 0.5d0 + 1d-3*t(k)
    end do
    do k = 2, nz
      excess(k) = 0.1d0*max(q(k) - 0.5d0*(saturated(k) + saturated(k - 1)), 0d0)
    end do
    flux(1) = 0
    do k = 2, nz
      flux(k) = 0.9d0*flux(k - 1) + excess(k)
    end do
    do k = 2, nz
      q(k) = q(k) + flux(k - 1) - flux(k)
      t(k) = t(k) + 2*excess(k)
    end do
    rain = flux(nz)
  end subroutine
end module

program methods
  use column_physics
  implicit none
  integer, parameter :: steps = 20, levels = 64
  integer :: n, step
  real(8) :: start
  n = size_argument(48)
  call shallow_water(n, merge(2000, steps, n <= 512))
  call red_black(n)
  call n_body(4*n)
  call physics(n*n/levels, levels)
  call row_sums(n)
  call matrix_product(n/4)
contains
  include 'harness.inc'

  subroutine shallow_water(n, steps)
    integer, intent(in) :: n, steps
    real(8), allocatable, dimension(:, :) :: h, u, v
    real(8) :: tide
    integer :: i, j
    allocate (h(0:n + 1, 0:n + 1), u(0:n + 1, 0:n + 1), v(0:n + 1, 0:n + 1), source=0d0)
    !$acc data copy(h, u, v)
    do step = 0, steps
      if (step == 1) start = microseconds()
      tide = sin(0.01d0*step)
      !$acc parallel loop
      do j = 1, n
        h(0, j) = tide
        h(n + 1, j) = h(n, j)
      end do
      !$acc parallel loop
      do i = 0, n + 1
        h(i, 0) = h(i, n)
        h(i, n + 1) = h(i, 1)
      end do
      !$acc parallel loop collapse(2)
      do j = 0, n
        do i = 0, n
          u(i, j) = u(i, j) - 0.2d0*(h(i + 1, j) - h(i, j))
          v(i, j) = v(i, j) - 0.2d0*(h(i, j + 1) - h(i, j))
        end do
      end do
      !$acc parallel loop collapse(2)
      do j = 1, n
        do i = 1, n
          h(i, j) = h(i, j) - 0.2d0*(u(i, j) - u(i - 1, j) + v(i, j) - v(i, j - 1))
        end do
      end do
    end do
    call report('shallow_water', start, steps)
    !$acc end data
    print '(es18.9)', weighted_sum(h*h, size(h))
  end subroutine

  subroutine red_black(n)
    integer, intent(in) :: n
    real(8), allocatable :: p(:, :), f(:, :)
    integer :: i, j, colour
    allocate (p(0:n + 1, 0:n + 1), f(0:n + 1, 0:n + 1), source=1d0)
    !$acc data copy(p) copyin(f)
    do step = 0, steps
      if (step == 1) start = microseconds()
      do colour = 0, 1
        !$acc parallel loop
        do j = 1, n
          !$acc loop
          do i = 1 + mod(j + colour, 2), n, 2
            p(i, j) = 0.25d0*(p(i - 1, j) + p(i + 1, j) + p(i, j - 1) + p(i, j + 1) + f(i, j))
          end do
        end do
      end do
    end do
    call report('red_black', start, steps)
    !$acc end data
    print '(es18.9)', weighted_sum(p, size(p))
  end subroutine

  subroutine n_body(bodies)
    integer, intent(in) :: bodies
    type body
      real :: x, y, z, mass
    end type
    type(body), allocatable :: b(:)
    real, allocatable :: potential(:)
    real :: total
    integer :: i, j
    allocate (b(bodies), potential(bodies))
    do i = 1, bodies
      b(i) = body(mod(i, 37), mod(i, 41), mod(i, 43), 1 + mod(i, 3))
    end do
    !$acc data copyin(b) copyout(potential)
    do step = 0, steps
      if (step == 1) start = microseconds()
      !$acc parallel loop private(total)
      do i = 1, bodies
        total = 0
        !$acc loop reduction(+:total)
        do j = 1, bodies
          total = total + b(j)%mass/sqrt((b(j)%x - b(i)%x)**2 + (b(j)%y - b(i)%y)**2 + (b(j)%z - b(i)%z)**2 + 1)
        end do
        potential(i) = total
      end do
    end do
    call report('n_body', start, steps)
    !$acc end data
    print '(es18.4)', weighted_sum(real(potential, 8), bodies)
  end subroutine

  subroutine physics(columns, nz)
    integer, intent(in) :: columns, nz
    real(8), allocatable :: t(:, :), q(:, :), rain(:)
    integer :: i
    allocate (t(columns, nz), q(columns, nz), rain(columns), source=1d0)
    !$acc data copy(t, q, rain)
    do step = 0, steps
      if (step == 1) start = microseconds()
      !$acc parallel loop gang vector
      do i = 1, columns
        call condense(nz, t(i, :), q(i, :), rain(i))
      end do
    end do
    call report('physics', start, steps)
    !$acc end data
    print '(2es18.9)', weighted_sum(rain, columns), weighted_sum(t, size(t))
  end subroutine

  subroutine row_sums(n)
    integer, intent(in) :: n
    real(8), allocatable :: a(:, :), x(:), y(:)
    real(8) :: total
    integer :: i, j
    allocate (a(n, n), x(n), y(n), source=2d0)
    a(:, n/3) = 5
    !$acc data copyin(a, x) copyout(y)
    do step = 0, steps
      if (step == 1) start = microseconds()
      !$acc parallel loop gang private(total)
      do i = 1, n
        total = 0
        !$acc loop vector reduction(+:total)
        do j = 1, n
          total = total + a(i, j)*x(j)
        end do
        y(i) = total
      end do
    end do
    call report('row_sums', start, steps)
    !$acc end data
    print '(es18.9)', weighted_sum(y, n)
  end subroutine

  subroutine matrix_product(n)
    integer, intent(in) :: n
    real(8), allocatable, dimension(:, :) :: a, b, c
    integer :: i, j, k
    allocate (a(n, n), b(n, n), c(n, n), source=0.5d0)
    b(n/2, :) = 3
    !$acc data copyin(a, b) copyout(c)
    do step = 0, steps
      if (step == 1) start = microseconds()
      !$acc parallel loop collapse(2)
      do j = 1, n
        do i = 1, n
          c(i, j) = 0
          do k = 1, n
            c(i, j) = c(i, j) + a(i, k)*b(k, j)
          end do
        end do
      end do
    end do
    call report('matrix_product', start, steps)
    !$acc end data
    print '(es18.9)', weighted_sum(c, size(c))
  end subroutine
end program
