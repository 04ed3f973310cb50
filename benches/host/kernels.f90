! Host loops of different kinds, and formatted I/O. Each row prints its best time and a checksum.
module kernels
  implicit none
  integer, parameter :: n = 512, levels = 60
  type particle
    real(8) :: x(3), v(3)
  end type
  type matrix
    integer, allocatable :: first(:), column(:)
    real(8), allocatable :: value(:)
  end type
  real(8), allocatable :: u(:,:), w(:,:)
  real(8) :: weight = 0.25d0, change
  integer :: nx = n
contains
  subroutine fill(a)
    real(8), intent(out) :: a(:,:)
    integer :: i, j
    do j = 1, size(a, 2)
      do i = 1, size(a, 1)
        a(i,j) = mod(7 * i + 13 * j, 31) / 31d0
      end do
    end do
  end subroutine

  ! Module arrays and scalars.
  real(8) function stencil()
    integer :: i, j, step
    do step = 1, 60
      do j = 2, nx - 1
        do i = 2, nx - 1
          w(i,j) = weight * (u(i-1,j) + u(i+1,j) + u(i,j-1) + u(i,j+1))
        end do
      end do
      u(2:nx-1,2:nx-1) = w(2:nx-1,2:nx-1)
    end do
    stencil = sum(u)
  end function

  ! A running maximum in a module variable.
  real(8) function relaxation()
    integer :: i, j, step
    do step = 1, 60
      change = 0
      do j = 2, nx - 1
        do i = 2, nx - 1
          w(i,j) = weight * (u(i-1,j) + u(i+1,j) + u(i,j-1) + u(i,j+1))
          change = max(change, abs(w(i,j) - u(i,j)))
        end do
      end do
      u(2:nx-1,2:nx-1) = w(2:nx-1,2:nx-1)
    end do
    relaxation = change
  end function

  subroutine multiply(m, a, b, c)
    integer, intent(in) :: m
    real(8), intent(in) :: a(m,m), b(m,m)
    real(8), intent(inout) :: c(m,m)
    integer :: i, j, k
    do j = 1, m
      do k = 1, m
        do i = 1, m
          c(i,j) = c(i,j) + a(i,k) * b(k,j)
        end do
      end do
    end do
  end subroutine

  ! Explicit-shape dummies.
  real(8) function product_of_matrices()
    w = 0
    call multiply(nx - 200, u, u, w)
    product_of_matrices = sum(w)
  end function

  subroutine solve(m, d)
    integer, intent(in) :: m
    real(8), intent(inout) :: d(m)
    real(8) :: c(m), pivot
    integer :: k
    c(1) = -0.25d0
    do k = 2, m
      pivot = 1 / (4 + c(k-1))
      c(k) = -pivot
      d(k) = (d(k) + d(k-1)) * pivot
    end do
    do k = m - 1, 1, -1
      d(k) = d(k) - c(k) * d(k+1)
    end do
  end subroutine

  ! Many short calls, each with a work array.
  real(8) function columns()
    integer :: i, j
    do j = 1, nx
      do i = 1, 100
        call solve(levels + nx - n, u(4 * i, j))
      end do
    end do
    columns = sum(u)
  end function

  subroutine blend(a, b)
    real(8), intent(inout) :: a(:,:)
    real(8), intent(in) :: b(:,:)
    a = 0.5d0 * a + merge(b, -b, b > 0.5d0)
  end subroutine

  ! Array syntax on assumed-shape dummies.
  real(8) function array_syntax()
    integer :: step
    w = 1
    do step = 1, 80
      call blend(w, u)
    end do
    array_syntax = sum(w) + maxval(abs(w - u))
  end function

  ! An array of records.
  real(8) function particles()
    type(particle), allocatable :: p(:)
    real(8) :: d(3)
    integer :: i, j
    allocate (p(4 * nx))
    do i = 1, size(p)
      p(i) = particle([1d0 * i, 1d0 * mod(i, 7), 1d0 * mod(i, 11)], 0)
    end do
    do i = 1, size(p)
      do j = 1, size(p)
        d = p(j)%x - p(i)%x
        p(i)%v = p(i)%v + d / sqrt(1 + sum(d**2))**3
      end do
    end do
    particles = sum(abs(p%v(1)))
  end function

  ! Allocatable members and indirect subscripts.
  real(8) function sparse()
    type(matrix) :: a
    real(8) :: total
    integer :: i, k, step, rows
    rows = nx * 40
    allocate (a%first(rows + 1), a%column(9 * rows), a%value(9 * rows))
    a%first = [(9 * i + 1, i = 0, rows)]
    a%column = [(mod(37 * k, nx) + 1, k = 1, 9 * rows)]
    a%value = 0.125d0
    sparse = 0
    do step = 1, 100
      do i = 1, rows
        total = 0
        do k = a%first(i), a%first(i+1) - 1
          total = total + a%value(k) * u(a%column(k), step)
        end do
        sparse = sparse + total
      end do
    end do
  end function

  ! Integers, logicals and branches.
  real(8) function sieve()
    logical, allocatable :: is_prime(:)
    integer :: i, j
    allocate (is_prime(nx * 8000), source=.true.)
    do i = 2, 2100
      if (.not. is_prime(i)) cycle
      do j = i * i, size(is_prime), i
        is_prime(j) = .false.
      end do
    end do
    sieve = count(is_prime)
  end function

  elemental real(8) function saturation(t)
    real(8), intent(in) :: t
    saturation = 611.2d0 * exp(17.67d0 * t / (t + 243.5d0))
  end function

  ! Library functions.
  real(8) function physics()
    integer :: i, j, step
    physics = 0
    do step = 1, 6
      do j = 1, nx
        do i = 1, nx
          physics = physics + min(saturation(30 * u(i,j)), 2000d0) + (step + u(i,j))**0.286d0
        end do
      end do
    end do
  end function

  real(8) function file_size(unit)
    integer, intent(in) :: unit
    integer :: bytes
    flush (unit)
    inquire (unit, size=bytes)
    file_size = bytes
  end function

  real(8) function formatted()
    integer :: i, j
    rewind 10
    do j = 1, 60
      do i = 1, nx
        write (10, '(2i6,f12.5,es16.7,1x,a)') i, j, u(i,j), 1d5 * u(j,i), 'cell'
      end do
    end do
    formatted = file_size(10)
  end function

  real(8) function listed()
    integer :: j
    rewind 11
    do j = 1, 100
      write (11, *) j, u(:,j)
    end do
    listed = file_size(11)
  end function

  real(8) function reading()
    integer :: j, k
    rewind 11
    do j = 1, 100
      read (11, *) k, w(:,k)
    end do
    reading = sum(w(:,:100))
  end function

  subroutine measure(name, kernel)
    character(*), intent(in) :: name
    real(8), external :: kernel
    real(8) :: best, start, finish, checksum
    integer :: round
    best = huge(best)
    do round = 1, 3
      call fill(u)
      call cpu_time(start)
      checksum = kernel()
      call cpu_time(finish)
      best = min(best, finish - start)
    end do
    print '(a,f10.6,es20.11)', name, best, checksum
  end subroutine
end module kernels

program host
  use kernels
  implicit none
  allocate (u(n,n), w(n,n))
  open (10, status='scratch')
  open (11, status='scratch')
  call measure('stencil', stencil)
  call measure('running_max', relaxation)
  call measure('matrix_product', product_of_matrices)
  call measure('columns', columns)
  call measure('array_syntax', array_syntax)
  call measure('particles', particles)
  call measure('sparse', sparse)
  call measure('sieve', sieve)
  call measure('physics', physics)
  call measure('io_formatted', formatted)
  call measure('io_listed', listed)
  call measure('io_reading', reading)
end program host
