! Ranges that nobody watches.
#define ALIAS(name, specific) interface name; procedure specific; end interface
module nvtx
  implicit none
  ALIAS(nvtxRangePush, nvtxStartRange)
  ALIAS(nvtxRangePop, nvtxEndRange)
  type nvtxRangeId
    integer(8) :: id = 0
  end type
contains
  type(nvtxRangeId) function nvtxRangeStart(name)
    character(*), intent(in) :: name
    nvtxRangeStart = nvtxRangeId()
  end function

  subroutine nvtxRangeEnd(id)
    type(nvtxRangeId), intent(in) :: id
  end subroutine

  subroutine nvtxStartRange(name, id)
    character(*), intent(in) :: name
    integer, intent(in), optional :: id
  end subroutine

  subroutine nvtxEndRange()
  end subroutine
end module
