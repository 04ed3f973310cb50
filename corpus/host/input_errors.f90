! What wrong input and wrong statements put in iostat and iomsg.
program input_errors
  implicit none
  character(100) :: message
  character(3) :: word
  character(6) :: position
  integer :: counts(2), status
  real :: sizes(2)
  complex :: z
  namelist /deck/ counts, sizes, word, z

  call try('&deck counts=1,2 &next')
  call try('&deck counts=1,q /')
  call try('&deck counts=99999999999 /')
  call try('&deck sizes=1,2,3 /')
  call try('&deck sizes=1- /')
  call try('&deck counts(3)=1 /')
  call try('&deck counts(1,1)=1 /')
  call try('&deck counts(2:1)=1 /')
  call try('&deck counts%j=1 /')
  call try('&deck z(1)=1 /')
  call try('&deck word(2)="a" /')
  call try('&deck word(2:9)="a" /')
  call try('&deck = counts=1 /')

  flush (99, iostat=status, iomsg=message)
  print *, status, trim(message)
  close (99, status=trim(message), iostat=status, iomsg=message)
  print *, status, trim(message)
  open (10, status='scratch', position='append')
  inquire (10, position=position)
  print *, position
  message = '(nan(1), 2)'
  read (message, *) z
  print *, z
contains
  subroutine try(text)
    character(*), intent(in) :: text
    open (10, status='scratch')
    write (10, '(a)') text
    rewind (10)
    read (10, deck, iostat=status, iomsg=message)
    print *, status, trim(message)
    close (10)
  end subroutine
end program
