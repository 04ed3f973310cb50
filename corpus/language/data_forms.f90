! DATA for members, substrings, sparse arrays and module variables, and inside a construct.
module tables
  implicit none
  type entry
    integer :: code
    real :: weights(2)
  end type
  type(entry) :: known(2)
  data known(1)%code, known(2)%weights /7, 0.5, 1.5/
  data known(2)%code, known(1)%weights /8, 2*0.25/
end module

program data_forms
  use tables
  implicit none
  integer :: sparse(1000), grid(0:1, 3), i, j, bits, late
  character(6) :: name
  real legacy(3) /1.0, 2*3.0/
  data sparse(10), sparse(990) /1, 2/
  data ((grid(i, j), i = 0, 1), j = 1, 3, 2) /1, 2, 3, 4/, grid(:, 2) /2*9/
  data name(1:3), name(4:6) /'ab', 'cde'/
  data bits /z'7f'/
  if (bits > 0) then
    data late /42/
    print '(9i4)', sparse(10), sparse(990), grid, bits
  end if
  print '(a, 3f5.1, i3)', name, legacy, late
  print '(2(i2, 2f5.2))', known
end program
