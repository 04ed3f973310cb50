! A toy model with what real ones have: MPI, column physics, derived types, a namelist and LAPACK.
program drizzle
  use mpi
  use state
  use dynamics
  use physics
  implicit none
  type(atmosphere) :: air
  real(wp), allocatable :: saturation(:)
  real(wp) :: own(2), totals(2)
  integer :: rank, ranks, step, error

  call mpi_init(error)
  call mpi_comm_rank(mpi_comm_world, rank, error)
  call mpi_comm_size(mpi_comm_world, ranks, error)
  call read_settings()
  call initialise(air, rank*(columns/ranks), columns/ranks)
  call solve_for_saturation()
  do step = 1, steps
    call advect(air, rank, ranks)
    call precipitate(air, saturation)
  end do
  own = [sum(air%vapour(1:, :)), sum(air%rain)]
  call mpi_reduce(own, totals, 2, mpi_double_precision, mpi_sum, 0, mpi_comm_world, error)
  if (rank == 0) print '(a,f12.6,a,f12.6)', 'vapour', totals(1), '  rain', totals(2)
  call mpi_finalize(error)
contains
  ! A smooth profile, from a tridiagonal system.
  subroutine solve_for_saturation()
    real(wp) :: diagonal(levels), beside(levels - 1)
    integer :: k, info
    diagonal = 3
    beside = -1
    saturation = [(2.2_wp - 0.05_wp*k, k = 1, levels)]
    call dptsv(levels, 1, diagonal, beside, saturation, levels, info)
    if (info /= 0) error stop 'no saturation profile'
  end subroutine
end program
