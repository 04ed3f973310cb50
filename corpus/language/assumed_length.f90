! An allocatable dummy takes its length from an actual that is not allocated yet.
module names
contains
  subroutine fetch(list)
    character(*), allocatable, intent(out) :: list(:)
    allocate (list(2))
    list = ['temperature', 'humidity   ']
  end subroutine
end module

program assumed_length
  use names
  implicit none
  character(4), allocatable :: short(:)
  character(12), allocatable :: long(:)
  call fetch(short)
  call fetch(long)
  print '(4("[", a, "]"))', short, long
end program
