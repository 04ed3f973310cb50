! NVTX ranges, which Nsight shows.
module nvtx
  use, intrinsic :: cuda_types, only: nvtxRangeId
  implicit none

  interface
    subroutine nvtxStartRange(name, id)
      character(*), intent(in) :: name
      integer, intent(in), optional :: id
    end subroutine
    subroutine nvtxEndRange()
    end subroutine
    subroutine nvtxRangeEnd(id)
      type(*), dimension(..), intent(in) :: id
    end subroutine
    integer(8) function nvtx_open_range(name)
      character(*), intent(in) :: name
    end function
  end interface
  private :: nvtx_open_range

  interface nvtxRangePush
    procedure nvtxStartRange
  end interface
  interface nvtxRangePop
    procedure nvtxEndRange
  end interface
contains
  type(nvtxRangeId) function nvtxRangeStart(name)
    character(*), intent(in) :: name
    nvtxRangeStart = nvtxRangeId(nvtx_open_range(name))
  end function
end module
