! Passes arguments and module variables to and from the translated library. Compile this first.
module fortlift_bridge
  use iso_c_binding
  use iso_fortran_env, only: output_unit
  implicit none
  private
  public :: fortlift_send, fortlift_receive, fortlift_call

  interface
    subroutine put(address, bytes) bind(c, name='fortlift_bridge_put')
      import
      type(c_ptr), value :: address
      integer(c_size_t), value :: bytes
    end subroutine
    subroutine take(address, bytes) bind(c, name='fortlift_bridge_take')
      import
      type(c_ptr), value :: address
      integer(c_size_t), value :: bytes
    end subroutine
    subroutine enter(number) bind(c, name='fortlift_bridge_call')
      import
      integer(c_int), value :: number
    end subroutine
  end interface
contains
  subroutine fortlift_send(value, bits)
    type(*), dimension(..), contiguous, target, intent(in) :: value
    integer, intent(in) :: bits
    if (size(value) > 0) call put(c_loc(value), size(value, kind=c_size_t)*(bits/8))
  end subroutine

  subroutine fortlift_receive(value, bits)
    type(*), dimension(..), contiguous, target, intent(inout) :: value
    integer, intent(in) :: bits
    if (size(value) > 0) call take(c_loc(value), size(value, kind=c_size_t)*(bits/8))
  end subroutine

  subroutine fortlift_call(number)
    integer, intent(in) :: number
    flush(output_unit)
    call enter(int(number, c_int))
  end subroutine
end module
