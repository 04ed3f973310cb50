! A Cray pointee follows its pointer, and a C pointer gives a Fortran pointer any shape.
program cray_pointers
  use iso_c_binding
  implicit none
  real(8), target :: pool(12)
  real(8) :: row(3)
  real(8), pointer :: table(:, :)
  type(c_ptr) :: address
  pointer (cursor, row)
  integer :: i
  cursor = loc(pool)
  do i = 1, 4
    row = i
    row(2) = -row(1)
    cursor = cursor + sizeof(row)
  end do
  print '(12f5.1)', pool
  address = c_null_ptr
  print *, c_associated(address)
  address = c_loc(pool(4))
  call c_f_pointer(address, table, [2, 3])
  print '(2l2, 3f5.1)', c_associated(address), c_associated(address, c_loc(pool)), table(2, :)
end program
