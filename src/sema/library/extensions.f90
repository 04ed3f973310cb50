! Procedures that compilers offer beyond the standard. Where a name is both a function and a
! subroutine, the subroutine is NAME_subroutine.
module extensions
  implicit none
  ! The state of gfortran's `rand`, a Park-Miller generator.
  integer(8), private :: rand_state = 1
  real(4), private :: dtime_start = 0

  interface
    integer(4) function access(name, mode)
      character(*), intent(in) :: name, mode
    end function
    integer(4) function chdir(name)
      character(*), intent(in) :: name
    end function
    integer(4) function fgetc(unit, c)
      integer(4), intent(in) :: unit
      character(*), intent(out) :: c
    end function
    integer(4) function fputc(unit, c)
      integer(4), intent(in) :: unit
      character(*), intent(in) :: c
    end function
    integer(8) function ftell(unit)
      integer(4), intent(in) :: unit
    end function
    integer(4) function getcwd(c)
      character(*), intent(out) :: c
    end function
    integer(4) function getpid()
    end function
    integer(4) function hostnm(c)
      character(*), intent(out) :: c
    end function
    logical function isatty(unit)
      integer(4), intent(in) :: unit
    end function
    integer(4) function rename(path1, path2)
      character(*), intent(in) :: path1, path2
    end function
    integer(8) function time8()
    end function
    integer(4) function unlink(path)
      character(*), intent(in) :: path
    end function
    integer(8) function malloc(size)
      integer(8), intent(in) :: size
    end function
    subroutine free(ptr)
      integer(8), intent(in) :: ptr
    end subroutine
    subroutine fseek_subroutine(unit, offset, whence, status)
      integer(4), intent(in) :: unit, whence
      integer(8), intent(in) :: offset
      integer(4), intent(out), optional :: status
    end subroutine
  end interface

  interface ftell_subroutine
    module procedure ftell_narrow, ftell_wide
  end interface
  private :: ftell_narrow, ftell_wide, give

  interface pause_statement
    module procedure pause_with_text, pause_with_number
  end interface
  private :: pause_with_text, pause_with_number

contains

  subroutine pause_with_text(text)
    character(*), intent(in) :: text
    character(3) :: answer
    integer :: status
    write (0, '(2a/a)') 'PAUSE ', text, 'To resume execution, type go.  Other input will terminate the job.'
    read (*, '(a)', iostat=status) answer
    if (status /= 0 .or. answer /= 'go') stop
    write (0, '(a)') 'RESUMED'
  end subroutine

  subroutine pause_with_number(number)
    integer, intent(in) :: number
    character(12) :: text
    write (text, '(i0)') number
    call pause_with_text(trim(text))
  end subroutine

  real(4) function etime(values)
    real(4), intent(out) :: values(2)
    call cpu_time(values(1))
    values(2) = 0
    etime = values(1)
  end function

  subroutine etime_subroutine(values, time)
    real(4), intent(out) :: values(2), time
    time = etime(values)
  end subroutine

  real(4) function dtime(values)
    real(4), intent(out) :: values(2)
    dtime = etime(values) - dtime_start
    dtime_start = values(1)
    values(1) = dtime
  end function

  subroutine dtime_subroutine(values, time)
    real(4), intent(out) :: values(2), time
    time = dtime(values)
  end subroutine

  real(4) function second()
    call cpu_time(second)
  end function

  subroutine second_subroutine(time)
    real(4), intent(out) :: time
    call cpu_time(time)
  end subroutine

  real(4) function secnds(x)
    real(4), intent(in) :: x
    integer :: now(8)
    call date_and_time(values=now)
    secnds = 3600 * now(5) + 60 * now(6) + now(7) + now(8) / 1000.0 - x
  end function

  integer(4) function system(command)
    character(*), intent(in) :: command
    call execute_command_line(command, exitstat=system)
    system = 256 * system
  end function

  subroutine system_subroutine(command, status)
    character(*), intent(in) :: command
    integer(4), intent(out), optional :: status
    call give(system(command), status)
  end subroutine

  subroutine give(outcome, status)
    integer(4), intent(in) :: outcome
    integer(4), intent(out), optional :: status
    if (present(status)) status = outcome
  end subroutine

  subroutine chdir_subroutine(name, status)
    character(*), intent(in) :: name
    integer(4), intent(out), optional :: status
    call give(chdir(name), status)
  end subroutine

  subroutine getcwd_subroutine(c, status)
    character(*), intent(out) :: c
    integer(4), intent(out), optional :: status
    call give(getcwd(c), status)
  end subroutine

  subroutine hostnm_subroutine(c, status)
    character(*), intent(out) :: c
    integer(4), intent(out), optional :: status
    call give(hostnm(c), status)
  end subroutine

  subroutine rename_subroutine(path1, path2, status)
    character(*), intent(in) :: path1, path2
    integer(4), intent(out), optional :: status
    call give(rename(path1, path2), status)
  end subroutine

  subroutine unlink_subroutine(path, status)
    character(*), intent(in) :: path
    integer(4), intent(out), optional :: status
    call give(unlink(path), status)
  end subroutine

  subroutine fgetc_subroutine(unit, c, status)
    integer(4), intent(in) :: unit
    character(*), intent(out) :: c
    integer(4), intent(out), optional :: status
    call give(fgetc(unit, c), status)
  end subroutine

  subroutine fputc_subroutine(unit, c, status)
    integer(4), intent(in) :: unit
    character(*), intent(in) :: c
    integer(4), intent(out), optional :: status
    call give(fputc(unit, c), status)
  end subroutine

  subroutine ftell_narrow(unit, offset)
    integer(4), intent(in) :: unit
    integer(4), intent(out) :: offset
    offset = ftell(unit)
  end subroutine

  subroutine ftell_wide(unit, offset)
    integer(4), intent(in) :: unit
    integer(8), intent(out) :: offset
    offset = ftell(unit)
  end subroutine

  subroutine getlog(c)
    character(*), intent(out) :: c
    call get_environment_variable('LOGNAME', c)
  end subroutine

  integer(4) function time()
    time = time8()
  end function

  subroutine idate(values)
    integer(4), intent(out) :: values(3)
    integer :: now(8)
    call date_and_time(values=now)
    values = now(3:1:-1)
  end subroutine

  subroutine itime(values)
    integer(4), intent(out) :: values(3)
    integer :: now(8)
    call date_and_time(values=now)
    values = now(5:7)
  end subroutine

  character(24) function fdate()
    character(*), parameter :: days = 'SatSunMonTueWedThuFri', months = 'JanFebMarAprMayJunJulAugSepOctNovDec'
    integer :: now(8), year, day
    call date_and_time(values=now)
    ! Zeller's congruence, whose year starts in March.
    year = now(1) - merge(1, 0, now(2) < 3)
    day = mod(now(3) + 13 * (modulo(now(2) - 3, 12) + 4) / 5 + year + year / 4 - year / 100 + year / 400, 7)
    write (fdate, '(a, 1x, a, i3, 1x, i2.2, 2(":", i2.2), i5)') &
      days(3 * day + 1:3 * day + 3), months(3 * now(2) - 2:3 * now(2)), now(3), now(5:7), now(1)
  end function

  subroutine fdate_subroutine(date)
    character(*), intent(out) :: date
    date = fdate()
  end subroutine

  ! A failure names its Fortran line, but there is no list of calls to print.
  subroutine backtrace()
    write (0, '(a)') 'No backtrace is available.'
  end subroutine

  subroutine random_init(repeatable, image_distinct)
    logical, intent(in) :: repeatable, image_distinct
    integer, allocatable :: seed(:)
    integer :: count, i
    integer(8) :: now
    now = 0
    if (.not. repeatable) call system_clock(now)
    call random_seed(size=count)
    seed = [(int(ieor(now * i, 104729_8 * i), 4), i = 1, count)]
    call random_seed(put=seed)
  end subroutine

  subroutine abort()
    call exit(134)
  end subroutine

  subroutine srand(seed)
    integer(4), intent(in) :: seed
    rand_state = merge(seed, 123459876, seed /= 0)
  end subroutine

  integer(4) function irand(flag)
    integer(4), intent(in), optional :: flag
    if (present(flag)) then
      if (flag /= 0) call srand(merge(0, flag, flag == 1))
    end if
    rand_state = mod(16807 * rand_state, 2147483647_8)
    irand = int(rand_state, 4)
  end function

  real(4) function rand(flag)
    integer(4), intent(in), optional :: flag
    rand = real(iand(irand(flag) - 1, not(511)), 4) / 2147483646.0_4
  end function
end module
