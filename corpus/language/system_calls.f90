! The calls on files and folders that gfortran and nvfortran add to the standard.
program system_calls
  implicit none
  character(200) :: folder
  character(24) :: date
  character :: c
  integer :: status, i
  integer(8) :: address
  real :: heap(1), open_ended(*)
  pointer (address, heap), (address, open_ended)

  open (10, file='first.txt')
  write (10, '(a)') 'abcdef'
  call fseek(10, 2, 0)
  call fgetc(10, c)
  print *, c, ftell(10), ftell(11)
  close (10)
  call rename('first.txt', 'second.txt', status)
  print *, status, access('first.txt', 'r') == 0, access('second.txt', 'rw') == 0
  print *, unlink('second.txt')
  print *, unlink('second.txt')
  call getcwd(folder)
  call fdate(date)
  print *, folder(1:1), chdir(folder), getpid() > 0, date(14:14), time() > 0

  address = malloc(40)
  do i = 1, 10
    heap(i) = i
  end do
  print *, open_ended(10)
  call free(address)
end program
