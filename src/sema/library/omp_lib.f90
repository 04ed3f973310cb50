! Host OpenMP runs on one thread.
module omp_lib
  implicit none
  integer, parameter :: openmp_version = 201511, omp_lock_kind = 4, omp_nest_lock_kind = 8

contains

  real(8) function omp_get_wtime()
    integer(8) :: count, rate
    call system_clock(count, rate)
    omp_get_wtime = real(count, 8) / rate
  end function

  real(8) function omp_get_wtick()
    integer(8) :: rate
    call system_clock(count_rate=rate)
    omp_get_wtick = 1d0 / rate
  end function

  pure integer function omp_get_default_device()
    omp_get_default_device = 0
  end function

  pure integer function omp_get_thread_num()
    omp_get_thread_num = 0
  end function

  pure integer function omp_get_num_threads()
    omp_get_num_threads = 1
  end function

  pure integer function omp_get_max_threads()
    omp_get_max_threads = 1
  end function

  pure integer function omp_get_num_procs()
    omp_get_num_procs = 1
  end function

  pure integer function omp_get_thread_limit()
    omp_get_thread_limit = 1
  end function

  pure integer function omp_get_level()
    omp_get_level = 0
  end function

  pure integer function omp_get_num_devices()
    omp_get_num_devices = 0
  end function

  pure logical function omp_in_parallel()
    omp_in_parallel = .false.
  end function

  pure logical function omp_get_dynamic()
    omp_get_dynamic = .false.
  end function

  pure logical function omp_get_nested()
    omp_get_nested = .false.
  end function

  subroutine omp_set_num_threads(num_threads)
    integer, intent(in) :: num_threads
  end subroutine

  subroutine omp_set_dynamic(dynamic_threads)
    logical, intent(in) :: dynamic_threads
  end subroutine

  subroutine omp_set_nested(nested)
    logical, intent(in) :: nested
  end subroutine

  subroutine omp_init_lock(svar)
    integer(omp_lock_kind), intent(out) :: svar
    svar = 0
  end subroutine

  subroutine omp_destroy_lock(svar)
    integer(omp_lock_kind), intent(out) :: svar
    svar = 0
  end subroutine

  subroutine omp_set_lock(svar)
    integer(omp_lock_kind), intent(out) :: svar
    svar = 1
  end subroutine

  subroutine omp_unset_lock(svar)
    integer(omp_lock_kind), intent(out) :: svar
    svar = 0
  end subroutine
end module
