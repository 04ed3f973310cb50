! Column physics as a run of loops over different ranges of levels, which becomes one sweep.
module microphysics
  implicit none
  integer, parameter :: species = 3
contains
  subroutine rain_out(nz, top, t, q, fall)
    !$acc routine seq
    integer, intent(in) :: nz, top
    real(8), intent(inout) :: t(:), q(:, :)
    real(8), intent(out) :: fall(:)
    real(8) :: warm(nz), water(nz, species), flux(nz + 1, species), lost, unused
    integer :: k, m

    ! First guesses
    do k = 1, nz
      warm(k) = t(k) + 0.5d0
    end do
    do m = 1, species
      do k = 1, nz
        water(k, m) = max(q(k, m), 0d0)
      end do
    end do
    do m = 1, species
      do k = 1, nz + 1
        flux(k, m) = 0
      end do
    end do
    do k = 1, nz - 1
      if (warm(k + 1) > warm(k)) unused = warm(k)
    end do

    ! Each level passes part of its water to the one below.
    lost = 0
    do k = top, nz
      do m = 1, species
        flux(k + 1, m) = (water(k, m) + flux(k, m))*warm(k - 1)/(m*(warm(k) + warm(k - 1)))
        q(k, m) = water(k, m) + flux(k, m) - flux(k + 1, m)
      end do
      lost = lost + flux(k + 1, 1)
      t(k) = warm(k) - 0.1d0*lost
    end do

    do k = 1, nz + 1
      fall(k) = flux(k, 1) + flux(k, species)
    end do
  end subroutine

  ! A near miss: the second loop needs the sum over every level.
  subroutine normalise(nz, t)
    !$acc routine seq
    integer, intent(in) :: nz
    real(8), intent(inout) :: t(:)
    real(8) :: weight(nz), total
    integer :: k
    total = 0
    do k = 1, nz
      weight(k) = sqrt(t(k))
      total = total + weight(k)
    end do
    do k = 2, nz
      t(k) = t(k)*weight(k - 1)/total
    end do
  end subroutine
end module

program fused_levels
  use microphysics
  implicit none
  integer :: n, nz, i
  real(8), allocatable :: t(:, :), q(:, :, :), fall(:, :)

  n = 37
  nz = 23
  allocate (t(n, nz), q(n, nz, species), fall(n, nz + 1))
  t = reshape([(250 + mod(7*i, 41), i = 1, size(t))], shape(t))
  q = reshape([(mod(5*i, 31)/7d0 - 1, i = 1, size(q))], shape(q))
  !$acc parallel loop
  do i = 1, n
    call rain_out(nz, 2 + mod(i, 4), t(i, :), q(i, :, :), fall(i, :))
  end do
  print '(3es20.11)', sum(t), sum(q(:, :, 2)*t), sum(fall(:, 2:)*t)
  !$acc parallel loop
  do i = 1, n
    call normalise(nz, t(i, :))
  end do
  print '(es20.11)', sum(t*q(:, :, 1))
end program
