! Character tests and the complex functions in device code.
program text_and_complex
  implicit none
  character(8) :: scheme
  character(4) :: tags(4)
  complex(8) :: z, results(7, 4)
  integer :: found(4, 4), i

  scheme = 'upwind'
  tags = ['abab', 'cd  ', 'zaz ', '    ']
  !$acc parallel loop private(z)
  do i = 1, 4
    select case (scheme)
    case ('centred', 'upwind')
      found(1, i) = merge(1, 2, trim(tags(i)) == 'cd')
    case default
      found(1, i) = 0
    end select
    found(2, i) = index(tags(i), 'ab', back=.true.)
    found(3, i) = scan(tags(i), 'dz')
    found(4, i) = verify(tags(i), 'az')
    ! One point in each quadrant.
    z = cmplx(0.7d0 * i * (-1)**i, 2.5d0 - i, 8)
    results(:, i) = [tan(z), asin(z), acos(z), atan(z), asinh(z), acosh(z), atanh(z)]
  end do
  print '(4i2)', found
  print '(8f10.6)', transpose(results)
end program
