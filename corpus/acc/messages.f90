! Error messages from device code: standard error, concatenation and implied loops.
program messages
  use iso_fortran_env, only: error_unit
  implicit none
  integer :: column, level
  real :: water(3, 4)
  character(8) :: scheme
  character(24) :: reason(4)

  scheme = 'rain'
  water = reshape([(real(level), level = 1, 12)], shape(water))
  water(2, 3) = -1
  !$acc parallel loop
  do column = 1, 4
    reason(column) = 'ok'
    if (minval(water(:, column)) < 0) then
      reason(column) = trim(scheme) // ': negative'
      reason(column) = trim(reason(column)) // ' water in a column'
      write(error_unit, *) 'not on standard output'
      flush(error_unit)
      write(*, '(a, i2, 3f5.1)') trim(scheme) // ' fails in', column, &
        (water(level, column), level = 1, 3)
      print *, '[' // scheme // ']', (level, column, level = 3, 1, -2)
    end if
  end do
  print '(a, "|")', reason
end program
