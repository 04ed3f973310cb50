! Pins formatted files: non-advancing reads, backspace, endfile, append, direct access, byte
! order, the answers of INQUIRE, and the status and message of each way to fail.
program positions
  implicit none
  character(len=12) :: word, answers(8)
  character(len=80) :: message
  character(len=8) :: rows(3)
  integer :: u, i, n, ios, got, v(4)
  real :: x
  logical :: flags(3)
  open (newunit=u, file='positions.txt', status='replace')
  write (u, '(a)') 'alpha beta', '12,3.5', ''
  write (u, '(a)', advance='no') 'open'
  rewind u
  do
    read (u, '(a4)', advance='no', size=got, iostat=ios) word
    print '(3a,2i3)', '[', word(:4), ']', got, ios
    if (is_iostat_end(ios)) exit
  end do
  read (u, *, iostat=ios) n
  print *, ios > 0
  rewind u
  read (u, *)
  read (u, '(i5,f8.2)') n, x
  backspace u
  read (u, '(t4,a,tl15,i2)') word, i
  print *, n, x, i, word
  write (u, '(a)') 'cuts the file'
  endfile u
  backspace u
  backspace u
  read (u, '(a)') word
  inquire (u, size=n, access=answers(1), form=answers(2), action=answers(3), blank=answers(4), &
           delim=answers(5), pad=answers(6), direct=answers(7), position=answers(8))
  print *, word, n, answers
  close (u)

  open (10, file='positions.txt', position='append')
  write (10, *) 1, 2
  write (10, *) '3 /'
  close (10)
  open (10, file='positions.txt', action='read')
  v = -1
  read (10, '(//)')
  read (10, *) v
  print *, v
  write (10, *, iostat=ios, iomsg=message) v
  print *, ios, trim(message)
  rewind 10
  read (10, *, iostat=ios, iomsg=message) n
  print *, ios, trim(message)
  read (10, iostat=ios, iomsg=message) n
  print *, ios, trim(message)
  inquire (file='positions.txt', exist=flags(1), opened=flags(2), named=flags(3), number=n)
  print *, flags, n
  close (10, status='delete')
  open (10, file='positions.txt', status='old', iostat=ios, iomsg=message)
  print *, ios, trim(message)

  open (11, status='scratch', access='direct', form='formatted', recl=6)
  write (11, '(i3)', rec=2) 20, 30
  write (11, '(a)', rec=1) 'first'
  read (11, '(i6)', rec=3) n
  print *, n
  read (11, '(i6)', rec=9, iostat=ios) n
  print *, ios > 0
  close (11)

  open (12, file='positions.bin', form='unformatted', convert='big_endian')
  write (12) 258, 'ab', (1.0, 2.0)
  rewind 12
  read (12, iostat=ios, iomsg=message) v
  print *, ios, trim(message)
  close (12)
  open (12, file='positions.bin', access='stream')
  read (12) v(1:2)
  print '(2z9.8)', v(1:2)
  close (12, status='delete')

  open (13, status='scratch')
  inquire (13, position=word)
  write (13, '(a,t2,a)', advance='no') 'xxxxxx', 'a'
  write (13, '(a)') 'b'
  write (13, '(i2,$)') 1, 2
  rewind 13
  read (13, '(a)') rows(1:2)
  print *, word, rows(1:2)
  close (13)

  rows = 'unused'
  write (rows, '(2i3)') 1, 2, 3
  print '(3("[",a,"]"))', rows
  write (word, '(i20)', iostat=ios) 1
  write (rows, '(i3)', iostat=n) 1, 2, 3, 4
  print *, ios, n
  write (*, '(a,$)') 'same '
  write (*, '(*(i0,:,"; "))') 1, 2, 3
  write (*, *, decimal='comma', delim='quote') 1.5, 'say "hi"', (1.0, 2.0)
end program positions
