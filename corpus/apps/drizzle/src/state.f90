! The settings of a run, and one rank's share of a ring of columns.
module state
  implicit none
  integer, parameter :: wp = kind(1d0)
  integer :: columns = 16, levels = 8, steps = 1
  real(wp) :: wind = 0.1_wp
  namelist /model/ columns, levels, steps, wind

  type atmosphere
    integer :: owned
    ! Column 0 is a halo, which holds the last column of the rank upwind.
    real(wp), allocatable :: vapour(:, :)
    real(wp), allocatable :: rain(:)
  end type
contains
  subroutine read_settings()
    integer :: unit
    open (newunit=unit, file='drizzle.nml', status='old', action='read')
    read (unit, nml=model)
    close (unit)
  end subroutine

  subroutine initialise(air, first, owned)
    type(atmosphere), intent(out) :: air
    integer, intent(in) :: first, owned
    integer :: i, k
    air%owned = owned
    allocate (air%vapour(0:owned, levels), air%rain(owned), source=0.0_wp)
    do k = 1, levels
      do i = 1, owned
        air%vapour(i, k) = 1 + mod((first + i)*k, 7)/4.0_wp
      end do
    end do
  end subroutine
end module
