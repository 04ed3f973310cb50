! The device side of CUDA Fortran, on the threads of threads.c.
! A name that starts with two underscores is spelled here with `cuda` in front.
#define INTEGERS(name, stem) interface name; module procedure stem/**/_i4, stem/**/_i8; end interface
#define REALS(name, stem) interface name; module procedure stem/**/_r4, stem/**/_r8; end interface
#define NUMBERS(name, stem) INTEGERS(name, stem); REALS(name, stem)
#define ALIAS(name, specific) interface name; module procedure specific; end interface
module fortlift_device
  use iso_c_binding
  implicit none

  type, bind(c) :: dim3
    integer(c_int) :: x, y, z
  end type
  type grid_group
    integer :: size, rank
  end type
  type thread_group
    integer :: size, rank
    logical :: is_warp = .false.
  end type

  integer, parameter :: warpSize = 32
  type(dim3), bind(c, name='fortlift_threadidx') :: threadIdx
  type(dim3), bind(c, name='fortlift_blockidx') :: blockIdx
  type(dim3), bind(c, name='fortlift_blockdim') :: blockDim
  type(dim3), bind(c, name='fortlift_griddim') :: gridDim
  integer(c_int), bind(c) :: fortlift_last_error

  interface
    subroutine fortlift_begin_launch(grid, block) bind(c)
      import
      type(dim3), intent(in) :: grid, block
    end subroutine
    logical(c_bool) function fortlift_thread() bind(c)
      import
    end function
    subroutine fortlift_sync_block(vote, yes, all) bind(c)
      import
      integer(c_int), value :: vote
      integer(c_int), intent(out) :: yes, all
    end subroutine
    subroutine fortlift_sync_grid() bind(c)
    end subroutine
    integer(c_int) function fortlift_lane() bind(c)
      import
    end function
    integer(c_int64_t) function fortlift_shuffle(offered, source) bind(c)
      import
      integer(c_int64_t), value :: offered
      integer(c_int), value :: source
    end function
    integer(c_int) function fortlift_match(offered, wanted) bind(c)
      import
      integer(c_int64_t), value :: offered, wanted
    end function
    integer(c_intptr_t) function fortlift_shared(key) bind(c)
      import
      integer(c_int), value :: key
    end function
  end interface

  NUMBERS(atomicAdd, add)
  NUMBERS(atomicSub, sub)
  NUMBERS(atomicMax, max)
  NUMBERS(atomicMin, min)
  NUMBERS(atomicExch, exch)
  NUMBERS(atomicCAS, cas)
  INTEGERS(atomicAnd, and)
  INTEGERS(atomicOr, or)
  INTEGERS(atomicXor, xor)
  INTEGERS(atomicInc, inc)
  INTEGERS(atomicDec, dec)
  NUMBERS(cuda__shfl, shfl)
  NUMBERS(cuda__shfl_up, up)
  NUMBERS(cuda__shfl_down, down)
  NUMBERS(cuda__shfl_xor, across)
  NUMBERS(cuda__shfl_sync, shfl_sync)
  NUMBERS(cuda__shfl_up_sync, up_sync)
  NUMBERS(cuda__shfl_down_sync, down_sync)
  NUMBERS(cuda__shfl_xor_sync, across_sync)
  NUMBERS(cuda__ldg, load)
  NUMBERS(cuda__ldca, load)
  NUMBERS(cuda__ldcg, load)
  NUMBERS(cuda__ldcs, load)
  NUMBERS(cuda__ldcv, load)
  NUMBERS(cuda__ldlu, load)
  REALS(rsqrt, rsqrt)
  REALS(rsqrtf, rsqrt)
  REALS(sinpi, sinpi)
  REALS(cospi, cospi)
  REALS(cuda__saturatef, saturate)
  REALS(cuda__sinf, sine)
  REALS(cuda__cosf, cosine)
  REALS(cuda__expf, exponential)
  REALS(cuda__logf, logarithm)
  REALS(cuda__fdividef, divide)
  REALS(fma, fused)
  REALS(fmaf, fused)
  REALS(cuda__fma_rn, fused)
  REALS(cuda__fmaf_rn, fused)
  REALS(sincos, both)
  REALS(sincosf, both)
  ALIAS(cuda__popc, count_bits)
  ALIAS(cuda__popcll, count_bits)
  ALIAS(cuda__ffs, first_bit)
  ALIAS(cuda__ffsll, first_bit)
  ALIAS(cuda__clz, leading_zeros)
  ALIAS(cuda__clzll, leading_zeros)
  ALIAS(threadfence, nothing)
  ALIAS(threadfence_block, nothing)
  ALIAS(threadfence_system, nothing)
  ALIAS(syncthreads, sync_block)
  ALIAS(syncthreads, sync_group)
  ALIAS(syncthreads, sync_grid)
contains
#define TYPE integer(4)
#define NAME(stem) stem/**/_i4
#define INTEGRAL
#include "device_numeric.inc"
#define TYPE integer(8)
#define NAME(stem) stem/**/_i8
#define INTEGRAL
#include "device_numeric.inc"
#define TYPE real(4)
#define NAME(stem) stem/**/_r4
#include "device_numeric.inc"
#define TYPE real(8)
#define NAME(stem) stem/**/_r8
#include "device_numeric.inc"

  subroutine fortlift_launch(grid, block)
    class(*), intent(in) :: grid, block
    call fortlift_begin_launch(extent(grid), extent(block))
  end subroutine

  type(dim3) function extent(given)
    class(*), intent(in) :: given
    type(dim3), pointer :: whole
    if (storage_size(given) == storage_size(extent)) then
      call c_f_pointer(transfer(loc(given), c_null_ptr), whole)
      extent = whole
    else
      extent = dim3(convert_i4(given), 1, 1)
    end if
  end function

  ! A lane whose source is outside its segment keeps its own value.
  integer(8) function shuffle(offered, direction, n, width)
    integer(8), intent(in) :: offered
    character(*), intent(in) :: direction
    integer, intent(in) :: n
    integer, intent(in), optional :: width
    integer :: lanes, lane, first, source
    lanes = warpSize
    if (present(width)) lanes = width
    lane = fortlift_lane()
    first = lane/lanes*lanes
    select case (direction)
    case ('at'); source = first + modulo(n - 1, lanes)
    case ('up'); source = merge(lane - n, lane, lane - n >= first)
    case ('down'); source = lane + n
    case default; source = ieor(lane, n)
    end select
    shuffle = fortlift_shuffle(offered, merge(source, lane, source >= 0 .and. source < first + lanes))
  end function

  ! 1 for true or for an integer other than 0.
  integer function truth(predicate)
    class(*), intent(in) :: predicate
    select type (predicate)
    type is (logical); truth = merge(1, 0, predicate)
    class default; truth = merge(1, 0, convert_i8(predicate) /= 0)
    end select
  end function

  integer function ballot(predicate)
    class(*), intent(in) :: predicate
    ballot = fortlift_match(int(truth(predicate), 8), 1_8)
  end function

  integer function ballot_sync(mask, predicate)
    class(*), intent(in) :: mask, predicate
    ballot_sync = iand(ballot(predicate), convert_i4(mask))
  end function

  integer function activemask()
    activemask = ballot(.true.)
  end function

  logical function anyThread(predicate)
    class(*), intent(in) :: predicate
    anyThread = ballot(predicate) /= 0
  end function

  logical function allThreads(predicate)
    class(*), intent(in) :: predicate
    allThreads = ballot(1 - truth(predicate)) == 0
  end function

  integer function any_sync(mask, predicate)
    class(*), intent(in) :: mask, predicate
    any_sync = truth(ballot_sync(mask, predicate))
  end function

  integer function all_sync(mask, predicate)
    class(*), intent(in) :: mask, predicate
    all_sync = 1 - truth(ballot_sync(mask, 1 - truth(predicate)))
  end function

  integer function match_any_sync(mask, value)
    class(*), intent(in) :: mask, value
    integer(8) :: bits
    bits = transfer(convert_r8(value), bits)
    match_any_sync = iand(fortlift_match(bits, bits), convert_i4(mask))
  end function

  subroutine syncwarp(mask)
    class(*), intent(in), optional :: mask
    integer :: lanes
    lanes = activemask()
  end subroutine

  integer function syncthreads_count(predicate)
    class(*), intent(in) :: predicate
    integer :: all
    call fortlift_sync_block(truth(predicate), syncthreads_count, all)
  end function

  integer function syncthreads_or(predicate)
    class(*), intent(in) :: predicate
    syncthreads_or = truth(syncthreads_count(predicate))
  end function

  integer function syncthreads_and(predicate)
    class(*), intent(in) :: predicate
    syncthreads_and = 1 - syncthreads_or(1 - truth(predicate))
  end function

  subroutine sync_block()
    integer :: yes, all
    call fortlift_sync_block(0, yes, all)
  end subroutine

  subroutine sync_group(group)
    type(thread_group), intent(in) :: group
    if (group%is_warp) call syncwarp()
    if (.not. group%is_warp) call sync_block()
  end subroutine

  subroutine sync_grid(group)
    type(grid_group), intent(in) :: group
    call fortlift_sync_grid()
  end subroutine

  type(thread_group) function this_warp()
    this_warp = thread_group(warpSize, fortlift_lane() + 1, .true.)
  end function

  type(thread_group) function this_thread_block()
    this_thread_block = thread_group(blockDim%x*blockDim%y*blockDim%z, &
      threadIdx%x + blockDim%x*(threadIdx%y - 1 + blockDim%y*(threadIdx%z - 1)))
  end function

  type(grid_group) function this_grid()
    type(thread_group) :: block
    block = this_thread_block()
    this_grid = grid_group(block%size*gridDim%x*gridDim%y*gridDim%z, &
      block%rank + block%size*(blockIdx%x - 1 + gridDim%x*(blockIdx%y - 1 + gridDim%y*(blockIdx%z - 1))))
  end function

  integer function count_bits(bits)
    class(*), intent(in) :: bits
    count_bits = popcnt(ibits(convert_i8(bits), 0, storage_size(bits)))
  end function

  integer function first_bit(bits)
    class(*), intent(in) :: bits
    first_bit = modulo(trailz(convert_i8(bits)) + 1, 65)
  end function

  integer function leading_zeros(bits)
    class(*), intent(in) :: bits
    leading_zeros = leadz(ibits(convert_i8(bits), 0, storage_size(bits))) - 64 + storage_size(bits)
  end function

  elemental integer function cuda__brev(bits)
    integer, intent(in) :: bits
    integer :: k
    cuda__brev = 0
    do k = 0, 31
      if (btest(bits, k)) cuda__brev = ibset(cuda__brev, 31 - k)
    end do
  end function

  elemental integer(8) function cuda__brevll(bits)
    integer(8), intent(in) :: bits
    cuda__brevll = dshiftl(int(cuda__brev(int(bits)), 8), shiftl(int(cuda__brev(int(shiftr(bits, 32))), 8), 32), 32)
  end function

  elemental integer function cuda__mul24(i, j)
    integer, intent(in) :: i, j
    cuda__mul24 = int(int(shifta(shiftl(i, 8), 8), 8)*shifta(shiftl(j, 8), 8))
  end function

  elemental integer function cuda__mulhi(i, j)
    integer, intent(in) :: i, j
    cuda__mulhi = int(shifta(int(i, 8)*j, 32))
  end function

  integer(8) function clock64()
    call system_clock(clock64)
  end function

  subroutine nothing()
  end subroutine
end module
