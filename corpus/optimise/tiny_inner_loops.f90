! Five variables are contiguous in each cell, but five threads would leave most of a warp idle.
program tiny_inner_loops
  implicit none
  integer :: cells, rows, cell, row, variable
  real(8), allocatable :: state(:, :, :), flux(:, :), change(:, :, :)
  cells = 40
  rows = 6
  allocate(state(5, 0:cells, rows), flux(5, cells), change(5, 2:cells, rows))
  state = reshape([(sin(0.1d0 * cell), cell = 1, size(state))], shape(state))
  !$acc parallel loop gang private(flux)
  do row = 1, rows
    !$acc loop vector
    do cell = 1, cells
      flux(:, cell) = state(:, cell, row) * state(:, cell - 1, row)
    end do
    !$acc loop vector collapse(2)
    do cell = 2, cells
      do variable = 1, 5
        change(variable, cell, row) = flux(variable, cell) - flux(variable, cell - 1)
      end do
    end do
  end do
  print '(5f10.6)', change(:, 2, 1), change(:, cells, rows)
end program
