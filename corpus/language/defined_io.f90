! Types that read and write themselves.
module points
  implicit none
  type point
    real :: x, y
  contains
    procedure :: put, get
    generic :: write(formatted) => put
    generic :: read(formatted) => get
  end type
  interface write(unformatted)
    module procedure put_sum
  end interface
contains
  subroutine put(p, unit, iotype, v_list, iostat, iomsg)
    class(point), intent(in) :: p
    integer, intent(in) :: unit, v_list(:)
    character(*), intent(in) :: iotype
    integer, intent(out) :: iostat
    character(*), intent(inout) :: iomsg
    write (unit, '(a, 2f5.1, *(i2))', iostat=iostat, iomsg=iomsg) iotype, p%x, p%y, v_list
  end subroutine

  subroutine get(p, unit, iotype, v_list, iostat, iomsg)
    class(point), intent(inout) :: p
    integer, intent(in) :: unit, v_list(:)
    character(*), intent(in) :: iotype
    integer, intent(out) :: iostat
    character(*), intent(inout) :: iomsg
    read (unit, *, iostat=iostat) p%y, p%x
    if (p%x > 99) then
      iostat = 7
      iomsg = 'too far'
    end if
  end subroutine

  subroutine put_sum(p, unit, iostat, iomsg)
    class(point), intent(in) :: p
    integer, intent(in) :: unit
    integer, intent(out) :: iostat
    character(*), intent(inout) :: iomsg
    write (unit, iostat=iostat) p%x + p%y
  end subroutine
end module

program defined_io
  use points
  implicit none
  type(point) :: ends(2)
  character(40) :: text, message
  integer :: n, last, status
  real :: sums(2)

  ends = [point(1, 2), point(3, 4)]
  print *, 3, ends
  print '(i2, 2dt"at"(5, 6), a)', 3, ends, ' end'
  print '(4f4.1)', ends(1)%x, ends(1)%y

  text = '8, 5 6, 9'
  read (text, *) n, ends(1), last
  print *, n, ends(1)%x, last
  text = '1 100'
  read (text, '(dt)', iostat=status, iomsg=message) ends(2)
  print *, status, trim(message)

  open (10, form='unformatted', status='scratch')
  write (10) ends, n
  rewind (10)
  read (10) sums, n
  print *, sums, n
end program
