! Cooperative groups of a grid, a block or a warp.
module cooperative_groups
  implicit none

  type thread_group
    integer :: size, rank
  end type

  type coalesced_group
    integer :: size, rank
  end type

  type grid_group
    integer :: size, rank
  end type

  interface
    attributes(device) subroutine sync_grid()
    end subroutine
  end interface

  interface syncthreads
    module procedure sync_block, sync_warp, sync_blocks
  end interface
  private :: sync_block, sync_warp, sync_blocks, sync_grid
contains
  attributes(device) type(grid_group) function this_grid()
    type(thread_group) :: block
    block = this_thread_block()
    this_grid%size = block%size*gridDim%x*gridDim%y*gridDim%z
    this_grid%rank = block%rank + block%size*(blockIdx%x - 1 + gridDim%x*(blockIdx%y - 1 + gridDim%y*(blockIdx%z - 1)))
  end function

  attributes(device) subroutine sync_blocks(group)
    type(grid_group), value :: group
    call sync_grid()
  end subroutine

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
