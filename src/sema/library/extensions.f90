! Procedures that compilers offer beyond the standard. Where a name is both a function and a
! subroutine, the subroutine is NAME_subroutine.
module extensions
  implicit none
  ! The state of gfortran's `rand`, a Park-Miller generator.
  integer(8), private :: rand_state = 1
  real(4), private :: dtime_start = 0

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
    integer(4) :: outcome
    outcome = system(command)
    if (present(status)) status = outcome
  end subroutine

  subroutine random_init(repeatable, image_distinct)
    logical, intent(in) :: repeatable, image_distinct
    integer, allocatable :: seed(:)
    integer :: count, i, now
    now = 0
    if (.not. repeatable) call system_clock(now)
    call random_seed(size=count)
    seed = [(ieor(now, 104729 * i), i = 1, count)]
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
