! Upwind transport around the ring.
module dynamics
  use mpi
  use state
  implicit none
  private
  public :: advect
contains
  subroutine advect(air, rank, ranks)
    type(atmosphere), intent(inout) :: air
    integer, intent(in) :: rank, ranks
    real(wp) :: leaving(levels), arriving(levels), flux(0:air%owned, levels)
    integer :: i, k, error
    leaving = air%vapour(air%owned, :)
    call mpi_sendrecv(leaving, levels, mpi_double_precision, modulo(rank + 1, ranks), 0, &
                      arriving, levels, mpi_double_precision, modulo(rank - 1, ranks), 0, &
                      mpi_comm_world, mpi_status_ignore, error)
    air%vapour(0, :) = arriving
    !$acc data create(flux)
    !$acc kernels
    flux = wind*air%vapour
    !$acc end kernels
    !$acc parallel loop collapse(2)
    do k = 1, levels
      do i = 1, air%owned
        air%vapour(i, k) = air%vapour(i, k) + flux(i - 1, k) - flux(i, k)
      end do
    end do
    !$acc end data
  end subroutine
end module
