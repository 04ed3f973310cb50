! Cooperative groups of a block or a warp.
module cooperative_groups
  implicit none

  type thread_group
    integer :: size, rank
  end type

  type coalesced_group
    integer :: size, rank
  end type

  interface syncthreads
    module procedure sync_block, sync_warp
  end interface
  private :: sync_block, sync_warp
contains
  attributes(device) type(thread_group) function this_thread_block()
    this_thread_block%size = blockDim%x*blockDim%y*blockDim%z
    this_thread_block%rank = threadIdx%x + blockDim%x*(threadIdx%y - 1 + blockDim%y*(threadIdx%z - 1))
  end function

  attributes(device) type(coalesced_group) function this_warp()
    type(thread_group) :: block
    block = this_thread_block()
    this_warp = coalesced_group(32, mod(block%rank - 1, 32) + 1)
  end function

  attributes(device) subroutine sync_block(group)
    type(thread_group), value :: group
    call syncthreads()
  end subroutine

  attributes(device) subroutine sync_warp(group)
    type(coalesced_group), value :: group
    call syncwarp()
  end subroutine
end module
