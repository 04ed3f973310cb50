! The translated side of a partial translation. templates/project/fortlift_bridge.f90 is the other.
module fortlift_bridge
  implicit none
  interface
    subroutine fortlift_send(value)
      type(*), dimension(..), intent(in) :: value
    end subroutine
    subroutine fortlift_receive(value)
      type(*), dimension(..), intent(inout) :: value
    end subroutine
    ! Waits for a call from Fortran, and gives the number of its procedure.
    integer(4) function fortlift_next_call()
    end function
  end interface
end module
