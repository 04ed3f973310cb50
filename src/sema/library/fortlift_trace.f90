! What `fortlift verify` calls before and after each region.
module fortlift_trace
  implicit none
  interface
    subroutine fortlift_trace_value(point, is_after, value)
      integer(4), value :: point, is_after
      type(*), dimension(..), intent(in) :: value
    end subroutine
  end interface
end module
