! The derived types of the CUDA modules.
module cuda_types
  implicit none

  type dim3
    integer :: x, y, z
  end type

  type cudaEvent
    integer(8) :: mark = 0
  end type

  type cudaDeviceProp
    character(256) :: name
    integer(8) :: totalGlobalMem, sharedMemPerBlock, sharedMemPerBlockOptIn
    integer(8) :: sharedMemPerMultiprocessor, totalConstMem
    integer :: major, minor, multiProcessorCount, warpSize, regsPerBlock, l2CacheSize
    integer :: maxThreadsPerBlock, maxThreadsDim(3), maxGridSize(3), maxThreadsPerMultiProcessor
    integer :: clockRate, memoryClockRate, memoryBusWidth, singleToDoublePrecisionPerfRatio
    integer :: pciBusID, pciDeviceID, pciDomainID, computeMode, ECCEnabled, integrated
    integer :: managedMemory, concurrentManagedAccess, cooperativeLaunch, concurrentKernels
    integer :: asyncEngineCount, unifiedAddressing, canMapHostMemory, deviceOverlap
    integer :: kernelExecTimeoutEnabled, maxBlocksPerMultiProcessor, regsPerMultiprocessor
    integer(8) :: memPitch, textureAlignment
  end type

  type cudaFuncAttributes
    integer(8) :: sharedSizeBytes, constSizeBytes, localSizeBytes
    integer :: maxThreadsPerBlock, numRegs, ptxVersion, binaryVersion, maxDynamicSharedSizeBytes
  end type

  type cublasHandle
    integer(8) :: handle = 0
  end type

  type nvtxRangeId
    integer(8) :: id = 0
  end type

  type curandGenerator
    integer(8) :: handle = 0
  end type
end module
