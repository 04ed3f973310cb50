! Pins namelists: members of derived types, sections, substrings, null values, values that run
! over lines, long arrays on output, and errors.
program decks
  implicit none
  type layer
    real :: depth = 0
    integer :: cells(2) = 0
    character(len=4) :: name = '-'
  end type layer
  type(layer) :: layers(2)
  integer :: grid(2,3) = 0, long(20), u, ios, i
  logical :: t = .false., on(3) = .false.
  character(len=10) :: title = 'none'
  complex :: z = 0
  character(len=80) :: message, line
  namelist /model/ layers, grid, t, on, title, z
  namelist /wide/ long
  open (newunit=u, status='scratch')
  write (u, '(a)') '! a deck', ' $MODEL layers(1) = 1.5, 3, 4, "top"', &
    'layers(2)%cells(2) = 9, layers(2)%name = ''it''''s''', 'grid(2,:) = 1,,3  grid(1,1) = 7', &
    'on = T,', '  F, T  t = .true.', 'title(2:4) = "abcdef" z = ( 1.0 ,', ' -2.0 ) $END'
  rewind u
  read (u, model)
  write (*, model)
  long = [(i / 2 * i, i = 1, 20)]
  write (*, wide)
  line = '&wide long(19) = 5, 6 /'
  read (line, wide)
  print *, long(18:)
  line = '&wide short = 1 /'
  read (line, wide, iostat=ios, iomsg=message)
  print *, ios, trim(message)
  rewind u
  read (u, wide, iostat=ios)
  print *, ios
end program decks
