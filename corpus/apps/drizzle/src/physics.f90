! Column physics: vapour above saturation condenses, falls, and partly evaporates on the way.
module physics
  use state
  implicit none
  private
  public :: precipitate
  real(wp), parameter :: evaporation = 0.05_wp
contains
  subroutine rain_out(n, saturation, vapour, rain)
    !$acc routine seq
    integer, intent(in) :: n
    real(wp), intent(in) :: saturation(n)
    real(wp), intent(inout) :: vapour(n), rain
    real(wp) :: excess(n), falling
    integer :: k
    excess = max(vapour - saturation, 0.0_wp)
    falling = 0
    do k = n, 1, -1
      vapour(k) = vapour(k) - excess(k) + evaporation*falling
      falling = (1 - evaporation)*falling + excess(k)
    end do
    rain = rain + falling
  end subroutine

  subroutine precipitate(air, saturation)
    type(atmosphere), intent(inout) :: air
    real(wp), intent(in) :: saturation(:)
    integer :: i
    !$acc parallel loop
    do i = 1, air%owned
      call rain_out(levels, saturation, air%vapour(i, :), air%rain(i))
    end do
  end subroutine
end module
