! CUDA Fortran's run-time library, for one device whose work stays in order.
module cudafor
  use, intrinsic :: iso_c_binding
  use, intrinsic :: cuda_types, only: dim3, cudaEvent, cudaDeviceProp, cudaFuncAttributes
  implicit none

  integer, parameter :: cuda_stream_kind = 8, cuda_count_kind = 8, cuda_event_kind = 8
  integer, parameter :: cudaSuccess = 0, cudaErrorInvalidValue = 1, cudaErrorMemoryAllocation = 2
  integer, parameter :: cudaErrorInvalidConfiguration = 9, cudaErrorInvalidDevice = 101
  integer, parameter :: cudaErrorNotReady = 600
  integer, parameter :: cudaMemcpyHostToHost = 0, cudaMemcpyHostToDevice = 1
  integer, parameter :: cudaMemcpyDeviceToHost = 2, cudaMemcpyDeviceToDevice = 3, cudaMemcpyDefault = 4
  integer, parameter :: cudaStreamDefault = 0, cudaStreamNonBlocking = 1
  integer(8), parameter :: cudaStreamLegacy = 1, cudaStreamPerThread = 2
  integer, parameter :: cudaEventDefault = 0, cudaEventBlockingSync = 1, cudaEventDisableTiming = 2
  integer, parameter :: cudaFuncCachePreferNone = 0, cudaFuncCachePreferShared = 1
  integer, parameter :: cudaFuncCachePreferL1 = 2, cudaFuncCachePreferEqual = 3
  integer, parameter :: cudaFuncAttributeMaxDynamicSharedMemorySize = 8
  integer, parameter :: cudaFuncAttributePreferredSharedMemoryCarveout = 9
  integer, parameter :: cudaSharedMemBankSizeFourByte = 1, cudaSharedMemBankSizeEightByte = 2
  integer, parameter :: cudaComputeModeDefault = 0, cudaComputeModeExclusive = 1
  integer, parameter :: cudaComputeModeProhibited = 2, cudaComputeModeExclusiveProcess = 3
  integer, parameter :: cudaLimitStackSize = 0, cudaLimitPrintfFifoSize = 1, cudaLimitMallocHeapSize = 2
  integer, parameter :: cudaMemAdviseSetReadMostly = 1, cudaMemAdviseSetPreferredLocation = 3
  integer, parameter :: cudaMemAdviseSetAccessedBy = 5, cudaCpuDeviceId = -1
  integer, parameter :: cudaDevAttrMaxThreadsPerBlock = 1, cudaDevAttrMaxSharedMemoryPerBlock = 8
  integer, parameter :: cudaDevAttrWarpSize = 10, cudaDevAttrClockRate = 13
  integer, parameter :: cudaDevAttrMultiProcessorCount = 16, cudaDevAttrMemoryClockRate = 36
  integer, parameter :: cudaDevAttrGlobalMemoryBusWidth = 37
  integer, parameter :: cudaDevAttrMaxThreadsPerMultiProcessor = 39
  integer, parameter :: cudaDevAttrComputeCapabilityMajor = 75, cudaDevAttrComputeCapabilityMinor = 76
  integer, parameter :: cudaDevAttrMaxSharedMemoryPerBlockOptin = 97

  interface
    integer function cudaGetDeviceCount(numdev)
      integer, intent(out) :: numdev
    end function
    integer function cudaGetDevice(devnum)
      integer, intent(out) :: devnum
    end function
    integer function cudaSetDevice(devnum)
      integer, value :: devnum
    end function
    integer function cudaDeviceSynchronize()
    end function
    integer function cudaDeviceReset()
    end function
    integer function cudaDeviceGetAttribute(value, attr, devnum)
      integer, intent(out) :: value
      integer, value :: attr, devnum
    end function
    integer function cudaDeviceCanAccessPeer(can, device, peer)
      integer, intent(out) :: can
      integer, value :: device, peer
    end function
    integer function cudaDriverGetVersion(version)
      integer, intent(out) :: version
    end function
    integer function cudaRuntimeGetVersion(version)
      integer, intent(out) :: version
    end function
    integer function cudaMemGetInfo(free, total)
      integer(8), intent(out) :: free, total
    end function
    integer function cudaGetLastError()
    end function
    integer function cudaPeekAtLastError()
    end function
    integer function cudaStreamCreate(stream, flags, priority)
      integer(8), intent(out) :: stream
      integer, intent(in), optional :: flags, priority
    end function
    integer function cudaStreamSynchronize(stream)
      integer(8), intent(in), optional :: stream
    end function
    integer(8) function cudaforGetDefaultStream(array)
      type(*), dimension(..), intent(in), optional :: array
    end function
    integer function cudaEventCreate(event, flags)
      type(*), dimension(..) :: event
      integer, intent(in), optional :: flags
    end function
    integer function cudaEventRecord(event, stream)
      type(*), dimension(..) :: event
      integer(8), intent(in), optional :: stream
    end function
    integer function cudaEventSynchronize(event)
      type(*), dimension(..), intent(in) :: event
    end function
    integer function cudaEventElapsedTime(time, start, end)
      real, intent(out) :: time
      type(*), dimension(..), intent(in) :: start, end
    end function
    integer function cudaMemcpy(dst, src, count, kdir, stream)
      type(*), dimension(..) :: dst
      type(*), dimension(..), intent(in) :: src
      integer(8), value :: count
      integer(8), intent(in), optional :: kdir, stream
    end function
    integer function cudaMemcpyPeer(dst, dstdev, src, srcdev, count, stream)
      type(*), dimension(..) :: dst
      integer, value :: dstdev, srcdev
      type(*), dimension(..), intent(in) :: src
      integer(8), value :: count
      integer(8), intent(in), optional :: stream
    end function
    integer function cudaMemcpy2D(dst, dpitch, src, spitch, width, height, kdir, stream)
      type(*), dimension(..) :: dst
      integer(8), value :: dpitch, spitch, width, height
      type(*), dimension(..), intent(in) :: src
      integer(8), intent(in), optional :: kdir, stream
    end function
    integer function cudaMemset(devptr, value, count, stream)
      type(*), dimension(..) :: devptr
      type(*), dimension(..), intent(in) :: value
      integer(8), value :: count
      integer(8), intent(in), optional :: stream
    end function
    integer function cudaMalloc(devptr, count)
      type(*), dimension(..) :: devptr
      integer(8), value :: count
    end function
    integer function cudaFree(devptr)
      type(*), dimension(..) :: devptr
    end function
    integer function cudaOccupancyMaxActiveBlocksPerMultiprocessor(numBlocks, func, blockSize, dynamicSMemSize)
      integer, intent(out) :: numBlocks
      type(*), dimension(..), intent(in) :: func
      integer, value :: blockSize
      integer(8), value :: dynamicSMemSize
    end function
    integer function cuda_kernel_resources(func, registers, local, shared, constant)
      type(*), dimension(..), intent(in) :: func
      integer, intent(out) :: registers
      integer(8), intent(out) :: local, shared, constant
    end function
    ! Tuning hints, and ordering that the one stream keeps anyway.
    integer function cuda_hint(a, b, c, d)
      type(*), dimension(..), intent(in), optional :: a, b, c, d
    end function
    subroutine cuda_device_name(name)
      character(*), intent(out) :: name
    end subroutine
    subroutine cuda_error_text(code, text)
      integer, value :: code
      character(*), intent(out) :: text
    end subroutine
  end interface
  private :: cuda_kernel_resources, cuda_hint, cuda_device_name, cuda_error_text, attribute, cuda_no_peer

  interface cudaThreadSynchronize
    procedure cudaDeviceSynchronize
  end interface
  interface cudaStreamCreateWithFlags
    procedure cudaStreamCreate
  end interface
  interface cudaStreamCreateWithPriority
    procedure cudaStreamCreate
  end interface
  interface cudaStreamQuery
    procedure cudaStreamSynchronize
  end interface
  interface cudaEventCreateWithFlags
    procedure cudaEventCreate
  end interface
  interface cudaEventQuery
    procedure cudaEventSynchronize
  end interface
  interface cudaMemcpyAsync
    procedure cudaMemcpy
  end interface
  interface cudaMemcpyPeerAsync
    procedure cudaMemcpyPeer
  end interface
  interface cudaMemcpy2DAsync
    procedure cudaMemcpy2D
  end interface
  interface cudaMemsetAsync
    procedure cudaMemset
  end interface
  interface cudaStreamDestroy
    procedure cuda_hint
  end interface
  interface cudaStreamWaitEvent
    procedure cuda_hint
  end interface
  interface cudaEventDestroy
    procedure cuda_hint
  end interface
  interface cudaforSetDefaultStream
    procedure cuda_hint
  end interface
  interface cudaforReductionSetStream
    procedure cuda_hint
  end interface
  interface cudaDeviceSetCacheConfig
    procedure cuda_hint
  end interface
  interface cudaDeviceSetSharedMemConfig
    procedure cuda_hint
  end interface
  interface cudaDeviceSetLimit
    procedure cuda_hint
  end interface
  interface cudaSetDeviceFlags
    procedure cuda_hint
  end interface
  interface cudaMemPrefetchAsync
    procedure cuda_hint
  end interface
  interface cudaMemAdvise
    procedure cuda_hint
  end interface
  interface cudaHostRegister
    procedure cuda_hint
  end interface
  interface cudaHostUnregister
    procedure cuda_hint
  end interface
  interface cudaDeviceEnablePeerAccess
    procedure cuda_no_peer
  end interface
  interface cudaDeviceDisablePeerAccess
    procedure cuda_no_peer
  end interface
  interface cudaProfilerStart
    procedure cuda_hint
  end interface
  interface cudaProfilerStop
    procedure cuda_hint
  end interface
  interface cudaFuncSetAttribute
    procedure cuda_hint
  end interface
  interface cudaFuncSetCacheConfig
    procedure cuda_hint
  end interface
  interface cudaFuncSetSharedMemConfig
    procedure cuda_hint
  end interface

  ! Device code. `name__kind` is the overloaded `name` of fortlift.cuh.
  interface __popc
    attributes(device) pure integer function popc__i4(i)
      integer, value :: i
    end function
    attributes(device) pure integer function popc__i8(i)
      integer(8), value :: i
    end function
  end interface
  interface __popcll
    procedure popc__i4, popc__i8
  end interface
  interface __clz
    attributes(device) pure integer function clz__i4(i)
      integer, value :: i
    end function
    attributes(device) pure integer function clz__i8(i)
      integer(8), value :: i
    end function
  end interface
  interface __clzll
    procedure clz__i4, clz__i8
  end interface
  interface __ffs
    attributes(device) pure integer function ffs__i4(i)
      integer, value :: i
    end function
    attributes(device) pure integer function ffs__i8(i)
      integer(8), value :: i
    end function
  end interface
  interface __ffsll
    procedure ffs__i4, ffs__i8
  end interface
  interface __brev
    attributes(device) pure integer function brev__i4(i)
      integer, value :: i
    end function
    attributes(device) pure integer(8) function brev__i8(i)
      integer(8), value :: i
    end function
  end interface
  interface __brevll
    procedure brev__i4, brev__i8
  end interface
  interface __mul24
    attributes(device) pure integer function mul24__i4(i, j)
      integer, value :: i, j
    end function
  end interface
  interface __mulhi
    attributes(device) pure integer function mulhi__i4(i, j)
      integer, value :: i, j
    end function
  end interface
  interface rsqrt
    attributes(device) pure real function rsqrt__r4(x)
      real, value :: x
    end function
    attributes(device) pure real(8) function rsqrt__r8(x)
      real(8), value :: x
    end function
  end interface
  interface rsqrtf
    procedure rsqrt__r4, rsqrt__r8
  end interface
  interface __fdividef
    attributes(device) pure real function fdividef__r4(x, y)
      real, value :: x, y
    end function
  end interface
  interface __sinf
    attributes(device) pure real function fast_sin__r4(x)
      real, value :: x
    end function
  end interface
  interface __cosf
    attributes(device) pure real function fast_cos__r4(x)
      real, value :: x
    end function
  end interface
  interface __expf
    attributes(device) pure real function fast_exp__r4(x)
      real, value :: x
    end function
  end interface
  interface __logf
    attributes(device) pure real function fast_log__r4(x)
      real, value :: x
    end function
  end interface
  interface fma
    attributes(device) pure real function fused__r4(x, y, z)
      real, value :: x, y, z
    end function
    attributes(device) pure real(8) function fused__r8(x, y, z)
      real(8), value :: x, y, z
    end function
  end interface
  interface fmaf
    procedure fused__r4, fused__r8
  end interface
  interface __fma_rn
    procedure fused__r4, fused__r8
  end interface
  interface __fmaf_rn
    procedure fused__r4, fused__r8
  end interface
  interface sincos
    attributes(device) pure subroutine sin_and_cos__r4(x, s, c)
      real, value :: x
      real, intent(out) :: s, c
    end subroutine
    attributes(device) pure subroutine sin_and_cos__r8(x, s, c)
      real(8), value :: x
      real(8), intent(out) :: s, c
    end subroutine
  end interface
  interface sincosf
    procedure sin_and_cos__r4, sin_and_cos__r8
  end interface
  interface __ldca
    attributes(device) pure integer function load_cached__i4(mem)
      integer, intent(in) :: mem
    end function
    attributes(device) pure integer(8) function load_cached__i8(mem)
      integer(8), intent(in) :: mem
    end function
    attributes(device) pure real function load_cached__r4(mem)
      real, intent(in) :: mem
    end function
    attributes(device) pure real(8) function load_cached__r8(mem)
      real(8), intent(in) :: mem
    end function
  end interface
  interface __ldg
    procedure load_cached__i4, load_cached__i8, load_cached__r4, load_cached__r8
  end interface
  interface __ldcs
    procedure load_cached__i4, load_cached__i8, load_cached__r4, load_cached__r8
  end interface
  interface __ldlu
    procedure load_cached__i4, load_cached__i8, load_cached__r4, load_cached__r8
  end interface
  interface __ldcg
    attributes(device) pure integer function load_global__i4(mem)
      integer, intent(in) :: mem
    end function
    attributes(device) pure integer(8) function load_global__i8(mem)
      integer(8), intent(in) :: mem
    end function
    attributes(device) pure real function load_global__r4(mem)
      real, intent(in) :: mem
    end function
    attributes(device) pure real(8) function load_global__r8(mem)
      real(8), intent(in) :: mem
    end function
  end interface
  interface __ldcv
    attributes(device) pure integer function load_volatile__i4(mem)
      integer, intent(in) :: mem
    end function
    attributes(device) pure integer(8) function load_volatile__i8(mem)
      integer(8), intent(in) :: mem
    end function
    attributes(device) pure real function load_volatile__r4(mem)
      real, intent(in) :: mem
    end function
    attributes(device) pure real(8) function load_volatile__r8(mem)
      real(8), intent(in) :: mem
    end function
  end interface
  interface clock64
    attributes(device) pure integer(8) function clock_ticks__i8()
    end function
  end interface
contains
  function cudaGetErrorString(code) result(text)
    integer, intent(in) :: code
    character(256) :: text
    call cuda_error_text(code, text)
  end function

  integer function cudaFuncGetAttributes(attr, func) result(status)
    type(cudaFuncAttributes), intent(out) :: attr
    type(*), dimension(..), intent(in) :: func
    status = cuda_kernel_resources(func, attr%numRegs, attr%localSizeBytes, attr%sharedSizeBytes, attr%constSizeBytes)
    attr%maxThreadsPerBlock = attribute(1)
    attr%maxDynamicSharedSizeBytes = attribute(97) - int(attr%sharedSizeBytes)
    attr%binaryVersion = 10*attribute(75) + attribute(76)
    attr%ptxVersion = attr%binaryVersion
  end function

  integer function cuda_no_peer(peer, flags)
    integer, intent(in) :: peer
    integer, intent(in), optional :: flags
    cuda_no_peer = cudaErrorInvalidDevice
  end function

  integer function attribute(number)
    integer, intent(in) :: number
    if (cudaDeviceGetAttribute(attribute, number, 0) /= cudaSuccess) attribute = 0
  end function

  integer function cudaGetDeviceProperties(prop, devnum) result(status)
    type(cudaDeviceProp), intent(out) :: prop
    integer, intent(in) :: devnum
    integer(8) :: free
    status = cudaSetDevice(devnum)
    if (status /= cudaSuccess) return
    status = cudaMemGetInfo(free, prop%totalGlobalMem)
    call cuda_device_name(prop%name)
    ! These are the driver's numbers for the attributes.
    prop%maxThreadsDim = [attribute(2), attribute(3), attribute(4)]
    prop%maxGridSize = [attribute(5), attribute(6), attribute(7)]
    prop%maxThreadsPerBlock = attribute(1)
    prop%sharedMemPerBlock = attribute(8)
    prop%totalConstMem = attribute(9)
    prop%warpSize = attribute(10)
    prop%memPitch = attribute(11)
    prop%textureAlignment = attribute(14)
    prop%deviceOverlap = attribute(15)
    prop%kernelExecTimeoutEnabled = attribute(17)
    prop%regsPerMultiprocessor = attribute(82)
    prop%maxBlocksPerMultiProcessor = attribute(106)
    prop%regsPerBlock = attribute(12)
    prop%clockRate = attribute(13)
    prop%multiProcessorCount = attribute(16)
    prop%integrated = attribute(18)
    prop%canMapHostMemory = attribute(19)
    prop%computeMode = attribute(20)
    prop%concurrentKernels = attribute(31)
    prop%ECCEnabled = attribute(32)
    prop%pciBusID = attribute(33)
    prop%pciDeviceID = attribute(34)
    prop%memoryClockRate = attribute(36)
    prop%memoryBusWidth = attribute(37)
    prop%l2CacheSize = attribute(38)
    prop%maxThreadsPerMultiProcessor = attribute(39)
    prop%asyncEngineCount = attribute(40)
    prop%unifiedAddressing = attribute(41)
    prop%pciDomainID = attribute(50)
    prop%major = attribute(75)
    prop%minor = attribute(76)
    prop%sharedMemPerMultiprocessor = attribute(81)
    prop%managedMemory = attribute(83)
    prop%singleToDoublePrecisionPerfRatio = attribute(87)
    prop%concurrentManagedAccess = attribute(89)
    prop%cooperativeLaunch = attribute(95)
    prop%sharedMemPerBlockOptIn = attribute(97)
  end function
end module
