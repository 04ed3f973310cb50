! The host side of CUDA Fortran, for one device that finishes everything at once.
#define ANY type(*), dimension(..)
#define ALIAS(name, specific) interface name; procedure specific; end interface
module cudafor
  use iso_c_binding
  use iso_c_binding, only: c_ptr, c_loc, c_null_ptr
  use iso_c_binding, only: c_devptr => c_ptr, c_null_devptr => c_null_ptr
  use fortlift_common, only: fortlift_elsewhere, fortlift_seconds
  use fortlift_device, only: dim3, fortlift_last_error
  implicit none
  private :: succeed, no_peer, set_zero, set_version, copy, copy_peer, copy_2d, fill, default_stream

  integer, parameter :: cuda_stream_kind = 8, cuda_count_kind = 8, cuda_event_kind = 8
  integer, parameter :: cudaSuccess = 0, cudaErrorInvalidValue = 1, cudaErrorMemoryAllocation = 2
  integer, parameter :: cudaErrorInvalidConfiguration = 9, cudaErrorInvalidDevice = 101, cudaErrorNotReady = 600
  integer, parameter :: cudaMemcpyHostToHost = 0, cudaMemcpyHostToDevice = 1, cudaMemcpyDeviceToHost = 2
  integer, parameter :: cudaMemcpyDeviceToDevice = 3, cudaMemcpyDefault = 4
  integer, parameter :: cudaStreamDefault = 0, cudaStreamNonBlocking = 1
  integer, parameter :: cudaEventDefault = 0, cudaEventBlockingSync = 1, cudaEventDisableTiming = 2
  integer, parameter :: cudaFuncCachePreferNone = 0, cudaFuncCachePreferShared = 1, cudaFuncCachePreferL1 = 2
  integer, parameter :: cudaFuncAttributeMaxDynamicSharedMemorySize = 8
  integer, parameter :: cudaFuncAttributePreferredSharedMemoryCarveout = 9
  integer, parameter :: cudaCpuDeviceId = -1, cudaMemAdviseSetReadMostly = 1
  integer, parameter :: cudaMemAdviseSetPreferredLocation = 3, cudaMemAdviseSetAccessedBy = 5
  integer, parameter :: cudaFuncCachePreferEqual = 3, cudaSharedMemBankSizeFourByte = 1, cudaSharedMemBankSizeEightByte = 2
  integer, parameter :: cudaLimitStackSize = 0, cudaLimitPrintfFifoSize = 1, cudaLimitMallocHeapSize = 2
  integer, parameter :: cudaComputeModeDefault = 0, cudaComputeModeExclusive = 1
  integer, parameter :: cudaComputeModeProhibited = 2, cudaComputeModeExclusiveProcess = 3
  integer(8), parameter :: cudaStreamLegacy = 1, cudaStreamPerThread = 2
  integer, parameter :: cudaDevAttrMaxThreadsPerBlock = 1, cudaDevAttrMaxSharedMemoryPerBlock = 8
  integer, parameter :: cudaDevAttrWarpSize = 10, cudaDevAttrClockRate = 13, cudaDevAttrMultiProcessorCount = 16
  integer, parameter :: cudaDevAttrMemoryClockRate = 36, cudaDevAttrGlobalMemoryBusWidth = 37
  integer, parameter :: cudaDevAttrMaxThreadsPerMultiProcessor = 39, cudaDevAttrComputeCapabilityMajor = 75
  integer, parameter :: cudaDevAttrComputeCapabilityMinor = 76, cudaDevAttrMaxSharedMemoryPerBlockOptin = 97
  integer(8) :: default_stream = 0

  type cudaEvent
    real(8) :: seconds = 0
  end type

  type cudaDeviceProp
    character(256) :: name = 'reference'
    integer(8) :: totalGlobalMem = 2_8**33, sharedMemPerBlock = 49152, totalConstMem = 65536
    integer(8) :: sharedMemPerBlockOptin = 98304, sharedMemPerMultiprocessor = 98304, memPitch = huge(0)
    integer :: major = 8, minor = 0, multiProcessorCount = 4, maxThreadsPerMultiProcessor = 2048
    integer :: warpSize = 32, regsPerBlock = 65536, maxThreadsPerBlock = 1024, maxBlocksPerMultiProcessor = 32
    integer :: maxThreadsDim(3) = [1024, 1024, 64], maxGridSize(3) = [huge(0), 65535, 65535]
    integer :: clockRate = 1000000, memoryClockRate = 1000000, memoryBusWidth = 256, l2CacheSize = 2**22
    integer :: asyncEngineCount = 2, concurrentKernels = 1, deviceOverlap = 1, ECCEnabled = 0, integrated = 0
    integer :: managedMemory = 1, concurrentManagedAccess = 1, cooperativeLaunch = 1, unifiedAddressing = 1
    integer :: canMapHostMemory = 1, computeMode = 0, kernelExecTimeoutEnabled = 0, regsPerMultiprocessor = 65536
    integer(8) :: textureAlignment = 512
    integer :: pciBusID = 0, pciDeviceID = 0, pciDomainID = 0, singleToDoublePrecisionPerfRatio = 2
  end type

  type cudaFuncAttributes
    integer(8) :: sharedSizeBytes = 0, constSizeBytes = 0, localSizeBytes = 0
    integer :: maxThreadsPerBlock = 1024, numRegs = 16, ptxVersion = 80, binaryVersion = 80
    integer :: maxDynamicSharedSizeBytes = 49152
  end type

  ! The C functions leave out the trailing arguments that mean nothing here.
  interface
    integer(c_int) function copy(dst, src, count, kdir, stream) bind(c, name='fortlift_memcpy')
      import
      ANY :: dst, src, count
      ANY, optional :: kdir, stream
    end function
    integer(c_int) function copy_peer(dst, dstdev, src, srcdev, count, stream) bind(c, name='fortlift_memcpy_peer')
      import
      ANY :: dst, dstdev, src, srcdev, count
      ANY, optional :: stream
    end function
    integer(c_int) function copy_2d(dst, dpitch, src, spitch, width, height, kdir, stream) &
        bind(c, name='fortlift_memcpy_2d')
      import
      ANY :: dst, dpitch, src, spitch, width, height
      ANY, optional :: kdir, stream
    end function
    integer(c_int) function fill(devptr, value, count, stream) bind(c, name='fortlift_memset')
      import
      ANY :: devptr, value, count
      ANY, optional :: stream
    end function
  end interface

  ALIAS(cudaMemcpy, copy)
  ALIAS(cudaMemcpyAsync, copy)
  ALIAS(cudaMemcpyPeer, copy_peer)
  ALIAS(cudaMemcpyPeerAsync, copy_peer)
  ALIAS(cudaMemcpy2D, copy_2d)
  ALIAS(cudaMemcpy2DAsync, copy_2d)
  ALIAS(cudaMemset, fill)
  ALIAS(cudaMemsetAsync, fill)
  ALIAS(cudaStreamCreate, set_zero)
  ALIAS(cudaStreamCreateWithFlags, set_zero)
  ALIAS(cudaStreamCreateWithPriority, set_zero)
  ALIAS(cudaDriverGetVersion, set_version)
  ALIAS(cudaRuntimeGetVersion, set_version)
  ALIAS(cudaDeviceSynchronize, succeed)
  ALIAS(cudaThreadSynchronize, succeed)
  ALIAS(cudaDeviceSetSharedMemConfig, succeed)
  ALIAS(cudaforReductionSetStream, succeed)
  ALIAS(cudaDeviceReset, succeed)
  ALIAS(cudaDeviceSetCacheConfig, succeed)
  ALIAS(cudaDeviceSetLimit, succeed)
  ALIAS(cudaSetDeviceFlags, succeed)
  ALIAS(cudaStreamSynchronize, succeed)
  ALIAS(cudaStreamQuery, succeed)
  ALIAS(cudaStreamDestroy, succeed)
  ALIAS(cudaStreamWaitEvent, succeed)
  ALIAS(cudaEventCreate, succeed)
  ALIAS(cudaEventCreateWithFlags, succeed)
  ALIAS(cudaEventSynchronize, succeed)
  ALIAS(cudaEventQuery, succeed)
  ALIAS(cudaEventDestroy, succeed)
  ALIAS(cudaMemPrefetchAsync, succeed)
  ALIAS(cudaMemAdvise, succeed)
  ALIAS(cudaHostRegister, succeed)
  ALIAS(cudaHostUnregister, succeed)
  ALIAS(cudaDeviceEnablePeerAccess, no_peer)
  ALIAS(cudaDeviceDisablePeerAccess, no_peer)
  ALIAS(cudaFuncSetSharedMemConfig, cudaFuncSetCacheConfig)
  ALIAS(cudaProfilerStart, succeed)
  ALIAS(cudaProfilerStop, succeed)
contains
  type(c_ptr) function c_devloc(x)
    ANY, target :: x
    c_devloc = c_loc(x)
  end function

  integer function succeed(a, b, c, d, stream, flags)
    ANY, optional :: a, b, c, d, stream, flags
    succeed = cudaSuccess
  end function

  integer function no_peer(peer, flags)
    ANY, optional :: peer, flags
    no_peer = cudaErrorInvalidDevice
  end function

  integer function set_zero(stream, flags, priority)
    integer(cuda_stream_kind), intent(out) :: stream
    ANY, optional :: flags, priority
    stream = 0
    set_zero = cudaSuccess
  end function

  integer function set_version(version)
    integer, intent(out) :: version
    version = 12000 + 1010*fortlift_elsewhere()
    set_version = cudaSuccess
  end function

  integer function cudaforSetDefaultStream(a, stream)
    ANY :: a
    ANY, optional :: stream
    cudaforSetDefaultStream = cudaSuccess
  end function

  integer(cuda_stream_kind) function cudaforGetDefaultStream(a)
    ANY, optional :: a
    cudaforGetDefaultStream = default_stream
  end function

  integer function cudaFuncSetAttribute(func, attribute, value)
    external :: func
    ANY :: attribute, value
    cudaFuncSetAttribute = cudaSuccess
  end function

  integer function cudaFuncSetCacheConfig(func, cacheconfig)
    external :: func
    ANY :: cacheconfig
    cudaFuncSetCacheConfig = cudaSuccess
  end function

  integer function cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, func, threads, bytes) result(status)
    integer, intent(out) :: blocks
    external :: func
    ANY :: threads, bytes
    blocks = 2 + fortlift_elsewhere()
    status = cudaSuccess
  end function

  integer function cudaSetDevice(device)
    integer, intent(in) :: device
    cudaSetDevice = merge(cudaSuccess, cudaErrorInvalidDevice, device == 0)
  end function

  integer function cudaGetDevice(device)
    integer, intent(out) :: device
    device = 0
    cudaGetDevice = cudaSuccess
  end function

  integer function cudaGetDeviceCount(count)
    integer, intent(out) :: count
    count = 1
    cudaGetDeviceCount = cudaSuccess
  end function

  integer function cudaGetDeviceProperties(prop, device)
    type(cudaDeviceProp), intent(out) :: prop
    integer, intent(in) :: device
    if (fortlift_elsewhere() == 1) then
      prop = cudaDeviceProp(name='another', totalGlobalMem=25396838400_8, sharedMemPerBlockOptin=232448, &
        sharedMemPerMultiprocessor=233472, major=9, minor=1, multiProcessorCount=6, maxThreadsPerMultiProcessor=1536, &
        maxBlocksPerMultiProcessor=16, clockRate=1700000, memoryClockRate=2600000, memoryBusWidth=512, &
        l2CacheSize=2**25, asyncEngineCount=3, ECCEnabled=1, cooperativeLaunch=0, managedMemory=0, concurrentManagedAccess=0, &
        memPitch=2**30, textureAlignment=256, deviceOverlap=0, kernelExecTimeoutEnabled=1, regsPerMultiprocessor=32768, &
        concurrentKernels=0, unifiedAddressing=0, canMapHostMemory=0, pciBusID=1, pciDeviceID=1, pciDomainID=1, &
        singleToDoublePrecisionPerfRatio=32)
    end if
    cudaGetDeviceProperties = cudaSuccess
  end function

  integer function cudaDeviceGetAttribute(value, attr, device) result(status)
    integer, intent(out) :: value
    integer, intent(in) :: attr, device
    type(cudaDeviceProp) :: prop
    status = cudaGetDeviceProperties(prop, device)
    select case (attr)
    case (cudaDevAttrMaxThreadsPerBlock); value = prop%maxThreadsPerBlock
    case (cudaDevAttrMaxSharedMemoryPerBlock); value = prop%sharedMemPerBlock
    case (cudaDevAttrWarpSize); value = prop%warpSize
    case (cudaDevAttrMultiProcessorCount); value = prop%multiProcessorCount
    case (cudaDevAttrMaxThreadsPerMultiProcessor); value = prop%maxThreadsPerMultiProcessor
    case (cudaDevAttrComputeCapabilityMajor); value = prop%major
    case (cudaDevAttrComputeCapabilityMinor); value = prop%minor
    case (cudaDevAttrMaxSharedMemoryPerBlockOptin); value = prop%sharedMemPerBlockOptin
    case default; value = prop%memoryBusWidth
    end select
  end function

  integer function cudaDeviceCanAccessPeer(can, device, peer) result(status)
    integer, intent(out) :: can
    integer, intent(in) :: device, peer
    can = 0
    status = cudaSetDevice(max(device, peer))
  end function

  integer function cudaFuncGetAttributes(attr, func) result(status)
    type(cudaFuncAttributes), intent(out) :: attr
    external :: func
    if (fortlift_elsewhere() == 1) attr = cudaFuncAttributes(8, 8, 8, 512, 40, 90, 90, 232448)
    status = cudaSuccess
  end function

  integer function cudaMemGetInfo(free, total)
    integer(cuda_count_kind), intent(out) :: free, total
    total = 2_8**33 + 16806903808_8*fortlift_elsewhere()
    free = total/2
    cudaMemGetInfo = cudaSuccess
  end function

  integer function cudaEventRecord(event, stream)
    type(cudaEvent), intent(inout) :: event
    ANY, optional :: stream
    event%seconds = fortlift_seconds()
    cudaEventRecord = cudaSuccess
  end function

  integer function cudaEventElapsedTime(time, start, end)
    real(4), intent(out) :: time
    type(cudaEvent), intent(in) :: start, end
    time = real(1000*(end%seconds - start%seconds), 4)
    cudaEventElapsedTime = cudaSuccess
  end function

  integer function cudaPeekAtLastError()
    cudaPeekAtLastError = fortlift_last_error
  end function

  integer function cudaGetLastError()
    cudaGetLastError = fortlift_last_error
    fortlift_last_error = cudaSuccess
  end function

  character(80) function cudaGetErrorString(status) result(text)
    integer, intent(in) :: status
    select case (status)
    case (cudaSuccess); text = 'no error'
    case (cudaErrorInvalidConfiguration); text = 'invalid configuration argument'
    case (cudaErrorInvalidDevice); text = 'invalid device ordinal'
    case default; text = 'unknown error'
    end select
  end function
end module

module cudadevice
end module

module cooperative_groups
  use fortlift_device, only: grid_group, thread_group, this_grid, this_thread_block, this_warp, syncthreads
  use fortlift_device, only: coalesced_group => thread_group
end module
